"""A matrix of the caller's own as S."""

import gallery
import numpy as np
import oracles
import precise
import pytest
import scipy.sparse as sp
from flint import arb_mat, ctx
from gallery import cloud
from methods import assert_close_by_rows, regularize
from numpy.testing import assert_allclose

import graphreg as gr

pytestmark = pytest.mark.filterwarnings("ignore::graphreg.UnreachedWarning")


@pytest.mark.parametrize("solver", ["auto", "cg", "cholesky"])
@pytest.mark.parametrize(("gamma", "mean_zero"), [(0, True), (0, False), (0.1, True), (0.1, False)])
def test_an_own_matrix(gamma, mean_zero, solver):
    rng = np.random.default_rng(4)
    graph = gallery.shuffled(gallery.beside(cloud(40), cloud(15)), rng)
    problem = graph, np.arange(12), rng.random((12, 2)), gamma
    expected = precise.regularize(*problem, gr.Laplacian(2), mean_zero)
    matrix = oracles.laplacian(graph) @ oracles.laplacian(graph)
    for given in (matrix, sp.coo_matrix(matrix)):
        assert_allclose(
            regularize(*problem, given, mean_zero, solver=solver).values, expected, atol=1e-6
        )


@pytest.mark.parametrize(("gamma", "mean_zero"), [(0, True), (0.1, True), (0.1, False)])
def test_an_own_laplacian_is_solved_as_one(gamma, mean_zero):
    rng = np.random.default_rng(4)
    graph = gallery.shuffled(gallery.beside(cloud(40), cloud(15)), rng)
    other = gallery.reweighted(graph, rng, 30)
    labels = np.arange(12), rng.random((12, 2)), gamma
    found = regularize(graph, *labels, gr.Laplacian().matrix(other), mean_zero)
    assert_allclose(found.values, oracles.subtraction_free(other, *labels, mean_zero), atol=1e-6)


def test_a_stiff_own_matrix_with_a_cheap_factor_is_factorised():
    graph, labels = gr.Graph(gallery.points(8000, np.random.default_rng(0), k=10)), ([0, 1], [0, 1])
    found = gr.interpolate(graph, *labels, smoothness=gr.Laplacian(2).matrix(graph), max_iter=1000)
    assert found.report.solver == "cholesky"
    expected = gr.interpolate(graph, *labels, smoothness=gr.Laplacian(2))
    assert_allclose(found.values, expected.values, atol=1e-5)


@pytest.mark.parametrize("solver", ["auto", "cg"])
def test_labels_whose_pulls_cancel(solver):
    star = gallery.star(21)
    matrix = gr.Laplacian(normalized=True).matrix(star)
    found = gr.tikhonov(star, [1, 2], [0, 1], 0.01, smoothness=matrix, solver=solver).values
    assert_allclose(found - 0.5, np.r_[0, -1, 1, np.zeros(18)] * 0.5 / 1.02, atol=1e-8)


@pytest.mark.parametrize("solver", ["auto", "cg"])
@pytest.mark.parametrize("seed", range(10))
def test_an_own_matrix_with_a_tiny_gamma_interpolates(seed, solver):
    rng = np.random.default_rng(seed)
    graph, labels = gallery.chimera(30, rng), ([0, 7, 19], rng.random(3))
    options = {"smoothness": gr.Laplacian(normalized=True).matrix(graph), "solver": solver}
    expected = gr.interpolate(graph, *labels, **options).values
    assert_allclose(gr.tikhonov(graph, *labels, 1e-12, **options).values, expected, atol=1e-6)


def test_an_own_laplacian_may_cut_a_component():
    matrix = gr.Laplacian().matrix(gallery.beside(gallery.path(2), gallery.path(2)))
    result = gr.tikhonov(gallery.path(4), [0, 3], [-1, 1], 0.5, smoothness=matrix)
    assert_allclose(result.values, [-1, -1, 1, 1], atol=1e-9)


def test_an_own_matrix_need_not_be_like_a_laplacian():
    result = gr.tikhonov(gallery.path(4), [0, 3], [-1, 1], 0.5, smoothness=sp.eye_array(4))
    assert_allclose(result.values, [-0.5, 0, 0, 0.5], atol=1e-9)


