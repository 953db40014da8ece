"""Every S, in both algorithms. solver="cg" takes the way that large graphs do."""

import functools
import re

import gallery
import numpy as np
import oracles
import precise
import pytest
import scipy.fft
import scipy.sparse as sp
from methods import assert_close_by_rows
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import graphreg as gr

pytestmark = pytest.mark.filterwarnings("ignore::graphreg.UnreachedWarning")

SMOOTHNESS = [
    *(gr.Laplacian(power) for power in (2, 3, 8, 32)),
    *(gr.Laplacian(power, normalized=True) for power in (1, 2, 4, 16, 64)),
    *(gr.Heat(0.5), gr.Heat(20), gr.Heat(8, normalized=True)),
]


def regularize(graph, vertices, values, gamma, smoothness, mean_zero=True, **options):
    options |= {"smoothness": smoothness, "mean_zero": mean_zero}
    if gamma == 0:
        return gr.interpolate(graph, vertices, values, **options)
    return gr.tikhonov(graph, vertices, values, gamma, **options)


@functools.cache
def cloud(n, seed=0):
    points = np.random.default_rng(seed).random((n, 5))
    return gr.knn_graph(points, 8, kernel="gaussian", bandwidth=0.5).adjacency / 4


@pytest.mark.parametrize(("gamma", "mean_zero"), [(0, True), (0, False), (1e-3, True), (2, False)])
@pytest.mark.parametrize("smoothness", SMOOTHNESS, ids=repr)
def test_agrees_with_extended_precision(smoothness, gamma, mean_zero):
    rng = np.random.default_rng(0)
    pieces = gallery.beside(cloud(50), cloud(12), sp.csr_array((1, 1)), gallery.path(3))
    vertices = np.array([*range(5), 50, 51, 62] + [0, 0, 50] * (gamma > 0))
    problem = pieces, vertices, rng.random((len(vertices), 3)), gamma, smoothness, mean_zero
    expected = precise.regularize(*problem)
    for solver in ("auto", "cg", "cholesky"):
        assert_allclose(regularize(*problem, solver=solver).values, expected, atol=1e-5)


@pytest.mark.parametrize("gamma", [0, 1e-2])
@pytest.mark.parametrize("labels", [45, 60])
@pytest.mark.parametrize("smoothness", [*SMOOTHNESS[:3], *SMOOTHNESS[4:7], gr.Heat(1)], ids=repr)
def test_most_vertices_labelled(smoothness, labels, gamma):
    rng = np.random.default_rng(1)
    vertices = rng.choice(60, labels, replace=gamma > 0)
    problem = cloud(60), vertices, rng.random((labels, 20)), gamma, smoothness
    expected = precise.regularize(*problem, True)
    for solver in ("auto", "cg"):
        assert_allclose(regularize(*problem, solver=solver).values, expected, atol=1e-5)


def on_a_lattice(shape, vertices, values, gamma, smoothness):
    """The kernel form, from a lattice's cosine eigenvectors in long double."""
    waves = [
        4 * np.sin(np.arange(side) * np.arccos(np.longdouble(0)) / side) ** 2 for side in shape
    ]
    eigenvalues = functools.reduce(np.add.outer, waves).ravel()[1:]
    if isinstance(smoothness, gr.Heat):
        kernel = np.exp(-smoothness.t * eigenvalues)
    else:
        kernel = eigenvalues**-smoothness.power
    kernel = np.concatenate([[0], kernel]).reshape(shape)
    columns = []
    for vertex in vertices:
        unit = (np.arange(kernel.size) == vertex).astype(np.longdouble).reshape(shape)
        columns.append(scipy.fft.idctn(kernel * scipy.fft.dctn(unit)).ravel())
    columns = np.transpose(columns)
    system = columns[vertices] + len(vertices) * gamma * np.eye(len(vertices))
    weights = np.zeros(len(vertices), np.longdouble)
    for _ in range(8):
        left = values - values.mean() - system @ weights
        weights += np.linalg.solve(system.astype(float), left.astype(float))
    return (values.mean() + columns @ weights).astype(float)


