"""Trials of options on every split, under one encoding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import _core
from .._data.options import FitOptions
from .._types import CallOptions, Doubles
from .judge import Judge, Verdict
from .labelled import Labelled
from .split_fits import SplitFits
from .splits import TRAINED_ON


@dataclass(frozen=True)
class Trial:
    """Some options, and how well they did on the held-out rows."""

    options: FitOptions
    # The verdict is on the scores after a temperature, without biases.
    verdict: Verdict

    @property
    def loss(self) -> float:
        return self.verdict.expected_loss


class Validation:
    """Gives the held-out scores of any options, split after split."""

    def __init__(
        self, data: Labelled, judge: Judge, encoding: _core.TableOptions | None, call: CallOptions
    ) -> None:
        self.judge, self.rows, self._call = judge, len(data), call
        self._splits = [SplitFits(data, split, encoding, call) for split in range(len(data.roles))]
        self.widths = [fits.width for fits in self._splits]
        self.largest_class = max(
            np.bincount(data.codes, data.weights * (roles == TRAINED_ON)).max()
            for roles in data.roles
        )

    def scores(self, options: FitOptions) -> Doubles:
        return np.concatenate([fits.scores(options, self._call) for fits in self._splits])

    def refined_scores(
        self, options: FitOptions, strengths: Sequence[float]
    ) -> Iterator[tuple[FitOptions, Doubles]]:
        """The options and scores at each falling strength. All cost no more than the last alone."""
        paths = [fits.refining(options, self._call) for fits in self._splits]
        for strength in strengths:
            scores = np.concatenate([path(strength, self._call) for path in paths])
            yield replace(options, refinement=strength), scores
