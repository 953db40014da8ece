"""The graph that every method works on."""

from __future__ import annotations

import math
from collections.abc import Hashable
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from graphreg import _graph_input, _spectrum
from graphreg._blas import single_threaded_blas
from graphreg._checks import check_pickle_format
from graphreg._core import Graph as CoreGraph
from graphreg._core import GraphSolver
from graphreg._execution import Progress, execution, interruptibly
from graphreg._smoothness import (
    FIRST_POWER,
    Heat,
    Laplacian,
    Smoothness,
    graph_of_laplacian,
    own_matrix,
)

Symmetrize = Literal["mean", "max", "min"]
Duplicates = Literal["sum", "mean", "max"]

_PICKLE_FORMAT = 1


class Graph:
    """An immutable undirected graph with positive edge weights.

    It copies what it is given, and keeps the solver's set-up, so build it once and pass it to
    every call. Several threads may use one graph at a time.

    Parameters
    ----------
    adjacency : sparse matrix or array_like of shape (n, n)
        Similarities, finite and not negative. Self-loops and stored zeros are dropped.
    symmetrize : {"mean", "max", "min"}, optional
        How to combine the entries (i, j) and (j, i). By default they must agree up to rounding.
    n_jobs : int, optional
        Threads; all usable cores by default.

    Examples
    --------
    >>> import graphreg as gr
    >>> gr.Graph([[0, 2, 0], [2, 0, 1], [0, 1, 0]]).degrees
    array([2., 3., 1.])
    """

    _core: CoreGraph
    _names: NDArray[Any] | None

    def __init__(
        self, adjacency: Any, *, symmetrize: Symmetrize | None = None, n_jobs: int | None = None
    ) -> None:
        if isinstance(adjacency, Graph):
            self._core, self._names = adjacency._core, adjacency._names
            return
        with execution(n_jobs) as run:
            self._core, self._names = _graph_input.from_matrix(adjacency, symmetrize, run), None

    @classmethod
    def _from_core(cls, core: CoreGraph, names: NDArray[Any] | None = None) -> Self:
        graph = cls.__new__(cls)
        graph._core, graph._names = core, names
        return graph

    @classmethod
    def from_edges(
        cls,
        edges: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        n_vertices: int | None = None,
        duplicates: Duplicates | None = None,
        n_jobs: int | None = None,
    ) -> Self:
        """Build a graph from pairs of vertex positions.

        Parameters
        ----------
        edges : array_like of shape (m, 2)
            Positions counted from 0. Direction does not matter.
        weights : array_like of shape (m,), optional
            All 1 by default.
        n_vertices : int, optional
            One more than the largest position by default.
        duplicates : {"sum", "mean", "max"}, optional
            How to combine all the listings of one edge, in either direction. By default they must
            have the same weight, and count once.
        n_jobs : int, optional
            Threads; all usable cores by default.

        Examples
        --------
        >>> import graphreg as gr
        >>> gr.Graph.from_edges([(0, 1), (1, 0), (1, 2)], n_vertices=4)
        <Graph: 4 vertices, 2 edges, 2 components>
        """
        ends, n = _graph_input.edge_positions(edges, n_vertices)
        with execution(n_jobs) as run:
            core = _graph_input.from_edge_list("edges", ends, weights, n, duplicates, run)
        return cls._from_core(core)

    @classmethod
    def from_pandas(
        cls,
        frame: Any,
        source: Hashable,
        target: Hashable,
        weight: Hashable | None = None,
        *,
        duplicates: Duplicates | None = None,
        n_jobs: int | None = None,
    ) -> Self:
        """Build a graph with named vertices from a DataFrame that has one edge a row.

        `source`, `target` and `weight` are column labels. The vertices are the distinct values of
        the first two, sorted. The other arguments are those of `from_edges`.

        Examples
        --------
        >>> import graphreg as gr, pandas as pd
        >>> frame = pd.DataFrame({"a": ["oslo", "bern"], "b": ["bern", "rome"]})
        >>> gr.Graph.from_pandas(frame, "a", "b").names.tolist()
        ['bern', 'oslo', 'rome']
        """
        ends, weights, names = _graph_input.read_frame(frame, source, target, weight)
        with execution(n_jobs) as run:
            core = _graph_input.from_edge_list(
                "frame", ends, weights, len(names), duplicates, run, names
            )
        return cls._from_core(core, names)

    @classmethod
    def from_networkx(
        cls,
        G: Any,
        weight: str | None = "weight",
        *,
        duplicates: Duplicates | None = None,
        n_jobs: int | None = None,
    ) -> Self:
        """Build a graph whose vertices are the nodes of a networkx graph, in its order.

        An edge without the attribute `weight` weighs 1. Directed and parallel edges are treated
        as repeated listings are in `from_edges`.

        Examples
        --------
        >>> import graphreg as gr, networkx as nx
        >>> gr.Graph.from_networkx(nx.path_graph("abc")).names.tolist()
        ['a', 'b', 'c']
        """
        ends, weights, names = _graph_input.read_networkx(G, weight)
        with execution(n_jobs) as run:
            core = _graph_input.from_edge_list(
                "G", ends, weights, len(names), duplicates, run, names
            )
        return cls._from_core(core, names)

    @property
    def n_vertices(self) -> int:
        """The number of vertices."""
        return self._core.n_vertices

    @property
    def n_edges(self) -> int:
        """The number of edges, each counted once."""
        return self._core.n_edges

    @property
    def n_components(self) -> int:
        """The number of connected components."""
        return self._core.n_components

    @property
    def names(self) -> NDArray[Any] | None:
        """Each vertex's name, or None if vertices are known by position."""
        return None if self._names is None else _read_only(self._names)

    @property
    def adjacency(self) -> scipy.sparse.csr_array:
        """A new copy of the weights, as a symmetric `csr_array` in the caller's vertex order."""
        with execution() as run:
            return _graph_input.to_csr_array(*self._core.adjacency(run))

    @property
    def degrees(self) -> NDArray[np.float64]:
        """The sum of each vertex's edge weights."""
        return _read_only(self._degrees)

    @property
    def components(self) -> NDArray[np.int32]:
        """Each vertex's component, numbered from 0 in the order of their first vertices."""
        return _read_only(self._components)

    def eigenpairs(
        self,
        count: int,
        *,
        normalized: bool = False,
        tol: float = 1e-8,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the Laplacian's `count` lowest eigenvalues, and their vectors as columns.

        The first are the zeros, one for each component. Residuals are below `tol` times the
        largest eigenvalue. `normalized` is as in `Laplacian`.

        Examples
        --------
        >>> import graphreg as gr
        >>> gr.Graph.from_edges([(0, 1), (1, 2)]).eigenpairs(3)[0].round(6)
        array([0., 1., 3.])
        """
        return _spectrum.low_eigenpairs(
            self._solver, self.n_vertices, count, normalized, tol, n_jobs, progress
        )

    def fiedler(self, *, normalized: bool = False) -> tuple[float, NDArray[np.float64]]:
        """Return the Laplacian's second eigenvalue and its unit vector, whose mean is zero.

        On a disconnected graph the value is 0, and the vector parts the first two components.
        """
        self._require_two_vertices()
        values, vectors = self.eigenpairs(2, normalized=normalized)
        if self.n_components == 1:
            return float(values[1]), vectors[:, 1].copy()
        null = np.sqrt(self.degrees) + (self.degrees == 0) if normalized else np.ones(len(vectors))
        first, second = null @ vectors
        return 0.0, vectors @ [second, -first] / np.hypot(first, second)

    def spectral_gap(self, smoothness: Smoothness = FIRST_POWER) -> float:
        """Return lambda_1, the least eigenvalue of S on the functions of mean zero.

        Examples
        --------
        >>> import graphreg as gr
        >>> triangle = gr.Graph.from_edges([(0, 1), (1, 2), (2, 0)])
        >>> round(triangle.spectral_gap(gr.Laplacian(power=2)), 6)
        9.0
        """
        self._require_two_vertices()
        if not isinstance(smoothness, Laplacian | Heat):
            matrix = own_matrix(smoothness, self.n_vertices)
            with execution() as run:
                if (own := graph_of_laplacian(matrix, run)) is not None:
                    return Graph._from_core(own).spectral_gap()
            with single_threaded_blas():
                return interruptibly(lambda: _spectrum.gap_of_matrix(matrix))
        with np.errstate(over="ignore", under="ignore"):
            return smoothness._of_eigenvalue(self.fiedler(normalized=smoothness.normalized)[0])

    def diameter(self, *, n_jobs: int | None = None, progress: Progress = None) -> float:
        """Return the most hops between two vertices, as an int, or inf if no path joins some."""
        with execution(n_jobs, progress) as run:
            return self._core.diameter(run) if self.n_components == 1 else math.inf

    def split(self, min_gap: float | None = None) -> Graph:
        """Return this graph without the edges on which the Fiedler vector changes sign.

        A tiny lambda_1 makes the bounds vacuous, and the paper advises regularizing the two sides
        apart. They become components here, so every method does that.

        Parameters
        ----------
        min_gap : float, optional
            Keep cutting components until each has at least this lambda_1, or one vertex. By
            default the largest component is cut, once.

        Examples
        --------
        >>> import graphreg as gr
        >>> gr.Graph.from_edges([(0, 1), (1, 2), (2, 3)]).split().components.tolist()
        [0, 0, 1, 1]
        """
        adjacency = _spectrum.without_cuts(self.adjacency, self.components, min_gap)
        return Graph._from_core(Graph(adjacency)._core, self._names)

    def _unnamed(self) -> Graph:
        """The same graph and set-up, with vertices known by position."""
        if self._names is None:
            return self
        graph = Graph._from_core(self._core)
        graph._solver = self._solver
        return graph

    def _as_given(self, vertices: Any) -> NDArray[Any]:
        """Positions as the caller knows them: by name, if there are names."""
        return np.asarray(vertices) if self._names is None else np.take(self._names, vertices)

    def _require_two_vertices(self) -> None:
        if self.n_vertices == 1:
            raise ValueError("a graph of one vertex has no second eigenvalue")

    @cached_property
    def _solver(self) -> GraphSolver:
        return GraphSolver(self._core)

    @cached_property
    def _degrees(self) -> NDArray[np.float64]:
        with execution() as run:
            return self._core.degrees(run)

    @cached_property
    def _components(self) -> NDArray[np.int32]:
        return self._core.component_ids()

    @cached_property
    def _position_of_name(self) -> dict[Hashable, int]:
        assert self._names is not None
        return {name: i for i, name in enumerate(self._names.tolist())}

    def __repr__(self) -> str:
        plural = "" if self.n_components == 1 else "s"
        return (
            f"<Graph: {self.n_vertices} vertices, {self.n_edges} edges, "
            f"{self.n_components} component{plural}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        with execution() as run:
            data, indices, indptr = self._core.adjacency(run)
        arrays = {"data": data, "indices": indices, "indptr": indptr, "names": self._names}
        return {"format": _PICKLE_FORMAT, **arrays}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_format("graph", state["format"], _PICKLE_FORMAT)
        shape = (len(state["indptr"]) - 1,) * 2
        matrix = scipy.sparse.csr_array((state["data"], state["indices"], state["indptr"]), shape)
        self._core, self._names = Graph(matrix)._core, state["names"]


def as_graph(graph: Any, n_jobs: int | None = None) -> Graph:
    """Unlike `Graph(graph)`, this keeps the set-up of one that is a `Graph` already."""
    return graph if isinstance(graph, Graph) else Graph(graph, n_jobs=n_jobs)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
