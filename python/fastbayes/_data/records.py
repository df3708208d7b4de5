"""Reads records, which map features' names to their values, and lists of records."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._types import Array, Data
from .cubes import is_cube
from .labels import spelled
from .names import places_of


def are_records(X: Data) -> bool:
    first = X[0] if isinstance(X, list | tuple) and X else X
    # An xarray Dataset is a mapping too.
    return isinstance(first, Mapping) and not is_cube(first)


def keys_of(X: Data) -> list[Any] | None:
    """Returns all the keys of a list of records in order of appearance, or None for other input."""
    if isinstance(X, Mapping) or not are_records(X):
        return None
    return list(dict.fromkeys(key for row in X if isinstance(row, Mapping) for key in row))


def holds_records(array: Array) -> bool:
    """Whether the array is a column of records, as parsed JSON gives.

    Every item must be one, because a single row may have a dict among the values that it skips.
    """
    is_column = array.ndim == 1 and array.dtype.kind == "O" and len(array) > 0
    return is_column and all(isinstance(item, Mapping) for item in array)


def _values(record: Data, wanted: Sequence[Any], where: str) -> list[Any]:
    if not isinstance(record, Mapping):
        raise TypeError(f"{where} is a {type(record).__name__}, but the first row is a dict")
    keys, values = list(record), list(record.values())
    present = set(map(str, keys))
    if absent := [name for name in wanted if str(name) not in present]:
        raise ValueError(
            f"{where} lacks the key{'s' * (len(absent) > 1)} {spelled(absent)}; it has "
            f"{spelled(keys) or 'none'}. For a value that is missing, give None"
        )
    if (places := places_of(keys, wanted)) is not None:
        values = [values[place] for place in places]
    for name, value in zip(wanted, values, strict=True):
        if isinstance(value, Mapping) or (hasattr(value, "__len__") and np.ndim(value)):
            raise TypeError(
                f"{where} has a collection under {name!r}, but a dict is one row; for a dict of "
                "columns, pass a frame made from it"
            )
    return values


def to_rows(X: Data, wanted: Sequence[Any], name: str) -> Array:
    """Returns the wanted values as an array of objects. Each record is matched by its own keys."""
    if isinstance(X, Mapping):
        return np.fromiter(_values(X, wanted, name), object, len(wanted))
    rows = np.empty((len(X), len(wanted)), object)
    for row, record in enumerate(X):
        rows[row] = _values(record, wanted, f"row {row} of {name}")
    return rows
