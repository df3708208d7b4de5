"""A rule as ONNX's standard operators."""

import json
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.labels import plain
from .._errors import import_extra
from .._rule import Rule
from .._types import Array
from .tables import NEVER, Tables

OPSET = 17
_FORMAT_VERSION = 8
_TYPE_CODES = {"float32": 1, "int64": 7, "float64": 11}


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

    def log_sum(self, values: str) -> str:
        """ReduceLogSumExp overflows in some runtimes."""
        top = self.reduce("ReduceMax", values)
        total = self.reduce("ReduceSum", self.add("Exp", self.add("Sub", values, top)))
        return self.add("Squeeze", self.add("Add", self.add("Log", total), top), [-1])


def _distances(graph: Graph, tables: Tables, v: str) -> str:
    gaps = graph.add("Sub", graph.add("Unsqueeze", v, [0]), tables.means[:, None])
    if tables.is_full:
        whitened = graph.add("MatMul", gaps, tables.whitenings.transpose(0, 2, 1))
    else:
        whitened = graph.add("Mul", gaps, tables.whitenings[:, None])
    return graph.add("Transpose", graph.reduce("ReduceSumSquare", whitened, keeps_axis=False))


def _log_odds(graph: Graph, tables: Tables, scores: str) -> str:
    sizes = np.bincount(tables.classes)
    lowest = -float(np.finfo(tables.dtype).max) / 4
    if sizes.max() > 1 or (np.diff(tables.classes) < 0).any():
        # Each class is padded to the largest with a component that never counts.
        members = np.zeros((len(sizes), sizes.max()), np.int64)
        is_real = np.arange(sizes.max()) < sizes[:, None]
        members[is_real] = np.argsort(tables.classes, kind="stable")
        padded = graph.add(
            "Add", graph.add("Gather", scores, members, axis=1), np.where(is_real, 0, lowest)
        )
        scores = graph.log_sum(padded)
    offsets = np.where(tables.class_offsets > NEVER / 2, tables.class_offsets, lowest)
    scores = graph.add("Add", graph.add("Mul", scores, tables.tempering), offsets)
    return graph.add("Sub", scores, graph.reduce("ReduceMax", scores))


def _actions(graph: Graph, tables: Tables, log_odds: str, odds: str) -> str:
    if not tables.undominated:
        return graph.add("ArgMax", log_odds, axis=1)
    if tables.weighs_in_logs:
        # Classes whose odds underflow may decide. So regrets are logarithms, the least near 0.
        counts, lowest = tables.regrets > NEVER / 2, -float(np.finfo(tables.dtype).max) / 2
        terms = graph.add("Unsqueeze", log_odds, [1])
        tops = graph.reduce("ReduceMax", graph.add("Where", counts, terms, lowest), False)
        shift = graph.add("Unsqueeze", graph.reduce("ReduceMin", tops), [1])
        terms = graph.add("Add", graph.add("Sub", terms, shift), tables.regrets)
        regrets = graph.log_sum(graph.add("Where", counts, terms, lowest))
    else:
        regrets = graph.add("MatMul", odds, tables.regrets.T)
    return graph.add(
        "Gather", np.array(tables.undominated, np.int64), graph.add("ArgMin", regrets, axis=1)
    )


def add_rule(graph: Graph, rule: Rule, X: str, dtype: str) -> tuple[str, str, str]:
    """The names of the indices, shape (n,), and of the posteriors and their logarithms.

    `dtype` is the least precision that holds the rows. The results are in `graph.dtype`.
    """
    tables = Tables(rule, dtype)
    tables = tables if tables.is_exact else Tables(rule, "float64")
    graph.dtype = tables.dtype
    X = graph.cast(X, tables.dtype)
    marks = [graph.add("Equal", X, value) for value in tables.markers(dtype)]
    if tables.takes_nan:
        marks = [graph.add("Not", graph.add("Equal", X, X))]
    v = graph.add("Sub", X, tables.centre)
    is_nodata = None
    if marks:
        is_marked = graph.add("Or", marks[0], marks[-1])
        is_nodata, v = graph.any(is_marked), graph.add("Where", is_marked, 0.0, v)
    # A row so far away that its squares would overflow is drawn in along its ray.
    sizes = graph.add("Mul", graph.add("Abs", v), tables.gains)
    is_sound = graph.add("Less", graph.reduce("ReduceSum", sizes), np.inf)
    v = graph.add("Div", v, graph.add("Max", graph.reduce("ReduceMax", sizes), 1.0))

    distances = _distances(graph, tables, v) if tables.needs_distances else ""
    raw = (
        graph.add("Mul", distances, -0.5)
        if tables.slopes is None
        else graph.add("MatMul", v, tables.slopes.T)
    )
    log_odds = _log_odds(graph, tables, graph.add("Add", raw, tables.offsets))
    odds = graph.add("Exp", log_odds)
    total = graph.reduce("ReduceSum", odds)
    posteriors = graph.add("Div", odds, total)
    index = _actions(graph, tables, log_odds, odds)
    if len(tables.limits):
        is_typical = graph.any(graph.add("LessOrEqual", distances, tables.limits))
        index = graph.add("Where", is_typical, index, rule._costed_actions)
    if is_nodata:
        index = graph.add("Where", is_nodata, len(rule.actions) - 1, index)
        posteriors = graph.add("Where", is_nodata, np.nan, posteriors)
    index = graph.add("Squeeze", graph.add("Where", is_sound, index, -1), [1])
    logs = graph.add("Sub", log_odds, graph.add("Log", total))
    return index, graph.add("Where", is_sound, posteriors, np.nan), logs


def onnx_model(rule: Rule, dtype: str) -> Any:
    onnx = import_extra("onnx", "onnx")
    graph, helper, model = Graph(OPSET), onnx.helper, rule.model
    index, posteriors, _ = add_rule(graph, rule, "X", dtype)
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
