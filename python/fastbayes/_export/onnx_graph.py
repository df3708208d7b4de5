"""Prints a rule's recipe as a graph of ONNX's standard operators.

A function here adds nodes to the graph, and returns the name of the value that they compute.
`v` names the rows less the recipe's centre.
"""

import json
from typing import Any

import numpy as np

from .. import _core
from .._core import Recipe
from .._data.labels import plain
from .._encoded_rule import EncodedRule
from .._errors import import_extra
from .._model import Model
from .._rule import Rule
from .._types import Array
from .onnx_encoding import EncodedInput, rows_from_columns
from .onnx_nodes import TYPE_CODES, Graph
from .precision import (
    ROOT_FACTORS,
    amount_limit,
    check_encoding_for_graph,
    raw_markers,
    recipe_for_graph,
)

OPSET = 17
_TEXT_OPSET = 2
_FORMAT_VERSION = 8
# The graph's own values start with this where its inputs have the names of the user's columns.
_PREFIX = "fastbayes/"
_OUTPUTS = ("index", "posteriors")
# Finite numbers that are scaled by this have a finite sum, for any number of features.
_SUMMAND_SHARE = 2.0**-20


def _whitened(graph: Graph, recipe: Recipe, deviations: str) -> str:
    """Whiten deviations of the shape (components or 1, rows, features)."""
    if recipe.is_full:
        return graph.add("MatMul", deviations, recipe.whitenings.transpose(0, 2, 1))
    return graph.add("Mul", deviations, recipe.whitenings[:, None])


def _distances(graph: Graph, recipe: Recipe, v: str) -> str:
    deviations = graph.add("Sub", graph.add("Unsqueeze", v, [0]), recipe.means[:, None])
    squares = graph.reduce(
        "ReduceSumSquare", _whitened(graph, recipe, deviations), keeps_axis=False
    )
    return graph.add("Transpose", squares)


def _scores_against(graph: Graph, recipe: Recipe, v: str, anchors: str) -> str:
    """Score each component against the row's anchor, which is one of the components."""
    shrink = 1 / recipe.score_unit
    origins = graph.add("Unsqueeze", graph.add("Gather", recipe.means, anchors), [0])
    steps = _whitened(graph, recipe, graph.add("Sub", recipe.means[:, None], origins))
    shrunk = graph.add("Sub", graph.times(v, shrink), graph.times(origins, shrink))
    rest = graph.add("Sub", _whitened(graph, recipe, shrunk), graph.times(steps, shrink / 2))
    terms = graph.reduce("ReduceSum", graph.add("Mul", steps, rest), keeps_axis=False)
    return graph.add("Add", graph.add("Transpose", terms), recipe.offsets * shrink)


def _scores(graph: Graph, recipe: Recipe, v: str, distances: str) -> str:
    """Score the components, in the recipe's unit."""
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
    behind = graph.add("Sub", scores, graph.reduce("ReduceMax", scores))
    log_odds = graph.times(behind, unit)
    if recipe.weighs_in_logs and unit > 1:
        # Log-odds near overflow go on as a square root, since their order may still decide.
        roots = graph.times(graph.add("Sqrt", graph.add("Abs", behind)), -ROOT_FACTORS[graph.dtype])
        log_odds = graph.add("Max", log_odds, roots)
    return log_odds


def _log_stakes(graph: Graph, recipe: Recipe, log_odds: str, amounts: str) -> tuple[str, str]:
    """Find the logarithms of the recipe's stakes, and flag those whose factor is not 0."""
    count, classes = len(recipe.amounts), len(recipe.class_offsets)
    # Each stake's factor is a column of these amounts, times a sign. That of the odds alone is 1.
    owners = np.repeat(np.r_[0, np.repeat(np.arange(count), 2)], classes).astype(np.int64)
    signs = np.repeat(np.r_[0.0, np.tile([1.0, -1.0], count)], classes)
    signed = graph.add("Mul", graph.add("Gather", amounts, owners, axis=1), signs)
    factors = graph.add("Add", signed, (signs == 0).astype(float))
    is_staked = graph.add("Greater", factors, 0.0)
    logs = graph.add("Log", graph.add("Where", is_staked, factors, 1.0))
    own_class = np.arange(len(signs), dtype=np.int64) % classes
    return graph.add("Add", graph.add("Gather", log_odds, own_class, axis=1), logs), is_staked


