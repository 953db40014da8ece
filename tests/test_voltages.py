import math
import pickle

import decimal_newton
import gallery
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import dijkstra

import graphreg as gr

EVERY_P = [1.01, 1.1, 1.4, 2, 3, 5]
SOLVERS = ["cholesky", "cg"]


def conjugate(exponent):
    return exponent / (exponent - 1)


def some_labels(n, rng, most=8):
    """Distinct vertices, with values from 0 to 1 that are classes or real numbers."""
    k = rng.integers(2, most + 1)
    values = rng.random(k) if rng.random() < 0.5 else np.arange(k) % 2.0
    return rng.choice(n, k, replace=False), (values - values.min()) / np.ptp(values)


def energy(adjacency, values, q, weight_power):
    upper = sp.triu(adjacency).tocoo()
    return np.sum(upper.data**weight_power * np.abs(values[upper.row] - values[upper.col]) ** q)


def imbalance(adjacency, values, p):
    """How far each vertex lies from where its own currents balance, however faint they are."""
    edges, starts = adjacency.tocoo(), adjacency.indptr[:-1]
    low, high = np.full(len(values), values.min()), np.full(len(values), values.max())
    for _ in range(32):
        middle = (low + high) / 2
        slopes = edges.data * (middle[edges.row] - values[edges.col])
        slopes /= np.maximum.reduceat(np.abs(slopes), starts)[edges.row] + 1e-300
        too_high = np.add.reduceat(np.sign(slopes) * np.abs(slopes) ** (1 / (p - 1)), starts) > 0
        low, high = np.where(too_high, low, middle), np.where(too_high, middle, high)
    return np.abs(middle - values)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("p", EVERY_P)
class TestClosedForms:
    @pytest.mark.parametrize(
        "weights",
        [
            np.ones(199),
            [1, 100],
            [1e-30, 1, 1, 3e-30],
            [1, 1e-12, 1e-12, 1],
            [1e-300, 1e300, 2e-300],
        ],
    )
    def test_series(self, weights, p, solver):
        n, lengths = len(weights) + 1, np.cumsum(1 / np.array(weights, float))
        path = gallery.path(n, weights)
        solution = gr.p_voltages(path, [0, n - 1], [0, 1], p, solver=solver)
        assert_allclose(solution.values[1:], lengths / lengths[-1], atol=1e-7)
        assert_allclose(gr.p_resistance(path, 0, n - 1, p, solver=solver), lengths[-1], rtol=1e-7)

    def test_parallel(self, p, solver):
        graph = gallery.from_pairs(5, [0, 0, 2, 0, 3, 4], [1, 2, 1, 3, 4, 1], [0.5, 1, 2, 3, 3, 1])
        branches = np.array([2, 1.5, 5 / 3])
        expected = np.sum(branches ** (-1 / (p - 1))) ** (1 - p)
        assert_allclose(gr.p_resistance(graph, 0, 1, p, solver=solver), expected, rtol=1e-8)

    def test_star(self, p, solver):
        labels = [1] * 6 + [0] * 2
        solution = gr.p_voltages(gallery.star(201), range(1, 9), labels, p, solver=solver)
        odds = 3 ** (p - 1)
        assert_allclose(np.delete(solution.values, range(1, 9)), odds / (1 + odds), atol=1e-7)

    def test_a_dead_end_is_flat(self, p, solver):
        dead_end = gallery.irregular(300, np.random.default_rng(1))
        graph = gallery.beside(gallery.path(5), dead_end)
        graph += gallery.from_pairs(graph.shape[0], [1], [40])
        values = gr.p_voltages(graph, [0, 4], [0, 1], p, solver=solver).values
        assert_allclose(values[5:], 0.25, atol=1e-6)

    def test_symmetric_vertices_agree(self, p, solver):
        column = np.arange(400) % 20
        ends = np.isin(column, [0, 19])
        solution = gr.p_voltages(gallery.grid(20, 20), ends, column[ends], p, solver=solver)
        assert_allclose(solution.values, column, atol=1e-6)

    def test_a_faint_branch_is_solved_in_full(self, p, solver):
        # At p = 1.01 the long way round carries 1e-830 of the current.
        ring = gallery.path(201, 1e-6) + gallery.from_pairs(201, [0, 1], [1, 200])
        values = gr.p_voltages(ring, [0, 200], [0, 1], p, solver=solver).values
        assert_allclose(values[1:], np.linspace(values[1], 1, 200), atol=1e-6)


@pytest.mark.parametrize("p", [1.01, 1.4, 3])
def test_a_bad_guess_inside_a_faintly_tied_cluster(p):
    graph = gallery.from_pairs(6, [0, 1, 2, 2, 2], [2, 2, 3, 4, 5], [1e-60, 3e-60, 1, 1, 1])
    solution = gr.p_voltages(graph, [0, 1], [0, 1], p, initial=[0, 1, 0.5, 0, 1, 0.2])
    assert_allclose(solution.values[2:], 0.75, atol=1e-6)


