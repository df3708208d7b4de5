"""Fits and decides on labelled cubes, such as rioxarray's rasters. It needs the extra "xarray".

Bands are matched by name where both the cube and the model have names, and dimensions always are.
A cube's declared nodata value counts as masked.
"""

from __future__ import annotations

import json
from collections.abc import Hashable
from typing import Any, Literal, Unpack

import numpy as np

from . import _fit
from ._data import grids as _grids
from ._data import labels as _labels
from ._data.cubes import Cube, placed
from ._errors import missing_extra
from ._model import Model
from ._rule import Rule, as_rule
from ._selection import tune as _tune
from ._selection.result import TuneResult
from ._types import Array, Categorical, Data, Label, Output, Priors, Seed

try:
    import xarray as xr
except ModuleNotFoundError as _error:
    raise missing_extra("xarray", "xarray") from _error

__all__ = ["fit", "predict", "tune"]


def _check_labelled(**given: Data) -> None:
    for name, values in given.items():
        if values is not None and not isinstance(values, xr.DataArray):
            raise TypeError(f"{name} must be a DataArray, so that dimensions are matched by name")


def fit(
    cube: xr.DataArray | xr.Dataset,
    labels: xr.DataArray,
    dim: Hashable = "band",
    *,
    sample_weight: xr.DataArray | None = None,
    **fit_options: Any,
) -> Model:
    """Fit a model to the pixels of a labelled cube.

    A cube on Dask is read block by block, as by `fastbayes.dask.fit`.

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
        band and there is no encoding to take it for a gap.

    Examples
    --------
    >>> import xarray as xr
    >>> import fastbayes as fb, fastbayes.xarray
    >>> cube = xr.DataArray([[0, 2, 4, 6]], dims=("band", "x"))
    >>> fb.xarray.fit(cube, xr.DataArray([1, 1, 2, 2], dims="x")).means.tolist()
    [[1.0], [5.0]]
    """
    _check_labelled(labels=labels, sample_weight=sample_weight)
    pixels: Data = Cube(cube, None, dim)
    if pixels.array.chunks is None:
        return _fit.fit(pixels, labels, sample_weight=sample_weight, **fit_options)
    from ._dask import fitting

    return fitting.fit(pixels, labels, sample_weight, fit_options.pop("threads", 1), fit_options)


def tune(
    cube: xr.DataArray | xr.Dataset,
    labels: xr.DataArray,
    dim: Hashable = "band",
    *,
    sample_weight: xr.DataArray | None = None,
    groups: xr.DataArray | None = None,
    ignore_label: Label | None = None,
    categorical: Categorical | None = None,
    priors: Priors | None = None,
    cv: Any = 5,
    max_parameters: int | None = None,
    seed: Seed = 0,
    threads: int | None = None,
    progress: bool = False,
    **fixed_options: Unpack[_tune.FixedOptions],
) -> TuneResult:
    """Choose a model for a labelled cube by cross-validation. The cube is read into memory.

    Parameters
    ----------
    cube, labels, dim, sample_weight
        These mean what they do in `fit`.
    groups : DataArray, optional
        Each pixel's field or patch, laid out as `labels`. Pass them: neighbouring pixels are so
        alike that folds which part them make the model overconfident.
    ignore_label, categorical, priors, cv, max_parameters, seed, threads, progress
        These mean what they do in `fastbayes.tune`.
    **fixed_options
        Options of `fastbayes.fit` to hold fixed, as in `fastbayes.tune`.

    Returns
    -------
    TuneResult
        The result of the search. Its posteriors have the cube's other dimensions, and then the
        classes.

    Raises
    ------
    ValueError
        In the cases where `fit` or `fastbayes.tune` raises it.

    Examples
    --------
    >>> import numpy as np, xarray as xr
    >>> import fastbayes as fb, fastbayes.xarray
    >>> cube = xr.DataArray([np.r_[:10, 20:30]], dims=("band", "x"))
    >>> fb.xarray.tune(cube, cube[0] > 15).error
    0.0
    """
    _check_labelled(labels=labels, sample_weight=sample_weight, groups=groups)
    pixels: Data = Cube(cube, None, dim)
    return _tune.tune(
        pixels,
        labels,
        sample_weight=sample_weight,
        groups=groups,
        ignore_label=ignore_label,
        categorical=categorical,
        priors=priors,
        cv=cv,
        max_parameters=max_parameters,
        seed=seed,
        threads=threads,
        progress=progress,
        **fixed_options,
    )


