"""The choice of an instruction set, and the tests marked `kernels` on each of the others."""

import re
from pathlib import Path

import pytest

import fastbayes as fb
from fastbayes import _core

CONFIG = _core.config()
OTHER_SETS = [isa for isa in CONFIG["available_isas"] if isa != CONFIG["isa"]]
# Each file is a case of its own, so that parallel workers can share the reruns.
MARKED_FILES = [
    path
    for path in sorted(Path(__file__).parents[1].rglob("test_*.py"))
    if re.search(r"\bmark\.kernels\b", path.read_text("utf-8"))
]


def test_the_marked_files_are_found_in_every_folder():
    assert {"kernels", "rule", "scoring", "training"} <= {path.parent.name for path in MARKED_FILES}


@pytest.mark.slow
@pytest.mark.parametrize("isa", OTHER_SETS)
@pytest.mark.parametrize("path", MARKED_FILES, ids=lambda path: path.stem)
def test_kernels_on_the_other_instruction_sets(run_python, tmp_path, path, isa):
    arguments = ["-qx", "-pno:cacheprovider", f"--basetemp={tmp_path}/run", "-mkernels", str(path)]
    code = f"""
        import fastbayes, pytest
        fastbayes.show_config()
        raise SystemExit(pytest.main({arguments!r}))
    """
    # The timeout is only meant to end a hang, and must outlast a file on a loaded machine.
    assert f"instruction set: {isa} " in run_python(code, timeout=1200, FASTBAYES_ISA=isa)


@pytest.mark.slow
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
