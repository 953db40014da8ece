"""Turns `vertices` and `values`, as users hold them, into positions and a float64 matrix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphreg._checks import (
    LARGEST_LABEL,
    entry_name,
    is_pandas,
    position_type,
    positions,
    real_array,
)
from graphreg._graph import Graph


@dataclass(frozen=True)
class Labels:
    vertices: NDArray[np.int32]
    values: NDArray[np.float64]  # always (k, c)
    is_vector: bool  # whether the user's values were (k,)
    column_names: list[Hashable] | None


def read_labels(graph: Graph, vertices: Any, values: Any) -> Labels:
    found = read_vertices(graph, vertices)
    if not len(found):
        raise ValueError("vertices is empty; label at least one vertex")
    column_names = None
    if is_pandas(values, "Series", "DataFrame"):
        column_names = list(values.columns) if values.ndim == 2 else [values.name]
        if graph.names is not None and not in_step(vertices, values):
            values = by_names(graph.names[found], values)
    array = real_array("values", values, "give each class a column of 0 and 1")
    if array.ndim not in (1, 2) or len(array) != len(found) or not array.size:
        hint = "; pass values[vertices]" if array.shape[:1] == (graph.n_vertices,) else ""
        raise ValueError(
            f"values must have shape ({len(found)},) or ({len(found)}, c), a row for each labelled "
            f"vertex; got {array.shape}{hint}"
        )
    array = np.ascontiguousarray(array, dtype=np.float64)
    if not (array.min() >= -LARGEST_LABEL and array.max() <= LARGEST_LABEL):
        first = np.argmin(np.abs(array) <= LARGEST_LABEL)
        raise ValueError(
            f"{entry_name('values', first, array.shape)} is {array.flat[first]}; values must be "
            f"finite and within ±{LARGEST_LABEL}, so leave unlabelled vertices out of vertices"
        )
    return Labels(found, array.reshape(len(found), -1), array.ndim == 1, column_names)


def with_columns(values: Any, columns: list[Hashable] | None) -> Any:
    """Put a DataFrame that has the columns of earlier labels in their order."""
    if columns is None or not is_pandas(values, "DataFrame") or not values.columns.is_unique:
        return values
    place = {name: i for i, name in enumerate(values.columns)}
    is_alike = Counter(values.columns) == Counter(columns)
    return values.iloc[:, [place[name] for name in columns]] if is_alike else values


def without_repeats(graph: Graph, labels: Labels) -> Labels:
    """Count each vertex once, which needs its labels to agree."""
    if np.bincount(labels.vertices).max() == 1:
        return labels
    distinct, first, group = np.unique(labels.vertices, return_index=True, return_inverse=True)
    differs = (labels.values != labels.values[first[group]]).any(axis=1)
    if differs.any():
        row = int(np.argmax(differs))
        name = graph._as_given(labels.vertices).item(row)
        raise ValueError(
            f"vertices repeats {name!r} with different values (rows {first[group[row]]} and {row}),"
            " so no function passes through them; use tikhonov, which allows noisy labels"
        )
    return replace(labels, vertices=distinct, values=labels.values[first])


def read_vertices(graph: Graph, vertices: Any) -> NDArray[np.int32]:
    """Return positions, from a boolean mask, or from positions or names as the graph requires."""
    if isinstance(vertices, set | frozenset):
        raise TypeError("vertices is a set, which has no order to match values by; pass a list")
    if not isinstance(vertices, Iterable) or isinstance(vertices, str | bytes):
        raise TypeError(f"vertices must be a sequence or a boolean mask; got {vertices!r:.80}")
    if not hasattr(vertices, "dtype") and not is_pandas(vertices, "DataFrame"):
        vertices = list(vertices)
    if _is_mask(vertices):
        return _from_mask(graph, vertices)
    if graph.names is not None:
        return _from_names(graph, vertices if isinstance(vertices, list) else _as_list(vertices))
    remedy = "on this graph, vertices are positions"
    found = positions("vertices", vertices, graph.n_vertices, remedy)
    _check_one_dimensional(found)
    return found


def _is_mask(vertices: Any) -> bool:
    if isinstance(vertices, list):
        return bool(vertices) and all(isinstance(v, bool | np.bool_) for v in vertices)
    return getattr(getattr(vertices, "dtype", None), "kind", None) == "b"


def _check_one_dimensional(vertices: Any) -> None:
    if np.ndim(vertices) != 1:
        raise ValueError(f"vertices must be one-dimensional; got shape {np.shape(vertices)}")


def _as_list(vertices: Any) -> list[Any]:
    _check_one_dimensional(vertices)
    return list(vertices.tolist())


def _from_mask(graph: Graph, mask: Any) -> NDArray[np.int32]:
    flags = real_array("vertices", mask)
    _check_one_dimensional(flags)
    if flags.dtype.kind != "b" and np.isnan(flags).any():
        raise ValueError(f"vertices[{np.argmax(np.isnan(flags))}] is missing; fill it with False")
    if graph.names is not None and is_pandas(mask, "Series"):
        return _from_names(graph, mask.index[flags != 0].tolist())
    if len(flags) != graph.n_vertices:
        raise ValueError(
            f"vertices is a mask of length {len(flags)}; it needs an entry for each of the "
            f"graph's {graph.n_vertices} vertices"
        )
    return np.flatnonzero(flags).astype(position_type(len(flags)))


def _from_names(graph: Graph, names: list[Any]) -> NDArray[np.int32]:
    known = graph._position_of_name
    found = np.array([known.get(n, -1) if isinstance(n, Hashable) else -1 for n in names], np.int32)
    if (found < 0).any():
        first = int(np.argmin(found))
        raise ValueError(
            f"vertices[{first}] is {names[first]!r}, which is not in graph.names; on this graph, "
            f"vertices are names such as {next(iter(known))!r}"
        )
    return found


def in_step(vertices: Any, values: Any) -> bool:
    """Whether the two are columns of one table, or its index and a column, so already in step."""
    if not is_pandas(values, "Series", "DataFrame"):
        return False
    if is_pandas(vertices, "Index"):
        return bool(vertices.equals(values.index))
    is_column = is_pandas(vertices, "Series") and not _is_mask(vertices)
    return is_column and bool(vertices.index.equals(values.index))


def by_names(names: NDArray[Any], values: Any) -> Any:
    """The rows of a Series or DataFrame for these vertices, in their order."""
    wanted = names.tolist()
    if values.index.tolist() == wanted:
        return values
    remedy = "index it by vertex name, or pass values.to_numpy() to match by order"
    if not values.index.is_unique:
        repeated = values.index[values.index.duplicated()].tolist()[0]
        raise ValueError(f"values has {repeated!r} more than once in its index; {remedy}")
    rows = values.index.get_indexer(wanted)
    if (rows < 0).any():
        raise ValueError(f"values has no row for the vertex {wanted[np.argmin(rows)]!r}; {remedy}")
    return values.iloc[rows]
