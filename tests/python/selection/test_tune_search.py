"""What `tune` tries: refinement, a limit on the size, and samples of a large table."""

import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, TimeSeriesSplit

import fastbayes as fb
from fastbayes._selection import stages
from fastbayes.export import to_c
from fastbayes.sklearn import GaussianBayesClassifierCV
from samples import clusters, dataset, draw, random_model, raw_table


def ridges(n, seed=0):
    """The border is a plane, but heavy tails mislead the Gaussians about it."""
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3, (n, 6)) @ np.triu(np.ones((6, 6)))
    return X, (X @ [3, -2, 1, 0, -1, 1] + 0.3 * rng.logistic(size=n) > 2) * 1


def log_loss(model, X, y):
    return -model.predict_log_proba(X)[np.arange(len(y)), np.searchsorted(model.classes, y)].mean()


X, Y = ridges(1500)
NEW = ridges(5000, seed=1)
TUNED = fb.tune(X, Y)


@pytest.mark.slow
def test_it_refines_where_that_helps_and_leaves_gaussians_alone():
    unrefined = fb.tune(X, Y, refinement=None)
    assert TUNED.model.refinement == TUNED.options["refinement"] > 0
    assert all(each["options"]["refinement"] is None for each in unrefined.candidates)
    assert log_loss(TUNED.model, *NEW) < 0.85 * log_loss(unrefined.model, *NEW)
    assert fb.tune(*draw(random_model(3, 4), 3000)).model.refinement is None


@pytest.mark.slow
def test_the_options_give_the_refined_model_before_its_calibration():
    model = TUNED.model
    again = fb.fit(X, Y, **TUNED.options).with_calibration(model.temperature, model.biases)
    assert (
        pickle.dumps(again) == pickle.dumps(model) == pickle.dumps(fb.tune(X, Y, threads=1).model)
    )


def test_refined_posteriors_are_out_of_fold_and_calibrated_as_the_model_is():
    folds = np.arange(1500) % 3
    tuned = fb.tune(X, Y, cv=folds, shared=True, refinement="auto", shrinkage=0.01)

    def log_odds(posteriors):
        return np.log(posteriors[:, 1]) - np.log(posteriors[:, 0])

    def tempered(model, rows):
        logs = model.with_priors("uniform").predict_log_proba(rows)
        return (logs[:, 1] - logs[:, 0]) * model.temperature / tuned.model.temperature

    whole = fb.fit(X, Y, **tuned.options)
    (offset,) = log_odds(tuned.model.predict_proba([X.mean(axis=0)])) - tempered(
        whole, [X.mean(axis=0)]
    )
    for fold in range(3):
        part = fb.fit(X[folds != fold], Y[folds != fold], **tuned.options)
        expected = 1 / (1 + np.exp(-(tempered(part, X[folds == fold]) + offset).clip(-500)))
        assert_allclose(tuned.posteriors[folds == fold, 1], expected, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fixed", [{"shared": True}, {"components": 1}, {"covariance_type": "full"}]
)
def test_a_fixed_structure_is_refined_only_if_that_is_asked_for(fixed):
    assert fb.tune(X, Y, **fixed).model.refinement is None
    assert fb.tune(X, Y, refinement="auto", **fixed).model.refinement is not None


@pytest.mark.slow
def test_a_given_strength_and_temperature_are_held():
    options = fb.tune(*dataset(), refinement=3, refinement_temperature=1.25).options
    assert (options["refinement"], options["refinement_temperature"]) == (3, 1.25)


def test_only_the_leading_encoding_is_searched_and_only_the_best_are_refined():
    tried = [each["options"] for each in TUNED.candidates]
    counts = sorted(
        sum(each["encoding"] == name for each in tried) for name in (None, "ranks", "curves")
    )
    assert counts[1] < 10 < counts[2]
    assert 1 <= sum(each["refinement"] is not None for each in tried) <= 2


