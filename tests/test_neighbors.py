import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import brute_force
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import graphreg as gr


def gaussian(n, d, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def low_rank(n, d, rank=6, seed=0):
    return gaussian(n, rank, seed) @ gaussian(rank, d, 99) + 0.02 * gaussian(n, d, seed + 1)


def clustered(n, d):
    return gaussian(n, d) + 6 * gaussian(12, d, 1)[np.arange(n) % 12]


def far_apart(n, d):
    return gaussian(n, d) + 1e7 * (np.arange(n) % 2)[:, None]


def with_outliers(n, d):
    X = low_rank(n, d)
    X[::401] *= 1e6
    return X


def heavy_tailed(n, d):
    return gaussian(n, d) * np.exp(3 * gaussian(n, 1, 1))


def curve(n, d):
    return np.cos(np.random.default_rng(0).random((n, 1)) * np.arange(1, d + 1))


def tied(n, d):
    """Small whole numbers: many copies, and many equal distances."""
    rng = np.random.default_rng(0)
    return rng.integers(0, 4, (n, d))[rng.integers(0, n // 2, n)]


def documents(n, d=400, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, d)) * (rng.random((n, d)) < 0.02)
    X[np.arange(n), rng.integers(0, d, n)] = rng.random(n)
    return scipy.sparse.csr_array(X)


def assert_same(found, expected, rows=slice(None), rtol=1e-9):
    assert_allclose(found[1][rows], expected[1], rtol=rtol)
    assert_array_equal(found[0][rows], expected[0])


def assert_identical(found, expected):
    assert_same(found, expected, rtol=0)


SHAPES = [gaussian, low_rank, clustered, far_apart, with_outliers, heavy_tailed, curve, tied]


@pytest.mark.parametrize("make", SHAPES)
@pytest.mark.parametrize(
    ("n", "d"), [(700, 1), (5001, 2), (900, 3), (900, 7), (3000, 9), (500, 33), (7000, 70)]
)
def test_exact_search_matches_brute_force(make, n, d):
    X, rows = make(n, d), np.arange(0, n, 1 + n // 150)
    found = gr.nearest_neighbors(X, 7, search="exact")
    assert_same(found, brute_force.nearest(X, 7, rows=rows), rows)
    assert found.recall is None


@pytest.mark.parametrize("seed", range(60))
def test_random_sizes_types_and_metrics(seed):
    rng = np.random.default_rng(seed)
    n, d = int(2 ** rng.uniform(1, 10.7)), int(2 ** rng.uniform(1, 7.5))
    k, metric = int((n - 1) ** rng.random()), ["euclidean", "cosine"][seed % 2]
    types = rng.choice(["uint8", "float32", "float64"], 2)
    X, queries = (
        rng.uniform(1, 255, (m, d)).astype(t) for m, t in zip((n, 37), types, strict=True)
    )
    index = gr.NeighborIndex(X, metric=metric)
    among = brute_force.all_distances(X, X, metric) + np.diag(np.full(n, np.inf))
    for (indices, distances), truth in [
        (index.query(k=k), among),
        (index.query(queries, k + 1), brute_force.all_distances(queries, X, metric)),
    ]:
        assert_allclose(distances, np.sort(truth)[:, : indices.shape[1]], rtol=1e-9, atol=1e-20)
        assert_allclose(distances, np.take_along_axis(truth, indices, 1), rtol=1e-9, atol=1e-20)
        assert np.diff(np.sort(indices)).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_narrow_types_are_measured_in_full_precision(dtype, metric):
    X, rows = (low_rank(7000, 96) * 8 + 128).astype(dtype), np.arange(0, 7000, 50)
    found = gr.nearest_neighbors(X, 5, metric=metric)
    assert_same(found, brute_force.nearest(X, 5, metric, rows), rows)


@pytest.mark.parametrize("d", [2, 40])
@pytest.mark.parametrize(("scale", "shift"), [(1000, 0), (1, 1e6), (1e-250, 0), (1e250, 0)])
def test_units_and_origin_do_not_matter(d, scale, shift):
    X = gaussian(1200, d)
    indices, distances = gr.nearest_neighbors(X, 5)
    assert_same(gr.nearest_neighbors(X * scale + shift, 5), (indices, distances * scale), rtol=1e-6)


@pytest.mark.parametrize("d", [1, 30])
def test_many_copies_are_quick_and_tie_by_index(d):
    X = np.repeat(np.arange(200_000)[:, None] % 2, d, axis=1)
    indices, distances = gr.nearest_neighbors(X, 3)
    assert indices[[0, 3, -1]].tolist() == [[2, 4, 6], [1, 5, 7], [1, 3, 5]]
    assert not distances.any()


def test_multiples_are_copies_under_cosine():
    X = np.array([[1, 2, 7], [5, 1, 0], [3, 6, 21], [7, 14, 49], [-1, -2, -7]])
    indices, distances = gr.nearest_neighbors(X, 4, metric="cosine")
    assert indices[3].tolist() == [0, 2, 1, 4]
    assert distances[3, :2].tolist() == [0, 0]
    assert distances[3, 3] == pytest.approx(2)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil"])
def test_sparse_rows(metric, form):
    X = documents(300)[np.r_[:300, 5, 5, 9]]
    found = gr.nearest_neighbors(X.asformat(form), 6, metric=metric)
    assert_same(found, brute_force.nearest(X, 6, metric))


@pytest.mark.parametrize(
    ("metric", "whole"), [("euclidean", False), ("euclidean", True), ("cosine", False)]
)
def test_rows_that_seldom_share_a_column(metric, whole):
    """Most lists must be filled with rows that have nothing in common, or a negative product."""
    rng = np.random.default_rng(0)
    X = np.zeros((500, 900))
    values = rng.choice([-1, 1, 2], (500, 3)) if whole else gaussian(500, 3)
    X[np.arange(500)[:, None], rng.integers(0, 900, (500, 3))] = values
    rows, distances = scipy.sparse.csr_array(X), cdist(X, X, metric)
    np.fill_diagonal(distances, np.inf)
    index = gr.NeighborIndex(rows[50:], metric=metric)
    for found, table in [
        (gr.nearest_neighbors(rows, 8, metric=metric), distances),
        (index.query(rows[:50], 8), distances[:50, 50:]),
    ]:
        assert_array_equal(found.indices, np.argsort(table, axis=1, kind="stable")[:, :8])
        assert_allclose(found.distances, np.sort(table, axis=1)[:, :8])


def test_near_sparse_rows_are_measured_without_cancellation():
    X = documents(40)[np.r_[:40, :40]]
    X.data *= 1 + 1e-9 * gaussian(X.nnz, 1).ravel()
    assert_same(gr.nearest_neighbors(X, 3), brute_force.nearest(X, 3))


def test_sparse_rows_are_not_densified():
    columns = np.arange(40_000) // 2 * 250
    X = scipy.sparse.csr_array(
        (np.ones(40_000), columns + np.arange(40_000) % 2 * 250, np.arange(0, 40_001, 2))
    )
    assert gr.nearest_neighbors(X, 2, metric="cosine").indices[[0, 7]].tolist() == [[1, 2], [6, 8]]


def test_untidy_sparse_rows_are_read_as_scipy_reads_them_and_left_alone():
    tidy = documents(50)
    data = np.stack([tidy.data / 2, 0 * tidy.data, tidy.data / 2], axis=1).ravel()
    columns = np.stack([tidy.indices, 0 * tidy.indices, tidy.indices], axis=1).ravel()
    X = scipy.sparse.csr_matrix((data, columns, tidy.indptr * 3), shape=tidy.shape, copy=True)
    assert_identical(gr.nearest_neighbors(X, 3), gr.nearest_neighbors(tidy, 3))
    assert_array_equal(X.indices, columns)


@pytest.mark.parametrize(
    "hold",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        scipy.sparse.csr_matrix,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape),
        lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "float32"}),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
        *[lambda X, t=t: X.astype(t) for t in (">f8", ">f4", "f2", "g", "i1", "u2", "i8", "O")],
    ],
)
def test_data_as_users_hold_it(hold):
    X = tied(80, 20).astype(float)
    assert_identical(gr.nearest_neighbors(hold(X), 4), gr.nearest_neighbors(X, 4))


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (gaussian(12_000, 20), "euclidean"),
        (low_rank(12_000, 80, 12), "cosine"),
        (clustered(12_000, 40), "euclidean"),
    ],
)
def test_approximate_search_reaches_and_reports_its_recall(X, metric):
    exact = gr.nearest_neighbors(X, 10, metric=metric, search="exact")
    found = gr.nearest_neighbors(X, 10, metric=metric, search="approximate", n_jobs=3)
    recall = (found.indices[:, :, None] == exact.indices[:, None, :]).any(axis=2).mean()
    assert recall >= 0.99
    assert found.recall == pytest.approx(recall, abs=0.005)
    assert (found.distances >= exact.distances).all()
    assert_identical(
        gr.nearest_neighbors(X, 10, metric=metric, search="approximate", n_jobs=1), found
    )


