"""Which fold each row is held out in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import arguments as _arguments
from .._data.targets import group_codes
from .._errors import FitWarning, warn
from .._types import Array
from .copies import originals

Indices = NDArray[np.intp]

# Folds that the caller settled draw a warning if more of a class than this has copies in others.
_MOST_LEAKED = 0.25


def _by_class(classes: Indices, count: int, rng: "np.random.Generator") -> Indices:
    """Deals each class's rows out in turn."""
    shuffled = rng.permutation(len(classes))
    folds = np.empty(len(classes), np.intp)
    folds[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(classes)) % count
    return folds


def _by_group(classes: Indices, groups: Indices, count: int, rng: "np.random.Generator") -> Indices:
    """The largest group first, each goes to the fold that has least of its classes."""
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


def _by_original(
    classes: Indices, first_copies: Indices, count: int, rng: "np.random.Generator"
) -> Indices:
    """Deals out the rows that are no copies, and each copy follows its original."""
    rows = np.arange(len(classes))
    distinct = np.bincount(classes[first_copies == rows], minlength=classes.max() + 1)
    if (is_lone := (distinct == 1) & (np.bincount(classes) > 1)).any():
        warn(
            "all the rows of a class are copies of one, so they were spread over the folds, and "
            "the out-of-fold figures are too good; add other rows of that class",
            FitWarning,
        )
    dealt, places = np.unique(np.where(is_lone[classes], rows, first_copies), return_inverse=True)
    return _by_class(classes[dealt], count, rng)[places]


def _from_splits(splits: Any, rows: int) -> Indices:
    folds = np.full(rows, -1, np.intp)
    for fold, split in enumerate(splits):
        if not hasattr(split, "__len__") or len(split) != 2:
            raise TypeError(
                "cv must be a number of folds, a splitter or (train, test) pairs; for a fold "
                "number for each row, pass sklearn.model_selection.PredefinedSplit(numbers)"
            )
        train, test = split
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


def _is_parted(sets: Indices, folds: Indices) -> NDArray[np.bool_]:
    """For each row, whether its set has rows in another fold too."""
    some_fold = np.empty(sets.max() + 1, np.intp)
    some_fold[sets] = folds
    return np.asarray(np.bincount(sets, folds != some_fold[sets])[sets] > 0)


def assign_folds(
    cv: Any, X: Array, classes: Indices, groups: Array | None, counted: Array, seed: int
) -> Indices:
    """The fold of each row that is `counted`, numbered from 0 without gaps.

    `cv` is a number of folds, or (train, test) pairs over all the rows.
    """
    classes = classes[counted]
    first_copies = originals(X[counted], classes)
    codes = None if groups is None else group_codes(groups[counted])
    if hasattr(cv, "__iter__") and not isinstance(cv, str):
        folds = _from_splits(cv, len(X))[counted]
        if codes is not None and (parted := _is_parted(codes, folds)).any():
            warn(
                f"cv puts {len(np.unique(codes[parted]))} of the groups in several folds, so the "
                "model will be overconfident; pass a number of folds, or GroupKFold",
                FitWarning,
            )
    else:
        count, rng = _arguments.count(cv, "cv", least=2), np.random.default_rng(seed)
        if codes is None:
            folds = _by_original(classes, first_copies, count, rng)
            return np.unique(folds, return_inverse=True)[1]
        folds = _by_group(classes, codes, count, rng)
    leaked = np.bincount(classes, _is_parted(first_copies, folds)) / np.bincount(classes)
    if leaked.max() > _MOST_LEAKED:
        warn(
            f"{leaked.max():.0%} of a class's rows have an identical copy in another fold, which "
            "flatters the out-of-fold figures; if they were oversampled, use sample_weight instead",
            FitWarning,
        )
    return np.unique(folds, return_inverse=True)[1]
