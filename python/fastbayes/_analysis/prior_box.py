"""The priors that lie between a low and a high value for each class."""

import numpy as np

from .._data import arguments as _arguments
from .._data import labels as _labels
from .._types import Array, Data, Doubles

# The lows may sum to this much over 1, and the highs to this much under it, to allow for rounding.
_SLACK = 1e-9
# `nearest` bisects the logarithm of a factor this many times, over about the range of a float64.
_HALVINGS = 70
_LOG_FACTOR_RANGE = -750.0, 700.0


class PriorBox:
    """The checked `prior_bounds` of `minimax`, as arrays `low` and `high`."""

    def __init__(self, bounds: Data, classes: Array) -> None:
        pairs = self._pairs(bounds, classes)
        for label, (low, high) in zip(classes, pairs, strict=True):
            if not 0 <= low <= high <= 1:
                raise ValueError(
                    f"the prior bounds of class {_labels.plain(label)!r} are ({low:g}, {high:g}), "
                    "but must be (low, high) with 0 <= low <= high <= 1"
                )
        low, high = pairs.T
        if low.sum() > 1 + _SLACK or high.sum() < 1 - _SLACK:
            raise ValueError(
                f"prior_bounds admit no prior: the lows sum to {low.sum():g} and the highs to "
                f"{high.sum():g}, but priors sum to 1"
            )
        self.low: Doubles = low / max(low.sum(), 1)
        self.high: Doubles = high / min(high.sum(), 1)

    @staticmethod
    def _pairs(bounds: Data, classes: Array) -> Doubles:
        if bounds is None:
            bounds = {}
        if _arguments.is_mapping(bounds):
            given = {_labels.index_among(label, classes): pair for label, pair in bounds.items()}
            for k, pair in given.items():
                if np.shape(pair) != (2,):
                    raise ValueError(
                        f"class {_labels.plain(classes[k])!r} needs a (low, high) pair of bounds"
                    )
            bounds = [given.get(k, (0, 1)) for k in range(len(classes))]
        pairs = _arguments.doubles(bounds, "prior_bounds")
        if pairs.shape != (len(classes), 2):
            raise ValueError(
                f"prior_bounds has shape {pairs.shape}, but must be a (low, high) pair for each of "
                f"the {len(classes)} classes, or a mapping from labels to such pairs"
            )
        return pairs

    def worst_case(self, class_risks: Doubles) -> float:
        """The greatest risk under any priors in the box, which favour the riskiest classes."""
        order = np.argsort(-class_risks)
        spent = np.minimum(np.cumsum((self.high - self.low)[order]), 1 - self.low.sum())
        return float(self.low @ class_risks + np.diff(spent, prepend=0) @ class_risks[order])

    def nearest(self, weights: Doubles) -> Doubles:
        """Scales the weights by the one factor that makes them sum to 1 when clipped to the box."""
        low, high = _LOG_FACTOR_RANGE
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            if np.clip(weights * np.exp(middle), self.low, self.high).sum() < 1:
                low = middle
            else:
                high = middle
        priors = np.clip(weights * np.exp(high), self.low, self.high)
        return np.asarray(priors / priors.sum())
