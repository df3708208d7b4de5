"""A covariance that its rows cannot support is shrunk with a warning, or is refused."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.model_selection import KFold

import fastbayes as fb
import oracle
from samples import dataset, draw, random_model
from warned import fit_with_warning

X, INDEX = dataset(600)
Y = np.array(["ant", "bee", "cow"])[INDEX]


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


def test_a_mistyped_row_is_narrowed_beside_a_feature_that_is_constant_within_the_classes():
    y = np.arange(400) % 2
    rows = np.c_[np.random.default_rng(0).normal(size=(400, 5)), y]
    with pytest.warns(fb.FitWarning, match="narrowed"):
        fb.fit(rows, np.r_[9, y[1:]])


@pytest.mark.parametrize(("d", "n", "apart"), [(50, 1, 11), (50, 3, 8), (2, 3, 4)])
def test_a_real_class_of_very_few_rows_is_still_found(d, n, apart):
    rng = np.random.default_rng(0)
    labels, centre = np.arange(1000 + n) >= 1000, apart * np.eye(d)[0]
    rows = rng.normal(size=(1000 + n, d)) + labels[:, None] * centre
    model = fit_with_warning("yourself.$", rows, labels, priors="uniform")
    assert np.mean(model.predict(rng.normal(size=(500, d)) + centre)) > 0.7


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
