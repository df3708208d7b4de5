"""Numbers in tensors, series, decimals and labelled arrays give the results of plain arrays."""

from decimal import Decimal

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
from small_table import FRAME, NAMED, PLAIN, POSTERIORS, X, Y


class Tensor:
    """As much of PyTorch's as matters: NumPy can read neither bfloat16 nor a gradient."""

    def __init__(self, values, size=2, attached=True):
        self.values, self.size, self.attached = np.asarray(values), size, attached

    def detach(self):
        return Tensor(self.values, self.size, False)

    def float(self):
        return Tensor(self.values, 4, self.attached)

    def is_floating_point(self):
        return True

    def element_size(self):
        return self.size

    def tolist(self):
        return self.values.tolist()

    def __float__(self):
        return float(self.values)

    def __array__(self, dtype=None, copy=None):
        if self.attached or self.size < 4:
            raise TypeError("unsupported")
        return self.values


HOLDERS = {
    "objects": lambda: FRAME.astype(object),
    "decimals": lambda: FRAME.map(Decimal),
    "Arrow decimals": lambda: pa.table(FRAME.map(Decimal)),
    "sparse": lambda: FRAME.astype(pd.SparseDtype(float, 0)),
    "big-endian": lambda: pd.DataFrame({name: FRAME[name].to_numpy(">f8") for name in "abc"}),
    "bfloat16": lambda: X.astype(ml_dtypes.bfloat16),
    "tensor": lambda: Tensor(X),
    "scalar tensors": lambda: [list(map(Tensor, row)) for row in X],
    "pandas vectors": lambda: pd.Series(list(X), index=np.arange(len(X))[::-1]),
    "Polars vectors": lambda: pl.Series(X.tolist()),
    "Arrow vectors": lambda: pa.array(X.tolist()),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_numbers_in_any_holder(holder):
    rows = HOLDERS[holder]()
    assert_allclose(fb.fit(rows, Y).covariances, PLAIN.covariances)
    assert_allclose(NAMED.predict_proba(rows), POSTERIORS)
    if isinstance(rows, pd.DataFrame):
        assert_allclose(
            NAMED.marginal(["c", "a"]).predict_proba(rows),
            PLAIN.marginal([2, 0]).predict_proba(X[:, [2, 0]]),
        )


def test_labels_and_weights_as_scalar_tensors():
    model = fb.fit(X, list(map(Tensor, Y)), sample_weight=[Tensor(2.0)] * len(Y))
    assert_array_equal(model.counts, 2 * np.bincount(Y))


def test_large_arrow_integers():
    times = 2**60 + np.arange(len(X)) * 2**30 + 1
    expected = fb.fit(np.c_[times, X[:, 0]], Y).means
    for table in (
        pa.table({"t": times, "a": X[:, 0]}),
        pa.table({"t": times, "a": X[:, 0]}).to_pandas(types_mapper=pd.ArrowDtype),
    ):
        assert_allclose(fb.fit(table, Y).means, expected, rtol=1e-14)


def test_labels_and_priors_follow_the_dimensions_of_a_labelled_array():
    cube = xr.DataArray(X[:100].reshape(10, 10, 3), dims=("y", "x", "band"))
    labels = xr.DataArray(Y[:100].reshape(10, 10), dims=("y", "x"))
    assert_allclose(fb.fit(cube, labels.T).means, fb.fit(X[:100], Y[:100]).means)
    priors = xr.DataArray(np.eye(2)[labels], dims=("y", "x", "class"))
    assert_array_equal(PLAIN.predict(cube, priors=priors.T), labels)
