"""Turns X, in whatever form users hold it, into 2-D blocks that the core reads without a copy."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .._errors import NonFiniteError
from .._types import Array, Data
from . import arrays, frames, grids, lazy, records
from .cubes import Cube, band_names, is_cube
from .labels import is_missing, plain, respelled
from .names import as_feature_names, places_of
from .targets import Targets, read_targets

# What the core cannot read in place is converted this many numbers at a time.
_BLOCK_NUMBERS = 1 << 19
# A block of wide rows may grow to this many numbers, so as to have enough rows.
MOST_BLOCK_NUMBERS = 8 * _BLOCK_NUMBERS
# Fewer than 16 rows may get other last bits than a large batch gives them. With blocks of up to
# this many rows, `even_slices` leaves each of them at least 16.
_LEAST_BLOCK_ROWS = 48
# A mask's fill that is no larger than this is at the edge of float32's range, so it needs float64.
_LEAST_NARROW_FILL = 1e-37


def is_readable(array: Array) -> bool:
    """Whether the core can read this dtype without a conversion."""
    return array.dtype.isnative and (array.dtype.kind in "iu" or array.dtype.char in "fd")


def has_one_row_stride(array: Array, row_axes: int = 1) -> bool:
    """Whether one stride steps through all the rows. The last `row_axes` axes make up a row."""
    axes = [
        axis for axis in zip(array.shape[:-row_axes], array.strides, strict=False) if axis[0] != 1
    ]
    return all(outer[1] == inner[0] * inner[1] for outer, inner in pairwise(axes))


def rows_per_block(row_numbers: int) -> int:
    """Returns how many rows of this many numbers to convert at a time."""
    least = min(_LEAST_BLOCK_ROWS, MOST_BLOCK_NUMBERS // row_numbers)
    return max(1, least, _BLOCK_NUMBERS // row_numbers)


def even_slices(count: int, most: int) -> Iterator[slice]:
    """Cuts `count` rows into the fewest slices of at most `most`, but at least one slice.

    Their lengths differ by one at most.
    """
    blocks = max(1, -(-count // most))
    return (slice(i * count // blocks, (i + 1) * count // blocks) for i in range(blocks))


def _slabs(leading: tuple[int, ...], most_rows: int) -> Iterator[tuple[int | slice, ...]]:
    """Yields indices that cut the rows, in order, into pieces of at most `most_rows`."""
    if math.prod(leading) <= most_rows:
        yield ()
    elif (inner := math.prod(leading[1:])) <= most_rows:
        yield from ((part,) for part in even_slices(leading[0], most_rows // inner))
    else:
        for index in range(leading[0]):
            yield from ((index, *rest) for rest in _slabs(leading[1:], most_rows))


def columns_of(X: Data) -> list[Any] | None:
    """Returns the names in a frame, an xarray, a pandas row, a named tuple or a list of rows."""
    if frames.is_frame(X):
        return [plain(name) for name in frames.wrapped(X).columns]
    if is_cube(X):
        return band_names(X) if X.dims else None
    if isinstance(X, list | tuple) and X and (first := columns_of(X[0])) is not None:
        if any(columns_of(row) not in (first, None) for row in X):
            raise ValueError("the rows differ in their names or their order; pass a frame of them")
        return first
    return (
        list(X._fields) if isinstance(X, tuple) and hasattr(X, "_fields") else frames.row_labels(X)
    )


def warn_of_order(X: Data, values: Data, name: str) -> None:
    """Warns if values that are paired with X by position may be in another order."""
    frames.warn_if_reordered(X, values, name)
    if values is not None and any(map(lazy.may_be_shuffled, (X, values))):
        lazy.warn_of_pairing(name)


class Rows:
    """Rows of features, with any leading axes. All that belongs to the rows is read through them.

    `names` picks among labelled columns. A masked entry becomes `mask_fill`, or is refused if that
    is None. `name` is what errors call the rows.
    """

    def __init__(
        self,
        X: Data,
        names: Sequence[Any] | None = None,
        mask_fill: float | None = None,
        name: str = "X",
    ) -> None:
        self.name = name
        # A call may add cures of its own to the errors for a gap and for text.
        self.gap_cure = self.text_cure = ""
        self.columns: Sequence[Any] | None = None
        self.cube: Cube | None = None
        self._given = X
        self._mask: Array | None = None
        self._mask_fill = mask_fill
        self._weights: Array | None = None
        self._stand_in: float | None = None
        is_plain = type(X) is np.ndarray and X.dtype.kind not in "OUST"
        array = X if is_plain else self._unwrap(X, names)
        arrays.check_dtype(array, name)
        if array.ndim == 0:
            raise ValueError(
                f"{name} must have an axis of features, but is {type(X).__name__} {X!r:.60}"
            )
        self.array: Array = array
        self.leading: tuple[int, ...] = array.shape[:-1]
        self.width: int = array.shape[-1]
        self.count = math.prod(self.leading)
        self.score_dtype = np.float32 if array.dtype.char == "f" else np.float64

    def _unwrap(self, X: Data, names: Sequence[Any] | None) -> Array:
        """Returns X as a plain array, and notes any column names, cube and mask that it has."""
        if frames.is_frame(X):
            array, self.columns = frames.to_rows(X, names)
            return array
        # Records skip the keys that are not wanted, which would hide a mistake in priors or means.
        if self.name == "X" and names is not None and records.are_records(X):
            self.columns = names
            return records.to_rows(X, names, self.name)
        if is_cube(X) or isinstance(X, Cube):
            self.cube = X if isinstance(X, Cube) else Cube(X, names)
            X, self.columns = self.cube.values(self._mask_fill), self.cube.columns
        array = arrays.to_array(X, self.name)
        if records.holds_records(array):
            return self._unwrap(list(array), names)
        if arrays.holds_vectors(array):
            array, self.columns = arrays.to_array(list(array), self.name), None
        elif (columns := columns_of(X)) is not None:
            if (places := places_of(columns, names, is_frame=hasattr(X, "iloc"))) is not None:
                array, columns = array[..., places], [columns[place] for place in places]
            self.columns = columns
        if arrays.is_masked(array):
            self._mask = np.ma.getmaskarray(array)
        return np.asarray(array)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return as_feature_names(self.columns)

    @property
    def is_masked(self) -> bool:
        return self._mask is not None

    def paired(self, values: Data, name: str, own: Mapping[str, Array] | None = None) -> Data:
        """Returns values that are given for each row, in the rows' order and with nodata masked.

        `own` maps each axis that follows those of the rows, such as "class", to its labels.
        """
        if is_cube(values):
            return arrays.realised(grids.paired(self.cube, values, name, own))
        warn_of_order(self._given, values, name)
        return values

    def targets(self, y: Data, sample_weight: Data = None, ignore_label: Any = None) -> Targets:
        """Reads labels and weights. A row gets the weight 0 if either is its declared nodata."""
        y, weights, is_unknown = grids.labelled_beside(self.cube, y, sample_weight)
        y, weights = self.paired(y, "y"), self.paired(weights, "sample_weight")
        return read_targets(y, self.array.shape, weights, ignore_label, is_unknown)

    def pass_over(self, weights: Array, stand_in: float | None = None) -> None:
        """Lets the rows of weight 0 hold anything.

        If the core will read those rows all the same, pass a `stand_in` to replace their values.
        """
        if len(weights) and not weights.all():
            self._weights, self._stand_in = weights, stand_in

    @property
    def passes_over(self) -> bool:
        return self._weights is not None

    def is_passed_over(self, first: int, count: int) -> Array:
        return (
            np.zeros(count, bool) if self._weights is None else self._weights[first:][:count] == 0
        )

    def row_name(self, row: int) -> str:
        is_grid = len(self.leading) > 1
        return f"row {tuple(map(int, np.unravel_index(row, self.leading))) if is_grid else row}"

    def place(self, row: int, column: int) -> str:
        name = column if self.columns is None else self.columns[column]
        return f"{self.row_name(row)}, column {name!r}"

    def reworded(self, error: NonFiniteError, first_row: int) -> ValueError:
        """Returns the core's error about the block at `first_row`, in the user's rows and names."""
        row, column, value = error.args
        return ValueError(
            f"{self.name} has {'NaN' if math.isnan(value) else 'infinity'} at "
            f"{self.place(first_row + row, column)}; "
            f"drop the row or fill the value in{self.gap_cure if math.isnan(value) else ''}"
        )

    def check_width(self, expected: int, owner: str = "the model") -> None:
        if self.width == expected:
            return
        shape, hint = self.array.shape, ""
        if expected == 1 and not self.leading:
            hint = "; a 1-D X is one row, so for one feature pass X[:, None]"
        elif len(shape) > 2 and math.prod(shape[1:]) == expected:
            hint = f"; if each {shape[1:]} slice is one row, pass X.reshape(len(X), -1)"
        elif expected in self.leading and self.columns is None:
            hint = (
                "; features belong on the last axis, so if they are on axis "
                f"{shape.index(expected)}, pass np.moveaxis(X, {shape.index(expected)}, -1)"
            )
        raise ValueError(
            f"{self.name} has {self.width} feature{'s' * (self.width != 1)}, but {owner} has "
            f"{expected}{hint}"
        )

    def check_not_shuffled(self) -> None:
        """Refuses columns that are numbered from 0 but out of order, for a model without names."""
        names = self.feature_names
        counting = tuple(map(str, range(self.width))) if names else ()
        if names and names != counting and set(names) == set(counting):
            raise ValueError(
                f"the columns of {self.name} are numbered from 0 but are out of order; sort them, "
                "or pass a plain array to take them as they stand"
            )

    @property
    def in_place(self) -> bool:
        """Whether the core can read all the rows where they lie, as one block."""
        return (
            is_readable(self.array)
            and self._mask is None
            and self._stand_in is None
            and (self.array.ndim <= 2 or has_one_row_stride(self.array))
        )

    def blocks(self, most_rows: int | None = None) -> Iterator[tuple[int, Array]]:
        """Yields the index of each block's first row, and the block. There is at least one."""
        if self.in_place:
            flat = self.array.reshape(self.count, self.width)
            parts = even_slices(self.count, most_rows or max(self.count, 1))
            yield from ((part.start, flat[part]) for part in parts)
            return
        first = 0
        step = self._block_rows()
        for slab in _slabs(self.leading, min(step, most_rows or step)):
            block = self._converted(slab, first)
            yield first, block
            first += len(block)

    def _block_rows(self) -> int:
        return rows_per_block(max(self.width, 1))

    def whole(self) -> Array:
        """Returns all the rows as one 2-D array, which may be a copy."""
        return (
            self.array.reshape(self.count, self.width) if self.in_place else self._converted((), 0)
        )

    def make_whole(self) -> None:
        """Converts all rows now, so that they are one block from here on."""
        if not self.in_place:
            self.array = self.whole().reshape(self.array.shape)
            self._mask = self._stand_in = None

    def _converted(self, slab: tuple[int | slice, ...], first: int) -> Array:
        block = self._numbers(slab, first)
        if self._mask is not None:
            block = self._filled(block, self._mask[slab].reshape(block.shape), first)
        if self._stand_in is not None:
            block[self.is_passed_over(first, len(block))] = self._stand_in
        return block

    def _numbers(self, slab: tuple[int | slice, ...], first: int) -> Array:
        """Returns a 2-D copy of a slab. Integers stay so if nothing is to be filled in."""
        part = self.array[slab]
        shape = (math.prod(part.shape[:-1]), self.width)
        if part.dtype.kind == "O":
            return self._from_objects(part.reshape(shape), first)
        if self._mask is None and self._stand_in is None and part.dtype.kind in "biu":
            native = np.uint8 if part.dtype.kind == "b" else part.dtype.newbyteorder("=")
            return part.astype(native, order="C").reshape(shape)
        block = part.astype(self.score_dtype, order="C").reshape(shape)
        if part.dtype.char == "e" and self._mask_fill is not None:
            # float16 holds a nodata value such as -9999 only roughly.
            with np.errstate(over="ignore"):
                held = np.float16(self._mask_fill)
            if np.isfinite(held) and held != 0:
                block[block == held] = self._mask_fill
        return block

    def _filled(self, block: Array, mask: Array, first: int) -> Array:
        """Returns the block with its masked entries filled in. Without a fill, they are refused."""
        if self._mask_fill is None:
            refused = mask & ~self.is_passed_over(first, len(mask))[:, None]
            if refused.any():
                row, column = divmod(int(refused.argmax()), self.width)
                raise ValueError(
                    f"{self.name} is masked at {self.place(first + row, column)}; "
                    f"drop such rows or fill them in{self.gap_cure}"
                )
        fill = np.float64(self._mask_fill)
        if (
            np.isfinite(fill)
            and fill != 0
            and not _LEAST_NARROW_FILL < abs(fill) <= np.finfo(np.float32).max
        ):
            block = block.astype(np.float64)
        np.copyto(block, fill, where=mask, casting="same_kind")
        return block

    def _from_objects(self, objects: Array, first: int, first_column: int = 0) -> Array:
        if (numbers := frames.plain_numbers(objects)) is not None:
            return numbers
        numbers = np.full(objects.shape, np.nan)
        is_passed_over = self.is_passed_over(first, len(objects))
        for (row, column), value in np.ndenumerate(objects):
            if hasattr(value, "__float__") and not isinstance(
                value, str | bytes | np.complexfloating | np.datetime64 | np.timedelta64
            ):
                # An integer too large for a float is then reported as infinity, with its place.
                numbers[row, column] = (
                    np.inf if isinstance(value, int) and value.bit_length() > 1023 else float(value)
                )
            elif not (is_missing(value) or is_passed_over[row]):
                raise TypeError(
                    f"{self.name} has {'the text ' * isinstance(value, str)}{value!r} at "
                    f"{self.place(first + row, first_column + column)}; features must be real "
                    f"numbers{self.text_cure * isinstance(value, str)}"
                )
        return numbers


def rows_for(
    X: Data, names: Sequence[str] | None, features: int, mask_fill: float | None = None
) -> Rows:
    """Reads X for a model with these features. An X that is `Rows` already is only checked."""
    rows = X if isinstance(X, Rows) else Rows(X, names, mask_fill)
    rows.check_width(features)
    if names is None:
        rows.check_not_shuffled()
    return rows


def _with_classes_last(values: Data) -> Data:
    if not (is_cube(values) and values.dims):
        return values
    own = "class" if "class" in values.dims else values.dims[-1]
    return values.rename({own: "class"}).transpose(..., "class")


def class_rows(values: Data, classes: Array | None, name: str, fill: float | None = None) -> Rows:
    """Reads rows with a number for each class. Named columns may spell labels as a file does."""
    values = _with_classes_last(values)
    wanted = None if classes is None else respelled(classes, columns_of(values) or ())
    return Rows(values, wanted, fill, name)


def class_order(values: Data, classes: Array) -> list[int]:
    """Returns, for each column that names a class, the place of that class in `classes`."""
    columns = columns_of(_with_classes_last(values)) or []
    places = {name: place for place, name in enumerate(respelled(classes, columns))}
    return [places[name] for name in columns if name in places]
