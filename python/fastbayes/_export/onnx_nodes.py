"""Collects the nodes and constants of an ONNX graph, without needing the onnx package."""

from typing import Any, NamedTuple

import numpy as np

from .._types import Array

TYPE_CODES = {"float32": 1, "int64": 7, "string": 8, "float64": 11}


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
        """Add a node, and return its output's name. An input is a value's name, or a constant."""
        output = output or f"{self._prefix}{operator}{len(self.nodes)}"
        self.nodes.append(Node(operator, list(map(self._name, inputs)), output, attributes))
        return output

    def cast(self, value: str, dtype: str, output: str = "") -> str:
        return self.add("Cast", value, to=TYPE_CODES[dtype], output=output)

    def reduce(self, operator: str, value: str, keeps_axis: bool = True) -> str:
        """Reduce the last axis. Opset 18 made the axes an input, as ReduceSum's were already."""
        if self._opset >= 18 or operator == "ReduceSum":
            return self.add(operator, value, [-1], keepdims=int(keeps_axis))
        return self.add(operator, value, axes=[-1], keepdims=int(keeps_axis))

    def any(self, flags: str) -> str:
        return self.add("Greater", self.reduce("ReduceSum", self.cast(flags, self.dtype)), 0.0)

    def times(self, value: str, factor: float) -> str:
        return value if factor == 1 else self.add("Mul", value, factor)

    def log_sum(self, values: str, unit: float = 1.0) -> str:
        """Find ln(sum(exp)) of values in this unit. ReduceLogSumExp overflows in some runtimes."""
        top = self.reduce("ReduceMax", values)
        terms = self.add("Exp", self.times(self.add("Sub", values, top), unit))
        rest = self.times(self.add("Log", self.reduce("ReduceSum", terms)), 1 / unit)
        return self.add("Squeeze", self.add("Add", rest, top), [-1])

    @property
    def lowest(self) -> float:
        """A number below any score. It stands for ln 0, so that no sum meets infinity."""
        return -float(np.finfo(self.dtype).max) / 4
