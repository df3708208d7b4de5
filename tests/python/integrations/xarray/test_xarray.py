"""Fitting and deciding on xarray's cubes, with their bands, grids and declared nodata."""

import json

import dask
import numpy as np
import pytest
import rioxarray
import xarray as xr
from affine import Affine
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


@pytest.mark.slow
@eager_and_lazy
def test_fit_matches_dimensions_by_name(held):
    for cube in (CUBE, CUBE.transpose("x", "band", "y"), CUBE.to_dataset("band")):
        model = fb.xarray.fit(held(cube), held(LABELS).T, ignore_label=0)
        assert model.feature_names == tuple(BANDS)
        assert_allclose(model.covariances, MODEL.covariances)
    twice = fb.xarray.fit(held(CUBE.expand_dims(time=2)), LABELS, sample_weight=3 * (LABELS > 0))
    assert_allclose(twice.counts, 6 * MODEL.counts)


@pytest.mark.slow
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


@pytest.mark.slow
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
            result = fb.xarray.predict(rule, cube, output=output)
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


NUMBERED = CUBE.assign_coords(band=[1, 2, 3, 4])
DECIDED = MODEL.predict(X).reshape(30, 40)


@pytest.fixture
def reopened(tmp_path):
    def through_file(raster, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.tif"
        (raster if raster.rio.crs else raster.rio.write_crs(32633)).rio.to_raster(path)
        with rioxarray.open_rasterio(path, **options) as opened:
            return opened.load()

    return through_file


def decided(model, cube):
    return fb.xarray.predict(model, cube, output="label").values


@pytest.mark.slow
@eager_and_lazy
@pytest.mark.parametrize(
    ("dtype", "value", "attrs"),
    [
        ("u2", 0, {"missing_value": 0}),
        ("u2", 0, {"fill_value": 0}),
        ("u2", 0, {"nodata": 0}),
        ("u2", 0, {"nodata": "0"}),
        ("u2", 0, {"nodata": [0]}),
        ("f4", -9999.5, {"_FillValue": "-9999.5"}),
        ("u2", 0, {"_FillValue": np.array([0])}),
        ("u2", 0, {"nodatavals": (0, 0, 0, 0)}),
        ("i2", -2, {"_FillValue": -1, "missing_value": [-3, -2]}),
        ("f4", -3.4e38, {"_FillValue": np.float64(-3.4e38)}),
        ("f8", np.float32(-9999.9), {"_FillValue": -9999.9}),
        ("f4", np.nan, {"_FillValue": np.nan}),
    ],
)
def test_nodata_however_it_is_declared(held, dtype, value, attrs):
    cube = CUBE.astype(dtype).assign_attrs(attrs)
    cube[1, 0, :3] = value
    for nodata in (np.nan, 7):
        rule = fb.Rule(NAMED, nodata=nodata)
        for index in (
            fb.xarray.predict(rule, held(cube)),
            rule.decide_index(cube.transpose(..., "band")),
        ):
            assert np.flatnonzero(np.asarray(index) == 3).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match=r"masked|NaN"):
        fb.xarray.fit(held(cube), LABELS, ignore_label=0)


@pytest.mark.slow
def test_nodata_without_rioxarray(run_python):
    code = """
        import sys
        sys.modules["rioxarray"] = None
        import xarray as xr, fastbayes as fb, fastbayes.xarray
        rule = fb.Rule(fb.Model([[1], [4]], [[1]], shared=True), nodata=-1)
        for name in ("_FillValue", "nodata"):
            cube = xr.DataArray([[[1, 0, 4]]], dims=("band", "y", "x"), attrs={name: 0})
            print(fb.xarray.predict(rule, cube).values.ravel().tolist())
    """
    assert run_python(code).splitlines() == ["[0, 2, 1]"] * 2


def test_a_masked_file_under_a_rule_with_the_files_nodata(reopened):
    scene = NUMBERED.where(NUMBERED.x > 4e5, 0).rio.write_nodata(0)
    index = fb.xarray.predict(fb.Rule(MODEL, nodata=0), reopened(scene, masked=True))
    assert_array_equal(index, np.where(np.arange(40) > 0, DECIDED - 1, 3))


