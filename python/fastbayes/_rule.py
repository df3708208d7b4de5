"""`Rule`, which joins a model and a loss to take the action of least expected cost."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._data import arguments as _arguments
from ._data import labels as _labels
from ._data.row_inputs import PerRow, cheapest_actions, row_costs, row_priors
from ._data.rows import Rows
from ._data.small import answer_at_once
from ._data.table import Table
from ._data.walk import Walk
from ._errors import warn
from ._geometry.quadric import Quadric, log_of
from ._loss import Loss
from ._model import GAP_CURE, Model, check_two_classes
from ._types import Array, Data, Doubles, Features, Label, Output, RowPriors

_AT_ONE_AMOUNT = "make a rule with the loss of one amount"


class _Queries:
    """A rule's queries. They are made once, since making one takes as long as a decision."""

    def __init__(self, core: _core.Rule, actions: Array) -> None:
        make = _core.RuleQueries(core)
        self.decide_index = make.decide_index()
        self.decide = self.decide_index.labelled(actions)
        self.least_risk = make.least_risk()
        self.posteriors = make.posteriors()
        self.log_posteriors = make.log_posteriors()
        self.risk = make.risk()


def _has_rows(answer: Any) -> bool:
    first = answer[0] if type(answer) is tuple else answer
    return type(first) is not np.ndarray or first.size != 0


def _core_loss(loss: Loss, model: Model, name: str = "loss") -> _core.Loss:
    _arguments.instance(loss, Loss, name)
    return loss._spelled_as(model.classes)._core


def _with_per_unit(core: _core.Rule, model: Model, per_unit: Mapping[Any, Loss]) -> _core.Rule:
    if not isinstance(per_unit, Mapping):
        raise TypeError(
            f"per_unit must be a mapping such as {{'Amount': loss}}, not {type(per_unit).__name__}"
        )
    try:
        columns = _arguments.feature_indices(per_unit, model.n_features, model.feature_names)
    except ValueError as error:
        raise ValueError(
            f"per_unit takes amounts from the model's features, but {error}; fit the model with "
            "that column, or pass each row's own costs="
        ) from None
    for column, loss in zip(columns, per_unit.values(), strict=True):
        core = core.with_per_unit(column, _core_loss(loss, model, "each value of per_unit"))
    return core


