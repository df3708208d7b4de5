"""Times what a service sends: a few rows at a time, on one thread, in various forms."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import fastbayes as fb
from jobs import numpy_least_risk
from latency import run_cpp
from machine import Limits, short_times_in_turn
from numpy_baseline import BLAS, Parameters, log_densities
from sweep import KINDS, contest_for
from tables import add_to_summary, as_gain, both_precisions, print_table, two_digits
from workloads import DTYPES, Array, Shape, draw, training_rows

ROWS = [1, 2, 8, 32, 100, 256]
SIZES = [(14, 6), (14, 900), (64, 30), (128, 900), (384, 100), (768, 6), (768, 900)]
# A full covariance for each of the most classes would pass the limit on a model's size.
MODELS = [(kind, *size) for kind in KINDS for size in SIZES if (kind, *size) != ("full", 768, 900)]
Decide = Callable[[Array], Array]


def _rules(d: int, classes: int) -> Iterator[tuple[str, fb.Rule, Decide]]:
    """Yields a mixture with a loss and a rule for outliers, each with its NumPy equivalent."""
    training, labels = training_rows(Shape("full", 1, d, classes), np.float64)
    mixture = fb.fit(training, labels, components=4).with_calibration(2)
    costs = np.random.default_rng(3).uniform(0.5, 2, (classes + 1, classes))
    np.fill_diagonal(costs, 0)
    loss = fb.Loss(costs, rows="action")
    yield "`decide` with a mixture", fb.Rule(mixture, loss), numpy_least_risk(mixture, costs)

    model = fb.fit(training, labels)
    limit, p = fb.outlier_distance(model, training, 0.1), Parameters.of(model, np.float64)
    densities = log_densities(p)

    def decide(rows: Array) -> Array:
        values = densities(rows)
        is_outlier = (p.log_peaks - values).min(axis=1) > limit**2 / 2
        return np.where(is_outlier, classes, (values + p.log_priors).argmax(axis=1))

    yield "`decide` with outliers", fb.Rule(model, outlier_distance=limit), decide


def against_numpy(_: Limits) -> None:
    table, gains = [], defaultdict(list)
    for kind, d, classes in MODELS:
        cells = []
        for dtype in DTYPES:
            contest, X = contest_for(kind, d, classes, dtype)
            for query, count in product(("predict", "predict_proba", "decide"), ROWS):
                gains[f"`{query}`"].append(contest.gain_on_one_thread(query, X[:count], ["NumPy"]))
            cells.append(gains["`predict`"][-len(ROWS) :])
        table.append([f"{kind}, d = {d}, K = {classes}", *map(both_precisions, *cells)])
    for d, classes in [(14, 6), (64, 30)]:
        X = draw(Shape("full", 1, d, classes), max(ROWS), np.float64, seed=2)[0]
        for (name, rule, peer), count in product(_rules(d, classes), ROWS):
            calls = partial(rule.decide_index, X[:count], threads=1), partial(peer, X[:count])
            np.testing.assert_array_equal(*(call() for call in calls))
            with BLAS.limit(limits=1):
                ours, theirs = short_times_in_turn(*calls)
            gains[name].append(theirs / ours)
    print_table(
        "Gain of predict over NumPy on one thread, float64 / float32",
        ["Rows", *map(str, ROWS)],
        table,
    )
    for name, own in gains.items():
        add_to_summary(f"{name} on 1 to 256 rows", "NumPy, one thread", own)


def _batch_over_single_rows(call: Decide, X: Array) -> float:
    singles = [X[row : row + 1] for row in range(len(X))]
    together, apart = short_times_in_turn(partial(call, X), lambda: list(map(call, singles)))
    return together / apart


def against_single_rows(_: Limits) -> None:
    counts = [2, 3, 4, 8, 12, 16, 32, 50]
    worst = np.zeros(len(counts))
    for (kind, d, classes), dtype in product(MODELS, DTYPES):
        # The largest models wait for memory, which any batch reads only once.
        if classes * d * (d if kind == "full" else 1) > 1e6:
            continue
        contest, X = contest_for(kind, d, classes, dtype)
        for query in ("predict", "predict_proba", "decide"):
            call = partial(contest.ours[query], threads=1)
            worst = np.maximum(worst, [_batch_over_single_rows(call, X[:n]) for n in counts])
    from_cpp = run_cpp("few_rows", *counts)
    print_table(
        "A batch's time over that of its rows one at a time, for the worst model",
        ["Rows", *map(str, counts)],
        [
            [name, *map(two_digits, ratios)]
            for name, ratios in zip(("Python", "C++", "C"), (worst, *from_cpp), strict=True)
        ],
    )


def _forms(shape: Shape) -> dict[str, Callable[[], object]]:
    rows, labels = training_rows(shape, np.float64)
    frame = pd.DataFrame(rows).add_prefix("x")
    model = shape.fit(frame, labels)
    rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.3))
    x, record, priors, costs = rows[0], frame.iloc[0].to_dict(), model.priors, rule.loss.matrix
    first, mixed = frame[:1], pd.DataFrame([{"id": "text", **record}])
    from_file = pd.read_csv(io.StringIO(first.to_csv(index=False)))
    for each in (record, first, mixed, from_file):
        np.testing.assert_allclose(np.ravel(model.predict_proba(each)), model.predict_proba(x))
    return {
        "`predict(x)`": lambda: model.predict(x),
        "`threads=1`": lambda: model.predict(x, threads=1),
        "`top(x, 3)`": lambda: model.top(x, 3),
        "`least_risk`": lambda: rule.least_risk(x),
        "`priors=`": lambda: model.predict(x, priors=priors),
        "`costs=`": lambda: rule.decide(x, costs=costs),
        "A dict": lambda: model.predict(record),
        "A slice of a pandas frame": lambda: model.predict(first),
        "A frame with a column of text": lambda: model.predict(mixed),
        "A frame from `read_csv`": lambda: model.predict(from_file),
    }


def forms_of_one_row(_: Limits) -> None:
    columns = []
    for kind in ("full", "shared"):
        forms = _forms(Shape(kind, 1, 16, 10))
        times = short_times_in_turn(*forms.values(), rounds=100)
        columns.append([f"{two_digits(time * 1e6)} ({as_gain(time / times[0])})" for time in times])
    print_table(
        "One row from Python, d = 16, K = 10, in microseconds (over the plain call)",
        ["", "full", "shared"],
        zip(forms, *columns, strict=True),
    )
