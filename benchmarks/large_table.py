"""Measures `tune` on a million made-up rows, beside LightGBM and a search of all the rows."""

import time
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np
from lightgbm import LGBMClassifier

import fastbayes as fb
from fastbayes._selection import stages
from machine import Limits
from memory import peak_growth
from tables import print_table, two_digits
from workloads import Array

ROWS, HELD_OUT_ROWS, FEATURES = 1_000_000, 200_000, 20


def _clusters(classes: int, rows: int) -> tuple[Array, Array]:
    """Each class is three Gaussian clusters, which have covariances of their own."""
    rng = np.random.default_rng(0)
    X, cluster = rng.normal(size=(rows, FEATURES)), rng.integers(3 * classes, size=rows)
    for own in range(3 * classes):
        root = np.eye(FEATURES) + rng.normal(size=(FEATURES, FEATURES)) / 30
        X[cluster == own] = X[cluster == own] @ root + rng.normal(size=FEATURES) / 2
    return X, cluster % classes


def _network(rows: int) -> tuple[Array, Array]:
    """The rows have no clusters at all, and a small random neural network labels them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, FEATURES))
    log_odds = np.tanh(X @ rng.normal(size=(FEATURES, 30)) / 3) @ rng.normal(size=30)
    return X, (1.5 * log_odds > rng.logistic(size=rows)).astype(int)


def _race(X: Array, y: Array) -> list[str]:
    (X, new), (y, truth) = np.split(X, [ROWS]), np.split(y, [ROWS])

    def measured(train: Callable[[], fb.Model | LGBMClassifier]) -> str:
        start = time.perf_counter()
        model, memory = peak_growth(train)
        seconds = time.perf_counter() - start
        loss = -np.log(model.predict_proba(new)[np.arange(len(new)), truth]).mean()
        return f"{two_digits(seconds)} / {two_digits(memory / X.nbytes)} / {loss:.4f}"

    cells = [measured(lambda: fb.tune(X, y).model)]
    cells.append(measured(partial(LGBMClassifier(force_col_wise=True, verbose=-1).fit, X, y)))
    with patch.object(stages, "_MOST_WHOLE_ROWS", ROWS):
        return [
            *cells,
            measured(lambda: fb.tune(X, y, cv=np.where(np.arange(ROWS) % 5, -1, 0)).model),
        ]


def large_table(_: Limits) -> None:
    makers = {
        "Clusters, 2 classes": partial(_clusters, 2),
        "Clusters, 5 classes": partial(_clusters, 5),
        "A network, 2 classes": _network,
    }
    rows = [[name, *_race(*make(ROWS + HELD_OUT_ROWS))] for name, make in makers.items()]
    header = ["Data", "tune", "LightGBM", "tune, without samples"]
    print_table("Seconds / extra memory over that of the rows / held-out log-loss", header, rows)
