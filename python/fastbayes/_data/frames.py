"""Reads data frames of any library through Narwhals, and small pandas frames directly."""

import contextlib
import math
from collections.abc import Sequence
from decimal import Decimal
from types import ModuleType
from typing import Any

import numpy as np

from .._errors import import_extra, warn
from .._types import Array, Data
from .labels import plain
from .names import places_of

ENCODING_CURE = "to learn from text or gaps, call tune, or fit with an encoding such as 'ranks'"

_PLAIN_NUMBERS = (float, int, np.floating, np.integer, np.bool_, Decimal, type(None))
# A pandas frame is read directly only up to this many numbers, or this many rows if it is read as
# records. Beyond that, Narwhals costs little beside the work on the values.
_MOST_PLAIN_NUMBERS = 1 << 16
_MOST_RECORDS = 128
_PLAIN_DTYPES = {np.dtype(code) for code in "?bBhHiIlLqQfd"}


def is_frame(value: object) -> bool:
    return hasattr(type(value), "columns") or hasattr(type(value), "column_names")


def is_default_index(index: Any) -> bool:
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)


def row_labels(frame: Data) -> list[Any] | None:
    """Returns a pandas index as labels, or None if there is none or it merely counts from 0."""
    is_labelled = hasattr(frame, "iloc") and not is_default_index(frame.index)
    return [plain(label) for label in frame.index] if is_labelled else None


def warn_if_reordered(frame: Data, values: Data, name: str) -> None:
    """Warns if a pandas frame and series have the same index in different orders."""
    if is_frame(frame) and hasattr(frame, "iloc") and hasattr(values, "iloc"):
        own, other = frame.index, values.index
        if not own.equals(other) and own.isin(other).all() and other.isin(own).all():
            warn(
                f"X and {name} have the same index in different orders, and were paired by "
                "position; if that is right, pass .to_numpy(), and if not, .loc[X.index]",
                UserWarning,
            )


def narwhals() -> ModuleType:
    return import_extra("narwhals.stable.v2", "frames")


def wrapped(frame: Data) -> Any:
    """Returns the frame as Narwhals wraps it. A lazy frame is refused."""
    if type(frame).__name__ == "RecordBatch":
        frame = import_extra("pyarrow", "frames").table(frame)
    result = narwhals().from_native(frame)
    if hasattr(type(result), "collect"):
        raise TypeError("this frame is lazy; collect it first, or for Dask use fastbayes.dask")
    return result


def is_number_type(kind: type) -> bool:
    # NumPy counts a duration among its integers, whatever its unit.
    return kind is not np.timedelta64 and issubclass(kind, _PLAIN_NUMBERS)


def plain_numbers(objects: Array) -> Array | None:
    """Returns objects as float64, with NaN for None, or None if some need a closer look."""
    if all(map(is_number_type, set(map(type, objects.flat)))):
        with contextlib.suppress(OverflowError):
            return objects.astype(np.float64)
    return None


def numbers_or_objects(series: Any) -> Array:
    """Returns a wrapped series as numbers, with NaN for nulls.

    A column of objects that are not all numbers stays as it is, so that the caller can name the bad
    cell.
    """
    types, dtype = narwhals(), series.dtype
    if dtype.is_numeric() or dtype == types.Boolean:
        # Arrow refuses a cast that would round a large integer.
        is_plain = dtype.is_float() or dtype in (types.Int64, types.UInt64)
        values: Array = (series if is_plain else series.cast(types.Float64)).to_numpy()
        if values.dtype.kind in "iuf":
            return values
        return np.asarray(series.cast(types.Float64).to_numpy())
    # A column of nothing but nulls has whatever type its library guessed.
    if series.null_count() == len(series):
        return np.full(len(series), np.nan)
    cure = "convert it to numbers, or leave it out"
    if dtype in (types.String, types.Categorical, types.Enum):
        cure += f"; {ENCODING_CURE}"
    if dtype in (types.Object, types.Unknown, types.List, types.Array):
        # Narwhals has no name for sparse and big-endian numbers.
        values = np.asarray(series.to_native())
        if np.ndim(values[0]):
            dtype, cure = "of vectors", f"to take each vector as a row, pass X[{series.name!r}]"
        elif values.dtype.kind in "biuf":
            return values
        elif values.dtype.kind == "O":
            return values if (numbers := plain_numbers(values)) is None else numbers
    raise TypeError(f"column {series.name!r} is {dtype}, not numeric; {cure}")


