"""C++ applications that find, link and call the library in each supported way."""

import re
import shutil
import sys
from importlib import metadata

import pytest
from building import (
    CONSUMER,
    EIGEN,
    ROOT,
    UNITY,
    UNOPTIMISED,
    blocks,
    build,
    check_examples,
    check_nothing_leaks,
    install_and_move,
    library_folder,
    pkg_config,
    run,
)

import fastbayes as fb


def test_find_package_from_a_moved_install(installed, cases):
    check_examples(installed, cases)
    check_nothing_leaks(installed)


def test_the_tutorial_ends_with_pythons_decisions(prefix, tmp_path):
    page = ROOT / "docs/tutorial.md"
    printed = run("env", "-C", tmp_path, sys.executable, "-c", "\n".join(blocks(page, "python")))
    (tmp_path / "decide.cpp").write_text(*blocks(page, "cpp"))
    (tmp_path / "CMakeLists.txt").write_text(*blocks(page, "cmake"))
    (tmp_path / "installed").symlink_to(prefix)
    decided = run("env", "-C", tmp_path, "bash", "-c", blocks(page, "sh")[-1])
    assert decided.split()[-8:] == printed.splitlines()[-1].split()


def test_the_install_has_eigens_notices(prefix):
    folder = prefix / "share/licenses/fastbayes/Eigen"
    assert "Mozilla" in (folder / "NOTICE").read_text()
    assert "Mozilla Public License Version 2.0" in (folder / "MPL-2.0").read_text()


def test_every_part_has_the_same_version(prefix, tmp_path):
    source = """
        #include <fastbayes/fastbayes.h>
        #include <stdio.h>
        int main(void) {
        #if FASTBAYES_VERSION_MAJOR > 0 || FASTBAYES_VERSION_MINOR >= 2
          printf("%d.%d.%d ", FASTBAYES_VERSION_MAJOR, FASTBAYES_VERSION_MINOR,
                 FASTBAYES_VERSION_PATCH);
        #endif
          printf("%s %s", FASTBAYES_VERSION, fastbayes_version());
        }
    """
    flags = pkg_config(prefix, "--cflags", "--libs")
    run("gcc", "-x", "c", "-", *flags, "-o", tmp_path / "show", stdin=source)
    from_c = run(tmp_path / "show", LD_LIBRARY_PATH=library_folder(prefix)).split()
    from_cmake = pkg_config(prefix, "--modversion")
    assert [*from_c, *from_cmake, fb.__version__] == [metadata.version("fastbayes")] * 5


def test_one_row_neither_allocates_nor_locks_nor_starts_threads(installed):
    rows, from_c, batch = (line.split()[1:] for line in run(installed / "one_row").splitlines())
    assert rows == from_c == ["0", "0", "0"]
    assert "0" not in batch


@pytest.mark.skipif("avx2" not in fb._core.config()["available_isas"], reason="the CPU lacks AVX2")
def test_an_application_with_avx2_and_its_own_eigen(static_library, installed):
    assert run(installed / "own_eigen") == "same\n"
    assert not re.search(r"\bEigen::", run("nm", "-C", static_library / "cpp" / "libfastbayes.a"))


def test_add_subdirectory_shared_without_openmp_under_the_thread_sanitizer(tmp_path, cases):
    common = {
        "CMAKE_CXX_COMPILER": "clang++",
        "CMAKE_CXX_FLAGS": "-fsanitize=thread",
        "EIGEN_HEADERS": EIGEN,
        **UNOPTIMISED,
    }
    app = build(
        CONSUMER,
        tmp_path / "app",
        "shared_rule",
        HOW="add_subdirectory",
        BUILD_SHARED_LIBS="ON",
        FASTBAYES_OPENMP="OFF",
        FASTBAYES_INSTALL="ON",
        **UNITY,
        **common,
    )
    # The sanitizer's runtime cannot cope with the address randomisation of recent kernels.
    assert run("setarch", "-R", app / "shared_rule") == "same\n"
    check_nothing_leaks(app)
    assert not re.search("libg?omp", run("ldd", app / "decide_rows"))

    prefix = install_and_move(app, tmp_path)
    shutil.rmtree(app)
    user = build(
        CONSUMER, tmp_path / "user", HOW="find_package", CMAKE_PREFIX_PATH=prefix, **common
    )
    check_examples(user, cases[:2], "setarch", "-R")


def test_the_librarys_own_threads_on_llvms_openmp_under_the_thread_sanitizer(tmp_path):
    """With KMP_INIT_AT_FORK=FALSE, as scikit-learn sets it, the runtime does not survive a fork."""
    app = build(
        CONSUMER,
        tmp_path,
        "own_threads",
        HOW="add_subdirectory",
        CMAKE_CXX_COMPILER="clang++",
        CMAKE_CXX_FLAGS="-fsanitize=thread",
        EIGEN_HEADERS=EIGEN,
        **UNOPTIMISED,
        **UNITY,
    )
    assert "libomp" in run("ldd", app / "own_threads")
    shown = run(
        "setarch",
        "-R",
        app / "own_threads",
        KMP_INIT_AT_FORK="FALSE",
        # Archer tells the sanitizer of OpenMP's barriers.
        OMP_TOOL_LIBRARIES=run("clang++", "-print-resource-dir").strip() + "/../../libarcher.so",
        TSAN_OPTIONS="ignore_noninstrumented_modules=1 die_after_fork=0",
    )
    assert shown == "same\n"
