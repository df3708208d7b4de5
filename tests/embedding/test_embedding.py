"""Builds C++ applications against fastbayes. Needs the Debian packages that .ci/run installs."""

import collections
import graphlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastbayes as fb
from oracle import STRUCTURES
from samples import draw, random_model

ROOT = Path(__file__).parents[2]
CONSUMER = Path(__file__).with_name("consumer")
EIGEN = "/usr/include/eigen3"
# Unoptimised builds keep every inline function as a symbol, which is the harder test of linking.
UNOPTIMISED = {"CMAKE_BUILD_TYPE": "Debug", "CMAKE_CXX_FLAGS_DEBUG": "-O0"}
# It takes a fraction of the time, and a parent project may ask for it.
UNITY = {"CMAKE_UNITY_BUILD": "ON", "CMAKE_UNITY_BUILD_BATCH_SIZE": "0"}
FLOORS = [
    "platform",
    "kernels",
    "support",
    "model",
    "estimation",
    "scoring",
    "training",
    "api",
    "file",
    "c",
]
WITHOUT_AVX = ["qemu-x86_64", "-cpu", "Nehalem"]


def run(*command, stdin=None, **environment):
    done = subprocess.run(
        list(map(str, command)),
        input=stdin,
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(source, folder, *targets, **settings):
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    run(
        "cmake",
        "-S",
        source,
        "-B",
        folder,
        "-GNinja",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        *definitions,
    )
    run("cmake", "--build", folder, "-j", os.cpu_count(), "--target", "all", *targets)
    return folder


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def install_and_move(built, folder):
    run("cmake", "--install", built, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """Rule files from Python, each with rows as text and Python's decisions."""
    folder, made = tmp_path_factory.mktemp("rules"), []
    for index, structure in enumerate(STRUCTURES):
        truth = random_model(5, 33, *structure, spread=4)
        X, y = draw(truth, 2100)
        model = fb.fit(
            X,
            np.array(["é", "b", "中", "d", "e"])[y],
            covariance_type=structure[0],
            shared=structure[1],
            components=1 + index // 2 % 2,
        ).with_calibration(2 if index in (1, 2) else 1)
        X[5, 3], X[6], X[7, 0] = np.nan, -99, 1e200
        loss = fb.Loss.zero_one(model.classes, 0.3) if index % 3 else None
        level = 0.05 if index % 3 == 1 else None
        rule = fb.Rule(
            model, loss, outlier_level=level, missing="marginalize", nodata=-99 if level else None
        )
        fb.save(rule, path := folder / f"{index}.fastbayes")
        made.append((path, " ".join(map(repr, X.ravel().tolist())), rule.decide(X).tolist()))
    return made


def check_examples(folder, cases, *emulator):
    assert re.findall(r": (\w+)", run(*emulator, folder / "stream_and_decide")) == [
        "run",
        "inspect",
        "replace",
    ]
    for path, rows, decisions in cases:
        assert run(*emulator, folder / "decide_rows", path, stdin=rows).split() == decisions


def check_nothing_leaks(folder):
    entries = json.loads((folder / "compile_commands.json").read_text())
    # A unity build hides the sources' names, but a command still names its target's folder.
    commands = [entry["command"] for entry in entries]
    own = next(command for command in commands if "/decide_rows.dir/" in command)
    assert not re.search(r"openmp|avx|fp-contract|math|eigen|cpp/src|-DFASTBAYES", own, re.I)
    assert not [command for command in commands if re.search(r"bindings|_tests\.dir", command)]
    assert not re.search("Python|pybind11|GTest", (folder / "CMakeCache.txt").read_text())


@pytest.fixture(scope="module")
def static_library(tmp_path_factory):
    """GCC, static, with OpenMP."""
    flags = "-Wall -Wextra -Wshadow -Werror"
    return build(
        ROOT,
        tmp_path_factory.mktemp("static"),
        CMAKE_CXX_COMPILER="g++",
        CMAKE_CXX_FLAGS=flags,
        **UNOPTIMISED,
    )


@pytest.fixture(scope="module")
def prefix(static_library, tmp_path_factory):
    return install_and_move(static_library, tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="module")
def installed(prefix):
    return build(
        CONSUMER,
        prefix.parent / "app",
        "one_row",
        "own_eigen",
        HOW="find_package",
        CMAKE_PREFIX_PATH=prefix,
        EIGEN_HEADERS=EIGEN,
    )


def test_find_package_from_a_moved_install(installed, cases):
    check_examples(installed, cases)
    check_nothing_leaks(installed)


def pkg_config(prefix, *what):
    folder = next(prefix.rglob("pkgconfig"))
    return run("pkg-config", *what, "fastbayes", PKG_CONFIG_PATH=folder).split()


def test_the_c_library_has_its_soname_and_exports_its_header_alone(prefix):
    library = next(prefix.rglob("libfastbayes_c.so"))
    assert "soname: [libfastbayes_c.so.1]" in run("readelf", "-d", library)
    declared = re.findall(
        r"(fastbayes_\w+)\(", (prefix / "include/fastbayes/fastbayes.h").read_text()
    )
    assert run("nm", "-D", "--defined-only", "-j", library).split() == sorted(declared)


def test_c_by_pkg_config_and_by_cmake(prefix, tmp_path):
    source, library = ROOT / "tests/cpp/c_interface_test.c", next(prefix.rglob("pkgconfig")).parent
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
    flags.append(f'-DFASTBAYES_FIXTURES="{ROOT}/tests/fixtures"')
    run("gcc", *flags, source, *pkg_config(prefix, "--cflags", "--libs"), "-o", tmp_path / "test")
    assert run("env", "-C", tmp_path, "./test", LD_LIBRARY_PATH=library) == "0 failures\n"
    page = ROOT / "docs/guides/deployment.md"
    run("env", "-C", tmp_path, sys.executable, "-c", blocks(page, "python")[0])
    (tmp_path / "main.c").write_text(*blocks(page, "c"))
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(plain C)\nfind_package(fastbayes REQUIRED)\n"
        "add_executable(main main.c)\ntarget_link_libraries(main fastbayes::c)\n"
    )
    app = build(tmp_path, tmp_path / "build", CMAKE_PREFIX_PATH=prefix)
    assert run("env", "-C", tmp_path, app / "main") == "class_0\n"


def test_the_tutorial_ends_with_pythons_decisions(prefix, tmp_path):
    page = ROOT / "docs/tutorial.md"
    printed = run("env", "-C", tmp_path, sys.executable, "-c", "\n".join(blocks(page, "python")))
    (tmp_path / "decide.cpp").write_text(*blocks(page, "cpp"))
    (tmp_path / "CMakeLists.txt").write_text(*blocks(page, "cmake"))
    (tmp_path / "installed").symlink_to(prefix)
    decided = run("env", "-C", tmp_path, "bash", "-c", blocks(page, "sh")[-1])
    assert decided.split()[-8:] == printed.splitlines()[-1].split()


def test_the_credit_policy_decides_the_same_from_c(prefix, tmp_path):
    run(sys.executable, ROOT / "python/examples/credit_policy.py", tmp_path)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
    source, library = ROOT / "cpp/examples/decide_records.c", next(prefix.rglob("pkgconfig")).parent
    run("gcc", *flags, source, *pkg_config(prefix, "--cflags", "--libs"), "-o", tmp_path / "decide")
    command = tmp_path / "decide", tmp_path / "credit.fastbayes"
    records = (tmp_path / "applicants.tsv").read_text()
    for newline in "\n", "\r\n":
        decided = run(*command, stdin=records.replace("\n", newline), LD_LIBRARY_PATH=library)
        assert decided == (tmp_path / "actions.txt").read_text()
    assert set(decided.split()) == {"lend", "refuse", "refer"}


def test_the_c_library_may_be_unloaded_after_a_threaded_call(prefix, tmp_path):
    fb.save(random_model(3, 8), tmp_path / "rule")
    run("gcc", "-I", prefix / "include", CONSUMER / "unload.c", "-ldl", "-o", tmp_path / "unload")
    library = next(prefix.rglob("libfastbayes_c.so"))
    assert (
        run(tmp_path / "unload", library, tmp_path / "rule", OMP_WAIT_POLICY="active") == "alive\n"
    )


def test_rust(prefix, cases, tmp_path):
    libraries = pkg_config(prefix, "--libs")
    source = ROOT / "cpp/examples/decide_rows.rs"
    run("rustc", "--edition=2021", "-Dwarnings", source, *libraries, "-o", tmp_path / "decide")
    for path, rows, decisions in cases:
        shown = run(tmp_path / "decide", path, stdin=rows, LD_LIBRARY_PATH=libraries[0][2:])
        assert shown.split() == decisions


def test_the_install_has_eigens_notices(prefix):
    folder = prefix / "share/licenses/fastbayes/Eigen"
    assert "Mozilla" in (folder / "NOTICE").read_text()
    assert len(list(folder.iterdir())) > 1


def test_one_row_neither_allocates_nor_locks_nor_starts_threads(installed):
    rows, from_c, batch = (line.split()[1:] for line in run(installed / "one_row").splitlines())
    assert rows == from_c == ["0", "0", "0"]
    assert "0" not in batch


@pytest.mark.skipif("avx2" not in fb._core.config()["available_isas"], reason="the CPU lacks AVX2")
def test_an_application_with_avx2_and_its_own_eigen(static_library, installed):
    assert run(installed / "own_eigen") == "same\n"
    assert not re.search(r"\bEigen::", run("nm", "-C", static_library / "cpp" / "libfastbayes.a"))


def test_kernel_files_export_their_table_alone(static_library):
    objects = [path for path in static_library.rglob("kernels/*.o") if "dispatch" not in path.name]
    assert len(objects) == 3
    for path in objects:
        exported = run("nm", "-C", "--extern-only", "--defined-only", path).splitlines()
        assert [line.split()[-1] for line in exported] == [
            f"fastbayes::detail::{path.name.split('.')[0]}_kernels"
        ]


def assert_points_down(uses):
    """`uses` maps each source, as folder/name, to those that it uses."""
    assert len(uses) > 20
    upward = [
        (user, used)
        for user in uses
        for used in uses[user]
        if FLOORS.index(used.partition("/")[0]) > FLOORS.index(user.partition("/")[0])
    ]
    assert upward == []
    graphlib.TopologicalSorter({user: uses[user] - {user} for user in uses}).prepare()


def test_includes_point_down():
    uses = collections.defaultdict(set)
    for path in (ROOT / "cpp" / "src").rglob("*.?pp"):
        included = re.findall(r'#include "(?!fastbayes/)(.*)\.hpp"', path.read_text())
        uses[str(path.relative_to(ROOT / "cpp" / "src").with_suffix(""))].update(included)
    assert_points_down(uses)


def test_calls_point_down(static_library):
    symbols = {
        re.sub(r".*\.dir/src/|\.cpp\.o", "", str(path)): re.findall(r" (\w) (\S+)", run("nm", path))
        for path in static_library.rglob("*.cpp.o")
    }
    home = {name: file for file in symbols for kind, name in symbols[file] if kind in "TDRB"}
    assert_points_down(
        {
            file: {home[name] for kind, name in symbols[file] if kind == "U" and name in home}
            for file in symbols
        }
    )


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


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_each_public_header_compiles_alone(compiler):
    include = ROOT / "cpp" / "include"
    warnings = [
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Wshadow",
        "-Wconversion",
        "-Wsign-conversion",
        "-Wold-style-cast",
        "-Werror",
    ]
    headers = sorted(include.glob("fastbayes/*.hpp"))
    assert headers
    for header in headers:
        eigen = ["-isystem", EIGEN] * (header.name == "eigen.hpp")
        source = f"#include <fastbayes/{header.name}>\n"
        run(
            compiler,
            "-std=c++17",
            "-fsyntax-only",
            *warnings,
            "-I",
            include,
            *eigen,
            "-x",
            "c++",
            "-",
            stdin=source,
        )


@pytest.mark.parametrize("compiler", [["g++"], ["clang++", "-stdlib=libc++"]], ids=" ".join)
def test_a_vector_of_booleans_makes_labels(compiler):
    source = """
        #include <fastbayes/label.hpp>
        fastbayes::LabelColumn labels = std::vector<bool>{true, false};
    """
    include = ROOT / "cpp" / "include"
    run(*compiler, "-std=c++17", "-fsyntax-only", "-I", include, "-x", "c++", "-", stdin=source)


def test_the_manuals_code_compiles(tmp_path):
    code = blocks(ROOT / "docs/embedding.md", "cpp")
    assert code
    run(
        "g++",
        "-std=c++17",
        "-fsyntax-only",
        "-I",
        ROOT / "cpp" / "include",
        "-isystem",
        EIGEN,
        "-x",
        "c++",
        "-",
        stdin="\n".join(code),
    )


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
