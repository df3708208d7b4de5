"""What a report needs of a rule or a loss: its labels and costs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._loss import Loss
from .._rule import Rule
from .._types import Array, Doubles


@dataclass(frozen=True)
class Pricing:
    classes: Array
    actions: Array
    # None for least error, whose matrix would be K x K.
    matrix: Doubles | None

    @classmethod
    def of_rule(cls, rule: Rule) -> Self:
        return cls(
            rule.model.classes, rule.actions, None if rule._loss is None else rule._loss.matrix
        )

    @classmethod
    def of_loss(cls, loss: Loss) -> Self:
        classes = np.arange(loss.matrix.shape[1]) if loss.classes is None else loss.classes
        return cls(classes, classes if loss.actions is None else loss.actions, loss.matrix)

    @property
    def costed_actions(self) -> int:
        return len(self.classes if self.matrix is None else self.matrix)

    def costs(self, actions: Array, classes: Array) -> Doubles:
        """By index."""
        return np.asarray(
            actions != classes if self.matrix is None else self.matrix[actions, classes], np.float64
        )

    def extremes(self) -> Doubles:
        """Each class's least and greatest cost, shape (2, K)."""
        if self.matrix is None:
            return np.full((2, len(self.classes)), [[0.0], [len(self.classes) > 1]])
        return np.array([self.matrix.min(axis=0), self.matrix.max(axis=0)])
