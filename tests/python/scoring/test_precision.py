"""Units, offsets, distant classes and distant rows, against exact arithmetic where it matters."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import log_softmax, softmax

import fastbayes as fb
import oracle
from samples import dataset, draw, random_model

pytestmark = pytest.mark.kernels

X, Y = dataset(900, 3, 5)


def exact_scores(model, rows):
    """Distances and log-posteriors in 500 digits, rounded to float64."""
    with mpmath.workdps(500):
        covariances = [mpmath.matrix(matrix.tolist()) for matrix in oracle.covariances_of(model)]
        inverses = [matrix**-1 for matrix in covariances]
        constants = [
            mpmath.log(p) - mpmath.log(mpmath.det(matrix)) / 2
            for p, matrix in zip(model.priors, covariances, strict=True)
        ]
        distances, log_posteriors = [], []
        for row in rows:
            deviations = [
                mpmath.matrix(row.tolist()) - mpmath.matrix(mean.tolist()) for mean in model.means
            ]
            squared = [
                (each.T * inverse * each)[0]
                for each, inverse in zip(deviations, inverses, strict=True)
            ]
            scores = [
                constant - value / 2 for constant, value in zip(constants, squared, strict=True)
            ]
            log_ratios = [score - max(scores) for score in scores]
            total = mpmath.log(sum(mpmath.exp(each) for each in log_ratios if each > -2000))
            distances.append([float(mpmath.sqrt(value)) for value in squared])
            log_posteriors.append([float(each - total) for each in log_ratios])
    return np.array(distances), np.array(log_posteriors)


@pytest.mark.parametrize("kind", ["full", "diag"])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(
    "regulariser", [{}, {"shrinkage": "auto"}, {"shrinkage": 0.3, "pooling": 0.2}]
)
@pytest.mark.parametrize("units", [[1e-8, 1e8, 1, 1e-3, 1e5], [1e-30, 1e30, 1, 1e-20, 1e20]])
def test_units_change_no_decision(kind, shared, regulariser, units):
    options = {"covariance_type": kind, "shared": shared, **regulariser}
    plain, scaled = fb.fit(X, Y, **options), fb.fit(X * units, Y, **options)
    assert_array_equal(scaled.predict(X * units), plain.predict(X))
    assert_allclose(scaled.predict_proba(X * units), plain.predict_proba(X), atol=1e-12)
    assert_allclose(
        scaled.predict_proba((X * units).astype(np.float32)), plain.predict_proba(X), atol=2e-5
    )
    assert_allclose(scaled.transform(X * units), plain.transform(X), atol=1e-11)


@pytest.mark.parametrize(("dtype", "offset", "tolerance"), [("f8", 1e9, 2e-6), ("f4", 1e4, 1e-4)])
@pytest.mark.parametrize("chunk", [1, 900])
def test_an_offset_costs_no_more_than_the_inputs_rounding(
    structure, dtype, offset, tolerance, chunk
):
    shifted = (X + offset).astype(dtype)
    # Exactly the same points, moved back.
    held = shifted.astype(float) - offset
    moments = fb.Moments(*structure)
    for rows in np.array_split(np.arange(900), 900 // chunk):
        moments.update(shifted[rows], Y[rows])
    model = moments.estimate()
    means, covariances, priors, _ = oracle.estimate(held, Y, *structure)
    assert_allclose(oracle.covariances_of(model), covariances, atol=1e-13)
    assert_allclose(model.means - offset, means, atol=np.spacing(offset))
    expected = oracle.scores(held, means, covariances, priors)
    assert_allclose(model.predict_log_proba(shifted), expected["predict_log_proba"], atol=tolerance)
    assert_allclose(model.mahalanobis(shifted), expected["mahalanobis"], atol=tolerance)


@pytest.mark.parametrize("distance", [1e2, 1e4, 1e9])
@pytest.mark.parametrize("far", [0, 2])
@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-9), ("f4", 1e-3)])
def test_a_distant_class_does_not_disturb_two_close_ones(options, distance, far, dtype, tolerance):
    model = fb.fit(X + distance * (far == Y)[:, None], Y, **options)
    assert model.ignored_features == ()
    close = [k for k in range(3) if k != far]
    rows = X[far != Y].astype(dtype)
    expected = oracle.model_scores(model, rows)
    for part in (slice(None), 0):
        assert_allclose(
            model.predict_log_proba(rows[part])[..., close],
            expected["predict_log_proba"][part][..., close],
            atol=tolerance,
        )
        assert_allclose(
            model.log_density(rows[part])[..., close],
            expected["log_density"][part][..., close],
            atol=tolerance,
        )


@pytest.mark.parametrize("spread", [2, 1e9])
@pytest.mark.parametrize(
    ("dtype", "distance"),
    [
        ("f8", 1e3),
        ("f8", 1e20),
        ("f8", 1e153),
        ("f8", 1e200),
        ("f8", 3e307),
        ("f4", 1e3),
        ("f4", 1e30),
    ],
)
def test_distant_rows(structure, spread, dtype, distance):
    model = random_model(3, 4, *structure, spread=spread)
    rows = (np.random.default_rng(0).uniform(-1, 1, (6, 4)) * distance).astype(dtype)
    rows[3] = model.means[0]
    with np.errstate(over="ignore"):
        distances, log_posteriors = (exact.astype(dtype) for exact in exact_scores(model, rows))
    rtol = 1e-10 if dtype == "f8" else 1e-3
    for part in (slice(None), 0):
        assert_allclose(model.predict_proba(rows[part]).sum(axis=-1), 1, rtol=1e-6)
        assert_allclose(
            model.predict_log_proba(rows[part]), log_posteriors[part], rtol=rtol, atol=rtol
        )
        assert_allclose(model.mahalanobis(rows[part]), distances[part], rtol=rtol, atol=rtol)
        assert_allclose(
            model.nearest(rows[part])[1], distances[part].min(axis=-1), rtol=rtol, atol=rtol
        )
        assert_array_equal(model.predict(rows[part]), log_posteriors[part].argmax(axis=-1))


def test_equal_covariances_are_linear_far_out():
    model = fb.Model([[0, 0], [1, 0]], [np.eye(2), np.eye(2)])
    assert_allclose(model.log_likelihood_ratio([[1e200, 0], [2, 1e200]], 1, 0), [1e200, 1.5])
    assert model.nearest([[1e20, 0], [-1e20, 0], [0.6, 1e200]])[0].tolist() == [1, 0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("condition", [1e4, 1e8, 1e11])
@pytest.mark.parametrize("shared", [False, True])
def test_ill_conditioned_covariances(condition, shared):
    rng = np.random.default_rng(3)
    mixing = np.linalg.qr(rng.normal(size=(5, 5)))[0] * np.geomspace(1, condition**-0.5, 5)[:, None]
    rows = X @ mixing
    model = fb.fit(rows, Y, shared=shared)
    assert model.ignored_features == ()
    tolerance = 50 * condition * np.finfo(float).eps
    assert_allclose(
        model.predict_proba(rows), fb.fit(X, Y, shared=shared).predict_proba(X), atol=tolerance
    )
    distances, log_posteriors = exact_scores(model, rows[:20])
    assert_allclose(model.mahalanobis(rows[:20]), distances, rtol=tolerance)
    assert_allclose(model.predict_log_proba(rows[:20]), log_posteriors, atol=10 * tolerance)
    narrow = rows[:20].astype(np.float32)
    assert_allclose(
        model.predict_log_proba(narrow), exact_scores(model, narrow)[1], atol=1e-3 + 10 * tolerance
    )


@pytest.mark.slow
def test_float32_decisions_differ_only_within_the_margin(structure):
    model = random_model(10, 64, *structure)
    rows = draw(model, 20_000)[0].astype(np.float32)
    oracle.assert_picks_greatest(model.predict(rows), model.discriminants(rows.astype(float)), 1e-3)


@pytest.mark.parametrize("apart", [1e3, 1e4, 1e5, 1e6])
@pytest.mark.parametrize("kind", ["full", "diag"])
def test_float64_distances_of_shared_classes_far_apart(apart, kind):
    rng = np.random.default_rng(0)
    means, variances = rng.normal(size=(2, 2)) * apart, np.array([0.7, 1.3])
    covariance = np.diag(variances) if kind == "full" else variances
    model = fb.Model(means, covariance, covariance_type=kind, shared=True)
    rows = means[0] + rng.normal(size=(500, 2))
    exact = np.sum((rows - means[0]) ** 2 / variances, axis=1)
    assert_allclose(model.squared_mahalanobis(rows)[:, 0], exact, rtol=5e-12, atol=5e-12)


def test_float32_posteriors_of_many_classes_serve_as_priors():
    # Each of the other classes is too unlikely to change a float32 sum that starts with the first.
    means = np.r_[0, np.full(2999, 5.8)][:, None]
    model, rows = fb.Model(means, [[1]], shared=True), np.zeros((4, 1), np.float32)
    posteriors = model.predict_proba(rows)
    squares = softmax(-(means[:, 0] ** 2))
    assert_allclose(model.predict_proba(rows, priors=posteriors), [squares] * 4, rtol=1e-3)
    assert_allclose(model.with_priors(posteriors[0]).predict_proba(rows[0]), squares, rtol=1e-3)
    with pytest.raises(ValueError, match="sum to 1"):
        model.predict(rows, priors=1.001 * posteriors)


@pytest.mark.parametrize("common", [1e6, -1e6, 1e11])
@pytest.mark.parametrize("temperature", [1, 2])
@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-11), ("f4", 1e-4)])
def test_a_common_bias_costs_no_digits(structure, common, temperature, dtype, tolerance):
    plain, biases = random_model(3, 4, *structure), np.array([0.5, 0, -0.25])
    model = plain.with_calibration(temperature, common + biases)
    rows = draw(plain, 50)[0].astype(dtype)
    scores = oracle.model_scores(plain, rows)["log_density"] / temperature + biases
    joint, priors = scores + np.log(plain.priors), np.tile([0.2, 0.3, 0.5], (50, 1))
    for part in (slice(None), 0):
        found = model.predict_log_proba(rows[part])
        assert_allclose(found, log_softmax(joint, axis=1)[part], atol=tolerance)
        found = model.predict_proba(rows[part], priors=priors[part])
        assert_allclose(found, softmax(scores + np.log(priors), axis=1)[part], atol=tolerance)
        assert_allclose(model.discriminants(rows[part]), joint[part] + common, rtol=tolerance / 100)
    assert fb.Rule(model)._core.route(rows)["precision"] == np.dtype(dtype).name


def test_float32_log_odds_beside_a_distant_class_with_a_large_bias():
    plain = fb.Model([[0], [1], [3000]], [[[1]], [[2]], [[1]]])
    rows = np.linspace(-2, 3, 50, dtype=np.float32)[:, None]
    expected = log_softmax(oracle.model_scores(plain, rows)["log_density"][:, :2], axis=1)
    found = plain.with_calibration(1, [0, 0, 1e6]).predict_log_proba(rows)
    assert_allclose(found[:, :2], expected, atol=1e-3)


@pytest.mark.parametrize("temperature", [1e9, 1e12])
@pytest.mark.parametrize("priors", ["uniform", [0.2, 0.2, 0.6], "for each row"])
def test_a_high_temperature_makes_no_row_far(temperature, priors):
    # The distant class rules out the linear form, which has no far rows.
    means = np.random.default_rng(0).normal(size=(3, 16)) + np.array([[0], [0], [1e4]])
    rows = np.random.default_rng(1).normal(size=(20_000, 16))
    own = {"priors": np.full((len(rows), 3), 1 / 3)} if priors == "for each row" else {}
    plain = fb.Model(means, np.eye(16), shared=True, priors="uniform" if own else priors)
    hot = plain.with_calibration(temperature)
    assert fb.Rule(hot)._core.route(rows)["one_by_one"] == 0
    scores = oracle.model_scores(plain, rows)["log_density"] / temperature + np.log(plain.priors)
    assert_allclose(hot.predict_proba(rows, **own), softmax(scores, axis=1), atol=1e-12)
    # A row that is far still gets its digits.
    far = fb.Model([[0, 0], [1, 0], [0, 1e9]], np.eye(2), shared=True, priors=plain.priors)
    found = far.with_calibration(temperature).predict_log_proba([[temperature, -1e20]] * 2)
    assert_allclose(found[:, 1] - found[:, 0], 1, rtol=1e-6)


def test_a_high_temperature_changes_no_decision_between_equal_priors(structure):
    plain = random_model(3, 4, *structure, priors="uniform")
    rows = draw(plain, 200)[0].astype(np.float32)
    scores = oracle.model_scores(plain, rows)["log_density"]
    oracle.assert_picks_greatest(plain.with_calibration(1e9).predict(rows), scores, 1e-3)


def wide_model(d, kind, shared):
    """Two close classes, float32 rows of the first, and those rows' log-densities."""
    rng = np.random.default_rng(0)
    means, variances = rng.normal(size=(2, 2, d)) / np.sqrt(d)
    variances = 1 + variances[: 1 if shared else 2, : d if kind == "diag" else 1]
    model = fb.Model(means, variances.squeeze(), covariance_type=kind, shared=shared)
    rows = rng.normal(size=(200, d)).astype(np.float32)
    return model, rows, stats.norm.logpdf(rows[:, None], means, np.sqrt(variances)).sum(axis=2)


@pytest.mark.slow
@pytest.mark.parametrize("d", [784, 3000, 8000])
@pytest.mark.parametrize("kind", ["diag", "spherical"])
@pytest.mark.parametrize("shared", [False, True])
def test_float32_scores_of_many_features(d, kind, shared):
    model, rows, expected = wide_model(d, kind, shared)
    assert_allclose(np.diff(model.predict_log_proba(rows)), np.diff(expected), atol=1e-3)
    assert_allclose(model.log_density(rows), expected, atol=1e-3)
    # A shared covariance has the linear form, which adds up no squares.
    if d <= (3000 if shared else 784):
        assert fb.Rule(model)._core.route(rows)["precision"] == "float32"
