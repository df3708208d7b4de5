"""Priors that are estimated from unlabelled rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import fastbayes as fb
import oracle
from line_mixtures import MIXTURE
from samples import draw, random_model


@pytest.mark.parametrize("truth", [[0.7, 0.2, 0.1], [0.5, 0.5, 0]])
@pytest.mark.parametrize("spread", [0.5, 3])
def test_estimated_priors_maximise_the_likelihood(truth, spread):
    model = random_model(3, 3, shared=True, spread=spread)
    X = draw(model.with_priors(truth), 20_000)[0]
    densities = np.exp(oracle.model_scores(model, X)["log_density"])
    best = optimize.minimize(
        lambda priors: -np.log(densities @ priors).mean(),
        model.priors,
        method="SLSQP",
        bounds=[(0, 1)] * 3,
        constraints=optimize.LinearConstraint(np.ones((1, 3)), 1, 1),
        tol=1e-14,
    )
    priors = fb.estimate_priors(model.with_priors([0, 0, 1]), X)
    assert_allclose(priors, best.x, atol=1e-5)
    assert_allclose(priors, truth, atol=0.06)


@pytest.mark.slow
def test_estimated_priors_reach_the_optimum_when_most_classes_are_absent():
    model = random_model(30, 3, shared=True, spread=1)
    X = draw(model.with_priors([0.6, 0.4] + [0] * 28), 20_000)[0]
    densities = np.exp(oracle.model_scores(model, X)["log_density"])
    # No class's share can be raised with profit.
    assert (
        np.mean(densities.T / (densities @ fb.estimate_priors(model, X)), axis=1).max() < 1 + 1e-9
    )


def test_priors_of_a_mixture_are_estimated():
    X = draw(MIXTURE.with_priors([0.2, 0.8]).components, 20_000)[0]
    assert_allclose(fb.estimate_priors(MIXTURE, X), [0.2, 0.8], atol=0.015)
