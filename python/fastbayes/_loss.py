"""`Loss`, which holds the costs of actions, and `posterior`, which is Bayes' rule on numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._data import arguments as _arguments
from ._data import frames as _frames
from ._data import labels as _labels
from ._data.loss_tables import loss_from_mapping, loss_from_matrix
from ._data.row_inputs import PerRow, cheapest_actions, row_costs
from ._data.rows import Rows, class_order, class_rows
from ._data.table import Table
from ._data.walk import IndexQuery, Walk
from ._errors import warn
from ._types import Array, CallOptions, Data, DataFrame, Doubles, Label, Priors


def probability_rows(values: Data, name: str, classes: Array | None) -> Rows:
    """Reads a number for each class, as one block so that errors count rows as the user does."""
    # A masked entry becomes NaN, which is refused only in a row that counts.
    rows = class_rows(values, classes, name, np.nan)
    _core.check_class_count(rows.width)
    rows.make_whole()
    return rows


def _warn_of_labels_as_costs(matrix: Doubles, actions: list[Any], classes: list[Any]) -> None:
    """Warns if a frame's first or last column, read as an action, holds just the class labels."""
    if len(matrix) <= 2 or len(classes) <= 1:
        return
    for place in (0, len(matrix) - 1):
        if Counter(matrix[place].tolist()) == Counter(classes):
            warn(
                f"the {'last' if place else 'first'} column of the loss, "
                f"{actions[place] if actions else place!r}, was taken as an action, but holds just "
                "the class labels; if it is those, name it 'class', and if not, pass classes=",
                UserWarning,
            )
            return


