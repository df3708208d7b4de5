"""Fitting and deciding on Dask's arrays and frames, on a real cluster of two worker processes."""

import os
import signal
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dask.callbacks import Callback
from distributed.protocol import deserialize, serialize
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import fastbayes.dask
import fastbayes.xarray
from fastbayes.sklearn import GaussianBayesClassifier
from samples import dataset

# Sorted, so that most blocks lack most classes.
X, INDEX = (values[np.argsort(dataset(6000)[1])] for values in dataset(6000))
Y = np.array(["a", "b", "中"])[INDEX]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(Y))
FRAME = pd.DataFrame(X, columns=list("wxyz")).assign(label=Y, weight=WEIGHTS)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("client"),
    # A killed worker leaves sockets for the collector.
    pytest.mark.filterwarnings(
        "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
    ),
]


def assert_same_model(model, expected):
    assert model.classes.tolist() == expected.classes.tolist()
    for name in ("counts", "means", "covariances"):
        assert_allclose(getattr(model, name), getattr(expected, name), rtol=1e-11)


def test_arrays(options):
    settings = {"pooling": 0.2, "shrinkage": "auto", **options}
    rows = da.from_array(X, chunks=(300, 3))
    model = fb.dask.fit(rows, da.from_array(Y, chunks=1700), sample_weight=WEIGHTS, **settings)
    assert_same_model(model, fb.fit(X, Y, sample_weight=WEIGHTS, **settings))
    assert_array_equal(fb.dask.predict(model, rows).compute(), model.predict(X), strict=True)


def test_frames_with_empty_partitions():
    frame = dd.from_pandas(FRAME, npartitions=12)
    frame, local = frame[frame.label != "b"], FRAME[FRAME.label != "b"]
    expected = fb.fit(local[list("wxyz")], local.label, sample_weight=local.weight)
    model = fb.dask.fit(frame, "label", sample_weight="weight")
    assert model.feature_names == tuple("wxyz")
    assert_same_model(model, expected)
    assert_same_model(
        fb.dask.fit(frame[list("wxyz")], frame.label, sample_weight=frame.weight), expected
    )
    rule = fb.Rule(model, fb.Loss.zero_one(model.classes, 0.2))
    decisions = fb.dask.predict(rule, frame[list("zyxw")]).compute()
    assert decisions.to_dict() == dict(zip(local.index, rule.decide(local), strict=True))


def test_an_image_is_decided_lazily():
    cube = da.from_array(X.reshape(60, 100, 4), chunks=(30, 40, 1))
    model = fb.dask.fit(cube, INDEX.reshape(60, 100))
    assert_same_model(model, fb.fit(X, INDEX))
    spoiled = da.concatenate([cube, cube * np.nan])
    decisions = fb.dask.predict(model, spoiled)
    assert_array_equal(decisions[:60].compute(), model.predict(X).reshape(60, 100))
    with pytest.raises(ValueError, match="NaN"):
        decisions.compute()


def test_errors():
    rows = da.from_array(np.where(np.arange(6000)[:, None] == 1205, np.nan, X), chunks=(600, 4))
    with pytest.raises(ValueError, match="in block 2, X has NaN at row 5"):
        fb.dask.fit(rows, Y)
    with pytest.raises(ValueError, match="5999 labels"):
        fb.dask.fit(rows, Y[1:])
    with pytest.raises(ValueError, match="3 features"):
        fb.dask.predict(fb.fit(X, Y), rows[:, :3])
    with pytest.raises(TypeError, match="Dask array or frame"):
        fb.dask.fit(X, Y)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads through /proc")
