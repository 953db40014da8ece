"""p-voltages from a SciPy matrix, cold, with 100 labels of 0 or 1. Peers get their set-up free."""

from functools import partial

import numpy as np
import pnorm_peers
import pytest
import workloads

import graphreg as gr

LONGEST_SECONDS = 100


def labelled(name, data_folder):
    is_mnist = name == "mnist"
    matrix = (
        workloads.mnist_graph(folder=data_folder) if is_mnist else workloads.point_cloud(10**6, 3)
    )
    vertices = np.random.default_rng(0).choice(matrix.shape[0], 100, replace=False)
    classes = workloads.load_mnist(data_folder)[1][vertices] if is_mnist else np.arange(100)
    return matrix, vertices, classes % 2.0


@pytest.fixture(scope="module", params=["mnist", "points-3d-1m"])
def case(request, data_folder):
    return request.param, labelled(request.param, data_folder)


def test_harmonic(case, measure):
    name, problem = case
    solution = measure(
        f"p-voltages/{name}/harmonic",
        "graphreg",
        lambda: gr.interpolate(*problem, mean_zero=False),
        rounds=5,
    )
    assert solution.report.residual <= 1e-8


@pytest.mark.parametrize(("p", "at_most"), [(1.4, 8), (1.1, 25)])
def test_cost(case, p, at_most, measure):
    name, problem = case
    solution = measure(
        f"p-voltages/{name}/p={p}",
        "graphreg",
        lambda: gr.p_voltages(*problem, p),
        rounds=5 if name == "mnist" else 2,
        relative_to=(f"p-voltages/{name}/harmonic", "graphreg"),
        at_most=at_most,
    )
    assert solution.report.gap <= 1e-10


@pytest.fixture(scope="module")
def race(data_folder):
    problem = labelled("mnist", data_folder)
    answer = gr.p_voltages(*problem, 1.4, tol=1e-11).values
    return problem, pnorm_peers.Objective(*problem, 1.4), answer


@pytest.mark.parametrize(("rival", "target"), [("l-bfgs-b", 60), ("newton", 5)])
def test_graphreg(race, rival, target, measure):
    """At the peers' accuracy. `test_cost` has the time at the default tolerance."""
    problem, _, answer = race
    solution = measure(
        f"p-voltages/mnist/{rival}",
        "graphreg",
        lambda: gr.p_voltages(*problem, 1.4, tol=pnorm_peers.ACCURACY),
        rounds=5,
        target=target,
    )
    assert np.abs(solution.values - answer).max() <= pnorm_peers.ACCURACY


def test_peer_lbfgs(race, measure, benchmark):
    _, objective, answer = race
    run = partial(pnorm_peers.lbfgs, objective, answer, LONGEST_SECONDS)
    if not measure("p-voltages/mnist/l-bfgs-b", "scipy", run):
        benchmark.extra_info["stopped"] = True


@pytest.mark.parametrize("linear_solver", pnorm_peers.LINEAR_SOLVERS)
def test_peer_newton(race, linear_solver, measure, benchmark):
    _, objective, answer = race
    run = partial(pnorm_peers.newton, objective, answer, LONGEST_SECONDS / 5, linear_solver)
    if not measure("p-voltages/mnist/newton", f"numpy+{linear_solver}", run):
        benchmark.extra_info["stopped"] = True
