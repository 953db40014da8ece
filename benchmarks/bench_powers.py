"""Powers of the Laplacian, the heat kernel and eigenpairs: from a SciPy matrix, cold."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import workloads
from scipy.sparse.linalg import eigsh
from solver_cases import CASES, Problem

import graphreg as gr

SMOOTHNESS = {
    **{f"L^{power}": gr.Laplacian(power) for power in (3, 4, 8, 16, 32)},
    **{f"normalized^{power}": gr.Laplacian(power, True) for power in (2, 4, 8, 16, 32)},
    **{f"heat-{t}": gr.Heat(t) for t in (1, 10, 100)},
    "normalized-heat-100": gr.Heat(100, normalized=True),
}
AGAINST_FIRST_POWER = {"relative_to": ("powers/mnist/L", "graphreg"), "at_most": 30}


@pytest.fixture(scope="module")
def problem(data_folder):
    return Problem(CASES["mnist"], data_folder)


def relative_gradient(matrix, vertices, f):
    """L^2 f on the unlabelled vertices, where it should vanish, against the labelled ones."""
    laplacian = sp.csgraph.laplacian(matrix).tocsr()
    gradient = laplacian @ (laplacian @ f)
    return np.linalg.norm(np.delete(gradient, vertices, axis=0)) / np.linalg.norm(gradient)


def test_first_power(problem, measure):
    assert measure("powers/mnist/L", "graphreg", problem.solve, rounds=5).report.residual <= 1e-8


def test_square(problem, measure):
    solution = measure(
        "powers/mnist/L^2",
        "graphreg",
        lambda: problem.solve(smoothness=gr.Laplacian(2)),
        rounds=3,
        target=30,
        **AGAINST_FIRST_POWER,
    )
    assert relative_gradient(problem.matrix, problem.vertices, solution.values) <= 1e-6


def test_peer_square(problem, measure):
    from graphlearning.ssl import laplace

    model, classes = laplace(sp.csr_matrix(problem.matrix), order=2), problem.values.argmax(axis=1)
    scores = measure(
        "powers/mnist/L^2", "graphlearning", lambda: model.fit(problem.vertices, classes)
    )
    ours = problem.solve(smoothness=gr.Laplacian(2)).values
    assert np.abs(scores - scores[problem.vertices].mean(axis=0) - ours).max() <= 1e-3


@pytest.mark.parametrize("name", SMOOTHNESS)
def test_cost(problem, name, measure):
    solution = measure(
        f"powers/mnist/{name}",
        "graphreg",
        lambda: problem.solve(smoothness=SMOOTHNESS[name]),
        rounds=2,
        **AGAINST_FIRST_POWER,
    )
    assert np.isfinite(solution.values).all()


def check_eigenpairs(matrix, values, vectors):
    assert np.abs(vectors.T @ vectors - np.eye(100)).max() <= 1e-8
    residuals = sp.csgraph.laplacian(matrix) @ vectors - vectors * values
    assert np.linalg.norm(residuals, axis=0).max() <= 1e-7


def test_eigenpairs(problem, measure):
    found = measure(
        "eigenpairs/mnist",
        "graphreg",
        lambda: gr.Graph(problem.matrix).eigenpairs(100),
        rounds=3,
        target=5,
    )
    check_eigenpairs(problem.matrix, *found)


def test_peer_eigenpairs(problem, measure):
    laplacian = sp.csgraph.laplacian(problem.matrix).tocsr()
    found = measure(
        "eigenpairs/mnist", "eigsh", lambda: eigsh(laplacian, 100, which="SA", tol=1e-8)
    )
    check_eigenpairs(problem.matrix, *found)


def square_on_a_million_points(labels):
    matrix, rng = workloads.point_cloud(10**6, 2), np.random.default_rng(0)
    vertices = rng.choice(10**6, labels, replace=False)
    solution = gr.interpolate(
        matrix, vertices, rng.random(labels), smoothness=gr.Laplacian(2), mean_zero=False
    )
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return gigabytes, relative_gradient(matrix, vertices, solution.values)


@pytest.mark.parametrize("labels", [100, 10_000])
def test_a_million_points(labels, measure, benchmark):
    """In a process of its own, for the sake of the peak memory. The time includes starting it."""
    workloads.point_cloud(10**6, 2)
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        gigabytes, gradient = measure(
            f"powers/points-2d-1m/{labels}-labels",
            "graphreg",
            lambda: pool.submit(square_on_a_million_points, labels).result(),
        )
    benchmark.extra_info["gigabytes"] = gigabytes
    assert gigabytes < 3
    assert gradient <= 1e-4
