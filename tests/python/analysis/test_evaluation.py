"""What `evaluate` reports of labelled rows: costs, scores, groups and unknown rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.stats import beta, chi2, norm, t
from sklearn.metrics import brier_score_loss, log_loss

import fastbayes as fb
from oracle import model_scores
from policies import ACTIONS, FIXED, loss_of, tables
from samples import draw, random_model, raw_table

MODEL = random_model(3, 5)
X, Y = draw(MODEL, 600)
POSTERIORS = model_scores(MODEL, X)["predict_proba"]
ERRORS = POSTERIORS.argmax(axis=1) != Y
LINE = fb.Model([[0], [2]], [[1]], shared=True)


@pytest.mark.parametrize("weights", [None, np.arange(600) % 3, np.linspace(0.1, 2, 600)])
def test_log_loss_and_brier_score(weights):
    squares = np.square(POSTERIORS - np.eye(3)[Y]).sum(axis=1)
    expected = log_loss(Y, POSTERIORS, sample_weight=weights), np.average(squares, weights=weights)
    flagging = fb.Rule(MODEL, outlier_distance=2)
    for decider, rows in (MODEL, X), (flagging, X), (loss_of(FIXED), POSTERIORS):
        report = fb.evaluate(decider, rows, Y, sample_weight=weights)
        assert (report.log_loss, report.brier) == pytest.approx(expected)
    assert fb.expected_risk(LINE).log_loss is None


def test_scores_of_two_classes_of_far_rows_and_of_nodata():
    rows, y = draw(LINE, 100)
    halved = brier_score_loss(y, LINE.predict_proba(rows)[:, 1])
    assert fb.evaluate(LINE, rows, y).brier == pytest.approx(2 * halved)
    # The log-odds are 2 x - 2, so the posterior of the first class underflows.
    rule = fb.Rule(LINE, nodata=np.nan)
    assert fb.evaluate(rule, [[1001], [np.nan]], [0, 1]).log_loss == pytest.approx(2000)
    assert fb.evaluate(fb.Loss.zero_one([0, 1]), [[0, 1], [1, 0]], [0, 0]).log_loss == np.inf


def test_priors_reweight_the_scores():
    losses = -np.log(POSTERIORS[np.arange(600), Y])
    expected = 0.7 * losses[Y == 0].mean() + 0.3 * losses[Y == 2].mean()
    assert fb.evaluate(MODEL, X, Y, priors=[0.7, 0, 0.3]).log_loss == pytest.approx(expected)


@pytest.mark.slow
def test_the_share_decided_stands_beside_the_risk():
    rule = fb.Rule(MODEL, outlier_distance=1.8)
    share = np.mean(model_scores(MODEL, X)["mahalanobis"].min(axis=1) <= 1.8)
    report = fb.evaluate(rule, X, Y)
    assert report.decided == pytest.approx(share)
    assert f"with {100 * share:.3g}% decided" in repr(report).splitlines()[0]
    assert fb.evaluate(MODEL, X, Y).decided == 1
    apart = fb.Model([[0, 0], [50, 0]], np.eye(2), shared=True, priors=[0.9, 0.1])
    theory = fb.expected_risk(fb.Rule(apart, outlier_distance=1))
    assert theory.decided == pytest.approx(chi2.cdf(1, 2), abs=1e-3)
    # A release pickled these without the share.
    for each in report, theory:
        state = {name: value for name, value in vars(each).items() if name != "decided"}
        old = fb.Report.__new__(fb.Report)
        old.__setstate__(state)
        assert old.decided == pytest.approx(each.decided)


def test_the_standard_error_of_groups_is_that_of_their_means():
    order = np.argsort(ERRORS + np.random.default_rng(0).normal(size=600))
    groups = np.empty(600, object)
    groups[order] = [f"subject {i // 30}" for i in range(600)]
    means = ERRORS[order].reshape(20, 30).mean(axis=1)
    plain, report = fb.evaluate(MODEL, X, Y), fb.evaluate(MODEL, X, Y, groups=groups)
    assert report.risk == pytest.approx(plain.risk)
    assert report.standard_error == pytest.approx(means.std(ddof=1) / np.sqrt(20))
    assert report.standard_error > 1.5 * plain.standard_error
    width = np.ptp(pickle.loads(pickle.dumps(report)).interval())
    assert width == pytest.approx(2 * t.ppf(0.975, 19) * report.standard_error, rel=0.15)


@pytest.mark.parametrize("priors", [None, [0.2, 0.3, 0.5]])
def test_copies_in_one_group_add_no_certainty(priors):
    rule = fb.Rule(MODEL, loss_of(FIXED), outlier_distance=3)
    plain = fb.evaluate(rule, X, Y, priors=priors)
    copies = {"groups": np.arange(3000) // 5, "priors": priors}
    report = fb.evaluate(rule, X.repeat(5, axis=0), Y.repeat(5), **copies)
    assert report.standard_error == pytest.approx(plain.standard_error, rel=0.005)
    assert_allclose(report.interval(), plain.interval(), rtol=0.005)


def test_too_few_groups_and_no_errors():
    assert np.isnan(fb.evaluate(MODEL, X, Y, groups=np.zeros(600)).standard_error)
    report = fb.evaluate(LINE, [[-1]] * 400, [0] * 400, groups=np.arange(400) % 40)
    assert report.standard_error == pytest.approx(1 / 40)
    assert report.interval()[1] == pytest.approx(beta.ppf(norm.cdf(t.ppf(0.975, 39)), 1, 40))
    with pytest.raises(ValueError, match="group of row 1 is missing"):
        fb.evaluate(LINE, [[0], [1]], [0, 1], groups=["a", None])


@pytest.mark.parametrize("form", ["label", "labels", "mask"])
def test_unknown_rows_are_counted_apart(form):
    rule = fb.Rule(MODEL, outlier_distance=3)
    strangers = X[:100] + 1.5
    rows, y = np.vstack([strangers, X]), np.r_[[-1] * 50, [-1 if form == "label" else 9] * 50, Y]
    unknown = {"label": -1, "labels": {-1, 9}, "mask": np.arange(700) < 100}[form]
    report, known = fb.evaluate(rule, rows, y, unknown=unknown), fb.evaluate(rule, X, Y)
    assert_array_equal(report.counts, known.counts)
    for name in "risk", "standard_error", "decided", "log_loss":
        assert getattr(report, name) == pytest.approx(getattr(known, name))
    flagged = np.sum(model_scores(MODEL, strangers)["mahalanobis"].min(axis=1) > 3)
    assert (report.unknown_counts.sum(), report.unknown_flagged) == (100, flagged / 100)
    assert f"{flagged}% of 100 unknown rows" in repr(report)
    assert known.unknown_flagged is None


def test_unknown_with_weights_and_wrong_forms():
    rule = fb.Rule(LINE, outlier_distance=3)
    rows, y = [[0], [2], [9], [1], [np.nan]], [0, 1, 5, 5, 5]
    report = fb.evaluate(rule, rows, y, unknown=5, sample_weight=[1, 1, 3, 1, 0])
    assert report.unknown_flagged == 0.75
    with pytest.raises(ValueError, match="has as a class"):
        fb.evaluate(rule, rows, y, unknown=[5, 1])
    with pytest.warns(UserWarning, match="no row of y"):
        fb.evaluate(rule, rows[:2], y[:2], unknown=[7])
    with pytest.raises(ValueError, match=r"not one of the classes.*unknown="):
        fb.evaluate(rule, rows, y)
    with pytest.raises(ValueError, match="has shape"):
        fb.evaluate(rule, rows, y, unknown=[True, False])
    with pytest.raises(TypeError, match="rows themselves"):
        fb.evaluate(rule, rows, y, unknown=np.ones((2, 1)))


def test_stored_posteriors_take_each_rows_own_costs():
    costs = tables(X[:, 0], X[:, 3])
    risks = np.einsum("nk,nak->na", POSTERIORS, costs)
    loss = fb.Loss(FIXED, rows="action", actions=ACTIONS, classes=[0, 1, 2])
    # The costs follow the loss's order of classes, whatever that of the posteriors.
    turned = POSTERIORS[:, ::-1], [2, 1, 0]
    assert_allclose(loss.risk(*turned, costs), risks, atol=1e-12)
    assert_array_equal(loss.decide(*turned, costs), np.array(ACTIONS)[risks.argmin(axis=1)])
    assert loss.decide(POSTERIORS[0], costs=0 * FIXED) == "hold"
    report = fb.evaluate(loss, turned[0], Y, classes=turned[1], costs=costs)
    assert report.risk == pytest.approx(costs[np.arange(600), risks.argmin(axis=1), Y].mean())
    with pytest.warns(UserWarning, match="in the order of the posteriors"):
        loss.decide(*turned, FIXED[:, ::-1])
    fees = fb.Loss(0 * FIXED, rows="action", classes=[0, 1, 2])
    with pytest.warns(UserWarning, match="in the order of the posteriors"):
        fees.decide(*turned, costs)
    costs[17, 1, 2] = np.nan
    for ask in loss.risk, loss.decide:
        with pytest.raises(ValueError, match="in row 17, the cost"):
            ask(POSTERIORS, costs=costs)


@pytest.mark.parametrize(
    "named",
    [
        lambda values, names: pd.DataFrame(values, columns=names),
        lambda values, names: pd.DataFrame(values, columns=list(map(str, names))).assign(id=7),
        lambda values, names: xr.DataArray(values.T, {"class": names}, ("class", "row")),
    ],
    ids=["frame", "frame from a file", "xarray"],
)
def test_costs_in_the_order_of_named_posteriors_are_warned_of(named):
    loss = fb.Loss(FIXED, rows="action", actions=ACTIONS, classes=[0, 1, 2])
    turned = named(POSTERIORS[:, ::-1], [2, 1, 0])
    assert_allclose(loss.risk(turned, costs=FIXED), POSTERIORS @ FIXED.T, atol=1e-12)
    loss.decide(named(POSTERIORS, [0, 1, 2]), costs=FIXED[:, ::-1])
    for ask in loss.risk, loss.decide, lambda X, costs: fb.evaluate(loss, X, Y, costs=costs):
        with pytest.warns(UserWarning, match="in the order of the posteriors"):
            ask(turned, costs=FIXED[:, ::-1])


def test_a_loss_without_classes_reads_a_frame_and_its_costs_by_position():
    frame = pd.DataFrame(POSTERIORS, columns=[2, 1, 0])
    assert_allclose(loss_of(0 * FIXED).risk(frame, costs=FIXED), POSTERIORS @ FIXED.T, atol=1e-12)


def test_rows_of_a_raw_table_may_have_no_weight():
    table, y = raw_table(300)
    model = fb.fit(table, y, encoding="ranks")
    report = fb.evaluate(model, table, y, sample_weight=np.arange(300) % 2)
    assert_array_equal(report.counts, fb.evaluate(model, table[1::2], y[1::2]).counts)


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


APART = fb.Model([[0], [10]], [[1]], shared=True, classes=["low", "high"])
GO_OR_STOP = fb.Loss({"go": {"low": 0, "high": 4}, "stop": {"low": 1, "high": 0}})
SIX_ROWS = np.array([[0], [0], [0], [10], [10], [0]])
SIX_LABELS = ["low"] * 4 + ["high"] * 2


def test_evaluate():
    report = fb.evaluate(fb.Rule(APART, GO_OR_STOP), SIX_ROWS, SIX_LABELS)
    costs = [0, 0, 0, 1, 0, 4]
    assert_array_equal(report.counts, [[3, 1], [1, 1]])
    assert_allclose([report.risk, report.standard_error], [np.mean(costs), stats.sem(costs)])
    assert repr(report).splitlines() == [
        "risk 0.833333 ± 0.65 on 6 rows",
        "class \\ action    go  stop  |  risk   prior  rows",
        "low             0.75  0.25  |  0.25  0.6667     4",
        "high             0.5   0.5  |     2  0.3333     2",
    ]
    reweighted = fb.evaluate(
        fb.Rule(APART, GO_OR_STOP), SIX_ROWS, SIX_LABELS, priors={"high": 0.1, "low": 0.9}
    )
    assert_allclose(reweighted.risk, 0.9 * 0.25 + 0.1 * 2)
    assert_allclose(
        reweighted.standard_error, np.hypot(0.9 * stats.sem(costs[:4]), 0.1 * stats.sem(costs[4:]))
    )


def test_outliers_and_nodata_are_counted_apart():
    rule = fb.Rule(APART, GO_OR_STOP, outlier_level=0.01, nodata=np.nan)
    report = fb.evaluate(rule, np.r_[SIX_ROWS, [[99], [np.nan]]], [*SIX_LABELS, "low", "high"])
    assert_array_equal(report.counts, [[3, 1, 1, 0], [1, 1, 0, 1]])
    assert_allclose(report.risk, 5 / 6)
    assert "on 8 rows, less 2 that" in repr(report)
    assert_allclose(fb.expected_risk(rule).confusion[:, 2], 0.01, rtol=0.02)


def test_a_class_absent_from_the_rows():
    assert fb.evaluate(APART, SIX_ROWS[:4], SIX_LABELS[:4]).risk == 0.25
    with pytest.raises(ValueError, match="no row of 'high'"):
        fb.evaluate(APART, SIX_ROWS[:4], SIX_LABELS[:4], priors="uniform")
    with pytest.raises(ValueError, match="'mid' of row 1 is not one of the classes"):
        fb.evaluate(APART, SIX_ROWS[:2], ["low", "mid"])
    with pytest.raises(ValueError, match="no rows"):
        fb.evaluate(APART, SIX_ROWS[:0], [])


@pytest.mark.slow
def test_a_report_on_as_many_classes_as_a_model_may_have():
    model = fb.Model(np.arange(65_536)[:, None] * 9, 1.0, covariance_type="spherical", shared=True)
    report = fb.evaluate(model, model.means[[0, 0, 1, 65_535]], [0, 1, 1, 65_535])
    assert report.risk == 0.25
    lines = repr(report).splitlines()
    assert lines[3].split()[:4] + lines[3].split()[-4:] == [
        "1",
        "0.5",
        "0.5",
        "0",
        "|",
        "0.5",
        "0.5",
        "2",
    ]
