"""One call from rows to a calibrated model."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.options import ENCODINGS, FitOptions
from .._data.rows import Rows
from .._data.table import Table
from .._data.targets import group_codes
from .._data.training import TrainingRows
from .._errors import import_extra
from .._fit import fit_table, train_further
from .._model import Model
from .._moments import estimate
from .._types import Array, Categorical, Data, Doubles, Encoding, Label, Priors, Seed, TrainingTable
from .encodings import search_encodings
from .folds import assign_folds
from .validation import Trial, Validation

_SHOWN_CANDIDATES = 5
# As "auto", but complete numbers stay unencoded.
_IF_NEEDED = "if needed"


def _spelled(options: dict[str, Any]) -> str:
    """Those that are not fit's defaults."""
    changed = [
        f"{name}={value!r}"
        for name, value in options.items()
        if name not in ("priors", "seed", "categorical") and value != getattr(FitOptions, name)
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
        fold has. A row without weight gets the model's own.
    candidates : list of dict
        Each one tried, best first: its "options", and its out-of-fold "log_loss", "error" and
        "temperature", without biases.
    log_loss : float
        Out of fold, under the rows' own class shares. The same rows chose the options, so it is a
        little optimistic. A class whose rows all lie in one fold is left out.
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
        best, columns = self.candidates[:_SHOWN_CANDIDATES], ["log_loss", "error", "temperature"]
        return Table(
            f"best of {len(self.candidates)} candidates",
            [_spelled(each["options"]) for each in best],
            columns,
            lambda i, j: f"{best[i][columns[j]]:.4g}",
            caption=f"Chose {_spelled(self.options)}, "
            f"with the temperature {self.model.temperature:.4g}.\n"
            f"Out of fold: log-loss {self.log_loss:.4g}, error {self.error:.2%}. These are a "
            f"little hopeful, as the same rows made the choice.\n{self._unjudged}",
        )


def _keywords(options: FitOptions) -> dict[str, Any]:
    named = {field.name: getattr(options, field.name) for field in fields(options)}
    optional = ("priors", "categorical")
    return {
        name: value for name, value in named.items() if name not in optional or value is not None
    }


def _candidate(trial: Trial, priors: Priors | None) -> dict[str, Any]:
    return {
        "options": _keywords(replace(trial.options, priors=priors)),
        "log_loss": trial.log_loss,
        "error": trial.error,
        "temperature": trial.temperature,
    }


def _posteriors(scores: Doubles, model: Model, priors: Doubles) -> Doubles:
    with np.errstate(divide="ignore"):
        logs = scores / model.temperature + (model.biases + np.log(priors))
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _unjudged(labels: Array, counted: Array, judged: Array) -> str:
    if len(counted) == len(judged):
        return ""
    return (
        f"They leave out {len(counted) - len(judged)} of {len(counted)} rows, whose class lies in "
        f"one fold: {_labels.spelled(labels[np.setdiff1d(counted, judged)])}.\n"
    )


def _labels_to_split(y: Array, counted: Array, ignore_label: Any) -> Array:
    """The caller's labels, for a splitter. Rows that do not count share one that is no class."""
    if counted.all():
        return y
    classes = set(map(_labels.plain, np.unique(y[counted])))
    other, is_text = _labels.plain(ignore_label), isinstance(next(iter(classes)), str)
    if not isinstance(other, str if is_text else int):
        other = max(classes) + "~" if is_text else min(classes) - 1
    return np.where(counted, y.astype(str) if is_text else y.astype(np.int64), other)


def _sortable(groups: Array | None) -> Array | None:
    """The caller's groups, or codes for them if they have no order, which splitters need."""
    try:
        np.sort([] if groups is None else groups)
    except TypeError:
        return group_codes(np.asarray(groups))
    return groups


def _default_encoding(fixed: Collection[str]) -> str:
    """A caller who fixes the structure may be after boundaries or coefficients of raw columns."""
    return _IF_NEEDED if {"shared", "components", "covariance_type"} & set(fixed) else "auto"


def _encodings_to_try(asked: Any, data: TrainingRows) -> tuple[Encoding | None, ...]:
    if asked not in ("auto", _IF_NEEDED):
        return (asked,)
    if data.needs_encoding():
        return ENCODINGS
    # For complete numbers, "linear" is the same as no encoding.
    return (None, *ENCODINGS[1:]) if asked == "auto" else (None,)


def _checked_rows(
    X: Data, y: Data, weights: Data, ignore_label: Any, given: FitOptions, threads: int | None
) -> TrainingRows:
    """Checks the training data, and converts its rows to one array of numbers."""
    survey = _core.Moments(_arguments.structure("diag", True), [])
    data = TrainingRows(survey, X, y, weights, ignore_label, is_raw=given.encoding is not None)
    data.check_not_ids(given.structure(), keeps_scores=True)
    if given.encoding is None:
        data.rows.make_whole()
        # This cheapest of fits finds any bad value.
        data.add_to(survey, threads)
    else:
        data.find_levels(given.categorical)
        data.check_no_infinity()
    return data


def tune(
    X: TrainingTable,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    ignore_label: Label | None = None,
    groups: ArrayLike | None = None,
    categorical: Categorical | None = None,
    priors: Priors | None = None,
    cv: Any = 5,
    seed: Seed = 0,
    threads: int | None = None,
    progress: bool = False,
    **fixed_options: Any,
) -> TuneResult:
    """Choose the options of `fit` by cross-validation, refit on all rows, and calibrate.

    It takes a raw table, with text, gaps and skewed amounts. It tries encodings, full and diagonal
    covariances, pooling, shrinkage and its target, and mixtures, and judges each by its out-of-fold
    log-loss after temperature scaling. Candidates are judged under the rows' own class shares,
    whatever the priors. Copies of a row stay in one fold.

    Parameters
    ----------
    X : array-like, data frame or list of dicts of shape (..., n_features)
        The training rows. Column names, or the dicts' keys, become the feature names.
    y : array-like of shape (...)
        Each row's label: integers, text, booleans or whole-number floats.
    sample_weight : array-like of shape (...), optional
        Frequency weights: 2 counts a row twice, and 0 leaves it out.
    ignore_label : label, optional
        Leave out the rows with this label, such as 0 or NaN, or with a masked one.
    groups : array-like of shape (...), optional
        Each row's group, such as its speaker or patient. A group stays in one fold. Pass them
        whenever rows come in related sets, or the model will be overconfident.
    categorical : iterable of int or str, optional
        The names or places of columns that are categories though they hold numbers. Text,
        booleans and a frame's own categoricals are categories anyway.
    priors : "uniform", sequence or mapping by label, optional
        The classes' prior probabilities. The default is their shares of the rows.
    cv : int, splitter or (train, test) pairs, default 5
        The number of folds, or scikit-learn splits that hold out each row once.
    seed : int or Generator, default 0
        For the folds and for EM.
    threads : int, optional
        The most threads to use. The default is all.
    progress : bool, default False
        Show a progress bar.
    **fixed_options
        Options of `fit` to hold fixed, such as `components=1` or `encoding=None`. If they fix
        `shared`, `components` or `covariance_type`, complete numbers stay unencoded, unless
        `encoding="auto"` is given too.

    Returns
    -------
    TuneResult
        The model, the chosen options, and how well they did out of fold.

    Raises
    ------
    TypeError
        If X is sparse or holds dates, or the labels are of mixed kinds.
    ValueError
        If there is only one class; if X holds infinity, or text that looks like numbers, dates or
        IDs; or if y, the weights or the groups do not fit it.

    Warns
    -----
    FitWarning
        As `fit` does, and if `cv` cuts a group, or if it or the groups part many copies of rows.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> fb.tune(X, y).error < 0.05
    True
    """
    encoding = fixed_options.pop("encoding", _default_encoding(fixed_options))
    # Any encoding will do for checking the other options.
    given = FitOptions.from_keywords(
        fixed_options
        | {"seed": _arguments.seed_number(seed), "categorical": categorical}
        | {"encoding": "linear" if encoding in ("auto", _IF_NEEDED) else encoding}
    )
    call = (_arguments.thread_count(threads), None)
    data = _checked_rows(X, y, sample_weight, ignore_label, given, threads)
    groups = None if groups is None else data.take_groups(groups)
    labels = data.classes()
    if len(labels) < 2:
        raise ValueError(
            "tune needs at least two classes, but there is one; to model one class, call fit"
        )
    if priors is not None:
        shares = _arguments.priors_for(priors, list(labels)).tolist()
        _core.checked_priors(shares, _labels.list_to_core(labels, "classes"))

    _arguments.warn_of_light_weights(data.weights, "the search and the calibration are too timid")
    rows, classes = data.rows.whole(), data.targets.indices_among(labels)
    counted = data.targets.counted
    weights = data.weights[counted] if len(data.weights) else np.ones(len(rows))
    if hasattr(cv, "split") and not isinstance(cv, str):
        cv = cv.split(
            rows, _labels_to_split(labels[classes], counted, ignore_label), _sortable(groups)
        )
    folds = assign_folds(
        5 if cv is None else cv, rows, classes, groups, counted, _arguments.seed_number(given.seed)
    )
    classes = classes[counted]
    own_rows = rows if counted.all() else rows[counted]
    validation = Validation(own_rows, classes, labels, weights, folds, call)
    bar = import_extra("tqdm.auto", "progress").tqdm(unit=" candidates") if progress else None
    with nullcontext() if bar is None else bar:
        chosen, scores, trials = search_encodings(
            validation,
            data,
            given,
            _encodings_to_try(encoding, data),
            fixed_options,
            lambda: bar is None or bar.update(),
        )

    options = replace(chosen.options, priors=priors)
    if options.encoding is None:
        moments = _core.Moments(options.structure(), [])
        data.add_to(moments, threads)
        model = train_further(estimate(moments, options, threads), data, options, threads)
    else:
        model = fit_table(data, options, threads)
    if "components" in fixed_options:
        given.warn_of_fewer_components(model.classes, model.component_classes)
    temperature, biases, losses = validation.calibrate(scores, with_biases=True)
    model = model.with_calibration(temperature, biases)

    posteriors = np.full((len(rows), len(labels)), np.nan)
    posteriors[counted] = _posteriors(scores, model, model.priors)
    unused = np.flatnonzero(~counted)
    is_bad = np.isinf(rows[unused]) if model._core.takes_gaps else ~np.isfinite(rows[unused])
    sound = unused[~is_bad.any(axis=1)]
    posteriors[sound] = model.predict_proba(Rows(rows[sound]), threads=threads)
    trials.sort(key=lambda trial: trial.log_loss)
    return TuneResult(
        model,
        _keywords(options),
        posteriors.reshape(*data.rows.leading, -1).astype(data.rows.score_dtype, copy=False),
        [_candidate(trial, priors) for trial in trials],
        float(np.average(losses, weights=validation.weights)),
        validation.error(scores, temperature, np.array(biases)),
        _unjudged(labels, classes, classes[validation.scorable]),
    )
