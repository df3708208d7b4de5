"""Which options to try, and which to keep."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

from .._data.options import FitOptions
from .validation import Trial, Validation

_POOLINGS = (0.0, 0.1, 0.3, 0.6, 0.85, 1.0)
_SHRINKAGES = (None, 0.01, 0.05, 0.2, 0.5)
# A level that one class never has makes that class's covariance singular. Under an encoding this
# much shrinkage takes the place of none, which would have to be rescued with a warning.
_LEAST_SHRINKAGE = 0.001
_COMPONENTS = (2, 4, 8, 16)
_COMPONENT_PRIORS = (0.25, 2.0)
# A covariance type whose log-loss is this many times the best is not tried in mixtures.
_OUT_OF_REACH = 2.5
# A class needs this many rows to be split.
_LEAST_ROWS_TO_SPLIT = 40


class Search:
    """Tries one option at a time from the best so far, which takes a fraction of a whole grid."""

    def __init__(
        self,
        validation: Validation,
        given: FitOptions,
        fixed: Collection[str],
        on_trial: Callable[[], object],
    ) -> None:
        self._validation, self._given, self._fixed = validation, given, fixed
        self._on_trial = on_trial
        least = None if given.encoding is None else _LEAST_SHRINKAGE
        self._shrinkages = (least, *_SHRINKAGES[1:])
        self._tried: dict[str, Trial | None] = {}
        self._errors: list[ValueError] = []

    @property
    def trials(self) -> list[Trial]:
        return [trial for trial in self._tried.values() if trial]

    def _try(self, base: FitOptions, **changes: Any) -> Trial | None:
        """None if those options cannot be fitted, as when a matrix would be past the limits."""
        options = replace(
            base, **{name: changes[name] for name in changes if name not in self._fixed}
        )
        options = self._simplest_form(options)
        if (key := repr(options)) not in self._tried:
            try:
                self._tried[key] = self._validation.trial(options)
            except ValueError as error:
                self._tried[key] = None
                self._errors.append(error)
            self._on_trial()
        return self._tried[key]

    def _simplest_form(self, options: FitOptions) -> FitOptions:
        """One spelling for each model."""
        unused: dict[str, Any] = {}
        if options.shared or (
            options.pooling == 1 and not options.is_mixture and "shared" not in self._fixed
        ):
            unused |= {"shared": True, "pooling": 0.0}
        if not options.is_mixture:
            unused["component_prior"] = FitOptions.component_prior
        return replace(
            options, **{name: unused[name] for name in unused if name not in self._fixed}
        )

    def _sweep(
        self, best: Trial | None, name: str, values: Iterable[Any], **also: Any
    ) -> Trial | None:
        base = best.options if best else self._given
        return _least(best, *(self._try(base, **also, **{name: value}) for value in values))

    def _climb(self, best: Trial | None, name: str, values: tuple[Any, ...]) -> Trial | None:
        """Goes from value to neighbouring value while that helps by a per cent."""
        for _ in values:
            if best is None or name in self._fixed:
                break
            place = values.index(getattr(best.options, name))
            start, best = best, self._sweep(best, name, values[max(place - 1, 0) : place + 2])
            if best and best.log_loss >= 0.99 * start.log_loss:
                break
        return best

    def _shared_for_few_shots(self) -> Trial | None:
        """With far more features than a class has rows, a matrix for each class is dear and seldom
        better. So it gets one try, and this is None if that wins.
        """
        if self._validation.features < max(128, 4 * self._validation.largest_class) or (
            {"shared", "pooling"} & set(self._fixed)
        ):
            return None
        best = self._sweep(None, "shrinkage", self._shrinkages, covariance_type="full", shared=True)
        return best if self._sweep(best, "pooling", [0.6], shared=False) is best else None

    def _best_gaussians(self, covariance_type: str) -> Trial | None:
        if covariance_type == "full" and (shared := self._shared_for_few_shots()):
            return shared
        best = self._sweep(
            None, "pooling", _POOLINGS, covariance_type=covariance_type, shrinkage=0.05
        )
        best = _least(
            best,
            self._try(self._given, covariance_type=covariance_type, shared=True, shrinkage=0.05),
        )
        # Each round lowers the log-loss, so no pair of values comes twice, and the loop ends.
        while best:
            start, best = best, self._sweep(best, "shrinkage", self._shrinkages)
            if best is start:
                break
            best = self._sweep(best, "pooling", _POOLINGS, shared=False)
        return best

    def _best_mixture(self, plain: Trial) -> Trial | None:
        base = plain.options
        if base.shared and "shared" not in self._fixed:
            pooling = base.pooling if "pooling" in self._fixed else 1.0
            base = replace(base, shared=False, pooling=pooling)
        best = None
        losses = [plain.log_loss]
        for count in _COMPONENTS:
            trial = self._try(base, components=count)
            best = _least(best, trial)
            losses.append(trial.log_loss if trial else math.inf)
            is_past_best = len(losses) > 2 and min(losses[-2:]) > min(losses[:-2])
            if is_past_best or count * _LEAST_ROWS_TO_SPLIT / 2 > self._validation.largest_class:
                break
        steadier = self._sweep(best, "component_prior", _COMPONENT_PRIORS) if best else None
        return best if steadier is best else self._climb(steadier, "components", _COMPONENTS)

    def run(self) -> Trial:
        full, diagonal = self._best_gaussians("full"), self._best_gaussians("diag")
        plain = _least(full, diagonal)
        if plain is None:
            raise self._errors[0]
        if "shrinkage" not in self._fixed or self._given.shrinkage:
            unit = self._sweep(
                full or plain, "shrinkage", self._shrinkages[1:], shrinkage_target="identity"
            )
            if unit and self._validation.is_clear_gain(plain, unit):
                plain = full = unit
        if self._validation.largest_class < _LEAST_ROWS_TO_SPLIT or (
            "components" in self._fixed and not self._given.is_mixture
        ):
            return plain
        mixture = _least(
            *(
                self._best_mixture(each)
                for each in (full, diagonal)
                if each and each.log_loss <= _OUT_OF_REACH * plain.log_loss
            )
        )
        if mixture and mixture.log_loss < 1.05 * plain.log_loss:
            mixture = self._climb(mixture, "shrinkage", self._shrinkages)
            if mixture and not mixture.options.shared:
                mixture = self._climb(mixture, "pooling", _POOLINGS)
        if mixture and (
            "components" in self._fixed or self._validation.is_clear_gain(plain, mixture)
        ):
            return min(mixture, plain, key=lambda trial: trial.log_loss)
        return plain


def _least(*trials: Trial | None) -> Trial | None:
    """The first of those that tie."""
    return min(filter(None, trials), key=lambda trial: trial.log_loss, default=None)
