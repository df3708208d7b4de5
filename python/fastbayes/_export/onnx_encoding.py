"""Builds the part of an ONNX graph that turns raw rows into encoded features.

All columns go through the same few operators. Each has rising keys, which are its knots or the
numbers of its levels, and each feature has a value and a slope at every key of its column.
"""

import numpy as np

from .. import _core
from .._encoded_rule import FURTHEST_RANK, markers_of_column
from .._types import Array
from .onnx_nodes import Graph


def _keys_of(column: _core.ColumnMap) -> Array:
    if column.is_text:
        return np.arange(len(column.levels), dtype=float)
    return np.array(column.levels or column.knots or [0], float)


def _values_and_slopes(feature: _core.FeatureMap, keys: Array) -> Array:
    """Return an array of shape (2, keys). Rounding to the graph's type may have made keys equal."""
    values, slopes = np.array(feature.values or np.zeros(len(keys))), np.zeros(len(keys))
    if feature.role == "number":
        slopes[0] = 1
    elif feature.role in ("rank", "curve"):
        widths = np.diff(keys)
        np.divide(np.diff(values), widths, out=slopes[:-1], where=widths > 0)
    return np.array([values, slopes])[:, np.argsort(keys, kind="stable")]


def _starts(sizes: list[int]) -> Array:
    return np.cumsum([0, *sizes[:-1]], dtype=np.int64)


class EncodedInput:
    """Adds the nodes for raw rows X, in the graph's present type. Flags have the shape (n, 1)."""

    def __init__(self, graph: Graph, model: _core.Model, X: str, markers: list[float]) -> None:
        self._graph, self._maps = graph, _core.column_maps(model)
        self._keys = [_keys_of(each).astype(graph.dtype).astype(float) for each in self._maps]
        self._owners = np.repeat(
            np.arange(len(self._maps)), [len(each.features) for each in self._maps]
        )
        is_gap = graph.add("Not", graph.add("Equal", X, X))
        self._is_finite = graph.add("Less", graph.add("Abs", X), np.inf)
        self._numbers = graph.add("Where", self._is_finite, X, 0.0)
        self._clamped = self._clamp(self._numbers)
        places, past_key = self._search()
        is_category = np.array([bool(each.levels) for each in self._maps])
        is_unseen = graph.add(
            "And", graph.add("Not", graph.add("Equal", past_key, 0.0)), is_category
        )
        self.features = self._features(places, past_key, is_unseen, is_gap)

        is_stray = graph.add("And", is_unseen, graph.add("Not", graph.add("Equal", X, -1.0)))
        is_stray = graph.add("And", is_stray, np.array([each.is_text for each in self._maps]))
        is_sound = graph.add("And", self._is_finite, graph.add("Not", is_stray))
        if model.takes_gaps:
            is_sound = graph.add("Or", is_sound, is_gap)
        self.is_nodata = None
        if markers:
            marks = [self._marks(X, is_gap, marker) for marker in markers]
            is_marked = graph.add("Or", marks[0], marks[-1])
            self.is_nodata, is_sound = graph.any(is_marked), graph.add("Or", is_sound, is_marked)
        self.is_refused = graph.any(graph.add("Not", is_sound))

    def _marks(self, X: str, is_gap: str, marker: float) -> str:
        applies = np.array([bool(markers_of_column(each, [marker])) for each in self._maps])
        graph = self._graph
        return graph.add(
            "And", is_gap if np.isnan(marker) else graph.add("Equal", X, marker), applies
        )

    def _clamp(self, numbers: str) -> str:
        ranges = np.array(
            [
                (each.knots[0], each.knots[-1]) if each.knots else (-np.inf, np.inf)
                for each in self._maps
            ]
        )
        return self._graph.add("Min", self._graph.add("Max", numbers, ranges[:, 0]), ranges[:, 1])

    def _search(self) -> tuple[str, str]:
        """Find the last key that is not above each number, and how far past it the number is."""
        graph, sizes = self._graph, [len(keys) for keys in self._keys]
        keys = graph.add("Identity", np.concatenate(list(map(np.sort, self._keys))))
        starts = _starts(sizes)
        at = graph.add("Expand", starts, graph.add("Shape", self._clamped))
        for power in reversed(range((max(sizes) - 1).bit_length())):
            further = graph.add("Min", graph.add("Add", at, 1 << power), starts + sizes - 1)
            is_past = graph.add("LessOrEqual", graph.add("Gather", keys, further), self._clamped)
            at = graph.add("Where", is_past, further, at)
        return graph.add("Sub", at, starts), graph.add(
            "Sub", self._clamped, graph.add("Gather", keys, at)
        )

    def _features(self, places: str, past_key: str, is_unseen: str, is_gap: str) -> str:
        graph = self._graph
        features = [each for column in self._maps for each in column.features]
        tables = [
            _values_and_slopes(each, self._keys[j])
            for each, j in zip(features, self._owners, strict=True)
        ]
        values, slopes = np.hstack(tables)
        places, past_key, is_unseen, is_gap = (
            graph.add("Gather", each, self._owners, axis=1)
            for each in (places, past_key, is_unseen, is_gap)
        )
        at = graph.add("Add", places, _starts([each.shape[1] for each in tables]))
        rise = graph.add("Mul", past_key, graph.add("Gather", slopes, at))
        seen = graph.add(
            "Where", is_unseen, 0.0, graph.add("Add", graph.add("Gather", values, at), rise)
        )
        return graph.add("Where", is_gap, np.array([each.for_gap for each in features]), seen)

    def measured(self, wanted: list[int]) -> str:
        """Pick the features that tell outliers, with ranks that go on beyond their knots."""
        graph = self._graph
        slopes = np.minimum(
            [(each.slope_below, each.slope_above) for each in self._maps], FURTHEST_RANK
        )
        excess = graph.add(
            "Where", self._is_finite, graph.add("Sub", self._numbers, self._clamped), 0.0
        )
        slope = graph.add("Where", graph.add("Less", excess, 0.0), slopes[:, 0], slopes[:, 1])
        beyond = graph.add(
            "Max", graph.add("Min", graph.add("Mul", excess, slope), FURTHEST_RANK), -FURTHEST_RANK
        )
        is_rank = np.array(
            [each.role == "rank" for column in self._maps for each in column.features]
        )
        beyond = graph.add(
            "Mul", graph.add("Gather", beyond, self._owners, axis=1), is_rank.astype(float)
        )
        return graph.add(
            "Gather", graph.add("Add", self.features, beyond), np.array(wanted, np.int64), axis=1
        )


def rows_from_columns(graph: Graph, model: _core.Model, names: list[str]) -> str:
    """Joins inputs of shape (n, 1). Text becomes its level's place, and empty text a gap."""
    columns = list(names)
    for j, column in enumerate(_core.column_maps(model)):
        if column.is_text:
            places = graph.add(
                "LabelEncoder",
                names[j],
                domain="ai.onnx.ml",
                keys_strings=["", *column.levels],
                values_floats=[np.nan, *map(float, range(len(column.levels)))],
                default_float=-1.0,
            )
            columns[j] = graph.cast(places, graph.dtype)
    return graph.add("Concat", *columns, axis=1)
