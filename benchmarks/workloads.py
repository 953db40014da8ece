"""Seeded graphs for benchmarks, as symmetric `csr_array`s. Each is built once and kept on disk."""

import functools
from pathlib import Path

import gallery
import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay
from sklearn.datasets import fetch_openml, load_sample_image, make_blobs

import graphreg as gr

CACHE = Path(__file__).parent / "cache"


def cached(build):
    """Keep a builder's matrices, by positional arguments. Keywords must not change the result."""

    @functools.wraps(build)
    def load(*arguments, **sources):
        path = CACHE / ("-".join([build.__name__, *map(str, arguments)]) + ".npz")
        if not path.exists():
            matrix = sp.csr_array(build(*arguments, **sources))
            matrix.sort_indices()
            narrow = (matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32))
            CACHE.mkdir(exist_ok=True)
            sp.save_npz(path, sp.csr_array(narrow, matrix.shape), compressed=False)
        return sp.csr_array(sp.load_npz(path))

    return load


@functools.cache
def load_mnist(folder):
    if folder is not None:
        with np.load(folder / "mnist.npz") as stored:
            return stored["X"], stored["labels"].astype(int)
    pixels, digits = fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False)
    return pixels.astype(np.uint8), digits.astype(int)


@cached
def mnist_graph(*, folder):
    return gr.knn_graph(load_mnist(folder)[0], 10, search="exact").adjacency


@cached
def point_cloud(n, dimensions):
    """The 10-NN graph of uniform points, which come in no particular order."""
    points = np.random.default_rng(0).random((n, dimensions))
    return gr.knn_graph(points, 10, search="exact").adjacency


@cached
def contrast_grid(side, dimensions, decades):
    """A lattice with weights log-uniform from 10^-decades to 1."""
    lattice = functools.reduce(gallery.product, [gallery.path(side)] * dimensions)
    return gallery.reweighted(lattice, np.random.default_rng(0), decades)


@cached
def power_law(n, edges_per_vertex):
    """Each vertex links to earlier ones so that degrees fall off as in preferential attachment."""
    rng = np.random.default_rng(0)
    newcomers = np.repeat(np.arange(1, n), edges_per_vertex)
    earlier = newcomers * rng.random(len(newcomers)) ** 2
    return gallery.shuffled(gallery.from_pairs(n, newcomers, earlier), rng)


@cached
def triangulation(n):
    """The Delaunay mesh of uniform points in the plane, with the edges' lengths."""
    points = np.random.default_rng(0).random((n, 2))
    starts, neighbors = Delaunay(points).vertex_neighbor_vertices
    lengths = np.linalg.norm(np.repeat(points, np.diff(starts), axis=0) - points[neighbors], axis=1)
    return sp.csr_array((lengths, neighbors, starts))


@cached
def mesh(n):
    return triangulation(n).power(-1)


@cached
def roads(n):
    """A mesh's spanning tree and a tenth of its other edges: planar, of mean degree 2.4."""
    lengths = sp.triu(triangulation(n), format="csr")
    tree = minimum_spanning_tree(lengths)
    lengths.data *= np.random.default_rng(0).random(lengths.nnz) < 0.1
    kept = tree.maximum(lengths).tocoo()
    return gallery.from_pairs(n, kept.row, kept.col, 1 / kept.data)


@cached
def weighted_path(n):
    rng = np.random.default_rng(0)
    return gallery.shuffled(gallery.reweighted(gallery.path(n), rng, 2), rng)


@cached
def weighted_tree(n):
    rng = np.random.default_rng(0)
    return gallery.shuffled(gallery.reweighted(gallery.tree(n, rng), rng, 2), rng)


@cached
def chimera(n, seed):
    """Two unlike pieces joined, each a product or join in its turn, with weights over 4 decades."""
    rng = np.random.default_rng(seed)
    return gallery.joined(*(gallery.irregular(n // 2, rng, 4) for _ in range(2)), rng, links=5)


@cached
def gaussian(n):
    return gr.complete_graph(np.random.default_rng(0).normal(size=(n, 20))).adjacency


@cached
def photograph():
    return gr.grid_graph(load_sample_image("china.jpg"), channel_axis=-1).adjacency


@cached
def anisotropic_grid(side):
    return gallery.product(gallery.path(side), gallery.path(side, 1e-3))


@cached
def small_world(n):
    """A ring of 3 neighbours to each side, with one edge in twenty led anywhere instead."""
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(n), 3)
    targets = (sources + np.tile([1, 2, 3], n)) % n
    moved = rng.random(3 * n) < 0.05
    targets[moved] = rng.integers(0, n, moved.sum())
    return gallery.shuffled(gallery.from_pairs(n, sources, targets), rng)


@cached
def communities(n):
    """Groups of 500 vertices. Each vertex starts 8 edges, of which a tenth leave its group."""
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(n), 8)
    inside = sources // 500 * 500 + rng.integers(0, 500, 8 * n)
    targets = np.where(rng.random(8 * n) < 0.1, rng.integers(0, n, 8 * n), inside)
    return gallery.shuffled(gallery.from_pairs(n, sources, targets), rng)


@cached
def blobs(n):
    points = make_blobs(n, 16, centers=20, cluster_std=4, random_state=0)[0]
    return gr.knn_graph(points, 30, search="exact").adjacency
