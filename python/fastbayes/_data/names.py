"""The names that data gives its features, and their places among a model's."""

import re
from collections.abc import Sequence
from typing import Any

from .._errors import warn
from .._types import Data
from .labels import loose_key, plain, spelled


def places_of(
    columns: Sequence[Any], wanted: Sequence[Any] | None, is_frame: bool = True
) -> list[int] | None:
    """Where the wanted columns are, by their text; None to take all as they stand."""
    if wanted is None:
        return None
    place_of = {str(name): place for place, name in enumerate(columns)}
    if len(place_of) < len(columns):
        raise ValueError(f"column names repeat: {spelled(columns)}; make them distinct")
    if absent := [name for name in wanted if str(name) not in place_of]:
        if _are_no_names(list(columns), wanted, is_none_wanted=len(absent) == len(wanted)):
            return None
        if not is_frame and len(absent) == len(wanted) == len(columns):
            warn(
                f"the data has the names {spelled(columns)}, and the model {spelled(wanted)}, so "
                "features were taken by position; if that is right, pass a plain array",
                UserWarning,
            )
            return None
        raise ValueError(
            f"the data lacks the column{'s' * (len(absent) > 1)} {spelled(absent)}; "
            f"it has {spelled(columns)}"
        )
    places = [place_of[str(name)] for name in wanted]
    return None if places == list(range(len(columns))) else places


def _are_no_names(columns: list[Any], wanted: Sequence[Any], is_none_wanted: bool) -> bool:
    """pandas numbers the columns that were given none from 0, and GDAL numbers bands from 1.

    A named tuple has _3 for its fourth name if that is no identifier.
    """
    if columns == list(range(len(columns))):
        return True
    numbers = list(range(1, len(columns) + 1))
    if columns == numbers or list(wanted) == list(map(str, numbers)):
        return is_none_wanted
    return len(columns) == len(wanted) and all(
        name in (str(own), f"_{place}")
        for place, (name, own) in enumerate(zip(columns, wanted, strict=True))
    )


def as_feature_names(columns: Sequence[Any] | None) -> tuple[str, ...] | None:
    """As text, unless they merely count from 0, or some were lost."""
    if columns is None or tuple(columns) == tuple(range(len(columns))):
        return None
    names = tuple(map(str, columns))
    return None if any(name == f"_{place}" for place, name in enumerate(names)) else names


def is_labelled_array(X: Data) -> bool:
    return hasattr(X, "dims") and hasattr(X, "coords")


def along(array: Data, dim: Any) -> list[Any] | None:
    """The names on one dimension of an xarray."""
    if dim not in array.coords or array[dim].dtype.kind in "mM":
        return None
    names = [plain(name) for name in array[dim].values]
    if array[dim].dtype.kind == "f":
        # A wavelength is the same in every type.
        names = [loose_key(f"{name:.7g}") for name in names]
    # rioxarray numbers a file's bands, and keeps their names here.
    titles = array.attrs.get("long_name")
    is_titled = isinstance(titles, tuple | list) and all(titles) and len(set(titles)) == len(titles)
    if is_titled and set(names) <= set(range(1, len(titles) + 1)):
        names = [titles[int(number) - 1] for number in names]
    return names if len(set(names)) == len(names) else None


def on_last_axis(X: Data, wanted: Sequence[Any] | None) -> list[Any] | None:
    """Those of an xarray, a pandas row, a named tuple, or a list of any of those."""
    if is_labelled_array(X):
        for dim in X.dims[:-1] if wanted else ():
            if {str(name) for name in along(X, dim) or ()} >= set(map(str, wanted or ())) and (
                X[dim].dtype.kind not in "iu" or "long_name" in X.attrs
            ):
                raise ValueError(
                    f"the features are along {dim!r}, but must be on the last axis; pass "
                    f"X.transpose(..., {dim!r}), or use fastbayes.xarray"
                )
        return along(X, X.dims[-1]) if X.dims else None
    if hasattr(X, "iloc"):
        return row_labels(X)
    if isinstance(X, list | tuple) and X and (first := on_last_axis(X[0], None)) is not None:
        if any(on_last_axis(row, None) not in (first, None) for row in X):
            raise ValueError("the rows differ in their names or their order; pass a frame of them")
        return first
    return list(X._fields) if isinstance(X, tuple) and hasattr(X, "_fields") else None


def row_labels(frame: Data) -> list[Any] | None:
    """A pandas frame's index, unless it merely counts from 0."""
    is_labelled = hasattr(frame, "iloc") and not is_default_index(frame.index)
    return [plain(label) for label in frame.index] if is_labelled else None


def is_default_index(index: Any) -> bool:
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)


def is_saved_index(name: Any) -> bool:
    """Whether a file's column has a name that pandas, Polars or R gives to row numbers."""
    return (
        re.fullmatch(r"\s*|Unnamed: 0(\.\d+)?|__index_level_\d+__|level_0|index", str(name))
        is not None
    )
