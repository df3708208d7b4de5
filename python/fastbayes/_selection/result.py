"""What `tune` returns."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from .._data.options import FitOptions
from .._data.table import Table
from .._model import Model
from .._types import Array

_SHOWN_CANDIDATES = 5
_NOT_SHOWN = ("priors", "seed", "categorical", "refinement_temperature")


def _spelled(options: dict[str, Any]) -> str:
    """The options that differ from the defaults of `fit`, written as keywords."""
    changed = [
        f"{name}={value!r}"
        for name, value in options.items()
        if name not in _NOT_SHOWN and value != getattr(FitOptions, name)
    ]
    return ", ".join(changed) or "fit's defaults"


@dataclass(frozen=True, eq=False, repr=False)
class TuneResult:
    """What `tune` returns. Print it for a summary.

    Attributes
    ----------
    model : Model
        Fitted to all the rows, and calibrated on their out-of-fold scores.
    options : dict
        The keywords with which `fit` gives that model, before its calibration, from the same rows,
        weights and groups.
    posteriors : ndarray of shape (..., n_classes)
        Each row's calibrated out-of-fold posteriors. A row gets 0 for a class that only its own
        fold has. It gets their mean if it is held out several times, and NaN if it never is. A row
        without weight gets the model's own.
    candidates : list of dict
        Every candidate that was tried, best first. Each has its "options"; its out-of-fold
        "log_loss", "error" and "temperature", without biases; the most "n_parameters" that it would
        have; and the number of "rows" that it was tried on. A large table is searched on samples,
        and the candidates that went on to the larger sample come first.
    log_loss : float
        The out-of-fold log-loss, under the rows' own class shares. The same rows chose the options,
        so it is a little optimistic. A class whose rows all lie in one fold is left out.
    error : float
        The share of errors, measured in the same way.
    """

    model: Model
    options: dict[str, Any]
    posteriors: Array
    candidates: list[dict[str, Any]]
    log_loss: float
    error: float
    _unjudged: str = ""

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self) -> Table:
        best = self.candidates[:_SHOWN_CANDIDATES]
        columns = ["log_loss", "error", "temperature", "n_parameters"]
        # A result that was pickled by an earlier release has no sizes.
        columns = [name for name in columns if name in best[0]]
        return Table(
            f"best of {len(self.candidates)} candidates",
            [_spelled(each["options"]) for each in best],
            columns,
            lambda i, j: format(
                best[i][columns[j]], "," if columns[j] == "n_parameters" else ".4g"
            ),
            caption=f"Chose {_spelled(self.options)}, "
            f"with the temperature {self.model.temperature:.4g}.\n"
            f"Out of fold: log-loss {self.log_loss:.4g}, error {self.error:.2%}. These are a "
            f"little hopeful, as the same rows made the choice.\n{self._unjudged}",
        )


def keywords_of(options: FitOptions) -> dict[str, Any]:
    """The options as keywords of `fit`, without `priors` and `categorical` if they are None."""
    named = {field.name: getattr(options, field.name) for field in fields(options)}
    optional = ("priors", "categorical")
    return {
        name: value for name, value in named.items() if name not in optional or value is not None
    }
