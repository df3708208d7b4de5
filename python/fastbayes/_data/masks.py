"""Masks that a conversion to a plain array would drop without a word."""

import numpy as np

from .._types import Data


def _holds_masked(values: Data) -> bool:
    if not isinstance(values, list | tuple):
        return isinstance(values, np.ndarray) and hasattr(values, "mask")
    # A list of numbers is not searched: NumPy turns a masked number into NaN, which is refused.
    return (
        bool(values)
        and isinstance(values[0], list | tuple | np.ndarray)
        and any(map(_holds_masked, values))
    )


def realised(values: Data) -> Data:
    """In a form whose mask, if it has one, can be seen. Anything else as it is.

    A Dask array is computed, and a list of masked arrays is stacked.
    """
    if hasattr(values, "__dask_graph__"):
        return values.compute()
    if isinstance(values, list | tuple) and _holds_masked(values):
        return np.ma.stack([realised(part) for part in values])
    return values


def is_masked(values: Data) -> bool:
    """Without loading numpy.ma for plain arrays."""
    return (
        isinstance(values, np.ndarray)
        and type(values) is not np.ndarray
        and np.ma.is_masked(values)
    )
