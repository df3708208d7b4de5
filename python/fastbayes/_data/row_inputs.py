"""Priors and costs for each row, broadcast against the rows' leading axes."""

import math

import numpy as np

from .._types import Array, Data
from . import arguments
from .frames import is_frame
from .labels import plain, spelled
from .rows import BLOCK_NUMBERS, Rows, has_one_row_stride, is_readable


class PerRow:
    """Values of one shape for each row. They are read in place where the rows have one stride."""

    def __init__(
        self, given: Rows, own: tuple[int, ...], leading: tuple[int, ...], meaning: str
    ) -> None:
        array = given.array
        shape = (*leading, *own)
        outer = array.shape[: -len(own)]
        fits = len(outer) <= len(leading) and all(
            size in (1, wanted) for size, wanted in zip(outer[::-1], leading[::-1], strict=False)
        )
        if not fits or array.shape[-len(own) :] != own:
            raise ValueError(
                f"{given.name} have shape {array.shape}, but must end in {own}, for {meaning}, "
                f"and broadcast to {shape}"
            )
        if given.is_masked or not is_readable(array):
            given.make_whole()
        self.block_rows = max(1, BLOCK_NUMBERS // math.prod(own))
        self._own, self._leading = own, leading
        self._all = np.broadcast_to(given.array, shape)
        self._in_place = has_one_row_stride(self._all, len(own))

    @property
    def most_rows(self) -> int | None:
        return None if self._in_place else self.block_rows

    def of_rows(self, span: slice) -> Array:
        if self._in_place:
            return self._all.reshape(math.prod(self._leading), *self._own)[span]
        return self._all[np.unravel_index(np.arange(span.start, span.stop), self._leading)]


def row_priors(priors: Data, classes: Array, rows: Rows) -> PerRow | None:
    if priors is None:
        return None
    labels = [plain(label) for label in classes]
    if isinstance(priors, str):
        priors = arguments.priors_for(priors, labels)
    elif arguments.is_mapping(priors) and not is_frame(priors):
        columns = arguments.in_order_of(priors, labels, "priors")
        priors = np.stack(
            np.broadcast_arrays(*(arguments.doubles(each, "priors") for each in columns)), -1
        )
    given = Rows(rows.along_rows(priors), labels, math.nan, "priors")
    return PerRow(given, (len(labels),), rows.leading, f"the classes {spelled(labels)}")


def row_costs(costs: Data, actions: Array, classes: Array, rows: Rows) -> PerRow | None:
    if costs is None:
        return None
    meaning = f"the actions {spelled(actions)} by the classes {spelled(classes)}"
    if not isinstance(costs, np.ndarray | list | tuple) and not hasattr(costs, "detach"):
        # Labels of their own would be ignored.
        raise TypeError(
            f"costs must be a plain array that ends in {meaning}, not a {type(costs).__name__}; "
            "for one labelled table, make a Rule with that Loss"
        )
    given = Rows(costs, None, math.nan, "costs")
    return PerRow(given, (len(actions), len(classes)), rows.leading, meaning)
