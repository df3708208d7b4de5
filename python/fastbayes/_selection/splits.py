"""The caller's own splits of the rows, in any of the forms that `cv` takes."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import arguments as _arguments
from .._data.arrays import has_one_each, realised, to_column
from .._data.cubes import is_cube
from .._data.targets import group_codes
from .._types import Array, Data

# An array of roles has a line for each split, which says what that split does with each row.
Roles = NDArray[np.int8]
UNUSED, TRAINED_ON, HELD_OUT = 0, 1, 2

# There may be more splits than this only if there are more rows, as for leave-one-out.
_MOST_SPLITS = 1000
_FORMS = "a number of folds, a splitter, (train, test) pairs, or a fold number for each row"


def roles_of_folds(folds: Array) -> Roles:
    """Each fold is held out in turn. A row whose fold is -1 is always trained on."""
    numbers = np.unique(folds[folds != -1])
    return np.where(folds == numbers[:, None], np.int8(HELD_OUT), np.int8(TRAINED_ON))


def has_both_sides(roles: Roles) -> Array:
    """For each split, whether it both trains on rows and holds some out."""
    return np.asarray((roles == TRAINED_ON).any(axis=1) & (roles == HELD_OUT).any(axis=1))


def are_fold_numbers(cv: Any, leading: tuple[int, ...]) -> bool:
    """Whether `cv` is a column with an entry for each row, and not a list of pairs."""
    shape = (len(cv),) if isinstance(cv, list | tuple) else tuple(getattr(cv, "shape", ()))
    if len(shape) == 1 and not is_cube(cv):
        return not isinstance(next(iter(cv), ()), list | tuple | np.ndarray)
    return bool(shape) and (is_cube(cv) or shape == leading or shape[1:2] != (2,))


def _read_fold_numbers(cv: Any, leading: tuple[int, ...], counted: Array) -> Roles:
    if not has_one_each(given := to_column(realised(cv)), leading):
        raise ValueError(
            f"X has {len(counted)} rows but cv has shape {given.shape}; it must be {_FORMS}"
        )
    try:
        folds = np.ma.filled(np.ma.asarray(given).astype(np.float64), np.nan).ravel()
    except (TypeError, ValueError):
        raise TypeError(
            f"cv must be {_FORMS}; to keep rows with the same name together, pass groups"
        ) from None
    if (is_odd := ~((folds >= -1) & (folds == np.floor(folds))) & counted).any():
        raise ValueError(
            f"the fold of row {is_odd.argmax()} is {folds[is_odd.argmax()]}, but must be a whole "
            "number from 0, or -1 for a row that is never held out"
        )
    folds = np.where(counted, folds, -1)
    _check_count(len(np.unique(folds)), len(folds))
    return roles_of_folds(folds)


def _check_count(splits: int, rows: int) -> None:
    if splits > (most := _most_splits(rows)):
        raise ValueError(
            f"cv has more than {most:,} splits, which is the limit for {rows:,} rows; pass fewer"
        )


def _most_splits(rows: int) -> int:
    """The most splits that `cv` may have. The second limit keeps the roles within about 1 GiB."""
    return min(max(_MOST_SPLITS, rows), max(100, (1 << 30) // rows))


def _roles_in(split: Any, number: int, rows: int) -> Roles:
    if isinstance(split, str) or not hasattr(split, "__len__") or len(split) != 2:
        raise TypeError(f"cv must be {_FORMS}; for one hold-out, pass [(train, test)]")
    roles, places = np.full(rows, UNUSED, np.int8), np.arange(rows)
    try:
        train, test = (places[part if len(part) else []] for part in map(np.asarray, split))
    except (IndexError, TypeError) as error:
        raise ValueError(
            f"split {number} of cv must hold places or masks of the {rows} rows: {error}"
        ) from None
    roles[train], roles[test] = TRAINED_ON, HELD_OUT
    if np.count_nonzero(roles) < train.size + test.size:
        raise ValueError(
            f"split {number} of cv names a row twice; a row must be trained on once, held out "
            "once, or left out"
        )
    return roles


def _read_pairs(splits: Iterable[Any], rows: int) -> Roles:
    """The roles in (train, test) pairs, which may hold a row out any number of times."""
    limited = islice(splits, _most_splits(rows) + 1)
    lines = [_roles_in(split, number, rows) for number, split in enumerate(limited)]
    _check_count(len(lines), rows)
    return np.array(lines, np.int8).reshape(len(lines), rows)


def _sortable(groups: Array | None) -> Array | None:
    """The caller's groups, or codes for them if they have no order, which splitters need."""
    try:
        np.sort([] if groups is None else groups)
    except TypeError:
        return group_codes(np.asarray(groups))
    return groups


def read_cv(
    cv: Any,
    leading: tuple[int, ...],
    counted: Array,
    for_splitter: Callable[[], tuple[Data, Data, Array | None]],
) -> int | Roles:
    """A number of folds, or the roles of the rows that count.

    `for_splitter` gives the rows, labels and groups, and is called only if `cv` is a splitter.
    """
    if hasattr(cv, "split") and not isinstance(cv, str):
        X, y, groups = for_splitter()
        cv = cv.split(X, y, _sortable(groups))
    if are_fold_numbers(cv, leading):
        return _read_fold_numbers(cv, leading, counted)[:, counted]
    if hasattr(cv, "__iter__") and not isinstance(cv, str):
        return _read_pairs(cv, len(counted))[:, counted]
    return _arguments.count(5 if cv is None else cv, "cv", least=2)
