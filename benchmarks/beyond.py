"""Minimax, and a data set that is larger than its Dask cluster."""

import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import fastbayes as fb
import fastbayes.dask
from machine import Limits
from workloads import SHAPES, draw, training_rows

SHAPE = SHAPES[1]
WORKER_BYTES = 500e6
FILES = 150
FILE_ROWS = 200_000


def small_cluster() -> LocalCluster:
    return LocalCluster(
        # GDAL's cache would else take a twentieth of the machine's memory in each worker.
        env={"GDAL_CACHEMAX": "32"},
        n_workers=2,
        threads_per_worker=1,
        memory_limit=int(WORKER_BYTES),
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def minimax(limits: Limits) -> None:
    model = SHAPE.fit(*training_rows(SHAPE, np.float64))
    print()
    for name, loss in [("zero-one loss", None), ("reject", fb.Loss.zero_one(model.classes, 0.4))]:
        start = time.perf_counter()
        result = fb.minimax(model, loss)
        seconds = time.perf_counter() - start
        fresh = fb.expected_risk(result.rule, seed=1).class_risks.max()
        print(
            f"- `minimax` (d = 16, K = 10, {name}): {seconds:.1f} s, "
            f"gap {result.gap / result.risk:.2%} of the risk {result.risk:.4f}; "
            f"worst case on fresh points {fresh:.4f}."
        )


def larger_than_memory(limits: Limits) -> None:
    X, y = draw(SHAPE, FILE_ROWS, np.float64, seed=2)
    local = fb.Moments()
    with tempfile.TemporaryDirectory() as folder:
        for index in range(FILES):
            frame = pd.DataFrame(X + index / FILES).add_prefix("x")
            local.update(frame, y)
            frame.assign(label=y).to_parquet(
                Path(folder) / f"{index}.parquet", compression=None, use_dictionary=False
            )
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        with small_cluster() as cluster, Client(cluster):
            table = dd.read_parquet(folder)
            times = [time.perf_counter()]
            model = fb.dask.fit(table, "label")
            times.append(time.perf_counter())
            counts = fb.dask.predict(model, table).value_counts().compute()
            times.append(time.perf_counter())
            table.map_partitions(
                lambda part: pd.Series([part.size]), meta=("size", int)
            ).sum().compute()
            times.append(time.perf_counter())
    np.testing.assert_allclose(model.covariances, local.estimate().covariances, atol=1e-12)
    expected = sum(
        np.bincount(model.predict(X + index / FILES), minlength=SHAPE.classes)
        for index in range(FILES)
    )
    np.testing.assert_array_equal(counts.sort_index(), expected)
    fitting, predicting, reading = np.diff(times)
    print(
        f"\nDask, {size / 1e9:.1f} GB of Parquet on two workers of {WORKER_BYTES / 1e9:.1f} GB: "
        f"`fit` {fitting:.1f} s, `predict` {predicting:.1f} s, reading alone {reading:.1f} s."
    )
