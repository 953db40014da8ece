"""Averages over graphs, powers and amounts of regularization, by how they fit the labels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphreg._estimators import weights as weighing
from graphreg._estimators.candidates import Candidate, Table, Trial
from graphreg._estimators.decision import Codes, borders
from graphreg._estimators.diffusion import Diffusion
from graphreg._estimators.fold_trials import FoldTrials
from graphreg._estimators.kernel_trials import KernelTrials
from graphreg._estimators.nearest_trials import NearestTrials
from graphreg._estimators.neighborhoods import Neighborhood

# Candidates that weigh less than this share of the heaviest are dropped.
_NEGLIGIBLE = 0.02
# The weights are kept until the labels have grown by this factor.
_GROWTH = 1.25


class Selection:
    """A blend of smoothers, with its `scores` for all vertices and `held_out` for the labels.

    Both are centred. `codes` gives the labels' classes, and is None for regression.
    """

    def __init__(
        self,
        neighborhoods: list[Neighborhood],
        vertices: NDArray[np.intp],
        targets: Table,
        codes: Codes | None,
        n_jobs: int | None,
        report: Callable[[float], object],
    ) -> None:
        graphs, for_classes = [n.graph for n in neighborhoods], codes is not None
        diffusions = [Diffusion(graph, n_jobs, precise=not for_classes) for graph in graphs]
        indexes = [n.index for n in neighborhoods]
        sparsest = [indexes.index(index) for index in indexes]  # of the graphs of the same points
        self._on_graphs: KernelTrials | FoldTrials
        # The kernels' values are divided by the roots of the degrees, with their rounding errors.
        is_sound = for_classes or not diffusions[0].faint.any()
        if is_sound and KernelTrials.is_affordable(len(vertices), graphs[0].n_vertices):
            self._on_graphs = KernelTrials(diffusions, sparsest, for_classes)
            candidates = self._on_graphs.candidates(vertices, targets.shape[1], report)
        else:
            self._on_graphs = FoldTrials(graphs, for_classes, n_jobs)
            candidates = self._on_graphs.candidates()
        self._nearest = NearestTrials([] if for_classes else neighborhoods, n_jobs)
        candidates += self._nearest.candidates()
        if not for_classes and len(vertices) == 2:
            # Either label predicts the other as badly as can be, which would pass for pure noise.
            candidates = [KernelTrials.harmonic(0)]
        trial = self._run(candidates, vertices, targets, report)

        log_prior = np.array([c.log_prior + neighborhoods[c.graph].log_prior for c in candidates])
        losses, weights = (
            weighing.for_values(trial, targets, log_prior)
            if codes is None
            else weighing.for_classes(candidates, trial, targets, codes, log_prior)
        )
        weights[weights < _NEGLIGIBLE * weights.max(axis=0)] = 0
        weights /= weights.sum(axis=0)
        self._blend(trial, weights)
        best = int(np.bincount([c.graph for c in candidates], weights.mean(axis=1)).argmax())
        self.diffusion = diffusions[sparsest[best]]

        if codes is not None and isinstance(self._on_graphs, KernelTrials):
            # The blend's scores have a mean of zero, which cuts a large cluster in two rather than
            # leave a class with a small one. The harmonic solution has no such leaning.
            harmonic = KernelTrials.harmonic(sparsest[best])
            rival = self._run([harmonic], vertices, targets, report)
            if self._is_outdone_by(rival, vertices, codes):
                best, whole = harmonic.graph, np.ones_like(weights[:1])
                self._blend(rival, whole)
                candidates.append(harmonic)
                weights = np.vstack([0 * weights, whole])
                losses = np.vstack([losses, weighing.class_losses(rival, targets)])

        self.best = neighborhoods[best]
        shares, kept = weights.mean(axis=1), np.flatnonzero(weights.any(axis=1))
        self._kept = [candidates[i] for i in kept]
        if isinstance(self._on_graphs, KernelTrials):
            self._on_graphs.keep(self._kept)
        self._weights, self._first_count = weights[kept], len(vertices)

        self.table: list[dict[str, Any]] = [
            {"graph": neighborhoods[c.graph].name, "power": c.power, "modes": c.modes}
            | {"noise": c.noise, "loss": float(loss), "weight": float(share)}
            for c, loss, share in zip(candidates, losses.mean(axis=1), shares, strict=True)
        ]

    def can_take(self, targets: Table) -> bool:
        return (
            len(targets) <= _GROWTH * self._first_count and targets.shape[1] == self.scores.shape[1]
        )

    def update(
        self, vertices: NDArray[np.intp], targets: Table, report: Callable[[float], object]
    ) -> None:
        """Fit the same blend to more labels."""
        self._blend(self._run(self._kept, vertices, targets, report), self._weights)

    def _is_outdone_by(self, rival: Trial, vertices: NDArray[np.intp], codes: Codes) -> bool:
        """Whether it predicts the labels as well as the blend does, with thinner borders."""
        testable = np.bincount(codes)[codes] > 1
        ours, theirs = (
            np.count_nonzero((held_out.argmax(axis=1) != codes) & testable)
            for held_out in (self.held_out, rival.held_out[0])
        )
        if theirs > ours:
            return False
        (our_cuts, our_volumes), (cuts, volumes) = (
            borders(self.diffusion, scores, vertices, codes)
            for scores in (self.scores, rival.blend(np.ones_like(self.scores[:1])))
        )
        # A class that has shrunk to its labels has a short border too, but it is no cluster.
        leaks, our_leaks = cuts / volumes, our_cuts / our_volumes
        gains = our_leaks.sum() / leaks.sum(), our_cuts.sum() / cuts.sum()
        return bool(leaks.max() < 0.1 and min(gains) > 0.8 and max(gains) > 1.5)

    def _run(
        self,
        candidates: list[Candidate],
        vertices: NDArray[np.intp],
        targets: Table,
        report: Callable[[float], object],
    ) -> Trial:
        split = sum(c.power > 0 for c in candidates)
        trials = (
            [self._on_graphs.run(candidates[:split], vertices, targets, report)] if split else []
        )
        if split < len(candidates):
            trials.append(self._nearest.run(candidates[split:], vertices, targets))
        return Trial.joined(trials)

    def _blend(self, trial: Trial, weights: Table) -> None:
        self.scores = trial.blend(weights)
        self.held_out: Table = np.einsum("mkc,mc->kc", trial.held_out, weights)
