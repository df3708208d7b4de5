"""Both exports of models with an encoding, against the library itself."""

import ctypes
import json
import warnings

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
from exports import compiled, run
from fastbayes.export import to_c, to_onnx
from fastbayes.sklearn import GaussianBayesClassifier
from samples import as_numbers, dataset, raw_table

X, Y = raw_table(classes=3)
NEW = raw_table(300, classes=3, seed=1)[0]
ODD_LEVELS = ['"; $p ${T} */', "a\\n??/", "line\nbreak", "日本", "é", "a", "ab"]
dtypes = pytest.mark.parametrize("dtype", ["float32", "float64"])


def fitted(encoding="curves", **options):
    return fb.fit(X, Y, encoding=encoding, categorical=["region"], **options)


def assert_exported_alike(exported, rule, rows):
    index, posteriors = exported(rule, rows)
    for row, own_index, own in zip(rows.astype(float), index, posteriors, strict=True):
        try:
            with warnings.catch_warnings(action="ignore"):
                expected = rule.decide_index(row), rule.posteriors(row)
        except ValueError:
            expected = -1, np.full(len(own), np.nan)
        assert own_index == expected[0], row
        assert_allclose(own, expected[1], atol=1e-4 if rows.dtype == np.float32 else 1e-10)
    return index


def hard_rows(model, dtype):
    """Each column in turn gets each of several odd values."""
    rows = as_numbers(NEW, model)
    odd = [np.nan, np.inf, -np.inf, -9999, -1, 0, 0.5, 7, 77, 1e4]
    for at, value in enumerate(np.repeat(odd, rows.shape[1])):
        rows[at, at % rows.shape[1]] = value
    return rows.astype(dtype)


@pytest.mark.slow
@dtypes
@pytest.mark.parametrize("components", [1, 2])
def test_every_structure(exported, options, components, dtype):
    model = fitted(components=components, **options).with_calibration(1.4, [0.1, 0, 0])
    rule = fb.Rule(
        model, fb.Loss.zero_one(model.classes, reject=0.3), outlier_level=0.02, nodata=-9999
    )
    assert set(assert_exported_alike(exported, rule, hard_rows(model, dtype))) == {*range(-1, 6)}


@pytest.mark.slow
@dtypes
@pytest.mark.parametrize("encoding", ["linear", "ranks"])
@pytest.mark.parametrize(
    "keywords", [{}, {"nodata": np.nan}, {"nodata": 0, "outlier_distance": 2.5}]
)
def test_other_encodings_and_rules(exported, encoding, keywords, dtype):
    model = fitted(encoding)
    assert_exported_alike(exported, fb.Rule(model, **keywords), hard_rows(model, dtype))


@pytest.mark.slow
def test_a_model_of_complete_numbers_refuses_nan(exported):
    rows, y = dataset()
    rule = fb.Rule(fb.fit(rows, y, encoding="ranks"))
    rows[0, 1] = np.nan
    assert assert_exported_alike(exported, rule, rows[:9])[0] == -1


def odd_model():
    table = pd.DataFrame({"odd": np.resize(ODD_LEVELS, len(X)), "amount": X.amount})
    return fb.fit(
        table.assign(odd=table.odd.where(Y != "bad", table.odd.shift(1))), Y, encoding="ranks"
    )


def test_a_header_looks_levels_up_by_their_text(tmp_path):
    model = odd_model()
    code = "double level(int feature, const char *text) { return r_level(feature, text); }\n"
    level = compiled(tmp_path, {"r": to_c(model, "r")}, code).level
    level.restype = ctypes.c_double
    known = model.levels["odd"]
    found = [level(0, text.encode()) for text in (*known, "abc", "A", "\U0001f600", "")]
    assert_array_equal(found, [*range(len(known)), -1, -1, -1, np.nan])
    assert level(1, b"3") == np.inf


@pytest.mark.slow
@dtypes
def test_a_graph_takes_an_input_for_each_column(dtype):
    odd = pd.DataFrame({"odd": [*ODD_LEVELS, "unseen", None], "amount": 100.0})
    for model, table in [(fitted(), NEW), (odd_model(), odd), (fb.fit(X[["age"]], Y), NEW)]:
        graph = to_onnx(model, dtype, inputs="columns")
        session = onnxruntime.InferenceSession(graph.SerializeToString())
        assert tuple(each.name for each in session.get_inputs()) == model.feature_names
        feed = {
            each.name: table[[each.name]].fillna("").to_numpy(object)
            if each.type == "tensor(string)"
            else table[[each.name]].to_numpy(dtype)
            for each in session.get_inputs()
        }
        with warnings.catch_warnings(action="ignore"):
            assert_allclose(session.run(None, feed)[1], model.predict_proba(table), atol=1e-4)
        facts = {each.key: json.loads(each.value) for each in graph.metadata_props}
        assert facts.get("levels", {}) == {name: list(own) for name, own in model.levels.items()}


def test_what_an_export_cannot_hold_is_refused():
    for export in (to_c, to_onnx):
        with pytest.raises(ValueError, match="marginalize"):
            export(fb.Rule(fitted(), missing="marginalize"))
    shifted = fb.fit(X[["age"]] + 1e7, Y, encoding="ranks")
    with pytest.raises(ValueError, match="float32 is too coarse for this model's rows"):
        to_c(shifted, dtype="float32")
    with pytest.warns(UserWarning, match="float32 is too coarse for this model's rows"):
        to_onnx(shifted)
    with pytest.raises(ValueError, match="float32 cannot hold this model's numeric levels"):
        to_onnx(fb.fit(X[["region"]] + 2**30, Y, encoding="ranks", categorical=[0]))
    with pytest.raises(ValueError, match="cannot be named 'posteriors'"):
        to_onnx(fb.fit(pd.DataFrame({"posteriors": X.age}), Y), inputs="columns")
    with pytest.raises(ValueError, match="inputs must be"):
        to_onnx(shifted, inputs="rows")


@pytest.mark.slow
def test_skl2onnx_converts_an_estimator_with_an_encoding():
    rows, y = dataset()
    estimator = GaussianBayesClassifier(encoding="curves").fit(rows, y)
    narrow = rows.astype(np.float32)
    graph = skl2onnx.to_onnx(estimator, narrow, options={"zipmap": False})
    assert_allclose(run(graph, narrow)[1], estimator.predict_proba(rows), atol=1e-4)
    table = X[["age", "home"]].astype({"home": object})
    with pytest.raises(ValueError, match="inputs='columns'"):
        skl2onnx.to_onnx(GaussianBayesClassifier(encoding="ranks").fit(table, Y), table)
