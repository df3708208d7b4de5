"""Each row's posteriors under the model of all other rows.

Taking weight u of a row from its class, of weight n, moves the mean so that the row's gap from it
grows by a = n / (n - u), and takes u a (gap)(gap)' from the scatter. The closed forms follow.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _core, _labels
from ._factors import features_in_use
from ._model import Model
from ._moments import checked_weights, estimate_options, fit
from ._rows import Rows
from ._types import Array, CovarianceType, Data, Doubles, Priors, Shrinkage

# A row that carries more of some direction's scatter than this is refitted: the closed form would
# lose its digits, and the fit without the row may be singular.
_MOST_LEVERAGE = 1 - 1e-5
_BLOCK_NUMBERS = 1 << 18


@dataclass
class _Removal:
    """For each row of a block."""

    own: NDArray[np.intp]
    # a, and the share of the covariance that (gap)(gap)' stands for.
    stretch: Doubles
    share: Doubles
    # The divisor after the removal, over the divisor before it.
    shrink: Doubles


def _full_log_densities(
    model: Model, X: Array, removal: _Removal, between: Array | None, threads: int | None
) -> tuple[Doubles, Doubles]:
    """Up to a constant for each row; and each row's leverage."""
    own = np.arange(len(X)), removal.own
    squared = model.squared_mahalanobis(X, threads=threads)
    to_own = squared[own]
    leverage = removal.share * to_own
    own_squared = removal.shrink * removal.stretch**2 * to_own / (1 - leverage)
    if between is not None:
        cross = (squared + to_own[:, None] - between[removal.own]) / 2
        squared += (removal.share / (1 - leverage))[:, None] * cross**2
        squared *= removal.shrink[:, None]
        squared[own] = own_squared
        return -squared / 2, leverage
    d = model.n_features - len(model.ignored_features)
    densities = model.log_density(X, threads=threads)
    densities[own] += (to_own - own_squared - np.log1p(-leverage) + d * np.log(removal.shrink)) / 2
    return densities, leverage


def _separable_log_densities(
    model: Model, X: Array, removal: _Removal, threads: int | None
) -> tuple[Doubles, Doubles]:
    used = features_in_use(model)
    means, rows = model.means[:, used], X[:, used]
    squares = (rows - means[removal.own]) ** 2
    variances = model.covariances if model.shared else model.covariances[removal.own]
    if model.covariance_type == "diag":
        variances = variances[..., used]
        leverage = removal.share[:, None] * squares / variances
    else:
        variances = variances[..., None]
        leverage = (
            removal.share[:, None] * squares.sum(axis=1, keepdims=True) / len(used) / variances
        )
    variances = variances * (1 - leverage) / removal.shrink[:, None]

    def log_density(squares: Doubles) -> Doubles:
        return np.asarray(-np.sum(squares / variances + np.log(2 * np.pi * variances), axis=1) / 2)

    if model.shared:
        densities = np.stack([log_density((rows - mean) ** 2) for mean in means], axis=1)
    else:
        densities = model.log_density(X, threads=threads)
    densities[np.arange(len(X)), removal.own] = log_density(squares * removal.stretch[:, None] ** 2)
    return densities, leverage.max(axis=1, initial=0)


