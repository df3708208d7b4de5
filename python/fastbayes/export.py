"""A model or rule for places without fastbayes: a C header, or an ONNX model.

If skl2onnx is installed, importing this also lets it convert pipelines that end in the estimators.
"""

from importlib.util import find_spec
from typing import Any

from ._export import c_header, onnx_graph
from ._export.tables import Tables, checked_dtype
from ._model import Model
from ._rule import Rule, as_rule

__all__ = ["to_c", "to_onnx"]


def to_c(model_or_rule: Model | Rule, name: str = "rule", dtype: Any = "float64") -> str:
    """The text of a C99 header that needs only <math.h>, no heap and no mutable state.

    It defines `int NAME_decide(const T *x)`, which gives an index in `NAME_actions` or -1 for a
    row that the rule would refuse, and `void NAME_posteriors(const T *x, T *out)`.

    Args:
        name: What every name in the header starts with.
        dtype: T, which all arithmetic is in: "float64" or "float32".

    Raises:
        ValueError: For `missing="marginalize"`, or if float32 is too coarse for the model.
    """
    tables = Tables(as_rule(model_or_rule), checked_dtype(dtype))
    if not tables.is_exact:
        raise ValueError(
            "float32 is too coarse for this model, whose features are nearly dependent, extreme in "
            "scale, or far apart between classes; export with dtype='float64', or refit with "
            "standardised features and some shrinkage"
        )
    return c_header.header(tables, name)


def to_onnx(model_or_rule: Model | Rule, dtype: Any = "float32") -> Any:
    """An `onnx.ModelProto` of standard operators. Needs the extra "onnx".

    Its input "X" is (n, d). Its outputs are "index", into the rule's actions or -1 for a row that
    the rule would refuse, and "posteriors". Its metadata lists the "actions", "classes" and
    "features" as JSON.

    Args:
        dtype: That of X and the posteriors. Where float32 is too coarse for the model, the graph
            works in float64 between them.

    Raises:
        ValueError: For `missing="marginalize"`.
    """
    return onnx_graph.onnx_model(as_rule(model_or_rule), checked_dtype(dtype))


if find_spec("skl2onnx") is not None:
    from ._export.converter import register

    register()
