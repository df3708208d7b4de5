"""Reads each row's label, weight and group. A row that does not count may have any of them."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._types import Array, Data, Doubles
from .arguments import checked_weights
from .arrays import has_one_each, is_masked, realised, to_column
from .labels import (
    UNLABELLED_CURE,
    integers_to_core,
    is_missing,
    loose_key,
    plain,
    spelled,
    to_core,
)

_BLOCK_LABELS = 1 << 18


class Targets(NamedTuple):
    """The rows' labels and weights, in the form that the core takes."""

    # Each row has an index into `labels`, which is 0 if the row has no weight.
    codes: NDArray[np.uint32]
    labels: list[_core.Label]
    # This is empty if every row has the weight 1 by default.
    weights: Doubles

    @property
    def counted(self) -> NDArray[np.bool_]:
        """Which rows have weight."""
        return self.weights > 0 if len(self.weights) else np.ones(len(self.codes), bool)

    def indices_among(self, classes: Array, cure: str = "") -> NDArray[np.intp]:
        """Returns each row's place among the classes, which is arbitrary if it has no weight."""
        index_of = {plain(label): index for index, label in enumerate(classes)}
        for code, label in enumerate(self.labels):
            if label.value not in index_of:
                row = np.argmax((self.codes == code) & self.counted)
                raise ValueError(
                    f"the label {label.value!r} of row {row} is not one of the "
                    f"classes {spelled(classes)}{cure}"
                )
        places = [index_of[label.value] for label in self.labels]
        return np.array(places or [0], np.intp)[self.codes]


def _shape_error(shape: tuple[int, ...], rows_shape: tuple[int, ...]) -> ValueError:
    """Returns the error for a y of this shape, with a guess at the mistake behind it."""
    leading, hint = rows_shape[:-1], ""
    if len(shape) == 1 and len(leading) <= 1:
        rows = math.prod(leading)
        if not leading:
            hint = "; a 1-D X is one row, so for one feature pass X[:, None]"
        elif shape == rows_shape[1:]:
            hint = "; features belong on the last axis, so if each column is a sample, pass X.T"
        return ValueError(f"X has {rows} row{'s' * (rows != 1)} but y has {shape[0]} labels{hint}")
    if shape[:-1] == leading:
        hint = "; for one-hot labels, pass np.argmax(y, axis=-1)"
    elif shape == leading[:1]:
        hint = f"; if each {rows_shape[1:]} slice of X is one row, pass X.reshape(len(X), -1)"
    elif shape == rows_shape[1:]:
        hint = "; features belong on the last axis, so for bands first pass np.moveaxis(X, 0, -1)"
    return ValueError(f"y has shape {shape}, but must have one label for each row: {leading}{hint}")


def _column(y: Data, rows_shape: tuple[int, ...]) -> Array:
    if y is None:
        raise TypeError("y is None; give each row's class label")
    if hasattr(y, "toarray"):
        raise _shape_error(y.shape, rows_shape)
    if not has_one_each(array := np.asarray(to_column(y)), rows_shape[:-1]):
        raise _shape_error(array.shape, rows_shape)
    if array.dtype.kind not in "biufUSOT":
        raise TypeError(f"labels of dtype {array.dtype} name no classes; convert them to text")
    return array.reshape(-1)


def _as_objects(array: Array) -> Array:
    """Converts a block at a time, since NumPy does not answer Ctrl-C while it converts."""
    if array.dtype.kind == "O":
        return array
    objects = np.empty(len(array), object)
    for first in range(0, len(array), _BLOCK_LABELS):
        objects[first : first + _BLOCK_LABELS] = array[first : first + _BLOCK_LABELS]
    return objects


def _rows_labelled(array: Array, label: Any) -> Array:
    """Marks the rows that have this label. None or NaN matches every missing label."""
    kind = array.dtype.kind
    if kind in "OT":
        if is_missing(label):
            return np.fromiter(map(is_missing, array), bool, len(array))
        return np.fromiter(
            (not is_missing(each) and plain(each) == label for each in array), bool, len(array)
        )
    if is_missing(label):
        return np.asarray(array != array)
    if isinstance(label, str) != (kind in "US"):
        return np.zeros(len(array), bool)
    with np.errstate(over="ignore"):
        return np.asarray(array == (label.encode() if kind == "S" else label))


