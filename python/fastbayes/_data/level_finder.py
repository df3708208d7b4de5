"""Finds which columns of a training table are categories, and what their levels are."""

from __future__ import annotations

import datetime
import enum
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._errors import FitWarning, warn
from .._types import Array
from . import frames
from .columns import Column, Kind
from .labels import blank_and_alike, plain, spelled
from .levels import MOST_LEVELS, is_gap, is_number, text_of

_DATE_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)

# Text is refused as nearly all distinct if it has more levels than this share of its cells. A
# column with fewer cells than the second number is not judged.
_MOST_DISTINCT_SHARE = 0.8
_LEAST_CELLS_TO_JUDGE = 20
# A column is taken for numbers or dates if most of its cells look like those. A mark for gaps may
# fill most cells, so it is also enough that this many of its levels do, if they are this share of
# all its levels.
_LEAST_TELLING_LEVELS = 10
_TELLING_SHARE = 0.8

_PLAIN_NUMBER = re.compile(r"\s*[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*")
# This also takes numbers as spreadsheets show them: 1.234,5 or ($1,200) or 12 %.
_MARKS = r"[\s'(+\-\u2212$€£¥%)]*"
_SHOWN_NUMBER = re.compile(
    rf"([A-Z]{{1,2}}\$)?{_MARKS}[.,]?\d[\d.,'\u2019\s]*([eE][+-]?\d+)?{_MARKS}"
)
# A few levels such as "36 months" are a category, but many that share a unit are measurements.
_NUMBER_AND_UNIT = re.compile(r"\s*[+-]?\d[\d.,]*\s*([^\d\s.,][^\d]{0,7})")
_LEAST_MEASURED_LEVELS = 20
_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|ember|ober|\.)?"
)
_DATE_FORMS = (
    r"\d{4}([-/.])\d\d?\1\d\d?",
    r"\d\d?([-/.])\d\d?\2(\d{4}|\d\d)",
    r"(19|20)\d\d-[01]\d",
    r"\d\d?:\d\d(:\d\d)?([ap]m)?",
    rf"\d\d?[ -]{_MONTH}([ -](\d{{4}}|\d\d))?",
    rf"([a-z]+,? )?{_MONTH}[ -](\d\d?,? )?(\d{{4}}|\d\d)",
)
_DATE = re.compile(rf"\s*(?:{'|'.join(_DATE_FORMS)})([T\s].*)?", re.IGNORECASE)
# Longer text is neither a number nor a date, and is not worth matching.
_LONGEST_NUMBER_OR_DATE = 64

_DATE_CURE = "derive numbers from it, such as an age in days or the weekday, or leave it out"


def _matches(pattern: re.Pattern[str], text: str) -> bool:
    return len(text) <= _LONGEST_NUMBER_OR_DATE and pattern.fullmatch(text) is not None


def _share_a_unit(texts: Collection[str]) -> bool:
    found = (_NUMBER_AND_UNIT.fullmatch(text[:_LONGEST_NUMBER_OR_DATE]) for text in texts)
    most = max(Counter(match[1] for match in found if match).values(), default=0)
    return most >= max(_LEAST_MEASURED_LEVELS, _TELLING_SHARE * len(texts))


def first_odd_text(texts: Iterable[str]) -> str:
    """Returns the first text that is not a plain number, or the first of all if each is one."""
    texts = list(texts)
    return next((text for text in texts if not _matches(_PLAIN_NUMBER, text)), texts[0])


class LevelCounts(NamedTuple):
    """What one column, or one block of it, was found to hold."""

    # This says how often each value comes, in order of appearance. It is None for plain numbers.
    values: Counter[Any] | None
    kind: Kind
    is_categorical: bool

    def joined(self, other: LevelCounts) -> LevelCounts:
        """Adds the counts of another block of the column, unless it has too many levels already."""
        if self.values is None or other.values is None:
            numbers, counted = (self, other) if self.values is None else (other, self)
            # Text is kept, so that the numbers beside it are refused when they are converted.
            return numbers if all(map(is_number, counted.values or ())) else counted
        if len(self.values) > MOST_LEVELS or not self.values:
            return self if self.values else other
        return self._replace(values=self.values + other.values)


