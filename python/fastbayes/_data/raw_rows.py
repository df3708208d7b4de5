"""Turns a raw table into the numbers that an encoding reads, where a text level is its place."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from .. import _core
from .._types import Array, Data
from . import frames
from .arguments import feature_indices
from .columns import Column, Distinct, columns_of_frame
from .labels import plain, spelled
from .level_finder import LevelCounts, LevelFinder, first_odd_text, levels_from
from .levels import MOST_LEVELS, Levels, UnseenLevels, is_gap, is_number, text_of
from .rows import MOST_BLOCK_NUMBERS, Rows, even_slices, rows_per_block

# This is the place of a text level that the model has not seen.
_UNSEEN = -1
# Reading a piece of a frame's column has a fixed cost, which this many rows make small.
_LEAST_FRAME_ROWS = 1 << 13


class RawRows(Rows):
    """Rows that may hold text, which is converted a block at a time so that memory does not grow.

    Before they are read, either `match` gives them a model's levels, or a fit sets `levels`.
    """

    def __init__(
        self, X: Data, names: Sequence[Any] | None = None, mask_fill: float | None = None
    ) -> None:
        # This is None for an array of numbers. Otherwise it holds the cells, and `array` is a
        # stand-in that has only the table's shape and precision.
        self._columns: list[Column] | None = None
        self.levels = Levels([])
        self._model: _core.Model | None = None
        self._unseen = UnseenLevels()
        super().__init__(X, names, mask_fill)

    def _unwrap(self, X: Data, names: Sequence[Any] | None) -> Array:
        dtype: Any = np.float64
        if frames.is_frame(X):
            frame, places, self.columns = frames.with_columns(X, names)
            self._columns = columns_of_frame(frame, places)
            shape = (len(frame), len(self._columns))
            dtype = np.float32 if frames.is_narrow(frame, places) else dtype
        else:
            array = super()._unwrap(X, names)
            is_named_numbers = self._is_named and array.dtype.kind in "biuf"
            if not (array.dtype.kind in "OUST" or is_named_numbers) or array.ndim == 0:
                return array
            shape, dtype = array.shape, np.float32 if array.dtype.char == "f" else dtype
            flat = array.reshape(math.prod(shape[:-1]), shape[-1])
            self._columns = list(map(Column, flat.T))
        return np.broadcast_to(np.zeros((), dtype), shape)

    @property
    def _is_named(self) -> bool:
        """Whether a number for a text column is a value, as in a frame, and not a place."""
        return self.columns is not None and self.cube is None

    def match(self, model: _core.Model, levels: Levels) -> None:
        self._model, self.levels = model, levels

    def _finders(self, named: Sequence[int]) -> list[LevelFinder | None]:
        """Returns a finder for each column, or None for one that is known to be plain numbers.

        `named` has the places of the columns that the user listed in `categorical`.
        """
        counted = ~self.is_passed_over(0, self.count)
        spans = list(even_slices(self.count, MOST_LEVELS))
        if self._columns is None and named:
            self.make_whole()
        finders: list[LevelFinder | None] = []
        for j in range(self.width):
            if self._columns is None and j not in named:
                finders.append(None)
                continue
            column = Column(self.whole()[:, j]) if self._columns is None else self._columns[j]
            own = counted if self._mask is None else counted & ~self._mask[..., j].ravel()
            finders.append(LevelFinder(column, self._column_name(j), spans, own))
        return finders

    def count_levels(
        self, categorical: Sequence[int | str] | None, names: Sequence[str]
    ) -> list[LevelCounts]:
        """Counts each column's values in one block of a table, whose columns have any `names`."""
        named = feature_indices(categorical or (), self.width, tuple(names) or None)
        return [
            finder.count(j in named) if finder else LevelCounts(None, "numbers", False)
            for j, finder in enumerate(self._finders(named))
        ]

    def find_levels(self, categorical: Sequence[int | str] | None) -> tuple[tuple[Any, ...], ...]:
        """Returns each column's levels, as found in the rows that have weight."""
        named = feature_indices(categorical or (), self.width, self.feature_names)
        return tuple(
            levels_from(finder.count(j in named), self._column_name(j), finder.cell)
            if finder
            else ()
            for j, finder in enumerate(self._finders(named))
        )

    @property
    def in_place(self) -> bool:
        return self._columns is None and super().in_place

    def make_whole(self) -> None:
        super().make_whole()
        self._columns = None

    def _block_rows(self) -> int:
        longer = min(_LEAST_FRAME_ROWS, MOST_BLOCK_NUMBERS // max(self.width, 1))
        return max(rows_per_block(max(self.width, 1)), longer if self._columns else 0)

    def blocks(self, most_rows: int | None = None) -> Iterator[tuple[int, Array]]:
        model = self._model if self.levels.has_numeric else None
        if model is not None:
            most_rows = min(most_rows or MOST_LEVELS, MOST_LEVELS)
        for first, block in super().blocks(most_rows):
            if model is not None:
                self._note_unseen_numbers(model, block, first)
            self._unseen.warn(self._column_name)
            yield first, block

    def _note_unseen_numbers(self, model: _core.Model, block: Array, first: int) -> None:
        read = block[~self.is_passed_over(first, len(block))] if self.passes_over else block
        for j, number in _core.unseen_numbers(model, read):
            if not self._is_nodata(number):
                self._unseen.note(j, int(number) if number.is_integer() else number)

    def _numbers(self, slab: tuple[int | slice, ...], first: int) -> Array:
        if self._columns is None:
            return super()._numbers(slab, first)
        count = math.prod(self.array[slab].shape[:-1])
        block = np.empty((self.width, count), self.score_dtype)
        if not count:
            return block.T
        for part in even_slices(count, MOST_LEVELS):
            span = slice(first + part.start, first + part.stop)
            for j, column in enumerate(self._columns):
                self._convert(j, column, span, block[j, part])
        return block.T

    def _filled(self, block: Array, mask: Array, first: int) -> Array:
        for j in self.levels.places:
            if self._is_place(j, self._mask_fill) and mask[:, j].any():
                raise ValueError(
                    f"column {self._column_name(j)!r} is masked, but the rule's nodata value is "
                    "also the place of one of its levels; set nodata=np.nan"
                )
        return super()._filled(block, mask, first)

    def _is_read(self, j: int, span: slice) -> Array:
        """Marks the cells of column j that count. A masked or weightless one may hold anything."""
        is_read = ~self.is_passed_over(span.start, span.stop - span.start)
        if self._mask is not None:
            is_read &= ~self._mask.reshape(self.count, self.width)[span, j]
        return is_read

    def _convert(self, j: int, column: Column, span: slice, out: Array) -> None:
        """Writes the numbers for a span of column j to `out`."""
        if j in self.levels.places or column.kind in ("text", "declared"):
            cells = column.distinct(span)
            numbers_of = self._places if j in self.levels.places else self._plain_numbers
            numbers_of(j, cells, span).astype(out.dtype).take(cells.codes, out=out, mode="wrap")
        elif (values := column.cells(span)).dtype.kind == "O":
            if (numbers := frames.plain_numbers(values)) is None:
                is_absent = np.fromiter(map(is_gap, values), bool) | ~self._is_read(j, span)
                values = np.where(is_absent, np.nan, values)
                numbers = self._from_objects(values[:, None], span.start, j)[:, 0]
            out[:] = numbers
        else:
            out[:] = values

    def _plain_numbers(self, j: int, cells: Distinct, span: slice) -> Array:
        """Returns each distinct value's number, for a numeric column held as text or levels."""
        values = cells.values
        odd = [code for code, each in enumerate(values) if not (is_gap(each) or is_number(each))]
        if odd and (firsts := cells.first_cells(odd, self._is_read(j, span))):
            row_of = {text_of(values[code]): span.start + cell for code, cell in firsts.items()}
            text = first_odd_text(row_of)
            raise TypeError(
                f"{self.name} has the text {text!r:.80} at {self.place(row_of[text], j)}, but the "
                "model has that column as numbers; convert it to numbers, with NaN for gaps"
            )
        return np.array([float(each) if is_number(each) else math.nan for each in values])

    def _places(self, j: int, cells: Distinct, span: slice) -> Array:
        """Returns each distinct value's place among the levels of column j, or NaN for a gap."""
        place_of, values = self.levels.places[j], cells.values
        numbers = np.fromiter(map(place_of.get, values, repeat(_UNSEEN)), float, len(values))
        unknown = []
        for code in np.flatnonzero(numbers == _UNSEEN).tolist():
            if is_gap(value := values[code]):
                numbers[code] = math.nan
            elif is_number(value) and self._passes_as_number(j, value):
                numbers[code] = value
            elif (text := text_of(value)) in place_of and (self._is_named or not is_number(value)):
                numbers[code] = place_of[text]
            else:
                unknown.append(code)
        firsts = cells.first_cells(unknown, self._is_read(j, span)) if unknown else {}
        for code, cell in firsts.items():
            if is_number(values[code]):
                raise TypeError(
                    f"{self.name} has the number {plain(values[code])!r} at "
                    f"{self.place(span.start + cell, j)}, but that column's levels are the text "
                    f"{spelled(self.levels.of_columns[j])}; read it as text"
                )
            self._unseen.note(j, text_of(values[code]))
        return numbers

    def _column_name(self, j: int) -> Any:
        names = self.columns or (self._model and self._model.feature_names())
        return names[j] if names else j

    def _is_nodata(self, number: float) -> bool:
        with np.errstate(over="ignore"):
            fill = self._mask_fill
            return fill is not None and number in (fill, float(np.float32(fill)))

    def _is_place(self, j: int, number: float | None) -> bool:
        places = len(self.levels.places[j])
        return number is not None and _UNSEEN <= number < places and number == int(number)

    def _passes_as_number(self, j: int, number: Any) -> bool:
        """Whether a number in a text column goes to the core as it is.

        The rule's nodata value does, unless it is also a level's place. In rows without names a
        number is taken for a place, unless it spells some other level when it is read as text.
        """
        if self._is_nodata(number) and not self._is_place(j, number):
            return True
        return not self._is_named and self.levels.places[j].get(text_of(number), number) == number
