"""Powers of the Laplacian on weights that span many decades."""

import functools

import gallery
import numpy as np
import precise
import pytest
from methods import assert_close_by_rows, regularize
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import graphreg as gr

pytestmark = pytest.mark.filterwarnings("ignore::graphreg.UnreachedWarning")


def test_an_answer_past_the_range_of_float64_is_an_error():
    with pytest.raises(gr.ConvergenceError, match="ill-conditioned"):
        regularize(gallery.path(4, [1e9, 1e9, 1e-305]), [0, 1], [0, 1], 0, gr.Laplacian(2), False)


@functools.cache
def wine():
    """Unscaled, so that the weights run down to 0 and one point hangs by 1e-19."""
    features, classes = load_wine(return_X_y=True)
    vertices = np.arange(0, 178, 9)
    return (
        gr.knn_graph(features, kernel="gaussian").adjacency,
        vertices,
        np.eye(3)[classes[vertices]],
    )


@pytest.mark.parametrize(
    ("gamma", "smoothness", "mean_zero"),
    [(0, gr.Laplacian(2), True), (1e-3, gr.Laplacian(4), False), (1, gr.Laplacian(8, True), True)],
)
def test_gaussian_weights_on_real_data(gamma, smoothness, mean_zero):
    problem = *wine(), gamma, smoothness, mean_zero
    expected = precise.regularize(*problem)
    for solver in ("auto", "cg"):
        assert_close_by_rows(regularize(*problem, solver=solver).values, expected)


@pytest.mark.parametrize("solver", ["auto", "cg"])
@pytest.mark.parametrize("smoothness", [gr.Laplacian(2), gr.Laplacian(2, True)], ids=repr)
def test_outliers_beside_a_bulk_too_large_to_eliminate(smoothness, solver):
    rng, copies = np.random.default_rng(7), 60
    small = gallery.expander(100, rng)
    for faint in (1e-9, 1e-20, 1e-60):
        small = gallery.joined(small, gallery.path(2), rng, 3, faint)
    vertices, values = np.arange(2), rng.random(2)
    expected = precise.regularize(small, vertices, values, 0, smoothness, False)
    graph = gallery.cover(small, copies, rng)
    labels = np.arange(2 * copies), np.repeat(values, copies)
    result = regularize(graph, *labels, 0, smoothness, False, solver=solver)
    assert result.report.solver == "cg"
    assert_close_by_rows(result.values, np.repeat(expected, copies))


@pytest.mark.parametrize("mean_zero", [True, False])
@pytest.mark.parametrize("gamma", [1e-12, 1])
def test_gamma_counts_in_full_beside_vast_weights(gamma, mean_zero):
    rng, side = np.random.default_rng(0), 1e100 * gallery.grid(100, 100)
    graph = gallery.joined(side, side, rng, 1, 1e8)
    result = regularize(graph, [0, 10_000], [0, 1], gamma, gr.Laplacian(2), mean_zero)
    # Each side is level, so only the two levels' eigenvalue counts.
    step = 0.5 / (1 + gamma * 20_000 * (2e8 / 10_000) ** 2)
    assert_allclose(result.values, np.repeat([0.5 - step, 0.5 + step], 10_000), atol=1e-6)


def without_the_wide_form(seed, gamma, smoothness, mean_zero):
    """A fit on faint clusters and its oracle. Many columns make the wide form too slow."""
    rng = np.random.default_rng(seed)
    graph, vertices, values = gallery.faint_clusters(15, rng, 60), np.arange(5), rng.random((5, 1))
    rest = gamma, smoothness, mean_zero
    found = regularize(graph, vertices, np.tile(values, 5000), *rest, max_iter=20).values
    return found[:, :1], precise.regularize(graph, vertices, values, *rest)


@pytest.mark.parametrize(("seed", "mean_zero"), [(10, True), (13, True), (7, False), (15, False)])
def test_a_fast_form_may_do_what_elimination_could_not(seed, mean_zero):
    assert_close_by_rows(*without_the_wide_form(seed, 1e-3, gr.Laplacian(1, True), mean_zero))


@pytest.mark.parametrize(("seed", "gamma", "power"), [(5, 1e-3, 1), (28, 1e-3, 1), (5, 1e200, 2)])
def test_a_fast_form_does_not_hide_its_error_behind_faint_ties(seed, gamma, power):
    with pytest.raises(gr.ConvergenceError, match="max_iter"):
        without_the_wide_form(seed, gamma, gr.Laplacian(power, True), True)


def with_an_outlier(graph, weight):
    return gallery.joined(graph, gallery.path(1), np.random.default_rng(0), 1, weight)


@pytest.mark.parametrize("weight", [2, 1e-12])
def test_a_hub_is_not_eliminated_into_a_clique(weight):
    n, smoothness = 60_000, gr.Laplacian(1, normalized=True)
    graph = gallery.beside(gallery.path(1), gallery.expander(n, np.random.default_rng(0), 1))
    graph += weight * gallery.star(n + 1)
    problem = [1, 2], [0, 1], 0, smoothness
    expected = regularize(graph, *problem).values
    assert_allclose(
        regularize(with_an_outlier(graph, 1e-9), *problem).values[:-1], expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("unit", "faint"), [(1, 1e-296), (1, 1e-320), (1e-90, 1e-310), (1e110, 1e-210)]
)
@pytest.mark.parametrize(
    "smoothness", [gr.Laplacian(1, True), gr.Laplacian(2, True), gr.Heat(2, True)], ids=repr
)
def test_an_outlier_near_underflow_on_a_large_graph(smoothness, unit, faint):
    rng, copies = np.random.default_rng(0), 200
    small = with_an_outlier(unit * gallery.expander(20, rng), faint)
    expected = precise.regularize(small, [0, 1], [0, 1], 0, smoothness, True)
    labels = np.arange(2 * copies), np.repeat([0, 1], copies)
    result = regularize(gallery.cover(small, copies, rng), *labels, 0, smoothness)
    assert_close_by_rows(result.values, np.repeat(expected, copies))


@pytest.mark.parametrize("seed", range(30))
def test_wild_weights(seed):
    rng = np.random.default_rng(seed)
    graph = gallery.irregular(50, rng, 2 + 2 * (seed % 3))
    vertices = rng.choice(graph.shape[0], 12, replace=False)
    problem = graph, vertices, rng.random(12), 0, gr.Laplacian(3 + seed % 2), False
    assert_close_by_rows(regularize(*problem, solver="cg").values, precise.regularize(*problem))


@pytest.mark.parametrize("normalized", [False, True])
def test_a_factor_of_the_square_on_weights_over_six_decades(normalized):
    rng = np.random.default_rng(0)
    small, copies = gallery.reweighted(gallery.path(12), rng, 6), 200
    graph = gallery.product(small, gallery.path(copies))
    problem = (
        rng.choice(2400, 600, replace=False),
        rng.random(600),
        1e-3,
        gr.Laplacian(2, normalized),
    )
    direct, iterated = (regularize(graph, *problem, solver=solver) for solver in ("auto", "cg"))
    assert direct.report.solver == "cholesky"
    assert_close_by_rows(direct.values, iterated.values)
