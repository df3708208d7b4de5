"""Small plain input goes to the core at once, and gets the answers and errors of a Walk.

The tests ask for a progress bar to send the same input through a Walk.
"""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat

import fastbayes as fb
from fastbayes._data.walk import Walk
from samples import dataset

LABELS = [[0, 1, 2], [-4, 7, 90], ["a", "bb", "中"], np.array(["a", "b", "c"], object)]
NAMES = ["w", "x", "y", "z"]
FRAME = pd.DataFrame(np.random.default_rng(0).normal(0, 2, (3, 4)), columns=NAMES)


def make_rule(labels=LABELS[2], **options):
    X, y = dataset(90, 3, 4)
    model = fb.fit(pd.DataFrame(X, columns=NAMES), np.asarray(labels)[y])
    return fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.2), **options)


def queries(labels):
    rule = make_rule(labels)
    model = rule.model
    return [
        *(model.predict, model.predict_index, model.predict_proba, model.log_density),
        *(model.log_evidence, model.nearest, partial(model.top, k=2), model.transform),
        partial(model.log_likelihood_ratio, i=labels[0], j=labels[2]),
        *(rule.decide, rule.decide_index, rule.posteriors, rule.risk, rule.least_risk),
    ]


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(found, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert_array_equal(found, expected, strict=True)


@pytest.fixture
def check_at_once(monkeypatch):
    """Checks that a call needs no Walk, and gives what one would."""

    def check(query, X, **keywords):
        expected = query(X, **keywords, progress=True)
        with monkeypatch.context() as patched:
            patched.delattr(Walk, "answer")
            assert_same(query(X, **keywords), expected)

    return check


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8", "i2", "?", "O"])
@pytest.mark.parametrize("leading", [(), (0,), (1,), (2,), (50,), (2, 3)])
def test_both_ways_agree(labels, dtype, leading):
    X = np.random.default_rng(0).normal(0, 2, (*leading, 4)).astype(dtype)
    for query in queries(labels):
        assert_same(query(X), query(X, progress=True))


PLAIN = {
    "array": FRAME.to_numpy(),
    "list": [0.5, 1, True, -2.0],
    "tuples": [(0.5, 1, 2, 3), (1, 2, 3, 4)],
    "record": {"z": 1, "id": "text", "y": np.float32(0.5), "x": np.uint8(3), "w": 0.25},
    "records": FRAME.to_dict("records"),
    "frame": FRAME,
    "float32 frame": FRAME.astype("f4").assign(extra=1.5),
    "mixed frame": FRAME[::-1].astype({"x": "i1", "y": "f4", "z": bool}).assign(id="text"),
    "reordered frame": FRAME[NAMES[::-1]][:1],
}


@pytest.mark.parametrize("X", PLAIN.values(), ids=PLAIN)
def test_plain_input_needs_no_walk(check_at_once, X):
    for query in queries(LABELS[2]):
        check_at_once(query, X, threads=1)


@pytest.mark.parametrize("leading", [(), (1,), (3,)])
def test_nor_do_plain_priors_and_costs(check_at_once, leading):
    rng, rule = np.random.default_rng(1), make_rule()
    X = rng.normal(size=(*leading, 4))
    by_label = {"中": 0.7, "a": 0.1, "bb": 0.2}
    for priors in ([0.1, 0.2, 0.7], by_label, rng.dirichlet([1, 1, 1], leading)):
        check_at_once(partial(rule.model.top, k=2), X, priors=priors)
        for costs in (rng.random((4, 3)).tolist(), rng.random((3, 4, *leading)).T):
            check_at_once(rule.risk, X, priors=priors, costs=costs)
            check_at_once(rule.decide, X, costs=costs)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"threads": 0}, ValueError, "at least 1"),
        ({"threads": True}, TypeError, "must be an integer"),
        ({"priors": [[0.2, 0.3, 0.5]]}, ValueError, "priors have shape"),
        ({"priors": [0.5, 0.5]}, ValueError, "priors have shape"),
        ({"priors": [0.5, 0.5, 0.5]}, ValueError, "in row 0"),
        ({"priors": {"a": 0.5, "bb": 0.5, "中": 0, "d": 0}}, ValueError, "but the classes are"),
        ({"costs": np.ones((3, 4))}, ValueError, "costs have shape"),
        ({"costs": np.ones((1, 4, 3))}, ValueError, "costs have shape"),
    ],
)
def test_bad_keywords_on_one_row(keywords, error, message):
    with pytest.raises(error, match=message):
        make_rule().decide(np.zeros(4), **keywords)


def test_names_that_need_a_closer_look():
    named = make_rule().model
    unnamed = fb.Model(named.means, named.covariances)
    blank = FRAME.assign(id=1.0).set_axis(pd.Index([*NAMES, pd.NA], dtype="string"), axis=1)
    assert_array_equal(named.log_density(blank), named.log_density(FRAME))
    assert_array_equal(
        unnamed.log_density(blank.iloc[:, 1:]), unnamed.log_density(blank.values[:, 1:])
    )
    with pytest.raises(ValueError, match=r"unique|repeat"):
        unnamed.predict(FRAME.set_axis(["a", "a", "b", "c"], axis=1))
    with pytest.raises(ValueError, match="out of order"):
        unnamed.predict(FRAME.set_axis(["1", "0", "2", "3"], axis=1))


def test_costs_in_the_written_order_are_doubted_if_there_are_rows():
    written = 1 - np.eye(3)
    rule = fb.Rule(
        make_rule().model,
        fb.Loss(written, rows="action", actions=[*"pqr"], classes=["bb", "a", "中"]),
    )
    rule.least_risk(np.empty((0, 4)), costs=written)
    for X in (np.zeros(4), np.zeros((2, 4))):
        with pytest.warns(UserWarning, match="order in which the loss was written"):
            rule.decide(X, costs=written)


def test_frames_that_need_a_closer_look():
    rule = make_rule(missing="marginalize")
    gappy = FRAME.astype({"x": "Float64"})
    gappy.loc[1, "x"] = pd.NA
    assert_array_equal(rule.risk(gappy), rule.risk(gappy.to_numpy(float, na_value=np.nan)))
    for kind in ("category", str, "datetime64[ns]"):
        with pytest.raises(TypeError, match="'x'"):
            rule.decide(FRAME.assign(x=pd.Series([1, 2, 3]).astype(kind)))
    with pytest.raises(ValueError, match="lacks the column 'x'"):
        rule.decide(FRAME.rename(columns={"x": "X"}))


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
