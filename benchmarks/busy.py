"""Compares the default threads with one thread, while other processes keep the cores busy."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

import fastbayes as fb
from machine import Limits
from tables import print_table
from workloads import Shape, draw, training_rows

BUSY_PROCESSES = [0, 1, 2]
Work = Callable[..., object]


@contextmanager
def _busy(count: int) -> Iterator[None]:
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        time.sleep(0.3)
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def _mean_time(call: Callable[[], object], seconds: float = 0.7) -> float:
    """Returns the mean, since the best time would hide the waits that this suite is about."""
    start, calls = time.perf_counter(), 0
    while (taken := time.perf_counter() - start) < seconds:
        call()
        calls += 1
    return taken / calls


def _works() -> Iterator[tuple[str, Work]]:
    for kind, d, classes in [("full", 16, 10), ("shared", 16, 10), ("full", 64, 10)]:
        shape = Shape(kind, 10_000, d, classes)
        model = shape.fit(*training_rows(shape, np.float64))
        X = draw(shape, shape.n, np.float64, seed=2)[0]
        np.testing.assert_array_equal(model.predict(X), model.predict(X, threads=1))
        yield f"`predict`, {shape}", partial(model.predict, X)
    shape = Shape("full", 15_000, 16, 10)
    X, y = draw(shape, shape.n, np.float64, seed=1)
    yield f"`fit`, {shape}", partial(fb.fit, X, y)
    yield f"EM, {shape}, 4 components", partial(fb.fit, X, y, components=4)
    yield "`tune`, (3k, 16, 10)", partial(fb.tune, X[:3000], y[:3000])


def busy(_: Limits) -> None:
    rows = []
    for name, work in _works():
        rows.append([name])
        for count in BUSY_PROCESSES:
            with _busy(count):
                calls = [partial(work, threads=threads) for threads in (None, 1)]
                default, alone = np.sum([list(map(_mean_time, calls)) for _ in range(3)], axis=0)
            rows[-1].append(f"{default / alone:.2f}")
    print_table(
        "The time with the default threads, over that with one",
        ["Work", "Idle", "One busy process", "Two"],
        rows,
    )
