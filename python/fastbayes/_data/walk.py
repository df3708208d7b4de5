"""Runs the core over rows, and gives its results the rows' shape."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._errors import NonFiniteError, RowInputError, import_extra
from .._types import Array, CallOptions, Data
from .arguments import thread_count
from .arrays import is_masked
from .row_inputs import PerRow
from .rows import Rows, rows_for

# A query is called with a block of rows, the array to fill, and the call's options. Before those
# options, an IndexQuery also takes None or a table of labels to write in place of the indices.
RealQuery = Callable[[Array, Array, CallOptions], None]
IndexQuery = Callable[[Array, Array, Array | None, CallOptions], None]

_Result = TypeVar("_Result")

# Results that the core cannot write in place pass through this many indices at a time.
_INDEX_BLOCK_ROWS = 1 << 19


class Walk:
    """One pass over rows, block by block, with a progress bar and errors in the user's terms."""

    def __init__(
        self,
        rows: Rows,
        threads: int | None,
        progress: bool = False,
        priors: PerRow | None = None,
        costs: PerRow | None = None,
    ) -> None:
        self.rows = rows
        self._threads = thread_count(threads)
        self._progress = progress
        self._inputs = priors, costs
        # These are the rows of the block that is being visited.
        self._span = slice(0)

    def each_block(
        self, visit: Callable[[slice, Array, CallOptions], None], most_rows: int | None = None
    ) -> None:
        """Calls `visit` with each block's slice of the rows, the block, and the core's options."""
        bar = None
        if self._progress:
            bar = import_extra("tqdm.auto", "progress").tqdm(
                total=self.rows.count, unit="row", unit_scale=True
            )
        first = 0
        for each in filter(None, self._inputs):
            most_rows = min(filter(None, (most_rows, each.most_rows)), default=None)

        def advance(done: int) -> None:
            if bar is not None:
                bar.update(first + done - bar.n)

        try:
            for first, block in self.rows.blocks(most_rows):
                self._span = slice(first, first + len(block))
                visit(self._span, block, (self._threads, advance))
                advance(len(block))
        except NonFiniteError as error:
            raise self.rows.reworded(error, first) from None
        except RowInputError as error:
            row, problem = error.args
            raise ValueError(f"in {self.rows.row_name(first + row)}, {problem}") from None
        finally:
            if bar is not None:
                bar.close()

    def whole(self, work: Callable[[Array, CallOptions], _Result]) -> _Result:
        """Runs work that needs all the rows in one block, and returns its result."""
        results = []
        self.rows.make_whole()
        self.each_block(lambda _, block, call: results.append(work(block, call)))
        return results[0]

    def block_inputs(self) -> tuple[Array | None, Array | None]:
        """Returns the priors and the costs of the block that is being visited."""
        priors, costs = (each.of_rows(self._span) if each else None for each in self._inputs)
        return priors, costs

    def shaped(self, flat: Array) -> Any:
        """Gives a result the rows' leading axes. A single value becomes a scalar."""
        return flat.reshape(self.rows.leading + flat.shape[1:])[()]

    def reals(self, query: RealQuery, *width: int) -> Array:
        """Returns the query's numbers, of which each row has the shape `width`."""
        out = np.empty((self.rows.count, *width), self.rows.score_dtype)
        self.each_block(lambda rows, block, call: query(block, out[rows], call))
        result: Array = self.shaped(out)
        return result

    def answer(self, query: _core.Query, choices: int = 0, out: Array | None = None) -> Any:
        """Returns what `query.at_once` would. Indices, all below `choices`, may go to `out`."""

        def fill(
            block: Array, index: Array | None, reals: Array | None, table: Any, call: CallOptions
        ) -> None:
            query.fill(block, index, reals, table, call, *self.block_inputs())

        def fill_indices(block: Array, index: Array, table: Any, call: CallOptions) -> None:
            fill(block, index, None, table, call)

        width = () if query.width is None else (query.width,)
        if query.labels is not None:
            return self.labels(fill_indices, query.labels)
        if not query.has_reals:
            return self.indices(fill_indices, choices, out)
        if not query.has_indices:
            return self.reals(lambda block, out, call: fill(block, None, out, None, call), *width)
        index = np.empty((self.rows.count, *width), np.int64)
        reals = np.empty(index.shape, self.rows.score_dtype)
        self.each_block(lambda rows, block, call: fill(block, index[rows], reals[rows], None, call))
        return self.shaped(index), self.shaped(reals)

    def labels(self, query: IndexQuery, table: Array) -> Any:
        """Returns the entry of `table` at each row's index."""
        out = np.empty(self.rows.count, table.dtype)
        if table.dtype.kind in "OT":
            self._through_indices(
                query, lambda rows, indices: table.take(indices, out=out[rows], mode="clip")
            )
        else:
            self.each_block(lambda rows, block, call: query(block, out[rows], table, call))
        return self.shaped(out)

    def indices(self, query: IndexQuery, choices: int, out: Array | None) -> Any:
        if out is None:
            return self.shaped(self._fill(query, np.empty(self.rows.count, np.int64)))
        self._check_out(out, choices)
        # Assigning to a masked array clears its mask, which the core's own writes would leave.
        if is_masked(out):
            out[...] = 0
        self._fill(query, out)
        return out

    def _fill(self, query: IndexQuery, out: Array) -> Array:
        if out.flags.c_contiguous and out.dtype.isnative:
            flat = np.asarray(out).reshape(-1)
            self.each_block(lambda rows, block, call: query(block, flat[rows], None, call))
        else:
            self._through_indices(query, out.flat.__setitem__)
        return out

    def _through_indices(self, query: IndexQuery, take: Callable[[slice, Array], object]) -> None:
        """Hands each block's indices to `take`, for a result that the core cannot write itself."""

        def visit(rows: slice, block: Array, call: CallOptions) -> None:
            indices = np.empty(len(block), np.int64)
            query(block, indices, None, call)
            take(rows, indices)

        self.each_block(visit, _INDEX_BLOCK_ROWS)

    def _check_out(self, out: Array, choices: int) -> None:
        if not isinstance(out, np.ndarray) or out.dtype.kind not in "iu":
            raise TypeError("out must be a NumPy array of integers")
        if out.shape != self.rows.leading:
            raise ValueError(f"out has shape {out.shape}, but the result has {self.rows.leading}")
        if not out.flags.writeable:
            raise ValueError("out is read-only")
        if np.iinfo(out.dtype).max < choices - 1:
            raise ValueError(f"out is {out.dtype}, which cannot hold the index {choices - 1}")
        if np.may_share_memory(out, self.rows.array) and np.shares_memory(out, self.rows.array):
            raise ValueError("out shares memory with X; pass a separate array")


def answer_for(
    model: _core.Model,
    make: Callable[[_core.ModelQueries], _core.Query],
    X: Data,
    threads: int | None,
) -> Any:
    """Answers a query of a core model that has no public `Model` to keep its queries ready."""
    query = make(_core.ModelQueries(model))
    if (answer := query.at_once(X, threads, None, None)) is not None:
        return answer
    return Walk(rows_for(X, model.feature_names() or None, model.n_features), threads).answer(query)
