"""Lazy decisions and posteriors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize

from .._rule import Rule
from .._types import Array, Data, Output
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
    rule: Rule, X: Data, output: Output, threads: int | None, priors: Data, place: Array
) -> Any:
    numbers = tuple(place.ravel().tolist())
    with naming_block(numbers if len(numbers) > 1 else numbers[0]):
        return rule._answer(X, output, threads, priors)


def of_array(rule: Rule, X: Data, output: Output, threads: int | None, priors: Data = None) -> Any:
    """`priors` has the leading axes of X."""
    X = whole_rows(X)
    if not np.isnan(X.shape[-1]):
        rule.decide(np.empty((0, X.shape[-1])), threads=threads)
    example = rule._answer(
        np.empty((0,) * (X.ndim - 1) + (rule.model.n_features,), X.dtype), output, threads
    )
    if priors is not None:
        priors = da.asanyarray(priors).rechunk((*X.chunks[:-1], -1))
    rows = tuple(f"axis {axis}" for axis in range(X.ndim - 1))
    # This array has one block for each of those of X, which holds that block's indices.
    indices = np.moveaxis(np.indices(X.numblocks[:-1]), 0, -1)
    places = da.from_array(indices, chunks=(*[1] * len(rows), -1))
    return da.blockwise(
        _of_block,
        (*rows, "classes") if output == "posteriors" else rows,
        # One node of the graph, so that each worker receives and factors the rule once.
        *(dask.delayed(rule, name=f"rule-{tokenize(rule.__getstate__())}", traverse=False), None),
        *(X, (*rows, "features")),
        *(output, None, threads, None),
        *(priors, None if priors is None else (*rows, "priors")),
        *(places, (*rows, "indices")),
        new_axes={"classes": example.shape[-1]} if output == "posteriors" else None,
        concatenate=True,
        align_arrays=False,
        meta=example[..., :0],
    )
