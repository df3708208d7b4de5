"""What a rule, or any classifier's probabilities, cost on labelled rows."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.row_inputs import PerRow
from .._data.walk import Walk
from .._loss import Loss
from .._model import Model
from .._rule import Rule, as_rule
from .._types import Array, Data, Doubles, Features, Label, Priors
from .pricing import Pricing, extremes_of
from .report import Cells, Costed, Report, costed, report_of
from .uncertainty import Strata


def _paid_by_row(
    pricing: Pricing, costs: PerRow, taken: Array, truth: NDArray[np.intp], weights: Doubles
) -> tuple[Costed, Doubles]:
    """With each class's least and greatest cost on those rows."""
    amounts = weights if len(weights) else np.ones(len(truth))
    counted = (amounts > 0) & (taken < pricing.costed_actions)
    paid = [np.empty(0)]
    extremes = np.full((2, len(pricing.classes)), [[np.inf], [-np.inf]])
    for first in range(0, len(truth), costs.block_rows):
        span = slice(first, min(first + costs.block_rows, len(truth)))
        own = counted[span]
        if len(part := costs.of_rows(span)[own]):
            paid.append(part[np.arange(len(part)), taken[span][own], truth[span][own]])
            least, greatest = extremes_of(part)
            extremes = np.array([np.minimum(extremes[0], least), np.maximum(extremes[1], greatest)])
    return (truth[counted], np.concatenate(paid), amounts[counted]), extremes


def _tally(
    pricing: Pricing,
    taken: Array,
    truth: NDArray[np.intp],
    weights: Doubles,
    priors: Doubles | None,
    row_costs: PerRow | None = None,
    is_constant: bool = False,
) -> Report:
    """A classifier that `is_constant` cannot take any action but the one that it took."""
    width = len(pricing.actions)
    places = truth * width + np.ravel(taken)
    # The uncertainty needs each row's own weight, which the cells' totals lose.
    weighted: Cells | None = None
    if len(weights):
        kept = weights > 0
        weighted = truth[kept], np.ravel(taken)[kept], weights[kept]
        places, cell_of = np.unique(places[kept], return_inverse=True)
        totals: Array = np.bincount(cell_of, weights[kept])
    else:
        places, totals = np.unique(places, return_counts=True)
    cells = places // width, places % width, totals
    if row_costs is not None:
        paid, extremes = _paid_by_row(pricing, row_costs, np.ravel(taken), truth, weights)
    else:
        paid, extremes = costed(pricing, weighted or cells), pricing.extremes()
        if is_constant:
            extremes[:] = pricing.costs(cells[1][0], np.arange(len(pricing.classes)))
    classes, costs, amounts = paid
    rows = np.bincount(classes, amounts, len(pricing.classes))
    if not rows.any():
        raise ValueError(
            "every row is an outlier or nodata, or has no weight, so there is no risk to measure"
        )
    if priors is None:
        priors = rows / rows.sum()
        overall = np.array([[extremes.min()], [extremes.max()]])
        strata = Strata(0 * classes, costs, amounts, np.ones(1), overall)
    elif len(absent := pricing.classes[(priors > 0) & (rows == 0)]):
        raise ValueError(
            f"no row of {_labels.spelled(absent)} was decided, so the risk cannot be "
            "reweighted to a prior above 0 for it"
        )
    else:
        strata = Strata(classes, costs, amounts, priors, extremes)
    return report_of(pricing, cells, priors, strata.standard_error(), strata.end_laws(), paid)


def _are_copies(rows: Array) -> bool:
    return len(rows) > 1 and bool((rows == rows[0]).all())


def measure(rule: Rule, X: Data, truth: NDArray[np.intp], threads: int | None) -> Report:
    taken = rule.decide_index(X, threads=threads)
    return _tally(Pricing.of_rule(rule), taken, truth, np.empty(0), None)


def evaluate(
    rule: Rule | Model | Loss,
    X: Features,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    priors: Priors | None = None,
    costs: ArrayLike | None = None,
    classes: Iterable[Label] | None = None,
    threads: int | None = None,
) -> Report:
    """Measure what a rule, or any classifier's probabilities, cost on labelled rows.

    Parameters
    ----------
    rule : Rule, Model or Loss
        A model stands for its minimum-error rule. With a loss, X is probabilities.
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
        Each row's own costs, laid out as `rule.loss.matrix`. They broadcast against the rows.
    classes : iterable of labels, optional
        With a loss: the labels of the columns of X, such as `model.classes`. The default is
        `loss.classes`, with a warning if those are not sorted, or else 0 to n_classes - 1.
    threads : int, optional
        The most threads to use. The default is all.

    Returns
    -------
    Report
        The mean cost, its standard error and the confusion matrix. The standard error is NaN if it
        would rest on one row; if all rows cost the same, it is as if one had cost the most.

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
    row_costs = None
    if isinstance(rule, Loss):
        if costs is not None:
            raise TypeError("costs for each row need a Rule and its rows, not a Loss")
        rule, rows = rule._with_posteriors(X, classes)
        pricing = Pricing.of_loss(rule)
    elif classes is not None:
        raise TypeError("classes names the columns of posteriors, and so is for a Loss alone")
    else:
        rule = as_rule(rule)
        pricing, rows = Pricing.of_rule(rule), rule._rows(X)
        row_costs = rule._row_costs(costs, rows)
    if not rows.count:
        raise ValueError("there are no rows to measure on")
    targets = rows.targets(y, sample_weight)
    if isinstance(rule, Loss) and rule.classes is not None:
        pricing = Pricing.of_loss(rule._spelled_as(label.value for label in targets.labels))
    truth = targets.indices_among(pricing.classes)
    # This passes both for features and for posteriors.
    rows.pass_over(targets.weights, stand_in=1 / rows.width)
    walk = Walk(rows, threads, costs=row_costs)
    if isinstance(rule, Loss):
        taken = walk.indices(rule._deciding_on(walk), len(pricing.actions), None)
    else:
        taken = walk.answer(rule._queries.decide_index)
    shares = None
    if priors is not None:
        given = _arguments.priors_for(priors, list(pricing.classes)).tolist()
        shares = np.array(
            _core.checked_priors(given, _labels.list_to_core(pricing.classes, "classes"))
        )
    # The same posteriors for every row are those of a baseline that looks at no features.
    is_constant = isinstance(rule, Loss) and _are_copies(rows.whole()[targets.counted])
    return _tally(pricing, taken, truth, targets.weights, shares, row_costs, is_constant)
