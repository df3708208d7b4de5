"""The limit from `outlier_distance` holds its level however wrong the model is."""

import numpy as np
import pytest

import fastbayes as fb
from samples import draw, random_model
from wrong_model import HEAVY_TAILS, NARROW


@pytest.mark.slow
def test_outlier_distance_holds_its_level():
    rng = np.random.default_rng(0)
    rates = []
    for _ in range(2000):
        reach = 0.1 * fb.outlier_distance(NARROW, HEAVY_TAILS.rvs((39, 1), rng), 0.1)
        rates.append(HEAVY_TAILS.cdf(-reach) + HEAVY_TAILS.sf(1 + reach))
    assert np.mean(rates) == pytest.approx(0.1, abs=0.004)
    with pytest.raises(ValueError, match="at least 99 held-out rows, but X has 98"):
        fb.outlier_distance(NARROW, np.zeros((98, 1)), 0.01)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_rows_at_the_outlier_distance_itself_are_not_flagged(dtype):
    model = random_model(3, 5)
    for seed in range(30):
        X = (9 * draw(model, 99, seed)[0]).astype(dtype)
        rule = fb.Rule(model, outlier_distance=fb.outlier_distance(model, X, 0.05))
        assert np.sum(rule.decide(X) == "outlier") == 4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_discrete_rows_at_the_outlier_distance_stay_inside_in_every_precision(dtype):
    for seed in range(10):
        X = np.random.default_rng(seed).integers(2, size=(2000, 3)) + 1000.0
        model = fb.fit(X[:1000], np.arange(1000) % 2)
        distance = fb.outlier_distance(model, X[1000:].astype(dtype), 0.01)
        rule = fb.Rule(model, outlier_distance=distance)
        corners = np.unique(X, axis=0).astype(np.float32)
        assert "outlier" not in [*rule.decide(corners), *map(rule.decide, corners)]
