"""The fitted attributes that scikit-learn's tools read, each worked out from the model."""

from __future__ import annotations

import numpy as np

from .. import _core
from .._geometry.factors import Factors, times
from .._model import Model
from .._rule import Rule
from .._types import Array, Doubles


def _axes_of(model: Model) -> Doubles:
    """Fisher's axes as columns, over the encoded features."""
    return np.array(model._core.fisher_axes()).reshape(-1, model.encoded.n_features).T


def _spreads(model: Model) -> Doubles:
    """Each feature's standard deviation over all classes."""
    from_mean = model.means - model.priors @ model.means
    return np.asarray(np.sqrt(model.priors @ (model._variances + from_mean**2)))


class FittedAttributes:
    """A mixin that finds the attributes of scikit-learn's LDA from the estimator's `_rule`."""

    classes_: Array
    n_components: int | None

    def _rule(self) -> Rule:
        raise NotImplementedError

    @property
    def model_(self) -> Model:
        """The fitted `fastbayes.Model`."""
        return self._rule().model

    @property
    def _n_features_out(self) -> int:
        return self.n_components or self.model_._core.axis_count

    def _seen(self, model: Model) -> list[int]:
        """Where the model's classes are among `classes_`, of which some may have no rows yet."""
        return list(np.searchsorted(self.classes_, model.classes))

    def _by_class(self, values: Doubles, unseen: float) -> Doubles:
        """The values with a row for each of `classes_`. A class without rows gets `unseen`."""
        whole = np.full((len(self.classes_), *values.shape[1:]), unseen, np.float64)
        whole[self._seen(self.model_)] = values
        return whole

    @property
    def means_(self) -> Doubles:
        """Each class's mean, shape (n_classes, n_features)."""
        return self._by_class(self.model_.means, np.nan)

    @property
    def priors_(self) -> Doubles:
        """The classes' prior probabilities, shape (n_classes,)."""
        return self._by_class(self.model_.priors, 0)

    @property
    def covariance_(self) -> Doubles:
        """The covariances, in the shape of `model_.covariances`."""
        model = self.model_
        return model.covariances if model.shared else self._by_class(model.covariances, np.nan)

    @property
    def xbar_(self) -> Doubles:
        """The prior-weighted mean, shape (n_features,)."""
        return np.asarray(self.model_.priors @ self.model_.means)

    @property
    def scalings_(self) -> Doubles:
        """Fisher's axes as columns: `transform` is (X - xbar_) @ scalings_[:, :n_components].

        Under an encoding that does not hold, since `transform` is then not linear in X. Each
        column then has the slope of its first encoded feature, over that column's usual spread.
        """
        model = self.model_
        axes = _axes_of(model)
        if model.encoding is None:
            return axes
        widths = [len(column.features) for column in _core.column_maps(model._core)]
        firsts = np.cumsum([0, *widths[:-1]])
        spreads = _spreads(model)
        slopes = _spreads(model.encoded)[firsts] / np.where(spreads > 0, spreads, np.inf)
        return np.asarray(axes[firsts] * slopes[:, None])

    @property
    def explained_variance_ratio_(self) -> Doubles:
        """The share of the variance between classes on each axis that `transform` gives."""
        model = self.model_
        means = model.encoded.means
        variances = model.priors @ ((means - model.priors @ means) @ _axes_of(model)) ** 2
        return np.asarray(variances / (variances.sum() or 1))[: self._n_features_out]

    def _linear_terms(self) -> tuple[Doubles, Doubles]:
        model = self.model_
        if not model.shared or model._core.is_mixture or model.encoding:
            raise AttributeError(
                "coef_ and intercept_ need a linear model: shared=True, with one component a class "
                "and no encoding"
            )
        factors = Factors(model._core)
        whitening, centre = factors.whitening(0), self.xbar_
        whitened_means = times(whitening, (factors.means - centre).T)
        slopes = times(whitening.T, whitened_means).T / model.temperature
        offsets = np.array([model._log_offset(k) for k in range(len(slopes))])
        offsets -= (whitened_means**2).sum(axis=0) / (2 * model.temperature) + slopes @ centre
        slopes, offsets = self._by_class(slopes, 0), self._by_class(offsets, -np.inf)
        if len(slopes) == 2:
            return np.diff(slopes, axis=0), np.diff(offsets)
        return slopes, offsets

    @property
    def coef_(self) -> Doubles:
        """The weights of a linear model: one with `shared=True`, one component and no encoding.

        The posteriors are the softmax of X @ coef_.T + intercept_. For two classes it has one row,
        which gives the log-odds of the second.
        """
        return self._linear_terms()[0]

    @property
    def intercept_(self) -> Doubles:
        """The intercepts that go with `coef_`, one for each of its rows."""
        return self._linear_terms()[1]
