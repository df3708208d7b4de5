"""Rows that are copies of one another, as after oversampling.

A model that was trained on one copy knows the others, so they must be held out together.
"""

import numpy as np
from numpy.typing import NDArray

from .._types import Array

# A table repeats its rows by chance if no feature has more values than this, and it has this many
# rows for each distinct one. New rows will then be repeats too.
_COARSE = 10


def originals(X: Array, classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each row, the first row that it is a copy of, or else itself."""
    # Adding 0 gives -0.0 the bytes of 0.0.
    items = np.ascontiguousarray(X + 0).view(f"V{X.shape[1] * X.itemsize}").ravel()
    _, firsts, kinds = np.unique(items, return_index=True, return_inverse=True)
    rows = np.arange(len(X))
    if len(firsts) * _COARSE <= len(X) and all(
        len(np.unique(column)) <= _COARSE for column in X[firsts].T
    ):
        return rows
    # Equal rows that differ in their labels were observed apart.
    differs = np.bincount(kinds, classes != classes[firsts[kinds]]) > 0
    return np.where(differs[kinds], rows, firsts[kinds])
