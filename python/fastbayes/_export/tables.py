"""A rule as the plain arrays that every export is made from."""

from typing import Any

import numpy as np

from .._geometry.factors import Factors, times
from .._rule import Rule
from .._types import Array, Doubles

# Stands for the logarithm of 0, so that no sum meets infinity.
NEVER = -1e30
# The most that rounding may add to a typical row's log-odds.
_TOLERANCES = {"float32": 5e-3, "float64": 1e-6}
# A row that is more deviations away than this is drawn in along its ray, where nothing overflows.
_HORIZONS = {"float32": 1e12, "float64": 1e100}


def checked_dtype(dtype: Any) -> str:
    if (name := np.dtype(dtype).name) not in _TOLERANCES:
        raise ValueError(f"dtype must be 'float32' or 'float64', not {name!r}")
    return str(name)


def _logs(values: Array) -> Doubles:
    with np.errstate(divide="ignore"):
        return np.asarray(np.maximum(np.log(values), NEVER))


class Tables:
    """With v = x - centre, a component's score is its offset less |W (v - mean)|^2 / 2 or, if there
    are slopes, plus slopes @ v. A class's is `tempering` times their log-sum-exp, plus its offset.
    """

    def __init__(self, rule: Rule, dtype: str) -> None:
        if rule.missing == "marginalize":
            raise ValueError(
                "an export cannot express missing='marginalize'; export a rule without it, or use "
                "the C interface, which has every option"
            )
        self.rule, self.dtype = rule, dtype
        model = rule.model
        factors, covariances = Factors(model._core), model.components.covariances
        is_shared = factors.shared or bool((covariances == covariances[0]).all())
        count = len(factors.means)
        self.classes = factors.classes
        self.whitenings = np.array([factors.whitening(m) for m in range(1 if is_shared else count)])
        self.is_full = factors.is_full
        with np.errstate(over="ignore"):
            self.centre = factors.means.mean(axis=0).astype(dtype).astype(np.float64)
        self.means = factors.means - self.centre
        sizes = np.abs(self.whitenings)
        self.gains = sizes.max(axis=(0, 1) if self.is_full else 0) / _HORIZONS[dtype]

        diagonals = np.diagonal(self.whitenings, 0, 1, 2) if self.is_full else self.whitenings
        peaks = np.log(diagonals[:, factors.used]).sum(axis=1)
        self.offsets = peaks - peaks.max() + _logs(factors.shares)
        self.tempering = 1 / model.temperature
        self.class_offsets = _logs(model.priors) + (
            model.biases - model.biases[model.priors > 0].max()
        )

        limits, self.undominated, self.weighs_in_logs = rule._core.choices()
        self.limits = np.minimum(limits, np.finfo(dtype).max)
        self.regrets = np.empty((0, len(model.classes)))
        if self.undominated:
            regrets = (rule.loss.matrix - rule.loss.matrix.min(axis=0))[self.undominated]
            regrets /= regrets.max() or 1
            self.weighs_in_logs |= bool(regrets[regrets > 0].min(initial=1) < 1e-12)
            self.regrets = _logs(regrets) if self.weighs_in_logs else regrets

        reach = np.abs(self.means) + 3 * self._deviations(covariances, model.components.shared)
        roundoff = float(np.finfo(dtype).eps) / 2 * max(self.tempering, 1)
        magnitudes = [times(sizes[m % len(sizes)], reach[m]) for m in range(count)]
        error = 4 * roundoff * np.linalg.norm(magnitudes, axis=1).max()
        self.slopes: Doubles | None = None
        # The linear form is the cheaper, and alone stays exact far from the classes.
        self.is_exact = True
        if is_shared:
            whitened = times(self.whitenings[0], self.means.T)
            slopes = times(self.whitenings[0].T, whitened).T
            if 4 * roundoff * (np.abs(slopes) @ reach.max(axis=0)).max() <= _TOLERANCES[dtype]:
                self.slopes, self.offsets = slopes, self.offsets - (whitened**2).sum(axis=0) / 2
            elif dtype == "float32":
                self.is_exact = False
        if self.needs_distances and not error <= _TOLERANCES[dtype] and dtype == "float32":
            self.is_exact = False
        if (
            dtype == "float32"
            and np.sqrt(np.max(limits, initial=0, where=np.isfinite(limits))) > 1e9
        ):
            self.is_exact = False
        gains = self.gains[factors.used] * _HORIZONS[dtype]
        if dtype == "float32" and not ((gains > 1e-15) & (gains < 1e12)).all():
            self.is_exact = False

    def _deviations(self, covariances: Doubles, is_shared: bool) -> Doubles:
        own = covariances[None] if is_shared else covariances
        variances = np.diagonal(own, 0, 1, 2) if self.is_full else own.reshape(len(own), -1)
        return np.asarray(np.sqrt(np.abs(variances)))

    @property
    def needs_distances(self) -> bool:
        return self.slopes is None or len(self.limits) > 0

    def markers(self, dtype: str) -> list[float]:
        """The numbers that are nodata in rows of this type: the value, and its float32 rounding."""
        if (value := self.rule.nodata) is None or np.isnan(value):
            return []
        with np.errstate(over="ignore"):
            narrow = float(np.float32(value))
        kept = [narrow] if narrow == value or 0 < abs(narrow) < np.inf else []
        return kept if dtype == "float32" else sorted({value, *kept})

    @property
    def takes_nan(self) -> bool:
        return self.rule.nodata is not None and bool(np.isnan(self.rule.nodata))