def _codes(rule: Rule) -> tuple[Array, dict[str, Any]]:
    """Each action's code in the smallest type that holds them all, and the result's attributes."""
    actions = list(map(_labels.plain, rule.actions))
    if not (numbers := [int(action) for action in actions if not isinstance(action, str)]):
        raise ValueError(
            f"output='code' is for actions that are whole numbers, not {_labels.spelled(actions)}; "
            "use output='index'"
        )
    # Text takes the greatest codes of the type, with the last of all kept for nodata.
    names = [action for action in actions if isinstance(action, str)]
    if rule.nodata is None and "nodata" not in names:
        names.append("nodata")
    kinds = [np.iinfo(kind) for kind in ("u1", "i1", "u2", "i2", "u4", "i4")]
    fitting = (k for k in kinds if k.min <= min(numbers) and max(numbers) <= k.max - len(names))
    kind = next(fitting, np.iinfo("i8"))
    spare = dict(zip(names, range(kind.max + 1 - len(names), kind.max + 1), strict=True))
    table = np.array([spare.get(action, action) for action in actions], kind.dtype)
    # These are pairs and not an object, because rioxarray reads a tag in braces as numbers.
    pairs = json.dumps(list(spare.items()), ensure_ascii=False)
    return table, {"_FillValue": spare["nodata"], "codes": pairs}


def _indices(rule: Rule) -> tuple[Array, dict[str, Any]]:
    """Each action's index in the smallest type that holds them all, and the result's attributes."""
    last = len(rule.actions) - 1
    attrs = {"actions": json.dumps(list(map(_labels.plain, rule.actions)), ensure_ascii=False)}
    table = np.arange(last + 1, dtype=np.min_scalar_type(last))
    return table, attrs if rule.nodata is None else attrs | {"_FillValue": last}


def _georeferenced(result: xr.DataArray, like: xr.DataArray) -> xr.DataArray:
    """The result with the grid mapping, CRS and transform of the cube `like`."""
    if mapping := like.encoding.get("grid_mapping", like.attrs.get("grid_mapping")):
        result.encoding["grid_mapping"] = mapping
    # The coordinates bring the CRS and the transform along, unless the cube has them as attributes.
    if (source := placed(like)) and source.crs != result.rio.crs:
        result = result.rio.write_crs(source.crs)
    if source and source.transform() != result.rio.transform():
        result = result.rio.write_transform(source.transform())
    return result


def predict(
    model_or_rule: Model | Rule,
    cube: xr.DataArray | xr.Dataset,
    dim: Hashable = "band",
    output: Output | Literal["code"] = "index",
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
    output : {"index", "code", "label", "posteriors"}, default "index"
        "index" is the place in `rule.actions`, as the smallest unsigned integer that fits. The
        attribute "actions" lists those as JSON, and the index of "nodata" is declared as nodata.
        "code" is the integer class itself. Actions that are text take the type's greatest values,
        and the last of those is declared as nodata. The attribute "codes" lists them as JSON pairs.
        "label" is the action itself. "posteriors" has the dimension "class".
    priors : DataArray, optional
        Each pixel's own priors, on the cube's grid and with the dimension "class".
    threads : int, optional
        The most threads to use. The default is all, or on Dask one for each task.

    Returns
    -------
    DataArray
        The decisions, with the cube's coordinates and CRS.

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
    if output not in (outputs := ("index", "code", "label", "posteriors")):
        raise ValueError(f"output must be one of {_labels.spelled(outputs)}, not {output!r}")
    _check_labelled(priors=priors)
    pixels = Cube(cube, rule.model.feature_names, dim)
    bands, asked = pixels.array, "index" if output == "code" else output
    table: Array | None = None
    attrs: dict[str, Any] = {}
    if output == "code":
        table, attrs = _codes(rule)
    elif output == "index":
        table, attrs = _indices(rule)
    if bands.chunks is None or bands.ndim == 1:
        values = rule._answer(pixels, asked, threads, priors)
    else:
        from ._dask import deciding

        pixels.check_unpacked_suit(rule.model.means)
        own = {"class": rule.model.classes}
        shares = None if priors is None else _grids.paired(pixels, priors, "the priors", own)
        X = pixels.values(rule._mask_fill)
        values = deciding.of_array(rule, X, asked, 1 if threads is None else threads, shares)

    coords = {name: each.variable for name, each in bands.coords.items() if dim not in each.dims}
    dims = list(bands.dims[:-1])
    if output == "posteriors":
        dims.append("class")
        coords["class"] = xr.Variable("class", rule.model.classes)
    elif table is not None:
        is_lazy = hasattr(values, "map_blocks")
        values = values.map_blocks(table.take, dtype=table.dtype) if is_lazy else table[values]
    order = ["class" if each == dim else each for each in pixels.given_dims]
    result = xr.DataArray(values, coords, dims, name=output, attrs=attrs)
    return _georeferenced(result.transpose(*order, missing_dims="ignore"), bands)
