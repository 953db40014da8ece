"""Repeatability, threads, fork, interruption and memory, for every method."""

import _thread
import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import gallery
import numpy as np
import pytest
from methods import ESTIMATOR_METHODS, ROUTES
from numpy.testing import assert_array_equal

import graphreg as gr
from graphreg._execution import interruptibly

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
each_method = pytest.mark.parametrize("name", ROUTES)
each_solver = pytest.mark.parametrize("solver", ["auto", "cg"])

# GCC 12's AddressSanitizer can leave its own allocator locked in a forked child.
CAN_FORK = sys.platform != "win32" and "libasan" not in os.environ.get("LD_PRELOAD", "")

MATRIX = gallery.expander(4000, np.random.default_rng(0))
VALUES = np.random.default_rng(1).random((8, 2))


def solve(name, graph, solver, values=VALUES, **options):
    options = {"n_jobs": 2} | options
    return ROUTES[name](graph, np.arange(8), values, solver=solver, **options).values


def in_a_child(function, *arguments, start="fork" if CAN_FORK else "spawn"):
    with multiprocessing.get_context(start).Pool(1) as pool:
        return pool.apply_async(function, arguments).get(300)


def assert_same_bits_everywhere(call):
    """From the matrix, from two threads on one `Graph`, and in a child process."""
    expected, graph = call(MATRIX), gr.Graph(MATRIX)
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(call, [graph, graph]):
            assert_array_equal(result, expected)
    assert_array_equal(in_a_child(call, MATRIX), expected)


@each_method
@each_solver
def test_cold_warm_threaded_and_forked_calls_give_the_same_bits(name, solver):
    assert_same_bits_everywhere(partial(solve, name, solver=solver))


def estimate(kind, method, graph, n_jobs=2):
    labels = dict(enumerate(VALUES[:, 0] > 0.5))
    model = kind(method, affinity="precomputed", n_jobs=n_jobs).fit(graph, labels)
    return getattr(model, "label_distributions_", model.transduction_)


ESTIMATORS = [(gr.GraphClassifier, method) for method in ESTIMATOR_METHODS]
ESTIMATORS.append((gr.GraphRegressor, "auto"))


@pytest.mark.parametrize(("kind", "method"), ESTIMATORS)
def test_threaded_and_forked_fits_give_the_same_bits(kind, method):
    assert_same_bits_everywhere(partial(estimate, kind, method))


@each_method
def test_an_interrupted_call_leaves_the_graph_usable(name):
    graph = gr.Graph(MATRIX)

    def interrupt(stage, fraction):  # The core calls this wherever it looks for Ctrl-C.
        if stage != "done":
            raise KeyboardInterrupt

    def solve_until_stopped():
        for copies in (100, 1000, 10_000):
            solve(name, graph, "cg", np.tile(VALUES, copies), progress=interrupt)

    with pytest.raises(KeyboardInterrupt):
        solve_until_stopped()
    assert_array_equal(solve(name, graph, "cg"), solve(name, MATRIX, "cg"))


def test_ctrl_c_does_not_wait_for_library_code():
    released, finished = threading.Event(), []

    def deaf():
        _thread.interrupt_main()
        finished.append(released.wait(60))

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    with pytest.raises(KeyboardInterrupt):
        interruptibly(deaf)
    signal.signal(signal.SIGINT, previous)
    assert not finished
    released.set()
    with pytest.raises(ZeroDivisionError):
        interruptibly(lambda: 1 / 0)


ABANDON_LAPACK = """
import sys, numpy as np, threadpoolctl, graphreg as gr

def interrupt(stage, fraction):
    if gr._core.BackgroundWork.exists():
        raise KeyboardInterrupt

try:
    gr.knn_graph(np.random.default_rng(0).random((3000, 3))).eigenpairs(2500, progress=interrupt)
except KeyboardInterrupt:
    pools = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
    assert all(pool["num_threads"] == 1 for pool in pools)
    print("stopped", end="")
    sys.exit(7)
"""


def test_python_exits_cleanly_while_lapack_finishes_alone():
    ended = subprocess.run([sys.executable, "-c", ABANDON_LAPACK], capture_output=True, timeout=300)
    assert (ended.returncode, ended.stdout, ended.stderr) == (7, b"stopped", b"")


@contextmanager
def memory_cap(spare):
    import resource  # Windows has none

    with open("/proc/self/statm") as pages:
        in_use = int(pages.read().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + spare, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def line(n):
    return np.arange(n, dtype=float)[:, None]


TOO_LARGE = {
    "complete graph": lambda: gr.complete_graph(line(10**6)),
    "neighbours": lambda: gr.nearest_neighbors(line(10**5), 50_000),
    "k-NN graph": lambda: gr.knn_graph(line(10**5), 50_000),
    "radius graph": lambda: gr.radius_graph(line(10**5), 1e6),
    "assembled power": lambda: gr.Laplacian(8).matrix(gallery.star(10**5)),
    "eigenvectors": lambda: gr.Graph(gallery.path(10**5)).eigenpairs(50_000),
    "vertices": lambda: gr.Graph.from_edges([(0, 1)], n_vertices=2 * 10**9),
    "dense matrix": lambda: gr.Graph(np.ones((20_000, 20_000), bool)),
    "answer": lambda: gr.poisson(gallery.path(10**5), [0, 1], np.eye(2, 10**5)),
}


def refuse_under_a_cap(request):
    with memory_cap(2**30):
        TOO_LARGE[request]()


def run_out_and_recover():
    """Raise the cap by steps until each method answers, and count the times that it could not."""
    failures = 0
    calls = [partial(solve, name, solver="cg") for name in ROUTES]
    for call in calls + [partial(estimate, *estimator) for estimator in ESTIMATORS]:
        # One thread, and a first call without a cap: OpenMP and BLAS exit if they cannot start.
        graph, expected = gr.Graph(MATRIX), call(MATRIX, n_jobs=1)
        for step in itertools.count():
            try:
                with memory_cap(int(2**17 * 1.3**step)):
                    result = call(graph, n_jobs=1)
                break
            except MemoryError:
                failures += 1
            except SystemError as error:
                # NumPy's reductions can fail to allocate without raising MemoryError.
                if "numpy" not in traceback.extract_tb(error.__traceback__)[-1].filename:
                    raise
        assert_array_equal(result, expected)
    return failures


@pytest.mark.caps_memory
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
class TestUnderAMemoryCap:
    @pytest.mark.parametrize("request_", TOO_LARGE)
    def test_what_cannot_fit_is_refused_with_its_size(self, request_):
        with pytest.raises(MemoryError, match=r"needs .* GB"):
            in_a_child(refuse_under_a_cap, request_)

    def test_running_out_leaves_the_graph_usable(self, monkeypatch):
        # In a new process whose malloc keeps no large blocks, every buffer meets the cap.
        monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "30000")
        assert in_a_child(run_out_and_recover, start="spawn") > 0
