"""The ROC curve and the reject curve, which show what is traded off as a threshold moves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._data import arguments as _arguments
from .._data import labels as _labels
from .._loss import Loss
from .._model import Model, check_two_classes
from .._rule import Rule
from .._types import Array, DataFrame, Doubles, Label, Seed
from . import labelled, sampling
from .log_ratio import LogRatio
from .two_classes import check_exact_law

# A curve under the model has about this many points. A measured one has a point for each score.
_POINTS = 400
# The thresholds of an exact ROC curve are quantiles of this many draws from each class.
_DRAWS = 1 << 14


@dataclass(frozen=True, eq=False)
class RocCurve:
    """What `roc_curve` returns: points from (0, 0) to (1, 1).

    Attributes
    ----------
    false_positive_rate : ndarray
        The share of the other class that is called positive.
    true_positive_rate : ndarray
        The share of the positive class that is called positive.
    thresholds : ndarray
        A row is called positive if its log-likelihood ratio is at least this. They decrease.
    auc : float
        The area under the curve.
    positive : label
        The positive class.
    """

    false_positive_rate: Doubles
    true_positive_rate: Doubles
    thresholds: Doubles
    auc: float
    positive: Label


@dataclass(frozen=True, eq=False)
class RejectCurve:
    """What `reject_curve` returns: points from no rejection upward.

    Attributes
    ----------
    reject_rate : ndarray
        The share of rows that are rejected.
    risk : ndarray
        The mean cost of the other rows.
    thresholds : ndarray
        The reject cost that gives each point: a row is rejected if its least risk is above this.
        They decrease.
    """

    reject_rate: Doubles
    risk: Doubles
    thresholds: Doubles


def _running_totals(keys: Array, *amounts: Array) -> tuple[Array, ...]:
    """The distinct keys in rising order, and each amount's total over the keys up to each one."""
    order = np.argsort(keys)
    last = np.flatnonzero(np.r_[keys[order][1:] != keys[order][:-1], True])
    return keys[order][last], *(
        np.cumsum(amount[order], dtype=np.float64)[last] for amount in amounts
    )


