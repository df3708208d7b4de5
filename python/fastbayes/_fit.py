"""`fit` and `leave_one_out`, which estimate from all the rows at once."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._data.arguments import priors_for, warn_of_light_weights
from ._data.frames import ENCODING_CURE
from ._data.options import FitOptions, checked_categorical
from ._data.training import TrainingRows
from ._data.walk import Walk
from ._model import Model
from ._moments import announced, estimate
from ._types import (
    Array,
    Categorical,
    Components,
    CovarianceType,
    Data,
    DataFrame,
    Encoding,
    Label,
    Priors,
    Seed,
    Shrinkage,
    ShrinkageTarget,
    TrainingTable,
)


def train_further(
    plain: Model,
    data: TrainingRows,
    options: FitOptions,
    threads: int | None,
    progress: bool = False,
) -> Model:
    """Splits and refines the plain fit of the same rows, as far as the options ask."""
    core, targets = plain._core, (data.codes, data.labels, data.weights)
    if options.is_mixture:
        settings = options.for_mixture(list(plain.classes))
        core = Walk(data.rows, threads, progress).whole(
            lambda block, call: _core.fit_mixture(plain._core, block, *targets, settings, call)
        )
    if (strength := options.refinement) is not None:
        start = core.with_calibration(options.refinement_temperature, [])
        core = Walk(data.rows, threads, progress).whole(
            lambda block, call: _core.refined(start, block, *targets, strength, call)
        )
    return plain if core is plain._core else Model._from_core(core)


def fit_table(
    data: TrainingRows, options: FitOptions, threads: int | None, progress: bool = False
) -> Model:
    """Fits a model with the options' encoding, to raw rows whose levels have been found."""
    classes = list(data.classes())
    priors = None if options.priors is None else priors_for(options.priors, classes)
    settings = data.table_options(options, options.for_mixture(classes))
    core = Walk(data.rows, threads, progress).whole(
        lambda block, call: _core.fit_table(
            block, data.codes, data.labels, data.weights, settings, call
        )
    )
    return announced(core, priors)


def warn_if_short_of(options: FitOptions, model: Model, data: TrainingRows) -> Model:
    """Returns the model, with a warning if it falls short of the caller's options."""
    if options.is_mixture:
        warn_of_light_weights(data.weights, "classes get few components or none")
        options.warn_of_fewer_components(model.classes, model.component_classes)
    elif options.refinement is not None:
        warn_of_light_weights(data.weights, "refinement changes little")
    elif options.shrinkage == "auto":
        warn_of_light_weights(data.weights, "shrinkage='auto' shrinks too much")
    return model


def _fitted(
    X: Data,
    y: Data,
    sample_weight: Data,
    ignore_label: Label | None,
    options: FitOptions,
    threads: int | None,
    progress: bool,
) -> tuple[Model, TrainingRows]:
    """Returns the fit of one Gaussian to each class, and the rows as they were read."""
    moments = _core.Moments(options.structure(), [])
    data = TrainingRows(moments, X, y, sample_weight, ignore_label)
    data.rows.gap_cure = data.rows.text_cure = f"; {ENCODING_CURE}"
    data.check_not_ids(moments.structure)
    data.add_to(moments, threads, progress)
    return estimate(moments, options, threads), data


def raw_training_rows(
    X: Data, y: Data, sample_weight: Data, ignore_label: Label | None, options: FitOptions
) -> TrainingRows:
    """Reads a table that may have text and gaps, and finds its levels."""
    moments = _core.Moments(options.structure(), [])
    data = TrainingRows(moments, X, y, sample_weight, ignore_label, is_raw=True)
    data.check_not_ids(moments.structure)
    data.find_levels(options.categorical)
    return data


