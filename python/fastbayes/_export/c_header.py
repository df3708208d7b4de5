"""Prints a rule's recipe as one C99 header: its tables, and the functions that read them.

The C text is in templates. In all of them ${p} is the header's prefix and ${P} its capitals, $T is
the real type, and $f the suffix of that type's functions, as in fabsf. Every item of a table is
read through $at(), since it may lie in an AVR's flash.
"""

import re
from collections.abc import Iterable
from string import Template

import numpy as np

from .._core import Recipe
from .._encoded_rule import EncodedRule
from .._rule import Rule
from .._types import Array
from . import c_encoding, c_platform
from .c_literals import exact, marker_tests, table, text_table
from .precision import (
    ROOT_FACTORS,
    amount_limit,
    check_encoding_for_header,
    raw_markers,
    recipe_for_header,
)

# This number stands for the logarithm of 0, so that no sum meets infinity.
_NEVER = -1e30

_HEAD = """\
/* A decision rule that fastbayes exported. It needs no heap and keeps no state.
 *
 * int ${p}_decide(const $T *x)
 *     The index in ${p}_actions for a row of ${P}_FEATURES numbers, or -1 for an invalid row,
 *     such as one with $invalid.
 * void ${p}_posteriors(const $T *x, $T *out)
 *     Writes ${P}_CLASSES probabilities, which are NaN for such a row and for "nodata".
$more */
#ifndef FASTBAYES_EXPORT_$p
#define FASTBAYES_EXPORT_$p
"""

_READ = """
/* Makes v the row less the centre. Returns 0, or 1 for nodata, or -1 for a row that is refused. */
static inline int ${p}_read(const $T *x, $T *v) {
  int is_nodata = 0;
  $T size = 1;
  for (int j = 0; j < ${P}_FEATURES; ++j) {
    v[j] = x[j] - $at(${p}_centre[j]);
    if ($is_nodata) {
      is_nodata = 1;
    } else if (!isfinite(v[j])) {
      return -1;
    } else if (fabs$f(v[j]) * $at(${p}_gains[j]) > size) {
      size = fabs$f(v[j]) * $at(${p}_gains[j]);
    }
  }
  if (is_nodata) return 1;
  if (!isfinite(size)) return -1;
  /* A row so far away that its squares would overflow is drawn in along its ray. */
  if (size > 1) {
    for (int j = 0; j < ${P}_FEATURES; ++j) v[j] /= size;
  }
  return 0;
}
"""

_DISTANCE = """
/* Returns the squared Mahalanobis distance from component m. */
static inline $T ${p}_distance(const $T *v, int m) {
  const $T *w = ${p}_whitening[$whitening];
  const $T *mean = ${p}_means[m];
  $T sum = 0;
  for (int i = 0; i < ${P}_FEATURES; ++i) {
$whitened
    sum += z * z;
  }
  return sum;
}
"""
_TRIANGLE = """\
    $T z = 0;
    for (int j = 0; j <= i; ++j) z += $at(*w++) * (v[j] - $at(mean[j]));"""
_DIAGONAL = "    const $T z = $at(w[i]) * (v[i] - $at(mean[i]));"

_LINEAR_SCORE = """
static inline $T ${p}_score(const $T *v, int m) {
  $T sum = 0;
  for (int j = 0; j < ${P}_FEATURES; ++j) sum += $at(${p}_slopes[m][j]) * v[j];
  return sum + $at(${p}_offsets[m]);
}
"""
_DISTANCE_SCORE = """
static inline $T ${p}_score(const $T *v, int m) {
  return $at(${p}_offsets[m]) - ${p}_distance(v, m) / 2;
}
"""

