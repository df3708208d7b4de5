"""What the estimators share: everything but fitting."""

from __future__ import annotations

import inspect
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, validate_data

from .._data import labels as _labels
from .._data.arrays import is_masked, is_narrow_float, realised, to_array
from .._data.cubes import is_cube
from .._data.frames import is_frame
from .._data.records import keys_of
from .._data.rows import Rows, columns_of, warn_of_order
from .._data.targets import read_targets
from .._loss import Loss
from .._model import Model
from .._rule import Rule
from .._types import Array, Data, DataFrame
from .attributes import FittedAttributes


def _plain_labels(y: Data, weights: Data) -> Data:
    """y as `fit` reads it, in cases where scikit-learn would make text of NaN or drop a mask."""
    if y is None or hasattr(y, "toarray"):
        return y
    y = realised(y)
    array = np.asarray(y)
    is_text_list = isinstance(y, list | tuple) and array.dtype.kind in "US"
    has_unused_rows = weights is not None and (np.asarray(weights) == 0).any() and array.ndim == 1
    if array.dtype.kind in "OT":
        lacks_labels = is_masked(y) or any(map(_labels.is_missing, array.flat))
    else:
        lacks_labels = is_masked(y) or (array.dtype.kind == "f" and np.isnan(array).any())
    if array.ndim and (is_text_list or lacks_labels or has_unused_rows or hasattr(y, "to_pylist")):
        codes, labels, _ = read_targets(y, (len(array), 1), weights)
        if labels:
            return _labels.from_core(labels)[codes].reshape(array.shape)
    # It goes on as an array, or scikit-learn would turn nullable integers and booleans into floats.
    return array


def _paired(X: Data, y: Data, weights: Data) -> tuple[Data, Data]:
    """y and the weights, matched to X as by `fit`. scikit-learn ignores coordinates and nodata."""
    if not (is_cube(y) or is_cube(weights)):
        warn_of_order(X, y, "y")
        warn_of_order(X, weights, "sample_weight")
        return y, weights
    codes, labels, weights = Rows(X).targets(y, weights)
    return _labels.from_core(labels)[codes] if labels else codes, weights if len(weights) else None


