"""Turns feature matrices, as users hold them, into what the core searches."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from graphreg import _core
from graphreg._checks import is_pandas, real_array
from graphreg._graph_input import MAX_VERTICES

# Up to this many columns, or from this density on, dense rows take about as little memory as
# sparse ones, and are searched far faster.
_ALWAYS_DENSE_COLUMNS = 16
_DENSE_FROM = 0.2


def checked_features(name: str, X: Any, *, sparse: bool | None = None, min_rows: int = 1) -> Any:
    """Return a C-ordered array or a canonical CSR array, sharing X's memory where possible.

    `sparse` forces one of the two. The core checks that the values are finite.
    """
    if is_pandas(X, "DataFrame") and len(X.columns) and hasattr(X, "sparse"):
        X = _from_sparse_frame(X)
    if not scipy.sparse.issparse(X):
        X = _from_frame(name, X) if is_pandas(X, "DataFrame") else real_array(name, X)
    if len(X.shape) != 2:
        remedy = f"; for a single feature pass {name}.reshape(-1, 1)" if len(X.shape) == 1 else ""
        raise ValueError(f"{name} must have one point a row; got shape {X.shape}{remedy}")
    if X.shape[0] < min_rows or X.shape[1] == 0:
        raise ValueError(f"{name} must have at least one row and column; got shape {X.shape}")
    if max(X.shape) > MAX_VERTICES:
        raise ValueError(f"{name} can have {MAX_VERTICES} rows or columns; got shape {X.shape}")
    if scipy.sparse.issparse(X):
        X = checked_csr(name, X)
        if sparse is None:
            rows, columns = X.shape
            sparse = columns > _ALWAYS_DENSE_COLUMNS and X.nnz < _DENSE_FROM * rows * columns
        if not sparse:
            X = X.toarray()
    if not sparse:
        return np.require(X, _narrowest_exact_type(X), ["C", "A", "E"])
    if not scipy.sparse.issparse(X):
        return scipy.sparse.csr_array(X.astype(np.float64, copy=False))
    if not X.data.all():
        X = X.copy()
        X.eliminate_zeros()
    return X


def checked_distances(X: Any) -> Any:
    """Return a square matrix in the same forms. A stored zero is a distance, so it stays."""
    sparse = scipy.sparse.issparse(X) and len(X.shape) == 2
    matrix = checked_csr("X", X) if sparse else checked_features("X", X, sparse=False)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f'with metric="precomputed", X must be square; got shape {matrix.shape}')
    return matrix


def core_features(X: Any) -> _core.Features:
    """Wrap what `checked_features` returned."""
    if scipy.sparse.issparse(X):
        return _core.Features.sparse(X.shape[1], X.indptr, X.indices, X.data)
    return _core.Features.dense(X)


def checked_csr(name: str, matrix: Any) -> scipy.sparse.csr_array:
    """Return sound, sorted rows without repeats, and leave `matrix` as it is."""
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers; got {matrix.dtype}")
    try:
        # SciPy's own routines trust the arrays, and its checks may change them: check a new view.
        if matrix.format in ("csr", "csc", "bsr"):
            matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
            matrix.check_format(full_check=True)
            if (np.diff(matrix.indptr) < 0).any():
                raise ValueError("indptr decreases")
        elif matrix.format == "coo":
            matrix = type(matrix)((matrix.data, (matrix.row, matrix.col)), shape=matrix.shape)
    except ValueError as error:
        raise ValueError(f"{name} is corrupt ({error}); rebuild it") from None
    rows = scipy.sparse.csr_array(matrix)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def _from_sparse_frame(frame: Any) -> Any:
    return frame.sparse.to_coo() if all(t.fill_value == 0 for t in frame.dtypes) else frame


def _from_frame(name: str, frame: Any) -> NDArray[Any]:
    kinds = set(frame.dtypes)
    if not all(kind.kind in "biuf" for kind in kinds):
        # Column by column, so that an error names one, and numbers do not become Python objects.
        columns = [
            real_array(f"{name}[{label!r}]", column, "encode or drop that column")
            for label, column in frame.items()
        ]
        return np.column_stack(columns)
    if len(kinds) == 1 and isinstance(kinds.pop(), np.dtype):
        return np.asarray(frame)
    return np.asarray(frame.to_numpy(dtype=np.float64, na_value=np.nan))


def _narrowest_exact_type(X: NDArray[Any]) -> type[np.generic]:
    if X.dtype.kind == "f":
        return np.float32 if X.itemsize <= 4 else np.float64
    if X.dtype in (np.bool_, np.uint8) or not X.size:
        return np.uint8
    low, high = int(X.min()), int(X.max())
    if low >= 0 and high < 2**8:
        return np.uint8
    return np.float32 if max(-low, high) <= 2**24 else np.float64
