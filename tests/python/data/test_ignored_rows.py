"""Rows that are ignored, or have weight 0, are never looked at."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import fastbayes.dask
from fastbayes.sklearn import GaussianBayesClassifier
from samples import dataset

X, Y = dataset(400)
Y = Y + 1
KEPT = np.arange(len(X)) % 4 > 0
OUT = ~KEPT[:, None] & np.ones(4, bool)
SPOILED = {
    "NaN": np.where(OUT, np.nan, X),
    "masked": np.ma.array(X, mask=OUT),
    "text": np.where(OUT, "n/a", X.astype(object)),
}
TEXT = np.array(["", "a", "b", "c"])[Y]


def assert_fits_kept_rows(model):
    assert_allclose(model.means, [X[KEPT & (k == Y)].mean(0) for k in (1, 2, 3)])
    assert_array_equal(model.counts, np.bincount(Y[KEPT])[1:])


@pytest.mark.parametrize("rows", SPOILED)
@pytest.mark.parametrize(
    ("y", "label"),
    [
        (np.where(KEPT, Y, 0).astype(np.uint8), 0),
        (np.where(KEPT, Y, np.nan), np.nan),
        (np.where(KEPT, Y, -3.4e38).astype(np.float32), -3.4e38),
        (np.where(KEPT, TEXT, "?"), "?"),
        (np.where(KEPT, TEXT, "?").astype("S"), "?"),
        (np.where(KEPT, TEXT.astype(object), -1), -1),
        (pd.Series(TEXT, dtype="string").where(KEPT), np.nan),
        (np.ma.array(Y, mask=~KEPT), 0),
    ],
)
def test_ignore_label(rows, y, label):
    assert_fits_kept_rows(fb.fit(SPOILED[rows], y, ignore_label=label))
    weights = np.where(KEPT, 1, np.nan)
    assert_fits_kept_rows(
        fb.Moments().update(SPOILED[rows], y, weights, ignore_label=label).estimate()
    )


@pytest.mark.slow
@pytest.mark.parametrize("rows", SPOILED)
@pytest.mark.parametrize(
    "y",
    [np.where(KEPT, Y, 0.5), np.where(KEPT, Y.astype(object), None), np.ma.array(Y, mask=~KEPT)],
)
def test_weight_zero_in_every_call_that_takes_weights(rows, y):
    rows, clean = SPOILED[rows], fb.fit(X[KEPT], Y[KEPT])
    assert_fits_kept_rows(fb.fit(rows, y, sample_weight=KEPT))
    assert_fits_kept_rows(fb.tune(rows, y, sample_weight=KEPT, components=1).model)
    assert_allclose(
        fb.fit(rows, y, sample_weight=KEPT, components=2).components.means,
        fb.fit(X[KEPT], Y[KEPT], components=2).components.means,
    )
    left_out = fb.leave_one_out(rows, y, sample_weight=KEPT)
    assert_allclose(left_out[KEPT], fb.leave_one_out(X[KEPT], Y[KEPT]))
    assert np.isnan(left_out[~KEPT]).all()
    assert_allclose(
        clean.calibrated(rows, y, KEPT).temperature, clean.calibrated(X[KEPT], Y[KEPT]).temperature
    )
    assert_allclose(
        fb.evaluate(clean, rows, y, sample_weight=KEPT).risk,
        np.mean(clean.predict(X[KEPT]) != Y[KEPT]),
    )


def test_the_other_calls_that_fit():
    y = np.where(KEPT, Y, 0)
    assert_fits_kept_rows(fb.dask.fit(da.from_array(SPOILED["NaN"], (70, 4)), y, ignore_label=0))
    assert_fits_kept_rows(
        fb.tune(
            X, y, ignore_label=0, groups=np.where(KEPT, np.arange(400), np.nan), components=1
        ).model
    )
    assert_allclose(
        fb.leave_one_out(X, y, ignore_label=0)[KEPT], fb.leave_one_out(X[KEPT], Y[KEPT])
    )
    estimator = GaussianBayesClassifier().fit(SPOILED["masked"], np.where(KEPT, Y, np.nan), KEPT)
    assert_fits_kept_rows(estimator.model_)


def test_a_chunk_of_ignored_rows_changes_nothing():
    moments = fb.Moments().update(X[~KEPT], 0 * Y[~KEPT], ignore_label=0).update(X[KEPT], Y[KEPT])
    assert_fits_kept_rows(
        moments.update(X[0], 0, ignore_label=0).update(X[0], np.nan, 0).estimate()
    )
    with pytest.raises(ValueError, match="no rows"):
        fb.fit(X, 0 * Y, ignore_label=0)


def test_rows_that_count_are_still_checked_and_named():
    rows, y = SPOILED["masked"].copy(), np.where(KEPT, Y, 0.0)
    rows[7, 2] = np.ma.masked
    with pytest.raises(ValueError, match="masked at row 7, column 2"):
        fb.fit(rows, y, ignore_label=0)
    with pytest.raises(ValueError, match=r"ignore_label is '0', but y has 0\.0"):
        fb.fit(X, y, ignore_label="0")
    y[9] = np.nan
    with pytest.raises(ValueError, match="label of row 9 is missing"):
        fb.fit(X, y, ignore_label=0)


@pytest.mark.parametrize("spoiled", [np.nan, np.inf, np.ma.masked])
def test_the_costs_of_a_row_without_weight(spoiled):
    model, costs = fb.fit(X, Y), np.ma.array(np.arange(400.0)[:, None, None] * (1 - np.eye(3)))
    costs[~KEPT] = spoiled
    paid = np.arange(400) * (model.predict(X) != Y)
    report = fb.evaluate(model, X, Y, sample_weight=KEPT, costs=costs)
    assert report.risk == pytest.approx(paid[KEPT].mean())
