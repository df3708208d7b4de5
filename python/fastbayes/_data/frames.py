"""Data frames of any library, through Narwhals."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from .._errors import import_extra
from .._types import Array, Data
from .labels import plain, spelled


def is_frame(value: object) -> bool:
    return hasattr(type(value), "columns") or hasattr(type(value), "column_names")


def _narwhals() -> ModuleType:
    return import_extra("narwhals.stable.v2", "frames")


def _wrapped(frame: Data) -> Any:
    if type(frame).__name__ == "RecordBatch":
        frame = import_extra("pyarrow", "frames").table(frame)
    wrapped = _narwhals().from_native(frame)
    if hasattr(type(wrapped), "collect"):
        raise TypeError("this frame is lazy; collect it first, or for Dask use fastbayes.dask")
    return wrapped


def _is_numeric(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype == _narwhals().Boolean)


def _to_numbers(frame: Any) -> Array:
    """Nulls become NaN."""
    narwhals = _narwhals()
    schema = frame.schema
    for name, dtype in schema.items():
        # A column of nothing but nulls has whatever type its library guessed.
        if not _is_numeric(dtype) and frame.get_column(name).null_count() < len(frame):
            raise TypeError(
                f"column {name!r} is {dtype}, not numeric; convert it to numbers, or leave it out"
            )
    if not schema:
        return np.empty((len(frame), 0))
    dtypes = set(schema.values())
    # A frame of one plain type converts whole, often without a copy.
    if len(dtypes) == 1 and all(dtype.is_integer() or dtype.is_float() for dtype in dtypes):
        whole: Array = frame.to_numpy()
        if whole.dtype.kind in "iuf":
            return whole
    single = dtypes == {narwhals.Float32}
    columns = np.empty((len(schema), len(frame)), np.float32 if single else np.float64)
    for row, series in zip(columns, frame.iter_columns(), strict=True):
        row[:] = (
            series.cast(narwhals.Float32 if single else narwhals.Float64).to_numpy()
            if _is_numeric(series.dtype)
            else np.nan
        )
    return columns.T


def _places(columns: list[Any], wanted: Sequence[Any] | None) -> list[int] | None:
    """Where the wanted columns are, by their text; None to take all as they stand."""
    if wanted is None:
        return None
    place_of = {str(name): place for place, name in enumerate(columns)}
    if len(place_of) < len(columns):
        raise ValueError(f"column names repeat: {spelled(columns)}; make them distinct")
    if absent := [name for name in wanted if str(name) not in place_of]:
        # pandas numbers the columns that were given no names.
        if columns == list(range(len(columns))):
            return None
        raise ValueError(
            f"the data lacks the column{'s' * (len(absent) > 1)} {spelled(absent)}; "
            f"it has {spelled(columns)}"
        )
    places = [place_of[str(name)] for name in wanted]
    return None if places == list(range(len(columns))) else places


def to_rows(frame: Data, wanted: Sequence[Any] | None) -> tuple[Array, tuple[Any, ...]]:
    """The numbers and column labels of a frame: of the `wanted` columns, if it has labels."""
    wrapped = _wrapped(frame)
    if (places := _places([plain(name) for name in wrapped.columns], wanted)) is not None:
        wrapped = wrapped[:, places]
    return _to_numbers(wrapped), tuple(map(plain, wrapped.columns))


def is_labelled_row(value: Any) -> bool:
    """A pandas Series, whose index holds the column names if it is a row of a frame."""
    return hasattr(value, "iloc") and not _is_default_index(value.index)


def to_row(series: Any, wanted: Sequence[Any] | None) -> tuple[Array, tuple[Any, ...]]:
    if (places := _places([plain(name) for name in series.index], wanted)) is not None:
        series = series.iloc[places]
    return np.asarray(series), tuple(map(plain, series.index))


def to_labelled_matrix(frame: Data) -> tuple[Array, list[Any] | None, list[Any] | None]:
    """The numbers, row labels and column labels of a table.

    The row labels are a first column that is not numeric, or else pandas's index. Labels that
    merely count from 0 are pandas's default, and so are none.
    """
    wrapped = _wrapped(frame)
    down = None
    if wrapped.columns and not _is_numeric(wrapped.schema.dtypes()[0]):
        down = wrapped[:, 0].to_list()
        wrapped = wrapped[:, 1:]
    elif hasattr(frame, "index") and not _is_default_index(frame.index):
        down = list(frame.index)
    across = None if _is_default_index(frame.columns) else list(wrapped.columns)
    numbers = _to_numbers(wrapped)
    # If the other axis has those very numbers in another order, they are labels after all.
    counting = list(range(len(numbers)))
    if numbers.shape[1] == len(numbers) and set(down or across or ()) == set(counting):
        down, across = down or counting, across or counting
    return numbers, down, across


def _is_default_index(index: Any) -> bool:
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)
