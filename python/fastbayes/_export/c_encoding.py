"""Prints the part of a C header that encodes a raw row, and then asks the Gaussians."""

from collections.abc import Iterator

import numpy as np

from .. import _core
from .._encoded_rule import FURTHEST_RANK, EncodedRule, markers_of_column
from .._rule import Rule
from .c_literals import exact, marker_tests, table, text_table

HEAD = """\
 * $T ${p}_level(int feature, const char *text)
 *     What a row holds for a category's text: its place among that feature's levels, or -1 if it
 *     is unseen, or NaN if it is empty and so a gap. A feature whose levels are not text gives
 *     infinity, which makes the row invalid: put the number itself in the row.
"""

_HELPERS = """
/* Returns the place of the last of some rising numbers that is not above x, or else 0. */
static inline long ${p}_search(const $T *numbers, long count, $T x) {
  long low = 0;
  for (long high = count; high - low > 1;) {
    const long middle = low + (high - low) / 2;
    if ($at(numbers[middle]) <= x) low = middle;
    else high = middle;
  }
  return low;
}

/* Interpolates from knot i to the next. The result is constant outside the knots. */
static inline $T ${p}_between(const $T *knots, const $T *values, long count, long i, $T x) {
  const $T knot = $at(knots[i]);
  const $T value = $at(values[i]);
  if (i == count - 1 || x <= knot) return value;
  return value + (x - knot) / ($at(knots[i + 1]) - knot) * ($at(values[i + 1]) - value);
}

/* Returns how far a rank goes on for a number that lies this far past a knot. */
static inline $T ${p}_beyond($T excess, $T slope) {
  if (!(excess > 0)) return 0;
  return excess * slope < $furthest ? excess * slope : $furthest;
}

/* Returns the place of some text among levels whose sorted order is given, or else -1. */
static inline $T ${p}_find(const char *const *levels, const long *order, long count,
                           const char *text) {
  if (*text == 0) return ($T)NAN;
  for (long low = 0, high = count; low < high;) {
    const long middle = low + (high - low) / 2;
    const long place = $at(order[middle]);
    const unsigned char *own = (const unsigned char *)levels[place];
    const unsigned char *wanted = (const unsigned char *)text;
    for (; *own != 0 && *own == *wanted; ++own) ++wanted;
    if (*own == *wanted) return ($T)place;
    if (*own < *wanted) low = middle + 1;
    else high = middle;
  }
  return -1;
}
"""

_ENCODE = """
/* Makes z the encoded features. Returns 0, or 1 for nodata, or -1 for a row that is refused. */
static inline int ${p}_encode(const $T *x, $T *z) {
  int is_nodata = 0;
  long i = 0;
%s  (void)i;
  return is_nodata;
}

static inline void ${p}_posteriors(const $T *x, $T *out) {
  $T z[${P}_ENCODED_FEATURES];
  if (${p}_encode(x, z) != 0) {
    for (int k = 0; k < ${P}_CLASSES; ++k) out[k] = ($T)NAN;
    return;
  }
  ${p}_encoded_posteriors(z, out);
}

static inline int ${p}_decide(const $T *x) {
  $T z[${P}_ENCODED_FEATURES];
  const int fault = ${p}_encode(x, z);
  if (fault != 0) return fault < 0 ? -1 : ${P}_ACTIONS - 1;
%s  return ${p}_encoded_decide(%s);
}
"""

_OUTLIERS = """\
  /* Outliers are judged by the numbers alone, with ranks that go on beyond their knots. */
  const $T measured[${P}_MEASURED_FEATURES] = {
%s  };
  if (${p}_measured_decide(measured) == ${P}_CLASSES) return %d; /* outlier */
"""


def level_names(rule: Rule, name: str) -> str:
    return "".join(
        text_table(f"{name}_levels{j}", column.levels)
        for j, column in enumerate(_core.column_maps(rule.model._core))
        if column.is_text
    )


