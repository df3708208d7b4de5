"""How `tune` chooses an encoding for a raw table."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

import fastbayes as fb
from raw_forms import NEW, OPTIONS, X, Y
from samples import dataset, raw_table


def log_loss(model, rows, y):
    return -model.predict_log_proba(rows)[
        np.arange(len(y)), np.searchsorted(model.classes, y)
    ].mean()


@pytest.mark.slow
@pytest.mark.parametrize("with_extras", [False, True])
def test_tune_chooses_an_encoding_and_its_options_give_the_model(with_extras):
    weights = np.arange(len(X)) % 4 if with_extras else None
    groups = np.arange(len(X)) // 10 if with_extras else None
    tuned = fb.tune(X, Y, sample_weight=weights, groups=groups, categorical=["region"], seed=3)
    assert {each["options"]["encoding"] for each in tuned.candidates} == {
        "linear",
        "ranks",
        "curves",
    }
    assert f"encoding={tuned.model.encoding!r}" in repr(tuned)
    again = fb.fit(X, Y, sample_weight=weights, **tuned.options)
    assert_array_equal(again.log_density(NEW), tuned.model.log_density(NEW))
    assert np.isfinite(tuned.posteriors).all()
    assert log_loss(tuned.model, *raw_table(9000, seed=2)) < 0.3


def test_out_of_fold_scores_have_seen_none_of_their_own_labels():
    splits = list(KFold(3).split(X))
    fixed = {"covariance_type": "full", "shared": True, "shrinkage": 0.1, "components": 1}
    tuned = fb.tune(X, Y, cv=splits, shrinkage_target="diagonal", **fixed, **OPTIONS)
    for train, test in splits:
        own = fb.fit(X.iloc[train], Y[train], **fixed, **OPTIONS).with_priors(tuned.model.priors)
        own = own.with_calibration(tuned.model.temperature, tuned.model.biases)
        assert_allclose(tuned.posteriors[test], own.predict_proba(X.iloc[test]), atol=1e-9)


@pytest.mark.slow
def test_tune_encodes_complete_numbers_only_if_that_clearly_helps_and_is_allowed():
    rows, y = dataset(900)
    skewed = np.exp(3 * rows / rows.std())
    assert fb.tune(rows, y).model.encoding is None
    assert fb.tune(skewed, y).model.encoding in ("ranks", "curves")
    for fixed in ({"shared": True}, {"components": 1}, {"covariance_type": "diag"}):
        assert fb.tune(skewed, y, **fixed).options["encoding"] is None
        assert fb.tune(skewed, y, encoding="auto", **fixed).model.encoding is not None
    assert fb.tune(skewed, y, encoding=None).model.encoding is None
    assert fb.tune(X[["amount", "phone"]], Y, shared=True).model.encoding is None
    assert fb.tune(X[["amount", "debt"]], Y, shared=True).model.encoding is not None
    with pytest.raises(ValueError, match="infinity at row 3, column 'age'"):
        fb.tune(X.assign(age=X.age.where(X.index != 3, np.inf)), Y)


@pytest.mark.slow
def test_tune_does_not_warn_of_a_level_that_one_class_never_has():
    table = X.assign(record=np.where((Y == "bad") & (X.index % 2 == 0), "yes", "no"))
    with pytest.warns(fb.FitWarning, match="'record=yes' is constant within class 'good'"):
        fb.fit(table, Y, encoding="ranks")
    # Whichever of these had won, it would have needed no rescue.
    tuned = fb.tune(table, Y, pooling=0, shared=False)
    assert min(each["options"]["shrinkage"] or 0 for each in tuned.candidates) > 0


@pytest.mark.slow
@pytest.mark.parametrize(("name", "most"), [("splice", 0.15), ("hmda", 0.3), ("titanic", 0.5)])
def test_real_tables_tune_without_a_warning(reference, name, most):
    table = reference(f"tables/{name}.csv.gz")
    train, test = (table[table.split == half].drop(columns="split") for half in ("train", "test"))
    model = fb.tune(train.drop(columns="label"), train.label).model
    with warnings.catch_warnings(action="ignore"):
        assert log_loss(model, test, test.label) < most
