"""Rows whose gaps are filled in get the answers of the marginal model of their pattern."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import softmax

import fastbayes as fb
from samples import draw, random_model


@pytest.mark.slow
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


@pytest.mark.parametrize("offset", [1e4, 1e8, 1e12])
def test_the_offset_of_a_missing_feature_plays_no_part(offset):
    model = fb.Model([[0, offset], [1, offset + 200]], [[1, 0.5], [0.5, 1]], shared=True)
    found = fb.Rule(model, missing="marginalize").posteriors([0.3, np.nan])
    assert_allclose(found, softmax([-0.045, -0.245]), atol=1e-9)
