"""Checks, matches and converts labels, which come back from the core in their own type."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from typing import Any

import numpy as np

from .. import _core
from .._types import Array, Data

# A label's storage is an index into this. Saved files hold the index, so only append.
_STORAGES = ("", "i1", "i2", "i4", "u1", "u2", "u4", "u8", "f2", "f4", "O", "S", "T")
_STORAGE_OF = {code: index for index, code in enumerate(_STORAGES)}
_DEFAULT_DTYPES = {bool: "?", int: "i8", float: "f8", str: "U"}

# A message lists at most this many labels.
_MOST_SPELLED = 12
# A rule may have "reject", "outlier" and "nodata" beside an action for each class.
_EXTRA_ACTIONS = 3

UNLABELLED_CURE = "drop such rows, give them a class, or in a fit pass ignore_label=np.nan"


def plain(label: Any) -> Any:
    """Returns the Python value by which a label is matched and shown."""
    if type(label) is int:
        return label
    if isinstance(label, bytes):
        return label.decode()
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, np.generic) and label.dtype.kind in "biuf":
        return float(label) if isinstance(label, np.floating) else label.item()
    if getattr(label, "shape", None) == () and not isinstance(label, np.generic):
        # It is an array or tensor without axes. A masked one would give the number under its mask.
        return None if getattr(label, "mask", False) else plain(label.item())
    return label


def spelled(labels: Sequence[Any] | Array) -> str:
    """Lists labels for a message, and cuts a long list short."""
    shown = ", ".join(repr(plain(label)) for label in labels[:_MOST_SPELLED])
    more = len(labels) - _MOST_SPELLED
    return f"{shown} and {more} more" if more > 0 else shown


def _storage(dtype: np.dtype[Any]) -> int:
    return _STORAGE_OF.get(
        dtype.kind if dtype.kind in "OST" else f"{dtype.kind}{dtype.itemsize}", 0
    )


def is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float | np.floating) and value != value
    return bool(is_nan) or value is None or type(value).__name__ == "NAType"


def to_core(label: Any, where: str = "a label", holder: np.dtype[Any] | None = None) -> _core.Label:
    """Checks and converts one label. `holder` is the dtype of the array that it came from."""
    try:
        value = plain(label)
    except UnicodeDecodeError:
        raise ValueError(f"{where} is {label!r}, which is not UTF-8; decode it to text") from None
    if isinstance(value, str):
        holder = np.dtype("S") if isinstance(label, bytes) else holder
        return _core.Label(value, 0 if holder is None else _storage(holder))
    if type(value) is not int and is_missing(value):
        raise ValueError(f"{where} is missing ({value!r}); {UNLABELLED_CURE}")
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


def integers_to_core(labels: Array) -> list[_core.Label]:
    """Converts signed integers unchecked. All are valid, and checks slow a fit of many classes."""
    storage = _storage(labels.dtype)
    return [_core.Label(value, storage) for value in labels.tolist()]


def list_to_core(labels: Iterable[Any] | None, name: str) -> list[_core.Label]:
    """Checks and converts a sequence of labels. None gives an empty list."""
    if labels is None:
        return []
    if isinstance(labels, str | bytes | set | frozenset) or not hasattr(labels, "__iter__"):
        raise TypeError(f"{name} must be a sequence of labels, not {labels!r}")
    if isinstance(labels, Sized):
        _core.check_class_count(max(len(labels) - _EXTRA_ACTIONS, 0))
    array = np.asarray(labels) if hasattr(labels, "__array__") else None
    converted = [
        to_core(label, f"{name}[{index}]", None if array is None else array.dtype)
        for index, label in enumerate(labels if array is None else array)
    ]
    if not converted:
        raise ValueError(f"{name} is empty")
    return converted


def distinct_to_core(labels: Data, name: str) -> list[_core.Label]:
    """Converts labels whose order and repeats do not matter. A lone label or none will do."""
    if hasattr(labels, "__array__") or isinstance(labels, str | bytes | int | float):
        labels = np.ravel(labels).tolist()
    return [to_core(label, f"one of {name}") for label in dict.fromkeys(map(plain, labels))]


def from_core(labels: Sequence[_core.Label]) -> Array:
    """Returns the labels as a read-only array, which holds objects if they are of several kinds."""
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


def loose_key(label: Any) -> Any:
    """Returns a key that is equal for labels that differ only as a file might make them differ.

    That is in spaces, case or Unicode form, or in being a number or boolean written as text.
    """
    if not isinstance(value := plain(label), str):
        return value
    text = " ".join(unicodedata.normalize("NFKC", value).split()).casefold()
    if re.fullmatch(r"[+-]?(0|[1-9]\d*)(\.0*)?", text):
        return int(text.partition(".")[0])
    return {"true": True, "false": False}.get(text, text)


def blank_and_alike(texts: Iterable[str]) -> tuple[list[str], list[str]]:
    """Returns the texts that are blank, and the others that share their `loose_key` with some."""
    spellings: dict[Any, list[str]] = {}
    for text in texts:
        spellings.setdefault(loose_key(text), []).append(text)
    blank = spellings.pop("", [])
    return blank, [text for alike in spellings.values() if len(alike) > 1 for text in alike]


def respelled(labels: Iterable[Any], like: Iterable[Any]) -> list[Any]:
    """Returns the labels, each spelled as its match in `like` is.

    Two labels match if they share a `loose_key` that no other label on either side has. A label
    without a match stays as it is.
    """
    labels, like = list(map(plain, labels)), list(map(plain, like))
    counts = Counter(map(loose_key, labels)), Counter(map(loose_key, like))
    spelling = {
        key: label for label in like if counts[0][key := loose_key(label)] == counts[1][key] == 1
    }
    return [spelling.get(loose_key(label), label) for label in labels]


def index_among(label: Any, labels: Sequence[Any] | Array, name: str = "classes") -> int:
    wanted = plain(label)
    for index, candidate in enumerate(labels):
        if plain(candidate) == wanted:
            return index
    raise ValueError(f"{wanted!r} is not one of the {name} {spelled(labels)}")
