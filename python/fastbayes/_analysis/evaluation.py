"""What a rule, or any classifier's probabilities, cost on labelled rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.row_inputs import PerRow
from .._data.rows import Rows
from .._data.targets import group_codes, read_groups
from .._loss import Loss
from .._model import Model
from .._rule import Rule, as_rule
from .._types import Array, Data, Doubles, Features, Label, Priors
from .outcomes import Outcomes, outcomes_of
from .pricing import Pricing
from .report import Report
from .tally import tally
from .unknown import unknown_rows, without_rows


def _class_shares(priors: Priors | None, classes: Array) -> Doubles | None:
    if priors is None:
        return None
    given = _arguments.priors_for(priors, list(classes)).tolist()
    return np.array(_core.checked_priors(given, _labels.list_to_core(classes, "classes")))


def _are_copies(rows: Array) -> bool:
    return len(rows) > 1 and bool((rows == rows[0]).all())


def _as_baseline(outcomes: Outcomes) -> Outcomes:
    """Narrows the extreme costs to those of the one action that every row got.

    A classifier that looks at no features takes that action on new rows too.
    """
    pricing = outcomes.pricing
    costs = pricing.costs(outcomes.taken[0], np.arange(len(pricing.classes)))
    return replace(outcomes, extremes=np.array([costs, costs]))


def _read_inputs(
    rule: Rule | Model | Loss, X: Features, classes: Iterable[Label] | None, costs: Data
) -> tuple[Rule | Loss, Rows, PerRow | None]:
    if isinstance(rule, Loss):
        return rule._with_inputs(X, classes, costs)
    if classes is not None:
        raise TypeError("classes names the columns of posteriors, and so is for a Loss alone")
    rule = as_rule(rule)
    rows = rule._rows(X)
    return rule, rows, rule._row_costs(costs, rows)


def evaluate(
    rule: Rule | Model | Loss,
    X: Features,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    priors: Priors | None = None,
    costs: ArrayLike | None = None,
    classes: Iterable[Label] | None = None,
    groups: ArrayLike | None = None,
    unknown: Label | Iterable[Label] | ArrayLike | None = None,
    threads: int | None = None,
) -> Report:
    """Measure what a rule, or any classifier's probabilities, cost on labelled rows.

    Parameters
    ----------
    rule : Rule, Model or Loss
        A model stands for its minimum-error rule. With a loss, X is probabilities. A rule is
        charged its loss and its `per_unit` costs, and never its surcharges.
    X : array-like, data frame or dict of shape (..., n_features)
        Held-out rows. With a loss: a column of probabilities for each class.
    y : array-like of shape (...)
        Each row's label: integers, text, booleans or whole-number floats.
    sample_weight : array-like of shape (...), optional
        Frequency weights: 2 counts a row twice, and 0 leaves it out. If any is no whole number,
        the uncertainty treats them as importance weights, whose scale does not matter.
    priors : "uniform", sequence or mapping by label, optional
        Reweights the classes from their shares of the rows. The rule does not change.
    costs : array-like of shape (..., n_actions, n_classes), optional
        Each row's own costs, laid out as the loss's `matrix`, which both decide and are charged.
        They broadcast against the rows.
    classes : iterable of labels, optional
        With a loss: the labels of the columns of X, such as `model.classes`. The default is
        `loss.classes`, with a warning if those are not sorted, or else 0 to n_classes - 1.
    groups : array-like of shape (...), optional
        Each row's group, such as its subject or its day. The uncertainty then comes from the
        differences between the groups, and is larger if the rows of a group are alike.
    unknown : label, iterable of labels or boolean array-like of shape (...), optional
        The rows that are of no class, and so should be outliers: their labels in y, or a mask.
        The report counts their actions apart, and leaves them out of every other figure. A row
        that the mask marks may have any label in y, but not a missing one.
    threads : int, optional
        The most threads to use. The default is all.

    Returns
    -------
    Report
        The mean cost, its standard error and the confusion matrix. The standard error is NaN if it
        would rest on one row or group. If all rows cost the same, it is found as if one of them had
        a cost that differs as much as the loss allows.

    Raises
    ------
    TypeError
        If X is sparse or has text in a column of numbers, or the labels are of mixed kinds.
    ValueError
        If a label is not a class, X is invalid, or no row has a cost.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> fb.evaluate(model, [[0], [3], [4], [5]], ["a", "a", "b", "b"]).risk
    0.25
    """
    decider, rows, row_costs = _read_inputs(rule, X, classes, costs)
    if not rows.count:
        raise ValueError("there are no rows to measure on")
    targets = known = rows.targets(y, sample_weight)
    if isinstance(decider, Rule):
        pricing = Pricing.of_rule(decider)
    elif decider.classes is None:
        pricing = Pricing.of_loss(decider)
    else:
        pricing = Pricing.of_loss(decider._spelled_as(label.value for label in targets.labels))
    if unknown is not None:
        is_unknown = unknown_rows(unknown, rows, targets, pricing.classes)
        known = without_rows(targets, is_unknown)
    codes = None
    if groups is not None:
        given = read_groups(rows.paired(groups, "the groups"), rows.leading, known.counted)
        codes = group_codes(given[known.counted])
    shares = _class_shares(priors, pricing.classes)

    rows.pass_over(targets.weights, stand_in=1 / rows.width if isinstance(decider, Loss) else 0)
    of_all = outcomes_of(decider, pricing, rows, known, row_costs, threads)
    outcomes = of_all.of_rows(known.counted)
    if not len(targets.weights):
        outcomes = replace(outcomes, weights=None)
    if isinstance(decider, Loss) and costs is None and _are_copies(rows.whole()[known.counted]):
        outcomes = _as_baseline(outcomes)
    report = tally(outcomes, shares, codes)
    if unknown is None:
        return report
    weights = targets.weights[is_unknown] if len(targets.weights) else None
    counts = np.bincount(of_all.taken[is_unknown], weights, len(pricing.actions))
    return replace(report, unknown_counts=counts)
