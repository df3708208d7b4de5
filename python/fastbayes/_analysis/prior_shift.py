"""`estimate_priors`, which finds the classes' shares among unlabelled rows by EM and Newton."""

from __future__ import annotations

import numpy as np

from .._data import arguments as _arguments
from .._errors import warn
from .._model import Model
from .._types import Doubles, Features
from .stored_scores import relative_log_likelihoods

# The search starts with this many steps of EM alone. Each later one is followed by a Newton step.
_EM_STEPS = 10
_MOST_NEWTON_STEPS = 100
# The curvature is summed over blocks of about this many numbers, which bounds the memory needed.
_BLOCK_NUMBERS = 1 << 18
# Smaller likelihoods are set to 0. They add nothing, and subnormal products are slow.
_NEGLIGIBLE = 1e-100
# The search ends once the mean log-likelihood is within the first of these of its greatest value.
# If it runs out of steps, it warns unless it is within the second.
_TOLERANCE = 1e-10
_LOOSE_TOLERANCE = 1e-6


def _newton_target(likelihoods: Doubles, priors: Doubles, growth: Doubles) -> Doubles:
    """The priors that maximise a quadratic model of mean log-likelihood less the priors' sum.

    That difference peaks where the priors sum to 1, so they need only be kept from going negative.
    """
    from scipy.linalg import solve_triangular
    from scipy.optimize import nnls

    curvature = np.zeros((len(priors), len(priors)))
    for block in np.array_split(likelihoods, 1 + likelihoods.size // _BLOCK_NUMBERS):
        scaled = block / (block @ priors)[:, None]
        scaled[scaled < _NEGLIGIBLE] = 0
        curvature += scaled.T @ scaled / len(likelihoods)
    # Classes that cannot be told apart, or that no row is near, would leave it singular.
    curvature[np.diag_indices_from(curvature)] += 1e-9 * np.maximum(np.diag(curvature), 1)
    root = np.linalg.cholesky(curvature)
    wanted = root.T @ priors + solve_triangular(root, growth - 1, lower=True)
    return np.asarray(nnls(root.T, wanted, maxiter=30 * len(priors))[0])


def estimate_priors(model: Model, X: Features, *, threads: int | None = None) -> Doubles:
    """Estimate the classes' shares among unlabelled rows, by maximum likelihood.

    Parameters
    ----------
    model : Model
        The class densities, with any calibration. They are held fixed.
    X : array-like, data frame or dict of shape (..., n_features)
        The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
    threads : int, optional
        The most threads to use. The default is all.

    Returns
    -------
    ndarray of shape (n_classes,)
        Priors, for `model.with_priors`.

    Raises
    ------
    TypeError
        If X is sparse or has text in a column of numbers.
    ValueError
        If X is empty, has the wrong features, or holds NaN or infinity.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> fb.estimate_priors(model, [[0], [0], [0], [4]]).round(2).tolist()
    [0.75, 0.25]
    """
    _arguments.instance(model, Model, "model")
    likelihoods = np.exp(relative_log_likelihoods(model, model._rows(X), threads), dtype=np.float64)
    likelihoods[likelihoods < _NEGLIGIBLE] = 0
    if not len(likelihoods):
        raise ValueError("there are no rows to estimate priors from")

    def growth(priors: Doubles) -> Doubles:
        """What a step of EM multiplies each prior by: the mean log-likelihood's gradient."""
        return np.asarray(1 / (likelihoods @ priors) @ likelihoods / len(likelihoods))

    def log_likelihood(priors: Doubles) -> float:
        return float(np.log(likelihoods @ priors).mean())

    priors = np.full(len(model.classes), 1 / len(model.classes))
    for step in range(_EM_STEPS + _MOST_NEWTON_STEPS):
        factors = growth(priors)
        # By concavity, no priors have a mean log-likelihood higher by more than this.
        if factors.max() - 1 < _TOLERANCE:
            return priors
        priors = np.maximum(priors * factors, 1e-200)
        if step < _EM_STEPS:
            continue
        # EM alone crawls where classes overlap, and toward a prior of 0.
        target = _newton_target(likelihoods, priors, growth(priors))
        to_beat = log_likelihood(priors) - 1e-14
        for reach in 0.999 * 0.25 ** np.arange(6):
            leap = (1 - reach) * priors + reach * target
            leap = leap / leap.sum()
            if log_likelihood(leap) >= to_beat:
                priors = leap
                break
    if growth(priors).max() - 1 > _LOOSE_TOLERANCE:
        warn("the priors did not converge; some classes can hardly be told apart", UserWarning)
    return priors
