"""The library on CPUs and systems other than this one."""

import struct
import subprocess
import sys
from pathlib import Path

import pytest
from building import CONSUMER, EIGEN, ROOT, UNITY, build, check_examples, run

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


def test_both_libraries_compile_and_link_for_macos_on_arm(tmp_path):
    """Nothing here can run them. A shared C library links only if no symbol is missing."""
    built = build(
        ROOT,
        tmp_path,
        CMAKE_TOOLCHAIN_FILE=Path(__file__).with_name("zig-macos.cmake"),
        CMAKE_CXX_FLAGS="-Wall -Wextra -Werror -fno-sanitize=undefined -g0",
        CMAKE_CXX_FLAGS_RELEASE="",
        Eigen3_DIR="/usr/share/eigen3/cmake",
        **UNITY,
    )
    zig = ["python-zig", "c++", "-target", "aarch64-macos", "-I", ROOT / "cpp/include"]
    program, examples = tmp_path / "program", ROOT / "cpp/examples"
    for source, library in [
        (examples / "decide_rows.cpp", "libfastbayes.a"),
        (examples / "decide_records.c", "libfastbayes_c.dylib"),
    ]:
        run(*zig, source, built / "cpp" / library, "-o", program)
        # These are the magic number of a 64-bit Mach-O file, and the code of its CPU.
        assert struct.unpack("<2I", program.read_bytes()[:8]) == (0xFEEDFACF, 0x0100000C)
    # F_FULLFSYNC is the only use of fcntl.
    assert b"_fcntl\0" in next(built.rglob("files.cpp.o")).read_bytes()
