"""Vertices of which the labels say too little. They take their neighbours' answers."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from graphreg import _core
from graphreg._estimators.candidates import Table
from graphreg._estimators.refits import quietly
from graphreg._execution import execution
from graphreg._graph import Graph
from graphreg._regularize import interpolate


def loose_pieces(graph: Graph, vertices: NDArray[np.intp], n_jobs: int | None) -> NDArray[np.bool_]:
    """Clusters without a label that hardly hang on to the rest.

    A kernel gives them whatever balances its mean, since their ties cost it nothing.
    """
    with execution(n_jobs) as run:
        labels = vertices.astype(np.int32), np.zeros((len(vertices), 1))
        return np.asarray(_core.loose_pieces(graph._solver, *labels, run)[0][:, 0] == 1)


def from_the_rest(
    graph: Graph, table: Table, among: NDArray[np.bool_], n_jobs: int | None
) -> Table:
    """Some rows of the harmonic extension of the others."""
    rest = np.flatnonzero(~among)
    return quietly(interpolate, graph, rest, table[rest], mean_zero=False, n_jobs=n_jobs)[among]
