"""Neighbours and their graphs, straight from the definitions."""

import numpy as np
import scipy.sparse
from scipy.spatial.distance import cdist


def all_distances(queries, X, metric="euclidean"):
    a, b = (
        np.asarray(M.toarray() if scipy.sparse.issparse(M) else M, dtype=float)
        for M in (queries, X)
    )
    if metric == "euclidean":
        return cdist(a, b)
    # 1 - cos in the form that does not cancel for near rows.
    a, b = (M / np.linalg.norm(M, axis=1, keepdims=True) for M in (a, b))
    return cdist(a, b, "sqeuclidean") / 2


def nearest(X, k, metric="euclidean", rows=None):
    """The neighbours of some rows of X, or of all, with ties broken by index."""
    rows = np.arange(X.shape[0]) if rows is None else rows
    distances = all_distances(X[rows], X, metric)
    distances[np.arange(len(rows)), rows] = np.inf
    return least(distances, k)


def least(distances, k):
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return indices, np.take_along_axis(distances, indices, axis=1)


def weights(distances, reach, kernel, bandwidth=None):
    if kernel == "self_tuning":
        return np.exp(-4 * (distances / reach) ** 2)
    if kernel == "gaussian":
        return np.exp(-((distances / (bandwidth or np.mean(reach) / 3)) ** 2) / 2)
    return np.ones_like(distances)


def knn_adjacency(
    X, k, kernel="self_tuning", bandwidth=None, metric="euclidean", symmetrize="mean"
):
    indices, distances = nearest(X, k, metric)
    W = np.zeros((len(indices),) * 2)
    np.put_along_axis(W, indices, weights(distances, distances[:, -1:], kernel, bandwidth), axis=1)
    return getattr(np, symmetrize)([W, W.T], axis=0)