def test_workers_do_not_oversubscribe(client):
    def native_threads():
        import threading

        return len(os.listdir("/proc/self/task")) - threading.active_count()

    def allow_many_threads(block):
        import threadpoolctl

        import fastbayes  # noqa: F401

        threadpoolctl.threadpool_limits(8, "openmp")
        return block

    def work(**threads):
        rows = (
            da.random.default_rng(0)
            .normal(size=(400_000, 16), chunks=(50_000, 16))
            .map_blocks(allow_many_threads, dtype=float, meta=np.empty((0, 0)))
        )
        model = fb.dask.fit(rows, np.arange(400_000) % 3, **threads)
        fb.dask.predict(model, rows, **threads).compute()

    before = sum(client.run(native_threads).values())
    work()
    assert sum(client.run(native_threads).values()) <= before
    work(threads=None)
    assert (sum(client.run(native_threads).values()) > before) == fb._core.config()["openmp"]


def test_a_worker_killed_midway(client, tmp_path):
    marker = tmp_path / "killed"

    def die_once(block, block_id=None):
        if block_id == (11, 0) and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    rows = da.from_array(X, chunks=(250, 4)).map_blocks(die_once, meta=X[:0])
    assert_same_model(fb.dask.fit(rows, Y), fb.fit(X, Y))
    assert marker.exists()
    client.wait_for_workers(2)


def test_rows_keep_their_labels_through_a_shuffle_and_parquet(tmp_path):
    expected, features = fb.fit(X, Y), list("wxyz")
    shuffled = dd.from_pandas(FRAME, npartitions=12).shuffle("w", shuffle_method="disk")
    with dask.config.set(scheduler="sync"):
        assert_same_model(fb.dask.fit(shuffled[features], shuffled.label), expected)
    dd.from_pandas(FRAME, npartitions=12).to_parquet(tmp_path)
    stored = dd.read_parquet(tmp_path)
    model = fb.dask.fit(stored[features], stored.label)
    assert_same_model(model, expected)
    assert (fb.dask.predict(model, stored[features]) == stored.label).mean().compute() == np.mean(
        expected.predict(X) == Y
    )


def test_masks_and_missing_labels_are_not_lost():
    rows = da.from_array(X, chunks=1000)
    with pytest.raises(ValueError, match="label of row 5999 is missing"):
        fb.dask.fit(rows, [*Y[:-1].tolist(), np.nan])
    for fit in (fb.fit, fb.dask.fit):
        with pytest.raises(ValueError, match="masked"):
            fit(da.ma.masked_greater(rows, 3), Y)
        with pytest.raises(ValueError, match="masked"):
            fit(rows, da.ma.masked_equal(da.from_array(INDEX), 2))


def repeating_index():
    """As from several CSV files, each of which numbers its rows from 0."""
    parts = [FRAME.iloc[first::6].sample(frac=1, random_state=first) for first in range(6)]
    return dd.from_map(lambda part: parts[part].reset_index(drop=True), range(6))


def assert_fits_the_frame(rows, labels, weights):
    expected = [np.average(X[k == INDEX], 0, WEIGHTS[k == INDEX]) for k in range(3)]
    assert_allclose(fb.dask.fit(rows, labels, sample_weight=weights).means, expected)


@pytest.mark.parametrize("weights_alone", [False, True])
def test_persisted_series_keep_their_rows_though_the_index_repeats(tmp_path, weights_alone):
    repeating_index().to_csv(tmp_path / "*.csv", index=False)
    frame = dd.read_csv(tmp_path / "*.csv")
    rows, labels, weights = dask.persist(frame[list("wxyz")], frame.label, frame.weight)
    if weights_alone:
        rows, labels = frame.drop(columns="weight").persist(), "label"
    with pytest.warns(fb.FitWarning, match="paired row by row"):
        assert_fits_the_frame(rows, labels, weights)


def test_series_read_apart_keep_their_rows_though_the_index_repeats(tmp_path):
    repeating_index().to_parquet(tmp_path, write_index=False)
    rows, rest = (dd.read_parquet(tmp_path, columns=each) for each in (list("wxyz"), ["label"]))
    assert_fits_the_frame(rows, rest.label, dd.read_parquet(tmp_path).weight)


