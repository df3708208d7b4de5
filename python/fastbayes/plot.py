"""Pictures of models, rules and curves. The module needs the extra "plot".

Each function draws on `ax`, or on the current Axes, and returns it. Where one takes a rule, a model
stands for its rule of least error. Labels are drawn as plain text; `names=` gives display names,
which may hold mathtext. A feature without a name is known there as "feature 0", "feature 1" and so
on. A legend goes below the Axes, which shrinks to make room unless the figure has a layout engine.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._analysis.curves import RejectCurve, RocCurve
from ._analysis.expected import expected_risk
from ._analysis.minimax import minimax
from ._analysis.reliability import reliability_bins
from ._analysis.report import Report
from ._data import arguments as _arguments
from ._errors import missing_extra
from ._loss import Loss
from ._model import Model, check_two_classes
from ._rule import Rule, as_rule
from ._types import DataFrame, Doubles, Features, Label

try:
    from matplotlib.axes import Axes
except ModuleNotFoundError as _error:
    raise missing_extra("matplotlib", "plot") from _error

from ._plot import line, plane
from ._plot.extent import check_features
from ._plot.lettering import Entry, Names, Words, finish, write_ticks
from ._plot.reasons import bars_for, draw_reasons

__all__ = [
    "bayes_risk",
    "confusion",
    "densities",
    "posteriors",
    "reasons",
    "regions",
    "reject_curve",
    "reliability",
    "roc_curve",
]

# These mark the lines that have an entry in a shared legend, as plain text or with mathtext.
_CURVE_IDS = ("fastbayes curve", "fastbayes curve with math")
# `bayes_risk` needs a risk for each of many priors, so it samples fewer points than the default.
_SAMPLES_PER_PRIOR = 1 << 13
# A confusion matrix labels at most this many rows or columns, and has numbers in up to this many.
_MOST_TICKS = 30
_MOST_NUMBERED = 20


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.gca()


def densities(
    rule: Rule | Model, *, names: Mapping[Any, str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each class's density times its prior, the thresholds and the errors.

    A class is shaded where the rule's action costs it more than another would. Under a zero-one
    loss, the shaded areas add up to the probability of error.

    Parameters
    ----------
    rule : Rule or Model
        A model stands for its minimum-error rule.
    names : mapping, optional
        Display names, by label or by feature name. They may hold mathtext.
    ax : matplotlib Axes, optional
        Where to draw. The default is the current Axes.

    Returns
    -------
    matplotlib Axes
        The Axes that was drawn on.

    Raises
    ------
    ValueError
        Unless the model has one feature, and the rule no `per_unit` costs.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from fastbayes import plot
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> ax = plot.densities(model)
    """
    rule, shown = as_rule(rule), Names(names)
    rule._check_fixed_loss("the shading of errors", "draw plot.posteriors instead")
    x, thresholds = line.line_grid(rule)
    line.draw_densities(ax := _axes(ax), rule, x, thresholds, shown)
    return ax


