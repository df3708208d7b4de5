"""Data as users hold it gives the result of clean data, or is told the cause and the cure."""

import io
import pickle
from collections import namedtuple
from decimal import Decimal

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
from samples import dataset

X, Y = dataset(120, classes=2, d=3)
X = np.round(X * 8) / 8
FRAME = pd.DataFrame(X, columns=list("abc"))
NAMED, PLAIN = fb.fit(FRAME, Y), fb.fit(X, Y)
POSTERIORS = PLAIN.predict_proba(X)
libraries = pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])


def read(library, text, **options):
    return library.read_csv(io.BytesIO(text.encode()), **options)


@libraries
@pytest.mark.parametrize(
    ("classes", "text", "rows", "actions"),
    [
        ([0, 1], "class,clear,treat\n0,0,1\n1,5,0\n", "class", ["clear", "treat"]),
        ([0, 1], "Class,clear,treat\n1,5,0\n0,0,1\n", "class", ["clear", "treat"]),
        ([False, True], "ill,clear,treat\nTRUE,5,0\nFALSE,0,1\n", "class", ["clear", "treat"]),
        ([0, 1], "clear,treat,class\n5,0,1.0\n0,1,0.0\n", "class", ["clear", "treat"]),
        ([0, 1], "target,skip\n0,1\n5,0\n", "class", ["target", "skip"]),
        (["no", "yes"], "yes,no\n0,5\n1,0\n", "class", ["no", "yes"]),
        (["no", "yes"], "truth,clear,treat\nno,0,1\nyes,5,0\n,,\n", "class", ["clear", "treat"]),
        ([0, 1], ",0,1\n0,0,1\n1,5,0\n", "class", [0, 1]),
        ([0, 1], "0,1\n0,1\n5,0\n", "class", [0, 1]),
        ([0, 1], "0,1\n0,5\n1,0\n", "action", [0, 1]),
        ([3, 7], "grade,3,7\n7,5,0\n3,0,1\n", "class", [3, 7]),
        (["0", "1"], "class,0,1\n0,0,1\n1,5,0\n", "class", ["0", "1"]),
        ([False, True], ",False,True\nFalse,0,1\nTrue,5,0\n", "class", [False, True]),
        (
            ["no", "yes"],
            "truth, clear, treat\nno , 0, 1\n yes, 5, 0\n",
            "class",
            ["clear", "treat"],
        ),
        (["no", "yes"], "do,No,YES\nclear,0,5\ntreat,1,0\n", "action", ["clear", "treat"]),
        (["no", "yes"], "truth,NO,YES\nNo,0,1\nYes,5,0\n", "class", ["no", "yes"]),
        (["no", "yes"], ",truth,clear,treat\n0,no,0,1\n1,yes,5,0\n", "class", ["clear", "treat"]),
        (["no", "yes"], ",clear,treat\n0,0,1\n1,5,0\n", "class", ["clear", "treat"]),
        (["no", "yes"], "truth,clear,treat,\nno,0,1,\nyes,5,0,\n", "class", ["clear", "treat"]),
    ],
)
def test_loss_tables(library, classes, text, rows, actions):
    model = fb.fit(X, np.array(classes)[Y])
    rule = fb.Rule(model, fb.Loss(read(library, text), rows=rows))
    assert_array_equal(rule.loss.matrix, [[0, 5], [1, 0]])
    assert [(each, type(each)) for each in rule.actions.tolist()] == [
        (each, type(each)) for each in actions
    ]


@libraries
def test_doubtful_loss_tables(library):
    for costs in ("0,0,1\n1,5,0", "0,0.01,0.1\n1,0.6,0.1", "1.0,5,0\n0.0,0,1"):
        loss = fb.Loss(read(library, f"churn,keep,call\n{costs}\n"), rows="class")
        with pytest.warns(UserWarning, match="first column of the loss, 'churn'"):
            fb.Rule(PLAIN, pickle.loads(pickle.dumps(loss)))
    for costs, classes in (("0,1,0.2\n1,0,0.2", [0, 1]), ("0,0,5\n50,10,0", None)):
        honest = fb.Loss(read(library, f"keep,call,ask\n{costs}\n"), rows="class", classes=classes)
        assert list(fb.Rule(PLAIN, honest).actions) == ["keep", "call", "ask"]
    for name in ("label", "True Label", "y"):
        with pytest.warns(UserWarning, match=f"'{name}' was taken as the labels.*name it 'class'"):
            loss = fb.Loss(read(library, f"{name},clear,treat\n1,5,0\n0,0,1\n"), rows="class")
        assert_array_equal(fb.Rule(PLAIN, loss).loss.matrix, [[0, 5], [1, 0]])
    spelled_out = fb.Loss(read(library, "class,label,skip\n0,1,0\n1,0,5\n"), rows="class")
    assert list(spelled_out.actions) == ["label", "skip"]
    with pytest.raises(ValueError, match="separator ';'"):
        fb.Loss(read(library, "truth;clear;treat\nno;0;1\nyes;5;0\n"), rows="class")


