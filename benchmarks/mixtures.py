"""Times EM, beside scikit-learn's GaussianMixture on each class."""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import fastbayes as fb
from fastbayes import _core
from machine import Limits, best_time
from tables import add_to_summary, as_gain, milliseconds, print_table
from workloads import Array

STEPS = 20
# A shape lists the covariance type, rows, features, classes, and components of a class.
SHAPES = [
    ("full", 200_000, 4, 2, 4),
    ("full", 15_000, 16, 26, 8),
    ("full", 100_000, 16, 5, 8),
    ("full", 30_000, 64, 3, 4),
    ("diag", 100_000, 32, 5, 8),
]


def _clusters(n: int, d: int, classes: int, components: int) -> tuple[Array, Array]:
    """Draws clusters that overlap, with means about four deviations apart."""
    rng = np.random.default_rng(0)
    cluster = rng.integers(classes * components, size=n)
    means = rng.normal(size=(classes * components, d)) * 3 / np.sqrt(d)
    scales = rng.uniform(0.7, 1.3, means.shape)
    return rng.normal(size=(n, d)) * scales[cluster] + means[cluster], cluster % classes


def _ours(X: Array, y: Array, kind: str, components: int) -> fb.Model:
    """Runs all the steps of EM without a prior, as the peer does.

    `fit` itself would stop early, and trade likelihood for steadiness.
    """
    options = _core.MixtureOptions([components], 0, 0)
    options.tolerance = 0
    plain = fb.fit(X, y, covariance_type=kind)._core
    return fb.Model._from_core(
        _core.fit_mixture(
            plain, X, y.astype(np.uint32), plain.classes(), np.empty(0), options, (0, None)
        )
    )


def _theirs(
    parts: list[Array], kind: str, components: int, threads: int | None
) -> list[GaussianMixture]:
    peer = partial(GaussianMixture, covariance_type=kind, max_iter=STEPS, tol=0, random_state=0)
    with (
        threadpool_limits(threads),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        return [peer(components).fit(part) for part in parts]


def mixtures(_: Limits) -> None:
    rows, gains = [], []
    for kind, n, d, classes, components in SHAPES:
        X, y = _clusters(n, d, classes, components)
        parts = [X[y == k] for k in range(classes)]
        own = _ours(X, y, kind, components).log_density(X)[np.arange(n), y].mean()
        fitted = zip(_theirs(parts, kind, components, 1), parts, strict=True)
        other = sum(peer.score(part) * len(part) for peer, part in fitted) / n
        ours = best_time(partial(_ours, X, y, kind, components))
        theirs = min(
            best_time(partial(_theirs, parts, kind, components, each), 0, 1) for each in (1, None)
        )
        gains.append(theirs / ours)
        shape = f"{kind} ({n // 1000}k, {d}, {classes}), {components}"
        rows.append(
            [
                shape,
                milliseconds(ours),
                milliseconds(theirs),
                as_gain(gains[-1]),
                f"{own:.3f}",
                f"{other:.3f}",
            ]
        )
    print_table(
        f"{STEPS} steps of EM, in milliseconds",
        [
            "Shape (n, d, K), components",
            "fastbayes",
            "scikit-learn",
            "Gain",
            "Log-likelihood",
            "scikit-learn's",
        ],
        rows,
    )
    add_to_summary("Fitting mixtures", "scikit-learn", gains)
