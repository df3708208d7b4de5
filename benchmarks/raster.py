"""Times the way from GeoTIFF to GeoTIFF, on a scene larger than its Dask cluster's memory."""

import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
import rioxarray
from distributed import Client, Lock
from rasterio.windows import Window

import fastbayes as fb
import fastbayes.xarray
from beyond import print_cluster_times, small_cluster
from machine import Limits
from workloads import Array

BANDS, CLASSES, TILE, TILES = 12, 6, 512, 20
WINDOWS = [Window(TILE * i, TILE * j, TILE, TILE) for j in range(TILES) for i in range(TILES)]


def _write(path: Path, tile: Array) -> None:
    """Repeats one tile over the whole file, so that the right answer is known."""
    layout = {"width": TILE * TILES, "height": TILE * TILES, "count": len(tile), "nodata": 0}
    layout |= {"tiled": True, "blockxsize": TILE, "blockysize": TILE}
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 4e5, 0, -10, 5e6)}
    with rasterio.open(path, "w", "GTiff", dtype=tile.dtype, **layout, **place) as file:
        for window in WINDOWS:
            file.write(tile, window=window)


def round_trip(_: Limits) -> None:
    rng = np.random.default_rng(0)
    truth = rng.integers(CLASSES, size=(TILE, TILE))
    means = rng.normal(3000, 150, (CLASSES, BANDS))
    pixels = rng.normal(means[truth], 200).astype(np.uint16)
    labels = np.where(rng.random(truth.shape) < 0.05, truth + 1, 0).astype(np.uint8)
    with tempfile.TemporaryDirectory() as name:
        scene, survey, result = (Path(name) / f"{each}.tif" for each in ("scene", "survey", "map"))
        _write(scene, np.moveaxis(pixels, -1, 0))
        _write(survey, labels[None])
        size = scene.stat().st_size
        with small_cluster() as cluster, Client(cluster):
            cube, known = (
                rioxarray.open_rasterio(
                    path, chunks={"band": -1, "y": TILE, "x": 2 * TILE}, lock=False
                )
                for path in (scene, survey)
            )
            times = [time.perf_counter()]
            model = fb.xarray.fit(cube, known)
            times.append(time.perf_counter())
            index = fb.xarray.predict(fb.Rule(model, nodata=0), cube)
            index.rio.to_raster(result, tiled=True, lock=Lock("map"))
            times.append(time.perf_counter())
            cube.data.max().compute()
            times.append(time.perf_counter())
        local = fb.fit(pixels, labels, ignore_label=0)
        np.testing.assert_allclose(model.covariances, local.covariances, atol=1e-6)
        expected = model.predict_index(pixels)
        with rasterio.open(result) as file:
            assert file.crs == "EPSG:32633"
            assert all(np.array_equal(file.read(1, window=each), expected) for each in WINDOWS)
    print_cluster_times("xarray on a GeoTIFF", size, "`predict` and writing", times)
