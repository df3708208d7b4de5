"""Defines the shapes that are timed, and draws their data."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

import fastbayes as fb
from machine import Limits

Array = NDArray[Any]


@dataclass(frozen=True)
class Shape:
    kind: Literal["full", "shared", "diag"]
    n: int
    d: int
    classes: int

    def __str__(self) -> str:
        rows = (
            f"{self.n // 10**6}M"
            if self.n % 10**6 == 0
            else f"{self.n // 1000}k"
            if self.n % 1000 == 0
            else self.n
        )
        return f"{self.kind} ({rows}, {self.d}, {self.classes})"

    @property
    def flops(self) -> int:
        per_class = {"full": self.d * (self.d + 3), "shared": 2 * self.d, "diag": 4 * self.d}
        return self.n * self.classes * per_class[self.kind]

    def predict_limit(self, limits: Limits, dtype: np.dtype[Any]) -> float:
        return limits.seconds(self.flops, self.n * (self.d * dtype.itemsize + 8), dtype.itemsize)

    def fit_limit(self, limits: Limits, dtype: np.dtype[Any]) -> float:
        flops = self.n * self.d * (2 if self.kind == "diag" else self.d + 1)
        return limits.seconds(flops, self.n * (self.d * dtype.itemsize + 8))

    def fit(self, X: Array, y: Array) -> fb.Model:
        return fb.fit(
            X,
            y,
            covariance_type="diag" if self.kind == "diag" else "full",
            shared=self.kind == "shared",
        )


SHAPES = [
    Shape("full", 2_000_000, 4, 3),
    Shape("full", 500_000, 16, 10),
    Shape("full", 100_000, 64, 10),
    Shape("full", 20_000, 256, 10),
    Shape("full", 50_000, 32, 100),
    Shape("shared", 1_000_000, 16, 10),
    Shape("shared", 200_000, 128, 10),
    Shape("shared", 40_000, 256, 100),
    Shape("diag", 500_000, 32, 10),
]
DTYPES = [np.float64, np.float32]


def draw(shape: Shape, rows: int, dtype: DTypeLike, seed: int) -> tuple[Array, Array]:
    """Draws rows of equally frequent classes, whose means are about 2 deviations apart."""
    d = shape.d
    parameters = np.random.default_rng(0)
    means = parameters.normal(size=(shape.classes, d)) * 1.5 / np.sqrt(d)
    scales = np.exp(
        parameters.normal(size=(shape.classes, d)) * 0.4 / np.sqrt(d) * (shape.kind != "shared")
    )
    mixing = np.eye(d) + parameters.normal(size=(d, d)) * 0.4 / np.sqrt(d) * (shape.kind != "diag")
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % shape.classes
    X = np.empty((rows, d), dtype)
    for first in range(0, rows, step := 1 + (1 << 20) // d):
        labels = y[first : first + step]
        X[first : first + step] = (
            rng.normal(size=(len(labels), d)) * scales[labels] + means[labels]
        ) @ mixing
    return X, y


def training_rows(shape: Shape, dtype: DTypeLike) -> tuple[Array, Array]:
    """Draws other rows than those that are classified, which a model would overfit."""
    return draw(
        shape, shape.classes * max(8 * shape.d if shape.kind == "full" else 0, 400), dtype, seed=1
    )
