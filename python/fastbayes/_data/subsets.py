"""Compares a table's rows, and takes some of them in the container that the user gave."""

import numpy as np
from numpy.typing import NDArray

from .._types import Array, Data
from . import arrays, frames, lazy, records
from .cubes import is_cube
from .targets import group_codes


def _codes_of(cells: Data) -> Array:
    return group_codes(np.array(list(map(str, cells)), object))


def comparable_rows(X: Data) -> Array:
    """Returns a 2-D array of numbers whose rows are equal where those of X are.

    X may have columns that no model reads, such as dates, since a recipe is free to drop them.
    """
    if is_cube(X) or lazy.is_lazy(X):
        kind = "an xarray object" if is_cube(X) else "a Dask collection"
        raise TypeError(f"X is {kind}, but must be a table in memory; pass its labelled rows")
    if frames.is_frame(X):
        columns = [
            frames.numbers_or_objects(each) if each.dtype.is_numeric() else _codes_of(each)
            for each in frames.wrapped(X).iter_columns()
        ]
    elif (keys := records.keys_of(X)) is not None:
        columns = [_codes_of(record.get(key) for record in X) for key in keys]
    else:
        array = np.asarray(arrays.to_array(X, "X"))
        if array.ndim != 2:
            raise ValueError(
                f"X has shape {array.shape}, but must have an axis of rows and one of features"
            )
        if array.dtype.kind in "biuf":
            return array
        columns = list(map(_codes_of, array.T))
    return np.column_stack(columns)


def take_rows(values: Data, places: NDArray[np.intp]) -> Data:
    """Takes rows of a table or a column. Frames and pandas series keep their type.

    A list or tuple gives a list, and anything else gives an array.
    """
    if hasattr(values, "iloc"):
        return values.iloc[places]
    if frames.is_frame(values):
        return frames.wrapped(values)[places].to_native()
    if isinstance(values, list | tuple):
        return [values[place] for place in places]
    return arrays.to_column(arrays.readable(values))[places]
