"""Programs in C and other languages, against the installed C library."""

import re
import sys

from building import CONSUMER, ROOT, blocks, build, run

import fastbayes as fb
from samples import random_model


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