_QUADRATIC_IN_UNITS = """
static inline $T ${p}_score_in_units(const $T *v, int m) { return ${p}_score(v, m); }
"""
_LINEAR_IN_UNITS = """
/* Returns the score in units of a power of two so large that no row overflows. */
static inline $T ${p}_score_in_units(const $T *v, int m) {
  $T sum = ${p}_score(v, m) * $shrink;
  if (isfinite(sum)) return sum;
  sum = 0;
  for (int j = 0; j < ${P}_FEATURES; ++j) sum += $at(${p}_slopes[m][j]) * (v[j] * $shrink);
  return sum + $at(${p}_offsets[m]) * $shrink;
}
"""
_PAIRWISE_IN_UNITS = """
/* Returns component m's score less the anchor's, in units of a power of two so large that no row
 * overflows. The step between their means does not involve the row, and so keeps its digits at
 * any distance. */
static inline $T ${p}_score_in_units(const $T *v, int m, int anchor) {
  const $T *w = ${p}_whitening[0];
  const $T *origin = ${p}_means[anchor];
  $T sum = 0;
  for (int i = 0; i < ${P}_FEATURES; ++i) {
    $T step = 0;
    $T z = 0;
    for (int j = $first_column; j <= i; ++j, ++w) {
      step += $at(*w) * ($at(${p}_means[m][j]) - $at(origin[j]));
      z += $at(*w) * (v[j] * $shrink - $at(origin[j]) * $shrink);
    }
    sum += step * (z - step * $shrink / 2);
  }
  return sum + ($at(${p}_offsets[m]) - $at(${p}_offsets[anchor])) * $shrink;
}

/* Returns the component with the best score, among the classes whose prior is not 0. */
static inline int ${p}_anchor(const $T *v) {
  int best = -1;
  for (int k = 0; k < ${P}_CLASSES; ++k) {
    if ($at(${p}_class_offsets[k]) < $never) continue;
    for (int m = $at(${p}_starts[k]); m < $at(${p}_starts[k + 1]); ++m) {
      if (best < 0 || ${p}_score_in_units(v, m, best) > 0) best = m;
    }
  }
  return best;
}
"""
_SCORES = {
    "quadratic": _DISTANCE_SCORE + _QUADRATIC_IN_UNITS,
    "linear": _LINEAR_SCORE + _LINEAR_IN_UNITS,
    "pairwise": _DISTANCE_SCORE + _PAIRWISE_IN_UNITS,
}
_FIND_ANCHOR = "  const int anchor = ${p}_anchor(v);\n"

_FROM_UNITS = "  for (int k = 0; k < ${P}_CLASSES; ++k) out[k] = (out[k] - greatest) * $unit;"
_FROM_UNITS_IN_ORDER = """\
  /* Log-odds near overflow go on as a square root, since their order may still decide. */
  for (int k = 0; k < ${P}_CLASSES; ++k) {
    const $T behind = greatest - out[k];
    out[k] = -behind * $unit;
    if (out[k] < -$root * sqrt$f(behind)) out[k] = -$root * sqrt$f(behind);
  }"""

_LOG_ODDS = """
/* Returns ln(exp(a) + exp(b)), without overflow. */
static inline $T ${p}_log_sum($T a, $T b) {
  return (a > b ? a : b) + $log1p(exp$f(-fabs$f(a - b)));
}

/* Writes each class's log-odds against the most probable, and returns that one. */
static inline int ${p}_log_odds(const $T *v, $T *out) {
$find_anchor  int best = 0;
  for (int k = 0; k < ${P}_CLASSES; ++k) {
    $T score = ${p}_score_in_units(v, $at(${p}_starts[k])$anchor);
    for (int m = $at(${p}_starts[k]) + 1; m < $at(${p}_starts[k + 1]); ++m) {
      const $T other = ${p}_score_in_units(v, m$anchor);
      const $T apart = fabs$f(score - other) * $unit;
      score = (score > other ? score : other) + ${p}_log_sum(0, -apart) * $shrink;
    }
    score = $tempering * score + $at(${p}_class_offsets[k]) * $shrink;
    out[k] = $at(${p}_class_offsets[k]) > $never ? score : -$huge;
    if (out[k] > out[best]) best = k;
  }
  const $T greatest = out[best];
$from_units
  return best;
}

static inline void ${p}_posteriors(const $T *x, $T *out) {
  $T v[${P}_FEATURES];
  $T total = 0;
  if (${p}_read(x, v) != 0) {
    for (int k = 0; k < ${P}_CLASSES; ++k) out[k] = ($T)NAN;
    return;
  }
  ${p}_log_odds(v, out);
  for (int k = 0; k < ${P}_CLASSES; ++k) total += out[k] = exp$f(out[k]);
  for (int k = 0; k < ${P}_CLASSES; ++k) out[k] /= total;
}

static inline int ${p}_decide(const $T *x$raw_parameter) {
  $T v[${P}_FEATURES];
  $T odds[$stakes];
  const int fault = ${p}_read(x, v);
  if (fault != 0) return fault < 0 ? -1 : ${P}_ACTIONS - 1;
"""

