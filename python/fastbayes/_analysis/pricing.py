"""What a report needs of a rule or a loss: its labels and costs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._loss import Loss
from .._rule import Rule
from .._types import Array, Doubles


def extremes_of(costs: Doubles, surcharges: Doubles | None = None) -> Doubles:
    """Each class's least and greatest cost in tables of shape (n, actions, K), as shape (2, K).

    An action that another beats or equals in every class is never taken, and does not count. A
    surcharge on the better one may change that, so with any surcharge all actions count.
    """
    if surcharges is not None and surcharges.any():
        return np.array([costs.min(axis=(0, 1)), costs.max(axis=(0, 1))])
    least = costs.min(axis=1, keepdims=True)
    is_best = costs == least
    # Most actions are the only best one for some class, and so need no comparison with the others.
    can_be_taken = (is_best & (is_best.sum(axis=1, keepdims=True) == 1)).any(axis=2)
    for action in np.flatnonzero(~can_be_taken.all(axis=0)):
        own = costs[:, action, None]
        is_beaten = np.asarray((costs <= own).all(axis=2) & (costs < own).any(axis=2))
        can_be_taken[:, action] = ~is_beaten.any(axis=1)
    return np.array([least.min(axis=(0, 1)), costs[can_be_taken].max(axis=0)])


@dataclass(frozen=True)
class Pricing:
    """The classes, the actions and their costs. Actions without a cost, as "nodata", come last."""

    classes: Array
    actions: Array
    # The matrix is None for least error, which saves K x K numbers.
    matrix: Doubles | None
    # Each pair is the place of a feature that the costs grow with, and the matrix for one unit.
    per_unit: tuple[tuple[int, Doubles], ...] = ()
    # Surcharges are never paid, but they change which actions can be taken.
    surcharges: Doubles | None = None

    @classmethod
    def of_rule(cls, rule: Rule) -> Self:
        matrix = None if rule._loss is None else rule._loss.matrix
        per_unit = tuple((column, loss.matrix) for column, loss in rule._amounts)
        return cls(rule.model.classes, rule.actions, matrix, per_unit, rule.surcharges)

    @classmethod
    def of_loss(cls, loss: Loss) -> Self:
        actions, classes = loss._axis_labels()
        return cls(classes, actions, loss.matrix)

    @property
    def costed_actions(self) -> int:
        return len(self.classes if self.matrix is None else self.matrix)

    def costs(self, actions: Array, classes: Array) -> Doubles:
        """The cost of each pair of an action's index and a class's index."""
        return np.asarray(
            actions != classes if self.matrix is None else self.matrix[actions, classes], np.float64
        )

    def tables_of(self, rows: Array) -> Doubles:
        """Each row's costs, shape (n, actions, K), for a pricing with costs per unit."""
        assert self.matrix is not None
        tables = self.matrix[None]
        for column, matrix in self.per_unit:
            tables = tables + rows[:, column, None, None] * matrix
        return tables

    def extremes(self) -> Doubles:
        """Each class's least and greatest cost that a rule can pay, shape (2, K)."""
        if self.matrix is None:
            return np.full((2, len(self.classes)), [[0.0], [len(self.classes) > 1]])
        return extremes_of(self.matrix[None], self.surcharges)
