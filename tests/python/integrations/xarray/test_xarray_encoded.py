"""A model with an encoding takes cubes with gaps, categories and text."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import fastbayes as fb
import fastbayes.xarray
from raw_forms import EXPECTED, MODEL, NEW, ROWS, X, Y
from samples import as_numbers


@pytest.mark.parametrize("chunks", [None, {"y": 7}])
def test_xarray_takes_gaps_and_categories(chunks):
    def cube_of(rows):
        pixels = np.nan_to_num(rows, nan=-9999).T.reshape(8, 20, -1)
        return xr.DataArray(
            pixels, {"band": list(X)}, ("band", "y", "x"), attrs={"_FillValue": -9999}
        )

    cube = cube_of(ROWS) if chunks is None else cube_of(ROWS).chunk(chunks)
    found = fb.xarray.predict(MODEL, cube, output="posteriors")
    assert_array_equal(found.values.reshape(2, -1).T, EXPECTED)
    labels = xr.DataArray(Y.reshape(20, -1), dims=("y", "x"))
    named = ["job", "home", "phone", "region"]
    model = fb.xarray.fit(
        cube_of(as_numbers(X, MODEL)), labels, encoding="curves", categorical=named
    )
    assert_array_equal(model.predict_proba(ROWS), EXPECTED)


def test_xarray_matches_a_variable_of_text():
    cube = xr.Dataset({name: ("x", NEW[name].to_numpy()) for name in NEW})
    assert_array_equal(fb.xarray.predict(MODEL, cube, output="label"), MODEL.predict(NEW))
