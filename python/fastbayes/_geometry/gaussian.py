"""`Gaussian`, a single multivariate normal distribution, which is held as a model of one class."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data import arguments as _arguments
from .._data.labels import spelled, to_core
from .._data.options import FitOptions
from .._data.rows import Rows
from .._data.training import TrainingRows
from .._data.walk import answer_for
from .._errors import SingularCovarianceError
from .._types import Array, Data, DataFrame, Doubles, Features
from .factors import Factors

# These options estimate one full covariance, and refuse a singular one in place of shrinking it.
_EXACT = FitOptions(shared=True, shrinkage=0)


def _one_class(
    mean: Doubles, covariance: Doubles, names: list[str], ignored: list[int]
) -> _core.Model:
    try:
        return _core.Model(
            _EXACT.structure(),
            len(mean),
            mean,
            covariance,
            np.ones(1),
            [to_core(0)],
            names,
            ignored,
            _arguments.ALL_THREADS,
        )
    except SingularCovarianceError:
        raise SingularCovarianceError(
            "the covariance is not positive definite; variances must be positive, and no feature "
            "may be an exact combination of others"
        ) from None


def _check_none_ignored(model: _core.Model) -> None:
    """Refuses a fit that left features out, and says why each was left out."""
    variances, names = np.diag(Factors(model).covariance(0)), model.feature_names()
    causes = []
    for is_constant, cause in [
        (True, "constant"),
        (False, "an exact combination of earlier features"),
    ]:
        found = [j for j in model.ignored_features() if (variances[j] == 0) == is_constant]
        if shown := spelled([names[j] if names else j for j in found]):
            subject = f"feature {shown} is" if len(found) == 1 else f"features {shown} are"
            causes.append(f"{subject} {cause}")
    if causes:
        raise SingularCovarianceError(
            f"the covariance is singular: {', and '.join(causes)}; leave that out"
        )


class Gaussian:
    """One multivariate normal distribution. It is immutable.

    Parameters
    ----------
    mean : array-like of shape (n_features,)
        For one feature, it may be a number.
    covariance : array-like of shape (n_features, n_features)
        For one feature, it may be the variance.

    Raises
    ------
    SingularCovarianceError
        If the covariance is not positive definite.
    ValueError
        If the shapes disagree.

    Examples
    --------
    >>> import fastbayes as fb
    >>> gaussian = fb.Gaussian([0, 0], [[4, 2], [2, 2]])
    >>> gaussian.mahalanobis([[2, 1]]).round(3).tolist()
    [1.0]
    """

    __slots__ = ("__weakref__", "_model")

    def __init__(self, mean: ArrayLike, covariance: ArrayLike) -> None:
        for size in (*_arguments.shape_of(mean), *_arguments.shape_of(covariance)):
            _core.check_model_size(_arguments.structure("full", True), 1, max(size, 1))
        mean = np.atleast_1d(_arguments.doubles(mean, "mean"))
        covariance = np.atleast_2d(_arguments.doubles(covariance, "covariance"))
        if mean.ndim != 1 or covariance.shape != 2 * mean.shape:
            raise ValueError(
                f"the mean has shape {mean.shape} and the covariance {covariance.shape}, "
                "but they must be (d,) and (d, d)"
            )
        self._model = _one_class(mean, covariance, [], [])

    @classmethod
    def _of(cls, mean: Doubles, covariance: Doubles, like: _core.Model) -> Self:
        """Makes a Gaussian that has the feature names and the ignored features of `like`."""
        gaussian = cls.__new__(cls)
        gaussian._model = _one_class(
            mean, covariance, like.feature_names(), like.ignored_features()
        )
        return gaussian

    @classmethod
    def _from_class(cls, model: _core.Model, k: int) -> Self:
        factors = Factors(model)
        return cls._of(factors.means[k], factors.covariance(k), model)

    def __getstate__(self) -> bytes:
        return _core.to_bytes(self._model)

    def __setstate__(self, state: Any) -> None:
        # The first release pickled a Model.
        self._model = (
            _core.from_bytes(state, _arguments.ALL_THREADS)
            if isinstance(state, bytes)
            else state._core
        )

    @classmethod
    def fit(
        cls,
        X: ArrayLike | DataFrame,
        *,
        sample_weight: ArrayLike | None = None,
        unbiased: bool = False,
        threads: int | None = None,
    ) -> Self:
        """Estimate a Gaussian from rows, by maximum likelihood.

        Parameters
        ----------
        X : array-like or data frame of shape (..., n_features)
            The training rows. A data frame's column names become the feature names.
        sample_weight : array-like of shape (...), optional
            Frequency weights: 2 counts a row twice, and 0 leaves it out.
        unbiased : bool, default False
            Divide by n - 1 in place of n.
        threads : int, optional
            The most threads to use. The default is all.

        Returns
        -------
        Gaussian
            The estimate.

        Raises
        ------
        TypeError
            If X is sparse or not numeric.
        SingularCovarianceError
            If a feature is constant or a combination of others, or there are too few rows.
        ValueError
            If X holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> fb.Gaussian.fit([[0], [4]]).covariance.tolist()
        [[4.0]]
        """
        rows = Rows(X)
        if not rows.leading:
            raise ValueError("a 1-D X is one row; for one feature pass X[:, None]")
        moments = _core.Moments(_EXACT.structure(), [])
        TrainingRows(moments, rows, np.zeros(rows.leading, np.int8), sample_weight).add_to(
            moments, threads
        )
        options = replace(_EXACT, unbiased=unbiased).for_estimate()
        try:
            model = moments.into_model(options, (_arguments.thread_count(threads), None))
        except SingularCovarianceError:
            raise SingularCovarianceError(
                "the covariance is singular; it needs more distinct rows than features"
            ) from None
        _check_none_ignored(model)
        return cls._from_class(model, 0)

    @property
    def mean(self) -> Doubles:
        """The mean, shape (n_features,)."""
        return self._model.means()

    @property
    def covariance(self) -> Doubles:
        """The covariance matrix, shape (n_features, n_features)."""
        return Factors(self._model).covariance(0)

    def __repr__(self) -> str:
        return f"Gaussian(mean={self.mean!r}, covariance={self.covariance!r})"

    def log_density(self, X: Features, *, threads: int | None = None) -> Array:
        """The log-density of each row.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        threads : int, optional
            The most threads to use. The default is all.

        Returns
        -------
        ndarray of shape (...)
            ln p(x).

        Raises
        ------
        TypeError
            If X is sparse or not numeric.
        ValueError
            If X has the wrong features, or holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> fb.Gaussian(0, 1).log_density([[0]]).round(3).tolist()
        [-0.919]
        """
        result: Array = answer_for(self._model, _core.ModelQueries.log_evidence, X, threads)
        return result

    def mahalanobis(self, X: Features, *, threads: int | None = None) -> Array:
        """The Mahalanobis distance of each row from the mean.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        threads : int, optional
            The most threads to use. The default is all.

        Returns
        -------
        ndarray of shape (...)
            Distances, in standard deviations.

        Raises
        ------
        TypeError
            If X is sparse or not numeric.
        ValueError
            If X has the wrong features, or holds NaN or infinity.

        Examples
        --------
        >>> import fastbayes as fb
        >>> fb.Gaussian(0, 4).mahalanobis([[6]]).tolist()
        [3.0]
        """
        distance: Array = answer_for(self._model, _core.ModelQueries.nearest, X, threads)[1]
        return distance

    def marginal(self, features: Iterable[int | str]) -> Gaussian:
        """The distribution of some features, with the others integrated out.

        Parameters
        ----------
        features : iterable of int or str
            The features to keep, by index or name, in the order wanted.

        Returns
        -------
        Gaussian
            The marginal distribution.

        Raises
        ------
        ValueError
            If a feature is unknown or repeated.

        Examples
        --------
        >>> import fastbayes as fb
        >>> gaussian = fb.Gaussian([0, 0], [[4, 2], [2, 2]])
        >>> gaussian.marginal([1]).covariance.tolist()
        [[2.0]]
        """
        model = self._model
        columns = _arguments.feature_indices(features, model.n_features, model.feature_names())
        return Gaussian._from_class(model.marginal(columns, _arguments.ALL_THREADS), 0)

    def conditional(self, features: Any, values: Data = None) -> Gaussian:
        """The distribution of the other features, given the values of some.

        Parameters
        ----------
        features : iterable of int or str, or mapping {feature: value}
            The given features, by index or name.
        values : array-like, optional
            Their values, unless `features` is a mapping.

        Returns
        -------
        Gaussian
            The conditional distribution.

        Raises
        ------
        ValueError
            If a feature is unknown, a value is not finite, or every feature is given.

        Examples
        --------
        >>> import fastbayes as fb
        >>> gaussian = fb.Gaussian([0, 0], [[4, 2], [2, 2]])
        >>> gaussian.conditional({0: 2}).mean.round(3).tolist()
        [1.0]
        """
        if values is None and _arguments.is_mapping(features):
            features, values = list(features.keys()), [value for _, value in features.items()]
        model = self._model
        given = _arguments.feature_indices(features, model.n_features, model.feature_names())
        if _arguments.is_mapping(values) and any(isinstance(key, str) for key, _ in values.items()):
            values = _arguments.in_order_of(
                values,
                [(model.feature_names() or range(model.n_features))[j] for j in given],
                "values",
                "features",
            )
        if redundant := [
            j for j in given if j in model.ignored_features() and self.covariance[j, j]
        ]:
            raise ValueError(
                f"feature {redundant[0]} is ignored as a combination of others; give those instead"
            )
        values = np.atleast_1d(_arguments.doubles(values, "values"))
        if values.shape != (len(given),) or not np.isfinite(values).all():
            raise ValueError(f"give one finite value for each of the {len(given)} features")
        others = np.delete(np.arange(model.n_features), given)
        if not len(others):
            raise ValueError("every feature is given, so none is left to have a distribution")
        if not given:
            return self
        whitener = self.marginal(given).whitening()[0]
        loadings = whitener @ self.covariance[given][:, others]
        return Gaussian._of(
            self.mean[others] + whitener @ (values - self.mean[given]) @ loadings,
            self.covariance[np.ix_(others, others)] - loadings.T @ loadings,
            model.marginal(others.tolist(), _arguments.ALL_THREADS),
        )

    def affine(self, A: ArrayLike, b: ArrayLike = 0.0) -> Gaussian:
        """The distribution of A x + b.

        Parameters
        ----------
        A : array-like of shape (m, n_features)
            A 1-D array is a single linear combination.
        b : float or array-like of shape (m,), default 0
            The shift.

        Returns
        -------
        Gaussian
            A distribution over m features.

        Raises
        ------
        SingularCovarianceError
            If the rows of A are linearly dependent.
        ValueError
            If the shapes disagree.

        Examples
        --------
        >>> import fastbayes as fb
        >>> gaussian = fb.Gaussian([0, 0], [[4, 2], [2, 2]])
        >>> gaussian.affine([1, 1]).covariance.round(3).tolist()
        [[10.0]]
        """
        matrix, shift = np.atleast_2d(_arguments.doubles(A, "A")), _arguments.doubles(b, "b")
        if matrix.shape[1:] != self.mean.shape or shift.shape not in ((), matrix.shape[:1]):
            raise ValueError(
                f"A has shape {matrix.shape} and b {shift.shape}, but they must be "
                f"(m, {len(self.mean)}) and (m,)"
            )
        mapped = matrix @ self._loadings()
        try:
            return Gaussian(matrix @ self.mean + shift, mapped @ mapped.T)
        except SingularCovarianceError:
            raise SingularCovarianceError(
                "A x + b has a singular covariance; the rows of A must be linearly independent"
            ) from None

    def whitening(self) -> tuple[Doubles, Doubles]:
        """The affine map A x + b that makes this distribution standard normal.

        Returns
        -------
        A : ndarray of shape (n_features, n_features)
            The inverse Cholesky factor, without the rows of any ignored features.
        b : ndarray of shape (n_features,)
            Minus A times the mean.

        Examples
        --------
        >>> import fastbayes as fb
        >>> A, b = fb.Gaussian(6, 4).whitening()
        >>> A.tolist(), b.tolist()
        ([[0.5]], [-3.0])
        """
        factors = Factors(self._model)
        matrix = factors.whitening(0)[factors.used]
        return matrix, -matrix @ self.mean

    def principal_axes(self) -> tuple[Doubles, Doubles]:
        """The covariance's eigenvalues and eigenvectors, which are the axes of its contours.

        Returns
        -------
        variances : ndarray of shape (n_features,)
            The eigenvalues, largest first. The contour at distance r has half-axes of r *
            sqrt(variances).
        directions : ndarray of shape (n_features, n_features)
            The eigenvectors, as columns of unit length.

        Examples
        --------
        >>> import fastbayes as fb
        >>> fb.Gaussian([0, 0], [[2, 1], [1, 2]]).principal_axes()[0].round(3).tolist()
        [3.0, 1.0]
        """
        directions, lengths, _ = np.linalg.svd(self._loadings(), full_matrices=False)
        largest = directions[np.abs(directions).argmax(axis=0), np.arange(len(lengths))]
        return lengths**2, directions * np.sign(largest)

    def sample(self, n: int, seed: int | np.random.Generator | None = None) -> Doubles:
        """Draw random rows.

        Parameters
        ----------
        n : int
            The number of rows to draw.
        seed : int or Generator, optional
            The same seed gives the same rows.

        Returns
        -------
        ndarray of shape (n, n_features)
            The rows.

        Raises
        ------
        ValueError
            If n is negative.

        Examples
        --------
        >>> import fastbayes as fb
        >>> gaussian = fb.Gaussian([0, 0], [[4, 2], [2, 2]])
        >>> gaussian.sample(5, seed=0).shape
        (5, 2)
        """
        loadings = self._loadings()
        shape = (_arguments.count(n, "n", least=0), loadings.shape[1])
        return self.mean + np.random.default_rng(seed).standard_normal(shape) @ loadings.T

    def _loadings(self) -> Doubles:
        """Returns B such that x = mean + B z, where z is standard normal.

        The rows of ignored features come from their regression on the others.
        """
        factors = Factors(self._model)
        loadings = (factors.whitening_in_use(0) @ self.covariance[factors.used]).T
        loadings[factors.used] = factors.root(0)
        return loadings
