"""A dict is one row, whose features are found by name. A list of dicts is rows."""

from collections import OrderedDict, defaultdict, deque
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastbayes as fb
from samples import random_model

MODEL = random_model(3, 3, feature_names=["age", "income", "debt"])
RECORD = {"debt": 0.5, "name": "Ada", "age": 2, "income": -1.25}
ROW = np.array([2, -1.25, 0.5])


@pytest.mark.parametrize("kind", [dict, OrderedDict, MappingProxyType])
@pytest.mark.parametrize("number", [float, np.float32, np.float16, Decimal])
def test_a_record_is_its_row(kind, number):
    record = kind({**RECORD, "debt": number(0.5)})
    assert_array_equal(MODEL.log_density(record), MODEL.log_density(ROW), strict=True)
    other = kind({"income": 1, "debt": 2, "age": 3})
    assert_array_equal(MODEL.log_density([record, other]), MODEL.log_density([ROW, [3, 1, 2]]))


def test_none_is_a_missing_value():
    record = {**RECORD, "income": None}
    rule = fb.Rule(MODEL, missing="marginalize")
    assert_array_equal(rule.posteriors(record), rule.posteriors([2, np.nan, 0.5]))
    with pytest.raises(ValueError, match="NaN at row 0, column 'income'"):
        MODEL.predict(record)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ({"age": 1, "Income": 2, "debt": 3}, ValueError, "X lacks the key 'income'"),
        (defaultdict(float, age=1, debt=3), ValueError, "X lacks the key 'income'"),
        ({0: 1, 1: 2, 2: 3}, ValueError, "lacks the keys 'age'"),
        ([RECORD, {"age": 1}], ValueError, "row 1 of X lacks the keys 'income', 'debt'"),
        ([RECORD, [1, 2, 3]], TypeError, "row 1 of X is a list"),
        ({**RECORD, "age": "2"}, TypeError, "the text '2' at row 0, column 'age'"),
        ({**RECORD, "age": 10**400}, ValueError, "infinity at row 0, column 'age'"),
        ({"age": [1], "income": [2], "debt": [3]}, TypeError, "for a dict of columns"),
        (pd.DataFrame([RECORD]).to_dict(), TypeError, "for a dict of columns"),
        ({}, ValueError, "; it has none"),
    ],
)
def test_bad_records(X, error, message):
    with pytest.raises(error, match=message):
        fb.Rule(MODEL, missing="marginalize").decide(X)


def test_a_model_without_names_takes_no_record():
    with pytest.raises(TypeError, match="a model with feature names"):
        random_model(3, 3).predict({"age": 1, "income": 2, "debt": 3})


def test_records_in_analysis():
    records, y = [RECORD, {**RECORD, "age": -3}], [0, 1]
    assert fb.evaluate(MODEL, records, y).risk == np.mean(MODEL.predict(records) != y)
    assert MODEL.boundary(0, 1)(RECORD) == MODEL.boundary(0, 1)(ROW)


@pytest.mark.parametrize("extra", [{}, {3: 0.5}])
def test_priors_are_not_records(extra):
    with pytest.raises(TypeError, match="priors is made of dicts"):
        MODEL.predict([RECORD], priors=[{0: 0.2, 1: 0.3, 2: 0.5, **extra}])


@pytest.mark.parametrize("container", [pd.Series, np.array, deque])
def test_a_column_of_records(container):
    records = [RECORD, {**RECORD, "age": -3}]
    assert_array_equal(
        MODEL.log_density(container(records)), MODEL.log_density([ROW, [-3, -1.25, 0.5]])
    )


@pytest.mark.parametrize("unit", ["D", "ns"])
@pytest.mark.parametrize("kind", [np.datetime64, np.timedelta64])
def test_dates_and_durations_are_not_numbers(kind, unit):
    value = kind(3, unit)
    for X in ({**RECORD, "age": value}, np.array([[value, 1, 0.5]], object)):
        with pytest.raises(TypeError, match=r"64\(.* at row 0, column .* must be real numbers"):
            MODEL.predict(X)
