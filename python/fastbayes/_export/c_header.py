"""A rule as one C99 header."""

import re
import textwrap
from collections.abc import Iterable
from string import Template
from typing import Any

import numpy as np

from .._data.labels import plain
from .._types import Array
from .tables import NEVER, Tables

_HEAD = """\
/* A decision rule that fastbayes exported. It needs no heap and keeps no state.
 *
 * int ${p}_decide(const $T *x)
 *     The index in ${p}_actions for a row of ${P}_FEATURES numbers, or -1 for an invalid row,
 *     such as one with NaN.
 * void ${p}_posteriors(const $T *x, $T *out)
 *     Writes ${P}_CLASSES probabilities, which are NaN for such a row and for "nodata".
 */
#ifndef FASTBAYES_EXPORT_$p
#define FASTBAYES_EXPORT_$p

#include <math.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "fast math would let NaN pass for a number"
#endif
"""

_READ = """
/* Makes v the row less the centre. Returns 0, or 1 for nodata, or -1 for a row that is refused. */
static inline int ${p}_read(const $T *x, $T *v) {
  int is_nodata = 0;
  $T size = 1;
  for (int j = 0; j < ${P}_FEATURES; ++j) {
    v[j] = x[j] - ${p}_centre[j];
    if ($is_nodata) {
      is_nodata = 1;
    } else if (!isfinite(v[j])) {
      return -1;
    } else if (fabs$f(v[j]) * ${p}_gains[j] > size) {
      size = fabs$f(v[j]) * ${p}_gains[j];
    }
  }
  if (is_nodata) return 1;
  if (!isfinite(size)) return -1;
  /* A row so far away that its squares would overflow is drawn in along its ray. */
  for (int j = 0; size > 1 && j < ${P}_FEATURES; ++j) v[j] /= size;
  return 0;
}
"""

_DISTANCE = """
/* The squared Mahalanobis distance from component m. */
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
_TRIANGLE = "    $T z = 0;\n    for (int j = 0; j <= i; ++j) z += *w++ * (v[j] - mean[j]);"
_DIAGONAL = "    const $T z = w[i] * (v[i] - mean[i]);"

_LINEAR_SCORE = """
static inline $T ${p}_score(const $T *v, int m) {
  $T sum = 0;
  for (int j = 0; j < ${P}_FEATURES; ++j) sum += ${p}_slopes[m][j] * v[j];
  return sum + ${p}_offsets[m];
}
"""
_DISTANCE_SCORE = """
static inline $T ${p}_score(const $T *v, int m) {
  return ${p}_offsets[m] - ${p}_distance(v, m) / 2;
}
"""

_LOG_ODDS = """
/* ln(exp(a) + exp(b)) */
static inline $T ${p}_log_sum($T a, $T b) {
  return (a > b ? a : b) + log1p$f(exp$f(-fabs$f(a - b)));
}