class LevelFinder:
    """Counts the values of one column in the `counted` rows. `spans` cut its rows into blocks."""

    def __init__(self, column: Column, name: Any, spans: list[slice], counted: Array) -> None:
        self._column, self._name = column, name
        self._spans, self._counted = spans, counted

    def count(self, is_categorical: bool) -> LevelCounts:
        """Counts the values. `is_categorical` says that the user's `categorical` has the column."""
        kind = self._column.kind
        if kind == "dates":
            raise TypeError(f"column {self._name!r} holds dates or times; {_DATE_CURE}")
        is_plain = not is_categorical and (
            kind == "numbers" or (kind == "objects" and self._holds_plain_numbers())
        )
        return LevelCounts(None if is_plain else self._counts(), kind, is_categorical)

    def _holds_plain_numbers(self) -> bool:
        """Whether a column of objects holds only numbers and gaps, and so needs no counting."""
        kinds: set[type] = set()
        for span in self._spans:
            cells = self._column.cells(span)[self._counted[span]]
            if cells.dtype.kind != "O":
                return True
            kinds |= {type(cell) for cell in cells if not is_gap(cell)}
            if not all(map(frames.is_number_type, kinds)):
                return False
        return not kinds <= {bool, np.bool_}

    def _blocks(self) -> Iterator[tuple[Array, Array, list[Any]]]:
        """Yields each block's counted rows, their codes, and the value of each code."""
        for span in self._spans:
            try:
                codes, values = self._column.distinct(span)
            except TypeError as error:
                raise TypeError(
                    f"column {self._name!r} holds collections, such as lists or dicts, but a cell "
                    "must be a number, text or a gap; give each item a column of its own"
                ) from error
            rows = np.flatnonzero(self._counted[span])
            yield rows + span.start, codes[rows].astype(np.intp) % len(values), values

    def _counts(self) -> Counter[Any]:
        """Counts the values in order of appearance, and stops once there are too many levels."""
        counts: Counter[Any] = Counter()
        for _, codes, values in self._blocks():
            sizes = np.bincount(codes, minlength=len(values))
            firsts = np.empty(len(values), np.intp)
            # Of several writes to one place the last stays, so writing backward keeps the first.
            firsts[codes[::-1]] = np.arange(len(codes))[::-1]
            for code in codes[np.sort(firsts[sizes > 0])].tolist():
                if not is_gap(values[code]):
                    counts[values[code]] += int(sizes[code])
            if len(counts) > MOST_LEVELS:
                break
        return counts

    def cell(self, wanted: Any) -> str:
        """Words a value and the first row that holds it, for an error."""
        for rows, codes, values in self._blocks():
            own = [not is_gap(value) and text_of(value) == text_of(wanted) for value in values]
            if (is_own := np.array(own)[codes]).any():
                return f"{plain(wanted)!r:.80} in row {rows[is_own.argmax()]}"
        return repr(wanted)


def levels_from(
    counts: LevelCounts, name: Any, cell: Callable[[Any], str] = repr
) -> tuple[Any, ...]:
    """Returns a column's sorted levels, or none for plain numbers. `cell` words a bad value."""
    if (values := counts.values) is None:
        return ()
    checker = _LevelChecker(name, counts.kind, cell)
    if not all(map(is_number, values)):
        return checker.text_levels(values, counts.is_categorical)
    if counts.kind == "booleans" or all(isinstance(value, bool | np.bool_) for value in values):
        return tuple(sorted(map(bool, values)))
    is_category = counts.is_categorical or counts.kind == "declared"
    return checker.numeric_levels(values) if is_category else ()


