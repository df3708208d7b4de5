"""`GaussianBayesClassifier`, the estimator whose options the caller chooses."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.options import FitOptions
from .._data.training import TrainingRows
from .._fit import fit_table, raw_training_rows, train_further, warn_if_short_of
from .._loss import Loss
from .._moments import Moments, estimate
from .._rule import Rule
from .._types import (
    Array,
    Categorical,
    Components,
    CovarianceType,
    Data,
    DataFrame,
    Encoding,
    Priors,
    Seed,
    Shrinkage,
    ShrinkageTarget,
)
from .base import Classifier


class GaussianBayesClassifier(Classifier):
    """LDA, QDA, Gaussian naive Bayes and mixtures as a scikit-learn classifier, with costs.

    Its `model_` is the fitted `fastbayes.Model`. It also has the fitted attributes of
    scikit-learn's LDA, such as `means_` and `coef_`.

    Parameters
    ----------
    covariance_type : {"full", "diag", "spherical"}, default "full"
        A full matrix, a variance for each feature, or one variance for all features.
    shared : bool, default False
        One covariance for all classes. With "full", that is LDA in place of QDA.
    pooling : float from 0 to 1, default 0
        Blends each class's covariance S with the pooled one: (1 - p) S + p S_pooled.
    shrinkage : float from 0 to 1 or "auto", optional
        Shrinks each covariance toward `shrinkage_target`. "auto" chooses the amount for each class.
        By default there is none. But a covariance that is singular, or a full one with fewer than
        twice as many rows as features, then gets "auto" with a warning.
    unbiased : bool, default False
        Divide a class's scatter by its number of rows less 1. If `shared`, divide by the number of
        all rows less the number of classes.
    priors : "uniform", sequence or mapping by label, optional
        The classes' prior probabilities. The default is their shares of the rows.
    shrinkage_target : {"diagonal", "identity"}, default "diagonal"
        "diagonal" shrinks toward the pooled variances, so that units do not matter. "identity"
        shrinks toward the identity, which suits features that share a unit.
    components : int or mapping by label, default 1
        The most Gaussians in a class, up to 256. A class that a mapping leaves out has 1. No class
        gets more than one for every 20 rows.
    component_prior : float, default 0.25
        How strongly each component's covariance is drawn toward that of its class. The class's
        covariance counts as this many rows for each feature.
    seed : int or Generator, default 0
        Seeds the k-means start of EM, and the folds of an encoding.
    encoding : {"linear", "ranks", "curves"}, optional
        Learn from a raw table, with text and gaps, as `fastbayes.fit` does.
    categorical : iterable of int or str, optional
        The names or places of columns that are categories though they hold numbers.
    refinement : float, optional
        After the fit, move the Gaussians to suit the borders between the classes, as
        `Model.refined` does. The number is the strength of the penalty on that move, so a smaller
        one moves them further.
    refinement_temperature : float, default 1
        The temperature that the model gets before it is refined, and keeps. `tune` finds one.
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
    moments_ : Moments
        What `partial_fit` adds to. A fit with an encoding has none.
    classes_ : ndarray
        The labels, sorted.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray
        Their names, after a fit to a data frame.

    Examples
    --------
    >>> from fastbayes.sklearn import GaussianBayesClassifier
    >>> classifier = GaussianBayesClassifier().fit([[0], [2], [4], [6]], [1, 1, 2, 2])
    >>> classifier.predict([[2], [4]]).tolist()
    [1, 2]
    """

    # These are the classes that `partial_fit` was told of, if any.
    _declared: Array | None
    # This holds the rule once it is first needed. It is a list so that predicting can fill it in
    # without assigning an attribute.
    _estimate: list[Rule]

    def __init__(
        self,
        *,
        covariance_type: CovarianceType = "full",
        shared: bool = False,
        pooling: float = 0.0,
        shrinkage: Shrinkage = None,
        unbiased: bool = False,
        priors: Priors | None = None,
        shrinkage_target: ShrinkageTarget = "diagonal",
        components: Components = 1,
        component_prior: float = 0.25,
        seed: Seed = 0,
        encoding: Encoding | None = None,
        categorical: Categorical | None = None,
        refinement: float | None = None,
        refinement_temperature: float = 1.0,
        loss: Loss | Mapping[Any, Any] | None = None,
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
        self.encoding = encoding
        self.categorical = categorical
        self.refinement = refinement
        self.refinement_temperature = refinement_temperature
        self.loss = loss
        self.n_components = n_components
        self.threads = threads
        self.progress = progress

    def fit(
        self, X: ArrayLike | DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit to these rows alone. If this fails, an earlier fit stands.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The rows. After a fit, their columns must be in the same order.
        y : array-like of shape (...)
            Each row's label: integers, text, booleans or whole-number floats.
        sample_weight : array-like of shape (...), optional
            Frequency weights: 2 counts a row twice, and 0 leaves it out.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        SingularCovarianceError
            If `shrinkage=0` and a covariance is singular.
        ValueError
            If X holds NaN or infinity, y or the weights do not fit it, or an option is invalid.

        Examples
        --------
        >>> from fastbayes.sklearn import GaussianBayesClassifier
        >>> classifier = GaussianBayesClassifier().fit([[0], [2], [4], [6]], [1, 1, 2, 2])
        >>> classifier.means_.tolist()
        [[1.0], [5.0]]
        """
        fresh = self._unfitted()
        if self.encoding is None:
            data = fresh._add(X, y, None, sample_weight, is_all=True)
            fresh._estimate[:] = [fresh._estimated_rule(data)]
        else:
            fresh._fit_table(X, y, sample_weight)
        return self._become(fresh)

    def _fit_table(self, X: Data, y: Data, sample_weight: Data) -> None:
        options = self._options()
        X, y, sample_weight = self._validated_rows(X, y, sample_weight, reset=True)
        data = raw_training_rows(X, y, sample_weight, None, options)
        model = warn_if_short_of(
            options, fit_table(data, options, self.threads, self.progress), data
        )
        self.classes_ = np.array(model.classes)
        self._estimate = [self._with_loss(model)]

    def _encoding_options(self) -> tuple[bool, Data]:
        return self.encoding is not None, self.categorical

    def _streams(self) -> bool:
        """Raises AttributeError, which hides `partial_fit`, unless the options allow streaming."""
        if self.encoding is not None:
            raise AttributeError(
                "an encoding needs all its rows at once; call fit, or set encoding=None"
            )
        if self.refinement is not None:
            raise AttributeError(
                "refinement needs all its rows at once; call fit, or set refinement=None"
            )
        if self.components != 1 and self._options().is_mixture:
            raise AttributeError(
                "a mixture needs all its rows at once; call fit, or set components=1"
            )
        return True

    @available_if(_streams)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: ArrayLike | DataFrame,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows. The result is that of `fit` on all rows so far.

        An estimator with mixtures, an encoding or refinement lacks this method.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The rows. After a fit, their columns must be in the same order.
        y : array-like of shape (...)
            Each row's label: integers, text, booleans or whole-number floats.
        classes : array-like, optional
            Fixes `classes_`. Without it, a new class may appear at any time.
        sample_weight : array-like of shape (...), optional
            Frequency weights: 2 counts a row twice, and 0 leaves it out.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If X or y is invalid, or a label is not among the fixed classes.

        Examples
        --------
        >>> from fastbayes.sklearn import GaussianBayesClassifier
        >>> classifier = GaussianBayesClassifier().fit([[0], [2], [4], [6]], [1, 1, 2, 2])
        >>> classifier.partial_fit([[8], [9]], [3, 3]).classes_.tolist()
        [1, 2, 3]
        """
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
        """Adds the rows to `moments_`. `is_all` says that no more rows will come."""
        structure = self._options().structure()
        first = not hasattr(self, "moments_")
        X, y, sample_weight = self._validated_rows(X, y, sample_weight, reset=first)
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
            # These calls raise if a new or an earlier label is not among the declared classes.
            data.targets.indices_among(declared)
            for label in self.moments_.classes:
                _labels.index_among(label, declared)
        if is_all:
            data.check_not_ids(structure)
        data.add_to(self.moments_._core, self.threads, self.progress)
        self._declared = declared
        self.classes_ = np.array(self.moments_.classes if declared is None else declared)
        self._estimate = []
        return data

    def _rule(self) -> Rule:
        check_is_fitted(self, "classes_")
        if not self._estimate:
            self._estimate[:] = [self._estimated_rule()]
        return self._estimate[0]

    def _estimated_rule(self, data: TrainingRows | None = None) -> Rule:
        """The rule from the moments so far. With the `data`, it is also split and refined.

        The priors and the loss are given for all of `classes_`, of which some may have no rows yet.
        """
        options = replace(self._options(), priors=None)
        model = estimate(self.moments_._core.copy(), options, self.threads)
        if self.priors is not None:
            labels = _labels.list_to_core(self.classes_, "classes")
            given = _arguments.priors_for(self.priors, list(self.classes_))
            priors = np.array(_core.checked_priors(given.tolist(), labels))[self._seen(model)]
            model = model.with_priors(priors / (priors.sum() or 1))
        if data is not None:
            model = train_further(model, data, options, self.threads, self.progress)
            warn_if_short_of(options, model, data)
        return self._with_loss(model)
