"""Fitting and deciding on Dask arrays and frames. Needs the extra "dask".

Each task takes `threads=1` unless told otherwise, since Dask already runs a task on every core.
"""

import copy
from functools import partial
from typing import Any

import numpy as np

from ._data import arguments as _arguments
from ._data import labels as _labels
from ._data.options import FitOptions
from ._errors import FitWarning, missing_extra, warn
from ._model import Model
from ._moments import Moments, estimate
from ._rule import Rule, as_rule
from ._types import Data

try:
    import dask
    import dask.array as da
except ModuleNotFoundError as _error:
    raise missing_extra("dask", "dask") from _error

__all__ = ["fit", "predict"]

# Moments that one task merges.
_FAN_IN = 8
_APART = "X and a series of labels or weights were made apart and their index repeats"
_CURE = "keep them in one frame, and pass the column's name"


def _is_frame(X: Data) -> bool:
    if not dask.is_dask_collection(X):
        raise TypeError(
            f"X must be a Dask array or frame, not {type(X).__name__}; use fastbayes itself on it"
        )
    if X.ndim < 2:
        raise ValueError(
            "X needs an axis of rows and one of features; for one feature pass X[:, None]"
        )
    return not isinstance(X, da.Array)


def _whole_rows(X: Data) -> Data:
    return X if X.numblocks[-1] == 1 else X.rechunk({X.ndim - 1: -1})


def _blocks(collection: Data, fused: bool = True) -> list[Any]:
    blocks = collection.to_delayed(optimize_graph=fused)
    return list(blocks.ravel() if isinstance(blocks, np.ndarray) else blocks)


def _blocks_beside(X: Data, rows: list[Any], values: Data, name: str) -> list[Any]:
    """Labels or weights, cut as the blocks of rows are."""
    count = len(rows)
    if _is_series(values) and _is_frame(X):
        return _partitions_beside(X, rows, values)
    if values is None or (isinstance(values, str) and _is_frame(X)):
        return [values] * count
    known = not _is_frame(X) and not np.isnan(X.shape[:-1]).any()
    if not dask.is_dask_collection(values):
        if not known:
            raise TypeError(
                f"X's block sizes are unknown, so {name} must be a Dask collection cut alike"
            )
        if name == "y":
            # Checked as a local fit would, before NumPy can turn mixed labels into text.
            codes, labels = _labels.encode(values, X.shape[:-1])
            values = _labels.from_core(labels)[codes].reshape(X.shape[:-1])
        values = da.from_array(
            _arguments.doubles(values, name) if name != "y" else values, chunks=-1
        )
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
    empty: Moments, index: int, X: Data, y: Data, weights: Data, threads: int | None
) -> Moments:
    named = [column for column in (y, weights) if isinstance(column, str)]
    y, weights = (X[column] if isinstance(column, str) else column for column in (y, weights))
    try:
        return copy.copy(empty).update(
            X.drop(columns=named) if named else X, y, weights, threads=threads
        )
    except (ValueError, TypeError) as error:
        raise type(error)(f"in block {index}, {error}") from None


def _merged(first: Moments, *others: Moments) -> Moments:
    """Into a copy, because Dask may run a task again on the same inputs."""
    total = copy.copy(first)
    for other in others:
        total.merge(other)
    return total


def _moments(empty: Moments, X: Data, y: Data, weights: Data, threads: int | None) -> Moments:
    # Fusing would cut a frame and a series that was made apart differently.
    rows = _blocks(X, fused=not (_is_frame(X) and (_is_series(y) or _is_series(weights))))
    beside = _blocks_beside(X, rows, y, "y"), _blocks_beside(X, rows, weights, "sample_weight")
    level = [
        dask.delayed(_block_moments)(empty, index, *block, threads)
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
    *,
    sample_weight: Data = None,
    threads: int | None = 1,
    **fit_options: Any,
) -> Model:
    """`fastbayes.fit` in one pass over the blocks, whose moments are merged in a tree.

    For a frame, `y` and `sample_weight` may be the names of columns, which are then not features.
    A series is paired with the frame partition by partition where their indexes are the same, and
    else by its index, which must then be unique.
    """
    options = FitOptions.from_keywords(fit_options)
    options.check_plain("a fit in one pass", "for a mixture, call fastbayes.fit on a sample")
    _arguments.thread_count(threads)
    empty = Moments(options.covariance_type, options.shared)
    if not _is_frame(X):
        moments = _moments(empty, _whole_rows(X), y, sample_weight, threads)
    else:
        try:
            moments = _moments(empty, *_with_columns(X, y, sample_weight, by_index=False), threads)
            if any(_may_be_mixed(X, each) for each in (y, sample_weight)):
                warn(
                    f"{_APART}. They were paired row by row, which is wrong if each went through "
                    f"its own shuffle or merge; to be sure, {_CURE}",
                    FitWarning,
                )
        except _Unpaired:
            moments = _moments(empty, *_with_columns(X, y, sample_weight, by_index=True), threads)
    return estimate(moments._core.copy(), options, None)


def _decide_block(X: Data, rule: Rule, threads: int | None) -> Any:
    return rule.decide(X, threads=threads)


def _decide_partition(frame: Data, rule: Rule, threads: int | None) -> Any:
    import pandas as pd

    actions = rule.decide(frame, threads=threads)
    return pd.Series(
        actions, index=frame.index, dtype=object if actions.dtype.kind in "OSUT" else None
    )


def predict(model_or_rule: Model | Rule, X: Data, *, threads: int | None = 1) -> Any:
    """Each row's class or action, lazily and block by block: an array, or for a frame a series."""
    rule = as_rule(model_or_rule)
    if _is_frame(X):
        decide = partial(_decide_partition, rule=rule, threads=threads)
        return X.map_partitions(decide, meta=decide(X._meta))
    # One node of the graph, so that each worker receives and factors the rule once.
    shared_rule = dask.delayed(rule, traverse=False)
    X = _whole_rows(X)
    if not np.isnan(X.shape[-1]):
        rule.decide(np.empty((0, X.shape[-1])), threads=threads)
    empty = np.empty((0,) * (X.ndim - 1), rule.actions.dtype)
    return X.map_blocks(_decide_block, shared_rule, threads, drop_axis=X.ndim - 1, meta=empty)
