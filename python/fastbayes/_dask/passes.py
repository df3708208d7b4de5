"""Runs passes over labelled blocks of rows, and merges the blocks' results in a tree.

Every task is a pure function of its block and its arguments, so Dask can run it again on another
worker if one is lost.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import dask
import numpy as np

from .._data import grids, lazy
from .._data.cubes import Cube
from .._data.names import as_feature_names
from .._data.targets import read_targets
from .._types import Data, Label
from . import pairing
from .blocks import is_frame, naming_block, whole_rows

Result = TypeVar("Result")

# One task merges this many results.
_FAN_IN = 8


@dataclass(frozen=True)
class Block:
    number: int
    X: Data
    y: Data
    weights: Data
    ignore_label: Label | None


def _on_block(
    work: Callable[[Block], Result], number: int, X: Data, y: Data, weights: Data, ignored: Any
) -> Result:
    named = [column for column in (y, weights) if pairing.is_column_name(column)]
    y, weights = (X[each] if pairing.is_column_name(each) else each for each in (y, weights))
    with naming_block(number):
        return work(Block(number, X.drop(columns=named) if named else X, y, weights, ignored))


class Passes:
    """The blocks of X, y and the weights. The first pass pairs them, and later ones reuse that."""

    def __init__(self, X: Data, y: Data, sample_weight: Data, ignore_label: Label | None) -> None:
        cube = X if isinstance(X, Cube) else None
        X, names = (cube.values(), as_feature_names(cube.columns)) if cube else (X, None)
        y, weights, is_unknown = grids.labelled_beside(cube, y, sample_weight)
        if is_unknown is not None:
            weights = np.where(is_unknown, 0, 1 if weights is None else weights)
        # These are the features' names if the blocks themselves do not carry them.
        self.names = tuple(names or ())
        self._given, self._ignore_label = X, ignore_label
        if is_frame(X):
            X, (y, weights) = pairing.with_columns(X, [y, weights], by_index=False)
        else:
            if not any(map(dask.is_dask_collection, (y, weights))) and not np.isnan(X.shape).any():
                # This finds a bad label at once, and names its row as the caller counts them.
                read_targets(y, X.shape, weights, ignore_label)
            X = whole_rows(X)
        self._collections = X, y, weights
        self._blocks: list[tuple[Any, Any, Any]] = []

    def run(self, work: Callable[[Block], Result], merge: Callable[..., Result]) -> Result:
        """Does the work on every block, and returns the merged result.

        `merge` takes results in the blocks' order, and must leave them unchanged.
        """
        if self._blocks:
            return self._merged(work, merge)
        X, y, weights = self._collections
        try:
            self._blocks = pairing.paired_blocks(X, y, weights)
            result = self._merged(work, merge)
        except pairing.Unpaired:
            X, (y, weights) = pairing.with_columns(X, [y, weights], by_index=True)
            self._blocks = pairing.paired_blocks(X, y, weights)
            result = self._merged(work, merge)
        for name, values in (("y", y), ("sample_weight", weights)):
            if pairing.is_in_doubt(self._given, values):
                lazy.warn_of_pairing(name)
        return result

    def _merged(self, work: Callable[[Block], Result], merge: Callable[..., Result]) -> Result:
        # The work may hold a large model, so the graph has it once and not in every task.
        shared = dask.delayed(work, traverse=False)
        level = [
            dask.delayed(_on_block)(shared, number, *block, self._ignore_label)
            for number, block in enumerate(self._blocks)
        ]
        while len(level) > 1:
            level = [
                dask.delayed(merge)(*level[first : first + _FAN_IN])
                for first in range(0, len(level), _FAN_IN)
            ]
        result: Result = level[0].compute()
        return result
