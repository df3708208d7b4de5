"""Quasi-random rows from a model's classes."""

from collections.abc import Iterator

import numpy as np

from .._data import arguments as _arguments
from .._errors import warn
from .._geometry.factors import Factors, times
from .._model import Model, warn_if_refined
from .._rule import Rule
from .._types import Array, Doubles, Seed

# The points come in this many independent scramblings, whose spread gives the standard error.
REPLICATES = 16
# SciPy's Sobol sequence has no more dimensions than this. Wider models get pseudo-random points.
_MOST_SOBOL_FEATURES = 21201
# Rows are drawn in blocks of about this many numbers, which bounds the memory needed.
_BLOCK_NUMBERS = 1 << 20
# By default a sample takes at most this many operations, which is about a second, and has at most
# this many scores, since `minimax` keeps them all.
_MOST_OPERATIONS = 4e10
_MOST_SCORES = 1 << 24
_MOST_POINTS_PER_CLASS = 1 << 17
# A risk needs about this many erring points behind it to count as measured.
_LEAST_ERRING_POINTS = 20


def points_per_class(model: Model, n_samples: int | None) -> int:
    """How many points to draw from each class. It is a power of two, as Sobol points need."""
    if n_samples is not None:
        return max(2 * REPLICATES, 1 << (_arguments.count(n_samples, "n_samples") - 1).bit_length())
    classes, gaussians = len(model.classes), len(model.component_classes)
    d = model.encoded.n_features
    matrices = (2 if model.shared else gaussians + 1) * (model.covariance_type == "full")
    operations = classes * (matrices * d * d + 4 * gaussians * d + 400 * d)
    affordable = min(
        int(_MOST_OPERATIONS / operations), _MOST_SCORES // classes**2, _MOST_POINTS_PER_CLASS
    )
    return 1 << max(affordable.bit_length() - 1, 7)


def resolution(rule: Rule, per_class: int) -> float:
    """What one point adds to a class's risk by the cheapest error."""
    if rule._loss is None:
        return (len(rule.model.classes) > 1) / per_class
    regrets = rule.loss.matrix - rule.loss.matrix.min(axis=0)
    return float(regrets[regrets > 0].min()) / per_class if regrets.any() else 0.0


def warn_if_unresolved(excess_risk: float, step: float) -> None:
    """Warns if a risk rests on too few points, each of which adds `step` to it."""
    measurable = _LEAST_ERRING_POINTS * step
    # A risk that all but underflows is as good as 0, and needs no warning.
    if 1e-25 * step < excess_risk < measurable:
        warn(
            f"errors are too rare for the sample to measure, so a risk below about {measurable:.1g}"
            " is only known to be that small; raise n_samples, or see chernoff_bound",
            UserWarning,
        )


def _standard_normal_blocks(count: int, d: int, rng: "np.random.Generator") -> Iterator[Doubles]:
    from scipy.special import ndtri
    from scipy.stats import qmc

    block = min(count, 1 << max((_BLOCK_NUMBERS // max(d, 1)).bit_length() - 1, 0))
    sobol = qmc.Sobol(d, seed=rng) if 0 < d <= _MOST_SOBOL_FEATURES else None
    for _ in range(count // block):
        if sobol is None:
            yield rng.standard_normal((block, d))
        else:
            # Half a step of the 30-bit grid keeps the points off 0.
            yield ndtri(sobol.random(block) + 2.0**-31)


def draw(model: Model, per_class: int, seed: Seed) -> Iterator[tuple[int, Array, Doubles]]:
    """Blocks of rows for `model.encoded`, each with its replicate and its rows' class indices."""
    warn_if_refined(model)
    rng = np.random.default_rng(seed)
    if isinstance(seed, np.random.Generator | np.random.BitGenerator):
        # SciPy goes by a generator's seed and not its state, and a jumped one has a random seed.
        rng = np.random.default_rng(rng.integers(1 << 63, size=4))
    factors = Factors(model._core)
    classes, (gaussians, d), used = len(model.classes), factors.means.shape, factors.used
    roots = [factors.root(m) for m in range(1 if factors.shared else gaussians)]
    columns = used if model.encoded.ignored_features else slice(None)
    order = np.argsort(factors.classes, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(factors.classes))[:-1])
    # A mixture takes one more coordinate, which picks each point's component.
    extra = int(gaussians > classes)
    for replicate in range(REPLICATES):
        for points in _standard_normal_blocks(per_class // REPLICATES, extra + len(used), rng):
            normal = points[:, extra:]
            # Every class gets the same points, so a shared covariance is applied to them only once.
            shared_deviations = times(roots[0], normal.T).T if factors.shared else normal
            step = max(_BLOCK_NUMBERS // (len(normal) * max(gaussians, d)), 1)
            for first in range(0, classes, step):
                group = np.arange(first, min(first + step, classes))
                rows = np.zeros((len(group), len(normal), d))
                for block, own in zip(rows, members[first:], strict=False):
                    for m, picked in _picks(own, factors.shares[own], points):
                        part = block[picked]
                        part[:, columns] = (
                            shared_deviations[picked]
                            if factors.shared
                            else times(roots[m], normal[picked].T).T
                        )
                        block[picked] = part + factors.means[m]
                yield replicate, np.repeat(group, len(normal)), rows.reshape(-1, d)


def _picks(components: Array, shares: Doubles, points: Doubles) -> list[tuple[int, Array | slice]]:
    """Each component, and the points that it takes."""
    from scipy.special import ndtr

    if len(components) == 1:
        return [(components[0], slice(None))]
    places = np.searchsorted(np.cumsum(shares)[:-1], ndtr(points[:, 0]))
    return [(m, places == place) for place, m in enumerate(components)]


def add_by_action(totals: Doubles, actions: Array, weights: Array) -> None:
    """Adds each row of `weights` to the row of `totals` that its action names."""
    from scipy.sparse import csr_array

    taken, places = np.unique(actions, return_inverse=True)
    totals[taken] += csr_array((np.ones(len(actions)), (places, np.arange(len(actions))))) @ weights
