"""What a rule costs, class by class."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data import arguments as _arguments
from .._data.table import Table
from .._types import Array, Doubles
from .pricing import Pricing
from .sampling import REPLICATES
from .uncertainty import EndLaws, interval_from

# The cells of a confusion matrix that are not 0: their classes, their actions and their amounts.
Cells: TypeAlias = tuple[NDArray[np.intp], NDArray[np.intp], Array]
# Classes, costs and amounts.
Costed: TypeAlias = tuple[NDArray[np.intp], Doubles, Array]


def cells_of(amounts: Array) -> Cells:
    classes, actions = np.nonzero(amounts)
    return classes, actions, amounts[classes, actions]


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What a rule costs, from `evaluate` or `expected_risk`. Print it for a table.

    Rows that the rule calls "outlier" or "nodata" are in the confusion matrix, but in no risk.

    Attributes
    ----------
    risk : float
        The mean cost.
    standard_error : float
        That of `risk`; 0 where it is exact.
    class_risks : ndarray of shape (n_classes,)
        The mean cost in each class.
    confusion : ndarray of shape (n_classes, n_actions)
        P(action | class).
    counts : ndarray of shape (n_classes, n_actions) or None
        The rows behind `confusion`, or their weights. None from `expected_risk`.
    priors : ndarray of shape (n_classes,)
        The weights of `class_risks` in `risk`.
    classes : ndarray
        The labels of the rows of `confusion`.
    actions : ndarray
        The labels of its columns.
    uncosted_rows : int
        How many rows are outliers or nodata.
    """

    risk: float
    standard_error: float
    class_risks: Doubles
    confusion: Doubles = field(init=False)
    counts: Array | None = field(init=False)
    priors: Doubles
    classes: Array
    actions: Array
    uncosted_rows: int
    _cells: Cells
    _is_counted: bool
    _end_laws: EndLaws | None

    def __getattr__(self, name: str) -> Any:
        """The two matrices are made on first use, as for thousands of classes they are huge."""
        if name not in ("confusion", "counts"):
            raise AttributeError(f"'Report' object has no attribute {name!r}")
        if name == "counts" and not self._is_counted:
            return None
        classes, actions, amounts = self._cells
        matrix = np.zeros((len(self.classes), len(self.actions)), amounts.dtype)
        matrix[classes, actions] = amounts
        if name == "confusion":
            with np.errstate(invalid="ignore"):
                matrix = matrix / matrix.sum(axis=1, keepdims=True)
        return self.__dict__.setdefault(name, matrix)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The first release pickled the matrices alone.
        if "_cells" not in state:
            state["_cells"] = cells_of(state["confusion" if state["counts"] is None else "counts"])
            state |= {"_is_counted": state["counts"] is not None, "_end_laws": None}
        self.__dict__.update(state)

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """A confidence interval for the risk.

        On labelled rows it allows for costly errors that happened not to occur; if all errors cost
        1, it is the Clopper-Pearson interval. Under a model it covers only the sampling error of
        the integration.

        Parameters
        ----------
        confidence : float between 0 and 1, default 0.95
            Its coverage.

        Returns
        -------
        (float, float)
            The lower and upper ends.

        Raises
        ------
        ValueError
            If the confidence is out of range.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> low, high = fb.evaluate(model, [[0]] * 10, ["a"] * 10).interval()
        >>> low, round(high, 3)
        (0.0, 0.308)
        """
        from scipy.special import stdtrit

        confidence = _arguments.share(confidence, "confidence", 0.95)
        if self._end_laws is not None:
            return interval_from(self._end_laws, confidence)
        if self._is_counted:
            raise ValueError(
                "this report is from a release that kept too little for that; evaluate again"
            )
        reach = float(stdtrit(REPLICATES - 1, (1 + confidence) / 2)) * self.standard_error
        return self.risk - reach, self.risk + reach

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self) -> Table:
        classes, actions, amounts = self._cells
        totals = np.bincount(classes, amounts, len(self.classes))
        beside: dict[str, tuple[Array, str]] = {
            "risk": (self.class_risks, ".4g"),
            "prior": (self.priors, ".4g"),
        }
        spread = f"± {self.standard_error:.2g}"
        if self._is_counted:
            source = f"on {amounts.sum():.10g} rows"
            if self.uncosted_rows:
                source += f", less {self.uncosted_rows:.10g} that are outliers or nodata"
            beside["rows"] = totals, ".10g"
        else:
            spread, source = spread if self.standard_error else "(exact)", "under the model"
        places = classes * len(self.actions) + actions

        def cell(k: int, column: int) -> str:
            if column < len(self.actions):
                first, end = np.searchsorted(places, k * len(self.actions) + column + np.arange(2))
                return f"{amounts[first:end].sum() / totals[k]:.4g}" if totals[k] else "nan"
            if column == len(self.actions):
                return "|"
            values, spec = list(beside.values())[column - len(self.actions) - 1]
            return format(values[k], spec)

        columns = [*self.actions, "|", *beside]
        caption = f"risk {self.risk:.6g} {spread} {source}"
        return Table(
            "class \\ action",
            self.classes,
            columns,
            cell,
            caption=caption,
            kept_last=len(beside) + 3,
        )


def costed(pricing: Pricing, cells: Cells) -> Costed:
    """Of each cell whose action has a cost."""
    classes, actions, amounts = (part[cells[1] < pricing.costed_actions] for part in cells)
    return classes, pricing.costs(actions, classes), amounts


def class_risks_of(pricing: Pricing, paid: Costed) -> Doubles:
    """NaN for a class with no costed action."""
    classes, costs, amounts = paid
    count = len(pricing.classes)
    with np.errstate(invalid="ignore"):
        return np.bincount(classes, costs * amounts, count) / np.bincount(classes, amounts, count)


def report_of(
    pricing: Pricing,
    cells: Cells,
    priors: Doubles,
    error: float,
    laws: EndLaws | None = None,
    paid: Costed | None = None,
) -> Report:
    """With `laws`, the cells count rows. `paid` takes the place of the cells' own costs."""
    class_risks = class_risks_of(pricing, paid or costed(pricing, cells))
    risk = float(class_risks[priors > 0] @ priors[priors > 0])
    uncosted = 0 if laws is None else cells[2][cells[1] >= pricing.costed_actions].sum().item()
    return Report(
        risk,
        error,
        class_risks,
        priors,
        pricing.classes,
        pricing.actions,
        uncosted,
        cells,
        laws is not None,
        laws,
    )
