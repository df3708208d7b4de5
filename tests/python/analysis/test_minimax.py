"""The rule whose worst case over the priors is least, under the model and on labelled rows."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import fastbayes as fb
import oracle
from line_mixtures import LOSS, class_risks, line_models
from samples import draw, random_model


def on_a_line(*means):
    return fb.Model(np.array(means)[:, None], [[1]], shared=True)


def measured_risks(rule, X, y):
    actions = (oracle.model_scores(rule.model, X)["predict_proba"] @ rule.loss.matrix.T).argmin(
        axis=1
    )
    return np.bincount(y, rule.loss.matrix[actions, y]) / np.bincount(y)


@pytest.mark.slow
@pytest.mark.parametrize("reject", [None, 0.3])
def test_two_classes_are_equalised(structure, reject):
    model = random_model(2, 4, *structure)
    costs = [[0, 3], [1, 0.1]] + [[reject, reject]] * bool(reject)
    result = fb.minimax(model, fb.Loss(costs, rows="action"))
    assert result.gap < 1e-10
    assert_allclose(fb.expected_risk(result.rule).class_risks, result.risk, atol=1e-10)
    assert_array_equal(result.rule.model.priors, result.priors)
    assert_allclose(measured_risks(result.rule, *draw(model, 400_000)), result.risk, atol=0.012)


def test_two_classes_within_bounds():
    result = fb.minimax(on_a_line(0, 2), prior_bounds=[(0.7, 0.9), (0, 1)])
    threshold = 1 + np.log(0.7 / 0.3) / 2
    assert_allclose(result.priors, [0.7, 0.3])
    assert_allclose(
        result.risk, 0.7 * stats.norm.sf(threshold) + 0.3 * stats.norm.cdf(threshold - 2)
    )
    assert result.gap < 1e-12
    assert_allclose(fb.minimax(on_a_line(0, 2), prior_bounds={1: (0.2, 0.2)}).priors, [0.8, 0.2])
    assert_allclose(fb.minimax(on_a_line(0, 2), prior_bounds={1: (0.2, 0.8)}).priors, [0.5, 0.5])


@pytest.mark.slow
def test_an_optimum_on_the_edge():
    result = fb.minimax(on_a_line(0, 1), fb.Loss([[5, 1], [6, 0]], rows="action"))
    assert (result.priors.tolist(), result.risk, result.gap) == ([1, 0], 5, 0)
    result = fb.minimax(
        on_a_line(0, 1, 2), fb.Loss([[0, 1, 0.01], [1, 0, 0.01], [1, 1, 0]], rows="action")
    )
    assert result.priors[2] == 0
    assert result.risk == pytest.approx(stats.norm.sf(0.5), abs=3e-4)


@pytest.mark.slow
def test_classes_so_far_apart_that_errors_underflow():
    result = fb.minimax(fb.Model([[0], [300]], [[[1]], [[4]]]))
    assert result.risk == result.gap == 0
    # Equal errors put the threshold equally many deviations from both.
    assert_allclose(result.rule.boundary(0, 1).roots()[-1], 100)
    model = on_a_line(0, 100, 300)
    result = fb.minimax(model)
    assert result.risk == 0
    assert result.rule.decide(model.means).tolist() == [0, 1, 2]
    model = on_a_line(0, 1, 300)
    assert fb.minimax(model).rule.decide([[-1], [2], [300]]).tolist() == [0, 1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("means", [(0, 0), (0, 0, 9)])
def test_identical_classes(means):
    with pytest.warns(UserWarning, match="no deterministic rule"):
        result = fb.minimax(on_a_line(*means), n_samples=4096)
    assert_allclose([result.risk, result.gap], [1, 0.5], atol=0.01)
    assert_allclose(result.priors[:2], 0.5, atol=0.01)


def test_identical_classes_can_be_rejected():
    result = fb.minimax(on_a_line(0, 0), fb.Loss.zero_one([0, 1], reject=0.2))
    assert_allclose([result.risk, result.gap], [0.2, 0], atol=1e-15)


def test_three_classes_against_their_thresholds():
    def imbalance(risk):
        first, second = stats.norm.isf(risk), 3 - stats.norm.isf(risk)
        return stats.norm.cdf(first - 1) + stats.norm.sf(second - 1) - risk

    assert fb.minimax(on_a_line(0, 1, 3)).risk == pytest.approx(
        optimize.brentq(imbalance, 0.1, 0.6), abs=3e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reject", "bounds"), [(None, None), (0.25, None), (None, [(0.09, 0.2)] * 10)]
)
def test_ten_classes_of_sixteen_features(reject, bounds):
    model = random_model(10, 16, spread=3)
    result = fb.minimax(
        model, fb.Loss.zero_one(model.classes, reject), prior_bounds=bounds, n_samples=1 << 15
    )
    assert result.gap < 0.01 * result.risk
    risks = measured_risks(result.rule, *draw(model.with_priors("uniform"), 200_000))
    assert_allclose(risks, result.class_risks, atol=0.015)
    worst = optimize.linprog(-result.class_risks, A_eq=np.ones((1, 10)), b_eq=[1], bounds=bounds)
    assert result.risk == pytest.approx(-worst.fun)


@pytest.mark.slow
@pytest.mark.parametrize(("classes", "steps"), [(2, 400), (3, 30)])
@pytest.mark.parametrize("reject", [None, 0.3])
def test_from_data_is_no_worse_than_a_grid_of_priors(classes, steps, reject):
    model = random_model(classes, 3)
    X, y = draw(random_model(classes, 3, spread=1.5), 600)
    loss = fb.Loss.zero_one(model.classes, reject)
    result = fb.minimax(model, loss, data=(X, y))
    assert_allclose(result.risk, measured_risks(result.rule, X, y).max())
    grid = [
        np.array([*part, steps - sum(part)]) / steps
        for part in itertools.product(range(1, steps), repeat=classes - 1)
        if sum(part) < steps
    ]
    best = min(
        measured_risks(fb.Rule(model.with_priors(priors), loss), X, y).max() for priors in grid
    )
    assert result.risk <= best + (1e-12 if classes == 2 else 0.003)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"prior_bounds": [(0.6, 1), (0.6, 1)]}, ValueError, "admit no prior"),
        ({"prior_bounds": [(0, 0.3), (0, 0.3)]}, ValueError, "admit no prior"),
        ({"prior_bounds": [(0.5, 0.2), (0, 1)]}, ValueError, "low <= high"),
        ({"prior_bounds": (0.1, 0.9)}, ValueError, "pair for each"),
        ({"prior_bounds": {7: (0, 1)}}, ValueError, "7 is not one of the classes"),
        ({"data": ([[0], [1]], [0, 0])}, ValueError, "no rows of the class 1"),
        ({"data": np.zeros((5, 1))}, TypeError, "a pair"),
    ],
)
def test_impossible_requests(arguments, error, words):
    with pytest.raises(error, match=words):
        fb.minimax(on_a_line(0, 1), **arguments)


@pytest.mark.slow
def test_one_huge_cost_that_is_never_paid_does_not_stop_the_search():
    loss = fb.Loss([[0, 1, 1], [1, 0, 1], [1e5, 1, 0]], rows="action")
    result = fb.minimax(on_a_line(0, 4, 8), loss)
    assert result.gap < 0.01 * result.risk
    assert result.risk == pytest.approx(0.0319, abs=5e-4)
    assert fb.expected_risk(result.rule).standard_error < 1e-3


@pytest.mark.parametrize("measure", [fb.minimax, fb.bayes_error])
def test_errors_too_rare_to_sample(measure):
    with pytest.warns(UserWarning, match="too rare for the sample"):
        measure(on_a_line(0, 12, 24))


def test_data_that_needs_a_threshold_beyond_any_prior():
    data = [[1000], [1001], [1003], [1004]], [0, 0, 1, 1]
    with pytest.warns(UserWarning, match="worst case of 0 needs .* ±700"):
        assert fb.minimax(on_a_line(0, 1), data=data).risk == 1


@pytest.mark.slow
@line_models
def test_minimax_equalises(model):
    result = fb.minimax(model, LOSS)
    assert_allclose(class_risks(result.rule.model), result.risk, atol=3e-3)
    X, parts = draw(model.components, 20_000)
    measured = fb.minimax(model, LOSS, data=(X, model.classes[model.component_classes[parts]]))
    assert_allclose(measured.class_risks, result.risk, atol=0.02)
