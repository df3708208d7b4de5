"""A report's standard error and interval, against known laws and by simulation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fastbayes as fb
from wrong_model import NARROW


@pytest.mark.parametrize(("errors", "n"), [(0, 10), (3, 40), (7, 7)])
def test_the_interval_for_errors_is_clopper_and_pearsons(errors, n):
    report = fb.evaluate(NARROW, np.c_[np.arange(n) < errors], ["null"] * n)
    assert_allclose(report.interval(0.9), stats.binomtest(errors, n).proportion_ci(0.9), atol=1e-9)


@pytest.mark.slow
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


@pytest.mark.slow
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


MODEL = fb.Model([[0], [10]], [[1]], shared=True, classes=["low", "high"])
LOSS = fb.Loss({"go": {"low": 0, "high": 4}, "stop": {"low": 1, "high": 0}})


def test_rows_without_an_error_do_not_make_the_risk_certain():
    rows, labels = [[0], [10]] * 5, ["low", "high"] * 5
    assert repr(fb.evaluate(MODEL, rows, labels)).startswith("risk 0 ± 0.1 on 10 rows")
    reweighted = fb.evaluate(fb.Rule(MODEL, LOSS), rows, labels, priors="uniform")
    one_worst = [stats.sem([cost, 0, 0, 0, 0]) for cost in (1, 4)]
    assert reweighted.standard_error == pytest.approx(0.5 * np.hypot(*one_worst))
