"""Exports to C and ONNX answer as the library does, or are refused."""

import ctypes
import json
import platform
import re
from fractions import Fraction

import numpy as np
import onnx
import pandas as pd
import pytest
import skl2onnx
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import StackingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastbayes as fb
import oracle
from exports import compiled, run, run_header
from fastbayes.export import to_c, to_onnx
from fastbayes.sklearn import GaussianBayesClassifier, GaussianBayesClassifierCV
from rules import assert_answers_as, rows_for, rules_for
from samples import dataset, draw, random_model

dtypes = pytest.mark.parametrize("dtype", ["float32", "float64"])


@pytest.mark.slow
@dtypes
def test_c(structure, dtype, tmp_path):
    rules, real = rules_for(structure), "float" if dtype == "float32" else "double"
    headers = {f"r{i}": to_c(rule, f"r{i}", dtype) for i, rule in enumerate(rules)}
    code = "".join(
        f"int {name}(const {real} *x, {real} *p)"
        f"{{ {name}_posteriors(x, p); return {name}_decide(x); }}\n"
        for name in headers
    )
    library = compiled(tmp_path, headers, code)
    for name, rule in zip(headers, rules, strict=True):
        X = rows_for(rule, dtype)
        posteriors = np.empty((len(X), 3), dtype)
        index = [library[name](x.ctypes, out.ctypes) for x, out in zip(X, posteriors, strict=True)]
        assert_answers_as(rule, X, np.array(index), posteriors)


@pytest.mark.slow
@dtypes
def test_onnx(structure, dtype):
    for rule in rules_for(structure):
        X, model = rows_for(rule, dtype), to_onnx(rule, dtype)
        assert [each.name for each in model.graph.output] == ["index", "posteriors"]
        assert {node.domain for node in model.graph.node} == {""}
        index, posteriors = run(model, X)
        assert (index.dtype, posteriors.dtype) == (np.int64, dtype)
        assert_answers_as(rule, X, index, posteriors)
        assert [each.shape for each in run(model, X[:0])] == [(0,), (0, 3)]


def test_names_stay_text(tmp_path):
    labels = ['*/ "a" \\', "??/\n$p ${T} %s", "中é1"]
    X, y = dataset(d=3)
    model = fb.fit(pd.DataFrame(X, columns=labels), np.array(labels)[y])
    code = "const char *name(int i) { return i < 3 ? rule_features[i] : rule_actions[i - 3]; }\n"
    library = compiled(tmp_path, {"rule": to_c(model)}, code)
    library.name.restype = ctypes.c_char_p
    assert [library.name(i).decode() for i in range(6)] == labels + sorted(labels)
    listed = {each.key: json.loads(each.value) for each in to_onnx(model).metadata_props}
    assert (listed["features"], listed["actions"]) == (labels, sorted(labels))


def test_what_an_export_cannot_express_is_refused():
    model = random_model(3, 4)
    for export in (to_c, to_onnx):
        with pytest.raises(ValueError, match="missing='marginalize'"):
            export(fb.Rule(model, missing="marginalize"))
        with pytest.raises(ValueError, match="dtype must be"):
            export(model, dtype="float16")
    with pytest.raises(ValueError, match="C identifier"):
        to_c(model, "my rule")


