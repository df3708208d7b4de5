"""Measures peak memory beyond the input, label codes, output and model. It needs Linux."""

import ctypes
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from machine import Limits
from tables import print_table
from workloads import DTYPES, SHAPES, draw

Result = TypeVar("Result")


def _status(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) << 10


def peak_growth(call: Callable[[], Result]) -> tuple[Result, int]:
    # Freed memory that the allocator still holds would hide the call's own.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    result = call()
    return result, _status("VmHWM") - before


def memory(_: Limits) -> None:
    rows = []
    for shape in SHAPES:
        extra = np.zeros(2)
        for dtype in DTYPES:
            X, y = draw(shape, shape.n, dtype, seed=2)
            X, y = np.tile(X, (10, 1)), np.tile(y, 10)
            model, fitting = peak_growth(partial(shape.fit, X, y))
            labels, predicting = peak_growth(partial(model.predict, X))
            codes = 4 * len(y)
            extra = np.maximum(
                extra, [fitting - codes - model.covariances.nbytes, predicting - labels.nbytes]
            )
        rows.append([shape, *(f"{size / 1e6:.1f}" for size in extra)])
    print_table(
        "Extra memory at ten times the rows, in MB", ["Shape (n, d, K)", "fit", "predict"], rows
    )