class Loss:
    """The cost of each action for each true class.

    A loss with classes is matched to a model by label. One without follows the order of
    `model.classes`, and if it is square, its actions are those classes. A loss is immutable.

    Parameters
    ----------
    matrix : mapping, array-like or data frame
        A mapping is {action: {class: cost}}, where a bare number is the same cost for every class.
    rows : {"action", "class"}
        What the rows of an array or data frame stand for. It has no default, because a transposed
        loss would silently give wrong decisions. MATLAB's `Cost` has "class".
    actions, classes : iterable of labels, optional
        The labels of an array's two axes.

    Raises
    ------
    TypeError
        If an array or data frame comes without `rows`.
    ValueError
        If a cost is missing or not finite, or the labels do not fit the matrix.

    Examples
    --------
    >>> import fastbayes as fb
    >>> loss = fb.Loss({"clear": {"well": 0, "ill": 20}, "treat": {"well": 1, "ill": 0}})
    >>> loss.matrix.tolist()
    [[0.0, 20.0], [1.0, 0.0]]
    """

    __slots__ = ("__weakref__", "_actions", "_classes", "_core", "_table_rows")
    _classes: Array | None
    _table_rows: str | None

    def __init__(
        self,
        matrix: Mapping[Any, Mapping[Any, float] | float] | ArrayLike | DataFrame,
        *,
        rows: Literal["action", "class"] | None = None,
        actions: Iterable[Label] | None = None,
        classes: Iterable[Label] | None = None,
    ) -> None:
        if not _arguments.is_mapping(matrix) or _frames.is_frame(matrix):
            self._adopt(loss_from_matrix(matrix, rows, actions, classes))
            self._table_rows = rows if _frames.is_frame(matrix) and self._classes is None else None
        elif rows not in (None, "action") or actions is not None or classes is not None:
            raise TypeError("a mapping is {action: {class: cost}}, and takes no other argument")
        else:
            self._adopt(loss_from_mapping(matrix))

    def _adopt(self, core: _core.Loss) -> None:
        self._core = core
        # If the loss came from a frame whose classes have no labels, this is what its rows stood
        # for.
        self._table_rows = None
        self._actions = _labels.from_core(labels) if (labels := core.actions()) else None
        self._classes = _labels.from_core(labels) if (labels := core.classes()) else None

    @classmethod
    def _from_core(cls, core: _core.Loss) -> Self:
        loss = cls.__new__(cls)
        loss._adopt(core)
        return loss

    @classmethod
    def zero_one(cls, classes: Iterable[Label], reject: float | None = None) -> Self:
        """The loss in which every error costs 1.

        Parameters
        ----------
        classes : iterable of labels
            The classes, which are also the actions.
        reject : float, optional
            Adds the action "reject" at this cost. A rule takes it where the chance of error is
            higher than that.

        Returns
        -------
        Loss
            The loss.

        Raises
        ------
        ValueError
            If a class is repeated, or the reject cost is not finite or a class is named "reject".

        Examples
        --------
        >>> import fastbayes as fb
        >>> fb.Loss.zero_one(["a", "b"], reject=0.2).matrix.tolist()
        [[0.0, 1.0], [1.0, 0.0], [0.2, 0.2]]
        """
        cost = _arguments.real_or_none(reject, "reject")
        return cls._from_core(_core.Loss.zero_one(_labels.list_to_core(classes, "classes"), cost))

    @property
    def matrix(self) -> Doubles:
        """The costs, shape (n_actions, n_classes)."""
        return self._core.costs().reshape(-1, self._core.n_classes)

    @property
    def actions(self) -> Array | None:
        """The labels of the matrix's rows. None for a square loss without labels."""
        return self._actions

    @property
    def classes(self) -> Array | None:
        """The labels of the matrix's columns. None if they were not given."""
        return self._classes

    def _spelled_as(self, classes: Iterable[Any]) -> Loss:
        """Returns this loss with its labels spelled as `classes` are.

        A file may have changed their spaces or case, or made text of numbers.
        """
        wanted = list(map(_labels.plain, classes))
        actions = [] if self._actions is None else list(map(_labels.plain, self._actions))
        as_classes, matrix = _labels.respelled(actions, wanted), self.matrix
        if (
            self._table_rows
            and matrix.shape == (len(wanted),) * 2
            and set(wanted) == set(as_classes)
        ):
            # The rows of a square table are in the order of its header.
            return Loss(matrix, rows="action", actions=as_classes, classes=as_classes)
        if self._table_rows == "class":
            _warn_of_labels_as_costs(matrix, actions, wanted)
        own = [] if self._classes is None else list(map(_labels.plain, self._classes))
        changes = dict(zip(own, _labels.respelled(own, wanted), strict=True))
        if set(wanted) <= set(as_classes):
            # An action is respelled only between text and number, because the actions may well be
            # meant as "Yes" and "No" for the classes "yes" and "no".
            changes |= {
                old: new
                for old, new in zip(actions, as_classes, strict=True)
                if isinstance(old, str) != isinstance(new, str)
            }
        if all(old == new for old, new in changes.items()):
            return self
        new_actions, new_classes = ([changes.get(x, x) for x in each] for each in (actions, own))
        return Loss(matrix, rows="action", actions=new_actions or None, classes=new_classes or None)

    def _with_posteriors(
        self, posteriors: Data, classes: Iterable[Label] | None
    ) -> tuple[Loss, Rows]:
        """Returns this loss with any labels from `classes`, and the posteriors in its order."""
        if classes is None:
            rows = probability_rows(posteriors, "posteriors", self._classes)
            own = [] if self._classes is None else list(map(_labels.plain, self._classes))
            is_named = _labels.respelled(rows.columns or (), own) == own
            if own != sorted(own) and not is_named and rows.width == len(own):
                warn(
                    f"the posteriors were read in the loss's order, {_labels.spelled(own)}, but a "
                    "fitted model's are sorted; name their columns, as with classes=model.classes",
                    UserWarning,
                )
            return self, rows
        labels = _labels.list_to_core(classes, "classes")
        named = _labels.from_core(labels)
        loss, rows = self._spelled_as(named), probability_rows(posteriors, "posteriors", named)
        rows.check_width(len(named), "classes=")
        matched = Loss._from_core(loss._core.matched_to(labels))
        if loss._classes is None:
            return matched, rows
        # The loss stays as it is, since matching may also reorder its actions.
        places = dict(zip(map(_labels.plain, named), range(len(named)), strict=True))
        rows.array = rows.array[
            ..., _arguments.in_order_of(places, list(loss._classes), "posteriors")
        ]
        return loss, rows

    def _axis_labels(self) -> tuple[Array, Array]:
        """Returns the actions and the classes, with numbers in place of any that have no labels."""
        actions, classes = self.matrix.shape
        return (
            np.arange(actions) if self._actions is None else self._actions,
            np.arange(classes) if self._classes is None else self._classes,
        )

    def _with_inputs(
        self, posteriors: Data, classes: Iterable[Label] | None, costs: Data
    ) -> tuple[Loss, Rows, PerRow | None]:
        """Returns what `_with_posteriors` does, and each row's own costs if there are any."""
        if classes is not None:
            classes = _labels.from_core(_labels.list_to_core(classes, "classes"))
        loss, rows = self._with_posteriors(posteriors, classes)
        check_order = partial(loss._check_class_order, posteriors, classes)
        return loss, rows, row_costs(costs, *loss._axis_labels(), rows, check_order)

    def _check_class_order(
        self, posteriors: Data, classes: Iterable[Label] | None, first_costs: Array
    ) -> None:
        """Warns if `costs=` may have their classes in the posteriors' order, and not the loss's.

        Such costs give themselves away by their best actions. If the loss has the same best actions
        in both orders, nothing shows which order was meant, so that draws the warning too.
        """
        # A loss without classes reads the posteriors and the costs alike, by position.
        if self._classes is None:
            return
        # These are the places of the posteriors' columns among the loss's classes.
        if classes is None:
            places = class_order(posteriors, self._classes)
        else:
            places = [_labels.index_among(label, self._classes) for label in classes]
        if places == sorted(places):
            return
        best = cheapest_actions(self.matrix)
        misread = [best[place] for place in places]
        if misread in (best, cheapest_actions(first_costs)):
            warn(
                "costs may have their classes in the order of the posteriors, but are read in the "
                f"loss's: {_labels.spelled(self._classes)}; write the loss in the order "
                "of the posteriors, so that both agree",
                UserWarning,
            )

    def _deciding_on(self, walk: Walk) -> IndexQuery:
        """Returns the query that decides a walk's posteriors, under the rows' own costs if any."""
        return lambda block, out, table, call: self._core.decide_index(
            block, walk.block_inputs()[1], out, table, call
        )

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self, caption: str = "") -> Table:
        return Table(
            "action \\ class",
            *self._axis_labels(),
            lambda a, k: f"{self.matrix[a, k]:.6g}",
            caption=caption,
        )

    def __getstate__(self) -> tuple[Any, ...]:
        return self.matrix, self._actions, self._classes, *filter(None, [self._table_rows])

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._adopt(loss_from_matrix(state[0], "action", *state[1:3]))
        if len(state) > 3:
            # An earlier release pickled True, for any frame whose classes had no labels.
            self._table_rows = "class" if state[3] is True else state[3]

    def risk(
        self,
        posteriors: ArrayLike | DataFrame,
        classes: Iterable[Label] | None = None,
        costs: ArrayLike | None = None,
        *,
        threads: int | None = None,
    ) -> Array:
        """The expected cost of each action, from class probabilities.

        Parameters
        ----------
        posteriors : array-like or data frame of shape (..., n_classes)
            Any classifier's probabilities. A data frame's columns are matched by label.
        classes : iterable of labels, optional
            The labels of an array's columns, such as `model.classes`. The default is the loss's
            own order, with a warning if that is not the sorted one.
        costs : array-like of shape (..., n_actions, n_classes), optional
            Each row's own costs, laid out as `matrix`. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.

        Returns
        -------
        ndarray of shape (..., n_actions)
            Costs, in the order of `actions`.

        Raises
        ------
        ValueError
            If the posteriors have the wrong columns, or are not probabilities, or a row's own
            costs are invalid.

        Examples
        --------
        >>> import fastbayes as fb
        >>> loss = fb.Loss({"clear": {"well": 0, "ill": 20}, "treat": {"well": 1, "ill": 0}})
        >>> loss.risk([0.9, 0.1], classes=["well", "ill"]).tolist()
        [2.0, 0.9]
        """
        loss, rows, own_costs = self._with_inputs(posteriors, classes, costs)
        walk = Walk(rows, threads, costs=own_costs)

        def fill(block: Array, out: Array, call: CallOptions) -> None:
            loss._core.risk(block, walk.block_inputs()[1], out, call)

        return walk.reals(fill, len(self.matrix))

    def decide(
        self,
        posteriors: ArrayLike | DataFrame,
        classes: Iterable[Label] | None = None,
        costs: ArrayLike | None = None,
        *,
        threads: int | None = None,
    ) -> Any:
        """The action of least expected cost, from class probabilities.

        Parameters
        ----------
        posteriors : array-like or data frame of shape (..., n_classes)
            Any classifier's probabilities. A data frame's columns are matched by label.
        classes : iterable of labels, optional
            The labels of an array's columns, such as `model.classes`. The default is the loss's
            own order, with a warning if that is not the sorted one.
        costs : array-like of shape (..., n_actions, n_classes), optional
            Each row's own costs, laid out as `matrix`. They broadcast against the rows.
        threads : int, optional
            The most threads to use. The default is all.

        Returns
        -------
        ndarray of shape (...)
            Actions, or their indices if the loss has no labels.

        Raises
        ------
        ValueError
            If the posteriors have the wrong columns, or are not probabilities, or a row's own
            costs are invalid.

        Examples
        --------
        >>> import fastbayes as fb
        >>> loss = fb.Loss({"clear": {"well": 0, "ill": 20}, "treat": {"well": 1, "ill": 0}})
        >>> loss.decide([[0.9, 0.1], [0.99, 0.01]], classes=["well", "ill"]).tolist()
        ['treat', 'clear']
        """
        loss, rows, own_costs = self._with_inputs(posteriors, classes, costs)
        walk = Walk(rows, threads, costs=own_costs)
        return walk.labels(loss._deciding_on(walk), loss._axis_labels()[0])


