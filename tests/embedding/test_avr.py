"""Exported headers on an 8-bit AVR under simavr. Run with -s to see their flash and stack."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from boards import SIZED_RULES, rows_header, sized_rule, stated_sizes
from building import run
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
from fastbayes.export import to_c
from oracle import STRUCTURES
from policies import rule_with_amounts
from rules import assert_answers_as, rows_for, rules_for
from samples import as_numbers, draw, random_mixture, random_model, raw_table

MAIN = Path(__file__).with_name("avr") / "main.c"
# This is the chip of an Arduino Uno, with 32 KiB of flash and 2 KiB of RAM.
CHIP = "atmega328p"
FLAGS = f"-mmcu={CHIP} -Os -Wall -Wextra -Wshadow -Werror"
C, CPP = "avr-gcc -std=c99 -pedantic", "avr-g++ -std=gnu++11 -x c++"


def section_size(program, name):
    return int(re.search(rf"\.{name} +(\d+)", run("avr-size", "-A", program))[1])


def on_board(rule, X, folder, compiler=C, *definitions):
    """Each row's action, stack and posteriors."""
    (folder / "rule.h").write_text(to_c(rule, dtype="float32"))
    (folder / "rows.h").write_text(rows_header(X, "PROGMEM"))
    program = folder / "program"
    run(*compiler.split(), *FLAGS.split(), *definitions, "-I", folder, MAIN, "-lm", "-o", program)
    command = ["simavr", "-m", CHIP, "-f", "16000000", program]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stderr
    layout = [("action", "<i2"), ("stack", "<i2"), ("posteriors", "<f4", len(rule.model.classes))]
    return np.frombuffer(bytes.fromhex("".join(re.findall("=([0-9a-f]+)", shown))), layout)


def compile_errors(header, folder):
    (folder / "main.c").write_text(header)
    command = ["avr-gcc", "-std=c99", f"-mmcu={CHIP}", "-fsyntax-only", folder / "main.c"]
    return subprocess.run(command, capture_output=True, text=True).stderr


def assert_pythons_answers(rule, X, answers):
    assert_array_equal(answers["action"], rule.decide_index(X))
    assert_allclose(answers["posteriors"], rule.posteriors(X.astype(float)), atol=1e-4)


@pytest.mark.parametrize("structure", STRUCTURES, ids=str)
def test_answers_are_pythons_and_no_table_is_in_ram(structure, tmp_path):
    for rule in rules_for(structure):
        X = rows_for(rule, "float32", 100)
        answers = on_board(rule, X, tmp_path)
        assert_answers_as(rule, X, answers["action"], answers["posteriors"])
        assert section_size(tmp_path / "program", "data") == 0


def test_amounts_and_budgets(tmp_path):
    model = random_mixture(5, "full", True)
    X = draw(model.components, 100)[0].astype("float32")
    rule = rule_with_amounts(model, outlier_distance=3).with_budget("refer", 0.1, X[:50])
    assert_pythons_answers(rule, X[50:], on_board(rule, X[50:], tmp_path))


@pytest.mark.parametrize("compiler", [C, CPP], ids=["c", "c++"])
def test_a_raw_table(compiler, tmp_path):
    table, y = raw_table(classes=3)
    model = fb.fit(table, y, encoding="curves", categorical=["region"])
    rule = fb.Rule(model, fb.Loss.zero_one(model.classes, 0.3), outlier_level=0.02)
    X = as_numbers(table[:80], model).astype("float32")
    assert_pythons_answers(rule, X, on_board(rule, X, tmp_path, compiler))
    assert section_size(tmp_path / "program", "data") == 0

    feature, levels = model.feature_names.index("job"), model.levels["job"]
    look_up = f"-DTEXT_FEATURE={feature}", f'-DTEXT="{levels[-1]}"'
    answers = on_board(rule, X, tmp_path, compiler, *look_up)
    X[:, feature] = len(levels) - 1
    assert_pythons_answers(rule, X, answers)


def test_float64_is_refused(tmp_path):
    errors = compile_errors(to_c(random_model(2, 3), dtype="float64"), tmp_path)
    assert "export with dtype='float32'" in errors


def test_tables_beyond_the_reach_of_a_pointer_are_refused(tmp_path):
    """Each table is under the compiler's own limit of 32 KiB, so it would not notice."""

    def header(features):
        model = random_model(20, features, "diag", False)
        return to_c(model, dtype="float32")

    # A feature takes 168 bytes: a centre, a gain, and each class's mean and scale.
    assert compile_errors(header(380), tmp_path) == ""
    assert "too large for an AVR" in compile_errors(header(400), tmp_path)


@pytest.mark.parametrize("line", SIZED_RULES)
def test_flash_and_stack_are_the_manuals(line, tmp_path):
    rule, X = sized_rule(line)
    answers = on_board(rule, X, tmp_path)
    assert_pythons_answers(rule, X, answers)
    sizes = []
    for call in ("(int)sizeof", "rule_decide"):
        source = f'#include "rule.h"\nfloat x[16];\nint main(void) {{ return {call}(x); }}\n'
        (tmp_path / "least.c").write_text(source)
        run(*C.split(), *FLAGS.split(), tmp_path / "least.c", "-lm", "-o", tmp_path / "least")
        sizes.append(section_size(tmp_path / "least", "text"))
    flash, stack = sizes[1] - sizes[0], answers["stack"].max()
    print(f"\n{line}: {flash} bytes of flash, {stack} of stack")
    assert (flash, stack) == pytest.approx(stated_sizes(line)["avr"], rel=0.1)