def test_a_comparison_of_labels_keeps_both_classes_and_nan_is_told_the_cure():
    model = fb.xarray.fit(CUBE, (LABELS == 2).assign_attrs(_FillValue=0))
    assert model.counts.tolist() == [np.sum(LABELS.values != 2), np.sum(LABELS.values == 2)]
    with pytest.raises(ValueError, match=r"ignore_label=np\.nan"):
        fb.xarray.fit(CUBE, LABELS.where(LABELS > 0))


def test_packed_values_are_used_as_they_are_with_a_warning(reopened):
    scene = NUMBERED.assign_attrs(scale_factor=1e-4, add_offset=-0.1)
    packed, unpacked = reopened(scene), reopened(scene, mask_and_scale=True)
    with pytest.warns(UserWarning, match="not applied.*mask_and_scale=True"):
        assert_array_equal(decided(MODEL, packed), DECIDED)
    with pytest.warns(UserWarning, match="not applied"):
        assert_allclose(
            fb.fit(packed.transpose(..., "band"), LABELS, ignore_label=0).means, MODEL.means
        )
    with pytest.warns(UserWarning, match="scale was applied.*mask_and_scale=False"):
        decided(MODEL, unpacked)
    model = fb.xarray.fit(unpacked, LABELS, ignore_label=0)
    assert_allclose(model.means, 1e-4 * MODEL.means - 0.1, atol=1e-7)
    assert_array_equal(decided(model, unpacked), DECIDED)


def test_band_numbers_are_places(reopened):
    assert fb.xarray.fit(NUMBERED, LABELS, ignore_label=0).feature_names is None
    picked = NUMBERED.sel(band=[4, 3, 2, 1])
    with pytest.warns(UserWarning, match="numbered 4, 3, 2, 1 were taken in the order"):
        model = fb.xarray.fit(picked, LABELS, ignore_label=0)
    assert_array_equal(decided(model, reopened(picked)), DECIDED)


def test_a_model_of_some_numbered_bands_finds_them_in_the_whole_cube_or_takes_a_file_of_them(
    reopened,
):
    picked = NUMBERED.sel(band=[4, 2])
    model = fb.xarray.fit(picked, LABELS, ignore_label=0)
    for cube in (picked, NUMBERED):
        assert_array_equal(
            decided(model, cube).ravel(), MODEL.marginal([3, 1]).predict(X[:, [3, 1]])
        )
    with pytest.warns(UserWarning, match="numbered 1, 2 were taken in the order"):
        assert_array_equal(decided(model, reopened(picked)), decided(model, picked))


def test_numbers_on_another_dimension_than_band_are_names():
    months = NUMBERED.rename(band="month")
    model = fb.xarray.fit(months, LABELS, "month", ignore_label=0)
    assert_array_equal(fb.xarray.predict(model, months[::-1], "month") + 1, DECIDED)


def test_a_model_that_has_band_numbers_as_its_names():
    def named(names):
        return fb.Model(
            MODEL.means,
            MODEL.covariances,
            priors=MODEL.priors,
            classes=[1, 2, 3],
            feature_names=names,
        )

    assert_array_equal(decided(named(list("1234")), NUMBERED), DECIDED)
    with pytest.warns(UserWarning, match="taken in the order in which they stand"):
        assert_array_equal(decided(named(list("4321")), NUMBERED), DECIDED)


def test_descriptions_follow_the_bands_numbers_with_a_warning_if_those_were_reordered():
    titled = NUMBERED.assign_attrs(long_name=tuple(BANDS))
    some = fb.xarray.fit(titled.sel(band=[3, 1]), LABELS, ignore_label=0)
    assert some.feature_names == ("red", "blue")
    with pytest.warns(UserWarning, match="long_name was read by their numbers"):
        assert_array_equal(decided(NAMED, titled.sel(band=[4, 2, 1, 3])), DECIDED)


@pytest.mark.parametrize(
    "change", [lambda x: x * (1 + 1e-15), lambda x: x.astype("f4"), lambda x: x + 0.01]
)
def test_grids_that_differ_by_rounding_are_the_same(change):
    cube = CUBE.assign_coords(y=CUBE.y + 0.3)
    model = fb.xarray.fit(cube, LABELS.assign_coords(y=change(cube.y)), ignore_label=0)
    assert_array_equal(model.counts, MODEL.counts)


