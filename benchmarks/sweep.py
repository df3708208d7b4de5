"""Varies features, classes, rows and precision together, to find sudden drops in speed."""

from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from contest import Contest
from machine import Limits
from tables import add_to_summary, both_precisions, print_table, two_digits
from workloads import DTYPES, Array, Shape, draw

Kind = Literal["full", "shared", "diag"]
KINDS: list[Kind] = ["full", "shared", "diag"]
FEW_ROWS = [1, 2, 8, 32, 50]


def contest_for(kind: Kind, d: int, classes: int, dtype: DTypeLike) -> tuple[Contest, Array]:
    """Sets up NumPy and Numba alone, since the other peers take minutes on the large models."""
    one = Shape(kind, 1, d, classes)
    shape = Shape(kind, int(np.clip(1e9 / one.flops, 400, 4e6 / d)), d, classes)
    rows = 2 * d * classes + 400 if kind == "full" else 20 * (d + classes)
    training = draw(shape, max(rows, 20 * classes), np.float64, seed=1)
    contest = Contest(shape, *training, dtype, shape.fit(*training))
    return contest, draw(shape, shape.n, dtype, seed=2)[0]


def _gain(contest: Contest, X: Array) -> float:
    if len(X) in FEW_ROWS:
        return contest.gain_on_one_thread("predict", X, contest.peers)
    (ours,), peers = contest.race("predict", X, budget=0.05)
    return min(peers.values()) / ours


def sweep(limits: Limits) -> None:
    rows, few, many, layouts = [], [], [], []
    for kind, d, classes in product(KINDS, (2, 33, 300), (2, 10, 300)):
        gains = [
            [_gain(contest, X[:count]) for count in (*FEW_ROWS, None)]
            for contest, X in (contest_for(kind, d, classes, dtype) for dtype in DTYPES)
        ]
        few += [gain for each in gains for gain in each[:-1]]
        many += [each[-1] for each in gains]
        rows.append([f"{kind}, d = {d}, K = {classes}", *map(both_precisions, *gains)])
    print_table(
        "Gain of predict over the fastest peer, float64 / float32",
        ["Rows", *map(str, FEW_ROWS), "Many"],
        rows,
    )
    for kind in KINDS:
        contest, X = contest_for(kind, 16, 10, np.float64)
        gains = [
            _gain(contest, each) for each in (np.asfortranarray(X), np.abs(X * 2).astype(np.uint16))
        ]
        many += gains
        layouts.append([f"{kind}, d = 16, K = 10", *map(two_digits, gains)])
    print_table("The same for other layouts", ["Many rows", "Fortran order", "uint16"], layouts)
    add_to_summary("`predict` on other sizes, 1 to 50 rows", "NumPy or Numba", few)
    add_to_summary("`predict` on other sizes, many rows", "NumPy or Numba", many)