def test_the_counterexample_to_the_conjecture():
    source, sink, between = 6, 4, 1
    graph = gr.Graph.from_edges([(i, (i + 1) % 6) for i in range(6)] + [(source, 0)])
    voltage = gr.p_voltages(graph, [source, sink], [1, 0], 1.5).values[between]
    assert_allclose(voltage, 3 / (4 + 5**0.5))
    assert_allclose(gr.p_resistance(graph, source, between, 1.5), 1 + 5 / 26**0.5)
    assert_allclose(gr.p_resistance(graph, between, sink, 1.5), 3 / 2**0.5)


WEIGHTINGS = {
    "unit": gallery.chimera,
    "2 decades": gallery.irregular,
    "30 decades": lambda n, rng: gallery.irregular(n, rng, 30),
    "faint clusters": lambda n, rng: gallery.faint_clusters(n, rng, 12),
}


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("q", [1.25, 1.5, 2, 3.5, 11, 20])
@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_newton_in_extended_precision(seed, q, weighting):
    rng = np.random.default_rng([seed, int(4 * q)])
    graph = WEIGHTINGS[weighting](24, rng)
    vertices, labels = some_labels(graph.shape[0], rng)
    if seed < 2:
        solution = gr.p_voltages(graph, vertices, labels, conjugate(q), solver=SOLVERS[seed % 2])
    else:
        solution = gr.p_laplace(graph, vertices, labels, q, solver=SOLVERS[seed % 2])
    power = q - 1 if seed < 2 else 1
    expected = decimal_newton.minimise(graph, vertices, solution.values, float(q), power)
    assert_allclose(solution.values, expected, atol=2e-6)
    assert solution.report.gap <= 1e-8


@pytest.mark.parametrize("q", [1.6, 3])
def test_agrees_with_scipy_from_a_cold_start(q):
    rng = np.random.default_rng(0)
    graph = gallery.reweighted(gallery.expander(20, rng), rng, 0.5)
    labels = [0, 1, 0.3]
    found = scipy.optimize.minimize(
        lambda free: energy(graph, np.r_[labels, free], q, 1),
        rng.random(17),
        jac="3-point",
        tol=1e-12,
    )
    solution = gr.p_laplace(graph, range(3), labels, q)
    assert_allclose(solution.values[3:], found.x, atol=1e-5)
    assert_allclose(solution.report.energy, found.fun, rtol=1e-8)


@pytest.mark.parametrize("p", EVERY_P)
@pytest.mark.parametrize("kind", ["neighbours", "complete", "irregular"])
def test_every_vertex_of_a_larger_graph_is_balanced(kind, p):
    rng = np.random.default_rng(2)
    if kind == "neighbours":
        graph = gr.knn_graph(rng.random((5000, 3))).adjacency
    elif kind == "complete":
        graph = gr.complete_graph(rng.normal(size=(200, 4))).adjacency
    else:
        graph = gallery.irregular(2000, rng)
    vertices, labels = some_labels(graph.shape[0], rng, 30)
    solution = gr.p_voltages(graph, vertices, labels, p)
    assert np.delete(imbalance(graph, solution.values, p), vertices).max() < 1e-6
    assert_array_equal(solution.values[vertices], labels)
    assert (solution.values.min(), solution.values.max()) == (0, 1)
    assert solution.report.residual <= 1e-8
    assert solution.report.gap <= 1e-8


@pytest.mark.parametrize("seed", range(24))
def test_both_solvers_agree_on_hard_graphs(seed):
    rng = np.random.default_rng(seed)
    graph = gallery.irregular(120, rng, [1, 6, 30][seed % 3])
    problem = (graph, *some_labels(graph.shape[0], rng), [1.01, 1.05, 5, 20])
    answers = [gr.p_voltages(*problem, solver=solver) for solver in SOLVERS]
    for first, second in zip(*answers, strict=True):
        assert_allclose(first.values, second.values, atol=5e-6)


def test_a_grid_with_weights_over_30_decades():
    graph = gallery.reweighted(gallery.grid(30, 30), np.random.default_rng(0), 30)
    vertices = np.arange(0, 900, 91)
    solution = gr.p_voltages(graph, vertices, vertices % 2, 1.4, max_iter=40)
    assert np.delete(imbalance(graph, solution.values, 1.4), vertices).max() < 2e-6


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(3)
    graph = gr.knn_graph(rng.random((1500, 3))).adjacency
    return graph, rng.choice(1500, 12, replace=False), rng.normal(size=12)


