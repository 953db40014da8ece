"""Finds the labelled rows of y, as users hold it."""

from __future__ import annotations

import numbers
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from graphreg._checks import LARGEST_LABEL, is_pandas, positions, real_array
from graphreg._graph import Graph
from graphreg._labels import read_vertices

Rows = NDArray[np.intp]


class Markers(tuple[object, ...]):
    """Entries that mean "unlabelled", besides missing ones."""


MINUS_ONE = Markers((-1, "-1"))
# What gaps and -1 become in an array of strings or bytes.
_SPOILT_MARKERS = ("", "nan", "None", "<NA>", "-1.0", 255)


class Labelled(NamedTuple):
    length: int  # of y
    rows: Rows
    labels: NDArray[Any]
    markers: Markers  # what `unlabeled` came to mean for this y


def is_auto(unlabeled: object) -> bool:
    return isinstance(unlabeled, str) and unlabeled == "auto"


def entries_of(y: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return y as an array, and which of its entries are missing."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if scipy.sparse.issparse(y):
        raise TypeError("y must be dense; call .toarray() on it")
    masked = np.ma.getmaskarray(y) if isinstance(y, np.ma.MaskedArray) else False
    # Left to itself, NumPy would turn NaN beside strings into "nan", and Int64 into floats.
    if isinstance(y, list | tuple | Mapping):
        y = np.array(list(y.values()) if isinstance(y, Mapping) else y, object)
    elif _has_own_gaps(y):
        y = y.astype(object)
    entries = np.asarray(y)
    if entries.ndim not in (1, 2) or not entries.size:
        raise ValueError(f"y must have a row for each point; got shape {entries.shape}")
    if entries.dtype.kind == "O":
        flags = [_is_missing(entry) for entry in entries.flat]
        return entries, np.reshape(flags, entries.shape).astype(bool) | masked
    return entries, (entries != entries) | masked


def _has_own_gaps(y: Any) -> bool:
    """Whether y has a type of pandas's own, or NumPy's strings of any length."""
    kinds = y.dtypes if is_pandas(y, "DataFrame") else [getattr(y, "dtype", np.dtype(object))]
    return hasattr(y, "astype") and any(not isinstance(k, np.dtype) or k.kind == "T" for k in kinds)


def is_marked(entries: NDArray[Any], missing: NDArray[np.bool_], markers: Iterable[object]) -> Any:
    marked = np.zeros(entries.shape, bool)
    for marker in markers:
        marked[~missing] |= entries[~missing] == marker
    return marked


def _markers_of(unlabeled: object) -> Markers:
    if isinstance(unlabeled, Markers):
        return unlabeled
    if np.ndim(np.asarray(unlabeled)):
        raise TypeError(f"unlabeled must be a single marker; got {unlabeled!r}")
    return Markers(() if _is_missing(unlabeled) or is_auto(unlabeled) else (unlabeled,))


def _is_missing(entry: object) -> bool:
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    return entry is None or entry is absent or bool(entry != entry)


def marker_for(y: Any, n: int, unlabeled: object) -> object:
    """The rows that a dict leaves out are missing entries, beside which -1 is no marker."""
    return None if is_auto(unlabeled) and isinstance(y, Mapping) and len(y) < n else unlabeled


def _with_tuples_whole(y: Any) -> Any:
    """NumPy would read tuples as rows. Those of one item are: a column, as from a database."""
    items = list(y.values()) if isinstance(y, Mapping) else y
    if isinstance(items, list | tuple) and any(isinstance(i, tuple) and len(i) > 1 for i in items):
        return np.fromiter(items, object, len(items))
    return y


def read_classes(y: Any, unlabeled: object) -> Labelled:
    entries, missing = entries_of(_with_tuples_whole(y))
    if entries.ndim == 2:
        column_or_1d(np.zeros(entries.shape), warn=True)
        entries, missing = entries[:, 0], missing[:, 0]
    markers = _markers_of(unlabeled)
    if is_auto(unlabeled) and not missing.any():
        minus, plus = is_marked(entries, missing, MINUS_ONE), is_marked(entries, missing, (1, "1"))
        if minus.any() and plus.any() and (minus | plus).all():
            warnings.warn(
                "y holds only -1 and +1, so both are classes and nothing is unlabelled; pass "
                "unlabeled=-1 if -1 marks unlabelled rows, or unlabeled=None to silence this",
                UserWarning,
                stacklevel=5,
            )
        else:
            markers = MINUS_ONE
            _warn_of_spoilt_marker(entries[~minus], len(entries))
    rows = _require_some(np.flatnonzero(~(missing | is_marked(entries, missing, markers))))
    return Labelled(len(entries), rows, class_array(entries[rows]), markers)


def _warn_of_spoilt_marker(classes: NDArray[Any], length: int) -> None:
    for marker in _SPOILT_MARKERS:
        if 2 * np.count_nonzero(classes == marker) > length:
            warnings.warn(
                f"most of y is {marker!r}, which counts as a class; pass unlabeled={marker!r} if "
                "it marks unlabelled rows, or unlabeled=None to silence this",
                UserWarning,
                stacklevel=6,
            )


def class_array(classes: NDArray[Any]) -> NDArray[Any]:
    if classes.dtype.kind == "O":
        texts = [isinstance(entry, str) for entry in classes]
        if all(texts):
            return classes
        if any(texts):
            raise ValueError(
                f"y mixes strings, such as {classes[texts.index(True)]!r}, with "
                f"{classes[texts.index(False)]!r}; if that marks unlabelled rows, pass it as "
                "unlabeled="
            )
        if not all(isinstance(entry, numbers.Number | np.generic | bytes) for entry in classes):
            return _sortable(classes)
        classes = np.array(classes.tolist())
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise ValueError("y contains infinity; mark unlabelled rows with NaN")
    if classes.dtype.kind in "ScV":
        raise TypeError(f"y holds {classes.item(0)!r}; classes must be strings or whole numbers")
    if classes.dtype.kind == "f" and (fractions := classes[classes % 1 != 0]).size:
        raise ValueError(
            f"Unknown label type: y holds {fractions[0]}, which looks continuous; use "
            "GraphRegressor for values, or pass the classes as strings"
        )
    return classes


def _sortable(classes: NDArray[Any]) -> NDArray[Any]:
    """Other objects, such as the intervals from `pandas.cut`, are classes if they have an order."""
    try:
        np.sort(classes)
    except TypeError as error:
        raise TypeError(f"y's classes cannot be sorted ({error}); pass their names") from None
    return classes


def read_values(y: Any, unlabeled: object) -> Labelled:
    entries, missing = entries_of(y)
    markers = _markers_of(unlabeled)
    missing |= is_marked(entries, missing, markers)
    gaps = missing.reshape(len(entries), -1)
    if (partial := gaps.any(axis=1) != gaps.all(axis=1)).any():
        raise ValueError(
            f"y[{np.argmax(partial)}] has some outputs but not all; fit those outputs separately"
        )
    rows = _require_some(np.flatnonzero(~gaps.all(axis=1)))
    values = real_array("y", entries[rows]).astype(np.float64)
    sizes = np.abs(values).reshape(len(rows), -1).max(axis=1)
    if sizes.max() > LARGEST_LABEL:
        first = np.argmax(sizes > LARGEST_LABEL)
        raise ValueError(
            f"y[{rows[first]}] is {values[first]}, but must be finite and within ±{LARGEST_LABEL}; "
            "use a larger unit, or NaN if it marks an unlabelled row"
        )
    return Labelled(len(entries), rows, values, markers)


def is_aligned(X: Any, y: Any) -> bool:
    """Whether y's keys or index say which vertices it labels."""
    has_names = isinstance(X, Graph) and X.names is not None
    return isinstance(y, Mapping) or (has_names and is_pandas(y, "Series", "DataFrame"))


def place(X: Any, n: int, y: Any, found: Labelled) -> Rows:
    """Turn rows of y into vertices: by name on a graph with names, and otherwise by order."""
    if isinstance(y, Mapping):
        keys = np.fromiter(y, object, len(y))[found.rows].tolist()
        if not isinstance(X, Graph):
            return positions("list(y)", keys, n, "its keys are row numbers").astype(np.intp)
        try:
            return read_vertices(X, keys).astype(np.intp)
        except ValueError as error:
            raise ValueError(f"y is aligned by its keys, in which {error}") from None
    if is_aligned(X, y):
        if not y.index.is_unique:
            raise ValueError(f"y has {y.index[y.index.duplicated()][0]!r} twice in its index")
        try:
            return read_vertices(X, y.index[found.rows]).astype(np.intp)
        except ValueError as error:
            raise ValueError(
                f"y is aligned by its index, in which {error}; or pass y.to_numpy()"
            ) from None
    if found.length != n:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n} and {found.length}")
    return found.rows


def _require_some(rows: Rows) -> Rows:
    if not len(rows):
        raise ValueError("y has no labelled row; label at least one")
    return rows
