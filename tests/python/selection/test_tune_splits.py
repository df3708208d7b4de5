"""The forms that `cv` takes, and how candidates are judged on them."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import (
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)

import fastbayes as fb
from fastbayes._selection.judge import Judge, Verdict
from fastbayes._selection.labelled import Labelled
from fastbayes._selection.splits import roles_of_folds
from samples import dataset, raw_table

X, Y = dataset(600)
FOLDS = np.arange(600) % 4


@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(3, gap=20, max_train_size=200),
        ShuffleSplit(1, test_size=0.3, random_state=0),
        ShuffleSplit(4, train_size=0.5, test_size=0.3, random_state=0),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    ],
    ids=["time", "hold-out", "overlapping", "repeated"],
)
def test_posteriors_are_the_mean_of_each_splits_own(cv):
    tuned = fb.tune(X, Y, cv=cv, components=1)
    model, sums, (times, losses) = tuned.model, np.zeros((600, 3)), np.zeros((2, 600))
    shares = np.bincount(Y[np.unique(np.concatenate([test for _, test in cv.split(X)]))])
    for train, test in cv.split(X):
        part = fb.fit(X[train], Y[train], **tuned.options).with_calibration(
            model.temperature, model.biases
        )
        sums[test] += part.with_priors(model.priors).predict_proba(X[test])
        losses[test] -= part.with_priors(shares / shares.sum()).predict_log_proba(X)[test, Y[test]]
        times[test] += 1
    # Each row that was held out counts once, however often that was.
    assert tuned.log_loss == pytest.approx(np.mean(losses[times > 0] / times[times > 0]))
    assert_allclose(
        tuned.posteriors[times > 0], (sums / times.clip(1)[:, None])[times > 0], atol=1e-9
    )
    assert np.isnan(tuned.posteriors[times == 0]).all()
    assert_array_equal(model.counts, np.bincount(Y))


def test_an_encoding_and_refinement_see_only_the_training_side():
    frame, y = raw_table(900)
    cv = [(np.arange(400), np.arange(600, 900))]
    asked = {"cv": cv, "encoding": "curves", "refinement": 16, "components": 1}
    tuned = fb.tune(frame, y, **asked)
    unused = np.r_[400:600]
    y[unused] = y[unused][::-1]
    assert_allclose(fb.tune(frame, y, **asked).posteriors[600:], tuned.posteriors[600:])


def test_a_class_that_comes_late_in_a_time_series_is_not_judged_before_it_is_known():
    order = np.argsort(Y == 2, kind="stable")
    tuned = fb.tune(X[order], Y[order], cv=TimeSeriesSplit(4), components=1)
    assert tuned.log_loss < 1.5
    assert "leave out" in repr(tuned)


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        list,
        pd.Series,
        lambda folds: folds * 1.0,
        lambda folds: pd.Series(folds, dtype="Int64"),
    ],
)
def test_a_column_of_fold_numbers(form):
    folds = np.where(np.arange(600) < 100, -1, 10 * FOLDS)
    expected = fb.tune(X, Y, cv=PredefinedSplit(folds), components=1).posteriors
    assert_array_equal(fb.tune(X, Y, cv=form(folds), components=1).posteriors, expected)
    assert np.isnan(expected[:100]).all()


@pytest.mark.parametrize("form", [list, iter, pd.Series, np.array])
def test_pairs_in_any_collection(form):
    pairs = [(np.r_[300:600], np.r_[:300]), (np.r_[:300], np.r_[300:600])]
    expected = fb.tune(X, Y, cv=np.arange(600) // 300, components=1).posteriors
    assert_array_equal(fb.tune(X, Y, cv=form(pairs), components=1).posteriors, expected)


def test_fold_numbers_of_an_image_and_of_rows_without_weight():
    weights = np.arange(600) >= 50
    expected = fb.tune(X[50:], Y[50:], cv=FOLDS[50:], components=1)
    folds = np.where(weights, FOLDS, np.nan).reshape(300, 2)
    image = fb.tune(
        X.reshape(300, 2, 4),
        Y.reshape(300, 2),
        sample_weight=weights.reshape(300, 2),
        cv=folds,
        components=1,
    )
    assert image.log_loss == pytest.approx(expected.log_loss)


@pytest.mark.parametrize(
    ("cv", "error", "words"),
    [
        (FOLDS[:9], ValueError, "600 rows but cv has shape"),
        (FOLDS / 2, ValueError, "fold of row 1 is 0.5"),
        (FOLDS - 2, ValueError, "fold of row 0 is -2"),
        (np.array(list("ab") * 300), TypeError, "pass groups"),
        (FOLDS * 0, ValueError, "no split that both trains"),
        (iter([]), ValueError, "make it again"),
        ([(np.r_[:400], np.r_[399:600])], ValueError, "split 0 of cv names a row twice"),
        ([(np.r_[:400], [600])], ValueError, "places or masks of the 600 rows"),
        ((np.r_[:400], np.r_[400:600]), TypeError, "for one hold-out"),
        (itertools.repeat((np.r_[:400], np.r_[400:600])), ValueError, "more than 1,000 splits"),
    ],
    ids=range(10),
)
def test_refused(cv, error, words):
    with pytest.raises(error, match=words):
        fb.tune(X, Y, cv=cv)


def judge_of(weights, groups=None, repeats=1):
    roles = np.tile(roles_of_folds(FOLDS), (repeats, 1))
    weights = weights.astype(float)
    data = Labelled(X, Y.astype(np.uint32), [0, 1, 2], weights, roles, groups, np.arange(600))
    return Judge(data, (1, None))


def test_standard_errors_count_weights_once_for_each_unit_and_repeats_not_at_all():
    values, weights = X[:, 0], np.arange(600) % 3 + 1
    expected = values.repeat(weights).std() / np.sqrt(weights.sum())
    for judge in (judge_of(weights), judge_of(weights, repeats=3)):
        assert judge.standard_error(values[judge.cases]) == pytest.approx(expected)


def test_standard_errors_are_those_between_groups():
    groups = np.arange(600) % 12
    values = X[:, 0] + groups
    means = [values[groups == group].mean() for group in range(12)]
    judge = judge_of(np.ones(600), groups)
    expected = np.std(means, ddof=1) / np.sqrt(12)
    assert judge.standard_error(values[judge.cases]) == pytest.approx(expected)


def test_a_large_gain_counts_even_within_its_standard_error_but_a_small_one_does_not():
    def verdict(losses):
        return Verdict(1, np.zeros(3), losses.mean(), 0, losses, losses.mean())

    judge, wild = judge_of(np.ones(600)), np.r_[2, -1, np.zeros(598)]
    richer = np.full(600, 0.28)
    for gain, counts in ((0.1, True), (0.005, False)):
        simple = richer + 600 * gain * wild
        assert judge.standard_error(simple - richer) > gain
        assert judge.is_clear_gain(verdict(simple), verdict(richer)) == counts


def test_of_two_candidates_that_are_as_good_the_less_extreme_is_expected_to_lose_less():
    judge = judge_of(np.ones(600))
    # The third class is never close, and the candidates differ only in how far off it is.
    scores = fb.fit(X, Y).predict_log_proba(X)[judge.cases]
    scores -= scores.max(axis=1, keepdims=True)
    is_far = (scores < -3) & (np.arange(3) != Y[judge.cases, None])
    mild, extreme = (judge.verdict(np.where(is_far, far, scores)) for far in (-15.0, -300.0))
    assert extreme.log_loss == pytest.approx(mild.log_loss, abs=1e-4)
    assert extreme.expected_loss > mild.expected_loss + 0.003
