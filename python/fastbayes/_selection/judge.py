"""How good some held-out scores are, and whether one set is clearly better than another."""

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._types import CallOptions, Doubles
from .labelled import Labelled
from .splits import HELD_OUT

# A richer model must beat a simpler one by a standard error of the difference. With few rows that
# error is so wide that it would hide a gain worth having, so a large gain is enough by itself: this
# share of the log-loss, and this much more for the sake of models that are nearly perfect.
_LARGE_SHARE = 0.03
_LARGE_AMOUNT = 0.003
# New data has a few surprises: rows whose class is any at all. A model that is very sure pays
# dearly for those, but the held-out rows may happen to have none. So each candidate is charged for
# one in every so many of its errors, up to a limit. None costs more than a posterior of 1e-15 does.
_ERRORS_PER_SURPRISE = 10
_MOST_SURPRISES = 3
_GREATEST_COST = 35


@dataclass(frozen=True)
class Verdict:
    """How good some scores are after a calibration, under the rows' own class shares."""

    temperature: float
    biases: Doubles
    log_loss: float
    error: float
    # This is the log-loss of each of the judge's cases.
    losses: Doubles
    # This is the log-loss with the charge for surprises, and candidates are chosen by it.
    expected_loss: float


class Judge:
    """Calibrates and compares scores, which have a line for each held-out row, split after split.

    A *case* is such a line whose class that split has trained on. A row that is held out several
    times shares its weight among its cases, so repeated splits add no certainty that is not there.
    """

    def __init__(self, data: Labelled, call: CallOptions, least_gain: float = 0.0) -> None:
        """No gain is clear that is less than `least_gain`, as a share of the log-loss."""
        self._call, self._least_gain = call, least_gain
        held_out, is_case = [], []
        for roles in data.roles:
            held_out.append(np.flatnonzero(roles == HELD_OUT))
            is_case.append(data.are_cases(roles)[held_out[-1]])
        self.held_out, self._is_case = np.concatenate(held_out), np.concatenate(is_case)
        self.cases = self.held_out[self._is_case]
        self._truth = data.codes[self.cases]
        if np.count_nonzero(np.bincount(self._truth)) < 2:
            raise ValueError(
                "tune needs two classes that each have rows in two folds or more, on both sides of "
                "a split; add rows, use finer groups, or call fit"
            )
        self._weights = data.weights[self.cases] / np.bincount(self.cases)[self.cases]
        if data.importance is not None:
            self._weights *= data.importance[self.cases]
        self._shares = np.bincount(self._truth, self._weights, len(data.labels)).astype(np.float64)
        self._data = data

    def verdict(self, scores: Doubles, with_biases: bool = False) -> Verdict:
        """Calibrates the scores with a temperature, and biases if asked, and measures them."""
        scores = scores if len(scores) == len(self.cases) else scores[self._is_case]
        temperature, found, losses = _core.calibrate(
            scores, self._truth, self._weights, with_biases, self._call
        )
        biases = np.array(found) if with_biases else np.zeros(scores.shape[1])
        priors = np.exp(biases) * self._shares
        decided = np.empty(len(scores), np.uint32)
        tempered = scores / temperature
        _core.decide_from_scores(tempered, priors, None, decided, self._call)
        log_loss, error = (
            float(np.sum(self._weights * each) / self._weights.sum())
            for each in (losses, decided != self._truth)
        )
        # A row's greatest score is about 0, so the others are about its log-posteriors. Their mean
        # tells what a row of a random class would cost.
        cost = -np.maximum(tempered, -_GREATEST_COST, out=tempered).mean()
        share = min(error / _ERRORS_PER_SURPRISE, _MOST_SURPRISES / self._weights.sum())
        return Verdict(temperature, biases, log_loss, error, losses, log_loss + share * float(cost))

    def standard_error(self, differences: Doubles) -> float:
        """The standard error of the mean of a number for each case. A group counts as one draw."""
        data, total = self._data, self._weights.sum()
        deviations = self._weights * (differences - np.sum(self._weights * differences) / total)
        if data.groups is None:
            # A weight is a count of separate observations.
            of_rows = np.bincount(self.cases, deviations, len(data))
            return float(np.sqrt(np.sum(of_rows**2 / data.weights)) / total)
        groups = data.groups[self.cases]
        count = np.count_nonzero(np.bincount(groups))
        if count < 2:
            return np.inf
        squares = np.sum(np.bincount(groups, deviations) ** 2)
        return float(np.sqrt(squares * count / (count - 1)) / total)

    def is_clear_gain(self, simple: Verdict, richer: Verdict) -> bool:
        """Whether the richer model gains a standard error, or else an amount that is large."""
        large = _LARGE_SHARE * simple.log_loss + _LARGE_AMOUNT
        needed = min(self.standard_error(simple.losses - richer.losses), large)
        needed = max(needed, self._least_gain * simple.log_loss)
        return simple.expected_loss - richer.expected_loss > needed
