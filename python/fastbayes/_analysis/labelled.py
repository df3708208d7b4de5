"""Labelled rows in place of a model's own densities."""

import numpy as np
from numpy.typing import NDArray

from .._data import labels as _labels
from .._data.rows import Rows
from .._model import Model
from .._types import Array, Data


def true_classes(classes: Array, rows: Rows, y: Data) -> NDArray[np.intp]:
    """Each row's class index, flat."""
    if not rows.count:
        raise ValueError("there are no rows to measure on")
    return rows.targets(y).indices_among(classes)


def unpack(model: Model, data: Data, every_class: bool = True) -> tuple[Rows, NDArray[np.intp]]:
    """The rows and their class indices, from a pair (X, y)."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise TypeError("data must be a pair (X, y)")
    rows = model._rows(data[0])
    truth = true_classes(model.classes, rows, data[1])
    absent = model.classes[np.bincount(truth, minlength=len(model.classes)) == 0]
    if every_class and len(absent):
        raise ValueError(
            f"data has no rows of the class{'es' * (len(absent) > 1)} {_labels.spelled(absent)}, "
            "but every class's risk must be measured"
        )
    return rows, truth
