"""The options of a fit, for every call that takes them."""

from dataclasses import dataclass

from .. import _core
from .._types import CovarianceType, Priors, Shrinkage
from . import arguments


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """`fastbayes.fit` says what they mean. All but the priors are checked at once."""

    covariance_type: CovarianceType = "full"
    shared: bool = False
    pooling: float = 0.0
    shrinkage: Shrinkage = None
    unbiased: bool = False
    priors: Priors = None

    def __post_init__(self) -> None:
        self.for_estimate()
        self.structure()

    def structure(self) -> _core.Structure:
        return arguments.structure(self.covariance_type, self.shared)

    def for_estimate(self) -> _core.EstimateOptions:
        shrinkage = self.shrinkage
        if isinstance(shrinkage, str) and shrinkage != "auto":
            raise ValueError(
                f"shrinkage must be None, 'auto' or a number from 0 to 1, not {shrinkage!r}"
            )
        is_number = shrinkage is not None and shrinkage != "auto"
        return _core.EstimateOptions(
            arguments.real(self.pooling, "pooling"),
            arguments.real(shrinkage, "shrinkage") if is_number else None,
            shrinkage == "auto",
            arguments.flag(self.unbiased, "unbiased"),
        )
