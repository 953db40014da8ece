import multiprocessing
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import gallery
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphreg as gr

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="no fork and no timer signals")

SIDE = 200
VERTICES = np.arange(0, SIDE**2, 1001)


@pytest.fixture(scope="module")
def matrix():
    return gallery.reweighted(gallery.grid(SIDE, SIDE), np.random.default_rng(0), 2)


def solve(graph, seed=0, columns=3, **options):
    values = np.random.default_rng(seed).random((len(VERTICES), columns))
    return gr.tikhonov(graph, VERTICES, values, 1e-3, solver="cg", **options).values


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_the_same_call_gives_the_same_bits(matrix, n_jobs):
    graph = gr.Graph(matrix)
    cold, warm = solve(graph, n_jobs=n_jobs), solve(graph, n_jobs=n_jobs)
    assert_array_equal(cold, warm)
    assert_array_equal(cold, solve(matrix, n_jobs=n_jobs))
    assert_allclose(cold, solve(graph, n_jobs=1), atol=1e-6)


def test_threads_share_a_graph(matrix):
    graph = gr.Graph(matrix)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda seed: solve(graph, seed), range(6)))
    for seed, result in enumerate(results):
        assert_array_equal(result, solve(matrix, seed))


@needs_posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_solve(matrix):
    expected = solve(matrix, n_jobs=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(solve, [matrix], {"n_jobs": 2}).get(60), expected)


@needs_posix
def test_ctrl_c_stops_a_solve_and_leaves_the_graph_usable(matrix):
    graph, reported = gr.Graph(matrix), {}
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        # A built-in callback runs no bytecode, so only the core can notice the signal.
        with pytest.raises(KeyboardInterrupt):
            solve(graph, columns=3000, progress=reported.__setitem__)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert max(reported.values(), default=0) < 0.8
    assert_array_equal(solve(graph), solve(matrix))


def test_progress_ends_at_one(matrix, capsys):
    seen = []
    solve(matrix, progress=lambda stage, fraction: seen.append(fraction))
    assert seen[-1] == 1
    assert all(0 <= fraction <= 1 for fraction in seen)
    solve(matrix, progress=True)
    assert "100%" in capsys.readouterr().err


def test_an_answer_that_cannot_fit_is_refused():
    graph = gr.Graph.from_edges([(0, 1)], n_vertices=2_000_000)
    with pytest.raises(MemoryError, match="GB"):
        gr.interpolate(graph, [0, 1], np.ones((2, 2_000_000)))
