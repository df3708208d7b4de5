"""Programs in C and other languages, against the installed C library."""

import functools
import re
import shutil
import sys

import pytest
from building import (
    CONSUMER,
    ROOT,
    UNITY,
    UNOPTIMISED,
    blocks,
    build,
    library_folder,
    pkg_config,
    run,
)

import fastbayes as fb
from samples import random_model

PAGE = ROOT / "docs/c-interface.md"


def test_the_c_library_has_its_soname_and_exports_its_header_alone(prefix):
    library = next(prefix.rglob("libfastbayes_c.so"))
    assert "soname: [libfastbayes_c.so.1]" in run("readelf", "-d", library)
    declared = re.findall(
        r"(fastbayes_\w+)\(", (prefix / "include/fastbayes/fastbayes.h").read_text()
    )
    assert run("nm", "-D", "--defined-only", "-j", library).split() == sorted(declared)


def test_the_c_tests_by_pkg_config(prefix, tmp_path):
    source, library = ROOT / "tests/cpp/c/interface_test.c", library_folder(prefix)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
    flags.append(f'-DFASTBAYES_FIXTURES="{ROOT}/tests/fixtures"')
    run("gcc", *flags, source, *pkg_config(prefix, "--cflags", "--libs"), "-o", tmp_path / "test")
    assert run("env", "-C", tmp_path, "./test", LD_LIBRARY_PATH=library) == "0 failures\n"


@pytest.fixture
def in_the_manuals_folder(tmp_path):
    """Runs a command in a folder that has the manual's rule and program."""
    (tmp_path / "main.c").write_text(*blocks(PAGE, "c"))
    saves_the_rule = blocks(ROOT / "docs/guides/deployment.md", "python")[0]
    in_folder = functools.partial(run, "env", "-C", tmp_path)
    in_folder(sys.executable, "-c", saves_the_rule)
    return in_folder


def test_the_manuals_commands(in_the_manuals_folder, prefix, tmp_path):
    (tmp_path / "installed").symlink_to(prefix)
    assert in_the_manuals_folder("bash", "-ec", blocks(PAGE, "sh")[1]) == "class_0\n"


def test_the_manuals_cmake_project(in_the_manuals_folder, prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(blocks(PAGE, "cmake")[0])
    app = build(tmp_path, tmp_path / "build", CMAKE_PREFIX_PATH=prefix)
    assert in_the_manuals_folder(app / "main") == "class_0\n"


def test_the_manuals_subproject(in_the_manuals_folder, tmp_path, monkeypatch):
    project, replacement = blocks(PAGE, "cmake")
    lines = project.replace("find_package(fastbayes REQUIRED)\n", replacement)
    (tmp_path / "CMakeLists.txt").write_text(lines)
    monkeypatch.setenv("CHECKOUT", str(ROOT))
    app = build(tmp_path, tmp_path / "build", **UNOPTIMISED, **UNITY)
    assert in_the_manuals_folder(app / "main") == "class_0\n"


def test_the_credit_policy_decides_the_same_from_c(prefix, tmp_path):
    run(sys.executable, ROOT / "python/examples/credit_policy.py", tmp_path)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
    source, library = ROOT / "cpp/examples/decide_records.c", library_folder(prefix)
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


def test_go(prefix, cases, tmp_path):
    library = library_folder(prefix)
    settings = {
        "PKG_CONFIG_PATH": library / "pkgconfig",
        "LD_LIBRARY_PATH": library,
        "GOCACHE": tmp_path / "cache",
    }
    example = shutil.copy(ROOT / "cpp/examples/decide_rows.go", tmp_path)
    run("go", "build", "-o", tmp_path / "decide", example, **settings)
    for path, rows, decisions in cases:
        assert run(tmp_path / "decide", path, stdin=rows, **settings).split() == decisions

    fb.save(random_model(2, 1), tmp_path / "rule")
    test = shutil.copy(CONSUMER / "decide_rows_test.go", tmp_path)
    shown = run("go", "test", "-v", example, test, RULE_FILE=tmp_path / "rule", **settings)
    assert "--- PASS: TestEachGoroutineGetsItsOwnError" in shown
