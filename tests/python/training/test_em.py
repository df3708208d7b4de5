"""Fitting mixtures by expectation-maximisation."""

import cProfile
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import oracle
from fastbayes import _core
from samples import LAYOUTS, clusters

pytestmark = pytest.mark.kernels

X, Y = clusters(3000, 3)


@pytest.mark.parametrize("prior", [0.25, 30])
def test_distant_clusters_get_their_own_moments_and_the_prior(structure, options, prior):
    rng = np.random.default_rng(0)
    cluster, weights = rng.integers(6, size=900), rng.uniform(0.5, 2, 900)
    rows = rng.normal(size=(900, 3)) * [1, 0.5, 2] + 1e4 * cluster[:, None] * [1, 2, -1]
    # So small that the class's spread, which the prior brings in, leaves the clusters apart.
    prior *= 1e-4
    model = fb.fit(
        rows, cluster // 3, sample_weight=weights, components=3, component_prior=prior, **options
    )
    order = np.argsort(model.components.means[:, 0])
    means, own, shares, _ = oracle.estimate(rows, cluster, *structure, weights)
    whole = oracle.estimate(rows, cluster // 3, *structure, weights)
    counts = np.full(6, weights.sum()) if structure[1] else shares * weights.sum()
    n, c = counts[:, None, None], np.maximum(3 * prior, 1e-6 * counts)[:, None, None]
    expected = (n * own + c * np.repeat(whole[1], 3, axis=0) / 3 ** (2 / 3)) / (n + c)
    assert_allclose(model.components.means[order], means, atol=1e-8)
    assert_allclose(model.components.priors[order], shares)
    assert_allclose(oracle.covariances_of(model.components)[order], expected, rtol=1e-6)
    assert_array_equal(model.component_classes[order], [0, 0, 0, 1, 1, 1])
    assert_allclose(model.means, whole[0])
    assert_allclose(model.counts, whole[2] * weights.sum())


def test_overlapping_clusters_end_at_a_fixed_point_of_em(structure, options):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20_000, 2)) + np.where(rng.random((20_000, 1)) < 0.3, 2.2, 0)
    parts = fb.fit(rows, [0] * len(rows), components=2, **options).components
    shares = oracle.model_scores(parts, rows)["predict_proba"]
    means, covariances, priors, _ = oracle.estimate(
        np.tile(rows, (2, 1)), np.repeat([0, 1], len(rows)), *structure, shares.T.ravel()
    )
    assert_allclose(parts.means, means, atol=0.03)
    assert_allclose(oracle.covariances_of(parts), covariances, atol=0.03)
    assert_allclose(np.sort(priors), [0.3, 0.7], atol=0.03)


@pytest.mark.slow
def test_the_bits_follow_the_seed_and_not_threads_or_layout(options):
    rows, labels = clusters(30_000, 3)

    def saved(rows=rows, **more):
        return fb.fit(rows, labels, components=5, **options, **more).__getstate__()

    expected = saved(threads=1)
    assert saved(threads=3) == saved(LAYOUTS["reversed"](rows)) == expected != saved(seed=1)
    assert saved(seed=np.random.default_rng(1)) == saved(seed=np.random.default_rng(1))


def test_a_weight_is_the_row_repeated(options):
    times = np.arange(3000) % 4
    poisoned = np.where(times[:, None], X, np.nan)
    weighted = fb.fit(
        poisoned, np.where(times, Y, "none"), sample_weight=times, components=3, **options
    )
    repeated = fb.fit(np.repeat(X, times, axis=0), np.repeat(Y, times), components=3, **options)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-8)


def test_units_do_not_matter():
    units = np.array([1e6, 1e-4, 1])
    scaled, plain = (fb.fit(rows, Y, components=3) for rows in ((X + 1e3) * units, X))
    assert_allclose(scaled.predict_proba((X + 1e3) * units), plain.predict_proba(X), atol=1e-7)


