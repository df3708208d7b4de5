"""A limit for outliers that holds on real rows."""

import math

import numpy as np

from .._data import arguments as _arguments
from .._model import Model
from .._types import Data

_TIE_MARGIN = 1e-3


def outlier_distance(model: Model, X: Data, level: float, *, threads: int | None = None) -> float:
    """The `outlier_distance` at which a rule flags at most `level` of new genuine rows, on average.

    It is a conformal quantile of the distances of X from the nearest class, so it holds however
    wrong the model is. X must be genuine rows that the model was not fitted to, and at least
    1 / level - 1 of them.
    """
    _arguments.instance(model, Model, "model")
    level = _arguments.share(level, "level", 0.01)
    distances = np.ravel(model.nearest(model._rows(X), threads=threads)[1])
    beyond = math.floor(level * (len(distances) + 1) * (1 + 1e-12))
    if beyond < 1:
        raise ValueError(
            f"level={level:g} needs at least {math.ceil(1 / level * (1 - 1e-12)) - 1} held-out "
            f"rows, but X has {len(distances)}; add rows, or raise the level"
        )
    place = max(len(distances) - beyond, 0)
    distance = np.partition(distances, place)[place]
    if np.count_nonzero(np.abs(distances - distance) <= 1e-7 * distance) > 1:
        # Discrete data puts many new rows at that very distance, and they must stay inside in
        # whichever precision they are scored.
        return float(distance) * (1 + _TIE_MARGIN)
    return float(distance) * (1 + 4e-7 if distances.dtype == np.float32 else 1)