@pytest.mark.parametrize(
    ("shape", "labels", "smoothness"),
    [
        *(((110, 90), 20, gr.Laplacian(power)) for power in (2, 3, 5)),
        *(((23, 21, 19), 20, gr.Laplacian(power)) for power in (2, 6, 10)),
        ((110, 90), 600, gr.Laplacian(2)),
        ((110, 90), 20, gr.Heat(300)),
        ((23, 21, 19), 20, gr.Heat(5)),
        ((9000,), 3, gr.Heat(1e6)),
    ],
    ids=repr,
)
@pytest.mark.parametrize("gamma", [0, 1e-3])
def test_graphs_too_large_for_dense_methods(shape, labels, smoothness, gamma):
    if smoothness == gr.Laplacian(10) and np.finfo(np.longdouble).nmant == 52:
        pytest.skip("the oracle needs a long double that is longer than a double")
    rng = np.random.default_rng(2)
    graph = functools.reduce(gallery.product, map(gallery.path, reversed(shape)))
    vertices, values = rng.choice(graph.shape[0], labels, replace=False), rng.random(labels)
    result = regularize(graph, vertices, values, gamma, smoothness)
    assert result.report.solver == "cg"
    expected = on_a_lattice(shape, vertices, values, gamma, smoothness)
    assert_allclose(result.values, expected, atol=1e-5)


@pytest.mark.parametrize("power", [2, 4, 16])
def test_ten_thousand_labels(power):
    rng = np.random.default_rng(3)
    graph, gamma = gallery.grid(120, 110) / 4, 1e-2
    vertices, values = rng.choice(13_200, 10_000, replace=False), rng.random(10_000)
    s = (
        gr.Laplacian(power).matrix(graph)
        if power < 16
        else sp.linalg.matrix_power(sp.csgraph.laplacian(graph), power)
    )
    f = regularize(graph, vertices, values, gamma, gr.Laplacian(power), False).values
    gradient = 10_000 * gamma * (s @ (f - values.mean()))
    gradient[vertices] += f[vertices] - values
    assert np.abs(gradient).max() < 1e-5


@pytest.mark.parametrize("unit", [1e-30, 1e30])
@pytest.mark.parametrize("solver", ["auto", "cg"])
def test_units_do_not_matter_at_any_power(unit, solver):
    problem = np.arange(6), np.arange(6.0), 0, gr.Laplacian(32)
    expected = regularize(cloud(300), *problem).values
    assert_allclose(
        regularize(cloud(300) * unit, *problem, solver=solver).values, expected, atol=1e-5
    )


@pytest.mark.parametrize("solver", ["auto", "cg"])
def test_what_float64_cannot_do_is_done_in_wider_numbers(solver):
    problem = gallery.path(60), range(20), np.arange(20) % 2, 0, gr.Laplacian(32), True
    assert_close_by_rows(regularize(*problem, solver=solver).values, precise.regularize(*problem))


@pytest.mark.parametrize("solver", ["auto", "cg"])
def test_what_would_take_too_long_in_them_is_an_error(solver):
    with pytest.raises(gr.ConvergenceError, match="ill-conditioned"):
        regularize(gallery.path(300), range(30), np.arange(30) % 2, 0, gr.Heat(1e5), solver=solver)


def by_kernel_form(graph, vertices, values, gamma, smoothness, **options):
    return gr.KernelForm(graph, vertices, values, **options).solve(gamma, smoothness=smoothness)


class StartedError(Exception):
    pass


def stop_at_the_start(stage, _):
    if stage in ("eigenvectors", "kernel", "solving"):
        raise StartedError


