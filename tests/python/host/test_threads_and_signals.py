"""Forks, thread limits and Ctrl-C, each in a process of its own."""

import os
import sys
import textwrap

import pytest

from fastbayes import _core

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="counts threads through /proc"),
]
needs_threads = pytest.mark.skipif(not _core.config()["openmp"], reason="built without OpenMP")

SETUP = """
import os, numpy as np, fastbayes as fb
X = np.random.default_rng(0).normal(size=(100_000, 16))
y = np.arange(len(X)) % 4
model = fb.fit(X, y, threads=1)
def threads_used(rows=X, **options):
    before = len(os.listdir("/proc/self/task"))
    model.predict(rows, **options)
    return 1 + len(os.listdir("/proc/self/task")) - before
"""


@needs_threads
@pytest.mark.parametrize(
    ("code", "environment", "expected"),
    [
        ("print(threads_used(threads=5))", {"OMP_NUM_THREADS": "1"}, 5),
        ("print(threads_used(threads=1))", {}, 1),
        ("print(threads_used(X[:100], threads=5))", {}, 1),
        ("print(threads_used())", {"OMP_NUM_THREADS": "1"}, 1),
        ("print(threads_used())", {"OMP_NUM_THREADS": "3"}, 3),
        ("import threadpoolctl as t\nwith t.threadpool_limits(1): print(threads_used())", {}, 1),
        (
            "import threadpoolctl as t\nwith t.threadpool_limits(3): print(threads_used())",
            {"OMP_NUM_THREADS": "1"},
            3,
        ),
        ("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\nprint(threads_used())", {}, 1),
    ],
)
def test_thread_count(run_python, monkeypatch, code, environment, expected):
    monkeypatch.delitem(os.environ, "OMP_NUM_THREADS", raising=False)
    assert int(run_python(SETUP + code, **environment)) == expected


@needs_threads
def test_a_forked_child_neither_hangs_nor_loses_its_threads(run_python, monkeypatch):
    # scikit-learn sets it on import. A child on LLVM's runtime then keeps no pool to count.
    monkeypatch.delenv("KMP_INIT_AT_FORK", raising=False)
    code = """
        import multiprocessing
        expected = model.predict(X, threads=2)
        def child(_):
            used = threads_used(threads=3)
            return used, bool(np.all(fb.fit(X, y, threads=2).predict(X) == expected))
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map_async(child, [0]).get(60), end=" ")
        print(np.all(model.predict(X, threads=2) == expected))
    """
    assert run_python(SETUP + textwrap.dedent(code)) == "[(3, True)] True"


@pytest.mark.parametrize("imports", ["sklearn.cluster, fastbayes", "fastbayes, sklearn.cluster"])
def test_either_import_order_with_scikit_learn(run_python, imports):
    code = """
        apart = X + 9 * (y > 1)[:, None]
        clusters = sklearn.cluster.KMeans(2, n_init=1, random_state=0).fit_predict(apart)
        print(np.all(fb.fit(apart, clusters, threads=2).predict(apart, threads=2) == clusters))
    """
    assert run_python(f"import {imports}{SETUP}{textwrap.dedent(code)}") == "True"


@pytest.mark.parametrize(
    "call",
    [
        "large.predict(rows)",
        "large.log_evidence(rows)",
        "moments.update(rows, labels)",
        "fb.fit(np.tile(np.random.rand(500, 400), (200, 1)), labels[:100_000], components=256)",
        "large.refined(np.broadcast_to(1.0, (10**7, 1000)), np.arange(10**7) % 20, 1)",
        "fb.leave_one_out(np.tile(np.eye(1000), (30, 1)), np.arange(30_000) % 7, shrinkage=0.5)",
    ],
)
def test_ctrl_c_ends_a_call_of_hours_and_leaves_objects_valid(run_python, call):
    code = f"""
        import os, signal, threading, numpy as np, fastbayes as fb
        large = fb.Model(np.eye(1000)[:20], np.eye(1000) * np.arange(1, 21)[:, None, None])
        moments = fb.Moments().update(np.eye(1000)[:3], np.zeros(3, np.int8))
        rows, labels = np.broadcast_to(1.0, (10**8, 1000)), np.broadcast_to(np.int8(0), 10**8)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(moments.weights, large.predict(large.means[:1]))
    """
    assert run_python(code, OMP_NUM_THREADS="2") == "[3.] [0]"


@needs_threads
def test_a_call_does_without_threads_that_cannot_start(run_python):
    code = """
        import resource
        expected = model.predict(X, threads=1)
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 50_000_000,) * 2)
        print(np.all(model.predict(X, threads=64) == expected))
    """
    assert run_python(SETUP + textwrap.dedent(code), MALLOC_ARENA_MAX="1") == "True"


@pytest.mark.parametrize(
    "call",
    [
        "model.predict(X[:2000])",
        "model.predict(np.broadcast_to(X[0], (10**7, 16)), threads=2)",
        "model.predict(np.broadcast_to(X[0], (10**7, 16)), progress=True)",
        "fb.Moments().update(X, y).decay(0.5).estimate()",
    ],
)
def test_exit_while_daemon_threads_are_in_a_call(run_python, call):
    code = f"""
        import threading, time
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        def serve(model=model, X=X, y=y, np=np, fb=fb):
            while True:
                {call}
        for _ in range(2):
            threading.Thread(target=serve, daemon=True).start()
        time.sleep(0.3)
        # Keeps the interpreter finalising while the threads ask for the GIL.
        os.slow = Slow()
        print("done")
    """
    assert run_python(SETUP + textwrap.dedent(code)) == "done"


def test_signals_are_seen_while_labels_are_encoded(run_python):
    """Encoding these to the end would take longer than a test may."""
    code = """
        import signal, numpy as np
        from fastbayes import _core
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            _core.encode_items(np.broadcast_to(np.array("x" * 2000), 10**9))
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_python(code) == "interrupted"


def test_threads_with_128_kib_of_stack(run_python):
    code = """
        import threading, numpy as np, fastbayes as fb
        X, y = np.random.default_rng(0).normal(size=(3000, 200)), np.arange(3000) % 5
        X += y[:, None]
        def work():
            for shared in (False, True):
                model = fb.fit(X, y, shared=shared, shrinkage=0.1, threads=1)
                model.transform(X), model.p_values(X[0])
                print(np.all(model.predict(X) == y), end=" ")
            for d in (500, 2000, 4000, 9000):
                wide = fb.Model(np.eye(2, d), np.ones((2, d)), covariance_type="diag")
                print(wide.predict(wide.means[1]), end="")
        threading.stack_size(128 << 10)
        threading.Thread(target=work).start()
    """
    assert run_python(code) == "True True 1111"
