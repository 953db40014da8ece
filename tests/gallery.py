"""Seeded graphs for tests, as symmetric `csr_array`s."""

import functools

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

import graphreg as gr


def from_pairs(n, first, second, weights=1.0):
    first, second = np.asarray(first, int), np.asarray(second, int)
    weights = np.broadcast_to(np.asarray(weights, float), first.shape) * (first != second)
    one_way = sp.coo_array((weights, (first, second)), shape=(n, n)).tocsr()
    both = one_way.maximum(one_way.T).tocsr()
    both.eliminate_zeros()
    return both


def path(n, weights=1.0):
    return from_pairs(n, np.arange(n - 1), np.arange(1, n), weights)


def star(n):
    return from_pairs(n, np.zeros(n - 1), np.arange(1, n))


def complete(n):
    return sp.csr_array(1 - np.eye(n))


def product(a, b):
    return sp.csr_array(sp.kronsum(a, b))


def grid(rows, columns):
    return product(path(rows), path(columns))


def tree(n, rng):
    return from_pairs(n, np.arange(1, n), rng.integers(0, np.arange(1, n)))


def expander(n, rng, extra=2):
    return tree(n, rng).maximum(from_pairs(n, *rng.integers(0, n, (2, extra * n))))


def points(n, rng, dimensions=2, k=6):
    x = rng.random((n, dimensions))
    neighbors = cKDTree(x).query(x, min(k + 1, n))[1]
    return from_pairs(n, np.repeat(np.arange(n), neighbors.shape[1]), neighbors.ravel())


@functools.cache
def cloud(n, seed=0):
    points = np.random.default_rng(seed).random((n, 5))
    return gr.knn_graph(points, 8, kernel="gaussian", bandwidth=0.5).adjacency / 4


def beside(*graphs):
    return sp.csr_array(sp.block_diag(graphs))


def joined(a, b, rng, links=1, weight=1.0):
    n, m = a.shape[0], b.shape[0]
    bridges = from_pairs(n + m, rng.integers(0, n, links), n + rng.integers(0, m, links), weight)
    return beside(a, b) + bridges


def reweighted(graph, rng, decades):
    """Weights log-uniform from 10^-decades to 1."""
    upper = sp.triu(graph).tocoo()
    weights = 10.0 ** rng.uniform(-decades, 0, upper.nnz)
    return from_pairs(graph.shape[0], upper.row, upper.col, weights)


def shuffled(graph, rng):
    order = rng.permutation(graph.shape[0])
    return graph[order][:, order]


def cover(graph, copies, rng):
    """Each vertex many times over, with each edge a random matching between two sets of copies.

    Vertex v's are v * copies and those after it. All look alike, so labels that agree on them give
    every copy the value that v has in `graph`.
    """
    upper = sp.triu(graph).tocoo()
    places = np.tile(np.arange(copies), (upper.nnz, 1))
    first = upper.row[:, None] * copies + places
    second = upper.col[:, None] * copies + rng.permuted(places, axis=1)
    weights = np.repeat(upper.data, copies)
    return from_pairs(graph.shape[0] * copies, first.ravel(), second.ravel(), weights)


def chimera(n, rng):
    """A connected graph of about n vertices, made of products and joins of unlike pieces."""
    kind = rng.integers(9 if n > 40 else 6)
    if kind == 0:
        return path(n)
    if kind == 1:
        return star(n)
    if kind == 2:
        return tree(n, rng)
    if kind == 3:
        return expander(n, rng)
    if kind == 4:
        return complete(n) if n < 60 else grid(int(n**0.5), int(n**0.5))
    if kind == 5:
        near = points(n, rng, rng.integers(2, 5))
        return near if connected_components(near)[0] == 1 else near.maximum(tree(n, rng))
    if kind == 6:
        side = rng.integers(2, int(n**0.5) + 1)
        return product(chimera(side, rng), chimera(n // side, rng))
    part = rng.integers(n // 5, n // 2)
    return joined(chimera(part, rng), chimera(n - part, rng), rng, links=rng.integers(1, 5))


def irregular(n, rng, decades=2):
    return shuffled(reweighted(chimera(n, rng), rng, decades), rng)


def faint_clusters(n, rng, decades):
    """Pieces of different scales, tied together by edges that are fainter still."""
    graph = chimera(max(n // 5, 2), rng)
    for _ in range(4):
        piece = chimera(max(n // 5, 2), rng) * 10.0 ** -rng.choice([0, rng.uniform(0, decades)])
        graph = joined(graph, piece, rng, rng.integers(1, 20), 10.0 ** -rng.uniform(0, decades))
    return shuffled(graph, rng)
