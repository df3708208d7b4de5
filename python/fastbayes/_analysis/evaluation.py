"""What a rule, or any classifier's probabilities, cost on labelled rows."""

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.walk import Walk
from .._loss import Loss, probability_rows
from .._model import Model
from .._rule import Rule, as_rule
from .._types import Array, Data, Doubles, Priors
from .labelled import true_classes
from .pricing import Pricing
from .report import Report, costed, report_of
from .uncertainty import Strata


def _tally(
    pricing: Pricing,
    taken: Array,
    truth: NDArray[np.intp],
    weights: Doubles,
    priors: Doubles | None,
) -> Report:
    width = len(pricing.actions)
    places = truth * width + np.ravel(taken)
    if len(weights):
        places, cell_of = np.unique(places[weights > 0], return_inverse=True)
        totals: Array = np.bincount(cell_of, weights[weights > 0])
    else:
        places, totals = np.unique(places, return_counts=True)
    cells = places // width, places % width, totals
    classes, costs, amounts = costed(pricing, cells)
    rows = np.bincount(classes, amounts, len(pricing.classes))
    if not rows.any():
        raise ValueError(
            "every row is an outlier or nodata, or has no weight, so there is no risk to measure"
        )
    extremes = pricing.extremes()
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
    return report_of(pricing, cells, priors, strata.standard_error(), strata.end_laws())


def measure(rule: Rule, X: Data, truth: NDArray[np.intp], threads: int | None) -> Report:
    taken = rule.decide_index(X, threads=threads)
    return _tally(Pricing.of_rule(rule), taken, truth, np.empty(0), None)


def evaluate(
    rule: Rule | Model | Loss,
    X: Data,
    y: Data,
    *,
    sample_weight: Data = None,
    priors: Priors = None,
    threads: int | None = None,
) -> Report:
    """What a rule costs on labelled rows.

    Args:
        rule: A model stands for its rule of least error. With a `Loss`, X is any classifier's
            probabilities, as for `Loss.decide`; if it has no classes, they are 0 to K - 1.
        sample_weight: Frequencies: 2 is the row twice, for the standard error and interval too.
        priors: Reweights the classes from their shares of the rows; it does not change the rule.

    The standard error is NaN where it would rest on a single row. Where all rows cost the same, it
    is what it would be had one of them cost the most.
    """
    if isinstance(rule, Loss):
        pricing, rows = Pricing.of_loss(rule), probability_rows(X, "posteriors", rule.classes)
        taken = Walk(rows, threads).indices(rule._core.decide_index, len(pricing.actions), None)
    else:
        rule = as_rule(rule)
        pricing, rows = Pricing.of_rule(rule), rule._rows(X)
        taken = rule.decide_index(rows, threads=threads)
    truth = true_classes(pricing.classes, rows, y)
    shares = None
    if priors is not None:
        given = _arguments.priors_for(priors, list(pricing.classes)).tolist()
        shares = np.array(
            _core.checked_priors(given, _labels.list_to_core(pricing.classes, "classes"))
        )
    return _tally(
        pricing, taken, truth, _arguments.checked_weights(sample_weight, rows.leading), shares
    )
