"""Pairs each block of rows with its labels and weights."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._data import lazy
from .._data.arrays import to_column
from .._types import Data
from .blocks import is_frame


class Unpaired(Exception):
    """A partition of X and that of a series cannot be shown to hold the same rows."""


def is_column_name(values: Data) -> bool:
    return values is not None and not lazy.is_lazy(values) and isinstance(values, Hashable)


def _is_series(values: Data) -> bool:
    return hasattr(values, "divisions")


def _index_repeats(collection: Data) -> bool:
    rows, distinct = dask.compute(collection.index.size, collection.index.to_series().nunique())
    return bool(distinct < rows)


def with_columns(frame: Data, columns: list[Data], by_index: bool) -> tuple[Data, list[Data]]:
    """Puts series into the frame, and returns it and their names there.

    Computed apart, a frame and its own series could be cut differently or, after a shuffle, be in
    different orders. Other series are put in only `by_index`, which takes a shuffle.
    """
    whole, names = frame, list(columns)
    for place, column in enumerate(columns):
        is_own = _is_series(column) and lazy.share_order(frame, column)
        if is_own or (_is_series(column) and by_index):
            if not is_own and (_index_repeats(frame) or _index_repeats(column)):
                raise ValueError(
                    "X and a series of labels or weights were made apart and their index repeats, "
                    f"so their rows cannot be paired; {lazy.PAIRING_CURE}"
                )
            names[place] = f"fastbayes column {place}"
            whole = whole.assign(**{names[place]: column})
    return whole, names


def is_in_doubt(X: Data, values: Data) -> bool:
    """Whether nothing proves that X and the values have each block's rows in the same order."""
    if values is None or is_column_name(values):
        return False
    if not any(map(lazy.may_be_shuffled, (X, values))):
        return False
    if lazy.is_lazy(values) and lazy.share_order(X, values):
        return False
    # An index that does not repeat shows whether the rows are the same.
    return not (_is_series(X) and _is_series(values)) or _index_repeats(X)


def _blocks(collection: Data, fused: bool) -> list[Any]:
    blocks = collection.to_delayed(optimize_graph=fused)
    return list(blocks.ravel() if isinstance(blocks, np.ndarray) else blocks)


def _checked_partition(frame: Data, series: Data, ordered: bool) -> Data:
    if not frame.index.equals(series.index) or not (ordered or frame.index.is_unique):
        raise Unpaired
    return series


def _blocks_beside(X: Data, rows: list[Any], values: Data, name: str, fused: bool) -> list[Any]:
    """Returns a block of the values for each of `rows`, which are the blocks of X."""
    if values is None or (is_column_name(values) and is_frame(X)):
        return [values] * len(rows)
    known = not is_frame(X) and not np.isnan(X.shape[:-1]).any()
    if not dask.is_dask_collection(values):
        if not known:
            raise TypeError(
                f"X's block sizes are unknown, so {name} must be a Dask collection cut alike"
            )
        values = da.from_array(to_column(values), chunks=-1, asarray=False)
    if known and isinstance(values, da.Array) and not np.isnan(values.shape).any():
        if values.shape != X.shape[:-1]:
            raise ValueError(f"X has shape {X.shape}, but {name} has shape {values.shape}")
        values = values.rechunk(X.chunks[:-1])
    blocks = _blocks(values, fused)
    if _is_series(values) and is_frame(X):
        if len(blocks) != len(rows):
            raise Unpaired
        ordered = not any(map(lazy.may_be_shuffled, (X, values)))
        return list(map(partial(dask.delayed(_checked_partition), ordered=ordered), rows, blocks))
    if len(blocks) != len(rows):
        raise ValueError(
            f"X has {len(rows)} blocks of rows but {name} has {len(blocks)}; cut them alike"
        )
    return blocks


def paired_blocks(X: Data, y: Data, weights: Data) -> list[tuple[Any, Any, Any]]:
    """Returns the lazy rows, labels and weights of each block.

    Computing them raises `Unpaired` if a series must be paired by its index.
    """
    # Dask fuses each collection's tasks on their own, after which each collection might be cut in
    # its own way or run its own shuffle. So tasks are fused only where that cannot part rows from
    # labels.
    fused = not any(map(lazy.is_lazy, (y, weights))) or not any(
        _is_series(each) or lazy.may_be_shuffled(each) for each in (X, y, weights)
    )
    rows = _blocks(X, fused)
    labels = _blocks_beside(X, rows, y, "y", fused)
    weight_blocks = _blocks_beside(X, rows, weights, "sample_weight", fused)
    return list(zip(rows, labels, weight_blocks, strict=True))
