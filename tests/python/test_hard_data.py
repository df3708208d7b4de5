"""Singular and degenerate data."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.model_selection import KFold

import fastbayes as fb
import oracle
from samples import dataset, draw, random_model

X, INDEX = dataset(600)
Y = np.array(["ant", "bee", "cow"])[INDEX]
RNG = np.random.default_rng(0)


def fit_with_warning(words, *arguments, **options):
    with pytest.warns(fb.FitWarning, match=words) as caught:
        model = fb.fit(*arguments, **options)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    return model


@pytest.mark.parametrize("value", [0.0, 0.1, -1e9 / 3, np.resize([0.3, 0.1 + 0.2], 600)])
@pytest.mark.parametrize("shrinkage", [None, 0, "auto"])
def test_a_constant_feature_is_left_out(options, value, shrinkage):
    wide = np.insert(X, 1, value, axis=1)
    settings = {"shrinkage": shrinkage, "sample_weight": RNG.uniform(1, 2, 600), **options}
    model = fit_with_warning("feature 1 is constant: left out", wide, Y, **settings)
    assert model.ignored_features == (1,)
    assert model.means.shape == (3, 5)
    wide[:, 1] = RNG.choice([-1e308, 5, 1e308], 600)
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


def test_dependence_is_found_in_a_long_stream_of_single_rows():
    rows, labels = dataset(60_000)
    moments = fb.Moments()
    for row, label in zip(np.c_[rows, rows.sum(axis=1), np.full(60_000, 0.1)], labels, strict=True):
        moments.update(row, label)
    with pytest.warns(fb.FitWarning, match="feature 5 is constant, and feature 4 is an exact"):
        assert moments.estimate().ignored_features == (4, 5)


def test_diagonal_covariances_keep_duplicates():
    assert fb.fit(X[:, [0, 1, 1]], Y, covariance_type="diag").ignored_features == ()


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("copies", [1, 4])
def test_more_features_than_rows_are_shrunk_not_dropped(shared, copies):
    truth = random_model(3, 100, shared=True, spread=6, priors="uniform")
    rows, labels = draw(truth, 30)
    model = fit_with_warning(
        "rows for 100 features", np.tile(rows, (copies, 1)), np.tile(labels, copies), shared=shared
    )
    assert model.ignored_features == ()
    fresh, fresh_labels = draw(truth, 500, seed=5)
    assert np.mean(model.predict(fresh) == fresh_labels) > 0.9


def test_barely_enough_rows_are_shrunk_unless_told_otherwise():
    truth = random_model(2, 20, spread=3, priors="uniform")
    rows, labels = draw(truth, 2000)
    train = np.r_[np.flatnonzero(labels == 0)[:21], np.flatnonzero(labels == 1)[:21]]
    shrunk = fit_with_warning("class 0 has 21 rows for 20 features", rows[train], labels[train])
    exact = fb.fit(rows[train], labels[train], shrinkage=0)
    assert np.mean(shrunk.predict(rows) == labels) > np.mean(exact.predict(rows) == labels) + 0.15


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
def test_a_class_of_one_row(kind):
    rows, labels = np.vstack([X, np.full(4, 9)]), np.append(Y, "dot")
    model = fit_with_warning("class 'dot' has 1 row.*shrinkage", rows, labels, covariance_type=kind)
    assert model.predict(np.full(4, 8.5)) == "dot"
    assert model.shrinkage[3] == 1
    with pytest.raises(fb.SingularCovarianceError, match=r"class 'dot' has 1 row.*shrinkage"):
        fb.fit(rows, labels, covariance_type=kind, shrinkage=0)
    with pytest.raises(ValueError, match="class 'dot' has 1;"):
        fb.fit(rows, labels, covariance_type=kind, unbiased=True)
    assert not fb.fit(rows, labels, covariance_type=kind, pooling=0.2).shrinkage.any()


@pytest.mark.parametrize(
    ("kind", "column", "words"),
    [
        ("full", 0.1, "feature 2 is constant within class 'bee'"),
        ("diag", 0.1, "feature 2 is constant within class 'bee'"),
        ("full", X[:, 0] - X[:, 1], "feature 2 is an exact combination .* within class 'bee'"),
    ],
)
def test_a_feature_that_is_degenerate_in_one_class(kind, column, words):
    rows = X.copy()
    rows[:, 2] = np.where(Y == "bee", column, X[:, 2])
    model = fit_with_warning(f"{words}.*shrinkage", rows, Y, covariance_type=kind)
    assert model.ignored_features == ()
    assert (model.shrinkage > 0).tolist() == [False, True, False]
    assert np.mean(model.predict(rows)[Y == "bee"] == "bee") > 0.9
    with pytest.raises(fb.SingularCovarianceError, match=f"{words}.*shrinkage"):
        fb.fit(rows, Y, covariance_type=kind, shrinkage=0)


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


def test_normalised_weights_are_explained():
    fit_with_warning("weights that sum to only 0.3", X, Y, sample_weight=np.full(600, 1 / 600))


def test_features_too_small_to_square_are_refused():
    with pytest.raises(ValueError, match="feature 1 underflow; rescale"):
        fb.fit(X * [1, 1e-200, 1, 1], Y)


def test_digits_with_default_options():
    rows, labels = load_digits(return_X_y=True)
    with warnings.catch_warnings(action="ignore", category=fb.FitWarning):
        scores = [
            np.mean(fb.fit(rows[train], labels[train]).predict(rows[test]) == labels[test])
            for train, test in KFold(5, shuffle=True, random_state=0).split(rows)
        ]
    assert np.mean(scores) >= 0.97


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


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_a_mistyped_label_leaves_the_other_classes_exact(kind):
    mistyped = np.r_[["typo"], Y[1:]]
    model = fit_with_warning("'typo' has 1 row.*class alone", X, mistyped, covariance_type=kind)
    expected = oracle.estimate(X[1:], Y[1:], kind, shared=False)[1]
    assert_allclose(oracle.covariances_of(model)[:3], expected, atol=1e-13)
    assert np.mean(model.predict(dataset(5000)[0]) == "typo") < 0.005


@pytest.mark.parametrize("kind", ["full", "diag"])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("classes", [3, 16])
def test_one_row_a_class_gives_the_nearest_standardised_mean(kind, shared, classes):
    rng = np.random.default_rng(0)
    library = rng.random((classes, 100)) * np.geomspace(1, 1e4, 100)
    rows = rng.random((300, 100)) * np.geomspace(1, 1e4, 100)
    model = fit_with_warning("row", library, range(classes), covariance_type=kind, shared=shared)
    distances = np.sum(((rows[:, None] - library) / library.std(axis=0)) ** 2, axis=2)
    assert_array_equal(model.predict(rows), distances.argmin(axis=1))


@pytest.mark.parametrize("shared", [False, True])
def test_one_spare_row_does_not_hand_one_feature_the_weight(shared):
    rng = np.random.default_rng(0)
    library, labels = rng.random((16, 300)), np.arange(17) % 16
    rows, fresh = library[labels] + rng.normal(0, 0.2, (2, 17, 300))
    model = fit_with_warning("rows? for 300", rows, labels, shared=shared)
    assert np.mean(model.predict(fresh) == labels) == 1


@pytest.mark.parametrize("mistyped", [1, 2, 3])
def test_mistyped_rows_do_not_take_the_tails_of_their_class(mistyped):
    rng = np.random.default_rng(0)
    labels = np.arange(4000) % 2
    mixing = np.geomspace(1, 0.02, 12)[:, None] * np.linalg.qr(rng.normal(size=(12, 12)))[0]
    rows = (rng.normal(size=(4000, 12)) / rng.gamma(3, 1 / 3, (4000, 1)) + labels[:, None]) @ mixing
    labels[:mistyped] = 9
    model = fit_with_warning("class 9 has.*narrowed", rows[:400], labels[:400])
    assert np.mean(model.predict(rows[400:]) == 9) < 0.005


@pytest.mark.parametrize(("d", "n", "apart"), [(50, 1, 11), (50, 3, 8), (2, 3, 4)])
def test_a_real_class_of_very_few_rows_is_still_found(d, n, apart):
    rng = np.random.default_rng(0)
    labels, centre = np.arange(1000 + n) >= 1000, apart * np.eye(d)[0]
    rows = rng.normal(size=(1000 + n, d)) + labels[:, None] * centre
    model = fit_with_warning("yourself.$", rows, labels, priors="uniform")
    assert np.mean(model.predict(rng.normal(size=(500, d)) + centre)) > 0.7


@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
def test_real_combinations_are_not_taken_for_repeated_rows():
    rows, labels = dataset(150, 2, 10)
    totals = np.c_[rows, rows.sum(axis=1), rows.mean(axis=1)]
    assert fb.fit(totals, [0] * 150, shrinkage=0).ignored_features == (10, 11)
    assert fb.fit(np.c_[rows, rows[:, 0], rows.sum(axis=1) + labels], labels).ignored_features == (
        10,
    )


@pytest.mark.parametrize("target", ["diagonal", "identity"])
@pytest.mark.parametrize("shrinkage", [None, 0.1, "auto"])
@pytest.mark.parametrize("weight", [1, 3])
def test_one_row_a_class_takes_the_variances_between_the_classes(
    options, shrinkage, target, weight
):
    library = np.random.default_rng(0).normal(size=(30, 8)) * np.arange(1, 9)
    settings = {"shrinkage": shrinkage, "shrinkage_target": target, **options}
    model = fit_with_warning(
        "no class has two different rows",
        library,
        range(30),
        sample_weight=[weight] * 30,
        **settings,
    )
    twice = fit_with_warning(
        "no class has", library.repeat(2, axis=0), np.arange(60) // 2, **settings
    )
    assert_allclose(twice.covariances, model.covariances)
    variances = library.var(axis=0)
    if target == "identity" or options["covariance_type"] == "spherical":
        variances[:] = variances.mean()
    assert_allclose(oracle.covariances_of(model), [np.diag(variances)] * 30)