def _actions(graph: Graph, recipe: Recipe, log_odds: str, odds: str, amounts: str) -> str:
    if not recipe.choices:
        return graph.add("ArgMax", log_odds, axis=1)
    if recipe.weighs_in_logs:
        # Classes whose odds underflow may decide. So regrets are logarithms, the least near 0.
        is_finite, lowest = np.isfinite(recipe.regrets), 2 * graph.lowest
        counts: Array | str = is_finite
        if recipe.amounts:
            log_odds, is_staked = _log_stakes(graph, recipe, log_odds, amounts)
            counts = graph.add("And", graph.add("Unsqueeze", is_staked, [1]), is_finite)
        terms = graph.add("Unsqueeze", log_odds, [1])
        tops = graph.reduce("ReduceMax", graph.add("Where", counts, terms, lowest), False)
        shift = graph.add("Unsqueeze", graph.reduce("ReduceMin", tops), [1])
        terms = graph.add(
            "Add", graph.add("Sub", terms, shift), np.where(is_finite, recipe.regrets, 0)
        )
        regrets = graph.log_sum(graph.add("Where", counts, terms, lowest))
    else:
        regrets = graph.add("MatMul", odds, recipe.regrets.T)
    choices = np.array(recipe.choices, np.int64)
    return graph.add("Gather", choices, graph.add("ArgMin", regrets, axis=1))


def _add_gaussians(
    graph: Graph, rule: Rule, X: str, dtype: str, in_logs: bool, raw: str = ""
) -> tuple[str, str]:
    """Do what `add_rule` does, but give indices of the shape (n, 1).

    Under an encoding, X is the encoded features, and any amounts come from the `raw` rows.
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
    amounts = ""
    if recipe.amounts:
        columns = np.array(recipe.amounts, np.int64)
        amounts = graph.cast(graph.add("Gather", raw or X, columns, axis=1), graph.dtype)
    index = _actions(graph, recipe, log_odds, odds, amounts)
    if len(recipe.outlier_limits):
        is_typical = graph.any(graph.add("LessOrEqual", distances, recipe.outlier_limits))
        index = graph.add("Where", is_typical, index, recipe.outlier_action)
    if amounts:
        limit = amount_limit(recipe, graph.dtype)
        is_usable = graph.add("LessOrEqual", graph.add("Abs", amounts), limit)
        index = graph.add("Where", graph.any(graph.add("Not", is_usable)), -1, index)
    if is_nodata:
        index = graph.add("Where", is_nodata, len(rule.actions) - 1, index)
        posteriors = graph.add("Where", is_nodata, np.nan, posteriors)
    return graph.add("Where", is_sound, index, -1), graph.add("Where", is_sound, posteriors, np.nan)


def _add_encoded(graph: Graph, rule: Rule, X: str, dtype: str, in_logs: bool) -> tuple[str, str]:
    markers, parts = raw_markers(rule, dtype), EncodedRule(rule)
    check_encoding_for_graph(rule, dtype)
    graph.dtype = dtype
    rows = EncodedInput(graph, rule.model._core, graph.cast(X, dtype), markers)
    is_outlier = None
    if parts.finding_outliers is not None:
        measured = rows.measured(parts.measured)
        verdicts, _ = _add_gaussians(graph, parts.finding_outliers, measured, dtype, False)
        is_outlier = graph.add("Equal", verdicts, len(rule.model.classes))
    index, posteriors = _add_gaussians(graph, rule, rows.features, dtype, in_logs, X)
    if is_outlier:
        # A row without its amounts is refused even if it is an outlier.
        is_outlier = graph.add("And", is_outlier, graph.add("GreaterOrEqual", index, 0))
        index = graph.add("Where", is_outlier, parts.outlier_action, index)
    for flags, action in (rows.is_nodata, len(rule.actions) - 1), (rows.is_refused, -1):
        if flags:
            index = graph.add("Where", flags, action, index)
            posteriors = graph.add("Where", flags, np.nan, posteriors)
    return index, posteriors


def add_rule(
    graph: Graph, rule: Rule, X: str, dtype: str, in_logs: bool = False
) -> tuple[str, str]:
    """Add a rule. Return the names of its indices, shape (n,), and of its posteriors or their logs.

    `dtype` is the least precision that holds the rows. The results are in `graph.dtype`.
    """
    add = _add_gaussians if rule.model.encoding is None else _add_encoded
    index, posteriors = add(graph, rule, X, dtype, in_logs)
    return graph.add("Squeeze", index, [1]), posteriors


def _column_inputs(model: Model, dtype: str) -> dict[str, str]:
    """Return each column's name and type."""
    names = model.feature_names or [f"x{j}" for j in range(model.n_features)]
    if taken := [name for name in names if name in ("", *_OUTPUTS) or name.startswith(_PREFIX)]:
        raise ValueError(
            f"an input of the graph cannot be named {taken[0]!r}; rename that feature, or export "
            "with inputs='matrix'"
        )
    return {name: "string" if j in model._levels.places else dtype for j, name in enumerate(names)}


