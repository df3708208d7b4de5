"""What a Dask collection's graph of tasks proves about the order of its rows.

A shuffle, which a merge or a sort includes, leaves rows in an order that varies from run to run.
Two collections that each run their own do not pair row by row.
"""

import math
import re
from collections.abc import Container
from importlib import import_module
from typing import Any

from .._errors import FitWarning, warn
from .._types import Data

PAIRING_CURE = "keep them in one frame, and pass the column's name to fastbayes.dask.fit"


def is_lazy(value: object) -> bool:
    return hasattr(type(value), "__dask_graph__")


def _origins(collection: Data, graph: dict[Any, Any], known: Container[Any] = ()) -> set[str]:
    """The kinds of task, short of the `known` ones, that settle the order of the rows.

    A task may "read" rows from a source, "mix" several blocks, or "hold" a persisted result, whose
    history is lost. The search ends, since it meets each task once.
    """
    core = import_module("dask.core")
    waiting, seen, kinds = list(core.flatten(collection.__dask_keys__())), set(), set()
    while waiting:
        if (key := waiting.pop()) not in known and key not in seen:
            seen.add(key)
            inputs = core.get_dependencies(graph, key) - {key} if key in graph else ()
            waiting += inputs
            if not inputs:
                task = graph.get(key)
                kinds.add("read" if callable(task) or type(task) is tuple else "hold")
            # The blocks of one collection have its name at the start of their keys.
            elif len({each[0] for each in inputs}) < len(inputs):
                kinds.add("mix")
    return kinds


def keeps_order(collection: Data) -> bool:
    """Whether the rows stand as their source has them."""
    return _origins(collection, dict(collection.__dask_graph__())) == {"read"}


def share_order(first: Data, second: Data) -> bool:
    """Whether both come, block by block, from tasks that they have in common."""
    own, other = dict(first.__dask_graph__()), dict(second.__dask_graph__())
    return not (_origins(first, own, other) or _origins(second, other, own))


def may_be_shuffled(array: Data) -> bool:
    """Whether it is a Dask array that may have come out of a shuffle, which only frames have."""
    if not is_lazy(array) or not hasattr(array, "numblocks"):
        return False
    if any(re.search("(values|to_records)-", str(name)) for name in array.dask.layers):
        return not keeps_order(array)
    return math.isnan(array.size) and "mix" in _origins(array, dict(array.dask))


def warn_of_pairing(name: str) -> None:
    warn(
        f"X and {name} were paired row by row, which is wrong if each went through its own "
        f"shuffle, merge or sort; to be sure, {PAIRING_CURE}",
        FitWarning,
    )
