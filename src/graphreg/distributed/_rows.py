"""One rank's rows of the adjacency matrix."""

from __future__ import annotations

import numpy as np
import scipy.sparse

from graphreg.distributed._collective import Array, Layout, Lookup

_ENTRIES_AT_A_TIME = 2**18


class Rows:
    """The edges at this rank's vertices.

    `matrix` has a row for each of them. Its columns are those vertices, then the ghosts: their
    neighbours on other ranks. The constructor takes `columns` as numbers in the layout.
    """

    def __init__(self, layout: Layout, lengths: Array, columns: Array, weights: Array) -> None:
        self.layout = layout
        local = columns - layout.start
        is_ghost = (local < 0) | (local >= layout.n_local)
        ghosts, which = np.unique(columns[is_ghost], return_inverse=True)
        local[is_ghost] = layout.n_local + which
        self._ghosts = Lookup(layout, ghosts)
        offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
        shape = (layout.n_local, layout.n_local + len(ghosts))
        self.matrix = scipy.sparse.csr_array(
            (weights, local.astype(np.int32, copy=False), offsets), shape
        )

    @property
    def lengths(self) -> Array:
        lengths: Array = np.diff(self.matrix.indptr)
        return lengths

    def with_ghosts(self, x: Array) -> Array:
        """Extend a value for each row to a value for each column."""
        return np.concatenate([x, self._ghosts.fetch(x)])

    def at_columns(self, x: Array) -> Array:
        """For each entry, the value at its far end."""
        far: Array = self.with_ghosts(x)[self.matrix.indices]
        return far

    def reduce(self, operation: np.ufunc, entries: Array) -> Array:
        """Combine each row's entries; 0 for an empty row."""
        return _reduce_runs(operation, entries, self.matrix.indptr)

    def least_weight(self) -> float:
        """On any rank; at most 1."""
        return float(min(self.layout.comm.allgather(self.matrix.data.min(initial=1.0))))

    def laplacian(self, x: Array) -> Array:
        """L x as sums of w (x_i - x_j), which keeps the faint edges that D x - W x rounds away."""
        extended, offsets = self.with_ghosts(x), self.matrix.indptr
        result = np.empty(len(x))
        step = max(1, _ENTRIES_AT_A_TIME * len(x) // max(self.matrix.nnz, 1))
        for first in range(0, len(x), step):
            bounds = offsets[first : first + step + 1]
            entries = slice(bounds[0], bounds[-1])
            flows = np.repeat(x[first : first + step], np.diff(bounds))
            flows -= extended.take(self.matrix.indices[entries])
            flows *= self.matrix.data[entries]
            result[first : first + step] = _reduce_runs(np.add, flows, bounds - bounds[0])
        return result


def _reduce_runs(operation: np.ufunc, entries: Array, offsets: Array) -> Array:
    result = np.zeros(len(offsets) - 1)
    filled = offsets[:-1] < offsets[1:]
    result[filled] = operation.reduceat(entries, offsets[:-1][filled])
    return result
