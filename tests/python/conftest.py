"""The fixtures that several folders use, and the settings of Hypothesis and of parallel runs."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

from oracle import STRUCTURES

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
pytest.register_assert_rewrite("rules", "warned")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    """Prepares a parallel run, if pytest-xdist's -n asks for one."""
    if config.getoption("numprocesses", None):
        # Each worker then runs whole stretches of a file, and so seldom builds a Dask cluster
        # twice, while one that is idle takes over from one that has met the slow tests.
        if config.option.dist == "no":
            config.option.dist = "worksteal"
        # The workers inherit these. A thread that spins while it waits takes a core from them.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return (yield)


@pytest.fixture(params=STRUCTURES, ids=lambda pair: f"{'shared-' * pair[1]}{pair[0]}")
def structure(request):
    """(covariance_type, shared)."""
    return request.param


@pytest.fixture
def options(structure):
    return {"covariance_type": structure[0], "shared": structure[1]}


@pytest.fixture(params=["c", "onnx"])
def exported(request, tmp_path_factory):
    """A function from a rule and rows to an export's indices and posteriors."""
    # The other tests must also run where ONNX is not installed.
    from exports import run, run_header
    from fastbayes.export import to_onnx

    if request.param == "c":
        return lambda rule, X: run_header(rule, X, tmp_path_factory.mktemp("header"))
    return lambda rule, X: run(to_onnx(rule, X.dtype), X)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """A real cluster of two worker processes."""
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit="1GB",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
    )
    with cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture(scope="session")
def reference():
    """Reads a table of public data with known results."""
    folder = os.environ.get("FASTBAYES_REFERENCE_DATA")
    if not folder:
        pytest.skip("FASTBAYES_REFERENCE_DATA does not name a folder of reference data")
    pd = pytest.importorskip("pandas")
    return lambda name: pd.read_csv(Path(folder) / name)


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a new interpreter, and returns what it printed."""

    def run(code, timeout=240, **environment):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            env={**os.environ, **environment},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def run_with_cpu_limit(run_python):
    """Runs code that could loop for ever in a new interpreter, so that a hang is a failure."""
    limit = """
        import resource
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        import numpy as np, fastbayes as fb
    """
    return lambda code: run_python(textwrap.dedent(limit) + textwrap.dedent(code))


@pytest.fixture
def peak_growth(run_python):
    """The bytes by which a new interpreter's peak memory rises over `work`, after `setup`.

    ru_maxrss would not show it: a child starts with its parent's.
    """
    if sys.platform != "linux":
        pytest.skip("reads the peak memory from /proc")
    before = """
        def peak():
            with open("/proc/self/status") as lines:
                return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))
        with open("/proc/self/clear_refs", "w") as counters:
            counters.write("5")
        before = peak()
    """

    def measure(setup, work):
        parts = [
            "import numpy as np, fastbayes as fb",
            setup,
            before,
            work,
            "print(peak() - before)",
        ]
        return 1024 * int(run_python("\n".join(map(textwrap.dedent, parts))))

    return measure
