"""The scikit-learn column of the table in docs/guides/scikit-learn.md is true."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.covariance import OAS
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as QDA
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid

import fastbayes as fb

pytest.importorskip("sklearn", "1.9")

X, Y = load_wine(return_X_y=True)
POOLED_UNITS = X / np.sqrt(fb.fit(X, Y, shared=True).covariances.diagonal())
STANDARDISED = X / X.std(axis=0)
PRIORS = [0.6, 0.3, 0.1]
SHARED, IDENTITY = {"shared": True}, {"shrinkage_target": "identity"}
FIXED, AUTO = {"shrinkage": 0.3}, {"shrinkage": "auto"}
CENTROIDS = {"covariance_type": "spherical", "shared": True, "priors": "uniform"}


def difference(options, make_peer, rows):
    theirs = make_peer().fit(rows, Y).predict_proba(rows)
    return np.abs(fb.fit(X, Y, **options).predict_proba(X) - theirs).max()


@pytest.mark.parametrize(
    ("options", "make_peer", "rows"),
    [
        (SHARED, LDA, X),
        ({}, QDA, X),
        ({"covariance_type": "diag"}, lambda: GaussianNB(var_smoothing=0), X),
        (SHARED | {"priors": PRIORS}, lambda: LDA(priors=PRIORS), X),
        ({"priors": PRIORS}, lambda: QDA(priors=PRIORS), X),
        (SHARED | FIXED | IDENTITY, lambda: LDA("lsqr", **FIXED), X),
        (FIXED | IDENTITY, lambda: QDA(solver="eigen", **FIXED), X),
        (AUTO | IDENTITY, lambda: QDA(solver="eigen", covariance_estimator=OAS()), X),
        (SHARED | FIXED, lambda: LDA("lsqr", **FIXED), POOLED_UNITS),
        (FIXED, lambda: QDA(solver="eigen", **FIXED), POOLED_UNITS),
        (AUTO, lambda: QDA(solver="eigen", covariance_estimator=OAS()), POOLED_UNITS),
    ],
)
def test_equal_posteriors(options, make_peer, rows):
    assert difference(options, make_peer, rows) < 1e-9


@pytest.mark.parametrize(
    ("options", "make_peer", "rows"),
    [
        (SHARED | AUTO | IDENTITY, lambda: LDA("lsqr", covariance_estimator=OAS()), X),
        (AUTO, lambda: QDA(solver="eigen", covariance_estimator=OAS()), STANDARDISED),
        (FIXED | IDENTITY, lambda: QDA(reg_param=0.3), X),
        (SHARED | {"priors": PRIORS}, lambda: LDA("lsqr", priors=PRIORS), X),
        (CENTROIDS, NearestCentroid, X),
    ],
)
def test_posteriors_that_the_guide_says_differ(options, make_peer, rows):
    assert difference(options, make_peer, rows) > 0.01


def test_nearest_centroid_makes_the_same_decisions():
    assert_array_equal(fb.fit(X, Y, **CENTROIDS).predict(X), NearestCentroid().fit(X, Y).predict(X))


def test_cross_validation_on_folds_of_one_size():
    folds = KFold(2, shuffle=True, random_state=0)
    risk = fb.cross_validate(lambda X, y: fb.fit(X, y, shared=True), X, Y, cv=folds).risk
    assert_allclose(risk, 1 - cross_val_score(LDA(), X, Y, cv=folds).mean())


def test_leave_one_out_under_fixed_priors():
    peer = LDA(priors=np.bincount(Y) / len(Y))
    theirs = cross_val_predict(peer, X, Y, cv=LeaveOneOut(), method="predict_proba")
    assert_allclose(fb.leave_one_out(X, Y, shared=True), theirs, atol=1e-9)


def test_transform_up_to_each_sign():
    ours, theirs = fb.fit(X, Y, shared=True).transform(X), LDA().fit(X, Y).transform(X)
    assert_allclose(ours, theirs * np.sign(ours[0] * theirs[0]), atol=1e-9)
