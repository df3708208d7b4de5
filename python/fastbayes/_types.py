"""Type aliases that the package's annotations share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Doubles: TypeAlias = NDArray[np.float64]


class DataFrame(Protocol):
    """A table with named columns, as in pandas, Polars and Arrow."""

    @property
    def columns(self) -> Any: ...


# This is whatever a user passed, before it is checked.
Data: TypeAlias = Any
Record: TypeAlias = Mapping[str, Any]
Features: TypeAlias = ArrayLike | DataFrame | Record | Sequence[Record]
TrainingTable: TypeAlias = ArrayLike | DataFrame | Sequence[Record]
Priors: TypeAlias = Literal["uniform"] | ArrayLike | Mapping[Any, float]
RowPriors: TypeAlias = ArrayLike | DataFrame | Mapping[Any, ArrayLike]
Label: TypeAlias = bool | int | float | str | bytes | np.generic
CovarianceType: TypeAlias = Literal["full", "diag", "spherical"]
Shrinkage: TypeAlias = float | Literal["auto"] | None
ShrinkageTarget: TypeAlias = Literal["diagonal", "identity"]
Encoding: TypeAlias = Literal["linear", "ranks", "curves"]
Categorical: TypeAlias = Iterable[int | str]
Output: TypeAlias = Literal["label", "index", "posteriors"]
Components: TypeAlias = int | Mapping[Any, int]
# This is quoted, so that importing fastbayes does not load numpy.random.
Seed: TypeAlias = "int | np.random.Generator | None"

# A long call of the core takes the number of threads, where 0 means all, and either None or a
# function that it calls with the number of rows done.
CallOptions: TypeAlias = tuple[int, Callable[[int], object] | None]
