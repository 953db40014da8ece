"""Reads the features that an estimator is given."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from graphreg._checks import is_pandas
from graphreg._features import checked_csr, checked_features

# Sparse rows of this many columns are words or the like, and not measurements with units.
WIDE_ROWS = 1000


def checked(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Return X as the core searches it. With `reset`, note its columns; otherwise compare them."""
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    if isinstance(X, np.matrix):
        X = np.asarray(X)
    if is_pandas(X, "DataFrame"):
        validate_data(estimator, X, skip_check_array=True, reset=reset)
        points = checked_features("X", X)
    else:
        points = validate_data(
            estimator,
            checked_csr("X", X) if scipy.sparse.issparse(X) and X.ndim == 2 else X,
            accept_sparse="csr",
            dtype=[np.float64, np.float32, np.uint8],
            ensure_all_finite=False,
            reset=reset,
        )
    if reset and points.shape[0] < 2:
        raise ValueError("X has 1 sample; a graph needs at least 2")
    sparse = scipy.sparse.issparse(points)
    stored = points.data if sparse else points
    if stored.dtype.kind == "f" and not (finite := np.isfinite(stored)).all():
        first = np.argmin(finite)
        row = points.tocoo().row[first] if sparse else first // points.shape[1]
        column = points.indices[first] if sparse else first % points.shape[1]
        label = X.columns[column] if is_pandas(X, "DataFrame") else column
        raise ValueError(f"X has NaN or infinity in row {row}, column {label}; impute or drop it")
    return checked_features("X", points)


def is_like_adjacency(X: Any) -> bool:
    """Features are hardly ever square, symmetric and not negative."""
    if not X.shape[0] == X.shape[1] > 3 or X.min() < 0:
        return False
    differs = X != X.T
    return not differs.sum() and X.sum() > X.diagonal().sum()


def is_text(X: Any) -> bool:
    """Wide sparse rows are mostly documents, whose lengths say little."""
    n, columns = X.shape
    if not scipy.sparse.issparse(X) or columns < WIDE_ROWS or X.nnz >= 0.1 * n * columns:
        return False
    # A table of numbers and one-hot categories has full columns, and rows of about one length.
    lengths = np.diff(X.indptr)
    has_full_column = np.bincount(X.indices, minlength=1).max() > 0.9 * n
    return not (has_full_column and lengths.std() < 0.2 * lengths.mean())


def with_word_for_empty(documents: Any) -> scipy.sparse.csr_array:
    """An empty document has no direction, so give it a word that no other has."""
    rows = scipy.sparse.csr_array(documents)
    is_empty = scipy.sparse.csr_array((np.diff(rows.indptr) == 0)[:, None], dtype=rows.dtype)
    return scipy.sparse.hstack([rows, is_empty], format="csr")


def empty_documents(documents: Any) -> NDArray[Any]:
    """The rows to which `with_word_for_empty` gave its word."""
    return np.flatnonzero(documents.indices[documents.indptr[:-1]] == documents.shape[1] - 1)
