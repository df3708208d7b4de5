"""Estimation, from all rows at once or from a stream."""

from typing import Self

import numpy as np

from . import _arguments, _core, _labels
from ._errors import FitWarning, warn
from ._model import Model
from ._rows import Rows
from ._small import plain_row, sole_item
from ._types import Array, CovarianceType, Data, Doubles, Priors, Run, Shrinkage
from ._walk import Walk

_LABEL_TYPES = (int, float, str, np.number, np.bool_)
_WEIGHT_TYPES = (int, float, np.integer, np.floating)


def checked_weights(sample_weight: Data, leading: tuple[int, ...]) -> Doubles:
    """One for each row, or none at all for unit weights."""
    if sample_weight is None:
        return np.empty(0)
    weights = _arguments.doubles(sample_weight, "sample_weight")
    rows = int(np.prod(leading))
    if weights.shape not in (leading, (rows,), (rows, 1)) and not weights.size == rows == 1:
        raise ValueError(f"X has {rows} rows but sample_weight has shape {weights.shape}")
    weights = weights.reshape(-1)
    if rows and not (weights.min() >= 0 and weights.max() < np.inf):
        row = int(np.argmin(np.isfinite(weights) & (weights >= 0)))
        raise ValueError(
            f"the weight of row {row} is {weights[row]}; weights must be finite and not negative"
        )
    return weights


def estimate_options(pooling: float, shrinkage: Shrinkage, unbiased: bool) -> _core.EstimateOptions:
    if isinstance(shrinkage, str) and shrinkage != "auto":
        raise ValueError(
            f"shrinkage must be None, 'auto' or a number from 0 to 1, not {shrinkage!r}"
        )
    amount = (
        None
        if shrinkage is None or shrinkage == "auto"
        else _arguments.real(shrinkage, "shrinkage")
    )
    return _core.EstimateOptions(
        _arguments.real(pooling, "pooling"),
        amount,
        shrinkage == "auto",
        _arguments.flag(unbiased, "unbiased"),
    )


def _check_not_ids(structure: _core.Structure, rows: Rows, classes: int) -> None:
    """A few thousand IDs pass the limit on classes, yet would each get a matrix.

    A chunk of a stream may look just the same, so this is for whole data alone.
    """
    per_class_full = not structure.shared and _arguments.COVARIANCE_TYPES[structure.type] == "full"
    if per_class_full and classes > max(100, rows.count / 2) and classes * rows.width**2 > 1 << 24:
        raise ValueError(
            f"{rows.count} rows have {classes} distinct labels, too few rows for a full covariance "
            "each; was an ID column passed as the labels? If not, set shared=True"
        )


def _estimate(
    unshared: _core.Moments, options: _core.EstimateOptions, priors: Priors, threads: int | None
) -> Model:
    classes = [label.value for label in unshared.classes()]
    shares = None if priors is None or not classes else _arguments.priors_for(priors, classes)
    core = unshared.into_model(options, (_arguments.thread_count(threads), None))
    model = Model._from_core(core if shares is None else core.with_priors(shares))
    for message in core.warnings():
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
        threads: int | None = None,
        progress: bool = False,
    ) -> Self:
        """Add rows, in place. Weights are frequencies: 2 is the row twice, and 0 no row."""
        if threads is None and self._add_one_row(X, y, sample_weight):
            return self
        return self._add(X, y, sample_weight, threads, progress, is_all=False)

    def _add(
        self,
        X: Data,
        y: Data,
        sample_weight: Data,
        threads: int | None,
        progress: bool,
        is_all: bool,
    ) -> Self:
        if not self._core.n_features and (shape := _arguments.shape_of(X)) and shape[-1]:
            _core.check_model_size(self._core.structure, 1, shape[-1])
        rows = Rows(X, self.feature_names)
        codes, labels = _labels.encode(y, rows.leading)
        weights = checked_weights(sample_weight, rows.leading)
        if known := self._core.n_features:
            rows.check_width(known, "the moments' earlier data")
            if self.feature_names is None:
                rows.check_not_shuffled()
        if is_all:
            _check_not_ids(self._core.structure, rows, len(labels))

        # Several blocks are gathered apart, so that a failure in a late one loses nothing.
        names = rows.feature_names
        direct = rows.in_place and names is None
        target = self._core if direct else _core.Moments(self._core.structure, names or ())

        def add(span: slice, block: Array, run: Run) -> None:
            target.update(block, codes[span], labels, weights[span], run)

        Walk(rows, threads, progress).each_block(add)
        if not direct:
            self._core.merge(target)
        return self

    def _add_one_row(self, X: Data, y: Data, sample_weight: Data) -> bool:
        label, weight = sole_item(y), 1.0 if sample_weight is None else sole_item(sample_weight)
        if not isinstance(label, _LABEL_TYPES) or not isinstance(weight, _WEIGHT_TYPES):
            return False
        holder = y.dtype if type(y) is np.ndarray else None
        checked = _labels.to_core(label, "the label of row 0", holder)
        return self._core.update_one(plain_row(X), checked, float(weight))

    def merge(self, other: "Moments") -> Self:
        """Add the rows that `other` has seen, in place."""
        _arguments.instance(other, Moments, "other")
        self._core.merge(other._core)
        return self

    def decay(self, factor: float) -> Self:
        """Multiply the weight of every row seen so far by a factor in (0, 1], in place."""
        self._core.decay(_arguments.real(factor, "factor"))
        return self

    def estimate(
        self,
        *,
        pooling: float = 0.0,
        shrinkage: Shrinkage = None,
        unbiased: bool = False,
        priors: Priors = None,
        threads: int | None = None,
    ) -> Model:
        """The model of the rows seen so far. The options are those of `fit`."""
        options = estimate_options(pooling, shrinkage, unbiased)
        return _estimate(self._core.copy(), options, priors, threads)


def fit(
    X: Data,
    y: Data,
    *,
    sample_weight: Data = None,
    covariance_type: CovarianceType = "full",
    shared: bool = False,
    pooling: float = 0.0,
    shrinkage: Shrinkage = None,
    unbiased: bool = False,
    priors: Priors = None,
    threads: int | None = None,
    progress: bool = False,
) -> Model:
    """Fit a Gaussian to each class, by maximum likelihood.

    Args:
        X: Rows, with the features on the last axis.
        y: Each row's label: integers, text, booleans or whole-number floats.
        sample_weight: Frequencies: 2 is the row twice, and 0 no row.
        covariance_type: "full", "diag" or "spherical".
        shared: One covariance for all classes. With "full", that is LDA in place of QDA.
        pooling: p from 0 to 1, for (1 - p) S + p S_pooled.
        shrinkage: g from 0 to 1, toward the pooled variances, or "auto" to choose g for each
            class. None is 0 unless a covariance is singular or, if full, rests on fewer than 2d
            rows; that one then gets "auto", with a warning. 0 raises SingularCovarianceError.
        unbiased: Divide by n_k - 1, or n - K if shared.
        priors: "uniform", a sequence or a mapping by label. The default is the class shares.
        threads: The most threads to use.
        progress: Show a progress bar.
    """
    options = estimate_options(pooling, shrinkage, unbiased)
    moments = Moments(covariance_type, shared)._add(
        X, y, sample_weight, threads, progress, is_all=True
    )
    return _estimate(moments._core, options, priors, threads)
