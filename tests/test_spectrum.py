import functools

import gallery
import networkx as nx
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import graphreg as gr


def check_pairs(adjacency, expected, normalized=False):
    laplacian = sp.csgraph.laplacian(adjacency, normed=normalized)
    scale = laplacian.diagonal().max()
    values, vectors = gr.Graph(adjacency).eigenpairs(len(expected), normalized=normalized)
    assert_allclose(values, expected, rtol=1e-7, atol=1e-12 * scale)
    assert_allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-9)
    assert np.linalg.norm(laplacian @ vectors - vectors * values, axis=0).max() < 2e-8 * scale


@pytest.mark.parametrize("seed", range(12))
def test_eigenpairs_of_irregular_graphs(seed):
    rng = np.random.default_rng(seed)
    pieces = [gallery.irregular(n, rng, seed % 3) for n in (900, 30, 2)[: 1 + seed % 3]]
    graph, normalized = gallery.shuffled(gallery.beside(*pieces), rng), seed % 2 == 1
    spectrum = np.linalg.eigvalsh(sp.csgraph.laplacian(graph.toarray(), normed=normalized))
    check_pairs(graph, spectrum[: [2, 5, 30, 400][seed % 4]], normalized)


def test_no_copy_of_an_eigenvalue_is_missed():
    cube = functools.reduce(gallery.product, [gallery.path(2)] * 13)
    check_pairs(cube, [0] + [2] * 13 + [4] * 50)
    check_pairs(gallery.star(9000), [0] + [1] * 40)
    check_pairs(gallery.complete(700), [0] + [700] * 20)


def test_a_long_path():
    check_pairs(gallery.path(40_000), 4 * np.sin(np.arange(20) * np.pi / 80_000) ** 2)


@pytest.mark.parametrize("size", [1, 2, 10, 500])
@pytest.mark.parametrize("tie", [1e-12, 1e-30])
def test_a_vanishing_gap_keeps_its_digits(size, tie):
    rng = np.random.default_rng(0)
    halves = [gallery.expander(size, rng) if size > 1 else sp.csr_array((1, 1)) for _ in range(2)]
    value, vector = gr.Graph(gallery.joined(*halves, rng, weight=tie)).fiedler()
    assert value == pytest.approx(2 * tie / size, rel=1e-6, abs=0)
    assert_allclose(vector * vector[0] * 2 * size, np.repeat([1, -1], size), atol=1e-6)


def test_a_disconnected_graph():
    graph = gr.Graph(gallery.beside(gallery.path(5), gallery.path(3), gallery.path(2)))
    value, vector = graph.fiedler()
    assert (value, graph.spectral_gap(), graph.diameter()) == (0, 0, np.inf)
    assert_allclose([vector.sum(), vector @ vector], [0, 1], atol=1e-12)
    assert_allclose(oracles.laplacian(graph.adjacency) @ vector, 0, atol=1e-12)


@pytest.mark.parametrize("side", [8, 50])
def test_the_gap_of_every_smoothness(side):
    graph, gap = gr.Graph(gallery.grid(side, side - 3)), 4 * np.sin(np.pi / (2 * side)) ** 2
    assert graph.spectral_gap() == pytest.approx(gap)
    assert graph.spectral_gap(gr.Laplacian(3)) == pytest.approx(gap**3)
    assert graph.spectral_gap(gr.Heat(2)) == pytest.approx(np.exp(2 * gap))
    own = gr.Laplacian(2).matrix(graph) + 1e-5 * sp.eye_array(graph.n_vertices)
    assert graph.spectral_gap(own) == pytest.approx(gap**2 + 1e-5)


@pytest.mark.parametrize("seed", range(25))
def test_diameter(seed):
    rng = np.random.default_rng(seed)
    graph = gallery.irregular(int(rng.integers(2, 600)), rng)
    narrow = sp.csr_array(graph.toarray())  # SciPy 1.13 takes only 32-bit indices here
    assert gr.Graph(graph).diameter() == sp.csgraph.shortest_path(narrow, unweighted=True).max()


def test_diameters_that_no_bound_settles():
    assert gr.Graph.from_networkx(nx.cycle_graph(1001)).diameter() == 500
    assert gr.Graph.from_networkx(nx.hypercube_graph(9)).diameter() == 9
    assert gr.Graph([[0]]).diameter() == 0


def test_split_cuts_the_faint_ties():
    graph = gr.Graph.from_networkx(nx.ring_of_cliques(3, 12))
    assert graph.split().n_components >= 2
    pieces = graph.split(min_gap=0.5)
    assert pieces.names.tolist() == graph.names.tolist()
    assert pieces.n_edges < graph.n_edges
    for component in range(pieces.n_components):
        members = np.flatnonzero(pieces.components == component)
        piece = gr.Graph(pieces.adjacency[members][:, members])
        assert len(members) == 1 or piece.spectral_gap() >= 0.5
    barbell = gr.Graph.from_networkx(nx.barbell_graph(8, 0))
    assert barbell.split(0.5).components.tolist() == [0] * 8 + [1] * 8


def test_bad_requests():
    with pytest.raises(ValueError, match="only 3 vertices"):
        gr.Graph(gallery.path(3)).eigenpairs(4)
    with pytest.raises(ValueError, match="one vertex"):
        gr.Graph([[0]]).fiedler()


@pytest.mark.parametrize("faint", [1e-14, 1e-200])
def test_eigenvalues_too_small_to_invert(faint):
    rng, graph = np.random.default_rng(0), gallery.grid(40, 40)
    for power in (1, 0.9, 0.3):
        graph = gallery.joined(graph, gallery.path(3), rng, 1, faint**power)
    values, vectors = gr.Graph(graph).eigenpairs(10)
    laplacian = oracles.laplacian(graph)
    assert_allclose(values, np.linalg.eigvalsh(laplacian)[:10], atol=1e-9)
    assert_allclose(laplacian @ vectors, vectors * values, atol=1e-7)
    assert_allclose(vectors.T @ vectors, np.eye(10), atol=1e-8)
