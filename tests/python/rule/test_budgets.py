"""Surcharges that keep an action to a share of the rows."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.stats import norm

import fastbayes as fb
from policies import FIRST, FIXED, loss_of, rule_with_amounts
from samples import draw, random_model

MODEL = random_model(3, 5)
X = draw(MODEL, 600)[0]
RULE = rule_with_amounts(MODEL)


def counts(rule, rows=X):
    return np.bincount(rule.decide_index(rows), minlength=len(rule.actions))


def least_total_risk(risks, quotas):
    """By the linear program that gives each row an action."""
    n, actions = risks.shape
    limits = np.tile(np.eye(actions), n)[list(quotas)], list(quotas.values())
    return linprog(risks.ravel(), *limits, np.repeat(np.eye(n), actions, axis=1), np.ones(n)).fun


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rule", [RULE, fb.Rule(MODEL, loss_of(FIXED))], ids=["amounts", "fixed"])
def test_a_budget_keeps_the_rows_on_which_the_action_saves_most(rule, dtype):
    rows = X.astype(dtype)
    risks, limited = rule.risk(rows), rule.with_budget("refer", 0.05, rows)
    savings = np.delete(risks, 2, axis=1).min(axis=1) - risks[:, 2]
    assert set(np.flatnonzero(limited.decide(rows) == "refer")) == set(np.argsort(-savings)[:30])
    assert_array_equal(limited.risk(rows), risks)
    taken, least = limited.least_risk(rows)
    assert_array_equal(taken, (risks + limited.surcharges).argmin(axis=1))
    assert_allclose(least, risks[np.arange(len(rows)), taken], atol=1e-5)
    assert (limited.budgets, rule.budgets, rule.surcharges.tolist()) == (
        {"refer": 0.05},
        {},
        [0] * 4,
    )


@pytest.mark.parametrize(("fixed", "per_unit"), [([1e6, 0, -1e5], 0), (0, [1e6, 0, -1e5])])
def test_costs_that_all_actions_share_waste_no_budget(fixed, per_unit):
    rows = X.astype(np.float32)
    plain, shifted = (
        fb.Rule(MODEL, loss_of(FIXED + a), per_unit={0: loss_of(FIRST + b)})
        .with_budget("refer", 0.05, rows)
        .decide(rows)
        for a, b in ((0, 0), (fixed, per_unit))
    )
    assert np.sum(shifted == "refer") == 30
    assert_array_equal(shifted, plain)


def test_a_budget_that_holds_already_adds_nothing():
    assert not RULE.with_budget("refer", 0.9, X).surcharges.any()


@pytest.mark.parametrize(("share", "rows"), [(0, 0), (0.29, 29), (0.299, 29), (0.3, 30)])
def test_the_share_is_rounded_down_to_whole_rows(share, rows):
    rule = fb.Rule(MODEL, fb.Loss.zero_one(MODEL.classes, reject=0.01))
    assert counts(rule.with_budget("reject", share, X[:100]), X[:100])[3] == rows


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("action", ["hold", "refer"])
def test_ties_never_break_a_budget(action, dtype):
    rows = np.repeat(X[:20], 30, axis=0).astype(dtype)
    limited = RULE.with_budget(action, 0.08, rows)
    # The quota is 48 rows, which leaves room for one set of 30.
    assert np.sum(limited.decide(rows) == action) == 30
    assert sum(limited.decide(row) == action for row in rows) == 30


def test_rows_on_which_all_actions_tie():
    rule = fb.Rule(MODEL, loss_of(0 * FIXED), per_unit={0: loss_of(FIXED)})
    rows = X * [0, 1, 1, 1, 1]
    assert counts(rule, rows)[0] == 600
    with pytest.warns(UserWarning, match="gets only 0.0% of the rows, for a budget of 50.0%"):
        assert counts(rule.with_budget("hold", 0.5, rows), rows)[0] == 0


def test_posteriors_that_are_all_but_1_tie_until_they_are_calibrated():
    line, rows = fb.Model([[0], [40]], [[1]], shared=True), np.linspace(35, 45, 100)[:, None]
    with pytest.warns(UserWarning, match="calibrate the model"):
        fb.Rule(line).with_budget(1, 0.3, rows)
    assert counts(fb.Rule(line.with_calibration(200)).with_budget(1, 0.3, rows), rows)[1] == 30


def test_several_budgets_all_hold_and_cost_about_the_least_possible():
    rule = (
        RULE.with_budget("refer", 0.05, X).with_budget("hold", 0.1, X).with_budget("pass", 0.2, X)
    )
    assert (counts(rule)[:3] <= [60, 120, 30]).all()
    risks = RULE.risk(X)
    total = risks[np.arange(600), rule.decide_index(X)].sum()
    assert total == pytest.approx(least_total_risk(risks, {0: 60, 1: 120, 2: 30}), rel=0.005)
    # The file keeps the earlier budgets for any later one.
    first = pickle.loads(pickle.dumps(RULE.with_budget("refer", 0.05, X)))
    assert counts(first.with_budget("hold", 0.1, X))[2] <= 30


@pytest.mark.parametrize("difference", [0, 1e-4])
@pytest.mark.filterwarnings("ignore:.*many rows tie")
def test_two_actions_that_want_the_same_rows_end_their_bidding(difference):
    reviews = [[0.1, 0.1, 0.1], [0.1 + difference, 0.1, 0.1 - difference]]
    rule = fb.Rule(MODEL, fb.Loss([*(1 - np.eye(3)), *reviews], rows="action"))
    found = counts(rule.with_budget(3, 0.1, X).with_budget(4, 0.1, X))
    assert max(found[3:]) <= 60 <= sum(found[3:])


def test_budgets_that_cannot_all_hold_are_refused():
    rule = fb.Rule(MODEL).with_budget(0, 0.3, X).with_budget(1, 0.3, X)
    with pytest.raises(ValueError, match="raise a share"):
        rule.with_budget(2, 0.3, X)
    assert (counts(rule.with_budget(2, 0.45, X)) <= [180, 180, 270]).all()


def test_a_second_budget_for_one_action_can_only_tighten_it():
    rule = RULE.with_budget("refer", 0.05, X)
    assert counts(rule.with_budget("refer", 0.02, X))[2] == 12
    with pytest.warns(UserWarning, match="smaller budget 0.05 already"):
        assert counts(rule.with_budget("refer", 0.1, X))[2] == 30


def test_outliers_and_nodata_count_among_the_rows_but_take_no_action():
    rows = X.copy()
    rows[:100, 0] = np.nan
    rule = rule_with_amounts(MODEL, nodata=np.nan, outlier_distance=2.5)
    found = counts(rule.with_budget("refer", 0.03, rows), rows)
    assert (found[2], found[4], found[5]) == (18, counts(rule, rows)[4], 100)


def test_a_rows_own_costs_get_the_surcharges_too():
    rule = fb.Rule(MODEL, loss_of(FIXED)).with_budget("refer", 0.05, X)
    assert_array_equal(rule.decide(X, costs=FIXED), rule.decide(X))
    # Here every action costs the same, and the tie is settled with the surcharge.
    assert set(rule.with_budget("hold", 0.01, X).decide(X, costs=0 * FIXED)) == {"pass"}


def test_analysis_decides_with_the_surcharges_and_charges_without_them():
    line = fb.Model([[0], [2]], [[1]], shared=True)
    rule = fb.Rule(line).with_budget(1, 0.25, np.linspace(-2, 4, 1000)[:, None])
    (edge,) = rule.boundary(0, 1).roots()
    assert edge == pytest.approx(2.5, abs=0.005)
    assert np.log(rule.threshold) == pytest.approx(2 - 2 * edge)
    expected = (norm.sf(edge) + norm.cdf(edge - 2)) / 2
    assert fb.expected_risk(rule).risk == pytest.approx(expected)
    rows, y = draw(line, 4000)
    encoded = fb.Rule(fb.fit(rows, y, encoding="ranks", components=2)).with_budget(1, 0.25, rows)
    assert fb.expected_risk(encoded).confusion[:, 1].mean() == pytest.approx(0.25, abs=0.03)


def test_a_budget_that_leaves_one_action_warns():
    line = fb.Model([[0], [40]], [[1]], shared=True)
    with pytest.warns(UserWarning, match="can take only 0"):
        fb.Rule(line).with_budget(1, 0, [[0], [40]])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("outlier", 0.1, X), "not one of the loss's actions"),
        (("refer", 10, X), "from 0 to 1"),
        (("refer", np.nan, X), "from 0 to 1"),
        (("refer", 0.1, X[:0]), "needs rows"),
        (("refer", 0.1, X * np.where(np.arange(600) == 7, np.nan, 1)[:, None]), "row 7"),
    ],
)
def test_wrong_budgets_are_refused(arguments, words):
    with pytest.raises(ValueError, match=words):
        rule_with_amounts(MODEL, outlier_level=0.01).with_budget(*arguments)
