"""`cross_validate`, which measures what a whole recipe costs on rows that it did not see."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.rows import warn_of_order
from .._data.subsets import comparable_rows, take_rows
from .._data.targets import Targets, group_codes, read_groups, read_targets
from .._model import Model
from .._rule import Rule, as_rule
from .._selection.copies import originals
from .._selection.folds import assign_roles
from .._selection.splits import HELD_OUT, TRAINED_ON, Roles, read_cv
from .._types import Data, Features, Seed
from .outcomes import Outcomes, joined, outcomes_of
from .pricing import Pricing
from .report import Report
from .tally import tally
from .unknown import without_rows

_Make = Callable[[Any, Any], Model | Rule]


def _made_by(make: _Make, X: Data, y: Data, places: NDArray[np.intp], split: int) -> Rule:
    """The rule that `make` gives for the training rows at these places."""
    try:
        made = make(take_rows(X, places), take_rows(y, places))
    except Exception as error:
        error.add_note(
            f"This came from make, on the {len(places)} training rows of split {split}. Any row "
            "that it names is counted among those."
        )
        raise
    if not isinstance(made, Model | Rule):
        cure = "; return its .model" if hasattr(made, "model") else ""
        raise TypeError(f"make must return a Model or a Rule, not {type(made).__name__}{cure}")
    return as_rule(made)


def _check_labels(rule: Rule, first: Pricing, targets: Targets, split: int) -> None:
    """Raises unless the rule has every class of y, and the labels of the first split's rule."""
    classes = set(map(_labels.plain, rule.model.classes))
    if absent := [label.value for label in targets.labels if label.value not in classes]:
        raise ValueError(
            f"the model of split {split} lacks the class {_labels.spelled(absent)} of y; every "
            "split must train on every class, and make must keep the labels as they are"
        )
    for own, others in (rule.model.classes, first.classes), (rule.actions, first.actions):
        if list(map(_labels.plain, own)) != list(map(_labels.plain, others)):
            raise ValueError(
                f"the rule of split {split} has the labels {_labels.spelled(own)}, but that of "
                f"split 0 has {_labels.spelled(others)}; make must give the same in every split"
            )


def _held_out_outcomes(
    make: _Make, X: Data, y: Data, targets: Targets, roles: Roles, threads: int | None
) -> Outcomes:
    parts: list[Outcomes] = []
    for split, own in enumerate(roles):
        rule = _made_by(make, X, y, np.flatnonzero(own == TRAINED_ON), split)
        pricing = Pricing.of_rule(rule)
        _check_labels(rule, parts[0].pricing if parts else pricing, targets, split)
        # The rule passes over the other rows, so that an error names a row as the caller counts it.
        rows, held_out = rule._rows(X), without_rows(targets, own != HELD_OUT)
        rows.pass_over(held_out.weights, stand_in=0)
        outcomes = outcomes_of(rule, pricing, rows, held_out, None, threads)
        parts.append(replace(outcomes.of_rows(own == HELD_OUT), weights=None))
    return joined(parts)


def cross_validate(
    make: Callable[[Any, Any], Model | Rule],
    X: Features,
    y: ArrayLike,
    cv: int | Iterable[Any] | ArrayLike | Any = 5,
    groups: ArrayLike | None = None,
    *,
    seed: Seed = 0,
    threads: int | None = None,
) -> Report:
    """Run a whole recipe on each split's training rows, and measure it on the rows held out.

    Put every choice that looks at data inside `make`, such as `tune` or a budget. Then none of them
    flatters the result. The standard error is that of the held-out rows, and leaves out how much
    the recipe's result varies with its training rows.

    Parameters
    ----------
    make : callable
        `make(X, y)` gets some of the rows, in the form that they have here, and returns a Model or
        a Rule that takes the rest as they are.
    X : array-like, data frame or list of dicts of shape (n_rows, n_features)
        The rows.
    y : array-like of shape (n_rows,)
        Each row's label: integers, text, booleans or whole-number floats.
    cv : int, splitter, iterable of (train, test) or array-like of shape (n_rows,), default 5
        It takes the same forms as in `tune`. With a number of folds, each fold gets its share of
        every class, and copies of a row stay together. A row that several splits hold out is
        counted in each. Neither such repeats nor copies lower the standard error.
    groups : array-like of shape (n_rows,), optional
        Rows of one group, such as a subject, stay in one fold. The standard error then comes from
        the differences between the groups.
    seed : int or Generator, default 0
        The seed for dealing the rows into folds.
    threads : int, optional
        The most threads to use for the held-out rows. The default is all.

    Returns
    -------
    Report
        One report on the held-out rows of all the splits.

    Raises
    ------
    TypeError
        If `make` returns neither a Model nor a Rule, or X is on Dask or is an xarray object.
    ValueError
        If `cv` is invalid, a split's model lacks a class, or the splits' rules differ in labels.

    Examples
    --------
    >>> import fastbayes as fb
    >>> X, y = [[0], [1], [2], [3], [10], [11], [12], [13]], list("aaaabbbb")
    >>> fb.cross_validate(lambda X, y: fb.fit(X, y, shared=True), X, y, cv=4).counts.tolist()
    [[4, 0], [0, 4]]
    """
    if not callable(make):
        raise TypeError(f"make must be a function of X and y, not a {type(make).__name__}")
    _arguments.thread_count(threads)
    table = comparable_rows(X)
    if not len(table):
        raise ValueError("there are no rows to measure on")
    for name, values in {"y": y, "the groups": groups, "cv": cv}.items():
        warn_of_order(X, values, name)
    targets = read_targets(y, table.shape, None, None, None)
    given = None if groups is None else read_groups(groups, (len(table),), targets.counted)
    codes = None if given is None else group_codes(given)
    splits = read_cv(cv, (len(table),), targets.counted, lambda: (X, y, given))
    classes = targets.codes.astype(np.intp)
    first_copies = originals(table, classes)
    roles = assign_roles(splits, first_copies, classes, codes, _arguments.seed_number(seed))

    outcomes = _held_out_outcomes(make, X, y, targets, roles, threads)
    _, places = np.nonzero(roles == HELD_OUT)
    if codes is None and len(np.unique(first_copies[places])) < len(places):
        # The outcomes of a row's copies, or of one row in several splits, are not independent.
        codes = first_copies
    return tally(outcomes, groups=None if codes is None else codes[places])
