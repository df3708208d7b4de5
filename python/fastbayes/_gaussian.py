"""One multivariate normal distribution."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from . import _arguments, _core
from ._errors import SingularCovarianceError
from ._factors import features_in_use, root, whitened, whitening_matrix
from ._model import Model
from ._moments import Moments, estimate_options
from ._rows import Rows
from ._types import Array, Data, Doubles


def _one_class(mean: Doubles, covariance: Doubles, **features: Any) -> Model:
    try:
        return Model(mean[None], covariance, shared=True, **features)
    except ValueError as error:
        message = str(error).replace("shared covariance", "covariance").replace(" of class 0", "")
        raise type(error)(
            message.replace(", unless it is among the ignored_features", "")
        ) from None


class Gaussian:
    """N(mean, covariance), with a positive definite covariance. Immutable.

    For one feature both may be plain numbers. Rows follow the conventions of `Model`.
    """

    __slots__ = ("__weakref__", "_model")

    def __init__(self, mean: Data, covariance: Data) -> None:
        for size in (*_arguments.shape_of(mean), *_arguments.shape_of(covariance)):
            _core.check_model_size(_arguments.structure("full", True), 1, max(size, 1))
        mean = np.atleast_1d(_arguments.doubles(mean, "mean"))
        covariance = np.atleast_2d(_arguments.doubles(covariance, "covariance"))
        if mean.ndim != 1 or covariance.shape != 2 * mean.shape:
            raise ValueError(
                f"the mean has shape {mean.shape} and the covariance {covariance.shape}, "
                "but they must be (d,) and (d, d)"
            )
        self._model = _one_class(mean, covariance)

    @classmethod
    def _of(cls, mean: Doubles, covariance: Doubles, like: Model) -> Self:
        """With the feature names and the ignored features of a model."""
        features = {"feature_names": like.feature_names, "ignored_features": like.ignored_features}
        gaussian = cls.__new__(cls)
        gaussian._model = _one_class(mean, covariance, **features)
        return gaussian

    def __getstate__(self) -> Model:
        return self._model

    def __setstate__(self, model: Model) -> None:
        self._model = model

    @classmethod
    def fit(
        cls,
        X: Data,
        *,
        sample_weight: Data = None,
        unbiased: bool = False,
        threads: int | None = None,
    ) -> Self:
        """By maximum likelihood, or with the divisor n - 1. Singular data raises."""
        leading = Rows(X).leading
        if not leading:
            raise ValueError("a 1-D X is one row; for one feature pass X[:, None]")
        labels = np.zeros(leading, np.int8)
        moments = Moments(shared=True).update(X, labels, sample_weight, threads=threads)
        run = (_arguments.thread_count(threads), None)
        try:
            core = moments._core.into_model(estimate_options(0, 0, unbiased), run)
        except SingularCovarianceError:
            raise SingularCovarianceError(
                "the covariance is singular; it needs more distinct rows than features"
            ) from None
        if core.ignored_features():
            cause = core.warnings()[0].rpartition(": left out")[0]
            raise SingularCovarianceError(f"the covariance is singular: {cause}; leave that out")
        model = Model._from_core(core)
        return cls._of(model.means[0], model.covariances, model)

    @property
    def mean(self) -> Doubles:
        return np.asarray(self._model.means[0])

    @property
    def covariance(self) -> Doubles:
        return self._model.covariances

    def __repr__(self) -> str:
        return f"Gaussian(mean={self.mean!r}, covariance={self.covariance!r})"

    def log_density(self, X: Data, *, threads: int | None = None) -> Array:
        """ln p(x), shape (n,)."""
        return self._model.log_evidence(X, threads=threads)

    def mahalanobis(self, X: Data, *, threads: int | None = None) -> Array:
        """The Mahalanobis distance from the mean, shape (n,)."""
        distance: Array = self._model.nearest(X, threads=threads)[1]
        return distance

    def marginal(self, features: Iterable[int | str]) -> "Gaussian":
        """The distribution of these features, in this order."""
        part = self._model.marginal(features)
        return Gaussian._of(part.means[0], part.covariances, part)

    def conditional(self, features: Any, values: Data = None) -> "Gaussian":
        """The distribution of the other features, given these; or given {feature: value}."""
        if values is None and _arguments.is_mapping(features):
            features, values = list(features.keys()), [value for _, value in features.items()]
        model = self._model
        given = _arguments.feature_indices(features, model.n_features, model.feature_names)
        if _arguments.is_mapping(values) and any(isinstance(key, str) for key, _ in values.items()):
            values = _arguments.in_order_of(
                values,
                [(model.feature_names or range(model.n_features))[j] for j in given],
                "values",
                "features",
            )
        if redundant := [j for j in given if j in model.ignored_features and self.covariance[j, j]]:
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
        whitener = whitening_matrix(model.marginal(given), 0)
        loadings = whitener @ self.covariance[given][:, others]
        return Gaussian._of(
            self.mean[others] + whitener @ (values - self.mean[given]) @ loadings,
            self.covariance[np.ix_(others, others)] - loadings.T @ loadings,
            model.marginal(others.tolist()),
        )

    def affine(self, A: Data, b: Data = 0.0) -> "Gaussian":
        """The distribution of A x + b. A 1-D `A` is a single linear combination."""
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
        """(A, b) for which A x + b is standard normal. A is the inverse Cholesky factor."""
        matrix = whitening_matrix(self._model, 0)
        return matrix, -matrix @ self.mean

    def principal_axes(self) -> tuple[Doubles, Doubles]:
        """The covariance's eigenvalues, largest first, and its eigenvectors as columns.

        A contour at distance r has half-axes of length r * sqrt(eigenvalue).
        """
        directions, lengths, _ = np.linalg.svd(self._loadings(), full_matrices=False)
        largest = directions[np.abs(directions).argmax(axis=0), np.arange(len(lengths))]
        return lengths**2, directions * np.sign(largest)

    def sample(self, n: int, seed: "int | np.random.Generator | None" = None) -> Doubles:
        """n rows, shape (n, d)."""
        loadings = self._loadings()
        shape = (_arguments.count(n, "n", least=0), loadings.shape[1])
        return self.mean + np.random.default_rng(seed).standard_normal(shape) @ loadings.T

    def _loadings(self) -> Doubles:
        """B for which x = mean + B z. Ignored features follow the others by regression."""
        factor, used = root(self._model, 0), features_in_use(self._model)
        loadings = whitened(factor, self.covariance[used]).T
        loadings[used] = factor
        return loadings
