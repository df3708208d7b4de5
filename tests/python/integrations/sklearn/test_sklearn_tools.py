"""The estimator inside scikit-learn's other tools."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import cross_val_predict

import fastbayes as fb
from fastbayes.sklearn import GaussianBayesClassifier, GaussianBayesClassifierCV
from samples import dataset

X, Y = load_iris(return_X_y=True)


@pytest.mark.parametrize("rows", [slice(20, None), slice(70, None)], ids=["three", "two"])
def test_attributes_are_those_of_its_lda(rows):
    ours = GaussianBayesClassifier(shared=True).fit(X[rows], Y[rows])
    theirs = LinearDiscriminantAnalysis(store_covariance=True).fit(X[rows], Y[rows])
    for name in ("means_", "priors_", "covariance_", "xbar_", "explained_variance_ratio_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name))
    # Before 1.9, its coefficients had the unbiased covariance.
    assert_allclose(ours.coef_, theirs.coef_, rtol=0.03)
    assert_allclose(np.abs(ours.scalings_), np.abs(theirs.scalings_), rtol=0.02)
    assert_allclose((X - ours.xbar_) @ ours.scalings_, ours.transform(X), atol=1e-12)


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
def test_coefficients_give_the_posteriors(kind):
    options = {"shared": True, "covariance_type": kind}
    tuned = GaussianBayesClassifierCV(options=options | {"components": 1, "seed": 1})
    for estimator in (GaussianBayesClassifier(**options), tuned):
        estimator.fit(X, Y)
        assert_allclose(
            softmax(X @ estimator.coef_.T + estimator.intercept_, 1),
            estimator.predict_proba(X),
            atol=1e-12,
        )
        estimator.fit(X[50:], Y[50:])
        assert_allclose(
            X @ estimator.coef_[0] + estimator.intercept_, estimator.decision_function(X)
        )


def test_only_a_fitted_linear_model_has_coefficients():
    for options in ({}, {"shared": True, "components": 2}):
        assert not hasattr(GaussianBayesClassifier(**options).fit(X, Y), "coef_")
    assert not hasattr(GaussianBayesClassifier(shared=True), "coef_")
    partial = GaussianBayesClassifier(shared=True).partial_fit(X[50:], Y[50:], classes=[0, 1, 2])
    assert (partial.intercept_[0], partial.priors_[0]) == (-np.inf, 0)


def test_feature_selection():
    noisy = np.c_[np.random.default_rng(0).normal(size=(150, 2)), X[:, 2:]]
    estimator = GaussianBayesClassifier(shared=True)
    for selector in (RFE(estimator, n_features_to_select=2), SelectFromModel(estimator)):
        assert list(selector.fit(noisy, Y).get_support()) == [False, False, True, True]


@pytest.mark.parametrize("holder", [list, pd.Series, lambda y: pd.Series(y, dtype="category")])
@pytest.mark.parametrize("gap", [np.nan, None])
def test_missing_labels_are_named(holder, gap):
    with pytest.raises(ValueError, match="label of row 149 is missing"):
        GaussianBayesClassifier().fit(X, holder([*np.array(list("abc"))[Y[:-1]].tolist(), gap]))


def test_a_second_partial_fit_on_a_frame_does_not_warn():
    frame = pd.DataFrame(X).add_prefix("x")
    assert (
        GaussianBayesClassifier().partial_fit(frame, Y).partial_fit(frame, Y).moments_.weights.sum()
        == 300
    )


def test_a_loss_inside_a_wrapper_that_encodes_the_labels():
    rows, y = dataset(classes=2)
    labelled = {"no": {"no": 0, "yes": 9}, "yes": {"no": 1, "yes": 0}}
    text = np.array(["no", "yes"])[y]
    with pytest.raises(ValueError, match=r"encode y .* matrix without labels"):
        cross_val_predict(
            GaussianBayesClassifier(loss=labelled), rows, text, method="predict_proba"
        )
    bare = GaussianBayesClassifier(loss=fb.Loss([[0, 9], [1, 0]], rows="action"))
    assert cross_val_predict(bare, rows, text, method="predict_proba").shape == (300, 2)
