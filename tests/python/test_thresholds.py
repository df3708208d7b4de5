"""Neyman-Pearson tests, curves, and priors from unlabelled rows."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn import metrics

import fastbayes as fb
import oracle
from samples import draw, random_model

SHIFT = fb.Model([[0], [2]], [[1]], shared=True, classes=["noise", "signal"])


@pytest.mark.parametrize("null", [0, 1])
def test_neyman_pearson_against_simulation(structure, null):
    model = random_model(2, 3, *structure)
    result = fb.neyman_pearson(model, null, 0.1)
    X, y = draw(model, 400_000)
    rejected = result.rule.decide(X) != null
    assert result.false_alarm_rate == pytest.approx(0.1, abs=1e-10)
    assert_allclose(
        [rejected[y == null].mean(), rejected[y != null].mean()], [0.1, result.power], atol=0.005
    )


@pytest.mark.parametrize("alpha", [1e-12, 0.5, 0.999])
def test_neyman_pearson_in_the_tails(alpha):
    assert_allclose(
        fb.neyman_pearson(SHIFT, "noise", alpha).power,
        stats.norm.sf(stats.norm.isf(alpha) - 2),
        rtol=1e-9,
    )
    assert fb.neyman_pearson(fb.Model([[0], [500]], [[1]], shared=True), 0, alpha).power == 1


def test_neyman_pearson_on_identical_classes():
    with pytest.warns(UserWarning, match="never rejects"):
        result = fb.neyman_pearson(fb.Model([[0], [0]], [[1]], shared=True), 1, 0.05)
    assert result.power == result.false_alarm_rate == 0


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("decimals", [0, 8])
@pytest.mark.parametrize("alpha", [0.001, 0.07, 0.29])
def test_neyman_pearson_from_data_has_the_most_power(dtype, decimals, alpha):
    x = np.random.default_rng(0).standard_t(3, (2, 100)) + np.array([[0], [2]])
    null, other = x.round(decimals).astype(dtype)
    result = fb.neyman_pearson(
        SHIFT, "noise", alpha, data=(np.r_[null, other][:, None], np.repeat(SHIFT.classes, 100))
    )
    assert (
        result.false_alarm_rate == np.mean(result.rule.decide(null[:, None]) == "signal") <= alpha
    )
    assert result.power == max(np.mean(other > cut) for cut in null if np.mean(null > cut) <= alpha)


def test_roc_under_the_model():
    curve = fb.roc_curve(SHIFT, "signal")
    assert_allclose(curve.false_positive_rate, stats.norm.sf(curve.thresholds / 2 + 1))
    assert_allclose(curve.true_positive_rate, stats.norm.sf(curve.thresholds / 2 - 1))
    assert curve.auc == pytest.approx(stats.norm.cdf(np.sqrt(2)), abs=1e-4)
    assert fb.roc_curve(fb.Model([[0], [0]], [[1]], shared=True), 0).auc == 0.5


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


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: fb.neyman_pearson(SHIFT, "noise", 0), "between 0 and 1"),
        (lambda: fb.neyman_pearson(SHIFT, "noise", 5), "between 0 and 1"),
        (lambda: fb.neyman_pearson(SHIFT, 0, 0.1), "0 is not one of the classes"),
        (lambda: fb.neyman_pearson(random_model(3, 2), 0, 0.1), "for two classes"),
        (lambda: fb.roc_curve(random_model(3, 2), 0), "for two classes"),
        (
            lambda: fb.roc_curve(SHIFT, "signal", data=([[1]], ["noise"])),
            "no rows of the class 'signal'",
        ),
        (lambda: fb.estimate_priors(SHIFT, np.empty((0, 1))), "no rows"),
    ],
)
def test_impossible_requests(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_alpha_holds_at_the_ratios_extreme():
    assert fb.neyman_pearson(fb.Model([[0], [0]], [[[1]], [[4]]]), 1, 1e-9).false_alarm_rate <= 1e-9


def test_a_reject_action_is_what_the_reject_curve_varies():
    curve = fb.reject_curve(SHIFT, fb.Loss.zero_one(SHIFT.classes, reject=0.2))
    assert curve.risk[0] == pytest.approx(stats.norm.sf(1), abs=2e-4)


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


def test_a_rule_with_made_up_priors_says_so():
    test, safest = fb.neyman_pearson(SHIFT, "noise", 0.05).rule, fb.minimax(SHIFT).rule
    assert "Neyman-Pearson test of the null class 'noise'" in repr(test)
    for rule in (test, pickle.loads(pickle.dumps(test)), safest):
        assert "posteriors are not the classes' probabilities" in repr(rule)
        assert "least error" not in repr(rule)
    assert repr(fb.Rule(SHIFT)).endswith("of least error under the priors 0.5, 0.5")


def test_estimated_priors_reach_the_optimum_when_most_classes_are_absent():
    model = random_model(30, 3, shared=True, spread=1)
    X = draw(model.with_priors([0.6, 0.4] + [0] * 28), 20_000)[0]
    densities = np.exp(oracle.model_scores(model, X)["log_density"])
    # No class's share can be raised with profit.
    assert (
        np.mean(densities.T / (densities @ fb.estimate_priors(model, X)), axis=1).max() < 1 + 1e-9
    )
