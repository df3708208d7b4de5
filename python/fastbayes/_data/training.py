"""Labelled and weighted rows, on their way into moments."""

from .. import _core
from .._types import Array, CallOptions, Data, Label
from . import arguments
from .rows import Rows
from .targets import read_groups
from .walk import Walk


class TrainingRows:
    """X, y and the weights, checked against each other and against their moments."""

    def __init__(
        self,
        moments: _core.Moments,
        X: Data,
        y: Data,
        sample_weight: Data,
        ignore_label: Label | None = None,
    ) -> None:
        known, names = moments.n_features, moments.feature_names() or None
        if not known and (shape := arguments.shape_of(X)) and shape[-1] and len(shape) > 1:
            _core.check_model_size(moments.structure, 1, shape[-1])
        self.rows = X if isinstance(X, Rows) else Rows(X, names)
        self.targets = self.rows.targets(y, sample_weight, ignore_label)
        self.codes, self.labels, self.weights = self.targets
        self.rows.pass_over(self.weights)
        if known:
            self.rows.check_width(known, "the moments' earlier data")
            if names is None:
                self.rows.check_not_shuffled()

    def groups(self, groups: Data) -> Array:
        return read_groups(
            self.rows.paired(groups, "the groups"), self.rows.leading, self.targets.counted
        )

    def check_not_ids(self, structure: _core.Structure, keeps_scores: bool = False) -> None:
        """A few thousand IDs pass the limit on classes, yet each would take much memory.

        A chunk of a stream may look just the same, so this is for whole data alone.
        """
        rows, classes = self.rows.count, len(self.labels)
        if classes <= max(100, rows / 2):
            return
        problem = f"{rows} rows have {classes} distinct labels, too few rows"
        is_full = not structure.shared and arguments.COVARIANCE_TYPES[structure.type] == "full"
        if keeps_scores and rows * classes > 1 << 27:
            raise ValueError(f"{problem} to tune on; was an ID column passed as the labels?")
        if is_full and classes * self.rows.width**2 > 1 << 24:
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
