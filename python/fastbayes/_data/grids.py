"""Matches DataArrays of labels, weights, priors or costs to a cube's dimensions and grid."""

from collections.abc import Hashable, Mapping, Sequence
from importlib import import_module

import numpy as np

from .._errors import warn
from .._types import Array, Data
from .cubes import Cube, is_cube, is_nodata, masked, nodata_values, placed
from .labels import spelled
from .names import places_of_labels

# Coordinates are the same if they differ by less than this share of a pixel, beyond rounding.
_GRID_SLACK = 0.01


def _are_same_places(own: Array, other: Array) -> bool:
    kinds = {own.dtype.kind, other.dtype.kind}
    if len(own) != len(other) or "f" not in kinds or not kinds <= set("iuf"):
        return np.array_equal(own, other)
    step = np.abs(np.diff(own.astype(float))).min(initial=np.inf)
    precision = max(np.finfo(each.dtype).eps for each in (own, other) if each.dtype.kind == "f")
    slack = 4 * precision * np.abs(own) + (_GRID_SLACK * step if len(own) > 1 else 0)
    return bool(np.allclose(own, other, 0, np.minimum(slack, step / 4).max(initial=0), True))


def _grid_difference(grid: Data, values: Data, dims: Sequence[Hashable]) -> str | None:
    """Names the first thing in which two arrays' grids differ along `dims`, or returns None."""
    indexed = [dim for dim in dims if dim in grid.indexes and dim in values.indexes]
    for dim in dims:
        if grid.sizes[dim] != values.sizes[dim] or (
            dim in indexed and not _are_same_places(grid[dim].values, values[dim].values)
        ):
            return f"the coordinate {dim!r}"
    if len(dims) < 2 or not (own := placed(grid)) or not (other := placed(values)):
        return None
    # rioxarray depends on pyproj, which sees through the spellings of one CRS.
    if not import_module("pyproj").CRS(own.crs).equals(other.crs, ignore_axis_order=True):
        return "the CRS"
    # A raster that is rotated, or was opened without coordinates, has only its transform.
    if len(indexed) < 2 and not (own.transform().is_identity or other.transform().is_identity):
        shift = ~own.transform() * other.transform()
        corners = np.array([[0, 0], [0, 1], [1, 0]]) * max(values.sizes[dim] for dim in dims)
        if np.abs([shift * tuple(corner) - corner for corner in corners]).max() > _GRID_SLACK:
            return "the transform"
    return None


def _beside(
    cube: Cube | None, values: Data, name: str, own: Mapping[str, Array] | None = None
) -> tuple[Data, Data]:
    """Returns a DataArray's data, laid out as the cube's rows are, and where it is nodata.

    The second result is None if no nodata is declared. `own` maps each dimension that follows those
    of the rows, such as "class", to its labels in the order wanted. If the array lacks those names,
    its last dimensions stand for them.
    """
    # Priors and costs are often 0, so 0 is not their nodata, whatever attributes they inherited.
    nodata = nodata_values(values) - (set() if own is None else {0})
    own, leading = own or {}, cube.array.dims[:-1] if cube else ()
    last = list(own)
    if not set(own) <= set(values.dims):
        last = list(values.transpose(*leading, ..., missing_dims="ignore").dims[-len(own) :])
    for dim, labels in zip(last, own.values(), strict=False):
        if dim in values.coords:
            values = values.isel({dim: places_of_labels(values[dim].values, labels)})
    values = values.transpose(..., *last)
    outer = values.dims[: values.ndim - len(last)]
    shared = [dim for dim in outer if dim in leading]
    foreign = [dim for dim in outer if dim not in leading]
    # A dimension of size 1 does not count, because a raster of labels comes with one band.
    is_foreign = any(values.sizes[dim] > 1 for dim in foreign)
    if is_foreign and cube:
        problem = f"{name} have the dimensions {spelled(outer)}, and the rows {spelled(leading)}"
        if shared or cube.is_strict:
            raise ValueError(f"{problem}; rename them to match, or put the features last")
        if len(leading) > 1 or all(dim in values.indexes for dim in foreign):
            warn(f"{problem}, so they were paired by position; rename them to match", UserWarning)
    data = values.data
    if cube and (shared or not (is_foreign or set(last) & set(leading))):
        if difference := _grid_difference(cube.array, values, shared):
            raise ValueError(
                f"{name} are on another grid than the rows: {difference} differs; put them on the "
                "same coordinates, as with reindex_like or rio.reproject_match"
            )
        sizes = {dim: cube.array.sizes[dim] for dim in leading}
        squeezed = values.variable.squeeze([dim for dim in foreign if values.sizes[dim] == 1])
        data = squeezed.set_dims(sizes | {dim: values.sizes[dim] for dim in last}).data
    return data, is_nodata(data, nodata)


def paired(
    cube: Cube | None, values: Data, name: str, own: Mapping[str, Array] | None = None
) -> Data:
    """Returns a DataArray's data, laid out as `_beside` does, with its nodata masked."""
    return masked(*_beside(cube, values, name, own))


def labelled_beside(cube: Cube | None, y: Data, weights: Data) -> tuple[Data, Data, Data]:
    """Returns the labels and weights as plain data, and where either is nodata or else None."""
    (y, no_label), (weights, no_weight) = (
        _beside(cube, values, name) if is_cube(values) else (values, None)
        for values, name in ((y, "the labels"), (weights, "the weights"))
    )
    if no_label is None or no_weight is None:
        return y, weights, no_weight if no_label is None else no_label
    return y, weights, no_label | no_weight.reshape(no_label.shape)
