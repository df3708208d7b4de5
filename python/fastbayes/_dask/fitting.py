"""A fit in one pass: the moments of each block of rows, merged."""

import copy
from typing import Any

import dask
import numpy as np

from .. import _core
from .._data import arguments as _arguments
from .._data import grids, lazy
from .._data.cubes import Cube
from .._data.names import as_feature_names
from .._data.options import FitOptions
from .._data.targets import checked_ignore_label, read_targets
from .._model import Model
from .._moments import Moments, estimate
from .._types import Data
from . import pairing
from .blocks import is_frame, whole_rows

# Moments that one task merges.
_FAN_IN = 8


def _block_moments(
    empty: Moments, index: int, X: Data, y: Data, weights: Data, keywords: dict[str, Any]
) -> Moments:
    named = [column for column in (y, weights) if pairing.is_column_name(column)]
    y, weights = (X[each] if pairing.is_column_name(each) else each for each in (y, weights))
    try:
        return copy.copy(empty).update(
            X.drop(columns=named) if named else X, y, weights, **keywords
        )
    except (ValueError, TypeError) as error:
        raise type(error)(f"in block {index}, {error}") from None


def _merged(first: Moments, *others: Moments) -> Moments:
    """Into a copy, because Dask may run a task again on the same inputs."""
    total = copy.copy(first)
    for other in others:
        total.merge(other)
    return total


def _moments(empty: Moments, X: Data, y: Data, weights: Data, keywords: dict[str, Any]) -> Moments:
    level = [
        dask.delayed(_block_moments)(empty, index, *block, keywords)
        for index, block in enumerate(pairing.paired_blocks(X, y, weights))
    ]
    while len(level) > 1:
        level = [
            dask.delayed(_merged)(*level[first : first + _FAN_IN])
            for first in range(0, len(level), _FAN_IN)
        ]
    moments: Moments = level[0].compute()
    return moments


def fit(
    X: Data,
    y: Data,
    sample_weight: Data,
    threads: int | None,
    fit_options: dict[str, Any],
) -> Model:
    keywords = {
        "threads": threads,
        "ignore_label": checked_ignore_label(fit_options.pop("ignore_label", None)),
    }
    options = FitOptions.from_keywords(fit_options)
    options.check_plain("a fit in one pass", "for that, call fastbayes.fit on a sample")
    _arguments.thread_count(threads)
    cube = X if isinstance(X, Cube) else None
    X, names = (cube.values(), as_feature_names(cube.columns)) if cube else (X, None)
    y, weights, is_unknown = grids.labelled_beside(cube, y, sample_weight)
    if is_unknown is not None:
        weights = np.where(is_unknown, 0, 1 if weights is None else weights)
    empty = Moments._from_core(_core.Moments(options.structure(), names or ()))
    if is_frame(X):
        try:
            frame, (y, weights) = pairing.with_columns(X, [y, weights], by_index=False)
            moments = _moments(empty, frame, y, weights, keywords)
        except pairing.Unpaired:
            frame, (y, weights) = pairing.with_columns(frame, [y, weights], by_index=True)
            moments = _moments(empty, frame, y, weights, keywords)
    else:
        if not any(map(dask.is_dask_collection, (y, weights))) and not np.isnan(X.shape).any():
            # This finds a bad label at once, and names its row as the caller counts them.
            read_targets(y, X.shape, weights, keywords["ignore_label"])
        moments = _moments(empty, whole_rows(X), y, weights, keywords)
    for name, values in (("y", y), ("sample_weight", weights)):
        if pairing.is_in_doubt(X, values):
            lazy.warn_of_pairing(name)
    return estimate(moments._core.copy(), options, None)
