"""Multilevel CG on graphs large enough for several levels, and for several threads on each."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import gallery
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg, splu

import graphreg as gr


def ladder(rungs):
    """No vertex of the heavier rail can take enough neighbours to start an aggregate."""
    rail, across = gallery.path(rungs), sp.eye_array(rungs)
    return sp.block_array([[rail, across], [across, 2 * rail]], format="csr")


BUILDERS = {
    "points": lambda rng: gallery.points(30_000, rng, k=10),
    "grid": lambda rng: gallery.grid(200, 200),
    "contrast": lambda rng: gallery.reweighted(gallery.grid(200, 200), rng, 6),
    "near-tree": lambda rng: gallery.reweighted(
        gallery.joined(gallery.tree(40_000, rng), gallery.path(20_000), rng, links=300), rng, 3
    ),
    "hubs": lambda rng: gallery.product(gallery.star(20_000), gallery.path(3)),
    "ladder": lambda rng: ladder(20_000),
    "dense": lambda rng: gallery.reweighted(gallery.complete(700), rng, 2),
}


@functools.cache
def problem(name):
    """A graph, 17 columns of labels, and their harmonic solution from SuperLU."""
    rng = np.random.default_rng(0)
    adjacency = gallery.shuffled(BUILDERS[name](rng), rng)
    vertices = rng.choice(adjacency.shape[0], 30, replace=False)
    values = rng.random((30, 17))
    expected = np.zeros((adjacency.shape[0], 17))
    expected[vertices] = values
    free = np.setdiff1d(np.arange(adjacency.shape[0]), vertices)
    laplacian = sp.diags_array(adjacency.sum(axis=1)) - adjacency
    factor = splu(laplacian[free][:, free].tocsc(), diag_pivot_thresh=0)
    expected[free] = factor.solve((adjacency @ expected)[free])
    return adjacency, vertices, values, expected


def check_harmonic(name, columns, n_jobs):
    adjacency, vertices, values, expected = problem(name)
    solution = gr.interpolate(
        adjacency, vertices, values[:, :columns], mean_zero=False, solver="cg", n_jobs=n_jobs
    )
    np.testing.assert_allclose(solution.values, expected[:, :columns], atol=1e-6, rtol=0)
    assert solution.report.iterations <= 45


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("n_jobs", [1, 2, 16])
def test_few_iterations_reach_the_direct_solution(name, n_jobs):
    check_harmonic(name, 2, n_jobs)


def test_a_ladder_in_its_own_order_converges():
    solution = gr.interpolate(ladder(20_000), [0, 19_999], [0, 1], mean_zero=False, solver="cg")
    middle = solution.values.reshape(2, -1)[:, 100:-100]
    np.testing.assert_allclose(np.diff(middle), 1 / 20_000, rtol=1e-3)


def test_the_report_names_the_solver_of_the_unlabelled_vertices():
    vertices = np.arange(10, 10_000)
    report = gr.interpolate(gallery.grid(100, 100), vertices, vertices % 2).report
    assert report.solver == "cholesky"


@pytest.mark.parametrize("columns", [1, 3, 7, 10, 17])
def test_every_block_width(columns):
    check_harmonic("points", columns, 3)


@pytest.mark.parametrize("columns", [10, 17])
def test_columns_shared_between_threads(columns):
    check_harmonic("dense", columns, 2)


@pytest.mark.parametrize("isa", ["baseline", "avx2"])
def test_every_instruction_set(isa):
    script = "import test_solver as t\nfor c in 1, 2, 3, 7, 10, 16: t.check_harmonic('grid', c, 3)"
    script += f"\nassert t.gr._core.instruction_set() in ('baseline', '{isa}')"
    search_path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"GRAPHREG_SIMD": isa, "PYTHONPATH": search_path}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


@pytest.mark.parametrize("seed", range(10))
def test_chimeras_meet_their_equations(seed):
    rng = np.random.default_rng(seed)
    adjacency = gallery.irregular(40_000, rng, decades=4)
    n, k, gamma = adjacency.shape[0], int(rng.choice([5, 200, 15_000])), 10 ** rng.uniform(-6, 2)
    vertices, values = rng.choice(n, k, replace=False), rng.normal(size=k)
    solution = gr.tikhonov(adjacency, vertices, values, gamma, mean_zero=False, solver="cg")
    f, b = solution.values - values.mean(), np.zeros(n)
    b[vertices] = values - values.mean()
    left = k * gamma * (adjacency.sum(axis=1) * f - adjacency @ f)
    left[vertices] += f[vertices]
    assert np.linalg.norm(left - b) <= 1.1e-8 * np.linalg.norm(b)
    assert solution.report.iterations <= 70


@pytest.mark.parametrize("n_jobs", [1, 2, 16])
@pytest.mark.parametrize("clique", [1, 6, 150])
def test_an_expander_hides_no_cluster(clique, n_jobs):
    rng = np.random.default_rng(clique)
    n = 30_000
    expander = gallery.expander(n, rng, extra=5)
    # The clique hangs from the root of the search, so it does not make the graph look deep.
    adjacency = gallery.beside(expander, gallery.complete(clique))
    adjacency += gallery.from_pairs(n + clique, [0], [n], 0.05)
    vertices, values = rng.choice(np.arange(1, n), 20, replace=False), rng.random(20)
    f = gr.interpolate(adjacency, vertices, values, mean_zero=False, n_jobs=n_jobs).values
    free = np.setdiff1d(np.arange(n), vertices)
    system = (sp.diags_array(expander.sum(axis=1)) - expander).tocsr()[free][:, free]
    expected, failed = cg(system, expander[free][:, vertices] @ values, rtol=1e-13)
    assert not failed
    np.testing.assert_allclose(f[free], expected, atol=1e-7, rtol=0)
    np.testing.assert_allclose(f[n:], expected[0], atol=1e-7, rtol=0)


@pytest.mark.parametrize("name", ["points", "contrast", "hubs"])
@pytest.mark.parametrize("share", [0.35, 0.95])
def test_many_labels(name, share):
    adjacency, rng = problem(name)[0], np.random.default_rng(0)
    labelled = rng.random(adjacency.shape[0]) < share
    values = rng.random((labelled.sum(), 2))
    system = (sp.diags_array(adjacency.sum(axis=1)) - adjacency).tocsr()[~labelled][:, ~labelled]
    expected = splu(system.tocsc()).solve(adjacency[~labelled][:, labelled] @ values)
    solution = gr.interpolate(adjacency, labelled, values, mean_zero=False, solver="cg", n_jobs=3)
    np.testing.assert_allclose(solution.values[~labelled], expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("n_jobs", [2, 5])
def test_cold_and_warm_solves_give_the_same_bits(n_jobs):
    adjacency, vertices, values, _ = problem("points")
    graph = gr.Graph(adjacency)
    runs = [
        gr.tikhonov(given, vertices, values[:, :3], 1e-3, n_jobs=n_jobs).values
        for given in (adjacency, graph, graph)
    ]
    np.testing.assert_array_equal(runs[0], runs[1])
    np.testing.assert_array_equal(runs[0], runs[2])


def test_the_numbering_does_not_depend_on_the_threads_that_found_it():
    rng = np.random.default_rng(0)
    pieces = gallery.expander(30_000, rng), gallery.path(5), gallery.expander(20_000, rng)
    adjacency = gallery.shuffled(gallery.beside(*pieces), rng)
    components = connected_components(adjacency)[1]
    vertices = np.flatnonzero((components == components[0]) | (rng.random(len(components)) < 0.9))
    values = rng.random(len(vertices))
    graphs = [gr.Graph(adjacency, n_jobs=n_jobs) for n_jobs in (1, 2, 11)]
    runs = [gr.tikhonov(graph, vertices, values, 1, n_jobs=1).values for graph in graphs]
    for graph, run in zip(graphs, runs, strict=True):
        np.testing.assert_array_equal(graph.components, components)
        np.testing.assert_array_equal(run, runs[0])
