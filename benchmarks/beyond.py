"""Times `minimax`, and a fit to a data set that is larger than its Dask cluster's memory."""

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
from tables import print_table
from workloads import SHAPES, draw, training_rows

SHAPE = SHAPES[1]
WORKER_BYTES = 500e6
FILES = 150
FILE_ROWS = 200_000


def small_cluster() -> LocalCluster:
    return LocalCluster(
        # GDAL's cache would otherwise take a twentieth of the machine's memory in each worker.
        env={"GDAL_CACHEMAX": "32"},
        n_workers=2,
        threads_per_worker=1,
        memory_limit=int(WORKER_BYTES),
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def print_cluster_times(title: str, size: int, predict_column: str, times: list[float]) -> None:
    """`times` has the clock's readings at the start, and after fitting, predicting and reading."""
    header = ["GB of data", "GB for each of two workers", "`fit`", predict_column, "Reading alone"]
    row = [f"{value:.1f}" for value in (size / 1e9, WORKER_BYTES / 1e9, *np.diff(times))]
    print_table(f"{title}, in seconds", header, [row])


def minimax(_: Limits) -> None:
    model = SHAPE.fit(*training_rows(SHAPE, np.float64))
    losses = {"Zero-one": None, "Zero-one with a reject": fb.Loss.zero_one(model.classes, 0.4)}
    rows = []
    for name, loss in losses.items():
        start = time.perf_counter()
        result = fb.minimax(model, loss)
        seconds = time.perf_counter() - start
        fresh = fb.expected_risk(result.rule, seed=1).class_risks.max()
        risks = f"{result.risk:.4f}", f"{result.gap / result.risk:.2%}", f"{fresh:.4f}"
        rows.append([name, f"{seconds:.1f}", *risks])
    print_table(
        "`minimax` with full covariances, d = 16, K = 10",
        ["Loss", "Seconds", "Worst-case risk", "Duality gap over risk", "Risk on fresh points"],
        rows,
    )


def larger_than_memory(_: Limits) -> None:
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
    print_cluster_times("Dask on Parquet files", size, "`predict`", times)
