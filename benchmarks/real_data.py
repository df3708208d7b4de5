"""Loads 18 raw tables and nine numeric sets, each with its held-out rows and its costs."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import StratifiedKFold, train_test_split

from workloads import Array

NO_DATA = "\nSkipped: FASTBAYES_REFERENCE_DATA does not name the folder of data."
# Each numeric set lists the classes whose errors cost 5 and not 1, and the cost of rejecting.
COSTS = {
    "german": (["bad"], 0.5),
    "default": (["Yes"], 0.3),
    "vehicle": (["bus", "van"], 0.3),
    "vowel": (["1", "2", "3"], 0.5),
    "letter": (list("AEIOU"), 0.3),
    "cancer": (["malignant"], 0.3),
    "digits": (["8", "9"], 0.3),
    "spam": (["nonspam"], 0.3),
    "ionosphere": (["bad"], 0.3),
}
REJECT_COST_OF_TABLES = 0.3
VOWELS_OF_A_SPEAKER = 66

# A round is a list of pairs of training and held-out rows. All its held-out rows are measured
# together.
Round = list[tuple[Array, Array]]


def folder() -> Path | None:
    named = os.environ.get("FASTBAYES_REFERENCE_DATA")
    return Path(named) if named else None


@dataclass(frozen=True)
class RealData:
    name: str
    X: pd.DataFrame
    y: Array
    rounds: list[Round]
    costly: list[str]
    reject_cost: float

    def groups_of(self, train: Array) -> Array | None:
        return np.arange(len(train)) // VOWELS_OF_A_SPEAKER if self.name == "vowel" else None

    def _truth(self, rows: Array) -> Array:
        return np.searchsorted(np.unique(self.y), self.y[rows])

    def of_true_class(self, posteriors: Array, rows: Array) -> Array:
        return posteriors[np.arange(len(rows)), self._truth(rows)]

    def measures(self, posteriors: Array, rows: Array) -> Array:
        """Returns the error, log-loss and mean cost, worked out in plain NumPy."""
        classes, truth = np.unique(self.y), self._truth(rows)
        errors = (1 - np.eye(len(classes))) * np.where(np.isin(classes, self.costly), 5, 1)
        loss = np.vstack([errors, np.full(len(classes), self.reject_cost)])
        own = np.maximum(self.of_true_class(posteriors, rows), 1e-15)
        paid = loss[(posteriors @ loss.T).argmin(axis=1), truth]
        return np.array(
            [np.mean(posteriors.argmax(axis=1) != truth), -np.log(own).mean(), paid.mean()]
        )


def _read(path: Path) -> tuple[pd.DataFrame, Array, Round]:
    """Returns the rows, the labels and the file's own split, which is empty if it has none."""
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    X, y = (
        frame.drop(columns=["label", "split"], errors="ignore"),
        frame.label.to_numpy().astype(str),
    )
    if "split" not in frame:
        return X, y, []
    return X, y, [(np.flatnonzero(frame.split == "train"), np.flatnonzero(frame.split != "train"))]


def raw_tables(place: Path) -> list[RealData]:
    """Each half of a table is trained on in turn."""
    catalogue = pd.read_csv(place / "tables" / "catalogue.csv")
    tables = []
    for name, costly in zip(catalogue.name, catalogue.costly_class, strict=True):
        X, y, ((first, second),) = _read(place / "tables" / f"{name}.csv.gz")
        rounds = [[(first, second)], [(second, first)]]
        tables.append(RealData(name, X, y, rounds, [costly], REJECT_COST_OF_TABLES))
    return tables


def _numeric_set(name: str, place: Path) -> RealData:
    splits: Round = []
    if name in ("cancer", "digits"):
        bunch = load_breast_cancer() if name == "cancer" else load_digits()
        X = pd.DataFrame(bunch.data, columns=bunch.feature_names)
        y = bunch.target_names[bunch.target].astype(str)
    else:
        X, y, splits = _read(place / f"{name}.csv{'.gz' * (name in ('letter', 'spam'))}")
    if not splits and name in ("default", "digits", "spam"):
        rows = np.arange(len(y))
        splits = [tuple(train_test_split(rows, test_size=0.5, stratify=y, random_state=0))]
    elif not splits:
        splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    return RealData(name, X.astype(float), y, [splits], *COSTS[name])


def nine_sets(place: Path) -> list[RealData]:
    return [_numeric_set(name, place) for name in COSTS]
