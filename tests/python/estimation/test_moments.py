"""Moments that are streamed, merged and decayed give the oracle's estimates."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import oracle
from samples import dataset

X, Y = dataset(400, 4, 5)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(Y))
REGULARISERS = [
    {},
    {"unbiased": True},
    {"pooling": 0.3},
    {"shrinkage": 0.2},
    {"shrinkage": "auto"},
    {"pooling": 0.5, "shrinkage": "auto", "unbiased": True},
]


def assert_estimates(model, expected):
    means, covariances, priors, shrinkage = expected
    assert_allclose(model.means, means, atol=1e-13)
    assert_allclose(oracle.covariances_of(model), covariances, atol=1e-13)
    assert_allclose(model.priors, priors, rtol=1e-13)
    assert_allclose(model.shrinkage, shrinkage, rtol=1e-11)


@pytest.mark.parametrize("regulariser", REGULARISERS, ids=str)
@pytest.mark.parametrize("chunk", [1, 7, 400])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_stream_with_late_classes_equals_the_oracle(structure, regulariser, chunk, weighted):
    moments = fb.Moments(*structure)
    for rows in np.array_split(np.argsort(-Y), len(Y) // chunk):
        moments.update(X[rows], Y[rows], WEIGHTS[rows] if weighted else None)
    expected = oracle.estimate(X, Y, *structure, WEIGHTS if weighted else None, **regulariser)
    assert_estimates(moments.estimate(**regulariser), expected)


def test_automatic_shrinkage_is_scikit_learns_on_standardised_data():
    from sklearn.covariance import oas

    covariance, amount = oas(X / X.std(axis=0))
    model = fb.fit(X, np.zeros(len(X)), shrinkage="auto")
    assert_allclose(model.shrinkage, [amount])
    assert_allclose(model.covariances[0], covariance * np.outer(X.std(axis=0), X.std(axis=0)))


def test_single_rows_with_bare_labels(structure):
    moments = fb.Moments(*structure)
    assert moments.classes.size == moments.weights.size == moments.means.size == 0
    for row, label in zip(X, Y, strict=True):
        moments.update(row if label else row.tolist(), f"class {label}")
    assert moments.classes.tolist() == [f"class {k}" for k in range(4)]
    assert_array_equal(moments.weights, np.bincount(Y))
    assert_estimates(moments.estimate(), oracle.estimate(X, Y, *structure))


def test_weights_are_frequencies(structure, options):
    repeats = np.random.default_rng(1).integers(0, 4, len(Y)) * (Y != 2)
    spoiled = np.where(repeats[:, None] == 0, np.nan, X)
    model = fb.fit(spoiled, Y, sample_weight=repeats, unbiased=True, **options)
    assert model.classes.tolist() == [0, 1, 3]
    assert_estimates(
        model,
        oracle.estimate(np.repeat(X, repeats, 0), np.repeat(Y, repeats), *structure, unbiased=True),
    )


def test_an_outlier_of_tiny_weight_costs_no_digits(structure, options):
    rows, weights = X.copy(), WEIGHTS.copy()
    rows[0], weights[0] = 1e12, 1e-40
    moments = fb.Moments(*structure).update(rows[0], Y[0], weights[0]).update(rows, Y, weights)
    expected = oracle.estimate(X[1:], Y[1:], *structure, WEIGHTS[1:])
    assert_estimates(fb.fit(rows, Y, sample_weight=weights, **options), expected)
    assert_estimates(moments.estimate(), expected)


def test_decay_is_a_change_of_weights(structure):
    moments = fb.Moments(*structure)
    for rows in np.array_split(np.arange(400), 4):
        moments.decay(0.6).update(X[rows], Y[rows])
    weights = np.repeat(0.6 ** np.arange(3, -1, -1), 100)
    assert_estimates(moments.estimate(), oracle.estimate(X, Y, *structure, weights))


def test_a_long_decay_drops_no_class(structure):
    moments = fb.Moments(*structure).update(X, Y)
    for _ in range(20):
        moments.decay(1e-30).update(X[Y > 0], Y[Y > 0])
    model = moments.estimate(shrinkage=0)
    assert 0 < model.priors[0] < 1e-90
    if not model.shared:
        assert_allclose(
            oracle.covariances_of(model), oracle.estimate(X, Y, *structure)[1], atol=1e-13
        )


def test_merging_with_itself_doubles_the_weights(structure):
    moments = fb.Moments(*structure).update(X, Y)
    moments.merge(moments).merge(fb.Moments(*structure))
    expected = oracle.estimate(X, Y, *structure, np.full(400, 2), unbiased=True)
    assert_estimates(moments.estimate(unbiased=True), expected)


def last_row_set(value, dtype=float):
    rows = np.tile(X, (400, 1)).astype(dtype)
    rows[-1, 3] = value
    return rows, np.tile(Y + 2, 400)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda m: m.update(*last_row_set(np.nan)), ValueError, "NaN at row 159999, column 3"),
        (lambda m: m.update(*last_row_set(np.inf, ">f8")), ValueError, "row 159999, column 3"),
        (lambda m: m.update(*last_row_set(1e200)), ValueError, "feature 3 overflow"),
        (lambda m: m.update(np.full(5, np.nan), 0), ValueError, "NaN at row 0"),
        (lambda m: m.update(np.full(5, 1e200), 0), ValueError, "feature 0 overflow"),
        (lambda m: m.update(X, Y, np.r_[WEIGHTS[1:], -1]), ValueError, "weight of row 399 is -1"),
        (lambda m: m.update(X, Y, np.r_[np.nan, WEIGHTS[1:]]), ValueError, "row 0 is nan"),
        (lambda m: m.update(X, Y, []), ValueError, "sample_weight has shape"),
        (lambda m: m.update(X[:, :4], Y), ValueError, "4 features"),
        (lambda m: m.update(X[0, :4], 0), ValueError, "4 features"),
        (lambda m: m.update(X, Y.astype(str)), TypeError, "different types"),
        (lambda m: m.update(X[0], "0"), TypeError, "different types"),
        (lambda m: m.update(X[0], True), TypeError, "different types"),
        (
            lambda m: m.merge(fb.Moments(m.covariance_type, not m.shared)),
            ValueError,
            "cannot merge",
        ),
        (
            lambda m: m.merge(fb.Moments(m.covariance_type, m.shared).update([1, 2], 0)),
            ValueError,
            "2 features",
        ),
        (
            lambda m: m.merge(fb.Moments(m.covariance_type, m.shared).update(X[0], "a")),
            TypeError,
            "types",
        ),
        (lambda m: m.merge(fb.fit(X, Y)), TypeError, "fastbayes.Moments"),
        (lambda m: m.decay(0), ValueError, "above 0"),
        (lambda m: m.decay(1.5), ValueError, "at most 1"),
        (lambda m: m.estimate(pooling=2), ValueError, "pooling is 2"),
        (lambda m: m.estimate(shrinkage=-0.1), ValueError, "shrinkage is -0.1"),
        (lambda m: m.estimate(shrinkage="oas"), ValueError, "'auto'"),
    ],
)
def test_a_failed_call_changes_nothing(structure, change, error, words):
    moments = fb.Moments(*structure).update(X, Y)
    before = moments.estimate()
    with pytest.raises(error, match=words):
        change(moments)
    after = moments.estimate()
    for name in ("classes", "counts", "means", "covariances"):
        assert_array_equal(getattr(after, name), getattr(before, name))


def test_a_failed_first_update_fixes_no_width():
    moments = fb.Moments()
    with pytest.raises(ValueError, match="NaN"):
        moments.update([[np.nan, 1]], ["a"])
    assert moments.update(X, Y).means.shape == (4, 5)


@pytest.mark.slow
def test_concurrent_updates_lose_nothing(structure):
    rows, labels = dataset(20_000, 4, 5)
    moments = fb.Moments(*structure)

    def add(part):
        moments.update(rows[part[:-20]], labels[part[:-20]])
        for row in part[-20:]:
            moments.update(rows[row], labels[row])
        moments.estimate(shrinkage=0.5)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, np.array_split(np.arange(20_000), 100)))
    assert_estimates(moments.estimate(), oracle.estimate(rows, labels, *structure))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
@pytest.mark.parametrize(("factor", "steps"), [(0.5, 1100), (1e-40, 12)])
@pytest.mark.parametrize("resting", [False, True])
def test_a_feature_that_stays_zero_under_decay_is_constant(structure, factor, steps, resting):
    rng = np.random.default_rng(0)
    labels = np.arange(20) % 2
    moments = fb.Moments(*structure).update(rng.normal(size=(20, 2)), labels + resting)
    for _ in range(steps):
        rows = np.c_[rng.normal(size=20) + 30 * labels, np.zeros(20)]
        model = moments.decay(factor).update(rows, labels).estimate()
    assert model.predict(rows).tolist() == labels.tolist()
    assert model.ignored_features == (() if resting else (1,))


@pytest.mark.parametrize(
    "held",
    [
        lambda row, label, weight: (row, label, weight),
        lambda row, label, weight: (row.tolist(), int(label), float(weight)),
        lambda row, label, weight: ([tuple(row.tolist())], [label], np.array([weight])),
    ],
)
def test_weighted_single_rows_that_keep_bringing_new_classes(structure, held):
    rng = np.random.default_rng(0)
    rows, labels, weights = rng.normal(size=(600, 2)), rng.integers(0, 40, 600), rng.random(600)
    moments = fb.Moments(*structure)
    for index, each in enumerate(zip(rows, labels, weights, strict=True)):
        moments.update(*held(*each))
        if index == 30:
            assert moments.classes.tolist() == sorted(set(labels[:31]))
    with pytest.raises(ValueError, match="NaN at row 0"):
        moments.update([0, np.nan], 99)
    model = moments.estimate(shrinkage=0)
    means, covariances, _, _ = oracle.estimate(rows, labels, *structure, weights)
    assert_allclose(model.means, means, atol=1e-13)
    assert_allclose(oracle.covariances_of(model), covariances, atol=1e-13)


def test_decay_keeps_a_live_feature_of_tiny_scale():
    rows, labels = dataset(300)
    moments = fb.Moments().update(rows * 1e-140, labels).decay(0.99)
    assert_allclose(
        moments.estimate().covariances * 1e280, oracle.estimate(rows, labels, "full", False)[1]
    )