def _exact_roc(model: Model, positive: int) -> tuple[Doubles, Doubles, Doubles]:
    """The thresholds in falling order, and the false and true positive rates at each."""
    from scipy.special import ndtr

    own, other = LogRatio(model, positive, 1 - positive), LogRatio(model, 1 - positive, positive)
    if own.is_zero:
        return np.zeros(1), np.ones(1), np.ones(1)
    # Drawn points only spread the thresholds evenly along the curve; the rates are exact.
    levels = ndtr(np.linspace(-3.5, 3.5, _POINTS // 2))
    spread = np.r_[
        np.quantile(own.sample(_DRAWS), levels), -np.quantile(other.sample(_DRAWS), levels)
    ]
    thresholds = np.r_[np.unique(spread)[::-1], -np.inf]
    false = np.exp([other.log_tails(-threshold)[0] for threshold in thresholds])
    return thresholds, false, np.exp([own.log_tails(threshold)[1] for threshold in thresholds])


def roc_curve(
    model: Model,
    positive: Label,
    *,
    data: tuple[ArrayLike | DataFrame, ArrayLike] | None = None,
    threads: int | None = None,
) -> RocCurve:
    """The ROC curve of two classes: exact under the model, or measured on labelled rows.

    Parameters
    ----------
    model : Model
        A model of two classes.
    positive : label
        The class to detect.
    data : (X, y), optional
        Labelled rows to measure on, in place of the model's densities. Use held-out rows.
    threads : int, optional
        The most threads to use. The default is all.

    Returns
    -------
    RocCurve
        The rates at each threshold, and the area under them.

    Raises
    ------
    ValueError
        Unless the model has two classes, or if one is a mixture and there is no `data`.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> round(fb.roc_curve(model, "b").auc, 3)
    0.998
    """
    check_two_classes(model, "roc_curve")
    index = _labels.index_among(positive, model.classes)
    if data is None:
        check_exact_law(model, "roc_curve")
        thresholds, false, true = _exact_roc(model, index)
    else:
        X, truth = labelled.unpack(model, data)
        labels = model.classes[1 - index], model.classes[index]
        ratios = np.ravel(model.log_likelihood_ratio(X, *labels, threads=threads))
        # The ratios favour the other class, so the rows with the lowest are called positive first.
        against, false, true = _running_totals(ratios, truth != index, truth == index)
        thresholds, false, true = -against, false / false[-1], true / true[-1]
    false, true = np.r_[0.0, false], np.r_[0.0, true]
    area = float(np.diff(false) @ (true[1:] + true[:-1]) / 2)
    return RocCurve(
        false, true, np.r_[np.inf, thresholds], area, _labels.plain(model.classes[index])
    )


def _drawn_risks(
    rule: Rule, n_samples: int | None, seed: Seed, threads: int | None
) -> tuple[Doubles, Doubles, Doubles]:
    """For points drawn from the model: each one's least risk, its weighted cost and its weight."""
    model = rule.model
    # A calibrated rule's own risks are not those under the densities.
    true = Rule._unwarned(model._uncalibrated, rule.loss)
    parts = []
    for _, y, drawn in sampling.draw(model, sampling.points_per_class(model, n_samples), seed):
        own = rule.risk(drawn, threads=threads)
        paid = true.risk(drawn, threads=threads) if model._is_calibrated else own
        taken = np.arange(len(y)), own.argmin(axis=1)
        parts.append(np.array([own[taken], paid[taken] * model.priors[y], model.priors[y]]))
    joined = np.hstack(parts)
    least, costs, weights = joined[:, joined[2] > 0]
    return least, costs, weights


def reject_curve(
    model: Model,
    loss: Loss | None = None,
    *,
    data: tuple[ArrayLike | DataFrame, ArrayLike] | None = None,
    n_samples: int | None = None,
    seed: Seed = 0,
    threads: int | None = None,
) -> RejectCurve:
    """The mean cost of the rows that are kept, as more of the riskiest are rejected.

    Without `data` it uses quasi-Monte Carlo. An action that costs the same for every class is
    itself a way to reject, so it is left out.

    Parameters
    ----------
    model : Model
        The classes and their priors.
    loss : Loss, optional
        The costs. By default every error costs 1.
    data : (X, y), optional
        Labelled rows to measure on, in place of the model's densities. Use held-out rows.
    n_samples : int, optional
        How many quasi-random points to draw from each class. It is rounded up to a power of two.
    seed : int or Generator, default 0
        The seed for the quasi-random points.
    threads : int, optional
        The most threads to use. The default is all.

    Returns
    -------
    RejectCurve
        The reject rate and the risk at each reject cost.

    Raises
    ------
    ValueError
        If the loss's classes are not the model's, or `data` is invalid.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> curve = fb.reject_curve(model)
    >>> curve.risk[:1].round(2).tolist()
    [0.02]
    """
    _arguments.instance(model, Model, "model")
    model = model.encoded if data is None else model
    rule = Rule._unwarned(model, loss)
    decisive = np.ptp(rule.loss.matrix, axis=1) > 0
    if decisive.any() and not decisive.all():
        rule = Rule._unwarned(model, Loss(rule.loss.matrix[decisive], rows="action"))
    matrix = rule.loss.matrix
    if data is None:
        least, costs, weights = _drawn_risks(rule, n_samples, seed, threads)
    else:
        X, truth = labelled.unpack(model, data, every_class=False)
        least = rule.risk(X, threads=threads).reshape(len(truth), -1).min(axis=1)
        weights = np.ones(len(truth))
        costs = matrix[np.ravel(rule.decide_index(X, threads=threads)), truth]
    risks, kept, paid = _running_totals(least, weights, costs)
    # Each threshold lies halfway between two risks that clearly differ. If it equalled a risk,
    # rounding could put that row on either side of it.
    rounding = 16 * np.finfo(risks.dtype).eps * (np.abs(risks) + np.abs(matrix.min(axis=0)).max())
    steps = np.diff(risks.astype(np.float64), append=risks[-1] + 4.0 * rounding[-1])
    clear = np.r_[steps[:-1] > rounding[:-1], True]
    thresholds, kept, paid = (risks + steps / 2)[clear], kept[clear], paid[clear]
    points = np.arange(len(kept))
    if data is None:
        points = np.unique(np.searchsorted(kept, kept[-1] * np.linspace(0, 1, _POINTS + 1)[1:]))
    points = points[::-1]
    return RejectCurve(
        1 - kept[points] / kept[-1],
        paid[points] / kept[points],
        thresholds[points],
    )
