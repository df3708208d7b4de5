"""The forms of a loss, and the decisions of least risk that follow from one."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import oracle
from oracle import assert_picks_greatest
from samples import draw, random_model

pytestmark = pytest.mark.kernels

MODEL = random_model(2, 3, classes=["benign", "malignant"])
X = draw(MODEL, 400)[0]
POSTERIORS = oracle.model_scores(MODEL, X)["predict_proba"]
ACTIONS = np.array(["clear", "treat", "refer"])
MATRIX = np.array([[0, 5], [1, 0], [0.45, 0.45]])
MAPPING = {
    "clear": {"malignant": 5, "benign": 0},
    "treat": {"benign": 1, "malignant": 0},
    "refer": 0.45,
}
SORTED = fb.Loss(MATRIX, rows="action", actions=ACTIONS, classes=MODEL.classes)


@pytest.mark.parametrize(
    "loss",
    [
        fb.Loss(MAPPING),
        fb.Loss(MATRIX, rows="action", actions=ACTIONS),
        fb.Loss(matrix=MATRIX, rows="action", actions=ACTIONS),
        fb.Loss(MATRIX.T, rows="class", actions=ACTIONS),
        fb.Loss(MATRIX[:, ::-1], rows="action", actions=ACTIONS, classes=["malignant", "benign"]),
        pickle.loads(pickle.dumps(fb.Loss(MAPPING))),
    ],
)
def test_spellings_of_one_loss(loss):
    rule = fb.Rule(MODEL, loss)
    risks = POSTERIORS @ MATRIX.T
    assert set(risks.argmin(axis=1)) == {0, 1, 2}
    assert_allclose(rule.risk(X), risks)
    assert_allclose(rule.posteriors(X), POSTERIORS)
    assert_array_equal(rule.decide(X), ACTIONS[risks.argmin(axis=1)])
    assert_array_equal([rule.decide(row) for row in X], rule.decide(X))
    assert_array_equal(rule.loss.decide(POSTERIORS), rule.decide(X))
    assert_array_equal(rule.loss.matrix, MATRIX)


def test_a_square_loss_takes_the_classes_as_actions():
    expected = MODEL.classes[(POSTERIORS @ MATRIX[:2].T).argmin(axis=1)]
    unlabelled = fb.Loss(MATRIX[:2], rows="action")
    backwards = fb.Loss(MATRIX[1::-1, ::-1], rows="action", classes=["malignant", "benign"])
    assert_array_equal(fb.Rule(MODEL, unlabelled).decide(X), expected)
    assert_array_equal(fb.Rule(MODEL, backwards).decide(X), expected)
    assert "benign  malignant" in repr(fb.Rule(MODEL, unlabelled))
    assert fb.Rule(MODEL, fb.Loss(MATRIX, rows="action")).actions.tolist() == [0, 1, 2]


def test_reject_is_chows_rule_and_keeps_integer_labels():
    model = random_model(4, 3)
    rows = draw(model, 300)[0]
    posteriors = oracle.model_scores(model, rows)["predict_proba"]
    decisions = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.25)).decide(rows)
    assert decisions.dtype == object
    assert decisions.tolist() == ["reject" if p.max() < 0.75 else p.argmax() for p in posteriors]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("change", [lambda c: c * 1e-200, lambda c: c * 1e200, lambda c: c + 1e9])
def test_the_scale_and_level_of_costs_change_no_decision(dtype, change):
    rule = fb.Rule(MODEL, fb.Loss(change(MATRIX), rows="action"))
    oracle.assert_picks_greatest(rule.decide_index(X.astype(dtype)), -POSTERIORS @ MATRIX.T, 1e-5)


def test_a_tiny_risk_keeps_its_digits():
    model = fb.Model([[0], [20]], [[1]], shared=True)
    for rows in ([0], [[0], [0]]):
        assert_allclose(fb.Rule(model).risk(rows)[..., 0], np.exp(-200), rtol=1e-12)


def test_repr_is_a_table():
    loss = fb.Loss({"放行": {"正常": 0, "abnormal": 6.5}, "refer": 0.3})
    assert repr(loss).splitlines() == [
        "action \\ class  正常  abnormal",
        "放行               0       6.5",
        "refer            0.3       0.3",
    ]
    assert len(repr(fb.Loss.zero_one(range(500))).splitlines()) == 25


def test_posterior():
    assert_allclose(
        fb.posterior([[1e-320, 3e-320], [1e308, 1e308]], [0.5, 0.5]), [[0.25, 0.75], [0.5, 0.5]]
    )
    assert_array_equal(fb.posterior([0.9, 0.1], [0, 1]), [0, 1])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: fb.Loss(MATRIX), TypeError, "rows='action'"),
        (lambda: fb.Loss(MATRIX, rows="true"), ValueError, "rows='action'"),
        (lambda: fb.Loss(MAPPING, rows="class"), TypeError, "no other argument"),
        (lambda: fb.Loss({"a": {"x": np.nan}}), ValueError, "action 'a' for class 'x' is NaN"),
        (lambda: fb.Loss([[0, np.inf]], rows="action"), ValueError, "action 0 for class 1 is inf"),
        (lambda: fb.Loss({"a": {"x": 0, "y": 1}, "b": {"x": 1}}), ValueError, "action 'b'"),
        (lambda: fb.Loss({"a": {"x": "1"}}), TypeError, "real numbers"),
        (lambda: fb.Loss({"a": 1, "b": 2}), ValueError, "names no classes"),
        (lambda: fb.Loss(MATRIX, rows="class", actions=ACTIONS), ValueError, "3 action labels"),
        (lambda: fb.Loss([0, 1], rows="action"), ValueError, "two axes"),
        (lambda: fb.Loss.zero_one(["reject", "b"], 0.1), ValueError, "already the label"),
        (lambda: fb.Loss.zero_one(range(20_000)), ValueError, "past the limit"),
        (
            lambda: fb.Rule(MODEL, fb.Loss.zero_one([0, 1])),
            ValueError,
            "0, 1, but the model's are 'benign'",
        ),
        (lambda: fb.Rule(MODEL, fb.Loss(MATRIX, rows="class")), ValueError, "has 3 classes"),
        (lambda: fb.Rule(MODEL, MATRIX), TypeError, "fastbayes.Loss"),
        (lambda: SORTED.risk([[0.5, 0.5], [0.5, 0.9]]), ValueError, "row 1 sum to 1.4"),
        (lambda: SORTED.decide([-0.1, -2.3]), ValueError, "logarithms"),
        (lambda: SORTED.decide([np.nan, 1]), ValueError, "NaN at row 0, column 0"),
        (lambda: SORTED.decide([0.2, 0.3, 0.5]), ValueError, "3 columns"),
        (lambda: fb.posterior([[1, 1], [0, 1]], [1, 0]), ValueError, "row 1 has zero likelihood"),
        (lambda: fb.posterior([1, 1], [0.5, 0.6]), ValueError, "sum to 1"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()


def on_a_line(*means):
    return fb.Model(np.c_[list(means)], 1.0, covariance_type="spherical", shared=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("rows", [1, 100])
@pytest.mark.parametrize(
    ("means", "costs"),
    [
        ((0, 40), [[0, 5], [0, 1], [1, 0]]),
        ((-1, 1, 12), [[0, 1, 5], [0, 1, 1], [2, 0, 0]]),
        ((0, 50, -60), [[0, 5, 1], [0, 1, 5], [1, 0, 0]]),
    ],
    ids=["dominated, by underflow", "dominated, by rounding", "neither dominates"],
)
def test_unlikely_classes_settle_between_actions_that_otherwise_tie(dtype, rows, means, costs):
    rule = fb.Rule(on_a_line(*means), fb.Loss(costs, rows="action", actions=list("abc")))
    assert set(rule.decide(np.zeros((rows, 1), dtype))) == {"b"}


def test_a_loss_decides_by_regrets_as_a_rule_does():
    huge = fb.Loss([[1e17, 1], [1e17, 0.5], [2e17, 0]], rows="action")
    assert huge.decide([1, 0]) == 1
    common = fb.Loss([[1e17, 0, 2], [1e17, 1, 0]], rows="action")
    assert common.decide([[0.5, 0.3, 0.2], [0.5, 0.4, 0.1]]).tolist() == [1, 0]


@pytest.mark.parametrize("copies", [1, 100])
def test_costs_decide_between_two_best_actions_however_far_the_row(copies):
    """Class 1 is the nearer of the two that tell the actions apart, and "y" is cheaper for it."""
    model = fb.Model([[0], [1], [2]], [[1]], shared=True)
    loss = fb.Loss([[0, 9, 1], [0, 1, 9], [5, 0, 0]], rows="action", actions=list("xyz"))
    X = np.repeat(-np.geomspace(10, 1e30, 30), copies)[:, None]
    for rows in (X, X.astype(np.float32)):
        assert set(fb.Rule(model, loss).decide(rows)) == {"y"}


TYPED = [
    fb.Loss(MAPPING),
    fb.Loss(MATRIX[:, ::-1], rows="action", actions=ACTIONS, classes=["malignant", "benign"]),
]


@pytest.mark.parametrize("loss", TYPED)
def test_plain_posteriors_follow_a_loss_that_is_not_sorted_with_a_warning(loss):
    risks, y = POSTERIORS[:, ::-1] @ MATRIX.T, MODEL.classes[np.arange(len(X)) % 2]
    for call, expected in [
        (lambda: loss.risk(POSTERIORS), risks),
        (lambda: loss.decide(POSTERIORS) == ACTIONS[risks.argmin(axis=1)], True),
        (lambda: fb.evaluate(loss, POSTERIORS, y).counts.sum(0), np.bincount(risks.argmin(axis=1))),
    ]:
        with pytest.warns(UserWarning, match="'malignant', 'benign'.*classes=model.classes"):
            assert_allclose(call(), expected)


@pytest.mark.parametrize("loss", [*TYPED, SORTED])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_classes_name_the_columns_of_posteriors(loss, order):
    risks, truth = POSTERIORS @ MATRIX.T, np.arange(len(X)) % 2
    given, classes = POSTERIORS[:, order], MODEL.classes[order]
    assert_allclose(loss.risk(given, classes), risks)
    assert_array_equal(loss.decide(given, classes=classes), ACTIONS[risks.argmin(axis=1)])
    report = fb.evaluate(loss, given, MODEL.classes[truth], classes=classes)
    assert report.risk == pytest.approx(MATRIX[risks.argmin(axis=1), truth].mean())


def test_classes_label_a_loss_that_has_none_and_must_fit_one_that_has():
    assert fb.Loss(MATRIX[:2], rows="action").decide([0.1, 0.9], ["well", "ill"]) == "ill"
    square = fb.Loss([[0, 5], [1, 0]], rows="action", classes=["b", "a"])
    assert_allclose(square.risk([0.9, 0.1], ["a", "b"]), [4.5, 0.1])
    with pytest.raises(ValueError, match="the loss's classes are 'b', 'a'"):
        square.decide([0.5, 0.5], ["a", "c"])
    with pytest.raises(TypeError, match="for a Loss alone"):
        fb.evaluate(MODEL, X, ["benign"] * len(X), classes=MODEL.classes)


@pytest.mark.parametrize("reject", [0, 0.4, 0.9, 2])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.filterwarnings("ignore:.*the rule can take only")
def test_many_classes_with_a_reject(reject, dtype):
    model = random_model(40, 6, shared=True, spread=5)
    X = draw(model, 600)[0].astype(dtype)
    costs = np.r_[1 - np.eye(40), np.full((1, 40), reject), [np.linspace(0.1, 1, 40)]]
    rule = fb.Rule(model, fb.Loss(costs, rows="action"))
    risks = model.predict_proba(X.astype(float)) @ costs.T
    assert_picks_greatest(rule.decide_index(X), -risks, 1e-4)
    assert_picks_greatest(np.array([rule.decide_index(row) for row in X]), -risks, 1e-9)
    assert_allclose(rule.least_risk(X)[1], risks.min(axis=1), atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.filterwarnings("ignore:.*the rule can take only")
def test_among_many_classes_a_dominated_one_is_never_chosen(dtype):
    model = fb.Model(20.0 * np.arange(16)[:, None], [[1]], shared=True)
    first_two = fb.Loss(np.r_[1 - np.eye(16), [[0, 0] + [1] * 14]], rows="action")
    X = np.tile([[0], [22], [-30], [25]], (20, 1)).astype(dtype)
    for loss in (first_two, fb.Loss.zero_one(range(16), reject=0)):
        assert set(fb.Rule(model, loss).decide_index(X)) == {16}
        assert fb.Rule(model, loss).decide_index(X[1]) == 16
