"""Reads a loss from a mapping, an array, or a frame as a spreadsheet or CSV file gives it."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _core
from .._errors import warn
from .._types import Data, Doubles, Label
from . import arguments, frames
from .cubes import is_cube
from .labels import is_missing, list_to_core, loose_key, plain, respelled
from .names import is_saved_index

Labels = list[Any] | None

# These match the usual names of a column of numeric labels, by what the table's rows stand for.
_LABEL_HEADERS = {
    "class": r"((true|actual)[ _]?)?(class(es)?|labels?)|truth|actual|y(_true)?|.*\\.*",
    "action": r"predicted([ _]?(class|label))?|actions?|decisions?|y_pred|.*\\.*",
}


def _cost(cell: Any) -> Any:
    """Returns a cell as a float, with NaN if it is missing, or None if it is not a number."""
    try:
        return np.nan if is_missing(cell) else float(cell)
    except (TypeError, ValueError):
        return None


def _counts_from_zero(cells: list[Any]) -> bool:
    return cells == list(range(len(cells)))


def _is_text(cells: list[Any]) -> bool:
    return any(isinstance(cell, str | bytes) or _cost(cell) is None for cell in cells)


def _are_numeric_labels(
    name: Any, cells: list[Any], header: list[Any], rows: str, are_given: bool
) -> bool:
    """Whether a column of numbers holds the rows' labels. It warns if only the name suggests so."""
    key = loose_key(name)
    if _is_text(cells) or len(set(cells)) < len(cells) or any(_cost(cell) % 1 for cell in cells):
        return False
    repeats_header = isinstance(key, str) and set(cells) <= set(map(loose_key, header))
    if key == rows or (repeats_header and len(cells) > 1) or set(map(type, cells)) == {bool}:
        return True
    if is_named_so := not are_given and bool(re.fullmatch(_LABEL_HEADERS[rows], str(key))):
        warn(
            f"the column {name!r} was taken as the labels of the loss's rows; if it is those, name "
            f"it {rows!r}, and if it is costs, pass classes= or actions= for the rows",
            UserWarning,
        )
    return is_named_so


def _take_row_labels(
    columns: list[tuple[Any, list[Any]]], index: Labels, rows: str, are_given: bool
) -> Labels:
    """Returns the rows' labels, and removes their column and any saved index from `columns`."""
    down = index
    while len(columns) > 1 and is_saved_index(columns[0][0]):
        # A class may well be named "index", so such a column is dropped only if it counts from 0
        # and a column of text follows it.
        if columns[0][0] in ("index", "level_0") and not (
            _counts_from_zero(columns[0][1]) and _is_text(columns[1][1])
        ):
            break
        cells = columns.pop(0)[1]
        down = index if _counts_from_zero(cells) else cells
    if len(columns) > 1 and _is_text(columns[0][1]):
        return columns.pop(0)[1]
    if index is None and len(columns) > 2:
        header = [name for name, _ in columns]
        for place in (0, -1):
            if _are_numeric_labels(*columns[place], header, rows, are_given):
                return columns.pop(place)[1]
    return down


def _stripped(labels: Labels) -> Labels:
    return labels and [label.strip() if isinstance(label, str) else label for label in labels]


def _columns(frame: Data) -> list[tuple[Any, list[Any]]]:
    """Returns the name and the cells of each column."""
    columns = [
        (plain(column.name), [plain(cell) for cell in column.to_list()])
        for column in frames.wrapped(frame).iter_columns()
    ]
    header = [name for name, _ in columns] or [getattr(getattr(frame, "index", None), "name", "")]
    if len(header) == 1 and (found := re.search("[;\t|,]", str(header[0]))):
        raise ValueError(
            f"the table has the one column {header[0]!r}; read its file with the separator "
            f"{found[0]!r}"
        )
    # Spreadsheets leave empty columns, and rows, at the end.
    return [
        (name, cells)
        for name, cells in columns
        if not (re.match("Unnamed: |_duplicated_|$", str(name)) and all(map(is_missing, cells)))
    ]


