"""Times calls on one row at a time, and how soon Ctrl-C ends a long call."""

import os
import signal
import subprocess
import sysconfig
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import fastbayes as fb
import libraries
from machine import BUILD, HERE, Limits, best_time
from tables import as_gain, print_table, two_digits
from workloads import Array, Shape, draw, training_rows

SHAPE = Shape("full", 2000, 16, 10)


def _percentiles(predict: Callable[[Array], object], X: Array, rounds: int) -> Array:
    rows, times = [X[i : i + 1] for i in range(len(X))] * rounds, []
    for row in rows:
        start = time.perf_counter()
        predict(row)
        times.append(time.perf_counter() - start)
    return np.percentile(times, [50, 99])


def run_cpp(program: str, *arguments: object) -> list[list[float]]:
    """Builds and runs a program of this folder. Returns the numbers of each line that it prints."""
    cmake, folder = Path(sysconfig.get_path("scripts")) / "cmake", BUILD / "cpp"
    settings = [
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DCMAKE_PREFIX_PATH={sysconfig.get_path('purelib')}",
    ]
    for command in (
        ["-S", HERE, "-B", folder, *settings],
        ["--build", folder, "-j", os.cpu_count()],
    ):
        subprocess.run([cmake, *map(str, command)], check=True, stdout=subprocess.DEVNULL)
    printed = subprocess.run(
        [folder / program, *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout
    return [[float(word) for word in line.split()] for line in printed.splitlines()]


def one_row(_: Limits) -> None:
    cpp, c, eigen, (cpp_updates,) = run_cpp("one_row")
    training = training_rows(SHAPE, np.float32)
    X, y = draw(SHAPE, SHAPE.n, np.float32, seed=2)
    model = SHAPE.fit(*training)
    estimator = libraries.sklearn_solvers(SHAPE)[0].fit(*training)
    opencv = libraries.opencv_classifier(*training)
    answers = np.array([model.predict(row[None])[0] for row in X])
    for theirs in (estimator.predict(X), opencv.predict(X)[1].ravel()):
        if np.mean(theirs == answers) < 0.995:
            raise AssertionError("a peer's decisions differ")
    ours = _percentiles(model.predict, X, 50)
    timings = [
        ("fastbayes, Python", ours, ours),
        ("scikit-learn", _percentiles(estimator.predict, X, 1), ours),
        ("OpenCV", _percentiles(opencv.predict, X, 50), ours),
        ("fastbayes, C++", cpp, cpp),
        ("fastbayes, C", c, cpp),
        ("Eigen triangular solves", eigen, cpp),
    ]
    print_table(
        "One row (full, d = 16, K = 10), in microseconds",
        ["", "Median", "99th percentile", "Median over fastbayes's"],
        [
            [name, *(two_digits(t * 1e6) for t in times), as_gain(times[0] / base[0])]
            for name, times, base in timings
        ],
    )
    moments, pairs = fb.Moments(), list(zip(X, y.tolist(), strict=True))
    rate = len(X) / best_time(lambda: [moments.update(row, label) for row, label in pairs])
    print(
        f"\nOne row at a time, `Moments.update` takes {rate:,.0f} rows a second from Python, "
        f"and {cpp_updates:,.0f} from C++."
    )


def _delay_of_interrupt(call: Callable[[], object]) -> float:
    sent = []

    def interrupt() -> None:
        sent.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Timer(0.7, interrupt).start()
    try:
        call()
    except KeyboardInterrupt:
        return time.perf_counter() - sent[0]
    raise AssertionError("the call ended before the interrupt")


def interrupts(_: Limits) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    delays = []
    for d, classes in [(16, 100), (256, 10), (1024, 10)]:
        X, y = draw(Shape("full", 1, d, classes), 2 * d * classes, np.float64, seed=1)
        model = fb.fit(X, y)
        # One row, broadcast many times, gives many seconds of work and takes no memory.
        rows = np.broadcast_to(X[0], (min(10**12 // d**2, 10**8), d))
        labels = np.zeros(len(rows), np.int8)
        delays.append(_delay_of_interrupt(lambda model=model, rows=rows: model.predict(rows)))
        if d > 100:
            delays.append(
                _delay_of_interrupt(lambda rows=rows, labels=labels: fb.fit(rows, labels))
            )
    print(
        f"\nCtrl-C ended long calls of `predict` and `fit`, on up to 1,024 features, "
        f"within {max(delays):.2f} s."
    )
