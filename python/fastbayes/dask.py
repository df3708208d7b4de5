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
from ._types import DataFrame, Output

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
    threads : int, default 1
        The threads of each task. Dask already runs a task on every core.
    **fit_options
        Options of `fastbayes.fit`, and its `ignore_label`. It takes no `groups`.

    Returns
    -------
    Model
        The model that `fastbayes.fit` would give, to rounding. Past about 130,000 rows, EM's start
        and the maps of numeric columns come from a sample, so such a model is alike but not equal.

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
    return fitting.fit(X, y, sample_weight, threads, fit_options)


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
