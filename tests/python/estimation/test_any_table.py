"""What must hold of a fit to any table, on cases that Hypothesis draws."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import oracle
from samples import dataset
from strategies import seeds, structures


@pytest.mark.slow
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


@pytest.mark.slow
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
