"""Loss tables as they come from spreadsheets and CSV files."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastbayes as fb
from small_table import PLAIN, POSTERIORS, X, Y, libraries, read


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


def test_a_column_of_costs_is_no_label_whatever_its_name():
    for name in ("action", "index", "class"):
        table = pd.DataFrame({name: [0, 1], "b": [1, 0], "c": [2, 2]}, index=["fire", "hold"])
        assert list(fb.Loss(table, rows="action").classes) == [name, "b", "c"]


def test_a_loss_from_a_file_takes_posteriors_and_labels_of_another_spelling():
    loss = fb.Loss(read(pd, "action,0,1\nclear,0,5\ntreat,1,0\n"), rows="action")
    paid = np.array([[0, 5], [1, 0]])[(POSTERIORS[:, 1] > 1 / 6) * 1, Y].mean()
    assert fb.evaluate(loss, pd.DataFrame(POSTERIORS)[[1, 0]], Y).risk == pytest.approx(paid)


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
