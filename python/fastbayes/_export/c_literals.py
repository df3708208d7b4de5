"""Spells text, numbers and tables as C source, for the templates of `c_header`."""

import textwrap
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from .._data.labels import plain
from .._types import Array


def _text(label: Any) -> str:
    """Spell a label in ASCII, so that no compiler's character set changes its UTF-8 bytes."""
    return '"{}"'.format(
        "".join(
            chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
            for byte in str(plain(label)).encode()
        )
    )


def text_table(name: str, labels: Sequence[Any] | Array) -> str:
    """Return an array of strings. It holds users' text, so it must never go through a template."""
    items = "".join(f"  {_text(label)},\n" for label in labels)
    return f"\nstatic const char *const {name}[{len(labels)}] = {{\n{items}}};\n"


def _literal(digits: str, dtype: str) -> str:
    if "inf" in digits.lower():
        return f"({'float' if dtype == 'float32' else 'double'}){'-' * ('-' in digits)}INFINITY"
    return digits + ".0" * digits.lstrip("-").isdigit() + "f" * (dtype == "float32")


def _stored(value: float, dtype: str) -> str:
    """Spell a table's number, in digits that give it even if read as a wider type first."""
    digits = f"{value:.17g}" if dtype == "float64" else f"{float(np.float32(value)):.9g}"
    return _literal(digits, dtype)


def exact(value: float, dtype: str) -> str:
    """Spell a number exactly, since in an expression the x87 may keep every digit."""
    return _literal(str(Decimal(float(np.dtype(dtype).type(value)))), dtype)


def _list(items: Iterable[str], indent: str) -> str:
    return textwrap.fill(", ".join(items), 100, initial_indent=indent, subsequent_indent=indent)


def table(comment: str, name: str, values: Array, dtype: str) -> str:
    """Return a constant array. Integers have the type int, unless `dtype` is "long"."""
    if values.dtype.kind != "f":
        kind, body = "long" if dtype == "long" else "int", _list(map(str, values), "  ")
    elif values.ndim == 1:
        kind, body = "$T", _list((_stored(each, dtype) for each in values), "  ")
    else:
        rows = (_list((_stored(each, dtype) for each in row), "   ")[3:] for row in values)
        kind, body = "$T", ",\n".join(f"  {{{row}}}" for row in rows)
    sizes = "".join(f"[{size}]" for size in values.shape)
    declaration = f"static const {kind} ${{p}}_{name}{sizes} $in_flash"
    return f"\n/* {comment} */\n{declaration} = {{\n{body}\n}};\n"


def marker_tests(value: str, markers: Iterable[float], dtype: str) -> str:
    """Return a C test of whether the value is one of the markers, which may be NaN."""
    tests = (
        f"isnan({value})" if np.isnan(each) else f"{value} == {exact(each, dtype)}"
        for each in markers
    )
    return " || ".join(tests) or "0"
