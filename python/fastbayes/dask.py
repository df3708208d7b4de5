"""Fitting and deciding on Dask arrays and frames. Needs the extra "dask".

Each task takes `threads=1` unless told otherwise, since Dask already runs a task on every core.
"""

from typing import Any

from ._errors import missing_extra
from ._model import Model
from ._rule import Rule, as_rule
from ._types import Data, Output

try:
    import dask.array  # noqa: F401
except ModuleNotFoundError as _error:
    raise missing_extra("dask", "dask") from _error

from ._dask import blocks, deciding, fitting

__all__ = ["fit", "predict"]


def fit(
    X: Data,
    y: Data,
    *,
    sample_weight: Data = None,
    threads: int | None = 1,
    **fit_options: Any,
) -> Model:
    """`fastbayes.fit` in one pass over the blocks, whose moments are merged in a tree.

    For a frame, `y` and `sample_weight` may be the names of columns, which are then not features.
    A series is paired with the frame partition by partition where their indexes are the same, and
    else by its index, which must then be unique.
    """
    return fitting.fit(X, y, sample_weight, threads, fit_options)


def predict(
    model_or_rule: Model | Rule, X: Data, output: Output = "label", *, threads: int | None = 1
) -> Any:
    """Each row's class or action, lazily and block by block: an array, or for a frame a series.

    `output="index"` gives its index instead, and "posteriors" a column for each class.
    """
    decide = deciding.of_frame if blocks.is_frame(X) else deciding.of_array
    return decide(as_rule(model_or_rule), X, output, threads)
