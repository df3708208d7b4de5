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


def _log_chances(distinct: Array) -> Doubles:
    """Of drawing each row's values one at a time from the other distinct rows."""
    total = np.zeros(len(distinct))
    for column in distinct.T:
        _, values, counts = np.unique(column, return_inverse=True, return_counts=True)
        # The row itself counts half, so that a value of its own is unlikely but possible.
        total += np.log((counts[values] - 0.5) / len(distinct))
    return total


def _are_dominant(sizes: Array, classes: Array) -> Array:
    found = np.zeros(len(sizes), bool)
    for k in np.unique(classes[sizes > _DOMINANCE]):
        own = sizes[classes == k]
        least = max(_DOMINANCE * np.median(own), own[own > 1].sum() / _DOMINANCE)
        found[classes == k] = own > least
    return found


def originals(X: Array, classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each row, the first row that it is a copy of, or else itself.

    Equal rows that were observed apart are no copies, since new rows will equal them too.
    """
    # Adding 0 gives -0.0 the bytes of 0.0.
    items = np.ascontiguousarray(X + 0).view(f"V{X.shape[1] * X.itemsize}").ravel()
    _, firsts, sets, sizes = np.unique(
        items, return_index=True, return_inverse=True, return_counts=True
    )
    if len(firsts) == len(X):
        return np.arange(len(X))
    differ_in_label = np.bincount(sets, classes != classes[firsts[sets]]) > 0
    are_chance = sizes - 1 <= _CHANCE_FACTOR * len(X) * np.exp(_log_chances(X[firsts]))
    were_observed = differ_in_label | are_chance | _are_dominant(sizes, classes[firsts])
    return np.where(were_observed[sets], np.arange(len(X)), firsts[sets])
