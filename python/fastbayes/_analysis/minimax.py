"""`minimax`, which finds the rule whose worst risk over the priors is least."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._errors import warn
from .._loss import Loss
from .._model import Model
from .._rule import Rule
from .._types import Data, DataFrame, Doubles, Seed
from . import labelled, sampling
from .class_risks import MeasuredRisks, SampledRisks
from .prior_box import PriorBox
from .prior_search import PriorSearch, Trial
from .tally import measure
from .two_classes import (
    BEYOND_PRIORS,
    MOST_LOG_ODDS,
    TwoClasses,
    best_actions,
    has_exact_law,
    log_odds_of,
    priors_of,
)

# Two risks count as equal if they differ by less than this share of the range of the costs.
_ROUNDING = 1e-12
# A duality gap above this share of the risk draws a warning. The docstring of `minimax` states it.
_MOST_DUALITY_GAP = 0.01


@dataclass(frozen=True, eq=False)
class MinimaxResult:
    """What `minimax` returns.

    Attributes
    ----------
    rule : Rule
        The Bayes rule for `priors`.
    priors : ndarray of shape (n_classes,)
        The least favourable priors.
    risk : float
        The rule's greatest risk under any priors within the bounds.
    gap : float
        The duality gap: `risk` minus the rule's risk at `priors`. Under the model, no rule's worst
        case is lower by more than this, up to sampling error. With `data` it is no such bound.
    class_risks : ndarray of shape (n_classes,)
        The rule's mean cost in each class.
    """

    rule: Rule
    priors: Doubles
    risk: float
    gap: float
    class_risks: Doubles


def _ends_of(box: PriorBox) -> tuple[Doubles, Doubles]:
    """For two classes, the priors in the box that give the first class the least and the most."""
    least = np.maximum(box.low, 1 - box.high[::-1])
    return np.array([least[0], 1 - least[0]]), np.array([1 - least[1], least[1]])


def _clamped_log_odds(priors: Doubles) -> float:
    return min(max(log_odds_of(priors), -MOST_LOG_ODDS), MOST_LOG_ODDS)


def _two_classes_exactly(model: Model, loss: Loss, box: PriorBox) -> Trial:
    """Finds the top of the Bayes risk, which is concave, as the root of its slope."""
    from scipy.optimize import brentq

    laws = TwoClasses(model)
    least = loss.matrix.min(axis=0)
    with np.errstate(divide="ignore"):
        log_regrets = np.log(loss.matrix - least).T

    def log_excess(priors: Doubles) -> Doubles:
        """The logarithm of how far each class's risk lies above its least cost."""
        terms = laws.log_confusion(Rule._unwarned(model.with_priors(priors), loss)) + log_regrets
        return np.asarray(np.logaddexp.reduce(terms, axis=1))

    def trial(priors: Doubles) -> Trial:
        class_risks = least + np.exp(log_excess(priors))
        return Trial(priors, class_risks, box.worst_case(class_risks))

    def imbalance(log_odds: float) -> float:
        """A number with the sign of the Bayes risk's slope, even where the errors underflow."""
        first, second = log_excess(priors_of(log_odds))
        if least[0] != least[1]:
            return float(least[0] - least[1] + (math.exp(first) - math.exp(second)))
        return 0.0 if first == second else math.tanh(first - second)

    ends = _ends_of(box)
    low, high = map(_clamped_log_odds, ends)
    start = min(max(0.0, low), high)
    direction = imbalance(start)
    if direction == 0:
        if low < start < high:
            return trial(priors_of(start))
        return trial(ends[1] if start == high else ends[0])
    limit, end = (high, ends[1]) if direction > 0 else (low, ends[0])
    if imbalance(limit) * direction >= 0:
        # A prior of exactly 0 gives its class up altogether, which a tiny one need not.
        return min(trial(end), trial(priors_of(limit)), key=lambda each: each.worst_case)
    root = float(brentq(imbalance, start, limit, xtol=1e-15, maxiter=500))
    # Where the rule jumps, as for identical classes, either side may be the better one.
    steps = (0, -1e-12, 1e-12) if laws.are_identical else (0,)
    return min((trial(priors_of(root + step)) for step in steps), key=lambda each: each.worst_case)


def _two_classes_measured(
    costs: Doubles, box: PriorBox, ratios: Doubles, truth: NDArray[np.intp]
) -> Doubles:
    """The priors whose rule has the least worst case on rows with these log-likelihood ratios.

    It tries the middle of every stretch of log-odds over which no row's action changes.
    """
    actions, changes = best_actions(costs)
    ends = _ends_of(box)
    low, high = map(_clamped_log_odds, ends)
    if low >= high:
        return ends[0]
    breaks = np.clip((changes[:, None] - ratios).ravel(), -1e300, 1e300)
    edges = np.unique(np.r_[low, high, np.clip(breaks, log_odds_of(ends[0]), log_odds_of(ends[1]))])
    middles = (edges[:-1] + edges[1:]) / 2
    class_risks = np.empty((len(middles), 2))
    for k in range(2):
        own = np.sort(ratios[truth == k])
        below = np.searchsorted(own, changes - middles[:, None]) / len(own)
        class_risks[:, k] = np.diff(below, axis=1, prepend=0, append=1) @ costs[actions, k]
    worst = np.maximum(class_risks @ ends[0], class_risks @ ends[1])
    reachable = (low < middles) & (middles < high)
    if worst[reachable].min() > worst.min() + _ROUNDING * np.ptp(costs):
        warn(f"a worst case of {worst.min():.4g} needs {BEYOND_PRIORS}", UserWarning)
    worst[~reachable] = np.inf
    # Among rules with the same worst case, the one with the least sum of class risks wins.
    equal = np.flatnonzero(worst <= worst.min() + _ROUNDING * np.ptp(costs))
    best = equal[np.lexsort((np.abs(middles[equal]), class_risks[equal].sum(axis=1)))[0]]
    # A stretch that runs out to the limit has no meaningful middle. So this takes the log-odds
    # nearest to 0 that keep a margin from the stretch's edges.
    margin = min(1.0, (edges[best + 1] - edges[best]) / 2)
    return priors_of(min(max(0.0, edges[best] + margin), edges[best + 1] - margin))


