"""What a rule or a loss did with each labelled row, before any of it is summed up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._data.row_inputs import PerRow
from .._data.rows import Rows, rows_per_block
from .._data.targets import Targets
from .._data.walk import Walk
from .._loss import Loss
from .._rule import Rule
from .._types import Array, CallOptions, Doubles
from .pricing import Pricing, extremes_of

# It writes the actions of a block of rows, and returns the logarithms of their posteriors.
_Decide = Callable[[Array, Array, CallOptions], Doubles]


@dataclass(frozen=True)
class Outcomes:
    """Each array has an entry for each row, on its last axis."""

    pricing: Pricing
    # Indices in the pricing's actions and classes.
    taken: Array
    truth: NDArray[np.intp]
    # Each class's least and greatest cost that a row could have paid, shape (2, n_classes).
    extremes: Doubles
    # None if every weight is 1.
    weights: Doubles | None = None
    # What each row that was decided paid. None if that follows from the pricing.
    paid: Doubles | None = None
    # The log-loss and the Brier score, shape (2, n_rows). They are NaN for a "nodata" row.
    scores: Doubles | None = None

    @property
    def is_decided(self) -> NDArray[np.bool_]:
        return self.taken < self.pricing.costed_actions

    def costs(self) -> Doubles:
        """What each row paid. That of a row that was not decided means nothing."""
        if self.paid is not None:
            return self.paid
        return self.pricing.costs(np.where(self.is_decided, self.taken, 0), self.truth)

    def of_rows(self, is_kept: NDArray[np.bool_]) -> Outcomes:
        if is_kept.all():
            return self
        names = "taken", "truth", "weights", "paid", "scores"
        arrays = {name: each for name in names if (each := getattr(self, name)) is not None}
        return replace(self, **{name: each[..., is_kept] for name, each in arrays.items()})


def joined(parts: Sequence[Outcomes]) -> Outcomes:
    """For unweighted rows under rules that have the same labels, but maybe other costs."""
    return Outcomes(
        parts[0].pricing,
        np.concatenate([part.taken for part in parts]),
        np.concatenate([part.truth for part in parts]),
        _widest([part.extremes for part in parts]),
        paid=np.concatenate([part.costs() for part in parts]),
        scores=np.hstack([part.scores for part in parts if part.scores is not None]),
    )


def _widest(extremes: Sequence[Doubles]) -> Doubles:
    least, greatest = np.swapaxes(extremes, 0, 1)
    return np.array([least.min(axis=0), greatest.max(axis=0)])


def _deciding_by_rule(rule: Rule, walk: Walk) -> _Decide:
    def decide(block: Array, taken: Array, call: CallOptions) -> Doubles:
        logs = np.empty((len(block), len(rule.model.classes)))
        rule._queries.decide_index.fill(block, taken, None, None, call, *walk.block_inputs())
        rule._queries.log_posteriors.fill(block, None, logs, None, call, None, None)
        return logs

    return decide


def _deciding_by_loss(loss: Loss, walk: Walk) -> _Decide:
    def decide(block: Array, taken: Array, call: CallOptions) -> Doubles:
        loss._deciding_on(walk)(block, taken, None, call)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(block, dtype=np.float64))

    return decide


def _scores_of(log_posteriors: Doubles, truth: NDArray[np.intp]) -> tuple[Doubles, Doubles]:
    own = np.arange(len(truth)), truth
    errors = np.exp(log_posteriors)
    errors[own] -= 1
    return 0 - log_posteriors[own], np.einsum("ik,ik->i", errors, errors)


def outcomes_of(
    decider: Rule | Loss,
    pricing: Pricing,
    rows: Rows,
    targets: Targets,
    costs: PerRow | None,
    threads: int | None,
) -> Outcomes:
    """Of all the rows, in one pass. Only the actions mean anything for a row without weight."""
    cure = "; if such rows should be outliers, name them with unknown="
    truth, counted = targets.indices_among(pricing.classes, cure), targets.counted
    walk = Walk(rows, threads, costs=costs)
    decide = (
        _deciding_by_rule(decider, walk)
        if isinstance(decider, Rule)
        else _deciding_by_loss(decider, walk)
    )
    varies = costs is not None or bool(pricing.per_unit)
    taken, scores = np.empty(rows.count, np.int64), np.empty((2, rows.count))
    paid = np.zeros(rows.count) if varies else None
    extremes = []

    def visit(span: slice, block: Array, call: CallOptions) -> None:
        scores[:, span] = _scores_of(decide(block, taken[span], call), truth[span])
        own = counted[span] & (taken[span] < pricing.costed_actions)
        if paid is None or not own.any():
            return
        given = walk.block_inputs()[1]
        tables = pricing.tables_of(block[own]) if given is None else given[own]
        paid[span][own] = tables[np.arange(len(tables)), taken[span][own], truth[span][own]]
        extremes.append(extremes_of(tables, pricing.surcharges))

    row_numbers = len(pricing.classes) * (pricing.costed_actions if varies else 1)
    walk.each_block(visit, rows_per_block(row_numbers))
    return Outcomes(
        pricing,
        taken,
        truth,
        _widest(extremes) if extremes else pricing.extremes(),
        targets.weights if len(targets.weights) else None,
        paid,
        scores,
    )
