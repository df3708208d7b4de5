"""Matches the names that data gives its columns to a model's features or classes."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from .._errors import warn
from .labels import plain, respelled, spelled


def places_of(
    columns: Sequence[Any], wanted: Sequence[Any] | None, is_frame: bool = True
) -> list[int] | None:
    """Returns the places of the wanted columns, or None to take all the columns as they stand.

    Names are compared as text. If none of them match, data that is not a frame is taken by position
    with a warning, provided that it has the right number of columns.
    """
    if wanted is None:
        return None
    place_of = {str(name): place for place, name in enumerate(columns)}
    if len(place_of) < len(columns):
        raise ValueError(f"column names repeat: {spelled(columns)}; make them distinct")
    if not (absent := [name for name in wanted if str(name) not in place_of]):
        places = [place_of[str(name)] for name in wanted]
        return None if places == list(range(len(columns))) else places
    # Some names are only stand-ins. pandas numbers the columns that were given no names, and a
    # named tuple calls its fourth field _3 if the name was not an identifier.
    if list(columns) == list(range(len(columns))) or (
        len(columns) == len(wanted)
        and all(name in (str(wanted[j]), f"_{j}") for j, name in enumerate(columns))
    ):
        return None
    # Numbers from 1 may be those of a raster's bands, and so no names at all.
    numbers = [str(j + 1) for j in range(len(columns))]
    if len(absent) == len(wanted) == len(columns) and (
        not is_frame or numbers in (list(place_of), list(wanted))
    ):
        warn(
            f"the data has the names {spelled(columns)}, and the model {spelled(wanted)}, so "
            "they were taken by position; if that is right, pass a plain array",
            UserWarning,
        )
        return None
    raise ValueError(
        f"the data lacks the column{'s' * (len(absent) > 1)} {spelled(absent)}; "
        f"it has {spelled(columns)}"
    )


def places_of_labels(
    given: Iterable[Any], labels: Iterable[Any], is_frame: bool = True
) -> list[int] | slice:
    """Returns an index that puts `given` in the order of `labels`, however it spells them."""
    wanted = list(map(plain, labels))
    return places_of(respelled(given, wanted), wanted, is_frame) or slice(None)


def as_feature_names(columns: Sequence[Any] | None) -> tuple[str, ...] | None:
    """Returns column labels as text, or None if they count from 0 or a named tuple lost some."""
    if columns is None or tuple(columns) == tuple(range(len(columns))):
        return None
    names = tuple(map(str, columns))
    return None if any(name == f"_{place}" for place, name in enumerate(names)) else names


def is_saved_index(name: Any) -> bool:
    """Whether a file's column has a name that pandas, Polars or R gives to row numbers."""
    pattern = r"\s*|Unnamed: 0(\.\d+)?|__index_level_\d+__|level_0|index"
    return re.fullmatch(pattern, str(name)) is not None
