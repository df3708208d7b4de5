"""Turns lists, tensors and series into NumPy arrays of numbers or objects, and keeps masks."""

import math
from collections.abc import Mapping

import numpy as np

from .._types import Array, Data
from .frames import ENCODING_CURE
from .lazy import is_lazy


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
    """Returns the values in a form that shows their mask, if they have one.

    A Dask array is computed, and a list of masked arrays is stacked. Anything else passes as it is.
    """
    if is_lazy(values):
        return values.compute()
    if isinstance(values, list | tuple) and _holds_masked(values):
        return np.ma.stack([realised(part) for part in values])
    return values


def is_masked(values: Data) -> bool:
    """Whether any entry is masked. For a plain array, this does not import numpy.ma."""
    return (
        isinstance(values, np.ndarray)
        and type(values) is not np.ndarray
        and np.ma.is_masked(values)
    )


def _first_item(values: Data) -> Data:
    return _first_item(values[0]) if isinstance(values, list | tuple) and values else values


def readable(values: Data) -> Data:
    """Returns a PyTorch tensor, or a list of them, in a form that NumPy can convert."""
    if hasattr(values, "detach"):
        values = values.detach()
        return (
            values.float() if values.is_floating_point() and values.element_size() < 4 else values
        )
    return list(map(readable, values)) if hasattr(_first_item(values), "detach") else values


def _uneven(X: Data, name: str) -> ValueError:
    """Returns the error for nested lists whose rows differ in length."""
    lengths = [np.size(np.array(row, dtype=object)) for row in X]
    odd = next((row for row, length in enumerate(lengths) if length != lengths[0]), None)
    detail = "" if odd is None else f": row 0 has {lengths[0]} values, row {odd} has {lengths[odd]}"
    return ValueError(f"the rows of {name} differ in length{detail}")


def holds_vectors(array: Array) -> bool:
    """Whether this is a 1-D array of objects that are rows, as a series of embeddings is."""
    return array.dtype.kind == "O" and array.ndim == 1 and array.size > 0 and np.ndim(array[0]) > 0


def to_array(X: Data, name: str) -> Array:
    """Returns X as an array, which is a masked one if X has a mask."""
    if hasattr(X, "toarray"):
        raise TypeError(
            f"{name} is sparse; pass {name}.toarray(), a batch at a time if it is large"
        )
    if isinstance(_first_item(X), Mapping):
        raise TypeError(
            f"{name} is made of dicts, but a dict can only be a row of X for a model with feature "
            f"names; pass a frame, such as pandas.DataFrame({name})"
        )
    X = readable(realised(X))
    try:
        array: Array = np.asanyarray(X)
    except ValueError as error:
        raise _uneven(X, name) from error
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        # NumPy has made text of every value. As objects they keep their types, so an error can
        # point to the one that really is text.
        return np.array(X, dtype=object)
    return array


def to_column(values: Data) -> Array:
    """Returns labels or groups as an array in which each keeps its type. Any mask is kept too."""
    if hasattr(values, "to_pylist") and hasattr(values, "null_count") and values.null_count:
        # Arrow would give NumPy some other label in place of a dictionary's null.
        values = values.to_pylist()
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [each.tolist() if hasattr(each, "detach") else each for each in values]
    # Left to itself, NumPy would turn a list of 1 and 'a', or of NaN and 'a', into text.
    return np.asanyarray(values) if hasattr(values, "__array__") else np.array(values, object)


def has_one_each(column: Array, leading: tuple[int, ...]) -> bool:
    """Whether `column` has one value for each row, in the shape `leading`, flat, or as a column."""
    rows = math.prod(leading)
    return column.shape in (leading, (*leading, 1), (rows,), (rows, 1)) or column.size == rows == 1


def check_dtype(array: Array, name: str) -> None:
    kind = array.dtype.kind
    if kind == "c":
        raise TypeError(
            f"{name} is complex; pass the real and imaginary parts as separate features"
        )
    if kind in "UST":
        cure = f"; {ENCODING_CURE}" * (name == "X")
        raise TypeError(f"{name} is text (dtype {array.dtype}); convert it to numbers{cure}")
    if kind not in "biufO" and not is_narrow_float(array):
        raise TypeError(f"{name} has dtype {array.dtype}; convert it to a plain array of numbers")


def is_narrow_float(array: Array) -> bool:
    """Whether the dtype is one of the floats that JAX and TensorFlow add, such as bfloat16."""
    return array.dtype.kind == "V" and array.dtype.name.startswith(("bfloat", "float"))