def test_actions_that_differ_from_the_classes_on_purpose_stay():
    loss = fb.Loss({"No": {"no": 0, "yes": 1}, "Yes": {"no": 1, "yes": 0}})
    assert list(fb.Rule(fb.fit(X, np.array(["no", "yes"])[Y]), loss).actions) == ["No", "Yes"]


def test_names_are_matched_wherever_they_stand():
    shuffled = FRAME[list("cab")]
    array = xr.DataArray(shuffled.to_numpy(), dims=("row", "band"), coords={"band": list("cab")})
    titled = xr.DataArray(
        X, dims=("row", "band"), coords={"band": [1, 2, 3]}, attrs={"long_name": tuple("abc")}
    )
    tuples = list(shuffled.itertuples())
    for rows in (
        array,
        titled,
        titled.drop_attrs(),
        tuples,
        [row for _, row in shuffled.iterrows()],
    ):
        assert_allclose(NAMED.predict_proba(rows), POSTERIORS)
    for row in (array[5], tuples[5]):
        assert_allclose(NAMED.predict_proba(row), POSTERIORS[5])
    assert fb.fit(array, Y).feature_names == tuple("cab")
    with pytest.raises(ValueError, match=r"transpose\(\.\.\., 'band'\)"):
        NAMED.predict(array[:3].T)
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        NAMED.predict(namedtuple("Row", "a b z")(1, 2, 3))


def test_tuples_whose_names_were_replaced_go_by_position():
    frame = FRAME.rename(columns={"b": "mean b"})
    assert_allclose(fb.fit(frame, Y).predict_proba(list(frame.itertuples(index=False))), POSTERIORS)


@libraries
def test_column_numbers_that_came_back_as_text(library):
    frame = read(library, pd.DataFrame(X).to_csv(index=False))
    assert_allclose(PLAIN.predict_proba(frame), POSTERIORS)
    with pytest.raises(ValueError, match="out of order"):
        PLAIN.predict(frame[["2", "0", "1"]])


@libraries
def test_a_saved_index_is_warned_of(library):
    with pytest.warns(fb.FitWarning, match="saved index"):
        fb.fit(read(library, FRAME.to_csv()), Y)


@pytest.mark.parametrize(
    ("stray", "cause"),
    [
        ("no ", "space or case"),
        ("No", "space or case"),
        (" ", "blank"),
        ("\uff4eo", "Unicode form"),
    ],
)
def test_stray_labels_are_warned_of(stray, cause):
    with pytest.warns(fb.FitWarning, match=cause):
        fb.fit(X, [stray, *np.array(["no", "yes"])[Y[1:]]], shared=True)


class Tensor:
    """As much of PyTorch's as matters: NumPy can read neither bfloat16 nor a gradient."""

    def __init__(self, values, size=2, attached=True):
        self.values, self.size, self.attached = np.asarray(values), size, attached

    def detach(self):
        return Tensor(self.values, self.size, False)

    def float(self):
        return Tensor(self.values, 4, self.attached)

    def is_floating_point(self):
        return True

    def element_size(self):
        return self.size

    def tolist(self):
        return self.values.tolist()

    def __float__(self):
        return float(self.values)

    def __array__(self, dtype=None, copy=None):
        if self.attached or self.size < 4:
            raise TypeError("unsupported")
        return self.values