def test_approximate_queries():
    X, queries = low_rank(9000, 40, 10), low_rank(4000, 40, 10, seed=5)
    exact = gr.NeighborIndex(X, search="exact").query(queries, 5)
    found = gr.NeighborIndex(X, search="approximate").query(queries, 5)
    assert found.recall >= 0.99
    assert (found.distances <= exact.distances[:, -1:]).mean() >= 0.99


@pytest.mark.parametrize("X", [tied(3000, 3), low_rank(7000, 64), documents(300)])
def test_queries_near_far_dense_and_sparse(X):
    queries = np.vstack([gaussian(60, X.shape[1], 3), gaussian(3, X.shape[1]) * 1e5])
    index, expected = (
        gr.NeighborIndex(X),
        brute_force.least(brute_force.all_distances(queries, X), 9),
    )
    assert_same(index.query(queries, 9), expected)
    assert_same(index.query(scipy.sparse.csr_array(queries), 9), expected)
    assert index.query(queries[:0], 9).indices.shape == (0, 9)
    assert_allclose(index.query(queries[:1] * 1e60, 2).distances, np.linalg.norm(queries[0]) * 1e60)


def test_index_owns_its_points_and_serves_threads_and_pickles():
    X, queries = gaussian(2000, 20), gaussian(50, 20, 1)
    index = gr.NeighborIndex(X)
    expected = index.query(queries)
    X[:] = np.nan
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(index.query, [queries] * 8):
            assert_identical(found, expected)
    index, expected = pickle.loads(pickle.dumps((index, expected)))
    assert_identical(index.query(queries), expected)
    assert expected.recall is None


