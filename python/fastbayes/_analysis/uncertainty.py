"""How far the mean cost of new rows may be from that of the rows at hand."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._types import Doubles

# The least and greatest risk that there can be, and the mean and variance of the laws whose
# quantiles are the low and the high end of an interval. Plain numbers, since reports pickle them.
EndLaws: TypeAlias = tuple[float, float, tuple[float, float], tuple[float, float]]


@dataclass(frozen=True)
class Strata:
    """Rows by their cost, in strata whose mean costs have these shares in the risk."""

    of_cell: NDArray[np.intp]
    costs: Doubles
    rows: Doubles
    shares: Doubles
    # Each stratum's least and greatest possible cost, shape (2, strata).
    extremes: Doubles

    def _sums(self) -> tuple[Doubles, Doubles, Doubles, Doubles, Doubles]:
        """The share, extremes, rows, mean and sum of squares of each stratum that counts."""
        count, kept = len(self.shares), self.shares > 0
        sizes = np.bincount(self.of_cell, self.rows, count).astype(np.float64)
        means = np.bincount(self.of_cell, self.rows * self.costs, count) / np.where(sizes, sizes, 1)
        squares = np.bincount(
            self.of_cell, self.rows * (self.costs - means[self.of_cell]) ** 2, count
        )
        return (
            self.shares[kept],
            self.extremes[:, kept],
            sizes[kept],
            means[kept],
            squares[kept].astype(np.float64),
        )

    def standard_error(self) -> float:
        shares, extremes, sizes, means, squares = self._sums()
        if sizes.min() <= 1:
            return np.nan
        # Equal costs do not show that no other can come. One row at the furthest cost stands in.
        is_flat = squares <= 1e-28 * sizes * means**2
        squares = np.where(is_flat, np.ptp(extremes, axis=0) ** 2 * (sizes - 1) / sizes, squares)
        return float(np.sqrt(shares**2 @ (squares / (sizes * (sizes - 1)))))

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
        return float(shares @ extremes[0]), float(shares @ extremes[1]), laws[0], laws[1]


def interval_from(laws: EndLaws, confidence: float) -> tuple[float, float]:
    """By the beta laws with those means and variances."""
    from scipy.special import betaincinv

    least, greatest = laws[:2]

    def quantile(mean: float, variance: float, level: float) -> float:
        room = (mean - least) * (greatest - mean)
        if not 0 < variance < room:
            return mean
        size, place = room / variance - 1, (mean - least) / (greatest - least)
        return float(
            least + (greatest - least) * betaincinv(size * place, size * (1 - place), level)
        )

    return quantile(*laws[2], (1 - confidence) / 2), quantile(*laws[3], (1 + confidence) / 2)