_AMOUNTS = """
/* Returns whether every amount that the costs grow with is present and not too large. */
static inline int ${p}_has_amounts(const $T *raw) {
  for (int i = 0; i < $amounts; ++i) {
    if (!(fabs$f(raw[$at(${p}_amounts[i])]) <= $amount_limit)) return 0;
  }
  return 1;
}

/* Appends the logarithms of the odds times each amount's positive part, and its negative part. */
static inline void ${p}_add_stakes(const $T *raw, $T *odds) {
  for (int i = 0; i < $amounts; ++i) {
    const $T amount = raw[$at(${p}_amounts[i])];
    const $T size = amount == 0 ? 0 : log$f(fabs$f(amount));
    for (int k = 0; k < ${P}_CLASSES; ++k) {
      odds[(2 * i + 1) * ${P}_CLASSES + k] = amount > 0 ? odds[k] + size : -$huge;
      odds[(2 * i + 2) * ${P}_CLASSES + k] = amount < 0 ? odds[k] + size : -$huge;
    }
  }
}
"""
_CHECK_AMOUNTS = "  if (!${p}_has_amounts($raw)) return -1;\n"
_ADD_STAKES = "  ${p}_add_stakes($raw, odds);\n"

_OUTLIERS = """\
  int m = 0;
  /* A distance that overflows may be NaN. */
  while (m < $components && !(${p}_distance(v, m) <= $at(${p}_limits[m]))) ++m;
  if (m == $components) return $outlier; /* outlier */
"""
_MOST_PROBABLE = "  return ${p}_log_odds(v, odds);\n}\n"
_LEAST_RISK = """\
  ${p}_log_odds(v, odds);
$prepare  int best = 0;
  $T least = $huge;
  for (int a = 0; a < $choices; ++a) {
$regret
    if (regret < least) {
      best = a;
      least = regret;
    }
  }
  return $at(${p}_choices[best]);
}
"""
_EXPONENTIALS = "  for (int k = 0; k < ${P}_CLASSES; ++k) odds[k] = exp$f(odds[k]);\n"
_REGRET = """\
    $T regret = 0;
    for (int k = 0; k < ${P}_CLASSES; ++k) regret += $at(${p}_regrets[a][k]) * odds[k];"""
_SHIFT = """\
  /* Classes whose odds underflow may decide. So regrets are logarithms, and the least is near 0. */
  $T shift = 0;
  for (int a = 0; a < $choices; ++a) {
    $T top = -$huge;
    for (int k = 0; k < $stakes; ++k) {
      if ($at(${p}_regrets[a][k]) > $never && odds[k] > top) top = odds[k];
    }
    if (top < shift && top > -$huge) shift = top;
  }
  for (int k = 0; k < $stakes; ++k) odds[k] -= shift;
"""
_LOG_REGRET = """\
    $T regret = -$huge;
    for (int k = 0; k < $stakes; ++k) {
      if ($at(${p}_regrets[a][k]) > $never && odds[k] > -$huge) {
        regret = ${p}_log_sum(regret, $at(${p}_regrets[a][k]) + odds[k]);
      }
    }"""


def _without_infinity(logs: Array) -> Array:
    return np.asarray(np.maximum(logs, _NEVER))


def _arrays(recipe: Recipe) -> Iterable[tuple[str, str, Array]]:
    """Yield the caption, the name and the values of each table."""
    yield "This is subtracted first, so that an offset costs no digits.", "centre", recipe.centre
    yield "One over how far each feature may go.", "gains", recipe.gains
    yield "Each class's first component.", "starts", np.array(recipe.starts)
    if len(recipe.means):
        own = recipe.whitenings
        packed = own[:, *np.tril_indices(own.shape[1])] if recipe.is_full else own
        yield "Each component's mean, less the centre.", "means", recipe.means
        yield "Inverse Cholesky factors: lower triangles, or diagonals.", "whitening", packed
    if len(recipe.slopes):
        yield "Each component's linear score.", "slopes", recipe.slopes
    yield "The constant in each component's score.", "offsets", recipe.offsets
    class_offsets = _without_infinity(recipe.class_offsets)
    yield "Each class's log-prior and bias.", "class_offsets", class_offsets
    if len(limits := recipe.outlier_limits):
        yield "The squared distances beyond which a row is atypical.", "limits", limits
    if recipe.amounts:
        yield "The features that the costs grow with.", "amounts", np.array(recipe.amounts)
    if recipe.choices:
        regrets = _without_infinity(recipe.regrets)
        yield "The actions that no other dominates.", "choices", np.array(recipe.choices)
        yield "Their costs above each class's least, rescaled.", "regrets", regrets


def _sizes(rule: Rule, name: str) -> str:
    model = rule.model
    sizes = {
        "FEATURES": model.n_features,
        "CLASSES": len(model.classes),
        "ACTIONS": len(rule.actions),
    }
    return "\n" + "".join(f"#define {name.upper()}_{what} {size}\n" for what, size in sizes.items())


