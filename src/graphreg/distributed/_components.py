"""Connected components that span ranks, and sums and maxima over each of them."""

from __future__ import annotations

import numpy as np

from graphreg.distributed._collective import Array, Layout, Lookup
from graphreg.distributed._rows import Rows


class Components:
    """Each component is known by its root, the vertex with the lowest number.

    `heads` has, for each row, the first row of a run of rows that are known to be connected.
    """

    def __init__(self, rows: Rows, heads: Array) -> None:
        layout = rows.layout
        roots = _find_roots(rows, (heads + layout.start).astype(layout.dtype))
        self.is_root: Array = roots == layout.owned
        self.count = int(layout.comm.allreduce(np.count_nonzero(self.is_root)))
        self._starts, self._lengths = np.unique(heads, return_counts=True)
        self._roots = Lookup(layout, roots[self._starts])
        self._met, self._groups = np.unique(self._roots.places, return_inverse=True)

    def sum(self, x: Array) -> Array:
        """For each vertex, the sum of x over its component."""
        return self._reduce(np.add, x, 0.0)

    def max(self, x: Array) -> Array:
        """For each vertex, the largest x in its component."""
        return self._reduce(np.maximum, x, -np.inf)

    def mean(self, x: Array, weights: Array) -> Array:
        """For each vertex, its component's weighted mean; 0 if the weights are all 0."""
        return ratio(self.sum(weights * x), self.sum(weights))

    def _reduce(self, operation: np.ufunc, x: Array, identity: float) -> Array:
        parts = self._roots.send(operation.reduceat(x, self._starts, dtype=np.float64))
        totals = np.full(len(self._met), identity)
        operation.at(totals, self._groups, parts)
        return np.repeat(self._roots.reply(totals[self._groups]), self._lengths)


def ratio(above: Array, below: Array) -> Array:
    """above / below, and 0 where below is 0."""
    quotient: Array = np.divide(above, below, out=np.zeros(len(below)), where=below != 0)
    return quotient


def _find_roots(rows: Rows, parents: Array) -> Array:
    """Hook each tree to its lowest neighbour, then flatten the trees: O(log n) rounds."""
    layout = rows.layout
    near, far = np.repeat(parents, rows.lengths), rows.at_columns(parents)
    links = np.column_stack([near[near > far], far[near > far]])
    del near, far
    while layout.comm.allreduce(len(links)):
        hooks = Lookup(layout, links[:, 0])
        np.minimum.at(parents, hooks.places, hooks.send(links[:, 1]))
        while True:
            grandparents = _parents_of(layout, parents, parents)
            if not layout.comm.allreduce(np.count_nonzero(grandparents != parents)):
                break
            parents = grandparents
        links = _parents_of(layout, parents, links.ravel()).reshape(-1, 2)
        links = np.sort(links[links[:, 0] != links[:, 1]], axis=1)[:, ::-1]
    return parents


def _parents_of(layout: Layout, parents: Array, vertices: Array) -> Array:
    # Asking once for each keeps a large component from flooding its root's rank.
    distinct, which = np.unique(vertices, return_inverse=True)
    found: Array = Lookup(layout, distinct).fetch(parents)[which]
    return found
