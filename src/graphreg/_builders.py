"""Graphs of points."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from graphreg import _core
from graphreg._blas import single_threaded_blas
from graphreg._checks import (
    check_choice,
    check_flag,
    check_positive,
    entry_name,
    positions,
    real_array,
)
from graphreg._execution import Progress, execution
from graphreg._features import checked_features, core_features
from graphreg._graph import Graph, Symmetrize
from graphreg._neighbors import (
    METRICS,
    Metric,
    NeighborIndex,
    Search,
    build_index,
    check_k,
    nearest_neighbors,
)

Kernel = Literal["self_tuning", "gaussian", "binary"]

_logger = logging.getLogger("graphreg")


def _weighting(kernel: str, bandwidth: float | None) -> _core.Weighting:
    check_choice("kernel", kernel, ("self_tuning", "gaussian", "binary"))
    if bandwidth is None:
        return _core.Weighting(kernel, None)
    if kernel != "gaussian":
        raise ValueError(f'bandwidth has no meaning for kernel="{kernel}"; pass kernel="gaussian"')
    return _core.Weighting(kernel, check_positive("bandwidth", bandwidth))


def _knn_rules(
    kernel: str, bandwidth: float | None, symmetrize: str, connect: bool
) -> _core.KnnRules:
    check_choice("symmetrize", symmetrize, ("mean", "max", "min"))
    return _core.KnnRules(_weighting(kernel, bandwidth), symmetrize, check_flag("connect", connect))


def _wrapped(cores: list[_core.Graph], recall: float | None) -> list[Graph]:
    if recall is not None:
        _logger.info("approximate neighbour search: recall %.4f on a sample", recall)
    return [Graph._from_core(core) for core in cores]


def knn_graph(
    X: Any,
    k: int = 10,
    *,
    kernel: Kernel = "self_tuning",
    bandwidth: float | None = None,
    metric: Metric | Literal["precomputed"] = "euclidean",
    symmetrize: Symmetrize = "mean",
    search: Search = "auto",
    connect: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Graph:
    """Tie each point to its k nearest neighbours.

    Identical points are tied with weight 1. A point whose neighbours are so full of copies that
    they cover fewer than k / 2 other places is also tied to its k nearest other places, so copies
    form no islands. An approximate search logs its recall to the "graphreg" logger.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n, d)
        One point a row.
    k : int
        From 1 to n - 1.
    kernel : {"self_tuning", "gaussian", "binary"}
        The weight from i to a neighbour at distance d: exp(-4 d^2 / d_k(i)^2), where d_k(i) is the
        distance to its k-th neighbour; exp(-d^2 / (2 bandwidth^2)); or 1.
    bandwidth : float, optional
        For "gaussian" only. A third of the mean of d_k by default.
    symmetrize : {"mean", "max", "min"}
        How to combine the weights of the two directions, where a missing one counts as 0. "min"
        keeps mutual neighbours only.
    connect : bool
        Join the components by their shortest links, which weigh at least exp(-4).
    metric, search, seed, n_jobs, progress
        As in `nearest_neighbors`.

    Examples
    --------
    >>> import graphreg as gr
    >>> X = [[0], [1], [10], [12]]
    >>> gr.knn_graph(X, k=1)
    <Graph: 4 vertices, 2 edges, 2 components>
    >>> gr.knn_graph(X, k=1, connect=True)
    <Graph: 4 vertices, 3 edges, 1 component>
    """
    rules = _knn_rules(kernel, bandwidth, symmetrize, connect)
    check_choice("metric", metric, (*METRICS, "precomputed"))
    if metric == "precomputed":
        if connect:
            raise ValueError('connect=True needs features, not metric="precomputed"')
        found = nearest_neighbors(
            X, k, metric=metric, search=search, n_jobs=n_jobs, progress=progress
        )
        return neighbors_graph(
            *found, kernel=kernel, bandwidth=bandwidth, symmetrize=symmetrize, n_jobs=n_jobs
        )
    points = checked_features("X", X)
    k = check_k(k, points.shape[0])
    with execution(n_jobs, progress) as run, single_threaded_blas():
        index = build_index(points, k, metric, search, seed, run)
        return _wrapped(*_core.knn_graphs(index, False, [k], rules, run))[0]


def knn_graphs(
    index: NeighborIndex,
    ks: Iterable[int],
    *,
    kernel: Kernel = "self_tuning",
    bandwidth: float | None = None,
    symmetrize: Symmetrize = "mean",
    connect: bool = False,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> list[Graph]:
    """Build `knn_graph` for several k from one search, and keep the index for new points.

    Parameters
    ----------
    index : NeighborIndex
        The points. It is fastest if it was made for the largest k.
    ks : iterable of int
        Each from 1 to n - 1.
    kernel, bandwidth, symmetrize, connect, n_jobs, progress
        As in `knn_graph`.

    Examples
    --------
    >>> import graphreg as gr
    >>> index = gr.NeighborIndex([[0], [1], [10], [12]])
    >>> [graph.n_edges for graph in gr.knn_graphs(index, [1, 3])]
    [2, 6]
    """
    if not isinstance(index, NeighborIndex):
        raise TypeError(f"index is a {type(index).__name__}; pass NeighborIndex(X)")
    if not isinstance(ks, Iterable):
        raise TypeError(f"ks must be a list of integers; got {ks!r}")
    counts = [check_k(k, index.shape[0]) for k in ks]
    if not counts:
        raise ValueError("ks is empty; pass at least one k")
    rules = _knn_rules(kernel, bandwidth, symmetrize, connect)
    with execution(n_jobs, progress) as run, single_threaded_blas():
        return _wrapped(*_core.knn_graphs(index._core, True, counts, rules, run))


def neighbors_graph(
    indices: ArrayLike,
    distances: ArrayLike,
    *,
    kernel: Kernel = "self_tuning",
    bandwidth: float | None = None,
    symmetrize: Symmetrize = "mean",
    n_jobs: int | None = None,
) -> Graph:
    """Build the graph of neighbours that were found elsewhere, such as by faiss or PyNNDescent.

    Parameters
    ----------
    indices : array_like of shape (n, k)
        Each point's neighbours in any order. The point itself and -1 are ignored.
    distances : array_like of shape (n, k)
        Not squared: take the root of what faiss's L2 indexes return.
    kernel, bandwidth, symmetrize, n_jobs
        As in `knn_graph`; d_k(i) is the largest distance that row i lists.

    Examples
    --------
    >>> import graphreg as gr
    >>> indices, distances = [[0, 1], [1, 0], [2, 1]], [[0, 1], [0, 1], [0, 2]]
    >>> gr.neighbors_graph(indices, distances, kernel="binary").degrees
    array([1. , 1.5, 0.5])
    """
    rules = _knn_rules(kernel, bandwidth, symmetrize, connect=False)
    listed, lengths = real_array("indices", indices), real_array("distances", distances)
    if listed.ndim != 2 or not listed.size or lengths.shape != listed.shape:
        raise ValueError(
            "indices and distances must both have shape (n, k), one point a row; "
            f"got {listed.shape} and {lengths.shape}"
        )
    n = len(listed)
    ignored = (listed == -1) | (listed == np.arange(n)[:, None])
    remedy = "pass indices first, then distances, for every point"
    neighbors = positions("indices", np.where(ignored, 0, listed), n, remedy)
    neighbors[ignored] = -1
    valid = ignored | ((lengths >= 0) & np.isfinite(lengths))
    if not valid.all():
        first = np.argmin(valid)
        raise ValueError(
            f"{entry_name('distances', first, lengths.shape)} is {lengths.flat[first]}; distances "
            "must be finite and not negative, so convert similarities first"
        )
    with execution(n_jobs) as run:
        core = _core.graph_of_lists(neighbors, lengths, rules, run)
    return Graph._from_core(core)


def radius_graph(
    X: Any,
    radius: float,
    *,
    kernel: Kernel = "binary",
    bandwidth: float | None = None,
    metric: Metric = "euclidean",
    connect: bool = False,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Graph:
    """Tie each pair of points that are at most `radius` apart. The search is exact.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n, d)
        One point a row.
    radius : float
        Positive. A radius that would give more edges than fit in memory raises MemoryError.
    kernel, bandwidth, metric, connect, n_jobs, progress
        As in `knn_graph`, with `radius` in the place of every d_k(i).

    Examples
    --------
    >>> import graphreg as gr
    >>> gr.radius_graph([[0], [1], [3]], 2).degrees
    array([1., 2., 1.])
    """
    weighting = _weighting(kernel, bandwidth)
    radius, connect = check_positive("radius", radius), check_flag("connect", connect)
    points = checked_features("X", X)
    with execution(n_jobs, progress) as run, single_threaded_blas():
        index = build_index(points, 10, metric, "exact", 0, run)
        return Graph._from_core(_core.radius_graph(index, radius, weighting, connect, run))


def complete_graph(
    X: Any,
    bandwidth: float | None = None,
    *,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Graph:
    """Tie all pairs of points by exp(-d^2 / (2 bandwidth^2)), except where that underflows.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n, d)
        One point a row. Building the graph takes 24 n^2 bytes.
    bandwidth : float, optional
        A third of the mean distance to the 10th neighbour by default.
    metric, n_jobs, progress
        As in `nearest_neighbors`.

    Examples
    --------
    >>> import graphreg as gr
    >>> gr.complete_graph([[0], [1], [3]], bandwidth=2).adjacency.toarray().round(2)
    array([[0.  , 0.88, 0.32],
           [0.88, 0.  , 0.61],
           [0.32, 0.61, 0.  ]])
    """
    check_choice("metric", metric, METRICS)
    bandwidth = None if bandwidth is None else check_positive("bandwidth", bandwidth)
    points = core_features(checked_features("X", X))
    with execution(n_jobs, progress) as run, single_threaded_blas():
        return Graph._from_core(_core.complete_graph(points, metric, bandwidth, run))
