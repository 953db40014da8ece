"""Pictures of solutions and fits. They need matplotlib: ``pip install ".[plot]"``.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from graphreg import bounds
from graphreg._checks import is_pandas, real_array
from graphreg._estimators.targets import entries_of
from graphreg._graph import Graph, as_graph
from graphreg._labels import by_names, read_labels, read_vertices
from graphreg._regularize import tikhonov
from graphreg._smoothness import FIRST_POWER, Smoothness
from graphreg._solution import Solution

__all__ = ["plot_bound", "plot_selection", "plot_solution"]

# More edges than this only paint the picture grey.
_MOST_EDGES = 50_000


def plot_solution(
    graph: Any,
    values: Any,
    coordinates: ArrayLike | None = None,
    *,
    labelled: Any = None,
    ax: Any = None,
) -> Any:
    """Colour each vertex by its value or class.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
    values : Solution or array_like with a row for each vertex
        Floats get a colour bar, and anything else a legend. Of several columns, the largest wins.
        Vertices without a value get no dot.
    coordinates : array_like of shape (n, 2), optional
        An embedding. By default, the two lowest eigenvectors that are not null.
    labelled : array_like, optional
        Vertices to ring.
    """
    graph = as_graph(graph)
    values, coordinates = _in_order(graph, values), _in_order(graph, coordinates)
    shown = np.asanyarray(values.values if isinstance(values, Solution) else values)
    if shown.ndim == 2:
        shown = shown[:, 0] if shown.shape[1] == 1 else _winners(shown)
    points = (
        _spectral_layout(graph) if coordinates is None else real_array("coordinates", coordinates)
    )
    if shown.shape != (graph.n_vertices,) or points.shape != (graph.n_vertices, 2):
        raise ValueError(
            f"values and coordinates need the shapes (n,) and (n, 2), with n = {graph.n_vertices}; "
            f"got {shown.shape} and {points.shape}"
        )
    ax = ax or plt.subplots()[1]
    if graph.n_edges <= _MOST_EDGES:
        entries = graph.adjacency.tocoo()
        ends = np.column_stack([entries.row, entries.col])[entries.row < entries.col]
        ax.add_collection(
            LineCollection(list(points[ends]), colors="0.85", linewidths=0.4, zorder=0)
        )
    size = np.clip(15_000 / graph.n_vertices, 1, 40)
    if shown.dtype.kind == "f":
        ax.figure.colorbar(ax.scatter(*points.T, size, shown, linewidths=0), ax=ax)
    else:
        entries, missing = entries_of(shown)
        classes, codes = np.unique(entries[~missing], return_inverse=True)
        for code, value in enumerate(classes):
            ax.scatter(*points[~missing][codes == code].T, size, label=str(value), linewidths=0)
        ax.legend(markerscale=(30 / size) ** 0.5, fontsize="small", frameon=False)
    if labelled is not None:
        ax.scatter(*points[read_vertices(graph, labelled)].T, size + 50, "none", edgecolors="black")
    ax.set(xticks=[], yticks=[])
    return ax


def _in_order(graph: Graph, rows: Any) -> Any:
    """A Series or DataFrame that is indexed by the graph's names is aligned by them."""
    if graph.names is None or not is_pandas(rows, "Series", "DataFrame"):
        return rows
    return by_names(graph.names, rows) if set(rows.index) == set(graph.names) else rows


def _winners(table: Any) -> Any:
    """Each row's largest column, masked where the vertex was not reached."""
    return np.ma.array(table.argmax(axis=1), mask=np.isnan(table).all(axis=1))


def _spectral_layout(graph: Graph) -> Any:
    if graph.n_components > 1 or graph.n_vertices < 3:
        raise ValueError("pass coordinates: only a connected graph has a layout of its own")
    return graph.eigenpairs(3, normalized=True)[1][:, 1:] / np.sqrt(graph.degrees)[:, None]


def plot_selection(model: Any, *, ax: Any = None) -> Any:
    """Show what a fit with ``method="auto"`` tried: the least held-out loss of each power on each
    graph, in a dot whose area is their weight in the answer."""
    rows = getattr(model, "selection_", None)
    if not rows:
        raise ValueError('model must be fitted with method="auto", on labels that differ')
    ax = ax or plt.subplots()[1]
    powers = sorted({row["power"] for row in rows})
    for graph in dict.fromkeys(row["graph"] for row in rows):
        groups = {
            i: [r for r in rows if (r["graph"], r["power"]) == (graph, p)]
            for i, p in enumerate(powers)
        }
        groups = {i: group for i, group in groups.items() if group}
        losses = [min(row["loss"] for row in group) for group in groups.values()]
        (line,) = ax.plot(list(groups), losses, marker=".", label=graph)
        weights = [1500 * sum(row["weight"] for row in group) for group in groups.values()]
        ax.scatter(list(groups), losses, weights, color=line.get_color(), alpha=0.4, linewidths=0)
    ax.set_xticks(range(len(powers)), [str(power or "nearest\nlabels") for power in powers])
    ax.set(xlabel="power of the Laplacian", ylabel="held-out loss")
    ax.margins(0.12)
    ax.legend(title="graph", frameon=False)
    return ax


def plot_bound(
    graph: Any,
    truth: ArrayLike,
    ks: Iterable[int],
    gamma: float,
    *,
    smoothness: Smoothness = FIRST_POWER,
    delta: float = 0.1,
    trials: int = 10,
    seed: int = 0,
    ax: Any = None,
) -> Any:
    """Show the sound bound above the generalization gaps of `tikhonov`, measured on random labels.

    `truth` has a value for every vertex of a connected graph, and `ks` are numbers of labels.
    """
    graph = as_graph(graph)
    graph, truth = graph._unnamed(), _in_order(graph, truth)
    if graph.n_components > 1:
        raise ValueError("the bound says nothing on a disconnected graph")
    y = read_labels(graph, np.arange(graph.n_vertices), truth).values
    counts, rng = list(ks), np.random.default_rng(seed)
    bound = bounds.generalization(
        counts, gamma, graph.spectral_gap(smoothness), delta=delta, label_bound=np.abs(y).max()
    )
    ax = ax or plt.subplots()[1]
    ax.loglog(counts, bound, color="black", label=f"bound, with chance {1 - delta:g}")
    gaps = []
    for k in np.repeat(counts, trials):
        drawn = rng.integers(len(y), size=k)
        errors = (tikhonov(graph, drawn, y[drawn], gamma, smoothness=smoothness).values - y) ** 2
        gaps.append(abs(errors.mean() - errors[drawn].mean()))
    ax.scatter(np.repeat(counts, trials), gaps, 12, alpha=0.6, label="measured")
    ax.set(xlabel="labels", ylabel="gap between true and training error")
    ax.legend(frameon=False)
    return ax
