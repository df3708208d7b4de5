"""Checks and helpers for Dask collections, which fitting and deciding share."""

from collections.abc import Iterator
from contextlib import contextmanager

import dask
import dask.array as da

from .._data.cubes import is_cube
from .._types import Data


def is_frame(X: Data) -> bool:
    """Whether X is a Dask frame and not a Dask array. Anything else is refused."""
    if is_cube(X):
        raise TypeError("X is an xarray; use fastbayes.xarray, which is lazy on Dask too")
    if not dask.is_dask_collection(X):
        raise TypeError(
            f"X must be a Dask array or frame, not {type(X).__name__}; use fastbayes itself on it"
        )
    if X.ndim < 2:
        raise ValueError(
            "X needs an axis of rows and one of features; for one feature pass X[:, None]"
        )
    return not isinstance(X, da.Array)


@contextmanager
def naming_block(place: int | tuple[int, ...]) -> Iterator[None]:
    """Adds the block's place to an error, which counts rows from the start of that block."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise type(error)(f"in block {place}, {error}") from None


def whole_rows(X: Data) -> Data:
    """Returns X with its features in one chunk, so that each block has whole rows."""
    return X if X.numblocks[-1] == 1 else X.rechunk({X.ndim - 1: -1})
