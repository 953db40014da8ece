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
from gallery import cloud
from methods import assert_close_by_rows, regularize
from numpy.testing import assert_allclose

import graphreg as gr

pytestmark = pytest.mark.filterwarnings("ignore::graphreg.UnreachedWarning")

SMOOTHNESS = [
    *(gr.Laplacian(power) for power in (2, 3, 8, 32)),
    *(gr.Laplacian(power, normalized=True) for power in (1, 2, 4, 16, 64)),
    *(gr.Heat(0.5), gr.Heat(20), gr.Heat(8, normalized=True)),
]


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
    solver = "cg" if labels > 100 else "auto"  # which would factorise
    result = regularize(graph, vertices, values, gamma, smoothness, solver=solver)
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


@pytest.mark.parametrize(("power", "gamma"), [(2, 0), (2, 1e-3), (3, 1e-3)])
def test_many_labels_on_a_flat_graph_get_a_factor(power, gamma):
    rng, smoothness = np.random.default_rng(2), gr.Laplacian(power)
    vertices, values = rng.choice(3000, 700, replace=False), rng.random(700)
    result = regularize(gallery.grid(50, 60), vertices, values, gamma, smoothness)
    assert result.report.solver == "cholesky"
    assert_allclose(
        result.values, on_a_lattice((60, 50), vertices, values, gamma, smoothness), atol=1e-6
    )