def test_pickles_hold_plain_arrays_and_a_format():
    index = gr.NeighborIndex(documents(100), metric="cosine")
    stored = pickle.dumps(index)
    assert b"scipy" not in stored
    assert_identical(pickle.loads(stored).query(), index.query())
    with pytest.raises(ValueError, match="upgrade graphreg"):
        index.__setstate__(index.__getstate__() | {"format": 99})


def test_precomputed_distances():
    X = tied(60, 3)
    distances, expected = brute_force.all_distances(X, X), brute_force.nearest(X, 4)
    assert_identical(gr.nearest_neighbors(distances, 4, metric="precomputed"), expected)
    indices, kept = brute_force.nearest(X, 6)
    stored = scipy.sparse.csr_array((kept.ravel(), indices.ravel(), np.arange(61) * 6), (60, 60))
    assert_identical(gr.nearest_neighbors(stored, 4, metric="precomputed"), expected)
    with pytest.raises(ValueError, match="row 0 has fewer than k=7"):
        gr.nearest_neighbors(stored, 7, metric="precomputed")


@pytest.mark.parametrize("make", [gaussian, clustered, tied])
def test_lists_longer_than_a_block(make):
    X, rows = make(1500, 20), np.arange(0, 1500, 30)
    assert_same(gr.nearest_neighbors(X, 400), brute_force.nearest(X, 400, rows=rows), rows)


