"""The search for least favourable priors, where no exact method for two classes applies."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._types import Doubles
from .prior_box import PriorBox

# A class that hardly matters still needs a prior above 0, or the rule would never choose it. Each
# prior that stops here widens the duality gap by at most this share of the risk.
_LEAST_PRIOR = 1e-7
# The search ends once the duality gap is this share of the risk. A smaller one takes more trials.
_TARGET_DUALITY_GAP = 2e-4
# With more classes than this, a step of SLSQP takes longer than a trial, and it needs more steps.
_MOST_CLASSES_TO_CLIMB = 40
# SLSQP is started at most this many times, each from the highest point so far.
_MOST_CLIMBS = 6


@dataclass
class Trial:
    """Some priors, and the risks of their Bayes rule."""

    priors: Doubles
    class_risks: Doubles
    worst_case: float

    @property
    def bayes_risk(self) -> float:
        return float(self.priors @ self.class_risks)

    @property
    def duality_gap(self) -> float:
        return max(self.worst_case - self.bayes_risk, 0.0)


class _Reached(Exception):
    """The duality gap is as small as the sample can tell, or the trials are used up."""


class PriorSearch:
    """Tries priors in the box, and keeps the trial with the least `demerit` as `best`.

    `risks` gives the class risks of the Bayes rule for some priors. `floor` is the least cost in
    the loss, and tolerances are shares of the risk above it.
    """

    def __init__(
        self,
        risks: Callable[[Doubles], Doubles],
        box: PriorBox,
        floor: float,
        demerit: Callable[[Trial], float],
    ) -> None:
        self._risks = risks
        self._box = box
        self._floor = floor
        self._demerit = demerit
        self._tolerance: float | None = None
        self._trials_left = 0
        self.best = self._measure(box.nearest(np.ones(len(box.low))))

    def _measure(self, priors: Doubles) -> Trial:
        class_risks = self._risks(priors)
        return Trial(priors, class_risks, self._box.worst_case(class_risks))

    def _check_reached(self) -> None:
        """Counts a trial, and raises `_Reached` if `maximise_bayes_risk` should stop."""
        if self._tolerance is None:
            return
        self._trials_left -= 1
        enough = max(self._tolerance, _TARGET_DUALITY_GAP * (self.best.worst_case - self._floor))
        if self.best.duality_gap <= enough or self._trials_left < 0:
            raise _Reached

    def _try(self, weights: Doubles) -> Trial:
        trial = self._measure(self._box.nearest(np.maximum(weights / weights.sum(), _LEAST_PRIOR)))
        self.best = min(self.best, trial, key=self._demerit)
        self._check_reached()
        return trial

    def equalise(self, steps: Doubles) -> None:
        """Raises the log-priors of the riskier classes, by at most each of these steps in turn."""
        trial = self.best
        for step in steps:
            priors = trial.priors
            can_rise = priors < self._box.high
            free = can_rise & (priors > np.maximum(self._box.low, 2 * _LEAST_PRIOR))
            weights = priors * free if free.any() else priors
            excess = trial.class_risks - weights @ trial.class_risks / weights.sum()
            movable = free | (can_rise & (excess > 0))
            scale = np.abs(excess[movable]).max(initial=0) or np.abs(excess).max()
            if scale == 0:
                return
            trial = self._try(priors * np.exp(step * np.clip(excess / scale, -1, 1)))

    def maximise_bayes_risk(self, tolerance: float) -> None:
        """Climbs the Bayes risk until the duality gap is within the tolerance or the target.

        The risks must be those under the model, since only those are the Bayes risk's gradient.
        """
        self._tolerance = tolerance
        classes = len(self._box.low)
        self._trials_left = 100 + 10 * min(classes, _MOST_CLASSES_TO_CLIMB)
        try:
            self._check_reached()
            self.equalise(np.geomspace(2, 0.2, 12))
            if classes > _MOST_CLASSES_TO_CLIMB:
                self._equalise_class_by_class()
            start = self.best
            for _ in range(_MOST_CLIMBS):
                # At a kink, as for identical classes, a duality gap remains even at the top.
                height, start = start.bayes_risk, self._climb(start)
                if start.bayes_risk - height <= 1e-9 * (height - self._floor):
                    break
        except _Reached:
            pass
        self._tolerance = None
        self._drop_negligible_priors()

    def _equalise_class_by_class(self) -> None:
        """Equalises with a step for each log-prior, which grows until it overshoots."""
        trial = self.best
        steps, last = np.full(len(trial.priors), 0.2), np.zeros(len(trial.priors))
        for _ in range(self._trials_left + 1):
            free = (trial.priors > self._box.low) & (trial.priors < self._box.high)
            level = np.average(
                trial.class_risks, weights=trial.priors * (free if free.any() else 1)
            )
            direction = np.sign(trial.class_risks - level)
            steps = np.clip(steps * np.where(direction * last < 0, 0.6, 1.15), 1e-4, 1)
            trial, last = self._try(trial.priors * np.exp(steps * direction)), direction

    def _climb(self, start: Trial) -> Trial:
        """Runs SLSQP from `start`, and returns the trial with the highest Bayes risk.

        The Bayes risk's curvature in a prior is about the inverse of that prior. So each is
        measured in units of its square root, which makes the curvatures alike.
        """
        from scipy.optimize import LinearConstraint, minimize

        units = np.sqrt(np.maximum(start.priors, _LEAST_PRIOR))
        scale = start.bayes_risk - self._floor or start.worst_case - self._floor
        highest = start

        def objective(scaled: Doubles) -> tuple[float, Doubles]:
            nonlocal highest
            trial = self._try(scaled * units)
            highest = max(highest, trial, key=lambda each: each.bayes_risk)
            value = trial.bayes_risk
            return (self._floor - value) / scale, (value - trial.class_risks) * units / scale

        least = np.minimum(np.maximum(start.priors / 100, _LEAST_PRIOR), start.priors)
        low = np.maximum(self._box.low, least)
        minimize(
            objective,
            start.priors / units,
            jac=True,
            method="SLSQP",
            bounds=list(zip(low / units, np.maximum(self._box.high, low) / units, strict=True)),
            constraints=LinearConstraint(units[None], 1, 1),
            options={"maxiter": 30 + len(units), "ftol": 1e-11},
        )
        return highest

    def _drop_negligible_priors(self) -> None:
        """Sets tiny priors to 0, a batch at a time, wherever that hardly widens the duality gap."""
        count = len(self._box.low)
        negligible = np.flatnonzero(
            (self._box.low == 0) & (self.best.priors < min(1e-3, 0.04 / count))
        )
        for batch in np.array_split(negligible, min(len(negligible), _MOST_CLASSES_TO_CLIMB) or 1):
            weights = self.best.priors.copy()
            weights[batch] = 0
            if len(batch) and self._box.high[weights > 0].sum() >= 1:
                trial = self._measure(self._box.nearest(weights))
                slack = _TARGET_DUALITY_GAP * (trial.worst_case - self._floor) / count
                if trial.duality_gap <= self.best.duality_gap + slack:
                    self.best = trial
