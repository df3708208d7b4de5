"""One multivariate normal distribution."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .. import _core
from .._data import arguments as _arguments
from .._data.labels import spelled, to_core
from .._data.options import FitOptions
from .._data.rows import Rows
from .._data.training import TrainingRows
from .._data.walk import walk_for
from .._errors import SingularCovarianceError
from .._types import Array, Data, Doubles
from .factors import Factors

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
            (0, None),
        )
    except SingularCovarianceError:
        raise SingularCovarianceError(
            "the covariance is not positive definite; variances must be positive, and no feature "
            "may be an exact combination of others"
        ) from None


def _check_none_ignored(model: _core.Model) -> None:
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
        self._model = _one_class(mean, covariance, [], [])

    @classmethod
    def _of(cls, mean: Doubles, covariance: Doubles, like: _core.Model) -> Self:
        """With the feature names and the ignored features of a model."""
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
            _core.from_bytes(state, (0, None)) if isinstance(state, bytes) else state._core
        )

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
        return self._model.means()

    @property
    def covariance(self) -> Doubles:
        return Factors(self._model).covariance(0)

    def __repr__(self) -> str:
        return f"Gaussian(mean={self.mean!r}, covariance={self.covariance!r})"

    def log_density(self, X: Data, *, threads: int | None = None) -> Array:
        """ln p(x), shape (n,)."""
        return walk_for(self._model, X, threads).reals(self._model.log_evidence)

    def mahalanobis(self, X: Data, *, threads: int | None = None) -> Array:
        """The Mahalanobis distance from the mean, shape (n,)."""
        distance: Array = walk_for(self._model, X, threads).pairs(self._model.nearest)[1]
        return distance

    def marginal(self, features: Iterable[int | str]) -> "Gaussian":
        """The distribution of these features, in this order."""
        model = self._model
        columns = _arguments.feature_indices(features, model.n_features, model.feature_names())
        return Gaussian._from_class(model.marginal(columns, (0, None)), 0)

    def conditional(self, features: Any, values: Data = None) -> "Gaussian":
        """The distribution of the other features, given these; or given {feature: value}."""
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
            model.marginal(others.tolist(), (0, None)),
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
        factors = Factors(self._model)
        matrix = factors.whitening(0)[factors.used]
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
        factors = Factors(self._model)
        loadings = (factors.whitening_in_use(0) @ self.covariance[factors.used]).T
        loadings[factors.used] = factors.root(0)
        return loadings
