"""A fit leaves out features that are constant or combinations of others, and no more."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
from samples import dataset
from warned import fit_with_warning

X, INDEX = dataset(600)
Y = np.array(["ant", "bee", "cow"])[INDEX]


@pytest.mark.parametrize("value", [0.0, 0.1, -1e9 / 3, np.resize([0.3, 0.1 + 0.2], 600)])
@pytest.mark.parametrize("shrinkage", [None, 0, "auto"])
def test_a_constant_feature_is_left_out(options, value, shrinkage):
    rng = np.random.default_rng(0)
    wide = np.insert(X, 1, value, axis=1)
    settings = {"shrinkage": shrinkage, "sample_weight": rng.uniform(1, 2, 600), **options}
    model = fit_with_warning("feature 1 is constant: left out", wide, Y, **settings)
    assert model.ignored_features == (1,)
    assert model.means.shape == (3, 5)
    wide[:, 1] = rng.choice([-1e308, 5, 1e308], 600)
    assert_allclose(model.log_density(wide), fb.fit(X, Y, **settings).log_density(X), rtol=1e-12)


def extra_columns():
    shares = np.random.default_rng(1).dirichlet([2, 3, 4], 600)
    return {
        "duplicate": X[:, [2]],
        "other units": X[:, [2]] * 1e8 + 32,
        "combination": X @ [[1.5], [-2], [0], [1e-3]],
        "one-hot": np.eye(3)[np.random.default_rng(2).integers(3, size=600)],
        "shares": shares,
    }


@pytest.mark.parametrize("name", extra_columns())
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("dtype", "offset"), [("f8", 0), ("f8", 1e9), ("f4", 0), ("f4", 30)])
def test_the_last_of_dependent_features_is_left_out(name, shared, dtype, offset):
    wide = (np.hstack([X, extra_columns()[name]]) + offset).astype(dtype)
    last = wide.shape[1] - 1
    model = fit_with_warning(f"feature {last} is an exact combination", wide, Y, shared=shared)
    assert model.ignored_features == (last,)
    assert not model.shrinkage.any()
    expected = fb.fit(wide[:, :-1], Y, shared=shared).predict_proba(wide[:, :-1])
    assert_allclose(model.predict_proba(wide), expected, atol=1e-4 if dtype == "f4" else 1e-10)


@pytest.mark.slow
def test_dependence_is_found_in_a_long_stream_of_single_rows():
    rows, labels = dataset(60_000)
    moments = fb.Moments()
    for row, label in zip(np.c_[rows, rows.sum(axis=1), np.full(60_000, 0.1)], labels, strict=True):
        moments.update(row, label)
    with pytest.warns(fb.FitWarning, match="feature 5 is constant, and feature 4 is an exact"):
        assert moments.estimate().ignored_features == (4, 5)


def test_diagonal_covariances_keep_duplicates():
    assert fb.fit(X[:, [0, 1, 1]], Y, covariance_type="diag").ignored_features == ()


@pytest.mark.parametrize("kind", ["full", "diag"])
@pytest.mark.parametrize("shared", [False, True])
def test_a_feature_constant_within_each_class_is_used(kind, shared):
    rows = np.c_[X, INDEX * 0.1]
    model = fit_with_warning(
        "feature 4 is constant within", rows, Y, covariance_type=kind, shared=shared
    )
    assert model.ignored_features == ()
    assert_array_equal(model.predict(rows), Y)
    assert_array_equal(model.predict(rows.astype(np.float32)), Y)


@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
def test_separating_features_can_be_dependent_too():
    assert fb.fit(np.c_[X, np.eye(3)[INDEX]], Y).ignored_features == (6,)
    rows = np.c_[X, X[:, 0] + INDEX, X[:, 0] + INDEX]
    model = fb.fit(rows, Y, shared=True)
    assert model.ignored_features == (5,)
    assert np.mean(model.predict(rows) == Y) > 0.99


def test_nothing_but_constants_gives_the_priors(options):
    model = fit_with_warning("features 0, 1 are constant", np.ones((4, 2)), [0, 1, 1, 1], **options)
    assert_allclose(model.predict_proba([[5, 6], [1, 1]]), [[0.25, 0.75]] * 2)


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_a_constant_is_one_value_in_float32_and_float64(kind):
    rows = np.c_[X, np.full(600, 0.1)]
    narrow = np.random.default_rng(0).random(600) < np.where(INDEX == 0, 0.2, 0.8)
    for part in (narrow, INDEX == 0):
        moments = (
            fb.Moments(kind).update(rows[part].astype("f4"), Y[part]).update(rows[~part], Y[~part])
        )
        with pytest.warns(fb.FitWarning, match="feature 4 is constant: left out"):
            assert moments.estimate().ignored_features == (4,)


@pytest.mark.parametrize("far", [1e5, 1e9])
@pytest.mark.parametrize("shared", [False, True])
def test_a_distant_class_does_not_blur_a_separating_feature(far, shared):
    rows = np.c_[X, np.array([0, 1, far])[INDEX]]
    assert_array_equal(fit_with_warning("feature 4", rows, Y, shared=shared).predict(rows), Y)


def test_a_float32_sum_far_from_zero_is_dependent():
    rows = (X + 1e4).astype("f4")
    fit_with_warning("feature 4 is an exact combination", np.c_[rows, rows[:, 0] + rows[:, 1]], Y)


@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("classes", [1, 2, 5])
@pytest.mark.parametrize(
    ("n", "d", "most"), [(20, 20, 3), (27, 30, 9), (25, 40, 40), (60, 200, 12)]
)
@pytest.mark.parametrize("dtype", ["f8", "f4", "?"])
def test_repeated_rows_are_weights_on_wide_data(shared, classes, n, d, most, dtype):
    rng = np.random.default_rng(0)
    labels, times = np.arange(n) % classes, rng.integers(1, most + 1, n)
    rows = rng.normal(size=(n, d)) + 0.1 * labels[:, None]
    rows = rows > 0 if dtype == "?" else rows.astype(dtype)
    weighted = fb.fit(rows, labels, sample_weight=times, shared=shared)
    repeated = fb.fit(np.repeat(rows, times, 0), np.repeat(labels, times), shared=shared)
    assert repeated.ignored_features == weighted.ignored_features == ()
    assert_allclose(repeated.covariances, weighted.covariances, atol=1e-12)


def test_dense_combinations_of_many_distinct_rows_are_still_left_out():
    rows, labels = dataset(150, 3, 10)
    wide = np.c_[rows, rows @ np.random.default_rng(0).normal(size=(10, 6))]
    assert fit_with_warning("left out", wide, labels).ignored_features == (*range(10, 16),)


@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
def test_real_combinations_are_not_taken_for_repeated_rows():
    rows, labels = dataset(150, 2, 10)
    totals = np.c_[rows, rows.sum(axis=1), rows.mean(axis=1)]
    assert fb.fit(totals, [0] * 150, shrinkage=0).ignored_features == (10, 11)
    assert fb.fit(np.c_[rows, rows[:, 0], rows.sum(axis=1) + labels], labels).ignored_features == (
        10,
    )


@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
def test_heavy_weights_on_few_rows_of_one_class_leave_no_feature_out():
    rows = np.random.default_rng(0).normal(size=(30, 50))
    assert fb.fit(rows, [0] * 30, sample_weight=[1000] * 30).ignored_features == ()


@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
def test_repeated_wide_rows_with_conflicting_labels_leave_no_feature_out():
    rows = np.random.default_rng(0).normal(size=(20, 100))
    rows[1] = rows[0]
    assert fb.fit(np.tile(rows, (7, 1)), np.arange(140) % 2).ignored_features == ()
