"""Seeded graphs for benchmarks, as symmetric `csr_array`s. Each is built once and kept on disk."""

import functools
from pathlib import Path

import gallery
import numpy as np
import scipy.sparse as sp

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
    from sklearn.datasets import fetch_openml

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
