"""Frames of pandas, Polars and Arrow serve as features, labels and losses."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
from samples import dataset

X, INDEX = dataset()
X[:, 1] = X[:, 1].round()
X[:, 3] = X[:, 3] > 1
Y = np.array(["b", "é", "a"])[INDEX]
COLUMNS = {"w": X[:, 0], "x": X[:, 1].astype(np.int16), "y": X[:, 2], "z": X[:, 3].astype(bool)}
PLAIN = fb.fit(X, Y)
libraries = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


def pick(names, **others):
    return {**{name: COLUMNS[name] for name in names}, **others}


@libraries
def test_columns_are_matched_by_name(frame):
    model = fb.fit(frame(COLUMNS), frame({"label": Y.tolist()})["label"])
    assert model.feature_names == tuple("wxyz")
    assert_array_equal(
        model.predict_proba(frame(pick("zywx", note=["text"] * 300))), PLAIN.predict_proba(X)
    )
    assert model.predict(X).tolist() == PLAIN.predict(X).tolist()
    with pytest.raises(ValueError, match="lacks the column 'x'"):
        model.predict(frame(pick("wyz", v=X[:, 1])))
    with pytest.raises(TypeError, match="column 'x' is String"):
        model.predict(frame(pick("wyz", x=["1"] * 300)))
    with pytest.raises(ValueError, match="NaN at row 299, column 'x'"):
        model.predict(frame(pick("wyz", x=[1] * 299 + [None])))


@libraries
def test_streams_and_merges_match_names_too(frame, structure):
    def part(names, rows):
        return frame({name: values[rows] for name, values in pick(names).items()}), Y[rows]

    moments = (
        fb.Moments(*structure)
        .update(*part("wxyz", slice(100)))
        .update(*part("xzyw", slice(100, 200)))
    )
    moments.merge(fb.Moments(*structure).update(*part("zwxy", slice(200, 300))))
    assert_allclose(
        moments.estimate().covariances,
        fb.Moments(*structure).update(X, Y).estimate().covariances,
        atol=1e-14,
    )


def test_nullable_features():
    frame = pd.DataFrame(COLUMNS).convert_dtypes()
    assert_array_equal(fb.fit(frame, Y).covariances, PLAIN.covariances)
    holed = X.copy()
    holed[2, 0] = holed[3, 1] = holed[4, 3] = np.nan
    frame.loc[2, "w"] = frame.loc[3, "x"] = frame.loc[4, "z"] = pd.NA
    rule = fb.Rule(PLAIN, missing="marginalize")
    for given in (
        frame,
        pl.from_pandas(frame),
        pa.table(frame),
        frame.convert_dtypes(dtype_backend="pyarrow"),
    ):
        assert_array_equal(rule.posteriors(given), rule.posteriors(holed))
    assert_array_equal(
        rule.posteriors(frame[["x"]].assign(a=frame.x, b=frame.x, c=frame.x)),
        rule.posteriors(holed[:, [1] * 4]),
    )


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(pd.Categorical(Y, categories=["é", "unused", "b", "a"])),
        pd.Series(Y, dtype="string"),
        pd.Series(INDEX, dtype="Int64"),
        pd.Series(INDEX, dtype="category"),
        pd.Series(INDEX == 1, dtype="boolean"),
        pl.Series(Y, dtype=pl.Categorical),
        pa.chunked_array([pa.array(Y).dictionary_encode()]),
    ],
    ids=range(7),
)
def test_categorical_and_nullable_labels(labels):
    values = labels.to_pylist() if hasattr(labels, "to_pylist") else labels.to_list()
    assert repr(fb.fit(X, labels).predict(X).tolist()) == repr(
        fb.fit(X, values).predict(X).tolist()
    )


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([1, None, 2], dtype="Int64"),
        pd.Series(["a", None, "b"], dtype="string"),
        pd.Series(["a", None, "b"], dtype="category"),
        pl.Series([True, None, False]),
        pa.array(["a", None, "b"]).dictionary_encode(),
        pa.chunked_array([pa.array(["a", None, "b"]).dictionary_encode()]),
    ],
    ids=range(6),
)
def test_null_labels(labels):
    with pytest.raises(ValueError, match="label of row 1 is missing"):
        fb.fit(X[:3], labels)


def test_numbered_columns():
    bands = pd.DataFrame(X, columns=[450, 550, 650, 850])
    assert_array_equal(fb.fit(bands, Y).predict(bands[[850, 450, 650, 550]]), PLAIN.predict(X))
    unnamed = pd.DataFrame(X)
    assert fb.fit(unnamed, Y).feature_names is None
    assert_array_equal(fb.fit(bands, Y).predict(unnamed), PLAIN.predict(X))
    with pytest.raises(ValueError, match="out of order"):
        fb.fit(unnamed, Y).predict(unnamed[[1, 0, 2, 3]])


def test_a_pandas_row_is_matched_by_name():
    frame = pd.DataFrame(COLUMNS)
    model = fb.fit(frame, Y)
    assert_allclose(model.predict_proba(frame.iloc[3][list("zxwy")]), PLAIN.predict_proba(X[3]))
    moments = fb.Moments().update(frame.iloc[0], 0).update(frame.iloc[0][::-1], 0)
    assert_array_equal(moments.means, X[:1])
    with pytest.raises(ValueError, match="lacks the columns"):
        model.predict(pd.Series(X[0], index=list("pqrs")))


def test_messages_use_names():
    with pytest.warns(fb.FitWarning, match="feature 'one' is constant"):
        fb.fit(pl.DataFrame(pick("wx", one=np.ones(300))), Y)
    with pytest.raises(TypeError, match="collect it first"):
        PLAIN.predict(pl.DataFrame(COLUMNS).lazy())


def test_a_loss_can_be_a_frame():
    costs = {"b": [0, 2], "a": [5, 2], "é": [1, 0]}
    indexed = pd.DataFrame(costs, index=["go", "stop"])
    expected = np.array(["go", "stop"])[
        (PLAIN.predict_proba(X) @ [[5, 2], [0, 2], [1, 0]]).argmin(axis=1)
    ]
    for loss in (
        fb.Loss(indexed, rows="action"),
        fb.Loss(indexed.T, rows="class"),
        fb.Loss(pl.DataFrame({"action": ["go", "stop"], **costs}), rows="action"),
        fb.Loss(pa.table(costs), rows="action", actions=["go", "stop"]),
    ):
        assert_array_equal(fb.Rule(PLAIN, loss).decide(X), expected)
        assert_array_equal(
            loss.decide(pd.DataFrame(PLAIN.predict_proba(X), columns=PLAIN.classes)), expected
        )


def test_a_default_index_can_be_labels():
    loss = fb.Loss(pd.DataFrame({1: [5, 0], 0: [0, 1]}), rows="action")
    assert_array_equal(
        fb.Rule(fb.Model([[0], [9]], [[1]], shared=True), loss).decide([[0], [9]]), [0, 1]
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_record_with_a_null_column(frame):
    rule = fb.Rule(PLAIN, missing="marginalize")
    record = frame({"w": [None], "x": [1], "y": [1.0], "z": [True]})
    assert_array_equal(rule.posteriors(record), rule.posteriors([[np.nan, 1, 1, 1]]))
