"""Deals rows into folds, and warns of splits that part a group or the copies of a row."""

import numpy as np
from numpy.typing import NDArray

from .._errors import FitWarning, warn
from .splits import HELD_OUT, TRAINED_ON, Roles, has_both_sides, roles_of_folds

Indices = NDArray[np.intp]

# Splits that come from the caller's `cv` or groups draw a warning if more than this share of a
# class's held-out rows have a copy among the training rows.
_MOST_LEAKED = 0.25


def _by_class(classes: Indices, count: int, rng: "np.random.Generator") -> Indices:
    """Deals each class's rows out in turn."""
    shuffled = rng.permutation(len(classes))
    folds = np.empty(len(classes), np.intp)
    folds[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(classes)) % count
    return folds


def _by_group(classes: Indices, groups: Indices, count: int, rng: "np.random.Generator") -> Indices:
    """Deals out whole groups, largest first, each to the fold that has least of its classes."""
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
        # The overlap is in shares of each class, so rare ones count. The emptier fold wins a tie.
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


def _is_leaked(sets: Indices, roles: Roles) -> NDArray[np.bool_]:
    """For each row, whether some split holds it out, and trains on another row of its set."""
    is_leaked = np.zeros(len(sets), bool)
    for own in roles:
        is_known = np.zeros(sets.max() + 1, bool)
        is_known[sets[own == TRAINED_ON]] = True
        is_leaked |= is_known[sets] & (own == HELD_OUT)
    return is_leaked


def _usable(roles: Roles) -> Roles:
    """The splits that still have rows on both sides once the rows without weight are gone."""
    usable: Roles = roles[has_both_sides(roles)]
    if not len(usable):
        raise ValueError(
            "cv has no split that both trains on rows and holds some out; if it is a generator "
            "that was used before, make it again"
        )
    return usable


def assign_roles(
    cv: int | Roles, first_copies: Indices, classes: Indices, groups: Indices | None, seed: int
) -> Roles:
    """The rows' roles in `cv` folds, or in the caller's own splits, which are checked for leaks.

    `first_copies` has, for each row, the first row that it is a copy of, or else itself.
    """
    rng = np.random.default_rng(seed)
    if not isinstance(cv, int):
        roles = _usable(cv)
        if groups is not None and (parted := _is_leaked(groups, roles)).any():
            warn(
                f"cv puts {len(np.unique(groups[parted]))} of the groups in several folds, so the "
                "model will be overconfident; pass a number of folds, or GroupKFold",
                FitWarning,
            )
    elif groups is None:
        return roles_of_folds(_by_original(classes, first_copies, cv, rng))
    else:
        roles = roles_of_folds(_by_group(classes, groups, cv, rng))
    held = np.bincount(classes, (roles == HELD_OUT).any(axis=0))
    leaked = np.bincount(classes, _is_leaked(first_copies, roles)) / np.maximum(held, 1)
    if leaked.max() > _MOST_LEAKED:
        warn(
            f"{leaked.max():.0%} of a class's rows have an identical copy in another fold, which "
            "flatters the out-of-fold figures; if they were oversampled, use sample_weight instead",
            FitWarning,
        )
    return roles
