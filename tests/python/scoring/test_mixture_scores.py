"""Mixtures and calibrated models answer every query."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastbayes as fb
import oracle
from samples import LAYOUTS, draw, random_mixture, random_model

pytestmark = pytest.mark.kernels

BIASES = [0.3, -0.5, 0]
COSTS = np.array([[0, 1, 4], [1, 0, 1], [3, 1, 0], [0.45, 0.45, 0.45]])


@pytest.fixture(params=["mixture", "calibrated", "biased", "both"])
def model(request, structure):
    base = (
        random_mixture(6, *structure)
        if request.param in ("mixture", "both")
        else random_model(3, 6, *structure)
    )
    return (
        base
        if request.param == "mixture"
        else base.with_calibration(1 if request.param == "biased" else 2.7, BIASES)
    )


def rows_of(model, n=200):
    return draw(model.components, n)[0]


@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-11), ("f4", 2e-4)])
def test_every_query(model, dtype, tolerance):
    X = rows_of(model).astype(dtype)
    exact = oracle.mixture_scores(model, X)
    exact["p_values"] = stats.chi2.sf(exact["squared_mahalanobis"], 6)
    for name, expected in exact.items():
        assert_allclose(getattr(model, name)(X), expected, rtol=tolerance, atol=tolerance)
        assert_allclose(getattr(model, name)(X[7]), expected[7], rtol=tolerance, atol=tolerance)
    for rows in (slice(None), slice(3, 4)):
        oracle.assert_picks_greatest(
            model.predict_index(X[rows]), exact["discriminants"][rows], tolerance
        )
        index, distance = model.nearest(X[rows])
        oracle.assert_picks_greatest(index, -exact["mahalanobis"][rows], tolerance)
        assert_allclose(distance, exact["mahalanobis"][rows].min(axis=1), rtol=tolerance)
        ratios = model.log_likelihood_ratio(X[rows], *model.classes[[2, 0]])
        assert_allclose(ratios, exact["log_density"][rows] @ [-1, 0, 1], atol=tolerance)


def test_bits_depend_on_neither_threads_nor_layout(model):
    X = rows_of(model, 20_000)
    expected = model.predict_proba(X, threads=1)
    assert_array_equal(model.predict(X), model.classes[expected.argmax(axis=1)])
    for layout in LAYOUTS.values():
        assert_array_equal(model.predict_proba(layout(X), threads=3), expected)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["outlier_level", "outlier_distance"])
def test_losses_gaps_and_outliers(model, option):
    X = 1.3 * rows_of(model, 120)
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.2, -99, X)
    holed[0] = -99
    setting = {option: 0.1 if option == "outlier_level" else stats.chi2.isf(0.1, 6) ** 0.5}
    rule = fb.Rule(
        model, fb.Loss(COSTS, rows="action"), missing="marginalize", nodata=-99, **setting
    )
    decisions, risks = rule.decide_index(holed), rule.risk(holed)
    assert {4, 5} < set(decisions)
    for row in range(1, 120):
        present = holed[row] != -99
        exact = oracle.mixture_scores(model, X[[row]], present)
        assert_allclose(risks[row], COSTS @ exact["predict_proba"][0], rtol=1e-10)
        atypical = stats.chi2.sf(exact["squared_mahalanobis"].min(), present.sum()) < 0.1
        assert (
            decisions[row]
            == rule.decide_index(holed[row])
            == (4 if atypical else risks[row].argmin())
        )


@pytest.mark.parametrize("far", [1e3, 1e5, 1e100, 1e200])
@pytest.mark.parametrize("barred", [False, True], ids=["", "the winner has prior 0"])
def test_far_rows(model, far, barred):
    direction = np.random.default_rng(1).normal(size=(1, 6))
    ranking = np.argsort(-oracle.mixture_scores(model, min(far, 1e6) * direction)["log_density"][0])
    if barred:
        model = model.with_priors(np.where(np.arange(3) == ranking[0], 0, 0.5))
    X = np.repeat(far * direction, 30, axis=0)
    for rows in (X, X[:1]):
        assert_allclose(model.predict_proba(rows)[0], np.eye(3)[ranking[int(barred)]], atol=1e-9)
        assert model.log_likelihood_ratio(rows, *model.classes[ranking[:2]])[0] > 0
        assert np.isfinite(model.mahalanobis(rows)).all()
    if far == 1e5:
        exact = oracle.mixture_scores(model.with_priors("uniform"), X)["log_density"]
        assert_allclose(model.log_density(X), exact, rtol=1e-9)
        assert_allclose(
            model.log_likelihood_ratio(X, *model.classes[:2]), exact @ [1, -1, 0], rtol=1e-7
        )


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_bad_rows_are_named(model, bad):
    X = rows_of(model)
    X[150, 2] = bad
    for query in (model.predict, model.log_density, model.log_evidence, model.p_values):
        with pytest.raises(ValueError, match="row 150, column 2"):
            query(X)


def test_the_file_is_version_2_and_holds_everything(model, tmp_path):
    X = rows_of(model)
    rule = fb.Rule(
        model.with_priors([0.5, 0, 0.5]), fb.Loss(COSTS, rows="action"), outlier_distance=3
    )
    fb.save(rule, tmp_path / "rule")
    assert (tmp_path / "rule").read_bytes()[8] == 2
    for loaded in (fb.load(tmp_path / "rule"), pickle.loads(pickle.dumps(rule))):
        assert repr(loaded) == repr(rule)
        assert_array_equal(loaded.decide(X), rule.decide(X))
        assert_array_equal(
            loaded.model.with_priors(model.priors).predict_proba(X), model.predict_proba(X)
        )
    assert model.components.__getstate__()[8] == 1


def test_marginals_keep_the_mixture_and_calibration(model):
    X = rows_of(model)
    expected = oracle.mixture_scores(model, X, [4, 1])["predict_proba"]
    assert_allclose(model.marginal([4, 1]).predict_proba(X[:, [4, 1]]), expected, rtol=1e-10)


@pytest.mark.slow
def test_grouping_adds_up_posteriors_and_moments(structure):
    parts, model = random_model(7, 3, *structure), random_mixture(3, *structure)
    owners = np.eye(3)[[0, 2, 1, 0, 2, 0, 2]]
    assert model.classes.tolist() == ["c", "a", "b"]
    assert_array_equal(model.component_classes, owners.argmax(axis=1))
    assert_allclose(model.components.priors, parts.priors)
    X, y = draw(parts, 200_000)
    assert_allclose(
        model.predict_proba(X[:50]), oracle.model_scores(parts, X[:50])["predict_proba"] @ owners
    )
    classes = model.component_classes[y]
    weights = 1 / np.bincount(classes)[classes]
    means, covariances, _, _ = oracle.estimate(X, classes, *structure, weights)
    assert_allclose(model.means, means, atol=0.03)
    assert_allclose(oracle.covariances_of(model), covariances, atol=0.06)
    pooled = np.tensordot(
        model.priors if not model.shared else [1 / 3] * 3, oracle.covariances_of(model), 1
    )
    axes = model.transform(np.eye(3) + model.priors @ model.means)
    assert_allclose(axes.T @ pooled @ axes, np.eye(2), atol=1e-12)
    regrouped = model.grouped({0: ["a", "c"], 1: ["b"]})
    assert_allclose(regrouped.predict_proba(X[:50])[:, 1], model.predict_proba(X[:50])[:, 2])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m: m.grouped({"x": [0, 1]}), "omits 2"),
        (lambda m: m.grouped({"x": [0, 1], "y": [1, 2]}), "repeats class 1"),
        (lambda m: m.grouped({"x": [0, 1, 2, 3]}), "3 is not one of the classes"),
        (lambda m: m.grouped({"x": [0, 1, 2], "y": []}), "'y' is empty"),
        (lambda m: m.with_calibration(2).grouped({"x": [0, 1, 2]}), "calibrate the result"),
        (lambda m: m.with_calibration(0), "temperature is 0, but must be positive"),
        (lambda m: m.with_calibration(np.nan), "must be positive"),
        (lambda m: m.with_calibration(1, [0, 1]), "give one for each"),
        (lambda m: m.with_calibration(1, {0: 0, 1: np.inf, 2: 0}), "bias of class 1"),
        (lambda m: m.calibrated(m.means, [1, 1, 1]), "at least two classes"),
        (lambda m: m.calibrated(m.means, [0, 1, 7]), "7 of row 2 is not one of the classes"),
        (lambda m: fb.Rule(m, outlier_level=0.1, outlier_distance=3), "not both"),
        (lambda m: fb.Rule(m, outlier_distance=-1), "not negative"),
    ],
)
def test_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call(random_model(3, 2))


@pytest.mark.parametrize("distance", [0.5, 30, 60, 1e5])
def test_an_outlier_distance_keeps_its_tail_however_far_out(distance):
    rule = fb.Rule(
        fb.Model([[0] * 4], [1], covariance_type="spherical"),
        missing="marginalize",
        outlier_distance=distance,
    )
    # In four dimensions the tail is (1 + s) exp(-s), and in two exp(-s), where s is half the
    # square.
    half = distance**2 / 2
    limit = np.sqrt(2 * (half - np.log1p(half)))
    slack = min(1e-6, 0.1 / half)
    rows = [[limit * (1 + side), 0, np.nan, np.nan] for side in (-slack, slack)]
    assert rule.decide([*rows, [distance, 0, 0, 0]]).tolist() == [0, "outlier", 0]


def with_a_shareless_component(d, structure, far=1.0):
    """Class a is components 0 and 1, of which 0 has no share. Rows come from all the components."""
    parts = random_model(4, d, *structure, spread=6 * far, priors="uniform")
    model = parts.with_priors([0, 0.3, 0.3, 0.4]).grouped({"a": [0, 1], "b": [2], "c": [3]})
    return model, parts


@pytest.mark.parametrize(("dtype", "far"), [("f8", 1), ("f4", 1), ("f8", 1e5), ("f8", 1e160)])
def test_a_component_without_a_share_is_at_no_distance(structure, dtype, far):
    model, parts = with_a_shareless_component(3, structure, far)
    X = draw(parts, 40)[0].astype(dtype)
    whitenings = np.linalg.inv(np.linalg.cholesky(oracle.covariances_of(parts)[1:]))
    whitened = np.einsum("kij,nkj->nki", whitenings, X[:, None] - parts.means[1:])
    distances = np.hypot.reduce(whitened, axis=2)
    tails = stats.chi2.sf(np.minimum(distances, 1e3) ** 2, 3)
    for rows in (slice(None), *range(8)):
        assert_allclose(model.mahalanobis(X[rows]), distances[rows], rtol=1e-4)
        assert_allclose(model.p_values(X[rows]), tails[rows], atol=1e-4)
        index, least = model.nearest(X[rows])
        assert_array_equal(index, distances[rows].argmin(axis=-1))
        assert_allclose(least, distances[rows].min(axis=-1), rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["outlier_level", "outlier_distance"])
@pytest.mark.parametrize("gaps", [0, 1, 13])
def test_a_component_without_a_share_makes_no_row_typical(structure, option, gaps):
    model, parts = with_a_shareless_component(40, structure, 2)
    X, source = draw(parts, 5000)
    covariances = oracle.covariances_of(parts)[1:, gaps:, gaps:]
    each = oracle.scores(X[:, gaps:], parts.means[1:, gaps:], covariances, parts.priors[1:])
    is_outlier = stats.chi2.sf(each["squared_mahalanobis"].min(axis=1), 40 - gaps) < 0.01
    assert is_outlier[source == 0].mean() > 0.5
    X[:, :gaps] = np.nan
    setting = {option: 0.01 if option == "outlier_level" else stats.chi2.isf(0.01, 40) ** 0.5}
    rule = fb.Rule(model, missing="marginalize", **setting)
    assert_array_equal(rule.decide(X) == "outlier", is_outlier)
    assert_array_equal([rule.decide(x) == "outlier" for x in X[:20]], is_outlier[:20])
    if structure == ("full", False) and not gaps:
        assert rule._core.route(X)["screened"] > 0
