"""Prints a labelled table as aligned text or as HTML."""

import html
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, Literal

from .._types import Array
from .labels import plain

_MOST_SHOWN = 24


def _character_width(character: str) -> int:
    # Combining marks and format characters take no cell, and wide East Asian ones take two.
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _width(text: str) -> int:
    """Returns how many cells the text takes in a terminal."""
    return sum(map(_character_width, text))


def shown(label: Any) -> str:
    """Returns a label as text, which is quoted if it is blank, padded or unprintable."""
    text = str(plain(label))
    return text if text.isprintable() and text == text.strip() != "" else repr(text)


def _kept(count: int, last: int = 2, most: int = _MOST_SHOWN) -> list[int | None]:
    """Returns the rows or columns to show, with one None in place of those left out."""
    if count <= most:
        return list(range(count))
    return [*range(most - last - 1), None, *range(count - last, count)]


class Table:
    """A table whose middle is left out if it is large. `cell` is called only for what is shown."""

    def __init__(
        self,
        corner: str,
        rows: Sequence[Any] | Array,
        columns: Sequence[Any] | Array,
        cell: Callable[[int, int], str],
        *,
        caption: str = "",
        kept_last: int = 2,
        most_rows: int = _MOST_SHOWN,
        align: Literal["left", "right"] = "right",
    ) -> None:
        self._is_left = align == "left"
        across = _kept(len(columns), kept_last)
        self._caption = caption
        self._lines = [[corner, *("..." if j is None else shown(columns[j]) for j in across)]]
        for i in _kept(len(rows), most=most_rows):
            cells = ("..." if i is None or j is None else cell(i, j) for j in across)
            self._lines.append(["..." if i is None else shown(rows[i]), *cells])

    def text(self) -> str:
        widths = [max(map(_width, column)) for column in zip(*self._lines, strict=True)]

        def aligned(line: list[str]) -> str:
            padding = [
                " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)
            ]
            if self._is_left:
                return "  ".join(map(str.__add__, line, padding)).rstrip()
            return "  ".join([line[0] + padding[0], *map(str.__add__, padding[1:], line[1:])])

        return "\n".join([*self._caption.splitlines(), *map(aligned, self._lines)])

    def html(self) -> str:
        def tagged(tag: str, *texts: str) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        head, *body = self._lines
        rows = "".join(
            f"<tr>{tagged('th', line[0])}{tagged('td', *line[1:])}</tr>" for line in body
        )
        # The classes keep Jupyter from taking the text between two dollar signs for a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{tagged("p", *self._caption.splitlines())}'
            f"<table><thead><tr>{tagged('th', *head)}</tr></thead>"
            f"<tbody>{rows}</tbody></table></div>"
        )
