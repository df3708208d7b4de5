"""Times `predict` and the other queries on large batches, beside all the peers."""

import numpy as np
from matplotlib.figure import Figure

from contest import PEERS, Contest, without_shortcut
from machine import BUILD, Limits
from tables import add_to_summary, as_gain, milliseconds, print_table
from workloads import DTYPES, SHAPES, draw, training_rows

OTHER_QUERIES = ["predict_proba", "log_density", "decide"]


def _draw_chart(names: list[str], dense: list[float], ours: list[float]) -> None:
    figure = Figure(figsize=(8, 6), layout="constrained")
    ax = figure.subplots()
    ax.barh(names, dense, -0.4, align="edge", label="dense")
    ax.barh(names, ours, 0.4, align="edge", label="default, with the shortcut where it applies")
    ax.axvline(1, color="0.2", linewidth=1)
    ax.invert_yaxis()
    ax.set_xlabel("speed of predict over the fastest peer's")
    figure.legend(loc="outside upper right", ncols=2)
    BUILD.mkdir(parents=True, exist_ok=True)
    figure.savefig(BUILD / "predict.png", dpi=90)


def predict(limits: Limits) -> None:
    results = []
    for shape in SHAPES:
        for dtype in DTYPES:
            X = draw(shape, shape.n, dtype, seed=2)[0]
            contest = Contest(shape, *training_rows(shape, dtype), dtype)
            dense_predict = without_shortcut(contest.model).predict
            np.testing.assert_array_equal(dense_predict(X), contest.model.predict(X))
            ours, peers = contest.race("predict", X, dense_predict, budget=0.4)
            limits.measure()
            results.append((shape, np.dtype(dtype), *ours, peers))

    times, ratios, gains, dense_gains = [], [], [], []
    for shape, dtype, ours, dense, peers in results:
        limit = shape.predict_limit(limits, dtype)
        gains.append(min(peers.values()) / ours)
        dense_gains.append(min(peers.values()) / dense)
        times.append([shape, dtype, *map(milliseconds, (ours, dense, *map(peers.get, PEERS)))])
        ratios.append(
            [
                shape,
                dtype,
                as_gain(gains[-1]),
                f"{limit / ours:.0%}",
                as_gain(dense_gains[-1]),
                f"{limit / dense:.0%}",
            ]
        )
    print_table(
        "predict, in milliseconds",
        ["Shape (n, d, K)", "dtype", "fastbayes", "Dense", *PEERS],
        times,
    )
    print_table(
        "predict, against the fastest peer and the limit",
        ["Shape (n, d, K)", "dtype", "Gain", "Of limit", "Dense gain", "Dense, of limit"],
        ratios,
    )
    print(f"\n{limits}")
    add_to_summary("`predict` on large batches", "The fastest of five peers", gains)
    add_to_summary("The same, without the shortcut", "The fastest of five peers", dense_gains)
    _draw_chart([f"{shape} {dtype}" for shape, dtype, *_ in results], dense_gains, gains)


def other_queries(limits: Limits) -> None:
    rows = []
    ratios: dict[str, list[float]] = {query: [] for query in OTHER_QUERIES}
    for shape in SHAPES:
        for dtype in DTYPES:
            X = draw(shape, shape.n, dtype, seed=2)[0]
            contest = Contest(shape, *training_rows(shape, dtype), dtype)
            rows.append([str(shape), np.dtype(dtype).name])
            for query in OTHER_QUERIES:
                (ours,), peers = contest.race(query, X, budget=0.1)
                ratios[query].append(min(peers.values()) / ours)
                rows[-1].append(f"{milliseconds(ours)} ({as_gain(ratios[query][-1])})")
    print_table(
        "Other queries, in milliseconds (gain over the fastest peer)",
        ["Shape (n, d, K)", "dtype", *OTHER_QUERIES],
        rows,
    )
    for query in OTHER_QUERIES:
        add_to_summary(f"`{query}` on large batches", "The fastest peer", ratios[query])
