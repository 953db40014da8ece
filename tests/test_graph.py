import copy
import io
import itertools
import pickle
from pathlib import Path

import gallery
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import kneighbors_graph

import graphreg as gr

STORED = Path(__file__).parent / "stored"


def dense(graph):
    return graph.adjacency.toarray()


@pytest.fixture
def weights():
    rng = np.random.default_rng(0)
    pieces = gallery.beside(gallery.expander(30, rng), sp.csr_array((1, 1)), gallery.path(9))
    upper = sp.triu(gallery.shuffled(pieces, rng)).tocoo()
    return gallery.from_pairs(40, upper.row, upper.col, rng.integers(1, 9, upper.nnz))


@pytest.mark.parametrize("seed", range(8))
def test_properties_are_in_the_callers_order(seed):
    rng = np.random.default_rng(seed)
    pieces = [gallery.irregular(int(n), rng) for n in rng.integers(2, 3000, 4)]
    matrix = gallery.shuffled(gallery.beside(*pieces), rng)
    graph = gr.Graph(matrix)
    assert isinstance(graph.adjacency, sp.csr_array)
    assert (graph.adjacency != matrix).nnz == 0
    assert (graph.n_vertices, graph.n_edges) == (matrix.shape[0], matrix.nnz // 2)
    assert_allclose(graph.degrees, matrix.sum(axis=1))
    assert_array_equal(graph.components, connected_components(matrix)[1])


def with_int64_indices(m):
    m = m.copy()
    m.indices, m.indptr = m.indices.astype(np.int64), m.indptr.astype(np.int64)
    return m


def with_unsorted_indices(m):
    order = np.concatenate([np.arange(a, b)[::-1] for a, b in itertools.pairwise(m.indptr)])
    return sp.csr_array((m.data[order], m.indices[order], m.indptr), m.shape)


def with_repeats(m):
    c = m.tocoo()
    return sp.coo_array((np.tile(c.data / 2, 2), (np.tile(c.row, 2), np.tile(c.col, 2))), m.shape)


def with_stored_zeros(m):
    full = sp.csr_array(np.ones(m.shape))
    full.data[:] = m.toarray().ravel()
    return full


def read_only(m):
    m = m.copy()
    for array in (m.data, m.indices, m.indptr):
        array.flags.writeable = False
    return m


FORMS = [
    *(sp.csr_matrix, sp.csc_array, sp.coo_matrix, sp.lil_array, sp.dok_array, sp.bsr_array),
    *(with_int64_indices, with_unsorted_indices, with_repeats, with_stored_zeros, read_only),
    lambda m: m.astype(np.float32),
    lambda m: m.astype(np.uint8),
    lambda m: m + 100 * sp.eye_array(40),
    lambda m: m.toarray(),
    lambda m: m.toarray().tolist(),
    lambda m: np.asfortranarray(m.toarray(), np.int16),
    lambda m: np.repeat(m.toarray(), 2, axis=1)[:, ::2],
    lambda m: m.toarray().astype(">f8"),
    lambda m: pd.DataFrame(m.toarray()),
]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_graph_and_stays_unchanged(weights, form):
    given = form(weights)
    before = pickle.dumps(given)
    assert_array_equal(dense(gr.Graph(given)), weights.toarray())
    assert pickle.dumps(given) == before


def test_booleans_and_memory_maps(weights, tmp_path):
    assert_array_equal(dense(gr.Graph(weights > 0)), weights.toarray() > 0)
    np.save(tmp_path / "w.npy", weights.toarray())
    mapped = np.load(tmp_path / "w.npy", mmap_mode="r")
    assert_array_equal(dense(gr.Graph(mapped)), weights.toarray())


def test_a_graph_shares_nothing_with_its_caller(weights):
    expected, graph = weights.toarray(), gr.Graph(weights)
    weights.data[:] = 7
    graph.adjacency.data[:] = 7
    assert_array_equal(dense(graph), expected)
    with pytest.raises(ValueError, match="read-only"):
        graph.degrees[0] = 1


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1.0])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, sp.coo_array])
def test_a_bad_weight_names_its_edge(bad, form):
    matrix = gallery.path(6).toarray()
    matrix[2, 3] = matrix[3, 2] = bad
    with pytest.raises(ValueError, match=r"adjacency: the edge \(2, 3\)"):
        gr.Graph(form(matrix))


def test_asymmetry_is_an_error_unless_told_what_to_do(weights):
    directed = kneighbors_graph(np.random.default_rng(0).random((50, 2)), 3, mode="distance")
    for matrix in (directed, sp.triu(weights)):
        with pytest.raises(ValueError, match="symmetrize="):
            gr.Graph(matrix)
    a = directed.toarray()
    wanted = {"mean": (a + a.T) / 2, "max": np.maximum(a, a.T), "min": np.minimum(a, a.T)}
    for rule, expected in wanted.items():
        assert_allclose(dense(gr.Graph(directed, symmetrize=rule)), expected)


