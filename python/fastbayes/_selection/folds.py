"""Which fold each row is held out in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import arguments as _arguments
from .._data.labels import is_missing
from .._types import Array, Data

Indices = NDArray[np.intp]


def group_codes(groups: Data, leading: tuple[int, ...], weights: Array) -> Indices:
    """Unlike labels, groups may be dates or fractions, and any number of them."""
    array = np.asarray(groups) if hasattr(groups, "__array__") else np.array(groups, dtype=object)
    rows = int(np.prod(leading))
    if array.shape not in (leading, (rows,), (rows, 1)):
        raise ValueError(f"X has {rows} rows but groups has shape {array.shape}; give one for each")
    array = array.reshape(-1)
    missing = (
        np.array([is_missing(each) or each != each for each in array])
        if array.dtype.kind == "O"
        else array != array
    )
    if np.ma.is_masked(groups):
        missing |= np.ma.getmaskarray(groups).ravel()
    if (refused := missing & (weights > 0) if len(weights) else missing).any():
        raise ValueError(f"the group of row {refused.argmax()} is missing; give it one of its own")
    # In order of appearance, so that the folds do not depend on the groups' type.
    code_of: dict[Any, int] = {}
    return np.array([code_of.setdefault(each, len(code_of)) for each in array.tolist()], np.intp)


def _by_class(classes: Indices, count: int, rng: "np.random.Generator") -> Indices:
    """Deals each class's rows out in turn."""
    shuffled = rng.permutation(len(classes))
    folds = np.empty(len(classes), np.intp)
    folds[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(classes)) % count
    return folds


def _by_group(classes: Indices, groups: Indices, count: int, rng: "np.random.Generator") -> Indices:
    """The largest group first, each goes to the fold that has least of its classes."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    if len(sizes) < 2:
        raise ValueError("all rows are in one group, so none can be held out; leave out groups")
    members = np.split(classes[np.argsort(groups, kind="stable")], np.cumsum(sizes)[:-1])
    totals = np.bincount(classes)
    held = np.zeros((min(count, len(sizes)), len(totals)))
    filled = np.zeros(len(held))
    fold_of = np.empty(len(sizes), np.intp)
    for group in np.lexsort((rng.random(len(sizes)), -sizes)):
        own = members[group]
        fold = fold_of[group] = np.lexsort((filled, held[:, own] @ totals[own] ** -2.0))[0]
        np.add.at(held[fold], own, 1)
        filled[fold] += len(own)
    return fold_of[groups]


def _from_splits(splits: Any, rows: int) -> Indices:
    folds = np.full(rows, -1, np.intp)
    for fold, (train, test) in enumerate(splits):
        is_new = bool((folds[test] < 0).all())
        folds[test] = fold
        if not is_new or not np.array_equal(
            np.sort(np.arange(rows)[train]), np.flatnonzero(folds != fold)
        ):
            break
    else:
        if folds.min() >= 0:
            return folds
    raise ValueError("cv must hold each row out once and train on all the others, as KFold does")


def assign_folds(
    cv: Any,
    X: Array,
    classes: Indices,
    groups: Indices | None,
    counted: NDArray[np.bool_],
    seed: int,
) -> Indices:
    """Folds are numbered from 0 without gaps. A row that is not `counted` has -1."""
    folds = np.full(len(classes), -1, np.intp)
    if hasattr(cv, "split") and not isinstance(cv, str):
        cv = list(cv.split(X, classes, groups))
    if hasattr(cv, "__iter__") and not isinstance(cv, str):
        folds[counted] = _from_splits(cv, len(classes))[counted]
    else:
        count, rng = _arguments.count(cv, "cv", least=2), np.random.default_rng(seed)
        own = classes[counted]
        folds[counted] = (
            _by_class(own, count, rng)
            if groups is None
            else _by_group(own, groups[counted], count, rng)
        )
    folds[counted] = np.unique(folds[counted], return_inverse=True)[1]
    return folds