def _from_data(model: Model, loss: Loss, box: PriorBox, data: Data, threads: int | None) -> Trial:
    X, truth = labelled.unpack(model, data)
    if len(model.classes) == 2:
        ratios = model.log_likelihood_ratio(X, *model.classes, threads=threads)
        ratios = ratios / model.temperature + (model.biases[0] - model.biases[1])
        priors = _two_classes_measured(loss.matrix, box, np.ravel(ratios).astype(np.float64), truth)
    else:
        risks = MeasuredRisks(model, loss, X, truth, threads)
        tie_break = 1e-6 / len(model.classes)
        search = PriorSearch(
            risks,
            box,
            loss.matrix.min(),
            lambda each: each.worst_case + tie_break * each.class_risks.sum(),
        )
        for largest_step in (2.0, 0.3):
            search.equalise(np.geomspace(largest_step, largest_step / 100, 200))
        priors = search.best.priors
    rule = Rule._unwarned(model.with_priors(priors), loss)
    class_risks = measure(rule, X, truth, threads).class_risks
    return Trial(priors, class_risks, box.worst_case(class_risks))


def minimax(
    model: Model,
    loss: Loss | None = None,
    *,
    prior_bounds: ArrayLike | Mapping[Any, tuple[float, float]] | None = None,
    data: tuple[ArrayLike | DataFrame, ArrayLike] | None = None,
    n_samples: int | None = None,
    seed: Seed = 0,
    threads: int | None = None,
) -> MinimaxResult:
    """Find the rule for unknown priors: the one whose worst-case risk is least.

    For two single Gaussians the result is exact to 1e-8. Other models use quasi-Monte Carlo.

    Parameters
    ----------
    model : Model
        The class densities. Its priors play no part. Its calibration counts only with `data`.
    loss : Loss, optional
        The costs. By default every error costs 1.
    prior_bounds : (low, high) for each class, or a mapping by label, optional
        The range of each prior. A class that a mapping leaves out has (0, 1).
    data : (X, y), optional
        Labelled rows to measure on, in place of the model's densities. Use held-out rows.
    n_samples : int, optional
        How many quasi-random points to draw from each class. It is rounded up to a power of two.
    seed : int or Generator, default 0
        The seed for the quasi-random points.
    threads : int, optional
        The most threads to use. The default is all.

    Returns
    -------
    MinimaxResult
        The rule, the least favourable priors and the worst-case risk.

    Raises
    ------
    ValueError
        If no priors fit the bounds, or the loss's classes are not the model's.

    Warns
    -----
    UserWarning
        If the result's `gap` stays above 1% of the risk, as for identical classes.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> fb.minimax(model.with_priors([0.9, 0.1])).priors.round(3).tolist()
    [0.5, 0.5]
    """
    matched = Rule._unwarned(model, loss).loss
    if data is None:
        model = model._uncalibrated
    box = PriorBox(prior_bounds, model.classes)
    floor = float(matched.matrix.min())
    resolution = _ROUNDING * float(np.ptp(matched.matrix))
    if data is not None:
        best = _from_data(model, matched, box, data, threads)
    elif has_exact_law(model):
        best = _two_classes_exactly(model, matched, box)
    else:
        per_class = sampling.points_per_class(model, n_samples)
        risks = SampledRisks(model, matched, per_class, seed, threads)
        search = PriorSearch(risks, box, floor, lambda each: each.duality_gap)
        resolution = sampling.resolution(Rule._unwarned(model, loss), per_class)
        search.maximise_bayes_risk(resolution / 10)
        best = search.best
        sampling.warn_if_unresolved(best.worst_case - floor, resolution)
    allowed = max(_MOST_DUALITY_GAP * (best.worst_case - floor), resolution)
    if data is None and best.duality_gap > allowed:
        warn(
            f"no deterministic rule was found that equalises the risks: the worst case "
            f"{best.worst_case:.4g} is {best.duality_gap:.4g} above the Bayes risk at the least "
            "favourable priors. This happens when classes are identical or nearly so; merge them, "
            "or add a reject action.",
            UserWarning,
        )
    rule = Rule._unwarned(model.with_priors(best.priors), loss)._made_for("a minimax rule")
    return MinimaxResult(
        rule, rule.model.priors, best.worst_case, best.duality_gap, best.class_risks
    )
