"""Pictures of models, rules and curves. Needs the extra "plot".

Each function draws on `ax`, or on the current Axes, and returns it. Where one takes a rule, a model
stands for its rule of least error.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._analysis import labelled
from ._analysis.curves import RejectCurve, RocCurve
from ._analysis.expected import expected_risk
from ._analysis.minimax import minimax
from ._analysis.reliability import reliability_bins
from ._analysis.report import Report
from ._data import labels as _labels
from ._errors import missing_extra
from ._geometry.factors import Factors
from ._loss import Loss
from ._model import Model, check_two_classes
from ._rule import Rule, as_rule
from ._types import Array, DataFrame, Doubles

try:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.colors import hsv_to_rgb, to_hex, to_rgba_array
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
except ModuleNotFoundError as _error:
    raise missing_extra("matplotlib", "plot") from _error

__all__ = [
    "bayes_risk",
    "confusion",
    "densities",
    "posteriors",
    "regions",
    "reject_curve",
    "reliability",
    "roc_curve",
]

_Entry = tuple[Artist, str]


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.gca()


def _colour(k: int) -> str:
    """Matplotlib's usual colours without their grey, which is for reject; then spread hues."""
    if k < 9:
        return f"C{k + (k >= 7)}"
    return to_hex(tuple(hsv_to_rgb([k * 0.618034 % 1, 0.9, 0.45 + 0.25 * (k % 3)])))


def _text(label: Any) -> str:
    return str(_labels.plain(label))


def _finish(
    ax: Axes, xlabel: str, ylabel: str, entries: Sequence[_Entry], where: Any = "best"
) -> Axes:
    """Text is drawn as typed: `$` starts no formula, and a leading `_` hides no entry."""
    texts = [ax.set_xlabel(xlabel), ax.set_ylabel(ylabel)]
    if entries:
        legend = ax.legend(
            [handle for handle, _ in entries], ["-"] * len(entries), fontsize="small", loc=where
        )
        for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
            text.set_text(label)
        texts += legend.get_texts()
    for text in texts:
        text.set_parse_math(False)
        text.set_usetex(False)
    return ax


def _feature_name(model: Model, j: int) -> str:
    return model.feature_names[j] if model.feature_names else f"feature {j}"


def _extent(model: Model, features: int, reach: float) -> Doubles:
    """The low and high ends of each axis."""
    if model.n_features != features:
        raise ValueError(
            f"this picture is for {features} feature{'s' * (features > 1)}, but the model has "
            f"{model.n_features}; draw model.marginal({list(range(features))}), or fit on fewer"
        )
    if categories := list(model.levels):
        raise ValueError(
            f"this picture is for numbers, but {_labels.spelled(categories)} has levels; draw "
            "model.marginal of other columns"
        )
    means, deviations = _means_and_deviations(model)
    deviations[deviations == 0] = 1
    extent = np.array(
        [(means - reach * deviations).min(axis=0), (means + reach * deviations).max(axis=0)]
    )
    # Nothing changes beyond the knots of ranks.
    for j, column in enumerate(_core.column_maps(model._core)):
        if len(column.knots) > 1:
            extent[:, j] = np.clip(extent[:, j], column.knots[0], column.knots[-1])
    return extent


def _means_and_deviations(model: Model) -> tuple[Doubles, Doubles]:
    """Of each component, in the units of the raw columns."""
    components = model.components
    return components.means, np.sqrt(np.maximum(components._variances, 0))


def _joint_densities(model: Model, x: Doubles) -> Doubles:
    """Density times prior along the model's one column, for each class."""
    if model.encoding is None:
        return np.exp(model.discriminants(x[:, None]))
    # The first feature rises with the column, so its density changes by its slope. The posteriors
    # share that out, since they have the column's other features too.
    first = model.encode(x[:, None])[:, 0]
    density = np.exp(model.encoded.marginal([0]).log_evidence(first[:, None])) * np.gradient(
        first, x
    )
    return np.asarray(density[:, None] * model.predict_proba(x[:, None]))


