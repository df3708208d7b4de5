"""The exact distribution of a log-likelihood ratio.

In coordinates z that are standard normal under one class and independent under another,

    ln p(x | one) - ln p(x | other) = sum_i ((sigma_i z_i + delta_i)^2 - z_i^2) / 2 - ln sigma_i,

a generalised chi-square variable. One term has a closed form. For more, its moment generating
function is inverted along a contour through the saddle point, so that small tails keep their
relative accuracy.
"""

import math
from typing import Any

import numpy as np

from .._geometry.factors import Factors, times
from .._geometry.quadric import real_roots
from .._model import Model, warn_if_refined
from .._types import Array, Doubles

# The contour is a hyperbola that leans this far from the vertical. Normal terms decay within 45
# degrees, and the others on one side of it, so the integrand is analytic in a strip this wide, and
# the trapezoid rule's error is about exp(-2 pi _LEAN / _STEP).
_LEAN = math.pi / 8
_STEP = 1 / 32
# The sum ends at a term whose logarithm is this far from the first one's. Such a term is either
# negligible, or shows that the contour leans the wrong way.
_LOG_RANGE = 38.0
# A sigma this near to 1 differs from it only by rounding.
_SAME_SPREAD = 1e-13


def log_complement(log_probability: float) -> float:
    """ln(1 - p) from ln p, by whichever formula keeps its accuracy."""
    if log_probability >= 0:
        return -math.inf
    if log_probability > -math.log(2):
        return math.log(-math.expm1(log_probability))
    return math.log1p(-math.exp(log_probability))


def log_between(low: tuple[float, float], high: tuple[float, float]) -> float:
    """ln P(a < x <= b), from the logarithms of the lower and upper tails at a and at b.

    It subtracts on the side where the tails are smaller, which loses the fewest digits.
    """
    larger, smaller = (high[0], low[0]) if high[0] < low[1] else (low[1], high[1])
    return larger + log_complement(smaller - larger) if larger > -math.inf else -math.inf


def _normal_tails(z: float) -> tuple[float, float]:
    from scipy.special import log_ndtr

    return float(log_ndtr(z)), float(log_ndtr(-z))


