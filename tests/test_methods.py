import gallery
import numpy as np
import oracles
import pandas as pd
import precise
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import graphreg as gr

each_solver = pytest.mark.parametrize("solver", ["auto", "cg"])


@each_solver
@pytest.mark.parametrize("power", [1, 2, 3, 8, 64])
def test_iterated_laplacian(power, solver):
    rng = np.random.default_rng(power)
    graph = gr.complete_graph(rng.normal(size=(50, 8)), 1.0).adjacency
    vertices, values = [0, 1, 2, 3, 3, 9], rng.random((6, 2))
    result = gr.iterated_laplacian(graph, vertices, values, power=power, solver=solver).values
    assert_allclose(
        result, precise.iterated_laplacian(graph, vertices, values, power, 1e-3), atol=1e-5
    )


@each_solver
@pytest.mark.parametrize("faint", [1e-200, 1e-315])
def test_iterated_laplacian_with_an_outlier_near_underflow(faint, solver):
    rng, copies = np.random.default_rng(0), 100
    small = gallery.joined(gallery.irregular(20, rng, 12), gallery.path(1), rng, 2, faint)
    expected = precise.iterated_laplacian(small, [0, 1], [[-1], [1]], 1, 1e-3)
    labels = np.arange(2 * copies), np.repeat([-1, 1], copies)
    result = gr.iterated_laplacian(
        gallery.cover(small, copies, rng), *labels, power=1, solver=solver
    )
    assert_allclose(result.values, np.repeat(expected, copies), atol=1e-5)


def test_iterated_laplacian_that_gets_no_answer_at_all():
    rng = np.random.default_rng(0)
    graph = gallery.reweighted(gallery.expander(20_000, rng), rng, 6)
    with pytest.raises(gr.ConvergenceError, match="max_iter"):
        gr.iterated_laplacian(graph, [0, 800], [0, 1], power=2, max_iter=1, solver="cg")


@each_solver
@pytest.mark.parametrize("seed", range(6))
def test_poisson_on_any_components(seed, solver):
    rng = np.random.default_rng(seed)
    pieces = [gallery.irregular(n, rng) for n in (150, 40, 9)]
    graph = gallery.beside(sp.csr_array((1, 1)), *pieces)
    vertices = np.array([0, 1, 1, *rng.integers(graph.shape[0] - 9, size=8)])
    values = rng.random((len(vertices), 3))

    def solve(piece, rows, y):
        degrees = piece.sum(axis=1)[None] + 1e-300
        sources = np.eye(piece.shape[0])[rows].T @ y
        return oracles.minimise(
            oracles.laplacian(piece), sources, degrees / degrees.max(), np.zeros((1, 3))
        )

    with pytest.warns(gr.UnreachedWarning):
        result = gr.poisson(graph, vertices, values, solver=solver).values
    expected = oracles.by_component(solve, graph, vertices, values)
    assert_allclose(result, expected, atol=1e-6 * np.nanmax(np.abs(expected)))


@each_solver
def test_poisson_carries_a_faint_cluster_along(solver):
    graph = gallery.path(6, [1, 1, 1e-30, 1, 1])
    assert_allclose(gr.poisson(graph, [0, 2], [-1, 1], solver=solver).values[2:], 0.5)


@each_solver
@pytest.mark.parametrize("faint", [1e-12, 1e-30])
def test_poisson_where_a_faint_clusters_sources_cancel(faint, solver):
    problem = gallery.path(6, [1, 2, faint, 1, 3]), np.arange(6), np.tile(np.eye(3), (2, 1))
    assert_allclose(
        gr.poisson(*problem, solver=solver).values, precise.poisson(*problem), atol=1e-6
    )


def test_class_mass_normalize():
    scores = np.random.default_rng(0).random((30, 3))
    scores[4] = np.nan
    result = gr.class_mass_normalize(scores, [2, 1, 1])
    assert_allclose(np.nansum(result, axis=0), [0.5, 0.25, 0.25])
    assert_allclose(result / result[0], scores / scores[0])
    frame, prior = pd.DataFrame(scores, columns=list("abc")), pd.Series({"c": 1, "b": 1, "a": 2})
    assert_allclose(gr.class_mass_normalize(frame, prior), result)
    assert_allclose(gr.class_mass_normalize([[1, 0], [3, 0]], [1, 1]), [[0.125, 0], [0.375, 0]])


@pytest.mark.parametrize(
    ("scores", "prior", "text"),
    [
        ([0.1, 0.2], [1, 1], r"\(n, c\)"),
        ([[0.1, np.nan]], [1, 1], r"scores\[0, 1\]"),
        ([[0.1, 0.2]], [1], "each of 2"),
        ([[0.1, 0.2]], [1, -1], r"prior\[1\]"),
    ],
)
def test_bad_scores_and_priors(scores, prior, text):
    with pytest.raises(ValueError, match=text):
        gr.class_mass_normalize(scores, prior)