class _LeaveOneOut:
    def __init__(
        self, model: Model, X: Array, own: NDArray[np.intp], weights: Doubles, threads: int | None
    ) -> None:
        self.model = model
        self.X = X
        self.own = own
        self.weights = weights
        self.threads = threads
        self.removed = np.minimum(weights, 1)
        self.posteriors = np.zeros((len(X), len(model.classes)))

    def closed_form(self, unbiased: bool, wants_margin: bool) -> NDArray[np.bool_]:
        """Fill in the posteriors, and return the rows for which they are not to be trusted."""
        model = self.model
        assert model.counts is not None
        counts = model.counts[self.own]
        support = np.full_like(counts, model.counts.sum()) if model.shared else counts
        divisors = support - unbiased * (len(model.classes) if model.shared else 1)
        full = model.covariance_type == "full"
        between = model.squared_mahalanobis(model.means) if full and model.shared else None
        doubtful = self.removed >= _MOST_LEVERAGE * np.minimum(counts, divisors)
        if full and wants_margin:
            doubtful |= support - self.removed < 2 * (
                model.n_features - len(model.ignored_features)
            )
        if model.covariance_type == "spherical":
            doubtful[self._sole_dissenters()] = True
        step = 1 + _BLOCK_NUMBERS // (model.n_features + len(model.classes))
        for first in range(0, len(self.X), step):
            rows = slice(first, first + step)
            X, removed = self.X[rows].astype(np.float64), self.removed[rows]
            with np.errstate(all="ignore"):
                stretch = counts[rows] / (counts[rows] - removed)
                removal = _Removal(
                    self.own[rows],
                    stretch,
                    removed * stretch / divisors[rows],
                    1 - removed / divisors[rows],
                )
                scores, leverage = (
                    _full_log_densities(model, X, removal, between, self.threads)
                    if full
                    else _separable_log_densities(model, X, removal, self.threads)
                )
                scores += np.log(model.priors)
                odds = np.exp(scores - scores.max(axis=1, keepdims=True))
                self.posteriors[rows] = odds / odds.sum(axis=1, keepdims=True)
            doubtful[rows] |= ~(leverage < _MOST_LEVERAGE)
        return doubtful

    def _sole_dissenters(self) -> list[int]:
        """Rows without which a feature is constant. A spherical leverage does not show them."""
        counted = np.flatnonzero(self.weights > 0)
        found = []
        for column in self.X.T:
            values = column[counted]
            for common in (values[0], values[-1]):
                if len(others := counted[values != common]) == 1:
                    found.append(int(others[0]))
        return found

    def refit(self, rows: NDArray[np.intp], options: _core.EstimateOptions) -> None:
        """Halving the rows at each level adds each to the moments about log n times, not n."""
        labels = _labels.list_to_core(self.model.classes, "classes")
        index_of = {label.value: index for index, label in enumerate(labels)}
        codes = self.own.astype(np.uint32)
        run = (_arguments.thread_count(self.threads), None)

        def with_rows(
            moments: _core.Moments, added: NDArray[np.intp], weights: Doubles
        ) -> _core.Moments:
            copy = moments.copy()
            copy.update(self.X[added], codes[added], labels, weights[added], run)
            return copy

        def descend(others: _core.Moments, rows: NDArray[np.intp]) -> None:
            if len(rows) > 1:
                first, second = np.array_split(rows, 2)
                descend(with_rows(others, second, self.weights), first)
                descend(with_rows(others, first, self.weights), second)
                return
            try:
                fitted = with_rows(others, rows, kept).into_model(options, run)
            except ValueError as error:
                raise type(error)(f"without row {rows[0]}, {error}") from None
            present = [index_of[label.value] for label in fitted.classes()]
            priors = self.model.priors[present]
            if not priors.any():
                raise ValueError(f"without row {rows[0]}, no class has a prior above 0")
            self.posteriors[rows[0]] = 0
            self.posteriors[rows[0], present] = Model._from_core(
                fitted.with_priors(priors / priors.sum())
            ).predict_proba(self.X[rows[0]].astype(np.float64))

        kept = self.weights - self.removed
        others = _core.Moments(self.model._core.structure, self.model.feature_names or ())
        rest = self.weights.copy()
        rest[rows] = 0
        others.update(self.X, codes, labels, rest, run)
        descend(others, rows)


def leave_one_out(
    X: Data,
    y: Data,
    *,
    sample_weight: Data = None,
    covariance_type: CovarianceType = "full",
    shared: bool = False,
    pooling: float = 0.0,
    shrinkage: Shrinkage = None,
    unbiased: bool = False,
    priors: Priors = None,
    threads: int | None = None,
) -> Array:
    """Each row's posteriors under a fit without it, shape (n, K). The options are those of `fit`.

    The priors stay those of the whole data. Without pooling or shrinkage a closed form makes this
    about as fast as `predict_proba`. With either, each row costs one estimate. A weighted row
    gives up one unit of its weight, or all if it has less. The only row of a class gets posterior
    0 for that class.
    """
    model = fit(
        X,
        y,
        sample_weight=sample_weight,
        covariance_type=covariance_type,
        shared=shared,
        pooling=pooling,
        shrinkage=shrinkage,
        unbiased=unbiased,
        priors=priors,
        threads=threads,
    )
    rows = Rows(X)
    weights = (
        np.ones(rows.count)
        if sample_weight is None
        else checked_weights(sample_weight, rows.leading)
    )
    # A row without weight is in no fit, and its label need not be a class.
    counted = weights > 0
    own = np.zeros(rows.count, np.intp)
    own[counted] = _labels.class_indices(
        np.asarray(y).reshape(-1)[counted], (int(counted.sum()),), model.classes
    )
    work = _LeaveOneOut(model, rows.whole(), own, weights, threads)

    assert model.shrinkage is not None
    regularised = (pooling > 0 and not shared) or model.shrinkage.any()
    if regularised or not counted.all():
        work.posteriors[:] = model.predict_proba(X, threads=threads).reshape(rows.count, -1)
    if regularised:
        doubtful = counted
    else:
        doubtful = work.closed_form(unbiased, wants_margin=shrinkage is None) & counted
    if doubtful.any():
        work.refit(np.flatnonzero(doubtful), estimate_options(pooling, shrinkage, unbiased))
    return work.posteriors.reshape(*rows.leading, -1).astype(rows.score_dtype, copy=False)
