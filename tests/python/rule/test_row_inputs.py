"""Each row's own priors and costs, top, least_risk, and Bayes' rule on logarithms."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, softmax
from scipy.stats import multivariate_normal

import fastbayes as fb
from oracle import assert_picks_greatest, covariances_of
from samples import random_mixture, random_model

RNG = np.random.default_rng(0)
X = RNG.normal(1, 1.5, (700, 4))
PRIORS = RNG.dirichlet(np.ones(3), len(X))
COSTS = RNG.uniform(0, 9, (len(X), 4, 3))


def log_densities(model, X, present=slice(None)):
    parts = model.components
    each = np.stack(
        [
            multivariate_normal(mean[present], covariance[present][:, present]).logpdf(
                X[:, present]
            )
            for mean, covariance in zip(parts.means, covariances_of(parts), strict=True)
        ],
        axis=-1,
    ) + np.log(parts.priors / model.priors[model.component_classes])
    return np.stack(
        [np.logaddexp.reduce(each[:, model.component_classes == k], 1) for k in range(3)], 1
    )


def log_posteriors(model, X, priors, present=slice(None)):
    scores = log_densities(model, X, present) / model.temperature + model.biases
    return log_softmax(scores + np.log(priors), axis=1)


def rule_of(model, **options):
    return fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.3), **options)


@pytest.fixture(params=["plain", "calibrated", "mixture", "both"])
def model(request, structure):
    is_mixture = request.param in ("mixture", "both")
    model = random_mixture(4, *structure) if is_mixture else random_model(3, 4, *structure)
    return (
        model.with_calibration(1.7, [0.3, 0, -0.4])
        if request.param in ("calibrated", "both")
        else model
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-9), ("f4", 1e-3)])
@pytest.mark.parametrize("rows", [slice(None), slice(1)], ids=["many", "one"])
def test_every_query_follows_the_formula(model, dtype, tolerance, rows):
    own, priors, costs = X[rows].astype(dtype), PRIORS[rows], COSTS[rows]
    logs = log_posteriors(model, X.astype(dtype).astype(float), PRIORS)[rows]
    risks = np.einsum("nak,nk->na", costs, np.exp(logs))
    rule, given = rule_of(model), {"priors": priors, "costs": costs}
    assert_allclose(model.predict_log_proba(own, priors=priors), logs, atol=tolerance)
    for query in (model.predict_proba, rule.posteriors):
        assert_allclose(query(own, priors=priors), np.exp(logs), atol=tolerance)
    assert_picks_greatest(model.predict_index(own, priors=priors), logs, tolerance)
    assert_array_equal(model.predict(own, priors=priors), model.classes[logs.argmax(1)])
    assert_allclose(rule.risk(own, **given), risks, atol=10 * tolerance)
    assert_array_equal(rule.decide(own, **given), rule.actions[risks.argmin(1)])
    index, least = rule.least_risk(own, **given)
    assert_array_equal(index, risks.argmin(1))
    assert_allclose(least, risks.min(1), atol=10 * tolerance)
    index, posteriors = model.top(own, 2, priors=priors)
    assert_array_equal(index, np.argsort(-logs)[:, :2])
    assert_allclose(posteriors, -np.sort(-np.exp(logs))[:, :2], atol=tolerance)


def test_without_inputs_they_are_those_of_the_rule(model):
    posteriors = np.exp(log_posteriors(model, X, model.priors))
    assert_array_equal(model.top(X, 3)[0], np.argsort(-posteriors))
    for rule in (rule_of(model), fb.Rule(model)):
        risks = posteriors @ rule.loss.matrix.T
        index, least = rule.least_risk(X)
        assert_array_equal(index, risks.argmin(1))
        assert_allclose(least, risks.min(1), atol=1e-9)
    square = np.einsum("nak,nk->na", COSTS[:, :3], posteriors)
    assert_array_equal(fb.Rule(model).decide_index(X, costs=COSTS[:, :3]), square.argmin(1))


def test_gaps_outliers_and_nodata(model):
    rows, priors = X.copy(), PRIORS.copy()
    rows[::3, 1], rows[1], rows[2], priors[1] = np.nan, np.nan, 1e3, np.nan
    rule = rule_of(model, missing="marginalize", nodata=np.nan, outlier_distance=50)
    index, least = rule.least_risk(rows, priors=priors, costs=COSTS)
    assert list(rule.actions[index[1:3]]) == ["nodata", "outlier"]
    assert np.isnan(least[1:3]).all()
    posteriors = np.exp(log_posteriors(model, X, PRIORS, [0, 2, 3]))
    assert_allclose(least[::3], np.einsum("nak,nk->na", COSTS, posteriors).min(1)[::3], atol=1e-9)


def test_a_prior_of_zero_rules_a_class_out_however_far_the_others_are(structure):
    model = random_model(3, 4, *structure, spread=1e4)
    priors = 0.5 - np.eye(3) / 2
    assert (model.predict_index(model.means, priors=priors) != np.arange(3)).all()
    assert_array_equal(np.diag(model.predict_proba(model.means, priors=priors)), 0)


def test_top_keeps_its_order_where_posteriors_underflow():
    model = fb.Model(
        np.array([[0.0], [300], [100], [200]]), 1, covariance_type="spherical", shared=True
    )
    for rows in ([0.0], np.zeros((40, 1), np.float32)):
        index, posteriors = model.top(rows, 4)
        assert_array_equal(np.atleast_2d(index)[-1], [0, 2, 3, 1])
        assert_array_equal(np.atleast_2d(posteriors)[-1], [1, 0, 0, 0])
    with pytest.raises(ValueError, match="k is 5, but the model has 4"):
        model.top([0.0], 5)


@pytest.mark.parametrize("outer", [(), (1, 1), (35,), (20, 1), (20, 35)])
@pytest.mark.parametrize("cube", [np.asarray, np.asfortranarray])
def test_inputs_broadcast_against_an_image(outer, cube):
    rule, count = rule_of(random_model(3, 4)), int(np.prod(outer))
    priors, costs = PRIORS[:count].reshape(*outer, 3), COSTS[:count].reshape(*outer, 4, 3)
    flat_priors = np.broadcast_to(priors, (20, 35, 3)).reshape(-1, 3)
    posteriors = np.exp(log_posteriors(rule.model, X, flat_priors)).reshape(20, 35, 1, 3)
    risks = rule.risk(cube(X.reshape(20, 35, 4)), priors=priors, costs=costs)
    assert_allclose(risks, (costs * posteriors).sum(-1), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("outer", [(), (1000, 1)])
def test_broadcast_inputs_are_not_spelled_out(outer):
    model, cube = random_model(40, 2), np.zeros((1000, 500, 2))
    out = np.empty((1000, 500), np.uint8)
    tracemalloc.start()
    model.predict_index(cube, out, priors=np.full((*outer, 40), 1 / 40))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.size * 40 * 8 / 10


def test_labelled_priors_are_matched_by_label():
    model = random_model(3, 4, classes=list("abc"))
    frame = pd.DataFrame(PRIORS, columns=list("abc"))[list("cab")]
    expected = np.exp(log_posteriors(model, X, PRIORS))
    for priors in (frame, dict(frame.items())):
        assert_allclose(model.predict_proba(X, priors=priors), expected, atol=1e-9)
    assert_allclose(model.predict_proba(X[0], priors=frame.iloc[0]), expected[0], atol=1e-9)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1, 0.999])
def test_a_bad_prior_is_named_by_its_row(value):
    priors = PRIORS.copy()
    priors[611, 1] = value
    with pytest.raises(ValueError, match=r"in row \(17, 16\), .*prior"):
        random_model(3, 4).predict(X.reshape(20, 35, 4), priors=priors.reshape(20, 35, 3))


def test_bad_costs():
    rule, costs = rule_of(random_model(3, 4)), np.ma.array(COSTS, copy=True)
    costs[611, 2, 1] = np.ma.masked
    with pytest.raises(ValueError, match=r"in row 611, the cost .* 2 for class 1 is NaN"):
        rule.decide(X, costs=costs)
    for wrong in (COSTS[:, :3], COSTS[1:], COSTS.transpose(0, 2, 1), COSTS[:, 0, 0]):
        with pytest.raises(ValueError, match=r"must end in \(4, 3\)"):
            rule.decide(X, costs=wrong)
    with pytest.raises(TypeError, match="plain array"):
        rule.decide(X, costs=pd.DataFrame(COSTS[0]))


def test_evaluate_pays_each_rows_costs():
    rule, y = rule_of(random_model(3, 4)), np.arange(len(X)) % 3
    posteriors = np.exp(log_posteriors(rule.model, X, rule.model.priors))
    paid = COSTS[np.arange(len(X)), np.einsum("nak,nk->na", COSTS, posteriors).argmin(1), y]
    report = fb.evaluate(rule, X, y, costs=COSTS)
    assert_allclose(
        [report.risk, report.standard_error], [paid.mean(), paid.std(ddof=1) / 700**0.5]
    )
    assert_allclose(report.class_risks, [paid[y == k].mean() for k in range(3)])
    assert_allclose(
        report.interval(), paid.mean() + np.array([-1.96, 1.96]) * report.standard_error, rtol=0.01
    )
    weights = np.arange(len(X)) % 4
    weighted = fb.evaluate(rule, X, y, costs=COSTS, sample_weight=weights)
    assert_allclose(weighted.risk, np.average(paid, weights=weights))


def test_bayes_rule_on_logarithms():
    logs = np.array([[-1e6, -1e6 - 1, -np.inf], [0, 2, 1]])
    priors = np.array([0.2, 0.3, 0.5])
    expected = softmax(np.array([[0, -1, -np.inf], [0, 2, 1]]) + np.log(priors), axis=1)
    assert_allclose(fb.posterior(logs, priors, log=True), expected, rtol=1e-13)
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        fb.posterior([[0, np.nan, 0]], priors, log=True)
    with pytest.raises(ValueError, match="row 0 has zero likelihood"):
        fb.posterior(np.full((1, 3), -np.inf), priors, log=True)


def test_costs_in_the_order_of_the_written_loss_are_warned_of():
    loss = fb.Loss({"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}})
    rule = fb.Rule(random_model(2, 4, classes=["bad", "good"]), loss)
    assert_array_equal(rule.decide(X, costs=rule.loss.matrix), rule.decide(X))
    with pytest.warns(UserWarning, match="order in which the loss was written"):
        rule.decide(X, costs=loss.matrix)
