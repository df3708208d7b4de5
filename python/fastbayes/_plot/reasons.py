"""One row's shares of its log-odds, as bars."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._data import labels as _labels
from .._data.rows import Rows
from .._model import Model
from .._rule import Rule
from .._types import Data, Doubles, Label
from .colours import class_colour
from .lettering import Entry, Names, Words, finish, write_ticks


class Bars(NamedTuple):
    """The bars' lengths and labels, from the top down."""

    shares: Doubles
    labels: list[Words]


def _value_of(model: Model, j: int, number: float) -> str:
    """The words that follow column j's name in its label, such as " = 3"."""
    if math.isnan(number):
        return " is missing"
    levels = model._levels.of_columns[j] if model.encoding else ()
    if j in model._levels.places:
        return " is unseen" if number < 0 else f" = {levels[int(number)]}"
    if number in levels:
        return f" = {levels[levels.index(number)]}"
    return f" = {number:.15g}" if number % 1 == 0 else f" = {number:.6g}"


def _leaves_out_a_value(rule: Rule, row: Rows) -> bool:
    """Whether the rule takes some value of the row for missing."""
    if rule.missing == "marginalize" and np.isnan(row.whole()).any():
        return True
    if rule.nodata is None:
        return False
    # A rule that does not marginalise says "nodata" if any value is the marker.
    return bool(Rule(rule.model, nodata=rule.nodata).decide(row) == "nodata")


def bars_for(rule: Rule, x: Data, a: Label, b: Label, top: int, names: Names) -> Bars:
    model, rows = rule.model, rule._rows(x)
    if rows.count != 1:
        raise ValueError(f"this picture is for one row, but x has {rows.count}; pass one of them")
    if _leaves_out_a_value(rule, rows):
        raise ValueError(
            "x has a value that the rule takes for missing, so its model's reasons would not be "
            "the rule's; fill the value in"
        )
    shares, values = np.ravel(model.explain(rows, a, b)), rows.whole()[0].tolist()
    order = np.argsort(-np.abs(shares), kind="stable").tolist()
    # A single column beyond the top ones gets its own bar, since "1 others" would save no room.
    shown, rest = (order, []) if len(order) <= top + 1 else (order[:top], order[top:])
    labels = [names.of_feature(model, j, _value_of(model, j, values[j])) for j in shown]
    if not rest:
        return Bars(shares[shown], labels)
    return Bars(np.r_[shares[shown], shares[rest].sum()], [*labels, Words(f"{len(rest)} others")])


def _make_room_for_labels(ax: Axes) -> None:
    """Narrows the Axes so that long labels stay on the figure, unless a layout engine does."""
    labels_box = ax.yaxis.get_tightbbox()
    if ax.figure.figure.get_layout_engine() is not None or labels_box is None:
        return
    box, whole = ax.get_position(), ax.figure.bbox
    shift = min((ax.bbox.x0 - labels_box.x0) / whole.width, box.width * 0.6)
    ax.set_position((box.x0 + shift, box.y0, box.width - shift, box.height))
    ax.set_in_layout(True)


def draw_reasons(ax: Axes, model: Model, bars: Bars, a: Label, b: Label, names: Names) -> None:
    colour_of_a, colour_of_b = (class_colour(_labels.index_among(k, model.classes)) for k in (a, b))
    places = np.arange(len(bars.shares))
    ax.barh(places, bars.shares, color=np.where(bars.shares > 0, colour_of_a, colour_of_b).tolist())
    ax.axvline(0, color="0.2", linewidth=0.8)
    ax.set_ylim(len(places) - 0.4, -0.6)
    ax.set_yticks(places)
    write_ticks(ax.yaxis, bars.labels)
    _make_room_for_labels(ax)
    entries: list[Entry] = [
        (Patch(color=colour_of_b), names.of(b, "favours ")),
        (Patch(color=colour_of_a), names.of(a, "favours ")),
    ]
    finish(ax, Words("share of the log-odds"), Words(""), entries)
