"""Tries a few sparse solves on many labels, by cross-validation."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphreg._estimators.candidates import Candidate, Report, Table, Trial
from graphreg._estimators.diffusion import Diffusion
from graphreg._estimators.reach import Reach
from graphreg._estimators.refits import MOST_VERTICES_FOR_DETAIL, Predict, cross_validate, quietly
from graphreg._regularize import interpolate, tikhonov
from graphreg._smoothness import Laplacian
from graphreg._solution import ConvergenceError
from graphreg._solving import MAX_ITER

_NOISES = (0.0, 1.0, 5.0, 30.0)
_MOST_OVERSHOOT = 10
_MOST_FAINT_FOR_SQUARE = 5
# A mean of zero keeps class scores from going flat far from the labels. In a smaller component it
# only turns the few unlabelled vertices against their neighbours.
_FEWEST_FOR_MEAN_ZERO = 200
_REJECTED = 1e6  # as a held-out prediction of targets within ±1


def _is_tame(values: Table, targets: Table) -> bool:
    return bool(np.ptp(values) <= _MOST_OVERSHOOT * np.ptp(targets))


class FoldTrials:
    """The candidates are Tikhonov regularization, with k gamma measured against the degrees."""

    def __init__(self, diffusions: list[Diffusion], for_classes: bool, n_jobs: int | None) -> None:
        self._graphs, self._for_classes = [d.graph for d in diffusions], for_classes
        self._n_jobs = n_jobs
        # The normalised Laplacian magnifies a faintly tied label without limit.
        self._is_normalized = for_classes and not diffusions[0].faint.any()
        # The square suits smooth values, but costs ten times as much. Beside many faintly tied
        # vertices it costs a thousand times as much, and runs wild at some.
        self._tries_square = (
            not for_classes
            and self._graphs[0].n_vertices <= MOST_VERTICES_FOR_DETAIL
            and diffusions[0].faint.sum() <= _MOST_FAINT_FOR_SQUARE
        )

    def candidates(
        self, vertices: NDArray[np.intp], columns: int, report: Report
    ) -> list[Candidate]:
        found = [
            Candidate(g, 1, 0, noise, 0.0) for g in range(len(self._graphs)) for noise in _NOISES
        ]
        if self._tries_square:
            found.append(Candidate(0, 2, 0, 0.3, 0.0))
        return found

    def run(
        self,
        candidates: list[Candidate],
        vertices: NDArray[np.intp],
        targets: Table,
        report: Report,
    ) -> Trial:
        held_out = np.full((len(candidates), *targets.shape), _REJECTED)
        evidence = np.full((len(candidates), targets.shape[1]), np.nan)
        everything = np.arange(len(vertices))

        @cache
        def fitted(i: int) -> Table:
            return self._predictor(candidates[i], vertices, targets)(everything)

        for i, candidate in enumerate(candidates):
            report(i / len(candidates))
            predict = self._predictor(candidate, vertices, targets)
            try:
                # A square may fail, or run wild at faintly tied vertices, where no fold shows it.
                if candidate.power == 1 or _is_tame(fitted(i), targets):
                    n = self._graphs[0].n_vertices
                    found = cross_validate(predict, vertices, targets, n)
                    if candidate.power == 1 or _is_tame(found, targets):
                        held_out[i] = found
            except ConvergenceError:
                if candidate.power == 1:
                    raise

        def blend(weights: Table) -> Table:
            used = np.flatnonzero(weights.any(axis=1)).tolist()
            return np.asarray(sum(fitted(i) * weights[i] for i in used))

        return Trial(held_out, evidence, blend, bool((held_out == _REJECTED).any()))

    def _predictor(
        self, candidate: Candidate, vertices: NDArray[np.intp], targets: Table
    ) -> Predict:
        graph = self._graphs[candidate.graph]
        smoothness = Laplacian(candidate.power, normalized=self._is_normalized)
        degree = 1.0 if self._is_normalized else max(graph.degrees.mean(), 1e-100)
        options: dict[str, Any] = {
            "smoothness": smoothness,
            "tol": 1e-4,
            "max_iter": MAX_ITER,  # so that a hard square is soon given up
            "n_jobs": self._n_jobs,
        }

        sizes = np.bincount(graph.components)[graph.components]
        is_centred = self._is_normalized & (sizes >= _FEWEST_FOR_MEAN_ZERO)

        def predict(rows: NDArray[np.intp]) -> Table:
            gamma = candidate.noise / (len(rows) * degree**candidate.power)
            method, more = (tikhonov, {"gamma": gamma}) if gamma else (interpolate, {})

            def solve(own: NDArray[np.intp], mean_zero: bool) -> Table:
                chosen = options | more | {"mean_zero": mean_zero}
                return quietly(method, graph, vertices[own], targets[own], **chosen)

            centred = is_centred[vertices[rows]]
            if centred.all() or not centred.any():
                values = solve(rows, bool(centred.all()))
            else:
                values = np.tile(targets[rows].mean(axis=0), (graph.n_vertices, 1))
                for own, mean_zero in ((rows[centred], True), (rows[~centred], False)):
                    inside = Reach(graph, vertices[own]).mask
                    values[inside] = solve(own, mean_zero)[inside]
            if not self._for_classes:
                return values
            values -= targets[rows].mean(axis=0)
            squares = np.einsum("ij,ij->i", values, values)
            others = np.delete(squares, vertices[rows]) if len(rows) < len(values) else squares
            return values / (np.sqrt(others.mean()) + 1e-100)

        return predict
