"""The rows that `tune` works on, and samples of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._types import Array, Doubles
from .folds import Indices
from .splits import HELD_OUT, Roles, has_both_sides

# A sample keeps this many rows of even the rarest class, and of each side of each split.
_LEAST_SAMPLED = 200


@dataclass(frozen=True)
class Labelled:
    """Rows that have weight. Every array has an entry for each, and `roles` has a column."""

    X: Array
    # Each row's place among the labels, which are the classes in order.
    codes: NDArray[np.uint32]
    labels: list[_core.Label]
    weights: Doubles
    roles: Roles
    groups: Indices | None
    # Each row's place among all the caller's rows.
    places: Indices

    def __len__(self) -> int:
        return len(self.X)

    def class_weights(self) -> Doubles:
        return np.bincount(self.codes, self.weights, len(self.labels)).astype(np.float64)

    def only(self, rows: Indices) -> Labelled:
        return Labelled(
            self.X[rows],
            self.codes[rows],
            self.labels,
            self.weights[rows],
            self.roles[:, rows],
            None if self.groups is None else self.groups[rows],
            self.places[rows],
        )

    def sample_weights(self, count: int, seed: int) -> Doubles:
        """These are 0 but for about `count` rows, among which the classes keep their shares.

        A rare class has more than its share of the rows, and each of those then has less weight.
        So has a split with few rows on one side.
        """
        share = min(count / len(self), 1)
        chances = np.clip(_LEAST_SAMPLED / np.bincount(self.codes), share, 1)[self.codes]
        for roles in self.roles:
            chances = np.maximum(
                chances, np.minimum(_LEAST_SAMPLED / np.bincount(roles).clip(1), 1)[roles]
            )
        is_kept = np.random.default_rng([seed, 1]).random(len(self)) < chances
        return np.asarray(np.where(is_kept, self.weights * (share / chances), 0))

    def sample(self, count: int, held_out: int, seed: int) -> Labelled:
        """About `count` rows, with just enough of the splits to hold out that many of them."""
        weights = self.sample_weights(count, seed)
        sample = replace(self, weights=weights).only(np.flatnonzero(weights))
        roles = sample.roles[has_both_sides(sample.roles)]
        if self.groups is None:
            # Groups differ too much for one split to speak for the others. The last splits of a
            # time series have the most rows to train on.
            totals = np.cumsum(np.count_nonzero(roles[::-1] == HELD_OUT, axis=1))
            roles = roles[-1 - int(totals.searchsorted(held_out)) :]
        return replace(sample, roles=roles)
