"""Turns matrices and edge lists, as users hold them, into the core's graph."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from graphreg import _core
from graphreg._checks import (
    check_choice,
    check_integer,
    is_networkx,
    is_pandas,
    positions,
    real_array,
)
from graphreg._execution import interruptibly

MAX_VERTICES = 2**31 - 2
DUPLICATES = (None, "sum", "mean", "max")

# The positions of the edges' ends, their weights or None, and the vertices' names.
NamedEdges = tuple[NDArray[Any], Any, NDArray[Any]]

# Beyond this many vertices without an edge, the numbers in an edge list are surely ids.
_MAX_IMPLIED_ISOLATED = 2**24


@contextmanager
def _errors_about(argument: str, names: NDArray[Any] | None = None) -> Iterator[None]:
    try:
        yield
    except _core.InvalidEdge as error:
        *ends, problem = error.args
        source, target = ends if names is None else names[ends].tolist()
        raise ValueError(f"{argument}: the edge ({source!r}, {target!r}) {problem}") from None
    except ValueError as error:
        raise ValueError(f"{argument}: {error}") from None


def _check_size(name: str, n: int) -> None:
    if not 0 < n <= MAX_VERTICES:
        raise ValueError(f"{name}: a graph has from 1 to {MAX_VERTICES} vertices; got {n}")


def _stored_positions(name: str, array: NDArray[Any], n: int) -> NDArray[Any]:
    # The core checks int32 as it reads. Anything wider must be checked before it is narrowed.
    return array if array.dtype == np.int32 else positions(name, array, n, "the matrix is corrupt")


def from_matrix(adjacency: Any, symmetrize: str | None, execution: _core.Execution) -> _core.Graph:
    check_choice("symmetrize", symmetrize, (None, "mean", "max", "min"))
    if is_networkx(adjacency):
        raise TypeError("this is a networkx graph; pass Graph.from_networkx(G)")
    matrix = adjacency if scipy.sparse.issparse(adjacency) else real_array("adjacency", adjacency)
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"adjacency must be a square matrix; got shape {matrix.shape}. For an edge list use "
            "Graph.from_edges, and for features knn_graph"
        )
    if is_pandas(adjacency, "DataFrame"):
        rows, columns = list(adjacency.index), list(adjacency.columns)
        if rows != columns and set(rows) == set(columns):
            raise ValueError(
                "adjacency has its columns in another order than its rows; reorder them"
            )
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"adjacency must hold real numbers; got {matrix.dtype}")
    n = matrix.shape[0]
    _check_size("adjacency", n)

    precision = float(np.finfo(matrix.dtype).eps) if matrix.dtype.kind == "f" else 0.0
    # Repeated entries add up as they do in SciPy, where True + True is True.
    repeats = "max" if matrix.dtype.kind == "b" else "sum"
    rules = _core.MatrixRules(symmetrize, repeats, precision**0.6)
    with _errors_about("adjacency"):
        # Every rule treats a matrix and its transpose alike.
        if isinstance(matrix, np.ndarray):
            dense = matrix.T if matrix.flags.f_contiguous else matrix
            if dense.dtype.kind == "b":
                dense = dense.view(np.uint8)
            return _core.Graph.from_dense(dense, rules, execution)
        if matrix.format in ("csr", "csc"):
            indices = _stored_positions("indices", matrix.indices, n)
            return _core.Graph.from_rows(n, matrix.indptr, indices, matrix.data, rules, execution)
        coo = matrix if matrix.format == "coo" else matrix.tocoo()
        row, col = _stored_positions("row", coo.row, n), _stored_positions("col", coo.col, n)
        return _core.Graph.from_entries(n, row, col, coo.data, rules, execution)


def core_graph(graph: Any, execution: _core.Execution) -> _core.Graph:
    """The core's graph of a `Graph`, or of anything that `Graph` takes."""
    held = getattr(graph, "_core", None)
    return held if isinstance(held, _core.Graph) else from_matrix(graph, None, execution)


def to_csr_array(
    data: NDArray[np.float64], indices: NDArray[np.int32], indptr: NDArray[np.int64]
) -> scipy.sparse.csr_array:
    narrow = indptr.astype(np.int32) if len(data) < 2**31 else indptr
    return scipy.sparse.csr_array((data, indices, narrow), shape=(len(indptr) - 1,) * 2)


def read_edges(edges: Any, limit: int, remedy: str) -> NDArray[np.signedinteger[Any]]:
    ends = real_array("edges", list(edges) if isinstance(edges, set | frozenset) else edges, remedy)
    if ends.shape == (0,):
        ends = ends.reshape(0, 2)
    if ends.ndim != 2 or ends.shape[1] != 2:
        raise ValueError(
            f"edges must have shape (m, 2), one edge a row and its weight apart; got {ends.shape}"
        )
    return positions("edges", ends, limit, remedy)


