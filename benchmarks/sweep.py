"""Features, classes, rows and precision together, in search of cliffs."""

from collections.abc import Iterator
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from contest import Contest
from machine import Limits
from tables import print_summary, print_table, two_digits
from workloads import DTYPES, Array, Shape, draw

Kind = Literal["full", "shared", "diag"]
KINDS: list[Kind] = ["full", "shared", "diag"]
FEW_ROWS = 50


def _contest(kind: Kind, d: int, classes: int, dtype: DTypeLike) -> tuple[Contest, Array]:
    """NumPy and Numba alone. The others take minutes on the large models."""
    one = Shape(kind, 1, d, classes)
    shape = Shape(kind, int(np.clip(1e9 / one.flops, 400, 4e6 / d)), d, classes)
    rows = 2 * d * classes + 400 if kind == "full" else 20 * (d + classes)
    training = draw(shape, max(rows, 20 * classes), np.float64, seed=1)
    contest = Contest(shape, *training, dtype, shape.fit(*training))
    return contest, draw(shape, shape.n, dtype, seed=2)[0]


def _points(kind: Kind) -> Iterator[tuple[str, Contest, Array]]:
    for d, classes, dtype in product((2, 33, 300), (2, 10, 300), DTYPES):
        contest, X = _contest(kind, d, classes, dtype)
        yield f"d = {d}, K = {classes}, {FEW_ROWS} rows", contest, X[:FEW_ROWS]
        yield f"d = {d}, K = {classes}, many rows", contest, X
    contest, X = _contest(kind, 16, 10, np.float64)
    yield "d = 16, K = 10, Fortran order", contest, np.asfortranarray(X)
    yield "d = 16, K = 10, uint16", contest, np.abs(X * 2).astype(np.uint16)


def sweep(limits: Limits) -> None:
    gains: dict[str, dict[Kind, list[float]]] = {}
    for kind in KINDS:
        for name, contest, X in _points(kind):
            (ours,), peers = contest.race("predict", X, budget=0.05)
            gains.setdefault(name, {}).setdefault(kind, []).append(min(peers.values()) / ours)
    print_table(
        "Gain of predict over the fastest peer, float64 / float32",
        ["", *KINDS],
        [
            [name, *(" / ".join(map(two_digits, cell)) for cell in row.values())]
            for name, row in gains.items()
        ],
    )
    print_summary(
        "Over the sweep", [gain for row in gains.values() for cell in row.values() for gain in cell]
    )
