"""What a rule costs under its own model, and the bounds on the Bayes error."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import fastbayes as fb
import oracle
from line_mixtures import LOSS, class_risks, line_models, on_the_grid
from samples import draw, random_model


def simulated(rule, n=400_000):
    """P(action | class), from plain draws and the oracle's posteriors."""
    X, y = draw(rule.model.with_priors("uniform"), n, seed=7)
    actions = (oracle.model_scores(rule.model, X)["predict_proba"] @ rule.loss.matrix.T).argmin(
        axis=1
    )
    return np.array(
        [
            np.bincount(actions[y == k], minlength=len(rule.actions)) / np.sum(y == k)
            for k in range(y.max() + 1)
        ]
    )


@pytest.mark.slow
@pytest.mark.parametrize(("classes", "d"), [(2, 1), (2, 2), (2, 7), (4, 3)])
def test_against_simulation(structure, classes, d):
    model = random_model(classes, d, *structure, seed=d)
    costs = np.vstack([1 - np.eye(classes), np.linspace(0.2, 0.4, classes), np.full(classes, 5)])
    rule = fb.Rule(model, fb.Loss(costs, rows="action"))
    report = fb.expected_risk(rule, n_samples=1 << 14)
    assert_allclose(report.confusion, simulated(rule), atol=0.008)
    assert_allclose(report.confusion.sum(axis=1), 1)
    assert_allclose(report.class_risks, np.sum(report.confusion * costs.T, axis=1))
    assert_allclose(report.risk, report.class_risks @ model.priors)
    assert (report.standard_error == 0) == (classes == 2)
    assert report.counts is None


@pytest.mark.parametrize("d", [1, 2, 3, 30, 2000])
@pytest.mark.parametrize(
    ("variance", "gap"), [(4, 0), (1.001, 1), (0.3, 2), (1e4, 5), (1.5, 25), (1e-8, 1)]
)
def test_spheres_against_the_noncentral_chi_square_law(d, variance, gap):
    model = fb.Model(
        np.outer([0, gap], np.eye(d)[0]),
        [1, variance],
        covariance_type="spherical",
        priors=[0.3, 0.7],
    )
    # The surface is a sphere around this point of the first axis.
    curvature = 1 - 1 / variance
    centre = -gap / variance / curvature
    squared_radius = (
        2 * np.log(3 / 7) + d * np.log(variance) + gap**2 / variance
    ) / curvature + centre**2
    laws = [
        stats.ncx2(d, (mean - centre) ** 2 / scale, scale=scale)
        for mean, scale in [(0, 1), (gap, variance)]
    ]
    first, second = laws if curvature > 0 else laws[::-1]
    errors = [first.sf(squared_radius), second.cdf(squared_radius)][:: 1 if curvature > 0 else -1]
    assert_allclose(fb.expected_risk(model).class_risks, errors, rtol=1e-7, atol=1e-100)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_saddles_and_parabolas_against_quadrature(seed):
    """The first feature is integrated numerically, and the second in closed form."""
    rng = np.random.default_rng(seed)
    mean, deviations = (
        rng.normal(size=2) * (seed > 0),
        np.array([[0.5, 1, 1 + 1e-7][seed % 3], 1.7]),
    )

    def error_given(x):
        level = (
            stats.norm.logpdf(x)
            - stats.norm.logpdf(x, mean[0], deviations[0])
            + np.log(deviations[1])
        )
        roots = np.roots(
            [
                deviations[1] ** -2 - 1,
                -2 * mean[1] / deviations[1] ** 2,
                (mean[1] / deviations[1]) ** 2 + 2 * level,
            ]
        )
        inside = 0 if np.iscomplexobj(roots) else abs(np.diff(stats.norm.cdf(roots))[0])
        return stats.norm.pdf(x) * (1 - inside)

    expected = integrate.quad(
        error_given, -9, 9, points=np.arange(-4, 5), epsabs=1e-11, epsrel=1e-11, limit=500
    )[0]
    mixing = rng.normal(size=(2, 2)) * [1e-4, 1e4]
    model = fb.Model(
        [[0, 0], mean @ mixing], [mixing.T @ mixing, mixing.T @ np.diag(deviations**2) @ mixing]
    )
    assert fb.expected_risk(model).class_risks[0] == pytest.approx(expected, abs=2e-9)


def test_degenerate_two_class_rules():
    twins = fb.Model([[0, 0], [0, 0]], [np.eye(2), np.eye(2)])
    assert_array_equal(fb.expected_risk(twins).confusion, [[1, 0], [1, 0]])
    assert fb.bayes_error(twins.with_priors([0.3, 0.7])) == pytest.approx(0.3)
    assert_array_equal(fb.expected_risk(random_model(2, 3).with_priors([0, 1])).class_risks, [1, 0])
    assert fb.bayes_error(fb.Model([[0], [60]], [[1]], shared=True)) == pytest.approx(
        stats.norm.sf(30), rel=1e-9, abs=0
    )
    assert fb.bayes_error(fb.Model([[0, 0], [1e9, 0]], [1, 2], covariance_type="spherical")) == 0


@pytest.mark.slow
def test_the_standard_error_is_honest():
    model = fb.Model(np.outer([0, 1, 3], [0.6, 0.8, 0]) + 1e9, np.eye(3), shared=True)
    exact = 2 * (stats.norm.sf(0.5) + stats.norm.sf(1)) / 3
    reports = [fb.expected_risk(model, n_samples=2048, seed=seed) for seed in range(30)]
    scores = [(report.risk - exact) / report.standard_error for report in reports]
    assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.6
    assert (
        fb.bayes_error(model) == fb.bayes_error(model, threads=1) == pytest.approx(exact, abs=2e-4)
    )
    unseen = fb.expected_risk(fb.Model([[0], [12], [24]], [[1]], shared=True))
    assert unseen.standard_error > abs(unseen.risk - 4 / 3 * stats.norm.sf(6))


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_bounds_against_integration(structure, classes):
    model = random_model(
        classes, 1, *structure, spread=1, priors=[0.9, 0.1] if classes == 2 else [0.5, 0.3, 0.2]
    )
    x = np.linspace(-20, 20, 4001)
    joint = oracle.model_scores(model, x[:, None])["discriminants"].T
    s = np.linspace(0, 1, 2001)[:, None]
    curves = [
        np.exp((1 - s) * joint[i] + s * joint[j]).sum(axis=1) / 100
        for i in range(classes)
        for j in range(i)
    ]
    assert fb.bhattacharyya_bound(model) == pytest.approx(sum(curve[1000] for curve in curves))
    assert fb.chernoff_bound(model) == pytest.approx(sum(curve.min() for curve in curves), rel=1e-6)
    assert fb.bayes_error(model) <= fb.chernoff_bound(model) + 1e-12


@pytest.mark.slow
@pytest.mark.parametrize(
    "bits", [lambda: np.random.PCG64(1).jumped(), lambda: np.random.Philox(key=1)]
)
def test_a_generator_in_the_same_state_repeats(bits):
    model = random_model(3, 2)
    first, second = (
        fb.expected_risk(model, n_samples=256, seed=np.random.Generator(bits())).risk for _ in "ab"
    )
    assert first == second != fb.expected_risk(model, n_samples=256).risk


@pytest.mark.slow
@line_models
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