HOLDERS = {
    "objects": lambda: FRAME.astype(object),
    "decimals": lambda: FRAME.map(Decimal),
    "Arrow decimals": lambda: pa.table(FRAME.map(Decimal)),
    "sparse": lambda: FRAME.astype(pd.SparseDtype(float, 0)),
    "big-endian": lambda: pd.DataFrame({name: FRAME[name].to_numpy(">f8") for name in "abc"}),
    "bfloat16": lambda: X.astype(ml_dtypes.bfloat16),
    "tensor": lambda: Tensor(X),
    "scalar tensors": lambda: [list(map(Tensor, row)) for row in X],
    "pandas vectors": lambda: pd.Series(list(X), index=np.arange(len(X))[::-1]),
    "Polars vectors": lambda: pl.Series(X.tolist()),
    "Arrow vectors": lambda: pa.array(X.tolist()),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_numbers_in_any_holder(holder):
    rows = HOLDERS[holder]()
    assert_allclose(fb.fit(rows, Y).covariances, PLAIN.covariances)
    assert_allclose(NAMED.predict_proba(rows), POSTERIORS)
    if isinstance(rows, pd.DataFrame):
        assert_allclose(
            NAMED.marginal(["c", "a"]).predict_proba(rows),
            PLAIN.marginal([2, 0]).predict_proba(X[:, [2, 0]]),
        )


def test_labels_and_weights_as_scalar_tensors():
    model = fb.fit(X, list(map(Tensor, Y)), sample_weight=[Tensor(2.0)] * len(Y))
    assert_array_equal(model.counts, 2 * np.bincount(Y))


def test_large_arrow_integers():
    times = 2**60 + np.arange(len(X)) * 2**30 + 1
    expected = fb.fit(np.c_[times, X[:, 0]], Y).means
    for table in (
        pa.table({"t": times, "a": X[:, 0]}),
        pa.table({"t": times, "a": X[:, 0]}).to_pandas(types_mapper=pd.ArrowDtype),
    ):
        assert_allclose(fb.fit(table, Y).means, expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("call", "cure"),
    [
        (lambda: PLAIN.predict(np.zeros((3, 32, 40))), r"moveaxis\(X, 0, -1\)"),
        (lambda: fb.fit(np.zeros((3, 32, 40)), np.zeros((32, 40))), r"moveaxis\(X, 0, -1\)"),
        (lambda: fb.fit(np.zeros((120, 4, 9)), Y), r"reshape\(len\(X\), -1\)"),
        (
            lambda: fb.fit(np.c_[X, X**2], Y).predict(np.zeros((9, 2, 3))),
            r"reshape\(len\(X\), -1\)",
        ),
        (lambda: fb.fit(X.T, Y), r"X\.T"),
        (lambda: fb.fit(FRAME.to_dict("list"), Y), r"pandas\.DataFrame\(X\)"),
        (lambda: fb.fit(X, np.eye(2)[Y]), "one-hot.*argmax"),
        (lambda: fb.fit(FRAME.assign(e=list(X)), Y), r"pass X\['e'\]"),
        (
            lambda: fb.fit(FRAME.astype(object).replace(X[7, 1], "?"), Y),
            "column '.' is|the text '\\?' at row",
        ),
    ],
)
def test_messages_name_the_cure(call, cure):
    with pytest.raises((ValueError, TypeError), match=cure):
        call()


@pytest.mark.parametrize(
    "rows", [np.where(X[3, 1] == X, np.nan, X), np.ma.masked_equal(X, X[3, 1])]
)
def test_a_rule_is_advised_only_where_one_can_be_used(rows):
    for call in (
        lambda: fb.fit(rows, Y),
        lambda: fb.tune(rows, Y, encoding=None),
        lambda: PLAIN.calibrated(rows, Y),
        lambda: PLAIN.gaussian(0).log_density(rows),
        lambda: fb.estimate_priors(PLAIN, rows),
        lambda: fb.outlier_distance(PLAIN, rows, 0.1),
        lambda: fb.minimax(PLAIN, data=(rows, Y)),
        lambda: fb.neyman_pearson(PLAIN, 0, 0.1, data=(rows, Y)),
        lambda: fb.roc_curve(PLAIN, 1, data=(rows, Y)),
        lambda: fb.reject_curve(PLAIN, data=(rows, Y)),
    ):
        with pytest.raises(ValueError, match=r"(NaN|masked) at row \d+, column \d; [^R]*$"):
            call()
    for call in (lambda: PLAIN.predict(rows), lambda: fb.evaluate(PLAIN, rows, Y)):
        with pytest.raises(ValueError, match="Rule that has missing='marginalize'"):
            call()


def test_a_column_of_costs_is_no_label_whatever_its_name():
    for name in ("action", "index", "class"):
        table = pd.DataFrame({name: [0, 1], "b": [1, 0], "c": [2, 2]}, index=["fire", "hold"])
        assert list(fb.Loss(table, rows="action").classes) == [name, "b", "c"]


def test_a_loss_from_a_file_takes_posteriors_and_labels_of_another_spelling():
    loss = fb.Loss(read(pd, "action,0,1\nclear,0,5\ntreat,1,0\n"), rows="action")
    paid = np.array([[0, 5], [1, 0]])[(POSTERIORS[:, 1] > 1 / 6) * 1, Y].mean()
    assert fb.evaluate(loss, pd.DataFrame(POSTERIORS)[[1, 0]], Y).risk == pytest.approx(paid)


def test_labelled_arrays_that_a_release_took_by_position():
    def banded(bands):
        return xr.DataArray(X, dims=("row", "band"), coords={"band": bands})

    waves = np.array([450, 550.1, 650])
    assert_allclose(fb.fit(banded(waves), Y).predict_proba(banded(waves.astype("f"))), POSTERIORS)
    assert_allclose(fb.fit(banded([1, 2, 3]), Y).predict_proba(FRAME), POSTERIORS)
    with pytest.warns(UserWarning, match="taken by position"):
        assert_allclose(NAMED.predict_proba(banded(list("xyz"))), POSTERIORS)


def test_labels_and_priors_follow_the_dimensions_of_a_labelled_array():
    cube = xr.DataArray(X[:100].reshape(10, 10, 3), dims=("y", "x", "band"))
    labels = xr.DataArray(Y[:100].reshape(10, 10), dims=("y", "x"))
    assert_allclose(fb.fit(cube, labels.T).means, fb.fit(X[:100], Y[:100]).means)
    priors = xr.DataArray(np.eye(2)[labels], dims=("y", "x", "class"))
    assert_array_equal(PLAIN.predict(cube, priors=priors.T), labels)


@libraries
def test_features_that_are_numbers_from_one_do_not_silently_take_other_names(library):
    numbered = fb.fit(pd.DataFrame(X, columns=["1", "2", "3"]), Y)
    for model, rows in [
        (numbered, read(library, FRAME.to_csv(index=False))),
        (NAMED, pd.DataFrame(X, columns=[1, 2, 3])),
    ]:
        with pytest.warns(UserWarning, match="taken by position.*pass a plain array"):
            assert_allclose(model.predict_proba(rows), POSTERIORS)


@pytest.mark.parametrize(
    ("classes", "typed"),
    [
        ([0, 1], ["0", "1.0"]),
        ([10.0, 20.0], ["10", "20"]),
        ([False, True], ["FALSE", "TRUE"]),
        (["caf\u00e9", "tea"], ["Cafe\u0301", " tea"]),
    ],
)
def test_all_that_is_given_by_class_takes_the_spellings_of_a_loss(classes, typed):
    y = np.array(classes)[Y]
    model, shares = fb.fit(X, y), {typed[1]: 0.8, typed[0]: 0.2}
    odds = POSTERIORS / PLAIN.priors * [0.2, 0.8]
    for posteriors in (
        fb.fit(X, y, priors=shares).predict_proba(X),
        model.with_priors(pd.Series(shares)).predict_proba(X),
        model.predict_proba(X, priors=shares),
        model.predict_proba(X, priors=pd.DataFrame([shares] * len(X))),
    ):
        assert_allclose(posteriors, odds / odds.sum(axis=1, keepdims=True))
    assert_array_equal(model.with_calibration(1, shares).biases, [0.2, 0.8])
    assert_array_equal(fb.Rule(model, fb.Loss({"go": shares})).loss.matrix, [[0.2, 0.8]])
    assert fb.fit(X, y, components={typed[1]: 2}).component_classes.tolist() == [0, 1, 1]


def test_a_series_in_another_order_than_the_frame_is_paired_by_position_with_a_warning():
    with pytest.warns(UserWarning, match=r"same index in different orders.*\.loc"):
        model = fb.fit(FRAME, pd.Series(Y, index=FRAME.index[::-1]))
    assert_array_equal(model.means, PLAIN.means)
    assert_array_equal(fb.fit(FRAME, pd.Series(Y, index=FRAME.index + 1)).means, PLAIN.means)


def test_an_action_named_label_where_the_classes_are_known_otherwise():
    indexed = read(pd, "class,label,skip,refer\n0,0,5,1\n1,1,0,1\n", index_col=0)
    plain = indexed.reset_index(drop=True)
    actions = ["label", "skip", "refer"]
    assert list(fb.Rule(PLAIN, fb.Loss(plain, rows="class", classes=[0, 1])).actions) == actions
    with pytest.warns(UserWarning, match="'label', was taken as an action.*pass classes="):
        assert list(fb.Rule(PLAIN, fb.Loss(indexed, rows="class")).actions) == actions
    by_action = pd.DataFrame([[0, 1], [5, 0], [0.2, 0.2]], index=["a", "b", "refer"])
    assert list(fb.Rule(PLAIN, fb.Loss(by_action, rows="action")).actions) == ["a", "b", "refer"]


def test_a_name_does_not_make_a_default_index_labels():
    model = fb.Model([[0], [4]], [[1]], shared=True, classes=[1, 2])
    square = pd.DataFrame(1 - np.eye(2), columns=[1, 2])
    for rows, name in [("action", "predicted"), ("action", "action"), ("class", "class")]:
        loss = fb.Loss(square.rename_axis(index=name), rows=rows)
        assert fb.Rule(model, loss).decide([[0], [4]]).tolist() == [1, 2]
    numbered = read(pd, "id,class,go,stop\n0,2,3,1\n1,1,2,4\n", index_col=0)
    rule = fb.Rule(model, fb.Loss(numbered, rows="class"))
    assert rule.decide([[0], [4]]).tolist() == ["go", "stop"]
