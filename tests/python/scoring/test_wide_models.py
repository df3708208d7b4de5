"""Models of hundreds or thousands of features decide rightly, and keep float32's margin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, softmax

import fastbayes as fb


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_thousand_classes_of_2048_shared_features():
    rng = np.random.default_rng(0)
    means = rng.normal(size=(1000, 2048)).astype(np.float32)
    y = np.arange(5000) % 1000
    model = fb.fit(means[y] + rng.normal(size=(5000, 2048)).astype(np.float32), y, shared=True)
    assert model.predict(means).tolist() == list(range(1000))
    assert model.nearest(means[:30])[0].tolist() == list(range(30))
    assert model.predict(means[777]) == 777


@pytest.mark.slow
def test_wide_diagonal_model():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = rng.normal(size=(40, 50_000)) + y[:, None]
    model = fb.fit(X, y, covariance_type="diag")
    assert model.predict(X).tolist() == [model.predict(row) for row in X] == y.tolist()
