"""Dropping a class from moments, and decay for chosen classes."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
from samples import dataset

X, Y = dataset(600)


def test_drop(structure):
    moments = fb.Moments(*structure).update(X, Y)
    model, kept = moments.drop(1).estimate(), Y != 1
    assert_array_equal(model.classes, [0, 2])
    assert_allclose(model.priors, np.bincount(Y)[[0, 2]] / kept.sum())
    expected = fb.fit(
        *((X, Y) if structure[1] else (X[kept], Y[kept])),
        covariance_type=structure[0],
        shared=structure[1],
    )
    assert_allclose(model.covariances, expected.covariances)
    with pytest.raises(ValueError, match="1 is not one of the classes"):
        moments.drop(1)
    emptied = pickle.loads(pickle.dumps(moments.drop(0).drop(2)))
    assert_allclose(emptied.update(X, Y).means, [X[k == Y].mean(0) for k in range(3)])


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
def test_decay_of_chosen_classes_is_a_weight_on_their_rows(kind):
    moments = fb.Moments(kind).update(X[:400], Y[:400]).decay(0.5, classes=[0, 2, 2])
    model = moments.decay(0.1, classes=[]).update(X[400:], Y[400:]).estimate()
    weights = np.where((np.arange(600) < 400) & (Y != 1), 0.5, 1)
    expected = fb.fit(X, Y, sample_weight=weights, covariance_type=kind)
    for name in ("counts", "means", "covariances"):
        assert_allclose(getattr(model, name), getattr(expected, name))
    with pytest.raises(ValueError, match="7 is not one of"):
        moments.decay(0.5, classes=[0, 7])
    assert_allclose(moments.weights, np.bincount(Y, weights))


@pytest.mark.parametrize("shared", [False, True])
def test_a_class_that_rests_is_kept_by_decaying_the_others(shared):
    rng = np.random.default_rng(0)
    means = 4 * np.eye(3)
    y = np.r_[np.arange(300) % 3, np.arange(1000) % 2]
    moments = fb.Moments(shared=shared)
    for row, label in zip(means[y] + rng.normal(size=(len(y), 3)), y, strict=True):
        moments.update(row, label).decay(0.99, classes=label)
    assert np.mean(moments.estimate().predict(means[2] + rng.normal(size=(500, 3))) == 2) > 0.97
