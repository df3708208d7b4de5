"""Measures the quality and time of `tune` on real data, beside calibrated peers."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from timeit import timeit

import numpy as np
import pandas as pd

import fastbayes as fb
import peers
from machine import Limits, best_time
from real_data import NO_DATA, RealData, folder, nine_sets, raw_tables
from tables import print_table, two_digits
from workloads import Array

METHODS: dict[str, Callable[[pd.DataFrame, Array, Array | None], peers.Posteriors]] = {
    "tune": lambda X, y, groups: fb.tune(X, y, groups=groups).model.predict_proba,
    "CatBoost": peers.catboost,
    "LightGBM": peers.stopped_lightgbm,
    "RBF SVM": peers.rbf_svm,
    "Logistic": peers.logistic_regression,
}
OURS, CATBOOST = 0, 1
FAR_TOO_SURE = 1e-6
# The threads of whatever ran before spin for a while before they sleep.
PAUSE = 0.12


@dataclass(frozen=True)
class Outcome:
    """Holds the results of one method on one data set."""

    # Both arrays have a line of error, log-loss and cost for each round. `padded` has one row's
    # worth added, so that a table without errors has a ratio.
    measures: Array
    padded: Array
    rows_far_too_sure: int
    seconds_to_train: float
    seconds_for_a_row: float


def _outcome(data: RealData, method: str) -> Outcome:
    measures, padded, far_too_sure, training, predicting = [], [], 0, [], []
    for splits in data.rounds:
        parts = []
        for train, test in splits:
            X, new = data.X.iloc[train], data.X.iloc[test]
            time.sleep(PAUSE)
            start = time.perf_counter()
            predict = METHODS[method](X, data.y[train], data.groups_of(train))
            training.append(time.perf_counter() - start)
            parts.append(predict(new))
            predicting.append(best_time(partial(predict, new), 0.05, 1) / len(test))
        posteriors, rows = np.vstack(parts), np.concatenate([test for _, test in splits])
        measures.append(data.measures(posteriors, rows))
        padded.append(measures[-1] + 1 / len(rows))
        far_too_sure += np.count_nonzero(data.of_true_class(posteriors, rows) < FAR_TOO_SURE)
    times = float(np.mean(training)), float(np.mean(predicting))
    return Outcome(np.array(measures), np.array(padded), int(far_too_sure), *times)


def _seconds_of_one_catboost_fit(data: RealData) -> float:
    time.sleep(PAUSE)
    trains = [splits[0][0] for splits in data.rounds]
    fits = [partial(peers.one_catboost_fit, data.X.iloc[rows], data.y[rows]) for rows in trains]
    return float(np.mean([timeit(fit, number=1) for fit in fits]))


def _over_catboost(outcomes: list[Outcome], method: int) -> Array:
    """Returns the logarithms of the method's error, log-loss and cost over CatBoost's."""
    return np.log(outcomes[method].padded / outcomes[CATBOOST].padded).mean(axis=0)


def _ratios(logs: Array) -> list[str]:
    return [f"{ratio:.2f}" for ratio in np.exp(logs)]


def _times(outcome: Outcome) -> str:
    return f"{two_digits(outcome.seconds_to_train)} / {two_digits(1e6 * outcome.seconds_for_a_row)}"


def _print_summary(title: str, results: list[list[Outcome]]) -> None:
    rows = []
    for place, method in enumerate(METHODS):
        times = [
            np.median(
                [getattr(each[place], name) / getattr(each[CATBOOST], name) for each in results]
            )
            for name in ("seconds_to_train", "seconds_for_a_row")
        ]
        logs = np.mean([_over_catboost(each, place) for each in results], axis=0)
        far_too_sure = sum(each[place].rows_far_too_sure for each in results)
        rows.append([method, *_ratios(logs), *map(two_digits, times), far_too_sure])
    header = [
        "Method",
        "Error",
        "Log-loss",
        "Cost",
        "Time to train",
        "To predict",
        "Rows under 1e-6",
    ]
    print_table(f"{title}, over CatBoost", header, rows)


def _print_details(sets: list[RealData], results: list[list[Outcome]], one_fit: Array) -> None:
    over, absolute, times = [], [], []
    for data, outcomes, seconds in zip(sets, results, one_fit, strict=True):
        means = [each.measures.mean(axis=0) for each in outcomes]
        best = list(METHODS)[int(np.argmin([loss for _, loss, _ in means]))]
        share = two_digits(outcomes[OURS].seconds_to_train / seconds)
        over.append([data.name, *_ratios(_over_catboost(outcomes, OURS)), share, best])
        absolute.append(
            [
                data.name,
                *(f"{100 * error:.1f} / {loss:.3f} / {cost:.3f}" for error, loss, cost in means),
            ]
        )
        times.append([data.name, *map(_times, outcomes)])
    header = ["Data", "Error", "Log-loss", "Cost", "Time over one fit", "Least log-loss of all"]
    print_table("tune over CatBoost", header, over)
    print_table("Error in % / log-loss / mean cost", ["Data", *METHODS], absolute)
    print_table("Seconds to train / microseconds to predict a row", ["Data", *METHODS], times)


def quality(_: Limits) -> None:
    if not (place := folder()):
        return print(NO_DATA)
    tables, others = raw_tables(place), nine_sets(place)
    results, one_fit = [], []
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for data in tables + others:
            results.append([_outcome(data, method) for method in METHODS])
            one_fit.append(_seconds_of_one_catboost_fit(data))
    _print_summary("The 18 raw tables", results[: len(tables)])
    shares = np.array([each[OURS].seconds_to_train for each in results]) / one_fit
    median = two_digits(np.median(shares[: len(tables)]))
    print(
        f"\nOn the median table, all of `tune` takes {median} "
        "times as long as one fit of CatBoost, without its calibration."
    )
    _print_summary("The nine numeric sets", results[len(tables) :])
    return _print_details(tables + others, results, np.array(one_fit))
