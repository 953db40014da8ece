"""The graphs that an estimator weighs against each other, and how new points attach to them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from graphreg._builders import knn_graphs
from graphreg._estimators import scalings
from graphreg._execution import Progress
from graphreg._graph import Graph
from graphreg._neighbors import Metric, NeighborIndex

_NEAR, _WIDE = 10, 50
# Wide neighbourhoods average out noise in small samples. In large ones they only cost time.
_MOST_POINTS_FOR_WIDE = 30_000


@dataclass(frozen=True)
class Neighborhood:
    graph: Graph
    name: str = "given"
    log_prior: float = 0.0
    index: NeighborIndex | None = None
    column_scales: NDArray[np.float64] | None = None


def _near_count(n: int) -> int:
    """Among few points, the usual number of neighbours would span the clusters."""
    return min(_NEAR, max(n // 5, 3))


def of_features(
    X: Any,
    n_neighbors: int | None,
    metric: Metric,
    explore: bool,
    n_jobs: int | None,
    progress: Progress,
) -> list[Neighborhood]:
    """Build connected k-NN graphs: with `explore`, for each promising k and scaling of columns."""
    n = X.shape[0]
    ks = [min(n_neighbors or _near_count(n), n - 1)]
    if explore and n_neighbors is None and 12 * _NEAR <= n <= _MOST_POINTS_FOR_WIDE:
        ks.append(min(_WIDE, n // 6))
    found = []
    tried = scalings.promising(X) if explore and metric == "euclidean" else [(None, 0.0)]
    for scales, log_prior in tried:
        points = scalings.scaled(X, scales)
        index = NeighborIndex(points, ks[-1], metric=metric, n_jobs=n_jobs, progress=progress)
        graphs = knn_graphs(index, ks, connect=True, n_jobs=n_jobs, progress=progress)
        for rank, (k, graph) in enumerate(zip(ks, graphs, strict=True)):
            name = f"{k}-NN" if scales is None else f"{k}-NN, standardised"
            found.append(Neighborhood(graph, name, log_prior - rank, index, scales))
    return found


def attach(
    index: NeighborIndex, points: Any, is_text: bool, n_jobs: int | None
) -> scipy.sparse.csr_array:
    """Tie new points to their nearest known ones. A copy of known points is tied to those alone."""
    n = index.shape[0]
    k = min(_near_count(n), n)
    indices, distances = index.query(points, k, n_jobs=n_jobs)
    weights = np.exp(-4 * (distances / np.maximum(distances[:, -1:], 1e-300)) ** 2)
    is_copy = distances <= 1e-6 * distances[:, -1:]
    weights = np.where(is_copy[:, :1], is_copy, weights)
    if is_text:
        weights[distances[:, 0] > 1 - 1e-9] = 0  # It shares no word with any document.
    starts = np.arange(len(indices) + 1) * k
    return scipy.sparse.csr_array((weights.ravel(), indices.ravel(), starts), (len(indices), n))


def with_copies_pooled(
    index: NeighborIndex, ties: scipy.sparse.csr_array, table: NDArray[np.float64]
) -> tuple[scipy.sparse.csr_array, NDArray[np.float64]]:
    """Return ties to places, and each one's mean row. A search lists only the first few copies."""
    if index._places is None:
        return ties, table
    place_of, members = index._places
    used, columns = np.unique(place_of[ties.indices], return_inverse=True)
    pooled = scipy.sparse.csr_array((ties.data, columns, ties.indptr), (ties.shape[0], len(used)))
    return pooled, average(members[used], table, 0)


def average(ties: Any, table: NDArray[np.float64], default: Any) -> NDArray[np.float64]:
    """Average the rows of `table` that each new point is tied to, or give it `default`."""
    totals = np.asarray(ties.sum(axis=1)).reshape(-1, 1)
    return np.where(totals > 0, ties @ table / np.where(totals > 0, totals, 1), default)
