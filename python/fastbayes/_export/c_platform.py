"""Prints what a C header needs to build for any target, and to refuse one that it would fail on.

An 8-bit AVR is the odd one. It keeps constants in its few kilobytes of RAM unless they are marked
for flash, which then takes other instructions to read. Its C library has no log1p.
"""

import math
import re

# The templates spell the macros below by these short names.
MACROS = {"in_flash": "FASTBAYES_IN_FLASH", "at": "FASTBAYES_AT", "log1p": "FASTBAYES_LOG1P"}

OPENING = """
#include <float.h>
#include <math.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "fast math would let NaN pass for a number"
#endif
$check_double
#ifdef __AVR__
#include <avr/pgmspace.h>
#define $in_flash PROGMEM
#define $at(item) \\
  __extension__({ __typeof__((item) + 0) copy; memcpy_P(&copy, &(item), sizeof copy); copy; })
#define $log1p(x) log$f(1 + (x))
#else
#define $in_flash
#define $at(item) (item)
#define $log1p log1p$f
#endif
"""

CHECK_DOUBLE = """\
#if DBL_MANT_DIG < 53
#error "double has too few digits on this target; export with dtype='float32'"
#endif
"""

# An AVR's pointers reach the first 64 KiB of flash. The interrupt vectors come before the tables.
_MOST_TABLE_BYTES_ON_AVR = 65_000
_TOO_LARGE_FOR_AVR = """
#ifdef __AVR__
#error "the tables are too large for an AVR; fit a smaller model, as with max_parameters"
#endif
"""
_TABLE = re.compile(r"^static const (\w+) \w+((?:\[\d+\])+) FASTBAYES_IN_FLASH", re.MULTILINE)
_ITEM_BYTES_ON_AVR = {"int": 2, "long": 4, "float": 4, "double": 8}


def closing(code: str) -> str:
    """Return the lines that follow this code, which holds all of the header's tables."""
    table_bytes = sum(
        _ITEM_BYTES_ON_AVR[kind] * math.prod(map(int, re.findall(r"\d+", sizes)))
        for kind, sizes in _TABLE.findall(code)
    )
    refusal = _TOO_LARGE_FOR_AVR if table_bytes > _MOST_TABLE_BYTES_ON_AVR else ""
    return refusal + "\n" + "".join(f"#undef {macro}\n" for macro in MACROS.values())
