"""`Model`, which holds Gaussian classes and their priors, and scores rows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._data import arguments as _arguments
from ._data import labels as _labels
from ._data.column_table import column_table
from ._data.levels import Levels
from ._data.means import means_in_order
from ._data.options import ENCODINGS
from ._data.raw_rows import RawRows
from ._data.row_inputs import row_priors
from ._data.rows import Rows, rows_for
from ._data.small import answer_at_once
from ._data.table import Table
from ._data.walk import Walk
from ._errors import FitWarning, warn
from ._geometry.factors import Factors, check_not_encoded, covariance_shape
from ._geometry.gaussian import Gaussian
from ._geometry.quadric import Quadric, log_of
from ._types import (
    Array,
    CovarianceType,
    Data,
    DataFrame,
    Doubles,
    Encoding,
    Features,
    Label,
    Priors,
    RowPriors,
)

GAP_CURE = ", or decide with a Rule that has missing='marginalize' or nodata=np.nan"


# A level with fewer rows than this gives away a noticeable part of each one's label.
_LEAST_ROWS_OF_A_COMMON_LEVEL = 100


class _Queries:
    """A model's queries. They are made once, since making one takes as long as a decision."""

    def __init__(self, core: _core.Model, classes: Array) -> None:
        self.make = make = _core.ModelQueries(core)
        self.predict_index = make.predict_index()
        self.predict = self.predict_index.labelled(classes)
        self.predict_proba = make.predict_proba()
        self.predict_log_proba = make.predict_log_proba()
        self.log_density = make.log_density()
        self.discriminants = make.discriminants()
        self.log_evidence = make.log_evidence()
        self.mahalanobis = make.mahalanobis()
        self.squared_mahalanobis = make.squared_mahalanobis()
        self.p_values = make.p_values()
        self.nearest = make.nearest()
        self.encode = make.encode()
        self._last_explaining: tuple[tuple[Any, ...], _core.Query] | None = None

    def explaining(self, a: Label, b: Label) -> _core.Query:
        """Returns the query for two classes. The latest is kept, since a server repeats a pair."""
        key, last = (type(a), type(b), a, b), self._last_explaining
        if last is None or last[0] != key:
            query = self.make.explain(_labels.to_core(a, "a"), _labels.to_core(b, "b"))
            self._last_explaining = last = key, query
        return last[1]


