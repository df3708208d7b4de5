"""Mixtures, encodings and refinement, on a real cluster of two worker processes."""

import os
import signal
import warnings

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import fastbayes as fb
import fastbayes.dask
import fastbayes.xarray
from fastbayes._dask import in_passes
from samples import clusters, raw_table

# Sorted, so that some blocks lack a class.
X, Y = (values[np.argsort(clusters(6000, 3)[1])] for values in clusters(6000, 3))
NEW, NEW_Y = clusters(4000, 3, seed=1)
FRAME, LABELS = raw_table(12_000, classes=3)
NEW_FRAME, NEW_LABELS = raw_table(4000, classes=3, seed=1)

pytestmark = [
    pytest.mark.usefixtures("client"),
    # A killed worker leaves sockets for the collector.
    pytest.mark.filterwarnings(
        "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
    ),
]


@pytest.fixture
def small_sample(monkeypatch):
    """The passes then go to the workers, as they do for a large table."""
    monkeypatch.setattr(in_passes, "_SAMPLE_ROWS", 1500)
    monkeypatch.setattr(in_passes, "_LEAST_SAMPLED_OF_A_CLASS", 50)


def log_loss(model, rows, y):
    return -model.predict_log_proba(rows)[
        np.arange(len(y)), np.searchsorted(model.classes, y)
    ].mean()


def test_a_table_that_is_its_own_sample_gives_the_fit_in_memory():
    asked = {"encoding": "curves", "components": 2, "refinement": 256, "categorical": ["region"]}
    table = FRAME.assign(y=LABELS, w=np.arange(12_000) % 3 / 2)
    model = fb.dask.fit(dd.from_pandas(table, npartitions=5), "y", sample_weight="w", **asked)
    expected = fb.fit(FRAME, LABELS, sample_weight=table.w, **asked)
    assert (model.levels, model.feature_names) == (expected.levels, expected.feature_names)
    assert_allclose(model.predict_proba(NEW_FRAME), expected.predict_proba(NEW_FRAME), atol=1e-7)
    assert_allclose(model.covariances, expected.covariances, atol=1e-7)


@pytest.mark.slow
@pytest.mark.usefixtures("small_sample")
def test_refinement_by_passes_is_that_of_all_the_rows(options):
    weights = np.where(np.arange(6000) < 1000, 0, np.arange(6000) % 3)
    asked = {"refinement": 1024, "refinement_temperature": 2, "priors": "uniform", **options}
    rows = da.from_array(np.where(weights[:, None] > 0, X, np.nan), (1000, 2))
    model = fb.dask.fit(rows, Y, sample_weight=weights, **asked)
    expected = fb.fit(X, Y, sample_weight=weights, **asked)
    assert_allclose(model.predict_proba(NEW), expected.predict_proba(NEW), atol=1e-8)


@pytest.mark.slow
@pytest.mark.usefixtures("small_sample")
def test_em_starts_from_a_sample_and_ends_where_all_the_rows_lead(options):
    model = fb.dask.fit(da.from_array(X, (1500, 3)), Y, components=2, **options).components
    expected = fb.fit(X, Y, components=2, **options).components
    order, own = np.argsort(expected.means[:, 0]), np.argsort(model.means[:, 0])
    assert_allclose(model.means[own], expected.means[order], atol=1e-6)
    assert_allclose(model.counts[own], expected.counts[order], atol=1e-3)


@pytest.mark.slow
@pytest.mark.usefixtures("small_sample")
def test_levels_gaps_and_moments_are_those_of_all_the_rows():
    rng = np.random.default_rng(0)
    # A level has a dozen rows, of which the sample has one or two.
    shops = rng.integers(1000, size=12_000)
    y = np.where(rng.random(12_000) < 0.9, shops % 2, 1 - shops % 2)
    frame = pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "size": rng.normal(y / 3)})
    frame.loc[11_999, ["shop", "size"]] = "last", np.nan
    asked = {"encoding": "ranks", "shared": True}
    model = fb.dask.fit(dd.from_pandas(frame.assign(y=y), npartitions=60), "y", **asked)
    expected = fb.fit(frame, y, **asked)
    assert model.levels == expected.levels
    assert_allclose(model.encode(frame)[:, 0], expected.encode(frame)[:, 0], atol=1e-9)
    assert_allclose(model.means, expected.means)
    assert_allclose(model.covariances, expected.covariances)
    # Had the rows been encoded with their own labels, the classes would lie further apart.
    assert_allclose(model.encoded.means, expected.encoded.means, atol=0.02)


@pytest.mark.usefixtures("small_sample")
def test_one_gap_outside_the_sample_makes_the_model_take_gaps():
    rows = X.copy()
    rows[4321, 1] = np.nan
    assert (
        fb.dask.fit(da.from_array(rows, 2000), Y, encoding="linear").predict([0, np.nan, 0])
        == "even"
    )
    with pytest.raises(ValueError, match="in block 2, X has NaN at row 321"):
        fb.dask.fit(da.from_array(rows, 2000), Y, components=2)


