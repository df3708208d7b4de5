"""Reads xarray's labelled arrays: their bands, and the nodata and packing that they declare."""

import re
import warnings
from collections.abc import Hashable, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from numbers import Real
from typing import Any

import numpy as np

from .._errors import warn
from .._types import Array, Data
from .labels import loose_key, plain, spelled
from .lazy import is_lazy
from .names import places_of

# The CF conventions and rioxarray unpack values by these attributes, which move to the array's
# `encoding` once they are applied. Each is listed with the value that changes nothing.
_PACKING = {"scale_factor": 1, "add_offset": 0, "scales": 1, "offsets": 0}
_CF_NODATA = ("_FillValue", "missing_value")


def is_cube(value: object) -> bool:
    """Whether the value is a DataArray or a Dataset. This does not import xarray."""
    return hasattr(type(value), "dims") and hasattr(type(value), "coords")


def rio(array: Data) -> Any:
    """Returns rioxarray's view of an array, or None if that package is not installed."""
    return array.rio if find_spec("rioxarray") and import_module("rioxarray") else None


def placed(array: Data) -> Any:
    """Returns rioxarray's view of an array that has a coordinate reference system, or else None.

    An attribute "crs" that holds free text does not count as one.
    """
    with suppress(ValueError, RuntimeError):
        return view if (view := rio(array)) and view.crs else None
    return None


def _nodata_outside_cf(array: Data) -> Any:
    """Returns the nodata that rioxarray finds outside CF's names, or the attribute "nodata"."""
    attrs = {name: value for name, value in array.attrs.items() if name not in _CF_NODATA}
    # rioxarray refuses a value that the array's type holds only roughly, so it is given a float64
    # with the same attributes. It also refuses a list, and text that is no number.
    with suppress(TypeError, ValueError):
        if view := rio(array.__class__(0.0, attrs=attrs)):
            return view.nodata
    return attrs.get("nodata")


def nodata_values(array: Data) -> set[float]:
    """Returns every value that the array declares to be nodata, which may include NaN."""
    # A comparison such as labels == 2 inherits the attributes, which no longer describe it.
    if array.dtype.kind not in "iuf" or not (array.attrs or array.encoding):
        return set()
    # CF's attributes are read here, because they may hold several values and rioxarray reports one.
    values = [value for name in _CF_NODATA for value in np.ravel(array.attrs.get(name))]
    values += [np.nan for name in _CF_NODATA if name in array.encoding]
    if array.attrs.get("_FillValue") is None:
        values += list(np.ravel(_nodata_outside_cf(array)))
    found = set()
    for value in values:
        # A file may hold the number as text. Other text, such as "NA", matches no pixel.
        with suppress(TypeError, ValueError):
            number = plain(value) if isinstance(value, Real) else float(value)
            found.add(np.nan if number != number else number)
    return found


def is_nodata(data: Data, values: set[float]) -> Data:
    """Returns where the data has one of the values, or None if `values` is empty.

    Floats also match a value as float32 rounds it.
    """
    found = None
    with np.errstate(over="ignore"):
        if data.dtype.kind == "f":
            rounded = {float(np.float32(value)) for value in values if value == value}
            values = values | (rounded - {0, np.inf, -np.inf})
        for value in values:
            own = data != data if value != value else data == value
            found = own if found is None else found | own
    return found


def masked(data: Data, mask: Data) -> Data:
    if mask is None:
        return data
    module = import_module("dask.array").ma if is_lazy(mask) else np.ma
    # NumPy's default fill does not fit a small type. A Dask worker cannot receive a chunk with such
    # a fill, and asks for it again without end.
    return module.masked_array(data, mask, fill_value=0)


def _warn_if_packed(arrays: Sequence[Data]) -> None:
    if found := [
        key
        for key, same in _PACKING.items()
        if any(np.any(np.ravel(array.attrs.get(key, same)) != same) for array in arrays)
    ]:
        warn(
            "the cube declares a scale or offset that was not applied, so its packed values were "
            "used; to apply it, open the file with mask_and_scale=True, or if the model is for "
            f"packed values, drop the attributes {spelled(found)}",
            UserWarning,
        )


def band_names(array: Data, wanted: Sequence[Any] | None = None) -> list[Any] | None:
    """Returns the names along the last dimension, or None if the bands are taken by position.

    Bands that a file has merely numbered from 1 have no names. `wanted` has the model's names.
    """
    dim, count = array.dims[-1], array.shape[-1]
    counting = list(range(1, count + 1))
    names = [plain(name) for name in array[dim].values] if dim in array.coords else counting
    if array[dim].dtype.kind in "mM" or len(set(names)) < count:
        return None
    if array[dim].dtype.kind == "f":
        # Seven digits give a wavelength the same name in float32 and in float64.
        names = [loose_key(f"{name:.7g}") for name in names]
    # rioxarray keeps a file's band descriptions here, and a selection of bands keeps all of them.
    titles = array.attrs.get("long_name")
    is_titled = isinstance(titles, tuple | list) and all(titles) and len(set(titles)) == len(titles)
    if is_titled and set(names) <= set(range(1, len(titles) + 1)):
        if count < len(titles) and dim not in array.coords:
            return None
        if count == len(titles) and names != counting:
            warn(
                "the bands were reordered, so long_name was read by their numbers, though "
                "rioxarray writes it by their places; name them, with assign_coords",
                UserWarning,
            )
        return [titles[number - 1] for number in names]
    if dim != "band" or set(names) != set(counting):
        return names if dim in array.coords else None
    # A model that was fitted on a selection of a file's bands has their numbers as its names.
    expected = (
        list(map(int, wanted))
        if wanted and all(str(name).isdecimal() for name in wanted)
        else counting
    )
    if set(expected) < set(names):
        return names
    if names != expected and dim in array.coords:
        warn(
            f"the bands numbered {spelled(names)} were taken in the order in which they stand, "
            "which may not be the model's; if it is, drop their numbers, or else name them",
            UserWarning,
        )
    return None


