"""The choice of an instruction set, and the tests marked `kernels` on each of the others."""

from pathlib import Path

import pytest

import fastbayes as fb
from fastbayes import _core

CONFIG = _core.config()
ARGUMENTS = ["-q", "-x", "-p", "no:cacheprovider", "-m", "kernels", str(Path(__file__).parents[1])]


@pytest.mark.parametrize("isa", [isa for isa in CONFIG["available_isas"] if isa != CONFIG["isa"]])
def test_kernels_on_the_other_instruction_sets(run_python, isa):
    code = f"""
        import fastbayes, pytest
        fastbayes.show_config()
        raise SystemExit(pytest.main({ARGUMENTS!r}))
    """
    assert f"instruction set: {isa} " in run_python(code, FASTBAYES_ISA=isa)


def test_an_unknown_instruction_set_is_refused(run_python):
    code = """
        try:
            import fastbayes
        except ValueError as error:
            print(error)
    """
    assert "'mmx', but this machine offers 'baseline'" in run_python(code, FASTBAYES_ISA="mmx")


def test_show_config(capsys):
    fb.show_config()
    shown = capsys.readouterr().out
    assert f"fastbayes {fb.__version__}" in shown
    assert "available: baseline" in shown
    assert "threads: " in shown
