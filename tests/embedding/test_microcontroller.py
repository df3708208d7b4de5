"""Exported headers on an emulated Cortex-M4. Run with -s to see their flash and stack."""

import re
from pathlib import Path

import numpy as np
import pytest
from building import ROOT, run

import fastbayes as fb
from fastbayes.export import to_c
from oracle import STRUCTURES
from rules import assert_answers_as, rows_for, rules_for
from samples import draw, random_model

BOARD = Path(__file__).with_name("cortex_m4")
FLAGS = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os -Wall -Werror -nostartfiles"


def on_board(rule, X, folder):
    """The decisions, and the bytes of stack, and of flash beyond those of an empty program."""
    (folder / "rule.h").write_text(to_c(rule, dtype=X.dtype))
    spelled = {"nan": "NAN", "inf": "INFINITY"}
    rows = ",".join(
        f"{{{','.join(spelled.get(str(x), str(x)) for x in row)}}}" for row in X.tolist()
    )
    (folder / "rows.h").write_text(
        f'#include <math.h>\n__attribute__((section(".rows"))) const '
        f"{'float' if X.itemsize == 4 else 'double'} rows[][{X.shape[1]}] = {{{rows}}};\n"
    )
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


@pytest.mark.parametrize(("kind", "shared"), [("full", False), ("full", True), ("diag", False)])
def test_flash_and_stack_are_the_manuals(kind, shared, tmp_path):
    model = random_model(4, 16, kind, shared)
    rule, X = fb.Rule(model, fb.Loss.zero_one(model.classes, 0.2)), draw(model, 100)[0].astype("f")
    decisions, stack, flash = on_board(rule, X, tmp_path)
    print(f"\n{'shared' if shared else kind}: {flash} bytes of flash, {stack} of stack")
    np.testing.assert_array_equal(decisions, rule.decide_index(X))
    name = {"full": "Shared" if shared else "Full", "diag": "Diagonal"}[kind]
    manual = (ROOT / "docs/guides/deployment.md").read_text().replace(",", "")
    stated = re.search(rf"\| {name} \| (\d+) \| (\d+) \|", manual).groups()
    assert (flash, stack) == pytest.approx(tuple(map(int, stated)), rel=0.1)