def _stacked(bands: Data, dim: Hashable, wanted: Sequence[Any] | None) -> Data:
    """Stacks a Dataset's variables along `dim`, except CF's bounds and grid mappings."""
    only_coordinates = dict.fromkeys(("mask_and_scale", "decode_times", "decode_timedelta"), False)
    # xarray warns of a grid mapping that a selection of the variables has left behind.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        decoded = import_module("xarray").decode_cf(bands, decode_coords="all", **only_coordinates)
    names = list(wanted if wanted and set(wanted) <= set(bands) else decoded.data_vars)
    bands = bands.set_coords(
        [name for name in bands if name in decoded.coords and name not in names]
    )
    if len(names) == 1 and dim in bands[names[0]].dims:
        return bands[names[0]]
    each = list((bands := bands[names]).data_vars.values())
    if len({frozenset(nodata_values(band) - {np.nan}) for band in each}) > 1:
        raise ValueError("the bands declare different nodata values; open them with masked=True")
    # rioxarray calls the variables band_1 and so on, whatever their names in the file.
    names = [
        band.attrs.get("long_name", name) if re.fullmatch(r"band_\d+", str(name)) else name
        for name, band in bands.data_vars.items()
    ]
    cube = bands.to_dataarray(dim).assign_coords({dim: names})
    # What one band says of its packing does not hold for them all.
    _warn_if_packed(each)
    cube.attrs = {k: v for k, v in (bands.attrs | each[0].attrs).items() if k not in _PACKING}
    cube.encoding = {k: v for band in each for k, v in band.encoding.items()}
    for key in _PACKING.keys() & cube.encoding.keys():
        cube.encoding[key] = np.hstack([band.encoding.get(key, _PACKING[key]) for band in each])
    return cube


class Cube:
    """A DataArray or Dataset, held as one `array` whose last dimension has the wanted features."""

    def __init__(self, X: Data, wanted: Sequence[Any] | None, dim: Hashable | None = None) -> None:
        if not is_cube(X):
            raise TypeError(f"the cube must be a DataArray or a Dataset, not {type(X).__name__}")
        # A caller that names the dimension of the features matches all the others by name too.
        self.is_strict = dim is not None
        if hasattr(type(X), "data_vars"):
            X = _stacked(X, dim := "band" if dim is None else dim, wanted)
        if dim is None:
            _check_features_last(X, wanted)
        elif dim not in X.dims:
            raise ValueError(
                f"the cube has no dimension {dim!r}; pass as dim= the one of {spelled(X.dims)} "
                "that holds the features"
            )
        self.given_dims: tuple[Hashable, ...] = X.dims
        self.array = X if dim is None else X.transpose(..., dim)
        _warn_if_packed([X])
        self._nodata = nodata_values(X)
        self.columns = band_names(self.array, wanted) if X.dims else None
        if self.columns and (places := places_of(self.columns, wanted, is_frame=False)):
            self.array, self.columns = self.array[..., places], [self.columns[j] for j in places]

    def values(self, fill: float | None = None) -> Data:
        """Returns the data, in memory or on Dask, with its nodata masked.

        A nodata value that equals `fill`, which is NaN by default, needs no mask, because the mask
        would be filled with that same value.
        """
        harmless = np.nan if fill is None or fill != fill else fill
        return masked(self.array.data, is_nodata(self.array.data, self._nodata - {harmless}))

    def check_unpacked_suit(self, means: Array) -> None:
        """Warns if the values were unpacked, but cannot reach as far as the model's means."""
        known = self.array.encoding
        if (packed := np.dtype(known.get("dtype", float))).kind not in "iu":
            return
        scale = np.abs(known.get("scale_factor", known.get("scales", 1))).max()
        offset = np.abs(known.get("add_offset", known.get("offsets", 0))).max()
        if scale < 1 and np.abs(means).max() > 256.0**packed.itemsize * scale + offset:
            warn(
                "the cube's scale was applied, but the model's means lie beyond all its values; if "
                "the model is for packed values, open the file with mask_and_scale=False",
                UserWarning,
            )


def _check_features_last(X: Data, wanted: Sequence[Any] | None) -> None:
    """Refuses a cube that has the wanted features' names on a dimension other than its last."""
    if not wanted:
        return
    for dim in X.dims[:-1]:
        # Whole numbers on another dimension may just count its rows.
        if X[dim].dtype.kind not in "iu" or "long_name" in X.attrs:
            names = band_names(X.transpose(..., dim)) or ()
            if set(map(str, names)) >= set(map(str, wanted)):
                raise ValueError(
                    f"the features are along {dim!r}, but must be on the last axis; pass "
                    f"X.transpose(..., {dim!r}), or use fastbayes.xarray"
                )
