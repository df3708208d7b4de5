"""Loss tables as they come from spreadsheets and CSV files."""

import re
from collections import Counter
from typing import Any

import numpy as np

from .._errors import warn
from .._types import Data, Doubles
from . import frames
from .labels import is_missing, loose_key, plain
from .names import is_default_index, is_saved_index, row_labels

Labels = list[Any] | None

_LABEL_HEADER = re.compile(
    r"((true|actual|predicted)[ _]?)?(class(es)?|labels?)|truth|actual|predicted|target|actions?"
    r"|decisions?|y(_true|_pred)?|.*\\.*"
)


def _cost(cell: Any) -> float | None:
    """None for text that is no number."""
    try:
        return np.nan if is_missing(cell) else float(cell)
    except (TypeError, ValueError):
        return None


def _counts(cells: list[Any]) -> bool:
    return cells == list(range(len(cells)))


def _is_labels(name: Any, cells: list[Any], others: list[Any]) -> bool:
    return (
        any(isinstance(cell, str | bytes) or _cost(cell) is None for cell in cells)
        or all(isinstance(cell, bool) for cell in cells)
        or is_saved_index(name)
        or _LABEL_HEADER.fullmatch(str(name).strip().casefold()) is not None
        or (
            isinstance(name, str)
            and isinstance(loose_key(name), str)
            and len(cells) > 1
            and set(cells) <= set(map(loose_key, others))
        )
    )


def _warn_if_like_labels(name: Any, cells: list[Any], costs: Doubles) -> None:
    """Distinct integers that, as an action's costs, would make it pointless or the only one."""
    if costs.shape[1] < 3 or not all(isinstance(cell, int) for cell in cells):
        return
    first, least = np.maximum(costs[:, 0], 0), costs[:, 1:].min(axis=1)
    if len(set(cells)) == len(cells) > 1 and ((first >= least).all() or (first < least).all()):
        warn(
            f"the first column, {name!r}, was taken as an action, but looks like class labels; if "
            "it is, name it 'class', and if not, pass classes=",
            UserWarning,
        )


def _stripped(labels: Labels) -> Labels:
    return labels and [label.strip() if isinstance(label, str) else label for label in labels]


def _columns(frame: Data) -> list[tuple[Any, list[Any]]]:
    columns = [
        (plain(column.name), [plain(cell) for cell in column.to_list()])
        for column in frames.wrapped(frame).iter_columns()
    ]
    if len(columns) == 1 and (found := re.search("[;\t|,]", str(columns[0][0]))):
        raise ValueError(
            f"the table has the one column {columns[0][0]!r}; read its file with the separator "
            f"{found[0]!r}"
        )
    # Spreadsheets leave empty columns at the end.
    return [
        (name, cells)
        for name, cells in columns
        if not (re.match("Unnamed: |_duplicated_|$", str(name)) and all(map(is_missing, cells)))
    ]


def read_table(frame: Data, may_lack_classes: bool) -> tuple[Doubles, Labels, Labels]:
    """The costs, row labels and column labels. Labels that merely count from 0 are none."""
    columns, down = _columns(frame), row_labels(frame)
    header = [name for name, _ in columns]
    while len(columns) > 1 and _is_labels(*columns[0], header[1:]):
        name, cells = columns.pop(0)
        header.pop(0)
        if not is_saved_index(name):
            down = cells
            break
        down = None if _counts(cells) else cells
    matrix = np.empty((len(frame), len(columns)))
    for j, (name, cells) in enumerate(columns):
        if None in (costs := [_cost(cell) for cell in cells]):
            raise TypeError(
                f"column {name!r} has {cells[costs.index(None)]!r}, which is not numeric; labels "
                "belong in the first column, and decimals need a point"
            )
        matrix[:, j] = costs
    if down is None and may_lack_classes and columns and isinstance(header[0], str):
        _warn_if_like_labels(*columns[0], matrix)

    across = None if is_default_index(frame.columns) and _counts(header) else header
    counting = list(range(len(matrix)))
    # If the other axis has those very numbers, they are labels after all.
    if len(columns) == len(matrix) and set(map(loose_key, down or across or ())) == set(counting):
        down, across = down or counting, across or counting
    down, across = _stripped(down), _stripped(across)
    # A header is always text, and its spelling may stray from the column's.
    if down and across and set(map(loose_key, down)) <= set(map(loose_key, across)):
        across = respelled(across, down)
    return matrix, down, across


def respelled(labels: list[Any], like: list[Any]) -> list[Any]:
    """Each label as `like` has it, where just one of each differs only in space, case or type."""
    counts = Counter(map(loose_key, like)), Counter(map(loose_key, labels))
    keys = {key for key, count in counts[0].items() if count == counts[1][key] == 1}
    spelling = {loose_key(label): label for label in like if loose_key(label) in keys}
    return [spelling.get(loose_key(label), label) for label in labels]
