"""Upper bounds on the Bayes error, from min(a, b) <= a^(1 - s) b^s for s from 0 to 1."""

from __future__ import annotations

import math

import numpy as np

from .._data import arguments as _arguments
from .._geometry.factors import Factors
from .._model import Model, warn_if_refined
from .log_ratio import LogRatio


def _pair_bound(model: Model, i: int, j: int, tightest: bool) -> float:
    """The bound for classes i and j: at the best s if `tightest`, and otherwise at s = 1/2."""
    from scipy.optimize import minimize_scalar

    ratio = LogRatio(model, i, j)
    first, second = np.log(model.priors[[i, j]])

    def log_bound(s: float) -> float:
        return float((1 - s) * first + s * second + ratio.cumulant(-s))

    if not tightest:
        return math.exp(log_bound(0.5))
    inner = minimize_scalar(log_bound, bounds=(0, 1), method="bounded", options={"xatol": 1e-10})
    return math.exp(min(inner.fun, first, second))


def _sum_over_pairs(model: Model, tightest: bool) -> float:
    _arguments.instance(model, Model, "model")
    # For mixtures, the sum over pairs of components of different classes is a bound too.
    owners, model = model.component_classes, model.encoded.components
    present = np.flatnonzero(model.priors)
    i, j = (present[indices] for indices in np.triu_indices(len(present), 1))
    i, j = i[owners[i] != owners[j]], j[owners[i] != owners[j]]
    if not model.shared:
        return math.fsum(
            _pair_bound(model, one, other, tightest) for one, other in zip(i, j, strict=True)
        )
    warn_if_refined(model)
    # Under a shared covariance the best s has a closed form. The clip keeps 0 / 0 and 0 * inf out.
    squared = np.clip(model.squared_mahalanobis(Factors(model._core).means)[i, j], 1e-300, 1e300)
    first, second = np.log(model.priors[i]), np.log(model.priors[j])
    s = np.clip(0.5 + (first - second) / squared, 0, 1) if tightest else 0.5
    return float(np.exp((1 - s) * first + s * second - s * (1 - s) * squared / 2).sum())


def bhattacharyya_bound(model: Model) -> float:
    """Bhattacharyya's upper bound on the Bayes error, in closed form.

    Parameters
    ----------
    model : Model
        The classes and their priors.

    Returns
    -------
    float
        The bound. For more than two classes it is a sum over pairs, and can exceed 1.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> round(fb.bhattacharyya_bound(model), 4)
    0.0677
    """
    return _sum_over_pairs(model, tightest=False)


def chernoff_bound(model: Model) -> float:
    """Chernoff's upper bound on the Bayes error, which is at most Bhattacharyya's.

    Parameters
    ----------
    model : Model
        The classes and their priors.

    Returns
    -------
    float
        The bound. For more than two classes it is a sum over pairs, and can exceed 1.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> round(fb.chernoff_bound(model), 4)
    0.0677
    """
    return _sum_over_pairs(model, tightest=True)
