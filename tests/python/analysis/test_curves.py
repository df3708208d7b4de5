"""ROC curves and reject curves, under the model and on labelled rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics

import fastbayes as fb
import oracle
from samples import draw, random_model

SHIFT = fb.Model([[0], [2]], [[1]], shared=True, classes=["noise", "signal"])


def test_roc_under_the_model():
    curve = fb.roc_curve(SHIFT, "signal")
    assert_allclose(curve.false_positive_rate, stats.norm.sf(curve.thresholds / 2 + 1))
    assert_allclose(curve.true_positive_rate, stats.norm.sf(curve.thresholds / 2 - 1))
    assert curve.auc == pytest.approx(stats.norm.cdf(np.sqrt(2)), abs=1e-4)
    assert fb.roc_curve(fb.Model([[0], [0]], [[1]], shared=True), 0).auc == 0.5


@pytest.mark.slow
def test_roc_from_data_is_scikit_learns():
    model = random_model(2, 3)
    X, y = draw(model, 50_000)
    X = X.round(1)
    curve = fb.roc_curve(model, 0, data=(X, y))
    densities = oracle.model_scores(model, X)["log_density"]
    false, true, thresholds = metrics.roc_curve(
        y == 0, densities[:, 0] - densities[:, 1], drop_intermediate=False
    )
    assert_allclose(
        [curve.false_positive_rate, curve.true_positive_rate, curve.thresholds],
        [false, true, thresholds],
        atol=1e-12,
    )
    assert curve.auc == pytest.approx(metrics.auc(false, true))
    assert curve.auc == pytest.approx(fb.roc_curve(model, 0).auc, abs=0.01)


@pytest.mark.slow
def test_reject_curve_under_the_model():
    curve = fb.reject_curve(SHIFT)
    half_width = np.log(1 / curve.thresholds - 1) / 2
    errors = stats.norm.sf(1 + half_width)
    kept = errors + stats.norm.cdf(1 - half_width)
    assert curve.reject_rate[0] == 0
    assert_allclose(curve.reject_rate, 1 - kept, atol=2e-4)
    assert_allclose(curve.risk, errors / kept, atol=2e-4)


def test_reject_curve_from_data():
    model = random_model(3, 3)
    X, y = draw(model, 200)
    costs = np.array([[0, 1, 5], [1, 0, 1], [2, 2, 0]])
    curve = fb.reject_curve(model, fb.Loss(costs, rows="action"), data=(X, y))
    risks = oracle.model_scores(model, X)["predict_proba"] @ costs.T
    paid = costs[risks.argmin(axis=1), y][np.argsort(risks.min(axis=1))]
    assert_allclose(curve.reject_rate, np.arange(200) / 200, atol=1e-15)
    assert_allclose(curve.risk, [paid[:kept].mean() for kept in range(200, 0, -1)])


def test_a_reject_action_is_what_the_reject_curve_varies():
    curve = fb.reject_curve(SHIFT, fb.Loss.zero_one(SHIFT.classes, reject=0.2))
    assert curve.risk[0] == pytest.approx(stats.norm.sf(1), abs=2e-4)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("common", [0, 7])
def test_each_reject_threshold_gives_its_own_rate(dtype, common):
    model = random_model(2, 3)
    X, y = draw(model, 300)
    X, costs = X.astype(dtype), np.array([[0, 5], [1, 0]]) + common
    curve = fb.reject_curve(model, fb.Loss(costs, rows="action"), data=(X, y))
    rules = (
        fb.Rule(model, fb.Loss([*costs, [cost, cost]], rows="action")) for cost in curve.thresholds
    )
    assert len(curve.thresholds) > 250
    assert_allclose([np.mean(rule.decide(X) == 2) for rule in rules], curve.reject_rate, atol=1e-12)