@pytest.mark.parametrize(
    ("kind", "shared", "of_a_gaussian"),
    [
        ("full", False, 4 + 10 + 1),
        ("diag", False, 4 + 4 + 1),
        ("spherical", False, 4 + 1 + 1),
        ("full", True, 4 + 1),
        ("diag", True, 4 + 1),
    ],
)
def test_n_parameters_counts_means_factors_and_offsets(kind, shared, of_a_gaussian):
    asked = {"covariance_type": kind, "shared": shared}
    assert fb.fit(*dataset(), **asked).n_parameters == 3 * of_a_gaussian
    assert fb.fit(*dataset(), components=2, **asked).n_parameters == 6 * of_a_gaussian + 3


def test_n_parameters_is_about_what_a_header_holds():
    model = fb.fit(*raw_table(classes=3), encoding="curves", components=4, categorical=["region"])
    tables = re.findall(r"static const float \w+((?:\[\d+\])+)", to_c(model, "m", np.float32))
    numbers = sum(np.prod(list(map(int, re.findall(r"\d+", shape)))) for shape in tables)
    assert model.n_parameters == pytest.approx(numbers, rel=0.03)
    assert model.n_parameters > model.encoded.n_parameters + 100


@pytest.mark.slow
@pytest.mark.parametrize(
    "table", [clusters(1200, 6), raw_table(900, classes=3)], ids=["numbers", "raw"]
)
def test_the_model_and_every_candidate_keep_to_the_limit(table):
    with pytest.raises(ValueError, match="least size that would do") as caught:
        fb.tune(*table, max_parameters=5)
    least = int(re.search(r"would do is (\d+)", str(caught.value))[1])
    with pytest.raises(ValueError, match=f"would do is {least}"):
        fb.tune(*table, max_parameters=least - 1)
    assert fb.tune(*table, max_parameters=least).model.n_parameters == least
    for limit in (2 * least + 5, 6 * least):
        tuned = fb.tune(*table, max_parameters=limit)
        sizes = [each["n_parameters"] for each in tuned.candidates]
        assert tuned.model.n_parameters <= max(sizes) <= limit
        for each in tuned.candidates[:3]:
            assert fb.fit(*table, **each["options"]).n_parameters == each["n_parameters"]
    assert "n_parameters" in repr(tuned)


def test_total_pooling_has_the_size_of_a_shared_covariance():
    tuned = fb.tune(*dataset(), shared=False, pooling=1, max_parameters=3 * 5)
    assert tuned.model.n_parameters == 3 * 5


def test_a_tight_limit_buys_components_with_a_shared_covariance():
    estimator = GaussianBayesClassifierCV(max_parameters=30).fit(*clusters(1200, 6))
    assert (estimator.model_.shared, estimator.model_.n_parameters) == (True, 4 * 7 + 2)
    assert estimator.score(*clusters(3000, 6, seed=1)) > 0.97


def test_moments_and_leave_one_out_take_a_plain_models_options():
    rows, y = dataset()
    options = fb.tune(rows, y, components=1, priors="uniform").options
    moments = fb.Moments(options["covariance_type"], options["shared"]).update(rows, y)
    assert pickle.dumps(moments.estimate(**options)) == pickle.dumps(fb.fit(rows, y, **options))
    expected = fb.fit(rows[1:], y[1:], **options).predict_proba(rows[0])
    assert_allclose(fb.leave_one_out(rows, y, **options)[0], expected)
    for name, value in {"components": 2, "encoding": "ranks", "refinement": 4}.items():
        with pytest.raises(ValueError, match=name):
            moments.estimate(**options | {name: value})
        with pytest.raises(ValueError, match=name):
            fb.leave_one_out(rows, y, **options | {name: value})
    with pytest.raises(ValueError, match="gathered for covariance_type="):
        moments.estimate(**options | {"covariance_type": "spherical"})
    with pytest.raises(TypeError, match="'colour' is no option"):
        moments.estimate(colour=1)


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(stages, "_MOST_WHOLE_ROWS", 2000)
    monkeypatch.setattr(stages, "_SMALL_SAMPLE", (1200, 600))
    monkeypatch.setattr(stages, "_LARGE_SAMPLE", (4000, 700))