def checked_ignore_label(label: Any) -> Any:
    if not (isinstance(value := plain(label), int | float | str) or is_missing(value)):
        raise TypeError(f"ignore_label must be one label, or NaN, not {label!r}")
    return value


def _check_ignore_label_type(ignore_label: Any, labels: list[_core.Label]) -> None:
    """Refuses 0 where y has "0", or the reverse, which would silently ignore no row."""
    for label in labels:
        is_other_type = isinstance(label.value, str) != isinstance(ignore_label, str)
        if is_other_type and loose_key(label.value) == loose_key(ignore_label):
            raise ValueError(
                f"ignore_label is {ignore_label!r}, but y has {label.value!r}; pass that instead"
            )


def read_targets(
    y: Data,
    rows_shape: tuple[int, ...],
    sample_weight: Data = None,
    ignore_label: Any = None,
    ignored: Data = None,
) -> Targets:
    """Reads the labels and weights for an X of the shape `rows_shape`.

    The rows that `ignored` marks get the weight 0. If there is an `ignore_label`, so do the rows
    that have that label or a masked one.
    """
    array = _column(y := realised(y), rows_shape)
    holder = array.dtype if hasattr(y, "__array__") else None
    mask = np.ma.getmaskarray(y).reshape(-1) if is_masked(y) else None
    ignored = None if ignored is None else np.ravel(realised(ignored))
    if ignore_label is not None:
        ignore_label = checked_ignore_label(ignore_label)
        found = _rows_labelled(array, ignore_label), mask, ignored
        ignored = np.any([each for each in found if each is not None], axis=0)
    weights = checked_weights(sample_weight, rows_shape[:-1], ignored)
    kept = None if weights.all() else np.flatnonzero(weights)
    if mask is not None:
        refused = mask & (weights > 0) if len(weights) else mask
        if refused.any():
            raise ValueError(f"the label of row {refused.argmax()} is masked; {UNLABELLED_CURE}")

    own = array if kept is None else array[kept]

    def checked(at: int) -> _core.Label:
        return to_core(own[at], f"the label of row {at if kept is None else kept[at]}", holder)

    if own.dtype.kind in "OT" or own.dtype == np.longdouble != np.float64:
        try:
            codes, firsts = _core.encode_objects(own := _as_objects(own))
        except TypeError:
            # An array without axes cannot be hashed, but the value that it holds can.
            values = np.array([checked(at).value for at in range(len(own))], object)
            codes, firsts = _core.encode_objects(values)
    else:
        codes, firsts = _core.encode_items(own)
    is_signed = own.dtype.kind == "i"
    labels = integers_to_core(own[firsts]) if is_signed else list(map(checked, firsts))
    _core.check_class_count(len(labels))
    if {type(label.value) for label in labels} == {int, float}:
        labels = [to_core(float(label.value)) for label in labels]
    if ignore_label is not None:
        _check_ignore_label_type(ignore_label, labels)
    if kept is None:
        return Targets(codes, labels, weights)
    all_codes = np.zeros(len(array), np.uint32)
    all_codes[kept] = codes
    return Targets(all_codes, labels, weights)


def read_groups(groups: Data, leading: tuple[int, ...], counted: Array) -> Array:
    """Returns each row's group. Unlike labels, groups may be dates or fractions, and very many.

    A row that is not counted may lack a group, and then gets that of the first counted row.
    """
    if not has_one_each(given := to_column(realised(groups)), leading):
        raise ValueError(
            f"X has {len(counted)} rows but groups has shape {given.shape}; give one for each"
        )
    array = np.array(given).reshape(-1)
    if array.dtype.kind == "O":
        groups = (None if is_missing(each) else each for each in map(plain, array))
        array = np.fromiter(groups, object, len(array))
    missing = np.ma.getmaskarray(given).ravel() | (array != array) | _rows_labelled(array, None)
    if (missing & counted).any():
        row = (missing & counted).argmax()
        raise ValueError(f"the group of row {row} is missing or nodata; give it one of its own")
    array[missing] = array[[counted.argmax()]]
    return array


def group_codes(groups: Array) -> NDArray[np.intp]:
    """Numbers the groups in order of appearance, so that folds do not depend on their type."""
    code_of: dict[Any, int] = {}
    return np.array([code_of.setdefault(each, len(code_of)) for each in groups.tolist()], np.intp)