def _to_numbers(frame: Any, places: list[int] | None) -> Array:
    schema = list(frame.schema.items())
    schema = schema if places is None else [schema[place] for place in places]
    if not schema:
        return np.empty((len(frame), 0))
    dtypes = {dtype for _, dtype in schema}
    # A frame of one plain type converts whole, often without a copy.
    if len(dtypes) == 1 and all(dtype.is_integer() or dtype.is_float() for dtype in dtypes):
        whole: Array = (frame if places is None else frame[:, places]).to_numpy()
        if whole.dtype.kind in "iuf":
            return whole
    columns: Array = np.empty(
        (len(schema), len(frame)), "f" if dtypes == {narwhals().Float32} else "d"
    )
    for j, (name, _) in enumerate(schema):
        values = numbers_or_objects(frame.get_column(name))
        columns = columns.astype(object, copy=False) if values.dtype.kind == "O" else columns
        columns[j] = values
    return columns.T


def with_columns(
    frame: Data, wanted: Sequence[Any] | None
) -> tuple[Any, list[int] | None, tuple[Any, ...]]:
    """Returns the wrapped frame, the places of the `wanted` columns, and their labels.

    The places are None if all the columns are taken as they stand.
    """
    frame = wrapped(frame)
    names = [plain(name) for name in frame.columns]
    places = places_of(names, wanted)
    return frame, places, tuple(names if places is None else (names[j] for j in places))


def is_narrow(frame: Any, places: list[int] | None) -> bool:
    """Whether these columns of a wrapped frame are all float32."""
    names = frame.columns if places is None else [frame.columns[j] for j in places]
    return all(frame.get_column(name).dtype == narwhals().Float32 for name in names)


def to_rows(frame: Data, wanted: Sequence[Any] | None) -> tuple[Array, tuple[Any, ...]]:
    """Returns a frame's numbers and column labels. If it has labels, `wanted` picks columns."""
    frame, places, names = with_columns(frame, wanted)
    return _to_numbers(frame, places), names


def few_plain_rows(frame: Data, wanted: tuple[str, ...] | None) -> Array | None:
    """Returns the numbers of a small pandas frame whose wanted columns have NumPy's dtypes.

    They are those that `to_rows` gives. For any other input the result is None. This reads pandas's
    private blocks of columns, because merely to ask a frame for its dtypes takes fifty times as
    long as a decision.
    """
    blocks = getattr(getattr(frame, "_mgr", None), "blocks", None) if is_frame(frame) else None
    if blocks is None or not 0 < math.prod(shape := frame.shape) <= _MOST_PLAIN_NUMBERS:
        return None
    places = _plain_places(frame.columns, wanted)
    if places is None:
        return None
    columns = np.empty(shape[::-1])
    is_narrow = True
    for block in blocks:
        values, own = block.values, block.mgr_locs
        if not isinstance(places, slice) and set(own).isdisjoint(places):
            continue
        if type(values) is not np.ndarray or values.dtype not in _PLAIN_DTYPES:
            return None
        columns[own.indexer] = values
        is_narrow = is_narrow and values.dtype.char == "f"
    return columns[places].T.astype("f" if is_narrow else "d", copy=False)


def few_records(frame: Data, wanted: tuple[str, ...] | None) -> list[dict[str, Any]] | None:
    """Returns the rows of a small pandas frame as records, or None for any other input.

    It reads pandas's private blocks, for the same reason as `few_plain_rows`.
    """
    blocks = getattr(getattr(frame, "_mgr", None), "blocks", None) if is_frame(frame) else None
    if blocks is None or wanted is None or not 0 < len(frame) <= _MOST_RECORDS:
        return None
    if (places := _plain_places(frame.columns, wanted)) is None:
        return None
    columns: list[Any] = [None] * frame.shape[1]
    for block in blocks:
        values = block.values
        if type(values) is np.ndarray:
            if values.dtype.kind in "biufO":
                for place, cells in zip(block.mgr_locs, values.tolist(), strict=True):
                    columns[place] = cells
        elif values.ndim == 1:
            cells = values[0] if len(values) == 1 else None
            columns[block.mgr_locs.as_array[0]] = (
                np.asarray(values, object).tolist() if cells is None else [cells]
            )
    columns = columns if isinstance(places, slice) else [columns[place] for place in places]
    if None in columns:
        return None
    return [dict(zip(wanted, row, strict=True)) for row in zip(*columns, strict=True)]


def _plain_places(index: Any, wanted: tuple[str, ...] | None) -> list[int] | slice | None:
    """Returns what picks the wanted columns, or None if their names need a closer look."""
    if is_default_index(index):
        return slice(None) if wanted is None else None
    names = np.asarray(index).tolist()
    if set(map(type, names)) != {str}:
        return None
    if tuple(names) == wanted:
        return slice(None)
    place_of = dict(zip(names, range(len(names)), strict=True))
    if len(place_of) < len(names) or not place_of.keys() >= set(wanted or ()):
        return None
    if wanted is None:
        # Columns that are numbered from 0 may have been shuffled.
        return None if "0" in place_of else slice(None)
    return list(map(place_of.__getitem__, wanted))
