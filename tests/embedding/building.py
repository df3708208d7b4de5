"""Helpers that build and run programs. They need the Debian packages that .ci/run installs."""

import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
CONSUMER = Path(__file__).with_name("consumer")
EIGEN = "/usr/include/eigen3"
# Unoptimised builds keep every inline function as a symbol, which is the harder test of linking.
UNOPTIMISED = {"CMAKE_BUILD_TYPE": "Debug", "CMAKE_CXX_FLAGS_DEBUG": "-O0"}
# It takes a fraction of the time, and a parent project may ask for it.
UNITY = {"CMAKE_UNITY_BUILD": "ON", "CMAKE_UNITY_BUILD_BATCH_SIZE": "0"}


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


def library_folder(prefix):
    """An install's libraries are in lib or lib64, as the system has it."""
    return next(prefix.rglob("pkgconfig")).parent


def pkg_config(prefix, *what):
    folder = library_folder(prefix) / "pkgconfig"
    return run("pkg-config", *what, "fastbayes", PKG_CONFIG_PATH=folder).split()