class LogRatio:
    """The distribution of ln p(x | own) - ln p(x | other), for x from the class `own`."""

    def __init__(self, model: Model, own: int, other: int) -> None:
        warn_if_refined(model)
        factors = Factors(model._core)
        own, other = factors.sole_component(own), factors.sole_component(other)
        whitening = factors.whitening_in_use(other)
        deltas = times(whitening, (factors.means[own] - factors.means[other])[factors.used])
        if factors.shared or not len(deltas):
            sigmas = np.ones(len(deltas))
        elif not factors.is_full:
            sigmas = whitening / factors.whitening_in_use(own)
        else:
            directions, sigmas, _ = np.linalg.svd(whitening @ factors.root(own))
            deltas = directions.T @ deltas
        # Terms of equal spread add up to one normal term.
        equal = np.abs(sigmas - 1) < _SAME_SPREAD
        normal = float(np.linalg.norm(deltas[equal]))
        extra = int(normal > 1e-14 * np.linalg.norm(deltas))
        self._sigmas = np.append(sigmas[~equal], [1.0] * extra)
        self._deltas = np.append(deltas[~equal], [normal] * extra)
        # This is sigma^2 - 1, in a form that keeps its digits for a sigma near 1.
        self._excess = (self._sigmas - 1) * (self._sigmas + 1)
        self._log_scale = float(np.log(self._sigmas).sum())

    @property
    def is_zero(self) -> bool:
        """Whether the two classes are the same."""
        return not len(self._sigmas)

    @property
    def mean(self) -> float:
        return self._slope(0.0)

    @property
    def deviation(self) -> float:
        return math.sqrt(self._curvature(0.0))

    def sample(self, count: int) -> Doubles:
        rng = np.random.default_rng(0)
        total = np.full(count, -self._log_scale)
        for sigma, delta in zip(self._sigmas, self._deltas, strict=True):
            z = rng.standard_normal(count)
            total += ((sigma * z + delta) ** 2 - z**2) / 2
        return total

    def cumulant(self, s: Any) -> Any:
        """ln E exp(s * ratio), for real or complex s."""
        column = np.asarray(s)[..., None]
        rest = 1 - self._excess * column
        terms = self._deltas**2 * column * (1 + column) / rest - np.log(rest)
        return terms.sum(axis=-1) / 2 - s * self._log_scale

    def _slope(self, s: float) -> float:
        """The first derivative of `cumulant`."""
        rest = 1 - self._excess * s
        terms = self._excess / rest + self._deltas**2 * (1 + s + s * rest) / rest**2
        return float(terms.sum() / 2 - self._log_scale)

    def _curvature(self, s: float) -> float:
        """The second derivative of `cumulant`."""
        rest = 1 - self._excess * s
        return float(
            np.sum((self._excess**2 / 2 + (self._deltas * self._sigmas) ** 2 / rest) / rest**2)
        )

    def log_tails(self, threshold: float) -> tuple[float, float]:
        """ln P(ratio <= threshold) and ln P(ratio > threshold)."""
        if self.is_zero or math.isinf(threshold):
            return (0.0, -math.inf) if threshold >= 0 else (-math.inf, 0.0)
        if len(self._sigmas) == 1:
            return self._one_term_tails(threshold)
        # Only the tail away from the mean is integrated, since it is the one that may be tiny.
        if threshold > self.mean:
            above = self._log_tail(threshold, 1.0)
            return log_complement(above), above
        below = self._log_tail(threshold, -1.0)
        return below, log_complement(below)

    def _one_term_tails(self, threshold: float) -> tuple[float, float]:
        """The tails of a single term, which crosses the threshold at the roots of a quadratic."""
        excess, delta = float(self._excess[0]), abs(float(self._deltas[0]))
        level = 2 * (self._log_scale + threshold)
        slope = 2 * float(self._sigmas[0]) * delta
        roots = real_roots(excess, slope, delta**2 - level, 4 * (delta**2 + excess * level))
        if excess == 0:
            return _normal_tails(roots[0])
        inside, outside = -math.inf, 0.0
        if len(roots) == 2:
            low, high = map(_normal_tails, roots)
            inside, outside = log_between(low, high), min(float(np.logaddexp(low[0], high[1])), 0.0)
        return (inside, outside) if excess > 0 else (outside, inside)

    def _saddle(self, threshold: float, side: float, pole: float) -> float | None:
        """|s| for the real s of the sign `side` that minimises the integrand.

        It is None if there is no such s, as when the ratio cannot reach the threshold.
        """
        from scipy.optimize import brentq

        def rise(log_size: float) -> float:
            size = math.exp(log_size)
            return side * (self._slope(side * size) - threshold) - 1 / size

        high = math.log(min(pole * (1 - 1e-12), 1e17 / self.deviation))
        if rise(high) <= 0:
            return None
        low = min(high, -math.log(self.deviation + abs(threshold - self.mean))) - 5
        return math.exp(brentq(rise, low, high, xtol=1e-13))

    def _log_tail(self, threshold: float, side: float) -> float:
        """The logarithm of the upper tail if `side` is 1, or of the lower one if it is -1.

        The tail is the integral of exp(cumulant(s) - s * threshold) / (2 pi i s) up the contour.
        """
        steepest = float(np.max(side * self._excess))
        pole = 1 / steepest if steepest > 0 else math.inf
        size = self._saddle(threshold, side, pole)
        if size is None:
            return -math.inf
        saddle = side * size
        width = min(1 / math.sqrt(self._curvature(saddle) + size**-2), pole - size)
        peak = float(self.cumulant(saddle)) - saddle * threshold
        if peak < -1e6:
            # Rounding would swamp the integral, which hardly matters beside such an exponent.
            return peak

        def log_terms(lean: float) -> Array:
            """The logarithms of the trapezoid rule's terms, from the saddle point outward."""
            pieces = []
            for steps in np.arange(0, 36, _STEP).reshape(-1, 64):
                s = saddle + width * (
                    math.sin(lean) * (np.cosh(steps) - 1) + 1j * math.cos(lean) * np.sinh(steps)
                )
                velocity = width * (
                    math.cos(lean) * np.cosh(steps) - 1j * math.sin(lean) * np.sinh(steps)
                )
                logs = self.cumulant(s) - s * threshold - peak + np.log(velocity / (side * s))
                ended = np.abs(logs.real - math.log(width / size)) > _LOG_RANGE
                pieces.append(logs[: ended.argmax() + 1] if ended.any() else logs)
                if ended.any():
                    break
            return np.concatenate(pieces)

        candidates = log_terms(_LEAN), log_terms(-_LEAN)
        # Which way to lean depends on which terms dominate; the wrong way grows, or decays late.
        terms = np.exp(min(candidates, key=lambda logs: np.logaddexp.reduce(logs.real)))
        integral = (terms.real.sum() - terms[0].real / 2) * _STEP / math.pi
        return min(peak + math.log(integral), 0.0) if integral > 0 else -math.inf
