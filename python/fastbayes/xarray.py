"""Fitting and deciding on labelled cubes, such as rioxarray's rasters. Needs the extra "xarray".

Bands are matched by name where both the cube and the model have names, and dimensions always are.
A cube's declared nodata value counts as masked.
"""

from __future__ import annotations

import json
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from . import _fit
from ._data import labels as _labels
from ._data import names as _names
from ._data.rows import Rows
from ._errors import missing_extra
from ._model import Model
from ._rule import Rule, as_rule
from ._types import Data, Output

try:
    import xarray as xr
except ModuleNotFoundError as _error:
    raise missing_extra("xarray", "xarray") from _error

__all__ = ["fit", "predict"]


def _as_array(cube: Data, dim: Hashable) -> xr.DataArray:
    if isinstance(cube, xr.Dataset):
        bands = list(cube.data_vars.values())
        cube = bands[0] if len(bands) == 1 and dim in cube.dims else _stacked(cube, dim)
    if not isinstance(cube, xr.DataArray):
        raise TypeError(f"the cube must be a DataArray or a Dataset, not {type(cube).__name__}")
    if dim not in cube.dims:
        raise ValueError(
            f"the cube has no dimension {dim!r}; pass as dim= the one of "
            f"{_labels.spelled(cube.dims)} that holds the features"
        )
    return cube


def _nodata(array: xr.DataArray) -> Any:
    value = array.attrs.get("_FillValue", array.attrs.get("nodata"))
    return None if _labels.is_missing(value) else _labels.plain(value)


def _stacked(bands: xr.Dataset, dim: Hashable) -> xr.DataArray:
    nodata = {_nodata(band) for band in bands.data_vars.values()}
    if len(nodata) > 1:
        raise ValueError("the bands declare different nodata values; open them with masked=True")
    # rioxarray calls the variables band_1 and so on, whatever their names in the file.
    names = [
        band.attrs.get("long_name", name) if re.fullmatch(r"band_\d+", str(name)) else name
        for name, band in bands.data_vars.items()
    ]
    cube = bands.to_dataarray(dim).assign_coords({dim: names})
    return cube.drop_attrs(deep=False).assign_attrs(_FillValue=nodata.pop())


def _is_known(array: xr.DataArray) -> Data:
    """False where it has the nodata value that it declares, or NaN in its place."""
    if (nodata := _nodata(array)) is not None:
        return array != nodata
    return array.notnull() if "_FillValue" in array.encoding | array.attrs else None


def _masked(cube: xr.DataArray) -> Data:
    if (nodata := _nodata(cube)) is None:
        return cube.data
    if cube.chunks is None:
        return np.ma.masked_equal(cube.data, nodata, copy=False)
    return cube.data.map_blocks(np.ma.masked_equal, nodata)


def _on_grid(values: Data, cube: xr.DataArray, name: str, *own: Hashable) -> Data:
    """The data of an array, with the cube's leading dimensions and then its `own`."""
    if not isinstance(values, xr.DataArray):
        raise TypeError(f"{name} must be a DataArray, so that dimensions can be matched by name")
    leading = cube.dims[:-1]
    foreign = [each for each in values.dims if each not in (*leading, *own)]
    # A raster of labels comes with one band.
    if any(values.sizes[each] > 1 for each in foreign):
        raise ValueError(
            f"{name} have the dimensions {_labels.spelled(values.dims)}, but the cube's pixels "
            f"have {_labels.spelled(leading)}"
        )
    values = values.squeeze(foreign, drop=True)
    try:
        xr.align(cube, values, join="exact", exclude=[cube.dims[-1], *own], copy=False)
    except ValueError as error:
        raise ValueError(
            f"{name} are on another grid than the cube; put them on its coordinates, as with "
            "reindex_like or rio.reproject_match"
        ) from error
    sizes = {each: cube.sizes[each] for each in leading} | {
        each: values.sizes[each] for each in own
    }
    return values.variable.set_dims(sizes).data


