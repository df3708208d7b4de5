"""Exported headers on an emulated Cortex-M4. Run with -s to see their flash and stack."""

import re
from pathlib import Path

import numpy as np
import pytest
from boards import SIZED_RULES, rows_header, sized_rule, stated_sizes
from building import run

from fastbayes.export import to_c
from oracle import STRUCTURES
from rules import assert_answers_as, rows_for, rules_for

BOARD = Path(__file__).with_name("cortex_m4")
FLAGS = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os -Wall -Werror -nostartfiles"


def on_board(rule, X, folder):
    """The decisions, and the bytes of stack, and of flash beyond those of an empty program."""
    (folder / "rule.h").write_text(to_c(rule, dtype=X.dtype))
    (folder / "rows.h").write_text(rows_header(X, '__attribute__((section(".rows")))'))
    sizes, program = [], folder / "program"
    for decide in ("(int)sizeof", "rule_decide"):
        run(
            "arm-none-eabi-gcc",
            *FLAGS.split(),
            *("--specs=nano.specs", "-Wl,--gc-sections", "-T", BOARD / "board.ld", "-I", folder),
            *(f"-DDECIDE={decide}", BOARD / "main.c", "-lm", "-o", program),
        )
        sizes.append(int(re.search(r"\.text +(\d+)", run("arm-none-eabi-size", "-A", program))[1]))
    assert not re.search("malloc|sbrk", run("arm-none-eabi-nm", program))
    shown = run(
        *("timeout", 60, "qemu-system-arm", "-M", "mps2-an386", "-nodefaults", "-display", "none"),
        *("-chardev", "stdio,id=host", "-semihosting-config", "enable=on,chardev=host"),
        *("-kernel", program),
        stdin="",
    )
    *decisions, stack = map(int, shown.split())
    return np.array(decisions), stack, sizes[1] - sizes[0]


@pytest.mark.parametrize("structure", STRUCTURES, ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_decisions_are_pythons(structure, dtype, tmp_path):
    for rule in rules_for(structure)[1:]:
        X = rows_for(rule, dtype, 150)
        assert_answers_as(rule, X, on_board(rule, X, tmp_path)[0])


@pytest.mark.parametrize("line", SIZED_RULES)
def test_flash_and_stack_are_the_manuals(line, tmp_path):
    rule, X = sized_rule(line)
    decisions, stack, flash = on_board(rule, X, tmp_path)
    print(f"\n{line}: {flash} bytes of flash, {stack} of stack")
    np.testing.assert_array_equal(decisions, rule.decide_index(X))
    assert (flash, stack) == pytest.approx(stated_sizes(line)["cortex_m4"], rel=0.1)
