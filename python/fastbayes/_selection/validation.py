"""Scores a fit's options on the held-out rows of every split, under one encoding."""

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
    """Options that were tried, and the judge's verdict on their scores."""

    options: FitOptions
    # For this verdict the scores are calibrated by a temperature alone, without biases.
    verdict: Verdict

    @property
    def loss(self) -> float:
        return self.verdict.expected_loss


class Validation:
    """The fits of all the splits. Their scores are joined, split after split."""

    def __init__(
        self, data: Labelled, judge: Judge, encoding: _core.TableOptions | None, call: CallOptions
    ) -> None:
        self.judge, self.rows, self._call = judge, len(data), call
        self._splits = [SplitFits(data, split, encoding, call) for split in range(len(data.roles))]
        # Each split learns its own encoding, so the number of features may differ between them.
        self.widths = [fits.width for fits in self._splits]
        # This is the greatest weight that any class has in the training rows of any split.
        self.largest_class = max(
            np.bincount(data.codes, data.weights * (roles == TRAINED_ON)).max()
            for roles in data.roles
        )

    def scores(self, options: FitOptions) -> Doubles:
        return np.concatenate([fits.scores(options, self._call) for fits in self._splits])

    def refined_scores(
        self, options: FitOptions, strengths: Sequence[float]
    ) -> Iterator[tuple[FitOptions, Doubles]]:
        """Yields the options and the scores at each of the strengths, which must be falling.

        Each refinement goes on from the one before, so all of them cost about as much as the last.
        """
        paths = [fits.refining(options, self._call) for fits in self._splits]
        for strength in strengths:
            scores = np.concatenate([path(strength, self._call) for path in paths])
            yield replace(options, refinement=strength), scores
