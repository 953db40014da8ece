"""Neighbour search, from an array to each point's ten nearest others."""

import functools
import multiprocessing
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.spatial import cKDTree
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors

import graphreg as gr

K = 10
RECALL = 0.99


def clustered(rng, clusters=1000, size=1000, rank=16, dimension=128):
    """Each cluster fills its own subspace, with noise in all directions, as embeddings do."""
    X = 0.1 * rng.standard_normal((clusters * size, dimension), dtype=np.float32)
    for rows in rng.permutation(len(X)).reshape(clusters, size):
        axes = rng.normal(size=(rank, dimension)) / np.sqrt(rank)
        X[rows] += 2 * rng.normal(size=dimension) + rng.normal(size=(size, rank)) @ axes
    return X


def one_cloud(rng, n=1_000_000, rank=16, dimension=128):
    """With no gaps between clusters, whole cells are hard to rule out."""
    axes = rng.standard_normal((rank, dimension), dtype=np.float32)
    return rng.standard_normal((n, rank), dtype=np.float32) @ axes


def documents(rng, n=30_000, length=120, vocabulary=50_000):
    """TF-IDF rows of words drawn by Zipf's law."""
    words = (vocabulary ** rng.random(n * length)).astype(int) - 1
    counts = scipy.sparse.csr_array((np.ones(n * length), (np.arange(n * length) // length, words)))
    return TfidfTransformer().fit_transform(counts)


GENERATORS = {
    "gaussian-128d": lambda rng: rng.standard_normal((50_000, 128), dtype=np.float32),
    "uniform-2d": lambda rng: rng.random((1_000_000, 2)),
    "uniform-3d": lambda rng: rng.random((1_000_000, 3)),
    "gaussian-10d": lambda rng: rng.normal(size=(100_000, 10)),
    "documents": documents,
    "clustered-128d": clustered,
    "one-cloud-128d": one_cloud,
}


class Workload:
    def __init__(self, request):
        self.name = request.param
        if self.name == "mnist":
            self.X = request.getfixturevalue("mnist")[0]
        else:
            self.X = GENERATORS[self.name](np.random.default_rng(0))
        self.sample = np.arange(0, self.X.shape[0], self.X.shape[0] // 2000)

    @functools.cached_property
    def truth(self):
        """The sample's neighbours, and the distances to them."""
        index = gr.NeighborIndex(self.X, search="exact", copy=False)
        return [part[:, 1:] for part in index.query(self.X[self.sample], K + 1)]

    def assert_exact(self, distances):
        assert_allclose(distances[self.sample], self.truth[1], rtol=1e-5)

    def recall(self, indices):
        return (indices[self.sample, :, None] == self.truth[0][:, None]).any(axis=1).mean()


@pytest.fixture(scope="module")
def workload(request):
    return Workload(request)


def on(names):
    return pytest.mark.parametrize("workload", names, indirect=True)


EXACT_TARGETS = {
    "mnist": 10,
    "gaussian-128d": 2,
    "uniform-2d": 3,
    "uniform-3d": 3,
    "gaussian-10d": 2,
    "documents": 2,
}
APPROXIMATE = ["mnist", "clustered-128d", "one-cloud-128d"]


@on(EXACT_TARGETS)
def test_exact(workload, measure):
    found = measure(
        f"neighbors/exact/{workload.name}",
        "graphreg",
        lambda: gr.nearest_neighbors(workload.X, K, search="exact"),
        rounds=3,
        target=EXACT_TARGETS[workload.name],
    )
    workload.assert_exact(found.distances)


@on(["mnist", "gaussian-128d", "gaussian-10d", "documents"])
def test_peer_brute_force(workload, measure):
    # It is slow on bytes, so it gets floats for free.
    X = workload.X.astype(np.float32) if workload.X.dtype == np.uint8 else workload.X
    search = NearestNeighbors(n_neighbors=K, algorithm="brute", n_jobs=-1)
    distances, _ = measure(
        f"neighbors/exact/{workload.name}", "scikit-learn", lambda: search.fit(X).kneighbors()
    )
    workload.assert_exact(distances)


@on(["uniform-2d", "uniform-3d", "gaussian-10d"])
@pytest.mark.parametrize("balanced", [True, False])
def test_peer_kd_tree(workload, balanced, measure):
    X = workload.X
    distances, _ = measure(
        f"neighbors/exact/{workload.name}",
        "cKDTree" if balanced else "cKDTree, unbalanced",
        lambda: cKDTree(X, balanced_tree=balanced).query(X, K + 1, workers=-1),
    )
    workload.assert_exact(distances[:, 1:])


@on(APPROXIMATE)
def test_approximate(workload, measure, benchmark):
    found = measure(
        f"neighbors/approximate/{workload.name}",
        "graphreg",
        lambda: gr.nearest_neighbors(workload.X, K, search="approximate"),
        rounds=3,
        target=2,
    )
    benchmark.extra_info["recall"] = recall = workload.recall(found.indices)
    assert recall >= RECALL


# Its lists must be longer than K to reach the recall. These are about the shortest that do.
LIST_LENGTHS = {"mnist": 15, "clustered-128d": 16, "one-cloud-128d": 27}


@on(APPROXIMATE)
def test_peer_nn_descent(workload, measure, benchmark):
    from pynndescent import NNDescent

    def search(X):
        length = LIST_LENGTHS[workload.name]
        return NNDescent(X, n_neighbors=length, random_state=0, n_jobs=-1).neighbor_graph[0]

    X = workload.X.astype(np.float32, copy=False)
    search(X[:3000])  # compiles it
    indices = measure(f"neighbors/approximate/{workload.name}", "PyNNDescent", lambda: search(X))
    benchmark.extra_info["recall"] = recall = workload.recall(indices)
    if recall < RECALL:
        benchmark.extra_info["failed"] = True


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def peak_and_graph_bytes(X):
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_bytes("VmRSS")
    graph = gr.knn_graph(X, K, search="approximate")
    peak = resident_bytes("VmHWM") - before
    W = graph.adjacency
    return peak, W.data.nbytes + W.indices.nbytes + W.indptr.nbytes


@pytest.mark.skipif(not Path("/proc/self/clear_refs").exists(), reason="needs Linux")
@on(APPROXIMATE)
def test_peak_memory(workload):
    # A fresh process has no freed memory to reuse.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        peak, size = pool.apply(peak_and_graph_bytes, [workload.X])
    print(f"{workload.name}: {peak / 1e6:.0f} MB beyond X, {peak / size:.2f}x the graph")
    assert peak <= 5 * size
