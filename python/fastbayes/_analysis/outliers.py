"""`outlier_distance`, which finds a limit for outliers that holds on real rows."""

from __future__ import annotations

import math

import numpy as np

from .._data import arguments as _arguments
from .._model import Model
from .._types import Features

# Two distances tie if they differ by at most this share. A limit with ties is raised by the margin.
_TIE_TOLERANCE = 1e-7
_TIE_MARGIN = 1e-3
# A limit from float32 distances is raised by a few units in their last place, for their rounding.
_FLOAT32_MARGIN = 4e-7


def outlier_distance(
    model: Model, X: Features, level: float, *, threads: int | None = None
) -> float:
    """Find the distance beyond which at most `level` of new genuine rows lie, on average.

    It is a conformal quantile of each row's distance from its nearest class, so it holds however
    wrong the model is. Under an encoding it measures distance as a `Rule` does, over a row's
    numeric columns alone.

    Parameters
    ----------
    model : Model
        The classes and their priors.
    X : array-like, data frame or dict of shape (..., n_features)
        Genuine rows that the model was not fitted to.
    level : float between 0 and 1
        The share of genuine rows that may be flagged.
    threads : int, optional
        The most threads to use. The default is all.

    Returns
    -------
    float
        A Mahalanobis distance, for the `outlier_distance` of a `Rule`.

    Raises
    ------
    TypeError
        If X is sparse or has text in a column of numbers.
    ValueError
        If X has fewer than 1 / level - 1 rows, or is invalid.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> fb.outlier_distance(model, [[0], [1], [5], [7]], level=0.2)
    3.0
    """
    _arguments.instance(model, Model, "model")
    level = _arguments.share(level, "level", 0.01)
    distances = np.ravel(model._for_outliers.nearest(model._rows(X), threads=threads)[1])
    beyond = math.floor(level * (len(distances) + 1) * (1 + 1e-12))
    if beyond < 1:
        raise ValueError(
            f"level={level:g} needs at least {math.ceil(1 / level * (1 - 1e-12)) - 1} held-out "
            f"rows, but X has {len(distances)}; add rows, or raise the level"
        )
    place = max(len(distances) - beyond, 0)
    distance = np.partition(distances, place)[place]
    if np.count_nonzero(np.abs(distances - distance) <= _TIE_TOLERANCE * distance) > 1:
        # Discrete data puts many new rows at that very distance, and they must stay inside in
        # whichever precision they are scored.
        return float(distance) * (1 + _TIE_MARGIN)
    return float(distance) * (1 + _FLOAT32_MARGIN if distances.dtype == np.float32 else 1)