def fit(
    cube: xr.DataArray | xr.Dataset,
    labels: xr.DataArray,
    dim: Hashable = "band",
    *,
    sample_weight: xr.DataArray | None = None,
    **fit_options: Any,
) -> Model:
    """Fit a model to the pixels of a labelled cube. A cube on Dask is read once.

    Parameters
    ----------
    cube : DataArray or Dataset
        The pixels. A Dataset's variables are its features. A declared nodata value counts as
        missing.
    labels : DataArray
        Each pixel's label, on the cube's grid. It is repeated along dimensions that it lacks.
        Pixels with its declared nodata value are left out.
    dim : hashable, default "band"
        The dimension of the features. They are matched by name if they have names.
    sample_weight : DataArray, optional
        Frequency weights, laid out as `labels`.
    **fit_options
        Options of `fastbayes.fit`, such as `ignore_label`.

    Returns
    -------
    Model
        The fitted model.

    Raises
    ------
    ValueError
        If the cube lacks `dim`, the labels are on another grid, or a labelled pixel has nodata in a
        band.

    Examples
    --------
    >>> import xarray as xr
    >>> import fastbayes as fb, fastbayes.xarray
    >>> cube = xr.DataArray([[0, 2, 4, 6]], dims=("band", "x"))
    >>> fb.xarray.fit(cube, xr.DataArray([1, 1, 2, 2], dims="x")).means.tolist()
    [[1.0], [5.0]]
    """
    cube = _as_array(cube, dim).transpose(..., dim)
    y = _on_grid(labels, cube, "the labels")
    weights = None if sample_weight is None else _on_grid(sample_weight, cube, "the weights")
    for each in (labels, sample_weight):
        if each is not None and (known := _is_known(each)) is not None:
            weights = np.where(_on_grid(known, cube, ""), 1 if weights is None else weights, 0)
    names = _names.along(cube, dim)
    if cube.chunks is None:
        rows = Rows(_masked(cube))
        rows.columns = None if names is None else tuple(names)
        return _fit.fit(rows, y, sample_weight=weights, **fit_options)
    from ._dask import fitting

    threads = fit_options.pop("threads", 1)
    return fitting.fit(
        _masked(cube), y, weights, threads, fit_options, _names.as_feature_names(names) or ()
    )


def _priors_on_grid(priors: Data, cube: xr.DataArray, model: Model) -> Data:
    if "class" not in getattr(priors, "dims", ()):
        raise ValueError("priors must be a DataArray with the dimension 'class'")
    labels = [_labels.plain(label) for label in model.classes]
    if (names := _names.along(priors, "class")) and (places := _names.places_of(names, labels)):
        priors = priors.isel({"class": places})
    return _on_grid(priors, cube, "the priors", "class")


def predict(
    model_or_rule: Model | Rule,
    cube: xr.DataArray | xr.Dataset,
    dim: Hashable = "band",
    output: Output = "index",
    *,
    priors: xr.DataArray | None = None,
    threads: int | None = None,
) -> xr.DataArray:
    """Decide on each pixel of a labelled cube. The result is lazy if the cube is on Dask.

    Parameters
    ----------
    model_or_rule : Model or Rule
        A model stands for its minimum-error rule.
    cube : DataArray or Dataset
        The pixels. A Dataset's variables are its features. A declared nodata value counts as
        missing.
    dim : hashable, default "band"
        The dimension of the features. They are matched by name if they have names.
    output : {"index", "label", "posteriors"}, default "index"
        "index" is the place in `rule.actions`, as the smallest unsigned integer that fits. The
        attribute "actions" lists those as JSON, and the index of "nodata" is declared as nodata.
        "label" is the action itself. "posteriors" has the dimension "class".
    priors : DataArray, optional
        Each pixel's own priors, on the cube's grid and with the dimension "class".
    threads : int, optional
        The default is all, or on Dask one for each task.

    Returns
    -------
    DataArray
        The decisions, with the cube's coordinates.

    Raises
    ------
    ValueError
        If the cube has the wrong bands, or missing values that the rule does not allow.

    Examples
    --------
    >>> import xarray as xr
    >>> import fastbayes as fb, fastbayes.xarray
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> cube = xr.DataArray([[1, 3]], dims=("band", "x"))
    >>> fb.xarray.predict(model, cube, output="label").values.tolist()
    ['a', 'b']
    """
    rule = as_rule(model_or_rule)
    cube = _as_array(cube, dim)
    order = [each if each != dim else "class" for each in cube.dims]
    bands = cube.transpose(..., dim) if cube.ndim > 1 else cube.compute()
    names = _names.along(bands, dim)
    if names and (places := _names.places_of(names, rule.model.feature_names)):
        bands = bands.isel({dim: places})
    shares = None if priors is None else _priors_on_grid(priors, bands, rule.model)
    X = bands.data if _nodata(bands) == rule.nodata else _masked(bands)
    if bands.chunks is None:
        values = rule._answer(X, output, threads, shares)
    else:
        from ._dask import deciding

        values = deciding.of_array(rule, X, output, 1 if threads is None else threads, shares)

    coords = {name: each.variable for name, each in bands.coords.items() if dim not in each.dims}
    dims, attrs = list(bands.dims[:-1]), dict[str, Any]()
    if output == "posteriors":
        dims.append("class")
        coords["class"] = xr.Variable("class", rule.model.classes)
    elif output == "index":
        values = values.astype(np.min_scalar_type(len(rule.actions) - 1))
        attrs["actions"] = json.dumps(
            [_labels.plain(action) for action in rule.actions], ensure_ascii=False
        )
        if rule.nodata is not None:
            attrs["_FillValue"] = len(rule.actions) - 1
    result = xr.DataArray(values, coords, dims, name=output, attrs=attrs)
    if mapping := bands.encoding.get("grid_mapping", bands.attrs.get("grid_mapping")):
        result.encoding["grid_mapping"] = mapping
    return result.transpose(*(each for each in order if each in dims))