@pytest.mark.parametrize(
    ("matrix", "text"),
    [
        (np.eye(3), "shape"),
        (np.triu(np.ones((5, 5))), "symmetric"),
        (-np.eye(5), "semidefinite"),
        (np.eye(5) * np.nan, r"smoothness\[0, 0\] is nan"),
        (np.zeros((5, 5)), "singular"),
        (np.ones((5, 5)) + np.eye(5), "two components"),
        (gallery.beside(np.eye(4) * 1.9 - 0.9, np.eye(1)), "semidefinite"),
    ],
)
def test_a_bad_matrix(matrix, text):
    graph = gallery.beside(gallery.path(4), sp.csr_array((1, 1)))
    with pytest.raises(ValueError, match=text):
        gr.tikhonov(graph, [0, 3], [0, 1], 1, smoothness=matrix)


def dominant_matrices(graph):
    laplacian, normalized = (sp.csgraph.laplacian(graph, normed=flag) for flag in (False, True))
    identity = sp.eye_array(graph.shape[0])
    return {
        "shifted": laplacian + 1e-4 * identity,
        "normalized": normalized,
        "spreading": 0.99 * normalized + 0.01 * identity,
        "single precision": normalized.astype(np.float32),
    }


@pytest.mark.parametrize("kind", dominant_matrices(gallery.path(2)))
@pytest.mark.parametrize(("gamma", "mean_zero"), [(0, True), (0, False), (0.1, True)])
def test_a_dominant_matrix_gets_the_multilevel_solver(kind, gamma, mean_zero):
    rng = np.random.default_rng(6)
    graph = gallery.reweighted(gallery.grid(60, 10), rng, 1)
    matrix, values = dominant_matrices(graph)[kind], rng.random((4, 2))
    found = regularize(graph, np.arange(4), values, gamma, matrix, mean_zero, solver="cg")
    assert found.report.iterations < 30
    s = matrix.toarray().astype(float)
    mean = values.mean(axis=0)
    expected = oracles.with_matrix((s + s.T) / 2, np.arange(4), values - mean, gamma, mean_zero)
    assert_allclose(found.values, mean + expected, atol=1e-6)


def test_a_normalized_matrix_on_a_long_path():
    graph, labels = gallery.path(40_000), ([0, 39_999], [0, 1], 0)
    found = regularize(graph, *labels, sp.csgraph.laplacian(graph, normed=True), solver="cg")
    expected = np.linspace(-0.5, 0.5, 40_000) * np.sqrt(graph.sum(axis=1)) + 0.5
    assert_allclose(found.values, expected, atol=1e-6)


@pytest.mark.parametrize("solver", ["auto", "cg"])
@pytest.mark.parametrize("faint", [1e-12, 1e-30])
@pytest.mark.parametrize("factor", [1, 3])
def test_the_rounding_of_a_normalized_matrix_does_not_outweigh_a_faint_tie(factor, faint, solver):
    graph = gallery.joined(cloud(30), cloud(20), np.random.default_rng(0), 2, faint)
    problem = graph, [0, 1, 2], [0, 1, 1], 0
    found = regularize(
        *problem, factor * sp.csgraph.laplacian(graph, normed=True), False, solver=solver
    )
    assert_close_by_rows(found.values, precise.regularize(*problem, gr.Laplacian(1, True), False))


def test_an_ill_conditioned_matrix_is_not_rounded_on_the_way():
    rng = np.random.default_rng(0)
    graph = gallery.joined(cloud(40), cloud(30), rng, 1, 2e-6)
    matrix, labels = 3 * gr.Laplacian(2).matrix(graph), np.array([-0.5, 0.5])
    matrix = (matrix + matrix.T).toarray()
    free = arb_mat(matrix[2:, 2:].tolist())
    with ctx.workprec(200):
        expected = free.solve(-arb_mat(matrix[2:, :2].tolist()) * arb_mat(labels[:, None].tolist()))
    found = regularize(graph, [0, 1], labels, 0, matrix, False)
    assert_allclose(found.values[2:], precise.to_numpy(expected).ravel(), atol=2e-6)
