"""Refinement moves the Gaussians to lower the log-loss, and keeps the rest of a model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax

import fastbayes as fb
import oracle
from fastbayes.sklearn import GaussianBayesClassifier
from samples import LAYOUTS, random_mixture, raw_table


def skewed(n, d=3, classes=3, seed=0):
    """Classes whose long tails draw their Gaussians away from the borders."""
    rng = np.random.default_rng(seed)
    y = rng.choice(classes, n, p=np.arange(2, classes + 2) / np.arange(2, classes + 2).sum())
    X = np.exp(0.7 * rng.normal(size=(n, d))) + 1.5 * np.eye(classes, d)[y]
    return X + 0.3 * X[:, :1], y


X, Y = skewed(900)
NEW, NEW_Y = skewed(6000, seed=1)


def held_out_loss(model):
    return -model.calibrated(NEW, NEW_Y).predict_log_proba(NEW)[np.arange(6000), NEW_Y].mean()


def least_of_the_objective(model, strength):
    """The posteriors at the minimum of the documented objective, which SciPy finds."""
    T, (K, d) = model.temperature, model.means.shape
    roots = np.linalg.cholesky(oracle.covariances_of(model))
    z = np.einsum("kij,nkj->nki", np.linalg.inv(roots), X[:, None] - model.means)
    offsets = -np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    bases = {"full": np.eye(d * d), "diag": np.eye(d * d)[:: d + 1], "spherical": np.eye(d)}
    basis = bases[model.covariance_type].reshape(-1, d, d)[: 0 if model.shared else None]

    def logits_and_penalty(point):
        a, b, entries = np.split(point.reshape(K, -1), [1, 1 + d], axis=1)
        A = np.einsum("ke,eij->kij", entries, basis)
        squared = (np.einsum("kij,nkj->nki", np.eye(d) + A, z - b) ** 2).sum(axis=2)
        scores = offsets + a[:, 0] + np.trace(A, axis1=1, axis2=2) - squared / 2
        penalty = strength / (2 * T**2) * (4 * np.sum(A**2) + np.sum(b**2) + np.sum(a**2))
        return scores / T + model.biases + np.log(np.bincount(Y)), penalty

    def objective(point):
        logits, penalty = logits_and_penalty(point)
        own = np.exp(log_softmax(logits - np.eye(K)[Y], axis=1)[np.arange(len(Y)), Y])
        return penalty - np.log(own + 1e-12).sum()

    found = minimize(objective, np.zeros(K * (1 + d + len(basis))), method="L-BFGS-B")
    return np.exp(log_softmax(logits_and_penalty(found.x)[0], axis=1))


@pytest.mark.slow
@pytest.mark.kernels
def test_it_comes_near_the_minimum_of_its_objective(options):
    start = fb.fit(X, Y, **options).with_calibration(1.5, [0.2, 0, -0.1])
    expected = least_of_the_objective(start, 256)
    before = np.abs(start.predict_proba(X) - expected).mean()
    assert before > 0.03
    assert np.abs(start.refined(X, Y, 256).predict_proba(X) - expected).mean() < before / 15


@pytest.mark.parametrize("components", [1, 3])
def test_it_lowers_the_held_out_loss_and_keeps_the_size_and_moments(options, components):
    start = fb.fit(X, Y, components=components, **options)
    model = start.refined(X, Y, 64)
    assert held_out_loss(model) < 0.997 * held_out_loss(start)
    assert (start.refinement, model.refinement) == (None, 64)
    assert model.n_parameters == start.n_parameters
    for name in ("means", "covariances", "priors", "counts", "component_classes"):
        assert_array_equal(getattr(model, name), getattr(start, name))
    for name, expected in oracle.mixture_scores(model, NEW[:50]).items():
        assert_allclose(getattr(model, name)(NEW[:50]), expected, atol=1e-9)
        assert_allclose(getattr(model, name)(NEW[0]), expected[0], atol=1e-9)


def test_a_huge_strength_changes_nothing(options):
    start = fb.fit(X, Y, components=2, **options).with_calibration(2, [1, 0, 0])
    assert_allclose(
        start.refined(X, Y, 1e15).predict_proba(NEW), start.predict_proba(NEW), atol=1e-8
    )


@pytest.mark.slow
def test_the_bits_do_not_follow_threads_or_layout(options):
    start = fb.fit(NEW, NEW_Y, components=4, **options)
    expected = pickle.dumps(start.refined(NEW, NEW_Y, 256, threads=1))
    for threads in (2, 5):
        assert pickle.dumps(start.refined(NEW, NEW_Y, 256, threads=threads)) == expected
    assert pickle.dumps(start.refined(LAYOUTS["columns"](NEW), NEW_Y, 256)) == expected


def test_a_weight_is_the_row_repeated_and_a_row_without_one_may_hold_anything(options):
    start, weights = fb.fit(X, Y, components=2, **options), np.arange(len(Y)) % 4
    repeated = start.refined(X.repeat(weights, axis=0), Y.repeat(weights), 64)
    weighted = start.refined(np.where(weights[:, None] > 0, X, np.nan), Y, 64, weights)
    assert_allclose(weighted.predict_proba(NEW), repeated.predict_proba(NEW), atol=1e-7)


@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
@pytest.mark.parametrize("kind", ["full", "diag"])
@pytest.mark.parametrize("shared", [False, True])
def test_units_the_order_of_columns_and_constant_ones_do_not_matter(kind, shared):
    def changed(rows):
        return np.c_[rows[:, 2] * 1e9, np.ones(len(rows)), rows[:, 0] / 1e9, rows[:, 1] + 1e3]

    asked = {"covariance_type": kind, "shared": shared, "refinement": 16}
    expected = fb.fit(X, Y, **asked).predict_proba(NEW)
    assert_allclose(fb.fit(changed(X), Y, **asked).predict_proba(changed(NEW)), expected, atol=1e-6)


def test_priors_play_no_part_and_stay():
    start = fb.fit(X, Y)
    model = start.with_priors([0.9, 0.1, 0]).refined(X, Y, 16)
    assert model.priors.tolist() == [0.9, 0.1, 0]
    expected = start.refined(X, Y, 16).predict_proba(NEW)
    assert_array_equal(model.with_priors(start.priors).predict_proba(NEW), expected)


def test_equal_covariances_stay_equal():
    start = fb.fit(X, Y, pooling=1)
    model = start.refined(X, Y, 16)
    assert model.n_parameters == start.n_parameters == 3 * (3 + 1)
    expected = fb.fit(X, Y, shared=True, refinement=16).predict_proba(NEW)
    assert_allclose(model.predict_proba(NEW), expected, atol=1e-8)


def test_known_components_that_are_not_in_the_order_of_their_classes(structure):
    start, labels = random_mixture(3, *structure), np.array(["c", "a", "b"])
    model = start.refined(X, labels[Y], 4)
    assert_array_equal(model.component_classes, start.component_classes)
    assert (
        np.mean(model.predict(NEW) == labels[NEW_Y])
        > 0.7
        > np.mean(start.predict(NEW) == labels[NEW_Y])
    )


def test_fit_and_the_estimator_refine_at_the_given_temperature():
    asked = {"components": 2, "refinement": 16, "refinement_temperature": 2}
    expected = pickle.dumps(fb.fit(X, Y, components=2).with_calibration(2).refined(X, Y, 16))
    assert pickle.dumps(fb.fit(X, Y, **asked)) == expected
    assert pickle.dumps(GaussianBayesClassifier(**asked).fit(X, Y).model_) == expected
    assert not hasattr(GaussianBayesClassifier(refinement=16), "partial_fit")


def test_a_linear_models_coefficients_and_axes_still_hold():
    estimator = GaussianBayesClassifier(shared=True, refinement=4).fit(X, Y)
    logs = log_softmax(NEW @ estimator.coef_.T + estimator.intercept_, axis=1)
    assert_allclose(logs, estimator.predict_log_proba(NEW), atol=1e-9)
    assert_allclose(
        estimator.transform(NEW), (NEW - estimator.xbar_) @ estimator.scalings_, atol=1e-9
    )


def test_boundaries_are_those_of_the_moved_gaussians(options):
    model = fb.fit(X, Y, refinement=4, refinement_temperature=2, **options)
    logs, surface = model.predict_log_proba(NEW), model.boundary(0, 2)
    quadratic = np.einsum("ni,ij,nj->n", NEW, surface.quadratic, NEW)
    assert_allclose(
        quadratic + NEW @ surface.linear + surface.constant, logs[:, 0] - logs[:, 2], atol=1e-8
    )
    assert_allclose(model.gaussian(1).log_density(NEW), model.log_density(NEW)[:, 1])


@pytest.mark.parametrize("encoding", [None, "curves"])
def test_the_file_marginals_and_groups_keep_the_classes_own_moments(options, encoding):
    start = fb.fit(X, Y, components=2, encoding=encoding, **options)
    refined = start.refined(X, Y, 16)
    model = pickle.loads(pickle.dumps(refined))
    assert_array_equal(model.predict_proba(NEW), refined.predict_proba(NEW))
    groups = {"one": [0, 2], "other": [1]}
    for derive in (
        lambda each: each,
        # A spherical variance is a mean over the features, so all of them are kept.
        lambda each: each.marginal([2, 0, 1]),
        lambda each: each.with_calibration(1).grouped(groups),
    ):
        derived = pickle.loads(pickle.dumps(derive(model)))
        assert derived.refinement == 16
        assert_allclose(derived.means, derive(start).means)
        assert_allclose(derived.covariances, derive(start).covariances, atol=1e-12)


@pytest.mark.slow
def test_gaps_are_marginalised_and_exports_agree(options, exported):
    model = fb.fit(X, Y, components=2, refinement=16, **options)
    rows = np.c_[NEW[:50, :2], np.full(50, np.nan)]
    expected = oracle.mixture_scores(model, rows, [0, 1])["predict_proba"]
    assert_allclose(fb.Rule(model, missing="marginalize").posteriors(rows), expected, atol=1e-9)
    assert_allclose(exported(fb.Rule(model), NEW[:50])[1], model.predict_proba(NEW[:50]), atol=1e-9)


def test_a_raw_table_is_refined_on_rows_that_were_encoded_without_their_labels():
    frame, y = raw_table(1500)
    frame["shop"] = pd.Series(np.random.default_rng(7).integers(400, size=1500)).map("s{}".format)
    new, new_y = raw_table(4000, seed=1)
    new["shop"] = np.resize(frame["shop"], 4000)
    start = fb.fit(frame, y, encoding="ranks", shared=True)
    with pytest.warns(fb.FitWarning, match="rare levels of 'shop'.*pass refinement to fit"):
        leaky = start.refined(frame, y, 1)
    sound = fb.fit(frame, y, encoding="ranks", shared=True, refinement=1)
    errors = [np.mean(model.predict(new) != new_y) for model in (sound, start, leaky)]
    assert errors[0] < errors[1] + 0.01 < errors[2]
    assert start.refined(new, new_y, 1).levels == start.levels


@pytest.mark.slow
def test_it_says_so_and_warns_where_its_gaussians_would_mislead():
    model = fb.fit(X, Y > 0, refinement=16)
    assert "refinement=16" in repr(model)
    for call in (lambda: model.p_values(X), lambda: fb.Rule(model, outlier_level=0.01)):
        with pytest.warns(fb.FitWarning, match="was refined.*set an outlier_distance"):
            call()
    three, shared = fb.fit(X, Y, refinement=16), fb.fit(X, Y, shared=True, refinement=16)
    for analyse in (fb.expected_risk, fb.bayes_error, fb.chernoff_bound, fb.reject_curve):
        for each in (model, three, shared):
            with pytest.warns(fb.FitWarning, match="was refined.*pass held-out rows"):
                analyse(each)
    rule = fb.Rule(model, outlier_distance=fb.outlier_distance(model, NEW[:3000], 0.02))
    assert np.mean(rule.decide(NEW[3000:]) == "outlier") == pytest.approx(0.02, abs=0.01)
    assert 0 < fb.evaluate(model, NEW, NEW_Y > 0).risk < 0.3


def test_progress(capsys):
    fb.fit(X, Y).refined(X, Y, 16, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.slow
def test_memory_does_not_grow_as_rows_times_components(peak_growth):
    setup = """
        X, y = np.random.default_rng(0).normal(size=(400_000, 2)), np.arange(400_000) % 2
        model = fb.fit(X[:5000], y[:5000], components=32)
    """
    # The scores would take 200 MB.
    assert peak_growth(setup, "model.refined(X, y, 1e5)") < 30e6


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda model: model.refined(X, Y, 0), "strength of refinement is 0"),
        (lambda model: model.refined(X, Y, np.nan), "must be from 1e-6"),
        (lambda model: model.refined(X[Y > 0], Y[Y > 0], 1), "class 0 has no rows"),
        (lambda model: model.refined(X, Y + 1, 1), "not one of the classes"),
        (lambda model: model.refined(np.where(X[7, 1] == X, np.nan, X), Y, 1), "NaN at row 7"),
        (lambda model: model.refined(np.where(X[7, 1] == X, 1e200, X), Y, 1), "row 7 is too far"),
        (lambda _: fb.fit(X, Y, shared=True, refinement=1).with_means(X[:3]), "refinement=None"),
        (lambda _: fb.fit(X, Y * 0, refinement=1), "needs at least two"),
        (lambda _: fb.fit(X, Y, refinement="auto"), "tune chooses one"),
        (lambda _: fb.fit(X, Y, refinement_temperature=0), "refinement_temperature is 0"),
        (lambda _: fb.leave_one_out(X, Y, refinement=1), "refinement must be None"),
    ],
    ids=range(11),
)
def test_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call(fb.fit(X, Y))