class _Column:
    """Prints the tables and the statements of column j, whose features start at `first`."""

    def __init__(self, column: _core.ColumnMap, j: int, first: int, dtype: str) -> None:
        self._column, self._j, self._dtype = column, j, dtype
        self._features = list(enumerate(column.features, first))
        self._x, self._knots = f"x[{j}]", f"${{p}}_knots{j}"
        self._count = len(column.levels or column.knots)

    def tables(self) -> Iterator[str]:
        column, j, order = self._column, self._j, np.arange(self._count)
        if column.is_text:
            spellings = [level.encode() for level in column.levels]
            by_text = np.array(sorted(order, key=spellings.__getitem__))
            yield table(f"The sorted order of feature {j}'s levels.", f"order{j}", by_text, "long")
        elif self._count:
            numbers = np.array(column.levels or column.knots, float)
            order = np.argsort(numbers)
            what = "levels" if column.levels else "knots"
            yield table(f"The {what} of feature {j}.", f"knots{j}", numbers[order], self._dtype)
        for f, feature in self._features:
            if values := feature.values:
                comment = f"Encoded feature {f} at each of those."
                yield table(comment, f"values{f}", np.array(values)[order], self._dtype)

    def statements(self, markers: list[float], takes_gaps: bool) -> str:
        column, x = self._column, self._x
        branches = []
        if own := markers_of_column(column, markers):
            branches.append((marker_tests(x, own, self._dtype), ["is_nodata = 1;"]))
        if takes_gaps:
            fills = [f"z[{f}] = {exact(each.for_gap, self._dtype)};" for f, each in self._features]
            branches.append((f"isnan({x})", fills))
        if column.is_text:
            is_sound = f"{x} >= -1 && {x} < {self._count} && {x} == ($T)(long){x}"
            steps = [f"i = (long){x};"]
        else:
            is_sound = f"isfinite({x})"
            steps = [f"i = ${{p}}_search({self._knots}, {self._count}, {x});"] * bool(self._count)
        steps += [f"z[{f}] = {self._value(f, each.role)};" for f, each in self._features]
        branches.append((is_sound, steps))
        chain = " else ".join(
            f"if ({test}) {{\n{''.join(f'    {line}{chr(10)}' for line in lines)}  }}"
            for test, lines in branches
        )
        return f"  {chain} else {{\n    return -1;\n  }}\n"

    def _value(self, f: int, role: str) -> str:
        x, values = self._x, f"${{p}}_values{f}"
        if role in ("rank", "curve"):
            return f"${{p}}_between({self._knots}, {values}, {self._count}, i, {x})"
        if role in ("number", "gap_flag"):
            return x if role == "number" else "0"
        is_seen = "i >= 0" if self._column.is_text else f"$at({self._knots}[i]) == {x}"
        return f"{is_seen} ? $at({values}[i]) : 0"

    def measured(self, wanted: set[int]) -> Iterator[str]:
        for f, feature in self._features:
            if f in wanted:
                yield f"    z[{f}]{self._extension() if feature.role == 'rank' else ''},\n"

    def _extension(self) -> str:
        below, above = (
            exact(min(slope, FURTHEST_RANK), self._dtype)
            for slope in (self._column.slope_below, self._column.slope_above)
        )
        return (
            f" - ${{p}}_beyond($at({self._knots}[0]) - {self._x}, {below})\n"
            f"        + ${{p}}_beyond({self._x} - $at({self._knots}[{self._count - 1}]), {above})"
        )


def _level_look_up(maps: list[_core.ColumnMap]) -> str:
    cases = "".join(
        f"  if (feature == {j}) return "
        f"${{p}}_find(${{p}}_levels{j}, ${{p}}_order{j}, {len(column.levels)}, text);\n"
        for j, column in enumerate(maps)
        if column.is_text
    )
    unused = "  (void)feature;\n  (void)text;\n"
    return (
        "\nstatic inline $T ${p}_level(int feature, const char *text) {\n"
        f"{cases or unused}  return $huge;\n}}\n"
    )


def template(rule: Rule, parts: EncodedRule, markers: list[float], dtype: str) -> str:
    """Return the functions for raw rows. They call those of NAME_encoded and NAME_measured."""
    maps = _core.column_maps(rule.model._core)
    firsts = np.cumsum([0, *(len(column.features) for column in maps)]).tolist()
    columns = [_Column(column, j, firsts[j], dtype) for j, column in enumerate(maps)]
    tables = "".join(each for column in columns for each in column.tables())
    statements = "".join(
        column.statements(markers, rule.model._core.takes_gaps) for column in columns
    )
    # A row without its amounts is refused even if it is an outlier.
    checks = "  if (!${p}_encoded_has_amounts(x)) return -1;\n" if rule.per_unit else ""
    wanted = set(parts.measured)
    if parts.finding_outliers is not None:
        items = "".join(item for column in columns for item in column.measured(wanted))
        checks += _OUTLIERS % (items, parts.outlier_action)
    helpers = _HELPERS.replace("$furthest", exact(FURTHEST_RANK, dtype))
    functions = _ENCODE % (statements, checks, "z, x" if rule.per_unit else "z")
    return tables + helpers + _level_look_up(maps) + functions
