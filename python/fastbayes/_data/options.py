"""Checks the options of a fit and converts them for the core, for every call that takes them."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from .. import _core
from .._errors import FitWarning, warn
from .._types import (
    Array,
    Categorical,
    Components,
    CovarianceType,
    Encoding,
    Priors,
    Seed,
    Shrinkage,
    ShrinkageTarget,
)
from . import arguments, labels

# These are in the order of the core's codes.
ENCODINGS: tuple[Encoding, ...] = ("linear", "ranks", "curves")
# A larger count of components is cut to this, so that it fits the core's integer.
_LARGEST_COUNT = 1 << 32


def checked_categorical(given: Categorical | None) -> tuple[int | str, ...] | None:
    if given is None:
        return None
    if isinstance(given, str) or not hasattr(given, "__iter__"):
        raise TypeError(f"categorical must be a list of names or places, such as [{given!r}]")
    columns = tuple(map(labels.plain, given))
    if any(isinstance(column, bool) for column in columns):
        raise TypeError("categorical takes names or places, not a mask; pass np.flatnonzero(mask)")
    return columns or None


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """The options that `fastbayes.fit` describes.

    They are checked when the object is made, except for the priors, which need the classes.
    """

    covariance_type: CovarianceType = "full"
    shared: bool = False
    pooling: float = 0.0
    shrinkage: Shrinkage = None
    unbiased: bool = False
    priors: Priors | None = None
    shrinkage_target: ShrinkageTarget = "diagonal"
    components: Components = 1
    component_prior: float = 0.25
    seed: Seed = 0
    encoding: Encoding | None = None
    categorical: tuple[int | str, ...] | None = None
    refinement: float | None = None
    refinement_temperature: float = 1.0

    def __post_init__(self) -> None:
        if self.encoding is not None and self.encoding not in ENCODINGS:
            raise ValueError(
                f"encoding must be None or one of {labels.spelled(ENCODINGS)}, not "
                f"{self.encoding!r}; tune chooses among them"
            )
        object.__setattr__(self, "categorical", checked_categorical(self.categorical))
        if self.categorical and self.encoding is None:
            raise ValueError("categorical needs an encoding; pass one, such as encoding='ranks'")
        self._check_refinement()
        # Building the core's options checks the rest.
        self.for_estimate()
        self.structure()
        self._mixture_options(self._counts(), arguments.seed_number(self.seed, peek=True))

    def _check_refinement(self) -> None:
        if isinstance(self.refinement, str):
            raise ValueError(
                f"refinement must be None or a strength, such as 16, not {self.refinement!r}; tune "
                "chooses one"
            )
        if self.refinement is not None:
            _core.check_strength(arguments.real(self.refinement, "refinement"))
        temperature = arguments.real(self.refinement_temperature, "refinement_temperature")
        if not 1e-12 <= temperature <= 1e12:
            raise ValueError(
                f"refinement_temperature is {temperature}, but must be from 1e-12 to 1e12"
            )

    @classmethod
    def from_keywords(cls, given: Mapping[str, Any]) -> Self:
        names = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in names]:
            raise TypeError(f"{unknown[0]!r} is no option of fit; those are {', '.join(names)}")
        return cls(**given)

    def structure(self) -> _core.Structure:
        return arguments.structure(self.covariance_type, self.shared)

    def for_estimate(self) -> _core.EstimateOptions:
        shrinkage = self.shrinkage
        if isinstance(shrinkage, str) and shrinkage != "auto":
            raise ValueError(
                f"shrinkage must be None, 'auto' or a number from 0 to 1, not {shrinkage!r}"
            )
        if self.shrinkage_target not in ("diagonal", "identity"):
            raise ValueError(
                f"shrinkage_target must be 'diagonal' or 'identity', not {self.shrinkage_target!r}"
            )
        is_number = shrinkage is not None and shrinkage != "auto"
        return _core.EstimateOptions(
            arguments.real(self.pooling, "pooling"),
            arguments.real(shrinkage, "shrinkage") if is_number else None,
            shrinkage == "auto",
            arguments.flag(self.unbiased, "unbiased"),
            self.shrinkage_target == "identity",
        )

    def _counts(self) -> list[int]:
        """Returns the counts in `components`: a mapping's values, or the one count for all."""
        given: Any = self.components
        counts = [count for _, count in given.items()] if arguments.is_mapping(given) else [given]
        return [min(arguments.count(count, "components"), _LARGEST_COUNT) for count in counts]

    def _mixture_options(self, counts: list[int], seed: int) -> _core.MixtureOptions:
        return _core.MixtureOptions(
            counts, arguments.real(self.component_prior, "component_prior"), seed
        )

    @property
    def most_components(self) -> int:
        return max(self._counts(), default=1)

    @property
    def is_mixture(self) -> bool:
        return self.most_components > 1

    def _counts_for(self, classes: Sequence[Any]) -> list[int]:
        """Returns the number of components that is asked for in each of the classes."""
        given: Any = self.components
        if not arguments.is_mapping(given):
            return self._counts() * len(classes)
        count_of = dict(zip(labels.respelled(given.keys(), classes), self._counts(), strict=True))
        counts = [count_of.pop(labels.plain(label), 1) for label in classes]
        # A label that is left over is not a class, and looking it up raises the error.
        for unknown in count_of:
            labels.index_among(unknown, classes)
        return counts

    def for_mixture(
        self, classes: Sequence[Any], among: Container[Any] | None = None
    ) -> _core.MixtureOptions:
        """Returns the options of EM for these classes, or for just those that are in `among`."""
        if not self.is_mixture:
            return self._mixture_options([1], arguments.seed_number(self.seed))
        asked = zip(classes, self._counts_for(classes), strict=True)
        counts = [count for label, count in asked if among is None or label in among]
        return self._mixture_options(counts, arguments.seed_number(self.seed))

    def for_table(
        self,
        names: Sequence[str],
        levels: Sequence[Sequence[Any]],
        mixture: _core.MixtureOptions,
        groups: Array | None = None,
    ) -> _core.TableOptions:
        """Returns all the options in one, with the columns' names and levels and any groups."""
        return _core.TableOptions(
            ENCODINGS.index(self.encoding or "linear"),
            names,
            [[_core.Label(level, 0) for level in own] for own in levels],
            self.structure(),
            self.for_estimate(),
            mixture,
            np.empty(0, np.uint32) if groups is None else groups.astype(np.uint32),
            self.refinement,
            self.refinement_temperature,
        )

    def warn_of_fewer_components(self, classes: Array, component_classes: Array) -> None:
        granted = np.bincount(component_classes)
        if (is_short := granted < self._counts_for(list(classes))).any():
            warn(
                f"the classes {labels.spelled(classes[is_short])} got fewer components than were "
                f"asked for: {labels.spelled(granted[is_short])}. A class gets at most one for "
                "every 20 rows, and fewer if its rows take few values or form few clusters; ask "
                "for fewer, or add rows",
                FitWarning,
            )

    @property
    def is_plain(self) -> bool:
        """Whether the classes' moments are all that such a fit needs."""
        return self.encoding is None and self.refinement is None and not self.is_mixture

    def check_plain(self, what: str, way_out: str) -> None:
        """Refuses mixtures, an encoding and refinement. `what` names the call for the error."""
        if self.refinement is not None:
            raise ValueError(f"{what} cannot refine a model, so refinement must be None; {way_out}")
        if self.encoding is not None:
            raise ValueError(f"{what} cannot learn an encoding, so it must be None; {way_out}")
        if self.is_mixture:
            raise ValueError(
                f"{what} fits one Gaussian to each class, so components must be 1; {way_out}"
            )
