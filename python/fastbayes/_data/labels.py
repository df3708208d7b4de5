"""Labels on their way to the core and back, in the type that they came in."""

from collections.abc import Iterable, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._types import Array, Data
from .masks import is_masked, realised

# A label's storage is an index into this. Saved files hold the index, so only append.
_STORAGES = ("", "i1", "i2", "i4", "u1", "u2", "u4", "u8", "f2", "f4", "O", "S", "T")
_STORAGE_OF = {code: index for index, code in enumerate(_STORAGES)}
_DEFAULT_DTYPES = {bool: "?", int: "i8", float: "f8", str: "U"}
_BLOCK_LABELS = 1 << 18


class Encoded(NamedTuple):
    codes: NDArray[np.uint32]
    labels: list[_core.Label]


def plain(label: Any) -> Any:
    """A label as the Python value by which it is matched and shown."""
    if isinstance(label, bytes):
        return label.decode()
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, np.generic) and label.dtype.kind in "biuf":
        return float(label) if isinstance(label, np.floating) else label.item()
    return label


def spelled(labels: Sequence[Any] | Array) -> str:
    shown = ", ".join(repr(plain(label)) for label in labels[:12])
    return shown if len(labels) <= 12 else f"{shown} and {len(labels) - 12} more"


def _storage(dtype: np.dtype[Any]) -> int:
    return _STORAGE_OF.get(
        dtype.kind if dtype.kind in "OST" else f"{dtype.kind}{dtype.itemsize}", 0
    )


def to_core(label: Any, where: str = "a label", holder: np.dtype[Any] | None = None) -> _core.Label:
    """Check one label. `holder` is the dtype of the array that it came from."""
    try:
        value = plain(label)
    except UnicodeDecodeError:
        raise ValueError(f"{where} is {label!r}, which is not UTF-8; decode it to text") from None
    if isinstance(value, str):
        holder = np.dtype("S") if isinstance(label, bytes) else holder
        return _core.Label(value, 0 if holder is None else _storage(holder))
    if (
        value is None
        or type(value).__name__ == "NAType"
        or (isinstance(value, float) and value != value)
    ):
        raise ValueError(f"{where} is missing ({value!r}); drop such rows or give them a class")
    if not isinstance(value, int | float):
        raise TypeError(
            f"{where} is {label!r}; labels must be integers, text, booleans or whole-number floats"
        )
    if isinstance(value, float) and not value.is_integer():
        raise ValueError(
            f"{where} is {value!r}, which is continuous; labels name classes, "
            "so round or bin them, or convert them to text"
        )
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"{where} is {value!r}, past a signed 64-bit integer; convert it to text")
    return _core.Label(value, _storage(label.dtype) if isinstance(label, np.generic) else 0)


def list_to_core(labels: Iterable[Any] | None, name: str) -> list[_core.Label]:
    if labels is None:
        return []
    if isinstance(labels, str | bytes | set | frozenset) or not hasattr(labels, "__iter__"):
        raise TypeError(f"{name} must be a sequence of labels, not {labels!r}")
    if isinstance(labels, Sized):
        # There may be three more actions than classes.
        _core.check_class_count(max(len(labels) - 3, 0))
    array = np.asarray(labels) if hasattr(labels, "__array__") else None
    converted = [
        to_core(label, f"{name}[{index}]", None if array is None else array.dtype)
        for index, label in enumerate(labels if array is None else array)
    ]
    if not converted:
        raise ValueError(f"{name} is empty")
    return converted


