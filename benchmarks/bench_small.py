"""Small graphs, where overhead decides: against slicing the Laplacian and solving in SciPy."""

import numpy as np
import pytest
import scipy.sparse as sp
import workloads
from scipy.sparse.linalg import cg, spsolve
from solver_cases import Case, Problem

ROUNDS = 15

CASES = {
    f"{name}-{n}": Case(build, arguments, labels=10)
    for n in (100, 1000, 10_000)
    for name, build, arguments in [
        ("points-2d", workloads.point_cloud, (n, 2)),
        ("points-8d", workloads.point_cloud, (n, 8)),
        ("grid", workloads.contrast_grid, (round(n**0.5), 2, 0)),
        ("tree", workloads.weighted_tree, (n,)),
        ("power-law", workloads.power_law, (n, 3)),
    ]
}

SCIPY_SOLVERS = {
    "scipy-spsolve": lambda A, b: spsolve(A, b, permc_spec="MMD_AT_PLUS_A"),
    "scipy-cg": lambda A, b: cg(A, b, rtol=1e-8, M=sp.diags_array(1 / A.diagonal()))[0],
}


def slice_and_solve(problem, solver):
    W = problem.matrix
    free = np.ones(W.shape[0], bool)
    free[problem.vertices] = False
    f = np.zeros(W.shape[0])
    f[problem.vertices] = problem.values[:, 0]
    laplacian = sp.diags_array(W.sum(axis=1)) - W
    f[free] = solver(laplacian[free][:, free], (W @ f)[free])
    return f


@pytest.mark.parametrize("name", CASES)
def test_graphreg(name, measure):
    problem = Problem(CASES[name])
    solution = measure(f"small/{name}", "graphreg", problem.solve, rounds=ROUNDS, target=1)
    expected = slice_and_solve(problem, SCIPY_SOLVERS["scipy-cg"])
    np.testing.assert_allclose(solution.values[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("peer", SCIPY_SOLVERS)
@pytest.mark.parametrize("name", CASES)
def test_peer(name, peer, measure):
    problem, solver = Problem(CASES[name]), SCIPY_SOLVERS[peer]
    # The factors of these fill in, and one round shows that they are far behind.
    is_hopeless = peer == "scipy-spsolve" and name in ("points-8d-10000", "power-law-10000")
    rounds = 1 if is_hopeless else ROUNDS
    f = measure(f"small/{name}", peer, lambda: slice_and_solve(problem, solver), rounds=rounds)
    np.testing.assert_allclose(f, problem.solve().values[:, 0], atol=1e-4)
