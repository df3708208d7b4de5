"""Fits mixtures, an encoding or refinement. The core drives the fit, and Dask runs its passes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data import arguments as _arguments
from .._data import labels as _labels
from .._data.options import FitOptions
from .._data.training import TrainingRows
from .._data.walk import Walk
from .._model import Model
from .._moments import announced
from .._types import Array, Doubles
from .census import Census, training_rows
from .passes import Block, Passes

# A sample starts EM, and gives the numeric columns their maps. It has about this many rows, or
# fewer if they would pass this many numbers, but it keeps some rows of even the rarest class.
_SAMPLE_ROWS = 1 << 17
_SAMPLE_NUMBERS = 1 << 22
_LEAST_SAMPLED_OF_A_CLASS = 1000


class _Rows(NamedTuple):
    """Rows as numbers, each one's place among the classes, and their weights."""

    X: Array
    codes: Array
    weights: Doubles

    def only(self, rows: Array) -> _Rows:
        return _Rows(self.X[rows], self.codes[rows], self.weights[rows])

    def extremes(self) -> _Rows:
        """Returns the rows that have some column's least or greatest value."""
        if not len(self.X):
            return self
        ends = (pick.reduce(self.X) == self.X for pick in (np.fmin, np.fmax))
        return self.only(np.unique([is_end.argmax(axis=0) for is_end in ends]))


def _joined(*parts: _Rows) -> _Rows:
    return _Rows(*map(np.concatenate, zip(*parts, strict=True)))


class _Sample(NamedTuple):
    drawn: _Rows
    # Without these, a column that is nearly always 0 could pass for a constant one.
    extremes: _Rows

    def merged(self, *others: _Sample) -> _Sample:
        drawn, extremes = (_joined(*parts) for parts in zip(self, *others, strict=True))
        return _Sample(drawn, extremes.extremes())


@dataclass(frozen=True)
class _Reader:
    """The work that is done on each block, once the census is known."""

    names: tuple[str, ...]
    # The levels are None if the fit has no encoding.
    levels: tuple[tuple[Any, ...], ...] | None
    threads: int | None

    def _read(self, block: Block) -> TrainingRows:
        data = training_rows(block, self.names, is_raw=self.levels is not None)
        if self.levels is None:
            data.rows.make_whole()
        else:
            data.take_levels(self.levels)
        return data

    def sample(self, classes: Array, chances: Doubles, seed: int, block: Block) -> _Sample:
        """Draws each of the block's rows with the chance that its class has in `chances`."""
        data = self._read(block)
        data.check_values(self.threads)
        places = data.targets.indices_among(classes)
        draws = np.random.default_rng([seed, block.number]).random(len(places))
        weights = data.weights if len(data.weights) else np.ones(len(places))
        rows = _Rows(data.rows.whole(), places.astype(np.uint32), weights)
        counted = data.targets.counted
        return _Sample(
            rows.only(counted & (draws < chances[places])), rows.only(counted).extremes()
        )

    def sums(self, request: bytes, block: Block) -> bytes | None:
        """Returns the block's answer to one of the core's requests, or None if no row counts."""
        if not (data := self._read(block)).labels:
            return None
        return Walk(data.rows, self.threads).whole(
            lambda rows, call: _core.sums_of_block(
                request, rows, data.codes, data.labels, data.weights, block.number, call
            )
        )


def _merged(*parts: bytes | None) -> bytes | None:
    """Merges the blocks' sums. A block without labelled rows has None in place of sums."""
    given = [part for part in parts if part is not None]
    return _core.merged_sums(given) if given else None


def _sample_of(passes: Passes, reader: _Reader, census: Census, seed: int) -> tuple[_Rows, bool]:
    """Returns a sample, weighted so that classes keep their shares, and whether it is all rows."""
    classes = census.classes.classes
    sizes = np.array([census.rows[_labels.plain(label)] for label in classes])
    share = min(_SAMPLE_ROWS, _SAMPLE_NUMBERS / census.width) / sizes.sum()
    chances = np.minimum(np.maximum(share, _LEAST_SAMPLED_OF_A_CLASS / sizes), 1)
    drawn, extremes = passes.run(partial(reader.sample, classes, chances, seed), _Sample.merged)
    if (least := chances.min()) == 1:
        return drawn, True
    # A row that had a greater chance of being drawn stands for fewer others, and so weighs less.
    # The extreme rows were sure to be taken, so their chance is 1.
    return _joined(
        drawn._replace(weights=drawn.weights * (least / chances)[drawn.codes]),
        extremes._replace(weights=extremes.weights * least),
    ), False


def fit_in_passes(passes: Passes, options: FitOptions, threads: int | None) -> Model:
    census = passes.run(partial(Census.of, names=passes.names, options=options), Census.merged)
    if not (classes := list(census.classes.classes)):
        raise ValueError("there are no rows to fit, or every weight is zero")
    _core.check_model_size(options.structure(), len(classes), census.width)
    priors = None if options.priors is None else _arguments.priors_for(options.priors, classes)
    encodes, mixture = options.encoding is not None, options.for_mixture(classes)
    reader = _Reader(census.names, census.levels() if encodes else None, threads)
    (X, codes, weights), is_whole = _sample_of(passes, reader, census, mixture.seed)
    labels = census.classes._core.classes()

    def run_pass(request: bytes) -> bytes | None:
        if is_whole:
            # The rows are all here already, and a pass over them takes less than Dask's own work.
            return _core.sums_of_block(
                request, X, codes, labels, weights, 0, _arguments.ALL_THREADS
            )
        return passes.run(partial(reader.sums, request), _merged)

    settings = options.for_table(census.names, reader.levels or (), mixture)
    core = _core.fit_in_passes(
        X, codes, labels, weights, settings, encodes, run_pass, _arguments.ALL_THREADS
    )
    model = announced(core, priors)
    options.warn_of_fewer_components(model.classes, model.component_classes)
    return model
