"""`Report`, which says what a rule costs class by class, and the sums that make one."""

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

# Cells are the entries of a confusion matrix that are not 0, as classes, actions and amounts.
Cells: TypeAlias = tuple[NDArray[np.intp], NDArray[np.intp], Array]
# These are cells or single rows, as classes, costs and amounts.
Costed: TypeAlias = tuple[NDArray[np.intp], Doubles, Array]


def _percent(share: float) -> str:
    """The share as a percentage, which is never rounded up to 100%."""
    return "over 99.9%" if 0.999 < share < 1 else f"{100 * share:.3g}%"


def cells_of(amounts: Array) -> Cells:
    classes, actions = np.nonzero(amounts)
    return classes, actions, amounts[classes, actions]


def _are_outlier(actions: Array) -> NDArray[np.bool_]:
    return np.array([action == "outlier" for action in actions.tolist()])


def _decided_under_model(cells: Cells, is_uncosted: Array, priors: Doubles) -> float:
    """The probability that a row gets an action with a cost. `is_uncosted` marks cells."""
    classes, _, amounts = cells
    shares = amounts / np.bincount(classes, amounts)[classes]
    return float(1 - (priors[classes] * shares)[is_uncosted].sum())


def _decided_in_old(state: dict[str, Any]) -> float:
    """The share `decided`, for a report that was pickled by a release that did not keep it."""
    cells = state["_cells"]
    if state["_is_counted"]:
        return float(1 - state["uncosted_rows"] / cells[2].sum())
    return _decided_under_model(cells, _are_outlier(state["actions"])[cells[1]], state["priors"])


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What a rule costs, from `evaluate`, `cross_validate` or `expected_risk`; it prints a table.

    Rows that the rule calls "outlier" or "nodata" are in the confusion matrix, but in no risk. A
    rule can lower its risk by flagging hard rows, so read `risk` together with `decided`.

    Attributes
    ----------
    risk : float
        The mean cost of the rows that were decided. It includes no surcharge.
    standard_error : float
        The standard error of `risk`. It is 0 if the risk is exact.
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
        The labels of the columns of `confusion`.
    uncosted_rows : int
        How many rows are outliers or nodata.
    decided : float
        The share of rows that are neither outliers nor nodata.
    log_loss : float or None
        The mean of -ln P(true class | x), over all rows but nodata. None from `expected_risk`.
    brier : float or None
        The mean, over those rows, of the posteriors' squared errors summed over all classes. It
        lies from 0 to 2, so for two classes it is twice scikit-learn's.
    unknown_counts : ndarray of shape (n_actions,) or None
        How many of the rows that `unknown=` named got each action. They are in no other figure.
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
    # Earlier releases pickled none of these. `decided` is then worked out, and the rest are None.
    decided: float = 1.0
    log_loss: float | None = None
    brier: float | None = None
    unknown_counts: Array | None = None

    @property
    def unknown_flagged(self) -> float | None:
        """The share of the rows that `unknown=` named which the rule called "outlier"."""
        if self.unknown_counts is None:
            return None
        is_outlier = _are_outlier(self.actions)
        with np.errstate(invalid="ignore"):
            return float(self.unknown_counts[is_outlier].sum() / self.unknown_counts.sum())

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
        if "decided" not in state:
            state["decided"] = _decided_in_old(state)
        self.__dict__.update(state)

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """A confidence interval for the risk.

        On labelled rows it allows for costly errors that happened not to occur; if all errors cost
        1, it is the Clopper-Pearson interval. With groups it widens as far as the rows of a group
        are alike. Under a model it covers only the sampling error of the integration.

        Parameters
        ----------
        confidence : float between 0 and 1, default 0.95
            The probability that the interval covers the true risk.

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
            source = "under the model"
            if not self.standard_error:
                spread = "(exact)"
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
        if self.decided < 1:
            source = f"with {_percent(self.decided)} decided, {source}"
        caption = f"risk {self.risk:.6g} {spread} {source}"
        if self.unknown_counts is not None and (unknown := self.unknown_counts.sum()):
            flagged = _percent(self.unknown_flagged or 0)
            caption += f"\n{flagged} of {unknown:.10g} unknown rows are called outliers"
        return Table(
            "class \\ action",
            self.classes,
            columns,
            cell,
            caption=caption,
            kept_last=len(beside) + 3,
        )


def costed(pricing: Pricing, cells: Cells) -> Costed:
    """The class, cost and amount of each cell whose action has a cost."""
    classes, actions, amounts = (part[cells[1] < pricing.costed_actions] for part in cells)
    return classes, pricing.costs(actions, classes), amounts


def class_risks_of(pricing: Pricing, paid: Costed) -> Doubles:
    """Each class's mean cost. It is NaN for a class that never got an action with a cost."""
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
    """Makes the report of these cells, with the standard error `error`.

    The cells count rows if there are `laws`, and otherwise hold mass under the model. If `paid` is
    given, it takes the place of the cells' own costs.
    """
    class_risks = class_risks_of(pricing, paid or costed(pricing, cells))
    risk = float(class_risks[priors > 0] @ priors[priors > 0])
    is_uncosted = cells[1] >= pricing.costed_actions
    if laws is None:
        uncosted, decided = 0, _decided_under_model(cells, is_uncosted, priors)
    else:
        uncosted = cells[2][is_uncosted].sum().item()
        decided = float(1 - uncosted / cells[2].sum())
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
        decided,
    )
