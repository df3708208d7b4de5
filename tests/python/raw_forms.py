"""A raw table in every form that users hold it in, with a model of it and that model's answers."""

import pandas as pd
import polars as pl
import pyarrow as pa

import fastbayes as fb
import fastbayes.dask
import fastbayes.xarray
from samples import as_numbers, raw_table

X, Y = raw_table()
NEW, NEW_Y = raw_table(400, seed=1)
OPTIONS = {"encoding": "curves", "categorical": ["region"]}
MODEL = fb.fit(X, Y, **OPTIONS)
ROWS = as_numbers(NEW, MODEL)
EXPECTED = MODEL.predict_proba(ROWS)
TEXT = ["job", "home"]


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def shuffled_categoricals(frame):
    """Their codes are in another order than the levels, and some of their values never occur."""
    kinds = {name: ["unused", *frame[name].dropna().unique()[::-1]] for name in TEXT}
    return frame.astype({name: pd.CategoricalDtype(own) for name, own in kinds.items()})


def chunked_dictionaries(frame):
    halves = frame[: len(frame) // 2], frame[len(frame) // 2 :]
    return pa.concat_tables(
        [arrow(shuffled_categoricals(half)) for half in halves], promote_options="permissive"
    )


FORMS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "pandas on Arrow": lambda frame: arrow(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "categoricals": shuffled_categoricals,
    "numeric categoricals": lambda frame: frame.astype({"region": "category", "phone": "category"}),
    "empty text": lambda frame: frame.fillna({"job": ""}),
    "empty numbers": lambda frame: frame.astype({"debt": object}).fillna({"debt": ""}),
    "Polars": pl.from_pandas,
    "Polars categoricals": lambda frame: pl.from_pandas(shuffled_categoricals(frame)),
    "Polars enums": lambda frame: pl.from_pandas(frame).cast(
        {"home": pl.Enum(["x", "rent", "own"])}
    ),
    "Arrow": arrow,
    "Arrow dictionaries": chunked_dictionaries,
    "records": lambda frame: frame.to_dict("records"),
    "records with None": lambda frame: arrow(frame).to_pylist(),
    "named tuples": lambda frame: list(frame.itertuples(index=False)),
}
