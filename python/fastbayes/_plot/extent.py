"""How much of a model's features a picture shows."""

import numpy as np

from .. import _core
from .._data import labels as _labels
from .._model import Model
from .._types import Doubles


def check_features(model: Model, features: int) -> None:
    if model.n_features != features:
        raise ValueError(
            f"this picture is for {features} feature{'s' * (features > 1)}, but the model has "
            f"{model.n_features}; draw model.marginal({list(range(features))}), or fit on fewer"
        )
    if categories := list(model.levels):
        raise ValueError(
            f"this picture is for numbers, but {_labels.spelled(categories)} has levels; draw "
            "model.marginal of other columns"
        )


def extent_of(model: Model, features: int, reach: float) -> Doubles:
    """The low and high ends of each axis, `reach` standard deviations beyond every component."""
    check_features(model, features)
    means, deviations = means_and_deviations(model)
    deviations[deviations == 0] = 1
    extent = np.array(
        [(means - reach * deviations).min(axis=0), (means + reach * deviations).max(axis=0)]
    )
    # An encoding by ranks changes nothing beyond its first and last knots.
    for j, column in enumerate(_core.column_maps(model._core)):
        if len(column.knots) > 1:
            extent[:, j] = np.clip(extent[:, j], column.knots[0], column.knots[-1])
    return extent


def means_and_deviations(model: Model) -> tuple[Doubles, Doubles]:
    """Each component's means and standard deviations, in the units of the raw columns."""
    components = model.components
    return components.means, np.sqrt(np.maximum(components._variances, 0))
