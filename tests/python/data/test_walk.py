"""Running the core over rows: shapes, dtypes, `out`, the GIL, and errors that name their row."""

import itertools
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastbayes as fb
from samples import dataset, draw, random_model


@pytest.fixture
def model():
    return random_model(3, 4, classes=["a", "b", "c"])


def test_leading_axes_are_kept(model):
    X = draw(model, 24)[0]
    cube = X.reshape(2, 3, 4, 4)
    for view in (cube, np.asfortranarray(cube), cube.tolist()):
        assert_array_equal(model.predict(view), model.predict(X).reshape(2, 3, 4))
        assert_array_equal(model.predict_proba(view), model.predict_proba(X).reshape(2, 3, 4, 3))
        assert_array_equal(model.nearest(view)[1], model.nearest(X)[1].reshape(2, 3, 4))


def test_one_row(model):
    X = draw(model, 20)[0]
    for row, label, index in zip(X, model.predict(X), model.predict_index(X), strict=True):
        for given in (row, row.tolist()):
            assert isinstance(model.predict(given), np.str_)
            assert model.predict(given) == label
            assert isinstance(model.predict_index(given), np.int64)
        assert_array_equal(model.predict(row[None]), np.array([label]), strict=True)
        assert_array_equal(model.predict_index(row[None]), np.array([index]), strict=True)
    assert model.predict_proba(X[0]).shape == (3,)
    assert model.log_evidence(X[0]).shape == ()


def test_no_rows_give_an_empty_result(model):
    assert model.predict(np.empty((0, 4))).shape == (0,)
    assert model.predict(np.empty((0, 4))).dtype == model.classes.dtype
    assert model.predict_proba(np.empty((5, 0, 4), np.float16)).shape == (5, 0, 3)
    assert fb.Rule(model).risk(np.empty((0, 4))).shape == (0, 3)


@pytest.mark.parametrize("dtype", [">f8", ">i2", "f2", np.longdouble, object])
def test_dtypes_that_need_converting(model, dtype):
    X = np.random.default_rng(0).integers(-3, 4, (50, 4))
    assert_array_equal(model.predict_proba(X.astype(dtype)), model.predict_proba(X), strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f8", "f4", "u2", ">f4"])
@pytest.mark.parametrize("order", "CF")
def test_a_memory_map_is_not_copied(model, tmp_path, dtype, order):
    X = np.tile(np.abs(draw(model, 1000)[0]), (3000, 1)).astype(dtype, order=order)
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    tracemalloc.start()
    labels = model.predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - labels.nbytes < 6e6
    assert_array_equal(labels, np.tile(model.predict(X[:1000]), 3000))


@pytest.mark.parametrize("dtype", ["u1", "i2", ">i4", "u8"])
def test_out(model, dtype):
    X = draw(model, 60)[0].reshape(6, 10, 4)
    for out in (np.empty((6, 10), dtype), np.empty((10, 12), dtype).T[::2]):
        assert model.predict_index(X, out=out) is out
        assert_array_equal(out, model.predict_index(X))


def test_bad_out():
    model = random_model(200, 2, "diag")
    X = np.zeros((4, 2), np.int64)
    for out, error, words in [
        (np.empty(4, np.int8), ValueError, "cannot hold the index 199"),
        (np.empty(5, int), ValueError, r"shape \(5,\)"),
        (np.empty(4), TypeError, "integers"),
        (np.broadcast_to(0, 4), ValueError, "read-only"),
        (X[:, 0], ValueError, "shares memory"),
    ]:
        with pytest.raises(error, match=words):
            model.predict_index(X, out=out)


@pytest.mark.slow
def test_the_gil_is_released():
    model = random_model(10, 100)
    X = np.broadcast_to(np.ones(100), (300_000, 100))
    ticks = []
    worker = threading.Thread(
        target=lambda: (ticks.append("start"), model.predict(X, threads=1), ticks.append("end"))
    )
    worker.start()
    while worker.is_alive():
        ticks.append("main")
        time.sleep(0.001)
    assert ticks.index("end") - ticks.index("start") > 20


@pytest.mark.parametrize("slow_part", ["loss", "gaps"])
def test_the_gil_is_released_for_one_row_that_takes_long(slow_part):
    rng = np.random.default_rng(0)
    if slow_part == "loss":
        loss = fb.Loss(rng.random((1000, 1000)), rows="action")
        rule, X = fb.Rule(random_model(1000, 2, "diag"), loss), np.zeros((2000, 2))
    else:
        rule = fb.Rule(random_model(2, 200, shared=True), missing="marginalize")
        X = np.where(rng.random((2000, 200)) < 0.1, np.nan, 0)
    has_started, has_run = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: (has_started.wait(), has_run.set()))
    other.start()
    interval = sys.getswitchinterval()
    # The other thread can then run only while a call lets it.
    sys.setswitchinterval(1000)
    try:
        rule.decide(X[0])
        has_started.set()
        # On a busy machine, the other thread may have to wait long for a core.
        deadline, rows = time.monotonic() + 10, itertools.cycle(X)
        while not has_run.is_set() and time.monotonic() < deadline:
            rule.decide(next(rows))
        assert has_run.is_set()
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize(
    ("X", "error", "words"),
    [
        (np.zeros((2, 3)), ValueError, "X has 3 features, but the model has 4"),
        (np.zeros(5), ValueError, "X has 5 features"),
        (np.zeros((2, 4), complex), TypeError, "complex"),
        (np.array([list("1234")]), TypeError, "text"),
        ([[1, 2, 3, 4], [1, 2, "3", 4]], TypeError, "the text '3' at row 1, column 2"),
        ([[1, 2, None, 4]], ValueError, "NaN at row 0, column 2"),
        ([[1, 2, 3, 4], [1, 2]], ValueError, "row 1 has 2"),
        (np.zeros((2, 4), "M8[D]"), TypeError, "datetime64"),
        ([1, 10**400, 1, 1], ValueError, "infinity at row 0, column 1"),
        (3.0, ValueError, "axis of features"),
        (np.full((2, 3, 4), np.inf), ValueError, r"infinity at row \(0, 0\), column 0"),
    ],
)
def test_bad_rows(model, X, error, words):
    with pytest.raises(error, match=words):
        model.predict(X)


def test_errors_count_rows_across_blocks_and_threads(model):
    X = np.zeros((400_000, 4))
    X[[333_333, 399_000], 2] = np.nan
    for rows in (X, X.astype(">f8")):
        with pytest.raises(ValueError, match="row 333333, column 2"):
            model.predict(rows, threads=5)
        with pytest.raises(ValueError, match="row 333333, column 2"):
            fb.fit(rows, np.arange(len(X)) % 3, threads=5)


def test_one_feature_needs_a_column():
    X, y = dataset(d=1)
    with pytest.raises(ValueError, match=r"X\[:, None\]"):
        fb.fit(X[:, 0], y)
    with pytest.raises(ValueError, match=r"X\[:, None\]"):
        fb.fit(X, y).predict(X[:, 0])


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_bad_threads(model, threads):
    with pytest.raises((ValueError, TypeError), match="threads"):
        model.predict(np.zeros(4), threads=threads)
