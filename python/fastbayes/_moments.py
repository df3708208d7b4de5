"""Estimation from a stream."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from . import _core
from ._data import arguments as _arguments
from ._data import labels as _labels
from ._data.doubts import doubts_about
from ._data.options import FitOptions
from ._data.small import plain_row, sole_item
from ._data.training import TrainingRows
from ._errors import FitWarning, warn
from ._model import Model
from ._types import Array, CovarianceType, Data, Doubles, Label, Priors, Shrinkage, ShrinkageTarget

_LABEL_TYPES = (int, float, str, np.number, np.bool_)
_WEIGHT_TYPES = (int, float, np.integer, np.floating)


def estimate(moments: _core.Moments, options: FitOptions, threads: int | None) -> Model:
    """Empties the moments, which no other thread may have."""
    classes = [label.value for label in moments.classes()]
    priors = options.priors
    shares = None if priors is None or not classes else _arguments.priors_for(priors, classes)
    core = moments.into_model(options.for_estimate(), (_arguments.thread_count(threads), None))
    model = Model._from_core(core if shares is None else core.with_priors(shares))
    for message in (*core.warnings(), *doubts_about(core.feature_names(), classes)):
        warn(message, FitWarning)
    return model


class Moments:
    """Each class's weight, mean and centred sums of products: all that estimation needs.

    Its memory does not grow with the rows seen. Any cutting of the rows into updates and merges
    gives the same model, to rounding. Threads may share one, and a call that fails changes nothing.
    """

    __slots__ = ("__weakref__", "_core")

    def __init__(self, covariance_type: CovarianceType = "full", shared: bool = False) -> None:
        self._core = _core.Moments(_arguments.structure(covariance_type, shared), [])

    @classmethod
    def _from_core(cls, core: _core.Moments) -> Self:
        moments = cls.__new__(cls)
        moments._core = core
        return moments

    def __getstate__(self) -> bytes:
        return _core.to_bytes(self._core)

    def __setstate__(self, state: bytes) -> None:
        self._core = _core.from_bytes(state, (0, None))

    @property
    def classes(self) -> Array:
        """The labels seen so far, sorted."""
        return _labels.from_core(self._core.classes())

    @property
    def weights(self) -> Doubles:
        """Each class's sum of weights."""
        return np.array(self._core.weights())

    @property
    def means(self) -> Doubles:
        means = np.array(self._core.means())
        return means.reshape(-1, self._core.n_features) if means.size else np.empty((0, 0))

    @property
    def covariance_type(self) -> CovarianceType:
        return _arguments.COVARIANCE_TYPES[self._core.structure.type]

    @property
    def shared(self) -> bool:
        return self._core.structure.shared

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return tuple(self._core.feature_names()) or None

    def __repr__(self) -> str:
        return (
            f"Moments(covariance_type={self.covariance_type!r}, shared={self.shared}, "
            f"classes=[{_labels.spelled(self.classes)}], weight={self.weights.sum():g})"
        )

    def update(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        ignore_label: Label | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Self:
        """Add rows, in place. Weights and `ignore_label` are as in `fit`."""
        if threads is None and ignore_label is None and self._add_one_row(X, y, sample_weight):
            return self
        TrainingRows(self._core, X, y, sample_weight, ignore_label).add_to(
            self._core, threads, progress
        )
        return self

    def _add_one_row(self, X: Data, y: Data, sample_weight: Data) -> bool:
        label, weight = sole_item(y), 1.0 if sample_weight is None else sole_item(sample_weight)
        if (
            not isinstance(label, _LABEL_TYPES)
            or not isinstance(weight, _WEIGHT_TYPES)
            or not weight
        ):
            return False
        holder = y.dtype if type(y) is np.ndarray else None
        checked = _labels.to_core(label, "the label of row 0", holder)
        return self._core.update_one(plain_row(X), checked, float(weight))

    def merge(self, other: "Moments") -> Self:
        """Add the rows that `other` has seen, in place."""
        _arguments.instance(other, Moments, "other")
        self._core.merge(other._core)
        return self

    def decay(self, factor: float, classes: Iterable[Label] | None = None) -> Self:
        """Multiply the weight of the rows seen so far by a factor in (0, 1], in place.

        `classes` limits that to their rows, so that a class which rests keeps its weight.
        """
        factor = _arguments.real(factor, "factor")
        if classes is None:
            self._core.decay(factor)
        else:
            self._core.decay_classes(factor, _labels.distinct_to_core(classes, "classes"))
        return self

    def drop(self, label: Label) -> Self:
        """Forget a class, in place. A shared covariance stays as it is."""
        self._core.drop(_labels.to_core(label, "the label"))
        return self

    def estimate(
        self,
        *,
        pooling: float = 0.0,
        shrinkage: Shrinkage = None,
        unbiased: bool = False,
        priors: Priors = None,
        shrinkage_target: ShrinkageTarget = "diagonal",
        threads: int | None = None,
    ) -> Model:
        """The model of the rows seen so far. The options are those of `fit`."""
        options = FitOptions(
            pooling=pooling,
            shrinkage=shrinkage,
            unbiased=unbiased,
            priors=priors,
            shrinkage_target=shrinkage_target,
        )
        return estimate(self._core.copy(), options, threads)
