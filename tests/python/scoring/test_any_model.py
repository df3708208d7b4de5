"""What must hold of the answers for any model and any rows, on cases that Hypothesis draws."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import oracle
from samples import draw
from strategies import models, seeds


@pytest.mark.slow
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


@pytest.mark.slow
@given(models(), seeds)
@pytest.mark.filterwarnings("ignore:.*the rule can take only")
def test_no_action_has_less_risk_than_the_decision(model, seed):
    costs = np.random.default_rng(seed).normal(size=(1 + seed % 7, len(model.classes)))
    X = draw(model, 60, seed)[0]
    risks = oracle.model_scores(model, X)["predict_proba"] @ costs.T
    oracle.assert_picks_greatest(
        fb.Rule(model, fb.Loss(costs, rows="action")).decide_index(X), -risks, 1e-12
    )