@pytest.mark.parametrize("entry", [0, 1023, 1024, 1025, 2999, 3000, 5999])
def test_no_entry_of_a_long_row_escapes_the_checks(entry):
    # The checks take 1,024 entries at a time.
    star = gallery.star(3001)
    for weight, problem in (2.0, "symmetrize="), (-1.0, "not negative"):
        changed = star.copy()
        changed.data[entry] = weight
        with pytest.raises(ValueError, match=problem):
            gr.Graph(changed)
    leaf = entry % 3000
    columns = np.insert(star.indices, [leaf, 3000 + leaf], [leaf + 1, 0])
    starts = star.indptr + np.minimum(np.arange(3002), 1) + (np.arange(3002) > leaf + 1)
    repeated = gr.Graph(sp.csr_array((np.ones(6002), columns, starts)))
    assert repeated.n_edges == 3000
    assert repeated.degrees[leaf + 1] == 2


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.coo_array, sp.csr_array])
@pytest.mark.parametrize("rule", [None, "mean", "max", "min"])
def test_every_form_is_symmetrized_alike(form, rule):
    rng = np.random.default_rng(0)
    matrix = rng.random((200, 200)) * (rng.random((200, 200)) < 0.9)
    if rule is None:
        matrix = (matrix + matrix.T) * (1 + 1e-14 * rng.random((200, 200)))
    expected = getattr(np, rule or "mean")([matrix, matrix.T], axis=0)
    np.fill_diagonal(expected, 0)
    assert_allclose(dense(gr.Graph(form(matrix), symmetrize=rule)), expected, rtol=1e-15)


def test_asymmetry_from_rounding_is_mended(weights):
    weights.data[::3] *= 1 + 1e-14
    result = dense(gr.Graph(weights))
    assert_array_equal(result, result.T)
    assert_allclose(result, weights.toarray())


@pytest.mark.parametrize("array", ["indptr", "indices"])
@pytest.mark.parametrize("value", [-1, -(2**31), 10**6, 2**31 - 1])
@pytest.mark.parametrize("position", [0, 5, -1])
def test_a_corrupt_matrix_is_an_error(weights, array, value, position):
    getattr(weights, array)[position] = value
    with pytest.raises(ValueError, match="adjacency"):
        gr.Graph(weights)


@pytest.mark.parametrize(
    ("given", "error", "text"),
    [
        (np.ones((3, 2)), ValueError, "square"),
        (np.ones(3), ValueError, "square"),
        (np.ones((0, 0)), ValueError, "from 1 to"),
        (np.ones((2, 2), complex), TypeError, "real numbers"),
        ([["a", "b"], ["c", "d"]], TypeError, "real numbers"),
        (None, ValueError, "square"),
        (nx.path_graph(3), TypeError, "from_networkx"),
    ],
)
def test_what_is_no_adjacency_matrix(given, error, text):
    with pytest.raises(error, match=text):
        gr.Graph(given)


def test_repeated_edges():
    assert gr.Graph.from_edges([(0, 1), (1, 0), (0, 1), (1, 1)]).degrees.tolist() == [1, 1]
    edges, listed = [(0, 1), (1, 0), (0, 1)], [1, 2, 6]
    with pytest.raises(ValueError, match=r"\(0, 1\).*duplicates="):
        gr.Graph.from_edges(edges, listed)
    for rule, weight in {"sum": 9, "mean": 3, "max": 6}.items():
        assert gr.Graph.from_edges(edges, listed, duplicates=rule).degrees.tolist() == [weight] * 2


@pytest.mark.parametrize(
    ("edges", "options", "text"),
    [
        ([(0, 10**12)], {}, "from_pandas"),
        ([(0, 10**9)], {}, "from_pandas"),
        ([(0, -1)], {}, r"edges\[0, 1\] is -1"),
        ([(0, 1.5)], {}, r"edges\[0, 1\] is 1.5"),
        ([(0, 3)], {"n_vertices": 3}, "from 0 to 2"),
        ([(0, 1, 2)], {}, r"\(m, 2\)"),
        ([], {}, "n_vertices"),
        ([(0, 1)], {"weights": [1, 2]}, "weights must have"),
        ([(0, 1)], {"weights": [-2]}, r"the edge \(0, 1\)"),
        ([(0, 1)], {"duplicates": "first"}, "duplicates must be one of"),
    ],
)
def test_bad_edge_lists(edges, options, text):
    with pytest.raises(ValueError, match=text):
        gr.Graph.from_edges(edges, **options)