@pytest.mark.parametrize("fit", [regularize, by_kernel_form])
def test_a_fit_that_would_take_an_hour_is_refused_until_max_iter_allows_it(fit):
    rng = np.random.default_rng(8)
    graph, vertices = gallery.grid(200, 200), rng.choice(40_000, 4000, replace=False)
    problem = graph, vertices, rng.random(4000), 0, gr.Laplacian(16)
    with pytest.raises(gr.ConvergenceError, match=r"predicted to take about \d+ minutes") as caught:
        fit(*problem, progress=stop_at_the_start)
    enough = int(re.search(r"max_iter=(\w+)", str(caught.value))[1])
    with pytest.raises(StartedError):
        fit(*problem, progress=stop_at_the_start, max_iter=enough)


def test_a_small_max_iter_does_not_shorten_the_time_limit():
    rng = np.random.default_rng(8)
    graph, vertices = gallery.grid(100, 100), rng.choice(10_000, 1000, replace=False)
    problem = graph, vertices, rng.random(1000), 0, gr.Laplacian(16)
    with pytest.raises(StartedError):
        regularize(*problem, progress=stop_at_the_start, max_iter=50)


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


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("power", [1, 2, 5])
def test_assembled_powers(power, normalized):
    rng = np.random.default_rng(5)
    graph = gallery.beside(gallery.irregular(120, rng), sp.csr_array((1, 1)), gallery.path(30))
    graph = gallery.shuffled(graph, rng)
    dense = sp.csgraph.laplacian(graph.toarray(), normed=normalized)
    matrix = gr.Laplacian(power, normalized).matrix(graph)
    assert isinstance(matrix, sp.csr_array)
    assert matrix.has_canonical_format
    assert_allclose(matrix.toarray(), np.linalg.matrix_power(dense, power), rtol=1e-9, atol=1e-12)


def test_a_fill_in_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="entries"):
        gr.Laplacian(8).matrix(gallery.star(1_000_000))


@pytest.mark.parametrize(
    ("make", "argument", "error"),
    [
        *((gr.Laplacian, power, ValueError) for power in (0, -1, 65)),
        (gr.Laplacian, 1.5, TypeError),
        *((gr.Heat, time, ValueError) for time in (0, -1, np.inf)),
    ],
)
def test_bad_parameters(make, argument, error):
    with pytest.raises(error, match="must be"):
        make(argument)


@pytest.mark.parametrize("seed", range(30))
def test_wild_weights(seed):
    rng = np.random.default_rng(seed)
    graph = gallery.irregular(50, rng, 2 + 2 * (seed % 3))
    vertices = rng.choice(graph.shape[0], 12, replace=False)
    problem = graph, vertices, rng.random(12), 0, gr.Laplacian(3 + seed % 2), False
    assert_close_by_rows(regularize(*problem, solver="cg").values, precise.regularize(*problem))


def test_a_crowded_spectrum():
    rng, n = np.random.default_rng(6), 1500
    newcomers = np.repeat(np.arange(1, n), 3)
    graph = gallery.from_pairs(n, newcomers, newcomers * rng.random(len(newcomers)) ** 4)
    vertices, values = rng.choice(n, 100, replace=False), rng.random(100)
    inverse = np.linalg.inv(oracles.laplacian(graph) + 1 / n) - 1 / n
    columns = inverse @ (inverse @ (inverse @ inverse[:, vertices]))
    expected = values.mean() + columns @ np.linalg.solve(columns[vertices], values - values.mean())
    found = regularize(graph, vertices, values, 0, gr.Laplacian(4), solver="cg")
    assert_allclose(found.values, expected, atol=1e-5)


def test_running_out_of_iterations_is_not_blamed_on_the_problem():
    with pytest.raises(gr.ConvergenceError, match="max_iter"):
        regularize(
            gallery.grid(100, 100), [0, 800], [0, 1], 0, gr.Laplacian(2), max_iter=1, solver="cg"
        )
