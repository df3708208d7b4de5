"""Nine public data sets, each with its held-out rows and its costs."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import StratifiedKFold, train_test_split

from workloads import Array

# The classes whose errors cost 5 and not 1, and the cost of rejecting.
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
VOWELS_OF_A_SPEAKER = 66


def folder() -> Path | None:
    named = os.environ.get("FASTBAYES_REFERENCE_DATA")
    return Path(named) if named else None


@dataclass(frozen=True)
class RealData:
    name: str
    X: Array
    y: Array
    # The file's own split, if it has one.
    is_training: Array | None = None

    @classmethod
    def load(cls, name: str, place: Path) -> "RealData":
        if name in ("cancer", "digits"):
            bunch = load_breast_cancer() if name == "cancer" else load_digits()
            return cls(name, bunch.data, bunch.target_names[bunch.target].astype(str))
        frame = pd.read_csv(place / f"{name}.csv{'.gz' * (name in ('letter', 'spam'))}")
        X = frame.drop(columns=["label", "split"], errors="ignore").to_numpy(float)
        is_training = (frame.split == "train").to_numpy() if "split" in frame else None
        return cls(name, X, frame.label.to_numpy().astype(str), is_training)

    def splits(self, seed: int) -> list[tuple[Array, Array]]:
        if self.is_training is not None:
            return [(np.flatnonzero(self.is_training), np.flatnonzero(~self.is_training))]
        if self.name in ("default", "digits", "spam"):
            rows = np.arange(len(self.y))
            return [
                tuple(train_test_split(rows, test_size=0.5, stratify=self.y, random_state=seed))
            ]
        return list(StratifiedKFold(5, shuffle=True, random_state=seed).split(self.X, self.y))

    def groups(self, train: Array) -> Array | None:
        return np.arange(len(train)) // VOWELS_OF_A_SPEAKER if self.name == "vowel" else None

    def measures(self, posteriors: Array, rows: Array) -> Array:
        return measures(posteriors, self.y[rows], np.unique(self.y), *COSTS[self.name])


def measures(
    posteriors: Array, y: Array, classes: Array, costly: list[str], reject: float
) -> Array:
    """Error, log-loss and mean cost, in plain NumPy."""
    truth = np.searchsorted(classes, y)
    errors = (1 - np.eye(len(classes))) * np.where(np.isin(classes, costly), 5, 1)
    loss = np.vstack([errors, np.full(len(classes), reject)])
    own = np.maximum(posteriors[np.arange(len(y)), truth], 1e-15)
    paid = loss[(posteriors @ loss.T).argmin(axis=1), truth]
    return np.array([np.mean(posteriors.argmax(axis=1) != truth), -np.log(own).mean(), paid.mean()])
