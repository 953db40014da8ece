"""Whatever reaches the private core, it answers or raises. `make sanitize` sees what else it does.

Each binding has a sound call, in which one or two arguments at a time are spoiled.
"""

import gallery
import numpy as np
import pytest

from graphreg import _core
from graphreg._blas import single_threaded_blas

N = 24
RUN = _core.Execution(2, None)
ROWS = gallery.beside(gallery.grid(4, 5), gallery.path(3), gallery.path(1))
ENTRIES = ROWS.tocoo()
CSR = ROWS.indptr, ROWS.indices, ROWS.data
NARROW, WIDE = (np.random.default_rng(0).random((N, columns)) for columns in (3, 40))
LISTS = (np.arange(N)[:, None] + [1, 2, 3]) % N
LABELS = np.array([0, 7, 19, 21]), NARROW[:4, :2]
ODD_INTEGERS = [-(2**31), -2, -1, 0, 1, 2, 3, N - 1, N, N + 1, 65, 1000]
ODD_NUMBERS = [np.nan, np.inf, -np.inf, -1.0, 0.0, 5e-324, 1e-300, 0.5, 1.0, 1e300, 1.7e308]
DTYPES = [bool, np.uint8, np.int32, np.int64, np.uint64, np.float16, np.float32, ">f8", object]


class Made:
    """An argument that is built by another binding, whose own arguments can be spoiled."""

    def __init__(self, binding, *arguments):
        self.binding, self.arguments = binding, arguments

    def __call__(self, spoil=lambda argument: argument):
        given = [a(spoil) if isinstance(a, Made) else spoil(a) for a in self.arguments]
        return self.binding(*given)


RULES = Made(_core.MatrixRules, "mean", "sum", 1e-9)
GRAPH = Made(_core.Graph.from_rows, N, *CSR, RULES, RUN)
SOLVER = Made(_core.GraphSolver, GRAPH)
SMOOTHNESSES = [
    Made(_core.Smoothness, *s) for s in [(1, 0.0, False), (3, 0.0, True), (0, 1.0, False)]
]
WEIGHTING = Made(_core.Weighting, "gaussian", 0.5)
KNN_RULES = Made(_core.KnnRules, WEIGHTING, "mean", True)
FEATURES = [
    Made(_core.Features.dense, NARROW),
    Made(_core.Features.dense, WIDE),
    Made(_core.Features.sparse, N, *CSR),
]


def calls():
    yield Made(_core.Graph.from_dense, ROWS.toarray(), RULES, RUN)
    yield Made(_core.Graph.from_entries, N, ENTRIES.row, ENTRIES.col, ENTRIES.data, RULES, RUN)
    yield Made(_core.Graph.from_edges, N, ENTRIES.row, ENTRIES.col, ENTRIES.data, "max", RUN)
    yield Made(_core.Graph.component_ids, GRAPH)
    yield Made(_core.Graph.laplacian_power, GRAPH, 2, True, RUN)
    for method in (_core.Graph.degrees, _core.Graph.adjacency, _core.Graph.diameter):
        yield Made(method, GRAPH, RUN)
    yield Made(_core.loose_pieces, SOLVER, *LABELS, RUN)
    yield Made(_core.filter, SOLVER, NARROW.T, np.array([1, 0.5, 0.25]), RUN)
    for solver in ("auto", "cg"):
        options = Made(_core.SolveOptions, 1e-8, 30, solver)
        forms = Made(_core.KernelForms, options)
        for smoothness in SMOOTHNESSES:
            problem = SOLVER, *LABELS, 0.1, smoothness, True
            yield Made(_core.regularize, *problem, options, RUN)
            yield Made(_core.KernelForms.solve, forms, *problem, RUN)
            yield Made(_core.KernelForms.leave_one_out, forms, *problem, RUN)
        identity = np.arange(N + 1), np.arange(N), np.ones(N)
        yield Made(
            _core.regularize_with_matrix, SOLVER, *LABELS, 0.1, *identity, True, options, RUN
        )
        yield Made(_core.iterated_laplacian, SOLVER, *LABELS, 2, 1e-3, options, RUN)
        yield Made(_core.poisson, SOLVER, *LABELS, options, RUN)
        yield Made(_core.resolve, SOLVER, NARROW.T, 0.1, options, RUN)
        yield Made(_core.low_eigenpairs, SOLVER, 5, False, options, RUN)
        for start in (None, NARROW[:, :2]):
            exponents = 2.0, 2.0, start, 1.5
            yield Made(_core.solve_voltages, SOLVER, *LABELS, *exponents, True, options, RUN)
    for features in FEATURES:
        index = Made(_core.NeighborIndex, features, "euclidean", "approximate", 3, 0, RUN)
        yield Made(_core.NeighborIndex.nearest, index, None, 3, RUN)
        yield Made(_core.NeighborIndex.nearest, index, features, 3, RUN)
        yield Made(_core.NeighborIndex.places, index)
        yield Made(_core.knn_graphs, index, False, [1, 3], KNN_RULES, RUN)
        yield Made(_core.radius_graph, index, 0.3, WEIGHTING, True, RUN)
        yield Made(_core.complete_graph, features, "euclidean", 1.0, RUN)
    yield Made(_core.grid_graph, FEATURES[0], [2, 3, 4], [1.0, 1.0, 2.0], 1.0, 1e-9, RUN)
    yield Made(_core.graph_of_lists, LISTS, NARROW, KNN_RULES, RUN)
    yield Made(_core.nearest_in_matrix, Made(_core.Features.dense, WIDE[:, :N]), 3, RUN)
    yield Made(
        _core.nearest_in_matrix,
        Made(_core.Features.sparse, N, np.arange(N + 1), LISTS[:, 0], np.ones(N)),
        1,
        RUN,
    )


