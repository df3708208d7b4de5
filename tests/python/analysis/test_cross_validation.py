"""What `cross_validate` reports of a whole recipe, and how it splits the rows."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

import fastbayes as fb
from policies import rule_with_amounts, tables
from samples import dataset, raw_table

X, Y = dataset(300, 3, 5)
SPLITS = list(KFold(4).split(X))


@pytest.mark.parametrize("cv", [KFold(4), SPLITS, np.arange(300) // 75])
def test_the_report_is_that_of_the_held_out_rows(cv):
    peer = cross_val_predict(
        QuadraticDiscriminantAnalysis(), X, Y, cv=SPLITS, method="predict_proba"
    )
    # Versions of scikit-learn differ in whether they divide by n or by n - 1.
    unbiased = not np.allclose(
        fb.fit(X, Y).predict_proba(X), QuadraticDiscriminantAnalysis().fit(X, Y).predict_proba(X)
    )
    report = fb.cross_validate(lambda X, y: fb.fit(X, y, unbiased=unbiased), X, Y, cv)
    assert_array_equal(report.counts, confusion_matrix(Y, peer.argmax(axis=1)))
    assert report.log_loss == pytest.approx(log_loss(Y, peer))


def test_a_whole_policy_is_made_anew_in_each_split():
    def make(X, y):
        return rule_with_amounts(fb.fit(X, y)).with_budget("refer", 0.05, X)

    taken = np.concatenate([make(X[a], Y[a]).decide_index(X[b]) for a, b in SPLITS])
    paid = tables(X[:, 0], X[:, 3])[np.arange(300), taken, Y]
    report = fb.cross_validate(make, X, Y, SPLITS)
    assert report.risk == pytest.approx(paid.mean())
    assert report.standard_error == pytest.approx(paid.std(ddof=1) / np.sqrt(300))


def trained_on(X, y, **keywords):
    seen = []
    fb.cross_validate(lambda X, y: seen.append((X, y)) or fb.fit(X, y), X, y, **keywords)
    return seen


def test_folds_share_out_the_classes_and_keep_copies_together():
    seen = trained_on(X, Y)
    assert np.ptp([np.bincount(y) for _, y in seen], axis=0).max() == 1
    assert set(np.unique(np.vstack([rows for rows, _ in seen]), axis=0, return_counts=True)[1]) == {
        4
    }
    assert not np.array_equal(seen[0][0], trained_on(X, Y, seed=1)[0][0])
    for rows, _ in trained_on(X.repeat(3, axis=0), Y.repeat(3)):
        assert set(np.unique(rows, axis=0, return_counts=True)[1]) == {3}


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_stay_together_and_set_the_standard_error(cv):
    groups = np.arange(300) // 10
    for rows, _ in trained_on(X, Y, cv=cv, groups=groups):
        assert set(np.bincount(groups[np.isin(X[:, 0], rows[:, 0])])) == {0, 10}
    model = fb.fit(X, Y)
    report = fb.cross_validate(lambda X, y: model, X, Y, cv, groups)
    means = (model.predict(X) != Y).reshape(30, 10).mean(axis=1)
    assert report.standard_error == pytest.approx(means.std(ddof=1) / np.sqrt(30))


def test_repeated_splits_add_no_certainty():
    once, thrice = (fb.cross_validate(fb.fit, X, Y, SPLITS * times) for times in (1, 3))
    assert thrice.counts.sum() == 900
    assert thrice.standard_error == pytest.approx(once.standard_error)


def test_copies_of_rows_add_no_certainty():
    model = fb.fit(X, Y)
    errors = model.predict(X) != Y
    report = fb.cross_validate(lambda X, y: model, np.tile(X, (5, 1)), np.tile(Y, 5))
    assert report.standard_error == pytest.approx(errors.std(ddof=1) / np.sqrt(300))


@pytest.mark.parametrize("rare_class", [0, 1])
def test_a_common_class_of_a_coarse_table_is_not_taken_for_oversampled(rare_class):
    rows = np.random.default_rng(0).integers(10, size=(2000, 1))
    y = np.where(np.arange(2000) < 200, rare_class, 1 - rare_class)
    for trained, labels in trained_on(rows, y):
        assert (len(np.unique(trained[labels != rare_class])), len(trained)) == (10, 1600)


TABLE, LABELS = raw_table(300)
DATED = TABLE.assign(day=pd.date_range("2020-01-01", periods=300)).set_axis(range(900, 600, -1))
CONTAINERS = {
    "pandas": lambda: (DATED, pd.Series(LABELS, DATED.index), lambda X: X.drop(columns="day")),
    "polars": lambda: (pl.from_pandas(DATED), pl.Series(LABELS), lambda X: X.drop("day")),
    "arrow": lambda: (pa.Table.from_pandas(TABLE), pa.array(LABELS), lambda X: X),
    "records": lambda: (TABLE.to_dict("records"), list(LABELS), lambda X: X),
    "objects": lambda: (TABLE.to_numpy(), LABELS, lambda X: X),
}


@pytest.mark.slow
@pytest.mark.parametrize("container", CONTAINERS)
def test_the_recipe_gets_the_callers_own_container(container):
    table, y, prepare = CONTAINERS[container]()

    def make(X, y):
        assert type(X) is type(table)
        return fb.fit(prepare(X), y, encoding="ranks")

    expected = fb.cross_validate(lambda X, y: fb.fit(X, y, encoding="ranks"), TABLE, LABELS)
    assert fb.cross_validate(make, table, y).log_loss == pytest.approx(expected.log_loss)


def test_errors_name_their_cause():
    with pytest.raises(TypeError, match=r"TuneResult; return its \.model"):
        fb.cross_validate(lambda X, y: fb.tune(X, y, components=1, shared=True), X, Y)
    with pytest.raises(ValueError, match="split 0 lacks the class 2"):
        fb.cross_validate(fb.fit, X, Y, [(np.flatnonzero(Y < 2), np.flatnonzero(Y == 2))])
    with pytest.raises(TypeError, match="Dask"):
        fb.cross_validate(fb.fit, da.from_array(X), Y)
    rules = iter([fb.Rule(fb.fit(X, Y)), fb.Rule(fb.fit(X, Y), outlier_distance=3)])
    with pytest.raises(ValueError, match="the same in every split"):
        fb.cross_validate(lambda X, y: next(rules), X, Y, 2)
    bad, model = X.copy(), fb.fit(X, Y)
    bad[290, 1] = np.nan
    with pytest.raises(ValueError, match="row 290, column 1"):
        fb.cross_validate(lambda X, y: model, bad, Y, SPLITS)
    with pytest.raises(ValueError, match="NaN") as caught:
        fb.cross_validate(fb.fit, bad, Y, SPLITS)
    assert "225 training rows of split 0" in caught.value.__notes__[0]