@pytest.mark.parametrize("shared", [False, True])
def test_a_model_that_float32_is_too_coarse_for(shared):
    near = random_model(3, 4, shared=shared)
    model = fb.Model(near.means + np.array([[0], [0], [1e7]]), near.covariances, shared=shared)
    X = draw(near, 100)[0].astype(np.float32)
    with pytest.raises(ValueError, match="dtype='float64'"):
        to_c(model, dtype="float32")
    with pytest.warns(UserWarning, match=r"float64 inside.*OpenVINO"):
        graph = to_onnx(model)
    assert_allclose(run(graph, X)[1], model.predict_proba(X.astype(float)), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("opset", [13, None])
@pytest.mark.parametrize(
    "estimator",
    [
        GaussianBayesClassifier(shared=True, loss=fb.Loss([[0, 20], [1, 0]], rows="action")),
        GaussianBayesClassifierCV(options={"components": 2}),
    ],
    ids=["loss", "tuned"],
)
@pytest.mark.parametrize("labels", [[7, 3], ["malignant", "bénin"]])
def test_pipelines_through_skl2onnx(estimator, opset, labels):
    X, y = load_breast_cancer(return_X_y=True)
    X = X[:, :8].astype(np.float32)
    pipeline = make_pipeline(StandardScaler(), estimator).fit(X, np.array(labels)[y])
    model = skl2onnx.to_onnx(pipeline, X[:1], options={"zipmap": False}, target_opset=opset)
    label, probabilities = run(model, X)
    assert_array_equal(label, pipeline.predict(X))
    assert_allclose(probabilities, pipeline.predict_proba(X), atol=1e-3)
    with pytest.raises(Exception, match="out of data bounds"):
        run(model, X * np.float32("nan"))
    _, mappings = run(skl2onnx.to_onnx(pipeline, X[:1], target_opset=opset), X[:1])
    assert set(mappings[0]) == set(labels)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_wrappers_that_read_the_decision_function(classes):
    X, y = dataset(d=3)
    X, y, inner = X[y < classes].astype(np.float32), y[y < classes], GaussianBayesClassifier()
    wrappers = [CalibratedClassifierCV(inner)]
    if classes > 2:  # Of two, skl2onnx cannot stack even scikit-learn's own LDA.
        wrappers.append(StackingClassifier([("own", inner)], stack_method="decision_function"))
    for wrapper in wrappers:
        model = skl2onnx.to_onnx(wrapper.fit(X, y), X[:1], options={id(wrapper): {"zipmap": False}})
        assert_allclose(run(model, X)[1], wrapper.predict_proba(X), atol=1e-4)


def test_integer_rows_keep_their_digits():
    X, y = dataset(d=3)
    X = (10 * X).astype(np.int64) + 10**9
    estimator = GaussianBayesClassifier().fit(X, y)
    model = skl2onnx.to_onnx(estimator, X[:1], options={"zipmap": False})
    assert_allclose(run(model, X)[1], estimator.predict_proba(X), atol=1e-6)


def test_huge_biases_and_outlier_distances_in_float32():
    model = fb.Model([[0], [4]], [[1]], shared=True).with_calibration(1, [1e6, 1e6])
    assert_allclose(run(to_onnx(model), np.float32([[2.01]]))[1], [[0.490001, 0.509999]], atol=1e-5)
    far = to_onnx(fb.Rule(model, outlier_distance=1e15))
    assert run(far, np.float32([[1e14], [1e16]]))[0].tolist() == [1, 2]


def exact_posteriors(means, priors, X):
    """Under the identity covariance, from scores that are exact fractions."""
    posteriors = []
    for x in X.tolist():
        scores = [
            -sum((Fraction(a) - Fraction(b)) ** 2 for a, b in zip(x, mean, strict=True)) / 2
            for mean in means
        ]
        best = max(score for score, prior in zip(scores, priors, strict=True) if prior > 0)
        odds = priors * np.exp([float(min(max(score - best, -1000), 0)) for score in scores])
        posteriors.append(odds / odds.sum())
    return np.array(posteriors)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["full", "diag"])
@pytest.mark.parametrize(
    ("dtype", "third"), [("f4", 2), ("f8", 2), ("f8", 1e6), ("f8", 1e20), ("f8", 1e120)]
)
@pytest.mark.parametrize("priors", [[0.2, 0.3, 0.4, 0.1], [0.4, 0.3, 0.3, 0]])
def test_fill_values_under_a_shared_covariance(exported, kind, dtype, third, priors):
    # Classes 0 and 1 agree in the second feature, so the first still decides beside a fill value.
    means = [[0, 0, 0], [1, 0, 0], [0, 0, third], [0, 1, 0]]
    covariance = np.eye(3) if kind == "full" else np.ones(3)
    model = fb.Model(means, covariance, covariance_type=kind, shared=True, priors=priors)
    fills = [0.4, 1e17, 1e20, 9.97e36, np.finfo("f4").max, np.finfo(dtype).max]
    X = [[x, sign * fill, -1] for fill in fills for sign in (1, -1) for x in (-0.7, 1.9)]
    X = np.array(X + [[fill, 0, 0] for fill in fills] + [[0.3, 0.2, third]], dtype)
    expected = exact_posteriors(means, priors, X)
    # A class of prior 0 is grouped alone, or it would have no share.
    grouped = model.grouped({"a": [0, 2], "b": [1], "c": [3]})
    for each, wanted in ((model, expected), (grouped, expected @ np.eye(3)[[0, 1, 0, 2]])):
        index, posteriors = exported(fb.Rule(each), X)
        assert_allclose(posteriors, wanted, atol=1e-6 if dtype == "f4" else 1e-12)
        assert_array_equal(index, wanted.argmax(axis=1))