class Rule:
    """A decision rule: it takes the action of least expected cost under a model and a loss.

    A rule is immutable, and threads may share it. If its model has an encoding, `missing` and
    `nodata` apply first, to the raw values. Outliers are then judged by a row's numeric columns
    alone. For that purpose a rank keeps growing beyond the range of the training rows.

    Parameters
    ----------
    model : Model
        The classes and their priors.
    loss : Loss, optional
        The costs. By default every error costs 1.
    outlier_level : float between 0 and 1, optional
        Adds the action "outlier", for rows whose p-value is below this in every class. Real data
        has heavy tails, so this flags a far greater share of its rows than the level says. Prefer
        `outlier_distance`.
    missing : {"raise", "marginalize"}, default "raise"
        Refuse NaN, or decide from the features that are present.
    nodata : float, optional
        A value, or NaN, that marks a missing feature, as a mask does. Adds the action "nodata", for
        rows with any feature missing. When marginalising, it is only for rows with all features
        missing.
    outlier_distance : float, optional
        In place of `outlier_level`: "outlier" is for rows at a greater Mahalanobis distance than
        this from every class. `fastbayes.outlier_distance` finds one.
    per_unit : mapping from a feature's name or index to a Loss, optional
        Costs that grow with an amount, such as the size of a loan. A row's costs are `loss` plus,
        for each of these features, the row's value times that feature's Loss. Each Loss has the
        same labels as `loss`. Deciding a row whose amount is missing or infinite is an error,
        unless the row is "nodata".

    Raises
    ------
    ValueError
        If the loss's classes are not the model's, an option is out of range, both outlier options
        are given, an action that an option adds is already there, or outliers are asked of a model
        whose columns are all categories. With `per_unit`, also if an amount is not a numeric
        feature, if its costs have other labels than the loss, or if one loss names no classes while
        another names them in an order that is not the model's.

    Warns
    -----
    FitWarning
        If the model was fitted to too few rows to hold `outlier_level`.
    UserWarning
        If one action is the cheapest in every class, so that the rule can take no other.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.1))
    >>> rule.decide([[0], [2], [4]]).tolist()
    ['a', 'reject', 'b']
    """

    __slots__ = ("__weakref__", "_actions", "_core", "_loss", "_misread_best", "_model", "_queries")
    _misread_best: list[int] | None

    def __init__(
        self,
        model: Model,
        loss: Loss | None = None,
        *,
        outlier_level: float | None = None,
        missing: Literal["raise", "marginalize"] = "raise",
        nodata: float | None = None,
        outlier_distance: float | None = None,
        per_unit: Mapping[Any, Loss] | None = None,
    ) -> None:
        _arguments.instance(model, Model, "model")
        if missing not in ("raise", "marginalize"):
            raise ValueError(f"missing must be 'raise' or 'marginalize', not {missing!r}")
        core = _core.Rule(
            model._core,
            None if loss is None else _core_loss(loss, model),
            _arguments.real_or_none(outlier_level, "outlier_level"),
            missing == "marginalize",
            _arguments.real_or_none(nodata, "nodata"),
            _arguments.real_or_none(outlier_distance, "outlier_distance"),
        )
        if per_unit is not None:
            core = _with_per_unit(core, model, per_unit)
        if outlier_level is not None:
            model._for_outliers._warn_of_doubtful_p_values()
        self._adopt(core, model)
        if loss is not None and cheapest_actions(loss.matrix) != cheapest_actions(self.loss.matrix):
            self._misread_best = cheapest_actions(loss.matrix)
        self._warn_of_a_sole_action()

    def _warn_of_a_sole_action(self) -> None:
        if self._loss is None or self._costed_actions == 1:
            return
        tables = [self._deciding_costs, *(loss.matrix for _, loss in self._amounts)]
        is_best = np.hstack([table == table.min(axis=0) for table in tables]).all(axis=1)
        if is_best.any():
            action = _labels.plain(self.actions[is_best.argmax()])
            where = " for amounts of 0 or more" if self._amounts else ""
            warn(
                f"of the loss's actions, the rule can take only {action!r}{where}, as no other "
                "costs less in any class; check the costs, which print(rule) shows",
                UserWarning,
            )

    def _adopt(self, core: _core.Rule, model: Model) -> None:
        self._core = core
        # A loss may be written with its classes in another order than the model's, and users then
        # tend to lay out `costs=` in that order too. Such costs give themselves away by having the
        # same best actions as the loss as written, which are kept here.
        self._misread_best = None
        self._model = model
        self._actions = _labels.from_core(core.actions())
        self._queries = _Queries(core, self._actions)
        loss = core.loss()
        self._loss = None if loss is None else Loss._from_core(loss)

    @classmethod
    def _from_core(cls, core: _core.Rule, model: Model | None = None) -> Self:
        rule = cls.__new__(cls)
        rule._adopt(core, Model._from_core(core.model()) if model is None else model)
        return rule

    @classmethod
    def _unwarned(cls, model: Model, loss: Loss | None) -> Self:
        """Makes a rule without the warning of a sole action, for use as a step in other work."""
        _arguments.instance(model, Model, "model")
        core_loss = None if loss is None else _core_loss(loss, model)
        return cls._from_core(_core.Rule(model._core, core_loss, None, False, None, None), model)

    def _made_for(self, purpose: str) -> Self:
        """Records in a new rule why its priors were made up, which its printed form then says."""
        self._core = self._core.with_purpose(purpose)
        return self

    def __getstate__(self) -> bytes:
        return _core.to_bytes(self._core)

    def __setstate__(self, state: bytes | tuple[bytes, str]) -> None:
        # An earlier release pickled a rule's purpose beside the bytes of its file.
        core = _core.from_bytes(
            state if isinstance(state, bytes) else state[0], _arguments.ALL_THREADS
        )
        self._adopt(core, Model._from_core(core.model()))
        if not isinstance(state, bytes):
            self._made_for(state[1])

    @property
    def model(self) -> Model:
        """The model whose posteriors the rule uses."""
        return self._model

    @property
    def loss(self) -> Loss:
        """The loss, with all its labels, and with its classes in the model's order."""
        return self._loss or Loss.zero_one(self._model.classes)

    @property
    def actions(self) -> Array:
        """All that `decide` can return: the loss's actions, then "outlier" and "nodata" if set."""
        return self._actions

    @property
    def outlier_level(self) -> float | None:
        """The p-value below which a row is an "outlier", or None."""
        return self._core.outlier_level

    @property
    def outlier_distance(self) -> float | None:
        """The Mahalanobis distance beyond which a row is an "outlier", or None."""
        return self._core.outlier_distance

    @property
    def missing(self) -> Literal["raise", "marginalize"]:
        """What the rule does about missing features: "raise" or "marginalize"."""
        return "marginalize" if self._core.marginalize else "raise"

    @property
    def nodata(self) -> float | None:
        """The value that marks a missing feature, or None."""
        return self._core.nodata

    @property
    def _amounts(self) -> list[tuple[int, Loss]]:
        """The place of each feature that the costs grow with, and the costs per unit of it."""
        return [(column, Loss._from_core(loss)) for column, loss in self._core.per_unit()]

    @property
    def per_unit(self) -> dict[Any, Loss]:
        """The costs per unit, laid out as `loss`, by each amount's name or else its index."""
        names = self._model.feature_names
        return {names[column] if names else column: loss for column, loss in self._amounts}

    @property
    def budgets(self) -> dict[Any, float]:
        """The greatest share of rows for each action that has a budget."""
        shares = enumerate(self._core.budgets)
        return {_labels.plain(self.actions[a]): share for a, share in shares if share < 1}

    @property
    def surcharges(self) -> Doubles:
        """What the budgets add to the risk of each of the loss's actions, when deciding.

        They only steer decisions. The risks and the reports leave them out.
        """
        return np.array(self._core.surcharges or np.zeros(self._costed_actions))

    @property
    def _deciding_costs(self) -> Doubles:
        """The loss's matrix with the surcharges."""
        return self.loss.matrix + self.surcharges[:, None]

    @property
    def _deciding_loss(self) -> Loss | None:
        """A loss under which a rule without budgets decides as this one does."""
        return Loss(self._deciding_costs, rows="action") if self._core.surcharges else self._loss

    def _check_fixed_loss(self, what: str, cure: str) -> None:
        if amounts := list(self.per_unit):
            raise ValueError(
                f"{what} needs one fixed loss, but the rule has per_unit costs, which grow with "
                f"{_labels.spelled(amounts)}; {cure}"
            )

    def with_budget(
        self, action: Label, share: float, X: Features, *, threads: int | None = None
    ) -> Rule:
        """Limit an action to at most a given share of some rows.

        The action gets a surcharge, so it keeps the rows on which it saves most. Each row is still
        decided by itself, and on new rows the share holds as far as they are like these. Rows that
        tie at the edge of the budget all get another action.

        Earlier budgets are made to hold on these rows too. No surcharge ever falls, so to loosen a
        budget, start again from the rule without it.

        Parameters
        ----------
        action : label
            One of the loss's actions.
        share : float from 0 to 1
            The greatest share of the rows of X that may get it. Outliers and "nodata" rows count
            among those rows.
        X : array-like, data frame or dict of shape (..., n_features)
            Rows like those to come. They need no labels.
        threads : int, optional
            The most threads to use. The default is all.

        Returns
        -------
        Rule
            The rule with its `budgets` and `surcharges`.

        Raises
        ------
        ValueError
            If the action is not the loss's, the share is out of range, X is empty or invalid, or
            the budgets cannot all hold.

        Warns
        -----
        UserWarning
            If the action has a smaller budget already, ties leave over half of a budget unused, or
            the rule can then take only one action.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.1))
        >>> X = [[0], [1.7], [2], [4]]
        >>> rule.with_budget("reject", 0.25, X).decide(X).tolist()
        ['a', 'a', 'reject', 'b']
        """
        costed = self.actions[: self._costed_actions]
        action = _labels.plain(costed[_labels.index_among(action, costed, "loss's actions")])
        share, label = _arguments.real(share, "share"), _labels.to_core(action, "action")
        rows = self._rows(X)
        core = Walk(rows, threads).whole(
            lambda block, call: self._core.with_budget(label, share, block, call)
        )
        if (earlier := self.budgets.get(action, 1)) < share:
            warn(
                f"{action!r} has the smaller budget {earlier:g} already, which still holds; to "
                "loosen it, start from the rule without it",
                UserWarning,
            )
        rule = Rule._from_core(core, self._model)
        rule._misread_best = self._misread_best
        if len(raised := np.flatnonzero(rule.surcharges > self.surcharges)):
            taken = np.ravel(rule.decide_index(rows, threads=threads))
            if not rule._warn_of_an_unused_budget(raised, taken):
                rule._warn_of_a_sole_action()
        return rule

    def _warn_of_an_unused_budget(self, raised: Array, taken: Array) -> bool:
        """Returns whether some action whose surcharge rose gets under half its quota."""
        counts = np.bincount(taken, minlength=len(self.actions))
        for a in raised.tolist():
            share = self._core.budgets[a]
            if 2 * counts[a] < math.floor(share * len(taken)):
                warn(
                    f"{_labels.plain(self.actions[a])!r} gets only {counts[a] / len(taken):.1%} of "
                    f"the rows, for a budget of {share:.1%}, because many rows tie at its edge. "
                    "That happens with few distinct rows, or posteriors very near 0 or 1; add "
                    "features, or calibrate the model",
                    UserWarning,
                )
                return True
        return False

    def _heading(self) -> str:
        defaults = {
            "outlier_level": None,
            "outlier_distance": None,
            "missing": "raise",
            "nodata": None,
        }
        options = "".join(
            f", {name}={getattr(self, name)!r}"
            for name, default in defaults.items()
            if getattr(self, name) != default
        )
        head = f"Rule({self._model._heading}{options})"
        priors = _labels.spelled([float(f"{prior:.4g}") for prior in self._model.priors])
        if self._core.purpose:
            head += (
                f", {self._core.purpose}. Its priors ({priors}) are made up to give its "
                "decisions, so its posteriors are not the classes' probabilities."
            )
            return head if self._loss is None else f"{head} Its loss is"
        if self._loss is None:
            return f"{head} of least error under the priors {priors}"
        return f"{head} with the loss"

    def _tables(self) -> list[Table]:
        tables = [self.loss._table(self._heading())]
        for name, loss in self.per_unit.items():
            amount = repr(name) if isinstance(name, str) else f"feature {name}"
            tables.append(loss._table(f"plus, for each unit of {amount},"))
        if limited := [a for a, share in enumerate(self._core.budgets) if share < 1]:
            numbers = np.column_stack([self._core.budgets, self.surcharges])[limited]
            tables.append(
                Table(
                    "action",
                    self.actions[limited],
                    ["greatest share", "surcharge"],
                    lambda a, column: f"{numbers[a, column]:.4g}",
                    caption="within the budgets",
                )
            )
        return tables

    def __repr__(self) -> str:
        if self._loss is None:
            return self._heading()
        return "\n".join(table.text() for table in self._tables())

    def _repr_html_(self) -> str | None:
        return None if self._loss is None else "".join(table.html() for table in self._tables())

    def _savings(self, a: int, b: int) -> tuple[float, float]:
        """Returns what action a saves over b in each of two classes. The signs must be opposite."""
        first, second = self._deciding_costs[b] - self._deciding_costs[a]
        if not min(first, second) < 0 < max(first, second):
            better, worse = self.actions[[a, b] if first + second >= 0 else [b, a]]
            raise ValueError(
                f"{_labels.plain(better)!r} never costs more than {_labels.plain(worse)!r}, "
                "so no surface divides them"
            )
        return float(first), float(second)

    def boundary(self, a: Label, b: Label) -> Quadric:
        """The decision surface between two actions, for a model of two classes.

        Parameters
        ----------
        a, b : label
            Two of the loss's actions.

        Returns
        -------
        Quadric
            Positive where a has less risk than b. It is the log-likelihood ratio minus the
            logarithm of its threshold, divided by the temperature.

        Raises
        ------
        ValueError
            If the classes are not two single Gaussians, if one action never costs more than the
            other, or if the rule has `per_unit` costs.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.1))
        >>> rule.boundary("a", "reject").roots().round(3).tolist()
        [1.451]
        """
        check_two_classes(self._model, "a rule's boundary")
        self._check_fixed_loss("a rule's boundary", _AT_ONE_AMOUNT)
        costed = self.actions[: self._costed_actions]
        savings = self._savings(*(_labels.index_among(each, costed, "actions") for each in (a, b)))
        favoured = int(savings[1] > 0)
        weights = [log_of(abs(savings[k])) + self._model._log_offset(k) for k in range(2)]
        return Quadric(
            self._model._core, favoured, 1 - favoured, weights[favoured] - weights[1 - favoured]
        )

    @property
    def threshold(self) -> float:
        """The likelihood-ratio threshold of a rule with two classes and two actions.

        Where p(x | first class) / p(x | second class) exceeds it, the rule takes the action that
        suits the first class. Other rules raise ValueError.
        """
        check_two_classes(self._model, "a threshold")
        self._check_fixed_loss("a threshold", _AT_ONE_AMOUNT)
        if self._costed_actions != 2:
            raise ValueError(
                f"a threshold is for two actions, but the loss has {self._costed_actions}; "
                "use boundary(a, b) for each pair"
            )
        first, second = self._savings(0, 1)
        priors = self._model.priors.tolist()
        odds = -second / first * priors[1] / priors[0] if priors[0] else math.inf
        if not self._model._is_calibrated:
            return odds
        with np.errstate(over="ignore"):
            return float(
                np.exp(self._model.temperature * (log_of(odds) + np.diff(self._model.biases)[0]))
            )

    @property
    def _costed_actions(self) -> int:
        """The number of the loss's actions, which come before "outlier" and "nodata"."""
        return len(self._model.classes if self._loss is None else self._loss.matrix)

    @property
    def _mask_fill(self) -> float | None:
        """The value that marks a missing feature for this rule, or None if it takes no gaps."""
        return math.nan if self.nodata is None and self._core.marginalize else self.nodata

    def _rows(self, X: Data) -> Rows:
        rows = self._model._rows(X, self._mask_fill)
        if rows is not X:
            rows.gap_cure = GAP_CURE
        return rows

    def _row_costs(self, costs: Data, rows: Rows) -> PerRow | None:
        actions = self.actions[: self._costed_actions]
        return row_costs(costs, actions, self._model.classes, rows, self._check_class_order)

    def _check_class_order(self, first_costs: Array) -> None:
        """Warns if `costs=` seem to follow the loss as it was written, and not `rule.loss`."""
        if self._misread_best is not None and cheapest_actions(first_costs) == self._misread_best:
            warn(
                "costs seem to have their classes in the order in which the loss was "
                "written, but are read in the model's: "
                f"{_labels.spelled(self._model.classes)}; build them from rule.loss.matrix",
                UserWarning,
            )

    def _ask(
        self,
        query: _core.Query,
        X: Data,
        threads: int | None,
        progress: bool,
        priors: Data,
        costs: Data = None,
        out: Array | None = None,
    ) -> Any:
        """Answers a query at once if the input is small and plain, and else by a Walk."""
        if not progress and out is None:
            answer = answer_at_once(query, X, self._model._names, threads, priors, costs)
            if answer is not None:
                if costs is not None and self._misread_best is not None and _has_rows(answer):
                    given = np.asarray(costs)
                    self._check_class_order(given if given.ndim == 2 else given[0])
                return answer
        rows = self._rows(X)
        inputs = row_priors(priors, self._model.classes, rows), self._row_costs(costs, rows)
        return Walk(rows, threads, progress, *inputs).answer(query, len(self.actions), out)

    def decide(
        self,
        X: Features,
        *,
        priors: RowPriors | None = None,
        costs: ArrayLike | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Any:
        """The action of least expected cost for each row.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        priors : array-like, data frame or mapping of shape (..., n_classes), optional
            Each row's own priors, in place of the model's. They broadcast against the rows.
        costs : array-like of shape (..., n_actions, n_classes), optional
            Each row's own costs, laid out as `rule.loss.matrix`. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (...)
            Members of `actions`, or one for a 1-D X. The choice includes any `surcharges`. Ties go
            to the first action.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds infinity or a NaN that the rule does not allow, or
            a row's own priors or costs are invalid, or an amount is missing.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.1))
        >>> rule.decide([[0], [2], [4]]).tolist()
        ['a', 'reject', 'b']
        """
        return self._ask(self._queries.decide, X, threads, progress, priors, costs)

    def decide_index(
        self,
        X: Features,
        out: Array | None = None,
        *,
        priors: RowPriors | None = None,
        costs: ArrayLike | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Any:
        """The index in `actions` of each row's action of least expected cost.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        out : integer ndarray of shape (...), optional
            Where to write the result. Any dtype that holds the indices will do.
        priors : array-like, data frame or mapping of shape (..., n_classes), optional
            Each row's own priors, in place of the model's. They broadcast against the rows.
        costs : array-like of shape (..., n_actions, n_classes), optional
            Each row's own costs, laid out as `rule.loss.matrix`. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (...)
            `out`, or int64 indices.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds infinity or a NaN that the rule does not allow, or
            a row's own priors or costs are invalid, or an amount is missing.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.1))
        >>> rule.decide_index([[0], [2], [4]]).tolist()
        [0, 2, 1]
        """
        return self._ask(self._queries.decide_index, X, threads, progress, priors, costs, out)

    def least_risk(
        self,
        X: Features,
        *,
        priors: RowPriors | None = None,
        costs: ArrayLike | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> tuple[Any, Any]:
        """Each row's action and its expected cost, in one pass.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        priors : array-like, data frame or mapping of shape (..., n_classes), optional
            Each row's own priors, in place of the model's. They broadcast against the rows.
        costs : array-like of shape (..., n_actions, n_classes), optional
            Each row's own costs, laid out as `rule.loss.matrix`. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        indices : ndarray of shape (...)
            Indices in `actions`.
        risks : ndarray of shape (...)
            Those actions' expected costs, without surcharges. NaN for "outlier" and "nodata".

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds infinity or a NaN that the rule does not allow, or
            a row's own priors or costs are invalid, or an amount is missing.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.1))
        >>> indices, risks = rule.least_risk([[1], [2]])
        >>> indices.tolist(), risks.round(3).tolist()
        ([0, 2], [0.018, 0.1])
        """
        query = self._queries.least_risk
        result: tuple[Any, Any] = self._ask(query, X, threads, progress, priors, costs)
        return result

    def posteriors(
        self,
        X: Features,
        *,
        priors: RowPriors | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Array:
        """The posterior probability of each class, given the features that are present.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        priors : array-like, data frame or mapping of shape (..., n_classes), optional
            Each row's own priors, in place of the model's. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., n_classes)
            Probabilities, in the order of `model.classes`. NaN for a "nodata" row.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds infinity or a NaN that the rule does not allow, or
            a row's own priors are invalid.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> rule = fb.Rule(model, missing="marginalize")
        >>> rule.posteriors([[1], [float("nan")]]).round(3).tolist()
        [[0.982, 0.018], [0.5, 0.5]]
        """
        result: Array = self._ask(self._queries.posteriors, X, threads, progress, priors)
        return result

    def risk(
        self,
        X: Features,
        *,
        priors: RowPriors | None = None,
        costs: ArrayLike | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Array:
        """The expected cost of each of the loss's actions.

        Parameters
        ----------
        X : array-like, data frame or dict of shape (..., n_features)
            The rows. A 1-D array or a dict is one row. Columns and keys are matched by name.
        priors : array-like, data frame or mapping of shape (..., n_classes), optional
            Each row's own priors, in place of the model's. They broadcast against the rows.
        costs : array-like of shape (..., n_actions, n_classes), optional
            Each row's own costs, laid out as `rule.loss.matrix`. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.
        progress : bool, default False
            Show a progress bar.

        Returns
        -------
        ndarray of shape (..., n_actions)
            Costs, in the order of `loss.actions` and without surcharges. NaN for a "nodata" row.

        Raises
        ------
        TypeError
            If X is sparse, or has text in a column of numbers.
        ValueError
            If X has the wrong features, or holds infinity or a NaN that the rule does not allow, or
            a row's own priors or costs are invalid, or an amount is missing.

        Examples
        --------
        >>> import fastbayes as fb
        >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
        >>> rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.1))
        >>> rule.risk([1]).round(3).tolist()
        [0.018, 0.982, 0.1]
        """
        result: Array = self._ask(self._queries.risk, X, threads, progress, priors, costs)
        return result

    def _answer(self, X: Data, output: Output, threads: int | None, priors: Data = None) -> Any:
        """Returns the `output` that the Dask and xarray integrations ask for by name."""
        queries: dict[str, Callable[..., Any]] = {
            "label": self.decide,
            "index": self.decide_index,
            "posteriors": self.posteriors,
        }
        if output not in queries:
            raise ValueError(
                f"output must be one of {_labels.spelled(list(queries))}, not {output!r}"
            )
        return queries[output](X, priors=priors, threads=threads)


def as_rule(rule: Rule | Model) -> Rule:
    """Returns a rule as it is, or a model's rule of least error."""
    if isinstance(rule, Model):
        return Rule(rule)
    _arguments.instance(rule, Rule, "rule")
    return rule
