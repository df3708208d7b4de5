"""The analysis of a model with an encoding is that of the Gaussians behind the encoding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastbayes as fb
from raw_forms import NEW, NEW_Y, OPTIONS, X, Y


@pytest.mark.slow
@pytest.mark.parametrize("components", [1, 2])
def test_analysis_is_that_of_the_encoded_model(components):
    model = fb.fit(X, Y, components=components, **OPTIONS).with_calibration(1.3)
    few = {"n_samples": 2048}
    calls = [
        lambda model, _: fb.expected_risk(model, **few).confusion,
        lambda model, _: fb.bayes_error(model, **few),
        lambda model, _: [fb.chernoff_bound(model), fb.bhattacharyya_bound(model)],
        lambda model, _: fb.minimax(model, **few).priors,
        lambda model, _: fb.reject_curve(model, **few).risk,
        lambda model, rows: fb.evaluate(model, rows, NEW_Y).confusion,
        lambda model, rows: fb.estimate_priors(model, rows),
        lambda model, rows: fb.minimax(model, data=(rows, NEW_Y)).rule.decide_index(rows),
        lambda model, rows: fb.neyman_pearson(
            model, "bad", 0.1, data=(rows, NEW_Y)
        ).rule.decide_index(rows),
        lambda model, rows: fb.roc_curve(model, "bad", data=(rows, NEW_Y)).auc,
        lambda model, rows: fb.reject_curve(model, data=(rows, NEW_Y)).risk,
    ]
    if components == 1:
        calls.append(lambda model, _: fb.roc_curve(model, "bad").auc)
        calls.append(
            lambda model, rows: fb.neyman_pearson(model, "bad", 0.1).rule.decide_index(rows)
        )
    for call in calls:
        assert_allclose(call(model, NEW), call(model.encoded, model.encode(NEW)))


def test_the_expected_share_of_outliers_is_that_of_the_numbers():
    model = fb.fit(X, np.zeros(len(X), int), encoding="ranks")
    report = fb.expected_risk(fb.Rule(model, outlier_distance=2), n_samples=1 << 14)
    # A chi-square of five numeric columns passes 4 with this probability.
    assert report.confusion[0, 1] == pytest.approx(0.5494, abs=0.005)
