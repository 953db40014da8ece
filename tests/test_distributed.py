"""Every rank runs each of these tests; `make test-distributed` does so on 1, 2 and 4 ranks."""

import pickle
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import gallery
import numpy as np
import oracles
import pandas as pd
import pytest
import scipy.sparse as sp

import graphreg as gr

gd = pytest.importorskip("graphreg.distributed", exc_type=ModuleNotFoundError)
MPI = pytest.importorskip("mpi4py.MPI")
PETSc = pytest.importorskip("petsc4py.PETSc")

COMM = MPI.COMM_WORLD
IS_LAST = COMM.rank == COMM.size - 1
SQUARE = gr.Laplacian(power=2)
CALLS = {
    "interpolate": ("interpolate", {}),
    "harmonic": ("interpolate", {"mean_zero": False}),
    "interpolate-squared": ("interpolate", {"smoothness": SQUARE}),
    "biharmonic": ("interpolate", {"smoothness": SQUARE, "mean_zero": False}),
    "tikhonov": ("tikhonov", {"gamma": 0.01}),
    "tikhonov-free": ("tikhonov", {"gamma": 0.01, "mean_zero": False}),
    "tikhonov-squared": ("tikhonov", {"gamma": 0.01, "smoothness": SQUARE}),
    "poisson": ("poisson", {}),
}
several_ranks = pytest.mark.skipif(COMM.size == 1, reason="needs ranks that can disagree")


def share(array):
    """This rank's rows. The first of several ranks gets none."""
    if COMM.size == 1:
        return array
    return array[COMM.rank - 1 :: COMM.size - 1] if COMM.rank else array[:0]


def spread(adjacency, **options):
    upper = sp.triu(adjacency).tocoo()
    edges = np.column_stack([upper.row, upper.col])
    return gd.Graph.from_edges(
        share(edges), share(upper.data), n_vertices=upper.shape[0], **options
    )


def gathered(solution, field="values"):
    vertices = np.concatenate(COMM.allgather(solution.vertices))
    np.testing.assert_array_equal(np.sort(vertices), np.arange(len(vertices)))
    return np.concatenate(COMM.allgather(getattr(solution, field)))[np.argsort(vertices)]


