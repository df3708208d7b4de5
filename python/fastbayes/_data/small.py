"""Answers a few rows without a Walk, which would take longer than the core's own work.

The core takes plain input as it is. What cannot be made plain here, or is bad, goes to a Walk,
which reads every form and words the errors.
"""

from typing import Any

import numpy as np

from .. import _core
from .._types import Data
from .frames import few_plain_rows, few_records


def sole_item(values: Data) -> Any:
    """Returns the item of a list or plain array that has just one, and anything else as it is."""
    is_sole = values.shape == (1,) if type(values) is np.ndarray else type(values) is list
    return values[0] if is_sole and len(values) == 1 else values


def answer_at_once(
    query: _core.Query,
    X: Data,
    names: tuple[str, ...] | None,
    threads: int | None,
    priors: Data,
    costs: Data,
) -> Any:
    """Returns the finished answer, or None if the input needs a Walk."""
    answer = query.at_once(X, threads, priors, costs)
    if answer is not None:
        return answer
    rows = few_records(X, names) if query.reads_text else few_plain_rows(X, names)
    return None if rows is None else query.at_once(rows, threads, priors, costs)
