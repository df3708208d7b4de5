"""The estimator that tunes itself."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._rule import Rule
from .._selection.tune import TuneResult, tune
from .._types import Data, Priors, Seed
from .base import Classifier


class GaussianBayesClassifierCV(Classifier):
    """`fastbayes.tune` as an estimator: options by cross-validation, mixtures and calibration.

    Args:
        cv, seed, priors, threads, progress: As in `fastbayes.tune`.
        options: Options of `fastbayes.fit` that are not to be searched, such as {"components": 1}.
        loss, n_components: As in `GaussianBayesClassifier`.

    Attributes:
        model_: The fitted and calibrated `fastbayes.Model`.
        result_: What `tune` returned.
        best_params_: Its `options`.
        classes_, n_features_in_, feature_names_in_: As usual in scikit-learn. It also has those of
            `GaussianBayesClassifier` that describe the model.
    """

    result_: TuneResult
    best_params_: dict[str, Any]
    _fitted_rule: Rule

    def __init__(
        self,
        *,
        cv: Any = 5,
        seed: Seed = 0,
        priors: Priors = None,
        options: Mapping[str, Any] | None = None,
        loss: Data = None,
        n_components: int | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.cv = cv
        self.seed = seed
        self.priors = priors
        self.options = options
        self.loss = loss
        self.n_components = n_components
        self.threads = threads
        self.progress = progress

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Weights and groups are as in `tune`. If this fails, an earlier fit stands."""
        fresh = copy.copy(self)
        X, y = fresh._validated_pair(X, y, sample_weight, reset=True)
        fresh.result_ = tune(
            X,
            y,
            sample_weight=sample_weight,
            groups=groups,
            cv=self.cv,
            threads=self.threads,
            progress=self.progress,
            **{"priors": self.priors, "seed": self.seed, **(self.options or {})},
        )
        fresh.best_params_ = fresh.result_.options
        fresh.classes_ = np.array(fresh.result_.model.classes)
        fresh._fitted_rule = fresh._with_loss(fresh.result_.model)
        return self._become(fresh)

    def _rule(self) -> Rule:
        check_is_fitted(self, "result_")
        return self._fitted_rule
