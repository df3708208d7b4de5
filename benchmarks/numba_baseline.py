"""This peer is what a careful user would write in Numba, with rows in the vector lanes."""

from collections.abc import Iterator
from contextlib import contextmanager

import numba
import numpy as np

from libraries import Peer
from numpy_baseline import Parameters
from workloads import Array

TILE = 128
# A tile's lines are padded, since lines a power of two apart would share a few sets of the cache.
LINE = TILE + 16
PREDICT, PREDICT_PROBA, LOG_DENSITY, DECIDE = range(4)
FULL, DIAGONAL, LINEAR, WHITENED = range(4)
jit = numba.njit(fastmath=True, error_model="numpy")


@jit
def _dot(weights: Array, lines: Array, count: int, out: Array) -> None:
    """Sets out = weights[:count] @ lines[:count], four lines a pass to spare loads and stores."""
    out[:] = 0
    whole = count - count % 4
    for j in range(0, whole, 4):
        a, b, c, d = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        for i in range(TILE):
            out[i] += (
                a * lines[j, i] + b * lines[j + 1, i] + c * lines[j + 2, i] + d * lines[j + 3, i]
            )
    for j in range(whole, count):
        a = weights[j]
        for i in range(TILE):
            out[i] += a * lines[j, i]


@jit
def _add_squares(tile: Array, mean: Array, weights: Array, total: Array) -> None:
    for j in range(len(tile)):
        centre, weight = mean[j], weights[j]
        for i in range(TILE):
            deviation = (tile[j, i] - centre) * weight
            total[i] += deviation * deviation


@jit
def _scores(
    form: int, tile: Array, means: Array, weights: Array, offsets: Array, work: Array, scores: Array
) -> None:
    d = len(tile)
    line = work[d]
    if form == WHITENED:
        for row in range(d):
            _dot(weights[0, row], tile, row + 1, work[row])
    for k in range(len(scores)):
        total, offset = scores[k], offsets[k]
        total[:] = 0
        factor = np.float32(1 if form == LINEAR else -0.5)
        if form == LINEAR:
            _dot(weights[k, 0], tile, d, total)
        elif form == DIAGONAL:
            _add_squares(tile, means[k], weights[k, 0], total)
        elif form == WHITENED:
            for j in range(d):
                centre = means[k, j]
                for i in range(TILE):
                    total[i] += (work[j, i] - centre) ** 2
        else:
            for row in range(d):
                centre = means[k, row]
                for i in range(TILE):
                    work[row, i] = tile[row, i] - centre
                _dot(weights[k, row], work, row + 1, line)
                for i in range(TILE):
                    total[i] += line[i] * line[i]
        for i in range(TILE):
            total[i] = offset + factor * total[i]


@jit
def _argmax(scores: Array, best: Array, winner: Array) -> None:
    for i in range(TILE):
        best[i] = scores[0, i]
        winner[i] = 0
    for k in range(1, len(scores)):
        for i in range(TILE):
            winner[i] = k if scores[k, i] > best[i] else winner[i]
            best[i] = max(best[i], scores[k, i])


@numba.njit(fastmath=True, error_model="numpy", parallel=True)
def _run(
    X: Array,
    query: int,
    form: int,
    means: Array,
    weights: Array,
    offsets: Array,
    gains: Array,
    labels: Array,
    reals: Array,
) -> None:
    n, d = X.shape
    classes = len(offsets)
    tiles = -(-n // TILE)
    shares = min(tiles, numba.get_num_threads())
    for share in numba.prange(shares):
        tile, work = np.zeros((d, LINE), X.dtype), np.empty((d + 1, LINE), X.dtype)
        scores, gained = np.empty((classes, LINE), X.dtype), np.empty((len(gains), LINE), X.dtype)
        best, total, winner = (
            np.empty(TILE, X.dtype),
            np.empty(TILE, X.dtype),
            np.empty(TILE, np.int32),
        )
        for index in range(share * tiles // shares, (share + 1) * tiles // shares):
            first = np.int64(index) * TILE
            rows = X[first : first + TILE]
            for i in range(len(rows)):
                for j in range(d):
                    tile[j, i] = rows[i, j]
            _scores(form, tile, means, weights, offsets, work, scores)
            total[:] = query == LOG_DENSITY
            if query != LOG_DENSITY:
                _argmax(scores, best, winner)
            if query in (PREDICT_PROBA, DECIDE):
                for k in range(classes):
                    for i in range(TILE):
                        scores[k, i] = np.exp(scores[k, i] - best[i])
                        total[i] += scores[k, i]
            if query == DECIDE:
                for action in range(len(gains)):
                    _dot(gains[action], scores, classes, gained[action])
                _argmax(gained, best, winner)
            if query in (PREDICT, DECIDE):
                chosen = labels[first : first + TILE]
                for i in range(len(rows)):
                    chosen[i] = winner[i]
            else:
                out = reals[first : first + TILE]
                for i in range(len(rows)):
                    scale = np.float32(1) / total[i]
                    for k in range(classes):
                        out[i, k] = scores[k, i] * scale


@contextmanager
def one_numba_thread() -> Iterator[None]:
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        yield
    finally:
        numba.set_num_threads(threads)


def numba_loop(p: Parameters, costs: Array) -> Peer:
    def answer(query: int, X: Array) -> Array:
        form, means, weights = FULL, p.means, p.whiteners
        offsets = p.log_peaks if query == LOG_DENSITY else p.log_peaks + p.log_priors
        if weights.ndim == 2:
            form, weights = DIAGONAL, weights[:, None]
        elif p.slopes is not None and query == LOG_DENSITY:
            form, means = WHITENED, means @ weights[0].T
        elif p.slopes is not None and p.intercepts is not None:
            form, weights, offsets = LINEAR, p.slopes[:, None], p.intercepts
        labelled = query in (PREDICT, DECIDE)
        labels = np.empty(len(X) * labelled, np.int64)
        reals = np.empty((len(X) * (not labelled), len(offsets)), X.dtype)
        _run(X, query, form, means, weights, offsets, -costs, labels, reals)
        return labels if labelled else reals

    names = ["predict", "predict_proba", "log_density", "decide"]
    return {name: lambda X, query=query: answer(query, X) for query, name in enumerate(names)}