def assert_as_on_one_machine(adjacency, graph, vertices, values, method, options):
    vertices, values = np.asarray(vertices), np.asarray(values)
    expected = getattr(gr, method)(adjacency, vertices, values, **options)
    found = getattr(gd, method)(graph, share(vertices), share(values), **options)
    np.testing.assert_allclose(gathered(found), expected.values, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(gathered(found, "reached"), expected.reached)
    return found


def error_of(call, kind, match):
    with pytest.raises(kind, match=match) as caught:
        call()
    assert len(set(COMM.allgather(str(caught.value)))) == 1
    return caught.value


@pytest.fixture(scope="module")
def islands():
    """Components of unlike scales, shuffled: labelled, unlabelled, isolated and all labelled."""
    rng = np.random.default_rng(0)
    parts = [gallery.points(300, rng), 30 * gallery.irregular(90, rng, 1), gallery.star(9)]
    adjacency = gallery.beside(*parts, gallery.path(2), gallery.path(1), gallery.path(1))
    n = adjacency.shape[0]
    vertices = np.array([0, 50, 100, 150, 200, 300, 310, 320, n - 4, n - 3, n - 1])
    order = rng.permutation(n)
    adjacency = adjacency[order][:, order]
    values = np.column_stack([rng.normal(size=(11, 2)), np.zeros(11)])
    return adjacency, spread(adjacency), np.argsort(order)[vertices], values


@pytest.fixture(scope="module")
def path():
    return spread(gallery.path(5))


@pytest.mark.parametrize("call", CALLS)
def test_disconnected_graph(islands, call):
    with pytest.warns(gr.UnreachedWarning, match="^10 of") as caught:
        solution = assert_as_on_one_machine(*islands, *CALLS[call])
    assert [warning.filename for warning in caught] == [__file__] * 2
    assert solution.report.residual <= 1e-8
    assert len(set(COMM.allgather(solution.report))) == 1


@pytest.mark.parametrize("seed", range(len(CALLS)))
def test_irregular_graphs(seed):
    rng = np.random.default_rng(seed)
    adjacency = gallery.irregular(400, rng, decades=1)
    graph = spread(adjacency, repartition=seed % 3 > 0)
    vertices = rng.choice(graph.n_vertices, 12, replace=False)
    assert_as_on_one_machine(adjacency, graph, vertices, rng.random(12), *[*CALLS.values()][seed])


@pytest.mark.parametrize("tail", [1, 1000])
def test_large_expander_with_a_tail(tail):
    """Jacobi is enough for the expander, but not for a long tail."""
    rng = np.random.default_rng(0)
    adjacency = gallery.joined(gallery.expander(12_000, rng), gallery.path(tail), rng)
    assert_as_on_one_machine(adjacency, spread(adjacency), range(9), rng.random(9), "poisson", {})


@pytest.mark.parametrize("call", ["interpolate", "tikhonov-squared", "poisson"])
@pytest.mark.parametrize("n", [1, 2, 3])
def test_fewer_vertices_than_ranks(n, call):
    adjacency = gallery.path(n)
    vertices = sorted({0, n - 1})
    assert_as_on_one_machine(adjacency, spread(adjacency), vertices, vertices, *CALLS[call])


@pytest.mark.parametrize("mean_zero", [True, False])
@pytest.mark.parametrize("gamma", [1e-200, 1e-9, 1e5, 1e18])
def test_any_gamma_with_repeated_labels(path, gamma, mean_zero):
    options = {"gamma": gamma, "mean_zero": mean_zero}
    assert_as_on_one_machine(gallery.path(5), path, [0, 3, 0], [1, 0, 4], "tikhonov", options)


def test_units_do_not_matter():
    graph = spread(gallery.beside(gallery.path(5, 1e-150), gallery.path(5, 1e150)))
    vertices, values = np.array([0, 4, 5, 9]), np.array([0, 4e-9, 1e9, 1e9 + 4])
    f = gathered(gd.interpolate(graph, share(vertices), share(values), mean_zero=False))
    np.testing.assert_allclose([f[:5] * 1e9, f[5:] - 1e9], [range(5)] * 2, atol=1e-6)


def test_faintly_tied_cluster():
    rng = np.random.default_rng(0)
    adjacency = gallery.joined(gallery.grid(9, 9), gallery.grid(9, 9), rng, links=3, weight=1e-12)
    vertices, values = np.array([0, 80]), np.array([[0.0], [1.0]])
    found = gd.interpolate(spread(adjacency), share(vertices), share(values), mean_zero=False)
    expected = oracles.subtraction_free(adjacency, vertices, values, 0, False)
    np.testing.assert_allclose(gathered(found), expected, atol=1e-6)


def test_faintly_tied_expanders():
    rng = np.random.default_rng(0)
    adjacency = gallery.joined(*(gallery.expander(6000, rng) for _ in "ab"), rng, 2, 1e-9)
    labels = range(9), rng.random(9)
    assert_as_on_one_machine(adjacency, spread(adjacency), *labels, *CALLS["harmonic"])


@pytest.mark.parametrize("weight", [1e-17, 1e-30])
def test_edges_lost_to_rounding_give_no_wrong_answer(weight):
    graph = spread(gallery.path(5, [weight, 1, 1, 3 * weight]))
    labels = share(np.array([0, 4])), share(np.array([0, 1]))
    try:
        outcome = gathered(gd.interpolate(graph, *labels, mean_zero=False)).round(6).tolist()
    except gr.ConvergenceError:
        outcome = "refused"
    assert outcome in ([0, 0.75, 0.75, 0.75, 1], "refused")


@pytest.mark.filterwarnings("ignore::graphreg.UnreachedWarning")
def test_cholesky(islands):
    solution = assert_as_on_one_machine(*islands, "interpolate", {"solver": "cholesky"})
    assert (solution.report.solver, solution.report.iterations) == ("cholesky", 0)


@pytest.mark.filterwarnings("ignore::graphreg.UnreachedWarning")
def test_petsc_without_hypre_or_a_partitioner(islands, monkeypatch):
    from graphreg.distributed import _petsc

    monkeypatch.setattr(_petsc, "_has", lambda package: False)
    adjacency, _, vertices, values = islands
    graph = spread(adjacency)
    assert_as_on_one_machine(adjacency, graph, vertices, values[:, 0], "interpolate", {})
    error_of(lambda: gd.poisson(graph, [0], [1], solver="cholesky"), ValueError, "needs .* MUMPS")


def test_running_out_of_iterations(islands):
    _, graph, vertices, values = islands
    error = error_of(
        lambda: gd.poisson(graph, vertices, values, max_iter=1), gr.ConvergenceError, "max_iter"
    )
    assert error.solution.values.shape == (len(graph.vertices), 3)


@pytest.mark.parametrize("seed", range(3))
def test_components_of_a_random_graph(seed):
    rng = np.random.default_rng(seed)
    edges = rng.integers(0, 3000, (1000 * (seed + 1), 2))
    alone = gr.Graph.from_edges(edges, n_vertices=3000)
    graph = gd.Graph.from_edges(share(edges), n_vertices=3000, repartition=seed == 1)
    assert (graph.n_edges, graph.n_components) == (alone.n_edges, alone.n_components)
    ids, firsts = np.unique(alone.components, return_index=True)
    found = gd.interpolate(graph, share(firsts), share(ids))
    np.testing.assert_array_equal(gathered(found), alone.components)


@pytest.mark.parametrize("duplicates", [None, "sum", "mean", "max"])
def test_repeated_edges_across_ranks(duplicates):
    rng = np.random.default_rng(0)
    edges = rng.integers(0, 12, (200, 2))
    weights = rng.integers(0, 4, 200) if duplicates else edges.sum(axis=1) % 5
    options = {"n_vertices": 12, "duplicates": duplicates}
    alone = gr.Graph.from_edges(edges, weights, **options)
    mine = slice(COMM.rank, None, COMM.size)
    graph = gd.Graph.from_edges(edges[mine], weights[mine], **options)
    assert graph.n_edges == alone.n_edges
    assert_as_on_one_machine(alone, graph, [0, 1], [0, 1], "poisson", {})


@several_ranks
@pytest.mark.skipif(not PETSc.Sys.hasExternalPackage("parmetis"), reason="needs ParMETIS")
def test_repartitioning_keeps_neighbours_together():
    adjacency = gallery.shuffled(gallery.grid(40, 40), np.random.default_rng(0))
    mine = spread(adjacency).vertices
    assert len(mine) < 1.1 * 1600 / COMM.size
    assert adjacency[mine][:, mine].nnz > 0.9 * adjacency[mine].nnz


def test_own_communicator():
    half = COMM.Split(COMM.rank % 2)
    n = 5 + COMM.rank % 2
    graph = gd.Graph.from_edges([(i, i + 1) for i in range(n - 1)], n_vertices=n, comm=half)
    solution = gd.interpolate(graph, [0, n - 1], [0, n - 1], mean_zero=False)
    np.testing.assert_allclose(solution.values, solution.vertices, atol=1e-6)
    half.Free()


def test_labels_as_users_hold_them(path):
    mask = np.array([True, False, False, False, True])
    labels = (mask, pd.DataFrame({"up": [0, 4], "down": [4, 0]})) if IS_LAST else (None, None)
    solution = gd.interpolate(path, *labels, mean_zero=False)
    assert isinstance(solution, gr.Solution)
    frame = pickle.loads(pickle.dumps(solution)).to_pandas()
    np.testing.assert_allclose(frame["up"], frame.index, atol=1e-6)
    np.testing.assert_allclose(frame["down"], 4 - path.vertices, atol=1e-6)


@pytest.mark.parametrize(
    ("bad", "kind", "match"),
    [
        ({"edges": [(0, 9)]}, ValueError, r"edges\[0, 1\] is 9"),
        ({"edges": [0, 1, 2]}, ValueError, r"shape \(m, 2\)"),
        ({"edges": [("a", "b")]}, TypeError, "real numbers"),
        ({"weights": [np.nan]}, ValueError, r"the edge \(2, 3\) has weight nan"),
        ({"weights": [-1]}, ValueError, "not negative"),
        ({"weights": [1, 2]}, ValueError, "one entry for each"),
        ({"edges": [(3, 2)] * 2, "weights": [2, 3]}, ValueError, r"\(2, 3\) .* duplicates="),
        ({"duplicates": "min"}, ValueError, "duplicates must be one of"),
        ({"n_vertices": 0}, ValueError, "n_vertices must be at least 1"),
    ],
)
def test_bad_edges_on_one_rank(bad, kind, match):
    arguments = {"edges": [(2, 3)], "n_vertices": 5} | (bad if IS_LAST else {})
    error_of(lambda: gd.Graph.from_edges(**arguments), kind, match)


@pytest.mark.parametrize(
    ("bad", "kind", "match"),
    [
        ({"vertices": [-1]}, ValueError, rf"vertices\[0\] is -1.*on rank {COMM.size - 1}"),
        ({"values": [np.nan]}, ValueError, r"values\[0\] is nan"),
        ({"values": [1, 2]}, ValueError, r"must have shape \(1,\)"),
        ({"vertices": []}, ValueError, "values must be too"),
        ({"vertices": [2, 2], "values": [0, 3]}, ValueError, "repeats 2 .* use tikhonov"),
        ({"smoothness": gr.Laplacian(power=3)}, ValueError, r"or Laplacian\(power=2\)"),
        ({"smoothness": gr.Heat(1)}, TypeError, "smoothness must be"),
        ({"tol": 2}, ValueError, "below 1"),
    ],
)
def test_bad_call_on_one_rank(path, bad, kind, match):
    arguments = {"vertices": [0], "values": [1]} | (bad if IS_LAST else {})
    error_of(lambda: gd.interpolate(path, **arguments), kind, match)


def test_no_labels_or_the_wrong_graph(path):
    error_of(lambda: gd.poisson(path, [], []), ValueError, "empty on every rank")
    error_of(lambda: gd.poisson(np.eye(2), [0], [1]), TypeError, "from_edges")


@several_ranks
def test_ranks_that_disagree(path):
    rank, build = COMM.rank, gd.Graph.from_edges
    for call, match in [
        (lambda: build([], n_vertices=5 + rank), "n_vertices must be the same"),
        (lambda: build([(0, 1)], [1 + rank], n_vertices=5), "different weights"),
        (lambda: build([(0, 1)], [1e308], n_vertices=5, duplicates="sum"), "has weight inf"),
        (lambda: gd.tikhonov(path, [0], [1], 1 + rank), "gamma must be the same"),
        (lambda: gd.poisson(path, [0], np.ones((1, 1 + rank))), "row of values must be the same"),
        (lambda: gd.interpolate(path, [3], [rank]), "repeats 3"),
        (lambda: (gd.poisson if rank else gd.interpolate)(path, [0], [1]), "method must be"),
    ]:
        error_of(call, ValueError, match)


def test_what_does_not_fit_is_refused():
    match = "with-64-bit-indices" if np.dtype(PETSc.IntType) == np.int32 else "use more ranks"
    error_of(lambda: gd.Graph.from_edges([(0, 2**39)], n_vertices=2**40), ValueError, match)


def test_positions_beyond_32_bits():
    from graphreg.distributed import _edges

    far = 2**39
    ends, weights = _edges.read_share([(far, 1), (1, far), (far, 2), (far, 1)], None, 2**40)
    ends, weights = _edges._merge_repeats(ends, weights, "sum")
    assert (ends.tolist(), weights.tolist()) == ([[1, far], [far, 1], [far, 2]], [1, 2, 1])


def test_example(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sharded.py", *arguments])
        runpy.run_path(str(Path(__file__).parent.parent / "examples" / "sharded.py"))
        return capsys.readouterr().out.partition("\n")[0]

    folder = None
    if COMM.rank == 0:
        folder = tempfile.mkdtemp()
        run("write", folder, "--vertices", "5000")
    found = run("solve", COMM.bcast(folder))
    if COMM.rank == 0:
        assert found == run("solve-alone", folder) != ""
        shutil.rmtree(folder)
