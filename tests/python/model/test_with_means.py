"""Giving a model new means."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
from samples import dataset, random_mixture

X, Y = dataset(600)


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
def test_new_means(kind):
    model = fb.fit(X, Y, covariance_type=kind, shared=True)
    moved = model.with_means(
        X[:5], list("abcde"), priors=dict(zip("edcba", [0.4, 0.3, 0.1, 0.1, 0.1], strict=True))
    )
    known = fb.Model(
        X[:5],
        model.covariances,
        covariance_type=kind,
        shared=True,
        priors=[0.1, 0.1, 0.1, 0.3, 0.4],
    )
    for each in (moved, pickle.loads(pickle.dumps(moved))):
        assert_array_equal(each.classes, list("abcde"))
        assert_allclose(each.discriminants(X), known.discriminants(X))
        assert_allclose(each.p_values(X), known.p_values(X))
    assert_array_equal(model.with_means(X[:3]).priors, model.priors)


def test_means_in_a_frame_are_matched_by_label():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = fb.fit(frame, Y, shared=True)
    means = frame.groupby(Y).mean().loc[[2, 0, 1], list("dcba")]
    for each in (means, means.reset_index(names="k")):
        assert_allclose(model.with_means(each).means, model.means)


def test_new_means_are_refused_by_name():
    shared = fb.fit(X, Y, shared=True)
    for model, means, message in [
        (fb.fit(X, Y), X[:3], "shared=True"),
        (random_mixture(4, shared=True), X[:3], "mixture"),
        (shared, X[:4], "give their classes"),
        (shared, X[:3, :3], "3 features"),
        (shared, X[:3] * np.nan, "mean"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.with_means(means)