@pytest.mark.parametrize("instruction_set", ["baseline", "avx2"])
def test_kernels_for_other_processors_agree(tmp_path, instruction_set):
    inputs = [gaussian(999, 3), low_rank(7000, 70).astype("f4"), tied(999, 41)]
    (tmp_path / "in").write_bytes(pickle.dumps(inputs))
    script = (
        "import graphreg as gr, pickle, sys\n"
        f"assert gr._core.instruction_set() in ('baseline', '{instruction_set}')\n"
        "found = [gr.nearest_neighbors(X, 20) for X in pickle.load(open(sys.argv[1], 'rb'))]\n"
        "sys.stdout.buffer.write(pickle.dumps(found))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "in"],
        env=os.environ | {"GRAPHREG_SIMD": instruction_set},
    )
    for X, found in zip(inputs, pickle.loads(output), strict=True):
        assert_same(found, gr.nearest_neighbors(X, 20))


def test_an_exception_from_progress_stops_the_search():
    def stop(stage, fraction):
        if stage == "finding neighbours":
            raise KeyboardInterrupt

    X = np.random.default_rng(0).random((150_000, 64), dtype=np.float32)
    with pytest.raises(KeyboardInterrupt):
        gr.nearest_neighbors(X, 5, search="exact", progress=stop)


def corrupt(field, position, value):
    X = documents(20)
    getattr(X, field)[position] = value
    return X


@pytest.mark.parametrize(
    ("X", "options", "error", "text"),
    [
        ([[0], [1], [3]], {"k": 3}, ValueError, "k is 3, but X has only 3 rows"),
        ([[0], [1]], {"k": 0}, ValueError, "k must be at least 1"),
        ([[0], [1]], {"k": 1.0}, TypeError, "k must be an integer"),
        ([[0, 1], [1, np.nan], [np.nan, 0]], {}, ValueError, r"X\[1, 1\] is NaN; drop row 1"),
        (np.float32([[0], [-np.inf]]), {}, ValueError, r"X\[1, 0\] is infinite"),
        (pd.DataFrame({"a": pd.array([1, None])}), {}, ValueError, r"X\[1, 0\] is NaN"),
        (corrupt("data", 0, np.nan), {}, ValueError, r"X\[0, \d+\] is NaN"),
        (corrupt("indices", 3, 10**6), {}, ValueError, "X is corrupt"),
        (corrupt("indptr", 3, 10**6), {}, ValueError, "X is corrupt"),
        ([[1, 1], [0, 0]], {"metric": "cosine"}, ValueError, "row 1 is all zeros"),
        ([[1], [2], [-1.7e308]], {}, ValueError, r"row 2 reaches 1.7e\+308"),
        ([[0]], {}, ValueError, "only 1 row; neighbours need at least 2"),
        ([0, 1, 3], {}, ValueError, "reshape"),
        (np.empty((3, 0)), {}, ValueError, "at least one row and column"),
        ([["a"], ["b"]], {}, TypeError, "X must hold real numbers"),
        ([[0], [1]], {"metric": "l1"}, ValueError, "metric must be one of"),
        ([[0], [1]], {"search": "fast"}, ValueError, "search must be one of"),
        ([[0], [1]], {"metric": "precomputed"}, ValueError, "must be square"),
        ([[0, 1], [-1, 0]], {"metric": "precomputed"}, ValueError, r"X\[1, 0\] is -1"),
        (np.zeros((10**6, 1)), {"k": 10**6 - 1}, MemoryError, "needs about .* GB"),
    ],
)
def test_bad_input(X, options, error, text):
    with pytest.raises(error, match=text):
        gr.nearest_neighbors(X, **{"k": 1} | options)


@pytest.mark.parametrize(
    ("queries", "k", "text"),
    [
        ([[1, 2]], 1, "queries has 2 columns, but the points to search have 1"),
        ([[np.nan]], 1, r"queries\[0, 0\] is NaN"),
        ([[1e300]], 1, "distances overflow"),
        ([[1]], 3, "k is 3, but X has only 2 rows"),
    ],
)
def test_bad_queries(queries, k, text):
    with pytest.raises(ValueError, match=text):
        gr.NeighborIndex([[0], [1]]).query(queries, k)
