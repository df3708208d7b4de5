"""Reads one column of a raw table, a span of rows at a time, as numbers or distinct values."""

from functools import cached_property
from importlib import import_module
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _core
from .._types import Array, Data
from . import frames

# A "declared" column is one that its own library holds as a category.
Kind = Literal["numbers", "booleans", "text", "declared", "objects", "dates"]


class Distinct(NamedTuple):
    """Cell i is values[codes[i]]. The last value is None, so that the code -1 is a gap.

    A value need not occur in any cell.
    """

    codes: Array
    values: list[Any]

    def first_cells(self, wanted: list[int], is_read: Array) -> dict[int, int]:
        """Maps each wanted code to the first cell that has it, among the cells that are read.

        The codes are in order of appearance, and one that no such cell has is left out.
        """
        is_wanted = np.zeros(len(self.values), bool)
        is_wanted[wanted] = True
        cells = np.flatnonzero(is_wanted.take(self.codes) & is_read)
        codes, firsts = np.unique(self.codes[cells], return_index=True)
        order = np.argsort(firsts)
        return dict(zip(codes[order].tolist(), cells[firsts[order]].tolist(), strict=True))


def _distinct_items(items: Array) -> Distinct:
    """Finds the distinct items. Pass at most 65,536, because the core stops counting there."""
    if items.dtype.kind == "T":
        items = items.astype(object)
    codes, firsts = (_core.encode_objects if items.dtype.kind == "O" else _core.encode_items)(items)
    return Distinct(codes, [*items[firsts].tolist(), None])


class Column:
    """A column of a NumPy array."""

    def __init__(self, cells: Data) -> None:
        self._cells = cells

    @cached_property
    def kind(self) -> Kind:
        kinds: dict[str, Kind] = {"b": "booleans", "O": "objects"}
        code = self._cells.dtype.kind
        return "text" if code in "UST" else kinds.get(code, "numbers")

    def cells(self, span: slice) -> Array:
        """Returns the cells as an array. The column must hold numbers, booleans or objects."""
        return np.asarray(self._cells[span])

    def distinct(self, span: slice) -> Distinct:
        return _distinct_items(self.cells(span))


class _FrameColumn(Column):
    """A series that is not a plain NumPy array. Each library's subclass finds distinct values."""

    @cached_property
    def _series(self) -> Any:
        return frames.narwhals().from_native(self._cells, series_only=True)

    @cached_property
    def kind(self) -> Kind:
        narwhals, dtype = frames.narwhals(), self._series.dtype
        if dtype in (narwhals.String, narwhals.Binary):
            return "text"
        if dtype in (narwhals.Categorical, narwhals.Enum):
            return "declared"
        if dtype.is_temporal():
            return "dates"
        if dtype == narwhals.Boolean:
            return "booleans"
        return "numbers" if dtype.is_numeric() else "objects"

    def cells(self, span: slice) -> Array:
        return frames.numbers_or_objects(self._series[span])

    def distinct(self, span: slice) -> Distinct:
        if self.kind not in ("text", "declared"):
            return super().distinct(span)
        codes, values = self._factorised(span)
        return Distinct(codes, [*values, None])

    def _factorised(self, span: slice) -> tuple[Array, list[Any]]:
        """Returns each cell's code, which is -1 for a null, and the value of each code."""
        raise NotImplementedError


class _PandasColumn(_FrameColumn):
    def _factorised(self, span: slice) -> tuple[Array, list[Any]]:
        codes, values = self._cells.array[span].factorize()
        return codes, values.tolist()


class _PandasCategorical(_PandasColumn):
    kind: Kind = "declared"

    @cached_property
    def _whole(self) -> Distinct:
        return Distinct(self._cells.array.codes, [*self._cells.dtype.categories.tolist(), None])

    def distinct(self, span: slice) -> Distinct:
        # The categorical's own codes are used, unless it has more categories to match than the span
        # has cells.
        if len(self._cells.dtype.categories) > span.stop - span.start:
            return super().distinct(span)
        return Distinct(self._whole.codes[span], self._whole.values)


class _PolarsColumn(_FrameColumn):
    def _factorised(self, span: slice) -> tuple[Array, list[Any]]:
        polars = import_module("polars")
        cells = self._cells[span].cast(polars.String)
        values = cells.unique().drop_nulls()
        codes = cells.cast(polars.Enum(values)).to_physical().cast(polars.Int32).fill_null(-1)
        return codes.to_numpy(), values.to_list()


class _ArrowColumn(_FrameColumn):
    def _factorised(self, span: slice) -> tuple[Array, list[Any]]:
        cells = self._cells[span]
        # A dictionary may hold values that never occur, and each chunk may have its own.
        cells = cells.cast(getattr(cells.type, "value_type", cells.type))
        encoded = cells.combine_chunks().dictionary_encode()
        return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()


def _of_series(series: Any) -> Column:
    if not hasattr(series, "iloc"):
        return (_PolarsColumn if hasattr(series, "to_physical") else _ArrowColumn)(series)
    if series.dtype.name == "category":
        return _PandasCategorical(series)
    is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufO"
    return Column(series.to_numpy()) if is_plain else _PandasColumn(series)


def columns_of_frame(frame: Any, places: list[int] | None) -> list[Column]:
    """Returns the columns at `places`, or all for None, of a frame that Narwhals has wrapped."""
    native, names = frame.to_native(), frame.columns
    return [_of_series(native[names[j]]) for j in (range(len(names)) if places is None else places)]
