"""The fitted attributes that scikit-learn's tools read, each worked out from the model."""

import numpy as np

from .._geometry.factors import Factors, times
from .._model import Model
from .._rule import Rule
from .._types import Array, Doubles


class FittedAttributes:
    classes_: Array
    n_components: int | None

    def _rule(self) -> Rule:
        raise NotImplementedError

    @property
    def model_(self) -> Model:
        return self._rule().model

    @property
    def _n_features_out(self) -> int:
        return self.n_components or self.model_._core.axis_count

    def _seen(self, model: Model) -> list[int]:
        """Where the model's classes are among `classes_`, of which some may have no rows yet."""
        return list(np.searchsorted(self.classes_, model.classes))

    def _by_class(self, values: Doubles, unseen: float) -> Doubles:
        whole = np.full((len(self.classes_), *values.shape[1:]), unseen, np.float64)
        whole[self._seen(self.model_)] = values
        return whole

    @property
    def means_(self) -> Doubles:
        """(K, d)."""
        return self._by_class(self.model_.means, np.nan)

    @property
    def priors_(self) -> Doubles:
        """(K,)."""
        return self._by_class(self.model_.priors, 0)

    @property
    def covariance_(self) -> Doubles:
        """In the shape of `model_.covariances`: (d, d) for LDA, and (K, d, d) for QDA."""
        model = self.model_
        return model.covariances if model.shared else self._by_class(model.covariances, np.nan)

    @property
    def xbar_(self) -> Doubles:
        """The prior-weighted mean, shape (d,)."""
        return np.asarray(self.model_.priors @ self.model_.means)

    @property
    def scalings_(self) -> Doubles:
        """(d, axes), such that `transform` is (X - xbar_) @ scalings_[:, :n_components]."""
        model = self.model_
        return np.array(model._core.fisher_axes()).reshape(-1, model.n_features).T

    @property
    def explained_variance_ratio_(self) -> Doubles:
        """The share of the variance between classes on each axis that `transform` gives."""
        model = self.model_
        variances = model.priors @ ((model.means - self.xbar_) @ self.scalings_) ** 2
        return np.asarray(variances / (variances.sum() or 1))[: self._n_features_out]

    def _linear_terms(self) -> tuple[Doubles, Doubles]:
        model = self.model_
        if not model.shared or model._core.is_mixture:
            raise AttributeError(
                "coef_ and intercept_ need a linear model: shared=True, with one component a class"
            )
        whitening, centre = Factors(model._core).whitening(0), self.xbar_
        gaps = times(whitening, (model.means - centre).T)
        slopes = times(whitening.T, gaps).T / model.temperature
        offsets = np.array([model._log_offset(k) for k in range(len(slopes))])
        offsets -= (gaps**2).sum(axis=0) / (2 * model.temperature) + slopes @ centre
        slopes, offsets = self._by_class(slopes, 0), self._by_class(offsets, -np.inf)
        if len(slopes) == 2:
            return np.diff(slopes, axis=0), np.diff(offsets)
        return slopes, offsets

    @property
    def coef_(self) -> Doubles:
        """For a linear model, (K, d): the posteriors are the softmax of X @ coef_.T + intercept_.

        For two classes it is (1, d), and gives the log-odds of the second.
        """
        return self._linear_terms()[0]

    @property
    def intercept_(self) -> Doubles:
        """(K,), or (1,) for two classes."""
        return self._linear_terms()[1]
