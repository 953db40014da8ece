"""The graphs that an estimator weighs against each other, and how new points attach to them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from graphreg._builders import knn_graphs
from graphreg._estimators.points import WIDE_ROWS
from graphreg._execution import Progress
from graphreg._graph import Graph
from graphreg._neighbors import Metric, NeighborIndex

_NEAR, _WIDE = 10, 50
# Wide neighbourhoods average out noise in small samples. In large ones they only cost time.
_MOST_POINTS_FOR_WIDE = 30_000
_MOST_TESTED_COLUMNS = 300


@dataclass(frozen=True)
class Neighborhood:
    graph: Graph
    name: str = "given"
    log_prior: float = 0.0
    index: NeighborIndex | None = None
    column_scales: NDArray[np.float64] | None = None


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
    ks = [min(n_neighbors or min(_NEAR, max(n // 5, 3)), n - 1)]
    if explore and n_neighbors is None and 12 * _NEAR <= n <= _MOST_POINTS_FOR_WIDE:
        ks.append(min(_WIDE, n // 6))
    found = []
    for scales, log_prior in _scalings(X) if explore and metric == "euclidean" else [(None, 0.0)]:
        points = scaled(X, scales)
        index = NeighborIndex(points, ks[-1], metric=metric, n_jobs=n_jobs, progress=progress)
        graphs = knn_graphs(index, ks, connect=True, n_jobs=n_jobs, progress=progress)
        for rank, (k, graph) in enumerate(zip(ks, graphs, strict=True)):
            name = f"{k}-NN" if scales is None else f"{k}-NN, standardised"
            found.append(Neighborhood(graph, name, log_prior - rank, index, scales))
    return found


def scaled(X: Any, scales: NDArray[np.float64] | None) -> Any:
    if scales is None:
        return X
    return X @ scipy.sparse.diags_array(1 / scales) if scipy.sparse.issparse(X) else X / scales


def _scalings(X: Any) -> list[tuple[NDArray[np.float64] | None, float]]:
    """Where a few columns hold most of the variance, they may only have smaller units."""
    if scipy.sparse.issparse(X) and X.shape[1] >= WIDE_ROWS:
        return [(None, 0.0)]
    sample = X[:: 1 + X.shape[0] * X.shape[1] // 4_000_000].astype(np.float64)
    sample = sample.toarray() if scipy.sparse.issparse(X) else sample
    sample -= sample[0]
    sizes = np.maximum(np.abs(sample).max(axis=0), 1e-300)
    deviations = (sample / sizes).std(axis=0) * sizes
    varying = np.count_nonzero(deviations)
    if varying < 2:
        return [(None, 0.0)]
    variances = (deviations / deviations.max()) ** 2
    effective = variances.sum() ** 2 / (variances**2).sum()
    if effective > max(0.3 * varying, 1.1):
        return [(None, 0.0)]
    standardised = np.where(deviations > 0, deviations, deviations.max())
    # Many leading columns look like principal components, whose sizes mean something.
    if effective >= 4 or _only_large_columns_have_structure(sample / standardised, deviations):
        return [(None, 0.0), (standardised, -3.0)]
    return [(standardised, 0.0), (None, -5.0)]


def _only_large_columns_have_structure(sample: Any, deviations: Any) -> bool:
    """A column of noise has one mode, and neither it nor its square is correlated with another."""
    columns = np.argsort(-deviations)[: min(np.count_nonzero(deviations), _MOST_TESTED_COLUMNS)]
    scores = sample[:: 1 + len(sample) // 5000, columns]
    scores = scores - scores.mean(axis=0)
    squares = scores * scores
    moments = np.hstack([scores, squares - squares.mean(axis=0)])
    moments /= np.linalg.norm(moments, axis=0) + 1e-300
    correlations = np.abs(moments.T @ moments).reshape(2, len(columns), 2, -1).max(axis=(0, 2))
    np.fill_diagonal(correlations, 0)
    # Sarle's coefficient, which is 5/9 for a uniform distribution and 1 for two points.
    skews, kurtoses = (squares * scores).mean(axis=0), (squares * squares).mean(axis=0)
    is_bimodal = skews**2 + 1 > 0.62 * kurtoses
    has_structure = is_bimodal | (correlations.max(axis=0) > 5.5 / len(scores) ** 0.5)
    return has_structure.any() and deviations[columns[has_structure]].min() > deviations.max() / 5


def attach(index: NeighborIndex, points: Any, n_jobs: int | None) -> scipy.sparse.csr_array:
    """Tie new points to their nearest known ones. A copy of known points is tied to those alone."""
    n = index.shape[0]
    k = min(_NEAR, max(n // 5, 3), n)
    indices, distances = index.query(points, k, n_jobs=n_jobs)
    weights = np.exp(-4 * (distances / np.maximum(distances[:, -1:], 1e-300)) ** 2)
    is_copy = distances <= 1e-6 * distances[:, -1:]
    weights = np.where(is_copy[:, :1], is_copy, weights)
    starts = np.arange(len(indices) + 1) * k
    return scipy.sparse.csr_array((weights.ravel(), indices.ravel(), starts), (len(indices), n))


def average(ties: Any, table: NDArray[np.float64], default: Any) -> NDArray[np.float64]:
    """Average the rows of `table` that each new point is tied to, or give it `default`."""
    totals = np.asarray(ties.sum(axis=1)).reshape(-1, 1)
    return np.where(totals > 0, ties @ table / np.where(totals > 0, totals, 1), default)
