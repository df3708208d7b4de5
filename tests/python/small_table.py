"""A small table whose values every container holds exactly, with its fits and a CSV reader."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastbayes as fb
from samples import dataset

X, Y = dataset(120, classes=2, d=3)
X = np.round(X * 8) / 8
FRAME = pd.DataFrame(X, columns=list("abc"))
NAMED, PLAIN = fb.fit(FRAME, Y), fb.fit(X, Y)
POSTERIORS = PLAIN.predict_proba(X)
libraries = pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])


def read(library, text, **options):
    return library.read_csv(io.BytesIO(text.encode()), **options)
