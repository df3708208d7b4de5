"""The first of several passes, which finds the classes, the columns and their levels."""

from __future__ import annotations

import copy
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._data import arguments as _arguments
from .._data.frames import ENCODING_CURE
from .._data.level_finder import LevelCounts, levels_from
from .._data.options import FitOptions
from .._data.raw_rows import RawRows
from .._data.training import TrainingRows
from .._moments import Moments
from .passes import Block


def training_rows(block: Block, names: tuple[str, ...], is_raw: bool) -> TrainingRows:
    """Reads a block. `names` are the features' names, if they are known already."""
    named = _core.Moments(_arguments.LIGHTEST_STRUCTURE, names)
    data = TrainingRows(named, block.X, block.y, block.weights, block.ignore_label, is_raw)
    if not is_raw:
        data.rows.gap_cure = data.rows.text_cure = f"; {ENCODING_CURE}"
    return data


@dataclass(frozen=True)
class Census:
    """What some blocks hold. The census of each block is taken apart, and they are then merged."""

    # These moments are of one constant feature. They sort the labels, and add up their weights.
    classes: Moments
    # For each class's label, this is how many of its rows have weight.
    rows: Counter[Any]
    names: tuple[str, ...]
    width: int
    # There is an entry for each column, by its name or place, if the fit has an encoding.
    counts: dict[Any, LevelCounts]

    @classmethod
    def of(cls, block: Block, names: tuple[str, ...], options: FitOptions) -> Census:
        data = training_rows(block, names, is_raw=options.encoding is not None)
        rows, classes = data.rows, Moments("diag", shared=True)
        if data.labels:
            constant = np.zeros((rows.count, 1))
            classes._core.update(
                constant, data.codes, data.labels, data.weights, _arguments.ONE_THREAD
            )
        sizes = np.bincount(data.codes[data.targets.counted], minlength=len(data.labels)).tolist()
        of_labels: Counter[Any] = Counter()
        for label, size in zip(data.labels, sizes, strict=True):
            of_labels[label.value] += size
        names = tuple(rows.feature_names or names)
        counts = {}
        if isinstance(rows, RawRows):
            found = rows.count_levels(options.categorical, names)
            counts = dict(zip(names or range(rows.width), found, strict=True))
        return cls(classes, of_labels, names, rows.width, counts)

    def merged(self, *others: Census) -> Census:
        classes, rows, counts = copy.copy(self.classes), self.rows.copy(), dict(self.counts)
        for other in others:
            if set(other.names) != set(self.names) or other.width != self.width:
                raise ValueError("the blocks of X have different columns; give them all the same")
            classes.merge(other.classes)
            rows.update(other.rows)
            counts = {key: own.joined(other.counts[key]) for key, own in counts.items()}
        return Census(classes, rows, self.names, self.width, counts)

    def levels(self) -> tuple[tuple[Any, ...], ...]:
        return tuple(levels_from(counts, name) for name, counts in self.counts.items())
