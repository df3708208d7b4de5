"""Raw tables, with text and gaps, beside CatBoost: the quality of decisions, and their speed."""

import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.model_selection import StratifiedKFold

import fastbayes as fb
from machine import Limits, best_times_in_turn
from quality import NO_DATA, calibration
from real_data import folder, measures
from tables import add_to_summary, as_gain, milliseconds, print_table, two_digits
from workloads import Array

REJECT_COST = 0.3
BULK_ROWS = 100_000
RECORDS = 50


@dataclass(frozen=True)
class RawTable:
    X: pd.DataFrame
    y: Array
    is_first_half: Array
    costly: str

    @classmethod
    def load(cls, path: Path, costly: str) -> "RawTable":
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        X = frame.drop(columns=["label", "split"])
        return cls(X, frame.label.to_numpy(str), (frame.split == "train").to_numpy(), costly)

    @property
    def categories(self) -> list[str]:
        return list(self.X.select_dtypes(exclude="number"))

    def for_catboost(self, rows: pd.DataFrame) -> pd.DataFrame:
        """It takes no NaN in a category."""
        return rows.fillna(dict.fromkeys(self.categories, ""))

    def measures(self, posteriors: Array, rows: Array) -> Array:
        """One row's worth is added, so that a table without errors has a ratio."""
        found = measures(posteriors, self.y[rows], np.unique(self.y), [self.costly], REJECT_COST)
        return found + 1 / len(posteriors)


def _catboost(table: RawTable, rows: Array) -> CatBoostClassifier:
    return CatBoostClassifier(
        iterations=300,
        border_count=64,
        one_hot_max_size=10,
        max_ctr_complexity=2,
        verbose=False,
        allow_writing_files=False,
    ).fit(table.for_catboost(table.X.iloc[rows]), table.y[rows], cat_features=table.categories)


def _catboost_posteriors(
    table: RawTable, booster: CatBoostClassifier, train: Array, test: Array
) -> Array:
    """With a temperature and biases from three folds."""
    rows, y = table.for_catboost(table.X), table.y[train]
    out_of_fold = np.empty((len(train), len(booster.classes_)))
    for own, held in StratifiedKFold(3, shuffle=True, random_state=0).split(train, y):
        out_of_fold[held] = _catboost(table, train[own]).predict_proba(rows.iloc[train[held]])
    return calibration(out_of_fold, y)(booster.predict_proba(rows.iloc[test]))


def _bulk_times(table: RawTable, model: fb.Model, booster: CatBoostClassifier) -> list[float]:
    """For a row of a frame of text, and then of one of categoricals: ours, and CatBoost's."""
    picks = np.random.default_rng(0).integers(len(table.X), size=BULK_ROWS)
    expected = model.predict_proba(table.X)[picks]
    text = table.X.iloc[picks].reset_index(drop=True)
    times = []
    for dtype in (None, "category"):
        as_held = dict.fromkeys(table.categories if dtype else [], dtype)
        ours, theirs = text.astype(as_held), table.for_catboost(text).astype(as_held)
        np.testing.assert_array_equal(model.predict_proba(ours), expected)
        times += best_times_in_turn(
            partial(model.predict_proba, ours, threads=1),
            partial(booster.predict_proba, theirs, thread_count=1),
            rounds=4,
        )
    return [time / BULK_ROWS for time in times]


def _record_times(
    table: RawTable, model: fb.Model, booster: CatBoostClassifier, rows: Array
) -> list[float]:
    """Ours is a dict. CatBoost gets a list in the columns' order, which is its fastest form."""
    frame = table.X.iloc[rows[:RECORDS]]
    records, lists = frame.to_dict("records"), table.for_catboost(frame).to_numpy(object).tolist()
    np.testing.assert_allclose(
        list(map(model.predict_proba, records)), model.predict_proba(frame), atol=1e-9
    )
    times = best_times_in_turn(
        lambda: [model.predict_proba(record, threads=1) for record in records],
        lambda: [booster.predict_proba(values, thread_count=1) for values in lists],
    )
    return [time / RECORDS for time in times]


def _race(table: RawTable) -> tuple[Array, str, list[float]]:
    """Our measures over CatBoost's, the encodings that were chosen, and the second half's times."""
    ratios, encodings = [], []
    for is_training in (table.is_first_half, ~table.is_first_half):
        train, test = np.flatnonzero(is_training), np.flatnonzero(~is_training)
        model, booster = fb.tune(table.X.iloc[train], table.y[train]).model, _catboost(table, train)
        ours = table.measures(model.predict_proba(table.X.iloc[test]), test)
        ratios.append(
            ours / table.measures(_catboost_posteriors(table, booster, train, test), test)
        )
        encodings.append(model.encoding or "none")
    times = [*_bulk_times(table, model, booster), *_record_times(table, model, booster, train)]
    return np.sqrt(np.prod(ratios, axis=0)), ", ".join(dict.fromkeys(encodings)), times


def quality_and_speed(_: Limits) -> None:
    if not (place := folder()):
        return print(NO_DATA)
    catalogue = pd.read_csv(place / "tables" / "catalogue.csv")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        results = {
            name: _race(RawTable.load(place / "tables" / f"{name}.csv.gz", costly))
            for name, costly in zip(catalogue.name, catalogue.costly_class, strict=True)
        }
    rows = [
        [name, encodings, *(f"{x:.2f}" for x in ratios)]
        for name, (ratios, encodings, _) in results.items()
    ]
    means = np.exp(np.mean([np.log(ratios) for ratios, _, _ in results.values()], axis=0))
    rows.append(["Geometric mean", "", *(f"{x:.2f}" for x in means)])
    print_table("tune over CatBoost", ["Table", "Encoding", "Error", "Log-loss", "Cost"], rows)

    ours, theirs = (
        np.array([times for _, _, times in results.values()]).reshape(-1, 3, 2).transpose(2, 0, 1)
    )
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
    for form, each in zip(forms, gains.T, strict=True):
        add_to_summary(f"Posteriors of raw tables: {form.lower()}", "CatBoost, one thread", each)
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
