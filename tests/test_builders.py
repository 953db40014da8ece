import logging

import brute_force
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.datasets import make_blobs, make_moons
from sklearn.neighbors import NearestNeighbors

import graphreg as gr

KERNELS = [("self_tuning", None), ("gaussian", None), ("gaussian", 1.5), ("binary", None)]


def points(n, d):
    return np.random.default_rng(0).normal(size=(n, d))


def dense(graph):
    return graph.adjacency.toarray()


def padded_sparse(X):
    return scipy.sparse.csr_array(np.pad(X, ((0, 0), (0, 50))))


@pytest.mark.parametrize(("kernel", "bandwidth"), KERNELS)
@pytest.mark.parametrize("symmetrize", ["mean", "max", "min"])
@pytest.mark.parametrize(("d", "metric"), [(2, "euclidean"), (20, "euclidean"), (20, "cosine")])
def test_knn_graph_follows_its_definition(kernel, bandwidth, symmetrize, d, metric):
    X = points(120, d)
    options = {"kernel": kernel, "bandwidth": bandwidth, "symmetrize": symmetrize}
    expected = brute_force.knn_adjacency(X, 6, metric=metric, **options)
    assert_allclose(dense(gr.knn_graph(X, 6, metric=metric, **options)), expected, rtol=1e-9)
    distances = brute_force.all_distances(X, X, metric)
    assert_allclose(dense(gr.knn_graph(distances, 6, metric="precomputed", **options)), expected)


def test_a_few_copies_leave_the_definition_as_it_is():
    X = points(100, 3)[np.r_[:100, 4, 4, 17]]
    assert_allclose(dense(gr.knn_graph(X)), brute_force.knn_adjacency(X, 10))


@pytest.mark.parametrize("kernel", ["self_tuning", "gaussian", "binary"])
def test_copies_stay_tied_to_their_moon(kernel):
    X, moon = make_moons(200, noise=0.05, random_state=0)
    rows = np.r_[:200, [7] * 15]
    graph = gr.knn_graph(X[rows], kernel=kernel)
    assert np.isfinite(graph.adjacency.data).all()
    assert_array_equal(graph.components, gr.knn_graph(X, kernel=kernel).components[rows])
    to_others = dense(graph)[200:, np.r_[:7, 8:200]]
    assert (to_others.sum(axis=1) > 0.5).all()
    assert not to_others[:, np.delete(moon, 7) != moon[7]].any()


def test_no_copy_becomes_a_hub():
    adjacency = gr.knn_graph(np.repeat(points(20, 2), 500, axis=0)).adjacency
    assert np.diff(adjacency.indptr).max() < 80


@pytest.mark.parametrize("copies", [3, 6, 11, 40])
def test_repeating_every_point_makes_no_islands(copies):
    assert gr.knn_graph(np.repeat(points(150, 2), copies, axis=0)).n_components == 1


@pytest.mark.parametrize("symmetrize", ["mean", "max", "min"])
@pytest.mark.parametrize("kernel", ["self_tuning", "gaussian"])
def test_identical_points_are_tied_with_weight_one(symmetrize, kernel):
    graph = gr.knn_graph(np.zeros((30, 20)), 4, kernel=kernel, symmetrize=symmetrize)
    assert graph.n_components == 1
    assert (graph.adjacency.data == 1).all()


@pytest.mark.parametrize(("scale", "shift"), [(1000, 0), (1, 1e6), (1e-200, 0)])
@pytest.mark.parametrize("build", [gr.knn_graph, gr.complete_graph])
def test_units_and_origin_do_not_change_the_weights(build, scale, shift):
    X = points(100, 4)
    assert_allclose(dense(build(X * scale + shift)), dense(build(X)), rtol=1e-5)


@pytest.mark.parametrize("ks", [[2, 70], [9, 3, 9], [70, 1]])
@pytest.mark.parametrize("copies", [0, 30])
def test_several_graphs_from_one_search(ks, copies):
    X = points(90, 20)
    X[:copies] = X[0]
    index = gr.NeighborIndex(X)
    for connect in (False, True):
        for k, graph in zip(ks, gr.knn_graphs(index, ks, connect=connect), strict=True):
            assert_array_equal(dense(graph), dense(gr.knn_graph(X, k, connect=connect)))


