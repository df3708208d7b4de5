"""Teaches skl2onnx to convert a pipeline that ends in one of the estimators."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import TensorProto, helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, StringTensorType
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

from .._data.labels import spelled
from .._sklearn.classifier import GaussianBayesClassifier
from .._sklearn.tuned import GaussianBayesClassifierCV
from .._types import Array
from .onnx_graph import add_rule
from .onnx_nodes import Graph


def _stranger_to(labels: Array) -> int | str:
    """Return a value that is none of the labels: -1 or the empty text, unless that is taken."""
    is_text, taken = labels.dtype.kind == "U", set(labels.tolist())
    candidates: Iterator[int | str] = (
        "?" * i if is_text else -1 - i for i in range(len(taken) + 1)
    )
    return next(each for each in candidates if each not in taken)


def _add_labels(graph: Graph, labels: Array, index: str, output: str) -> None:
    """Look up the labels. Where the index is -1, `predict` would raise, so no class comes out."""
    is_refused = graph.add("Less", index, 0)
    # ONNX has no operator that fails. This look-up is out of range for such a row, which stops some
    # runtimes. The others go on to a label that is no class's.
    zeros = graph.add("Gather", [0], graph.cast(is_refused, "int64"))
    place = graph.add("Where", is_refused, len(labels), graph.add("Add", index, zeros))
    graph.add("Gather", np.array([*labels.tolist(), _stranger_to(labels)]), place, output=output)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    estimator, (X,), (label, probabilities) = (
        operator.raw_operator,
        operator.inputs,
        operator.outputs,
    )
    rule, classes = estimator._rule(), estimator.classes_
    if len(unseen := np.setdiff1d(classes, rule.model.classes)):
        raise ValueError(
            f"the classes {spelled(unseen)} have no rows yet; add some before the export"
        )
    graph = Graph(container.target_opset, scope.get_unique_variable_name("fastbayes") + "_")
    dtype = "float32" if isinstance(X.type, FloatTensorType) else "float64"
    options = container.get_options(estimator, {"raw_scores": False, "nocl": False})
    # Calibration and stacking ask for decision_function. For two classes they want (-score, score).
    index, scores = add_rule(graph, rule, X.full_name, dtype, in_logs=options["raw_scores"])
    if options["raw_scores"] and len(classes) == 2:
        scores = graph.add("Sub", scores, graph.add("Gather", scores, [1, 0], axis=1))
    labels = classes.astype(np.int64 if classes.dtype.kind in "biuf" else str)
    # With nocl, a class is known by its place alone.
    _add_labels(
        graph, np.arange(len(labels)) if options["nocl"] else labels, index, label.full_name
    )
    is_wide = isinstance(X.type, DoubleTensorType)
    graph.cast(scores, "float64" if is_wide else "float32", output=probabilities.full_name)
    content: Any
    for name, values in graph.constants.items():
        if values.dtype.kind == "U":
            kind, content = TensorProto.STRING, [each.encode() for each in values]
        else:
            kind, content = helper.np_dtype_to_tensor_dtype(values.dtype), values.ravel()
        container.add_initializer(name, kind, list(values.shape), content)
    for node in graph.nodes:
        name = scope.get_unique_operator_name(node.operator)
        container.add_node(node.operator, node.inputs, [node.output], name=name, **node.attributes)


def _shapes(operator: Any) -> None:
    if len(operator.inputs) > 1 or isinstance(operator.inputs[0].type, StringTensorType):
        raise ValueError(
            "through skl2onnx, the estimator takes one matrix of numbers; for an input for each "
            "column, with text as strings, call fastbayes.export.to_onnx(..., inputs='columns')"
        )
    calculate_linear_classifier_output_shapes(operator)


def register() -> None:
    options = {
        "zipmap": [True, False, "columns"],
        "nocl": [False, True],
        "raw_scores": [False, True],
        "output_class_labels": [False, True],
    }
    for kind in (GaussianBayesClassifier, GaussianBayesClassifierCV):
        update_registered_converter(
            kind,
            f"Fastbayes{kind.__name__}",
            _shapes,
            _convert,
            options=options,
        )
