"""A rule's regions in the plane of its two features."""

from functools import partial

import numpy as np
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .._analysis.labelled import true_classes
from .._data.labels import plain
from .._geometry.factors import Factors
from .._model import Model
from .._rule import Rule
from .._types import Array, Data, Doubles
from .colours import action_colours, class_colour
from .extent import extent_of
from .lettering import Entry, Names, finish

# The regions are found on a grid with this many points along each axis.
_GRID_POINTS = 600
# Halving a step of the grid this many times finds a boundary far more finely than it is drawn.
_HALVINGS = 20


def _draw_ellipses(ax: Axes, model: Model, k: int) -> Artist:
    """Draws ellipses at the distances 1 and 2 from each component of class k, and returns one."""
    factors, angles = Factors(model._core), np.linspace(0, 2 * np.pi, 200)
    for m in np.flatnonzero(factors.classes == k).tolist():
        variances, directions = np.linalg.eigh(factors.covariance(m))
        circle = directions * np.sqrt(np.maximum(variances, 0)) @ [np.cos(angles), np.sin(angles)]
        ax.plot(*(factors.means[m, :, None] + 2 * circle), color=class_colour(k), linewidth=0.8)
        (line,) = ax.plot(*(factors.means[m, :, None] + circle), color=class_colour(k))
    return line


def _draw_contours(ax: Axes, model: Model, k: int, grid: Doubles) -> Artist:
    """Draws the contours at the distances 1 and 2 from class k, and returns a line for the legend.

    They take the place of ellipses under an encoding, which bends those.
    """
    grid = grid[::2, ::2]
    distances = model.mahalanobis(grid)[..., k]
    ax.contour(
        grid[..., 0], grid[..., 1], distances, [1, 2], colors=class_colour(k), linewidths=[1.5, 0.8]
    )
    return Line2D([], [], color=class_colour(k))


def _on_boundary(rule: Rule, action: int, places: Doubles, extent: Doubles) -> Doubles:
    """Moves points onto the edge of an action's region.

    The places count steps of the grid. Each lies halfway between two neighbours, of which just one
    has that action.
    """
    step = (extent[1] - extent[0]) / (_GRID_POINTS - 1)
    low, high = (extent[0] + step * np.round(places + shift) for shift in (-0.25, 0.25))
    is_low_inside = rule.decide_index(low) == action
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        is_like_low = ((rule.decide_index(middle) == action) == is_low_inside)[:, None]
        low, high = np.where(is_like_low, middle, low), np.where(is_like_low, high, middle)
    return np.asarray((low + high) / 2)


def _draw_boundaries(ax: Axes, rule: Rule, actions: Array, extent: Doubles) -> None:
    # The last region is skipped, since each of its edges is also an edge of another.
    lines = [
        _on_boundary(rule, action, np.asarray(places), extent)
        for action in np.unique(actions)[:-1].tolist()
        for places in contour_generator(z=actions == action, line_type="Separate").lines(0.5)
    ]
    ax.add_collection(LineCollection(lines, colors="0.15", linewidths=1, zorder=3), autolim=False)


def labelled_points(model: Model, data: Data) -> tuple[Array, Array]:
    """The rows to draw, and their classes' indices."""
    if data is None:
        return np.empty((0, 2)), np.empty(0, np.intp)
    rows = model._rows(data[0], mask_fill=np.nan)
    is_labelled, truth = true_classes(model.classes, rows, data[1])
    return rows.whole()[is_labelled], truth


def _limits_for(ax: Axes, model: Model, points: Array) -> Doubles:
    """The low and high ends of each axis.

    Limits that the caller has set stay. The others take in the model and all that is drawn.
    """
    own = np.array([ax.get_xlim(), ax.get_ylim()]).T
    shown = np.vstack([extent_of(model, 2, 3.5), points, ax.dataLim.get_points()])
    shown = shown[np.isfinite(shown).all(axis=1)]
    wanted = [shown.min(axis=0), shown.max(axis=0)]
    return np.where([ax.get_autoscalex_on(), ax.get_autoscaley_on()], wanted, own)


def draw_regions(ax: Axes, rule: Rule, points: Array, truth: Array, names: Names) -> None:
    model = rule.model
    extent = _limits_for(ax, model, points)
    across, up = np.linspace(extent[0], extent[1], _GRID_POINTS).T
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    actions = rule.decide_index(grid)
    colours = to_rgba_array(action_colours(rule), alpha=0.25)
    corners = (across[0], across[-1], up[0], up[-1])
    ax.imshow(colours[actions], origin="lower", extent=corners, aspect=ax.get_aspect())
    ax.set(xlim=corners[:2], ylim=corners[2:])

    entries: list[Entry] = []
    for k, label in enumerate(model.classes):
        own = points[truth == k]
        ax.scatter(own[:, 0], own[:, 1], s=9, color=class_colour(k), linewidths=0, alpha=0.8)
        draw = _draw_ellipses if model.encoding is None else partial(_draw_contours, grid=grid)
        entries.append((draw(ax, model, k), names.of(label)))
    _draw_boundaries(ax, rule, actions, extent)
    classes = set(map(plain, model.classes))
    for a in np.unique(actions):
        if plain(rule.actions[a]) not in classes:
            entries.append((Patch(color=tuple(colours[a]), linewidth=0), names.of(rule.actions[a])))
    finish(ax, names.of_feature(model, 0), names.of_feature(model, 1), entries)