@pytest.mark.slow
@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("rare", [7.0, -7.0, np.nan])
def test_a_column_that_tells_something_only_outside_the_sample_is_kept(rare, monkeypatch):
    monkeypatch.setattr(in_passes, "_SAMPLE_ROWS", 100)
    rows = np.c_[X, np.zeros(6000)]
    rows[1000:1008, 3] = rare
    with warnings.catch_warnings(action="ignore", category=fb.FitWarning):
        model = fb.dask.fit(da.from_array(rows, 2000), Y, encoding="ranks", shared=True)
        expected = fb.fit(rows, Y, encoding="ranks", shared=True)
    assert model.encoded.feature_names == expected.encoded.feature_names
    assert_allclose(model.predict_proba(rows[1000]), expected.predict_proba(rows[1000]), atol=0.03)


@pytest.mark.slow
@pytest.mark.usefixtures("small_sample")
def test_tuned_on_a_sample_and_fitted_on_everything():
    tuned = fb.tune(FRAME[:800], LABELS[:800], components=2, refinement=256)
    lazy = dd.from_pandas(FRAME.assign(y=LABELS), npartitions=3)
    model = fb.dask.fit(lazy.drop(columns="y"), lazy.y, **tuned.options)
    expected = fb.fit(FRAME, LABELS, **tuned.options)
    assert (model.encoding, model.refinement) == (tuned.model.encoding, 256)
    assert_allclose(model.means, expected.means)
    losses = [log_loss(each, NEW_FRAME, NEW_LABELS) for each in (model, expected, tuned.model)]
    assert losses[0] == pytest.approx(losses[1], rel=0.02)
    assert losses[0] < losses[2]


@pytest.mark.slow
@pytest.mark.usefixtures("small_sample")
def test_a_cube_with_nodata_and_unlabelled_pixels():
    values = X.T.reshape(3, 60, 100).copy()
    values[1, ::7, ::3] = -9999
    cube = xr.DataArray(
        values, {"band": ["red", "green", "blue"]}, ("band", "y", "x"), attrs={"_FillValue": -9999}
    )
    labels = xr.DataArray(
        np.where(np.arange(6000) < 1500, 0, 1 + (Y == "odd")).reshape(60, 100), dims=("y", "x")
    )
    asked = {"encoding": "linear", "refinement": 1024, "ignore_label": 0}
    model = fb.xarray.fit(cube.chunk(y=15), labels.chunk(y=15), **asked)
    expected = fb.xarray.fit(cube, labels, **asked)
    assert model.feature_names == ("red", "green", "blue")
    assert_allclose(model.means, expected.means)
    assert_allclose(model.predict_proba(NEW), expected.predict_proba(NEW), atol=0.02)


def test_text_is_judged_over_all_the_blocks():
    frame = pd.DataFrame({"code": [f"c{row}" for row in range(400)], "y": np.arange(400) % 2})
    with pytest.raises(ValueError, match="'code' is nearly all distinct"):
        fb.dask.fit(dd.from_pandas(frame, npartitions=40), "y", encoding="ranks")
    with pytest.raises(TypeError, match=r"in block 0.*encoding"):
        fb.dask.fit(dd.from_pandas(frame, npartitions=1), "y", refinement=4)
    with pytest.raises(TypeError, match="on Dask takes no groups"):
        fb.dask.fit(dd.from_pandas(frame, npartitions=1), "y", encoding="ranks", groups="code")


@pytest.mark.slow
@pytest.mark.usefixtures("small_sample")
def test_a_worker_that_is_lost_in_a_late_pass(client, tmp_path):
    def die_at_the_ninth_reading(block, block_id=None):
        if block_id == (2, 0):
            with (tmp_path / "readings").open("a") as readings:
                readings.write("x")
            if (tmp_path / "readings").stat().st_size == 9:
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    rows = da.from_array(X, (1000, 3))
    asked = {"encoding": "ranks", "components": 2, "refinement": 256}
    before = set(client.run(os.getpid).values())
    model = fb.dask.fit(rows.map_blocks(die_at_the_ninth_reading, meta=X[:0]), Y, **asked)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before
    with dask.config.set(scheduler="sync"):
        assert model.__getstate__() == fb.dask.fit(rows, Y, **asked).__getstate__()


@pytest.mark.slow
def test_rows_that_are_larger_than_the_workers_memory(client):
    def block_of(number):
        rng = np.random.default_rng(number)
        rows = np.tile(rng.normal(size=(2500, 16)), (100, 1))
        # Clusters that differ in every feature are found whatever sample starts EM.
        return rows + 5 * (np.arange(250_000) % 4)[:, None]

    blocks = [da.from_delayed(dask.delayed(block_of)(n), (250_000, 16), float) for n in range(70)]
    rows = da.concatenate(blocks)
    workers = client.scheduler_info()["workers"].values()
    assert rows.nbytes > sum(worker["memory_limit"] for worker in workers)
    before = client.run(os.getpid)
    y = da.arange(len(rows), chunks=250_000) % 2
    model = fb.dask.fit(rows, y, covariance_type="diag", components=2, refinement=1e12)
    assert client.run(os.getpid) == before
    assert model.counts.tolist() == pytest.approx([8_750_000] * 2)
    assert_allclose(np.sort(model.components.means[:, 0]), [0, 5, 10, 15], atol=0.02)
