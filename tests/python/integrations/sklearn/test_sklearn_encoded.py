"""The estimators with an encoding, on raw tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
from fastbayes.sklearn import GaussianBayesClassifier, GaussianBayesClassifierCV
from raw_forms import EXPECTED, FORMS, NEW, X, Y


@pytest.mark.slow
@pytest.mark.parametrize(
    "form", [FORMS["pandas"], FORMS["records"], FORMS["Polars"], pd.DataFrame.to_numpy]
)
def test_the_estimators_take_raw_tables(form):
    estimator = GaussianBayesClassifier(encoding="curves", categorical=[7]).fit(form(X), Y)
    assert_array_equal(estimator.predict_proba(form(NEW)), EXPECTED)
    assert estimator.n_features_in_ == 8
    assert not hasattr(estimator, "partial_fit")
    tuned = GaussianBayesClassifierCV(categorical=[7]).fit(form(X), Y)
    assert_array_equal(tuned.predict(form(NEW)), fb.tune(X, Y, categorical=[7]).model.predict(NEW))
    again = GaussianBayesClassifier(**tuned.best_params_).fit(form(X), Y)
    assert_array_equal(
        again.model_.log_density(NEW.to_numpy()), tuned.model_.log_density(NEW.to_numpy())
    )


def test_an_estimators_attributes_keep_their_shapes():
    rows = np.random.default_rng(0).normal(size=(2000, 2))
    y = np.digitize(np.abs(rows).sum(axis=1), [0.7, 1.2, 1.7, 2.3])
    plain = GaussianBayesClassifier(shared=True).fit(rows, y)
    names = ["means_", "covariance_", "xbar_", "scalings_", "explained_variance_ratio_"]
    for encoding in ("linear", "curves"):
        own = GaussianBayesClassifier(shared=True, encoding=encoding).fit(rows, y)
        assert own.transform(rows).shape == plain.transform(rows).shape
        assert own.model_.encoded.n_features == (4 if encoding == "curves" else 2)
        assert not hasattr(own, "coef_")
        for name in names:
            assert getattr(own, name).shape == getattr(plain, name).shape
            if encoding == "linear":
                assert_allclose(getattr(own, name), getattr(plain, name))
