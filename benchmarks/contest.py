"""Checks that every peer gives fastbayes's answers on one workload, and then times them all."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

import fastbayes as fb
import libraries
from libraries import Peer
from machine import best_time, short_times_in_turn
from numba_baseline import numba_loop, one_numba_thread
from numpy_baseline import BLAS, Parameters, blocked_numpy
from workloads import Array, Shape

PEERS = ["scikit-learn", "ONNX Runtime", "OpenCV", "NumPy", "Numba"]
# A slow peer is timed on as many rows as it does in this time, and scaled up. If anything, that
# flatters it, since a smaller batch fits the cache better.
SLOW_SECONDS = 0.15


def without_shortcut(model: fb.Model) -> fb.Model:
    return fb.Model._from_core(model._core.without_shortcut())


@dataclass
class Heat:
    """A heat is a peer at one setting, with its best time so far for all the rows."""

    name: str
    call: Callable[[], Array]
    scale: float
    seconds: float

    def run(self, budget: float, least_runs: int = 3) -> None:
        self.seconds = min(self.seconds, best_time(self.call, budget, least_runs) * self.scale)


class Contest:
    def __init__(
        self, shape: Shape, X: Array, y: Array, dtype: DTypeLike, model: fb.Model | None = None
    ) -> None:
        """If a model is given, only the peers that can use its parameters take part."""
        self.dtype = dtype
        self.model = model or shape.fit(X, y)
        self.costs = np.random.default_rng(3).uniform(0.5, 2, (shape.classes + 1, shape.classes))
        np.fill_diagonal(self.costs, 0)
        rule = fb.Rule(self.model, fb.Loss(self.costs, rows="action"))
        self.ours: Peer = {
            "predict": self.model.predict,
            "predict_proba": self.model.predict_proba,
            "log_density": self.model.log_density,
            "decide": rule.decide,
        }
        costs = self.costs.astype(dtype)
        parameters = Parameters.of(self.model, dtype)
        # Each name has one or more settings, and its fastest counts.
        self.peers: dict[str, list[Peer]] = {
            "Numba": [numba_loop(parameters, costs)],
            "NumPy": [blocked_numpy(parameters, costs, size << 10) for size in (4096, 1024, 256)],
        }
        if model is None:
            estimator = libraries.sklearn_solvers(shape)[0].fit(X, y)
            self.peers["scikit-learn"] = [libraries.scikit_learn(estimator, costs)]
            # Converting takes minutes for more classes than this.
            if shape.kind != "full" or shape.classes <= 100:
                self.peers["ONNX Runtime"] = [libraries.onnx_runtime(estimator, X, costs)]
            if shape.kind == "full":
                self.peers["OpenCV"] = [libraries.opencv(X, y)]

    def check(self, name: str, query: str, X: Array, answer: Array) -> None:
        # ONNX Runtime and OpenCV keep some steps in float32, and OpenCV divides by n - 1.
        coarse = self.dtype == np.float32 or name == "ONNX Runtime"
        margin = 0.05 if name == "OpenCV" else 5e-3 if coarse else 1e-7
        wide = X.astype(np.float64)
        if query in ("predict", "decide"):
            values = (
                self.model.predict_log_proba(wide)
                if query == "predict"
                else -self.model.predict_proba(wide) @ self.costs.T
            )
            error = values.max(axis=1) - values[np.arange(len(X)), answer]
        else:
            error = np.abs(self.ours[query](wide) - answer)
        if not np.all(error <= margin):
            raise AssertionError(f"{name} differs on {query} by {error.max():.3g}")

    def race(
        self, query: str, X: Array, *variants: Callable[[Array], Array], budget: float = 0.2
    ) -> tuple[list[float], dict[str, float]]:
        """Returns the times of fastbayes and its variants, and those of the peers by name."""
        ours = [self.ours[query], *variants]
        sample = slice(None, None, 1 + len(X) // 20_000)
        for call in ours:
            self.check("fastbayes", query, X[sample], call(X)[sample])
        heats: list[Heat] = []
        for name, settings in self.peers.items():
            for peer in (peer for peer in settings if query in peer):
                to_beat = min((heat.seconds for heat in heats), default=np.inf)
                call = self._prepared(peer[query], name, X)
                heats.append(self._time_peer(name, query, call, X, to_beat))
        # fastbayes and the fastest peer take turns, so that a slow spell of the machine favours
        # neither.
        fastest = min(heats, key=lambda heat: heat.seconds)
        times = [np.inf] * len(ours)
        for _ in range(2):
            times = [
                min(best, best_time(partial(call, X), budget))
                for best, call in zip(times, ours, strict=True)
            ]
            fastest.run(budget)
        return times, {
            name: min(heat.seconds for heat in heats if heat.name == name)
            for name in self.peers
            if any(heat.name == name for heat in heats)
        }

    def gain_on_one_thread(self, query: str, X: Array, names: Iterable[str]) -> float:
        """Returns the gain over the fastest named peer on a few rows, taken as one block."""
        ours = partial(self.ours[query], X, threads=1)
        peers = {name: partial(self.peers[name][0][query], X) for name in names}
        for name, call in {"fastbayes": ours, **peers}.items():
            self.check(name, query, X, call())
        with BLAS.limit(limits=1), one_numba_thread():
            own_time, *times = short_times_in_turn(ours, *peers.values())
        return min(times) / own_time

    def _prepared(
        self, call: Callable[[Array], Array], name: str, X: Array
    ) -> Callable[[Array], Array]:
        """Makes a peer convert integer rows, and a compiled peer Fortran order too, as it must."""
        order = "C" if name in ("ONNX Runtime", "OpenCV") else "K"
        if X.dtype == self.dtype and X.flags.c_contiguous:
            return call
        return lambda rows: call(rows.astype(self.dtype, order=order, copy=False))

    def _time_peer(
        self, name: str, query: str, call: Callable[[Array], Array], X: Array, to_beat: float
    ) -> Heat:
        self.check(name, query, X[:300], call(X[:300]))
        rows = 1024
        # The rows grow until they are all of X, at the latest.
        while True:
            part = X[:rows]
            start = time.perf_counter()
            answer = call(part)
            once = time.perf_counter() - start
            if rows >= len(X) or once > SLOW_SECONDS / 2:
                break
            rows *= 4 if once < SLOW_SECONDS / 8 else 2
        sample = slice(None, None, 1 + len(part) // 20_000)
        self.check(name, query, part[sample], answer[sample])
        scale = len(X) / len(part)
        heat = Heat(name, partial(call, part), scale, once * scale)
        # A peer that is far behind another is not worth many runs.
        close = heat.seconds < 3 * to_beat or once < 0.01
        heat.run(0.2 * close, 3 if close else 1)
        return heat
