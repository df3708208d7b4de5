"""A model or rule for places without fastbayes: a C header, or an ONNX model.

If skl2onnx is installed, importing this also lets it convert pipelines that end in the estimators.
"""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any, Literal

from ._export import c_header, onnx_graph
from ._export.precision import checked_dtype
from ._model import Model
from ._rule import Rule, as_rule

__all__ = ["to_c", "to_onnx"]


def to_c(model_or_rule: Model | Rule, name: str = "rule", dtype: Any = "float64") -> str:
    """Export a rule as one C99 header that needs only the maths library, and no heap or state.

    Parameters
    ----------
    model_or_rule : Model or Rule
        A model stands for its minimum-error rule.
    name : str, default "rule"
        What every name in the header starts with.
    dtype : {"float64", "float32"}, default "float64"
        The type T of the rows and of all arithmetic.

    Returns
    -------
    str
        The header. It defines `int NAME_decide(const T *x)`, which gives an index in `NAME_actions`
        or -1 for a row on which `decide` would raise an error, and `void NAME_posteriors(const T
        *x, T *out)`. Under an encoding they take raw rows, and `T NAME_level(int feature, const
        char *text)` gives what a row holds for a category's text.

    Raises
    ------
    ValueError
        For `missing="marginalize"`, or if `dtype` is too coarse for the model or for its rows.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from fastbayes import export
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> "int demo_decide(const double *x)" in export.to_c(model, name="demo")
    True
    """
    return c_header.header(as_rule(model_or_rule), name, checked_dtype(dtype))


def to_onnx(
    model_or_rule: Model | Rule,
    dtype: Any = "float32",
    inputs: Literal["matrix", "columns"] = "matrix",
) -> Any:
    """Export a rule as an ONNX model of standard operators. Needs the extra "onnx".

    Parameters
    ----------
    model_or_rule : Model or Rule
        A model stands for its minimum-error rule.
    dtype : {"float32", "float64"}, default "float32"
        The type of the rows and posteriors. Where float32 is too coarse for the model, the graph
        works in float64 between them.
    inputs : {"matrix", "columns"}, default "matrix"
        One input "X" of shape (n_rows, n_features), in which a text level is its place in
        `model.levels`. Or an input of shape (n_rows, 1) for each column, named as it is or else
        x0, x1 and so on, with text as strings and "" for a gap.

    Returns
    -------
    onnx.ModelProto
        Its outputs are "index", into the rule's actions or -1 for a row on which `decide` would
        raise an error, and "posteriors". Its metadata has the "actions", "classes", "features" and,
        under an encoding, "levels" as JSON.

    Raises
    ------
    ValueError
        For `missing="marginalize"`, or if even float64 cannot hold the model's scales.

    Warns
    -----
    UserWarning
        If the graph works in float64 between float32 rows and posteriors, which not every runtime
        honours, or if rounding the rows to float32 costs too many digits, as with a large offset.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from fastbayes import export
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> [output.name for output in export.to_onnx(model).graph.output]
    ['index', 'posteriors']
    """
    return onnx_graph.onnx_model(as_rule(model_or_rule), checked_dtype(dtype), inputs)


if find_spec("onnx") and find_spec("skl2onnx"):
    from ._export.converter import register

    register()