def _line_grid(rule: Rule) -> tuple[Doubles, Doubles]:
    """Points along one feature, dense around each class, and the thresholds among them."""
    model = rule.model
    # Wider if that is what it takes to show a threshold.
    for reach in (4, 8, 16):
        low, high = _extent(model, 1, reach)[:, 0]
        means, deviations = _means_and_deviations(model)
        if np.ptp(rule.decide_index(np.r_[np.linspace(low, high, 1001)[:, None], means])):
            break
    around = np.clip(means + deviations * np.linspace(-4, 4, 201), low, high)
    x = np.unique(np.concatenate([np.linspace(low, high, 1001), *around]))
    actions = rule.decide_index(x[:, None])
    changes = np.flatnonzero(np.diff(actions))
    left, right = x[changes], x[changes + 1]
    for _ in range(50):
        middle = (left + right) / 2
        same = rule.decide_index(middle[:, None]) == actions[changes]
        left, right = np.where(same, middle, left), np.where(same, right, middle)
    return np.unique(np.r_[x, left, right]), right


def _draw_lines(
    ax: Axes, rule: Rule, x: Doubles, heights: Array, thresholds: Doubles
) -> list[_Entry]:
    entries: list[_Entry] = [
        (ax.plot(x, heights[:, k], color=_colour(k))[0], _text(label))
        for k, label in enumerate(rule.model.classes)
    ]
    lines = [ax.axvline(at, color="0.2", linestyle="--", linewidth=1) for at in thresholds]
    edges = np.r_[x[0], thresholds, x[-1]]
    for middle, width in zip((edges[1:] + edges[:-1]) / 2, np.diff(edges), strict=True):
        if width < 0.03 * np.ptp(x):
            continue
        ax.text(
            middle,
            0.98,
            f"decide {_text(rule.decide([middle]))}",
            transform=ax.get_xaxis_transform(),
            ha="center",
            va="top",
            rotation=90 * (width < 0.25 * np.ptp(x)),
            color="0.3",
            fontsize="small",
            parse_math=False,
            usetex=False,
        )
    ax.set_xlim(x[0], x[-1])
    ax.set_ylim(0, 1.18 * heights.max())
    return entries + [(line, "threshold") for line in lines[:1]]


def densities(rule: Rule | Model, *, ax: Axes | None = None) -> Axes:
    """Draw each class's density times its prior, the thresholds and the errors.

    A class is shaded where the rule's action costs it more than another would. Under a zero-one
    loss, the shaded areas add up to the probability of error.

    Parameters
    ----------
    rule : Rule or Model
        A model stands for its minimum-error rule.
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
    >>> ax = plot.densities(model)
    """
    rule = as_rule(rule)
    x, thresholds = _line_grid(rule)
    ax = _axes(ax)
    heights = _joint_densities(rule.model._uncalibrated, x)
    entries = _draw_lines(ax, rule, x, heights, thresholds)
    costs = rule.loss.matrix
    wrong = np.zeros((len(rule.actions), costs.shape[1]), bool)
    # Declining to choose, at one cost for every class, is no error.
    wrong[: len(costs)] = (costs > costs.min(axis=0)) & (np.ptp(costs, axis=1) > 0)[:, None]
    for k, shaded in enumerate(wrong[rule.decide_index(x[:, None])].T):
        ax.fill_between(x, heights[:, k], where=shaded, color=_colour(k), alpha=0.3, linewidth=0)
    entries.append((Patch(color="0.5", alpha=0.3, linewidth=0), "error"))
    return _finish(ax, _feature_name(rule.model, 0), "density × prior", entries, "center right")


