"""Finds what a Dask collection's graph of tasks proves about the order of its rows.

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
    """Returns the kinds of task that settle the order of the rows in the blocks with these keys.

    A task may "read" rows from a source, "mix" several blocks, or "hold" a persisted result, whose
    history is lost. The search goes back through the graph, and stops at the `known` tasks. It ends
    because it never takes the same step twice.
    """
    core = import_module("dask.core")
    # The blocks of one collection have its name at the start of their keys.
    blocks = Counter(key[0] for key in graph)
    waiting, seen, kinds = [(key, False) for key in core.flatten(list(keys))], set(), set()
    while waiting:
        key, is_aside = step = waiting.pop()
        if key in known or step in seen:
            continue
        seen.add(step)
        inputs = core.get_dependencies(graph, key) - {key} if key in graph else ()
        # A single value that every block takes in, such as a mean, is "aside": the tasks behind it
        # may gather many blocks into one without moving any row. A task that deals a single result
        # out into several blocks ends that, because it is the last step of a shuffle.
        has_blocks, is_lone = any(blocks[each[0]] > 1 for each in inputs), blocks[key[0]] == 1
        stays_aside = is_aside and (is_lone or has_blocks)
        waiting += [(each, stays_aside or (has_blocks and blocks[each[0]] == 1)) for each in inputs]
        if not inputs and not is_aside:
            task = graph.get(key)
            kinds.add("read" if callable(task) or type(task) is tuple else "hold")
        elif len({each[0] for each in inputs}) < len(inputs) and not (is_aside and is_lone):
            kinds.add("mix")
    return kinds


def share_order(first: Data, second: Data) -> bool:
    """Whether two collections both come, block by block, from tasks that they have in common."""
    own, other = dict(first.__dask_graph__()), dict(second.__dask_graph__())
    return not (
        _origins(first.__dask_keys__(), own, other) or _origins(second.__dask_keys__(), other, own)
    )


def may_be_shuffled(values: Data) -> bool:
    """Whether this is a Dask frame or series, or an array of one, that may have been shuffled."""
    if is_lazy(values) and hasattr(values, "divisions"):
        return _origins(values.__dask_keys__(), dict(values.__dask_graph__())) != {"read"}
    if not is_lazy(values) or not hasattr(values, "numblocks"):
        return False
    # Steps on arrays keep the order. All that happened to a frame is in a layer without inputs.
    for name, layer in values.dask.layers.items():
        if not values.dask.dependencies[name]:
            kinds = _origins([key for key in layer if key[0] == name] or layer, dict(layer))
            # A persisted array's layer holds only its own blocks. An array that was made from a
            # persisted frame has that frame's partitions in its layer too.
            is_of_frame = len({key[0] for key in layer}) > 1 or re.search("values-", str(name))
            if "mix" in kinds or ("hold" in kinds and is_of_frame):
                return True
    return False


def warn_of_pairing(name: str) -> None:
    warn(
        f"X and {name} were paired row by row, which is wrong if each went through its own "
        f"shuffle, merge or sort; to be sure, {PAIRING_CURE}",
        FitWarning,
    )
