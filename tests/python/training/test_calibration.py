"""Fitting a temperature and biases to labelled rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize
from scipy.special import softmax

import fastbayes as fb
import oracle
from samples import draw, random_mixture, random_model

pytestmark = pytest.mark.kernels

BIASES = [0.3, -0.5, 0]


def rows_of(model, n=200):
    return draw(model.components, n)[0]


@pytest.mark.slow
@pytest.mark.parametrize("temperature", [0.5, 3, 400])
def test_calibration_finds_the_temperature_and_biases_that_made_the_labels(temperature):
    model = random_mixture(4, spread=3 * temperature**0.5)
    X = rows_of(model, 60_000)
    logs = oracle.mixture_scores(model, X)["log_density"] / temperature + BIASES
    y = (softmax(logs, axis=1).cumsum(axis=1) < np.random.default_rng(0).random((len(X), 1))).sum(1)
    calibrated = model.with_priors([0.8, 0.1, 0.1]).calibrated(X, model.classes[y])
    assert calibrated.temperature == pytest.approx(temperature, rel=0.04)
    assert_array_equal(calibrated.priors, [0.8, 0.1, 0.1])
    densities, log_shares = (logs - BIASES) * temperature, np.log(np.bincount(y) / len(y))

    def objective(point):
        posteriors = softmax(densities / np.exp(point[0]) + log_shares + point[1:], axis=1)
        deviations = [3 if point[0] > 0 else 0.5, 1, 1, 1]
        return (
            np.sum((point / deviations) ** 2) / 2 - np.log(posteriors[np.arange(len(y)), y]).sum()
        )

    found = np.r_[np.log(calibrated.temperature), calibrated.biases]
    assert_allclose(optimize.minimize(objective, found, method="Powell").x, found, atol=5e-3)


def test_calibration_takes_weights_as_rows_and_survives_a_wild_one():
    model = random_model(3, 4)
    X, y = draw(model, 500)
    times = np.arange(500) % 3
    weighted = model.calibrated(X, np.where(times, y, 9), times)
    repeated = model.calibrated(np.repeat(X, times, axis=0), np.repeat(y, times))
    assert_allclose(
        [weighted.temperature, *weighted.biases],
        [repeated.temperature, *repeated.biases],
        atol=1e-6,
    )
    wild = np.full((3, 4), 1e4)
    assert model.calibrated(np.r_[X, wild], np.r_[y, 0, 1, 2]).temperature < 1.3


def test_separable_classes_do_not_drive_the_temperature_to_zero():
    model = fb.Model([[0], [1]], [[1]], shared=True)
    assert 0.1 < model.calibrated([[0], [1]] * 20, [0, 1] * 20).temperature < 1
