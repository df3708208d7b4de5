"""Times decisions with and without the shortcut, where it should gain most and where least."""

from functools import partial
from itertools import product

import numpy as np
from sklearn.datasets import load_digits

import fastbayes as fb
from contest import without_shortcut
from machine import Limits, best_times_in_turn
from tables import as_gain, milliseconds, print_table
from workloads import DTYPES, SHAPES, Array, Shape, draw, training_rows


def _cases() -> dict[str, tuple[fb.Model, Array]]:
    rng = np.random.default_rng(0)
    X, y = load_digits(return_X_y=True)
    X = X[:, X.std(axis=0) > 0]
    digits = fb.fit(X, y, shrinkage="auto"), rng.permutation(np.tile(X, (56, 1)))

    means, y = rng.normal(size=(50, 128)), np.arange(60_000) % 50
    separated = (
        fb.fit(means[y] + rng.normal(size=(len(y), 128)), y),
        means[rng.permutation(y)] + rng.normal(size=(len(y), 128)),
    )

    shape = SHAPES[2]
    model, twice = shape.fit(*training_rows(shape, np.float64)), np.arange(10) // 2
    twins = fb.Model(
        model.means[twice] + 1e-9 * rng.normal(size=model.means.shape), model.covariances[twice]
    )
    ties = twins, draw(shape, shape.n, np.float64, seed=2)[0]
    return {"digits": digits, "separated classes": separated, "nothing but near ties": ties}


def shortcuts(limits: Limits) -> None:
    results = []
    for name, (model, X) in _cases().items():
        dense = without_shortcut(model)
        np.testing.assert_array_equal(model.predict(X), dense.predict(X))
        times = best_times_in_turn(partial(dense.predict, X), partial(model.predict, X))
        results.append((name, Shape("full", *X.shape, len(model.classes)), *times))
        limits.measure()
    print_table(
        "The shortcut, for float64 predict, in milliseconds",
        ["Data", "Shape (n, d, K)", "Dense", "With shortcut", "Gain", "Over the dense limit"],
        [
            [
                name,
                shape,
                milliseconds(dense),
                milliseconds(ours),
                as_gain(dense / ours),
                as_gain(limits.seconds(shape.flops, 0) / ours),
            ]
            for name, shape, dense, ours in results
        ],
    )
    print(f"\n{limits}")
    _least_gain()


def _least_gain() -> None:
    """Prints the least gain among models near the size at which a shortcut starts to pay."""
    gains = {}
    sizes = [("full", 20, 2), ("full", 32, 3), ("full", 32, 10), ("full", 64, 3), ("diag", 64, 12)]
    for (kind, d, classes), dtype, order in product(sizes, DTYPES, "CF"):
        shape = Shape(kind, 4_000_000 // d, d, classes)
        rows, y = draw(shape, shape.n, np.float64, seed=2)
        apart = rows + np.random.default_rng(0).normal(size=(classes, d))[y]
        X, model = np.asarray(apart, dtype, order), shape.fit(apart, y)
        for query in ("predict", "nearest"):
            calls = [partial(getattr(each, query), X) for each in (without_shortcut(model), model)]
            np.testing.assert_equal(*(call() for call in calls))
            dense, ours = best_times_in_turn(*calls)
            gains[f"`{query}`, {shape}, {X.dtype}, {order} order"] = dense / ours
    least = min(gains, key=gains.__getitem__)
    print(
        f"\nAmong {len(gains)} cases of small models, the shortcut's least gain is "
        f"{gains[least]:.2f}× ({least})."
    )


def threads(_: Limits) -> None:
    gains = []
    for shape in (shape for shape in SHAPES if shape.flops >= 150 * shape.n * shape.d):
        X = draw(shape, shape.n, np.float64, seed=2)[0]
        dense = without_shortcut(shape.fit(*training_rows(shape, np.float64)))
        one, two = best_times_in_turn(*(partial(dense.predict, X, threads=n) for n in (1, 2)))
        gains.append(one / two)
    print(
        "\nOn the shapes whose time goes to arithmetic, two threads are "
        f"{min(gains):.1f} to {max(gains):.1f} times as fast as one."
    )
