"""Mixtures and calibrated models of one feature, and their risks as sums over a fine grid."""

import numpy as np
import pytest

import fastbayes as fb
import oracle

PARTS = fb.Model(
    [[0], [2], [4]], [1, 0.5, 2], covariance_type="spherical", priors=[0.4, 0.35, 0.25]
)
MIXTURE = PARTS.grouped({"a": [0, 2], "b": [1]})
PLAIN = fb.Model(
    [[0], [2]], [1, 3], covariance_type="spherical", priors=[0.6, 0.4], classes=["a", "b"]
)
MODELS = {
    "mixture": MIXTURE,
    "calibrated": PLAIN.with_calibration(2.5, [0, 0.7]),
    "both": MIXTURE.with_calibration(2.5, [0, 0.7]),
    "regrouped": PLAIN.grouped({"b": ["b"], "a": ["a"]}),
}
COSTS = np.array([[0, 2], [1, 0]])
LOSS = fb.Loss(COSTS, rows="action")
GRID = np.linspace(-15, 20, 140_001)[:, None]
line_models = pytest.mark.parametrize("model", MODELS.values(), ids=list(MODELS))


def on_the_grid(model):
    """Each point's probability in each class, and the model's posteriors there."""
    exact = oracle.mixture_scores(model, GRID)
    return np.exp(exact["log_density"]) * (GRID[1] - GRID[0]), exact["predict_proba"]


def class_risks(model):
    masses, posteriors = on_the_grid(model)
    return np.sum(masses * COSTS[(posteriors @ COSTS.T).argmin(axis=1)], axis=0)
