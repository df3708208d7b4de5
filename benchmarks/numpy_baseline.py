"""This peer is what a careful user would write in NumPy: cache-sized blocks, on all cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import ThreadpoolController

import fastbayes as fb
from libraries import Peer
from workloads import Array

CORES = os.cpu_count() or 1
POOL = ThreadPoolExecutor(CORES)
BLAS = ThreadpoolController().select(user_api="blas")


@dataclass
class Parameters:
    """Holds a model in the forms that the NumPy and Numba baselines use."""

    means: Array
    # These are inverse Cholesky factors, of shape (K or 1, d, d). For diagonal covariances they are
    # the reciprocals of the standard deviations.
    whiteners: Array
    log_peaks: Array
    log_priors: Array
    # These give the scores as a linear form, if the covariance is shared.
    slopes: Array | None = None
    intercepts: Array | None = None

    @classmethod
    def of(cls, model: fb.Model, dtype: DTypeLike) -> "Parameters":
        d = model.n_features
        if model.covariance_type == "diag":
            whiteners = diagonals = model.covariances**-0.5
        else:
            whiteners = np.tril(
                np.linalg.inv(np.linalg.cholesky(model.covariances.reshape(-1, d, d)))
            )
            diagonals = np.diagonal(whiteners, axis1=1, axis2=2)
        log_priors = np.log(model.priors)
        log_peaks = np.log(diagonals).sum(axis=1) - d / 2 * np.log(2 * np.pi) + 0 * log_priors
        arrays = [model.means, whiteners, log_peaks, log_priors]
        if model.shared:
            slopes = np.linalg.solve(model.covariances, model.means.T).T
            arrays += [slopes, log_priors - 0.5 * np.sum(slopes * model.means, axis=1)]
        return cls(*(np.ascontiguousarray(array, dtype) for array in arrays))


def log_densities(p: Parameters) -> Callable[[Array], Array]:
    classes, d = p.means.shape
    if p.whiteners.ndim == 2:
        precisions = p.whiteners**2
        squares, slopes = (-0.5 * precisions).T.copy(), (precisions * p.means).T.copy()
        constants = p.log_peaks - 0.5 * np.sum(precisions * p.means**2, axis=1)
        return lambda X: (X * X) @ squares + X @ slopes + constants
    stacked = p.whiteners.reshape(-1, d).T.copy()
    centres = (p.whiteners @ p.means[:, :, None])[:, :, 0]
    if p.slopes is not None:
        constants = p.log_peaks - 0.5 * np.sum(centres**2, axis=1)

        def shared(X: Array) -> Array:
            Z = X @ stacked
            return Z @ centres.T + constants - 0.5 * np.einsum("ij,ij->i", Z, Z)[:, None]

        return shared

    def full(X: Array) -> Array:
        Z = (X @ stacked).reshape(len(X), classes, d)
        Z -= centres
        return p.log_peaks - 0.5 * np.einsum("ikj,ikj->ik", Z, Z)

    return full


def _in_blocks(function: Callable[[Array], Array], block_rows: int) -> Callable[[Array], Array]:
    def run(X: Array) -> Array:
        if len(X) <= block_rows:
            return function(X)
        sample = function(X[:1])
        out = np.empty((len(X), *sample.shape[1:]), sample.dtype)

        def share(core: int) -> None:
            for first in range(core * block_rows, len(X), CORES * block_rows):
                out[first : first + block_rows] = function(X[first : first + block_rows])

        with BLAS.limit(limits=1):
            list(POOL.map(share, range(CORES)))
        return out

    return run


def blocked_numpy(p: Parameters, costs: Array, block_bytes: int) -> Peer:
    log_density = log_densities(p)
    slopes = None if p.slopes is None else p.slopes.T.copy()

    def scores(X: Array) -> Array:
        values = log_density(X) if slopes is None else X @ slopes
        values += p.log_priors if slopes is None else p.intercepts
        return values

    def weights(X: Array) -> Array:
        # NumPy reduces a long axis much faster than a short one.
        values = scores(X).T.copy()
        values -= values.max(axis=0)
        return np.exp(values, out=values)

    def posteriors(X: Array) -> Array:
        values = weights(X)
        values /= values.sum(axis=0)
        return values.T

    queries = {
        "predict": lambda X: scores(X).argmax(axis=1),
        "predict_proba": posteriors,
        "log_density": log_density,
        "decide": lambda X: (weights(X).T @ costs.T).argmin(axis=1),
    }
    classes, d = p.means.shape
    row_numbers = d + classes * (d if p.whiteners.ndim == 3 and slopes is None else 1)
    block_rows = max(128, block_bytes // (row_numbers * p.means.itemsize))
    return {name: _in_blocks(function, block_rows) for name, function in queries.items()}


def at_each_block_size(function: Callable[[Array], Array]) -> list[Callable[[Array], Array]]:
    """Returns the function itself, which leaves the threads to BLAS, and blocked versions."""
    return [function, *(_in_blocks(function, rows) for rows in (256, 1024, 4096))]


def tuned_fit(X: Array, y: Array, by_class: bool, kind: str = "full") -> Array:
    """Returns Cholesky factors. The cores split the classes if `by_class`, else each product."""

    def spread(k: int) -> Array:
        rows = X[y == k]
        rows -= np.ones(len(rows), X.dtype) @ rows / len(rows)
        if kind == "diag":
            return np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows))
        return rows.T @ rows if kind == "shared" else np.linalg.cholesky(rows.T @ rows / len(rows))

    with BLAS.limit(limits=1 if by_class else CORES):
        spreads = np.array(list((POOL.map if by_class else map)(spread, range(y.max() + 1))))
    return np.linalg.cholesky(spreads.sum(axis=0) / len(X)) if kind == "shared" else spreads