class Model:
    """Classes, each a Gaussian or a mixture of Gaussians, and their prior probabilities.

    `fit` and `tune` estimate a model from data; this constructor takes known parameters. A model is
    immutable, and threads may share it. Its scores are float32 for float32 rows, and float64
    otherwise.

    A model with an `encoding` takes raw rows, which may hold text. They may also hold NaN if the
    training table had a missing value, or a category other than booleans. Its features, means and
    covariances are those of the raw columns. Its densities, distances and p-values are those of the
    encoded features.

    Parameters
    ----------
    means : array-like of shape (n_classes, n_features)
        Each class's mean.
    covariances : array-like
        Of shape (n_classes, n_features, n_features) for "full", (n_classes, n_features) for "diag"
        or (n_classes,) for "spherical". If `shared`, leave out the first axis.
    covariance_type : {"full", "diag", "spherical"}, default "full"
        A full matrix, a variance for each feature, or one variance for all features.
    shared : bool, default False
        One covariance for all classes. With "full", that is LDA in place of QDA.
    priors : "uniform", sequence or mapping by label, optional
        The classes' prior probabilities. The default is equal ones.
    classes : iterable of labels, optional
        The default is 0 to n_classes - 1.
    feature_names : iterable of str, optional
        The names by which a data frame's columns are matched.
    ignored_features : iterable of int or str, optional
        Columns that rows still have but that affect no score.

    Raises
    ------
    SingularCovarianceError
        If a covariance is not positive definite.
    ValueError
        If the shapes disagree, or the priors are negative or do not sum to 1.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> model.predict([[1], [3]]).tolist()
    ['a', 'b']
    """

    __slots__ = ("__weakref__", "_classes", "_core", "_encoded", "_levels", "_names", "_queries")

    def __init__(
        self,
        means: ArrayLike | DataFrame,
        covariances: ArrayLike,
        *,
        covariance_type: CovarianceType = "full",
        shared: bool = False,
        priors: Priors | None = None,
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
            values = _arguments.doubles(covariances, "covariances")
            shape = values.shape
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
                structure,
                width,
                means,
                values,
                shares,
                labels,
                names,
                ignored,
                _arguments.ALL_THREADS,
            )
        )

    def _adopt(self, core: _core.Model) -> None:
        self._core = core
        self._classes = _labels.from_core(core.classes())
        self._queries = _Queries(core, self._classes)
        self._names = tuple(core.feature_names()) or None
        self._levels = Levels(column.levels for column in _core.column_maps(core))
        self._encoded: Model | None = None

    @classmethod
    def _from_core(cls, core: _core.Model) -> Self:
        model = cls.__new__(cls)
        model._adopt(core)
        return model

    def __getstate__(self) -> bytes:
        return _core.to_bytes(self._core)

    def __setstate__(self, state: bytes) -> None:
        self._adopt(_core.from_bytes(state, _arguments.ALL_THREADS))

    @property
    def classes(self) -> Array:
        """The labels, shape (n_classes,). Every per-class result is in this order."""
        return self._classes

    @property
    def priors(self) -> Doubles:
        """The classes' prior probabilities, shape (n_classes,)."""
        return self._core.priors()

    @property
    def means(self) -> Doubles:
        """Each class's mean, shape (n_classes, n_features). For a mixture, its overall mean.

        Under an encoding these are the means of the raw columns, where a text level counts as its
        place in `levels`. Refinement does not change them; `components` has the means of the
        Gaussians that decide.
        """
        return self._core.means().reshape(-1, self.n_features)

    @property
    def covariances(self) -> Doubles:
        """The covariances, in the shape that the constructor takes.

        A class that is a mixture has its overall covariance. Under an encoding these are the
        covariances of the raw columns, without pooling or shrinkage.
        """
        shape = covariance_shape(self._core.structure, len(self.classes), self.n_features)
        return self._core.covariances().reshape(shape)

    @property
    def _variances(self) -> Doubles:
        """Each class's variance of each feature, in the shape of `means`."""
        variances = self.covariances
        if self.covariance_type == "full":
            variances = np.diagonal(variances, axis1=-2, axis2=-1)
        elif self.covariance_type == "spherical":
            variances = variances[..., None]
        return np.broadcast_to(variances, self.means.shape)

    @property
    def covariance_type(self) -> CovarianceType:
        """The form of the covariances: "full", "diag" or "spherical"."""
        return _arguments.COVARIANCE_TYPES[self._core.structure.type]

    @property
    def shared(self) -> bool:
        """Whether all classes have one covariance."""
        return self._core.structure.shared

    @property
    def n_features(self) -> int:
        """The number of columns that rows must have, ignored ones included."""
        return self._core.n_features

    @property
    def n_parameters(self) -> int:
        """How many numbers are read to decide a row, with those of an encoding.

        The work for a row, and the tables of an export, are in proportion to it.
        """
        return self._core.n_parameters

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names by which a data frame's columns are matched, or None."""
        return self._names

    @property
    def ignored_features(self) -> tuple[int, ...]:
        """The indices of the columns that rows still have but that affect no score."""
        return tuple(self._core.ignored_features())

    @property
    def encoding(self) -> Encoding | None:
        """How raw columns become Gaussian features: "linear", "ranks", "curves" or None."""
        code = self._core.encoding
        return None if code is None else ENCODINGS[code]

    @property
    def levels(self) -> dict[Any, tuple[Any, ...]]:
        """The levels of each category, by its name, or by its place if features have no names.

        In an array of numbers, give a text level as its place in this tuple, or as -1 if it is
        unseen. Give a numeric or boolean level as itself.
        """
        keys = self._names or range(self.n_features)
        return {key: own for key, own in zip(keys, self._levels.of_columns, strict=False) if own}

    @property
    def encoded(self) -> Model:
        """The model over the features that `encode` gives. Without an encoding, it is this one."""
        if self.encoding is None:
            return self
        if self._encoded is None:
            self._encoded = Model._from_core(self._core.encoded())
        return self._encoded

    @property
    def _for_outliers(self) -> Model:
        """The model whose distances a rule compares with its limit for outliers."""
        return self if self.encoding is None else Model._from_core(self._core.outlier_model())

    @property
    def counts(self) -> Doubles | None:
        """Each class's number of training rows, or sum of weights. None for known parameters."""
        counts = self._core.counts()
        return counts if counts.size else None

    @property
    def shrinkage(self) -> Doubles | None:
        """The shrinkage that each class's covariance got. None for known parameters."""
        shrinkage = self._core.shrinkage()
        return shrinkage if shrinkage.size else None

    @property
    def components(self) -> Model:
        """A model with one class for each Gaussian of the mixtures.

        Each one's prior is its class's prior times its share of that class.
        """
        return Model._from_core(self._core.components())

    @property
    def component_classes(self) -> Array:
        """For each of the `components`, the index of its class in `classes`."""
        return np.array(self._core.component_classes(), np.int64)

    @property
    def temperature(self) -> float:
        """The calibration's temperature, which is 1 without calibration.

        It is T in P(k | x) ∝ P(k) exp(biases[k]) p(x | k)^(1 / T).
        """
        return self._core.temperature

    @property
    def biases(self) -> Doubles:
        """What calibration adds to each class's log-posterior. Zeros without calibration."""
        return self._core.biases()

    @property
    def refinement(self) -> float | None:
        """The strength with which the model was `refined`, or None if it was not."""
        return self._core.refinement

    @property
    def _is_calibrated(self) -> bool:
        return self.temperature != 1 or bool(self.biases.any())

    @property
    def _uncalibrated(self) -> Model:
        return self.with_calibration(1) if self._is_calibrated else self

    def _log_offset(self, k: int) -> float:
        """Returns what class k's discriminant adds to its log-density over the temperature."""
        return log_of(self.priors[k]) + float(self.biases[k])

    def __repr__(self) -> str:
        if self.encoding is None:
            return self._heading
        return column_table(self._core, self._heading).text()

    @property
    def _heading(self) -> str:
        extras = f", components={len(self.component_classes)}" if self._core.is_mixture else ""
        if self.encoding is not None:
            extras += f", encoding={self.encoding!r}"
        if self.refinement is not None:
            extras += f", refinement={self.refinement:.4g}"
        if self._is_calibrated:
            extras += f", temperature={self.temperature:.4g}"
        return (
            f"Model(covariance_type={self.covariance_type!r}, shared={self.shared}, "
            f"n_features={self.n_features}, classes=[{_labels.spelled(self.classes)}]{extras})"
        )

    def _repr_html_(self) -> str:
        columns: list[tuple[str, Array | None]] = [
            ("prior", self.priors),
            ("rows", self.counts),
            ("shrinkage", self.shrinkage),
        ]
        if self._core.is_mixture:
            columns.append(("components", np.bincount(self.component_classes)))
        if self._is_calibrated:
            columns.append(("bias", self.biases))
        facts = [(name, values) for name, values in columns if values is not None]
        names = self._names or range(self.n_features)
        categories = self.levels
        facts += [
            (f"mean of {name}", means)
            for name, means in zip(names, self.means.T, strict=True)
            if name not in categories
        ]
        of_classes = Table(
            "class",
            self.classes,
            [name for name, _ in facts],
            lambda k, j: f"{facts[j][1][k]:.6g}",
            caption=self._heading,
        ).html()
        return of_classes + (column_table(self._core).html() if self.encoding else "")

    def grouped(self, groups: Mapping[Label, Iterable[Label]]) -> Model:
        """Merge classes into mixtures, whose components are weighted by their priors.

        Parameters
        ----------
        groups : mapping {new class: [old classes]}
            The new classes are in this order.

        Returns
        -------
        Model
            The mixture.

        Raises
        ------
        ValueError
            If a class is not in exactly one group, or if the model is calibrated. Group the classes
            before you calibrate.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4], [8]], [[1]], shared=True)
        >>> model.grouped({"edge": [0, 2], "middle": [1]}).predict([[0], [4], [8]]).tolist()
        ['edge', 'middle', 'edge']
        """
        if not _arguments.is_mapping(groups):
            raise TypeError("groups must be a mapping {new class: [old classes]}")
        labels = _labels.list_to_core(list(groups.keys()), "groups")
        members = [
            _labels.list_to_core(old, f"the group {_labels.plain(new)!r}")
            for new, old in groups.items()
        ]
        return Model._from_core(self._core.grouped(list(zip(labels, members, strict=True))))

    def with_calibration(
        self, temperature: float, biases: ArrayLike | Mapping[Any, float] | None = None
    ) -> Model:
        """Set the temperature and biases, in place of any earlier calibration.

        That changes posteriors, discriminants and decisions, but no density, distance or p-value.
        A refined model relies on its biases, so pass `model.biases` to keep them, or call
        `calibrated` to fit new ones.

        Parameters
        ----------
        temperature : float
            Log-densities are divided by it, so a value above 1 makes posteriors less sure.
        biases : sequence or mapping by label, optional
            Added to each class's log-posterior. The default is zeros.

        Returns
        -------
        Model
            A new model.

        Raises
        ------
        ValueError
            If the temperature is not between 1e-12 and 1e12, or a class lacks a finite bias.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.with_calibration(4).predict_proba([1]).round(3).tolist()
        [0.731, 0.269]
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
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        threads: int | None = None,
    ) -> Model:
        """Fit the temperature and biases of least log-loss on held-out rows.

        The model must not have been fitted to these rows. The calibration is fitted under the rows'
        own class shares, so it still holds after `with_priors`.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        y : array-like of shape (...)
            Each row's label: integers, text, booleans or whole-number floats.
        sample_weight : array-like of shape (...), optional
            Frequency weights: 2 counts a row twice, and 0 leaves it out.
        threads : int, optional
            The most threads to use. The default is all.

        Returns
        -------
        Model
            A new model.

        Raises
        ------
        TypeError
            If X is sparse or has text in a column of numbers, or the labels are of mixed kinds.
        ValueError
            If X has the wrong features or holds NaN or infinity, or a label is not a class.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> X, y = [[0], [1], [3], [1], [3], [4]], ["a", "a", "a", "b", "b", "b"]
        >>> model.calibrated(X, y).temperature > 1
        True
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

    def refined(
        self,
        X: Features,
        y: ArrayLike,
        strength: float,
        sample_weight: ArrayLike | None = None,
        *,
        threads: int | None = None,
        progress: bool = False,
    ) -> Model:
        """Move the Gaussians to fit the borders between the classes, and not their shapes.

        It lowers the log-loss of these rows, under their own class shares and the model's
        temperature. The result has the same size and speed, and the same `means` and `covariances`,
        but other biases. Its densities and distances are those of the moved Gaussians, so its
        p-values flag too many rows, and warn; find outliers with `outlier_distance` instead.
        `tune` refines where that helps, and chooses the strength.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            Rows of every class, usually those that the model was fitted to.
        y : array-like of shape (...)
            Each row's label: integers, text, booleans or whole-number floats.
        strength : float from 1e-6 to 1e15
            The strength of the penalty on the move, so a smaller one moves the Gaussians further.
            The useful ones are from about 4096 down to 0.25.
        sample_weight : array-like of shape (...), optional
            Frequency weights: 2 counts a row twice, and 0 leaves it out.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        Model
            A new model.

        Raises
        ------
        TypeError
            If X is sparse or has text in a column of numbers, or the labels are of mixed kinds.
        ValueError
            If X has the wrong features or holds NaN or infinity, a label is not a class, a class
            has no rows, or the strength is out of range.

        Warns
        -----
        FitWarning
            If the model's encoding may have learned these very rows' labels from rare levels.

        Examples
        --------
        >>> import fastbayes as fb
        >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [30]] * 20, [0, 0, 0, 0, 1, 1, 1, 1] * 20
        >>> model = fb.fit(X, y, shared=True)
        >>> model.predict([[6]]).tolist(), model.refined(X, y, 1).predict([[6]]).tolist()
        ([0], [1])
        """
        _core.check_strength(strength := _arguments.real(strength, "strength"))
        rows = self._rows(X)
        codes, labels, weights = rows.targets(y, sample_weight)
        rows.pass_over(weights, stand_in=0)
        _arguments.warn_of_light_weights(weights, "refinement changes little")
        self._warn_of_rare_levels(weights.sum() if len(weights) else len(codes))
        return Model._from_core(
            Walk(rows, threads, progress).whole(
                lambda block, call: _core.refined(
                    self._core, block, codes, labels, weights, strength, call
                )
            )
        )

    def _warn_of_rare_levels(self, weight: float) -> None:
        """Warns of refining on the rows from whose labels the encoding learned rare levels.

        Rows whose total `weight` is that of the training rows are taken to be those rows.
        """
        if self.counts is None or not np.isclose(weight, self.counts.sum()):
            return
        most = max(len(self.classes), 2, weight / _LEAST_ROWS_OF_A_COMMON_LEVEL)
        if rare := [name for name, own in self.levels.items() if len(own) > most]:
            warn(
                f"the encoding learned the rare levels of {_labels.spelled(rare)} from the labels "
                "of the training rows, so refining on those rows trusts them too much; pass "
                "refinement to fit, which encodes each row without its own label",
                FitWarning,
            )

    def with_priors(self, priors: Priors) -> Model:
        """Change the priors, without a refit.

        Parameters
        ----------
        priors : "uniform", sequence or mapping by label
            The new prior probabilities.

        Returns
        -------
        Model
            A new model with the same densities.

        Raises
        ------
        ValueError
            Unless there is one for each class, none is negative, and they sum to 1.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.with_priors({"a": 0.9, "b": 0.1}).predict_proba([2]).round(3).tolist()
        [0.9, 0.1]
        """
        return Model._from_core(
            self._core.with_priors(_arguments.priors_for(priors, list(self.classes)))
        )

    def with_means(
        self,
        means: ArrayLike | DataFrame,
        classes: Iterable[Label] | None = None,
        priors: Priors | None = None,
    ) -> Model:
        """Put other means under this model's shared covariance, without factoring it again.

        Parameters
        ----------
        means : array-like or data frame of shape (n_classes, n_features)
            The new means. They count as known parameters, so the result has no `counts`.
        classes : iterable of labels, optional
            Their labels. The default is the present classes.
        priors : "uniform", sequence or mapping by label, optional
            The default is the present priors or, with `classes`, equal ones.

        Returns
        -------
        Model
            A new model.

        Raises
        ------
        ValueError
            If the covariance is not shared, the model is a mixture, is refined or has an encoding,
            or the shapes disagree.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.with_means([[0], [4], [9]], ["a", "b", "c"]).predict([[8]]).tolist()
        ['c']
        """
        check_not_encoded(self._core, "with_means")
        rows = rows_for(Rows(means, self._names, name="means"), self._names, self.n_features)
        if len(rows.leading) != 1:
            raise ValueError(f"means must have shape (classes, features), not {rows.array.shape}")
        labels = _labels.list_to_core(classes, "classes")
        if labels and len(labels) != rows.count:
            raise ValueError(f"there are {len(labels)} classes for {rows.count} means")
        order = [label.value for label in labels] or list(self.classes)
        values = means_in_order(means, rows, order)
        shares = np.empty(0) if priors is None else _arguments.priors_for(priors, order)
        return Model._from_core(self._core.with_means(values, labels, shares))

    def marginal(self, features: Iterable[int | str]) -> Model:
        """The model of some of the features, with the others integrated out.

        Parameters
        ----------
        features : iterable of int or str
            The features to keep, by index or name, in the order wanted.

        Returns
        -------
        Model
            A new model.

        Raises
        ------
        ValueError
            If a feature is unknown or repeated.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0, 1], [4, 5]], [1, 1], covariance_type="spherical")
        >>> model.marginal([1]).means.tolist()
        [[1.0], [5.0]]
        """
        columns = _arguments.feature_indices(features, self.n_features, self._names)
        return Model._from_core(self._core.marginal(columns, _arguments.ALL_THREADS))

    def gaussian(self, label: Label) -> Gaussian:
        """One class's distribution.

        Parameters
        ----------
        label : label
            A class's label.

        Returns
        -------
        Gaussian
            The density p(x | class).

        Raises
        ------
        ValueError
            If the label is not a class, the class is a mixture, or the model has an encoding.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.gaussian("b").mean.tolist()
        [4.0]
        """
        k = _labels.index_among(label, self.classes)
        check_not_encoded(self._core, "a class's Gaussian")
        return Gaussian._from_class(self._core, Factors(self._core).sole_component(k))

    def coefficients(self, label: Label) -> Quadric:
        """One class's discriminant, ln p(x | class) + ln P(class), as a polynomial in x.

        Parameters
        ----------
        label : label
            A class's label.

        Returns
        -------
        Quadric
            The polynomial, with any calibration.

        Raises
        ------
        ValueError
            If the label is not a class, the class is a mixture, or the model has an encoding.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.coefficients("b").linear.tolist()
        [4.0]
        """
        k = _labels.index_among(label, self.classes)
        return Quadric(self._core, k, None, self._log_offset(k))

    def boundary(self, i: Label, j: Label) -> Quadric:
        """The decision surface between two classes.

        Parameters
        ----------
        i, j : label
            Two classes' labels.

        Returns
        -------
        Quadric
            The log-odds of i against j, which is 0 on the surface.

        Raises
        ------
        ValueError
            If the labels are equal or are not classes, either class is a mixture, or the model has
            an encoding.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.boundary("a", "b").roots().tolist()
        [2.0]
        """
        first, second = (_labels.index_among(label, self.classes) for label in (i, j))
        if first == second:
            raise ValueError("a boundary needs two different classes")
        return Quadric(
            self._core, first, second, self._log_offset(first) - self._log_offset(second)
        )

    def _rows(self, X: Data, mask_fill: float | None = None) -> Rows:
        """Reads X for this model, as raw rows if it has an encoding."""
        given = X
        if self.encoding is not None and not isinstance(X, Rows):
            X = RawRows(
                X,
                self._names,
                math.nan if mask_fill is None and self._core.takes_gaps else mask_fill,
            )
            X.match(self._core, self._levels)
        rows = rows_for(X, self._names, self.n_features, mask_fill)
        if rows.cube and rows is not given:
            rows.cube.check_unpacked_suit(self.means)
        return rows

    def _answer(
        self,
        query: _core.Query,
        X: Data,
        threads: int | None,
        progress: bool,
        priors: Data = None,
        out: Array | None = None,
    ) -> Any:
        """Answers a query at once if the input is small and plain, and else by a Walk."""
        if not progress and out is None:
            answer = answer_at_once(query, X, self._names, threads, priors, None)
            if answer is not None:
                return answer
        rows = self._rows(X)
        # An X that is `Rows` already comes from another call, which may take no Rule as a cure.
        if rows is not X:
            rows.gap_cure = GAP_CURE
        walk = Walk(rows, threads, progress, row_priors(priors, self.classes, rows))
        return walk.answer(query, len(self.classes), out)

    def encode(self, X: Features, *, threads: int | None = None, progress: bool = False) -> Array:
        """The features that the Gaussians are over. Without an encoding, they are X's own numbers.

        `encoded.predict_proba(encode(X))` is `predict_proba(X)`.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., encoded.n_features)
            The features, in the order of `encoded.feature_names`.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds infinity or a NaN that the model does not take.

        Examples
        --------
        >>> import fastbayes as fb
        >>> X, y = [["own"], ["own"], ["rent"], ["rent"]], ["a", "b", "a", "b"]
        >>> fb.fit(X, y, encoding="ranks").encode([["own"], ["rent"], [None]]).tolist()
        [[-1.0], [1.0], [0.0]]
        """
        result: Array = self._answer(self._queries.encode, X, threads, progress)
        return result

    def predict(
        self,
        X: Features,
        *,
        priors: RowPriors | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Any:
        """Each row's most probable class.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        priors : array-like, data frame or mapping of shape (..., n_classes), optional
            Each row's own priors, in place of the model's. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (...)
            Labels, or one label for a 1-D X. Ties go to the first class.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features or holds NaN or infinity, or a row's priors are invalid.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.predict([[1], [3]]).tolist()
        ['a', 'b']
        """
        return self._answer(self._queries.predict, X, threads, progress, priors)

    def predict_index(
        self,
        X: Features,
        out: Array | None = None,
        *,
        priors: RowPriors | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Any:
        """The index in `classes` of each row's most probable class.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        out : integer ndarray of shape (...), optional
            Where to write the result. Any dtype that holds the indices will do.
        priors : array-like, data frame or mapping of shape (..., n_classes), optional
            Each row's own priors, in place of the model's. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (...)
            `out`, or int64 indices.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features or holds NaN or infinity, or a row's priors are invalid.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.predict_index([[1], [3]]).tolist()
        [0, 1]
        """
        return self._answer(self._queries.predict_index, X, threads, progress, priors, out)

    def predict_proba(
        self,
        X: Features,
        *,
        priors: RowPriors | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Array:
        """The posterior probability of each class, P(class | x).

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        priors : array-like, data frame or mapping of shape (..., n_classes), optional
            Each row's own priors, in place of the model's. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., n_classes)
            Probabilities, in the order of `classes`.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features or holds NaN or infinity, or a row's priors are invalid.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.predict_proba([[1], [2]]).round(3).tolist()
        [[0.982, 0.018], [0.5, 0.5]]
        """
        result: Array = self._answer(self._queries.predict_proba, X, threads, progress, priors)
        return result

    def predict_log_proba(
        self,
        X: Features,
        *,
        priors: RowPriors | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Array:
        """The log-posterior of each class, which stays accurate where the posterior underflows.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        priors : array-like, data frame or mapping of shape (..., n_classes), optional
            Each row's own priors, in place of the model's. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., n_classes)
            ln P(class | x), in the order of `classes`.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features or holds NaN or infinity, or a row's priors are invalid.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.predict_log_proba([1002]).round().tolist()
        [-4000.0, 0.0]
        """
        result: Array = self._answer(self._queries.predict_log_proba, X, threads, progress, priors)
        return result

    def top(
        self,
        X: Features,
        k: int,
        *,
        priors: RowPriors | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> tuple[Array, Array]:
        """Each row's k most probable classes, best first.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        k : int
            How many classes to return.
        priors : array-like, data frame or mapping of shape (..., n_classes), optional
            Each row's own priors, in place of the model's. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        indices : ndarray of shape (..., k)
            Indices in `classes`. Their order holds even where posteriors underflow to 0.
        posteriors : ndarray of shape (..., k)
            Those classes' posterior probabilities.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If k exceeds the number of classes, or X or the priors are invalid.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> indices, posteriors = model.top([3], 2)
        >>> indices.tolist(), posteriors.round(3).tolist()
        ([1, 0], [0.982, 0.018])
        """
        if (k := _arguments.count(k, "k")) > len(self.classes):
            raise ValueError(f"k is {k}, but the model has {len(self.classes)} classes")
        query = self._queries.make.top(k)
        result: tuple[Array, Array] = self._answer(query, X, threads, progress, priors)
        return result

    def log_density(
        self, X: Features, *, threads: int | None = None, progress: bool = False
    ) -> Array:
        """The log-likelihood of each row under each class, ln p(x | class).

        Under an encoding, this is measured on the encoded features.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., n_classes)
            Log-densities, in the order of `classes`.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.log_density([0]).round(3).tolist()
        [-0.919, -8.919]
        """
        result: Array = self._answer(self._queries.log_density, X, threads, progress)
        return result

    def discriminants(
        self, X: Features, *, threads: int | None = None, progress: bool = False
    ) -> Array:
        """Each class's discriminant, ln p(x | class) + ln P(class), with no constant dropped.

        Under an encoding, the density is that of the encoded features.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., n_classes)
            The discriminants, with any calibration. The most probable class has the greatest.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.discriminants([0]).round(3).tolist()
        [-1.612, -9.612]
        """
        result: Array = self._answer(self._queries.discriminants, X, threads, progress)
        return result

    def log_evidence(
        self, X: Features, *, threads: int | None = None, progress: bool = False
    ) -> Array:
        """The log-density of each row over all classes, ln p(x).

        Under an encoding, this is measured on the encoded features.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (...)
            The logarithm of the prior-weighted sum of the classes' densities.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.log_evidence([[2]]).round(3).tolist()
        [-2.919]
        """
        result: Array = self._answer(self._queries.log_evidence, X, threads, progress)
        return result

    def mahalanobis(
        self, X: Features, *, threads: int | None = None, progress: bool = False
    ) -> Array:
        """The Mahalanobis distance of each row from each class's mean.

        Under an encoding, this is measured on the encoded features.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., n_classes)
            Distances. For a class that is a mixture, the nearest component counts.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.mahalanobis([1]).tolist()
        [1.0, 3.0]
        """
        result: Array = self._answer(self._queries.mahalanobis, X, threads, progress)
        return result

    def squared_mahalanobis(
        self, X: Features, *, threads: int | None = None, progress: bool = False
    ) -> Array:
        """The squared Mahalanobis distance, (x - m)' S⁻¹ (x - m), from each class's mean.

        Under an encoding, this is measured on the encoded features.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., n_classes)
            Squared distances. For a class that is a mixture, the nearest component counts.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.squared_mahalanobis([1]).tolist()
        [1.0, 9.0]
        """
        result: Array = self._answer(self._queries.squared_mahalanobis, X, threads, progress)
        return result

    def p_values(self, X: Features, *, threads: int | None = None, progress: bool = False) -> Array:
        """For each class, the chance that a new row of it lies further from its mean than x.

        Known parameters use the chi-square distribution. Fitted ones use an F distribution, which
        allows for the error of the estimates and for shrinkage and pooling. Under an encoding the
        p-values are those of the encoded features, so use a `Rule` to find outliers.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., n_classes)
            P-values. A row for which all are small is an outlier.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds NaN or infinity.

        Warns
        -----
        FitWarning
            If the model was refined, or fitted to too few rows, so that the p-values do not hold.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.p_values([1.96]).round(3).tolist()
        [0.05, 0.041]
        """
        self._warn_of_doubtful_p_values()
        result: Array = self._answer(self._queries.p_values, X, threads, progress)
        return result

    def _warn_of_doubtful_p_values(self) -> None:
        if message := self._core.p_value_warning():
            warn(message, FitWarning)

    def nearest(
        self, X: Features, *, threads: int | None = None, progress: bool = False
    ) -> tuple[Any, Any]:
        """The class at the least Mahalanobis distance from each row, whatever the priors.

        Under an encoding, the distance is that of the encoded features.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        indices : ndarray of shape (...)
            Indices in `classes`.
        distances : ndarray of shape (...)
            The distances from those classes.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> indices, distances = model.nearest([[1], [6]])
        >>> indices.tolist(), distances.tolist()
        ([0, 1], [1.0, 2.0])
        """
        result: tuple[Any, Any] = self._answer(self._queries.nearest, X, threads, progress)
        return result

    def log_likelihood_ratio(
        self,
        X: Features,
        i: Label,
        j: Label,
        *,
        threads: int | None = None,
        progress: bool = False,
    ) -> Array:
        """The log-likelihood ratio of two classes, ln p(x | i) - ln p(x | j).

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        i, j : label
            Two classes' labels.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (...)
            Positive where a row favours class i. Priors and calibration play no part.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If a label is not a class, or X has the wrong features or holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.log_likelihood_ratio([[1], [3]], "a", "b").tolist()
        [4.0, -4.0]
        """
        first, second = _labels.to_core(i, "i"), _labels.to_core(j, "j")
        query = self._queries.make.log_likelihood_ratio(first, second)
        result: Array = self._answer(query, X, threads, progress)
        return result

    def explain(
        self,
        X: Features,
        a: Label,
        b: Label,
        *,
        threads: int | None = None,
        progress: bool = False,
    ) -> Array:
        """Each column's share of a row's log-odds, ln P(a | x) - ln P(b | x).

        A row's shares add up to its log-odds less one constant, the log-odds of the prior-weighted
        mean row. They do not depend on the order of the columns. For single Gaussians they are the
        Shapley values against that mean row. Under an encoding the mean is that of the encoded
        features, and a column's share is the sum over all its features, even where its value is
        missing.

        The shares describe the model, and not causes: correlated columns split their evidence.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        a, b : label
            Two classes' labels.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., n_features)
            The shares, in the order of the model's features. A share is positive where it favours
            class a.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If a label is not a class, or X has the wrong features, or holds infinity, a NaN that
            the model does not take, or a value so large that the shares overflow.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0, 0], [4, 1]], [[1, 0], [0, 1]], shared=True, classes=["a", "b"])
        >>> model.explain([1, 2.5], "a", "b").tolist()
        [4.0, -2.0]
        """
        result: Array = self._answer(self._queries.explaining(a, b), X, threads, progress)
        return result

    def transform(
        self,
        X: Features,
        n_components: int | None = None,
        *,
        threads: int | None = None,
        progress: bool = False,
    ) -> Array:
        """Project rows on Fisher's discriminant axes, the most separating first.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        n_components : int, optional
            The number of axes. The default is all: n_classes - 1, or the number of features in use
            if that is less.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., n_components)
            Coordinates, centred on the prior-weighted mean and of unit pooled variance. The first
            class is on the negative side.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If there are not that many axes, or X has the wrong features or holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> model.transform([[0], [5]]).tolist()
        [[-2.0], [3.0]]
        """
        most = self._core.axis_count
        count = most if n_components is None else _arguments.count(n_components, "n_components")
        if not 0 < count <= most:
            raise ValueError(
                f"n_components is {count}, but this model has {most} discriminant axes: "
                "the classes less one, or the features in use if those are fewer"
            )
        result: Array = self._answer(self._queries.make.transform(count), X, threads, progress)
        return result


def warn_if_refined(model: Model) -> None:
    """Warns of a refined model, for analysis that takes its own Gaussians to be the truth."""
    if model.refinement is not None:
        warn(
            "this model was refined, so its Gaussians overstate how far apart the classes are, and "
            "errors that are worked out from them alone may be far too low; pass held-out rows, as "
            "to evaluate or as data, or use refinement=None",
            FitWarning,
        )


def check_two_classes(model: Model, what: str) -> None:
    _arguments.instance(model, Model, "model")
    if len(model.classes) != 2:
        raise ValueError(
            f"{what} is for two classes, but the model has {len(model.classes)} "
            f"({_labels.spelled(model.classes)})"
        )