def onnx_model(rule: Rule, dtype: str, inputs: str) -> Any:
    if inputs not in ("matrix", "columns"):
        raise ValueError(f"inputs must be 'matrix' or 'columns', not {inputs!r}")
    onnx = import_extra("onnx", "onnx")
    helper, model = onnx.helper, rule.model
    if inputs == "matrix":
        graph, types, X, width = Graph(OPSET), {"X": dtype}, "X", model.n_features
    else:
        graph, types, width = Graph(OPSET, _PREFIX), _column_inputs(model, dtype), 1
        graph.dtype = dtype
        X = rows_from_columns(graph, model._core, list(types))
    index, posteriors = add_rule(graph, rule, X, dtype)
    graph.add("Identity", index, output="index")
    graph.cast(posteriors, dtype, output="posteriors")
    opsets = {"": OPSET} | ({"ai.onnx.ml": _TEXT_OPSET} if "string" in types.values() else {})
    real = TYPE_CODES[dtype]
    proto = helper.make_graph(
        [
            helper.make_node(each.operator, each.inputs, [each.output], **each.attributes)
            for each in graph.nodes
        ],
        "fastbayes",
        [
            helper.make_tensor_value_info(name, TYPE_CODES[kind], ["rows", width])
            for name, kind in types.items()
        ],
        [
            helper.make_tensor_value_info("index", TYPE_CODES["int64"], ["rows"]),
            helper.make_tensor_value_info("posteriors", real, ["rows", len(model.classes)]),
        ],
        [onnx.numpy_helper.from_array(values, name) for name, values in graph.constants.items()],
    )
    result = helper.make_model(
        proto,
        opset_imports=[helper.make_opsetid(*each) for each in opsets.items()],
        ir_version=_FORMAT_VERSION,
        producer_name="fastbayes",
        producer_version=_core.config()["version"],
    )
    names: dict[str, Any] = {
        "actions": rule.actions,
        "classes": model.classes,
        "features": model.feature_names or (),
    }
    facts: dict[str, Any] = {key: list(map(plain, labels)) for key, labels in names.items()}
    facts |= {"levels": model.levels} if model.encoding else {}
    helper.set_model_props(
        result, {key: json.dumps(facts[key], ensure_ascii=False) for key in facts}
    )
    return result