def test_counts_by_label_and_by_rows():
    frame = pd.DataFrame(X, columns=list("uvw")).astype("f4")
    model = fb.fit(frame, Y, components={"odd": 3}, priors=[0.2, 0.8])
    assert model.component_classes.tolist() == [0, 1, 1, 1]
    assert (model.feature_names, model.priors.tolist()) == (tuple("uvw"), [0.2, 0.8])
    assert_array_equal(model.gaussian("even").covariance, fb.fit(frame, Y).covariances[0])
    with pytest.warns(fb.FitWarning, match="classes False got fewer components.*for: 1\\."):
        model = fb.fit(X[:100], np.arange(100) < 65, components=3)
    assert np.bincount(model.component_classes).tolist() == [1, 3]
    with pytest.warns(fb.FitWarning, match="'even', 'odd' got fewer components"):
        model = fb.fit(X[:40], Y[:40], components=8)
    assert model.__getstate__() == fb.fit(X[:40], Y[:40]).__getstate__()


@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
@pytest.mark.parametrize("prior", [0, 0.25])
@pytest.mark.parametrize(
    "rows",
    [
        np.c_[X, np.ones(3000), X[:, 0] - X[:, 1]],
        np.c_[X, Y == "odd"],
        np.c_[X[:, 0].round(), X[:, 1:] > 1],
        np.c_[X[:, 0] // 5, np.zeros(3000)],
        np.r_[X[:-1], [[1e9, 0, 0]]],
        np.c_[X, np.random.default_rng(0).normal(size=(3000, 150)) * 1e-3][:130],
    ],
    ids=["redundant", "separating", "discrete", "few distinct", "an outlier", "wide"],
)
def test_hard_data(options, prior, rows):
    labels = Y[: len(rows)]
    plain = fb.fit(rows, labels, **options)
    model = fb.fit(rows, labels, components=6, component_prior=prior, **options)
    assert model.ignored_features == plain.ignored_features
    assert_array_equal(model.shrinkage, plain.shrinkage)
    assert model.components.counts.min() >= 2
    assert np.isfinite(model.log_evidence(rows)).all()
    assert np.mean(model.predict(rows) == labels) >= np.mean(plain.predict(rows) == labels) - 0.02
    assert_array_equal(pickle.loads(pickle.dumps(model)).p_values(rows), model.p_values(rows))


def test_outlier_levels_hold():
    rule = fb.Rule(fb.fit(X, Y, components=2), outlier_level=0.05)
    assert 0.015 < np.mean(rule.decide(clusters(20_000, 3, seed=1)[0]) == "outlier") < 0.06


def test_progress(capsys):
    fb.fit(X, Y, components=2, progress=True)
    assert capsys.readouterr().err.count("100%") >= 2


@pytest.mark.slow
def test_memory_does_not_grow_as_rows_times_components(peak_growth):
    setup = "X, y = np.random.default_rng(0).normal(size=(400_000, 2)), np.zeros(400_000, 'i1')"
    # The responsibilities would take 200 MB.
    assert peak_growth(setup, "fb.fit(X, y, components=64)") < 25e6


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: fb.fit(X, Y, components=0), "components must be at least 1"),
        (lambda: fb.fit(X, Y, components=257), "limit of 256"),
        (
            lambda: fb.fit(X, np.arange(3000) % 300, sample_weight=[1e3] * 3000, components=256),
            "76800 components in all",
        ),
        (lambda: fb.fit(X, Y, components={"ode": 2}), "'ode' is not one of the classes"),
        (lambda: fb.fit(X, Y, components=2, component_prior=-1), "component_prior is -1"),
        (lambda: fb.fit(X, Y, shrinkage_target="unit"), "'diagonal' or 'identity'"),
        (lambda: fb.leave_one_out(X, Y, components=2), "components must be 1.*tune"),
    ],
)
def test_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.parametrize("shrinkage", [0.3, "auto"])
def test_the_identity_as_the_target(structure, options, shrinkage):
    rows, labels = X[:60] * [0.2, 1, 3], Y[:60]
    settings = {"shrinkage": shrinkage, "shrinkage_target": "identity"}
    model = fb.fit(rows, labels, **settings, **options)
    _, exact, shares, _ = oracle.estimate(rows, labels, *structure)
    for k, own in enumerate(exact):
        g = (
            oracle.oas_amount(own, 60 * (1 if model.shared else shares[k]))
            if shrinkage == "auto"
            else shrinkage
        )
        assert_allclose(
            oracle.covariances_of(model)[k], (1 - g) * own + g * np.trace(own) / 3 * np.eye(3)
        )
    streamed = fb.Moments(*structure).update(rows, labels).estimate(**settings)
    assert_array_equal(pickle.loads(pickle.dumps(streamed)).p_values(rows), model.p_values(rows))
    without = fb.fit(rows[1:], labels[1:], priors=model.priors, **settings, **options)
    assert_allclose(
        fb.leave_one_out(rows, labels, **settings, **options)[0], without.predict_proba(rows[0])
    )