def test_a_snap_edge_list_needs_no_cleaning():
    text = "# FromNodeId\tToNodeId\n3466\t937\n937\t3466\n937\t937\n937\t5233\n"
    frame = pd.read_csv(io.StringIO(text), sep="\t", comment="#", names=["from", "to"])
    graph = gr.Graph.from_pandas(frame, "from", "to")
    assert graph.names.tolist() == [937, 3466, 5233]
    assert graph.degrees.tolist() == [2, 1, 1]


def test_a_matrix_market_pattern_needs_no_cleaning():
    text = "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n"
    assert gr.Graph(scipy.io.mmread(io.BytesIO(text.encode()))).degrees.tolist() == [1, 2, 1]


@pytest.mark.parametrize("kind", [object, "string"])
def test_strings_in_a_frame_are_sorted(kind):
    frame = pd.DataFrame({"a": ["oslo", "Äbo", "10"], "b": ["9", "oslo", "Äbo"]}, dtype=kind)
    graph = gr.Graph.from_pandas(frame.assign(w=[1, 2, 4]), "a", "b", "w")
    assert graph.names.tolist() == ["10", "9", "oslo", "Äbo"]
    assert graph.degrees.tolist() == [4, 1, 3, 6]


def test_an_id_that_is_both_number_and_text_is_refused():
    with pytest.raises(ValueError, match="vertex 2 both as a number and as text"):
        gr.Graph.from_pandas(pd.read_csv(io.StringIO("a,b\n1,2\n2,X3\n")), "a", "b")
    assert gr.Graph.from_pandas(pd.DataFrame({0: [1, 2], 1: ["x", "y"]}), 0, 1).n_vertices == 4


def test_too_many_vertices_or_columns_are_refused():
    with pytest.raises(ValueError, match="from 1 to 2147483646 vertices"):
        gr.Graph(scipy.sparse.coo_array((2**31, 2**31)))
    with pytest.raises(ValueError, match="2147483646"):
        gr.knn_graph(scipy.sparse.coo_array((3, 2**31)), 1)


def test_errors_in_a_frame_use_its_names():
    frame = pd.DataFrame({"a": ["x", "y"], "b": ["y", "z"], "w": [1.0, -1.0]})
    with pytest.raises(ValueError, match=r"\('y', 'z'\)"):
        gr.Graph.from_pandas(frame, "a", "b", "w")
    with pytest.raises(ValueError, match="target='c'"):
        gr.Graph.from_pandas(frame, "a", "c")
    with pytest.raises(ValueError, match="no 'b' in row 1"):
        gr.Graph.from_pandas(frame.assign(b=["y", None]), "a", "b")


def test_networkx_keeps_nodes_and_weights():
    source = nx.les_miserables_graph()
    source.add_node(("a", "tuple"))
    graph = gr.Graph.from_networkx(source)
    assert graph.names.tolist() == list(source)
    assert_array_equal(dense(graph), nx.to_numpy_array(source))
    assert_array_equal(dense(gr.Graph.from_networkx(source, None)), dense(graph) > 0)


def test_copies_and_pickles_are_whole():
    graph = gr.Graph.from_networkx(nx.les_miserables_graph())
    gr.interpolate(graph, ["Valjean", "Javert"], [0, 1])
    for other in (pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph), gr.Graph(graph)):
        assert_array_equal(dense(other), dense(graph))
        assert_array_equal(other.names, graph.names)


def test_a_stored_pickle_opens():
    graph = pickle.loads((STORED / "graph-format-1.pickle").read_bytes())
    assert graph.names.tolist() == ["a", "b", "c"]
    assert dense(graph).tolist() == [[0, 2, 0], [2, 0, 0.5], [0, 0.5, 0]]


@pytest.mark.parametrize("kind", ["int64", "float64"])
def test_long_ids_in_columns_of_two_types_stay_apart(kind):
    ids = np.array([2**60, 2**60 + 1], np.uint64)
    frame = pd.DataFrame({"a": ids, "b": np.array([5, 6], kind)})
    assert gr.Graph.from_pandas(frame, "a", "b").names.tolist() == [5, 6, 2**60, 2**60 + 1]


def test_edges_and_weights_from_a_dict():
    weights = {(0, 1): 1, (1, 2): 3}
    assert gr.Graph.from_edges(weights.keys(), weights.values()).degrees.tolist() == [1, 4, 3]
    with pytest.raises(ValueError, match="weight apart"):
        gr.Graph.from_edges([(0, 1, 0.5)])


def test_numbers_as_an_npz_file_returns_them():
    graph = gr.Graph.from_edges([(0, 1), (1, 2)], n_vertices=np.array(3), n_jobs=np.array(1))
    found = gr.tikhonov(graph, [0, 2], [0, 10], np.array(0.5), mean_zero=np.array(True))
    assert found.values == pytest.approx([2.5, 5, 7.5])
