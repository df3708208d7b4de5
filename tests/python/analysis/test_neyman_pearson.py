"""The most powerful test between two classes, under the model and on labelled rows."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fastbayes as fb
from samples import draw, random_model
from wrong_model import HEAVY_TAILS, NARROW

SHIFT = fb.Model([[0], [2]], [[1]], shared=True, classes=["noise", "signal"])


@pytest.mark.slow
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


def test_a_rule_with_made_up_priors_says_so():
    test, safest = fb.neyman_pearson(SHIFT, "noise", 0.05).rule, fb.minimax(SHIFT).rule
    assert "Neyman-Pearson test of the null class 'noise'" in repr(test)
    for rule in (test, pickle.loads(pickle.dumps(test)), safest):
        assert "posteriors are not the classes' probabilities" in repr(rule)
        assert "least error" not in repr(rule)
    assert repr(fb.Rule(SHIFT)).endswith("of least error under the priors 0.5, 0.5")


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [NARROW, NARROW.with_calibration(3, [1, 0])], ids=["", "calibrated"]
)
def test_neyman_pearson_holds_its_rate_with_the_confidence(model):
    rng = np.random.default_rng(0)
    rates = []
    for _ in range(500):
        rows = np.r_[HEAVY_TAILS.rvs(150, rng), 30 + HEAVY_TAILS.rvs(20, rng)][:, None]
        data = rows, ["null"] * 150 + ["other"] * 20
        result = fb.neyman_pearson(model, "null", 0.03, data=data, confidence=0.9)
        rates.append(HEAVY_TAILS.sf(result.rule.boundary("null", "other").roots()[0]))
    # One null row may lie beyond: P(at most 1) = 0.058, and P(at most 2) = 0.169.
    assert result.false_alarm_rate == 1 / 150
    assert 0.01 < np.mean(np.greater(rates, 0.03)) < 0.1


def test_a_confidence_may_need_a_threshold_that_priors_cannot_hold():
    rows = np.r_[np.linspace(0, 50, 59), 60][:, None]
    data = rows, ["null"] * 59 + ["other"]
    result = fb.neyman_pearson(NARROW, "null", 0.05, data=data, confidence=0.95)
    assert (result.false_alarm_rate, result.power) == (0, 1)
    with pytest.raises(ValueError, match=r"at least 59 held-out rows.*has 58"):
        fb.neyman_pearson(NARROW, "null", 0.05, data=(rows[1:], data[1][1:]), confidence=0.95)
    with pytest.raises(ValueError, match="pass them as data"):
        fb.neyman_pearson(NARROW, "null", 0.05, confidence=0.95)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("shift", [0, 120])
def test_a_test_on_rows_keeps_its_power_far_from_even_odds(dtype, shift):
    """The model's border is at 50, so the threshold's log-odds are near 5000 or -7000."""
    model, y = fb.Model([[0], [100]], [[1]], shared=True), np.repeat([0, 1], 100)
    X = (np.random.default_rng(0).normal(size=200) + 20 * y + shift)[:, None].astype(dtype)
    found = fb.neyman_pearson(model, 0, 0.05, data=(X, y))
    assert (found.power, found.false_alarm_rate) == (1, 0.05)
    assert np.mean(found.rule.decide(X[:100])) == 0.05


@pytest.mark.slow
def test_neyman_pearson_where_float32_cannot_hold_the_margin(run_with_cpu_limit):
    code = """
        model = fb.Model([[0], [1]], [[[1]], [[4]]])
        y = np.repeat([0, 1], 60)
        X = np.random.default_rng(0).normal(size=(120, 1)).astype("f4")
        rates = set()
        for wild in np.geomspace(1e3, 1e30, 60):
            X[0] = -wild
            found = fb.neyman_pearson(model, 0, 0.05, data=(X, y), confidence=0.95)
            rates.add(found.false_alarm_rate)
        print(rates)
    """
    # So few rows allow no false alarm at all, so the wild row sets the threshold.
    assert run_with_cpu_limit(code) == "{0.0}"
