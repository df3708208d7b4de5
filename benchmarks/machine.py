"""Measures what this machine can do at best, and how long a call takes."""

import ctypes
import os
import platform
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from timeit import timeit

import numpy as np

import fastbayes as fb

HERE = Path(__file__).parent
BUILD = HERE.parent / "build" / "benchmarks"


def best_time(call: Callable[[], object], budget: float = 0.4, least_runs: int = 3) -> float:
    """Returns the shortest of several runs, in seconds."""
    # The thread pool of whatever ran before spins for a while before it sleeps.
    time.sleep(0.12)
    times: list[float] = []
    while len(times) < least_runs or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def best_times_in_turn(*calls: Callable[[], object], rounds: int = 25) -> list[float]:
    """Times calls on one thread pool in turn, so that a slow spell favours none of them."""
    times = [[timeit(call, number=1) for call in calls] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def short_times_in_turn(*calls: Callable[[], object], rounds: int = 9) -> list[float]:
    """Times calls on one thread in turn, in loops, since one may be too short for the clock."""
    loops = [1 + int(4e-4 / min(timeit(call, number=1) for _ in range(2))) for call in calls]
    times = [
        [timeit(call, number=count) / count for call, count in zip(calls, loops, strict=True)]
        for _ in range(rounds)
    ]
    return [min(column) for column in zip(*times, strict=True)]


def compiler() -> str:
    return os.environ.get("CXX", "c++")


def compiler_version() -> str:
    done = subprocess.run([compiler(), "--version"], check=True, capture_output=True, text=True)
    return done.stdout.splitlines()[0]


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


class Limits:
    """Keeps the best readings of the machine's arithmetic peak and read bandwidth.

    One reading can be a third too low, so the suites call `measure` often.
    """

    def __init__(self) -> None:
        self.flops = 0.0
        self.bandwidth = 0.0
        with tempfile.TemporaryDirectory() as folder:
            built = Path(folder) / "limits.so"
            flags = [
                "-std=c++17",
                "-O3",
                "-march=haswell" if fb._core.config()["isa"] == "avx2" else "-march=native",
                "-ffp-contract=fast",
                "-fopenmp",
                "-shared",
                "-fPIC",
            ]
            subprocess.run([compiler(), *flags, HERE / "limits.cpp", "-o", built], check=True)
            self._library = ctypes.CDLL(str(built))
        self._library.multiply_add.restype = self._library.read_all.restype = ctypes.c_double
        self._data = np.ones(1 << 25)

    def measure(self) -> None:
        sink = ctypes.c_double()

        def multiply_add() -> float:
            return float(
                self._library.multiply_add(
                    ctypes.c_size_t(2_000_000), ctypes.c_double(0.5), ctypes.byref(sink)
                )
            )

        def read_all() -> object:
            return self._library.read_all(
                ctypes.c_void_p(self._data.ctypes.data), ctypes.c_size_t(self._data.size)
            )

        self.flops = max(self.flops, multiply_add() / best_time(multiply_add, 0.1))
        self.bandwidth = max(self.bandwidth, self._data.nbytes / best_time(read_all, 0.1))

    def seconds(self, flops: float, traffic: float, itemsize: int = 8) -> float:
        """Returns the least time for `flops` on numbers of this size, and `traffic` bytes."""
        return max(flops / (self.flops * 8 / itemsize), traffic / self.bandwidth)

    def __str__(self) -> str:
        return (
            f"The limit rests on a measured peak of {self.flops / 1e9:.0f} float64 GFLOP/s "
            f"and a read bandwidth of {self.bandwidth / 1e9:.1f} GB/s."
        )
