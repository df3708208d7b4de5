"""The estimator."""

import copy
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from .. import _core
from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.frames import is_frame
from .._data.masks import is_masked, realised
from .._data.options import FitOptions
from .._data.rows import Rows
from .._data.training import TrainingRows
from .._loss import Loss
from .._model import Model
from .._moments import Moments, estimate
from .._rule import Rule
from .._types import Array, CovarianceType, Data, Priors, Shrinkage


class GaussianBayesClassifier(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClassifierMixin, BaseEstimator
):
    """LDA, QDA, Gaussian naive Bayes and their relatives, with costs and streaming.

    Args:
        covariance_type, shared, pooling, shrinkage, unbiased, priors, threads, progress: As in
            `fastbayes.fit`.
        loss: A square `fastbayes.Loss`, or a mapping {predicted: {true: cost}}. `predict` then
            minimises risk; probabilities and `decision_function` do not change.
        n_components: The axes that `transform` gives; None for all.

    Attributes:
        model_: The fitted `fastbayes.Model`. After `partial_fit` it is estimated on first use, and
            has the classes seen so far.
        moments_: What `partial_fit` adds to.
        classes_, n_features_in_, feature_names_in_: As usual in scikit-learn.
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
        self.loss = loss
        self.n_components = n_components
        self.threads = threads
        self.progress = progress

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle from before a parameter existed gets that parameter's default.
        defaults = GaussianBayesClassifier().get_params(deep=False)
        super().__setstate__(defaults | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit anew. Weights are frequencies. If this fails, an earlier fit stands."""
        fresh = self._unfitted()
        fresh._add(X, y, None, sample_weight, is_all=True)
        fresh._rule()
        return self._become(fresh)

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Add rows. `classes` fixes `classes_`; without it, a new class may appear at any time."""
        if hasattr(self, "moments_"):
            return self._add(X, y, classes, sample_weight, is_all=False)
        return self._become(self._unfitted()._add(X, y, classes, sample_weight, is_all=False))

    def _unfitted(self) -> Self:
        fresh = copy.copy(self)
        for name in ("moments_", "feature_names_in_"):
            fresh.__dict__.pop(name, None)
        fresh._declared = None
        return fresh

    def _options(self) -> FitOptions:
        return FitOptions(**{field.name: getattr(self, field.name) for field in fields(FitOptions)})

    def _become(self, other: Self) -> Self:
        self.__dict__ = other.__dict__
        return self

    def _add(self, X: Data, y: Data, classes: Data, sample_weight: Data, is_all: bool) -> Self:
        structure = self._options().structure()
        first = not hasattr(self, "moments_")
        if is_masked(y):
            _labels.encode(y, np.shape(y))
        # As an array first, or scikit-learn would turn nullable integers and booleans into floats.
        y = validate_data(self, y=np.asarray(y) if hasattr(y, "iloc") else y, reset=False)
        X = self._validated(X, reset=first)
        check_consistent_length(X, y)
        if y.dtype.kind == "f" or (y.dtype.kind == "O" and not isinstance(y[0], str)):
            check_classification_targets(y)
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
        if declared is not None:
            for labels in (y, self.moments_.classes):
                _labels.class_indices(labels, labels.shape, declared)
        data = TrainingRows(self.moments_._core, X, y, sample_weight)
        if is_all:
            data.check_not_ids(structure)
        data.add_to(self.moments_._core, self.threads, self.progress)
        self._declared = declared
        self.classes_: Array = np.array(self.moments_.classes if declared is None else declared)
        # Filled on first use. A list, so that predicting assigns no attribute.
        self._estimate: list[Rule] = []
        return self

    def _seen(self) -> list[int]:
        """Where the classes that have rows are among `classes_`."""
        return list(np.searchsorted(self.classes_, self.moments_.classes))

    def _rule(self) -> Rule:
        check_is_fitted(self, "moments_")
        if not self._estimate:
            self._estimate[:] = [self._estimated_rule()]
        return self._estimate[0]

    def _estimated_rule(self) -> Rule:
        """Priors and loss are given for all of `classes_`, of which some may have no rows yet."""
        options = replace(self._options(), priors=None)
        model = estimate(self.moments_._core.copy(), options, self.threads)
        if self.priors is None and self.loss is None:
            return Rule(model)
        labels, seen = _labels.list_to_core(self.classes_, "classes"), self._seen()
        if self.priors is not None:
            given = _arguments.priors_for(self.priors, list(self.classes_))
            priors = np.array(_core.checked_priors(given.tolist(), labels))[seen]
            model = model.with_priors(priors / (priors.sum() or 1))
        if self.loss is None:
            return Rule(model)
        if not isinstance(self.loss, Loss | dict):
            raise TypeError(
                "give a matrix as loss=fastbayes.Loss(matrix, rows='action'), or rows='class'"
            )
        unmatched = self.loss if isinstance(self.loss, Loss) else Loss(self.loss)
        loss = Loss._from_core(unmatched._core.matched_to(labels))
        assert loss.actions is not None
        if set(map(_labels.plain, loss.actions)) != set(map(_labels.plain, self.classes_)):
            raise ValueError(
                f"the loss's actions are {_labels.spelled(loss.actions)}, but a classifier "
                "predicts its classes; for other actions use fastbayes.Rule(model_, loss)"
            )
        order = [_labels.index_among(label, loss.actions) for label in self.classes_]
        return Rule(model, Loss(loss.matrix[order][:, seen], rows="action", actions=self.classes_))

    @property
    def model_(self) -> Model:
        return self._rule().model

    @property
    def _n_features_out(self) -> int:
        return self.n_components or self.model_._core.axis_count

    def _validated(self, X: Data, reset: bool) -> Data:
        """scikit-learn's conversion would drop a mask, and the column names that errors need."""
        if is_masked(X := realised(X)):
            Rows(X)
        if is_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, ensure_all_finite=False)

    def _for_all_classes(self, values: Array, unseen: float) -> Array:
        if values.shape[1] == len(self.classes_):
            return values
        wide = np.full((len(values), len(self.classes_)), unseen, values.dtype)
        wide[:, self._seen()] = values
        return wide

    def predict(self, X: Data) -> Array:
        """The most probable class or, with a loss, the class of least risk."""
        labels = self._rule().decide(
            self._validated(X, reset=False), threads=self.threads, progress=self.progress
        )
        return np.asarray(labels, self.classes_.dtype)

    def predict_proba(self, X: Data) -> Array:
        """P(class | x), in the order of `classes_`."""
        return self._for_all_classes(
            self.model_.predict_proba(self._validated(X, reset=False), threads=self.threads), 0
        )

    def predict_log_proba(self, X: Data) -> Array:
        """ln P(class | x), in the order of `classes_`."""
        values = self.model_.predict_log_proba(
            self._validated(X, reset=False), threads=self.threads
        )
        if values.dtype == np.float32:
            # scikit-learn expects the logarithm of `predict_proba`, in which these round to 1.
            values[values > -np.finfo(np.float32).eps] = 0
        return self._for_all_classes(values, -np.inf)

    def decision_function(self, X: Data) -> Array:
        """For two classes, the log-odds of the second. Otherwise the log-posteriors."""
        values = self.predict_log_proba(X)
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    def transform(self, X: Data) -> Array:
        """Coordinates on Fisher's discriminant axes."""
        return self.model_.transform(
            self._validated(X, reset=False), self.n_components, threads=self.threads
        )
