"""The search on one set of rows. It drops weak encodings early, and refines only the best."""

from collections.abc import Sequence
from dataclasses import replace

from .._data.options import FitOptions
from .._types import CallOptions, Encoding
from .judge import Judge
from .labelled import Labelled
from .ledger import Ledger
from .refining import Scored, best_refinement, is_affordable
from .search import Search, least
from .sizes import EncodingSettings
from .validation import Trial, Validation

# An encoding stays in the running if its probe's log-loss is within this many times the best.
_IN_THE_RUNNING = 1.15
# Refinement wins back what shrinkage costs, and a start with this much shrinkage leaves the refined
# model less sure of odd rows. Such a steady start is tried too if refining the best candidate
# leaves less than the given share of its loss.
_STEADY_SHRINKAGE = 0.2
_WORTH_ANOTHER_START = 0.99
# A table with more rows than this has enough odd rows of its own, and gets no steady start.
_MOST_ROWS_TO_STEADY = 10_000
# Refinement spoils p-values, so the refined loss must be below this share of the plain one, and
# lower again by this amount.
_WORTH_REFINING = 0.997
_LEAST_GAIN = 0.0005

# Each entry has the trials of one set of options under several encodings.
Finalists = list[list[Trial]]


class Choice:
    """Chooses among the options that `given` leaves free, on these rows."""

    def __init__(
        self,
        data: Labelled,
        judge: Judge,
        given: FitOptions,
        settings: EncodingSettings,
        ledger: Ledger,
        call: CallOptions,
    ) -> None:
        self._data, self._judge, self._settings = data, judge, settings
        self._ledger, self._call = ledger, call
        # Candidates are compared unrefined, even if the caller has fixed a strength of refinement.
        self._given, self._strength = replace(given, refinement=None), given.refinement
        self._searches: dict[Encoding | None, Search] = {}

    def _search(self, encoding: Encoding | None) -> Search:
        if encoding not in self._searches:
            settings = None if encoding is None else self._settings(encoding, self._data)
            validation = Validation(self._data, self._judge, settings, self._call)
            given = replace(self._given, encoding=encoding)
            self._searches[encoding] = Search(validation, given, self._ledger)
        return self._searches[encoding]

    def _kept(self, simple: Trial | None, richer: Trial | None) -> Trial | None:
        """The richer trial if it is a clear gain, and otherwise the simpler one."""
        if simple is None or richer is None:
            return simple or richer
        return richer if self._judge.is_clear_gain(simple.verdict, richer.verdict) else simple

    def _best_of(self, trials: list[Trial]) -> Trial | None:
        """The best trial, where a mixture or an encoding wins only by a clear gain.

        A model is faster and plainer without mixtures, and more so without an encoding.
        """

        def best_with(is_encoded: bool) -> Trial | None:
            own = [each for each in trials if (each.options.encoding is not None) == is_encoded]
            plain = least(*(each for each in own if not each.options.is_mixture))
            return self._kept(plain, least(*own))

        return self._kept(best_with(is_encoded=False), best_with(is_encoded=True))

    def _probes(self, encodings: Sequence[Encoding | None]) -> list[Trial]:
        """Probes each encoding, and returns the probes that stay in the running.

        The searches of the other encodings are dropped at once, which frees their encoded rows.
        """
        probes: list[Trial] = []
        widths_of, with_mixture = {}, True
        for encoding in encodings:
            widths_of[encoding] = self._search(encoding).validation.widths
            # Curves that add no features to the ranks are not worth a probe of their own.
            is_just_ranks = encoding == "curves" and widths_of[encoding] == widths_of.get("ranks")
            if not is_just_ranks and (probe := self._search(encoding).probe(with_mixture)):
                probes.append(probe)
                # Mixtures are dear, and seldom help under one encoding if they lost under another.
                with_mixture = not self._search(encoding).doubts_mixtures
            bound = _IN_THE_RUNNING * min((each.loss for each in probes), default=0)
            probes = [each for each in probes if each.loss <= bound]
            running = [each.options.encoding for each in probes]
            self._searches = {each: self._searches[each] for each in running}
        return probes

    def finalists(self, encodings: Sequence[Encoding | None]) -> Finalists:
        """Searches under the leading encoding, and tries what that finds under the others too."""
        lead = self._best_of(self._probes(encodings))
        found = self._search(lead.options.encoding if lead else encodings[0]).run()
        searches = self._searches.values()
        return [
            list(filter(None, (each.adopt(trial.options) for each in searches))) for trial in found
        ]

    def leaders(self, finalists: Finalists) -> list[Trial]:
        """Each finalist under its best encoding."""
        return list(filter(None, map(self._best_of, finalists)))

    def resumed(self, leaders: list[FitOptions]) -> Finalists:
        """The finalists on these rows, found by going on from the leaders of a smaller sample."""
        found = (self._search(options.encoding).resume(options) for options in leaders)
        return [[trial] for trial in found if trial]

    def _scored(self, trial: Trial) -> Scored:
        return Scored(trial, self._search(trial.options.encoding).validation.scores(trial.options))

    def _refinement_of(self, start: Trial | None) -> list[Scored]:
        """The best refinement, in a list that is empty if there is no start or it is too slow."""
        if start is None:
            return []
        validation = self._search(start.options.encoding).validation
        gaussians = len(self._data.labels) * start.options.most_components
        if self._strength is None and not is_affordable(start, validation, gaussians):
            return []
        return [best_refinement(start, validation, self._ledger, self._strength)]

    def _refinements(self, best: Trial, leaders: list[Trial]) -> list[Scored]:
        """Refines the best trial and, if that gains enough, other promising starts too."""
        found, options = self._refinement_of(best), best.options
        if not found or found[0].trial.loss > _WORTH_ANOTHER_START * best.loss:
            return found
        if (
            len(self._data) <= _MOST_ROWS_TO_STEADY
            and "shrinkage" not in self._ledger.fixed
            and not options.shared
            and float(options.shrinkage or 0) < _STEADY_SHRINKAGE
        ):
            search = self._search(options.encoding)
            found += self._refinement_of(search.attempt(options, shrinkage=_STEADY_SHRINKAGE))
        if self._ledger.max_parameters is not None:
            # Small models gain the most from refinement, so it often changes their order.
            for other in leaders:
                if other is not best:
                    found += self._refinement_of(other)
        return found

    def winner(self, finalists: Finalists, may_refine: bool) -> Scored:
        """The best finalist, refined if the caller fixed a strength or if that is a clear gain."""
        if (best := self._best_of([trial for own in finalists for trial in own])) is None:
            raise self._ledger.why_nothing_fits()
        if not may_refine or not (found := self._refinements(best, self.leaders(finalists))):
            return self._scored(best)
        refined = min(found, key=lambda each: each.trial.loss)
        if self._strength is not None:
            return refined
        # The final calibration adds biases anyway, so both sides are judged with them.
        plain = self._scored(best)
        before, after = (
            self._judge.verdict(each.scores, with_biases=True) for each in (plain, refined)
        )
        is_worth_it = after.expected_loss < _WORTH_REFINING * before.expected_loss - _LEAST_GAIN
        return refined if is_worth_it and self._judge.is_clear_gain(before, after) else plain
