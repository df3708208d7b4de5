"""Out-of-fold scores of one set of options."""

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._data import labels as _labels
from .._data.options import FitOptions
from .._types import Array, CallOptions, Doubles
from .folds import Indices

# The log-likelihood of a class that a fold's model lacks, or that is less likely still.
_ABSENT = -1e100
# A richer model must beat a simpler one by this many standard errors of the difference.
_CLEAR_GAIN = 1.0


@dataclass(frozen=True)
class Trial:
    """Scores after a temperature, under the rows' own class shares."""

    options: FitOptions
    temperature: float
    log_loss: float
    error: float
    # For each row that can be scored.
    losses: Doubles


class Validation:
    """Each fold's moments are taken once, so a plain candidate costs no pass over training rows."""

    def __init__(
        self,
        X: Array,
        classes: Indices,
        labels: Array,
        weights: Doubles,
        folds: Indices,
        call: CallOptions,
    ) -> None:
        self._X, self._call = X, call
        self._codes = classes.astype(np.uint32)
        self._labels = _labels.list_to_core(labels, "classes")
        self._values = [label.value for label in self._labels]
        self._weights, self._folds = weights, folds
        self._held_out = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
        self._moments: dict[tuple[str, bool], list[_core.Moments]] = {}
        # A row cannot be scored if its fold holds all of its class.
        pairs = np.unique(classes * len(self._held_out) + folds)
        spread = np.bincount(pairs // len(self._held_out), minlength=len(labels))
        self.scorable = np.flatnonzero(spread[classes] > 1)
        if np.count_nonzero(spread > 1) < 2:
            raise ValueError(
                "tune needs two classes that each have rows in two folds or more; add rows, use "
                "finer groups, or call fit"
            )
        self.weights = weights[self.scorable]
        self.features = X.shape[1]
        self.largest_class = np.bincount(classes, weights).max() * (1 - 1 / len(self._held_out))

    def _features(self, fold: int) -> Array:
        """All rows, as the fit without this fold sees them."""
        return self._X

    def _training_weights(self, fold: int) -> Doubles:
        return np.where(self._folds == fold, 0, self._weights)

    def _rows_of_part(self, fold: int) -> tuple[Array, Array, Doubles]:
        """The features, class codes and weights whose moments are kept for this fold: its own."""
        rows = self._held_out[fold]
        return self._X[rows], self._codes[rows], self._weights[rows]

    def _parts(self, options: FitOptions) -> list[_core.Moments]:
        """Moments for each fold, which all candidates of one structure share."""
        key = options.covariance_type, options.shared
        if key not in self._moments:
            parts = [_core.Moments(options.structure(), []) for _ in self._held_out]
            for fold, part in enumerate(parts):
                rows, codes, weights = self._rows_of_part(fold)
                part.update(rows, codes, self._labels, weights, self._call)
            self._moments[key] = parts
        return self._moments[key]

    def _moments_without(self, fold: int, options: FitOptions) -> _core.Moments:
        moments = _core.Moments(options.structure(), [])
        for other, part in enumerate(self._parts(options)):
            if other != fold:
                moments.merge(part)
        return moments

    def _fit_without(self, fold: int, options: FitOptions) -> _core.Model:
        model = self._moments_without(fold, options).into_model(options.for_estimate(), self._call)
        if not options.is_mixture:
            return model
        present = {label.value for label in model.classes()}
        settings = options.for_mixture(self._values, among=present)
        rows, weights = self._features(fold), self._training_weights(fold)
        return _core.fit_mixture(
            model, rows, self._codes, self._labels, weights, settings, self._call
        )

    def scores(self, options: FitOptions) -> Doubles:
        """Each row's relative log-likelihoods, shape (n, K), from the fit without its fold."""
        scores = np.full((len(self._X), len(self._labels)), _ABSENT)
        index_of = {value: k for k, value in enumerate(self._values)}
        for fold, rows in enumerate(self._held_out):
            model = self._fit_without(fold, options)
            columns = np.array([index_of[label.value] for label in model.classes()], np.intp)
            part = np.empty((len(rows), len(columns)))
            query = _core.ModelQueries(model.with_priors(np.empty(0))).predict_log_proba()
            query.fill(self._features(fold)[rows], None, part, None, self._call, None, None)
            np.maximum(part, _ABSENT, out=part)
            scores[rows if len(columns) == len(index_of) else np.ix_(rows, columns)] = part
        return scores

    def calibrate(self, scores: Doubles, with_biases: bool) -> tuple[float, list[float], Doubles]:
        kept = scores if len(self.scorable) == len(scores) else scores[self.scorable]
        return _core.calibrate(
            kept, self._codes[self.scorable], self.weights, with_biases, self._call
        )

    def is_clear_gain(self, simple: Trial, richer: Trial) -> bool:
        gain = simple.log_loss - richer.log_loss
        deviations = simple.losses - richer.losses - gain
        standard_error = np.sqrt(self.weights @ deviations**2) / self.weights.sum()
        return bool(gain > _CLEAR_GAIN * standard_error)

    def trial(self, options: FitOptions) -> Trial:
        scores = self.scores(options)
        temperature, _, losses = self.calibrate(scores, with_biases=False)
        log_loss = float(np.average(losses, weights=self.weights))
        error = self.error(scores, temperature, np.zeros(scores.shape[1]))
        return Trial(options, temperature, log_loss, error, losses)

    def error(self, scores: Doubles, temperature: float, biases: Doubles) -> float:
        truth = self._codes[self.scorable]
        priors = np.exp(biases) * np.bincount(truth, self.weights, len(biases)).astype(np.float64)
        decided = np.empty(len(scores), np.uint32)
        _core.decide_from_scores(scores / temperature, priors, None, decided, self._call)
        return float(np.average(decided[self.scorable] != truth, weights=self.weights))


class EncodedValidation(Validation):
    """Each fold has an encoding of its own, which has seen none of that fold's rows or labels."""

    def __init__(self, raw: Validation, encoding: _core.TableOptions) -> None:
        self.__dict__.update(raw.__dict__)
        self._moments = {}
        self._encoded = [
            _core.encode_for_validation(
                self._X,
                self._codes,
                self._labels,
                self._training_weights(fold),
                encoding,
                self._call,
            )
            for fold in range(len(self._held_out))
        ]
        self.widths = [rows.shape[1] for rows in self._encoded]
        self.features = max(self.widths)

    def _features(self, fold: int) -> Array:
        return self._encoded[fold]

    def _rows_of_part(self, fold: int) -> tuple[Array, Array, Doubles]:
        """Moments of different encodings cannot be merged, so each part has all the other folds."""
        return self._encoded[fold], self._codes, self._training_weights(fold)

    def _moments_without(self, fold: int, options: FitOptions) -> _core.Moments:
        return self._parts(options)[fold].copy()
