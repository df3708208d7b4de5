"""Reads each row's own priors and costs, which broadcast against the rows' leading axes."""

import math
from collections.abc import Callable

import numpy as np

from .._types import Array, Data
from . import arguments
from .cubes import is_cube
from .frames import is_frame
from .labels import spelled
from .rows import Rows, class_rows, has_one_row_stride, is_readable, rows_per_block


class PerRow:
    """Values of the shape `own` for each row, which are read in place where strides allow it."""

    def __init__(self, given: Rows, own: tuple[int, ...], rows: Rows, meaning: str) -> None:
        array, leading = given.array, rows.leading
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
        self.block_rows = rows_per_block(math.prod(own))
        self._own, self._rows = own, rows
        self._all = np.broadcast_to(given.array, shape)

    @property
    def most_rows(self) -> int | None:
        """The most rows to take at a time, or None if they can all be read in place."""
        in_place = has_one_row_stride(self._all, len(self._own)) and not self._rows.passes_over
        return None if in_place else self.block_rows

    def of_rows(self, span: slice) -> Array:
        if self.most_rows is None:
            return self._all.reshape(self._rows.count, *self._own)[span]
        places = np.unravel_index(np.arange(span.start, span.stop), self._rows.leading or 1)
        block: Array = self._all.reshape(*(self._rows.leading or [1]), *self._own)[places]
        # A row without weight may hold anything, so its values are replaced by harmless ones.
        block[self._rows.is_passed_over(span.start, len(block))] = 1
        return block


def row_priors(priors: Data, classes: Array, rows: Rows) -> PerRow | None:
    """Reads the argument `priors=`, which has a prior of each class for each row."""
    if priors is None:
        return None
    if isinstance(priors, str):
        priors = arguments.priors_for(priors, list(classes))
    elif arguments.is_mapping(priors) and not is_frame(priors):
        columns = [
            arguments.doubles(rows.paired(each, "the priors", {}), "priors")
            for each in arguments.in_order_of(priors, list(classes), "priors")
        ]
        priors = np.stack(np.broadcast_arrays(*columns), -1)
    priors = rows.paired(priors, "the priors", {"class": classes})
    given = class_rows(priors, classes, "priors", math.nan)
    return PerRow(given, (len(classes),), rows, f"the classes {spelled(classes)}")


def cheapest_actions(costs: Array) -> list[int]:
    """Returns the cheapest action for each class, in a table of actions by classes.

    A table whose classes are in an unexpected order gives itself away by these.
    """
    best: list[int] = costs.argmin(0).tolist()
    return best


def row_costs(
    costs: Data, actions: Array, classes: Array, rows: Rows, check_order: Callable[[Array], None]
) -> PerRow | None:
    """Reads the argument `costs=`, which has a table of actions by classes for each row.

    Only a DataArray can label those axes. Any other costs are read by position, so `check_order`
    gets the first row's table, and warns if its classes seem to be in another order.
    """
    if costs is None:
        return None
    meaning = f"the actions {spelled(actions)} by the classes {spelled(classes)}"
    if is_frame(costs) or arguments.is_mapping(costs):
        # Labels of their own would be ignored.
        raise TypeError(
            f"costs must be a plain array that ends in {meaning}, not a {type(costs).__name__}; "
            "for one labelled table, make a Loss of it"
        )
    values = rows.paired(costs, "the costs", {"action": actions, "class": classes})
    given = PerRow(
        Rows(values, None, math.nan, "costs"), (len(actions), len(classes)), rows, meaning
    )
    if rows.count and not is_cube(costs):
        check_order(given.of_rows(slice(0, 1))[0])
    return given
