"""Turns each rank's share of an edge list into rows, merging repeats across ranks."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

from graphreg._execution import execution
from graphreg._graph_input import from_edge_list, read_edges, read_weights
from graphreg.distributed._collective import Array, Layout, Route, raising_everywhere
from graphreg.distributed._rows import Rows


def read_share(edges: Any, weights: Any, n_vertices: int) -> tuple[Array, Array]:
    ends = read_edges(edges, n_vertices, "number the vertices from 0 to n_vertices - 1")
    if weights is None:
        return ends, np.ones(len(ends))
    weights = read_weights(weights, len(ends)).astype(np.float64, copy=False)
    _check_weights(ends, weights)
    return ends, weights


def assemble(layout: Layout, ends: Array, weights: Array, duplicates: str | None) -> Rows:
    ends, weights = _to_one_owner(layout, ends, weights)
    with raising_everywhere(layout.comm):
        ends, weights = _merge_repeats(ends, weights, duplicates)
    mirror = Route(layout.comm, layout.owners(ends[:, 1]))
    ends = np.concatenate([ends, mirror.send(ends)[:, ::-1]])
    weights = np.concatenate([weights, mirror.send(weights)])
    entries = (weights, (ends[:, 0] - layout.start, ends[:, 1]))
    matrix = scipy.sparse.csr_array(entries, (layout.n_local, layout.n))
    del ends, weights, entries, mirror
    return Rows(layout, np.diff(matrix.indptr), matrix.indices, matrix.data)


def _to_one_owner(layout: Layout, ends: Array, weights: Array) -> tuple[Array, Array]:
    """Send all listings of an edge to the owner of one of its ends, with that end first."""
    first, second = ends.T
    # Always choosing the lower end would overload the first ranks.
    flip = (first < second) == ((first ^ second) & 1).astype(bool)
    proper = first != second
    ends = np.where(flip[:, None], ends[:, ::-1], ends)[proper]
    route = Route(layout.comm, layout.owners(ends[:, 0]))
    return route.send(ends), route.send(weights[proper])


def _merge_repeats(ends: Array, weights: Array, duplicates: str | None) -> tuple[Array, Array]:
    if not len(ends):
        return ends, weights
    # One key sorts several times faster than two. It fits, unless positions need 64 bits.
    if ends.dtype == np.int32:
        order = np.argsort((ends[:, 0].astype(np.int64) << 32) | ends[:, 1])
    else:
        order = np.lexsort(ends.T[::-1])
    ends, weights = ends.take(order, axis=0), weights[order]
    del order
    is_repeat = (ends[1:, 0] == ends[:-1, 0]) & (ends[1:, 1] == ends[:-1, 1])
    if duplicates is None and (differs := is_repeat & (weights[1:] != weights[:-1])).any():
        first = np.argmax(differs)
        _refuse(ends[first], weights[first : first + 2])
    starts = np.flatnonzero(np.concatenate([[True], ~is_repeat]))
    with np.errstate(over="ignore"):
        merged = (np.add if duplicates in ("sum", "mean") else np.maximum).reduceat(weights, starts)
    if duplicates == "mean":
        merged /= np.diff(starts, append=len(weights))
    ends = ends.take(starts[merged > 0], axis=0)
    merged = merged[merged > 0]
    _check_weights(ends, merged)
    return ends, merged


def _check_weights(ends: Array, weights: Array) -> None:
    valid = (weights >= 0) & (weights < np.inf)
    if not valid.all():
        first = np.argmin(valid)
        _refuse(ends[first], weights[first : first + 1])


def _refuse(edge: Array, weights: Array) -> None:
    """Have the single-machine graph say what is wrong with the listings of one edge."""
    with execution(1) as run:
        listings = np.tile(np.array([0, 1], np.int32), (len(weights), 1))
        from_edge_list("edges", listings, weights, 2, None, run, names=np.sort(edge))
