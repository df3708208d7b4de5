"""Fisher's discriminant axes, and the projection of rows onto them."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import fastbayes as fb
import oracle
from samples import dataset


@pytest.mark.parametrize(("classes", "d"), [(2, 1), (4, 6), (9, 3), (40, 30)])
def test_axes_solve_fishers_eigenproblem(structure, options, classes, d):
    X, y = dataset(200 * classes, classes, d)
    model = fb.fit(X, y, **options)
    within = oracle.estimate(X, y, structure[0], shared=True)[1][0]
    centred = model.means - X.mean(axis=0)
    axes = scipy.linalg.eigh(centred.T * model.priors @ centred, within)[1][:, ::-1][
        :, : classes - 1
    ]
    axes *= -np.sign(centred[0] @ axes)
    assert_allclose(model.transform(X), (X - X.mean(axis=0)) @ axes, atol=1e-9)
    assert_allclose(model.transform(X[0], 1), model.transform(X)[0, :1], atol=1e-12)
    assert model.transform(X.astype(np.float32)).dtype == np.float32


def test_collinear_means_still_give_the_shape_asked_for():
    model = fb.Model([[0, 0, 0], [1, 1, 0], [2, 2, 0]], np.eye(3), shared=True)
    axes = model.transform(np.eye(3) + model.means[1], 2)
    assert_allclose(axes.T @ axes, np.eye(2), atol=1e-14)
    assert_allclose(model.transform(model.means), [[-(2**0.5), 0], [0, 0], [2**0.5, 0]], atol=1e-14)


def test_ignored_features_have_no_weight():
    X, y = dataset()
    with pytest.warns(fb.FitWarning):
        model = fb.fit(np.c_[np.ones(300), X, X[:, 0]], y)
    assert_allclose(
        model.transform(np.c_[np.zeros(300), X, -X[:, 0]]), fb.fit(X, y).transform(X), atol=1e-12
    )


def test_too_many_axes():
    X, y = dataset()
    with pytest.raises(ValueError, match="has 2 discriminant axes"):
        fb.fit(X, y).transform(X, 3)


def axes_of(means):
    model = fb.Model(means, 1.0, covariance_type="spherical", shared=True)
    return model.transform(np.eye(means.shape[1]) + means.mean(axis=0))


@pytest.mark.slow
def test_sparse_means_whose_spreads_repeat_or_vanish():
    rng = np.random.default_rng(0)
    for _ in range(300):
        means = 1.0 * (rng.random(rng.integers(17, 41, 2)) < rng.choice([0.02, 0.1]))
        axes, centred = axes_of(means), means - means.mean(axis=0)
        assert_allclose(axes.T @ axes, np.eye(axes.shape[1]), atol=1e-12)
        spreads = scipy.linalg.svdvals(centred)[: axes.shape[1]]
        assert_allclose(np.linalg.norm(centred @ axes, axis=0), spreads, atol=1e-7)


@pytest.mark.parametrize("d", [3, 8])
def test_a_distant_class_does_not_blur_the_later_axes(d):
    means = np.random.default_rng(0).normal(size=(5, d))
    means[0] *= 1e8
    expected = np.linalg.svd(means - means.mean(axis=0))[2][: min(d, 4)]
    assert_allclose(np.abs(expected @ axes_of(means)), np.eye(len(expected)), atol=1e-6)
