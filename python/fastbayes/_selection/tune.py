"""One call from rows to a calibrated model."""

from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from .. import _core
from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.options import FitOptions
from .._data.table import table
from .._data.training import TrainingRows
from .._errors import import_extra
from .._fit import split_classes
from .._model import Model
from .._moments import estimate
from .._types import Array, Data, Doubles, Label, Priors, Seed
from .folds import assign_folds, group_codes
from .search import Search
from .validation import Trial, Validation

_SHOWN_CANDIDATES = 5


def _spelled(options: dict[str, Any]) -> str:
    """Those that are not fit's defaults."""
    changed = [
        f"{name}={value!r}"
        for name, value in options.items()
        if name not in ("priors", "seed") and value != getattr(FitOptions, name)
    ]
    return ", ".join(changed) or "fit's defaults"


@dataclass(frozen=True, eq=False, repr=False)
class TuneResult:
    """
    Attributes:
        model: Fitted to all the rows, and calibrated on their out-of-fold scores.
        options: The keywords with which `fit` gives that model, but for its calibration.
        posteriors: Each row's, out of fold and calibrated, shape (n, K). A row gets 0 for a class
            that only its own fold has. One without weight gets the model's own.
        candidates: For each one tried, best first, a dict of its "options" and its out-of-fold
            "log_loss", "error" and "temperature", which are without biases.
        log_loss, error: Out of fold, of the model's options and calibration, under the rows' own
            class shares. The same rows chose those, so new rows will do worse. A class whose
            rows all lie in one fold is in neither figure.
    """

    model: Model
    options: dict[str, Any]
    posteriors: Array
    candidates: list[dict[str, Any]]
    log_loss: float
    error: float
    _unjudged: str = ""

    def __repr__(self) -> str:
        best, columns = self.candidates[:_SHOWN_CANDIDATES], ["log_loss", "error", "temperature"]
        grid = table(
            f"best of {len(self.candidates)} candidates",
            [_spelled(each["options"]) for each in best],
            columns,
            lambda i, j: f"{best[i][columns[j]]:.4g}",
        )
        return (
            f"Chose {_spelled(self.options)}, with the temperature {self.model.temperature:.4g}.\n"
            f"Out of fold: log-loss {self.log_loss:.4g}, error {self.error:.2%}. These are a "
            f"little hopeful, as the same rows made the choice.\n{self._unjudged}{grid}"
        )


def _keywords(options: FitOptions) -> dict[str, Any]:
    named = {field.name: getattr(options, field.name) for field in fields(options)}
    return {name: value for name, value in named.items() if name != "priors" or value is not None}


def _candidate(trial: Trial, priors: Priors) -> dict[str, Any]:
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


def tune(
    X: Data,
    y: Data,
    *,
    sample_weight: Data = None,
    ignore_label: Label | None = None,
    groups: Data = None,
    priors: Priors = None,
    cv: Any = 5,
    seed: Seed = 0,
    threads: int | None = None,
    progress: bool = False,
    **fixed_options: Any,
) -> TuneResult:
    """Choose `fit`'s options by cross-validation, refit on all the rows, and calibrate.

    It tries full and diagonal covariances, pooling, shrinkage and its target, and mixtures, and
    judges each by its out-of-fold log-loss after a temperature. A mixture must win by more than
    the noise.

    Args:
        sample_weight: Frequencies. A row stays whole in one fold.
        ignore_label: As in `fit`.
        groups: One for each row, such as its speaker or patient. A group stays in one fold. Give
            them whenever rows come in related sets, or the choice will be far too sure of itself.
        priors: The model's. Candidates are judged under the rows' own class shares.
        cv: The number of folds, which is at most the number of groups; or a scikit-learn splitter,
            or its (train, test) pairs, that holds each row out once.
        seed: For the folds and for EM.
        fixed_options: Options of `fit` that are not to be searched, such as `components=1`.
    """
    given = FitOptions.from_keywords(fixed_options | {"seed": _arguments.seed_number(seed)})
    call = (_arguments.thread_count(threads), None)
    # This cheapest of fits checks the rows and finds the classes.
    survey = _core.Moments(_arguments.structure("diag", True), [])
    data = TrainingRows(survey, X, y, sample_weight, ignore_label)
    codes = None if groups is None else group_codes(groups, data.rows.leading, data.weights)
    data.rows.make_whole()
    data.add_to(survey, threads)
    labels = _labels.from_core(survey.classes())
    if not len(labels):
        raise ValueError("there are no rows to fit, or every weight is zero")
    if len(labels) < 2:
        raise ValueError(
            "tune needs at least two classes, but there is one; to model one class, call fit"
        )
    if priors is not None:
        _core.checked_priors(_arguments.priors_for(priors, list(labels)).tolist(), survey.classes())

    _arguments.warn_of_light_weights(data.weights, "the search and the calibration are too timid")
    rows, classes = data.rows.whole(), data.targets.indices_among(labels)
    weights = data.weights if len(data.weights) else np.ones(len(rows))
    folds = assign_folds(
        5 if cv is None else cv,
        rows,
        classes,
        codes,
        weights > 0,
        _arguments.seed_number(given.seed),
    )
    validation = Validation(rows, classes, labels, weights, folds, call)
    bar = import_extra("tqdm.auto", "progress").tqdm(unit=" candidates") if progress else None
    with nullcontext() if bar is None else bar:
        search = Search(validation, given, fixed_options, lambda: bar is None or bar.update())
        chosen = search.run()

    options = replace(chosen.options, priors=priors)
    moments = _core.Moments(options.structure(), [])
    data.add_to(moments, threads)
    model = split_classes(estimate(moments, options, threads), data, options, threads)
    scores = validation.scores(chosen.options)
    temperature, biases, losses = validation.calibrate(scores, with_biases=True)
    model = model.with_calibration(temperature, biases)

    posteriors = _posteriors(scores, model, model.priors)
    if len(unused := np.flatnonzero(weights == 0)):
        posteriors[unused] = np.nan
        whole = unused[np.isfinite(rows[unused]).all(axis=1)]
        posteriors[whole] = model.predict_proba(rows[whole], threads=threads)
    trials = sorted(search.trials, key=lambda trial: trial.log_loss)
    return TuneResult(
        model,
        _keywords(options),
        posteriors.reshape(*data.rows.leading, -1).astype(data.rows.score_dtype, copy=False),
        [_candidate(trial, priors) for trial in trials],
        float(np.average(losses, weights=validation.weights)),
        validation.error(scores, temperature, np.array(biases)),
        _unjudged(labels, classes[weights > 0], classes[validation.scorable]),
    )
