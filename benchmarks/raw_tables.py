"""Times models of raw tables, with text and gaps, beside CatBoost's."""

import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier

import fastbayes as fb
from machine import Limits, best_times_in_turn
from peers import categories_of, for_catboost, one_catboost_fit
from real_data import NO_DATA, RealData, folder, raw_tables
from tables import as_gain, milliseconds, print_table, two_digits
from workloads import Array

BULK_ROWS = 100_000
RECORDS = 50


def _bulk_times(table: RealData, model: fb.Model, booster: CatBoostClassifier) -> list[float]:
    """Returns our time and CatBoost's for a row, on a frame of text and then of categoricals."""
    picks = np.random.default_rng(0).integers(len(table.X), size=BULK_ROWS)
    expected = model.predict_proba(table.X)[picks]
    text = table.X.iloc[picks].reset_index(drop=True)
    times = []
    for dtype in (None, "category"):
        as_held = dict.fromkeys(categories_of(table.X) if dtype else [], dtype)
        ours, theirs = text.astype(as_held), for_catboost(text).astype(as_held)
        np.testing.assert_array_equal(model.predict_proba(ours), expected)
        times += best_times_in_turn(
            partial(model.predict_proba, ours, threads=1),
            partial(booster.predict_proba, theirs, thread_count=1),
            rounds=4,
        )
    return [time / BULK_ROWS for time in times]


def _record_times(
    table: RealData, model: fb.Model, booster: CatBoostClassifier, rows: Array
) -> list[float]:
    """Times one record: a dict for fastbayes, and for CatBoost a list, its fastest form."""
    frame = table.X.iloc[rows[:RECORDS]]
    records, lists = frame.to_dict("records"), for_catboost(frame).to_numpy(object).tolist()
    np.testing.assert_allclose(
        list(map(model.predict_proba, records)), model.predict_proba(frame), atol=1e-9
    )
    times = best_times_in_turn(
        lambda: [model.predict_proba(record, threads=1) for record in records],
        lambda: [booster.predict_proba(values, thread_count=1) for values in lists],
    )
    return [time / RECORDS for time in times]


def _race(table: RealData) -> list[float]:
    train, _ = table.rounds[-1][0]
    X, y = table.X.iloc[train], table.y[train]
    model, booster = fb.tune(X, y).model, one_catboost_fit(X, y)
    return [*_bulk_times(table, model, booster), *_record_times(table, model, booster, train)]


def speed(_: Limits) -> None:
    if not (place := folder()):
        return print(NO_DATA)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        results = {table.name: _race(table) for table in raw_tables(place)}
    ours, theirs = np.reshape(list(results.values()), (-1, 3, 2)).transpose(2, 0, 1)
    gains = theirs / ours
    rows = [
        [
            name,
            *(
                f"{two_digits(time * 1e6)} ({as_gain(gain)})"
                for time, gain in zip(*pair, strict=True)
            ),
        ]
        for name, *pair in zip(results, ours, gains, strict=True)
    ]
    rows.append(["Geometric mean", *(as_gain(geometric_mean(each)) for each in gains.T)])
    forms = ["A frame of text", "A frame of categoricals", "One record"]
    return print_table(
        "Microseconds for a row, and the gain over CatBoost", ["Table", *forms], rows
    )


def _made_up_table(rows: int, levels: int) -> tuple[pd.DataFrame, Array]:
    rng = np.random.default_rng(0)
    y, codes = rng.integers(2, size=rows), rng.integers(levels // 2, size=(4, rows))
    amounts = {f"amount{j}": np.exp(rng.normal(y * 0.3)) for j in range(8)}
    # Each class prefers its own half of the levels.
    places = 2 * codes + (rng.random((4, rows)) < 0.3 + 0.4 * y)
    names = np.array([f"level {place}" for place in range(levels)])
    return pd.DataFrame(amounts | {f"kind{j}": names[own] for j, own in enumerate(places)}), y


def growth(_: Limits) -> None:
    sizes = [(100_000, 500), (1_000_000, 500), (1_000_000, 5_000), (1_000_000, 50_000)]
    calls = []
    for rows, levels in sizes:
        X, y = _made_up_table(rows, levels)
        fit = partial(fb.fit, X, y, encoding="curves", threads=1)
        predict = partial(fit().predict, X, threads=1)
        assert np.mean(predict() == y) > 0.75
        calls += [fit, predict]
    times = np.reshape(best_times_in_turn(*calls, rounds=4), (len(sizes), 2))
    lines = [
        [f"{rows:,}", f"{levels:,}", *map(milliseconds, own)]
        for (rows, levels), own in zip(sizes, times, strict=True)
    ]
    print_table("Milliseconds on one thread", ["Rows", "Levels", "fit", "predict"], lines)