@pytest.mark.parametrize("k", [9, 80])
def test_large_graphs_match_scipy_on_any_number_of_threads(k):
    X = points(200_000 // k, 2)
    indices, distances = gr.nearest_neighbors(X, k)
    weights = brute_force.weights(distances, distances[:, -1:], "self_tuning").ravel()
    W = scipy.sparse.csr_array((weights, indices.ravel(), np.arange(len(X) + 1) * k))
    for n_jobs in (1, 3):
        adjacency = gr.knn_graph(X, k, n_jobs=n_jobs).adjacency
        assert abs(adjacency - (W + W.T) / 2).max() < 1e-14


def test_three_points_on_a_line():
    assert gr.knn_graph([[0], [1], [3]], 2).n_edges == 3
    with pytest.raises(ValueError, match="k is 10, but X has only 3 rows"):
        gr.knn_graph([[0], [1], [3]])


@pytest.mark.parametrize(("d", "hold"), [(2, np.asarray), (30, np.asarray), (3, padded_sparse)])
@pytest.mark.parametrize(
    "build",
    [
        lambda X, **options: gr.knn_graph(X, 2, **options),
        lambda X, **options: gr.knn_graph(X, 8, kernel="gaussian", **options),
        lambda X, **options: gr.radius_graph(X, 0.3, **options),
    ],
)
def test_connect_adds_a_minimum_spanning_tree_of_the_components(d, hold, build):
    X = make_blobs(1300, d, centers=14, center_box=(-60, 60), random_state=0)[0]
    X = X[np.r_[:1300, 3, 3]]
    apart, joined = build(hold(X)), build(hold(X), connect=True)
    links = scipy.sparse.triu(joined.adjacency - apart.adjacency).tocoo()
    assert (joined.n_components, links.nnz) == (1, apart.n_components - 1)
    assert links.data.min() >= np.exp(-4)
    distances = brute_force.all_distances(X, X)
    free_inside = np.where(apart.components[:, None] == apart.components, 1e-7, distances)
    shortest = minimum_spanning_tree(free_inside).data
    assert_allclose(np.sort(distances[links.row, links.col]), np.sort(shortest[shortest > 1e-7]))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("radius", [0.4, 1.0])
def test_radius_and_links_among_rows_that_seldom_share_a_column(radius, metric):
    rng = np.random.default_rng(0)
    X = np.zeros((600, 900))
    X[np.arange(600)[:, None], rng.integers(0, 900, (600, 2))] = rng.normal(size=(600, 2))
    rows, distances = scipy.sparse.csr_array(X), brute_force.all_distances(X, X, metric)
    radius -= 1e-6  # unrelated rows are at a cosine distance of exactly 1
    apart = gr.radius_graph(rows, radius, metric=metric)
    assert_array_equal(dense(apart) > 0, (distances <= radius) & ~np.eye(600, dtype=bool))
    joined = gr.radius_graph(rows, radius, metric=metric, connect=True)
    links = scipy.sparse.triu(joined.adjacency - apart.adjacency).tocoo()
    free_inside = np.where(apart.components[:, None] == apart.components, 1e-7, distances)
    shortest = minimum_spanning_tree(free_inside).data
    assert_allclose(np.sort(distances[links.row, links.col]), np.sort(shortest[shortest > 1e-7]))


def test_approximate_graph_logs_its_recall_and_can_be_connected(caplog):
    X = make_blobs(110_000, 16, centers=200, center_box=(-60, 60), random_state=0)[0]
    with caplog.at_level(logging.INFO, "graphreg"):
        assert gr.knn_graph(X, 5, search="approximate", connect=True).n_components == 1
    assert caplog.records[0].args[0] >= 0.99


def test_neighbors_found_elsewhere():
    X = points(90, 5)
    distances, indices = NearestNeighbors(n_neighbors=7).fit(X).kneighbors(X)
    # As faiss pads a short list.
    indices = np.pad(indices, ((0, 0), (0, 1)), constant_values=-1)
    distances = np.pad(distances, ((0, 0), (0, 1)), constant_values=np.inf)
    graph = gr.neighbors_graph(indices[:, ::-1], distances[:, ::-1])
    assert_allclose(dense(graph), brute_force.knn_adjacency(X, 6))
    assert (indices[:, 0] == np.arange(90)).all()


@pytest.mark.parametrize(("kernel", "bandwidth"), KERNELS)
@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (points(2100, 2), "euclidean"),
        (points(1100, 24), "euclidean"),
        (points(300, 24), "cosine"),
        (padded_sparse(points(200, 3)), "cosine"),
    ],
)
def test_radius_graph_follows_its_definition(X, metric, kernel, bandwidth):
    X = X[np.r_[: X.shape[0], 1, 1, 2]]
    distances = brute_force.all_distances(X, X, metric)
    radius = np.quantile(distances[:50], 0.02) * 1.0001
    expected = brute_force.weights(distances, radius, kernel, bandwidth) * (distances <= radius)
    np.fill_diagonal(expected, 0)
    graph = gr.radius_graph(X, radius, kernel=kernel, bandwidth=bandwidth, metric=metric)
    assert abs(dense(graph) - expected).max() < 1e-9


