"""`Moments`, which estimates a model from a stream, and the last steps that all fits share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._data import arguments as _arguments
from ._data import labels as _labels
from ._data.doubts import doubts_about
from ._data.options import FitOptions
from ._data.small import sole_item
from ._data.training import TrainingRows
from ._errors import FitWarning, warn
from ._model import Model
from ._types import (
    Array,
    CovarianceType,
    Data,
    Doubles,
    Features,
    Label,
    Priors,
    Shrinkage,
    ShrinkageTarget,
)

_LABEL_TYPES = (int, float, str, np.number, np.bool_)
_WEIGHT_TYPES = (int, float, np.integer, np.floating)


def estimate(moments: _core.Moments, options: FitOptions, threads: int | None) -> Model:
    """Turns the moments into a model. That empties them, so no other thread may hold them."""
    classes = [label.value for label in moments.classes()]
    priors = options.priors
    shares = None if priors is None or not classes else _arguments.priors_for(priors, classes)
    core = moments.into_model(options.for_estimate(), (_arguments.thread_count(threads), None))
    return announced(core, shares)


def announced(core: _core.Model, priors: Doubles | None) -> Model:
    """Wraps a new fit as a `Model` under any priors that were given, and issues its warnings."""
    model = Model._from_core(core if priors is None else core.with_priors(priors))
    classes = [label.value for label in core.classes()]
    for message in (*core.warnings(), *doubts_about(core.feature_names(), classes)):
        warn(message, FitWarning)
    return model


class Moments:
    """Running statistics for fitting from a stream: each class's weight, mean and scatter.

    Memory does not grow with the rows. However the rows are split into updates and merges, the
    model is that of one `fit`, to rounding. Threads may share one `Moments`, and a call that fails
    changes nothing.

    Parameters
    ----------
    covariance_type : {"full", "diag", "spherical"}, default "full"
        A full matrix, a variance for each feature, or one variance for all features.
    shared : bool, default False
        One covariance for all classes. With "full", that is LDA in place of QDA.

    Raises
    ------
    ValueError
        If the covariance type is unknown.

    Examples
    --------
    >>> import fastbayes as fb
    >>> moments = fb.Moments(shared=True)
    >>> moments.update([[0], [2]], ["a", "a"]).update([[4], [6]], ["b", "b"]).weights.tolist()
    [2.0, 2.0]
    >>> moments.estimate().predict([[2.5]]).tolist()
    ['a']
    """

    __slots__ = ("__weakref__", "_core")

    def __init__(self, covariance_type: CovarianceType = "full", shared: bool = False) -> None:
        self._core = _core.Moments(_arguments.structure(covariance_type, shared), [])

    @classmethod
    def _from_core(cls, core: _core.Moments) -> Self:
        moments = cls.__new__(cls)
        moments._core = core
        return moments

    def __getstate__(self) -> bytes:
        return _core.to_bytes(self._core)

    def __setstate__(self, state: bytes) -> None:
        self._core = _core.from_bytes(state, _arguments.ALL_THREADS)

    @property
    def classes(self) -> Array:
        """The labels seen so far, sorted."""
        return _labels.from_core(self._core.classes())

    @property
    def weights(self) -> Doubles:
        """Each class's number of rows, or sum of weights, after any decay."""
        return np.array(self._core.weights())

    @property
    def means(self) -> Doubles:
        """Each class's mean, shape (n_classes, n_features)."""
        means = np.array(self._core.means())
        return means.reshape(-1, self._core.n_features) if means.size else np.empty((0, 0))

    @property
    def covariance_type(self) -> CovarianceType:
        """The form of the covariances: "full", "diag" or "spherical"."""
        return _arguments.COVARIANCE_TYPES[self._core.structure.type]

    @property
    def shared(self) -> bool:
        """Whether all classes have one covariance."""
        return self._core.structure.shared

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The column names of the first data frame that was added, or None."""
        return tuple(self._core.feature_names()) or None

    def __repr__(self) -> str:
        return (
            f"Moments(covariance_type={self.covariance_type!r}, shared={self.shared}, "
            f"classes=[{_labels.spelled(self.classes)}], weight={self.weights.sum():g})"
        )

    def update(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        ignore_label: Label | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Self:
        """Add one row or a batch. A new class may appear at any time.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        y : array-like of shape (...)
            Each row's label: integers, text, booleans or whole-number floats.
        sample_weight : array-like of shape (...), optional
            Frequency weights: 2 counts a row twice, and 0 leaves it out.
        ignore_label : label, optional
            Leave out the rows with this label, such as 0 or NaN, or with a masked one.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        Moments
            This object, changed in place.

        Raises
        ------
        TypeError
            If X is sparse or not numeric, or the labels are of mixed kinds.
        ValueError
            If X has other features than before or holds NaN or infinity, or y or the weights do not
            fit it.

        Examples
        --------
        >>> import fastbayes as fb
        >>> moments = fb.Moments().update([[0], [2], [4], [6]], ["a", "a", "b", "b"])
        >>> moments.update([4], "a").means.tolist()
        [[2.0], [5.0]]
        """
        if threads is None and ignore_label is None and self._add_one_row(X, y, sample_weight):
            return self
        TrainingRows(self._core, X, y, sample_weight, ignore_label).add_to(
            self._core, threads, progress
        )
        return self

    def _add_one_row(self, X: Data, y: Data, sample_weight: Data) -> bool:
        """Adds a single plain row by the fast path. For any other input it returns False."""
        label, weight = sole_item(y), 1.0 if sample_weight is None else sole_item(sample_weight)
        if (
            not isinstance(label, _LABEL_TYPES)
            or not isinstance(weight, _WEIGHT_TYPES)
            or not weight
        ):
            return False
        holder = y.dtype if type(y) is np.ndarray else None
        checked = _labels.to_core(label, "the label of row 0", holder)
        return self._core.update_one(X, checked, float(weight))

    def merge(self, other: Moments) -> Self:
        """Add the rows that another `Moments` has seen, as from another worker.

        Parameters
        ----------
        other : Moments
            The moments to add, which are left unchanged. Named features are matched by name.

        Returns
        -------
        Moments
            This object, changed in place.

        Raises
        ------
        TypeError
            If their labels are of different kinds.
        ValueError
            If the two differ in their features or covariance structure.

        Examples
        --------
        >>> import fastbayes as fb
        >>> moments = fb.Moments().update([[0], [2], [4], [6]], ["a", "a", "b", "b"])
        >>> moments.merge(fb.Moments().update([[9]], ["c"])).classes.tolist()
        ['a', 'b', 'c']
        """
        _arguments.instance(other, Moments, "other")
        self._core.merge(other._core)
        return self

    def decay(self, factor: float, classes: Iterable[Label] | None = None) -> Self:
        """Reduce the weight of the rows seen so far, so that newer rows count more.

        Parameters
        ----------
        factor : float above 0, up to 1
            What the weights are multiplied by.
        classes : iterable of labels, optional
            Decay only these, so that a class without new rows keeps its weight.

        Returns
        -------
        Moments
            This object, changed in place.

        Raises
        ------
        ValueError
            If the factor is out of range, or a label is not a class.

        Examples
        --------
        >>> import fastbayes as fb
        >>> moments = fb.Moments().update([[0], [2], [4], [6]], ["a", "a", "b", "b"])
        >>> moments.decay(0.5, classes=["a"]).weights.tolist()
        [1.0, 2.0]
        """
        factor = _arguments.real(factor, "factor")
        if classes is None:
            self._core.decay(factor)
        else:
            self._core.decay_classes(factor, _labels.distinct_to_core(classes, "classes"))
        return self

    def drop(self, label: Label) -> Self:
        """Forget a class. A shared covariance keeps its value.

        Parameters
        ----------
        label : label
            A class's label.

        Returns
        -------
        Moments
            This object, changed in place.

        Raises
        ------
        ValueError
            If the label is not a class.

        Examples
        --------
        >>> import fastbayes as fb
        >>> moments = fb.Moments().update([[0], [2], [4], [6]], ["a", "a", "b", "b"])
        >>> moments.drop("a").classes.tolist()
        ['b']
        """
        self._core.drop(_labels.to_core(label, "the label"))
        return self

    def estimate(
        self,
        *,
        pooling: float = 0.0,
        shrinkage: Shrinkage = None,
        unbiased: bool = False,
        priors: Priors | None = None,
        shrinkage_target: ShrinkageTarget = "diagonal",
        threads: int | None = None,
        **fit_options: Any,
    ) -> Model:
        """Estimate a model from the rows seen so far. The moments are left unchanged.

        Parameters
        ----------
        pooling : float from 0 to 1, default 0
            Blends each class's covariance S with the pooled one: (1 - p) S + p S_pooled.
        shrinkage : float from 0 to 1 or "auto", optional
            Shrinks each covariance toward `shrinkage_target`. "auto" chooses the amount for each
            class. By default there is none. But a covariance that is singular, or a full one with
            fewer than twice as many rows as features, then gets "auto" with a warning.
        unbiased : bool, default False
            Divide a class's scatter by its number of rows less 1. If `shared`, divide by the number
            of all rows less the number of classes.
        priors : "uniform", sequence or mapping by label, optional
            The classes' prior probabilities. The default is their shares of the rows.
        shrinkage_target : {"diagonal", "identity"}, default "diagonal"
            "diagonal" shrinks toward the pooled variances, so that units do not matter. "identity"
            shrinks toward the identity, which suits features that share a unit.
        threads : int, optional
            The most threads to use. The default is all.
        **fit_options
            The other options of `fit`, so that those which `tune` chose can be passed whole. They
            must have the moments' own `covariance_type` and `shared`, and must not ask for
            mixtures, an encoding or refinement.

        Returns
        -------
        Model
            One Gaussian for each class.

        Raises
        ------
        SingularCovarianceError
            If `shrinkage=0` and a covariance is singular.
        ValueError
            If there are no rows yet, or an option is invalid.

        Warns
        -----
        FitWarning
            If features were left out, shrinkage was applied unasked, a feature is named like a
            saved index, or labels are blank or nearly the same.

        Examples
        --------
        >>> import fastbayes as fb
        >>> moments = fb.Moments().update([[0], [2], [4], [6]], ["a", "a", "b", "b"])
        >>> moments.estimate(unbiased=True).covariances.round(3).tolist()
        [[[2.0]], [[2.0]]]
        """
        structure = {"covariance_type": self.covariance_type, "shared": self.shared}
        options = FitOptions.from_keywords(
            structure
            | fit_options
            | {"pooling": pooling, "shrinkage": shrinkage, "unbiased": unbiased}
            | {"priors": priors, "shrinkage_target": shrinkage_target}
        )
        options.check_plain("an estimate from moments", "call fit, or fastbayes.dask.fit")
        for name, own in structure.items():
            if (asked := getattr(options, name)) != own:
                raise ValueError(
                    f"these moments were gathered for {name}={own!r}, so they cannot give "
                    f"{name}={asked!r}; pass that to Moments, or fix {name} in tune"
                )
        return estimate(self._core.copy(), options, threads)
