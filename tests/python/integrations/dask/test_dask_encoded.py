"""A model with an encoding decides Dask's raw frames and arrays."""

import dask.array as da
import dask.dataframe as dd
import pytest
from numpy.testing import assert_array_equal

import fastbayes as fb
import fastbayes.dask
from raw_forms import EXPECTED, FORMS, MODEL, NEW, ROWS


@pytest.mark.parametrize("form", [FORMS["pandas"], FORMS["categoricals"]])
def test_dask_predicts_on_raw_frames_and_arrays(form):
    lazy = dd.from_pandas(form(NEW), npartitions=3)
    assert_array_equal(fb.dask.predict(MODEL, lazy, "posteriors").compute(), EXPECTED)
    found = fb.dask.predict(MODEL, da.from_array(ROWS, chunks=(100, 3))).compute()
    assert_array_equal(found, MODEL.predict(NEW))
