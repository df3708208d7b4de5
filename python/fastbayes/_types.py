"""Aliases for annotations."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Doubles: TypeAlias = NDArray[np.float64]

# Arrays, nested lists, and the frames and series of several libraries have no common type.
Data: TypeAlias = Any
# "uniform", a sequence or a mapping by label.
Priors: TypeAlias = Any
Label: TypeAlias = bool | int | float | str | bytes | np.generic
CovarianceType: TypeAlias = Literal["full", "diag", "spherical"]
Shrinkage: TypeAlias = float | Literal["auto"] | None
ShrinkageTarget: TypeAlias = Literal["diagonal", "identity"]
Output: TypeAlias = Literal["label", "index", "posteriors"]
# A number, or a mapping by label.
Components: TypeAlias = Any
# Quoted, so that importing fastbayes does not load numpy.random.
Seed: TypeAlias = "int | np.random.Generator | None"

# For the core: the threads, None or a function of the rows done, and for some queries each row's
# priors and costs.
CallOptions: TypeAlias = tuple[int, Callable[[int], object] | None, *tuple[Array | None, ...]]