def test_series_cut_otherwise_are_paired_by_a_unique_index():
    rows = dd.from_pandas(FRAME[list("wxyz")], 4).clear_divisions()
    mixed = dd.from_pandas(FRAME.sample(frac=1, random_state=0), 4, sort=False)
    assert_fits_the_frame(rows, mixed.label, mixed.repartition(npartitions=3).weight)


def test_series_that_cannot_be_paired_are_refused():
    frame = repeating_index()
    shuffled = frame.assign(key=frame.w > 1).astype({"key": int}).set_index("key").persist()
    for rows, labels in [
        (frame[["w"]].persist(), frame.label.repartition(npartitions=2).persist()),
        (shuffled[["w"]].persist(), shuffled.label.persist()),
    ]:
        with pytest.raises(ValueError, match=r"index repeats.*pass the column's name"):
            fb.dask.fit(rows, labels)


def test_a_mixture_is_decided_lazily():
    model, rows = (
        fb.fit(X, Y, components=3).with_calibration(2, [1, 0, 0]),
        da.from_array(X, (1000, 4)),
    )
    assert_array_equal(fb.dask.predict(model, rows).compute(), model.predict(X))


def test_indices_posteriors_and_text_that_parquet_takes(tmp_path):
    rows, y = dataset(500)
    frame = pd.DataFrame(rows).add_prefix("x")
    model = fb.fit(frame, np.array(list("abc"))[y])
    table = dd.from_pandas(frame, npartitions=3)
    for lazy in (da.from_array(rows, (120, 3)), table):
        assert_array_equal(
            fb.dask.predict(model, lazy, output="index").compute(), model.predict_index(rows)
        )
        assert_allclose(
            fb.dask.predict(model, lazy, output="posteriors").compute(), model.predict_proba(rows)
        )
    fb.dask.predict(model, table, "posteriors").assign(
        label=fb.dask.predict(model, table)
    ).to_parquet(tmp_path)
    written = pd.read_parquet(tmp_path)
    assert list(written.columns) == ["a", "b", "c", "label"]
    assert list(written["label"]) == list(model.predict(rows))


def merged(kind):
    frame = dd.from_pandas(FRAME.assign(code=INDEX, key=np.arange(6000) % 5), npartitions=6)
    if kind == "sort":
        return frame.sort_values("key")
    lookup = dd.from_pandas(pd.DataFrame({"key": range(5), "other": range(5)}), npartitions=3)
    if kind == "merge of one partition":
        return lookup.merge(frame.shuffle("key").repartition(npartitions=1), on="key")
    return frame.merge(lookup, on="key", broadcast=False)


AS_ARRAYS = {
    "values": lambda part: part.values,
    "known sizes": lambda part: part.to_dask_array(lengths=True),
    "persisted": lambda part: part.values.persist(),
}


@pytest.mark.parametrize("kind", ["merge", "merge of one partition", "sort"])
@pytest.mark.parametrize("form", AS_ARRAYS)
def test_arrays_that_may_each_run_their_own_shuffle_are_warned_of(kind, form):
    frame, as_array = merged(kind), AS_ARRAYS[form]
    rows, labels = frame[["w"]], frame.code
    for pair in [
        (as_array(rows), as_array(labels)),
        (as_array(rows), labels),
        (rows, as_array(labels)),
    ]:
        with pytest.warns(fb.FitWarning, match="own shuffle, merge or sort"):
            fb.dask.fit(*pair)
    for fit in (fb.fit, GaussianBayesClassifier().fit):
        for pair in [(as_array(rows), as_array(labels)), (rows.compute(), labels)]:
            with pytest.warns(fb.FitWarning, match="own shuffle, merge or sort"):
                fit(*pair)


