"""xarray's labelled arrays: their bands, and what their attributes declare."""

import re
from collections.abc import Hashable, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from .._errors import warn
from .._types import Array, Data
from .labels import loose_key, plain, spelled
from .lazy import is_lazy
from .names import places_of

# CF and rioxarray unpack values by these, which move from the attributes to the encoding once they
# are applied. Each has the value that changes nothing.
_PACKING = {"scale_factor": 1, "add_offset": 0, "scales": 1, "offsets": 0}


def is_cube(value: object) -> bool:
    return hasattr(type(value), "dims") and hasattr(type(value), "coords")


def rio(array: Data) -> Any:
    """rioxarray's view of an array, or None if that package is not installed."""
    return array.rio if find_spec("rioxarray") and import_module("rioxarray") else None


def nodata_values(array: Data) -> set[float]:
    # A comparison such as labels == 2 inherits the attributes, which no longer describe it.
    if array.dtype.kind not in "iuf" or not (array.attrs or array.encoding):
        return set()
    # rioxarray is asked about a float64, since it raises an error for a value that the array's own
    # type holds only roughly. It names one value, whereas CF allows several.
    probe = array.__class__(0.0, attrs=array.attrs)
    probe.attrs.pop("missing_value", None)
    values = [view.nodata if (view := rio(probe)) else array.attrs.get("nodata")]
    for name in ("_FillValue", "missing_value"):
        values += [*np.ravel(array.attrs.get(name)), np.nan if name in array.encoding else None]
    return {np.nan if value != value else plain(value) for value in values if value is not None}


def is_nodata(data: Data, values: set[float]) -> Data:
    """None if there are no such values. Floats also match a value as float32 rounds it."""
    found = None
    with np.errstate(over="ignore"):
        rounded = {float(np.float32(value)) for value in values if value == value}
        for value in values | (rounded - {0, np.inf, -np.inf} if data.dtype.kind == "f" else set()):
            own = data != data if value != value else data == value
            found = own if found is None else found | own
    return found


def masked(data: Data, mask: Data) -> Data:
    if mask is None:
        return data
    return (import_module("dask.array").ma if is_lazy(mask) else np.ma).masked_array(data, mask)


def warn_if_packed(array: Data, name: str) -> None:
    if any(np.any(np.ravel(array.attrs.get(key, same)) != same) for key, same in _PACKING.items()):
        warn(
            f"a scale or offset is declared for {name} but not applied, so the packed values were "
            "used; to apply it, open the file with mask_and_scale=True, or if the model is for "
            "packed values, drop the attributes scale_factor and add_offset",
            UserWarning,
        )


def band_names(array: Data, wanted: Sequence[Any] | None = None) -> list[Any] | None:
    """The names on the last dimension. Bands that a file has numbered from 1 have none."""
    dim, count = array.dims[-1], array.shape[-1]
    counting = list(range(1, count + 1))
    names = [plain(name) for name in array[dim].values] if dim in array.coords else counting
    if array[dim].dtype.kind in "mM" or len(set(names)) < count:
        return None
    if array[dim].dtype.kind == "f":
        # A wavelength is the same in every type.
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
    if set(names) != set(counting) or (dim == "class" and dim in array.coords):
        return names
    # A model that was fitted on a selection of bands has their numbers as its names.
    has_numbers = wanted is not None and set(wanted) <= set(map(str, names))
    if has_numbers and len(wanted or ()) < count:
        return names
    if list(map(str, names)) != list((wanted or ()) if has_numbers else map(str, counting)):
        warn(
            f"the bands numbered {spelled(names)} were taken in the order in which they stand, "
            "which may not be the model's; if it is, drop their numbers, or else name them",
            UserWarning,
        )
    return None


def _stacked(bands: Data, dim: Hashable, wanted: Sequence[Any] | None) -> Data:
    """A Dataset's variables along `dim`, but for those that CF makes bounds or a grid mapping."""
    only_coordinates = dict.fromkeys(("mask_and_scale", "decode_times", "decode_timedelta"), False)
    kept = import_module("xarray").decode_cf(bands, decode_coords="all", **only_coordinates)
    names = list(kept.data_vars)
    bands = bands.set_coords([name for name in bands.data_vars if name not in names])
    if len(names) == 1 and dim in bands.dims:
        return bands[names[0]]
    bands = bands[list(wanted) if wanted and set(wanted) <= set(names) else names]
    each = list(bands.data_vars.values())
    if len({frozenset(nodata_values(band)) for band in each}) > 1:
        raise ValueError("the bands declare different nodata values; open them with masked=True")
    for band in each[1:]:
        warn_if_packed(band, f"the band {band.name!r}")
    # rioxarray calls the variables band_1 and so on, whatever their names in the file.
    names = [
        band.attrs.get("long_name", name) if re.fullmatch(r"band_\d+", str(name)) else name
        for name, band in bands.data_vars.items()
    ]
    cube = bands.to_dataarray(dim).assign_coords({dim: names})
    cube.attrs, cube.encoding = bands.attrs | each[0].attrs, each[0].encoding
    return cube


class Cube:
    """A DataArray or Dataset as `array`, which has the `wanted` features on its last dimension."""

    def __init__(self, X: Data, wanted: Sequence[Any] | None, dim: Hashable | None = None) -> None:
        if not is_cube(X):
            raise TypeError(f"the cube must be a DataArray or a Dataset, not {type(X).__name__}")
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
        warn_if_packed(X, "the cube")
        self._nodata = nodata_values(X)
        self.columns = band_names(self.array, wanted) if X.dims else None
        if self.columns and (places := places_of(self.columns, wanted, is_frame=False)):
            self.array, self.columns = self.array[..., places], [self.columns[j] for j in places]

    def values(self, fill: float | None = None) -> Data:
        """In memory or on Dask. Nodata is masked, unless it is what a mask would be filled with."""
        harmless = np.nan if fill is None or fill != fill else fill
        return masked(self.array.data, is_nodata(self.array.data, self._nodata - {harmless}))

    def check_unpacked_suit(self, means: Array) -> None:
        """Warns if these values were unpacked, and no packed value gives one as far as a mean."""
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
    for dim in X.dims[:-1] if wanted else ():
        # Whole numbers on another dimension may just count its rows.
        if X[dim].dtype.kind not in "iu" or "long_name" in X.attrs:
            names = band_names(X.transpose(..., dim)) or ()
            if set(map(str, names)) >= set(map(str, wanted or ())):
                raise ValueError(
                    f"the features are along {dim!r}, but must be on the last axis; pass "
                    f"X.transpose(..., {dim!r}), or use fastbayes.xarray"
                )
