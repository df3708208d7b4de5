"""The faster ways for losses, mixtures, outliers, wide models, gaps and tails."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import log_softmax, softmax

import fastbayes as fb
from oracle import assert_picks_greatest
from samples import draw, random_model


def dense(rule):
    model = fb.Model._from_core(rule.model._core.without_shortcut())
    options = ("outlier_level", "outlier_distance", "missing", "nodata")
    return fb.Rule(model, rule.loss, **{name: getattr(rule, name) for name in options})


def on_borders(rule, X, count):
    """The first rows are moved to within 1e-16 to 1e-3 of the way to a change of decision."""
    decide, rng = dense(rule).decide_index, np.random.default_rng(4)
    inside, outside = X[:count], X[-count:] * rng.choice([1, 2], (count, 1))
    direction, start = outside - inside, decide(inside)
    for _ in range(55):
        middle = (inside + outside) / 2
        same = (decide(middle) == start)[:, None]
        inside, outside = np.where(same, middle, inside), np.where(same, outside, middle)
    steps = rng.choice([-1, 1], count) * 10 ** rng.uniform(-16, -3, count)
    return rng.permutation(np.r_[inside + steps[:, None] * direction, X[count:]])


def uneven_loss(classes):
    costs = np.random.default_rng(3).uniform(0.5, 2, (classes + 1, classes)) * (
        1 - np.eye(classes + 1, classes)
    )
    costs[-1] = 0.3
    return fb.Loss(costs, rows="action")


MODELS = {
    "two classes": lambda: random_model(2, 40),
    "two of a mixture": lambda: random_model(2, 40).with_calibration(3, [0.5, 0]),
    "several": lambda: random_model(7, 40),
    "diagonal": lambda: random_model(30, 40, "diag"),
    "cold": lambda: random_model(7, 40).with_calibration(0.3),
    "mixture": lambda: (
        random_model(8, 40)
        .grouped({0: [0, 1, 2], 1: [3], 2: [4, 5, 6, 7]})
        .with_calibration(2, [0, 1, -1])
    ),
    "apart": lambda: random_model(24, 64, spread=15),
    "shared": lambda: random_model(100, 30, shared=True, spread=6),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("has_loss", [False, True])
@pytest.mark.parametrize("has_outliers", [False, True])
def test_the_shortcut_gives_any_rules_dense_decisions(name, has_loss, has_outliers):
    model = MODELS[name]()
    rule = fb.Rule(
        model,
        uneven_loss(len(model.classes)) if has_loss else None,
        outlier_level=0.005 if has_outliers else None,
        nodata=-9999,
    )
    X = on_borders(rule, draw(model.components, 20_000)[0], 300)
    X[::50, 3] = -9999
    taken = rule._core.route(X)
    if not (model.shared and has_outliers):
        assert taken["screened"] + taken["abandoned"] == len(X)
        assert 100 < taken["redone"] < 1500
    for rows in (X, X.astype(np.float32), np.round(X).astype(np.int16)):
        assert_array_equal(rule.decide_index(rows), dense(rule).decide_index(rows))


@pytest.mark.parametrize("reject", [0, 0.4, 0.9, 2])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.filterwarnings("ignore:.*the rule can take only")
def test_many_classes_with_a_reject(reject, dtype):
    model = random_model(40, 6, shared=True, spread=5)
    X = draw(model, 600)[0].astype(dtype)
    costs = np.r_[1 - np.eye(40), np.full((1, 40), reject), [np.linspace(0.1, 1, 40)]]
    rule = fb.Rule(model, fb.Loss(costs, rows="action"))
    risks = model.predict_proba(X.astype(float)) @ costs.T
    assert_picks_greatest(rule.decide_index(X), -risks, 1e-4)
    assert_picks_greatest(np.array([rule.decide_index(row) for row in X]), -risks, 1e-9)
    assert_allclose(rule.least_risk(X)[1], risks.min(axis=1), atol=1e-4)


@pytest.mark.parametrize(
    ("spread", "condition"), [(2, 1), (2, 100), (15, 1), (22, 1), (8, 30), (60, 1)]
)
def test_wide_shared_models_keep_the_margin_in_float32(spread, condition):
    rng = np.random.default_rng(0)
    root = np.linalg.qr(rng.normal(size=(700, 700)))[0] * np.geomspace(1, condition**-0.5, 700)
    whitened = rng.normal(size=(203, 700)) * spread / 700**0.5
    model = fb.Model(3 + whitened @ root.T, root @ root.T, shared=True)
    X = (3 + (whitened[rng.integers(203, size=400)] + rng.normal(size=(400, 700))) @ root.T).astype(
        "f"
    )
    scores = np.linalg.solve(root, X.T.astype(float) - 3).T @ whitened.T - (whitened**2).sum(1) / 2
    assert fb.Rule(model)._core.route(X)["precision"] == ("float32" if spread < 60 else "float64")
    logs = model.predict_log_proba(X)
    assert_allclose(logs, log_softmax(scores, axis=1), atol=1e-3)
    # Few rows share the classes among threads.
    for threads in (1, 2):
        assert_array_equal(model.predict_log_proba(X[:50], threads=threads), logs[:50])
    assert_allclose(model.predict_proba(X[:50].astype(float)), softmax(scores[:50], 1), atol=1e-9)
    X[31, 5] = np.nan
    with pytest.raises(ValueError, match="NaN at row 31, column 5"):
        model.predict(X[:50])


@pytest.mark.parametrize("share", [0.1, 0.6])
@pytest.mark.parametrize("limit", [{"outlier_level": 0.3}, {"outlier_distance": 5.8}])
def test_each_row_its_own_gaps(options, share, limit):
    X, y = draw(random_model(3, 30), 3000)
    X[:, 7] = 1
    with pytest.warns(fb.FitWarning, match="constant"):
        model = fb.fit(X + 1e4, y, **options)
    rows = np.where(np.random.default_rng(2).random((150, 30)) < share, np.nan, X[:150] + 1e4)
    rows[::10, 10:25] = np.nan
    rule = fb.Rule(model, missing="marginalize", **limit)
    posteriors, decisions = rule.posteriors(rows), rule.decide_index(rows)
    for row, own, decision in zip(rows, posteriors, decisions, strict=True):
        present = np.flatnonzero(~np.isnan(row))
        marginal = model.marginal(present)
        assert_allclose(own, marginal.predict_proba(row[present]), atol=1e-9)
        if "outlier_level" in limit:
            is_outlier = marginal.p_values(row[present]).max() < 0.3
        else:
            tails = stats.chi2.sf(
                marginal.squared_mahalanobis(row[present]), len(set(present) - {7})
            )
            is_outlier = tails.max() < stats.chi2.sf(5.8**2, 29)
        assert decision == (3 if is_outlier else own.argmax())
    assert 5 < np.sum(decisions == 3) < 100
    assert_array_equal(rule.posteriors(rows[::-1])[::-1], posteriors)


@pytest.mark.parametrize("shared", [False, True])
def test_gaps_among_features_that_all_but_repeat_or_decide(shared):
    rng = np.random.default_rng(0)
    y = np.arange(900) % 3
    X = rng.normal(size=(900, 5)) + y[:, None]
    X[:, 1] = X[:, 0] + 1e-5 * rng.normal(size=900)
    X[:, 4] = y + 1e-6 * rng.normal(size=900)
    model = fb.fit(X, y, shared=shared, shrinkage=0)
    for gaps in ([0, 1, 4], [4], [1, 4]):
        present = np.delete(np.arange(5), gaps)
        rows = np.where(np.isin(np.arange(5), gaps), np.nan, X)
        expected = model.marginal(present).predict_proba(X[:, present])
        assert_allclose(fb.Rule(model, missing="marginalize").posteriors(rows), expected, atol=1e-5)


@pytest.mark.parametrize("d", [1, 2, 7, 36, 301])
@pytest.mark.parametrize("spare", [None, 1, 6, 20, 400, 1e7])
def test_tails_over_their_whole_range(d, spare):
    rng = np.random.default_rng(0)
    if spare is None:
        model, law = fb.Model(np.zeros((1, d)), [np.eye(d)]), stats.chi2(d)
    else:
        rows = d + min(int(spare), 400)
        n = d + spare
        model = fb.fit(
            rng.normal(size=(rows, d)),
            np.zeros(rows),
            sample_weight=np.full(rows, n / rows),
            shrinkage=0,
        )
        law = stats.f(d, spare, scale=d * (n + 1) / spare)
    direction = rng.normal(size=d)
    direction /= model.mahalanobis(model.means[0] + direction)
    X = (
        model.means[0]
        + np.sqrt(law.median() * np.r_[np.geomspace(1e-9, 1e4, 300), np.linspace(0.5, 3, 300)])[
            :, None
        ]
        * direction
    )
    expected = law.sf(model.squared_mahalanobis(X))
    assert_allclose(model.p_values(X), expected, rtol=1e-8 if spare == 1e7 else 2e-10, atol=1e-250)
    assert_array_equal(model.p_values(X[::-1])[::-1], model.p_values(X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.filterwarnings("ignore:.*the rule can take only")
def test_among_many_classes_a_dominated_one_is_never_chosen(dtype):
    model = fb.Model(20.0 * np.arange(16)[:, None], [[1]], shared=True)
    first_two = fb.Loss(np.r_[1 - np.eye(16), [[0, 0] + [1] * 14]], rows="action")
    X = np.tile([[0], [22], [-30], [25]], (20, 1)).astype(dtype)
    for loss in (first_two, fb.Loss.zero_one(range(16), reject=0)):
        assert set(fb.Rule(model, loss).decide_index(X)) == {16}
        assert fb.Rule(model, loss).decide_index(X[1]) == 16


def test_wide_spectra_with_a_common_brightness_keep_the_margin_in_float32():
    d, rng = 700, np.random.default_rng(0)
    contrast = np.repeat([1, -1], d // 2) * np.sqrt(0.01 / d)
    means, covariance = np.linspace(-10, 10, 16)[:, None] * contrast, 0.01 * np.eye(d) + 0.99
    X = np.float32(
        np.repeat(means, 30, 0) + rng.normal(0, 0.1, (480, d)) + rng.uniform(-3, 3, (480, 1))
    )
    slopes = np.linalg.solve(covariance, means.T)
    expected = log_softmax(X @ slopes - np.diag(means @ slopes) / 2, axis=1)
    assert_allclose(
        fb.Model(means, covariance, shared=True).predict_log_proba(X), expected, atol=1e-3
    )


@pytest.mark.parametrize("offset", [1e4, 1e8, 1e12])
def test_the_offset_of_a_missing_feature_plays_no_part(offset):
    model = fb.Model([[0, offset], [1, offset + 200]], [[1, 0.5], [0.5, 1]], shared=True)
    found = fb.Rule(model, missing="marginalize").posteriors([0.3, np.nan])
    assert_allclose(found, softmax([-0.045, -0.245]), atol=1e-9)
