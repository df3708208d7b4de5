"""How far the mean cost of new rows may be from that of the rows at hand."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._types import Doubles

# An interval is found from a tuple of plain numbers, since reports pickle it. In order, it holds:
# - the least and the greatest risk that there can be;
# - the mean and variance of the law whose quantile is the low end, and the same for the high end;
# - the unit of all those, which a pickle from an early release lacks;
# - the number of groups, if the rows have any.
EndLaws: TypeAlias = tuple[
    float, float, tuple[float, float], tuple[float, float], *tuple[float, ...]
]


@dataclass(frozen=True)
class Strata:
    """Costs in strata. The risk is the sum of each stratum's mean cost times its share.

    A *cell* is one row, or several rows of one stratum that have the same cost.
    """

    # These are each cell's stratum and its cost.
    of_cell: NDArray[np.intp]
    costs: Doubles
    # Whole weights count rows. Otherwise each cell is one row, and its weight is its importance.
    weights: Doubles
    shares: Doubles
    # This is each stratum's least and greatest possible cost, shape (2, strata).
    extremes: Doubles
    # If there are groups, each cell is one row, and this is the code of its group.
    groups: NDArray[np.intp] | None = None

    @property
    def _unit(self) -> float:
        """A power of two near the largest cost, in which squares neither overflow nor vanish."""
        return 2.0 ** math.frexp(np.abs(self.extremes).max())[1]

    @cached_property
    def _sums(self) -> tuple[Doubles, Doubles, Doubles, Doubles, Doubles]:
        """The share, extremes, rows, mean and sum of squares of each stratum with a share above 0.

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

    @cached_property
    def _are_flat(self) -> NDArray[np.bool_]:
        """For each stratum with a share, whether all its rows cost the same."""
        some_cost = np.zeros(len(self.shares))
        some_cost[self.of_cell] = self.costs
        differing = np.bincount(self.of_cell, self.costs != some_cost[self.of_cell], len(some_cost))
        return np.asarray(differing[self.shares > 0] == 0)

    def _variance_of_rows(self) -> float:
        """The variance of the risk if the rows are independent, in units of `_unit` squared."""
        shares, extremes, sizes, _, squares = self._sums
        if sizes.min() <= 1:
            return np.nan
        # Equal costs do not show that no other can come. One row at the furthest cost stands in.
        stand_ins = np.ptp(extremes, axis=0) ** 2 * (sizes - 1) / sizes
        squares = np.where(self._are_flat, stand_ins, squares)
        return float(shares**2 @ (squares / (sizes * (sizes - 1))))

    @cached_property
    def _groups_in_strata(self) -> tuple[NDArray[np.intp], int]:
        """The number of groups in each stratum with a share, and in all of those together."""
        assert self.groups is not None
        kept = self.shares > 0
        pairs = np.unique((self.groups * len(kept) + self.of_cell)[kept[self.of_cell]])
        in_strata = np.bincount(pairs % len(kept), minlength=len(kept))[kept]
        return in_strata, len(np.unique(pairs // len(kept)))

    @cached_property
    def _variance_of_groups(self) -> float:
        """The variance of the risk if only the groups are independent, in the same units."""
        assert self.groups is not None
        in_strata, count = self._groups_in_strata
        if in_strata.min() <= 1:
            return np.nan
        costs = self.costs / self._unit
        parts = self.weights / np.bincount(self.of_cell, self.weights)[self.of_cell]
        deviations = costs - np.bincount(self.of_cell, parts * costs)[self.of_cell]
        errors = np.bincount(self.groups, self.shares[self.of_cell] * parts * deviations)
        # In a stratum of equal costs, one group at the furthest cost stands in.
        shares, extremes, *_ = self._sums
        stand_ins = (shares * np.ptp(extremes, axis=0) / in_strata)[self._are_flat]
        return float(errors @ errors * count / (count - 1) + stand_ins @ stand_ins)

    def standard_error(self) -> float:
        variance = self._variance_of_rows() if self.groups is None else self._variance_of_groups
        return self._unit * math.sqrt(variance)

    def _worth_of_rows(self, sizes: Doubles) -> Doubles:
        """The share of each stratum's rows that, if independent, would tell as much as they do.

        That is one over the design effect, but a group is worth at least one row.
        """
        of_rows, of_groups = self._variance_of_rows(), self._variance_of_groups
        if math.isnan(of_groups):
            worth = 0.0
        elif of_groups <= of_rows:
            worth = 1.0
        else:
            worth = of_rows / of_groups
        return np.asarray(np.minimum(np.fmax(worth, self._groups_in_strata[0] / sizes), 1))

    def end_laws(self) -> EndLaws:
        """The laws from which `interval_from` finds an interval at any confidence.

        Each end's law is the Bayesian bootstrap of the rows and of one more row, which has the
        extreme cost. That row joins the stratum where it moves the risk most. If every cost is 0 or
        1, this gives Clopper and Pearson's interval.
        """
        shares, extremes, sizes, means, squares = self._sums
        of_groups: tuple[int, ...] = ()
        if self.groups is not None:
            worth = self._worth_of_rows(sizes)
            sizes, squares, of_groups = sizes * worth, squares * worth, self._groups_in_strata[1:]
        laws = []
        for from_mean in extremes - means:
            added = np.arange(len(sizes)) == np.argmax(shares * np.abs(from_mean) / (sizes + 1))
            grown = sizes + added
            variances = (squares + added * from_mean**2 * sizes / grown) / (grown * (grown + 1))
            mean = float(shares @ (means + added * from_mean / grown))
            laws.append((mean, float(shares**2 @ variances)))
        least, greatest = (extremes @ shares).tolist()
        rest: tuple[float, ...] = (self._unit, *of_groups)
        return least, greatest, laws[0], laws[1], *rest


def interval_from(laws: EndLaws, confidence: float) -> tuple[float, float]:
    """The ends of the interval, as quantiles of the beta laws with those means and variances."""
    from scipy.special import betaincinv, ndtr, stdtrit

    least, greatest, low, high = laws[:4]
    unit = laws[4] if len(laws) > 4 else 1
    tail = (1 - confidence) / 2
    if len(laws) > 5:
        # The spread of a few groups is itself uncertain, which Student's law allows for.
        tail = float(ndtr(stdtrit(max(laws[5] - 1, 1), tail)))

    def quantile(mean: float, variance: float, level: float) -> float:
        room = (mean - least) * (greatest - mean)
        if not 0 < variance < room:
            return mean
        size, place = room / variance - 1, (mean - least) / (greatest - least)
        return float(
            least + (greatest - least) * betaincinv(size * place, size * (1 - place), level)
        )

    return unit * quantile(*low, tail), unit * quantile(*high, 1 - tail)
