"""Averages over graphs, powers and amounts of regularization, by how they fit the labels."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphreg._estimators import weights as weighing
from graphreg._estimators.candidates import Report, Table, Trial
from graphreg._estimators.decision import Codes, borders, informative_share, mistakes
from graphreg._estimators.diffusion import are_faint
from graphreg._estimators.neighborhoods import Neighborhood
from graphreg._estimators.reach import Reach
from graphreg._estimators.remote import loose_pieces
from graphreg._estimators.trials import Trials
from graphreg._graph import Graph

# Candidates that weigh less than this share of the heaviest are dropped.
_NEGLIGIBLE = 0.02
# The weights are kept until the labels have grown by this factor.
_GROWTH = 1.25
# A rival's borders must be thinner by this factor if it makes as many mistakes.
_MARGIN = 1.5
# If it disputes a smaller share of the vertices, fewer mistakes are put down to chance.
_LEAST_DISPUTE = 0.1
# The share of a cluster's edge weight that may leave it.
_MOST_LEAKAGE = 0.15
# With a larger share of faintly tied vertices, the weights count as wild.
_MOST_FAINT = 1 / 3
_MOST_LOOSE_BESIDE_SIZES = 0.02
_LEAST_WEIGHT_TO_MEND = 0.2


class Selection:
    """A blend of smoothers, with its `scores` within `reach` and `held_out` for the labels.

    Both are centred. `codes` gives the labels' classes, and is None for regression. `has_sizes`
    says whether the classes' sizes are known. The candidates and `diffusion` know only the
    components that have a label, less the loose pieces of a given graph. At the `remote` vertices
    the scores mean nothing.
    """

    def __init__(
        self,
        neighborhoods: list[Neighborhood],
        vertices: NDArray[np.intp],
        targets: Table,
        codes: Codes | None,
        has_sizes: bool,
        n_jobs: int | None,
        report: Report,
    ) -> None:
        first, labelled = neighborhoods[0].graph, vertices
        self._has_sizes, self._n_jobs = has_sizes, n_jobs
        # Several graphs of features differ in their loose pieces, yet must share their vertices.
        loose = self._loose(first, vertices) if neighborhoods[0].index is None else None
        self.reach = Reach(first, vertices, without=loose)
        is_wild = are_faint(first.degrees[self.reach.mask]).mean() > _MOST_FAINT
        if is_wild and codes is not None:
            self.reach = Reach(first, vertices)
        vertices = self.reach.positions(vertices)
        reached = [replace(n, graph=self.reach.subgraph(n.graph, n_jobs)) for n in neighborhoods]
        trials = self._trials = Trials(reached, len(vertices), codes is not None, n_jobs)
        candidates = trials.candidates(vertices, targets.shape[1], report)
        trial = trials.run(candidates, vertices, targets, report)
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
        self.diffusion = trials.diffusion(best)

        is_harmonic_worse = False
        if codes is not None:
            rival = trials.rival(best)
            trial, whole = trials.run([rival], vertices, targets, report), np.ones_like(weights[:1])
            ours, theirs = mistakes(self.held_out, codes), mistakes(trial.held_out[0], codes)
            is_harmonic_worse = theirs > ours + 1
            lead = (ours - theirs) / max(ours + theirs, 1) ** 0.5  # in standard errors
            if not is_harmonic_worse and self._is_outdone_by(trial, lead, vertices, codes):
                self._blend(trial, whole)
                best, candidates = rival.graph, [*candidates, rival]
                weights = np.vstack([0 * weights, whole])
                losses = np.vstack([losses, weighing.class_losses(trial, targets)])

        kept = np.flatnonzero(weights.any(axis=1))
        self._kept, self._weights = [candidates[i] for i in kept], weights[kept]
        self.best, self._best_rank, self._first_count = neighborhoods[best], best, len(vertices)
        # On wild weights much of the graph is loose, and filling that in is the harmonic solution.
        self._fills_loose = not (is_wild and is_harmonic_worse)
        self._find_remote(labelled, loose)
        trials.keep(self._kept)
        self.table: list[dict[str, Any]] = [
            {"graph": neighborhoods[c.graph].name, "power": c.power, "modes": c.modes}
            | {"noise": c.noise, "loss": float(loss), "weight": float(share)}
            for c, loss, share in zip(candidates, losses.mean(1), weights.mean(1), strict=True)
        ]

    def update(self, vertices: NDArray[np.intp], targets: Table, report: Report) -> bool:
        """Fit the same blend to more labels, or return False if they call for a new choice."""
        if (
            len(targets) > _GROWTH * self._first_count
            or targets.shape[1] != self.scores.shape[1]
            or not self.reach.mask[vertices].all()
        ):
            return False
        trial = self._trials.run(self._kept, self.reach.positions(vertices), targets, report)
        if trial.rejects_some:
            return False
        self._blend(trial, self._weights)
        if self.remote[vertices].any():
            self._find_remote(vertices)
        return True

    def _loose(self, graph: Graph, vertices: NDArray[np.intp]) -> NDArray[np.bool_]:
        """The classes' sizes, if known, say more of large loose pieces than their ties do."""
        loose = loose_pieces(graph, vertices, self._n_jobs)
        if self._has_sizes and loose[Reach(graph, vertices).mask].mean() > _MOST_LOOSE_BESIDE_SIZES:
            loose[:] = False
        return loose

    def _find_remote(self, vertices: NDArray[np.intp], loose: Any = None) -> None:
        # Means of near labels are sound everywhere.
        on_graphs = self._weights[[c.power > 0 for c in self._kept]].sum(axis=0).max()
        if on_graphs <= _LEAST_WEIGHT_TO_MEND:
            self.remote = np.zeros_like(self.reach.mask)
            return
        remote = Reach(self.best.graph, vertices).mask & ~self.reach.mask
        inside = self.reach.positions(vertices)
        remote[self.reach.mask] = self._trials.unseen(self._best_rank, inside, self.scores.shape[1])
        if self._fills_loose:
            remote |= self._loose(self.best.graph, vertices) if loose is None else loose
        remote[vertices] = False
        self.remote = remote

    def _is_outdone_by(
        self, rival: Trial, lead: float, vertices: NDArray[np.intp], codes: Codes
    ) -> bool:
        """Whether its borders are thinner, by a margin that shrinks as it predicts better."""
        rival_scores = rival.blend(np.ones_like(self.scores[:1]))
        if np.mean(rival_scores.argmax(axis=1) != self.scores.argmax(axis=1)) < _LEAST_DISPUTE:
            lead = min(lead, 0)
        (our_cuts, our_volumes), (cuts, volumes) = (
            borders(self.diffusion.graph, scores, vertices, codes)
            for scores in (self.scores, rival_scores)
        )
        # A class that has shrunk to its labels has a short border too, but it is no cluster. The
        # fewer labels there are to show that, the less its classes may leak beside ours.
        leaks, our_leaks = cuts / volumes, our_cuts / our_volumes
        return bool(
            our_cuts.sum() > cuts.sum() * _MARGIN ** (1 - lead)
            and leaks.max() < _MOST_LEAKAGE
            and our_leaks.sum() > 0.8 * (1 - informative_share(codes)) * leaks.sum()
        )

    def _blend(self, trial: Trial, weights: Table) -> None:
        self.scores = trial.blend(weights)
        self.held_out: Table = np.einsum("mkc,mc->kc", trial.held_out, weights)
