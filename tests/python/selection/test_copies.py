"""`tune` keeps copies of a row in one fold, and tells them from rows that repeat by chance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.model_selection import KFold, StratifiedKFold

import fastbayes as fb
from samples import clusters

X, Y = clusters(800)


def oversampled(dtype=float):
    """The labels are noise, so no rule errs on less than half of new rows."""
    rng = np.random.default_rng(0)
    rows = (100 * rng.normal(size=(320, 5))).astype(dtype)
    kept = np.r_[:300, 300 + np.arange(300) % 20]
    return rows[kept], kept >= 300


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_copies_of_a_row_stay_in_one_fold(dtype):
    tuned = fb.tune(*oversampled(dtype))
    assert_allclose(tuned.posteriors[320:340], tuned.posteriors[300:320])
    assert tuned.error > 0.3


@pytest.mark.parametrize("folds", [{"cv": KFold(5, shuffle=True)}, {"groups": np.arange(600) % 7}])
def test_folds_of_the_callers_that_part_copies_are_warned_of(folds):
    with pytest.warns(fb.FitWarning, match="100% of a class's rows have an identical copy"):
        fb.tune(*oversampled(), components=1, **folds)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
def test_rows_of_a_coarse_table_repeat_without_being_copies():
    corners = np.random.default_rng(0).integers(2, size=(400, 2))
    assert fb.tune(corners, corners.sum(axis=1) % 2).error == 0
    level = np.arange(1200) % 40
    noisy = (level % 2 == 0) ^ (np.arange(1200) // 40 % 10 == 0)
    tuned = fb.tune(np.eye(40)[level][:, 1:], noisy, components=1)
    assert tuned.error == pytest.approx(0.1)


def test_a_class_of_one_row_and_its_copies_is_warned_of():
    rows = np.r_[X, np.tile([0, 9], (30, 1))]
    with pytest.warns(fb.FitWarning, match="all the rows of a class are copies of one"):
        fb.tune(rows, [*Y, *["lone"] * 30], components=1, shrinkage=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.1, 0.4])
def test_a_common_reading_is_no_set_of_copies(share):
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    rows = rng.normal(size=(2000, 3)) + 2 * y[:, None] + 3
    rows[(y == 1) & (rng.random(2000) < share)] = 0
    # The two Gaussians alone have an error of 4.2%.
    model = fb.tune(rows[:1000], y[:1000]).model
    assert np.mean(model.predict(rows[1000:]) != y[1000:]) < 0.06
    assert model.temperature < 1.5


@pytest.mark.slow
def test_copies_are_told_from_chance_by_how_many_rows_there_could_be():
    rng = np.random.default_rng(0)
    ratings = rng.integers(1, 6, (60, 20)).repeat(10, axis=0)
    assert fb.tune(ratings, np.arange(600) // 10 % 2).error > 0.3
    # These have the same values by rounding, which draws no warning.
    flowers, species = load_iris(return_X_y=True)
    assert fb.tune(flowers[:, 2:], species, cv=StratifiedKFold(5)).error < 0.06


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
@pytest.mark.parametrize(("values", "features"), [(2, 10), (5, 4), (10**6, 1)])
def test_an_oversampled_class_is_found_where_rows_also_repeat_by_chance(values, features):
    """The labels are noise, so no rule errs on less than half of new rows."""
    rows = np.random.default_rng(0).integers(values, size=(420, features))
    kept = np.r_[:400, 400 + np.arange(400) % 20]
    tuned = fb.tune(rows[kept], kept >= 400)
    assert_allclose(tuned.posteriors[420:440], tuned.posteriors[400:420])
    assert tuned.error > 0.3
