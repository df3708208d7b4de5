"""A large table is searched on a small sample, and its finalists are tried on a larger one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._data.options import FitOptions
from .._types import CallOptions, Doubles, Encoding
from .choice import Choice
from .judge import Judge
from .labelled import Labelled
from .ledger import Ledger
from .sizes import EncodingSettings, Sizes
from .split_fits import SplitFits
from .splits import HELD_OUT, TRAINED_ON

# A table of up to this many rows is searched whole.
_MOST_WHOLE_ROWS = 25_000
# Each pair is the number of rows in a sample, and how many of them are enough to hold out.
_SMALL_SAMPLE = 12_000, 6_000
_LARGE_SAMPLE = 100_000, 15_000
# Many rows make even a tiny gain clear, but it is not worth a fit that takes twice as long.
_LEAST_GAIN_AT_SCALE = 0.005


@dataclass(frozen=True)
class Request:
    """What the caller asks of the search."""

    given: FitOptions
    fixed: frozenset[str]
    encodings: Sequence[Encoding | None]
    may_refine: bool
    max_parameters: int | None
    seed: int


class Stages:
    """Runs the search on all the rows, or on two samples in turn if there are many."""

    def __init__(
        self, data: Labelled, request: Request, settings: EncodingSettings, call: CallOptions
    ) -> None:
        self._data, self._request, self._settings, self._call = data, request, settings, call
        # These are the winner's held-out scores, if the search already has them for every row.
        self._scores: Doubles | None = None

    def _choice_on(self, rows: Labelled, ledger: Ledger, least_gain: float = 0.0) -> Choice:
        judge = Judge(rows, self._call, least_gain)
        return Choice(rows, judge, self._request.given, self._settings, ledger, self._call)

    def search(self, on_trial: Callable[[], object]) -> tuple[FitOptions, Ledger]:
        """The winner's options, and the ledger of all that was tried."""
        data, request = self._data, self._request
        is_whole = len(data) <= _MOST_WHOLE_ROWS
        first = data if is_whole else data.sample(*_SMALL_SAMPLE, request.seed)
        # More rows can give an encoding more features, which a limit on the size must allow for.
        to_encode = first if request.max_parameters is None else data
        sizes = Sizes(data, to_encode, self._settings, self._call)
        ledger = Ledger(request.fixed, sizes, request.max_parameters, on_trial)
        choice = self._choice_on(first, ledger)
        finalists = choice.finalists(request.encodings)
        if not is_whole:
            leaders = [trial.options for trial in choice.leaders(finalists)]
            choice = self._choice_on(
                data.sample(*_LARGE_SAMPLE, request.seed), ledger, _LEAST_GAIN_AT_SCALE
            )
            finalists = choice.resumed(leaders)
        winner = choice.winner(finalists, request.may_refine)
        self._scores = winner.scores if is_whole else None
        return winner.trial.options, ledger

    def held_out_scores(self, options: FitOptions) -> Doubles:
        """The winner's scores for every held-out row, and not just those of a sample.

        On a large table, each split trains only on its part of the large sample.
        """
        if self._scores is not None:
            return self._scores
        data, call = self._data, self._call
        is_drawn = data.draw(_LARGE_SAMPLE[0], self._request.seed) > 0
        scores, done = np.empty((np.count_nonzero(data.roles == HELD_OUT), len(data.labels))), 0
        for split, roles in enumerate(data.roles):
            is_read = (roles == HELD_OUT) | ((roles == TRAINED_ON) & is_drawn)
            rows = data.only(np.flatnonzero(is_read))
            encoding = None if options.encoding is None else self._settings(options.encoding, rows)
            own = SplitFits(rows, split, encoding, call).scores(options, call)
            scores[done : done + len(own)] = own
            done += len(own)
        return scores