def _read_table(frame: Data, rows: str, are_given: bool) -> tuple[Doubles, Labels, Labels]:
    """Returns a frame's costs, the labels of its rows and those of its columns.

    Labels that merely count from 0 are given as None. `rows` is "action" or "class", and
    `are_given` says whether the user passed the rows' labels beside the table.
    """
    columns, index, height = _columns(frame), frames.row_labels(frame), len(frame)
    # pandas reads the labels 0, 1 and so on as a default index. If that index is named "class" or
    # "action", as `rows` is, it holds the labels, so no column is taken for them by its name.
    are_given |= loose_key(getattr(getattr(frame, "index", None), "name", None)) == rows
    while height and all(is_missing(cells[height - 1]) for _, cells in columns):
        height -= 1
    columns = [(name, cells[:height]) for name, cells in columns]
    down = _take_row_labels(columns, index and index[:height], rows, are_given)
    header = [name for name, _ in columns]
    matrix = np.empty((height, len(columns)))
    for j, (name, cells) in enumerate(columns):
        if None in (costs := [_cost(cell) for cell in cells]):
            raise TypeError(
                f"column {name!r} has {cells[costs.index(None)]!r}, which is not numeric; labels "
                "belong in the first column, and decimals need a point"
            )
        matrix[:, j] = costs

    across = (
        None if frames.is_default_index(frame.columns) and _counts_from_zero(header) else header
    )
    counting = list(range(len(matrix)))
    # If one axis is labelled with just the numbers from 0, the other's count is its labels too.
    if len(columns) == len(matrix) and set(map(loose_key, down or across or ())) == set(counting):
        down, across = down or counting, across or counting
    down, across = _stripped(down), _stripped(across)
    # A header is always text, and its spelling may stray from the column's.
    if down and across and set(map(loose_key, down)) <= set(map(loose_key, across)):
        across = respelled(across, down)
    return matrix, down, across


def loss_from_mapping(costs: Any) -> _core.Loss:
    """Reads {action: {class: cost}}, where a bare number is an action's cost in every class."""
    by_class = [row for _, row in costs.items() if arguments.is_mapping(row)]
    if not by_class:
        raise ValueError("the loss names no classes; write it as {action: {class: cost}}")
    classes = list(by_class[0].keys())
    _core.check_loss_size(len(costs), len(classes))
    matrix = []
    for action, row in costs.items():
        name = f"action {plain(action)!r}"
        if arguments.is_mapping(row):
            matrix.append(arguments.in_order_of(row, classes, f"the costs of {name}"))
        else:
            cost = arguments.real(row, f"the cost of {name}, if not a mapping by class,")
            matrix.append([cost] * len(classes))
    return _core.Loss(
        arguments.doubles(matrix, "costs"),
        True,
        list_to_core(list(costs.keys()), "actions"),
        list_to_core(classes, "classes"),
    )


def loss_from_matrix(
    costs: Data, rows: str | None, actions: Iterable[Label] | None, classes: Iterable[Label] | None
) -> _core.Loss:
    """Reads an array or a frame. `rows` says whether its rows are actions or classes."""
    if rows not in ("action", "class"):
        raise (TypeError if rows is None else ValueError)(
            "say what the matrix's rows stand for: rows='action' if each row is a decision, or "
            "rows='class' if each is a true class, as in MATLAB"
        )
    if len(shape := arguments.shape_of(costs)) == 2 and all(shape):
        # A frame's first column may be its labels.
        height, width = shape[0], max(shape[1] - frames.is_frame(costs), 1)
        _core.check_loss_size(*((height, width) if rows == "action" else (width, height)))
    if frames.is_frame(costs):
        costs, down, across = _read_table(
            costs, rows, (actions if rows == "action" else classes) is not None
        )
        own_actions, own_classes = (down, across) if rows == "action" else (across, down)
        if (actions is not None and own_actions) or (classes is not None and own_classes):
            raise TypeError("the frame has its own labels; leave out actions= and classes=")
        actions, classes = own_actions or actions, own_classes or classes
    elif is_cube(costs) and costs.indexes and classes is None:
        warn(
            "the coordinates of the loss were ignored, and its costs taken by position; to match "
            "them by label, pass its .to_pandas(), or else its .values",
            UserWarning,
        )
    matrix = arguments.doubles(costs, "costs")
    if matrix.ndim != 2:
        raise ValueError(f"a loss matrix has two axes, but this has shape {matrix.shape}")
    return _core.Loss(
        matrix,
        rows == "action",
        list_to_core(actions, "actions"),
        list_to_core(classes, "classes"),
    )
