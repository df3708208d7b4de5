"""Reads the labelled rows that an analysis measures on, in place of a model's own densities."""

import numpy as np
from numpy.typing import NDArray

from .._data import labels as _labels
from .._data.rows import Rows
from .._model import Model
from .._types import Array, Data


def true_classes(classes: Array, rows: Rows, y: Data) -> tuple[Array, NDArray[np.intp]]:
    """A flat mask of the rows that have a label, and the class index of each of those rows."""
    if not rows.count or not (targets := rows.targets(y)).labels:
        raise ValueError("there are no rows to measure on")
    rows.pass_over(targets.weights, stand_in=0)
    return targets.counted, targets.indices_among(classes)[targets.counted]


def unpack(model: Model, data: Data, every_class: bool = True) -> tuple[Rows, NDArray[np.intp]]:
    """The labelled rows and their class indices, from a pair (X, y)."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise TypeError("data must be a pair (X, y)")
    rows = model._rows(data[0])
    is_labelled, truth = true_classes(model.classes, rows, data[1])
    if not is_labelled.all():
        # This finds any bad value while the rows still have the places that the caller knows.
        model.predict_index(rows)
        rows = Rows(rows.whole()[is_labelled])
    absent = model.classes[np.bincount(truth, minlength=len(model.classes)) == 0]
    if every_class and len(absent):
        raise ValueError(
            f"data has no rows of the class{'es' * (len(absent) > 1)} {_labels.spelled(absent)}, "
            "but every class's risk must be measured"
        )
    return rows, truth
