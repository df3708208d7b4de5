"""Matches the rows of a table of class means to the classes, if those rows have labels."""

from typing import Any

import numpy as np

from .._types import Data, Doubles
from . import frames
from .arguments import in_order_of
from .labels import plain, respelled, spelled
from .rows import Rows


def _row_labels(means: Data, rows: Rows) -> list[Any] | None:
    """Returns a frame's one column that is not a feature, as a group-by leaves, or its index."""
    if frames.is_frame(means):
        columns = frames.wrapped(means).iter_columns()
        others = [column for column in columns if column.name not in (rows.columns or ())]
        if len(others) == 1:
            return list(others[0].to_list())
    return frames.row_labels(means)


def means_in_order(means: Data, rows: Rows, classes: list[Any]) -> Doubles:
    """Returns a row for each of the classes. `rows` were read from the caller's `means`."""
    values = rows.whole().astype(np.float64)
    if (labels := _row_labels(means, rows)) is None:
        return values
    if set(respelled(labels, classes)) != set(map(plain, classes)):
        raise ValueError(
            f"the rows of means are labelled {spelled(labels)}, but the classes are "
            f"{spelled(classes)}; to take them as they stand, pass a plain array"
        )
    return np.array(in_order_of(dict(zip(labels, values, strict=True)), classes, "means"))
