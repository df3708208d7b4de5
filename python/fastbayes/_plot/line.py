"""Pictures along a model's one feature."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._model import Model
from .._rule import Rule
from .._types import Array, Doubles
from .colours import class_colour
from .extent import extent_of, means_and_deviations
from .lettering import Entry, Names, Words, finish

# The names of the actions stand above the curves, in a band of at most this share of the height.
_MOST_BAND = 0.4
# A name needs this many times its own size, since the figure may yet be resized a little.
_SLACK = 1.15
# The line has this many evenly spaced points, and more around each component.
_EVEN_POINTS = 1001
# Halving the step between two points this many times finds a threshold about to its rounding.
_HALVINGS = 50


def _joint_densities(model: Model, x: Doubles) -> Doubles:
    """Density times prior along the model's one column, for each class."""
    if model.encoding is None:
        return np.exp(model.discriminants(x[:, None]))
    # The first encoded feature rises with the column, so the column's density is that feature's
    # times its slope. The posteriors share it among the classes, since they use all the features.
    first = model.encode(x[:, None])[:, 0]
    slopes = np.gradient(first, x)
    density = np.exp(model.encoded.marginal([0]).log_evidence(first[:, None])) * slopes
    return np.asarray(density[:, None] * model.predict_proba(x[:, None]))


def line_grid(rule: Rule) -> tuple[Doubles, Doubles]:
    """Points along one feature, dense around each class, and the thresholds among them."""
    model = rule.model
    means, deviations = means_and_deviations(model)
    # The range widens until it shows more than one action, and so a threshold.
    for reach in (4, 8, 16):
        low, high = extent_of(model, 1, reach)[:, 0]
        even = np.linspace(low, high, _EVEN_POINTS)
        if np.ptp(rule.decide_index(np.r_[even[:, None], means])):
            break
    around = np.clip(means + deviations * np.linspace(-4, 4, 201), low, high)
    x = np.unique(np.concatenate([even, *around]))
    actions = rule.decide_index(x[:, None])
    changes = np.flatnonzero(np.diff(actions))
    left, right = x[changes], x[changes + 1]
    for _ in range(_HALVINGS):
        middle = (left + right) / 2
        same = rule.decide_index(middle[:, None]) == actions[changes]
        left, right = np.where(same, middle, left), np.where(same, right, middle)
    return np.unique(np.r_[x, left, right]), right


def _draw_lines(
    ax: Axes, rule: Rule, x: Doubles, heights: Array, thresholds: Doubles, names: Names
) -> list[Entry]:
    entries: list[Entry] = [
        (ax.plot(x, heights[:, k], color=class_colour(k))[0], names.of(label))
        for k, label in enumerate(rule.model.classes)
    ]
    lines = [ax.axvline(at, color="0.2", linestyle="--", linewidth=1) for at in thresholds]
    ax.set_xlim(x[0], x[-1])
    ax.set_ylim(0, heights.max())
    return entries + [(line, Words("threshold")) for line in lines[:1]]


def _name_stretch(ax: Axes, action: object, middle: float, width: float, names: Names) -> float:
    """Writes the longest name that fits, and returns its share of the Axes' height, or else 0."""
    text = ax.text(middle, 0.98, "", transform=ax.get_xaxis_transform(), ha="center", va="top")
    text.set(color="0.3", fontsize="small")
    for before, rotation in ("decide ", 0), ("", 0), ("", 90):
        names.of(action, before).write_on(text).set_rotation(rotation)
        size = text.get_window_extent()
        share = _SLACK * size.height / ax.bbox.height + 0.04
        if _SLACK * size.width <= width * ax.bbox.width and share <= _MOST_BAND:
            return share
    text.remove()
    return 0


def _name_actions(ax: Axes, rule: Rule, edges: Doubles, names: Names) -> None:
    """Names the action between each two edges, and raises the Axes' top above the curves."""
    figure = ax.figure.figure
    if (engine := figure.get_layout_engine()) is not None:
        engine.execute(figure)
    band = 0.04
    for left, right in pairwise(edges):
        middle, width = (left + right) / 2, (right - left) / np.ptp(edges)
        band = max(band, _name_stretch(ax, rule.decide([middle]), middle, width, names))
    ax.set_ylim(0, ax.get_ylim()[1] / (1 - band))


def draw_densities(ax: Axes, rule: Rule, x: Doubles, thresholds: Doubles, names: Names) -> None:
    heights = _joint_densities(rule.model._uncalibrated, x)
    entries = _draw_lines(ax, rule, x, heights, thresholds, names)
    costs = rule.loss.matrix
    wrong = np.zeros((len(rule.actions), costs.shape[1]), bool)
    # Declining to choose, at one cost for every class, is no error.
    wrong[: len(costs)] = (costs > costs.min(axis=0)) & (np.ptp(costs, axis=1) > 0)[:, None]
    for k, shaded in enumerate(wrong[rule.decide_index(x[:, None])].T):
        ax.fill_between(
            x, heights[:, k], where=shaded, color=class_colour(k), alpha=0.3, linewidth=0
        )
    entries.append((Patch(color="0.5", alpha=0.3, linewidth=0), Words("error")))
    finish(ax, names.of_feature(rule.model, 0), Words("density × prior"), entries)
    _name_actions(ax, rule, np.r_[x[0], thresholds, x[-1]], names)


def draw_posteriors(ax: Axes, rule: Rule, x: Doubles, thresholds: Doubles, names: Names) -> None:
    entries = _draw_lines(ax, rule, x, rule.model.predict_proba(x[:, None]), thresholds, names)
    ax.set_yticks(np.linspace(0, 1, 6))
    finish(ax, names.of_feature(rule.model, 0), Words("posterior"), entries)
    _name_actions(ax, rule, np.r_[x[0], thresholds, x[-1]], names)
