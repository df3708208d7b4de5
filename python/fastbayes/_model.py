"""Gaussian classes and their priors."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from . import _core
from ._data import arguments as _arguments
from ._data import frames as _frames
from ._data import labels as _labels
from ._data.names import row_labels
from ._data.row_inputs import row_priors
from ._data.rows import Rows, rows_for
from ._data.small import Choices, small_indices, small_reals
from ._data.walk import RealQuery, Walk
from ._errors import FitWarning, warn
from ._geometry.factors import Factors, covariance_shape
from ._geometry.gaussian import Gaussian
from ._geometry.quadric import Quadric, log_of
from ._types import Array, CovarianceType, Data, Doubles, Label, Priors

GAP_CURE = ", or decide with a Rule that has missing='marginalize' or nodata=np.nan"


def _labels_of_means(means: Data, rows: Rows) -> list[Any] | None:
    """A frame's one column that is no feature, as grouping leaves it, or else its index."""
    if _frames.is_frame(means):
        others = [
            each
            for each in _frames.wrapped(means).iter_columns()
            if each.name not in (rows.columns or ())
        ]
        if len(others) == 1:
            return list(others[0].to_list())
    return row_labels(means)


class Model:
    """K classes over d features, each a Gaussian or a mixture, and their priors. Immutable.

    `means` is (K, d). `covariances` is (K, d, d), (K, d) or (K,) for the `covariance_type`
    "full", "diag" or "spherical", without the first axis if `shared`. Priors default to equal
    ones, and classes to 0 to K - 1.

    Methods take `X` with the features on its last axis, and keep its leading axes; a 1-D `X` is
    one row. Scores are float32 for float32 rows and float64 otherwise. `threads` limits the
    threads, and `progress` shows a bar. `priors`, where a method takes them, replace the model's
    for
    each row: an array (..., K) that broadcasts against those leading axes, or a frame or mapping by
    label.
    """

    __slots__ = ("__weakref__", "_classes", "_core", "_names")

    def __init__(
        self,
        means: Data,
        covariances: Data,
        *,
        covariance_type: CovarianceType = "full",
        shared: bool = False,
        priors: Priors = None,
        classes: Iterable[Label] | None = None,
        feature_names: Iterable[str] | None = None,
        ignored_features: Iterable[int | str] = (),
    ) -> None:
        structure = _arguments.structure(covariance_type, shared)
        if len(shape := _arguments.shape_of(means)) == 2 and all(shape):
            _core.check_model_size(structure, *shape)
        means = _arguments.doubles(means, "means")
        if means.ndim != 2 or means.size == 0:
            raise ValueError(
                f"means must have shape (classes, features), not {means.shape}; "
                "for one feature, write [[0], [1]]"
            )
        count, width = means.shape
        expected = covariance_shape(structure, count, width)
        if math.prod(shape := _arguments.shape_of(covariances)) <= math.prod(expected):
            covariances = _arguments.doubles(covariances, "covariances")
            shape = covariances.shape
        if shape != expected:
            raise ValueError(
                f"covariances have shape {shape}, but covariance_type="
                f"{covariance_type!r} with shared={shared} needs {expected} for {count} classes "
                f"of {width} features"
            )
        labels = _labels.list_to_core(range(count) if classes is None else classes, "classes")
        if len(labels) != count:
            raise ValueError(f"there are {len(labels)} classes for {count} means")
        names = _arguments.names_of(feature_names)
        shares = _arguments.priors_for(
            "uniform" if priors is None else priors, [label.value for label in labels]
        )
        ignored = _arguments.feature_indices(ignored_features, width, names)
        self._adopt(
            _core.Model(
                structure, width, means, covariances, shares, labels, names, ignored, (0, None)
            )
        )

    def _adopt(self, core: _core.Model) -> None:
        self._core = core
        self._classes = Choices(_labels.from_core(core.classes()))
        self._names = tuple(core.feature_names()) or None

    @classmethod
    def _from_core(cls, core: _core.Model) -> Self:
        model = cls.__new__(cls)
        model._adopt(core)
        return model

    def __getstate__(self) -> bytes:
        return _core.to_bytes(self._core)

    def __setstate__(self, state: bytes) -> None:
        self._adopt(_core.from_bytes(state, (0, None)))

    @property
    def classes(self) -> Array:
        """The labels, in the order of every per-class result."""
        return self._classes.labels

    @property
    def priors(self) -> Doubles:
        return self._core.priors()

    @property
    def means(self) -> Doubles:
        """(K, d). For a mixture, these and the covariances are the classes' own moments."""
        return self._core.means().reshape(-1, self.n_features)

    @property
    def covariances(self) -> Doubles:
        shape = covariance_shape(self._core.structure, len(self.classes), self.n_features)
        return self._core.covariances().reshape(shape)

    @property
    def covariance_type(self) -> CovarianceType:
        return _arguments.COVARIANCE_TYPES[self._core.structure.type]

    @property
    def shared(self) -> bool:
        return self._core.structure.shared

    @property
    def n_features(self) -> int:
        return self._core.n_features

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self._names

    @property
    def ignored_features(self) -> tuple[int, ...]:
        """The columns that rows still carry but that affect no score."""
        return tuple(self._core.ignored_features())

    @property
    def counts(self) -> Doubles | None:
        """Each class's sum of weights; None for known parameters."""
        counts = self._core.counts()
        return counts if counts.size else None

    @property
    def shrinkage(self) -> Doubles | None:
        """The shrinkage applied to each class; None for known parameters."""
        shrinkage = self._core.shrinkage()
        return shrinkage if shrinkage.size else None

    @property
    def components(self) -> "Model":
        """The plain model of all M Gaussians. Its priors are each class's times the component's
        share.
        """
        return Model._from_core(self._core.components())

    @property
    def component_classes(self) -> Array:
        """Each component's index in `classes`, shape (M,)."""
        return np.array(self._core.component_classes(), np.int64)

    @property
    def temperature(self) -> float:
        """T, where P(k | x) is in proportion to P(k) exp(biases[k]) p(x | k)^(1 / T)."""
        return self._core.temperature

    @property
    def biases(self) -> Doubles:
        """One for each class; zeros unless the model is calibrated."""
        return self._core.biases()

    @property
    def _is_calibrated(self) -> bool:
        return self.temperature != 1 or bool(self.biases.any())

    @property
    def _uncalibrated(self) -> "Model":
        return self.with_calibration(1) if self._is_calibrated else self

    def _log_offset(self, k: int) -> float:
        """What class k's discriminant has beside its tempered log-density."""
        return log_of(self.priors[k]) + float(self.biases[k])

    def __repr__(self) -> str:
        extras = f", components={len(self.component_classes)}" if self._core.is_mixture else ""
        if self._is_calibrated:
            extras += f", temperature={self.temperature:.4g}"
        return (
            f"Model(covariance_type={self.covariance_type!r}, shared={self.shared}, "
            f"n_features={self.n_features}, classes=[{_labels.spelled(self.classes)}]{extras})"
        )

    def grouped(self, groups: Mapping[Label, Iterable[Label]]) -> "Model":
        """The mixture {new class: [old classes]}, whose components are weighted by their priors.

        Each class must be in exactly one group. The new classes are in the mapping's order.
        """
        if not _arguments.is_mapping(groups):
            raise TypeError("groups must be a mapping {new class: [old classes]}")
        labels = _labels.list_to_core(list(groups.keys()), "groups")
        members = [
            _labels.list_to_core(old, f"the group {_labels.plain(new)!r}")
            for new, old in groups.items()
        ]
        return Model._from_core(self._core.grouped(list(zip(labels, members, strict=True))))

    def with_calibration(self, temperature: float, biases: Data = None) -> "Model":
        """With this calibration in place of any other. `biases` is a sequence or a mapping by
        label.

        It changes posteriors, discriminants and decisions, and no density, distance or p-value.
        """
        values = (
            np.empty(0)
            if biases is None
            else _arguments.for_each_class(biases, list(self.classes), "biases")
        )
        return Model._from_core(
            self._core.with_calibration(
                _arguments.real(temperature, "temperature"), values.tolist()
            )
        )

    def calibrated(
        self, X: Data, y: Data, sample_weight: Data = None, *, threads: int | None = None
    ) -> "Model":
        """With the temperature and biases of least log-loss on these rows, which must be held out.

        They are fitted under the rows' own class shares, so they still hold after `with_priors`.
        """
        rows = self._rows(X)
        codes, labels, weights = rows.targets(y, sample_weight)
        rows.pass_over(weights, stand_in=0)
        _arguments.warn_of_light_weights(weights, "the calibration stays near none at all")
        return Model._from_core(
            Walk(rows, threads).whole(
                lambda block, call: _core.calibrated(
                    self._core, block, codes, labels, weights, call
                )
            )
        )

    def with_priors(self, priors: Priors) -> "Model":
        """The same densities with other priors: "uniform", a sequence or a mapping by label."""
        return Model._from_core(
            self._core.with_priors(_arguments.priors_for(priors, list(self.classes)))
        )

    def with_means(
        self, means: Data, classes: Iterable[Label] | None = None, priors: Priors = None
    ) -> "Model":
        """Other means, shape (K, d), under this shared covariance, which is not factored again.

        Without `classes` there is a mean for each present class, and the priors stay. With them,
        the priors default to equal ones. The means count as known, so there are no `counts`.
        """
        rows = rows_for(Rows(means, self._names, name="means"), self._names, self.n_features)
        if len(rows.leading) != 1:
            raise ValueError(f"means must have shape (classes, features), not {rows.array.shape}")
        labels = _labels.list_to_core(classes, "classes")
        if labels and len(labels) != rows.count:
            raise ValueError(f"there are {len(labels)} classes for {rows.count} means")
        order = [label.value for label in labels] or list(self.classes)
        values = rows.whole().astype(np.float64)
        if (index := _labels_of_means(means, rows)) is not None:
            if set(index) != set(map(_labels.plain, order)):
                raise ValueError(
                    f"the rows of means are labelled {_labels.spelled(index)}, but the classes are "
                    f"{_labels.spelled(order)}; to take them as they stand, pass a plain array"
                )
            values = np.array(
                _arguments.in_order_of(dict(zip(index, values, strict=True)), order, "means")
            )
        shares = np.empty(0) if priors is None else _arguments.priors_for(priors, order)
        return Model._from_core(self._core.with_means(values, labels, shares))

    def marginal(self, features: Iterable[int | str]) -> "Model":
        """The model of these features alone, given by index or name, in this order."""
        columns = _arguments.feature_indices(features, self.n_features, self._names)
        return Model._from_core(self._core.marginal(columns, (0, None)))

    def gaussian(self, label: Label) -> Gaussian:
        """That class's distribution."""
        k = _labels.index_among(label, self.classes)
        return Gaussian._from_class(self._core, Factors(self._core).sole_component(k))

    def coefficients(self, label: Label) -> Quadric:
        """That class's discriminant, ln p(x | class) + ln P(class)."""
        k = _labels.index_among(label, self.classes)
        return Quadric(self._core, k, None, self._log_offset(k))

    def boundary(self, i: Label, j: Label) -> Quadric:
        """The discriminant of class i less that of class j: positive where i is more probable."""
        first, second = (_labels.index_among(label, self.classes) for label in (i, j))
        if first == second:
            raise ValueError("a boundary needs two different classes")
        return Quadric(
            self._core, first, second, self._log_offset(first) - self._log_offset(second)
        )

    def _rows(self, X: Data, mask_fill: float | None = None) -> Rows:
        return rows_for(X, self._names, self.n_features, mask_fill)

    def _walk(self, X: Data, threads: int | None, progress: bool) -> Walk:
        rows = self._rows(X)
        # Rows that were made elsewhere belong to a call that may take no Rule.
        if rows is not X:
            rows.gap_cure = GAP_CURE
        return Walk(rows, threads, progress)

    def _walk_given(self, X: Data, priors: Data, threads: int | None, progress: bool) -> Walk:
        rows = self._walk(X, threads, progress).rows
        return Walk(rows, threads, progress, (row_priors(priors, self.classes, rows), None))

    def _per_class(self, query: RealQuery, X: Data, threads: int | None, progress: bool) -> Array:
        count = len(self.classes)
        plain = threads is None and not progress
        scores = small_reals(query, X, self.n_features, count) if plain else None
        return self._walk(X, threads, progress).reals(query, count) if scores is None else scores

    def predict(
        self, X: Data, *, priors: Data = None, threads: int | None = None, progress: bool = False
    ) -> Any:
        """The label of each row's most probable class."""
        if priors is None and threads is None and not progress:
            answer = self._classes.small(self._core.predict_small, X)
            if answer is not None:
                return answer
        walk = self._walk_given(X, priors, threads, progress)
        return walk.labels(self._core.predict_index_given, self.classes)

    def predict_index(
        self,
        X: Data,
        out: Array | None = None,
        *,
        priors: Data = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Any:
        """Its index in `classes`: int64, or written into `out`, of any integer dtype that fits."""
        if out is None and priors is None and threads is None and not progress:
            answer = small_indices(self._core.predict_small, X)
            if answer is not None:
                return answer
        walk = self._walk_given(X, priors, threads, progress)
        return walk.indices(self._core.predict_index_given, len(self.classes), out)

    def predict_proba(
        self, X: Data, *, priors: Data = None, threads: int | None = None, progress: bool = False
    ) -> Array:
        """P(class | x), shape (n, K)."""
        if priors is None:
            return self._per_class(self._core.predict_proba, X, threads, progress)
        walk = self._walk_given(X, priors, threads, progress)
        return walk.reals(self._core.predict_proba_given, len(self.classes))

    def predict_log_proba(
        self, X: Data, *, priors: Data = None, threads: int | None = None, progress: bool = False
    ) -> Array:
        """ln P(class | x), shape (n, K). It is never clipped."""
        if priors is None:
            return self._per_class(self._core.predict_log_proba, X, threads, progress)
        walk = self._walk_given(X, priors, threads, progress)
        return walk.reals(self._core.predict_log_proba_given, len(self.classes))

    def top(
        self,
        X: Data,
        k: int,
        *,
        priors: Data = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> tuple[Array, Array]:
        """The indices of the k most probable classes, best first, and their posteriors; each (n,
        k).

        They are ranked by score, so the order holds where posteriors underflow to 0.
        """
        if (k := _arguments.count(k, "k")) > len(self.classes):
            raise ValueError(f"k is {k}, but the model has {len(self.classes)} classes")
        return self._walk_given(X, priors, threads, progress).pairs(partial(self._core.top, k), k)

    def log_density(self, X: Data, *, threads: int | None = None, progress: bool = False) -> Array:
        """ln p(x | class), shape (n, K)."""
        return self._per_class(self._core.log_density, X, threads, progress)

    def discriminants(
        self, X: Data, *, threads: int | None = None, progress: bool = False
    ) -> Array:
        """ln p(x | class) + ln P(class), or its calibrated form, with no term dropped; shape (n,
        K).
        """
        return self._per_class(self._core.discriminants, X, threads, progress)

    def log_evidence(self, X: Data, *, threads: int | None = None, progress: bool = False) -> Array:
        """ln p(x), shape (n,)."""
        return self._walk(X, threads, progress).reals(self._core.log_evidence)

    def mahalanobis(self, X: Data, *, threads: int | None = None, progress: bool = False) -> Array:
        """The Mahalanobis distance from each class's nearest component, shape (n, K)."""
        return self._per_class(self._core.mahalanobis, X, threads, progress)

    def squared_mahalanobis(
        self, X: Data, *, threads: int | None = None, progress: bool = False
    ) -> Array:
        """Its square, shape (n, K)."""
        return self._per_class(self._core.squared_mahalanobis, X, threads, progress)

    def p_values(self, X: Data, *, threads: int | None = None, progress: bool = False) -> Array:
        """The chance that a new row of each class lies further out than x; shape (n, K).

        By the chi-square law for known parameters, and for fitted ones by an F law that allows for
        their error and regularisers. Warns if there were too few rows for that to hold.
        """
        self._warn_of_doubtful_p_values()
        return self._per_class(self._core.p_values, X, threads, progress)

    def _warn_of_doubtful_p_values(self) -> None:
        if message := self._core.p_value_warning():
            warn(message, FitWarning)

    def nearest(
        self, X: Data, *, threads: int | None = None, progress: bool = False
    ) -> tuple[Any, Any]:
        """The index of the class at the least Mahalanobis distance, and that distance."""
        return self._walk(X, threads, progress).pairs(self._core.nearest)

    def log_likelihood_ratio(
        self, X: Data, i: Label, j: Label, *, threads: int | None = None, progress: bool = False
    ) -> Array:
        """ln p(x | i) - ln p(x | j) for the classes with these labels, shape (n,)."""
        query = partial(
            self._core.log_likelihood_ratio, _labels.to_core(i, "i"), _labels.to_core(j, "j")
        )
        return self._walk(X, threads, progress).reals(query)

    def transform(
        self,
        X: Data,
        n_components: int | None = None,
        *,
        threads: int | None = None,
        progress: bool = False,
    ) -> Array:
        """Coordinates on Fisher's discriminant axes, shape (n, n_components).

        There are min(K - 1, features in use) axes, the most separating first. They are centred on
        the prior-weighted mean, and have unit pooled variance.
        """
        most = self._core.axis_count
        count = most if n_components is None else _arguments.count(n_components, "n_components")
        if not 0 < count <= most:
            raise ValueError(
                f"n_components is {count}, but this model has {most} discriminant axes: "
                "the classes less one, or the features in use if those are fewer"
            )
        return self._walk(X, threads, progress).reals(partial(self._core.transform, count), count)


def check_two_classes(model: Model, what: str) -> None:
    _arguments.instance(model, Model, "model")
    if len(model.classes) != 2:
        raise ValueError(
            f"{what} is for two classes, but the model has {len(model.classes)} "
            f"({_labels.spelled(model.classes)})"
        )
