"""Labelled rows that are of no class, and that a rule should therefore call outliers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import labels as _labels
from .._data.arrays import has_one_each, realised, to_column
from .._data.rows import Rows
from .._data.targets import Targets
from .._errors import warn
from .._types import Array

_FORMS = "a label of y, a list of such labels, or a boolean mask of the rows"


def unknown_rows(unknown: Any, rows: Rows, targets: Targets, classes: Array) -> NDArray[np.bool_]:
    """Marks the rows that have weight and that `unknown` names."""
    unknown = list(unknown) if isinstance(unknown, set | frozenset) else unknown
    given = to_column(realised(rows.paired(unknown, "unknown") if np.ndim(unknown) else unknown))
    if given.ndim and given.size and all(isinstance(each, bool | np.bool_) for each in given.flat):
        if not has_one_each(given, rows.leading):
            raise ValueError(
                f"X has {rows.count} rows, but the mask unknown has shape {given.shape}"
            )
        return np.asarray(given.astype(bool).ravel() & targets.counted)
    if given.ndim > 1:
        raise TypeError(f"unknown must be {_FORMS}; put the rows themselves in X")
    wanted = {_labels.to_core(each, "a label in unknown").value for each in given.flat}
    if known := [label for label in map(_labels.plain, classes) if label in wanted]:
        raise ValueError(
            f"unknown names {_labels.spelled(known)}, which the rule has as a class; it must be "
            f"{_FORMS}, for rows of no class"
        )
    is_unknown = np.array([label.value in wanted for label in targets.labels] or [False])
    if wanted and not is_unknown.any():
        warn(
            f"no row of y has a label that unknown names, such as {next(iter(wanted))!r}; it must "
            f"be {_FORMS}, and not their numbers",
            UserWarning,
        )
    return np.asarray(is_unknown[targets.codes] & targets.counted)


def without_rows(targets: Targets, is_dropped: NDArray[np.bool_]) -> Targets:
    """The targets with no weight on the dropped rows, and without labels that only those had."""
    weights = np.where(is_dropped, 0.0, targets.weights if len(targets.weights) else 1.0)
    used, places = np.unique(targets.codes[weights > 0], return_inverse=True)
    codes = np.zeros_like(targets.codes)
    codes[weights > 0] = places
    return Targets(codes, [targets.labels[code] for code in used], weights)