def read_weights(weights: Any, n_edges: int) -> NDArray[Any]:
    array = real_array("weights", weights)
    if array.shape != (n_edges,):
        raise ValueError(
            f"weights must have one entry for each of the {n_edges} edges; got shape {array.shape}"
        )
    return array


def edge_positions(edges: Any, n_vertices: int | None) -> tuple[NDArray[np.int32], int]:
    """Check an m x 2 list of positions, and work out the number of vertices."""
    remedy = "for ids or names use Graph.from_pandas"
    if n_vertices is not None:
        n_vertices = check_integer("n_vertices", n_vertices)
        _check_size("n_vertices", n_vertices)
    ends = read_edges(edges, n_vertices or MAX_VERTICES, remedy)
    if n_vertices is not None:
        return ends, n_vertices
    if not len(ends):
        raise ValueError("edges is empty; pass n_vertices for a graph without edges")
    n = int(ends.max()) + 1
    if n > ends.size + _MAX_IMPLIED_ISOLATED:
        raise ValueError(
            f"edges has only {len(ends)} rows but mentions vertex {n - 1}; {remedy}, or pass "
            "n_vertices if there really are that many"
        )
    return ends, n


def read_frame(
    frame: Any, source: Hashable, target: Hashable, weight: Hashable | None
) -> NamedEdges:
    if not is_pandas(frame, "DataFrame"):
        raise TypeError(f"frame must be a pandas DataFrame; got {type(frame).__name__}")
    import pandas as pd

    used = {"source": source, "target": target} | ({} if weight is None else {"weight": weight})
    for argument, label in used.items():
        if list(frame.columns).count(label) != 1:
            raise ValueError(
                f"{argument}={label!r} must name one column of frame, "
                f"which has {list(frame.columns)}"
            )
        if (missing := frame[label].isna()).any():
            raise ValueError(
                f"frame has no {label!r} in row {missing.idxmax()}; drop or fill that row"
            )
    columns = frame[source], frame[target]
    ends = pd.concat(columns, ignore_index=True)
    # Columns of two types, such as uint64 and int64, meet as floats, which would merge long ids.
    if ends.dtype.kind == "f" and (ends.abs() >= 2**53).any():
        ends = pd.concat([column.astype(object) for column in columns], ignore_index=True)
    are_strings = pd.api.types.infer_dtype(ends) == "string"
    codes, distinct = interruptibly(lambda: pd.factorize(ends, sort=not are_strings))
    names = np.array(distinct)
    if names.dtype.kind not in "iuf":
        names = distinct.to_numpy(dtype=object, copy=True)
    if are_strings:
        # Three times as fast as pandas, whose sort keeps Ctrl-C waiting.
        order = np.array(sorted(range(len(names)), key=names.tolist().__getitem__), np.intp)
        codes, names = np.argsort(order)[codes], names[order]
    elif names.dtype.kind == "O":
        _refuse_numbers_beside_their_text(names)
    return codes.reshape(2, -1).T, None if weight is None else frame[weight], names


def _refuse_numbers_beside_their_text(names: NDArray[Any]) -> None:
    """pandas reads a column of ids as text if just one of them is no number."""
    texts = {name for name in names if isinstance(name, str)}
    for name in names if texts else ():
        if not isinstance(name, str) and str(name) in texts:
            raise ValueError(
                f"frame has the vertex {name} both as a number and as text; give its two columns "
                "one type, as with dtype=str in read_csv"
            )


def read_networkx(G: Any, weight: str | None) -> NamedEdges:
    if not (hasattr(G, "nodes") and hasattr(G, "edges")):
        raise TypeError(f"G must be a networkx graph; got {type(G).__name__}")
    position = {node: i for i, node in enumerate(G.nodes)}
    names = np.fromiter(position, dtype=object, count=len(position))
    # Flat lists: a tuple for each edge would keep the garbage collector walking through G.
    ends: list[int] = []
    attributes = []
    for source, target, data in G.edges(data=True):
        ends += position[source], position[target]
        attributes.append(data)
    if attributes and weight not in (None, "weight") and not any(weight in a for a in attributes):
        raise ValueError(f"weight={weight!r} is on no edge of G; pass None for equal weights")
    weights = None if weight is None else [data.get(weight, 1) for data in attributes]
    return np.array(ends, np.int32).reshape(-1, 2), weights, names


def from_edge_list(
    argument: str,
    ends: NDArray[Any],
    weights: Any,
    n: int,
    duplicates: str | None,
    execution: _core.Execution,
    names: NDArray[Any] | None = None,
) -> _core.Graph:
    check_choice("duplicates", duplicates, DUPLICATES)
    _check_size(argument, n)
    if weights is not None:
        weights = read_weights(weights, len(ends))
    with _errors_about(argument, names):
        return _core.Graph.from_edges(n, ends[:, 0], ends[:, 1], weights, duplicates, execution)