def test_grids_that_differ_by_more_are_refused():
    def placed(raster, left):
        transform = Affine(10, 1, left, 1, -10, 5e6)
        return raster.drop_vars(["x", "y"]).rio.write_crs(32633).rio.write_transform(transform)

    for cube, labels, cause in [
        (CUBE, LABELS.assign_coords(y=LABELS.y + 5), "coordinate 'y'"),
        (CUBE, LABELS[1:], "coordinate 'y'"),
        (CUBE.rio.write_crs(32633), LABELS.rio.write_crs(32634), "CRS"),
        (placed(CUBE, 4e5), placed(LABELS, 4e5 + 5), "transform"),
    ]:
        with pytest.raises(ValueError, match=f"another grid.*{cause} differs"):
            fb.xarray.fit(cube, labels)
    model = fb.xarray.fit(placed(CUBE, 4e5), placed(LABELS, 4e5 + 1e-7), ignore_label=0)
    assert_array_equal(model.counts, MODEL.counts)


def test_dimensions_of_other_names_are_paired_by_position_with_a_warning():
    with pytest.warns(UserWarning, match="paired by position; rename them"):
        model = fb.fit(CUBE.transpose(..., "band"), xr.DataArray(LABELS.values), ignore_label=0)
    assert_array_equal(model.means, MODEL.means)


def test_bounds_and_the_grid_mapping_of_a_netcdf_file_are_no_bands(tmp_path):
    bands = CUBE.astype("i2").to_dataset("band").rio.write_crs(32633, grid_mapping_name="crs")
    bands["x_edges"] = ("x", "side"), np.c_[bands.x - 5, bands.x + 5]
    bands.x.attrs["bounds"] = "x_edges"
    bands.to_netcdf(tmp_path / "bands.nc", engine="scipy")
    opened = xr.load_dataset(tmp_path / "bands.nc", engine="scipy")
    model = fb.xarray.fit(opened, LABELS, ignore_label=0)
    assert model.feature_names == tuple(BANDS)
    assert_array_equal(model.counts, MODEL.counts)
    assert fb.xarray.predict(model, opened).rio.crs == "EPSG:32633"
    assert_array_equal(decided(model, opened[BANDS]), DECIDED)
    # A release took the grid mapping for a feature.
    with pytest.warns(fb.FitWarning, match="'crs' is constant"):
        released = fb.fit(opened[[*BANDS, "crs"]].to_dataframe()[LABELLED], Y[LABELLED] + 1)
    assert_array_equal(decided(released, opened), DECIDED)


@pytest.mark.parametrize("output", ["index", "posteriors"])
def test_the_result_has_the_cubes_crs_and_transform(output):
    transform = Affine(10, 1, 4e5, 1, -10, 5e6)
    bare = CUBE.drop_vars(["x", "y"])
    for cube in (
        bare.assign_attrs(crs="EPSG:32633", transform=tuple(transform)),
        bare.to_dataset("band").assign_attrs(crs="EPSG:32633", transform=tuple(transform)),
        bare.to_dataset("band").rio.write_crs(32633, "crs").rio.write_transform(transform),
    ):
        result = fb.xarray.predict(NAMED, cube, output=output)
        assert (result.rio.crs, result.rio.transform()) == ("EPSG:32633", transform)


@eager_and_lazy
@pytest.mark.parametrize(
    ("classes", "dtype", "spare"),
    [([10, 20, 30], "u1", 254), ([1.0, 2.0, 254.0], "u2", 65534), ([-1, 0, 1], "i1", 126)],
)
def test_codes_are_the_classes_themselves(held, reopened, classes, dtype, spare):
    model = fb.fit(X[LABELLED], np.array(classes)[Y[LABELLED]])
    cube = CUBE.copy().rio.write_nodata(0)
    cube[0, 0, :2] = [0, 60000]
    codes = fb.xarray.predict(
        fb.Rule(model, outlier_distance=50, nodata=0), held(cube), output="code"
    )
    expected = np.r_[spare + 1, spare, np.array(classes)[DECIDED.ravel()[2:] - 1]]
    written = reopened(codes)
    assert json.loads(written.attrs["codes"]) == [["outlier", spare], ["nodata", spare + 1]]
    assert_array_equal(written.values.ravel(), expected.astype(dtype), strict=True)
    assert written.rio.nodata == spare + 1


