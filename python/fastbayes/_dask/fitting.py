"""Pairing blocks of rows with their labels and weights, and merging their moments."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from .. import _core
from .._data import arguments as _arguments
from .._data.options import FitOptions
from .._data.targets import checked_ignore_label, read_targets
from .._errors import FitWarning, warn
from .._model import Model
from .._moments import Moments, estimate
from .._types import Data
from .blocks import is_frame, whole_rows

# Moments that one task merges.
_FAN_IN = 8
_APART = "X and a series of labels or weights were made apart and their index repeats"
_CURE = "keep them in one frame, and pass the column's name"


def _blocks(collection: Data, fused: bool = True) -> list[Any]:
    blocks = collection.to_delayed(optimize_graph=fused)
    return list(blocks.ravel() if isinstance(blocks, np.ndarray) else blocks)


def _blocks_beside(X: Data, rows: list[Any], values: Data, name: str) -> list[Any]:
    """Labels or weights, cut as the blocks of rows are."""
    count = len(rows)
    if _is_series(values) and is_frame(X):
        return _partitions_beside(X, rows, values)
    if values is None or (isinstance(values, str) and is_frame(X)):
        return [values] * count
    known = not is_frame(X) and not np.isnan(X.shape[:-1]).any()
    if not dask.is_dask_collection(values):
        if not known:
            raise TypeError(
                f"X's block sizes are unknown, so {name} must be a Dask collection cut alike"
            )
        # Left to itself, NumPy would turn mixed labels into text.
        values = np.asanyarray(values) if hasattr(values, "__array__") else np.array(values, object)
        values = da.from_array(values, chunks=-1, asarray=False)
    if known and isinstance(values, da.Array) and not np.isnan(values.shape).any():
        if values.shape != X.shape[:-1]:
            raise ValueError(f"X has shape {X.shape}, but {name} has shape {values.shape}")
        values = values.rechunk(X.chunks[:-1])
    blocks = _blocks(values)
    if len(blocks) != count:
        raise ValueError(
            f"X has {count} blocks of rows but {name} has {len(blocks)}; cut them alike"
        )
    return blocks


class _Unpaired(Exception):
    """A partition of X and that of a series cannot be shown to hold the same rows."""


def _keeps_order(collection: Data) -> bool:
    """Whether rows stand as their source has them. A shuffle, perhaps persisted, mixes equals."""
    from dask.dataframe.dask_expr._expr import Blockwise

    return all(isinstance(step, Blockwise) for step in collection.expr.walk())


def _is_series(values: Data) -> bool:
    return hasattr(values, "divisions")


def _shares_partitions(frame: Data, series: Data) -> bool:
    from dask.dataframe.dask_expr._expr import are_co_aligned

    # Reads of different columns of one file pass for aligned, though Dask then cuts them
    # differently.
    sources = [
        {step._name for step in each.expr.walk() if not step.dependencies()}
        for each in (frame, series)
    ]
    return sources[1] <= sources[0] and bool(are_co_aligned(frame.expr, series.expr))


def _index_repeats(collection: Data) -> bool:
    rows, distinct = dask.compute(collection.index.size, collection.index.to_series().nunique())
    return bool(distinct < rows)


def _with_columns(frame: Data, y: Data, weights: Data, by_index: bool) -> tuple[Data, Data, Data]:
    """Puts series into the frame, and returns it and their names there.

    Computed apart, a frame and its own series could be cut differently or, after a shuffle, be in
    different orders. Other series are put in only `by_index`, which takes a shuffle.
    """
    whole = frame
    names: list[Data] = []
    for column in (y, weights):
        is_own = _is_series(column) and _shares_partitions(frame, column)
        if is_own or (_is_series(column) and by_index):
            if not is_own and (_index_repeats(frame) or _index_repeats(column)):
                raise ValueError(f"{_APART}, so their rows cannot be paired; {_CURE}")
            name = f"fastbayes column {len(names)}"
            whole, column = whole.assign(**{name: column}), name
        names.append(column)
    return whole, names[0], names[1]


def _may_be_mixed(frame: Data, series: Data) -> bool:
    """Persisted partitions that each count from 0 look alike, whatever the order of their rows."""
    return (
        _is_series(series)
        and not _shares_partitions(frame, series)
        and not (_keeps_order(frame) and _keeps_order(series))
        and _index_repeats(frame)
    )


def _checked_partition(frame: Data, series: Data, ordered: bool) -> Data:
    if not frame.index.equals(series.index) or not (ordered or frame.index.is_unique):
        raise _Unpaired
    return series


def _partitions_beside(frame: Data, partitions: list[Any], series: Data) -> list[Any]:
    """Those of a series that was made apart from the frame, each checked against the frame's."""
    own = _blocks(series, fused=False)
    if len(own) != len(partitions):
        raise _Unpaired
    ordered = _keeps_order(frame) and _keeps_order(series)
    return list(map(partial(dask.delayed(_checked_partition), ordered=ordered), partitions, own))


def _block_moments(
    empty: Moments, index: int, X: Data, y: Data, weights: Data, keywords: dict[str, Any]
) -> Moments:
    named = [column for column in (y, weights) if isinstance(column, str)]
    y, weights = (X[column] if isinstance(column, str) else column for column in (y, weights))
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
    # Fusing would cut a frame and a series that was made apart differently.
    rows = _blocks(X, fused=not (is_frame(X) and (_is_series(y) or _is_series(weights))))
    beside = _blocks_beside(X, rows, y, "y"), _blocks_beside(X, rows, weights, "sample_weight")
    level = [
        dask.delayed(_block_moments)(empty, index, *block, keywords)
        for index, block in enumerate(zip(rows, *beside, strict=True))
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
    feature_names: Sequence[str] = (),
) -> Model:
    keywords = {
        "threads": threads,
        "ignore_label": checked_ignore_label(fit_options.pop("ignore_label", None)),
    }
    options = FitOptions.from_keywords(fit_options)
    options.check_plain("a fit in one pass", "for a mixture, call fastbayes.fit on a sample")
    _arguments.thread_count(threads)
    empty = Moments._from_core(_core.Moments(options.structure(), feature_names))
    if not is_frame(X):
        is_local = not any(map(dask.is_dask_collection, (y, sample_weight)))
        if is_local and not np.isnan(X.shape).any():
            # At once, and with rows counted as the caller counts them.
            read_targets(y, X.shape, sample_weight, keywords["ignore_label"])
        moments = _moments(empty, whole_rows(X), y, sample_weight, keywords)
    else:
        try:
            moments = _moments(empty, *_with_columns(X, y, sample_weight, by_index=False), keywords)
            if any(_may_be_mixed(X, each) for each in (y, sample_weight)):
                warn(
                    f"{_APART}. They were paired row by row, which is wrong if each went through "
                    f"its own shuffle or merge; to be sure, {_CURE}",
                    FitWarning,
                )
        except _Unpaired:
            moments = _moments(empty, *_with_columns(X, y, sample_weight, by_index=True), keywords)
    return estimate(moments._core.copy(), options, None)
