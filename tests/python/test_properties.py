"""What must hold for any model and any data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import oracle
from samples import dataset, draw, random_model

structures = st.sampled_from(oracle.STRUCTURES)
seeds = st.integers(0, 10**6)


@st.composite
def models(pick, structures=structures):
    return random_model(
        pick(st.integers(1, 9)), pick(st.integers(1, 11)), *pick(structures), seed=pick(seeds)
    )


@given(models(), st.sampled_from([32, 64]), st.data())
def test_any_finite_row_has_posteriors(model, bits, data):
    finite = st.floats(allow_nan=False, allow_infinity=False, width=bits)
    X = data.draw(arrays(f"f{bits // 8}", (3, model.n_features), elements=finite))
    posteriors = model.predict_proba(X)
    assert_allclose(posteriors.sum(axis=1), 1, rtol=1e-6)
    assert_array_equal(posteriors[range(3), model.predict(X)], posteriors.max(axis=1))
    for query in (model.log_density, model.log_evidence, model.mahalanobis, model.p_values):
        assert not np.isnan(query(X)).any()


@given(models(), seeds)
def test_a_row_does_not_depend_on_its_neighbours(model, seed):
    X = draw(model, 100, seed)[0]
    order = np.random.default_rng(seed).permutation(100)[:37]
    assert_array_equal(model.predict_log_proba(X[order]), model.predict_log_proba(X)[order])


@given(models(), seeds)
@pytest.mark.filterwarnings("ignore:.*the rule can take only")
def test_no_action_has_less_risk_than_the_decision(model, seed):
    costs = np.random.default_rng(seed).normal(size=(1 + seed % 7, len(model.classes)))
    X = draw(model, 60, seed)[0]
    risks = oracle.model_scores(model, X)["predict_proba"] @ costs.T
    oracle.assert_picks_greatest(
        fb.Rule(model, fb.Loss(costs, rows="action")).decide_index(X), -risks, 1e-12
    )


@given(st.booleans(), seeds)
def test_full_covariances_do_not_mind_an_affine_map(shared, seed):
    X, y = dataset(seed=seed)
    rng = np.random.default_rng(seed)
    mapped = (
        X @ (np.linalg.qr(rng.normal(size=(4, 4)))[0] * rng.uniform(0.1, 10, 4))
        + rng.normal(size=4) * 100
    )
    assert_allclose(
        fb.fit(mapped, y, shared=shared).predict_proba(mapped),
        fb.fit(X, y, shared=shared).predict_proba(X),
        atol=1e-10,
    )


@given(structures, seeds, st.lists(st.integers(0, 120), max_size=8))
def test_any_chunks_merged_in_any_order_equal_one_fit(structure, seed, cuts):
    X, y = dataset(120, seed=seed)
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 5, 120)
    shards = [
        fb.Moments(*structure).update(X[rows], y[rows], weights[rows])
        for rows in np.split(np.argsort(y), sorted(cuts))
    ]
    while len(shards) > 1:
        rng.shuffle(shards)
        shards[0].merge(shards.pop())
    means, covariances, _, _ = oracle.estimate(X, y, *structure, weights)
    model = shards[0].estimate()
    assert_allclose(model.means, means, atol=1e-13)
    assert_allclose(oracle.covariances_of(model), covariances, atol=1e-13)


@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
@given(structures, st.integers(1, 14), st.integers(1, 6), st.data())
def test_any_small_table_fits(structure, n, d, data):
    X = data.draw(arrays(float, (n, d), elements=st.sampled_from([0, 0.1, 1, -3, 1e-8, 1e8])))
    y = data.draw(arrays(int, n, elements=st.integers(0, 3)))
    model = fb.fit(X, y, covariance_type=structure[0], shared=structure[1])
    assert_array_equal(model.classes, np.unique(y))
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
