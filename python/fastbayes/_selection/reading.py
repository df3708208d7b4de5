"""Reads the arguments of `tune` into the rows that it works on."""

from typing import Any

import numpy as np

from .. import _core
from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.options import FitOptions
from .._data.targets import group_codes
from .._data.training import TrainingRows
from .._types import Array, Data
from .copies import originals
from .folds import assign_roles
from .labelled import Labelled
from .splits import are_fold_numbers, read_cv


def checked_rows(
    X: Data, y: Data, weights: Data, ignore_label: Any, given: FitOptions, threads: int | None
) -> TrainingRows:
    """Checks the training data, and converts its rows to one array of numbers."""
    # TrainingRows checks the rows against some moments. These are the smallest, and stay empty.
    survey = _core.Moments(_arguments.LIGHTEST_STRUCTURE, [])
    data = TrainingRows(survey, X, y, weights, ignore_label, is_raw=given.encoding is not None)
    data.check_not_ids(given.structure(), keeps_scores=True)
    if given.encoding is None:
        data.rows.make_whole()
    else:
        data.find_levels(given.categorical)
    data.check_values(threads)
    return data


def _labels_to_split(y: Array, counted: Array, ignore_label: Any) -> Array:
    """The caller's labels, for a splitter. Rows that do not count share one that is no class."""
    if counted.all():
        return y
    classes = set(map(_labels.plain, np.unique(y[counted])))
    other, is_text = _labels.plain(ignore_label), isinstance(next(iter(classes)), str)
    if not isinstance(other, str if is_text else int):
        other = max(classes) + "~" if is_text else min(classes) - 1
    return np.where(counted, y.astype(str) if is_text else y.astype(np.int64), other)


def labelled_rows(
    data: TrainingRows, labels: Array, cv: Any, groups: Array | None, ignore_label: Any, seed: int
) -> Labelled:
    """The rows that have weight, with what each split does with them."""
    X, counted = data.rows.whole(), data.targets.counted
    classes = data.targets.indices_among(labels)
    if are_fold_numbers(cv, data.rows.leading):
        cv = data.rows.paired(cv, "cv")
    cv = read_cv(
        cv,
        data.rows.leading,
        counted,
        lambda: (X, _labels_to_split(labels[classes], counted, ignore_label), groups),
    )
    X, classes = X if counted.all() else X[counted], classes[counted]
    codes = None if groups is None else group_codes(groups[counted])
    return Labelled(
        X,
        classes.astype(np.uint32),
        _labels.list_to_core(labels, "classes"),
        data.weights[counted] if len(data.weights) else np.ones(len(X)),
        assign_roles(cv, originals(X, classes), classes, codes, seed),
        codes,
        np.flatnonzero(counted),
    )
