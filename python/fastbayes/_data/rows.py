"""X as users hold it, turned into 2-D arrays that the core reads where they lie."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np

from .._errors import NonFiniteError
from .._types import Array, Data
from . import frames as _frames
from .masks import is_masked, realised

# What the core cannot read in place is converted this many numbers at a time.
_BLOCK_NUMBERS = 1 << 19
_PLAIN_NUMBERS = (float, int, np.floating, np.integer, np.bool_, Decimal, type(None))


def _to_array(X: Data, name: str) -> Array:
    if hasattr(X, "toarray"):
        raise TypeError(
            f"{name} is sparse; pass {name}.toarray(), a batch at a time if it is large"
        )
    X = realised(X)
    try:
        array: Array = np.asanyarray(X)
    except ValueError as error:
        lengths = [np.size(np.array(row, dtype=object)) for row in X]
        odd = next((row for row, length in enumerate(lengths) if length != lengths[0]), None)
        detail = (
            "" if odd is None else f": row 0 has {lengths[0]} values, row {odd} has {lengths[odd]}"
        )
        raise ValueError(f"the rows of {name} differ in length{detail}") from error
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        # As objects, the one value that is text can be pointed out.
        return np.array(X, dtype=object)
    return array


def _check_dtype(array: Array, name: str) -> None:
    kind = array.dtype.kind
    if kind == "c":
        raise TypeError(
            f"{name} is complex; pass the real and imaginary parts as separate features"
        )
    if kind in "UST":
        raise TypeError(f"{name} is text (dtype {array.dtype}); convert it to numbers")
    if kind not in "biufO":
        raise TypeError(f"{name} has dtype {array.dtype}; convert it to a plain array of numbers")


def _has_one_row_stride(array: Array) -> bool:
    axes = [axis for axis in zip(array.shape[:-1], array.strides, strict=False) if axis[0] != 1]
    return all(outer[1] == inner[0] * inner[1] for outer, inner in pairwise(axes))


def _slabs(leading: tuple[int, ...], most_rows: int) -> Iterator[tuple[int | slice, ...]]:
    """Indices that cut the rows, in order, into pieces of at most `most_rows`."""
    if math.prod(leading) <= most_rows:
        yield ()
    elif (inner := math.prod(leading[1:])) <= most_rows:
        step = most_rows // inner
        yield from ((slice(start, start + step),) for start in range(0, leading[0], step))
    else:
        for index in range(leading[0]):
            yield from ((index, *rest) for rest in _slabs(leading[1:], most_rows))


class Rows:
    """Rows of features, with any leading axes.

    `names` picks a frame's columns. Masked entries become `mask_fill`, and raise if it is None.
    """

    def __init__(
        self,
        X: Data,
        names: Sequence[Any] | None = None,
        mask_fill: float | None = None,
        name: str = "X",
    ) -> None:
        self.name = name
        self.columns: tuple[Any, ...] | None = None
        self._mask: Array | None = None
        self._mask_fill = mask_fill
        array = X if type(X) is np.ndarray else self._unwrap(X, names)
        _check_dtype(array, name)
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
        if _frames.is_frame(X):
            array, self.columns = _frames.to_rows(X, names)
            return array
        if _frames.is_labelled_row(X):
            array, self.columns = _frames.to_row(X, names)
            return array
        array = _to_array(X, self.name)
        if is_masked(array):
            self._mask = np.ma.getmaskarray(array)
            if self._mask_fill is None:
                row, column = divmod(int(self._mask.argmax()), array.shape[-1])
                raise ValueError(
                    f"{self.name} is masked at {self.place(row, column, array.shape[:-1])}; "
                    "drop such rows or fill them in, or decide with a Rule that has nodata=np.nan "
                    "or missing='marginalize'"
                )
        return np.asarray(array)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """A frame's column labels as text, unless they merely count from 0."""
        if self.columns is None or self.columns == tuple(range(self.width)):
            return None
        return tuple(map(str, self.columns))

    def place(self, row: int, column: int, leading: tuple[int, ...]) -> str:
        where = tuple(map(int, np.unravel_index(row, leading))) if len(leading) > 1 else row
        return f"row {where}, column {column if self.columns is None else self.columns[column]!r}"

    def reworded(self, error: NonFiniteError, first_row: int, cure: str = "") -> ValueError:
        row, column, value = error.args
        return ValueError(
            f"{self.name} has {'NaN' if math.isnan(value) else 'infinity'} at "
            f"{self.place(first_row + row, column, self.leading)}; "
            f"drop the row or fill the value in{cure if math.isnan(value) else ''}"
        )

    def check_width(self, expected: int, owner: str = "the model") -> None:
        if self.width != expected:
            hint = "; a 1-D X is one row, so for one feature pass X[:, None]"
            raise ValueError(
                f"{self.name} has {self.width} feature{'s' * (self.width != 1)}, but {owner} has "
                f"{expected}{hint if expected == 1 and not self.leading else ''}"
            )

    def check_not_shuffled(self) -> None:
        """For an owner without names, which may have been given a frame numbered from 0."""
        if self.feature_names and set(self.columns or ()) == set(range(self.width)):
            raise ValueError(
                f"the columns of {self.name} are numbered from 0 but are out of order; sort them, "
                "or pass a plain array to take them as they stand"
            )

    @property
    def in_place(self) -> bool:
        dtype = self.array.dtype
        readable = dtype.isnative and (dtype.kind in "iu" or dtype.char in "fd")
        return (
            readable
            and self._mask is None
            and (self.array.ndim <= 2 or _has_one_row_stride(self.array))
        )

    def blocks(self, most_rows: int | None = None) -> Iterator[tuple[int, Array]]:
        """Each block's first row, and the block. There is at least one."""
        if self.in_place:
            flat = self.array.reshape(self.count, self.width)
            step = most_rows or max(self.count, 1)
            yield from (
                (first, flat[first : first + step]) for first in range(0, max(self.count, 1), step)
            )
            return
        first = 0
        for slab in _slabs(self.leading, max(1, _BLOCK_NUMBERS // max(self.width, 1))):
            block = self._converted(slab, first)
            yield first, block
            first += len(block)

    def whole(self) -> Array:
        """All rows as one 2-D array, which may be a copy."""
        return (
            self.array.reshape(self.count, self.width) if self.in_place else self._converted((), 0)
        )

    def make_whole(self) -> None:
        """Converts all rows now, so that they are one block from here on."""
        if not self.in_place:
            self.array, self._mask = self.whole().reshape(self.array.shape), None

    def _converted(self, slab: tuple[int | slice, ...], first: int) -> Array:
        part = self.array[slab]
        shape = (math.prod(part.shape[:-1]), self.width)
        if part.dtype.kind == "O":
            block = self._from_objects(part.reshape(shape), first)
        elif self._mask is None and part.dtype.kind != "f":
            native = np.uint8 if part.dtype.kind == "b" else part.dtype.newbyteorder("=")
            return part.astype(native, order="C").reshape(shape)
        else:
            block = part.astype(self.score_dtype, order="C").reshape(shape)
        if part.dtype.char == "e" and self._mask_fill is not None:
            # float16 holds a nodata value such as -9999 only roughly.
            with np.errstate(over="ignore"):
                held = np.float16(self._mask_fill)
            if np.isfinite(held) and held != 0:
                block[block == held] = self._mask_fill
        if self._mask is not None:
            fill = np.float64(self._mask_fill)
            if (
                np.isfinite(fill)
                and fill != 0
                and not 1e-37 < abs(fill) <= np.finfo(np.float32).max
            ):
                block = block.astype(np.float64)
            np.copyto(block, fill, where=self._mask[slab].reshape(shape), casting="same_kind")
        return block

    def _from_objects(self, objects: Array, first: int) -> Array:
        if all(issubclass(kind, _PLAIN_NUMBERS) for kind in set(map(type, objects.flat))):
            # None becomes NaN.
            with contextlib.suppress(OverflowError):
                return objects.astype(np.float64)
        numbers = np.empty(objects.shape)
        for (row, column), value in np.ndenumerate(objects):
            if value is None or type(value).__name__ == "NAType":
                numbers[row, column] = np.nan
            elif hasattr(value, "__float__") and not isinstance(
                value, str | bytes | np.complexfloating
            ):
                # An integer too large for a float is then reported as infinity, with its place.
                numbers[row, column] = (
                    np.inf if isinstance(value, int) and value.bit_length() > 1023 else float(value)
                )
            else:
                raise TypeError(
                    f"{self.name} has {'the text ' * isinstance(value, str)}{value!r} at "
                    f"{self.place(first + row, column, self.leading)}; "
                    "features must be real numbers"
                )
        return numbers


def rows_for(
    X: Data, names: Sequence[str] | None, features: int, mask_fill: float | None = None
) -> Rows:
    """The rows for a model of these features. Rows that came from here pass as they are."""
    rows = X if isinstance(X, Rows) else Rows(X, names, mask_fill)
    rows.check_width(features)
    if names is None:
        rows.check_not_shuffled()
    return rows
