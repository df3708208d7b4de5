"""Every kernel against the oracle, at sizes around each vector width."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import oracle
from samples import LAYOUTS, dataset, draw, random_model

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore:.*the rule can take only")]

# Around every multiple of a vector, a panel and a strip, at each width.
FEATURES = [*range(1, 19), 23, 24, 25, 31, 32, 33, 47, 49, 64, 65, 130]
CLASSES = [*range(1, 14), 16, 17, 33]
ROWS = [0, 1, 2, 3, 5, 6, 7, 11, 12, 13, 23, 24, 25, 47, 48, 49, 95, 97, 383, 384, 385, 1535, 1537]
TOLERANCE = {np.float64: 1e-11, np.float32: 3e-5}


def check_all_queries(model, X):
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    expected = oracle.model_scores(model, X)
    tolerance = TOLERANCE[dtype]
    # Differences of scores, such as log-posteriors, are as exact as the scores themselves.
    margin = tolerance * (1 + np.abs(expected["log_density"]).max(initial=0) / 20)
    for name, values in expected.items():
        result = getattr(model, name)(X)
        assert result.dtype == dtype
        assert_allclose(result, values, rtol=tolerance, atol=margin, err_msg=name)
    oracle.assert_picks_greatest(model.predict(X), expected["discriminants"], margin)

    index, distance = model.nearest(X)
    oracle.assert_picks_greatest(index, -expected["mahalanobis"], margin)
    assert_allclose(distance, expected["mahalanobis"].min(axis=1), rtol=tolerance, atol=margin)
    last = len(model.classes) - 1
    ratio = expected["log_density"][:, last] - expected["log_density"][:, 0]
    assert_allclose(model.log_likelihood_ratio(X, last, 0), ratio, rtol=tolerance, atol=2 * margin)

    costs = np.random.default_rng(2).uniform(-1, 1, (last + 3, last + 1))
    rule = fb.Rule(model, fb.Loss(costs, rows="action"))
    risks = expected["predict_proba"] @ costs.T
    assert_allclose(rule.risk(X), risks, atol=margin)
    oracle.assert_picks_greatest(rule.decide_index(X), -risks, margin)
    assert_allclose(fb.Rule(model).risk(X), 1 - expected["predict_proba"], atol=margin)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
class TestAgainstOracle:
    @pytest.mark.slow
    def test_features(self, structure, dtype):
        for d in FEATURES:
            model = random_model(3, d, *structure, seed=d)
            X = draw(model, 101)[0].astype(dtype)
            check_all_queries(model, X)
            check_all_queries(model, X[:1])

    @pytest.mark.slow
    def test_classes(self, structure, dtype):
        for classes in CLASSES:
            model = random_model(classes, 6, *structure, seed=classes)
            X = draw(model, 101)[0].astype(dtype)
            check_all_queries(model, X)
            check_all_queries(model, X[:1])

    @pytest.mark.slow
    def test_rows(self, structure, dtype):
        model = random_model(5, 5, *structure)
        for n in ROWS:
            check_all_queries(model, draw(model, n)[0].astype(dtype))

    @pytest.mark.slow
    def test_model_larger_than_the_cache(self, structure, dtype):
        model = random_model(9, 161, *structure)
        check_all_queries(model, draw(model, 530)[0].astype(dtype))

    @pytest.mark.slow
    def test_fit(self, structure, options, dtype):
        for d in FEATURES:
            X, y = dataset(9 * d + 300, 3, d, seed=d)
            X = X.astype(dtype)
            weights = np.random.default_rng(d).uniform(0.5, 3, len(y)) if d % 2 else None
            model = fb.fit(X, y, sample_weight=weights, **options)
            means, covariances, priors, _ = oracle.estimate(X, y, *structure, weights)
            assert_allclose(model.means, means, atol=1e-13)
            assert_allclose(oracle.covariances_of(model), covariances, atol=1e-13)
            assert_allclose(model.priors, priors, rtol=1e-13)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?"])
@pytest.mark.parametrize("d", [1, 3, 9])
def test_layouts_and_dtypes_give_the_same_bits(structure, options, dtype, d):
    rng = np.random.default_rng(d)
    X = rng.uniform(-4 if dtype[0] in "fi" else 0, 4, (211, d))
    X = X > 2 if dtype == "?" else X.astype(dtype)
    y = rng.integers(3, size=len(X))
    clean = X if dtype == "f4" else X.astype(float)
    model = fb.fit(clean, y, **options)
    for name, layout in LAYOUTS.items():
        assert_array_equal(model.predict_log_proba(layout(X)), model.predict_log_proba(clean), name)
        assert_array_equal(model.log_density(layout(X)[7]), model.log_density(clean[7]), name)
        assert_array_equal(fb.fit(layout(X), y, **options).covariances, model.covariances, name)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("d", [2, 4, 5, 6, 7, 32, 35])
def test_the_fused_linear_form_gives_the_tiles_bits(dtype, d):
    for classes in range(2, 12):
        model = random_model(classes, d, "full", True, seed=classes)
        # Whole strips at every width, in row-major order, are what is fused.
        X = draw(model, 96)[0].astype(dtype)
        check_all_queries(model, X)
        for rows in (X, X[::-1], np.repeat(X, 2, axis=0)[::2]):
            tiled = model.predict_log_proba(np.asfortranarray(rows))
            assert_array_equal(model.predict_log_proba(rows), tiled)
        X[50, d - 1] = np.inf
        with pytest.raises(ValueError, match=f"infinity at row 50, column {d - 1};"):
            model.predict(X)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(70_000, 4, 5), (9_000, 12, 70)])
def test_threads_change_no_bit(options, dtype, shape):
    X, y = dataset(*shape)
    X = X.astype(dtype)

    def results(threads):
        model = fb.fit(X, y, threads=threads, **options)
        rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.4))
        queries = [model.predict, model.predict_proba, model.log_density, rule.decide_index]
        return [model.means, model.covariances, *(query(X, threads=threads) for query in queries)]

    serial = results(1)
    for threads in (2, 5):
        for result, expected in zip(results(threads), serial, strict=True):
            assert_array_equal(result, expected)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_bad_value_is_found_wherever_it_is(structure, options, dtype, bad):
    model = random_model(3, 7, *structure, ignored_features=[4])
    rule = fb.Rule(model, fb.Loss.zero_one([0, 1, 2], reject=0.2))
    X, y = draw(model, 100)
    queries = [
        model.predict,
        model.predict_proba,
        model.log_density,
        model.nearest,
        model.transform,
        model.p_values,
        model.log_evidence,
        rule.decide,
        rule.risk,
        lambda X: fb.fit(X, y, **options),
    ]
    for row in [*range(0, 50, 3), 99]:
        spoiled = X.astype(dtype)
        spoiled[row, row % 7] = spoiled[99, 6] = bad
        for query in queries:
            with pytest.raises(ValueError, match=f"(NaN|infinity) at row {row}, column {row % 7};"):
                query(spoiled)
        with pytest.raises(ValueError, match=f"row 0, column {row % 7};"):
            model.predict(spoiled[row])


@pytest.mark.parametrize(("dtype", "lowest"), [(np.float64, -750), (np.float32, -105)])
def test_exponential_and_logarithm_are_within_a_few_ulp(dtype, lowest):
    # The log-odds of class 1 are exactly x.
    model = fb.Model([[-0.5], [0.5]], 1.0, covariance_type="spherical", shared=True)
    x = (np.round(np.linspace(lowest, 0, 40_001) * 1024) / 1024).astype(dtype)
    # The scores carry ln(1/2) - 1/8, whose rounding the reference must share.
    offset = dtype(np.log(0.5) - 0.125)
    odds = np.exp(((x + offset) - offset).astype(np.longdouble))
    for result, exact in [
        (model.predict_proba(x[:, None])[:, 1], odds / (1 + odds)),
        (model.predict_log_proba(x[:, None])[:, 0], -np.log1p(odds)),
    ]:
        assert np.max(np.abs(result - exact) / np.spacing(np.abs(exact).astype(dtype))) <= 4


def test_ties_go_to_the_lowest_index(structure):
    model = random_model(4, 5, *structure, priors="uniform")
    order = [0, 1, 2, 3, 0, 1, 2, 3, 0]
    twins = fb.Model(
        model.means[order],
        model.covariances if model.shared else model.covariances[order],
        covariance_type=model.covariance_type,
        shared=model.shared,
    )
    X = draw(model, 200)[0]
    for rows in (X, X.astype(np.float32), X[0]):
        assert_array_equal(twins.predict(rows), model.predict(rows))
        assert_array_equal(twins.nearest(rows)[0], model.nearest(rows)[0])
        equal_actions = fb.Rule(model, fb.Loss(np.tile([1.0, 2, 0, 3], (6, 1)), rows="action"))
        assert not np.any(equal_actions.decide_index(rows))
