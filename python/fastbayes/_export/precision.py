"""Decides when float32 will do for an export, and what to tell the user when it will not."""

import math
from typing import Any

import numpy as np

from .._core import Recipe, encoding_rounding
from .._errors import warn
from .._rule import Rule

# float32 may change a typical row's log-odds by at most this much.
_TOLERANCE = 5e-3
# Log-odds that would overflow go on as this times the square root of their size in score units.
# That keeps their order, and stays well within the type's range.
ROOT_FACTORS = {"float32": 2.0**60, "float64": 2.0**508}

_COARSE_ARITHMETIC = (
    "float32 is too coarse for this model, whose features are very many, nearly dependent, extreme "
    "in scale or far apart between classes, or whose calibration is extreme"
)


def checked_dtype(dtype: Any) -> str:
    if (name := np.dtype(dtype).name) not in ("float32", "float64"):
        raise ValueError(f"dtype must be 'float32' or 'float64', not {name!r}")
    return str(name)


def _wide_recipe(rule: Rule) -> Recipe:
    recipe = Recipe(rule._core, False)
    if not recipe.is_in_range:
        raise ValueError(
            "the scales of this model's classes lie too far apart for an export, even in float64; "
            "refit with standardised features and some shrinkage, or use the C interface"
        )
    return recipe


def _rounding(narrow: Recipe) -> float:
    """Return the whole rounding error. The arithmetic's and the rows' are independent."""
    return math.hypot(narrow.arithmetic_rounding, narrow.row_rounding)


def _suits_arithmetic(narrow: Recipe) -> bool:
    """Tell whether float32 arithmetic will do, even if float32 rows will not.

    Where neither rounding is too much alone, but their sum is, the greater one takes the blame.
    """
    is_lesser = narrow.arithmetic_rounding <= min(narrow.row_rounding, _TOLERANCE)
    return narrow.is_in_range and (is_lesser or _rounding(narrow) <= _TOLERANCE)


def _coarse_rows(rounding: float) -> str:
    return (
        "float32 is too coarse for this model's rows, as when a feature has a large offset: their "
        f"rounding could change typical log-odds by {rounding:.2g}; export with "
        "dtype='float64', or subtract the offset before the fit and before rows become float32"
    )


def recipe_for_header(rule: Rule, dtype: str) -> Recipe:
    """Return the recipe for rows and arithmetic of one type, or refuse one that is too coarse."""
    if dtype == "float64":
        return _wide_recipe(rule)
    narrow = Recipe(rule._core, True)
    if not _suits_arithmetic(narrow):
        raise ValueError(
            f"{_COARSE_ARITHMETIC}; export with dtype='float64', or refit with standardised "
            "features and some shrinkage"
        )
    if _rounding(narrow) > _TOLERANCE:
        raise ValueError(_coarse_rows(narrow.row_rounding))
    return narrow


def recipe_for_graph(rule: Rule, dtype: str) -> tuple[Recipe, str]:
    """Return the recipe for rows of this type, and its arithmetic's type, which may be wider."""
    if dtype == "float64":
        return _wide_recipe(rule), dtype
    narrow = Recipe(rule._core, True)
    if _suits_arithmetic(narrow):
        if _rounding(narrow) > _TOLERANCE:
            warn(_coarse_rows(narrow.row_rounding), UserWarning)
        return narrow, dtype
    wide = _wide_recipe(rule)
    message = (
        f"{_COARSE_ARITHMETIC}, so the graph works in float64 inside; run it with ONNX Runtime, "
        "and not with a runtime that computes float64 as float32, such as OpenVINO"
    )
    # Wider arithmetic cannot bring back the digits that the rows have lost.
    if narrow.row_rounding > _TOLERANCE:
        message += f". Besides, {_coarse_rows(narrow.row_rounding)}"
    warn(message, UserWarning)
    return wide, "float64"


def amount_limit(recipe: Recipe, dtype: str) -> float:
    """Return the greatest amount that the rule takes, as a finite number of this type."""
    return min(recipe.amount_limit, float(np.finfo(dtype).max))


def raw_markers(rule: Rule, dtype: str) -> list[float]:
    """Return the values that mark a raw row as nodata, or refuse a rule that marginalises."""
    like = Rule(rule.model.encoded, missing=rule.missing, nodata=rule.nodata)
    return Recipe(like._core, dtype == "float32").markers


def _encoding_rounding(rule: Rule, dtype: str) -> float:
    rounding = encoding_rounding(rule.model._core) if dtype == "float32" else 0.0
    if math.isinf(rounding):
        raise ValueError(
            "float32 cannot hold this model's numeric levels, or the range of a column; export "
            "with dtype='float64'"
        )
    return rounding


def check_encoding_for_header(rule: Rule, dtype: str) -> None:
    if (rounding := _encoding_rounding(rule, dtype)) > _TOLERANCE:
        raise ValueError(_coarse_rows(rounding))


def check_encoding_for_graph(rule: Rule, dtype: str) -> None:
    if (rounding := _encoding_rounding(rule, dtype)) > _TOLERANCE:
        warn(_coarse_rows(rounding), UserWarning)
