"""What a Dask collection's graph of tasks proves about the order of its rows.

A shuffle, which a merge or a sort includes, leaves rows in an order that varies from run to run.
Two collections that each run their own do not pair row by row.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from importlib import import_module
from typing import Any

from .._errors import FitWarning, warn
from .._types import Data

PAIRING_CURE = "keep them in one frame, and pass the column's name to fastbayes.dask.fit"


def is_lazy(value: object) -> bool:
    return hasattr(type(value), "__dask_graph__")


def _origins(keys: Iterable[Any], graph: Mapping[Any, Any], known: Container[Any] = ()) -> set[str]:
    """The kinds of task, short of the `known` ones, that settle the order of these blocks' rows.

    A task may "read" rows from a source, "mix" several blocks, or "hold" a persisted result, whose
    history is lost. The search ends, since it meets each task once.
    """
    core = import_module("dask.core")
    # The blocks of one collection have its name at the start of their keys.
    blocks = Counter(key[0] for key in graph)
    waiting, seen, kinds = list(core.flatten(list(keys))), set(), set()
    while waiting:
        if (key := waiting.pop()) not in known and key not in seen:
            seen.add(key)
            inputs = core.get_dependencies(graph, key) - {key} if key in graph else ()
            # A lone value that joins each block, such as a mean, leaves the rows where they are.
            inputs = [each for each in inputs if blocks[each[0]] > 1] or inputs
            waiting += inputs
            if not inputs:
                task = graph.get(key)
                kinds.add("read" if callable(task) or type(task) is tuple else "hold")
            elif len({each[0] for each in inputs}) < len(inputs):
                kinds.add("mix")
    return kinds


def share_order(first: Data, second: Data) -> bool:
    """Whether both come, block by block, from tasks that they have in common."""
    own, other = dict(first.__dask_graph__()), dict(second.__dask_graph__())
    return not (
        _origins(first.__dask_keys__(), own, other) or _origins(second.__dask_keys__(), other, own)
    )


def may_be_shuffled(values: Data) -> bool:
    """Whether it is a Dask frame or series, or an array of one, that may not be in source order."""
    if is_lazy(values) and hasattr(values, "divisions"):
        return _origins(values.__dask_keys__(), dict(values.__dask_graph__())) != {"read"}
    if not is_lazy(values) or not hasattr(values, "numblocks"):
        return False
    # Steps on arrays keep the order. All that happened to a frame is in a layer without inputs.
    for name, layer in values.dask.layers.items():
        if not values.dask.dependencies[name]:
            kinds = _origins([key for key in layer if key[0] == name], dict(layer))
            if "mix" in kinds or ("hold" in kinds and re.search("values-", str(name))):
                return True
    return False


def warn_of_pairing(name: str) -> None:
    warn(
        f"X and {name} were paired row by row, which is wrong if each went through its own "
        f"shuffle, merge or sort; to be sure, {PAIRING_CURE}",
        FitWarning,
    )