def posteriors(
    rule: Rule | Model, *, names: Mapping[Any, str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each class's posterior probability, and the rule's thresholds.

    Parameters
    ----------
    rule : Rule or Model
        A model stands for its minimum-error rule.
    names : mapping, optional
        Display names, by label or by feature name. They may hold mathtext.
    ax : matplotlib Axes, optional
        Where to draw. The default is the current Axes.

    Returns
    -------
    matplotlib Axes
        The Axes that was drawn on.

    Raises
    ------
    ValueError
        Unless the model has one feature.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from fastbayes import plot
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> ax = plot.posteriors(model)
    """
    rule, shown = as_rule(rule), Names(names)
    x, thresholds = line.line_grid(rule)
    line.draw_posteriors(ax := _axes(ax), rule, x, thresholds, shown)
    return ax


def regions(
    rule: Rule | Model,
    *,
    data: tuple[ArrayLike | DataFrame, ArrayLike] | None = None,
    aspect: Literal["auto", "equal"] | None = None,
    names: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the actions' regions and boundaries, and the Gaussians' ellipses at distances 1 and 2.

    The regions fill the Axes. To show another range, set its limits first.

    Parameters
    ----------
    rule : Rule or Model
        A model stands for its minimum-error rule.
    data : (X, y), optional
        Labelled rows to draw as points.
    aspect : {"auto", "equal"}, optional
        "equal" gives both features one scale, so that a circle is round. The default leaves the
        Axes' aspect as it is.
    names : mapping, optional
        Display names, by label or by feature name. They may hold mathtext.
    ax : matplotlib Axes, optional
        Where to draw. The default is the current Axes.

    Returns
    -------
    matplotlib Axes
        The Axes that was drawn on.

    Raises
    ------
    ValueError
        Unless the model has two features.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from fastbayes import plot
    >>> ax = plot.regions(fb.Model([[0, 0], [3, 1]], [1, 2], covariance_type="spherical"))
    """
    rule, shown = as_rule(rule), Names(names)
    if aspect not in (None, "auto", "equal"):
        raise ValueError(f"aspect must be 'auto', 'equal' or None, not {aspect!r}")
    check_features(rule.model, 2)
    points, truth = plane.labelled_points(rule.model, data)
    ax = _axes(ax)
    if aspect is not None:
        ax.set_aspect(aspect)
    plane.draw_regions(ax, rule, points, truth, shown)
    return ax


def reasons(
    model: Model | Rule,
    x: Features,
    a: Label,
    b: Label,
    *,
    top: int = 10,
    names: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each column's share of one row's log-odds, ln P(a | x) - ln P(b | x), largest first.

    The shares are those of `Model.explain`, and each is labelled with the row's value.

    Parameters
    ----------
    model : Model or Rule
        A rule stands for its model.
    x : array-like, data frame or dict of shape (n_features,)
        One row.
    a, b : label
        Two classes' labels. Bars to the right favour a.
    top : int, default 10
        How many columns get a bar of their own. One more bar has the sum of the rest.
    names : mapping, optional
        Display names, by label or by feature name. They may hold mathtext.
    ax : matplotlib Axes, optional
        Where to draw. The default is the current Axes.

    Returns
    -------
    matplotlib Axes
        The Axes that was drawn on.

    Raises
    ------
    ValueError
        If x is not one valid row, has a value that the rule's `missing` or `nodata` applies to, or
        a label is not a class.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from fastbayes import plot
    >>> model = fb.Model([[0, 0], [4, 1]], [[1, 0], [0, 1]], shared=True, classes=["a", "b"])
    >>> ax = plot.reasons(model, [1, 2.5], "a", "b")
    """
    rule, shown = as_rule(model), Names(names)
    bars = bars_for(rule, x, a, b, _arguments.count(top, "top"), shown)
    draw_reasons(ax := _axes(ax), rule.model, bars, a, b, shown)
    return ax


def bayes_risk(
    model: Model,
    loss: Loss | None = None,
    *,
    prior_bounds: ArrayLike | Mapping[Any, tuple[float, float]] | None = None,
    names: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the Bayes risk against the first class's prior, and the minimax rule's risk.

    Parameters
    ----------
    model : Model
        A model of two classes.
    loss : Loss, optional
        The costs. By default every error costs 1.
    prior_bounds : (low, high) for each class, or a mapping by label, optional
        The range of each prior for the minimax rule.
    names : mapping, optional
        Display names, by label or by feature name. They may hold mathtext.
    ax : matplotlib Axes, optional
        Where to draw. The default is the current Axes.

    Returns
    -------
    matplotlib Axes
        The Axes that was drawn on.

    Raises
    ------
    ValueError
        Unless the model has two classes.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from fastbayes import plot
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> ax = plot.bayes_risk(model)
    """
    check_two_classes(model, "this picture")
    model = model._uncalibrated
    best = minimax(model, loss, prior_bounds=prior_bounds)
    # The priors lie closer together near 0 and 1, where the curve is steepest.
    shares = np.sin(np.linspace(0, np.pi / 2, 101)) ** 2
    risks = [
        expected_risk(
            Rule._unwarned(model.with_priors([share, 1 - share]), loss),
            n_samples=_SAMPLES_PER_PRIOR,
        ).risk
        for share in shares
    ]
    ax = _axes(ax)
    entries = [
        (ax.plot(shares, risks, color="C0")[0], Words("Bayes risk")),
        (ax.plot([0, 1], best.class_risks[::-1], "--", color="C3")[0], Words("minimax rule")),
        (
            ax.plot(best.priors[0], best.risk - best.gap, "o", color="C3")[0],
            Words("least favourable prior"),
        ),
    ]
    ax.set_xlim(0, 1)
    return finish(ax, Names(names).of(model.classes[0], "prior of "), Words("risk"), entries)


def _add_curve(ax: Axes, x: Doubles, y: Doubles, name: Words | None) -> list[Entry]:
    """Draws a curve, and returns the entries of all named curves, so that calls share a legend."""
    if name is None:
        ax.plot(x, y)
    else:
        ax.plot(x, y, gid=_CURVE_IDS[name.may_hold_math], label=name.text)
    return [
        (each, Words(str(each.get_label()), each.get_gid() == _CURVE_IDS[True]))
        for each in ax.get_lines()
        if each.get_gid() in _CURVE_IDS
    ]


def reject_curve(curve: RejectCurve, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the mean cost of the kept rows against the share that is rejected.

    Parameters
    ----------
    curve : RejectCurve
        A result of `fastbayes.reject_curve`.
    label : str, optional
        The name in the legend, to compare several on one Axes.
    ax : matplotlib Axes, optional
        Where to draw. The default is the current Axes.

    Returns
    -------
    matplotlib Axes
        The Axes that was drawn on.

    Raises
    ------
    TypeError
        If `curve` is not a RejectCurve.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from fastbayes import plot
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> ax = plot.reject_curve(fb.reject_curve(model))
    """
    if not isinstance(curve, RejectCurve):
        raise TypeError("pass the result of fastbayes.reject_curve(model, ...)")
    ax = _axes(ax)
    entries = _add_curve(
        ax, curve.reject_rate, curve.risk, None if label is None else Words(str(label))
    )
    ax.set_xlim(0, 1)
    return finish(ax, Words("share rejected"), Words("risk of the rows kept"), entries)


def roc_curve(
    curve: RocCurve,
    *,
    label: str | None = None,
    names: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the true positive rate against the false positive rate.

    Parameters
    ----------
    curve : RocCurve
        A result of `fastbayes.roc_curve`.
    label : str, optional
        The name in the legend, to compare several on one Axes.
    names : mapping, optional
        Display names, by label or by feature name. They may hold mathtext.
    ax : matplotlib Axes, optional
        Where to draw. The default is the current Axes.

    Returns
    -------
    matplotlib Axes
        The Axes that was drawn on.

    Raises
    ------
    TypeError
        If `curve` is not a RocCurve.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from fastbayes import plot
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> ax = plot.roc_curve(fb.roc_curve(model, "b"))
    """
    if not isinstance(curve, RocCurve):
        raise TypeError("pass the result of fastbayes.roc_curve(model, positive, ...)")
    ax = _axes(ax)
    ax.plot([0, 1], [0, 1], color="0.8", linewidth=0.8, zorder=1)
    name = Names(names).of(
        curve.positive if label is None else label, "", f" (area {curve.auc:.3f})"
    )
    entries = _add_curve(ax, curve.false_positive_rate, curve.true_positive_rate, name)
    return finish(ax, Words("false positive rate"), Words("true positive rate"), entries)


def reliability(
    posteriors: ArrayLike | DataFrame,
    y: ArrayLike,
    classes: ArrayLike,
    *,
    label: str | None = None,
    positive: Label | None = None,
    names: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often a prediction is right against its probability, with 95% intervals.

    The prediction is the class `positive`. By default it is the second class if there are two, and
    otherwise each row's most probable class.

    Parameters
    ----------
    posteriors : array-like or data frame of shape (n_rows, n_classes)
        Any classifier's probabilities on held-out rows.
    y : array-like of shape (n_rows,)
        The true labels.
    classes : array-like of shape (n_classes,)
        The labels of the columns of `posteriors`.
    label : str, optional
        The name in the legend, to compare several on one Axes.
    positive : label, optional
        The class whose probability is drawn.
    names : mapping, optional
        Display names, by label or by feature name. They may hold mathtext.
    ax : matplotlib Axes, optional
        Where to draw. The default is the current Axes.

    Returns
    -------
    matplotlib Axes
        The Axes that was drawn on.

    Raises
    ------
    ValueError
        If the shapes disagree, or a label is not a class.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from fastbayes import plot
    >>> ax = plot.reliability([[0.9, 0.1], [0.3, 0.7]], ["a", "b"], classes=["a", "b"])
    """
    bins, shown = reliability_bins(posteriors, y, classes, positive), Names(names)
    ax = _axes(ax)
    ax.plot([0, 1], [0, 1], color="0.8", linewidth=0.8, zorder=1)
    entries = _add_curve(
        ax, bins.predicted, bins.observed, None if label is None else shown.of(label)
    )
    curve = ax.get_lines()[-1]
    curve.set_marker("o")
    ax.vlines(bins.predicted, bins.low, bins.high, colors=[curve.get_color()], linewidth=1)
    if bins.positive is None:
        return finish(
            ax, Words("posterior of the predicted class"), Words("share correct"), entries
        )
    across, up = (shown.of(bins.positive, start) for start in ("posterior of ", "share that is "))
    if ax.get_xlabel().startswith("posterior of ") and ax.get_xlabel() != across.text:
        # An earlier curve on this Axes is of another class.
        across, up = Words("posterior of the class"), Words("share that is of the class")
    return finish(ax, across, up, entries)


def confusion(
    report: Report, *, names: Mapping[Any, str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a confusion matrix: the share of each class that gets each action.

    With up to 20 classes and actions, each cell shows its number of rows or, for a report under a
    model, its share.

    Parameters
    ----------
    report : Report
        A result of `evaluate` or `expected_risk`.
    names : mapping, optional
        Display names, by label or by feature name. They may hold mathtext.
    ax : matplotlib Axes, optional
        Where to draw. The default is the current Axes.

    Returns
    -------
    matplotlib Axes
        The Axes that was drawn on.

    Raises
    ------
    TypeError
        If `report` is not a Report.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from fastbayes import plot
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> ax = plot.confusion(fb.expected_risk(model))
    """
    if not isinstance(report, Report):
        raise TypeError("pass the result of fastbayes.evaluate or fastbayes.expected_risk")
    ax = _axes(ax)
    image = ax.imshow(report.confusion, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="share of the class")
    for axis, labels, turn in [
        (ax.xaxis, report.actions, len(report.actions) > 6),
        (ax.yaxis, report.classes, False),
    ]:
        shown = np.arange(0, len(labels), 1 + (len(labels) - 1) // _MOST_TICKS)
        axis.set_ticks(shown)
        write_ticks(axis, list(map(Names(names).of, labels[shown])))
        axis.set_tick_params(labelrotation=90 * turn)
    if max(report.confusion.shape) <= _MOST_NUMBERED:
        for (k, a), share in np.ndenumerate(report.confusion):
            text = f"{share:.2g}" if report.counts is None else f"{report.counts[k, a]:.6g}"
            colour = "white" if share > 0.5 else "0.15"
            ax.text(a, k, text, ha="center", va="center", color=colour, fontsize="small")
    return finish(ax, Words("action"), Words("true class"))
