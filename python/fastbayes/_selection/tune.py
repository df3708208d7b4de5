"""`tune`, which goes in one call from labelled rows to a chosen and calibrated model."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.options import ENCODINGS, FitOptions
from .._data.rows import Rows
from .._data.training import TrainingRows
from .._errors import import_extra
from .._fit import fit_table, train_further
from .._model import Model
from .._moments import estimate
from .._types import (
    Array,
    Categorical,
    Components,
    CovarianceType,
    Doubles,
    Encoding,
    Label,
    Priors,
    Seed,
    Shrinkage,
    ShrinkageTarget,
    TrainingTable,
)
from .judge import Judge, Verdict
from .labelled import Labelled
from .ledger import Candidate
from .reading import checked_rows, labelled_rows
from .result import TuneResult, keywords_of
from .stages import Request, Stages

# This choice of encoding works like "auto", except that a table of complete numbers gets none.
_IF_NEEDED = "if needed"


class FixedOptions(TypedDict, total=False):
    """The options that `tune` holds fixed, for editors and type checkers.

    They cannot be parameters with defaults, since an option is fixed just when it is passed.
    """

    covariance_type: CovarianceType
    shared: bool
    pooling: float
    shrinkage: Shrinkage
    unbiased: bool
    shrinkage_target: ShrinkageTarget
    components: Components
    component_prior: float
    encoding: Encoding | Literal["auto"] | None
    refinement: float | Literal["auto"] | None
    refinement_temperature: float


def _unjudged(labels: Array, data: Labelled, judge: Judge) -> str:
    """A note on the held-out rows that the figures leave out, or "" if there are none."""
    held, judged = (
        np.bincount(rows, minlength=len(data)) > 0 for rows in (judge.held_out, judge.cases)
    )
    if not (left_out := data.codes[held & ~judged]).size:
        return ""
    return (
        f"They leave out {len(left_out)} of {held.sum()} rows, whose class lies in one fold: "
        f"{_labels.spelled(labels[np.unique(left_out)])}.\n"
    )


def _fixes_structure(fixed: Collection[str]) -> bool:
    """Whether the caller fixed the structure, and so may want the boundaries of plain Gaussians."""
    return bool({"shared", "components", "covariance_type"} & set(fixed))


def _encodings_to_try(asked: Any, data: TrainingRows) -> tuple[Encoding | None, ...]:
    if asked not in ("auto", _IF_NEEDED):
        return (asked,)
    if data.needs_encoding():
        return ENCODINGS
    # For complete numbers, "linear" is the same as no encoding.
    return (None, *ENCODINGS[1:]) if asked == "auto" else (None,)


def _fitted(data: TrainingRows, options: FitOptions, threads: int | None) -> Model:
    if options.encoding is not None:
        return fit_table(data, options, threads)
    moments = _core.Moments(options.structure(), [])
    data.add_to(moments, threads)
    return train_further(estimate(moments, options, threads), data, options, threads)


def _calibrated(model: Model, verdict: Verdict) -> Model:
    """The model with the verdict's calibration.

    A refined model's own biases were part of the scores, so the new temperature divides them too.
    """
    own = model.biases * (model.temperature / verdict.temperature)
    return model.with_calibration(verdict.temperature, verdict.biases + own)


def _posteriors(
    scores: Doubles,
    verdict: Verdict,
    model: Model,
    held_out: Array,
    data: TrainingRows,
    threads: int | None,
) -> Array:
    """The posteriors for `TuneResult`. The scores are overwritten.

    `held_out` has the caller's row for each line of the scores.
    """
    with np.errstate(divide="ignore"):
        scores /= verdict.temperature
        scores += verdict.biases + np.log(model.priors)
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    rows = data.rows.whole()
    posteriors = np.empty((len(rows), len(model.classes)), data.rows.score_dtype)
    times = np.bincount(held_out, minlength=len(rows))
    with np.errstate(invalid="ignore"):
        for k, column in enumerate(scores.T):
            posteriors[:, k] = np.bincount(held_out, column, len(rows)) / times
    # A row without weight is in no split, so it gets the model's own posteriors, if it has any.
    unused = np.flatnonzero(~data.targets.counted)
    is_bad = np.isinf(rows[unused]) if model._core.takes_gaps else ~np.isfinite(rows[unused])
    sound = unused[~is_bad.any(axis=1)]
    posteriors[sound] = model.predict_proba(Rows(rows[sound]), threads=threads)
    return posteriors.reshape(*data.rows.leading, -1)


def _described(candidate: Candidate, priors: Priors | None) -> dict[str, Any]:
    return vars(candidate) | {"options": keywords_of(replace(candidate.options, priors=priors))}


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
    max_parameters: int | None = None,
    seed: Seed = 0,
    threads: int | None = None,
    progress: bool = False,
    **fixed_options: Unpack[FixedOptions],
) -> TuneResult:
    """Choose the options of `fit` by cross-validation, refit on all rows, and calibrate.

    It takes a raw table, with text, gaps and skewed amounts. It tries encodings, full and diagonal
    covariances, pooling, shrinkage and its target, and mixtures, and then refines the best. It
    judges each by its out-of-fold log-loss after temperature scaling, under the rows' own class
    shares, whatever the priors. Copies of a row stay in one fold. A table of over 25,000 rows is
    searched on samples, and the choice is then fitted to all the rows.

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
    cv : int, splitter, (train, test) pairs or array-like of shape (...), default 5
        The number of folds; any scikit-learn splits, such as those of a time series, one hold-out
        or repeated folds; or each row's fold number, with -1 for a row that is never held out.
    max_parameters : int, optional
        The greatest `n_parameters` that the model may have. That bounds its work for a row, and
        the size of its export.
    seed : int or Generator, default 0
        The seed for the folds and for EM.
    threads : int, optional
        The most threads to use. The default is all.
    progress : bool, default False
        Show a progress bar.
    **fixed_options
        Options of `fit` to hold fixed, such as `components=1`, `encoding=None` or
        `refinement=None`. If they fix `shared`, `components` or `covariance_type`, complete numbers
        stay unencoded and the model unrefined, unless `encoding="auto"` or `refinement="auto"` is
        given too.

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
        IDs; if y, the weights, the groups or the splits do not fit it; or if no model is as small
        as `max_parameters`, in which case it names the least size that would do.

    Warns
    -----
    FitWarning
        In the cases where `fit` warns. It also warns if `cv` puts a group on both sides of a split,
        or if `cv` or the groups do that to many copies of rows.

    Examples
    --------
    >>> import fastbayes as fb
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> fb.tune(X, y).error < 0.05
    True
    """
    is_textbook = _fixes_structure(fixed_options)
    encoding = fixed_options.pop("encoding", _IF_NEEDED if is_textbook else "auto")
    refinement = fixed_options.pop("refinement", None if is_textbook else "auto")
    seed = _arguments.seed_number(seed)
    given = FitOptions.from_keywords(
        {
            **fixed_options,
            "seed": seed,
            "categorical": categorical,
            # Any encoding will do for checking the other options.
            "encoding": "linear" if encoding in ("auto", _IF_NEEDED) else encoding,
            "refinement": None if refinement == "auto" else refinement,
        }
    )
    if max_parameters is not None:
        max_parameters = _arguments.count(max_parameters, "max_parameters")
    call = (_arguments.thread_count(threads), None)
    data = checked_rows(X, y, sample_weight, ignore_label, given, threads)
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

    def settings(encoding: Encoding, rows: Labelled) -> _core.TableOptions:
        options = replace(given, encoding=encoding, components=1)
        return data.table_options(options, options.for_mixture([]), rows.places)

    rows = labelled_rows(data, labels, cv, groups, ignore_label, seed)
    encodings = _encodings_to_try(encoding, data)
    request = Request(
        given, frozenset(fixed_options), encodings, refinement is not None, max_parameters, seed
    )
    stages = Stages(rows, request, settings, call)
    bar = import_extra("tqdm.auto", "progress").tqdm(unit=" candidates") if progress else None
    with nullcontext() if bar is None else bar:
        chosen, ledger = stages.search(lambda: bar is None or bar.update())

    options = replace(chosen, priors=priors)
    model = _fitted(data, options, threads)
    if "components" in fixed_options:
        given.warn_of_fewer_components(model.classes, model.component_classes)
    scores, judge = stages.held_out_scores(chosen), Judge(rows, call)
    verdict = judge.verdict(scores, with_biases=True)
    model = _calibrated(model, verdict)
    return TuneResult(
        model,
        keywords_of(options),
        _posteriors(scores, verdict, model, rows.places[judge.held_out], data, threads),
        [_described(candidate, priors) for candidate in ledger.best_first()],
        verdict.log_loss,
        verdict.error,
        _unjudged(labels, rows, judge),
    )
