"""Builds the Dask graphs that find decisions or posteriors, block by block."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize

from .._rule import Rule
from .._types import Data, Output
from .blocks import naming_block, whole_rows


def _of_pandas(frame: Data, rule: Rule, output: Output, threads: int | None) -> Any:
    import pandas as pd

    values = rule._answer(frame, output, threads)
    if output == "posteriors":
        return pd.DataFrame(values, index=frame.index, columns=rule.model.classes)
    dtype: Any = object if values.dtype.kind in "OSUT" else None
    # Parquet cannot tell the type of a column of objects from its empty example.
    if output == "label" and all(isinstance(action, str) for action in rule.actions):
        dtype = "string"
    return pd.Series(values, index=frame.index, dtype=dtype)


def _of_partition(frame: Data, decide: Callable[[Data], Any], partition_info: Data = None) -> Any:
    """Dask fills in `partition_info`, since the function has an argument of that name."""
    with naming_block(partition_info["number"]):
        return decide(frame)


def of_frame(rule: Rule, X: Data, output: Output, threads: int | None) -> Any:
    decide = partial(_of_pandas, rule=rule, output=output, threads=threads)
    return X.map_partitions(_of_partition, decide, meta=decide(X._meta))


def _of_block(
    rule: Rule, X: Data, output: Output, threads: int | None, priors: Data, block_id: Data = None
) -> Any:
    """Dask fills in `block_id` with the block's index on each axis of the result."""
    with naming_block(block_id[0] if X.ndim == 2 else block_id[: X.ndim - 1]):
        return rule._answer(X, output, threads, priors)


def of_array(rule: Rule, X: Data, output: Output, threads: int | None, priors: Data = None) -> Any:
    """Returns the lazy answer for an array. Any `priors` have the leading axes of X."""
    X = whole_rows(X)
    # Deciding on no rows refuses a wrong number of features at once, and not in a task.
    if not np.isnan(X.shape[-1]):
        rule.decide(np.empty((0, X.shape[-1])), threads=threads)
    example = rule._answer(
        np.empty((0,) * (X.ndim - 1) + (rule.model.n_features,), X.dtype), output, threads
    )
    if priors is not None:
        priors = da.asanyarray(priors).rechunk((*X.chunks[:-1], -1))
    # The rule is one node of the graph, so that each worker receives and factors it once.
    shared = dask.delayed(rule, name=f"rule-{tokenize(rule.__getstate__())}", traverse=False)
    has_classes = output == "posteriors"
    return da.map_blocks(
        _of_block,
        *(shared, X, output, threads, priors),
        chunks=(*X.chunks[:-1], example.shape[-1:]) if has_classes else None,
        drop_axis=None if has_classes else X.ndim - 1,
        meta=example[..., :0],
    )