@pytest.mark.parametrize("kind", ["merge", "sort"])
@pytest.mark.parametrize("scheduler", [None, "threads"])
def test_what_comes_from_one_shuffle_is_paired_without_a_warning(kind, scheduler):
    expected = [X[k == INDEX, 0].mean() for k in range(3)]
    local = {"scheduler": scheduler, "dataframe.shuffle.method": "disk"} if scheduler else {}
    with dask.config.set(local):
        frame = merged(kind)
        both = frame[["w", "code"]].values
        for pair in [(frame[["w"]], frame.code), (both[:, :1], both[:, 1])]:
            assert_allclose(fb.dask.fit(*pair).means.ravel(), expected)


@pytest.mark.parametrize("form", ["values", "known sizes"])
def test_arrays_of_a_frame_that_was_never_shuffled_draw_no_warning(form):
    frame = dd.from_pandas(FRAME.assign(code=INDEX), npartitions=6)
    model = fb.dask.fit(AS_ARRAYS[form](frame[list("wxyz")]), AS_ARRAYS[form](frame.code))
    assert_same_model(model, fb.fit(X, INDEX))


def test_a_column_may_have_a_number_as_its_name():
    frame = dd.from_pandas(pd.DataFrame(np.c_[X, INDEX, WEIGHTS]), npartitions=3)
    expected = fb.fit(X, INDEX, sample_weight=WEIGHTS)
    assert_same_model(fb.dask.fit(frame, 4, sample_weight=5), expected)


def test_the_same_decisions_have_the_same_keys():
    rows = da.from_array(X, chunks=(1000, 4))
    models = fb.fit(X, Y), fb.fit(X, Y), fb.fit(X, Y, shared=True)
    first, again, other = (fb.dask.predict(model, rows).name for model in models)
    assert first == again != other


def test_steps_that_leave_the_rows_in_place_draw_no_warning():
    expected = fb.fit(X - X.mean(axis=0), INDEX)
    frame = repeating_index()
    rows = frame[list("wxyz")]
    assert_allclose(fb.dask.fit(rows - rows.mean(), frame.label).means, expected.means)
    whole, labels = da.from_array(X, chunks=(1000, 4)), da.from_array(INDEX, chunks=1000)
    kept = labels >= 0
    assert_allclose(
        fb.dask.fit((whole - whole.mean(axis=0))[kept], labels[kept]).means, expected.means
    )


def test_arrays_built_from_the_delayed_partitions_of_a_shuffle_are_warned_of():
    def as_array(part, shape):
        blocks = [da.from_delayed(each.values, shape, float) for each in part.to_delayed()]
        return da.concatenate(blocks, allow_unknown_chunksizes=True)

    frame = merged("merge")
    with pytest.warns(fb.FitWarning, match="own shuffle, merge or sort"):
        fb.dask.fit(as_array(frame[["w"]], (np.nan, 1)), as_array(frame.code, (np.nan,)))


def test_arrays_mapped_from_a_shuffle_that_was_persisted_twice_are_warned_of():
    frame = merged("merge")
    parts = [part.persist() for part in (frame[["w"]], frame.code)]
    with pytest.warns(fb.FitWarning, match="own shuffle, merge or sort"):
        fb.dask.fit(*(part.map_partitions(np.asarray) for part in parts))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16, np.float16])
def test_every_masked_chunk_of_a_cube_can_be_sent_to_another_worker(dtype):
    values = np.clip(50 + 5 * X, 1, 100).astype(dtype)
    cube = xr.DataArray(values, dims=("x", "band"), attrs={"_FillValue": 0}).chunk(band=2, x=2500)
    received = []

    def send(key, result, *_):
        if np.ma.isMaskedArray(result):
            received.append(deserialize(*serialize(result)))

    # A cluster moves a chunk only now and then, so here every one is sent.
    unfused = dask.config.set({"scheduler": "sync", "optimization.fuse.active": False})
    with unfused, Callback(posttask=send):
        model = fb.xarray.fit(cube, xr.DataArray(INDEX, dims="x"))
        fb.xarray.predict(fb.Rule(model, nodata=np.nan), cube).compute()
    assert {chunk.dtype for chunk in received} == {np.dtype(dtype)}
