"""Fits a model to blocks of rows. A plain fit takes one pass, which merges the blocks' moments."""

import copy
from functools import partial
from typing import Any

from .. import _core
from .._data import arguments as _arguments
from .._data.options import FitOptions
from .._data.targets import checked_ignore_label
from .._model import Model
from .._moments import Moments, estimate
from .._types import Data
from .in_passes import fit_in_passes
from .passes import Block, Passes


def _block_moments(empty: Moments, threads: int | None, block: Block) -> Moments:
    return copy.copy(empty).update(
        block.X, block.y, block.weights, ignore_label=block.ignore_label, threads=threads
    )


def _merged(first: Moments, *others: Moments) -> Moments:
    """Merges into a copy, because Dask may run a task again on the same inputs."""
    total = copy.copy(first)
    for other in others:
        total.merge(other)
    return total


def fit(
    X: Data,
    y: Data,
    sample_weight: Data,
    threads: int | None,
    fit_options: dict[str, Any],
) -> Model:
    ignore_label = checked_ignore_label(fit_options.pop("ignore_label", None))
    if fit_options.pop("groups", None) is not None:
        raise TypeError(
            "a fit on Dask takes no groups; they matter only to a category that tends to be the "
            "same within a group, so leave out such a column, or call fastbayes.fit"
        )
    options = FitOptions.from_keywords(fit_options)
    _arguments.thread_count(threads)
    passes = Passes(X, y, sample_weight, ignore_label)
    if not options.is_plain:
        return fit_in_passes(passes, options, threads)
    empty = Moments._from_core(_core.Moments(options.structure(), passes.names))
    moments = passes.run(partial(_block_moments, empty, threads), _merged)
    return estimate(moments._core.copy(), options, None)
