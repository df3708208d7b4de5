"""Features and classes are matched by their names, however a container or a file spells them."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
from small_table import FRAME, NAMED, PLAIN, POSTERIORS, X, Y, libraries, read


def test_names_are_matched_wherever_they_stand():
    shuffled = FRAME[list("cab")]
    array = xr.DataArray(shuffled.to_numpy(), dims=("row", "band"), coords={"band": list("cab")})
    titled = xr.DataArray(
        X, dims=("row", "band"), coords={"band": [1, 2, 3]}, attrs={"long_name": tuple("abc")}
    )
    tuples = list(shuffled.itertuples())
    for rows in (
        array,
        titled,
        titled.drop_attrs(),
        tuples,
        [row for _, row in shuffled.iterrows()],
    ):
        assert_allclose(NAMED.predict_proba(rows), POSTERIORS)
    for row in (array[5], tuples[5]):
        assert_allclose(NAMED.predict_proba(row), POSTERIORS[5])
    assert fb.fit(array, Y).feature_names == tuple("cab")
    with pytest.raises(ValueError, match=r"transpose\(\.\.\., 'band'\)"):
        NAMED.predict(array[:3].T)
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        NAMED.predict(namedtuple("Row", "a b z")(1, 2, 3))


def test_tuples_whose_names_were_replaced_go_by_position():
    frame = FRAME.rename(columns={"b": "mean b"})
    assert_allclose(fb.fit(frame, Y).predict_proba(list(frame.itertuples(index=False))), POSTERIORS)


@libraries
def test_column_numbers_that_came_back_as_text(library):
    frame = read(library, pd.DataFrame(X).to_csv(index=False))
    assert_allclose(PLAIN.predict_proba(frame), POSTERIORS)
    with pytest.raises(ValueError, match="out of order"):
        PLAIN.predict(frame[["2", "0", "1"]])


def test_labelled_arrays_that_a_release_took_by_position():
    def banded(bands):
        return xr.DataArray(X, dims=("row", "band"), coords={"band": bands})

    waves = np.array([450, 550.1, 650])
    assert_allclose(fb.fit(banded(waves), Y).predict_proba(banded(waves.astype("f"))), POSTERIORS)
    assert_allclose(fb.fit(banded([1, 2, 3]), Y).predict_proba(FRAME), POSTERIORS)
    with pytest.warns(UserWarning, match="taken by position"):
        assert_allclose(NAMED.predict_proba(banded(list("xyz"))), POSTERIORS)


@libraries
def test_features_that_are_numbers_from_one_do_not_silently_take_other_names(library):
    numbered = fb.fit(pd.DataFrame(X, columns=["1", "2", "3"]), Y)
    for model, rows in [
        (numbered, read(library, FRAME.to_csv(index=False))),
        (NAMED, pd.DataFrame(X, columns=[1, 2, 3])),
    ]:
        with pytest.warns(UserWarning, match="taken by position.*pass a plain array"):
            assert_allclose(model.predict_proba(rows), POSTERIORS)


@pytest.mark.parametrize(
    ("classes", "typed"),
    [
        ([0, 1], ["0", "1.0"]),
        ([10.0, 20.0], ["10", "20"]),
        ([False, True], ["FALSE", "TRUE"]),
        (["caf\u00e9", "tea"], ["Cafe\u0301", " tea"]),
    ],
)
def test_all_that_is_given_by_class_takes_the_spellings_of_a_loss(classes, typed):
    y = np.array(classes)[Y]
    model, shares = fb.fit(X, y), {typed[1]: 0.8, typed[0]: 0.2}
    odds = POSTERIORS / PLAIN.priors * [0.2, 0.8]
    for posteriors in (
        fb.fit(X, y, priors=shares).predict_proba(X),
        model.with_priors(pd.Series(shares)).predict_proba(X),
        model.predict_proba(X, priors=shares),
        model.predict_proba(X, priors=pd.DataFrame([shares] * len(X))),
    ):
        assert_allclose(posteriors, odds / odds.sum(axis=1, keepdims=True))
    assert_array_equal(model.with_calibration(1, shares).biases, [0.2, 0.8])
    assert_array_equal(fb.Rule(model, fb.Loss({"go": shares})).loss.matrix, [[0.2, 0.8]])
    assert fb.fit(X, y, components={typed[1]: 2}).component_classes.tolist() == [0, 1, 1]
