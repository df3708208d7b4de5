"""The estimator."""

import copy
from dataclasses import fields, replace
from typing import Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.options import FitOptions
from .._data.training import TrainingRows
from .._fit import split_classes
from .._moments import Moments, estimate
from .._rule import Rule
from .._types import (
    Array,
    Components,
    CovarianceType,
    Data,
    Priors,
    Seed,
    Shrinkage,
    ShrinkageTarget,
)
from .base import Classifier


class GaussianBayesClassifier(Classifier):
    """LDA, QDA, Gaussian naive Bayes and their relatives, with costs and streaming.

    Args:
        covariance_type, shared, pooling, shrinkage, unbiased, priors, shrinkage_target, components,
            component_prior, seed, threads, progress: As in `fastbayes.fit`. With more than one
            component there is no `partial_fit`.
        loss: A square `fastbayes.Loss`, or a mapping {predicted: {true: cost}}. `predict` then
            minimises risk; probabilities and `decision_function` do not change.
        n_components: The axes that `transform` gives; None for all.

    Attributes:
        model_: The fitted `fastbayes.Model`. After `partial_fit` it is estimated on first use, and
            has the classes seen so far.
        moments_: What `partial_fit` adds to.
        classes_, n_features_in_, feature_names_in_: As usual in scikit-learn.
        means_, priors_, covariance_, xbar_, scalings_, explained_variance_ratio_: As in its LDA.
        coef_, intercept_: The same, with `shared=True` and one component.
    """

    _declared: Array | None

    def __init__(
        self,
        *,
        covariance_type: CovarianceType = "full",
        shared: bool = False,
        pooling: float = 0.0,
        shrinkage: Shrinkage = None,
        unbiased: bool = False,
        priors: Priors = None,
        shrinkage_target: ShrinkageTarget = "diagonal",
        components: Components = 1,
        component_prior: float = 0.25,
        seed: Seed = 0,
        loss: Data = None,
        n_components: int | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.covariance_type = covariance_type
        self.shared = shared
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.unbiased = unbiased
        self.priors = priors
        self.shrinkage_target = shrinkage_target
        self.components = components
        self.component_prior = component_prior
        self.seed = seed
        self.loss = loss
        self.n_components = n_components
        self.threads = threads
        self.progress = progress

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit anew. Weights are frequencies. If this fails, an earlier fit stands."""
        fresh = self._unfitted()
        data = fresh._add(X, y, None, sample_weight, is_all=True)
        fresh._estimate[:] = [fresh._estimated_rule(data)]
        return self._become(fresh)

    def _streams(self) -> bool:
        if self.components != 1 and self._options().is_mixture:
            raise AttributeError(
                "a mixture needs all its rows at once; call fit, or set components=1"
            )
        return True

    @available_if(_streams)  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Add rows. `classes` fixes `classes_`; without it, a new class may appear at any time."""
        target = self if hasattr(self, "moments_") else self._unfitted()
        target._add(X, y, classes, sample_weight, is_all=False)
        return self._become(target)

    def _unfitted(self) -> Self:
        fresh = copy.copy(self)
        for name in ("moments_", "feature_names_in_"):
            fresh.__dict__.pop(name, None)
        fresh._declared = None
        return fresh

    def _options(self) -> FitOptions:
        return FitOptions(**{field.name: getattr(self, field.name) for field in fields(FitOptions)})

    def _add(
        self, X: Data, y: Data, classes: Data, sample_weight: Data, is_all: bool
    ) -> TrainingRows:
        structure = self._options().structure()
        first = not hasattr(self, "moments_")
        X, y = self._validated_pair(X, y, sample_weight, reset=first)
        declared: Array | None = self._declared if classes is None else np.unique(classes)
        if (
            not first
            and classes is not None
            and self._declared is not None
            and not np.array_equal(np.unique(classes), self._declared)
        ):
            raise ValueError(
                f"classes differ from those of the first call: {_labels.spelled(self._declared)}"
            )
        if first:
            names = list(getattr(self, "feature_names_in_", ()))
            self.moments_ = Moments._from_core(_core.Moments(structure, names))
        data = TrainingRows(self.moments_._core, X, y, sample_weight)
        if declared is not None:
            data.targets.indices_among(declared)
            for label in self.moments_.classes:
                _labels.index_among(label, declared)
        if is_all:
            data.check_not_ids(structure)
        data.add_to(self.moments_._core, self.threads, self.progress)
        self._declared = declared
        self.classes_ = np.array(self.moments_.classes if declared is None else declared)
        # Filled on first use. A list, so that predicting assigns no attribute.
        self._estimate: list[Rule] = []
        return data

    def _rule(self) -> Rule:
        check_is_fitted(self, "moments_")
        if not self._estimate:
            self._estimate[:] = [self._estimated_rule()]
        return self._estimate[0]

    def _estimated_rule(self, data: TrainingRows | None = None) -> Rule:
        """Priors and loss are given for all of `classes_`, of which some may have no rows yet."""
        options = replace(self._options(), priors=None)
        model = estimate(self.moments_._core.copy(), options, self.threads)
        if self.priors is not None:
            labels = _labels.list_to_core(self.classes_, "classes")
            given = _arguments.priors_for(self.priors, list(self.classes_))
            priors = np.array(_core.checked_priors(given.tolist(), labels))[self._seen(model)]
            model = model.with_priors(priors / (priors.sum() or 1))
        if data is not None:
            model = split_classes(model, data, options, self.threads, self.progress)
        return self._with_loss(model)
