"""Nearest-neighbour search."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from graphreg import _core
from graphreg._blas import single_threaded_blas
from graphreg._checks import check_choice, check_flag, check_integer, check_pickle_format
from graphreg._execution import Progress, execution
from graphreg._features import checked_distances, checked_features, core_features

Metric = Literal["euclidean", "cosine"]
Search = Literal["auto", "exact", "approximate"]

METRICS = ("euclidean", "cosine")
SEARCHES = ("auto", "exact", "approximate")

_PICKLE_FORMAT = 1


class Neighbors(tuple[NDArray[np.int32], NDArray[np.float64]]):
    """The pair ``(indices, distances)``, and how well the search did.

    Attributes
    ----------
    indices, distances : ndarray of shape (n, k)
        Nearest first; equally near points come in the order of their indices.
    recall : float or None
        The share of the true neighbours that an approximate search found for a sample of the
        points, or None if the search was exact.

    Examples
    --------
    >>> import graphreg as gr
    >>> found = gr.nearest_neighbors([[0], [1], [3]], 1)
    >>> found.indices.ravel().tolist(), found.recall
    ([1, 0, 1], None)
    """

    recall: float | None

    def __new__(
        cls, indices: NDArray[np.int32], distances: NDArray[np.float64], recall: float | None = None
    ) -> Self:
        self = super().__new__(cls, (indices, distances))
        self.recall = recall
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    @property
    def indices(self) -> NDArray[np.int32]:
        return self[0]

    @property
    def distances(self) -> NDArray[np.float64]:
        return self[1]


def check_k(k: object, n: int, *, itself: bool = False) -> int:
    """Check that each query can have k neighbours among n points."""
    count, most = check_integer("k", k, 1), n if itself else n - 1
    if count > most:
        remedy = f"pass a k of at most {most}" if most else "neighbours need at least 2"
        raise ValueError(f"k is {k}, but X has only {n} row{'s' * (n != 1)}; {remedy}")
    return count


def build_index(
    points: Any, k: int, metric: str, search: str, seed: int, run: _core.Execution
) -> _core.NeighborIndex:
    """Index checked features, with BLAS held to one thread. `k` only guides the tuning."""
    check_choice("metric", metric, METRICS)
    check_choice("search", search, SEARCHES)
    seed = check_integer("seed", seed, 0) % 2**64
    return _core.NeighborIndex(core_features(points), metric, search, k, seed, run)


class NeighborIndex:
    """Points made ready for repeated searches, among themselves or from new points.

    Several threads may query one index at a time. It can be pickled.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n, d)
        One point a row.
    k : int
        About how many neighbours will be asked for. It affects only the speed.
    metric, search, seed, n_jobs, progress
        As in `nearest_neighbors`.
    copy : bool
        Pass False to save memory if X will not change while the index is in use.

    Examples
    --------
    >>> import graphreg as gr
    >>> index = gr.NeighborIndex([[0], [1], [3]])
    >>> indices, distances = index.query([[2.5]], k=2)
    >>> indices.tolist(), distances.tolist()
    ([[2, 1]], [[0.5, 1.5]])
    """

    def __init__(
        self,
        X: Any,
        k: int = 10,
        *,
        metric: Metric = "euclidean",
        search: Search = "auto",
        seed: int = 0,
        copy: bool = True,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> None:
        points = checked_features("X", X)
        k = min(check_integer("k", k, 1), points.shape[0])
        # The core trusts the structure of sparse rows, so the caller must not be able to change it.
        if check_flag("copy", copy) or scipy.sparse.issparse(points):
            points = points.copy()
        self._points = points
        self._options = {"k": k, "metric": metric, "search": search, "seed": seed}
        with execution(n_jobs, progress) as run, single_threaded_blas():
            self._core = build_index(points, k, metric, search, seed, run)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of points and of features."""
        rows, columns = self._points.shape
        return rows, columns

    def query(
        self,
        queries: Any = None,
        k: int = 10,
        *,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> Neighbors:
        """Find the k nearest indexed points to each row of `queries`.

        Without `queries`, find each indexed point's k nearest others.
        """
        k = check_k(k, self.shape[0], itself=queries is not None)
        if queries is not None:
            sparse = scipy.sparse.issparse(self._points)
            queries = core_features(checked_features("queries", queries, sparse=sparse, min_rows=0))
        with execution(n_jobs, progress) as run, single_threaded_blas():
            return Neighbors(*self._core.nearest(queries, k, run))

    @cached_property
    def _places(self) -> tuple[NDArray[np.int32], scipy.sparse.csr_array] | None:
        """If some points are identical: each one's place, and a row of the points at each place."""
        place_of = self._core.places()
        n = len(place_of)
        if place_of.max() + 1 == n:
            return None
        return place_of, scipy.sparse.csr_array((np.ones(n), (place_of, np.arange(n))))

    def _of_rows(self, rows: NDArray[Any], k: int, n_jobs: int | None) -> NeighborIndex:
        options: dict[str, Any] = self._options | {"k": k}
        return NeighborIndex(self._points[rows], **options, copy=False, n_jobs=n_jobs)

    def __repr__(self) -> str:
        return f"<NeighborIndex: {self.shape[0]} points, {self.shape[1]} features>"

    def __getstate__(self) -> dict[str, Any]:
        points = self._points
        arrays = (
            (points.data, points.indices, points.indptr)
            if scipy.sparse.issparse(points)
            else points
        )
        return {
            "format": _PICKLE_FORMAT,
            "X": arrays,
            "shape": self.shape,
            "options": self._options,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_format("index", state["format"], _PICKLE_FORMAT)
        X = state["X"]
        points = scipy.sparse.csr_array(X, state["shape"]) if isinstance(X, tuple) else X
        NeighborIndex.__init__(self, points, **state["options"], copy=False)


def nearest_neighbors(
    X: Any,
    k: int,
    *,
    metric: Metric | Literal["precomputed"] = "euclidean",
    search: Search = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Neighbors:
    """Find each point's k nearest other points.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n, d)
        One point a row. C-ordered uint8, float32 and float64 arrays are not copied.
    k : int
        From 1 to n - 1.
    metric : {"euclidean", "cosine", "precomputed"}
        The cosine distance is 1 - cos. With "precomputed", X is an n x n matrix of distances; if
        it is sparse, only its stored entries count.
    search : {"auto", "exact", "approximate"}
        "approximate" works until it finds over 99% of the true neighbours of a sample. "auto" is
        exact unless that would take more than some tens of seconds of one core. Sparse, small and
        low-dimensional inputs are always searched exactly.
    seed : int
        Fixes the samples that approximate search draws.
    n_jobs : int, optional
        Threads; all usable cores by default. The result does not depend on it.
    progress : bool or callable, optional
        True draws a bar. A callable is given (stage, fraction) about ten times a second.

    Returns
    -------
    Neighbors
        ``(indices, distances)``, each n x k, nearest first. Its `recall` is None if it is exact.

    Examples
    --------
    >>> import graphreg as gr
    >>> indices, distances = gr.nearest_neighbors([[0], [1], [3]], 2)
    >>> indices.tolist()
    [[1, 2], [0, 2], [1, 0]]
    >>> distances.tolist()
    [[1.0, 3.0], [1.0, 2.0], [2.0, 3.0]]
    """
    check_choice("metric", metric, (*METRICS, "precomputed"))
    check_choice("search", search, SEARCHES)
    with execution(n_jobs, progress) as run, single_threaded_blas():
        if metric == "precomputed":
            matrix = checked_distances(X)
            k = check_k(k, matrix.shape[0])
            return Neighbors(*_core.nearest_in_matrix(core_features(matrix), k, run))
        points = checked_features("X", X)
        k = check_k(k, points.shape[0])
        return Neighbors(*build_index(points, k, metric, search, seed, run).nearest(None, k, run))
