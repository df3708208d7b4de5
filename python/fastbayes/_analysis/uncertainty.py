"""How far the mean cost of new rows may be from that of the rows at hand."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._types import Doubles

# The least and greatest risk that there can be, the mean and variance of the laws whose quantiles
# are the low and the high end of an interval, and the unit of them all. They are plain numbers,
# since reports pickle them, and a report from a release that had no unit lacks it.
EndLaws: TypeAlias = tuple[
    float, float, tuple[float, float], tuple[float, float], *tuple[float, ...]
]


@dataclass(frozen=True)
class Strata:
    """Rows by their cost, in strata whose mean costs have these shares in the risk."""

    of_cell: NDArray[np.intp]
    costs: Doubles
    # Whole numbers count rows. Otherwise each cell is one row, and this is its importance.
    weights: Doubles
    shares: Doubles
    # Each stratum's least and greatest possible cost, shape (2, strata).
    extremes: Doubles

    @property
    def _unit(self) -> float:
        """A power of two near the largest cost, in which squares neither overflow nor vanish."""
        return 2.0 ** math.frexp(np.abs(self.extremes).max())[1]

    def _sums(self) -> tuple[Doubles, Doubles, Doubles, Doubles, Doubles]:
        """The share, extremes, rows, mean and sum of squares of each stratum that counts.

        Under importance weights the rows are Kish's effective number, and the squares are those
        that give so many plain rows the variance of the weighted mean.
        """
        kept, costs = self.shares > 0, self.costs / self._unit

        def summed(values: Doubles) -> Doubles:
            return np.bincount(self.of_cell, values, len(kept)).astype(np.float64)

        totals = summed(self.weights)
        parts = self.weights / totals[self.of_cell]
        means = summed(parts * costs)
        is_counted = np.allclose(self.weights, np.round(self.weights), rtol=1e-9, atol=0)
        squared_parts = parts / totals[self.of_cell] if is_counted else parts**2
        sizes = totals[kept] if is_counted else 1 / summed(squared_parts)[kept]
        squares = summed(squared_parts * (costs - means[self.of_cell]) ** 2)[kept] * sizes**2
        return self.shares[kept], self.extremes[:, kept] / self._unit, sizes, means[kept], squares

    def standard_error(self) -> float:
        shares, extremes, sizes, means, squares = self._sums()
        if sizes.min() <= 1:
            return np.nan
        # Equal costs do not show that no other can come. One row at the furthest cost stands in.
        is_flat = squares <= 1e-28 * sizes * means**2
        squares = np.where(is_flat, np.ptp(extremes, axis=0) ** 2 * (sizes - 1) / sizes, squares)
        return self._unit * float(np.sqrt(shares**2 @ (squares / (sizes * (sizes - 1)))))

    def end_laws(self) -> EndLaws:
        """Each is the Bayesian bootstrap of the rows and of one more, at the extreme cost.

        That row joins the stratum that it moves most. For errors alone this is Clopper and
        Pearson's interval.
        """
        shares, extremes, sizes, means, squares = self._sums()
        laws = []
        for gaps in extremes - means:
            added = np.arange(len(sizes)) == np.argmax(shares * np.abs(gaps) / (sizes + 1))
            grown = sizes + added
            variances = (squares + added * gaps**2 * sizes / grown) / (grown * (grown + 1))
            laws.append(
                (float(shares @ (means + added * gaps / grown)), float(shares**2 @ variances))
            )
        least, greatest = (extremes @ shares).tolist()
        return least, greatest, laws[0], laws[1], self._unit


def interval_from(laws: EndLaws, confidence: float) -> tuple[float, float]:
    """By the beta laws with those means and variances."""
    from scipy.special import betaincinv

    least, greatest, low, high = laws[:4]
    unit = laws[4] if len(laws) > 4 else 1

    def quantile(mean: float, variance: float, level: float) -> float:
        room = (mean - least) * (greatest - mean)
        if not 0 < variance < room:
            return mean
        size, place = room / variance - 1, (mean - least) / (greatest - least)
        return float(
            least + (greatest - least) * betaincinv(size * place, size * (1 - place), level)
        )

    return unit * quantile(*low, (1 - confidence) / 2), unit * quantile(*high, (1 + confidence) / 2)
