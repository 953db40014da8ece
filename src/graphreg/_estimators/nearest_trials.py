"""Tries means over the nearest labelled points, which can beat a graph in few dimensions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphreg._estimators.candidates import Candidate, Report, Table, Trial
from graphreg._estimators.neighborhoods import Neighborhood
from graphreg._neighbors import Neighbors

_COUNTS = (1, 3, 6, 12, 30)


class NearestTrials:
    """A candidate has the power 0, and its `modes` are the number of labels that it averages."""

    def __init__(self, neighborhoods: list[Neighborhood], n_jobs: int | None) -> None:
        self._indexes, self._n_jobs = [n.index for n in neighborhoods], n_jobs

    def candidates(self) -> list[Candidate]:
        return [
            Candidate(graph, 0, count, 0.0, 1.0)
            for graph, index in enumerate(self._indexes)
            if index is not None and index not in self._indexes[:graph]
            for count in _COUNTS
        ]

    def run(
        self,
        candidates: list[Candidate],
        vertices: NDArray[np.intp],
        targets: Table,
        report: Report,
    ) -> Trial:
        most = min(max(c.modes for c in candidates), len(vertices) - 1)
        searches = {}
        for graph in {c.graph for c in candidates}:
            index = self._indexes[graph]
            assert index is not None
            searches[graph] = index._points, index._of_rows(vertices, most, self._n_jobs)
        among = {g: s.query(k=most, n_jobs=self._n_jobs) for g, (_, s) in searches.items()}
        held_out = np.array([_mean(among[c.graph], c.modes, targets) for c in candidates])

        def blend(weights: Table) -> Table:
            total: Any = 0.0
            for graph, (points, search) in searches.items():
                own = [
                    (c, w)
                    for c, w in zip(candidates, weights, strict=True)
                    if c.graph == graph and w.any()
                ]
                if own:
                    found = search.query(points, min(most, own[-1][0].modes), n_jobs=self._n_jobs)
                    total += sum(_mean(found, c.modes, targets) * w for c, w in own)
            return total

        return Trial(held_out, np.full(held_out.shape[::2], np.nan), blend)


def _mean(found: Neighbors, count: int, targets: Table) -> Table:
    distances = found.distances[:, :count]
    weights = 1 / (distances / (distances[:, -1:] + 1e-300) + 0.1)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.einsum("ij,ijc->ic", weights, targets[found.indices[:, :count]])
