"""Sums up the outcomes of labelled rows in a report."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._data import labels as _labels
from .._rule import Rule
from .._types import Array, Data, Doubles
from .outcomes import Outcomes
from .pricing import Pricing
from .report import Cells, Costed, Report, costed, report_of
from .uncertainty import Strata


def _cells_of_rows(outcomes: Outcomes) -> Cells:
    width = len(outcomes.pricing.actions)
    places = outcomes.truth * width + outcomes.taken
    if outcomes.weights is None:
        places, counts = np.unique(places, return_counts=True)
        return places // width, places % width, counts
    places, cell_of = np.unique(places, return_inverse=True)
    return places // width, places % width, np.bincount(cell_of, outcomes.weights)


def _paid_by_row(outcomes: Outcomes) -> Costed:
    decided = outcomes.of_rows(outcomes.is_decided)
    weights = np.ones(len(decided.truth)) if decided.weights is None else decided.weights
    return decided.truth, decided.costs(), weights


def _mean_scores(outcomes: Outcomes, priors: Doubles | None) -> list[float]:
    """The mean log-loss and the mean Brier score, with the classes reweighted to any priors.

    Outliers have posteriors too, and count, so that flagging hard rows improves no score.
    """
    assert outcomes.scores is not None
    scored = outcomes.of_rows(~np.isnan(outcomes.scores[1]))
    weights = np.ones(len(scored.truth)) if scored.weights is None else scored.weights
    if priors is not None:
        weights = weights * priors[scored.truth] / np.bincount(scored.truth, weights)[scored.truth]
    # A row without weight may have an infinite log-loss.
    scores = scored.of_rows(weights > 0).scores
    assert scores is not None
    return [float(np.average(each, weights=weights[weights > 0])) for each in scores]


def tally(
    outcomes: Outcomes, priors: Doubles | None = None, groups: NDArray[np.intp] | None = None
) -> Report:
    """The report on these rows, which must all have weight.

    `priors` reweight the classes. Rows of one group are not taken to be independent.
    """
    pricing, cells = outcomes.pricing, _cells_of_rows(outcomes)
    are_rows_alike = outcomes.weights is None and outcomes.paid is None and groups is None
    paid = costed(pricing, cells) if are_rows_alike else _paid_by_row(outcomes)
    classes, costs, amounts = paid
    rows = np.bincount(classes, amounts, len(pricing.classes))
    if not rows.any():
        raise ValueError(
            "every row is an outlier or nodata, or has no weight, so there is no risk to measure"
        )
    groups = None if groups is None else groups[outcomes.is_decided]
    if priors is None:
        # The classes' shares are then as random as the costs, so all rows form one stratum.
        overall = np.array([[outcomes.extremes.min()], [outcomes.extremes.max()]])
        strata = Strata(0 * classes, costs, amounts, np.ones(1), overall, groups)
    elif len(absent := pricing.classes[(priors > 0) & (rows == 0)]):
        raise ValueError(
            f"no row of {_labels.spelled(absent)} was decided, so the risk cannot be "
            "reweighted to a prior above 0 for it"
        )
    else:
        strata = Strata(classes, costs, amounts, priors, outcomes.extremes, groups)
    shares = rows / rows.sum() if priors is None else priors
    report = report_of(pricing, cells, shares, strata.standard_error(), strata.end_laws(), paid)
    if outcomes.scores is None:
        return report
    log_loss, brier = _mean_scores(outcomes, priors)
    return replace(report, log_loss=log_loss, brier=brier)


def measure(rule: Rule, X: Data, truth: NDArray[np.intp], threads: int | None) -> Report:
    """A report without scores, for a rule with a fixed loss and rows that all count."""
    taken: Array = np.ravel(rule.decide_index(X, threads=threads))
    pricing = Pricing.of_rule(rule)
    return tally(Outcomes(pricing, taken, truth, pricing.extremes()))
