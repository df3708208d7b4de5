"""Promises that hold however wrong the model is, checked by simulation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastbayes as fb
from samples import draw, random_model

# The rows below are heavy-tailed, and far wider than this has them.
MODEL = fb.Model([[0], [1]], [[0.01]], shared=True, classes=["null", "other"])
LAW = stats.t(2)


@pytest.mark.parametrize(
    "model", [MODEL, MODEL.with_calibration(3, [1, 0])], ids=["", "calibrated"]
)
def test_neyman_pearson_holds_its_rate_with_the_confidence(model):
    rng = np.random.default_rng(0)
    rates = []
    for _ in range(500):
        rows = np.r_[LAW.rvs(150, rng), 30 + LAW.rvs(20, rng)][:, None]
        data = rows, ["null"] * 150 + ["other"] * 20
        result = fb.neyman_pearson(model, "null", 0.03, data=data, confidence=0.9)
        rates.append(LAW.sf(result.rule.boundary("null", "other").roots()[0]))
    # One null row may lie beyond: P(at most 1) = 0.058, and P(at most 2) = 0.169.
    assert result.false_alarm_rate == 1 / 150
    assert 0.01 < np.mean(np.greater(rates, 0.03)) < 0.1


def test_a_confidence_may_need_a_threshold_that_priors_cannot_hold():
    rows = np.r_[np.linspace(0, 50, 59), 60][:, None]
    data = rows, ["null"] * 59 + ["other"]
    result = fb.neyman_pearson(MODEL, "null", 0.05, data=data, confidence=0.95)
    assert (result.false_alarm_rate, result.power) == (0, 1)
    with pytest.raises(ValueError, match=r"at least 59 held-out rows.*has 58"):
        fb.neyman_pearson(MODEL, "null", 0.05, data=(rows[1:], data[1][1:]), confidence=0.95)
    with pytest.raises(ValueError, match="pass them as data"):
        fb.neyman_pearson(MODEL, "null", 0.05, confidence=0.95)


def test_outlier_distance_holds_its_level():
    rng = np.random.default_rng(0)
    rates = []
    for _ in range(2000):
        reach = 0.1 * fb.outlier_distance(MODEL, LAW.rvs((39, 1), rng), 0.1)
        rates.append(LAW.cdf(-reach) + LAW.sf(1 + reach))
    assert np.mean(rates) == pytest.approx(0.1, abs=0.004)
    with pytest.raises(ValueError, match="at least 99 held-out rows, but X has 98"):
        fb.outlier_distance(MODEL, np.zeros((98, 1)), 0.01)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_rows_at_the_outlier_distance_itself_are_not_flagged(dtype):
    model = random_model(3, 5)
    for seed in range(30):
        X = (9 * draw(model, 99, seed)[0]).astype(dtype)
        rule = fb.Rule(model, outlier_distance=fb.outlier_distance(model, X, 0.05))
        assert np.sum(rule.decide(X) == "outlier") == 4


@pytest.mark.parametrize(("errors", "n"), [(0, 10), (3, 40), (7, 7)])
def test_the_interval_for_errors_is_clopper_and_pearsons(errors, n):
    report = fb.evaluate(MODEL, np.c_[np.arange(n) < errors], ["null"] * n)
    assert_allclose(report.interval(0.9), stats.binomtest(errors, n).proportion_ci(0.9), atol=1e-9)


@pytest.mark.parametrize("priors", [None, [0.5, 0.5]])
@pytest.mark.parametrize("n", [30, 300])
def test_intervals_cover_when_a_dear_error_is_rare(priors, n):
    rng = np.random.default_rng(0)
    loss = fb.Loss([[0, 50], [1, 0]], rows="action")
    truth = np.arange(n) % 3 == 0
    shares = [2 / 3, 1 / 3] if priors is None else priors
    risk = np.dot(shares, [0.1, 50 * 0.02])
    ends = []
    for _ in range(400):
        said = truth ^ (rng.random(n) < np.where(truth, 0.02, 0.1))
        ends.append(fb.evaluate(loss, np.c_[~said, said], 1 * truth, priors=priors).interval())
    low, high = np.transpose(ends)
    assert np.mean((low <= risk) & (risk <= high)) > 0.95
    assert np.median(high) < risk + 300 / n + 10 / n**0.5


def test_a_loss_evaluates_any_posteriors_and_weights_are_rows():
    model = random_model(3, 2, classes=list("abc"))
    X, y = draw(model, 200)
    y, times = model.classes[y], np.arange(200) % 3
    loss = fb.Loss.zero_one(model.classes, reject=0.3)
    expected = fb.evaluate(fb.Rule(model, loss), np.repeat(X, times, axis=0), np.repeat(y, times))
    frame = pd.DataFrame(model.predict_proba(X), columns=model.classes)[["c", "a", "b"]]
    report = fb.evaluate(loss, frame, y, sample_weight=times)
    assert_array_equal(report.counts, expected.counts)
    assert repr(report) == repr(expected)
    assert_allclose(report.interval(), expected.interval())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_discrete_rows_at_the_outlier_distance_stay_inside_in_every_precision(dtype):
    for seed in range(10):
        X = np.random.default_rng(seed).integers(2, size=(2000, 3)) + 1000.0
        model = fb.fit(X[:1000], np.arange(1000) % 2)
        distance = fb.outlier_distance(model, X[1000:].astype(dtype), 0.01)
        rule = fb.Rule(model, outlier_distance=distance)
        corners = np.unique(X, axis=0).astype(np.float32)
        assert "outlier" not in [*rule.decide(corners), *map(rule.decide, corners)]


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("shift", [0, 120])
def test_a_test_on_rows_keeps_its_power_far_from_even_odds(dtype, shift):
    """The model's border is at 50, so the threshold's log-odds are near 5000 or -7000."""
    model, y = fb.Model([[0], [100]], [[1]], shared=True), np.repeat([0, 1], 100)
    X = (np.random.default_rng(0).normal(size=200) + 20 * y + shift)[:, None].astype(dtype)
    found = fb.neyman_pearson(model, 0, 0.05, data=(X, y))
    assert (found.power, found.false_alarm_rate) == (1, 0.05)
    assert np.mean(found.rule.decide(X[:100])) == 0.05


REFERRAL = np.array([[0, 20], [1, 0], [0.3, 0.3]])


@pytest.mark.parametrize("priors", [None, "uniform"])
@pytest.mark.filterwarnings("ignore:.*the rule can take only")
def test_a_constant_cost_has_no_uncertainty(priors):
    y, X = np.arange(200) % 2, np.linspace(-3, 3, 200)[:, None]
    model, beaten = fb.Model([[0], [1]], [[1]], shared=True), np.array([[0.3, 0.3], [9, 20]])
    for report in (
        fb.evaluate(fb.Loss(REFERRAL, rows="action"), [[0.6, 0.4]] * 200, y, priors=priors),
        fb.evaluate(fb.Rule(model, fb.Loss(beaten, rows="action")), X, y, priors=priors),
        fb.evaluate(model, X, y, costs=beaten, priors=priors),
    ):
        assert_allclose([*report.interval(), report.standard_error], [0.3, 0.3, 0], atol=1e-12)


def test_an_action_that_was_not_taken_but_could_be_still_widens_the_interval():
    posteriors = np.linspace([0.4, 0.6], [0.6, 0.4], 200)
    report = fb.evaluate(fb.Loss(REFERRAL, rows="action"), posteriors, np.arange(200) % 2)
    assert report.risk == pytest.approx(0.3)
    assert report.interval()[1] > 0.5


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_the_uncertainty_scales_with_the_costs(scale):
    y = np.arange(50) % 2
    said = y ^ (np.arange(50) < 9)
    report = fb.evaluate(fb.Loss(scale * (1 - np.eye(2)), rows="action"), np.eye(2)[said], y)
    assert_allclose(np.divide(report.interval(), scale), stats.binomtest(9, 50).proportion_ci())
    assert report.standard_error / scale == pytest.approx(stats.sem(said != y))


@pytest.mark.parametrize("priors", [None, "uniform"])
def test_intervals_cover_under_importance_weights(priors):
    """Rows from N(0, 1) stand for N(0.9, 1), and those above 1 are errors."""
    rng, y, covered = np.random.default_rng(0), np.arange(300) % 2, []
    for _ in range(500):
        x = rng.normal(size=300)
        weights, said = np.exp(0.9 * x - 0.9**2 / 2), y ^ (x > 1)
        given = fb.Loss.zero_one([0, 1]), np.eye(2)[said], y
        report = fb.evaluate(*given, sample_weight=weights, priors=priors)
        low, high = report.interval()
        covered.append(low <= stats.norm.sf(1, 0.9) <= high)
    assert 0.93 < np.mean(covered) < 0.995
    scaled = fb.evaluate(*given, sample_weight=weights / 300, priors=priors)
    assert_allclose(scaled.interval(), report.interval())


def test_whole_weights_give_the_interval_of_repeated_rows():
    X, y, times = np.linspace(-1, 2, 40)[:, None], ["null", "other"] * 20, np.arange(40) % 4
    model = fb.Model([[0], [1]], [[1]], shared=True, classes=["null", "other"])
    repeated = fb.evaluate(model, X.repeat(times, axis=0), np.repeat(y, times))
    for weights in (times, times * (0.07 * 100) / 7):
        report = fb.evaluate(model, X, y, sample_weight=weights)
        assert_allclose(report.interval(), repeated.interval())
