"""The bins of a reliability diagram, which compares posteriors with how often they come true."""

from typing import NamedTuple

import numpy as np

from .._data import labels as _labels
from .._loss import probability_rows
from .._types import Data, Doubles, Label
from .labelled import true_classes

_BINS = 10
# A row of posteriors may miss a sum of 1 by this much, as it does when they have been rounded.
_SUM_TOLERANCE = 1e-2


class Bins(NamedTuple):
    """For each bin that has rows, their mean posterior and the share that came true."""

    predicted: Doubles
    observed: Doubles
    # These are the ends of Clopper and Pearson's 95% interval for `observed`.
    low: Doubles
    high: Doubles
    # This is the class that is predicted, or None if each row predicts its most probable one.
    positive: Label | None


def reliability_bins(
    posteriors: Data, y: Data, classes: Data, positive: Label | None = None
) -> Bins:
    from scipy.special import betaincinv

    labels = _labels.from_core(_labels.list_to_core(classes, "classes"))
    rows = probability_rows(posteriors, "posteriors", labels)
    is_labelled, truth = true_classes(labels, rows, y)
    values = rows.whole()
    if rows.width != len(labels):
        raise ValueError(
            f"posteriors has {rows.width} columns, but there are {len(labels)} classes"
        )
    sound = (values >= 0).all(axis=1) & (np.abs(values.sum(axis=1) - 1) < _SUM_TOLERANCE)
    if (bad := is_labelled & ~sound).any():
        raise ValueError(f"row {bad.argmax()} of posteriors is not probabilities that sum to 1")
    values = values[is_labelled]
    if positive is None and len(labels) == 2:
        positive = labels[1]
    chosen = values.argmax(axis=1)
    if positive is not None:
        chosen[:] = _labels.index_among(positive, labels)
    predicted = values[np.arange(len(truth)), chosen]
    _, places = np.unique(np.minimum(predicted * _BINS // 1, _BINS - 1), return_inverse=True)
    sizes, hits = np.bincount(places), np.bincount(places, truth == chosen)
    low = np.where(hits > 0, betaincinv(np.maximum(hits, 1), sizes - hits + 1, 0.025), 0)
    high = np.where(hits < sizes, betaincinv(hits + 1, np.maximum(sizes - hits, 1), 0.975), 1)
    return Bins(np.bincount(places, predicted) / sizes, hits / sizes, low, high, positive)
