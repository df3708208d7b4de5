"""Rows that are copies of one another, as after oversampling.

A model that was trained on one copy knows the others, so they must be held out together.
"""

import numpy as np
from numpy.typing import NDArray

from .._types import Array, Doubles

# Equal rows are a coincidence if independent features would give one in this many of them. The
# factor is large to allow for their correlations.
_CHANCE_FACTOR = 30
# Oversampling repeats many rows about as often. A set of equal rows is a common reading instead,
# such as all zeros, if it is this many times its class's median set, and has one in this many of
# the class's repeated rows.
_DOMINANCE = 5
# Chance repeats the rows of all classes. So a class looks oversampled only if its median set is
# this many times that of the class with the most distinct rows. It must also have at most half as
# many distinct rows as that class, or else it is merely common.
_OVERSAMPLING = 5

_ROWS_IN_CACHE = 4096
# This is 2**64 over the golden ratio, which spreads each bit over the higher ones.
_ODD_MULTIPLIER = 0x9E3779B97F4A7C15


def _fingerprints(X: Array) -> NDArray[np.uint64]:
    """Equal rows get equal numbers, and others all but never do. These sort far faster."""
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


def _log_chances(X: Array, distinct: Array, asked: Array) -> Doubles:
    """Of drawing each `asked` row's values one at a time from the other `distinct` rows."""
    total = np.zeros(len(asked))
    for column in X.T:
        ranked, values = np.sort(column[distinct]), column[asked]
        counts = ranked.searchsorted(values, "right") - ranked.searchsorted(values, "left")
        # The row itself counts half, so that a value of its own is unlikely but possible.
        total += np.log((counts - 0.5) / len(distinct))
    return total


def _are_dominant(sizes: Array, classes: Array) -> Array:
    found = np.zeros(len(sizes), bool)
    for k in np.unique(classes[sizes > _DOMINANCE]):
        own = sizes[classes == k]
        least = max(_DOMINANCE * np.median(own), own[own > 1].sum() / _DOMINANCE)
        found[classes == k] = own > least
    return found


def _are_oversampled(sizes: Array, classes: Array) -> Array:
    """Whether the set's class repeats its rows far more than the most varied class does."""
    distinct = np.bincount(classes)
    usual = np.median(sizes[classes == distinct.argmax()])
    is_narrow = 2 * distinct[classes] <= distinct.max()
    suspects = np.unique(classes[is_narrow & (sizes >= _OVERSAMPLING * usual)])
    return np.isin(
        classes, [k for k in suspects if np.median(sizes[classes == k]) >= _OVERSAMPLING * usual]
    )


def originals(X: Array, classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each row, the first row that it is a copy of, or else itself.

    Equal rows that were observed apart are no copies, since new rows will equal them too.
    """
    prints = _fingerprints(X)
    if np.diff(np.sort(prints)).all():
        return np.arange(len(X))
    _, distinct, readings = np.unique(prints, return_index=True, return_inverse=True)
    # A set is the rows of one class that have one reading.
    _, firsts, sets, sizes = np.unique(
        classes * len(distinct) + readings,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    set_readings, set_classes = readings[firsts], classes[firsts]
    differ_in_label = np.bincount(set_readings)[set_readings] > 1
    expected = np.zeros(len(sizes))
    expected[sizes > 1] = len(X) * np.exp(_log_chances(X, distinct, firsts[sizes > 1]))
    were_observed = differ_in_label | (sizes - 1 <= _CHANCE_FACTOR * expected)
    were_observed &= ~_are_oversampled(sizes, set_classes)
    were_observed |= _are_dominant(sizes, set_classes)
    return np.where(were_observed[sets], np.arange(len(X)), firsts[sets])
