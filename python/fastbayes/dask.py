"""Fitting and deciding on Dask arrays and frames. Needs the extra "dask".

Each task takes `threads=1` unless told otherwise, since Dask already runs a task on every core.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from numpy.typing import ArrayLike

from ._errors import missing_extra
from ._model import Model
from ._rule import Rule, as_rule
from ._types import (
    Categorical,
    Components,
    CovarianceType,
    DataFrame,
    Encoding,
    Label,
    Output,
    Priors,
    Seed,
    Shrinkage,
    ShrinkageTarget,
)

try:
    import dask.array as da
except ModuleNotFoundError as _error:
    raise missing_extra("dask", "dask") from _error

from ._dask import blocks, deciding, fitting

__all__ = ["fit", "predict"]


def fit(
    X: da.Array | DataFrame,
    y: ArrayLike | Hashable,
    *,
    sample_weight: ArrayLike | Hashable | None = None,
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
    threads: int | None = 1,
    **fit_options: Any,
) -> Model:
    """Fit a model to a Dask array or data frame.

    A plain fit reads the rows once. Mixtures, an encoding and refinement read them up to about 70
    times, so persist rows that fit the workers' memory. They must be the same at each reading. To
    choose options, call `fastbayes.tune` on a sample, and pass its `options` here.

    Parameters
    ----------
    X : Dask array or data frame of shape (n_rows, n_features)
        The rows. A data frame's columns are matched by name.
    y : array, series or column name
        Each row's label. A named column is not a feature. A series is paired with X partition by
        partition if their indexes are the same, and else by its index.
    sample_weight : array, series or column name, optional
        Frequency weights, paired as y is.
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
    threads : int, default 1
        The threads of each task. Dask already runs a task on every core.
    **fit_options
        Only `groups=None` is accepted here, because a fit on Dask takes no groups.

    Returns
    -------
    Model
        The model that `fastbayes.fit` would give, to rounding. Past about 130,000 rows, EM's start
        and the maps of numeric columns come from a sample, so such a model is similar but not
        equal.

    Raises
    ------
    ValueError
        If rows cannot be paired with their labels, or X holds infinity, or NaN without an
        encoding.

    Warns
    -----
    FitWarning
        If X and y may have gone through shuffles of their own, as when either is a frame's
        `.values` after a merge or a sort.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastbayes as fb, fastbayes.dask
    >>> X = da.arange(8, chunks=4)[:, None]
    >>> fb.dask.fit(X, X[:, 0] > 3).means.tolist()
    [[1.5], [5.5]]
    """
    named = {
        "ignore_label": ignore_label,
        "covariance_type": covariance_type,
        "shared": shared,
        "pooling": pooling,
        "shrinkage": shrinkage,
        "unbiased": unbiased,
        "priors": priors,
        "shrinkage_target": shrinkage_target,
        "components": components,
        "component_prior": component_prior,
        "seed": seed,
        "encoding": encoding,
        "categorical": categorical,
        "refinement": refinement,
        "refinement_temperature": refinement_temperature,
    }
    return fitting.fit(X, y, sample_weight, threads, named | fit_options)


def predict(
    model_or_rule: Model | Rule,
    X: da.Array | DataFrame,
    output: Output = "label",
    *,
    threads: int | None = 1,
) -> Any:
    """Decide on a Dask array or data frame, lazily and block by block.

    Parameters
    ----------
    model_or_rule : Model or Rule
        A model stands for its minimum-error rule.
    X : Dask array or data frame of shape (n_rows, n_features)
        The rows. A data frame's columns are matched by name.
    output : {"label", "index", "posteriors"}, default "label"
        Each row's action, its index in `rule.actions`, or a column for each class.
    threads : int, default 1
        The threads of each task. Dask already runs a task on every core.

    Returns
    -------
    Dask array, series or data frame
        A series or data frame if X is a data frame.

    Raises
    ------
    ValueError
        If X has the wrong features. Invalid values raise when the result is computed, with their
        block and their row in it.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastbayes as fb, fastbayes.dask
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> fb.dask.predict(model, da.from_array([[1], [3]])).compute().tolist()
    ['a', 'b']
    """
    decide = deciding.of_frame if blocks.is_frame(X) else deciding.of_array
    return decide(as_rule(model_or_rule), X, output, threads)
