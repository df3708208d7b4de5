"""Describes in words what a model's encoding does with each column, for printing the model."""

from .. import _core
from .labels import spelled
from .table import Table

_MOST_COLUMNS = 250
_MOST_LEVELS = 6
_WORDS = {
    "number": "as it is",
    "rank": "ranks",
    "curve": "a curve",
    "gap_flag": "a flag for gaps",
    "one_hot": "one-hot",
    "evidence": "class odds",
}


def _treatment(column: _core.ColumnMap, is_ignored: bool) -> str:
    words = " and ".join(dict.fromkeys(_WORDS[feature.role] for feature in column.features))
    if levels := column.levels:
        words += (
            f" of {len(levels)} level{'s' * (len(levels) > 1)}: {spelled(levels[:_MOST_LEVELS])}"
        )
        words += ", ..." * (len(levels) > _MOST_LEVELS)
    return f"ignored; {words}" if is_ignored else words


def column_table(model: _core.Model, caption: str = "") -> Table:
    columns, ignored = _core.column_maps(model), set(model.ignored_features())
    gaps = "Gaps are filled in" if model.takes_gaps else "Gaps are refused"
    return Table(
        "column",
        model.feature_names() or range(len(columns)),
        ["features", "encoding"],
        lambda j, is_encoding: (
            _treatment(columns[j], j in ignored) if is_encoding else str(len(columns[j].features))
        ),
        caption=f"{caption}\n{gaps}. Densities, distances and p-values are those of the "
        f"{model.encoded().n_features} encoded features.".lstrip(),
        most_rows=_MOST_COLUMNS,
        align="left",
    )