/* Writes each class's log-odds against the most probable, and returns that one. */
static inline int ${p}_log_odds(const $T *v, $T *out) {
  int best = 0;
  for (int k = 0; k < ${P}_CLASSES; ++k) {
    $T score = ${p}_score(v, ${p}_starts[k]);
    for (int m = ${p}_starts[k] + 1; m < ${p}_starts[k + 1]; ++m) {
      score = ${p}_log_sum(score, ${p}_score(v, m));
    }
    out[k] = ${p}_class_offsets[k] > $never ? $tempering * score + ${p}_class_offsets[k] : -$huge;
    if (out[k] > out[best]) best = k;
  }
  const $T greatest = out[best];
  for (int k = 0; k < ${P}_CLASSES; ++k) out[k] -= greatest;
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

static inline int ${p}_decide(const $T *x) {
  $T v[${P}_FEATURES];
  $T odds[${P}_CLASSES];
  const int fault = ${p}_read(x, v);
  if (fault != 0) return fault < 0 ? -1 : ${P}_ACTIONS - 1;
"""

_OUTLIERS = """\
  int m = 0;
  while (m < $components && ${p}_distance(v, m) > ${p}_limits[m]) ++m;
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
  return ${p}_choices[best];
}
"""
_EXPONENTIALS = "  for (int k = 0; k < ${P}_CLASSES; ++k) odds[k] = exp$f(odds[k]);\n"
_REGRET = """\
    $T regret = 0;
    for (int k = 0; k < ${P}_CLASSES; ++k) regret += ${p}_regrets[a][k] * odds[k];"""
_SHIFT = """\
  /* Classes whose odds underflow may decide. So regrets are logarithms, and the least is near 0. */
  $T shift = 0;
  for (int a = 0; a < $choices; ++a) {
    $T top = -$huge;
    for (int k = 0; k < ${P}_CLASSES; ++k) {
      if (${p}_regrets[a][k] > $never && odds[k] > top) top = odds[k];
    }
    if (top < shift && top > -$huge) shift = top;
  }
  for (int k = 0; k < ${P}_CLASSES; ++k) odds[k] -= shift;
"""
_LOG_REGRET = """\
    $T regret = -$huge;
    for (int k = 0; k < ${P}_CLASSES; ++k) {
      if (${p}_regrets[a][k] > $never && odds[k] > -$huge) {
        regret = ${p}_log_sum(regret, ${p}_regrets[a][k] + odds[k]);
      }
    }"""


def _text(label: Any) -> str:
    """In ASCII, so that no compiler's character set changes its UTF-8 bytes."""
    return '"{}"'.format(
        "".join(
            chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
            for byte in str(plain(label)).encode()
        )
    )


def _number(value: float, dtype: str) -> str:
    if np.isinf(value):
        return f"({'float' if dtype == 'float32' else 'double'}){'-' * (value < 0)}INFINITY"
    return repr(float(value)) if dtype == "float64" else f"{np.float32(value)!s}f"


def _list(items: Iterable[str], indent: str) -> str:
    return textwrap.fill(", ".join(items), 100, initial_indent=indent, subsequent_indent=indent)


def _table(comment: str, name: str, values: Array, dtype: str) -> str:
    if values.dtype.kind != "f":
        kind, body = "int", _list(map(str, values), "  ")
    elif values.ndim == 1:
        kind, body = "$T", _list((_number(each, dtype) for each in values), "  ")
    else:
        rows = (_list((_number(each, dtype) for each in row), "   ")[3:] for row in values)
        kind, body = "$T", ",\n".join(f"  {{{row}}}" for row in rows)
    sizes = "".join(f"[{size}]" for size in values.shape)
    return f"\n/* {comment} */\nstatic const {kind} ${{p}}_{name}{sizes} = {{\n{body}\n}};\n"


def _arrays(tables: Tables) -> Iterable[tuple[str, str, Array]]:
    order = np.argsort(tables.classes, kind="stable")
    starts = np.r_[0, np.cumsum(np.bincount(tables.classes))]
    yield "Subtracted first, so that an offset costs no digits.", "centre", tables.centre
    yield "One over how far each feature may go.", "gains", tables.gains
    yield "Each class's first component.", "starts", starts
    if tables.needs_distances:
        own = tables.whitenings[order] if len(tables.whitenings) > 1 else tables.whitenings
        packed = own[:, *np.tril_indices(own.shape[1])] if tables.is_full else own
        yield "Each component's mean, less the centre.", "means", tables.means[order]
        yield "Inverse Cholesky factors: lower triangles, or diagonals.", "whitening", packed
    if tables.slopes is not None:
        yield "Each component's linear score.", "slopes", tables.slopes[order]
    yield "The constant in each component's score.", "offsets", tables.offsets[order]
    yield "Each class's log-prior and bias.", "class_offsets", tables.class_offsets
    if len(tables.limits):
        yield (
            "The squared distances beyond which a row is atypical.",
            "limits",
            tables.limits[order],
        )
    if tables.undominated:
        yield "The actions that no other dominates.", "choices", np.array(tables.undominated)
        yield "Their costs above each class's least, rescaled.", "regrets", tables.regrets


def _names(tables: Tables, name: str) -> str:
    rule, model = tables.rule, tables.rule.model
    sizes = {
        "FEATURES": model.n_features,
        "CLASSES": len(model.classes),
        "ACTIONS": len(rule.actions),
    }
    text = "\n" + "".join(f"#define {name.upper()}_{what} {size}\n" for what, size in sizes.items())
    lists = {"features": model.feature_names, "classes": model.classes, "actions": rule.actions}
    for what, labels in lists.items():
        if labels is not None:
            items = "".join(f"  {_text(label)},\n" for label in labels)
            text += f"\nstatic const char *const {name}_{what}[{len(labels)}] = {{\n{items}}};\n"
    return text


def header(tables: Tables, name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a C identifier, such as 'rule', not {name!r}")
    dtype, is_narrow = tables.dtype, tables.dtype == "float32"
    code = "".join(_table(*each, dtype) for each in _arrays(tables)) + _READ
    if tables.needs_distances:
        code += _DISTANCE.replace("$whitened", _TRIANGLE if tables.is_full else _DIAGONAL)
    code += (_DISTANCE_SCORE if tables.slopes is None else _LINEAR_SCORE) + _LOG_ODDS
    code += _OUTLIERS if len(tables.limits) else ""
    steps = (_SHIFT, _LOG_REGRET) if tables.weighs_in_logs else (_EXPONENTIALS, _REGRET)
    least_risk = _LEAST_RISK.replace("$prepare", steps[0]).replace("$regret\n", steps[1] + "\n")
    code += least_risk if tables.undominated else _MOST_PROBABLE
    tests = [f"x[j] == {_number(value, dtype)}" for value in tables.markers(dtype)]
    fields = {
        "p": name,
        "P": name.upper(),
        "T": "float" if is_narrow else "double",
        "f": "f" * is_narrow,
        "huge": "HUGE_VALF" if is_narrow else "HUGE_VAL",
        "never": _number(NEVER / 2, dtype),
        "tempering": _number(tables.tempering, dtype),
        "is_nodata": "isnan(x[j])" if tables.takes_nan else " || ".join(tests) or "0",
        "whitening": "m" if len(tables.whitenings) > 1 else "0",
        "components": len(tables.classes),
        "choices": len(tables.undominated),
        "outlier": tables.rule._costed_actions,
    }
    head, body = (Template(part).substitute(fields) for part in (_HEAD, code))
    return f"{head}{_names(tables, name)}{body}\n#endif\n"
