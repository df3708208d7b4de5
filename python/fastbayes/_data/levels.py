"""Says which level of a category a cell is, and warns of levels that a model has not seen."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._errors import warn
from .frames import is_number_type
from .labels import is_missing, plain, spelled

# The core has the same limit. It is applied here too, so that a column of IDs is refused at once.
MOST_LEVELS = 1 << 16

_MOST_SHOWN_COLUMNS = 10
_MOST_SHOWN_CHARACTERS = 80


def is_number(value: Any) -> bool:
    return value is not None and is_number_type(type(value))


def is_gap(value: Any) -> bool:
    return is_missing(value) or (isinstance(value, str | bytes) and not value)


def text_of(value: Any) -> str:
    """Returns the level that a cell of text stands for. A spreadsheet may turn "3" into 3.0."""
    value = plain(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class Levels:
    """The levels of each column of a table. A column of plain numbers has none."""

    def __init__(self, of_columns: Iterable[tuple[Any, ...]]) -> None:
        self.of_columns = tuple(of_columns)
        # For each column of text, this maps a level to its place among that column's levels.
        self.places: dict[int, Mapping[str, int]] = {
            j: {level: place for place, level in enumerate(levels)}
            for j, levels in enumerate(self.of_columns)
            if levels and isinstance(levels[0], str)
        }
        self.has_numeric = sum(map(bool, self.of_columns)) > len(self.places)


class UnseenLevels:
    """Collects the unseen levels that one call meets.

    It warns of each column only once, and puts several columns in one message.
    """

    def __init__(self) -> None:
        self._new: dict[int, list[Any]] = {}
        self._warned: set[int] = set()

    def note(self, column: int, level: Any) -> None:
        if column not in self._warned:
            shown = level[:_MOST_SHOWN_CHARACTERS] if isinstance(level, str) else level
            self._new.setdefault(column, []).append(shown)

    def warn(self, name_of: Callable[[int], Any]) -> None:
        new, self._new = self._new, {}
        if not new:
            return
        self._warned |= new.keys()
        places = [f"{spelled(levels)} in column {name_of(j)!r}" for j, levels in new.items()]
        if (more := len(places) - _MOST_SHOWN_COLUMNS) > 0:
            places[_MOST_SHOWN_COLUMNS:] = [f"and others in {more} more"]
        warn(
            f"unseen levels counted as no evidence: {'; '.join(places)}. If they are misspelt, "
            "model.levels has the known ones",
            UserWarning,
        )
