"""Estimation from all the rows at once."""

from typing import Any

import numpy as np

from . import _core
from ._data.arguments import warn_of_light_weights
from ._data.options import FitOptions
from ._data.training import TrainingRows
from ._data.walk import Walk
from ._model import Model
from ._moments import estimate
from ._types import (
    Array,
    Components,
    CovarianceType,
    Data,
    Label,
    Priors,
    Seed,
    Shrinkage,
    ShrinkageTarget,
)


def split_classes(
    plain: Model,
    data: TrainingRows,
    options: FitOptions,
    threads: int | None,
    progress: bool = False,
) -> Model:
    """The mixture that the options ask for, if they do, from the plain fit of the same rows."""
    if not options.is_mixture:
        return plain
    warn_of_light_weights(data.weights, "classes get few components or none")
    settings = options.for_mixture(list(plain.classes))
    return Model._from_core(
        Walk(data.rows, threads, progress).whole(
            lambda block, call: _core.fit_mixture(
                plain._core, block, data.codes, data.labels, data.weights, settings, call
            )
        )
    )


def _fitted(
    X: Data,
    y: Data,
    sample_weight: Data,
    ignore_label: Label | None,
    options: FitOptions,
    threads: int | None,
    progress: bool,
) -> tuple[Model, TrainingRows]:
    moments = _core.Moments(options.structure(), [])
    data = TrainingRows(moments, X, y, sample_weight, ignore_label)
    data.check_not_ids(moments.structure)
    data.add_to(moments, threads, progress)
    return estimate(moments, options, threads), data


def fit(
    X: Data,
    y: Data,
    *,
    sample_weight: Data = None,
    ignore_label: Label | None = None,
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
    threads: int | None = None,
    progress: bool = False,
) -> Model:
    """Fit a Gaussian to each class by maximum likelihood, or a mixture of them by EM.

    Args:
        X: Rows, with the features on the last axis.
        y: Each row's label: integers, text, booleans or whole-number floats.
        sample_weight: Frequencies: 2 is the row twice, and 0 no row.
        ignore_label: The label of rows to leave out, such as 0 or NaN for unlabelled pixels. Masked
            labels are then left out too. Such rows, and those of weight 0, may hold anything.
        covariance_type: "full", "diag" or "spherical".
        shared: One covariance for all classes. With "full", that is LDA in place of QDA.
        pooling: p from 0 to 1, for (1 - p) S + p S_pooled.
        shrinkage: g from 0 to 1, toward the pooled variances, or "auto" to choose g for each
            class. None is 0 unless a covariance is singular or, if full, rests on fewer than 2d
            rows; that one then gets "auto", with a warning. 0 raises SingularCovarianceError.
        unbiased: Divide by n_k - 1, or n - K if shared.
        priors: "uniform", a sequence or a mapping by label. The default is the class shares.
        shrinkage_target: "diagonal" for the pooled variances, so that units do not matter, or
            "identity", where the features share a unit.
        components: The most Gaussians in a class, up to 256; or a mapping by label, in which a
            class that is left out has 1. A class gets no more than one for every 20 rows.
        component_prior: Each component's covariance gets this many rows' worth, for each feature,
            of its class's. Pooling and shrinkage act on the class's.
        seed: For EM's start.
        threads: The most threads to use.
        progress: Show a progress bar.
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
    )
    plain, data = _fitted(X, y, sample_weight, ignore_label, options, threads, progress)
    return split_classes(plain, data, options, threads, progress)


def leave_one_out(
    X: Data,
    y: Data,
    *,
    sample_weight: Data = None,
    ignore_label: Label | None = None,
    threads: int | None = None,
    **fit_options: Any,
) -> Array:
    """Each row's posteriors under a fit without it, shape (n, K). The options are those of `fit`.

    The priors stay those of the whole data. Without pooling or shrinkage a closed form makes this
    about as fast as `predict_proba`. With either, each row costs one estimate. A weighted row
    gives up one unit of its weight, or all if it has less. The only row of a class gets posterior
    0 for that class. A row without weight gets the whole fit's posteriors, or NaN if it has gaps.
    """
    options = FitOptions.from_keywords(fit_options)
    options.check_plain("leave_one_out", "for a mixture, tune gives out-of-fold posteriors")
    model, data = _fitted(X, y, sample_weight, ignore_label, options, threads, progress=False)
    classes = data.targets.indices_among(model.classes).astype(np.uint32)
    data.rows.make_whole()
    return Walk(data.rows, threads).reals(
        lambda block, out, call: _core.leave_one_out(
            model._core, block, classes, data.weights, options.for_estimate(), out, call
        ),
        len(model.classes),
    )
