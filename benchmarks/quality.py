"""What decisions cost on real data, beside calibrated boosting; and the time that takes."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_predict

import fastbayes as fb
from machine import Limits, best_time
from real_data import COSTS, RealData, folder
from tables import as_gain, milliseconds, print_table
from workloads import Array

SEEDS = range(3)
NO_DATA = "\nSkipped: FASTBAYES_REFERENCE_DATA does not name the folder of data."
Posteriors = Callable[[Array], Array]


def _booster() -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(l2_regularization=1, early_stopping=False)


def _logs(posteriors: Array) -> Array:
    return np.log(np.maximum(posteriors, 1e-300))


def calibration(out_of_fold: Array, y: Array) -> Posteriors:
    """A map of posteriors, by the temperature and biases that suit these."""
    scores, truth = _logs(out_of_fold), (np.arange(len(y)), np.unique(y, return_inverse=True)[1])

    def adjusted(logs: Array, point: Array) -> Array:
        return logs * np.exp(point[0]) + point[1:]

    point = minimize(
        lambda point: point @ point / 2 - log_softmax(adjusted(scores, point), 1)[truth].sum(),
        np.zeros(1 + scores.shape[1]),
    ).x
    return lambda posteriors: softmax(adjusted(_logs(posteriors), point), 1)


def _boosting(X: Array, y: Array, groups: Array | None, seed: int) -> Posteriors:
    folds = StratifiedKFold(5, shuffle=True, random_state=seed) if groups is None else GroupKFold(5)
    calibrated = calibration(
        cross_val_predict(_booster(), X, y, groups=groups, cv=folds, method="predict_proba"), y
    )
    model = _booster().fit(X, y)
    return lambda rows: calibrated(model.predict_proba(rows))


METHODS: dict[str, Callable[[Array, Array, Array | None, int], Posteriors]] = {
    "fit": lambda X, y, *_: fb.fit(X, y).predict_proba,
    "tune": lambda X, y, groups, seed: fb.tune(X, y, groups=groups, seed=seed).model.predict_proba,
    "Boosting": _boosting,
}


def _measure(data: RealData, method: str, seed: int) -> Array:
    splits = data.splits(seed)
    posteriors = [
        METHODS[method](data.X[train], data.y[train], data.groups(train), seed)(data.X[test])
        for train, test in splits
    ]
    return data.measures(np.vstack(posteriors), np.concatenate([test for _, test in splits]))


def quality(_: Limits) -> None:
    if not (place := folder()):
        return print(NO_DATA)
    sets = [RealData.load(name, place) for name in COSTS]
    with warnings.catch_warnings(action="ignore", category=fb.FitWarning):
        # By set, method, seed and measure.
        results = np.array(
            [
                [[_measure(data, method, seed) for seed in SEEDS] for method in METHODS]
                for data in sets
            ]
        )
    rows = []
    for data, means in zip(sets, results.mean(axis=2), strict=True):
        cells = [f"{100 * error:.1f} / {loss:.3f} / {cost:.3f}" for error, loss, cost in means]
        wins = np.array(["error", "log-loss", "cost"])[means[2] < means[1]]
        rows.append([data.name, *cells, ", ".join(wins) or "-"])
    ratios = np.exp(np.log(results / results[:, -1:]).mean(axis=0)).mean(axis=1)
    rows.append(["Over boosting", *(" / ".join(f"{x:.2f}" for x in each) for each in ratios), ""])
    return print_table(
        "Error in % / log-loss / mean cost", ["Data", *METHODS, "Boosting wins"], rows
    )


def tuning_time(_: Limits) -> None:
    if not (place := folder()):
        return print(NO_DATA)
    data = RealData.load("letter", place)
    ((train, test),) = data.splits(0)
    X, y, new = data.X[train], data.y[train], data.X[test]
    booster, model = _booster().fit(X, y), fb.tune(X, y).model
    for each in (booster, model):
        assert np.mean(each.predict(new) == data.y[test]) > 0.95
    races = {
        "tune, and one fit": (partial(fb.tune, X, y), partial(booster.fit, X, y)),
        "predict": (partial(model.predict, new), partial(booster.predict, new)),
    }
    rows = []
    for name, calls in races.items():
        ours, theirs = np.min(
            [[best_time(call, 0.5, 1) for call in calls] for _ in range(2)], axis=0
        )
        rows.append([name, milliseconds(ours), milliseconds(theirs), as_gain(theirs / ours)])
    return print_table("Letter, in milliseconds", ["Work", "fastbayes", "Boosting", "Gain"], rows)