@pytest.mark.parametrize("solver", SOLVERS)
def test_p_2_is_harmonic(problem, solver):
    harmonic = gr.interpolate(*problem, mean_zero=False, tol=1e-12).values
    for method in gr.p_voltages, gr.p_laplace:
        solution = method(*problem, 2, solver=solver)
        assert_allclose(solution.values, harmonic, atol=1e-8)
        assert solution.report.solver == solver


@pytest.mark.parametrize("p", [1.01, 1.4, 5])
@pytest.mark.parametrize(
    ("weight_unit", "unit", "zero"), [(1e-10, 1e-6, 0), (1e10, 1, 1e6), (1e-280, -1e290, 0)]
)
def test_units_do_not_matter(problem, p, weight_unit, unit, zero):
    graph, vertices, labels = problem
    plain = gr.p_voltages(graph, vertices, labels, p)
    scaled = gr.p_voltages(graph * weight_unit, vertices, labels * unit + zero, p)
    assert_allclose((scaled.values - zero) / unit, plain.values, atol=1e-6)
    q = conjugate(p)
    shift = (q - 1) * math.log(weight_unit) + q * math.log(abs(unit))
    assert_allclose(scaled.report.log_energy, plain.report.log_energy + shift, atol=1e-6)


def test_columns_are_separate_problems(problem):
    graph, vertices, labels = problem
    columns = np.column_stack([labels > 0, labels <= 0, 0 * labels, labels])
    together = gr.p_voltages(graph, vertices, columns, 1.4, currents=True)
    for c, column in enumerate(columns.T):
        alone = gr.p_voltages(graph, vertices, column, 1.4, currents=True)
        assert_allclose(together.values[:, c], alone.values, atol=1e-6)
        assert_allclose(together.report.energy[c], alone.report.energy)
        assert abs(together.currents[c] - alone.currents).max() <= 1e-6 * alone.currents.max()


def test_a_path_of_exponents_keeps_its_order_and_saves_steps(problem):
    exponents = [1.3, 3, 1.2, 1.4, 1.3, 1.25]
    path = gr.p_voltages(*problem, np.array(exponents))
    alone = [gr.p_voltages(*problem, p) for p in exponents]
    assert_allclose([s.values for s in path], [s.values for s in alone], atol=2e-6)
    assert sum(s.report.iterations for s in path) < sum(s.report.iterations for s in alone)


@pytest.mark.parametrize("p", [1.02, 1.4, 5])
def test_a_guess_changes_only_the_effort(problem, p):
    cold = gr.p_voltages(*problem, p)
    assert gr.p_voltages(*problem, p, initial=cold).report.iterations <= 4
    for guess in np.random.default_rng(0).normal(size=1500) * 100, np.full(1500, np.nan):
        assert_allclose(gr.p_voltages(*problem, p, initial=guess).values, cold.values, atol=5e-6)


@pytest.mark.parametrize("p", [1.1, 1.4, 4])
@pytest.mark.parametrize("tol", [1e-1, 1e-8])
def test_the_certificate_can_be_checked_from_the_currents(problem, p, tol):
    graph, vertices, labels = problem
    solution = gr.p_voltages(*problem, p, currents=True, tol=tol)
    report, currents, q = solution.report, solution.currents, conjugate(p)
    assert_allclose(report.energy, energy(graph, solution.values, q, q - 1), rtol=1e-9)
    assert abs(currents + currents.T).max() == 0
    outflow = currents.sum(axis=1)
    assert np.abs(np.delete(outflow, vertices)).max() < 1e-12 * outflow.max()
    dissipation = np.sum(np.abs(currents.data) ** p / graph.data) / 2
    bound = (outflow[vertices] @ labels) ** q / dissipation ** (q - 1)
    assert_allclose(report.energy * (1 - report.gap), bound, rtol=1e-9)
    assert bound <= gr.p_voltages(*problem, p, tol=1e-10).report.energy * (1 + 1e-9)


def test_currents_cross_edges_whose_drops_are_too_small_to_see():
    path = gallery.path(5, [1e-30, 1, 1, 3e-30])
    currents = gr.p_voltages(path, [0, 4], [1, 0], 1.5, currents=True).currents
    assert_allclose(currents.diagonal(1), 0.75e-30**2)


def test_components_are_separate_problems():
    graph = gallery.beside(gallery.path(6), gallery.path(3), gallery.path(3), gallery.path(1))
    with pytest.warns(gr.UnreachedWarning, match="3 of 13") as caught:
        _, solution = gr.p_voltages(graph, [0, 5, 9, 11, 12], [0, 1, 4, 8, 7], [2, 1.5])
    assert [warning.filename for warning in caught] == [__file__]
    assert_allclose(solution.values, [*np.arange(6) / 5, *[np.nan] * 3, 4, 6, 8, 7], atol=1e-7)
    assert_allclose(solution.report.energy, 5 * 0.2**3 + 2 * 2**3)


