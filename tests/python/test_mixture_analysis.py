"""Analysis of mixtures and calibrated models, against sums over a fine grid."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.integrate import trapezoid

import fastbayes as fb
import oracle
from fastbayes import plot
from samples import draw, random_mixture, random_model

PARTS = fb.Model(
    [[0], [2], [4]], [1, 0.5, 2], covariance_type="spherical", priors=[0.4, 0.35, 0.25]
)
MIXTURE = PARTS.grouped({"a": [0, 2], "b": [1]})
PLAIN = fb.Model(
    [[0], [2]], [1, 3], covariance_type="spherical", priors=[0.6, 0.4], classes=["a", "b"]
)
MODELS = {
    "mixture": MIXTURE,
    "calibrated": PLAIN.with_calibration(2.5, [0, 0.7]),
    "both": MIXTURE.with_calibration(2.5, [0, 0.7]),
    "regrouped": PLAIN.grouped({"b": ["b"], "a": ["a"]}),
}
COSTS = np.array([[0, 2], [1, 0]])
LOSS = fb.Loss(COSTS, rows="action")
GRID = np.linspace(-15, 20, 140_001)[:, None]


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


def on_the_grid(model):
    """Each point's probability in each class, and the model's posteriors there."""
    exact = oracle.mixture_scores(model, GRID)
    return np.exp(exact["log_density"]) * (GRID[1] - GRID[0]), exact["predict_proba"]


def class_risks(model):
    masses, posteriors = on_the_grid(model)
    return np.sum(masses * COSTS[(posteriors @ COSTS.T).argmin(axis=1)], axis=0)


def test_risks_and_bounds(model):
    report = fb.expected_risk(fb.Rule(model, LOSS))
    assert_allclose(report.class_risks, class_risks(model), atol=1e-3)
    assert ("exact" in repr(report)) == (len(model.component_classes) == 2)
    low, high = report.interval()
    assert low - 1e-4 < class_risks(model) @ model.priors < high + 1e-4
    least_error = (on_the_grid(model)[0] * model.priors).min(axis=1).sum()
    assert fb.bayes_error(model) == pytest.approx(least_error, abs=1e-3)
    assert least_error < fb.chernoff_bound(model) <= fb.bhattacharyya_bound(model)
    assert fb.reject_curve(model, LOSS).risk[0] == pytest.approx(report.risk, abs=2e-3)


def test_minimax_equalises(model):
    result = fb.minimax(model, LOSS)
    assert_allclose(class_risks(result.rule.model), result.risk, atol=3e-3)
    X, parts = draw(model.components, 20_000)
    measured = fb.minimax(model, LOSS, data=(X, model.classes[model.component_classes[parts]]))
    assert_allclose(measured.class_risks, result.risk, atol=0.02)


def test_the_threshold_is_on_the_likelihood_ratio(model):
    rule = fb.Rule(model, LOSS)
    ratios = np.exp(oracle.mixture_scores(model, GRID[::97])["log_density"] @ [1, -1])
    assert np.array_equal(ratios > rule.threshold, rule.decide_index(GRID[::97]) == 0)


@pytest.mark.parametrize("name", ["calibrated", "regrouped"])
def test_quadrics_follow_the_calibration(name):
    model, x = MODELS[name], GRID[::9999]
    exact = oracle.mixture_scores(model, x)["discriminants"]
    for quadric, expected in [
        (model.coefficients(model.classes[1]), exact[:, 1]),
        (model.boundary(*model.classes), exact @ [1, -1]),
        (fb.Rule(model, LOSS).boundary(*model.classes), exact @ [1, -1] - np.log(2)),
    ]:
        assert_allclose(quadric(x), expected)
        assert_allclose(
            np.polyval([*quadric.quadratic[0], *quadric.linear, quadric.constant], x[:, 0]),
            expected,
        )
    linear = random_model(2, 3, shared=True).with_calibration(3, [0, 1])
    assert_allclose(linear.predict_proba(linear.boundary(0, 1).point), 0.5)
    assert fb.neyman_pearson(model, "a", 0.1).power == pytest.approx(
        fb.neyman_pearson(PLAIN, "a", 0.1).power
    )


@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        (lambda: MIXTURE.gaussian("a"), "model.components"),
        (lambda: MIXTURE.coefficients("a"), "model.components"),
        (lambda: fb.Rule(MIXTURE).boundary("a", "b"), "model.discriminants"),
        (lambda: fb.roc_curve(MIXTURE, "a"), "data="),
        (lambda: fb.neyman_pearson(MIXTURE, "a", 0.1), "data="),
    ],
)
def test_what_needs_one_gaussian_names_the_way_out(call, way_out):
    with pytest.raises(ValueError, match=way_out):
        call()


def test_priors_of_a_mixture_are_estimated():
    X = draw(MIXTURE.with_priors([0.2, 0.8]).components, 20_000)[0]
    assert_allclose(fb.estimate_priors(MIXTURE, X), [0.2, 0.8], atol=0.015)


def test_pictures(model):
    axes = iter(Figure().subplots(4))
    heights = plot.densities(model, ax=next(axes)).get_lines()[0]
    assert trapezoid(*heights.get_data()[::-1]) == pytest.approx(model.priors[0], abs=1e-3)
    plot.posteriors(model, ax=next(axes))
    plot.bayes_risk(model, ax=next(axes))
    assert len(plot.regions(random_mixture(2), ax=next(axes)).get_lines()) == 14


def test_reliability_and_confusion():
    labels = [r"$\undefined{", "_hidden"]
    posteriors, y = [[0.85, 0.15]] * 4 + [[0.1, 0.9]] * 2, [labels[k] for k in (0, 0, 0, 1, 1, 1)]
    left, right = Figure().subplots(2)
    plot.reliability(posteriors, y, labels, label="$ours$", ax=left)
    assert_allclose(left.get_lines()[1].get_xydata(), [[0.15, 0.25], [0.9, 1]])
    plot.confusion(fb.evaluate(fb.Loss.zero_one(labels), posteriors, y), ax=right)
    assert [text.get_text() for text in right.texts] == ["3", "0", "1", "2"]
    assert [text.get_text() for text in right.get_yticklabels()] == labels
    left.figure.savefig(io.BytesIO())
    many = plot.reliability(
        [[0.2, 0.5, 0.3]] * 4, list("abbb"), list("abc"), ax=Figure().subplots()
    )
    assert_allclose(many.get_lines()[1].get_xydata(), [[0.5, 0.75]])