@pytest.mark.slow
@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize("groups", [None, np.arange(12_000) % 40], ids=["rows", "groups"])
def test_a_large_table_is_searched_on_samples_and_fitted_whole(groups, monkeypatch):
    (frame, y), new = raw_table(12_000, classes=3), raw_table(12_000, classes=3, seed=1)
    tuned = fb.tune(frame, y, groups=groups)
    rows = [each["rows"] for each in tuned.candidates]
    assert rows == sorted(rows, reverse=True)
    assert rows[-1] < 1500 < rows[0] < 4500
    model = tuned.model
    again = fb.fit(frame, y, groups=groups, **tuned.options)
    assert pickle.dumps(again.with_calibration(model.temperature, model.biases)) == pickle.dumps(
        model
    )
    own = tuned.posteriors[np.arange(12_000), np.searchsorted(model.classes, y)]
    assert tuned.log_loss == pytest.approx(-np.log(own).mean())
    assert tuned.log_loss == pytest.approx(log_loss(model, *new), rel=0.1)
    monkeypatch.undo()
    assert log_loss(model, *new) < 1.02 * log_loss(fb.tune(frame, y).model, *new)


@pytest.mark.slow
@pytest.mark.usefixtures("small_samples")
def test_samples_keep_a_rare_class_a_small_hold_out_and_the_limit():
    rows, y = clusters(30_000, 3)
    y = np.where(np.arange(30_000) % 1000 == 999, "rare", y)
    rows[y == "rare", 1] += 12
    folds = np.where(np.arange(30_000) > 29_990, 0, -1)
    for cv in (5, folds):
        tuned = fb.tune(rows, y, cv=cv, max_parameters=60)
        assert tuned.model.n_parameters <= 60
        assert_array_equal(tuned.model.predict(rows[y == "rare"]), "rare")
        assert tuned.posteriors[-1, 2] > 0.9


@pytest.mark.slow
@pytest.mark.usefixtures("small_samples")
def test_a_rare_class_is_fitted_to_its_own_rows_in_a_sample():
    def table(seed):
        rng = np.random.default_rng(seed)
        rows, y = rng.normal(size=(100_000, 3)), (np.arange(100_000) % 500 == 0) * 1
        rows[y == 1] = 2.5 * np.eye(3)[rng.integers(3, size=200)] + 0.05 * rows[y == 1]
        return rows, y

    tuned = fb.tune(*table(0), encoding=None, unbiased=True)
    # Three tight clusters are the truth, and a single Gaussian loses five times as much.
    truth = fb.fit(*table(0), components={1: 3}, component_prior=0.01)
    assert log_loss(tuned.model, *table(1)) < 2.5 * log_loss(truth, *table(1))


@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize("cv", [KFold(5), TimeSeriesSplit(5)], ids=["folds", "time"])
def test_a_sample_keeps_the_splits_that_hold_out_a_class(cv):
    y = (np.arange(20_000) % 100 == 0) & (np.arange(20_000) < 12_000)
    rows = np.random.default_rng(0).normal(size=(20_000, 3)) + 4 * y[:, None]
    assert fb.tune(rows, y, cv=cv, components=1).error < 0.001


@pytest.mark.slow
def test_a_large_table_takes_less_than_twice_its_own_memory_again(peak_growth):
    setup = """
        X = np.random.default_rng(0).normal(size=(1_000_000, 20))
        y = (X[:, 0] > 0) * 1
        X[:, 0] = np.random.default_rng(1).normal(y)
        np.exp(X, out=X)
    """
    work = "assert fb.tune(X, y, covariance_type='diag', encoding='auto').model.encoding"
    assert peak_growth(setup, work) < 2 * 160e6