def test_many_components():
    graph = sp.kron(sp.eye_array(5000), gallery.path(3, [1, 3]))
    ends = np.arange(15000) % 3 != 1
    values = gr.p_voltages(graph, ends, np.tile([0, 1], 5000), 1.2).values
    assert_allclose(values[~ends], 0.75, atol=1e-7)


def test_a_long_path():
    values = gr.p_voltages(gallery.path(40_000), [0, 39_999], [0, 1], 1.1).values
    assert_allclose(values, np.linspace(0, 1, 40_000), atol=1e-7)


def test_nothing_left_to_solve():
    everything = gr.p_laplace(gallery.path(3), range(3), [0, 2, 1], 3)
    assert everything.values.tolist() == [0, 2, 1]
    assert_allclose(everything.report.energy, 9)
    constant = gr.p_laplace(gallery.path(3), [1, 1], [0.1, 0.1], 3)
    assert constant.values.tolist() == [0.1] * 3
    assert (constant.report.energy, constant.report.gap) == (0, 0)


def test_named_vertices():
    graph = gr.Graph.from_networkx(nx.path_graph("abc"))
    solution = gr.p_voltages(graph, ["a", "c"], pd.Series({"c": 4, "a": 0}), 1.4)
    assert_allclose(pickle.loads(pickle.dumps(solution)).to_pandas()[["a", "b", "c"]], [0, 2, 4])
    assert_allclose(gr.p_resistance(graph, "a", "c", 1.4), 2)


def test_resistance_between_the_shortest_path_and_the_effective_resistance():
    graph = gallery.irregular(60, np.random.default_rng(4), 1)
    inverse = np.linalg.pinv(np.diag(graph.sum(axis=1)) - graph.toarray())
    effective = inverse[0, 0] + inverse[9, 9] - 2 * inverse[0, 9]
    assert_allclose(gr.p_resistance(graph, 0, 9, 2), effective)
    shortest = dijkstra(graph.power(-1).toarray(), indices=0)[9]
    assert 0.97 * shortest < gr.p_resistance(graph, 9, 0, 1.01) <= shortest * (1 + 1e-9)


def test_resistance_at_its_extremes():
    graph = gallery.beside(gallery.path(3), gallery.path(2))
    assert gr.p_resistance(graph, 1, 1, 1.5) == 0
    assert gr.p_resistance(graph, 0, 4, 1.5) == math.inf
    assert_allclose(gr.p_resistance(graph, 3, 4, 1.5), 1)


def test_the_same_call_gives_the_same_bits():
    graph = gr.knn_graph(np.random.default_rng(0).random((12_000, 3)))
    first, second = (gr.p_voltages(graph, range(9), range(9), 1.1, n_jobs=3) for _ in range(2))
    assert_array_equal(first.values, second.values)
    assert first.report.energy == second.report.energy


@pytest.mark.parametrize("exponent", [1.001, 2000])
def test_an_exponent_out_of_range(problem, exponent):
    with pytest.raises(ValueError, match="1001"):
        gr.p_laplace(*problem, exponent)


def test_running_out_of_steps(problem):
    with pytest.raises(gr.ConvergenceError, match="Raise max_iter") as caught:
        gr.p_voltages(*problem, 1.1, max_iter=2)
    last = caught.value.solution
    assert last.report.iterations == 2
    assert last.report.gap > 1e-3
    assert np.isfinite(last.values).all()


@pytest.mark.parametrize(
    ("options", "error", "match"),
    [
        ({"p": 1}, ValueError, "p is 1; it must be greater than 1"),
        ({"p": math.inf}, ValueError, "p must be positive and finite"),
        ({"p": 1000}, ValueError, "to 101"),
        ({"p": "1.4"}, TypeError, "p must be a number"),
        ({"p": [1.4, math.nan]}, ValueError, r"p\[1\]"),
        ({"p": []}, ValueError, "p is empty"),
        ({"initial": [0, 1]}, ValueError, r"initial must have the answer's shape, \(3,\)"),
        ({"initial": [0, math.inf, 1]}, ValueError, r"initial\[1\] is inf"),
        ({"currents": "yes"}, TypeError, "currents must be True or False"),
        ({"vertices": [0, 0]}, ValueError, "repeats 0 with different values"),
    ],
)
def test_bad_arguments(options, error, match):
    with pytest.raises(error, match=match):
        gr.p_voltages(gallery.path(3), **{"vertices": [0, 2], "values": [0, 1], "p": 2} | options)


@pytest.mark.parametrize("sink", [3, -1, "a", [1, 2], None, True])
def test_bad_sink(sink):
    with pytest.raises(ValueError, match="sink must be a vertex, a position from 0 to 2"):
        gr.p_resistance(gallery.path(3), 0, sink, 2)
