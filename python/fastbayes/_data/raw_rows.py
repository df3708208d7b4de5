"""A raw table as the numbers that a model with an encoding reads: each text level is its place."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._errors import warn
from .._types import Array, Data
from . import frames
from .arguments import feature_indices
from .columns import Column, columns_of_frame
from .labels import plain, spelled
from .levels import MOST_LEVELS, NUMBER_TYPES, LevelFinder, first_odd_text, is_gap, text_of
from .rows import BLOCK_NUMBERS, Rows, even_slices, rows_per_block

_UNSEEN = -1
# Reading a piece of a frame's column has a fixed cost, which this many rows make small.
_LEAST_FRAME_ROWS = 1 << 13


class Levels:
    """The levels of each of a table's columns. Those of plain numbers are empty."""

    def __init__(self, of_columns: Iterable[tuple[Any, ...]]) -> None:
        self.of_columns = tuple(of_columns)
        # For each column of text, each level's place.
        self.places: dict[int, Mapping[str, int]] = {
            j: {level: place for place, level in enumerate(levels)}
            for j, levels in enumerate(self.of_columns)
            if levels and isinstance(levels[0], str)
        }


class RawRows(Rows):
    """Rows that may hold text. It is converted a block at a time, so memory does not grow.

    They are either for a model, with `match`, or for a fit, with `find_levels`.
    """

    def __init__(
        self, X: Data, names: Sequence[Any] | None = None, mask_fill: float | None = None
    ) -> None:
        # None for an array of numbers. Otherwise `array` has only the table's shape and precision.
        self._columns: list[Column] | None = None
        self.levels = Levels([])
        self._model: _core.Model | None = None
        self._warned: set[int] = set()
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
            if array.dtype.kind not in "OUST" or array.ndim == 0:
                return array
            shape = array.shape
            flat = array.reshape(math.prod(shape[:-1]), shape[-1])
            self._columns = list(map(Column, flat.T))
        return np.broadcast_to(np.zeros((), dtype), shape)

    def match(self, model: _core.Model, levels: Levels) -> None:
        self._model, self.levels = model, levels

    def find_levels(self, categorical: Sequence[int | str] | None) -> None:
        """From the rows that have weight, which are then converted all at once."""
        named = feature_indices(categorical or (), self.width, self.feature_names)
        counted = ~self.is_passed_over(0, self.count)
        spans = list(even_slices(self.count, MOST_LEVELS))
        if self._columns is None and named:
            self.make_whole()
        found = []
        for j in range(self.width):
            if self._columns is None and j not in named:
                found.append(())
                continue
            column = Column(self.whole()[:, j]) if self._columns is None else self._columns[j]
            own = counted if self._mask is None else counted & ~self._mask[..., j].ravel()
            found.append(LevelFinder(column, self._column_name(j), spans, own).levels(j in named))
        self.levels = Levels(found)
        self.make_whole()

    @property
    def in_place(self) -> bool:
        return self._columns is None and super().in_place

    def make_whole(self) -> None:
        super().make_whole()
        self._columns = None

    def _block_rows(self) -> int:
        longer = min(_LEAST_FRAME_ROWS, 8 * BLOCK_NUMBERS // max(self.width, 1))
        return max(rows_per_block(max(self.width, 1)), longer if self._columns else 0)

    def blocks(self, most_rows: int | None = None) -> Iterator[tuple[int, Array]]:
        if self._model is None or len(self.levels.places) == sum(map(bool, self.levels.of_columns)):
            yield from super().blocks(most_rows)
            return
        for first, block in super().blocks(min(most_rows or MOST_LEVELS, MOST_LEVELS)):
            counted = block[~self.is_passed_over(first, len(block))] if self.passes_over else block
            unseen: dict[int, list[float]] = {}
            for j, number in _core.unseen_numbers(self._model, counted):
                if not self._is_nodata(number):
                    unseen.setdefault(j, []).append(int(number) if number.is_integer() else number)
            for j, numbers in unseen.items():
                self._warn_of_unseen(j, numbers)
            yield first, block

    def _numbers(self, slab: tuple[int | slice, ...], first: int) -> Array:
        if self._columns is None:
            return super()._numbers(slab, first)
        count = math.prod(self.array[slab].shape[:-1])
        block = np.empty((self.width, count), self.score_dtype)
        for part in even_slices(count, MOST_LEVELS) if count else ():
            span = slice(first + part.start, first + part.stop)
            for j, column in enumerate(self._columns):
                block[j, part] = self._cells_as_numbers(j, column, span)
        return block.T

    def _filled(self, block: Array, mask: Array, first: int) -> Array:
        for j in self.levels.places:
            if self._is_place(j, self._mask_fill) and mask[:, j].any():
                raise ValueError(
                    f"column {self._column_name(j)!r} is masked, but the rule's nodata value is "
                    "also the place of one of its levels; set nodata=np.nan"
                )
        return super()._filled(block, mask, first)

    def _cells_as_numbers(self, j: int, column: Column, span: slice) -> Array:
        if j not in self.levels.places and column.kind not in ("text", "declared"):
            cells = column.cells(span)
            if cells.dtype.kind != "O":
                return cells
            is_masked = self._mask is not None and self._mask[..., j].ravel()[span]
            cells = np.where(is_masked, None, cells)
            return self._from_objects(cells[:, None], span.start, j)[:, 0]
        codes, values = column.distinct(span)
        is_read = ~self.is_passed_over(span.start, len(codes))
        if self._mask is not None:
            is_read &= ~self._mask[..., j].ravel()[span]
        cells = _Cells(codes, values, is_read, span.start)
        numbers = (self._places if j in self.levels.places else self._values_as_numbers)(j, cells)
        return np.take(numbers, codes, mode="wrap")

    def _values_as_numbers(self, j: int, cells: "_Cells") -> list[float]:
        """For a column that the model has as numbers, but that came as text or as a category."""
        odd = [v for v in cells.values if not (is_gap(v) or isinstance(v, NUMBER_TYPES))]
        if odd := cells.those_read(odd):
            value = first_odd_text(odd) if all(isinstance(each, str) for each in odd) else odd[0]
            place = self.place(cells.first_row(value), j)
            raise TypeError(
                f"{self.name} has the text {value!r:.80} at {place}, but the model has that "
                "column as numbers; convert it to numbers, with NaN for gaps"
            )
        return [float(v) if isinstance(v, NUMBER_TYPES) else math.nan for v in cells.values]

    def _places(self, j: int, cells: "_Cells") -> list[float]:
        place_of = self.levels.places[j]
        numbers: list[float] = [place_of.get(value, _UNSEEN) for value in cells.values]
        # Among named values or text, a number is a value too. In a plain list it is a place.
        is_named = self.columns is not None and self.cube is None
        by_value = is_named or any(isinstance(value, str) for value in cells.values)
        unseen = []
        for code in [code for code, number in enumerate(numbers) if number == _UNSEEN]:
            value = cells.values[code]
            is_number = isinstance(value, NUMBER_TYPES)
            if is_gap(value):
                numbers[code] = math.nan
            elif is_number and (not by_value or self._is_nodata_for_text(j, value)):
                numbers[code] = float(value)
            elif (text := text_of(value)) in place_of:
                numbers[code] = place_of[text]
            else:
                unseen.append(value)
        if unseen := cells.those_read(unseen):
            for value in unseen:
                if isinstance(value, NUMBER_TYPES):
                    raise TypeError(
                        f"{self.name} has the number {plain(value)!r} at "
                        f"{self.place(cells.first_row(value), j)}, but that column's levels are "
                        f"the text {spelled(self.levels.of_columns[j])}; read it as text"
                    )
            self._warn_of_unseen(j, unseen)
        return numbers

    def _column_name(self, j: int) -> Any:
        return j if self.columns is None else self.columns[j]

    def _is_nodata(self, number: float) -> bool:
        with np.errstate(over="ignore"):
            fill = self._mask_fill
            return fill is not None and number in (fill, float(np.float32(fill)))

    def _is_place(self, j: int, number: float | None) -> bool:
        places = len(self.levels.places[j])
        return number is not None and _UNSEEN <= number < places and number == int(number)

    def _is_nodata_for_text(self, j: int, number: Any) -> bool:
        return self._is_nodata(number) and not self._is_place(j, number)

    def _warn_of_unseen(self, j: int, values: list[Any]) -> None:
        if j in self._warned:
            return
        self._warned.add(j)
        shown = [value[:80] if isinstance(value, str) else value for value in values]
        warn(
            f"column {self._column_name(j)!r} has the unseen level{'s' * (len(values) > 1)} "
            f"{spelled(shown)}, which counted as no evidence; the model knows "
            f"{spelled(self.levels.of_columns[j])}",
            UserWarning,
        )


class _Cells:
    """Some cells of a column, by their distinct values. Those not read may hold anything."""

    def __init__(self, codes: Array, values: list[Any], is_read: Array, first: int) -> None:
        self.values = values
        self._codes, self._is_read, self._first = codes, is_read, first

    def those_read(self, values: list[Any]) -> list[Any]:
        """Those of the values that some cell which is read has, in order of appearance."""
        if not values:
            return []
        codes, firsts = np.unique(self._codes[self._is_read], return_index=True)
        wanted = set(map(id, values))
        read = (self.values[code] for code in codes[np.argsort(firsts)].tolist())
        return [value for value in read if id(value) in wanted]

    def first_row(self, value: Any) -> int:
        code = next(code for code, each in enumerate(self.values) if each is value)
        return self._first + int(np.argmax((self._codes == code) & self._is_read))
