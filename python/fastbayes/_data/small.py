"""The short way for one row or a small plain array, on which a Walk would cost more than the core.

It gives None for anything else, and for bad rows: a Walk then words the error.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._errors import NonFiniteError
from .._types import Array, Data
from .walk import RealQuery

SmallIndexQuery = Callable[[object, Array | None], int | Array | None]

_MOST_ROWS = 1 << 14
_SCORE_DTYPES = {np.dtype(code): np.dtype("f" if code == "f" else "d") for code in "?bBhHiIlLqQfd"}


def sole_item(values: Data) -> Any:
    """The item of a list or plain array of one. Anything else as it is."""
    is_sole = values.shape == (1,) if type(values) is np.ndarray else type(values) is list
    return values[0] if is_sole and len(values) == 1 else values


def plain_row(X: Data) -> Data:
    """A list or tuple of Python numbers, or a list of one such, as an array."""
    if type(X) not in (list, tuple):
        return X
    row = X[0] if len(X) == 1 and type(X[0]) in (list, tuple) else X
    return np.array(row) if {float, int}.issuperset(map(type, row)) else X


def small_reals(query: RealQuery, X: Data, features: int, width: int) -> Array | None:
    # A subclass may carry a mask.
    if type(X) is not np.ndarray or X.ndim > 2 or X.shape[-1:] != (features,):
        return None
    rows = X.reshape(-1, features)
    if len(rows) > _MOST_ROWS or X.dtype not in _SCORE_DTYPES:
        return None
    if X.dtype.kind == "b":
        rows = rows.astype(np.uint8)
    out = np.empty((*X.shape[:-1], width), _SCORE_DTYPES[X.dtype])
    try:
        query(rows, out, (0, None))
    except NonFiniteError:
        return None
    return out


def small_indices(query: SmallIndexQuery, X: Data) -> Any:
    answer = query(X, None)
    return np.int64(answer) if isinstance(answer, int) else answer


class Choices:
    """Classes or actions, ready to be answers."""

    def __init__(self, labels: Array) -> None:
        self.labels = labels
        self._scalars = list(labels)
        # The core copies plain items alone.
        self._table = None if labels.dtype.kind in "OT" else labels

    def small(self, query: SmallIndexQuery, X: Data) -> Any:
        answer = query(X, self._table)
        if isinstance(answer, int):
            return self._scalars[answer]
        return self.labels.take(answer) if answer is not None and self._table is None else answer