def posterior(
    likelihoods: ArrayLike | DataFrame,
    priors: Priors,
    *,
    log: bool = False,
    threads: int | None = None,
) -> Array:
    """Apply Bayes' rule to likelihoods and priors.

    Parameters
    ----------
    likelihoods : array-like or data frame of shape (..., n_classes)
        p(x | class) for each class.
    priors : "uniform", sequence or mapping by column
        The classes' prior probabilities.
    log : bool, default False
        Whether the likelihoods are logarithms, such as `log_density` summed over rows. The priors
        and the result are never logarithms.
    threads : int, optional
        The most threads to use. The default is all.

    Returns
    -------
    ndarray of shape (..., n_classes)
        P(class | x).

    Raises
    ------
    ValueError
        If a likelihood or prior is invalid, or a row is impossible under every class.

    Examples
    --------
    >>> import fastbayes as fb
    >>> fb.posterior([0.2, 0.4], priors=[0.9, 0.1]).round(3).tolist()
    [0.818, 0.182]
    """
    rows = probability_rows(likelihoods, "likelihoods", None)
    shares = _arguments.priors_for(priors, rows.columns or range(rows.width))
    log = _arguments.flag(log, "log")
    return Walk(rows, threads).reals(
        lambda block, out, call: _core.posterior(block, shares, log, out, call), rows.width
    )
