"""expected_risk, evaluate and the bounds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import fastbayes as fb
import oracle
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


MODEL = fb.Model([[0], [10]], [[1]], shared=True, classes=["low", "high"])
LOSS = fb.Loss({"go": {"low": 0, "high": 4}, "stop": {"low": 1, "high": 0}})
X = np.array([[0], [0], [0], [10], [10], [0]])
Y = ["low"] * 4 + ["high"] * 2


def test_evaluate():
    report = fb.evaluate(fb.Rule(MODEL, LOSS), X, Y)
    costs = [0, 0, 0, 1, 0, 4]
    assert_array_equal(report.counts, [[3, 1], [1, 1]])
    assert_allclose([report.risk, report.standard_error], [np.mean(costs), stats.sem(costs)])
    assert repr(report).splitlines() == [
        "risk 0.833333 ± 0.65 on 6 rows",
        "class \\ action    go  stop  |  risk   prior  rows",
        "low             0.75  0.25  |  0.25  0.6667     4",
        "high             0.5   0.5  |     2  0.3333     2",
    ]
    reweighted = fb.evaluate(fb.Rule(MODEL, LOSS), X, Y, priors={"high": 0.1, "low": 0.9})
    assert_allclose(reweighted.risk, 0.9 * 0.25 + 0.1 * 2)
    assert_allclose(
        reweighted.standard_error, np.hypot(0.9 * stats.sem(costs[:4]), 0.1 * stats.sem(costs[4:]))
    )


def test_outliers_and_nodata_are_counted_apart():
    rule = fb.Rule(MODEL, LOSS, outlier_level=0.01, nodata=np.nan)
    report = fb.evaluate(rule, np.r_[X, [[99], [np.nan]]], [*Y, "low", "high"])
    assert_array_equal(report.counts, [[3, 1, 1, 0], [1, 1, 0, 1]])
    assert_allclose(report.risk, 5 / 6)
    assert "on 8 rows, less 2 that" in repr(report)
    assert_allclose(fb.expected_risk(rule).confusion[:, 2], 0.01, rtol=0.02)


def test_a_class_absent_from_the_rows():
    assert fb.evaluate(MODEL, X[:4], Y[:4]).risk == 0.25
    with pytest.raises(ValueError, match="no row of 'high'"):
        fb.evaluate(MODEL, X[:4], Y[:4], priors="uniform")
    with pytest.raises(ValueError, match="'mid' of row 1 is not one of the classes"):
        fb.evaluate(MODEL, X[:2], ["low", "mid"])
    with pytest.raises(ValueError, match="no rows"):
        fb.evaluate(MODEL, X[:0], [])


@pytest.mark.parametrize(
    "bits", [lambda: np.random.PCG64(1).jumped(), lambda: np.random.Philox(key=1)]
)
def test_a_generator_in_the_same_state_repeats(bits):
    model = random_model(3, 2)
    first, second = (
        fb.expected_risk(model, n_samples=256, seed=np.random.Generator(bits())).risk for _ in "ab"
    )
    assert first == second != fb.expected_risk(model, n_samples=256).risk


def test_rows_without_an_error_do_not_make_the_risk_certain():
    rows, labels = [[0], [10]] * 5, ["low", "high"] * 5
    assert repr(fb.evaluate(MODEL, rows, labels)).startswith("risk 0 ± 0.1 on 10 rows")
    reweighted = fb.evaluate(fb.Rule(MODEL, LOSS), rows, labels, priors="uniform")
    one_worst = [stats.sem([cost, 0, 0, 0, 0]) for cost in (1, 4)]
    assert reweighted.standard_error == pytest.approx(0.5 * np.hypot(*one_worst))


def test_a_report_on_as_many_classes_as_a_model_may_have():
    model = fb.Model(np.arange(65_536)[:, None] * 9, 1.0, covariance_type="spherical", shared=True)
    report = fb.evaluate(model, model.means[[0, 0, 1, 65_535]], [0, 1, 1, 65_535])
    assert report.risk == 0.25
    lines = repr(report).splitlines()
    assert lines[3].split()[:4] + lines[3].split()[-4:] == [
        "1",
        "0.5",
        "0.5",
        "0",
        "|",
        "0.5",
        "0.5",
        "2",
    ]
