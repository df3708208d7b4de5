"""Both exports of rules with amounts and budgets, against the library itself."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastbayes as fb
from policies import FIXED, loss_of, rule_with_amounts
from samples import as_numbers, draw, random_mixture, raw_table

dtypes = pytest.mark.parametrize("dtype", ["float32", "float64"])
TABLE, LABELS = raw_table(400, classes=3)


def decisions(rule, rows):
    def of_row(row):
        try:
            with warnings.catch_warnings(action="ignore"):
                return rule.decide_index(row)
        except ValueError:
            return -1

    return np.array([of_row(row) for row in rows.astype(float)])


def with_odd_amounts(rows, columns, dtype):
    odd = [np.nan, np.inf, -9999, 0, -3, 1e-30, 1e6]
    for at, value in enumerate(np.repeat(odd, len(columns))):
        rows[at, columns[at % len(columns)]] = value
    return rows.astype(dtype)


@pytest.mark.slow
@dtypes
def test_every_structure(exported, structure, dtype):
    model = random_mixture(5, *structure)
    rows = draw(model.components, 300)[0]
    rule = rule_with_amounts(model, outlier_distance=3, nodata=-9999).with_budget(
        "refer", 0.1, rows
    )
    rows = with_odd_amounts(rows, [0, 3], dtype)
    index, _ = exported(rule, rows)
    assert_array_equal(index, decisions(rule, rows))
    assert set(index) == {*range(-1, 6)}


@pytest.mark.slow
@dtypes
@pytest.mark.parametrize("options", [{}, {"nodata": -9999, "outlier_distance": 3}])
def test_an_encoding_leaves_the_amounts_raw(exported, options, dtype):
    model = fb.fit(TABLE, LABELS, encoding="curves", categorical=["region"], shared=True)
    rule = rule_with_amounts(model, "amount", "age", **options).with_budget("refer", 0.1, TABLE)
    rows = with_odd_amounts(as_numbers(TABLE, model), [0, 1], dtype)
    # This row is an outlier too, but lacks its amount.
    rows[0, 3] = 1e4
    index, posteriors = exported(rule, rows)
    assert_array_equal(index, decisions(rule, rows))
    assert index[0] == -1
    assert np.isfinite(posteriors[0]).all()


@pytest.mark.slow
@dtypes
@pytest.mark.parametrize("encoding", [None, "ranks"])
def test_a_budget_holds_on_rows_that_tie(exported, encoding, dtype):
    rows, y = draw(random_mixture(5), 200)
    rule = fb.Rule(fb.fit(rows, y, encoding=encoding), loss_of(FIXED))
    rows = np.repeat(rows[:40], 10, axis=0)
    index, _ = exported(rule.with_budget("refer", 0.09, rows), rows.astype(dtype))
    assert np.sum(index == 2) == 30 < np.sum(rule.decide_index(rows) == 2)


@pytest.mark.slow
@dtypes
def test_faint_classes_decide_and_an_amount_of_0_ties(exported, dtype):
    model = fb.Model([[0, 0], [30, 0], [-30, 0]], np.eye(2), shared=True)
    per_unit = fb.Loss([[0, 2, 0], [0, 0, 1]], rows="action")
    rule = fb.Rule(model, fb.Loss(np.zeros((2, 3)), rows="action"), per_unit={1: per_unit})
    rows = np.array([[1, 2], [-1, 2], [1, -2], [-1, -2], [1, 0], [1, 3e38]], dtype)
    assert exported(rule, rows)[0].tolist() == [1, 0, 0, 1, 0, 1]