def posteriors(rule: Rule | Model, *, ax: Axes | None = None) -> Axes:
    """Draw each class's posterior probability, and the rule's thresholds.

    Parameters
    ----------
    rule : Rule or Model
        A model stands for its minimum-error rule.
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
    rule = as_rule(rule)
    x, thresholds = _line_grid(rule)
    ax = _axes(ax)
    entries = _draw_lines(ax, rule, x, rule.model.predict_proba(x[:, None]), thresholds)
    return _finish(ax, _feature_name(rule.model, 0), "posterior", entries, "center right")


def _action_colours(rule: Rule) -> list[str]:
    """An action has the colour of the one class that it suits best. Others, as reject, are grey."""
    costs = rule.loss.matrix
    suited = [np.flatnonzero(row == costs.min(axis=0)) for row in costs]
    colours: list[str] = []
    greys = iter(["0.35", "0.85", "0.0"])
    for a in range(len(rule.actions)):
        own = _colour(suited[a][0]) if a < len(costs) and len(suited[a]) == 1 else None
        colours.append(
            own if own and own not in colours else next(greys, _colour(costs.shape[1] + a))
        )
    return colours


def _draw_ellipses(ax: Axes, model: Model, k: int) -> Artist:
    """At the distances 1 and 2 from each component of class k."""
    factors, angles = Factors(model._core), np.linspace(0, 2 * np.pi, 200)
    for m in np.flatnonzero(factors.classes == k).tolist():
        variances, directions = np.linalg.eigh(factors.covariance(m))
        circle = directions * np.sqrt(np.maximum(variances, 0)) @ [np.cos(angles), np.sin(angles)]
        ax.plot(*(factors.means[m, :, None] + 2 * circle), color=_colour(k), linewidth=0.8)
        (line,) = ax.plot(*(factors.means[m, :, None] + circle), color=_colour(k))
    return line


def _draw_contours(ax: Axes, model: Model, k: int, grid: Doubles) -> Artist:
    """At the same distances from class k, which an encoding bends out of ellipses."""
    grid = grid[::2, ::2]
    distances = model.mahalanobis(grid)[..., k]
    ax.contour(
        grid[..., 0], grid[..., 1], distances, [1, 2], colors=_colour(k), linewidths=[1.5, 0.8]
    )
    return Line2D([], [], color=_colour(k))


def regions(
    rule: Rule | Model,
    *,
    data: tuple[ArrayLike | DataFrame, ArrayLike] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each action's region, and each Gaussian's ellipses at distances 1 and 2.

    Parameters
    ----------
    rule : Rule or Model
        A model stands for its minimum-error rule.
    data : (X, y), optional
        Labelled rows to draw as points.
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
    rule = as_rule(rule)
    model = rule.model
    extent = _extent(model, 2, 3.5)
    points, truth = np.empty((0, 2)), np.empty(0, np.intp)
    if data is not None:
        rows = model._rows(data[0], mask_fill=np.nan)
        is_labelled, truth = labelled.true_classes(model.classes, rows, data[1])
        points = rows.whole()[is_labelled]
        shown = np.vstack([extent, points[np.isfinite(points).all(axis=1)]])
        extent = np.array([shown.min(axis=0), shown.max(axis=0)])
    ax = _axes(ax)
    across, up = np.linspace(extent[0], extent[1], 600).T
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    actions = rule.decide_index(grid)
    colours = to_rgba_array(_action_colours(rule), alpha=0.25)
    ax.imshow(
        colours[actions],
        origin="lower",
        extent=(across[0], across[-1], up[0], up[-1]),
        aspect="auto",
    )

    entries: list[_Entry] = []
    for k, label in enumerate(model.classes):
        ax.scatter(
            points[truth == k, 0],
            points[truth == k, 1],
            s=9,
            color=_colour(k),
            linewidths=0,
            alpha=0.8,
        )
        draw = _draw_ellipses if model.encoding is None else partial(_draw_contours, grid=grid)
        entries.append((draw(ax, model, k), _text(label)))
    names = {name for _, name in entries}
    for a in np.unique(actions):
        if _text(rule.actions[a]) not in names:
            entries.append((Patch(color=tuple(colours[a]), linewidth=0), _text(rule.actions[a])))
    return _finish(ax, _feature_name(model, 0), _feature_name(model, 1), entries)


def bayes_risk(
    model: Model,
    loss: Loss | None = None,
    *,
    prior_bounds: ArrayLike | Mapping[Any, tuple[float, float]] | None = None,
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
    shares = np.sin(np.linspace(0, np.pi / 2, 101)) ** 2
    risks = [
        expected_risk(Rule(model.with_priors([share, 1 - share]), loss), n_samples=1 << 13).risk
        for share in shares
    ]
    ax = _axes(ax)
    entries = [
        (ax.plot(shares, risks, color="C0")[0], "Bayes risk"),
        (ax.plot([0, 1], best.class_risks[::-1], "--", color="C3")[0], "minimax rule"),
        (
            ax.plot(best.priors[0], best.risk - best.gap, "o", color="C3")[0],
            "least favourable prior",
        ),
    ]
    ax.set_xlim(0, 1)
    return _finish(ax, f"prior of {_text(model.classes[0])}", "risk", entries)


def _add_curve(ax: Axes, x: Doubles, y: Doubles, label: str | None) -> list[_Entry]:
    """The entries of the curves so far, so that several calls share one legend."""
    ax.plot(x, y, gid="fastbayes curve" if label is not None else None, label=label)
    return [
        (line, str(line.get_label()))
        for line in ax.get_lines()
        if line.get_gid() == "fastbayes curve"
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
        If `curve` is anything else.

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
    entries = _add_curve(ax, curve.reject_rate, curve.risk, label)
    ax.set_xlim(0, 1)
    return _finish(ax, "share rejected", "risk of the rows kept", entries)


def roc_curve(curve: RocCurve, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the true positive rate against the false positive rate.

    Parameters
    ----------
    curve : RocCurve
        A result of `fastbayes.roc_curve`.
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
        If `curve` is anything else.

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
    name = f"{_text(curve.positive) if label is None else label} (area {curve.auc:.3f})"
    entries = _add_curve(ax, curve.false_positive_rate, curve.true_positive_rate, name)
    return _finish(ax, "false positive rate", "true positive rate", entries)


def reliability(
    posteriors: ArrayLike | DataFrame,
    y: ArrayLike,
    classes: ArrayLike,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often a prediction is right against its probability, with 95% intervals.

    With two classes, the prediction is the second class. With more, it is each row's most probable
    one.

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
    bins = reliability_bins(posteriors, y, classes)
    ax = _axes(ax)
    ax.plot([0, 1], [0, 1], color="0.8", linewidth=0.8, zorder=1)
    entries = _add_curve(ax, bins.predicted, bins.observed, label)
    line = ax.get_lines()[-1]
    line.set_marker("o")
    ax.vlines(bins.predicted, bins.low, bins.high, colors=[line.get_color()], linewidth=1)
    if bins.positive is None:
        return _finish(ax, "posterior of the predicted class", "share correct", entries)
    name = _text(bins.positive)
    return _finish(ax, f"posterior of {name}", f"share that is {name}", entries)


def confusion(report: Report, *, ax: Axes | None = None) -> Axes:
    """Draw a confusion matrix: the share of each class that gets each action.

    Up to 20 classes and actions, cells show their rows or, under a model, their shares.

    Parameters
    ----------
    report : Report
        A result of `evaluate` or `expected_risk`.
    ax : matplotlib Axes, optional
        Where to draw. The default is the current Axes.

    Returns
    -------
    matplotlib Axes
        The Axes that was drawn on.

    Raises
    ------
    TypeError
        If `report` is anything else.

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
    as_typed: dict[str, Any] = {"parse_math": False, "usetex": False}
    for axis, labels, turn in [
        (ax.xaxis, report.actions, len(report.actions) > 6),
        (ax.yaxis, report.classes, False),
    ]:
        shown = np.arange(0, len(labels), 1 + (len(labels) - 1) // 30)
        axis.set_ticks(shown, list(map(_text, labels[shown])), rotation=90 * turn, **as_typed)
    if max(report.confusion.shape) <= 20:
        for (k, a), share in np.ndenumerate(report.confusion):
            text = f"{share:.2g}" if report.counts is None else f"{report.counts[k, a]:.6g}"
            colour = "white" if share > 0.5 else "0.15"
            ax.text(a, k, text, ha="center", va="center", color=colour, fontsize="small")
    return _finish(ax, "action", "true class", [])
