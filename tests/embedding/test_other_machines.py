"""The library on CPUs and systems other than this one."""

import subprocess
import sys
from pathlib import Path

import pytest
from building import CONSUMER, EIGEN, UNITY, build, check_examples, run

import fastbayes as fb

WITHOUT_AVX = ["qemu-x86_64", "-cpu", "Nehalem"]


def test_an_application_on_a_cpu_without_avx(installed, cases):
    check_examples(installed, cases[::2], *WITHOUT_AVX)


def test_the_extension_loads_on_a_cpu_without_avx():
    code = "import _core; print(_core.config()['available_isas'])"
    folder = Path(fb._core.__file__).parent
    assert run(*WITHOUT_AVX, sys.executable, "-c", code, PYTHONPATH=folder) == "['baseline']\n"


def test_a_script_on_a_cpu_without_avx():
    python = [*WITHOUT_AVX, sys.executable, "-c"]
    if subprocess.run([*python, "import numpy"], capture_output=True).returncode != 0:
        pytest.skip("NumPy itself needs AVX here, as when OPENBLAS_CORETYPE names a newer CPU")
    code = (
        "import fastbayes as fb; fb.show_config(); "
        "print(fb.fit([[0], [1], [5], [6]], list('aabb')).predict([[1], [4]]))"
    )
    shown = run(*python, code)
    assert "instruction set: baseline (available: baseline)" in shown
    assert "['a' 'b']" in shown


def test_fetch_content_for_arm_with_fetched_eigen(tmp_path, cases):
    """The parent's -ffast-math must not reach the library, or NaN would go unnoticed."""
    app = build(
        CONSUMER,
        tmp_path,
        HOW="FetchContent",
        CMAKE_SYSTEM_NAME="Linux",
        CMAKE_SYSTEM_PROCESSOR="aarch64",
        CMAKE_CXX_COMPILER="aarch64-linux-gnu-g++",
        CMAKE_CXX_FLAGS="-O1 -ffast-math",
        CMAKE_DISABLE_FIND_PACKAGE_Eigen3="ON",
        FETCHCONTENT_SOURCE_DIR_FASTBAYES_EIGEN=EIGEN,
        EIGEN_HEADERS=EIGEN,
        **UNITY,
    )
    check_examples(app, cases, "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (app / "CMakeCache.txt").read_text()
