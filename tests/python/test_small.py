"""Small plain arrays take a short way. Passing `threads` sends them the general one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat

import fastbayes as fb
from samples import dataset

LABELS = [[0, 1, 2], [-4, 7, 90], ["a", "bb", "中"], np.array(["a", "b", "c"], object)]


def queries(labels):
    X, y = dataset(90, 3, 4)
    model = fb.fit(X, np.asarray(labels)[y])
    rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.2))
    return [
        *(model.predict, model.predict_index, model.predict_proba, model.log_density),
        *(rule.decide, rule.decide_index, rule.posteriors, rule.risk),
    ]


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8", "i2", "?", "O"])
@pytest.mark.parametrize("leading", [(), (0,), (1,), (2,), (50,), (2, 3)])
def test_both_ways_agree(labels, dtype, leading):
    X = np.random.default_rng(0).normal(0, 2, (*leading, 4)).astype(dtype)
    for query in queries(labels):
        short, general = query(X), query(X, threads=1)
        assert type(short) is type(general)
        assert_array_equal(short, general, strict=True)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros((2, 5)), "X has 5 features, but the model has 4"),
        (np.zeros((0, 2)), "X has 2 features, but the model has 4"),
        (np.zeros(8), "X has 8 features, but the model has 4"),
        (np.array(1.0), "must have an axis of features"),
        (np.array([[0, 0, 0, 0], [0, 0, np.nan, 0]]), "NaN at row 1, column 2"),
        (np.ma.masked_equal([[0, 0, 0, 0], [0, 1, 0, 0]], 1), "masked at row 1, column 1"),
    ],
)
def test_errors_are_worded_in_full(X, message):
    for query in queries(LABELS[0]):
        with pytest.raises(ValueError, match=message):
            query(X)


def test_arrays_from_a_matlab_file(tmp_path):
    X, y = dataset(90, 3, 4)
    savemat(tmp_path / "data.mat", {"X": X, "y": y, "w": np.ones(90), "out": y})
    held = loadmat(tmp_path / "data.mat", squeeze_me=True)
    model = fb.fit(held["X"], held["y"], sample_weight=held["w"])
    expected = fb.fit(X, y).predict(X)
    assert_array_equal(model.predict(held["X"]), expected)
    assert_array_equal(model.predict_index(held["X"], out=held["out"]), expected)


@pytest.mark.parametrize("leading", [(), (40,), (20_000,)])
def test_any_byte_but_zero_is_true(leading):
    rng = np.random.default_rng(0)
    held = rng.choice(np.uint8([0, 0, 1, 2, 255]), (*leading, 4))
    for query in queries(LABELS[0]):
        assert_array_equal(query(held.view(bool)), query(np.where(held, 1.0, 0.0)))
    rows, labels = rng.choice(np.uint8([0, 1, 255]), (2, 60, 4))
    streamed = fb.Moments()
    for row, label in zip(rows.view(bool), labels[:, 0].view(bool), strict=True):
        streamed.update(row, label)
    expected = [np.mean(rows[(labels[:, 0] > 0) == k] > 0, axis=0) for k in range(2)]
    assert_allclose(fb.fit(rows.view(bool), labels[:, 0].view(bool)).means, expected)
    assert_allclose(streamed.means, expected)
