import pickle
import warnings

import gallery
import methods
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import graphreg as gr

each_solver = pytest.mark.parametrize("solver", ["auto", "cholesky", "cg"])


def regularize(graph, vertices, values, gamma, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gr.UnreachedWarning)
        return methods.regularize(graph, vertices, values, gamma, **options).values


def harmonic(graph, vertices, values, solver):
    return regularize(graph, vertices, values, 0, mean_zero=False, solver=solver)


def ends(n):
    return [0, n - 1], [0, 1]


@each_solver
@pytest.mark.parametrize("mean_zero", [True, False])
@pytest.mark.parametrize("gamma", [0, 1e-6, 0.1, 50])
@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_dense_kkt(seed, gamma, mean_zero, solver):
    rng = np.random.default_rng(seed)
    pieces = [gallery.irregular(int(n), rng) for n in rng.integers(3, 200, 1 + seed % 3)]
    graph = gallery.shuffled(gallery.beside(*pieces), rng)
    n = graph.shape[0]
    vertices = rng.choice(n, rng.integers(2, n // (1 + seed % 4) + 2) - 1, replace=gamma > 0)
    values = rng.random((len(vertices), [1, 2, 3, 7, 11, 16, 17, 40][seed]))
    result = regularize(graph, vertices, values, gamma, mean_zero=mean_zero, solver=solver)
    assert_allclose(result, oracles.kkt(graph, vertices, values, gamma, mean_zero), atol=1e-6)


@each_solver
@pytest.mark.parametrize("seed", range(40))
def test_very_uneven_weights(seed, solver):
    rng = np.random.default_rng(seed)
    make = gallery.faint_clusters if seed % 2 else gallery.irregular
    graph = make(int(rng.integers(20, 200)), rng, [12, 30, 30, 200, 30][seed % 5])
    vertices, values = rng.choice(graph.shape[0], 4, replace=False), rng.random((4, 2))
    gamma, mean_zero = rng.choice([0, 1e-3]), bool(rng.integers(2))
    result = regularize(graph, vertices, values, gamma, mean_zero=mean_zero, solver=solver)
    expected = oracles.subtraction_free(graph, vertices, values, gamma, mean_zero)
    assert_allclose(result, expected, atol=1e-6)


@each_solver
def test_the_worked_example_on_a_path(solver):
    graph = gr.Graph.from_edges([(0, 2), (2, 1), (1, 3), (3, 4)])
    result = gr.interpolate(graph, [0, 1], [1, -1], solver=solver).values
    assert_allclose(result, [1, -1, 2 / 11, -3 / 11, 1 / 11], atol=1e-8)


@each_solver
@pytest.mark.parametrize("mean_zero", [True, False])
def test_tikhonov_tends_to_interpolation(mean_zero, solver):
    rng = np.random.default_rng(1)
    problem = gallery.irregular(150, rng), np.arange(10), rng.random(10)
    limit = regularize(*problem, 0, mean_zero=mean_zero, solver=solver)
    for gamma in (1e-3, 1e-6, 1e-9, 1e-30, 1e-300):
        near = regularize(*problem, gamma, mean_zero=mean_zero, solver=solver)
        assert np.abs(near - limit).max() < 1000 * gamma + 1e-7


@each_solver
@pytest.mark.parametrize("gamma", [1e12, 1e300])
def test_a_huge_gamma_gives_the_mean(gamma, solver):
    assert_allclose(regularize(gallery.grid(9, 9), [0, 80], [1, 4], gamma, solver=solver), 2.5)


@each_solver
@pytest.mark.parametrize("n", [2, 200, 40_000])
def test_paths(n, solver):
    assert_allclose(harmonic(gallery.path(n), *ends(n), solver), np.linspace(0, 1, n), atol=1e-7)


@each_solver
def test_closed_forms(solver):
    assert harmonic(gallery.path(3, [1, 100]), *ends(3), solver)[1] == pytest.approx(100 / 101)
    faint_ends = gallery.path(5, [1e-30, 1, 1, 3e-30])
    assert_allclose(harmonic(faint_ends, *ends(5), solver)[1:4], 0.75)
    leaves = np.eye(2)[[0] * 6 + [1] * 2]
    assert_allclose(harmonic(gallery.star(9), range(1, 9), leaves, solver)[0], [0.75, 0.25])
    assert_allclose(harmonic(gallery.star(201), [1, 2], [0, 1], solver)[3:], 0.5)


@each_solver
def test_unlabelled_components_spoil_nothing(solver):
    graph = gallery.beside(gallery.path(6), gallery.path(3), sp.csr_array((2, 2)))
    with pytest.warns(gr.UnreachedWarning, match="4 of 11") as caught:
        result = gr.interpolate(graph, [0, 5, 10], [0, 1, 7], mean_zero=False, solver=solver)
    assert [warning.filename for warning in caught] == [__file__]
    assert_allclose(result.values, [*np.linspace(0, 1, 6), *[np.nan] * 4, 7], atol=1e-8)
    assert_array_equal(result.reached, ~np.isnan(result.values))


def test_a_hundred_thousand_components():
    count = 100_000
    graph = sp.kron(sp.eye_array(count), gallery.path(3))
    labelled = np.tile([True, False, True], count)
    result = harmonic(graph, labelled, np.arange(2 * count), "auto")
    assert_allclose(result[1::3], 2 * np.arange(count) + 0.5)


@each_solver
@pytest.mark.parametrize("gamma", [0, 0.01])
@pytest.mark.parametrize("unit", [1e-200, 1e-10, 1e10, 1e200])
def test_units_do_not_matter(unit, gamma, solver):
    rng = np.random.default_rng(2)
    graph, vertices, values = gallery.irregular(300, rng), np.arange(9), rng.random(9)
    expected = regularize(graph, vertices, values, gamma, solver=solver)
    rescaled = regularize(graph * unit, vertices, values * unit, gamma / unit, solver=solver)
    shifted = regularize(graph, vertices, values + 1e6, gamma, solver=solver)
    assert_allclose(rescaled / unit, expected, atol=1e-7)
    assert_allclose(shifted - 1e6, expected, atol=1e-7)


@each_solver
def test_columns_do_not_disturb_each_other(solver):
    values = np.array([[0, 0, 0], [0, 1e-12, 1e12]])
    result = harmonic(gallery.path(50), [0, 49], values, solver)
    assert_array_equal(result[:, 0], 0)
    assert_allclose(result[:, 1:], np.outer(np.linspace(0, 1, 50), values[1, 1:]), rtol=1e-6)


@each_solver
def test_interpolation_keeps_its_labels_and_counts_repeats_once(solver):
    graph, values = gallery.grid(6, 7), np.random.default_rng(3).random(42)
    assert_array_equal(regularize(graph, range(42), values, 0, solver=solver), values)
    once = regularize(graph, [0, 9], [0.1, 0.7], 0, solver=solver)
    assert_array_equal(once[[0, 9]], [0.1, 0.7])
    assert_allclose(regularize(graph, [9, 0, 9], [0.7, 0.1, 0.7], 0, solver=solver), once)


@pytest.mark.parametrize("mean_zero", [True, False])
@pytest.mark.parametrize("seed", range(8))
@each_solver
def test_very_uneven_weights_with_half_the_vertices_labelled(seed, mean_zero, solver):
    rng = np.random.default_rng(seed)
    cluster = gallery.faint_clusters(40, rng, 30)
    adjacency = gallery.joined(gallery.chimera(80, rng), cluster, rng, 3, 1e-20)
    vertices = np.arange(adjacency.shape[0] - cluster.shape[0])
    values = rng.random((len(vertices), 2))
    solution = gr.interpolate(adjacency, vertices, values, mean_zero=mean_zero, solver=solver)
    expected = oracles.subtraction_free(adjacency, vertices, values, 0, mean_zero)
    assert_allclose(solution.values, expected, atol=1e-6)


@pytest.mark.parametrize("mean_zero", [True, False])
@pytest.mark.parametrize("gamma", [0, 0.01])
@pytest.mark.parametrize("classes", [2, 3, 4, 5, 8, 9])
@pytest.mark.parametrize("kind", ["one-hot", "shares", "nearly", "empty class"])
@each_solver
def test_columns_with_a_constant_sum(kind, classes, gamma, mean_zero, solver):
    rng = np.random.default_rng(classes)
    adjacency, vertices = gallery.grid(12, 15), rng.choice(180, 25, replace=False)
    values = np.eye(classes)[rng.integers(kind == "empty class", classes, 25)]
    if kind == "shares":
        values = 1e3 * rng.dirichlet(np.ones(classes), 25)
    values[-1, -1] += 1e-4 * (kind == "nearly")
    found = regularize(adjacency, vertices, values, gamma, mean_zero=mean_zero, solver=solver)
    expected = oracles.kkt(adjacency, vertices, values, gamma, mean_zero)
    assert_allclose(found, expected, atol=3e-7 * values.max(), rtol=0)


@pytest.mark.parametrize("classes", [2, 3, 5, 9])
def test_the_reported_residual_covers_every_class(classes):
    rng = np.random.default_rng(classes)
    adjacency, vertices = gallery.grid(40, 40), rng.choice(1600, 50, replace=False)
    values = np.eye(classes)[rng.integers(0, classes, 50)]
    solution = gr.interpolate(adjacency, vertices, values, mean_zero=False, tol=1e-5, solver="cg")
    rows = np.delete(oracles.laplacian(adjacency), vertices, axis=0)
    pulls = rows[:, vertices] @ (values - values.mean(axis=0))
    residuals = np.linalg.norm(rows @ solution.values, axis=0) / np.linalg.norm(pulls, axis=0)
    assert solution.report.residual == pytest.approx(residuals.max(), rel=1e-4)
    assert residuals.max() <= 1e-5


def test_the_report():
    graph = gallery.grid(60, 60)
    report = gr.interpolate(graph, *ends(3600), solver="cg", tol=1e-10).report
    assert report.solver == "cg"
    assert report.iterations > 0
    assert 0 < report.residual <= 1e-10
    assert report.seconds > 0
    assert gr.interpolate(graph, *ends(3600), solver="cholesky").report.solver == "cholesky"


def test_failing_to_converge_carries_the_last_iterate():
    graph = gallery.grid(60, 60)
    with pytest.raises(gr.ConvergenceError, match="max_iter") as caught:
        gr.interpolate(graph, *ends(3600), solver="cg", max_iter=2)
    last = pickle.loads(pickle.dumps(caught.value)).solution
    assert last.report.residual > 1e-8
    assert_allclose(last.values, gr.interpolate(graph, *ends(3600)).values, atol=0.3)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"gamma": 0}, ValueError),
        ({"gamma": -1}, ValueError),
        ({"gamma": np.nan}, ValueError),
        ({"gamma": "1"}, TypeError),
        ({"tol": 0}, ValueError),
        ({"tol": 2}, ValueError),
        ({"max_iter": 0}, ValueError),
        ({"max_iter": 1.5}, TypeError),
        ({"solver": "lu"}, ValueError),
        ({"n_jobs": 0}, ValueError),
        ({"mean_zero": "no"}, TypeError),
        ({"progress": "yes"}, TypeError),
        ({"smoothness": "L"}, TypeError),
    ],
)
def test_a_bad_option_is_named(options, error):
    with pytest.raises(error, match=next(iter(options))):
        gr.tikhonov(gallery.path(3), *ends(3), **({"gamma": 1} | options))
