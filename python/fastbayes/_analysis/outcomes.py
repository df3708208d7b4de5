"""What a rule or a loss did with each labelled row, before any of it is summed up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.row_inputs import PerRow
from .._data.rows import Rows, rows_per_block
from .._data.targets import Targets
from .._data.walk import Walk
from .._loss import Loss
from .._rule import Rule
from .._types import Array, CallOptions, Doubles
from .pricing import Pricing, extremes_of

# These are each row's log-loss, and its Brier score.
_Scores = tuple[Doubles, Doubles]
# A judge takes a block of rows and their classes, writes their actions, and returns their scores.
_Judge = Callable[[Array, NDArray[np.intp], Array, CallOptions], _Scores]
# Beyond this log-loss a posterior is about to underflow, so the rule is asked for its logarithm.
_GREATEST_PLAIN_LOG_LOSS = 700


@dataclass(frozen=True)
class Outcomes:
    """What happened to each row. Except in `extremes`, the last axis runs over the rows."""

    pricing: Pricing
    # These two hold indices into the pricing's actions and its classes.
    taken: Array
    truth: NDArray[np.intp]
    # This is each class's least and greatest cost that a row could have paid, shape (2, n_classes).
    extremes: Doubles
    # The weights are None if all are 1.
    weights: Doubles | None = None
    # This is what each decided row paid. It is None if the pricing alone tells that.
    paid: Doubles | None = None
    # These are the log-loss and the Brier score, shape (2, n_rows). A "nodata" row has NaN.
    scores: Doubles | None = None

    @property
    def is_decided(self) -> NDArray[np.bool_]:
        return self.taken < self.pricing.costed_actions

    def costs(self) -> Doubles:
        """What each row paid. The entry of a row that was not decided means nothing."""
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
    """Joins the outcomes of unweighted rows. The rules must agree in labels, but not in costs."""
    return Outcomes(
        parts[0].pricing,
        np.concatenate([part.taken for part in parts]),
        np.concatenate([part.truth for part in parts]),
        _widest([part.extremes for part in parts]),
        paid=np.concatenate([part.costs() for part in parts]),
        scores=np.hstack([part.scores for part in parts if part.scores is not None]),
    )


def _widest(extremes: Sequence[Doubles]) -> Doubles:
    """Each class's least and greatest cost over several pairs of extremes."""
    least, greatest = np.swapaxes(extremes, 0, 1)
    return np.array([least.min(axis=0), greatest.max(axis=0)])


def _brier_scores(posteriors: Doubles, truth: NDArray[np.intp]) -> Doubles:
    """Each row's Brier score. The posteriors are overwritten."""
    posteriors[np.arange(len(truth)), truth] -= 1
    return np.asarray(np.einsum("ik,ik->i", posteriors, posteriors))


def _log_losses(posteriors: Doubles, truth: NDArray[np.intp]) -> Doubles:
    with np.errstate(divide="ignore"):
        # Subtracting from 0 gives 0.0 for a posterior of 1, where negating would give -0.0.
        return np.asarray(0 - np.log(posteriors[np.arange(len(truth)), truth]))


def _judging_by_rule(rule: Rule, walk: Walk) -> _Judge:
    def ask(query: _core.Query, rows: Array, call: CallOptions) -> Doubles:
        out = np.empty((len(rows), len(rule.model.classes)))
        query.fill(rows, None, out, None, call, None, None)
        return out

    def judge(block: Array, truth: NDArray[np.intp], taken: Array, call: CallOptions) -> _Scores:
        rule._queries.decide_index.fill(block, taken, None, None, call, *walk.block_inputs())
        posteriors = ask(rule._queries.posteriors, block, call)
        losses = _log_losses(posteriors, truth)
        if len(faint := np.flatnonzero(losses > _GREATEST_PLAIN_LOG_LOSS)):
            logs = ask(rule._queries.log_posteriors, block[faint], call)
            losses[faint] = -logs[np.arange(len(faint)), truth[faint]]
        return losses, _brier_scores(posteriors, truth)

    return judge


def _judging_by_loss(loss: Loss, walk: Walk) -> _Judge:
    def judge(block: Array, truth: NDArray[np.intp], taken: Array, call: CallOptions) -> _Scores:
        loss._deciding_on(walk)(block, taken, None, call)
        posteriors = block.astype(np.float64)
        return _log_losses(posteriors, truth), _brier_scores(posteriors, truth)

    return judge


def outcomes_of(
    decider: Rule | Loss,
    pricing: Pricing,
    rows: Rows,
    targets: Targets,
    costs: PerRow | None,
    threads: int | None,
) -> Outcomes:
    """Judges all the rows in one pass. For a row without weight, only the action means anything."""
    cure = "; if such rows should be outliers, name them with unknown="
    truth, counted = targets.indices_among(pricing.classes, cure), targets.counted
    walk = Walk(rows, threads, costs=costs)
    judge = (
        _judging_by_rule(decider, walk)
        if isinstance(decider, Rule)
        else _judging_by_loss(decider, walk)
    )
    varies = costs is not None or bool(pricing.per_unit)
    taken, scores = np.empty(rows.count, np.int64), np.empty((2, rows.count))
    paid = np.zeros(rows.count) if varies else None
    extremes = []

    def visit(span: slice, block: Array, call: CallOptions) -> None:
        scores[:, span] = judge(block, truth[span], taken[span], call)
        own = counted[span] & (taken[span] < pricing.costed_actions)
        if paid is None or not own.any():
            return
        given = walk.block_inputs()[1]
        tables = pricing.tables_of(block[own]) if given is None else given[own]
        paid[span][own] = tables[np.arange(len(tables)), taken[span][own], truth[span][own]]
        extremes.append(extremes_of(tables, pricing.surcharges))

    numbers_per_row = len(pricing.classes) * (pricing.costed_actions if varies else 1)
    walk.each_block(visit, rows_per_block(numbers_per_row))
    return Outcomes(
        pricing,
        taken,
        truth,
        _widest(extremes) if extremes else pricing.extremes(),
        targets.weights if len(targets.weights) else None,
        paid,
        scores,
    )
