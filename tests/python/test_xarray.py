import dask
import numpy as np
import pytest
import rioxarray
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import fastbayes as fb
import fastbayes.xarray
from samples import dataset

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")

X, Y = dataset(1200)
X = np.round(1000 + 100 * X).astype(np.uint16)
BANDS = ["blue", "green", "red", "infrared"]
GRID = {"y": 5e6 - 10.0 * np.arange(30), "x": 4e5 + 10.0 * np.arange(40)}
CUBE = xr.DataArray(X.T.reshape(4, 30, 40), {"band": BANDS, **GRID}, ("band", "y", "x"))
LABELLED = np.arange(1200) % 3 == 0
LABELS = xr.DataArray(
    np.where(LABELLED, Y + 1, 0).reshape(30, 40).astype(np.uint8), GRID, ("y", "x")
)
MODEL = fb.fit(X[LABELLED], Y[LABELLED] + 1)
NAMED = fb.xarray.fit(CUBE, LABELS, ignore_label=0)
eager_and_lazy = pytest.mark.parametrize(
    "held", [lambda cube: cube, lambda cube: cube.chunk(x=25, y=7)], ids=["eager", "lazy"]
)


@eager_and_lazy
def test_fit_matches_dimensions_by_name(held):
    for cube in (CUBE, CUBE.transpose("x", "band", "y"), CUBE.to_dataset("band")):
        model = fb.xarray.fit(held(cube), held(LABELS).T, ignore_label=0)
        assert model.feature_names == tuple(BANDS)
        assert_allclose(model.covariances, MODEL.covariances)
    twice = fb.xarray.fit(held(CUBE.expand_dims(time=2)), LABELS, sample_weight=3 * (LABELS > 0))
    assert_allclose(twice.counts, 6 * MODEL.counts)


@eager_and_lazy
def test_predict_matches_bands_by_name_and_keeps_coordinates(held):
    cube = held(CUBE.sel(band=BANDS[::-1]).transpose("x", "band", "y"))
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("it was computed")):
        index, label, posteriors = (
            fb.xarray.predict(NAMED, cube, output=each) for each in ("index", "label", "posteriors")
        )
    assert (index.dims, posteriors.dims) == (("x", "y"), ("x", "class", "y"))
    assert index.dtype == np.uint8
    xr.testing.assert_equal(label.T, LABELS.copy(data=MODEL.predict(X).reshape(30, 40)))
    assert_array_equal(index + 1, label)
    assert_allclose(posteriors.sel({"class": 2}).T.values.ravel(), MODEL.predict_proba(X)[:, 1])


@eager_and_lazy
def test_a_map_of_priors(held):
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 40)
    priors = xr.DataArray(shares, {"x": GRID["x"], "class": [1, 2, 3]}).sel({"class": [3, 1, 2]}).T
    expected = MODEL.predict_index(X.reshape(30, 40, 4), priors=shares)
    assert_array_equal(fb.xarray.predict(NAMED, held(CUBE), priors=priors), expected)


def test_what_does_not_match_is_refused():
    for call, message in [
        (lambda: fb.xarray.fit(CUBE, LABELS.assign_coords(x=GRID["x"] + 10)), "another grid"),
        (lambda: fb.xarray.fit(CUBE, LABELS.rename(x="lon")), "dimensions"),
        (lambda: fb.xarray.predict(NAMED, CUBE, dim="channel"), "no dimension 'channel'"),
        (lambda: fb.xarray.predict(NAMED, CUBE[1:]), "lacks the column 'blue'"),
        (lambda: fb.xarray.predict(NAMED, CUBE, output="class"), "output must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("chunks", [None, {"x": 25, "y": 7}])
@pytest.mark.parametrize("masked", [False, True])
def test_round_trip_of_a_geotiff(tmp_path, chunks, masked):
    scene = CUBE.copy().assign_coords(band=[1, 2, 3, 4]).assign_attrs(long_name=tuple(BANDS))
    scene[2, 0, 1] = 0
    for name, raster in {"scene": scene, "labels": LABELS}.items():
        raster.rio.write_crs(32633).rio.write_nodata(0).rio.to_raster(tmp_path / f"{name}.tif")

    def opened(name):
        return rioxarray.open_rasterio(tmp_path / f"{name}.tif", chunks=chunks, masked=masked)

    with opened("scene") as cube, opened("labels") as labels:
        model = fb.xarray.fit(cube, labels)
        assert model.feature_names == tuple(BANDS)
        assert_allclose(model.covariances, MODEL.covariances)
        with pytest.raises(ValueError, match="nodata"):
            fb.xarray.predict(model, cube).compute()
        rule = fb.Rule(model, nodata=np.nan)
        for output in ("index", "posteriors"):
            result = fb.xarray.predict(rule, cube.sel(band=[4, 2, 1, 3]), output=output)
            result.rio.to_raster(tmp_path / f"{output}.tif")
    expected = MODEL.predict_index(X)
    expected[1] = 3
    with rioxarray.open_rasterio(tmp_path / "index.tif") as written:
        assert_array_equal(written.values.ravel(), expected)
        assert (written.rio.crs, written.rio.nodata) == ("EPSG:32633", 3)
        assert_array_equal(written.x, GRID["x"])
    with rioxarray.open_rasterio(tmp_path / "posteriors.tif") as written:
        assert_allclose(written.values.reshape(3, -1).T[2:], MODEL.predict_proba(X[2:]), atol=1e-4)


@eager_and_lazy
def test_declared_nodata_of_labels_and_weights_is_left_out_beside_the_ignored_label(held):
    labels = LABELS.where((LABELS > 0) | (LABELS.x > 400_200), 255).assign_attrs(_FillValue=255)
    weights = xr.where(LABELS == 3, -1, 2).assign_attrs(_FillValue=-1)
    model = fb.xarray.fit(held(CUBE), held(labels), ignore_label=0, sample_weight=weights)
    assert_array_equal(model.counts, 2 * MODEL.counts[:2])


def test_datasets_as_files_give_them():
    numbered = {
        f"band_{i + 1}": CUBE[3 - i].drop_vars("band").assign_attrs(long_name=BANDS[3 - i])
        for i in range(4)
    }
    for bands in (xr.Dataset(numbered), CUBE.to_dataset(name="band_data")):
        assert_array_equal(fb.xarray.predict(NAMED, bands).values.ravel(), MODEL.predict_index(X))
