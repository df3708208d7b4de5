"""With two classes, every minimum-risk rule is a set of thresholds on the log-likelihood ratio."""

import math
from itertools import pairwise

import numpy as np

from .._geometry.quadric import log_of
from .._model import Model
from .._rule import Rule
from .._types import Doubles
from .log_ratio import LogRatio, log_between
from .stored_scores import decide_from_scores

# Priors in float64 can hold log-odds up to about this, before the smaller one underflows.
MOST_LOG_ODDS = 700.0
BEYOND_PRIORS = (
    f"a threshold on the log-likelihood ratio beyond ±{MOST_LOG_ODDS:g}, which priors cannot hold. "
    "The model is far off these rows; refit it, or set a shrinkage"
)


def priors_of(log_odds: float) -> Doubles:
    """The two priors with ln(first / second) = log_odds."""
    return np.exp(-np.logaddexp(0, [-log_odds, log_odds]))


def log_odds_of(priors: Doubles) -> float:
    return log_of(priors[0]) - log_of(priors[1])


def best_actions(costs: Doubles) -> tuple[list[int], Doubles]:
    """The best actions as the first class's posterior log-odds rise, and where they change."""
    actions = [int(np.lexsort((costs[:, 0], costs[:, 1]))[0])]
    changes = []
    # Each action costs less for the first class than the last did, so none comes twice.
    while len(better := np.flatnonzero(costs[:, 0] < costs[actions[-1], 0])):
        saving = costs[actions[-1], 0] - costs[better, 0]
        extra = costs[better, 1] - costs[actions[-1], 1]
        with np.errstate(divide="ignore"):
            crossings = np.log(np.maximum(extra, 0)) - np.log(saving)
        first = np.lexsort((-saving, crossings))[0]
        actions.append(int(better[first]))
        changes.append(crossings[first])
    return actions, np.maximum.accumulate(np.array(changes, np.float64))


def has_exact_law(model: Model) -> bool:
    """Whether the model is two single Gaussians, whose log-ratio has a known distribution."""
    return len(model.classes) == len(model.component_classes) == 2


def check_exact_law(model: Model, what: str) -> None:
    if not has_exact_law(model):
        raise ValueError(
            f"{what} under the model is for one Gaussian a class; for a mixture, pass data=(X, y)"
        )


class TwoClasses:
    """The distribution of ln p(x | first) - ln p(x | second) under each class."""

    def __init__(self, model: Model) -> None:
        self.laws = LogRatio(model, 0, 1), LogRatio(model, 1, 0)
        self.are_identical = self.laws[0].is_zero or self.laws[1].is_zero

    def log_tails(self, k: int, threshold: float) -> tuple[float, float]:
        """ln P(ratio below the threshold | class k), and ln P(above)."""
        if k == 0:
            return self.laws[0].log_tails(threshold)
        above, below = self.laws[1].log_tails(-threshold)
        return below, above

    def log_confusion(self, rule: Rule) -> Doubles:
        """ln P(action | class), for a rule on these densities with any priors."""
        confusion = np.full((2, len(rule.actions)), -math.inf)
        model = rule.model
        log_odds = model._log_offset(0) - model._log_offset(1)
        if self.are_identical or math.isinf(log_odds):
            # The rows then play no part.
            action = decide_from_scores(model.biases[None], model.priors, rule._deciding_loss, 1)
            confusion[:, action] = 0.0
            return confusion
        actions, changes = best_actions(rule._deciding_costs)
        for k in range(2):
            edges = [
                self.log_tails(k, model.temperature * (edge - log_odds))
                for edge in (-math.inf, *changes, math.inf)
            ]
            confusion[k, actions] = [log_between(low, high) for low, high in pairwise(edges)]
        return confusion
