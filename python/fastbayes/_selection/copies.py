"""Finds the rows that are copies of one another, as after oversampling.

A model that was trained on one copy knows the others, so copies must be held out together. Equal
rows that were observed apart are different: new rows will equal them too, so they may be parted.

A *reading* is a row's values, and a *set* is all the rows of one class that have one reading. The
first of these rules that applies says whether a set's rows are copies:

1. They are not if the set dwarfs the others of its class. It is a common reading, such as all 0.
2. They are if their class looks oversampled.
3. They are not if another class has the same reading, or if chance explains so many equal rows.
4. Otherwise they are.
"""

import numpy as np
from numpy.typing import NDArray

from .._types import Array, Doubles

# Oversampling repeats many rows about equally often. So a set is a common reading if it is over
# this many times its class's median set, and holds over one in this many of its repeated rows.
_COMMON_TIMES_MEDIAN = 5
_COMMON_ONE_IN = 5
# Chance repeats the rows of all classes. So a class looks oversampled only if its median set is at
# least this many times that of the most varied class, which is the one with the most sets.
_OVERSAMPLED_TIMES_MEDIAN = 5
# Chance explains up to this many times the repeats that independent features would give. The factor
# is large to allow for their correlations.
_CHANCE_FACTOR = 30

# Fingerprints are found for this many rows at a time, which stay in the cache for all the columns.
_ROWS_IN_CACHE = 4096
# This is 2**64 over the golden ratio, which spreads each bit over the higher ones.
_ODD_MULTIPLIER = 0x9E3779B97F4A7C15


def _fingerprints(X: Array) -> NDArray[np.uint64]:
    """A hash of each row, which sorts far faster than the rows. Unequal rows all but never tie."""
    prints = np.zeros(len(X), np.uint64)
    for first in range(0, len(X), _ROWS_IN_CACHE):
        own = prints[first : first + _ROWS_IN_CACHE]
        # Adding 0 gives -0.0 the bits of 0.0.
        block = X[first : first + _ROWS_IN_CACHE].astype(np.float64) + 0
        for column in block.view(np.uint64).T:
            own ^= column
            own ^= own >> np.uint64(32)
            own *= np.uint64(_ODD_MULTIPLIER)
            own ^= own >> np.uint64(29)
    return prints


def _are_common_readings(sizes: Array, classes: Array) -> Array:
    """For each set, whether it dwarfs the other sets of its class."""
    are_common = np.zeros(len(sizes), bool)
    # A median is at least 1, so classes that have only small sets need no look.
    for k in np.unique(classes[sizes > _COMMON_TIMES_MEDIAN]):
        own = sizes[classes == k]
        dwarfs_median = own > _COMMON_TIMES_MEDIAN * np.median(own)
        has_many_repeats = own > own[own > 1].sum() / _COMMON_ONE_IN
        are_common[classes == k] = dwarfs_median & has_many_repeats
    return are_common


def _are_oversampled(sizes: Array, classes: Array) -> Array:
    """For each set, whether its class repeats its rows far more than the most varied class does."""
    set_counts = np.bincount(classes)
    least_median = _OVERSAMPLED_TIMES_MEDIAN * np.median(sizes[classes == set_counts.argmax()])
    # A class with over half as many sets as the most varied one is merely a large class.
    has_few_sets = 2 * set_counts[classes] <= set_counts.max()
    # A median can be that large only if some set is, which spares finding it for most classes.
    suspects = np.unique(classes[has_few_sets & (sizes >= least_median)])
    oversampled = [k for k in suspects if np.median(sizes[classes == k]) >= least_median]
    return np.isin(classes, oversampled)


def _repeats_by_chance(X: Array, distinct: Array, asked: Array) -> Doubles:
    """How many rows of X would equal each `asked` row, if the features were independent.

    A value's probability is its share of the `distinct` rows, which copies cannot inflate. Both
    `distinct` and `asked` hold places in X.
    """
    log_chances = np.zeros(len(asked))
    for column in X.T:
        ranked, values = np.sort(column[distinct]), column[asked]
        counts = ranked.searchsorted(values, "right") - ranked.searchsorted(values, "left")
        # The row itself counts half, so that a value of its own is unlikely but possible.
        log_chances += np.log((counts - 0.5) / len(distinct))
    return len(X) * np.exp(log_chances)


def originals(X: Array, classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each row, the place of the first row that it is a copy of, or else its own place."""
    prints = _fingerprints(X)
    if np.diff(np.sort(prints)).all():
        return np.arange(len(X))
    _, distinct, readings = np.unique(prints, return_index=True, return_inverse=True)
    _, firsts, set_of_row, sizes = np.unique(
        classes * len(distinct) + readings,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    # From here on, each array has an entry for each set.
    set_readings, set_classes = readings[firsts], classes[firsts]
    are_in_other_class = np.bincount(set_readings)[set_readings] > 1
    expected_repeats = np.zeros(len(sizes))
    expected_repeats[sizes > 1] = _repeats_by_chance(X, distinct, firsts[sizes > 1])
    are_by_chance = sizes - 1 <= _CHANCE_FACTOR * expected_repeats
    # These are the module's four rules, in order.
    are_copies = np.select(
        [
            _are_common_readings(sizes, set_classes),
            _are_oversampled(sizes, set_classes),
            are_in_other_class | are_by_chance,
        ],
        [False, True, False],
        default=True,
    )
    return np.where(are_copies[set_of_row], firsts[set_of_row], np.arange(len(X)))
