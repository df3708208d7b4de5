"""Models that are fitted to the training side of one split, and their scores on its other side."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.options import FitOptions
from .._types import CallOptions, Doubles
from .labelled import Labelled
from .splits import HELD_OUT, TRAINED_ON

# A class gets this log-likelihood if a split's model lacks it, and no class gets a lower one.
_ABSENT = -1e100


class SplitFits:
    """Fits one split. It keeps the moments, so a plain candidate needs no pass over the rows."""

    def __init__(
        self, data: Labelled, split: int, encoding: _core.TableOptions | None, call: CallOptions
    ) -> None:
        self._data, self._roles = data, data.roles[split]
        self._moments: dict[tuple[str, bool], _core.Moments] = {}
        self._features = data.X
        if encoding is not None:
            # This encoding has seen none of the held-out rows or their labels.
            self._features = _core.encode_for_validation(data.X, *self._targets(), encoding, call)
        self.width: int = self._features.shape[1]

    def _targets(self) -> tuple[NDArray[np.uint32], list[_core.Label], Doubles]:
        """The codes, labels and weights for a fit. Only the training rows have weight."""
        data = self._data
        return data.codes, data.labels, np.where(self._roles == TRAINED_ON, data.weights, 0)

    def _unrefined(self, options: FitOptions, call: CallOptions) -> _core.Model:
        if (key := (options.covariance_type, options.shared)) not in self._moments:
            moments = _core.Moments(options.structure(), [])
            moments.update(self._features, *self._targets(), call)
            self._moments[key] = moments
        model = self._moments[key].copy().into_model(options.for_estimate(), call)
        if not options.is_mixture:
            return model
        classes = [label.value for label in self._data.labels]
        settings = options.for_mixture(classes, among={label.value for label in model.classes()})
        return _core.fit_mixture(model, self._features, *self._targets(), settings, call)

    def _scores_of(self, model: _core.Model, call: CallOptions) -> Doubles:
        rows = self._features[self._roles == HELD_OUT]
        found = np.empty((len(rows), len(model.priors())))
        # Empty priors stand for equal ones, which makes the log-posteriors relative likelihoods.
        query = _core.ModelQueries(model.with_priors(np.empty(0))).predict_log_proba()
        query.fill(rows, None, found, None, call, None, None)
        # A refined model's biases stay in the scores, and its temperature is taken out again.
        np.maximum(found * model.temperature, _ABSENT, out=found)
        if found.shape[1] == len(self._data.labels):
            return found
        known = {label.value for label in model.classes()}
        scores = np.full((len(rows), len(self._data.labels)), _ABSENT)
        scores[:, [label.value in known for label in self._data.labels]] = found
        return scores

    def refining(
        self, options: FitOptions, call: CallOptions
    ) -> Callable[[float, CallOptions], Doubles]:
        """A function that gives the scores at a strength. Each call goes on from the last one."""
        start = self._unrefined(options, call).with_calibration(options.refinement_temperature, [])
        if len(start.priors()) < 2:
            return lambda _, call: self._scores_of(start, call)
        path = _core.RefinementPath(start, self._features, *self._targets())
        return lambda strength, call: self._scores_of(path.relaxed_to(strength, call), call)

    def scores(self, options: FitOptions, call: CallOptions) -> Doubles:
        """Each held-out row's relative log-likelihoods, with a column for every class."""
        if options.refinement is None:
            return self._scores_of(self._unrefined(options, call), call)
        return self.refining(options, call)(options.refinement, call)
