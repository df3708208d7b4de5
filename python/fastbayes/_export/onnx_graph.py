"""A rule as ONNX's standard operators."""

import json
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._core import Recipe
from .._data.labels import plain
from .._errors import import_extra
from .._rule import Rule
from .._types import Array
from .precision import ROOT_FACTORS, recipe_for_graph

OPSET = 17
_FORMAT_VERSION = 8
_TYPE_CODES = {"float32": 1, "int64": 7, "float64": 11}
# Times this, the sum of a row of finite numbers is finite, for any number of features.
_SUMMAND_SHARE = 2.0**-20


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any]


class Graph:
    """Nodes and constants, in a form that both a model and skl2onnx can take."""

    def __init__(self, opset: int, prefix: str = "") -> None:
        if opset < 13:
            raise ValueError(f"the export needs opset 13 or later, not {opset}")
        self._opset, self._prefix = opset, prefix
        self.dtype = "float64"
        self.nodes: list[Node] = []
        self.constants: dict[str, Array] = {}

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        name = f"{self._prefix}constant{len(self.constants)}"
        self.constants[name] = array.astype(self.dtype) if array.dtype.kind == "f" else array
        return name

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """An input is the name of a value, or a constant."""
        output = output or f"{self._prefix}{operator}{len(self.nodes)}"
        self.nodes.append(Node(operator, list(map(self._name, inputs)), output, attributes))
        return output

    def cast(self, value: str, dtype: str, output: str = "") -> str:
        return self.add("Cast", value, to=_TYPE_CODES[dtype], output=output)

    def reduce(self, operator: str, value: str, keeps_axis: bool = True) -> str:
        """Over the last axis."""
        if self._opset >= 18 or operator == "ReduceSum":
            return self.add(operator, value, [-1], keepdims=int(keeps_axis))
        return self.add(operator, value, axes=[-1], keepdims=int(keeps_axis))

    def any(self, flags: str) -> str:
        return self.add("Greater", self.reduce("ReduceSum", self.cast(flags, self.dtype)), 0.0)

    def times(self, value: str, factor: float) -> str:
        return value if factor == 1 else self.add("Mul", value, factor)

    def log_sum(self, values: str, unit: float = 1.0) -> str:
        """Of values in this unit. ReduceLogSumExp overflows in some runtimes."""
        top = self.reduce("ReduceMax", values)
        terms = self.add("Exp", self.times(self.add("Sub", values, top), unit))
        rest = self.times(self.add("Log", self.reduce("ReduceSum", terms)), 1 / unit)
        return self.add("Squeeze", self.add("Add", rest, top), [-1])

    @property
    def lowest(self) -> float:
        """Below any score. It stands for the logarithm of 0, so that no sum meets infinity."""
        return -float(np.finfo(self.dtype).max) / 4


def _whitened(graph: Graph, recipe: Recipe, gaps: str) -> str:
    """Of gaps of shape (components or 1, rows, features)."""
    if recipe.is_full:
        return graph.add("MatMul", gaps, recipe.whitenings.transpose(0, 2, 1))
    return graph.add("Mul", gaps, recipe.whitenings[:, None])


def _distances(graph: Graph, recipe: Recipe, v: str) -> str:
    gaps = graph.add("Sub", graph.add("Unsqueeze", v, [0]), recipe.means[:, None])
    squares = graph.reduce("ReduceSumSquare", _whitened(graph, recipe, gaps), keeps_axis=False)
    return graph.add("Transpose", squares)


def _scores_against(graph: Graph, recipe: Recipe, v: str, anchors: str) -> str:
    """The pairwise form, for a component of each row."""
    shrink = 1 / recipe.score_unit
    origins = graph.add("Unsqueeze", graph.add("Gather", recipe.means, anchors), [0])
    gaps = _whitened(graph, recipe, graph.add("Sub", recipe.means[:, None], origins))
    shrunk = graph.add("Sub", graph.times(v, shrink), graph.times(origins, shrink))
    rest = graph.add("Sub", _whitened(graph, recipe, shrunk), graph.times(gaps, shrink / 2))
    terms = graph.reduce("ReduceSum", graph.add("Mul", gaps, rest), keeps_axis=False)
    return graph.add("Add", graph.add("Transpose", terms), recipe.offsets * shrink)


def _scores(graph: Graph, recipe: Recipe, v: str, distances: str) -> str:
    """The components' scores, in the recipe's unit."""
    if recipe.form == "linear":
        terms = graph.add("MatMul", v, recipe.slopes.T / recipe.score_unit)
        return graph.add("Add", terms, recipe.offsets / recipe.score_unit)
    scores = graph.add("Add", graph.times(distances, -0.5), recipe.offsets)
    if recipe.form == "pairwise":
        # Distances find the best component of a near row. Those of a far row drown in rounding, so
        # the first round only finds the anchor for the second.
        can_win = np.repeat(np.isfinite(recipe.class_offsets), np.diff(recipe.starts))
        for _ in range(2):
            candidates = graph.add("Where", can_win, scores, graph.lowest)
            anchors = graph.add("ArgMax", candidates, axis=1, keepdims=0)
            scores = _scores_against(graph, recipe, v, anchors)
    return scores


