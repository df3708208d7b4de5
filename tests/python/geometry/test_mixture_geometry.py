"""Thresholds and quadrics follow a calibration, and a mixture says why it has no quadric."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastbayes as fb
import oracle
from line_mixtures import GRID, LOSS, MIXTURE, MODELS, PLAIN, line_models
from samples import random_model


@line_models
def test_the_threshold_is_on_the_likelihood_ratio(model):
    rule = fb.Rule(model, LOSS)
    ratios = np.exp(oracle.mixture_scores(model, GRID[::97])["log_density"] @ [1, -1])
    assert np.array_equal(ratios > rule.threshold, rule.decide_index(GRID[::97]) == 0)


@pytest.mark.parametrize("name", ["calibrated", "regrouped"])
def test_quadrics_follow_the_calibration(name):
    model, x = MODELS[name], GRID[::9999]
    exact = oracle.mixture_scores(model, x)["discriminants"]
    for quadric, expected in [
        (model.coefficients(model.classes[1]), exact[:, 1]),
        (model.boundary(*model.classes), exact @ [1, -1]),
        (fb.Rule(model, LOSS).boundary(*model.classes), exact @ [1, -1] - np.log(2)),
    ]:
        assert_allclose(quadric(x), expected)
        assert_allclose(
            np.polyval([*quadric.quadratic[0], *quadric.linear, quadric.constant], x[:, 0]),
            expected,
        )
    linear = random_model(2, 3, shared=True).with_calibration(3, [0, 1])
    assert_allclose(linear.predict_proba(linear.boundary(0, 1).point), 0.5)
    assert fb.neyman_pearson(model, "a", 0.1).power == pytest.approx(
        fb.neyman_pearson(PLAIN, "a", 0.1).power
    )


@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        (lambda: MIXTURE.gaussian("a"), "model.components"),
        (lambda: MIXTURE.coefficients("a"), "model.components"),
        (lambda: fb.Rule(MIXTURE).boundary("a", "b"), "model.discriminants"),
        (lambda: fb.roc_curve(MIXTURE, "a"), "data="),
        (lambda: fb.neyman_pearson(MIXTURE, "a", 0.1), "data="),
    ],
)
def test_what_needs_one_gaussian_names_the_way_out(call, way_out):
    with pytest.raises(ValueError, match=way_out):
        call()
