"""Which options to try under one encoding, and which to keep."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from .._data.options import FitOptions
from .ledger import Ledger
from .validation import Trial, Validation

# These are the values that are tried. `Search._climb` relies on their rising order.
_POOLINGS = (0.0, 0.1, 0.3, 0.6, 0.85, 1.0)
_SHRINKAGES = (None, 0.01, 0.05, 0.2, 0.5)
# The first candidates have this shrinkage, before others are tried.
_FIRST_SHRINKAGE = 0.05
# A level that one class never has makes that class's covariance singular. Under an encoding this
# much shrinkage takes the place of none, which would have to be rescued with a warning.
_LEAST_SHRINKAGE = 0.001
_COMPONENTS = (2, 4, 8, 16)
# These are values of `component_prior`. Counts of components are tried with the steadier one, which
# usually does better.
_STEADY_PRIOR, _LOOSE_PRIOR = 2.0, 0.25
# A covariance type whose log-loss is this many times the best is not tried in mixtures.
_OUT_OF_REACH = 1.3
# A mixture gets its other options tuned if its log-loss is within this many times the best.
_WORTH_POLISHING = 1.03
# A class needs this many rows to be split.
_LEAST_ROWS_TO_SPLIT = 40
# A climb goes on while each step leaves less than this share of the log-loss.
_WORTH_A_STEP = 0.99
# A table has few shots if it has at least this many features, and this many for each row of its
# largest class.
_FEW_SHOTS_FEATURES = 128
_FEW_SHOTS_FEATURES_PER_ROW = 4


def least(*trials: Trial | None) -> Trial | None:
    """The trial with the least loss, or the first of those that tie. Any None is skipped."""
    return min(filter(None, trials), key=lambda trial: trial.loss, default=None)


class Search:
    """Tries one option at a time from the best so far, which takes a fraction of a whole grid."""

    def __init__(self, validation: Validation, given: FitOptions, ledger: Ledger) -> None:
        self.validation, self._given = validation, given
        self._ledger, self._fixed = ledger, ledger.fixed
        self._shrinkages = (None if given.encoding is None else _LEAST_SHRINKAGE, *_SHRINKAGES[1:])
        self._tried: dict[str, Trial | None] = {}
        self._probed_mixture: Trial | None = None
        self.doubts_mixtures = False

    def attempt(self, base: FitOptions, **changes: Any) -> Trial | None:
        """The trial of `base` with those changes that touch no fixed option.

        It is None if the model is too large or cannot be fitted. No options are tried twice.
        """
        free = {name: changes[name] for name in changes if name not in self._fixed}
        options = self._simplest_form(replace(base, **free))
        if (key := repr(options)) not in self._tried:
            self._tried[key] = self._trial(options) if self._ledger.has_room_for(options) else None
        return self._tried[key]

    def _trial(self, options: FitOptions) -> Trial | None:
        try:
            trial = Trial(options, self.validation.judge.verdict(self.validation.scores(options)))
        except ValueError as error:
            self._ledger.record_failure(error)
            return None
        self._ledger.record(trial, self.validation.rows)
        return trial

    def _simplest_form(self, options: FitOptions) -> FitOptions:
        """The one spelling of options that give the same model, so that it is tried only once."""
        unused: dict[str, Any] = {}
        if options.shared or (
            options.pooling == 1 and not options.is_mixture and "shared" not in self._fixed
        ):
            unused |= {"shared": True, "pooling": 0.0}
        if not options.is_mixture:
            unused["component_prior"] = FitOptions.component_prior
        free = {name: unused[name] for name in unused if name not in self._fixed}
        return replace(options, **free) if free else options

    def adopt(self, options: FitOptions) -> Trial | None:
        """Tries options that did well under another encoding, or on fewer rows."""
        is_least = options.shrinkage in (None, _LEAST_SHRINKAGE)
        shrinkage = self._shrinkages[0] if is_least else options.shrinkage
        return self.attempt(options, encoding=self._given.encoding, shrinkage=shrinkage)

    def _sweep(
        self, best: Trial | None, name: str, values: Iterable[Any], **also: Any
    ) -> Trial | None:
        """Tries each value of one option, with the changes `also`, and returns the best so far."""
        base = best.options if best else self._given
        return least(best, *(self.attempt(base, **also, **{name: value}) for value in values))

    def _climb(self, start: Trial, name: str, values: tuple[Any, ...]) -> Trial:
        """Tries ever lower values while that helps, or ever higher ones if no lower one did."""
        if name in self._fixed:
            return start
        best, place = start, values.index(getattr(start.options, name))
        for onward in (values[:place][::-1], values[place + 1 :]):
            for value in onward:
                last, best = best, self._sweep(best, name, [value]) or best
                if best.loss >= _WORTH_A_STEP * last.loss:
                    break
            if best is not start:
                break
        return best

    @property
    def _has_few_shots(self) -> bool:
        """Whether features far outnumber a class's rows, and the search may choose to share.

        A matrix for each class is then dear.
        """
        if "shared" in self._fixed or "pooling" in self._fixed:
            return False
        many = max(_FEW_SHOTS_FEATURES, _FEW_SHOTS_FEATURES_PER_ROW * self.validation.largest_class)
        return bool(max(self.validation.widths) >= many)

    @property
    def _may_split(self) -> bool:
        return (
            self.validation.largest_class >= _LEAST_ROWS_TO_SPLIT
            and "components" not in self._fixed
        )

    def probe(self, with_mixture: bool) -> Trial | None:
        """The best of a few unlike candidates, which shows what the encoding is worth."""
        start = self._given
        if "shrinkage" not in self._fixed:
            start = replace(start, shrinkage=_FIRST_SHRINKAGE)
        shared = self.attempt(start, covariance_type="full", shared=True)
        own = self.attempt(start, covariance_type="diag", pooling=0.3)
        if self._has_few_shots:
            toward_identity = shared and self.attempt(
                shared.options, shrinkage=0.5, shrinkage_target="identity"
            )
            return least(shared, own, toward_identity)
        own = least(self.attempt(start, covariance_type="full", pooling=0.3), own)
        if own and self._may_split and with_mixture:
            self._probed_mixture = self.attempt(
                own.options, components=4, component_prior=_LOOSE_PRIOR
            )
        best = least(shared, own, self._probed_mixture)
        mixture = self._probed_mixture
        self.doubts_mixtures = not with_mixture or bool(
            best and mixture and mixture.loss > _WORTH_POLISHING * best.loss
        )
        return best

    def _best_gaussians(self, covariance_type: str) -> Trial | None:
        """The best pooling and shrinkage for this covariance type, found by turns."""
        shared = self.attempt(
            self._given, covariance_type=covariance_type, shared=True, shrinkage=_FIRST_SHRINKAGE
        )
        if covariance_type == "full" and self._has_few_shots:
            # A matrix for each class is seldom better there, so it gets one try.
            best = self._sweep(
                shared, "shrinkage", self._shrinkages, covariance_type="full", shared=True
            )
            own = best and self.attempt(best.options, shared=False, pooling=0.6)
            if best and not (
                own and self.validation.judge.is_clear_gain(best.verdict, own.verdict)
            ):
                return best
        best = self._sweep(
            None, "pooling", _POOLINGS, covariance_type=covariance_type, shrinkage=_FIRST_SHRINKAGE
        )
        best = least(best, shared)
        # Each round lowers the log-loss, so no pair of values comes twice, and the loop ends.
        while best:
            start, best = best, self._sweep(best, "shrinkage", self._shrinkages)
            if best is start:
                break
            best = self._sweep(best, "pooling", _POOLINGS, shared=False)
        return best

    def _counts_to_try(self, base: FitOptions) -> tuple[int, ...]:
        """The counts of components that the largest class has rows for, in rising order.

        Under a limit on the size, the last is the most components that fit within it.
        """
        room = 2 * self.validation.largest_class / _LEAST_ROWS_TO_SPLIT
        counts = [count for count in _COMPONENTS if count / 2 <= room]
        most = counts[-1]
        while most > 2 and not self._ledger.has_room_for(replace(base, components=most)):
            most -= 1
        return (*(count for count in counts if count < most), most)

    def _best_count(self, plain: Trial, is_shared: bool) -> Trial | None:
        """The best mixture that grows from `plain`. It stops once more components do not help."""
        base = plain.options
        if base.shared != is_shared and "shared" not in self._fixed:
            pooling = base.pooling if "pooling" in self._fixed else 1.0
            base = replace(base, shared=is_shared, pooling=pooling)
        best = None
        losses = [plain.loss]
        for count in self._counts_to_try(base):
            trial = self.attempt(base, components=count, component_prior=_STEADY_PRIOR)
            best = least(best, trial)
            losses.append(trial.loss if trial else math.inf)
            patience = 1 if self.doubts_mixtures else 2
            if len(losses) > patience and min(losses[-patience:]) > min(losses[:-patience]):
                break
        return best

    def _mixtures(self, plain: Trial, starts: list[Trial]) -> list[Trial]:
        """The best mixture for each kind of covariance that is worth a try, best first."""
        is_limited = self._ledger.max_parameters is not None
        found = [
            self._best_count(start, is_shared=False)
            for start in starts
            if is_limited or start.loss <= _OUT_OF_REACH * plain.loss
        ]
        if is_limited:
            # Each further component of a shared covariance costs only a mean.
            found.append(self._best_count(starts[0], is_shared=True))
        mixtures = sorted(filter(None, found), key=lambda trial: trial.loss)
        if (probed := self._probed_mixture) and probed is least(*mixtures, probed):
            mixtures.insert(0, probed)
        if mixtures and mixtures[0].loss <= _WORTH_POLISHING * plain.loss:
            best = self._sweep(mixtures[0], "component_prior", [_LOOSE_PRIOR]) or mixtures[0]
            best = self._climb(best, "shrinkage", self._shrinkages)
            mixtures[0] = best if best.options.shared else self._climb(best, "pooling", _POOLINGS)
        return mixtures

    def run(self) -> list[Trial]:
        """The finalists: the best trial with the given components, and then any mixtures."""
        full, diagonal = self._best_gaussians("full"), self._best_gaussians("diag")
        plain = least(full, diagonal)
        if plain is None:
            raise self._ledger.why_nothing_fits()
        if "shrinkage" not in self._fixed or self._given.shrinkage:
            toward_identity = self._sweep(
                full or plain, "shrinkage", self._shrinkages[1:], shrinkage_target="identity"
            )
            is_gain = self.validation.judge.is_clear_gain
            if toward_identity and is_gain(plain.verdict, toward_identity.verdict):
                plain = full = toward_identity
        if self._given.is_mixture:
            return [self._sweep(plain, "component_prior", [_STEADY_PRIOR]) or plain]
        if not self._may_split:
            return [plain]
        return [plain, *self._mixtures(plain, [each for each in (full, diagonal) if each])]

    def resume(self, options: FitOptions) -> Trial | None:
        """Goes on from a finalist of fewer rows. More rows may bear other counts and shrinkage."""
        if (best := self.adopt(options)) is None:
            return None
        if options.is_mixture and self._may_split:
            best = self._fewest_components_that_do(best)
        return self._climb(best, "shrinkage", self._shrinkages)

    def _fewest_components_that_do(self, start: Trial) -> Trial:
        """Adds components while that is a clear gain, or else removes those that bring none."""
        best, count = start, start.options.most_components
        is_gain = self.validation.judge.is_clear_gain
        for more in (each for each in _COMPONENTS if each > count):
            trial = self.attempt(best.options, components=more)
            if trial is None or not is_gain(best.verdict, trial.verdict):
                break
            best = trial
        if best is not start:
            return best
        for fewer in (each for each in _COMPONENTS[::-1] if each < count):
            trial = self.attempt(best.options, components=fewer)
            if trial is None or is_gain(trial.verdict, start.verdict):
                break
            best = trial
        return best
