"""How the solver's cost follows threads and size, and what a second solve saves."""

import multiprocessing
import re
import timeit
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import workloads
from solver_cases import CASES, Case, Problem

import graphreg as gr

LARGE = ["points-2d-1m", "points-3d-1m", "contrast-2d-1m", "power-law-1m"]
SIZES = [10**3, 10**4, 10**5, 10**6, 10**7]


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("name", LARGE)
def test_threads(name, n_jobs, measure):
    problem, workload = Problem(CASES[name]), f"threads/{name}"
    wanted = {"relative_to": (workload, "graphreg-1"), "at_most": 1 / 1.7} if n_jobs == 2 else {}
    solution = measure(
        workload, f"graphreg-{n_jobs}", lambda: problem.solve(n_jobs=n_jobs), rounds=5, **wanted
    )
    assert solution.report.residual <= 1e-8


def streaming_bandwidth(threads):
    """Bytes a second that can be read from arrays much larger than the caches."""
    arrays = [np.ones(1 << 26, np.int64) for _ in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        seconds = min(timeit.repeat(lambda: list(pool.map(np.max, arrays)), number=1))
    return threads * arrays[0].nbytes / seconds


def test_second_solve(measure, benchmark):
    problem = Problem(CASES["points-3d-1m"])
    graph = gr.Graph(problem.matrix)
    problem.solve(graph, n_jobs=2)
    problem.vertices = np.random.default_rng(1).choice(graph.n_vertices, 100, replace=False)
    solution = measure(
        "second-solve/points-3d-1m",
        "graphreg",
        lambda: problem.solve(graph, n_jobs=2),
        rounds=3,
        relative_to=("threads/points-3d-1m", "graphreg-2"),
    )
    assert solution.report.residual <= 1e-8
    # An iteration streams the finest level's 8-byte entries three times; the rest is not counted.
    streamed = 3 * 8 * problem.matrix.nnz * solution.report.iterations
    benchmark.extra_info["note"] = (
        f"{streamed / benchmark.stats['min'] / 1e9:.0f} GB/s "
        f"of {streaming_bandwidth(2) / 1e9:.0f} GB/s"
    )


def peak_memory():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def memory_from_points_to_solution(n):
    """What the points, their graph and one solve add to a fresh process at its peak (on Linux)."""
    before = peak_memory()
    points = np.random.default_rng(0).random((n, 3))
    gr.interpolate(gr.knn_graph(points, 10), np.arange(100), points[:100, 0])
    return peak_memory() - before


@pytest.mark.parametrize("n", SIZES)
def test_size(n, measure):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        memory = fresh.submit(memory_from_points_to_solution, n).result()
    problem = Problem(Case(workloads.point_cloud, (n, 3)))
    solution = measure(
        f"size/points-3d-{n}",
        "graphreg",
        problem.solve,
        rounds=3,
        relative_to=(f"size/points-3d-{n // 10}", "graphreg"),
        at_most=13,
        edges=problem.matrix.nnz // 2,
        memory=memory,
        note=f"{memory / 1e6:.0f} MB",
    )
    assert solution.report.residual <= 1e-8