def _names(rule: Rule, name: str) -> str:
    model = rule.model
    lists = {"features": model.feature_names, "classes": model.classes, "actions": rule.actions}
    return "".join(
        text_table(f"{name}_{what}", labels) for what, labels in lists.items() if labels is not None
    )


def _functions(recipe: Recipe) -> str:
    code = _READ + (_AMOUNTS if recipe.amounts else "")
    if len(recipe.means):
        code += _DISTANCE.replace("$whitened", _TRIANGLE if recipe.is_full else _DIAGONAL)
    may_overflow = recipe.weighs_in_logs and recipe.score_unit > 1
    log_odds = _LOG_ODDS.replace(
        "$from_units", _FROM_UNITS_IN_ORDER if may_overflow else _FROM_UNITS
    )
    code += _SCORES[recipe.form]
    code += log_odds.replace("$find_anchor", _FIND_ANCHOR if recipe.form == "pairwise" else "")
    code += _CHECK_AMOUNTS if recipe.amounts else ""
    code += _OUTLIERS if len(recipe.outlier_limits) else ""
    steps = (_SHIFT, _LOG_REGRET) if recipe.weighs_in_logs else (_EXPONENTIALS, _REGRET)
    prepare = (_ADD_STAKES if recipe.amounts else "") + steps[0]
    least_risk = _LEAST_RISK.replace("$prepare", prepare).replace("$regret\n", steps[1] + "\n")
    return code + (least_risk if recipe.choices else _MOST_PROBABLE)


def _filled(template: str, name: str, dtype: str, **fields: object) -> str:
    is_narrow = dtype == "float32"
    return Template(template).substitute(
        fields | c_platform.MACROS,
        p=name,
        P=name.upper(),
        T="float" if is_narrow else "double",
        f="f" * is_narrow,
        huge=exact(np.inf, dtype),
    )


def _gaussians(rule: Rule, name: str, dtype: str) -> str:
    """Return the tables and functions that decide from features, after any encoding."""
    recipe = recipe_for_header(rule, dtype)
    takes_raw_row = bool(recipe.amounts and rule.model.encoding)
    return _filled(
        "".join(table(*each, dtype) for each in _arrays(recipe)) + _functions(recipe),
        name,
        dtype,
        never=exact(_NEVER / 2, dtype),
        tempering=exact(recipe.tempering, dtype),
        unit=exact(recipe.score_unit, dtype),
        shrink=exact(1 / recipe.score_unit, dtype),
        root=exact(ROOT_FACTORS[dtype], dtype),
        is_nodata=marker_tests("x[j]", recipe.markers, dtype),
        whitening="m" if len(recipe.whitenings) > 1 else "0",
        first_column="0" if recipe.is_full else "i",
        anchor=", anchor" if recipe.form == "pairwise" else "",
        components=len(recipe.offsets),
        choices=len(recipe.choices),
        outlier=recipe.outlier_action,
        amounts=len(recipe.amounts),
        amount_limit=exact(amount_limit(recipe, dtype), dtype),
        stakes=recipe.regrets.shape[1] if recipe.amounts else f"{name.upper()}_CLASSES",
        raw="raw" if takes_raw_row else "x",
        raw_parameter=_filled(", const $T *raw", name, dtype) if takes_raw_row else "",
    )


def _encoding_and_gaussians(rule: Rule, name: str, dtype: str) -> str:
    markers, parts = raw_markers(rule, dtype), EncodedRule(rule)
    check_encoding_for_header(rule, dtype)
    code = c_encoding.level_names(rule, name)
    code += _sizes(parts.deciding, f"{name}_encoded") + _gaussians(rule, f"{name}_encoded", dtype)
    if (part := parts.finding_outliers) is not None:
        code += _sizes(part, f"{name}_measured") + _gaussians(part, f"{name}_measured", dtype)
    return code + _filled(c_encoding.template(rule, parts, markers, dtype), name, dtype)


def header(rule: Rule, name: str, dtype: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a C identifier, such as 'rule', not {name!r}")
    is_encoded = rule.model.encoding is not None
    head = _filled(
        _HEAD + c_platform.OPENING,
        name,
        dtype,
        invalid="infinity" if rule.model._core.takes_gaps else "NaN",
        more=_filled(c_encoding.HEAD, name, dtype) if is_encoded else "",
        check_double=c_platform.CHECK_DOUBLE if dtype == "float64" else "",
    )
    body = (_encoding_and_gaussians if is_encoded else _gaussians)(rule, name, dtype)
    names = _sizes(rule, name) + _names(rule, name)
    return f"{head}{names}{body}{c_platform.closing(body)}\n#endif\n"
