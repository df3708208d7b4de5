"""Takes a rule whose model has an encoding apart, into rules over the encoded features.

The exports print these parts, and analysis asks them about points that it draws from the Gaussians.
"""

from __future__ import annotations

import numpy as np

from . import _core
from ._rule import Rule
from ._types import Array

# As in the core, a rank that goes on beyond its knots stops here.
FURTHEST_RANK = 1e30


def markers_of_column(column: _core.ColumnMap, markers: list[float]) -> list[float]:
    """Returns the nodata markers that can occur in a column.

    A text level's place only stands for its text, so a marker that equals a place is left out.
    """
    places = range(-1, len(column.levels) if column.is_text else -1)
    return [each for each in markers if not (each.is_integer() and int(each) in places)]


class EncodedRule:
    """A rule as two parts: `deciding` picks the action, and `finding_outliers` may overrule it.

    For a model without an encoding, `deciding` is the rule itself, and there is no other part.
    """

    def __init__(self, rule: Rule) -> None:
        self.deciding = rule
        self.finding_outliers: Rule | None = None
        # These are the places of the features of `finding_outliers` among those of `deciding`.
        self.measured: list[int] = []
        self.outlier_action = rule._costed_actions
        if rule.model.encoding is None:
            return
        # Neither part knows of missing values or of amounts, because only the raw rows show those.
        self.deciding = Rule._unwarned(rule.model.encoded, rule._deciding_loss)
        if rule.outlier_level is None and rule.outlier_distance is None:
            return
        measured = rule.model._for_outliers.encoded
        self.finding_outliers = Rule._from_core(
            _core.Rule(measured._core, None, rule.outlier_level, False, None, rule.outlier_distance)
        )
        place_of = {name: f for f, name in enumerate(rule.model.encoded.feature_names or ())}
        self.measured = [place_of[name] for name in measured.feature_names or ()]

    def decide_index(self, features: Array, threads: int | None) -> Array:
        """Returns indices in the whole rule's actions, for complete rows of encoded features."""
        actions: Array = self.deciding.decide_index(features, threads=threads)
        if self.finding_outliers is None:
            return actions
        verdicts = self.finding_outliers.decide_index(features[:, self.measured], threads=threads)
        is_outlier = verdicts == len(self.finding_outliers.model.classes)
        return np.where(is_outlier, self.outlier_action, actions)
