"""Which candidates `method="auto"` tries, and by which means."""

from __future__ import annotations

from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphreg._estimators.candidates import Candidate, Report, Table, Trial
from graphreg._estimators.diffusion import Diffusion
from graphreg._estimators.fold_trials import FoldTrials
from graphreg._estimators.kernel_trials import KernelTrials
from graphreg._estimators.nearest_trials import NearestTrials
from graphreg._estimators.neighborhoods import Neighborhood

_NOISES_OF_ROUGH_VALUES = (0.0, 5.0)


class Trials:
    """Kernels on the graphs, or folds if there are too many labels; then means of near labels."""

    def __init__(
        self, neighborhoods: list[Neighborhood], k: int, for_classes: bool, n_jobs: int | None
    ) -> None:
        graphs, indexes = [n.graph for n in neighborhoods], [n.index for n in neighborhoods]
        self._for_classes, self._is_given = for_classes, indexes[0] is None
        diffusions = [Diffusion(graph, n_jobs, precise=not for_classes) for graph in graphs]
        self._diffusions = diffusions
        self._sparsest = [indexes.index(index) for index in indexes]  # of the same points' graphs
        self._nearest = NearestTrials([] if for_classes else neighborhoods, n_jobs)
        # The kernels' values are divided by the roots of the degrees, with their rounding errors.
        # That spoils values, and the harmonic solution, at faintly tied vertices.
        is_sound = not diffusions[0].faint.any()
        is_affordable = KernelTrials.is_affordable(k, graphs[0].n_vertices)
        kernels = KernelTrials(diffusions, self._sparsest, for_classes)
        self._plain = FoldTrials(diffusions, False, n_jobs)
        folds = FoldTrials(diffusions, True, n_jobs) if for_classes else self._plain
        self._on_graphs = kernels if is_affordable and (is_sound or for_classes) else folds
        self._harmonic = kernels if is_affordable and is_sound else self._plain

    def candidates(
        self, vertices: NDArray[np.intp], columns: int, report: Report
    ) -> list[Candidate]:
        if not self._for_classes and len(vertices) == 2:
            # Either label predicts the other as badly as can be, which would pass for pure noise.
            return [Candidate.harmonic(0)]
        found = self._on_graphs.candidates(vertices, columns, report)
        # The kernels miss rough values. On features, the means of near labels see to those.
        if not self._for_classes and self._on_graphs is not self._plain and self._is_given:
            found += [Candidate(0, 1, 0, noise, 0.0) for noise in _NOISES_OF_ROUGH_VALUES]
        return found + self._nearest.candidates()

    def rival(self, graph: int) -> Candidate:
        """What may replace a whole blend of class scores that rests mostly on this graph.

        Those scores have a mean of zero, which cuts a large cluster in two rather than leave a
        class with a small one. The harmonic solution has no such leaning.
        """
        return Candidate.harmonic(self._sparsest[graph])

    def unseen(self, graph: int, vertices: NDArray[np.intp], columns: int) -> Any:
        """The vertices at which the candidates on this graph cannot be trusted."""
        faint = self._for_classes and self.diffusion(graph).faint
        if isinstance(self._on_graphs, KernelTrials):
            return faint | self._on_graphs.unseen(graph, vertices, columns)
        return faint

    def diffusion(self, graph: int) -> Diffusion:
        """On the sparsest graph of the same points as this one."""
        return self._diffusions[self._sparsest[graph]]

    def run(
        self,
        candidates: list[Candidate],
        vertices: NDArray[np.intp],
        targets: Table,
        report: Report,
    ) -> Trial:
        return Trial.joined(
            [
                means.run([*group], vertices, targets, report)
                for means, group in groupby(candidates, self._means_of)
            ]
        )

    def _means_of(self, candidate: Candidate) -> KernelTrials | FoldTrials | NearestTrials:
        if candidate.power == 0:
            return self._nearest
        if candidate == Candidate.harmonic(candidate.graph):
            return self._harmonic
        return self._on_graphs if candidate.modes or self._for_classes else self._plain

    def keep(self, candidates: list[Candidate]) -> None:
        """Let go of what only other candidates need."""
        if isinstance(self._on_graphs, KernelTrials):
            self._on_graphs.keep(candidates)
