"""The text of a picture: what labels are called, and where the legend goes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from .._data.labels import plain
from .._model import Model

# This marks a legend as drawn here, so that the next one can reuse the room that it took.
_LEGEND_ID = "fastbayes legend"
_MOST_LEGEND_COLUMNS = 8
# A legend stays this far above the figure's lower edge.
_EDGE_PIXELS = 2


class Words(NamedTuple):
    """Some text to draw. Unless it `may_hold_math`, it is drawn as typed, even with a `$`."""

    text: str
    may_hold_math: bool = False

    def write_on(self, target: Text) -> Text:
        target.set_text(self.text)
        target.set_parse_math(self.may_hold_math)
        if not self.may_hold_math:
            target.set_usetex(False)
        return target


# An entry of a legend is its symbol and its text.
Entry = tuple[Artist, Words]


class Names:
    """What the caller wants classes, actions and features to be called."""

    def __init__(self, names: Mapping[Any, str] | None = None) -> None:
        if names is not None and not isinstance(names, Mapping):
            raise TypeError(
                "names must be a mapping from labels and features' names to display names, not "
                f"{type(names).__name__}"
            )
        self._names = {plain(label): str(name) for label, name in (names or {}).items()}

    def of(self, label: Any, before: str = "", after: str = "") -> Words:
        """The label's display name between two pieces of text, which always stay plain."""
        if (name := self._names.get(plain(label))) is None:
            return Words(f"{before}{plain(label)}{after}")
        return Words(before.replace("$", r"\$") + name + after.replace("$", r"\$"), True)

    def of_feature(self, model: Model, j: int, after: str = "") -> Words:
        return self.of(model.feature_names[j] if model.feature_names else f"feature {j}", "", after)


def write_ticks(axis: Axis, labels: Sequence[Words]) -> None:
    """Writes the labels on the axis, which must already have a tick for each."""
    for text, words in zip(
        axis.set_ticklabels([each.text for each in labels]), labels, strict=False
    ):
        words.write_on(text)


def _legend_below(ax: Axes, entries: Sequence[Entry], columns: int) -> Legend:
    labels_box = ax.xaxis.get_tightbbox()
    drop = 0 if labels_box is None else (ax.bbox.y0 - labels_box.y0) / ax.figure.dpi
    # A label that starts with "_" would hide its entry, so the real ones are written afterwards.
    legend = ax.legend(
        [handle for handle, _ in entries],
        ["-"] * len(entries),
        fontsize="small",
        frameon=False,
        ncols=columns,
        columnspacing=1.2,
        handlelength=1.6,
        borderaxespad=0.2,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans),
    )
    for text, (_, words) in zip(legend.get_texts(), entries, strict=True):
        words.write_on(text)
    legend.set_gid(_LEGEND_ID)
    return legend


def _add_legend(ax: Axes, entries: Sequence[Entry]) -> None:
    """Puts a legend below the Axes, where it can cover no curve, in as few lines as fit."""
    earlier = ax.get_legend()
    is_ours = earlier is not None and earlier.get_gid() == _LEGEND_ID
    freed = earlier.get_window_extent().height if earlier is not None and is_ours else 0
    box, whole = ax.get_position(original=True), ax.figure.bbox
    for columns in range(min(len(entries), _MOST_LEGEND_COLUMNS), 0, -1):
        size = _legend_below(ax, entries, columns).get_window_extent()
        if size.width <= box.width * whole.width:
            break
    if ax.figure.figure.get_layout_engine() is None:
        # Nothing else will make room for it, so the Axes gives up to half its height.
        needed = max(size.height - freed, whole.y0 + _EDGE_PIXELS - size.y0)
        rise = min(needed / whole.height, box.height / 2)
        ax.set_position((box.x0, box.y0 + rise, box.width, box.height - rise))
        ax.set_in_layout(True)


def finish(ax: Axes, across: Words, up: Words, entries: Sequence[Entry] = ()) -> Axes:
    """Labels both axes, adds a legend if there are entries, and returns the Axes."""
    across.write_on(ax.xaxis.label)
    up.write_on(ax.yaxis.label)
    if entries:
        _add_legend(ax, entries)
    return ax
