"""The rows that `tune` works on, and samples of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._types import Array, Doubles
from .folds import Indices
from .splits import HELD_OUT, TRAINED_ON, Roles, has_both_sides

# A sample keeps some rows of even the rarest class, and of each side of each split: this many, or
# this share of the sample if that is more.
_LEAST_SAMPLED = 200
_LEAST_SAMPLED_SHARE = 0.02


@dataclass(frozen=True)
class Labelled:
    """Rows that have weight. Every array has an entry for each, and `roles` has a column."""

    X: Array
    # A code is the place of a row's class among the labels.
    codes: NDArray[np.uint32]
    labels: list[_core.Label]
    weights: Doubles
    roles: Roles
    groups: Indices | None
    # This is each row's place among all the caller's rows.
    places: Indices
    # A sample has more than its share of a rare class. Fits take those rows as they are, since the
    # final fit will have them all too, but the judge weights each row by its importance. None
    # stands for an importance of 1 in every row.
    importance: Doubles | None = None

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
            None if self.importance is None else self.importance[rows],
        )

    def are_cases(self, roles: Roles) -> Array:
        """For each row, whether this one split holds it out and has trained on its class."""
        trained = np.bincount(self.codes[roles == TRAINED_ON], minlength=len(self.labels))
        return np.asarray((roles == HELD_OUT) & (trained > 0)[self.codes])

    def draw(self, count: int, seed: int) -> Doubles:
        """Each row's importance in a sample of about `count` rows, or 0 if it is not drawn."""
        share, least = min(count / len(self), 1), max(_LEAST_SAMPLED, _LEAST_SAMPLED_SHARE * count)
        chances = np.full(len(self), share)
        for kinds in (self.codes, *self.roles):
            np.maximum(
                chances, np.minimum(least / np.bincount(kinds).clip(1), 1)[kinds], out=chances
            )
        is_drawn = np.random.default_rng([seed, 1]).random(len(self)) < chances
        return np.asarray(np.where(is_drawn, share / chances, 0))

    def sample(self, count: int, held_out: int, seed: int) -> Labelled:
        """A sample of about `count` rows, with no more splits than it needs.

        It needs to hold out `held_out` rows in all, and enough rows of each class.
        """
        importance = self.draw(count, seed)
        sample = replace(self, importance=importance).only(np.flatnonzero(importance))
        roles = sample.roles[has_both_sides(sample.roles)]
        if self.groups is not None:
            # Groups differ too much for one split to speak for the others.
            return replace(sample, roles=roles)
        # The last splits are taken, since in a time series they have the most rows to train on.
        cases = [sample.codes[sample.are_cases(own)] for own in roles[::-1]]
        so_far = np.cumsum([np.bincount(own, minlength=len(self.labels)) for own in cases], axis=0)
        are_enough = (so_far >= np.minimum(so_far[-1], _LEAST_SAMPLED)).all(axis=1)
        are_enough &= so_far.sum(axis=1) >= min(so_far[-1].sum(), held_out)
        return replace(sample, roles=roles[-1 - int(are_enough.argmax()) :])
