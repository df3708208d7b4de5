"""Checks and converts the arguments other than X and y, such as options, weights and priors."""

import math
import numbers
from collections.abc import Iterable, Sequence
from typing import Any, get_args

import numpy as np

from .. import _core
from .._errors import FitWarning, warn
from .._types import Array, CallOptions, CovarianceType, Data, Doubles, Priors
from .arrays import has_one_each, is_masked, is_narrow_float, readable, realised
from .cubes import is_cube
from .labels import plain, respelled, spelled
from .names import places_of_labels

COVARIANCE_TYPES: tuple[CovarianceType, ...] = get_args(CovarianceType)
# Moments of this structure cost the least, so they serve where only labels or values are checked.
LIGHTEST_STRUCTURE = _core.Structure(COVARIANCE_TYPES.index("diag"), True)

# These are options for calls of the core that report no progress.
ALL_THREADS: CallOptions = (0, None)
ONE_THREAD: CallOptions = (1, None)

# A larger count is cut to this, so that it fits the core's integer.
_MOST_THREADS = 1 << 16
# Weights whose mean is below this were probably normalised, and are not frequencies.
_LEAST_MEAN_WEIGHT = 0.25


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def real(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def real_or_none(value: Any, name: str) -> float | None:
    return None if value is None else real(value, name)


def count(value: Any, name: str, least: int = 1) -> int:
    # Asking an abstract class takes as long as a decision on one row.
    if type(value) is not int and (type(value) is bool or not isinstance(value, numbers.Integral)):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def share(value: Any, name: str, example: float) -> float:
    """Returns a number strictly between 0 and 1. The error suggests `example`."""
    if not 0 < (number := real(value, name)) < 1:
        raise ValueError(f"{name} is {number:g}, but must be between 0 and 1, such as {example}")
    return number


def seed_number(seed: Any, peek: bool = False) -> int:
    """Returns a 64-bit seed for the core, from an integer, a generator or None.

    With `peek` the seed is only checked, so a generator does not advance.
    """
    if seed is not None and not hasattr(seed, "bit_generator"):
        return count(seed, "seed", least=0) % (1 << 64)
    return 0 if peek else int(np.random.default_rng(seed).integers(1 << 63))


def instance(value: object, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a fastbayes.{kind.__name__}, not {type(value).__name__}")


def thread_count(threads: int | None) -> int:
    """Returns the count that the core takes, in which 0 means all."""
    return (
        0 if threads is None else min(count(threads, "threads (or None, for all)"), _MOST_THREADS)
    )


def structure(covariance_type: CovarianceType, shared: bool) -> _core.Structure:
    if covariance_type not in COVARIANCE_TYPES:
        raise ValueError(
            f"covariance_type must be one of {spelled(COVARIANCE_TYPES)}, not {covariance_type!r}; "
            "shared=True ties the classes' covariances"
        )
    return _core.Structure(COVARIANCE_TYPES.index(covariance_type), flag(shared, "shared"))


def shape_of(values: Data) -> tuple[int, ...]:
    """Returns the shape without converting the values, so that limits on size can be checked first.

    Nested lists are taken to be rectangular, and a size that Dask does not know counts as 1.
    """
    if isinstance(values, list | tuple | range):
        return (len(values), *(shape_of(values[0]) if values else ()))
    return tuple(size if isinstance(size, int) else 1 for size in getattr(values, "shape", ()))


def doubles(values: Data, name: str) -> Doubles:
    """Returns real numbers as float64, without a copy if they are that already."""
    if is_masked(values := realised(values)):
        raise ValueError(f"{name} has masked entries; fill them in or drop them")
    try:
        array = np.asarray(readable(values))
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers") from error
    if array.dtype.kind == "O":
        for value in array.flat:
            if not hasattr(value, "__float__") or isinstance(value, str | np.complexfloating):
                raise TypeError(f"{name} must be real numbers, not {value!r}")
    elif array.dtype.kind not in "biuf" and not is_narrow_float(array):
        raise TypeError(f"{name} must be real numbers, not of dtype {array.dtype}")
    return array.astype(np.float64, copy=False)


def checked_weights(
    sample_weight: Data, leading: tuple[int, ...], ignored: Array | None = None
) -> Doubles:
    """Returns a flat array of weights, which is empty if every row has the weight 1 by default.

    `leading` is the shape of the rows. The rows that `ignored` marks get the weight 0.
    """
    if sample_weight is None:
        return np.empty(0) if ignored is None else (~ignored).astype(np.float64)
    if ignored is not None and is_masked(sample_weight := realised(sample_weight)):
        sample_weight = sample_weight.astype(np.float64).filled(np.nan)
    weights = doubles(sample_weight, "sample_weight")
    rows = int(np.prod(leading))
    if not has_one_each(weights, leading):
        raise ValueError(f"X has {rows} rows but sample_weight has shape {weights.shape}")
    weights = weights.reshape(-1) if ignored is None else np.where(ignored, 0, weights.reshape(-1))
    if rows and not (weights.min() >= 0 and weights.max() < np.inf):
        row = int(np.argmin(np.isfinite(weights) & (weights >= 0)))
        raise ValueError(
            f"the weight of row {row} is {weights[row]}; weights must be finite and not negative"
        )
    return weights


def warn_of_light_weights(weights: Doubles, consequence: str) -> None:
    """Warns of weights that seem normalised, as those of boosting and of many surveys are."""
    if (total := weights.sum()) < (rows := np.count_nonzero(weights)) * _LEAST_MEAN_WEIGHT:
        warn(
            f"the weights of {rows} rows sum to {total:.4g}, and count as so many rows, so "
            f"{consequence}; if they are not frequencies, scale them to a mean of 1",
            FitWarning,
        )


def is_mapping(value: object) -> bool:
    """Whether the value has labelled items, as a dict or a pandas Series does."""
    return hasattr(value, "keys") and hasattr(value, "items")


def in_order_of(
    mapping: Any, classes: Sequence[Any], name: str, kind: str = "classes"
) -> list[Any]:
    """Returns a mapping's values in the order of `classes`, which must be just its keys.

    `kind` is what the error calls those keys.
    """
    given, wanted = list(mapping.keys()), [plain(label) for label in classes]
    by_label = dict(
        zip(respelled(given, wanted), (each for _, each in mapping.items()), strict=True)
    )
    if len(given) != len(wanted) or set(by_label) != set(wanted):
        raise ValueError(
            f"{name} are given for the {kind} {spelled(given)}, "
            f"but the {kind} are {spelled(wanted)}"
        )
    return [by_label[label] for label in wanted]


def priors_for(priors: Priors, classes: Sequence[Any]) -> Doubles:
    """Returns the priors in the order of the classes. The core checks their values."""
    if isinstance(priors, str):
        if priors != "uniform":
            raise ValueError(f"priors must be 'uniform', a sequence or a mapping, not {priors!r}")
        return np.full(len(classes), 1 / max(len(classes), 1))
    return for_each_class(priors, classes, "priors")


def for_each_class(given: Data, classes: Sequence[Any], name: str) -> Doubles:
    """Returns one number for each class, from a sequence or from a mapping by label."""
    _core.check_class_count(math.prod(shape_of(given)))
    if is_cube(given) and given.shape == (len(classes),) and given.indexes:
        given = given[places_of_labels(given[given.dims[0]].values, classes, is_frame=False)]
    values = doubles(in_order_of(given, classes, name) if is_mapping(given) else given, name)
    if values.shape != (len(classes),):
        raise ValueError(
            f"{name} have shape {values.shape}, but there are {len(classes)} classes "
            f"({spelled(classes)}); give one for each"
        )
    return values


def names_of(names: Iterable[str] | None) -> list[str]:
    if names is None:
        return []
    listed = list(names)
    if isinstance(names, str) or not all(isinstance(name, str) for name in listed):
        raise TypeError("feature_names must be a sequence of strings")
    return listed


def feature_indices(
    features: Iterable[int | str], n_features: int, names: Sequence[str] | None
) -> list[int]:
    """Returns the places of features that are given by name or index. -1 is the last."""
    if isinstance(features, str | numbers.Integral):
        raise TypeError(f"features must be a sequence, such as [{features!r}]")
    column_of = {name: column for column, name in enumerate(names or ())}
    columns = []
    for feature in features:
        if isinstance(feature, str):
            if feature not in column_of:
                known = f"the features are {spelled(names)}" if names else "they have no names"
                raise ValueError(f"there is no feature {plain(feature)!r}; {known}")
            columns.append(column_of[feature])
        else:
            column = count(feature, "a feature's index", least=-n_features)
            if column >= n_features:
                raise ValueError(f"there is no feature {column} among {n_features} features")
            columns.append(column % n_features)
    return columns
