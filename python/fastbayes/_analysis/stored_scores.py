"""Log-likelihoods that are kept, so that other priors and losses need not score the rows again."""

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.arguments import thread_count
from .._loss import Loss
from .._model import Model
from .._types import Array, Data, Doubles

# Lower log-likelihoods are raised to this, which keeps them finite. No prior can make up for it.
_LEAST_LOG_LIKELIHOOD = -800


def relative_log_likelihoods(model: Model, X: Data, threads: int | None) -> Array:
    """Log-posteriors under equal priors, with any calibration; shape (n, K), all finite."""
    scores = model.with_priors("uniform").predict_log_proba(X, threads=threads)
    return np.maximum(scores, _LEAST_LOG_LIKELIHOOD, out=scores).reshape(-1, len(model.classes))


def decide_from_scores(
    log_likelihoods: Array, priors: Doubles, loss: Loss | None, threads: int | None
) -> NDArray[np.int32]:
    """Each row's action index, for a loss in the order of the columns."""
    actions = np.empty(len(log_likelihoods), np.int32)
    core = None if loss is None else loss._core
    _core.decide_from_scores(log_likelihoods, priors, core, actions, (thread_count(threads), None))
    return actions
