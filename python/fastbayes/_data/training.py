"""Checks training rows with their labels, weights and groups, and adds them to moments."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._errors import NonFiniteError
from .._types import Array, CallOptions, Data, Label
from . import arguments, labels, records
from .levels import Levels
from .options import FitOptions
from .raw_rows import RawRows
from .rows import Rows, rows_per_block
from .targets import group_codes, read_groups
from .walk import Walk

# A category follows the groups if Cohen's kappa exceeds this. That is the share of the way from
# agreement by chance to full agreement.
_TELLING_AGREEMENT = 0.25
# Labels look like IDs if there are more than this many, and more than one for every two rows.
_MOST_UNDOUBTED_CLASSES = 100
# Such labels are refused only if their scores or covariances would be more numbers than these.
_MOST_SCORES_OF_IDS = 1 << 27
_MOST_COVARIANCE_ENTRIES_OF_IDS = 1 << 24


def _follows(levels: Array, groups: Array) -> bool:
    """Whether rows of one group share their level far more often than rows do by chance."""
    order = np.argsort(groups, kind="stable")
    levels, are_pairs = np.nan_to_num(levels[order], nan=np.inf), np.diff(groups[order]) == 0
    chance = np.sum((np.unique(levels, return_counts=True)[1] / len(levels)) ** 2)
    agreeing = np.count_nonzero((levels[1:] == levels[:-1]) & are_pairs)
    return bool(agreeing > (chance + _TELLING_AGREEMENT * (1 - chance)) * are_pairs.sum())


class TrainingRows:
    """X, y and the weights, checked against each other and against their moments."""

    def __init__(
        self,
        moments: _core.Moments,
        X: Data,
        y: Data,
        sample_weight: Data,
        ignore_label: Label | None = None,
        is_raw: bool = False,
    ) -> None:
        """With `is_raw`, X may have text and gaps, and its levels must be found or taken next."""
        known, names = moments.n_features, moments.feature_names() or None
        if not known and (shape := arguments.shape_of(X)) and shape[-1] and len(shape) > 1:
            _core.check_model_size(moments.structure, 1, shape[-1])
        keys = names or records.keys_of(X)
        if isinstance(X, Rows):
            self.rows = X
        else:
            self.rows = RawRows(X, keys, math.nan) if is_raw else Rows(X, keys)
        self.levels: tuple[tuple[Any, ...], ...] = ()
        self._encoding_groups: Array | None = None
        self.targets = self.rows.targets(y, sample_weight, ignore_label)
        self.codes, self.labels, self.weights = self.targets
        self.rows.pass_over(self.weights)
        if known:
            self.rows.check_width(known, "the moments' earlier data")
            if names is None:
                self.rows.check_not_shuffled()

    def find_levels(self, categorical: Sequence[int | str] | None) -> None:
        assert isinstance(self.rows, RawRows)
        _core.check_model_size(arguments.LIGHTEST_STRUCTURE, 1, self.rows.width)
        self.take_levels(self.rows.find_levels(categorical))

    def take_levels(self, levels: tuple[tuple[Any, ...], ...]) -> None:
        """Adopts these levels, and converts all the rows to numbers at once."""
        assert isinstance(self.rows, RawRows)
        self.levels, self.rows.levels = levels, Levels(levels)
        self.rows.make_whole()

    def classes(self) -> Array:
        """Returns the classes, sorted as a model has them."""
        if not self.labels:
            raise ValueError("there are no rows to fit, or every weight is zero")
        # Moments of a single constant feature check and sort the labels as any fit does.
        moments, count = _core.Moments(arguments.LIGHTEST_STRUCTURE, []), len(self.labels)
        moments.update(
            np.zeros((count, 1)),
            np.arange(count, dtype=np.uint32),
            self.labels,
            np.empty(0),
            arguments.ONE_THREAD,
        )
        return labels.from_core(moments.classes())

    def needs_encoding(self) -> bool:
        """Whether raw rows have a gap or a category. Booleans can pass for numbers."""
        if any(own and not isinstance(own[0], bool) for own in self.levels):
            return True
        return self._first_cell(np.isnan) is not None

    def check_values(self, threads: int | None) -> None:
        """Refuses infinity in a row with weight, and NaN too unless the rows are raw."""
        if not isinstance(self.rows, RawRows):
            # This cheapest of fits finds any bad value.
            self.add_to(_core.Moments(arguments.LIGHTEST_STRUCTURE, []), threads)
        elif cell := self._first_cell(np.isinf):
            raise self.rows.reworded(NonFiniteError(*cell, math.inf), 0)

    def _first_cell(self, is_wanted: Callable[[Array], Array]) -> tuple[int, int] | None:
        """Returns the row and column of the first wanted cell in a row with weight, or None."""
        for first, block in self.rows.blocks(rows_per_block(max(self.rows.width, 1))):
            found = is_wanted(block) & ~self.rows.is_passed_over(first, len(block))[:, None]
            if found.any():
                row, column = divmod(int(found.argmax()), self.rows.width)
                return first + row, column
        return None

    def table_options(
        self, options: FitOptions, mixture: _core.MixtureOptions, rows: Array | slice = slice(None)
    ) -> _core.TableOptions:
        """Returns the core's options for a fit to the chosen `rows`, with those rows' groups."""
        groups = None if self._encoding_groups is None else self._encoding_groups[rows]
        return options.for_table(self.rows.feature_names or (), self.levels, mixture, groups)

    def take_groups(self, groups: Data) -> Array:
        """Reads the groups. The encoding's folds respect them if some category follows them."""
        given = read_groups(
            self.rows.paired(groups, "the groups"), self.rows.leading, self.targets.counted
        )
        # A column with fewer levels is encoded one-hot, which learns nothing from the labels.
        many = [j for j, own in enumerate(self.levels) if len(own) > max(2, len(self.labels))]
        if many:
            codes, table, counted = group_codes(given), self.rows.whole(), self.targets.counted
            if any(_follows(table[counted, j], codes[counted]) for j in many):
                self._encoding_groups = codes
        return given

    def check_not_ids(self, structure: _core.Structure, keeps_scores: bool = False) -> None:
        """Refuses labels that look like IDs, if so many classes would take much memory.

        A few thousand IDs are within the limit on classes, so that limit does not catch them. A
        chunk of a stream may look just the same, so call this only on whole data. `keeps_scores`
        says that the caller will hold a score for each row and class.
        """
        rows, classes = self.rows.count, len(self.labels)
        if classes <= max(_MOST_UNDOUBTED_CLASSES, rows / 2):
            return
        problem = f"{rows} rows have {classes} distinct labels, too few rows"
        is_full = not structure.shared and arguments.COVARIANCE_TYPES[structure.type] == "full"
        if keeps_scores and rows * classes > _MOST_SCORES_OF_IDS:
            raise ValueError(f"{problem} to tune on; was an ID column passed as the labels?")
        if is_full and classes * self.rows.width**2 > _MOST_COVARIANCE_ENTRIES_OF_IDS:
            raise ValueError(
                f"{problem} for a full covariance each; was an ID column passed as the labels? If "
                "not, set shared=True"
            )

    def add_to(self, moments: _core.Moments, threads: int | None, progress: bool = False) -> None:
        if self.rows.count and not self.labels:
            return
        # Several blocks are gathered apart, so that a failure in a late one loses nothing.
        names = self.rows.feature_names
        direct = self.rows.in_place and names is None
        target = moments if direct else _core.Moments(moments.structure, names or ())

        def add(span: slice, block: Array, call: CallOptions) -> None:
            target.update(block, self.codes[span], self.labels, self.weights[span], call)

        Walk(self.rows, threads, progress).each_block(add)
        if not direct:
            moments.merge(target)
