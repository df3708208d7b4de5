"""Class risks as a function of the priors that a rule assumes, on a fixed set of points."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from .._loss import Loss
from .._model import Model
from .._types import Data, Doubles, Seed
from . import sampling
from .stored_scores import decide_from_scores, relative_log_likelihoods

# The totals are updated from blocks of about this many scores, which bounds the memory needed.
_BLOCK_NUMBERS = 1 << 18


class SampledRisks:
    """Gives the class risks under the model, by importance sampling from all its classes.

    Every point counts for class k by that class's share of its likelihood. So on these very points
    the Bayes rule is exactly the best rule, and the Bayes risk exactly concave in the priors.
    """

    def __init__(
        self, model: Model, loss: Loss, per_class: int, seed: Seed, threads: int | None
    ) -> None:
        classes = len(model.classes)
        self._scores = np.empty((per_class * classes, classes), np.float32)
        filled = 0
        for _, _, X in sampling.draw(model, per_class, seed):
            self._scores[filled : filled + len(X)] = relative_log_likelihoods(
                model.encoded, X, threads
            )
            filled += len(X)
        self._decide = partial(decide_from_scores, self._scores, loss=loss, threads=threads)
        costs = loss.matrix
        self._least = costs.min(axis=0)
        self._regrets = (costs - self._least) / per_class
        # Points start with an extra action that has no regret, so the first call adds them all.
        self._regrets = np.vstack([self._regrets, np.zeros(classes)])
        self._actions = np.full(len(self._scores), len(costs), np.int32)
        self._totals = np.zeros(classes)

    def __call__(self, priors: Doubles) -> Doubles:
        """Each class's risk. The totals are updated only for points whose action has changed."""
        actions = self._decide(priors)
        changed = np.flatnonzero(actions != self._actions)
        for rows in np.array_split(changed, 1 + changed.size * len(priors) // _BLOCK_NUMBERS):
            change = self._regrets[actions[rows]] - self._regrets[self._actions[rows]]
            self._totals += np.einsum("ik,ik->k", change, np.exp(self._scores[rows]))
        self._actions = actions
        return np.asarray(self._least + np.maximum(self._totals, 0))


class MeasuredRisks:
    """Gives the class risks that are measured on labelled rows."""

    def __init__(
        self, model: Model, loss: Loss, X: Data, truth: NDArray[np.intp], threads: int | None
    ) -> None:
        self._scores = relative_log_likelihoods(model, X, threads)
        self._decide = partial(decide_from_scores, self._scores, loss=loss, threads=threads)
        self._costs = loss.matrix
        self._truth = truth
        self._class_sizes = np.bincount(truth)

    def __call__(self, priors: Doubles) -> Doubles:
        paid = self._costs[self._decide(priors), self._truth]
        return np.asarray(np.bincount(self._truth, paid) / self._class_sizes, np.float64)
