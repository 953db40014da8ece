"""Moves and renumbers vertices so that neighbours share a rank, and lie close in its memory."""

from __future__ import annotations

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from graphreg.distributed._collective import Array, Layout, Route
from graphreg.distributed._rows import Rows


def move(rows: Rows, destinations: Array) -> tuple[Rows, Array]:
    """Send each vertex to a rank. Returns the new rows, and each old row's new number."""
    comm = rows.layout.comm
    vertices = Route(comm, destinations)
    layout = Layout(comm, vertices.n_arrivals)
    numbers = vertices.reply(layout.owned)
    entries = Route(comm, np.repeat(destinations, rows.lengths))
    columns, weights = entries.send(rows.at_columns(numbers)), entries.send(rows.matrix.data)
    return Rows(layout, vertices.send(rows.lengths), columns, weights), numbers


def reorder(rows: Rows) -> tuple[Rows, Array, Array]:
    """Number this rank's vertices breadth first, one piece after another.

    A piece is what this rank's own edges connect. Returns the new rows, each old row's new number,
    and for each new row the first row of its piece.
    """
    order, pieces = _breadth_first(rows.matrix[:, : rows.layout.n_local])
    numbers = np.empty_like(rows.layout.owned)
    numbers[order] = rows.layout.owned
    matrix = rows.matrix[order]
    columns = rows.with_ghosts(numbers)[matrix.indices]
    reordered = Rows(rows.layout, rows.lengths[order], columns, matrix.data)
    return reordered, numbers, np.searchsorted(pieces, pieces)


def _breadth_first(graph: scipy.sparse.csr_array) -> tuple[Array, Array]:
    n = graph.shape[0]
    # On a symmetric matrix the strong components are the components, and need no transpose.
    pieces = connected_components(graph, connection="strong")[1]
    # One search serves all pieces, from an extra vertex that points to one vertex of each.
    seeds = np.unique(pieces, return_index=True)[1].astype(np.int32)
    indices = np.concatenate([graph.indices, seeds])
    offsets = np.append(graph.indptr, np.int32(len(indices)))
    del graph
    rooted = scipy.sparse.csr_array((np.ones(len(indices)), indices, offsets), (n + 1, n + 1))
    order = breadth_first_order(rooted, n, return_predecessors=False)[1:]
    order = order[np.argsort(pieces[order], kind="stable")]
    return order, pieces[order]
