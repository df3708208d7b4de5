"""Leave-one-out posteriors are those of a fit without each row."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastbayes as fb
import oracle
from samples import dataset

X, Y = dataset(70, 3, 3)
pytestmark = pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")


@pytest.mark.slow
@pytest.mark.parametrize(
    "regulariser", [{}, {"unbiased": True}, {"pooling": 0.3}, {"shrinkage": "auto"}], ids=str
)
@pytest.mark.parametrize(
    "weights", [np.ones(70), np.resize([0, 0.5, 1, 3], 70)], ids=["plain", "weighted"]
)
def test_against_the_oracle_without_each_row(structure, options, regulariser, weights):
    priors = np.bincount(Y, weights) / weights.sum()
    expected = []
    for row in range(70):
        fewer = weights - min(weights[row], 1) * (np.arange(70) == row)
        means, covariances, _, _ = oracle.estimate(X, Y, *structure, fewer, **regulariser)
        expected.append(oracle.scores(X[[row]], means, covariances, priors)["predict_proba"][0])
    assert_allclose(
        fb.leave_one_out(X, Y, sample_weight=weights, **options, **regulariser),
        expected,
        atol=1e-11,
    )


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (np.c_[X, np.arange(70) == 5, X[:, 0], np.ones(70)], Y),
        (X, np.where(np.arange(70) == 0, 3, Y)),
        (X, np.where(np.arange(70) < 6, 3, Y)),
    ],
    ids=["a feature that one row has", "a class of one row", "a class of just 2d rows"],
)
def test_rows_whose_absence_changes_the_fit(options, rows, labels):
    shares = np.bincount(labels) / 70
    expected = np.zeros((70, len(shares)))
    for row in range(70):
        model = fb.fit(np.delete(rows, row, 0), np.delete(labels, row), **options)
        priors = shares[model.classes] / shares[model.classes].sum()
        expected[row, model.classes] = model.with_priors(priors).predict_proba(rows[row])
    assert_allclose(fb.leave_one_out(rows, labels, **options), expected, atol=1e-9)


def test_a_failed_refit_names_the_row():
    with pytest.raises(fb.SingularCovarianceError, match=r"without row 0, .*class 3 has 3 rows"):
        fb.leave_one_out(X, np.where(np.arange(70) < 4, 3, Y), shrinkage=0)


def test_warns_once():
    with warnings.catch_warnings(record=True, action="always") as caught:
        fb.leave_one_out(np.c_[X, np.ones(70)], Y, pooling=0.5)
    assert len(caught) == 1


@pytest.mark.parametrize("d", [3, 4, 13, 70])
def test_refits_of_any_width_do_not_depend_on_threads(d):
    rows, labels = dataset(100, 2, d)
    one, many = (fb.leave_one_out(rows, labels, shrinkage=0.2, threads=n) for n in (1, 3))
    assert np.array_equal(one, many)
    means, covariances, _, _ = oracle.estimate(rows[1:], labels[1:], "full", False, shrinkage=0.2)
    exact = oracle.scores(rows[:1], means, covariances, np.bincount(labels) / 100)
    assert_allclose(one[0], exact["predict_proba"][0], rtol=1e-9)
