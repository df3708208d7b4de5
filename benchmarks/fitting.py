"""Times `fit` on large batches, beside scikit-learn and tuned NumPy."""

from functools import partial

import numpy as np

from libraries import sklearn_solvers
from machine import Limits, best_time
from numpy_baseline import tuned_fit
from tables import add_to_summary, as_gain, milliseconds, print_table
from workloads import DTYPES, SHAPES, draw


def fit(limits: Limits) -> None:
    results = []
    for shape in SHAPES:
        for dtype in DTYPES:
            X, y = draw(shape, shape.n, dtype, seed=2)
            posteriors = shape.fit(X, y).predict_proba(X[:1000])
            heats = []
            for estimator in sklearn_solvers(shape):
                heats.append((best_time(partial(estimator.fit, X, y), 0, 1), estimator))
                np.testing.assert_allclose(
                    estimator.predict_proba(X[:1000]),
                    posteriors,
                    atol=1e-7 if dtype == np.float64 else 2e-2,
                )
            fastest = min(heats, key=lambda heat: heat[0])[1]
            settings = [
                partial(tuned_fit, X, y, by_class, shape.kind) for by_class in (False, True)
            ]
            covariances = shape.fit(X, y).covariances
            roots = (
                np.sqrt(covariances) if shape.kind == "diag" else np.linalg.cholesky(covariances)
            )
            np.testing.assert_allclose(settings[0](), roots, atol=1e-3)
            calls = [partial(each.fit, X, y) for each in (shape, fastest)]
            calls.append(min(settings, key=lambda call: best_time(call, 0, 2)))
            rounds = [[best_time(call, 0.3, 2) for call in calls] for _ in range(2)]
            limits.measure()
            results.append((shape, np.dtype(dtype), *np.min(rounds, axis=0)))
    rows = []
    for shape, dtype, ours, theirs, tuned in results:
        limit = shape.fit_limit(limits, dtype)
        rows.append(
            [
                shape,
                dtype,
                milliseconds(ours),
                milliseconds(theirs),
                milliseconds(tuned),
                as_gain(min(theirs, tuned) / ours),
                f"{limit / ours:.0%}",
            ]
        )
    print_table(
        "fit, in milliseconds",
        ["Shape (n, d, K)", "dtype", "fastbayes", "scikit-learn", "NumPy", "Gain", "Of limit"],
        rows,
    )
    print(f"\n{limits}")
    add_to_summary("`fit`", "Tuned NumPy", [tuned / ours for *_, ours, _, tuned in results])
    add_to_summary("`fit`", "scikit-learn", [theirs / ours for *_, ours, theirs, _ in results])