def fit(
    X: TrainingTable,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    ignore_label: Label | None = None,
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
    groups: ArrayLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Model:
    """Fit a Gaussian to each class by maximum likelihood, or a mixture of them by EM.

    The default is quadratic discriminant analysis. On real data, `tune` usually gives better
    decisions. Rows that are ignored or have weight 0 may hold anything.

    Parameters
    ----------
    X : array-like, data frame or list of dicts of shape (..., n_features)
        The training rows. Column names, or the dicts' keys, become the feature names.
    y : array-like of shape (...)
        Each row's label: integers, text, booleans or whole-number floats.
    sample_weight : array-like of shape (...), optional
        Frequency weights: 2 counts a row twice, and 0 leaves it out.
    ignore_label : label, optional
        Leave out the rows with this label, such as 0 or NaN, or with a masked one.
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
        Learn from a raw table. All three encode categories and fill in missing values. "linear"
        leaves numbers alone, "ranks" takes the skew out of them, and "curves" adds a feature for a
        column whose effect bends. Without one, X must be complete numbers.
    categorical : iterable of int or str, optional
        The names or places of columns that are categories though they hold numbers. Text,
        booleans and a frame's own categoricals are categories anyway.
    refinement : float, optional
        After the fit, move the Gaussians to suit the borders between the classes, as
        `Model.refined` does. The number is the strength of the penalty on that move, so a smaller
        one moves them further.
    refinement_temperature : float, default 1
        The temperature that the model gets before it is refined, and keeps. `tune` finds one.
    groups : array-like of shape (...), optional
        Each row's group, such as its patient. They matter only to an encoding, and keep it from
        trusting a category that tends to be the same within a group.
    threads : int, optional
        The most threads to use. The default is all.
    progress : bool, default False
        Show a progress bar.

    Returns
    -------
    Model
        The fitted model, with its classes sorted.

    Raises
    ------
    TypeError
        If X is sparse, holds dates, or holds text without an encoding, or the labels are of mixed
        kinds.
    SingularCovarianceError
        If `shrinkage=0` and a covariance is singular.
    ValueError
        If X holds infinity, NaN without an encoding, or text that looks like numbers, dates or
        IDs; if y or the weights do not fit it; or if an option is invalid.

    Warns
    -----
    FitWarning
        If features were left out, shrinkage was applied unasked, a class got fewer components than
        were asked for, a feature is named like a saved index, or labels or levels are blank or
        nearly the same.

    Examples
    --------
    >>> import fastbayes as fb
    >>> X, y = [[0], [2], [4], [6]], ["a", "a", "b", "b"]
    >>> model = fb.fit(X, y)
    >>> model.means.tolist(), model.predict([[2.5]]).tolist()
    ([[1.0], [5.0]], ['a'])
    """
    options = FitOptions(
        covariance_type=covariance_type,
        shared=shared,
        pooling=pooling,
        shrinkage=shrinkage,
        unbiased=unbiased,
        priors=priors,
        shrinkage_target=shrinkage_target,
        components=components,
        component_prior=component_prior,
        seed=seed,
        encoding=encoding,
        categorical=checked_categorical(categorical),
        refinement=refinement,
        refinement_temperature=refinement_temperature,
    )
    if encoding is None:
        plain, data = _fitted(X, y, sample_weight, ignore_label, options, threads, progress)
        return warn_if_short_of(
            options, train_further(plain, data, options, threads, progress), data
        )
    data = raw_training_rows(X, y, sample_weight, ignore_label, options)
    if groups is not None:
        data.take_groups(groups)
    return warn_if_short_of(options, fit_table(data, options, threads, progress), data)


def leave_one_out(
    X: ArrayLike | DataFrame,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    ignore_label: Label | None = None,
    covariance_type: CovarianceType = "full",
    shared: bool = False,
    pooling: float = 0.0,
    shrinkage: Shrinkage = None,
    unbiased: bool = False,
    priors: Priors | None = None,
    shrinkage_target: ShrinkageTarget = "diagonal",
    threads: int | None = None,
    **fit_options: Any,
) -> Array:
    """Each row's posteriors under a model that was fitted to all the other rows.

    The priors stay those of the whole data. Without pooling or shrinkage, a closed form makes this
    about as fast as `predict_proba`. With either, the model is estimated again for each row, and
    that includes shrinkage that was applied unasked. A weighted row gives up one unit of its
    weight, or all of it if it has less.

    Parameters
    ----------
    X : array-like, data frame or list of dicts of shape (..., n_features)
        The training rows. Column names, or the dicts' keys, become the feature names.
    y : array-like of shape (...)
        Each row's label: integers, text, booleans or whole-number floats.
    sample_weight : array-like of shape (...), optional
        Frequency weights: 2 counts a row twice, and 0 leaves it out.
    ignore_label : label, optional
        Leave out the rows with this label, such as 0 or NaN, or with a masked one.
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
    threads : int, optional
        The most threads to use. The default is all.
    **fit_options
        The other options of `fit`, so that those which `tune` chose can be passed whole. They must
        not ask for mixtures, an encoding or refinement.

    Returns
    -------
    ndarray of shape (..., n_classes)
        Posteriors, with the classes sorted. The only row of a class gets 0 for that class. A row
        without weight gets the whole fit's posteriors, or NaN if it has missing values.

    Raises
    ------
    TypeError
        If X is sparse or not numeric, or the labels are of mixed kinds.
    SingularCovarianceError
        If `shrinkage=0` and a covariance is singular.
    ValueError
        If X holds NaN or infinity, y or the weights do not fit it, or an option is invalid.

    Examples
    --------
    >>> import fastbayes as fb
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    >>> fb.leave_one_out(X, y, shared=True)[2].round(3).tolist()
    [0.852, 0.148]
    """
    named = {
        "covariance_type": covariance_type,
        "shared": shared,
        "pooling": pooling,
        "shrinkage": shrinkage,
        "unbiased": unbiased,
        "priors": priors,
        "shrinkage_target": shrinkage_target,
    }
    options = FitOptions.from_keywords(named | fit_options)
    options.check_plain("leave_one_out", "for that, tune gives out-of-fold posteriors")
    model, data = _fitted(X, y, sample_weight, ignore_label, options, threads, progress=False)
    classes = data.targets.indices_among(model.classes).astype(np.uint32)
    data.rows.make_whole()
    return Walk(data.rows, threads).reals(
        lambda block, out, call: _core.leave_one_out(
            model._core, block, classes, data.weights, options.for_estimate(), out, call
        ),
        len(model.classes),
    )
