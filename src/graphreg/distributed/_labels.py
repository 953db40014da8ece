"""Takes each rank's share of the labels to the ranks that hold their vertices."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

import graphreg
from graphreg._labels import Labels, read_labels, read_vertices
from graphreg.distributed._collective import Array, agreed, raising_everywhere
from graphreg.distributed._components import ratio
from graphreg.distributed._graph import Graph


def deliver(graph: Graph, vertices: Any, values: Any) -> Labels:
    """Return the labels of this rank's vertices, with rows in place of positions."""
    comm = graph.comm
    with raising_everywhere(comm):
        mine = _read_share(graph, vertices, values)
    shape = mine and (() if mine.is_vector else mine.values.shape[1:])
    shape = agreed(comm, "the shape of a row of values", shape, abstain=not mine)
    if shape is None:
        raise ValueError("vertices is empty on every rank; label at least one vertex")
    names = mine and mine.column_names
    names = agreed(comm, "the column names of values", names, abstain=not names)
    route = graph._route_to(mine.vertices if mine else np.empty(0, int))
    arrived = route.send(mine.values if mine else np.empty((0, *(shape or (1,)))))
    return Labels(route.places, arrived, shape == (), names)


def without_repeats(graph: Graph, labels: Labels) -> Labels:
    """Count each vertex once, which needs its labels to agree."""
    rows, first, group = np.unique(labels.vertices, return_index=True, return_inverse=True)
    differs = (labels.values != labels.values[first[group]]).any(axis=1)
    with raising_everywhere(graph.comm):
        if differs.any():
            vertex = graph.vertices[np.isin(graph._row_of_vertex, labels.vertices[differs])][0]
            raise ValueError(
                f"vertices repeats {vertex} with different values, so no function passes through "
                "them; use tikhonov, which allows noisy labels"
            )
    return replace(labels, vertices=rows, values=labels.values[first])


@dataclass(frozen=True)
class Column:
    """One column of labels, each as `mean + spread * target` with its component's figures."""

    targets: Array  # for each row, the mean of its own labels; 0 if it has none
    mean: Array
    spread: Array


def centred_columns(graph: Graph, labels: Labels, counts: Array) -> Iterator[Column]:
    components, rows = graph._components, labels.vertices

    def most(of_labels: Array) -> Array:
        of_rows = np.full(len(counts), -np.finfo(float).max / 4)
        np.maximum.at(of_rows, rows, of_labels)
        return components.max(of_rows)

    for y in labels.values.T:
        # Starting from the lowest label keeps a large offset out of the sums.
        lowest = -most(-y)
        spread = np.maximum(most(y) - lowest, 0)
        sums = np.bincount(rows, ratio(y - lowest[rows], spread[rows]), len(counts))
        own = ratio(sums, counts)
        mean = components.mean(own, counts)
        yield Column((own - mean) * (counts > 0), lowest + spread * mean, spread)


def _read_share(graph: Graph, vertices: Any, values: Any) -> Labels | None:
    if vertices is None and values is None:
        return None
    # Where there are no names, the readers ask a graph only for its size.
    sized = cast(graphreg.Graph, graph)
    found = read_vertices(sized, vertices)
    if len(found):
        return read_labels(sized, found, values)
    if values is not None and np.size(values):
        raise ValueError(f"vertices is empty, so values must be too; got {values!r:.80}")
    return None