def from_core(labels: Sequence[_core.Label]) -> Array:
    """A read-only array. Labels of several kinds make an object array."""
    values: list[Any] = [label.value for label in labels]
    kinds = {type(value) for value in values}
    codes = {_STORAGES[label.storage] for label in labels}
    dtype: Any = object
    if len(kinds) == 1:
        dtype = _DEFAULT_DTYPES[kinds.pop()]
        # Fixed-width text drops trailing NULs.
        if dtype == "U" and ("O" in codes or any(value.endswith("\0") for value in values)):
            dtype = object
        elif len(codes) == 1:
            dtype = next(iter(codes)) or dtype
        if dtype == "T" and not hasattr(np.dtypes, "StringDType"):
            dtype = object
        if codes == {"S"}:
            values = [value.encode() for value in values]
    array = np.array(values, dtype=dtype)
    array.flags.writeable = False
    return array


def _label_array(y: Data, leading: tuple[int, ...]) -> Array:
    if y is None:
        raise TypeError("y is None; give each row's class label")
    if is_masked(y := realised(y)):
        row = int(np.argmax(np.ma.getmaskarray(y)))
        raise ValueError(f"the label of row {row} is masked; drop such rows or give them a class")
    if hasattr(y, "to_pylist") and hasattr(y, "null_count") and y.null_count:
        # Arrow would give NumPy some other label in place of a dictionary's null.
        y = y.to_pylist()
    # Left to itself, NumPy would turn a list of 1 and 'a', or of NaN and 'a', into text.
    array = np.asarray(y) if hasattr(y, "__array__") else np.array(y, dtype=object)
    rows = int(np.prod(leading))
    if array.shape in (leading, (*leading, 1), (rows,)) or array.size == rows == 1:
        return array.reshape(-1)
    if array.ndim == 1 and len(leading) <= 1:
        hint = "" if leading else "; a 1-D X is one row, so for one feature pass X[:, None]"
        raise ValueError(f"X has {rows} row{'s' * (rows != 1)} but y has {len(array)} labels{hint}")
    raise ValueError(f"y has shape {array.shape}, but must have one label for each row: {leading}")


def _as_objects(array: Array) -> Array:
    """A block at a time, since NumPy does not answer Ctrl-C while it converts."""
    if array.dtype.kind == "O":
        return array
    objects = np.empty(len(array), object)
    for first in range(0, len(array), _BLOCK_LABELS):
        objects[first : first + _BLOCK_LABELS] = array[first : first + _BLOCK_LABELS]
    return objects


def encode(y: Data, leading: tuple[int, ...]) -> Encoded:
    """Codes and distinct labels, for rows of this shape."""
    array = _label_array(y, leading)
    holder = array.dtype if hasattr(y, "__array__") else None
    if array.dtype.kind not in "biufUSOT":
        raise TypeError(f"labels of dtype {array.dtype} name no classes; convert them to text")
    if array.dtype.kind in "OT" or array.dtype == np.longdouble != np.float64:
        array = _as_objects(array)
        codes, first_rows = _core.encode_objects(array)
    else:
        codes, first_rows = _core.encode_items(array)
    labels = [to_core(array[row], f"the label of row {row}", holder) for row in first_rows]
    _core.check_class_count(len(labels))
    if {type(label.value) for label in labels} == {int, float}:
        labels = [to_core(float(label.value)) for label in labels]
    return Encoded(codes, labels)


def class_indices(y: Data, leading: tuple[int, ...], classes: Array) -> NDArray[np.intp]:
    """Each row's place among known classes."""
    codes, labels = encode(y, leading)
    index_of = {plain(label): index for index, label in enumerate(classes)}
    for code, label in enumerate(labels):
        if label.value not in index_of:
            raise ValueError(
                f"the label {label.value!r} of row {np.argmax(codes == code)} is not one of the "
                f"classes {spelled(classes)}"
            )
    return np.array([index_of[label.value] for label in labels], dtype=np.intp)[codes]


def index_among(label: Any, labels: Sequence[Any] | Array, name: str = "classes") -> int:
    wanted = plain(label)
    for index, candidate in enumerate(labels):
        if plain(candidate) == wanted:
            return index
    raise ValueError(f"{wanted!r} is not one of the {name} {spelled(labels)}")
