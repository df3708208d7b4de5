"""The shortcut for decisions must give the dense path's, bit for bit."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastbayes as fb
import oracle
from samples import LAYOUTS, draw, random_model

pytestmark = pytest.mark.kernels


def dense(model):
    return fb.Model._from_core(model._core.without_shortcut())


def assert_same_decisions(model, X):
    assert_array_equal(model.predict(X), dense(model).predict(X))
    assert_array_equal(
        fb.Rule(model, fb.Loss.zero_one(model.classes)).decide(X), dense(model).predict(X)
    )
    for result, expected in zip(model.nearest(X), dense(model).nearest(X), strict=True):
        assert_array_equal(result, expected)


def route(model, X):
    return fb.Rule(model)._core.route(X)


def near_ties(model, n, share, powers=(-16, -3)):
    """Rows of which a share lie between these powers of ten of the way off a decision surface."""
    X = draw(model, n)[0]
    rng = np.random.default_rng(4)
    chosen = np.flatnonzero(rng.random(n) < share)
    inside, outside = X[chosen], X[rng.permutation(n)[: len(chosen)]]
    direction = outside - inside
    predict = dense(model).predict
    start = predict(inside)
    for _ in range(55):
        middle = (inside + outside) / 2
        same = (predict(middle) == start)[:, None]
        inside, outside = np.where(same, middle, inside), np.where(same, outside, middle)
    steps = rng.choice([-1, 1], len(chosen)) * 10 ** rng.uniform(*powers, len(chosen))
    X[chosen] = inside + steps[:, None] * direction
    return X


def mapped(model, condition, offset):
    """The same problem after an ill-conditioned map, a change of units and an offset."""
    d = model.n_features
    rng = np.random.default_rng(5)
    units = 10 ** rng.uniform(-4, 4, d)
    if model.covariance_type == "full":
        mixing = (
            np.linalg.qr(rng.normal(size=(d, d)))[0]
            * np.geomspace(1, condition**-0.5, d)[:, None]
            * units
        )
        means, covariances = model.means @ mixing, mixing.T @ model.covariances @ mixing
    elif model.covariance_type == "diag":
        means, covariances = model.means * units, model.covariances * units**2
    else:
        means, covariances, units = model.means, model.covariances, 1
    return fb.Model(
        means + offset * units,
        covariances,
        covariance_type=model.covariance_type,
        shared=model.shared,
        priors=model.priors,
    )


@pytest.mark.parametrize(("condition", "offset"), [(1, 0), (10, 30), (10, 1e6)])
def test_the_screen_runs_and_leaves_near_ties_to_the_dense_path(structure, condition, offset):
    model = mapped(random_model(100, 30, *structure), condition, offset)
    X = near_ties(model, 6000, 0.03, powers=(-16, -9))
    taken = route(model, X)
    assert taken["method"] == ("linear" if model.shared else "differences")
    assert (taken["precision"], taken["screened"]) == ("float64", 6000)
    assert 120 < taken["redone"] < 400
    assert route(dense(model), X)["screened"] == 0
    assert_same_decisions(model, X)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_classes_that_lie_apart_are_abandoned(dtype):
    model = random_model(24, 64, spread=15)
    X = near_ties(model, 20_000, 0.002, powers=(-16, -9)).astype(dtype)
    taken = route(model, X)
    assert (taken["precision"], taken["abandoned"]) == (dtype, 20_000)
    assert taken["redone"] > 20
    assert_same_decisions(model, X)


@pytest.mark.parametrize(
    ("shared", "spread", "offset", "precision", "method"),
    [
        (True, 2, 0, "float32", "linear"),
        (True, 300, 0, "float64", "linear"),
        (True, 1e5, 0, "float64", "whitened"),
        (True, 1e9, 0, "float64", "differences"),
        (False, 2, 0, "float32", "differences"),
        (False, 2, 1e6, "float64", "differences"),
    ],
)
def test_float32_rows_take_the_fastest_way_that_is_exact_enough(
    shared, spread, offset, precision, method
):
    model = mapped(random_model(5, 8, shared=shared, spread=spread), 1, offset)
    taken = route(model, draw(model, 100)[0].astype(np.float32))
    assert (taken["precision"], taken["method"], taken["screened"]) == (precision, method, 0)


@pytest.mark.slow
@pytest.mark.parametrize("spread", [2, 9, 300])
@pytest.mark.parametrize(("condition", "offset"), [(1, 0), (1e2, 30), (1e4, 1e9), (1e10, 0)])
def test_near_ties(structure, spread, condition, offset):
    # A shared model needs more classes for the screen to pay.
    classes = 100 if structure[1] else 24
    model = mapped(random_model(classes, 33, *structure, spread=spread), condition, offset)
    X = near_ties(model, 6000, 0.15)
    assert_same_decisions(model, X)
    assert_same_decisions(model, X.astype(np.float32))


@pytest.mark.slow
@pytest.mark.parametrize("d", [5, 16, 32, 34, 35, 100])
@pytest.mark.parametrize("share", [0.1, 1])
def test_sizes_and_batches_of_nothing_but_ties(d, share):
    # With fewer classes, abandoning would not be tried at 32 features.
    model = random_model(22, d, spread=12, priors=[0, 0.5, *[0.025] * 20], ignored_features=[1])
    assert_same_decisions(model, near_ties(model, 4001, share))


@pytest.mark.slow
def test_layouts_dtypes_and_distant_rows(structure):
    model = random_model(24, 40, *structure, spread=15)
    X = draw(model, 3000)[0]
    X[::97] *= np.geomspace(1, 1e300, len(X[::97]))[:, None]
    for layout in LAYOUTS.values():
        assert_same_decisions(model, layout(X))
    counts = np.abs(draw(model, 3000)[0]).astype(np.uint16)
    assert_same_decisions(model, counts)
    oracle.assert_picks_greatest(
        model.predict(counts), oracle.model_scores(model, counts)["discriminants"], 1e-9
    )


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_bad_and_incomplete_rows(dtype):
    model = random_model(8, 40, spread=15)
    X = draw(model, 30_000)[0].astype(dtype)
    X[[20_017, 20_018, 29_000], 39] = np.nan
    for query in (model.predict, model.nearest):
        with pytest.raises(ValueError, match="NaN at row 20017, column 39"):
            query(X)
    decisions = [fb.Rule(each, missing="marginalize").decide(X) for each in (model, dense(model))]
    assert_array_equal(*decisions)


@pytest.mark.slow
def test_near_ties_among_incomplete_rows():
    model = random_model(8, 40, spread=15)
    X = draw(model, 20_000)[0]
    X[::100, 0] = np.nan
    X[::100, 1:] = near_ties(model.marginal(range(1, 40)), 200, 1, powers=(-17, -15))
    rule, dense_rule = (fb.Rule(each, missing="marginalize") for each in (model, dense(model)))
    assert_array_equal(rule.decide(X), dense_rule.decide(X))
    assert_array_equal(rule.posteriors(X[::-1])[::-1], rule.posteriors(X))
    assert_array_equal(rule.posteriors(X[:16]), rule.posteriors(X)[:16])
