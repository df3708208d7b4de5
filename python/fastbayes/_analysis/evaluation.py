"""What a rule costs on labelled rows."""

import numpy as np
from numpy.typing import NDArray

from .._data import labels as _labels
from .._model import Model
from .._rule import Rule, as_rule
from .._types import Data, Doubles, Priors
from .labelled import true_classes
from .report import Report, costed, report_of


def _standard_error(
    strata: NDArray[np.intp], costs: Doubles, rows: Doubles, weights: Doubles, ranges: Doubles
) -> float:
    """Of the weighted sum of the strata's mean costs."""
    count = len(weights)
    sizes = np.bincount(strata, rows, count)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.bincount(strata, rows * costs, count) / sizes
        squares = np.bincount(strata, rows * (costs - means[strata]) ** 2, count)
        # Equal costs do not show that no other can come. One row at the furthest cost stands in.
        is_flat = squares <= 1e-28 * sizes * means**2
        squares = np.where(is_flat, ranges**2 * (sizes - 1) / sizes, squares)
        variances = squares / (sizes * (sizes - 1))
    return float(np.sqrt(weights[weights > 0] ** 2 @ variances[weights > 0]))


def measure(
    rule: Rule, X: Data, truth: NDArray[np.intp], priors: Doubles | None, threads: int | None
) -> Report:
    width = len(rule.actions)
    taken = np.reshape(rule.decide_index(X, threads=threads), -1)
    places, counts = np.unique(truth * width + taken, return_counts=True)
    cells = places // width, places % width, counts.astype(np.int64)
    classes, costs, amounts = costed(rule, cells)
    rows = np.bincount(classes, amounts, len(rule.model.classes))
    if not rows.any():
        raise ValueError("every row is an outlier or nodata, so there is no risk to measure")
    ranges = rule._cost_ranges()
    if priors is None:
        priors = rows / rows.sum()
        error = _standard_error(0 * classes, costs, amounts, np.ones(1), ranges.max(keepdims=True))
    elif len(absent := rule.model.classes[(priors > 0) & (rows == 0)]):
        raise ValueError(
            f"no row of {_labels.spelled(absent)} was decided, so the risk cannot be "
            "reweighted to a prior above 0 for it"
        )
    else:
        error = _standard_error(classes, costs, amounts, priors, ranges)
    return report_of(rule, cells, priors, error)


def evaluate(
    rule: Rule | Model, X: Data, y: Data, *, priors: Priors = None, threads: int | None = None
) -> Report:
    """What a rule costs on labelled rows. A model stands for its rule of least error.

    `priors` reweights the classes from their shares of the rows; it does not change the rule.
    The standard error is NaN where it would rest on a single row. Where all rows cost the same, it
    is what it would be had one of them cost the most.
    """
    rule = as_rule(rule)
    shares = None if priors is None else rule.model.with_priors(priors).priors
    rows = rule._rows(X)
    return measure(rule, rows, true_classes(rule.model, rows, y), shares, threads)
