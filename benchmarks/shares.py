"""Measures how near fastbayes comes to the limit on small models, where that is hardest."""

from functools import partial

import numpy as np

from machine import Limits, best_time
from tables import print_table
from workloads import DTYPES, SHAPES, draw, training_rows


def shares(limits: Limits) -> None:
    results = []
    for shape in (shape for shape in SHAPES if shape.d <= 32):
        for dtype in DTYPES:
            X, y = draw(shape, shape.n, dtype, seed=2)
            model = shape.fit(*training_rows(shape, dtype))
            calls = partial(model.predict, X), partial(shape.fit, X, y)
            times = np.min([[best_time(call, 0.3) for call in calls] for _ in range(2)], axis=0)
            limits.measure()
            results.append((shape, X.dtype, *times))
    rows = [
        [
            shape,
            dtype,
            f"{shape.predict_limit(limits, dtype) / predicting:.0%}",
            f"{shape.fit_limit(limits, dtype) / fitting:.0%}",
        ]
        for shape, dtype, predicting, fitting in results
    ]
    print_table("Share of the limit", ["Shape (n, d, K)", "dtype", "predict", "fit"], rows)
    print(f"\n{limits}")
