"""`GaussianBayesClassifierCV`, the estimator that chooses its own options with `tune`."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._loss import Loss
from .._rule import Rule
from .._selection.result import TuneResult
from .._selection.tune import tune
from .._types import Categorical, Data, DataFrame, Priors, Seed
from .base import Classifier


class GaussianBayesClassifierCV(Classifier):
    """A scikit-learn classifier that chooses its options by cross-validation, and calibrates.

    It runs `fastbayes.tune`, and so takes raw tables with text and gaps. Its `model_` is the
    fitted and calibrated `fastbayes.Model`.

    Parameters
    ----------
    cv : int, splitter, (train, test) pairs or array-like, default 5
        The number of folds, any splits, or each row's fold number.
    max_parameters : int, optional
        The greatest `n_parameters` that the model may have.
    seed : int or Generator, default 0
        The seed for the folds and for EM.
    priors : "uniform", sequence or mapping by label, optional
        The classes' prior probabilities. The default is their shares of the rows.
    options : mapping, optional
        Options of `fastbayes.fit` to hold fixed, such as {"components": 1}.
    categorical : iterable of int or str, optional
        The names or places of columns that are categories though they hold numbers.
    loss : Loss or mapping {predicted: {true: cost}}, optional
        A square loss. `predict` then minimises the expected cost; probabilities do not change.
    n_components : int, optional
        The number of axes that `transform` gives. The default is all.
    threads : int, optional
        The most threads to use. The default is all.
    progress : bool, default False
        Show a progress bar.

    Attributes
    ----------
    result_ : TuneResult
        What `fastbayes.tune` returned.
    best_params_ : dict
        The options that it chose.
    classes_ : ndarray
        The labels, sorted.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray
        Their names, after a fit to a data frame.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastbayes.sklearn import GaussianBayesClassifierCV
    >>> X, y = load_iris(return_X_y=True)
    >>> GaussianBayesClassifierCV().fit(X, y).predict(X[:1]).tolist()
    [0]
    """

    result_: TuneResult
    best_params_: dict[str, Any]
    _fitted_rule: Rule

    def __init__(
        self,
        *,
        cv: Any = 5,
        max_parameters: int | None = None,
        seed: Seed = 0,
        priors: Priors | None = None,
        options: Mapping[str, Any] | None = None,
        categorical: Categorical | None = None,
        loss: Loss | Mapping[Any, Any] | None = None,
        n_components: int | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.cv = cv
        self.max_parameters = max_parameters
        self.seed = seed
        self.priors = priors
        self.options = options
        self.categorical = categorical
        self.loss = loss
        self.n_components = n_components
        self.threads = threads
        self.progress = progress

    def fit(
        self,
        X: ArrayLike | DataFrame,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Tune, refit and calibrate. If this fails, an earlier fit stands.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The rows. After a fit, their columns must be in the same order.
        y : array-like of shape (...)
            Each row's label: integers, text, booleans or whole-number floats.
        sample_weight : array-like of shape (...), optional
            Frequency weights: 2 counts a row twice, and 0 leaves it out.
        groups : array-like of shape (n_rows,), optional
            Each row's group, such as its patient. A group stays in one fold.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If there is only one class, or X, y, the weights or the groups are invalid.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from fastbayes.sklearn import GaussianBayesClassifierCV
        >>> X, y = load_iris(return_X_y=True)
        >>> GaussianBayesClassifierCV().fit(X, y).predict(X[:1]).tolist()
        [0]
        """
        fresh = copy.copy(self)
        X, y, sample_weight = fresh._validated_rows(X, y, sample_weight, reset=True)
        fresh.result_ = tune(
            X,
            y,
            sample_weight=sample_weight,
            groups=groups,
            cv=self.cv,
            threads=self.threads,
            progress=self.progress,
            **{
                "priors": self.priors,
                "max_parameters": self.max_parameters,
                "seed": self.seed,
                "categorical": self.categorical,
                **(self.options or {}),
            },
        )
        fresh.best_params_ = fresh.result_.options
        fresh.classes_ = np.array(fresh.result_.model.classes)
        fresh._fitted_rule = fresh._with_loss(fresh.result_.model)
        return self._become(fresh)

    def _encoding_options(self) -> tuple[bool, Data]:
        options = self.options if isinstance(self.options, Mapping) else {}
        may_encode = options.get("encoding", "auto") is not None
        return may_encode, options.get("categorical", self.categorical)

    def _rule(self) -> Rule:
        check_is_fitted(self, "result_")
        return self._fitted_rule