class _LevelChecker:
    """Refuses values that cannot be levels, or that are really something else."""

    def __init__(self, name: Any, kind: Kind, cell: Callable[[Any], str]) -> None:
        self._name, self._kind, self._cell = name, kind, cell

    def _check_count(self, levels: int) -> None:
        if levels > MOST_LEVELS:
            raise ValueError(
                f"column {self._name!r} has more levels than the limit of {MOST_LEVELS:,}; merge "
                "the rare ones, or leave it out"
            )

    def numeric_levels(self, counts: Counter[Any]) -> tuple[int, ...]:
        for value in counts:
            if not (abs(value) < 2**53 and value == int(value)):
                raise ValueError(
                    f"the category in column {self._name!r} has {self._cell(value)}, but numeric "
                    "levels must be whole numbers below 2**53; convert the column to text"
                )
        self._check_count(len(counts))
        return tuple(sorted(map(int, counts)))

    def text_levels(self, counts: Counter[Any], is_categorical: bool) -> tuple[str, ...]:
        texts: Counter[str] = Counter()
        for value, count in counts.items():
            texts[self._checked_text(value)] += count
        if not is_categorical:
            self._check_is_category(texts)
        self._check_count(len(texts))
        self._warn_of_near_twins(texts)
        return tuple(sorted(texts))

    def _checked_text(self, value: Any) -> str:
        if isinstance(value, _DATE_TYPES):
            raise TypeError(f"column {self._name!r} holds dates or times; {_DATE_CURE}")
        # pandas.cut gives intervals.
        is_named = isinstance(value, enum.Enum) or type(value).__name__ == "Interval"
        if not (is_named or isinstance(value, str | bytes) or is_number(value)):
            raise TypeError(
                f"column {self._name!r} holds a {type(value).__name__}, but a cell must be a real "
                "number, text or a gap; convert the column, or leave it out"
            )
        try:
            (text := text_of(value)).encode()
        except UnicodeError:
            raise ValueError(
                f"column {self._name!r} has {value!r:.80}, which is not UTF-8; read the file in "
                "the character set that it was saved in"
            ) from None
        return text

    def _check_is_category(self, texts: Counter[str]) -> None:
        """Refuses dates, numbers and IDs held as text, whose levels would teach a model nothing."""
        cells, declare = texts.total(), f"if it is a category, pass categorical=[{self._name!r}]"

        def are_most(some: list[str]) -> bool:
            is_most_levels = len(some) >= max(_LEAST_TELLING_LEVELS, _TELLING_SHARE * len(texts))
            return is_most_levels or 2 * sum(texts[text] for text in some) > cells

        if self._kind != "declared":
            if are_most(dates := [text for text in texts if _matches(_DATE, text)]):
                raise ValueError(
                    f"column {self._name!r} holds dates or times, such as {self._cell(dates[0])}; "
                    f"{_DATE_CURE}; or {declare}"
                )
            numbers = [text for text in texts if _matches(_SHOWN_NUMBER, text)]
            if are_most(numbers) or _share_a_unit(texts):
                raise ValueError(
                    f"column {self._name!r} is mostly numbers, but held as text, such as "
                    f"{self._cell(first_odd_text(texts))}; convert it to numbers, as with the "
                    f"options decimal, thousands or na_values of pandas.read_csv; or {declare}"
                )
        if cells >= _LEAST_CELLS_TO_JUDGE and len(texts) > _MOST_DISTINCT_SHARE * cells:
            raise ValueError(
                f"column {self._name!r} is nearly all distinct, with {len(texts):,} levels in "
                f"{cells:,} cells, as IDs and free text are; leave it out, or {declare}"
            )

    def _warn_of_near_twins(self, texts: Iterable[str]) -> None:
        blank, alike = blank_and_alike(texts)
        if blank:
            warn(
                f"in column {self._name!r}, the blank text {spelled(blank)} became a level; if it "
                "is a gap, make it empty",
                FitWarning,
            )
        if alike:
            warn(
                f"in column {self._name!r}, the levels {spelled(alike)} differ only in case, "
                "spaces or Unicode form, and were kept apart; if they mean the same, spell them "
                "alike",
                FitWarning,
            )