def test_one_soft_step_follows_the_formulas(structure, options):
    """From the model after n steps, the oracle takes step n + 1 by itself."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(500, 3)) * [1, 2, 0.5] + rng.integers(3, size=(500, 1))
    y, weights = np.arange(500) % 2, rng.uniform(0.5, 2, 500)
    plain = fb.fit(rows, y, sample_weight=weights, **options)

    def after(steps):
        settings = _core.MixtureOptions([3], 2.0, 0)
        settings.steps, settings.tolerance = steps, 0
        given = rows, y.astype(np.uint32), plain._core.classes(), weights, settings, (1, None)
        return fb.Model._from_core(_core.fit_mixture(plain._core, *given)).components

    before, stepped = after(1), after(2)
    shares = oracle.model_scores(before, rows)["predict_proba"] * (y[:, None] == np.arange(6) // 3)
    shares /= shares.sum(axis=1, keepdims=True)
    assert np.mean(shares.max(axis=1) < 0.9) > 0.2
    amounts = (weights[:, None] * shares).T
    means, own, priors, _ = oracle.estimate(
        np.tile(rows, (6, 1)), np.repeat(np.arange(6), 500), *structure, amounts.ravel()
    )
    n = (np.full(6, weights.sum()) if structure[1] else amounts.sum(axis=1))[:, None, None]
    whole = np.repeat(oracle.estimate(rows, y, *structure, weights)[1], 3, axis=0)
    expected = (n * own + 2.0 * 3 * whole / 3 ** (2 / 3)) / (n + 2.0 * 3)
    # Responsibilities below 1e-8 are left out.
    assert_allclose(stepped.means, means, atol=1e-8)
    assert_allclose(stepped.priors, priors, atol=1e-8)
    assert_allclose(oracle.covariances_of(stepped), expected, atol=1e-8)


@pytest.mark.parametrize(
    ("flags", "chance", "most"), [(2, 0.3, 1), (6, 0.3, 1), (3, 0.5, 2), (4, 0.1, 1)]
)
@pytest.mark.parametrize("kind", ["diag", "full"])
def test_noise_columns_of_few_values_do_not_capture_the_components(kind, flags, chance, most):
    """A split on such a column leaves it no variance, which k-means and EM would both prefer."""
    for seed in range(30):
        rng = np.random.default_rng(seed)
        side = rng.choice([-1, 1], 400)
        rows = np.c_[
            3.5 * side + rng.normal(size=400), 7 * rng.binomial(most, chance, (400, flags))
        ]
        parts = fb.fit(rows, [0] * 400, components=2, covariance_type=kind).components
        assert_allclose(np.sort(parts.means[:, 0]), [-3.5, 3.5], atol=0.3)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_weights(peak_growth):
    setup = "X, weights = np.random.default_rng(0).normal(size=(100, 1000)), np.full(100, 1e4)"
    work = "fb.fit(X, [0] * 100, sample_weight=weights, covariance_type='diag', components=4)"
    # The rows take 0.8 MB, and a point for each unit of weight in the start's sample 380 MB.
    assert peak_growth(setup, work) < 25e6


@pytest.mark.slow
def test_a_mapping_of_components_takes_work_in_proportion_to_the_classes():
    def calls(classes):
        y = np.arange(4 * classes) % classes
        counts, profile = dict.fromkeys(range(classes), 1) | {0: 2}, cProfile.Profile()
        weights = np.full(len(y), 10)
        profile.runcall(
            fb.fit, X[: len(y)], y, sample_weight=weights, shared=True, components=counts
        )
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(600) < 15 * calls(60)
