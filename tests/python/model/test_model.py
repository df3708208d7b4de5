"""A model's parameters, priors and marginals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import oracle
from samples import draw, random_model

EYE = np.eye(2)
MEANS = [[0, 0], [1, 1]]


@pytest.fixture
def model():
    return random_model(3, 4, classes=["a", "b", "c"])


def test_priors(model):
    X = draw(model, 50)[0]
    expected = oracle.scores(X, model.means, model.covariances, [0.7, 0.2, 0.1])["predict_proba"]
    by_label = {"c": 0.1, "a": 0.7, "b": 0.2}
    for priors in ([0.7, 0.2, 0.1], by_label, pd.Series(by_label)):
        assert_allclose(model.with_priors(priors).predict_proba(X), expected, rtol=1e-11)
    assert_allclose(model.with_priors("uniform").priors, 1 / 3)
    assert_allclose(model.with_priors(np.float32([0.7, 0.2, 0.1])).priors.sum(), 1, rtol=1e-15)
    assert_array_equal(fb.Model(MEANS, [EYE, EYE]).priors, [0.5, 0.5])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_zero_prior_gives_posterior_zero(structure, dtype):
    model = random_model(3, 4, *structure).with_priors([0, 0.5, 0.5])
    X = np.vstack([model.means, np.full(4, 1e30)]).astype(dtype)
    for rows in (X, X[:1]):
        assert_array_equal(model.predict_proba(rows)[:, 0], 0)
        assert_array_equal(model.predict_log_proba(rows)[:, 0], -np.inf)
        assert_allclose(model.predict_proba(rows).sum(axis=1), 1, rtol=1e-6)
        assert np.all(model.predict(rows) != 0)


def test_a_model_cannot_be_changed():
    means = np.array(MEANS, dtype=float)
    model = fb.Model(means, [EYE, EYE])
    means[0] = 5
    assert_array_equal(model.means, MEANS)
    for array in (model.means, model.covariances, model.priors, model.classes):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(AttributeError):
        model.priors = [1, 0]
    assert model.counts is None
    assert model.shrinkage is None


def test_marginal(structure):
    model = random_model(3, 5, *structure, feature_names=list("vwxyz"))
    X = draw(model, 30)[0][:, [3, 0]]
    covariances = oracle.covariances_of(model)[:, [3, 0]][:, :, [3, 0]]
    expected = oracle.scores(X, model.means[:, [3, 0]], covariances, model.priors)
    assert_allclose(model.marginal(["y", 0]).discriminants(X), expected["discriminants"])
    assert model.marginal([-2, 0]).feature_names == ("y", "v")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"priors": [-0.5, 1.5]}, "prior of class 'a' is -0.5"),
        ({"priors": [np.nan, 1]}, "prior of class 'a' is NaN"),
        ({"priors": [1.0]}, "there are 2 classes"),
        ({"priors": []}, "there are 2 classes"),
        ({"priors": [0.5, 0.6]}, "sum to 1.1"),
        ({"priors": {"a": 0.5, "x": 0.5}}, "'a', 'x', but the classes are 'a', 'b'"),
        ({"priors": "equal"}, "'uniform'"),
        (
            {"covariances": [EYE, [[1, 0.5], [0.2, 1]]]},
            "class 'b' is not symmetric: row 1, column 0",
        ),
        ({"covariances": [EYE, [[1, 2], [2, 1]]]}, "class 'b' is not positive definite"),
        ({"covariances": [[[1, 1], [1, 1]], EYE]}, "class 'a' is not positive definite"),
        ({"covariances": [1, 0], "covariance_type": "spherical"}, "class 'b' is not positive"),
        ({"covariances": [1, -1], "covariance_type": "diag", "shared": True}, "shared covariance"),
        ({"covariances": [EYE, EYE * np.nan]}, "class 'b' holds NaN"),
        ({"covariances": EYE}, r"shared=False needs \(2, 2, 2\)"),
        ({"means": [[0, 0], [0, np.inf]]}, "mean of class 'b' is inf in feature 1"),
        ({"means": [0, 1]}, r"shape \(classes, features\)"),
        ({"classes": ["a", "a"]}, "'a' occurs twice"),
        ({"classes": ["a"]}, "1 classes for 2 means"),
        ({"feature_names": ["x"]}, "1 feature names for 2"),
        ({"ignored_features": [2]}, "no feature 2"),
        ({"covariance_type": "tied"}, "shared=True"),
    ],
)
def test_bad_parameters(arguments, words):
    with pytest.raises(ValueError, match=words):
        fb.Model(**{"means": MEANS, "covariances": [EYE, EYE], "classes": ["a", "b"], **arguments})
