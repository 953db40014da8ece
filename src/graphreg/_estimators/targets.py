"""Finds the labelled rows of y, as users hold it."""

from __future__ import annotations

import sys
import warnings
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from graphreg._checks import is_pandas, real_array
from graphreg._graph import Graph
from graphreg._labels import read_vertices

Rows = NDArray[np.intp]

# A marker that stands for both -1 and "-1".
MINUS_ONE = object()


def entries_of(y: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return y as an array, and which of its entries are missing."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if scipy.sparse.issparse(y):
        raise TypeError("y must be dense; call .toarray() on it")
    masked = np.ma.getmaskarray(y) if isinstance(y, np.ma.MaskedArray) else False
    # Left to itself, NumPy would turn NaN beside strings into "nan", and Int64 into floats.
    if isinstance(y, list | tuple):
        y = np.array(y, object)
    elif is_pandas(y, "Series", "Categorical") and not isinstance(y.dtype, np.dtype):
        y = y.astype(object)
    entries = np.asarray(y)
    if entries.ndim not in (1, 2):
        raise ValueError(f"y must have a row for each point; got shape {entries.shape}")
    if entries.dtype.kind == "O":
        absent = getattr(sys.modules.get("pandas"), "NA", None)
        flags = [e is None or e is absent or bool(e != e) for e in entries.flat]
        return entries, np.reshape(flags, entries.shape).astype(bool) | masked
    return entries, (entries != entries) | masked


def is_marked(entries: NDArray[Any], missing: NDArray[np.bool_], marker: object) -> Any:
    if marker is MINUS_ONE:
        return is_marked(entries, missing, -1) | is_marked(entries, missing, "-1")
    marked = np.zeros(entries.shape, bool)
    if marker is not None:
        marked[~missing] = entries[~missing] == marker
    return marked


def read_classes(y: Any, unlabeled: object, *, warn: bool = True) -> tuple[int, Rows, NDArray[Any]]:
    """Return the length of y, its labelled rows and their classes."""
    entries, missing = entries_of(y)
    if entries.ndim == 2:
        column_or_1d(np.zeros(entries.shape), warn=warn)
        entries, missing = entries[:, 0], missing[:, 0]
    if not (isinstance(unlabeled, str) and unlabeled == "auto"):
        missing |= is_marked(entries, missing, unlabeled)
    elif not missing.any():
        minus = is_marked(entries, missing, MINUS_ONE)
        plus = is_marked(entries, missing, 1) | is_marked(entries, missing, "1")
        if not (minus.any() and plus.any() and (minus | plus).all()):
            missing = minus
        elif warn:
            warnings.warn(
                "y holds only -1 and +1, so both are classes and nothing is unlabelled; pass "
                "unlabeled=-1 if -1 marks unlabelled rows, or unlabeled=None to silence this",
                UserWarning,
                stacklevel=5,
            )
    rows = _require_some(np.flatnonzero(~missing))
    return len(entries), rows, class_array(entries[rows])


def class_array(classes: NDArray[Any]) -> NDArray[Any]:
    if classes.dtype.kind == "O":
        texts = [isinstance(entry, str) for entry in classes]
        if any(texts) and not all(texts):
            raise ValueError(
                f"y mixes strings, such as {classes[texts.index(True)]!r}, with "
                f"{classes[texts.index(False)]!r}; if that marks unlabelled rows, pass it as "
                "unlabeled="
            )
        if not any(texts):
            classes = np.array(classes.tolist())
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise ValueError("y contains infinity; mark unlabelled rows with NaN")
    with warnings.catch_warnings():
        # With a label or two for each class, scikit-learn suspects a regression target.
        warnings.simplefilter("ignore", UserWarning)
        check_classification_targets(classes)
    return classes


def read_values(y: Any, unlabeled: object) -> tuple[int, Rows, NDArray[np.float64]]:
    """Return the length of y, its labelled rows and their values."""
    entries, missing = entries_of(y)
    if not (isinstance(unlabeled, str) and unlabeled == "auto"):
        missing |= is_marked(entries, missing, unlabeled)
    gaps = missing.reshape(len(entries), -1)
    if (partial := gaps.any(axis=1) != gaps.all(axis=1)).any():
        raise ValueError(
            f"y[{np.argmax(partial)}] has some outputs but not all; fit those outputs separately"
        )
    rows = _require_some(np.flatnonzero(~gaps.all(axis=1)))
    values = real_array("y", entries[rows]).astype(np.float64)
    if (infinite := np.isinf(values).reshape(len(rows), -1).any(axis=1)).any():
        raise ValueError(
            f"y[{rows[np.argmax(infinite)]}] is infinite; mark unlabelled rows with NaN"
        )
    return len(entries), rows, values


def place(X: Any, n: int, y: Any, length: int, rows: Rows) -> Rows:
    """Turn rows of y into vertices: by name on a graph with names, and otherwise by order."""
    if isinstance(X, Graph) and X.names is not None and is_pandas(y, "Series", "DataFrame"):
        if not y.index.is_unique:
            raise ValueError(f"y has {y.index[y.index.duplicated()][0]!r} twice in its index")
        try:
            return read_vertices(X, y.index[rows]).astype(np.intp)
        except ValueError as error:
            raise ValueError(
                f"y is aligned by its index, in which {error}; or pass y.to_numpy()"
            ) from None
    if length != n:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n} and {length}")
    return rows


def _require_some(rows: Rows) -> Rows:
    if not len(rows):
        raise ValueError("y has no labelled row; label at least one")
    return rows
