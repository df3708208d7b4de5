"""The shortcut gives the dense path's decisions under losses, outlier limits and mixtures."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastbayes as fb
from samples import draw, random_model


def dense(rule):
    model = fb.Model._from_core(rule.model._core.without_shortcut())
    options = ("outlier_level", "outlier_distance", "missing", "nodata")
    return fb.Rule(model, rule.loss, **{name: getattr(rule, name) for name in options})


def on_borders(rule, X, count):
    """The first rows are moved to within 1e-16 to 1e-3 of the way to a change of decision."""
    decide, rng = dense(rule).decide_index, np.random.default_rng(4)
    inside, outside = X[:count], X[-count:] * rng.choice([1, 2], (count, 1))
    direction, start = outside - inside, decide(inside)
    for _ in range(55):
        middle = (inside + outside) / 2
        same = (decide(middle) == start)[:, None]
        inside, outside = np.where(same, middle, inside), np.where(same, outside, middle)
    steps = rng.choice([-1, 1], count) * 10 ** rng.uniform(-16, -3, count)
    return rng.permutation(np.r_[inside + steps[:, None] * direction, X[count:]])


def uneven_loss(classes):
    costs = np.random.default_rng(3).uniform(0.5, 2, (classes + 1, classes)) * (
        1 - np.eye(classes + 1, classes)
    )
    costs[-1] = 0.3
    return fb.Loss(costs, rows="action")


MODELS = {
    "two classes": lambda: random_model(2, 40),
    "two of a mixture": lambda: random_model(2, 40).with_calibration(3, [0.5, 0]),
    "several": lambda: random_model(7, 40),
    "diagonal": lambda: random_model(30, 40, "diag"),
    "cold": lambda: random_model(7, 40).with_calibration(0.3),
    "mixture": lambda: (
        random_model(8, 40)
        .grouped({0: [0, 1, 2], 1: [3], 2: [4, 5, 6, 7]})
        .with_calibration(2, [0, 1, -1])
    ),
    "apart": lambda: random_model(24, 64, spread=15),
    "shared": lambda: random_model(100, 30, shared=True, spread=6),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("has_loss", [False, True])
@pytest.mark.parametrize("has_outliers", [False, True])
def test_the_shortcut_gives_any_rules_dense_decisions(name, has_loss, has_outliers):
    model = MODELS[name]()
    rule = fb.Rule(
        model,
        uneven_loss(len(model.classes)) if has_loss else None,
        outlier_level=0.005 if has_outliers else None,
        nodata=-9999,
    )
    X = on_borders(rule, draw(model.components, 20_000)[0], 300)
    X[::50, 3] = -9999
    taken = rule._core.route(X)
    if not (model.shared and has_outliers):
        assert taken["screened"] + taken["abandoned"] == len(X)
        assert 100 < taken["redone"] < 1500
    for rows in (X, X.astype(np.float32), np.round(X).astype(np.int16)):
        assert_array_equal(rule.decide_index(rows), dense(rule).decide_index(rows))
