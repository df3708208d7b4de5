"""Each way of installing, on other compilers, Pythons and versions. Needs micromamba."""

import email
import fnmatch
import os
import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# These tests depend on the compiler, the interpreter and NumPy, and need little else.
CORE_TESTS = [
    "model/test_model",
    "model/test_p_values",
    "data/test_walk",
    "data/test_labels",
    "rule/test_decisions",
    "estimation/test_moments",
    "scoring/test_mixture_scores",
    "scoring/test_shortcut_for_rules",
    "scoring/test_wide_models",
    "scoring/test_gap_filler",
    "training/test_calibration",
    "host/test_threads_and_signals",
]
TEST_TOOLS = ["pytest", "hypothesis", "pandas", "scikit-learn", "narwhals"]
# The kernels are optimised all the same.
QUICK_BUILD = {
    "SKBUILD_CMAKE_BUILD_TYPE": "None",
    "SKBUILD_CMAKE_DEFINE": "CMAKE_UNITY_BUILD=ON;CMAKE_UNITY_BUILD_BATCH_SIZE=0",
}
THREADED_JOB = """
import numpy as np, fastbayes as fb
X = np.random.default_rng(0).normal(size=(200_000, 20))
y = (X[:, 0] > 0) * 1
assert fb._core.config()["openmp"]
assert np.mean(fb.fit(X, y, threads=2).predict(X, threads=2) == y) > 0.99
"""
OTHER_THREADED_JOBS = """
import sklearn.cluster, torch
sklearn.cluster.KMeans(3).fit(torch.randn(9000, 9).numpy())
assert (torch.ones(999, 999) @ torch.ones(999, 999)).min() == 999
"""


def run(*command, **environment):
    done = subprocess.run(
        list(map(str, command)),
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]


def install(python, *packages, **environment):
    run(python, "-m", "pip", "install", "-q", "--no-compile", *packages, **environment)


def venv(folder, *packages):
    run(sys.executable, "-m", "venv", folder)
    install(folder / "bin/python", *packages)
    return folder / "bin/python"


def conda_forge(folder, *packages):
    run(
        "micromamba",
        "create",
        "-qy",
        "-p",
        folder,
        "--override-channels",
        "-c",
        "conda-forge",
        "pip",
        *packages,
    )
    return folder / "bin/python"


def run_tests(python, names, **environment):
    files = [f"tests/python/{name}.py" for name in names]
    run(python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files, **environment)


@pytest.fixture(scope="module")
def wheel():
    run(ROOT / "packaging/build-wheel", "{}.{}".format(*sys.version_info))
    return max((ROOT / "dist").glob("*-manylinux_2_28_x86_64.whl"), key=os.path.getmtime)


def test_the_portable_wheel_has_the_notices_of_what_it_holds(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        texts = {name: archive.read(name).decode() for name in names if "/licenses/" in name}
        metadata = email.message_from_bytes(archive.read(*fnmatch.filter(names, "*/METADATA")))
    assert tuple(map(int, metadata["Metadata-Version"].split("."))) >= (2, 4)
    assert sorted(metadata.get_all("License-File")) == sorted(
        name.partition("/licenses/")[2] for name in texts
    )
    assert {"fastbayes/py.typed", "fastbayes/_core.pyi"} <= set(names)
    assert all(name.startswith("fastbayes") for name in names)
    assert re.findall(r"\.libs/(\w+)", " ".join(names)) == ["libgomp"]
    for holder, words in [
        ("Eigen", "MPL/2.0"),
        ("Eigen", 'Exhibit B - "Incompatible With Secondary Licenses" Notice'),
        ("gcc-libs", "END OF TERMS AND CONDITIONS"),
        ("pybind11", "Redistribution and use"),
        ("gcc-libs", "RUNTIME LIBRARY EXCEPTION"),
        ("libstdc++", "RUNTIME LIBRARY EXCEPTION"),
    ]:
        assert any(words in text for name, text in texts.items() if f"/{holder}/" in name), holder


def test_the_portable_wheel_of_a_current_gcc_beside_other_openmps(wheel, tmp_path):
    python = venv(tmp_path, wheel, *TEST_TOOLS, "torch==2.13.0")
    run_tests(python, CORE_TESTS)
    run(python, "-c", OTHER_THREADED_JOBS + THREADED_JOB + OTHER_THREADED_JOBS)
    run(python, "-c", THREADED_JOB + OTHER_THREADED_JOBS + THREADED_JOB)


def test_the_sdist_on_python_3_13(tmp_path):
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path)
    sdist = next(tmp_path.glob("*.tar.gz"))
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if re.search(r"/\.venv|\.s?o$", name)]
    python = conda_forge(tmp_path / "env", "python=3.13")
    install(python, sdist, *TEST_TOOLS, **QUICK_BUILD)
    run_tests(python, CORE_TESTS)


def test_a_git_url_with_a_current_clang_on_free_threaded_python_3_14(tmp_path):
    python = conda_forge(tmp_path / "env", "python-freethreading=3.14", "clangxx", "llvm-openmp")
    compiler = str(python.with_name("clang++"))
    install(python, f"git+{ROOT.as_uri()}", *TEST_TOOLS, CXX=compiler, **QUICK_BUILD)
    run(python, "-c", THREADED_JOB + "import sys; assert not sys._is_gil_enabled()")
    run_tests(python, CORE_TESTS, PYTHON_GIL="0")


def test_the_declared_minimum_versions(wheel, tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    wanted = project["dependencies"]
    for name in extras.keys() - {"test", "benchmark", "docs"}:
        wanted += extras[name]
    least = [each.replace(">=", "==") for each in wanted if ">=" in each]
    python = venv(
        tmp_path,
        wheel,
        *least,
        *TEST_TOOLS,
        # The last of these that suit the oldest NumPy and Matplotlib.
        "pandas<3",
        "pyarrow<22",
        "pyparsing<3.3",
        "polars",
        "onnxruntime",
        "skl2onnx",
        "rioxarray",
    )
    run_tests(
        python,
        [
            "model/test_model",
            "data/test_walk",
            "data/test_labels",
            "rule/test_row_inputs",
            "data/test_frames",
            "integrations/sklearn/test_sklearn_tools",
            "integrations/xarray/test_xarray",
            "integrations/export/test_export",
            "integrations/plot/test_plot",
        ],
    )


def test_the_bindings_compile_for_windows(tmp_path):
    """They are not linked or run there, but a wide path that is passed as narrow would show."""
    create = "micromamba create -qy --platform win-64 --no-deps --override-channels -c conda-forge"
    run(*create.split(), "-p", tmp_path / "python", "python=3.13")
    install(sys.executable, "--target", tmp_path, "pybind11")
    sources = sorted((ROOT / "python/bindings").glob("*.cpp"))
    (tmp_path / "all.cpp").write_text("".join(f'#include "{path}"\n' for path in sources))
    run(
        *("x86_64-w64-mingw32-g++-posix", "-std=c++17", "-fsyntax-only", "-Wall", "-Werror"),
        *("-Icpp/include", "-Icpp/internal"),
        *("-isystem", tmp_path / "python/include", "-isystem", tmp_path / "pybind11/include"),
        tmp_path / "all.cpp",
    )