def _log_odds(graph: Graph, recipe: Recipe, scores: str) -> str:
    sizes, unit = np.diff(recipe.starts), recipe.score_unit
    if sizes.max() > 1:
        # Each class is padded to the largest with a component that never counts.
        members = np.zeros((len(sizes), sizes.max()), np.int64)
        is_real = np.arange(sizes.max()) < sizes[:, None]
        members[is_real] = np.arange(sizes.sum())
        gathered = graph.add("Gather", scores, members, axis=1)
        scores = graph.log_sum(graph.add("Add", gathered, np.where(is_real, 0, graph.lowest)), unit)
    offsets = np.maximum(recipe.class_offsets / unit, graph.lowest)
    scores = graph.add("Add", graph.times(scores, recipe.tempering), offsets)
    gaps = graph.add("Sub", scores, graph.reduce("ReduceMax", scores))
    log_odds = graph.times(gaps, unit)
    if recipe.weighs_in_logs and unit > 1:
        # Log-odds near overflow go on as a square root, since their order may still decide.
        roots = graph.times(graph.add("Sqrt", graph.add("Abs", gaps)), -ROOT_FACTORS[graph.dtype])
        log_odds = graph.add("Max", log_odds, roots)
    return log_odds


def _actions(graph: Graph, recipe: Recipe, log_odds: str, odds: str) -> str:
    if not recipe.choices:
        return graph.add("ArgMax", log_odds, axis=1)
    if recipe.weighs_in_logs:
        # Classes whose odds underflow may decide. So regrets are logarithms, the least near 0.
        counts, lowest = np.isfinite(recipe.regrets), 2 * graph.lowest
        terms = graph.add("Unsqueeze", log_odds, [1])
        tops = graph.reduce("ReduceMax", graph.add("Where", counts, terms, lowest), False)
        shift = graph.add("Unsqueeze", graph.reduce("ReduceMin", tops), [1])
        terms = graph.add(
            "Add", graph.add("Sub", terms, shift), np.where(counts, recipe.regrets, 0)
        )
        regrets = graph.log_sum(graph.add("Where", counts, terms, lowest))
    else:
        regrets = graph.add("MatMul", odds, recipe.regrets.T)
    choices = np.array(recipe.choices, np.int64)
    return graph.add("Gather", choices, graph.add("ArgMin", regrets, axis=1))


def add_rule(
    graph: Graph, rule: Rule, X: str, dtype: str, in_logs: bool = False
) -> tuple[str, str]:
    """The names of the indices, shape (n,), and of the posteriors or else their logarithms.

    `dtype` is the least precision that holds the rows. The results are in `graph.dtype`.
    """
    recipe, graph.dtype = recipe_for_graph(rule, dtype)
    X = graph.cast(X, graph.dtype)
    marks = [
        graph.add("Not", graph.add("Equal", X, X))
        if np.isnan(marker)
        else graph.add("Equal", X, marker)
        for marker in recipe.markers
    ]
    v = graph.add("Sub", X, recipe.centre)
    is_nodata = None
    if marks:
        is_marked = graph.add("Or", marks[0], marks[-1])
        is_nodata, v = graph.any(is_marked), graph.add("Where", is_marked, 0.0, v)
    is_quadratic = recipe.form == "quadratic"
    sizes = graph.add("Mul", graph.add("Abs", v), recipe.gains if is_quadratic else _SUMMAND_SHARE)
    is_sound = graph.add("Less", graph.reduce("ReduceSum", sizes), np.inf)
    if is_quadratic:
        # A row so far away that its squares would overflow is drawn in along its ray.
        v = graph.add("Div", v, graph.add("Max", graph.reduce("ReduceMax", sizes), 1.0))

    distances = _distances(graph, recipe, v) if len(recipe.means) else ""
    log_odds = _log_odds(graph, recipe, _scores(graph, recipe, v, distances))
    odds = graph.add("Exp", log_odds)
    total = graph.reduce("ReduceSum", odds)
    if in_logs:
        posteriors = graph.add("Sub", log_odds, graph.add("Log", total))
    else:
        posteriors = graph.add("Div", odds, total)
    index = _actions(graph, recipe, log_odds, odds)
    if len(recipe.outlier_limits):
        is_typical = graph.any(graph.add("LessOrEqual", distances, recipe.outlier_limits))
        index = graph.add("Where", is_typical, index, recipe.outlier_action)
    if is_nodata:
        index = graph.add("Where", is_nodata, len(rule.actions) - 1, index)
        posteriors = graph.add("Where", is_nodata, np.nan, posteriors)
    index = graph.add("Squeeze", graph.add("Where", is_sound, index, -1), [1])
    return index, graph.add("Where", is_sound, posteriors, np.nan)


def onnx_model(rule: Rule, dtype: str) -> Any:
    onnx = import_extra("onnx", "onnx")
    graph, helper, model = Graph(OPSET), onnx.helper, rule.model
    index, posteriors = add_rule(graph, rule, "X", dtype)
    graph.add("Identity", index, output="index")
    graph.cast(posteriors, dtype, output="posteriors")
    real = _TYPE_CODES[dtype]
    proto = helper.make_graph(
        [
            helper.make_node(each.operator, each.inputs, [each.output], **each.attributes)
            for each in graph.nodes
        ],
        "fastbayes",
        [helper.make_tensor_value_info("X", real, ["rows", model.n_features])],
        [
            helper.make_tensor_value_info("index", _TYPE_CODES["int64"], ["rows"]),
            helper.make_tensor_value_info("posteriors", real, ["rows", len(model.classes)]),
        ],
        [onnx.numpy_helper.from_array(values, name) for name, values in graph.constants.items()],
    )
    result = helper.make_model(
        proto,
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_FORMAT_VERSION,
        producer_name="fastbayes",
        producer_version=_core.config()["version"],
    )
    names: dict[str, Any] = {
        "actions": rule.actions,
        "classes": model.classes,
        "features": model.feature_names or (),
    }
    helper.set_model_props(
        result, {key: json.dumps(list(map(plain, names[key])), ensure_ascii=False) for key in names}
    )
    return result