class Classifier(
    FittedAttributes,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    ClassifierMixin,
    BaseEstimator,
):
    """The base of both estimators. It checks input, applies the loss and answers about rows."""

    classes_: Array
    loss: Data
    n_components: int | None
    threads: int | None
    progress: bool

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle from before a parameter existed gets that parameter's default.
        defaults = {
            name: parameter.default
            for kind in reversed(type(self).__mro__)
            for name, parameter in inspect.signature(kind.__init__).parameters.items()  # type: ignore[misc]
            if parameter.default is not parameter.empty
        }
        super().__setstate__(defaults | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = self._encoding_options()[0]
        return tags

    def _become(self, other: Self) -> Self:
        """Takes over the state of a fitted copy. Fits work on one, so a failure changes nothing."""
        self.__dict__ = other.__dict__
        return self

    def _validated_rows(
        self, X: Data, y: Data, weights: Data, reset: bool
    ) -> tuple[Data, Array, Data]:
        y, weights = _paired(X, y, weights)
        # y is checked on an unfitted estimator, since a fitted one would miss the names of X.
        y = validate_data(Classifier(), y=_plain_labels(y, weights))
        X = self._validated(X, reset=reset)
        check_consistent_length(X, y)
        if y.dtype.kind == "f" or (y.dtype.kind == "O" and not isinstance(y[0], str)):
            check_classification_targets(y)
        return X, y, weights

    def _with_loss(self, model: Model) -> Rule:
        """The model's rule under `loss`, with the actions in the order of `classes_`."""
        if self.loss is None:
            return Rule(model)
        if not isinstance(self.loss, Loss | dict):
            raise TypeError(
                "give a matrix as loss=fastbayes.Loss(matrix, rows='action'), or rows='class'"
            )
        unmatched = self.loss if isinstance(self.loss, Loss) else Loss(self.loss)
        unmatched = unmatched._spelled_as(self.classes_)
        try:
            matched = unmatched._core.matched_to(_labels.list_to_core(self.classes_, "classes"))
        except ValueError as error:
            if unmatched.classes is None or list(self.classes_) != list(range(len(self.classes_))):
                raise
            raise ValueError(
                f"{error}. Wrappers such as cross_val_predict, bagging and voting encode y as 0 to "
                "K - 1; inside them, give the loss as a matrix without labels, in sorted order"
            ) from None
        loss = Loss._from_core(matched)
        assert loss.actions is not None
        if set(map(_labels.plain, loss.actions)) != set(map(_labels.plain, self.classes_)):
            raise ValueError(
                f"the loss's actions are {_labels.spelled(loss.actions)}, but a classifier "
                "predicts its classes; for other actions use fastbayes.Rule(model_, loss)"
            )
        order = [_labels.index_among(label, loss.actions) for label in self.classes_]
        return Rule._unwarned(
            model,
            Loss(loss.matrix[order][:, self._seen(model)], rows="action", actions=self.classes_),
        )

    def _encoding_options(self) -> tuple[bool, Data]:
        """Whether a fit may learn an encoding, and the columns that were named as categories."""
        return False, None

    def _keeps_text(self, X: Data, reset: bool) -> bool:
        """Whether X has text levels, which scikit-learn would turn into numbers or refuse."""
        may_encode, categorical = self._encoding_options()
        # Moments come from numbers alone, and to ask for their model would estimate it.
        has_text = not (reset or hasattr(self, "moments_")) and bool(self.model_._levels.places)
        if not (may_encode if reset else has_text) or hasattr(X, "toarray"):
            return False
        cells = np.asarray(to_array(X, "X"))
        if cells.dtype.kind not in "OUST" or not any(
            isinstance(cell, str | bytes) for cell in cells.flat
        ):
            return False
        if reset and categorical is None:
            with suppress(ValueError, TypeError):
                cells.astype(np.float64)
                return False
        return True

    def _validated(self, X: Data, reset: bool) -> Data:
        """X after scikit-learn's checks, which also record its features if `reset`.

        Much input is only checked and not converted, since scikit-learn's conversion would drop a
        mask, text levels, and the column names that errors need.
        """
        if (keys := keys_of(X)) is not None and (reset or hasattr(self, "feature_names_in_")):
            if reset:
                self.feature_names_in_ = np.array(list(map(str, keys)), object)
                self.n_features_in_ = len(keys)
            return X
        X = realised(X)
        if not is_frame(X) and self._keeps_text(X, reset):
            cells = np.asarray(to_array(X, "X"))
            validate_data(self, cells, reset=reset, dtype=None, ensure_all_finite=False)
            return X
        if is_masked(X):
            validate_data(self, X.data, reset=reset, ensure_all_finite=False)
            return X
        # Tensors, Series of objects and narrow floats are converted as fastbayes converts them.
        if (
            hasattr(X, "detach")
            or (hasattr(X, "iloc") and not is_frame(X) and X.dtype == object)
            or (isinstance(X, np.ndarray) and is_narrow_float(X))
        ):
            rows = Rows(X)
            X = rows.whole().reshape(rows.array.shape)
        if not is_frame(X) and (is_cube(X) or columns_of(X) is not None) and np.ndim(X) == 2:
            validate_data(self, np.asarray(X), reset=reset, ensure_all_finite=False)
            return X
        if is_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, ensure_all_finite=False)

    def _for_all_classes(self, values: Array, unseen: float) -> Array:
        """The values with a column for each of `classes_`. A class without rows gets `unseen`."""
        if values.shape[1] == len(self.classes_):
            return values
        wide = np.full((len(values), len(self.classes_)), unseen, values.dtype)
        wide[:, self._seen(self.model_)] = values
        return wide

    def predict(self, X: ArrayLike | DataFrame) -> Array:
        """Each row's most probable class or, with a loss, its class of least expected cost.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The rows. After a fit, their columns must be in the same order.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels.

        Raises
        ------
        NotFittedError
            Before a fit.
        ValueError
            If X has the wrong features, or holds infinity or a NaN that the model does not take.

        Examples
        --------
        >>> from fastbayes.sklearn import GaussianBayesClassifier
        >>> classifier = GaussianBayesClassifier().fit([[0], [2], [4], [6]], [1, 1, 2, 2])
        >>> classifier.predict([[2], [4]]).tolist()
        [1, 2]
        """
        labels = self._rule().decide(
            self._validated(X, reset=False), threads=self.threads, progress=self.progress
        )
        return np.asarray(labels, self.classes_.dtype)

    def score(
        self, X: ArrayLike | DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of rows that `predict` gets right.

        Parameters
        ----------
        X, y, sample_weight
            The rows, their true labels and their weights, in the forms that `fit` takes.

        Returns
        -------
        float
            The accuracy.

        Raises
        ------
        ValueError
            If X is invalid, or y does not fit it.

        Examples
        --------
        >>> from fastbayes.sklearn import GaussianBayesClassifier
        >>> X, y = [[0], [2], [4], [6]], ["a", "a", "b", "b"]
        >>> GaussianBayesClassifier().fit(X, y).score(X, y)
        1.0
        """
        rows: Data = X
        labels, weights = _paired(X, y, sample_weight)
        if is_cube(X) and is_cube(y) and weights is not None:
            # A pixel without a label may well have no data either.
            rows, labels, weights = (each[weights > 0] for each in (rows, labels, weights))
        return float(super().score(rows, labels, weights))

    def predict_proba(self, X: ArrayLike | DataFrame) -> Array:
        """The posterior probability of each class.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The rows. After a fit, their columns must be in the same order.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            P(class | x), in the order of `classes_`.

        Raises
        ------
        NotFittedError
            Before a fit.
        ValueError
            If X has the wrong features, or holds infinity or a NaN that the model does not take.

        Examples
        --------
        >>> from fastbayes.sklearn import GaussianBayesClassifier
        >>> classifier = GaussianBayesClassifier().fit([[0], [2], [4], [6]], [1, 1, 2, 2])
        >>> classifier.predict_proba([[2]]).round(3).tolist()
        [[0.982, 0.018]]
        """
        return self._for_all_classes(
            self.model_.predict_proba(self._validated(X, reset=False), threads=self.threads), 0
        )

    def predict_log_proba(self, X: ArrayLike | DataFrame) -> Array:
        """The logarithm of each class's posterior probability.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The rows. After a fit, their columns must be in the same order.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            ln P(class | x), in the order of `classes_`.

        Raises
        ------
        NotFittedError
            Before a fit.
        ValueError
            If X has the wrong features, or holds infinity or a NaN that the model does not take.

        Examples
        --------
        >>> from fastbayes.sklearn import GaussianBayesClassifier
        >>> classifier = GaussianBayesClassifier().fit([[0], [2], [4], [6]], [1, 1, 2, 2])
        >>> classifier.predict_log_proba([[2]]).round(3).tolist()
        [[-0.018, -4.018]]
        """
        values = self.model_.predict_log_proba(
            self._validated(X, reset=False), threads=self.threads
        )
        if values.dtype == np.float32:
            # scikit-learn expects the logarithm of `predict_proba`, in which these round to 1.
            values[values > -np.finfo(np.float32).eps] = 0
        return self._for_all_classes(values, -np.inf)

    def decision_function(self, X: ArrayLike | DataFrame) -> Array:
        """Scores for ranking rows. A loss plays no part in them.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The rows. After a fit, their columns must be in the same order.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            For two classes, the log-odds of the second. Otherwise the log-posteriors.

        Raises
        ------
        NotFittedError
            Before a fit.
        ValueError
            If X has the wrong features, or holds infinity or a NaN that the model does not take.

        Examples
        --------
        >>> from fastbayes.sklearn import GaussianBayesClassifier
        >>> classifier = GaussianBayesClassifier().fit([[0], [2], [4], [6]], [1, 1, 2, 2])
        >>> classifier.decision_function([[4]]).round(3).tolist()
        [4.0]
        """
        values = self.predict_log_proba(X)
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    def transform(self, X: ArrayLike | DataFrame) -> Array:
        """Project rows on Fisher's discriminant axes.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The rows. After a fit, their columns must be in the same order.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            Centred coordinates of unit pooled variance, the most separating first.

        Raises
        ------
        NotFittedError
            Before a fit.
        ValueError
            If X has the wrong features, or holds infinity or a NaN that the model does not take.

        Examples
        --------
        >>> from fastbayes.sklearn import GaussianBayesClassifier
        >>> classifier = GaussianBayesClassifier().fit([[0], [2], [4], [6]], [1, 1, 2, 2])
        >>> classifier.transform([[5]]).round(3).tolist()
        [[2.0]]
        """
        return self.model_.transform(
            self._validated(X, reset=False), self.n_components, threads=self.threads
        )