def test_codes_always_declare_nodata_and_refuse_text():
    assert fb.xarray.predict(NAMED, CUBE, output="code").rio.nodata == 255
    with pytest.raises(ValueError, match="whole numbers, not 'a', 'b', 'c'; use output='index'"):
        fb.xarray.predict(fb.fit(X, np.array(list("abc"))[Y]), CUBE, output="code")


def test_a_cubes_own_posteriors_pass_as_priors_for_float_classes():
    model = fb.xarray.fit(CUBE, LABELS * 10.0, ignore_label=0)
    priors = fb.xarray.predict(model, CUBE, output="posteriors")
    expected = MODEL.predict_index(X, priors=MODEL.predict_proba(X))
    assert_array_equal(fb.xarray.predict(model, CUBE, priors=priors).values.ravel(), expected)


def test_dimensions_of_other_names_are_refused_where_the_features_are_named():
    with pytest.raises(ValueError, match="dimensions 'q', and the rows 'p'"):
        fb.xarray.fit(CUBE.stack(p=("y", "x")), LABELS.stack(q=("x", "y")))


def test_a_masked_dataset_with_a_derived_band(reopened):
    scene = NUMBERED.assign_attrs(scale_factor=1e-4).rio.write_nodata(0)
    bands = reopened(scene, band_as_variable=True, mask_and_scale=True)
    bands["ratio"] = (1e3 * bands.band_1 / bands.band_2).drop_attrs()
    model = fb.xarray.fit(bands, LABELS, ignore_label=0)
    assert_allclose(model.means[:, :4], 1e-4 * MODEL.means, rtol=1e-6)
    assert np.mean(decided(model, bands) == DECIDED) > 0.8


@pytest.mark.slow
def test_one_crs_in_two_spellings_and_attributes_of_free_text():
    for spelling in ("OGC:CRS84", "+proj=longlat +datum=WGS84"):
        labels = LABELS.rio.write_crs(spelling)
        model = fb.xarray.fit(CUBE.rio.write_crs(4326), labels, ignore_label=0)
        assert_array_equal(model.counts, MODEL.counts)
    described = CUBE.assign_attrs(crs="zone 50, north", missing_value="NA", nodata="none")
    assert_array_equal(decided(NAMED, described), DECIDED)


def test_labelled_priors_are_matched_by_label_if_they_have_the_classes():
    def priors(labels):
        return MODEL.with_priors(xr.DataArray([0.2, 0.3, 0.5], {"class": labels})).priors.tolist()

    assert priors([3, 1, 2]) == priors(["3", "1", "2"]) == [0.3, 0.5, 0.2]
    assert priors([0, 1, 2]) == [0.2, 0.3, 0.5]
    with pytest.warns(UserWarning, match="'water', 'crop', 'town'.*taken by position"):
        assert priors(["water", "crop", "town"]) == [0.2, 0.3, 0.5]


def test_a_loss_with_coordinates_is_taken_by_position_with_a_warning():
    costs = xr.DataArray([[5, 6, 7]], {"action": ["go"], "class": [3, 1, 2]})
    with pytest.warns(UserWarning, match="coordinates of the loss.*to_pandas"):
        assert fb.Rule(MODEL, fb.Loss(costs, rows="action")).loss.matrix.tolist() == [[5, 6, 7]]
    rule = fb.Rule(MODEL, fb.Loss(costs.to_pandas(), rows="action"))
    assert (rule.actions.tolist(), rule.loss.matrix.tolist()) == (["go"], [[6, 7, 5]])


def test_a_dataset_whose_scale_was_applied_under_a_model_of_packed_values(reopened):
    scene = NUMBERED.assign_attrs(scale_factor=1e-4)
    with pytest.warns(UserWarning, match="scale was applied"):
        decided(MODEL, reopened(scene, band_as_variable=True, mask_and_scale=True))


def test_other_attributes_may_hold_anything():
    odd = {"parts": [np.zeros((2, 2)), np.zeros((2, 3))], "source": CUBE.to_dataset("band")}
    assert_array_equal(decided(NAMED, CUBE.assign_attrs(odd)), DECIDED)
