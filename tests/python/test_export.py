import ctypes
import json
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import StackingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastbayes as fb
from fastbayes.export import to_c, to_onnx
from fastbayes.sklearn import GaussianBayesClassifier, GaussianBayesClassifierCV
from rules import assert_answers_as, rows_for, rules_for
from samples import dataset, draw, random_model

dtypes = pytest.mark.parametrize("dtype", ["float32", "float64"])
STRICT = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -Wdouble-promotion -Werror"


def compiled(folder, headers, code):
    for name, header in headers.items():
        (folder / f"{name}.h").write_text(header, "ascii")
    (folder / "all.c").write_text("".join(f'#include "{name}.h"\n' for name in headers) + code)
    command = ["cc", *STRICT.split(), "-O1", "-shared", "-fPIC", "all.c", "-lm", "-o", "all.so"]
    subprocess.run(command, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "all.so"))


def run(model, X):
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {session.get_inputs()[0].name: X})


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
    assert_allclose(run(to_onnx(model), X)[1], model.predict_proba(X.astype(float)), atol=1e-6)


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
