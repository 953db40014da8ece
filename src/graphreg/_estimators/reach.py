"""The components that have a label. Nothing else may sway a fit."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphreg._estimators.candidates import Table
from graphreg._graph import Graph


class Reach:
    """The vertices that some labels reach, numbered among themselves in their own order."""

    def __init__(self, graph: Graph, vertices: NDArray[np.intp], without: Any = None) -> None:
        self.mask: NDArray[np.bool_] = np.isin(graph.components, graph.components[vertices])
        if without is not None:
            self.mask &= ~without
        self._is_whole = bool(self.mask.all())

    def positions(self, vertices: NDArray[np.intp]) -> NDArray[np.intp]:
        return vertices if self._is_whole else np.cumsum(self.mask)[vertices] - 1

    def subgraph(self, graph: Graph, n_jobs: int | None) -> Graph:
        if self._is_whole:
            return graph
        return Graph(graph.adjacency[self.mask][:, self.mask], n_jobs=n_jobs)

    def within(self, table: Table) -> Table:
        return table if self._is_whole else table[self.mask]

    def extended(self, table: Table, elsewhere: Any) -> Table:
        """The reverse of `within`, with this row for each other vertex."""
        if self._is_whole:
            return table
        whole = np.full((len(self.mask), table.shape[1]), elsewhere, np.float64)
        whole[self.mask] = table
        return whole
