"""The graph whose edges are spread over the ranks."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from mpi4py import MPI
from numpy.typing import ArrayLike

from graphreg._checks import check_choice, check_flag, check_integer
from graphreg._graph import Duplicates, _read_only
from graphreg._graph_input import DUPLICATES
from graphreg.distributed import _edges, _locality, _petsc
from graphreg.distributed._collective import (
    Array,
    Layout,
    Lookup,
    agreed,
    check_share,
    raising_everywhere,
)
from graphreg.distributed._components import Components
from graphreg.distributed._rows import Rows


class Graph:
    """An immutable undirected graph, of which each rank holds a part. Build it with `from_edges`.

    Attributes
    ----------
    n_vertices, n_edges, n_components : int
        Of the whole graph.
    vertices : ndarray
        The vertices that this rank holds, ascending.
    comm : mpi4py.MPI.Intracomm
    names : None
        Vertices are always positions.
    """

    n_vertices: int
    n_edges: int
    n_components: int
    vertices: Array
    comm: MPI.Intracomm
    names = None

    _rows: Rows  # in an order of our own, with each weight divided by `_unit`
    _unit: Array  # for each row, the largest weight in its component
    _components: Components
    _blocks: Layout  # even ranges of the user's positions
    _numbers: Array  # for each position in this rank's block, its number in `_rows.layout`
    _row_of_vertex: Array  # for each of `vertices`

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("a distributed graph is built with Graph.from_edges")

    @classmethod
    def from_edges(
        cls,
        edges: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        n_vertices: int,
        duplicates: Duplicates | None = None,
        repartition: bool = True,
        comm: MPI.Intracomm | None = None,
    ) -> Self:
        """Build a graph from each rank's share of the edges.

        Parameters
        ----------
        edges : array_like of shape (m, 2)
            Any share of the edges, or none, as positions counted from 0 in the whole graph.
        weights : array_like of shape (m,), optional
            All 1 by default.
        n_vertices : int
            Of the whole graph.
        duplicates : {"sum", "mean", "max"}, optional
            How to combine all the listings of one edge, in either direction and on any rank. By
            default they must have the same weight, and count once.
        repartition : bool
            Have PETSc's partitioner choose the vertices' ranks. Otherwise each rank holds an even
            range of positions, which is quicker if neighbours already have nearby positions.
        comm : mpi4py.MPI.Intracomm, optional
            ``MPI.COMM_WORLD`` by default.
        """
        comm = MPI.COMM_WORLD if comm is None else comm
        if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
            raise TypeError(f"comm must be an mpi4py intracommunicator; got {comm!r:.80}")
        with raising_everywhere(comm):
            n = check_integer("n_vertices", n_vertices, 1)
            check_choice("duplicates", duplicates, DUPLICATES)
            repartition = check_flag("repartition", repartition)
            _petsc.check_build(n)
        agreed(comm, "n_vertices", n)
        agreed(comm, "duplicates", duplicates)
        agreed(comm, "repartition", repartition)
        blocks = Layout(comm, n * (comm.rank + 1) // comm.size - n * comm.rank // comm.size)
        check_share(comm, blocks.n_local)
        with raising_everywhere(comm):
            share = _edges.read_share(edges, weights, n)
        rows = _edges.assemble(blocks, *share, duplicates)
        del share

        moved_to = blocks.owned
        if repartition and (destinations := _petsc.partition(rows)) is not None:
            rows, moved_to = _locality.move(rows, destinations)
        rows, reordered_to, heads = _locality.reorder(rows)

        graph = cls.__new__(cls)
        graph._blocks, graph._numbers = blocks, Lookup(rows.layout, moved_to).fetch(reordered_to)
        graph._adopt(rows, Components(rows, heads))
        return graph

    def _adopt(self, rows: Rows, components: Components) -> None:
        self._rows, self._components, self.comm = rows, components, rows.layout.comm
        self.n_vertices, self.n_components = rows.layout.n, components.count
        self.n_edges = int(self.comm.allreduce(int(rows.matrix.nnz))) // 2
        # Blocks arrive in the order of the ranks, so the positions ascend.
        homes = Lookup(rows.layout, self._numbers)
        self.vertices = _read_only(homes.send(self._blocks.owned))
        self._row_of_vertex = homes.places
        # All components are solved as one system, so they must be of one scale.
        heaviest = components.max(rows.reduce(np.maximum, rows.matrix.data))
        self._unit = np.where(heaviest > 0, heaviest, 1.0)
        rows.matrix.data /= np.repeat(self._unit, rows.lengths)

    def _route_to(self, vertices: Array) -> Lookup:
        """A route to the rows of any vertices."""
        return Lookup(self._rows.layout, Lookup(self._blocks, vertices).fetch(self._numbers))

    def __reduce__(self) -> Any:
        raise TypeError("a distributed graph cannot be pickled; keep its edges instead")

    def __repr__(self) -> str:
        plural = "" if self.n_components == 1 else "s"
        return (
            f"<distributed Graph: {self.n_vertices} vertices, {self.n_edges} edges, "
            f"{self.n_components} component{plural}; {len(self.vertices)} vertices on this rank>"
        )