@dtypes
def test_the_unlikely_classes_decide_on_the_greatest_fill_value(exported, dtype):
    model = fb.Model([[0], [10], [20]], [[1]], shared=True)
    # Both actions are right for the last class, and the middle class is the next most probable.
    loss = fb.Loss([[0, 1, 0], [1, 0, 0]], rows="action", actions=["x", "y"])
    X = np.array([[30], [1e20], [np.finfo(dtype).max]], dtype)
    assert exported(fb.Rule(model, loss), X)[0].tolist() == [1, 1, 1]


@dtypes
def test_a_row_whose_distance_overflows_is_an_outlier(exported, dtype):
    model = fb.Model([[0, 0], [0.1, 0]], [[0.01, 0.009], [0.009, 0.01]], shared=True)
    X = np.array([[0, 0], [np.finfo(dtype).max] * 2], dtype)
    assert exported(fb.Rule(model, outlier_distance=5), X)[0].tolist() == [0, 2]


def test_a_class_of_fill_values_costs_the_others_no_digits(exported):
    model = fb.Model([[0], [1], [1e20]], [[[1]], [[2]], [[1]]])
    X = np.linspace(-2, 3, 11)[:, None]
    expected = oracle.model_scores(model, X)["predict_proba"]
    assert_allclose(exported(fb.Rule(model), X)[1], expected, atol=1e-12)


def test_scales_that_no_export_can_hold_are_refused():
    model = fb.Model([[0], [1], [2]], [[[1e-280]], [[1]], [[2]]])
    for export in (to_c, to_onnx):
        with pytest.raises(ValueError, match="even in float64"):
            export(model, dtype="float64")


@pytest.mark.slow
@dtypes
def test_a_component_without_a_share_is_not_exported(exported, structure, dtype):
    parts = random_model(3, 4, *structure, spread=8)
    model = parts.with_priors([0, 0.5, 0.5]).grouped({"a": [0, 1], "b": [2]})
    X = draw(parts, 60)[0].astype(dtype)
    others = oracle.scores(X, parts.means[1:], oracle.covariances_of(parts)[1:], [0.5, 0.5])
    is_outlier = others["mahalanobis"].min(axis=1) > 3
    index, posteriors = exported(fb.Rule(model, outlier_distance=3), X)
    assert_array_equal(index, np.where(is_outlier, 2, others["predict_proba"].argmax(axis=1)))
    assert_allclose(posteriors, others["predict_proba"], atol=1e-4)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("offset", "is_coarse"), [(3e3, False), (5.3e6, True)])
def test_float32_rows_with_an_offset(shared, offset, is_coarse, tmp_path):
    near = random_model(2, 2, shared=shared)
    model = fb.Model(near.means + offset, near.covariances, shared=shared, priors=near.priors)
    X = draw(near, 200)[0]
    exact = np.diff(oracle.model_scores(near, X)["predict_log_proba"])
    narrow = (X + offset).astype(np.float32)
    rounded = np.diff(oracle.model_scores(model, narrow)["predict_log_proba"])
    assert (np.abs(rounded - exact).max() > 5e-3) == is_coarse
    if is_coarse:
        with pytest.raises(ValueError, match=r"float32.*large offset"):
            to_c(model, dtype="float32")
        with pytest.warns(UserWarning, match=r"float32.*large offset"):
            to_onnx(model)
    else:
        for _, posteriors in (
            run_header(fb.Rule(model), narrow, tmp_path),
            run(to_onnx(model), narrow),
        ):
            assert_allclose(np.diff(np.log(posteriors)), exact, atol=5e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("d", "is_coarse"), [(2000, False), (8000, True)])
def test_float32_headers_of_many_features(d, is_coarse, tmp_path):
    rng = np.random.default_rng(0)
    means, variances = rng.normal(size=(2, 2, d)) / np.sqrt(d) + [[[0]], [[1]]]
    rule = fb.Rule(fb.Model(means, variances, covariance_type="diag"))
    if is_coarse:
        with pytest.raises(ValueError, match="dtype='float64'"):
            to_c(rule, dtype="float32")
    else:
        X = rng.normal(size=(100, d)).astype(np.float32)
        exact = np.diff(stats.norm.logpdf(X[:, None], means, np.sqrt(variances)).sum(axis=2))
        assert_allclose(np.diff(np.log(run_header(rule, X, tmp_path)[1])), exact, atol=5e-3)


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the x87")
@dtypes
@pytest.mark.parametrize("marker", [-9999.9, 1e20, 9.97e36, float(np.finfo("f4").min), 1e-30])
def test_nodata_under_excess_precision(dtype, marker, tmp_path):
    rule = fb.Rule(fb.Model([[0], [4]], [[1]], shared=True), nodata=marker)
    X = np.array([[marker], [float(np.float32(marker))], [3]], dtype)
    assert run_header(rule, X, tmp_path, "-mfpmath=387")[0].tolist() == [2, 2, 1]