def pick(options, rng):
    return options[rng.integers(len(options))]


def spoiled_array(array, rng):
    match rng.integers(8):
        case 0:
            return array[: rng.integers(len(array))]
        case 1:
            return np.resize(array, rng.choice([0, 1, 2, N, N + 1], rng.integers(4)))
        case 2:
            return array.astype(pick(DTYPES, rng))
        case 3:
            return array[::-1]
        case 4:
            misaligned = np.frombuffer(b" " + array.tobytes(), array.dtype, offset=1)
            return misaligned.reshape(array.shape)
        case 5:
            return np.frombuffer(rng.bytes(array.nbytes), array.dtype).reshape(array.shape)
    odd = pick(ODD_NUMBERS if array.dtype.kind == "f" else [*ODD_INTEGERS, 2**31 - 1], rng)
    return np.where(rng.random(array.shape) < pick([1 / array.size, 0.3, 1], rng), odd, array)


def spoiled(argument, rng):
    match argument:
        case np.ndarray():
            return spoiled_array(argument, rng)
        case bool():
            return not argument
        case int():
            return pick(ODD_INTEGERS, rng)
        case float():
            return pick(ODD_NUMBERS, rng)
        case str():
            return pick(["", "cosine", "exact", "cholesky", "min", "binary", None], rng)
        case list():
            changed = [spoiled(entry, rng) if rng.integers(2) else entry for entry in argument]
            return changed if rng.integers(5) else []
    return None


def outcome(call, rng):
    """Whether the call, with about one and a half of its arguments spoiled, gave an answer."""
    count = 0

    def tally(argument):
        nonlocal count
        count += 1
        return argument

    call(tally)
    chosen = iter(np.isin(range(count), rng.integers(count, size=rng.integers(1, 3))))
    try:
        call(lambda argument: spoiled(argument, rng) if next(chosen) else argument)
    except (ValueError, TypeError, IndexError, MemoryError):
        return False
    return True


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on casting the spoiled arrays
@pytest.mark.parametrize("call", list(calls()), ids=lambda call: call.binding.__name__)
def test_spoiled_arguments_are_answered_or_refused(call):
    with single_threaded_blas():
        outcomes = {outcome(call, np.random.default_rng(seed)) for seed in range(150)}
    assert outcomes == {True, False}


def test_every_binding_that_takes_arguments_is_called():
    def names(call):
        inner = [names(argument) for argument in call.arguments if isinstance(argument, Made)]
        return {call.binding.__name__}.union(*inner)

    classes = [member for member in vars(_core).values() if isinstance(member, type)]
    offered = {
        name
        for owner in (_core, *classes)
        for name in vars(owner)
        if not name.startswith("_") and callable(getattr(owner, name))
    }
    without_arrays = {"usable_cores", "instruction_set", "load_blas", "Execution"}
    without_arrays |= {"BackgroundWork", "exists"}
    without_constructors = {"Features", "Graph", "InvalidEdge", "Report"}
    assert offered - set().union(*map(names, calls())) == without_arrays | without_constructors


def test_an_index_that_was_given_up_is_refused():
    index = _core.NeighborIndex(FEATURES[0](), "euclidean", "exact", 3, 0, RUN)
    _core.knn_graphs(index, False, [3], _core.KnnRules(WEIGHTING(), "mean", False), RUN)
    with pytest.raises(ValueError, match="given up"):
        index.nearest(None, 3, RUN)