@pytest.mark.parametrize("d", [3, 30])
def test_the_radius_is_inclusive(d):
    X = points(150, d)
    for i, radius in enumerate(gr.nearest_neighbors(X, 3).distances[:, -1]):
        assert gr.radius_graph(X, radius).degrees[i] == 3


@pytest.mark.parametrize("bandwidth", [None, 0.05, 2])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("hold", [np.asarray, padded_sparse])
def test_complete_graph_follows_its_definition(bandwidth, metric, hold):
    X = points(75, 4)
    reach = brute_force.nearest(X, 10, metric)[1][:, -1]
    distances = brute_force.all_distances(X, X, metric)
    expected = brute_force.weights(distances, reach, "gaussian", bandwidth) - np.eye(75)
    graph = gr.complete_graph(hold(X), bandwidth, metric=metric)
    assert_allclose(dense(graph), expected, rtol=1e-9, atol=1e-300)
    assert graph.adjacency.data.all()


def test_complete_graph_of_few_or_repeated_points():
    assert gr.complete_graph([[1.0]]).n_edges == 0
    assert dense(gr.complete_graph([[0], [2]]))[0, 1] == pytest.approx(np.exp(-4.5))
    assert dense(gr.complete_graph([[0], [2]] * 20))[0, 1:3] == pytest.approx([np.exp(-4.5), 1])


@pytest.mark.parametrize(
    "build",
    [gr.complete_graph, lambda X: gr.radius_graph(X, 10), lambda X: gr.knn_graph(X, 200_000)],
)
def test_graphs_that_cannot_fit_are_refused(build):
    with pytest.raises(MemoryError, match=r"needs about .* GB"):
        build(points(500_000, 1))


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda X: gr.knn_graph(X, kernel="rbf"), "kernel must be one of"),
        (lambda X: gr.knn_graph(X, bandwidth=1), 'pass kernel="gaussian"'),
        (lambda X: gr.knn_graph(X, kernel="gaussian", bandwidth=0), "bandwidth must be positive"),
        (lambda X: gr.knn_graph(X, symmetrize=None), "symmetrize must be one of"),
        (lambda X: gr.knn_graph(X, metric="precomputed", connect=True), "needs features"),
        (lambda X: gr.knn_graph(np.r_[X, [[0, np.nan]]]), r"X\[20, 1\] is NaN"),
        (lambda X: gr.knn_graph(np.r_[X, [[0, 0]]], metric="cosine"), "row 20 is all zeros"),
        (lambda X: gr.knn_graphs(gr.NeighborIndex(X), []), "ks is empty"),
        (lambda X: gr.knn_graphs(gr.NeighborIndex(X), [3, 20]), "k is 20"),
        (lambda X: gr.radius_graph(X, -1), "radius must be positive"),
        (lambda X: gr.complete_graph(X, np.nan), "bandwidth must be positive"),
        (lambda X: gr.neighbors_graph([[1], [2]], [[1], [1]]), r"indices\[1, 0\] is 2"),
        (lambda X: gr.neighbors_graph([[0.5], [0.5]], [[1], [0]]), "pass indices first"),
        (lambda X: gr.neighbors_graph([[1], [0]], [[1], [-1]]), r"distances\[1, 0\] is -1"),
        (lambda X: gr.neighbors_graph([[1], [0]], [1, 1]), "must both have shape"),
    ],
)
def test_bad_input(call, text):
    with pytest.raises(ValueError, match=text):
        call(points(20, 2))