def test_a_header_keeps_its_names():
    common = "centre gains starts offsets class_offsets read score log_sum log_odds posteriors "
    common += "decide classes actions means whitening distance limits choices regrets"
    for shared, own in ((False, []), (True, ["slopes"])):
        model = random_model(3, 4, shared=shared)
        rule = fb.Rule(model, fb.Loss.zero_one(model.classes, 0.2), outlier_distance=3)
        defined = re.findall(r"^static .*?rule_(\w+)", to_c(rule), re.MULTILINE)
        assert {*common.split(), *own} <= set(defined)


def with_lenient_look_ups(model):
    """As in a runtime whose Gather gives 0 or a neighbour for an index that is out of range."""
    sizes = {each.name: each.dims[0] for each in model.graph.initializer if each.dims}
    nodes = []
    for node in model.graph.node:
        if node.op_type == "Gather" and node.input[0] in sizes:
            size, within = f"{node.name}_size", f"{node.name}_within"
            length = onnx.numpy_helper.from_array(np.array(sizes[node.input[0]]), size)
            model.graph.initializer.append(length)
            nodes.append(onnx.helper.make_node("Mod", [node.input[1], size], [within]))
            node.input[1] = within
        nodes.append(node)
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    return model


@pytest.mark.parametrize(
    ("labels", "stranger"), [([0, 1, 2], -1), ([-1, 0, 1], -2), (["a", "b", "c"], "")]
)
@pytest.mark.parametrize("raw_scores", [False, True])
def test_a_bad_row_gets_no_class_where_the_run_goes_on(labels, stranger, raw_scores):
    X, y = dataset(d=3)
    estimator = GaussianBayesClassifier(shared=True).fit(X, np.array(labels)[y])
    rows = np.float32([[np.nan, 0, 0], [np.inf, 0, 0], X[0]])
    model = skl2onnx.to_onnx(estimator, rows, options={"zipmap": False, "raw_scores": raw_scores})
    label, scores = run(with_lenient_look_ups(model), rows)
    assert label.tolist() == [stranger, stranger, estimator.predict(X[:1])[0]]
    assert np.isnan(scores[:2]).all()


@pytest.mark.parametrize("labels", [[30, 10, 20], ["c", "a", "b"]])
@pytest.mark.parametrize("zipmap", [False, True])
def test_nocl_gives_the_places_of_the_classes(labels, zipmap):
    X, y = dataset(d=3)
    X, estimator = X.astype(np.float32), GaussianBayesClassifier().fit(X, np.array(labels)[y])
    model = skl2onnx.to_onnx(estimator, X[:1], options={"nocl": True, "zipmap": zipmap})
    label, probabilities = run(model, X)
    assert_array_equal(estimator.classes_[label], estimator.predict(X))
    assert_allclose(
        [probabilities[0][k] for k in range(3)], estimator.predict_proba(X)[0], atol=1e-5
    )


def test_float32_serves_close_classes_far_from_the_first(exported):
    means = np.array([[-20], [0], [20], [20.4]]) * np.ones(16)
    model = fb.Model(means, np.eye(16), shared=True)
    X = (means[2] + np.random.default_rng(0).normal(size=(200, 16))).astype(np.float32)
    expected = np.diff(oracle.model_scores(model, X)["predict_log_proba"][:, 2:])
    assert_allclose(np.diff(np.log(exported(fb.Rule(model), X)[1][:, 2:])), expected, atol=5e-3)


def test_a_class_that_a_bias_switches_off_does_not_rule_out_float32(exported):
    model = random_model(3, 4)
    rows = draw(model, 200)[0].astype(np.float32)
    index, _ = exported(fb.Rule(model.with_calibration(1, [0, 0, -1e6])), rows)
    oracle.assert_picks_greatest(
        index, oracle.model_scores(model, rows)["discriminants"][:, :2], 1e-3
    )
