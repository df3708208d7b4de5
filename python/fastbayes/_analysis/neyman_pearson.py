"""`neyman_pearson`, which finds the most powerful test between two classes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._data import arguments as _arguments
from .._data import labels as _labels
from .._errors import warn
from .._model import Model, check_two_classes
from .._rule import Rule
from .._types import Data, DataFrame, Label
from . import labelled
from .expected import expected_risk
from .log_ratio import LogRatio
from .tally import measure
from .two_classes import BEYOND_PRIORS, MOST_LOG_ODDS, check_exact_law, priors_of

# Growing fourfold so many times takes the least float64 past the greatest.
_MOST_WIDENINGS = 1050
# A model takes no greater temperature than this.
_GREATEST_TEMPERATURE = 1e12


@dataclass(frozen=True, eq=False)
class NeymanPearsonResult:
    """What `neyman_pearson` returns.

    Attributes
    ----------
    rule : Rule
        The rule that decides between the two classes. Its priors are made up to give the
        threshold, so take posteriors from the original model.
    power : float
        The share of the other class that the rule detects.
    false_alarm_rate : float
        The share of the null class that the rule misclassifies. It is at most alpha.
    """

    rule: Rule
    power: float
    false_alarm_rate: float


def _rule_for(model: Model, null: int, threshold: float) -> Rule:
    """The rule that rejects null where ln p(x | null) - ln p(x | other) is below the threshold."""
    if threshold < -MOST_LOG_ODDS:
        cause = (
            "the classes are identical, or alpha is past what rounding allows"
            if threshold == -math.inf
            else f"alpha needs {BEYOND_PRIORS}"
        )
        warn(f"the rule never rejects: {cause}", UserWarning)
        threshold = -math.inf
    # Under the model, the other class has almost no mass beyond MOST_LOG_ODDS, so the cap costs no
    # power. Real rows may lie out there, so `_from_data` divides its threshold by a temperature.
    log_odds = -min(threshold, MOST_LOG_ODDS)
    rule = Rule(model.with_priors(priors_of(-log_odds if null else log_odds)))
    null_class = _labels.plain(model.classes[null])
    return rule._made_for(f"a Neyman-Pearson test of the null class {null_class!r}")


def _retreating(threshold: float, step: float) -> Iterator[float]:
    """The threshold, and ever lower ones in case rounding makes it reject too much.

    The last is minus infinity, which rejects nothing.
    """
    step = max(step, 1e-16 * max(1.0, abs(threshold)))
    for _ in range(_MOST_WIDENINGS):
        if not math.isfinite(threshold):
            break
        yield threshold
        threshold, step = threshold - step, 4 * step
    yield -math.inf


def _quantile(ratio: LogRatio, alpha: float) -> float:
    """The threshold below which the ratio falls with the probability alpha."""
    from scipy.optimize import brentq

    if ratio.is_zero:
        return -math.inf

    def excess(threshold: float) -> float:
        below, above = ratio.log_tails(threshold)
        return math.tanh(below - above - math.log(alpha) + math.log1p(-alpha))

    reach = ratio.deviation
    for _ in range(_MOST_WIDENINGS):
        if not (excess(ratio.mean - reach) > 0 or excess(ratio.mean + reach) < 0):
            break
        reach *= 4
    tolerance = 1e-16 * min(ratio.deviation, 1)
    return float(
        brentq(excess, ratio.mean - reach, ratio.mean + reach, xtol=tolerance, maxiter=500)
    )


def _allowed_with_confidence(rows: int, alpha: float, confidence: float) -> int:
    """The most null rows that may lie beyond the threshold (Tong, Feng and Li, 2018)."""
    from scipy.stats import binom

    # The true rate exceeds alpha just when at most `allowed` of the rows fall among the share alpha
    # of the null class that has the lowest ratios. The number that fall there is binomial.
    allowed = (
        int(np.searchsorted(binom.cdf(np.arange(rows), rows, alpha), 1 - confidence, "right")) - 1
    )
    if allowed < 0:
        needed = math.ceil(math.log1p(-confidence) / math.log1p(-alpha))
        raise ValueError(
            f"alpha={alpha:g} with confidence={confidence:g} needs at least {needed} held-out rows "
            f"of the null class, but data has {rows}; add rows, or raise alpha"
        )
    return allowed


def _from_data(
    model: Model, null: int, alpha: float, confidence: float | None, data: Data, threads: int | None
) -> NeymanPearsonResult:
    X, truth = labelled.unpack(model, data)
    labels = model.classes[null], model.classes[1 - null]
    ratios = np.ravel(model.log_likelihood_ratio(X, *labels, threads=threads)).astype(np.float64)
    own = np.sort(ratios[truth == null])
    allowed = min(math.floor(alpha * len(own) * (1 + 1e-12)), len(own) - 1)
    if confidence is not None:
        allowed = _allowed_with_confidence(len(own), alpha, confidence)
    first_kept = float(own[allowed])
    # The threshold starts halfway between that row and the next lower ratio of either class.
    margin = (first_kept - float(ratios[ratios < first_kept].max(initial=first_kept - 2))) / 2
    margin = margin if math.isfinite(margin) else 1.0
    for threshold in _retreating(first_kept - margin, 3 * margin):
        # Priors can hold a large threshold only with a temperature.
        temperature = min(max(2 * abs(threshold) / MOST_LOG_ODDS, 1), _GREATEST_TEMPERATURE)
        rule = _rule_for(model.with_calibration(temperature), null, threshold / temperature)
        rejected = measure(rule, X, truth, threads).confusion[:, 1 - null]
        if rejected[null] <= allowed / len(own):
            break
    if threshold / temperature > MOST_LOG_ODDS:
        warn(f"the rule may lack power: alpha allows {BEYOND_PRIORS}", UserWarning)
    return NeymanPearsonResult(rule, float(rejected[1 - null]), float(rejected[null]))


def neyman_pearson(
    model: Model,
    null_class: Label,
    alpha: float,
    *,
    data: tuple[ArrayLike | DataFrame, ArrayLike] | None = None,
    confidence: float | None = None,
    threads: int | None = None,
) -> NeymanPearsonResult:
    """Find the most powerful rule that misclassifies at most `alpha` of one class.

    Parameters
    ----------
    model : Model
        A model of two classes. Its priors and calibration play no part.
    null_class : label
        The class whose error rate is limited.
    alpha : float between 0 and 1
        The greatest share of the null class that may be misclassified.
    data : (X, y), optional
        Labelled rows to measure on, in place of the model's densities. Use held-out rows.
    confidence : float between 0 and 1, optional
        With `data`: the probability that the limit also holds on new rows, however wrong the model
        is. Without it, the limit holds only on the given rows.
    threads : int, optional
        The most threads to use. The default is all.

    Returns
    -------
    NeymanPearsonResult
        The rule and its two rates.

    Raises
    ------
    ValueError
        If the model does not have two classes, a mixture or a confidence comes without `data`, or
        there are too few rows for the confidence. The message says how many are needed.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> round(fb.neyman_pearson(model, "a", alpha=0.01).power, 3)
    0.953
    """
    check_two_classes(model, "neyman_pearson")
    null = _labels.index_among(null_class, model.classes)
    alpha, model = _arguments.share(alpha, "alpha", 0.05), model._uncalibrated
    if confidence is not None:
        confidence = _arguments.share(confidence, "confidence", 0.95)
        if data is None:
            raise ValueError("a confidence comes from held-out rows; pass them as data=(X, y)")
    if data is not None:
        return _from_data(model, null, alpha, confidence, data, threads)
    check_exact_law(model, "neyman_pearson")
    # Near the ratio's extreme value, the last bit of the threshold moves the rate.
    for threshold in _retreating(_quantile(LogRatio(model, null, 1 - null), alpha), 0):
        rule = _rule_for(model, null, threshold)
        rejected = expected_risk(rule).confusion[:, 1 - null]
        if rejected[null] <= alpha * (1 + 1e-9):
            break
    return NeymanPearsonResult(rule, float(rejected[1 - null]), float(rejected[null]))
