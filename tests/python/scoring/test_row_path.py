"""Up to 15 rows may take the row path's kernels. More keep the bits of a large batch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import oracle
from samples import LAYOUTS, draw, random_mixture, random_model

pytestmark = [pytest.mark.kernels, pytest.mark.parametrize("dtype", [np.float64, np.float32])]

# Large enough that even one float32 row is scored in float32.
FEATURES = 310
MARGIN = {np.float64: 1e-9, np.float32: 1e-3}


def large_models(structure):
    yield random_model(9, FEATURES, *structure)
    yield random_mixture(FEATURES, *structure).with_calibration(1.5, [0.2, 0, -0.1])


@pytest.mark.slow
def test_every_size_against_the_oracle(structure, dtype):
    for model in large_models(structure):
        X = draw(model.components, 17)[0].astype(dtype)
        expected = oracle.mixture_scores(model, X)
        assert fb.Rule(model)._core.route(X[:1])["precision"] == X.dtype.name
        for n in range(1, 18):
            for name, values in expected.items():
                assert_allclose(getattr(model, name)(X[:n]), values[:n], atol=MARGIN[dtype])
            oracle.assert_picks_greatest(
                model.predict_index(X[:n]),
                expected["discriminants"][:n],
                MARGIN[dtype],
            )


@pytest.mark.slow
def test_bits_depend_on_neither_place_nor_layout_nor_threads(structure, dtype):
    for model in large_models(structure):
        for n in (3, 7, 50):
            X = draw(model.components, n)[0].astype(dtype)
            for query in (model.predict_log_proba, model.log_density):
                expected = query(X, threads=1)
                assert_array_equal(query(X[::-1])[::-1], expected)
                assert_array_equal(query(X, threads=3), expected)
                for layout in LAYOUTS.values():
                    assert_array_equal(query(layout(X)), expected)


@pytest.mark.parametrize(("classes", "d"), [(3, 9), (6, 40), (21, 131)])
def test_sixteen_rows_or_more_have_the_bits_of_a_large_batch(structure, dtype, classes, d):
    model = random_model(classes, d, *structure)
    X = draw(model, 480)[0].astype(dtype)
    for query in (model.predict_log_proba, model.log_density):
        expected = query(X)
        for n in (16, 17, 25, 32, 33, 47, 49, 50, 65, 100):
            assert_array_equal(query(X[:n]), expected[:n])


@pytest.mark.parametrize("d", [3, 70])
def test_a_batch_larger_than_the_caches_has_the_bits_of_its_parts(structure, dtype, d):
    model = random_model(3, d, *structure)
    part = draw(model, 101)[0].astype(dtype)
    copies = 9_000_000 // part.nbytes
    for query in (model.predict, model.predict_log_proba):
        expected = np.concatenate([query(part)] * copies)
        assert_array_equal(query(np.tile(part, (copies, 1))), expected)


def test_equal_classes_tie_for_the_first(structure, dtype):
    one = random_model(1, 150, *structure)
    kind, shared = structure
    means = np.concatenate([one.means + 1, np.repeat(one.means, 37, axis=0)])
    covariances = one.covariances if shared else np.repeat(one.covariances, 38, axis=0)
    if not shared:
        covariances[0] *= 1.1
    model = fb.Model(means, covariances, covariance_type=kind, shared=shared)
    X = draw(one, 7)[0].astype(dtype)
    for rows in (X[:1], X):
        assert_array_equal(model.predict(rows), 1)
        assert_array_equal(np.ptp(model.predict_log_proba(rows)[:, 1:], axis=1), 0)


@pytest.mark.slow
def test_odd_rows_among_few(structure, dtype):
    for model in large_models(structure):
        rule = fb.Rule(model, outlier_distance=25, missing="marginalize", nodata=-7)
        X = draw(model.components, 20)[0].astype(dtype)
        X[1], X[2], X[3, 5], X[4, 9], X[5] = X[1] + 4, -7, np.nan, -7, 1e30
        assert rule.decide(X)[[1, 2, 5]].tolist() == ["outlier", "nodata", "outlier"]
        for part in [slice(6), *(slice(row, row + 1) for row in range(6))]:
            assert_array_equal(rule.decide(X[part]), rule.decide(X)[part])
            assert_allclose(rule.posteriors(X[part]), rule.posteriors(X)[part], atol=MARGIN[dtype])


def test_the_first_bad_row_is_named(dtype):
    model = random_model(9, FEATURES, "diag")
    X, priors = draw(model, 4)[0].astype(dtype), np.full((4, 9), 1 / 9)
    X[1, 8], priors[2, 0] = np.inf, -1
    with pytest.raises(ValueError, match="infinity at row 1, column 8"):
        model.predict(X, priors=priors)
    with pytest.raises(ValueError, match="in row 1, "):
        model.predict(X[::-1], priors=priors[::-1])


@pytest.mark.slow
@pytest.mark.parametrize(("n", "d"), [(1027, 512), (40, 40_000)])
def test_converted_rows_end_in_no_block_of_a_few(dtype, n, d):
    model = random_model(3, d, "diag")
    X = np.random.default_rng(0).standard_normal((n, d), dtype)
    assert_array_equal(model.log_density(X.astype(X.dtype.newbyteorder())), model.log_density(X))


def test_a_large_dense_loss_on_a_few_rows(dtype):
    # Over 2**14 costs, so that float32 rows are weighed in float32.
    model = random_model(131, 20, "diag", spread=0.4)
    costs = np.random.default_rng(0).uniform(0, 2, (133, 131))
    rule = fb.Rule(model, fb.Loss(costs, rows="action"))
    X = draw(model, 60)[0].astype(dtype)
    risks = oracle.model_scores(model, X)["predict_proba"] @ costs.T
    for n in (1, 2, 3):
        chosen = np.concatenate([rule.decide_index(part) for part in X.reshape(-1, n, 20)])
        oracle.assert_picks_greatest(chosen, -risks, MARGIN[dtype])


def test_a_large_loss_whose_best_actions_differ_only_in_a_faint_class(dtype):
    # The first two actions are free for class 0. Each costs 1 for one of its two neighbours,
    # whose posteriors are near exp(-200), and so are 0 in float32.
    means = np.concatenate([[0, -20, 20], np.linspace(24, 25, 128)])[:, None]
    model = fb.Model(means, np.linspace(1, 1.01, 131), covariance_type="spherical")
    costs = np.ones((131, 131)) - np.eye(131)
    costs[:2, :3] = [[0, 1, 0], [0, 0, 1]]
    rule = fb.Rule(model, fb.Loss(costs, rows="action"))
    assert [rule.decide_index(np.array([x], dtype)) for x in (-1, 1)] == [1, 0]
