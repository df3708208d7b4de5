"""The law of a new row's distance from a fitted class."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastbayes as fb
import oracle
from samples import dataset

pytestmark = pytest.mark.kernels

X, Y = dataset(600, 3, 5)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("unbiased", [False, True])
@pytest.mark.parametrize("weight", [1, 1e3, 1e12])
def test_p_values_follow_the_f_law(shared, unbiased, weight):
    model = fb.fit(
        X[:60], Y[:60], shared=shared, unbiased=unbiased, sample_weight=np.full(60, weight)
    )
    rows = np.r_[X, 5 * X[:50], model.means + 1e-3]
    n = model.counts
    freedom = n.sum() - 3 if shared else n - 1
    divisor = freedom if unbiased else n.sum() if shared else n
    hotelling = (
        oracle.model_scores(model, rows)["squared_mahalanobis"] * freedom / divisor * n / (n + 1)
    )
    exact = (
        stats.f.sf(hotelling * (freedom - 4) / (5 * freedom), 5, freedom - 4)
        if weight < 1e9
        else stats.chi2.sf(hotelling, 5)
    )
    assert_allclose(model.p_values(rows), exact, rtol=1e-8, atol=1e-300)


@pytest.mark.parametrize("d", [1, 2, 41, 3000])
def test_p_values_of_known_parameters_follow_chi_square(d):
    model = fb.Model(np.zeros((1, d)), [1], covariance_type="spherical")
    squared = stats.chi2.isf(np.r_[1e-200, 1e-9, np.linspace(0.01, 0.999, 30)], d)
    assert_allclose(
        model.p_values(np.sqrt(squared)[:, None] * np.eye(1, d))[:, 0],
        stats.chi2.sf(squared, d),
        rtol=1e-10,
    )


@pytest.mark.slow
def test_one_per_cent_of_genuine_rows_are_flagged_with_30_rows_of_8_features():
    rng = np.random.default_rng(0)
    rules = (
        fb.Rule(fb.fit(rng.normal(size=(30, 8)), [0] * 30), outlier_level=0.01) for _ in range(1500)
    )
    assert np.mean(
        [rule.decide_index(rng.normal(size=(100, 8))) for rule in rules]
    ) == pytest.approx(0.01, abs=0.002)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("regulariser", ["shrinkage", "pooling"])
def test_a_trace_of_a_regulariser_gives_the_law_without_it(shared, regulariser):
    for kind in ("full", "diag"):
        exact, near = (
            fb.fit(X[:60], Y[:60], covariance_type=kind, shared=shared, **{regulariser: amount})
            for amount in (0, 1e-9)
        )
        assert_allclose(near.p_values(X), exact.p_values(X), rtol=1e-5)


def test_a_fitted_sphere_follows_the_f_law():
    model = fb.fit(X[:20], Y[:20], covariance_type="spherical", unbiased=True)
    n = model.counts
    ratios = model.squared_mahalanobis(X) / 5 * n / (n + 1)
    assert_allclose(model.p_values(X), stats.f.sf(ratios, 5, 5 * (n - 1)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("d", "n", "options"),
    [
        (60, 50, {"shared": True, "shrinkage": 1e-6}),
        (60, 15, {"shared": True, "shrinkage": 0.01}),
        (60, 15, {"shrinkage": "auto"}),
        (60, 15, {"shrinkage": 0.05, "shrinkage_target": "identity"}),
        (40, 60, {"shrinkage": 0.05}),
        (40, 30, {"pooling": 0.3}),
        (40, 12, {"pooling": 0.5, "shrinkage": 0.1, "unbiased": True}),
        (100, 12, {"covariance_type": "diag"}),
        (100, 12, {"covariance_type": "diag", "pooling": 0.2, "shrinkage": 0.2}),
    ],
    ids=str,
)
def test_regularised_p_values_hold_their_level(d, n, options):
    rng = np.random.default_rng(0)
    mixing = np.diag(np.geomspace(1, 0.05, d))
    if "covariance_type" not in options:
        mixing = mixing @ np.linalg.qr(rng.normal(size=(d, d)))[0]
    labels = np.arange(3 * n) % 3
    scales = np.ones(3) if "shared" in options else np.array([1.5, 1, 0.8])
    rates = []
    for _ in range(60):
        model = fb.fit(
            rng.normal(size=(3 * n, d)) @ mixing * scales[labels, None], labels, **options
        )
        rates.append(model.p_values(rng.normal(size=(300, d)) @ mixing * scales[0])[:, 0] < 0.01)
    assert 0.005 < np.mean(rates) < 0.02


def test_the_law_survives_saving_and_gaps():
    model = fb.fit(X[:60], Y[:60], shrinkage=0.2, pooling=0.3)
    assert_array_equal(pickle.loads(pickle.dumps(model)).p_values(X), model.p_values(X))
    rule = fb.Rule(model, outlier_level=0.1, missing="marginalize")
    flagged = rule.decide(np.c_[X[:, :4], np.full(600, np.nan)]) == "outlier"
    assert_array_equal(flagged, model.marginal(range(4)).p_values(X[:, :4]).max(axis=1) < 0.1)
    assert flagged.any()


@pytest.mark.parametrize(("n", "copies"), [(3, 1), (12, 6)], ids=["few rows", "repeated rows"])
def test_a_level_that_cannot_be_held_is_warned_of(n, copies):
    rows = np.repeat(np.random.default_rng(0).normal(size=(n, 40)), copies, axis=0)
    model = fb.fit(rows, ["a"] * len(rows), shrinkage=0.1)
    for call in (lambda: fb.Rule(model, outlier_level=0.01), lambda: model.p_values(rows)):
        with pytest.warns(fb.FitWarning, match="class 'a' rest on too few distinct rows"):
            call()


def test_total_shrinkage_of_correlated_features_is_warned_of():
    rows = np.random.default_rng(0).normal(size=(500, 20))
    fb.Rule(fb.fit(rows, [0] * 500, shrinkage=1), outlier_level=0.01)
    with pytest.warns(fb.FitWarning, match="took away the features' correlations"):
        fb.Rule(
            fb.fit(rows + rows[:, ::-1].sum(1)[:, None] / 4, [0] * 500, shrinkage=1),
            outlier_level=0.01,
        )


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
