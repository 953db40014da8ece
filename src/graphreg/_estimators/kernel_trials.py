"""Tries many kernels on few labels, by exact leave-one-out in the kernel form."""

from __future__ import annotations

from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphreg._estimators.candidates import Candidate, Report, Table, Trial
from graphreg._estimators.diffusion import Diffusion
from graphreg._estimators.slabs import map_in_threads
from graphreg._estimators.subspace import Subspace

_MOST_LABELS = 600
_MOST_LABELS_TIMES_VERTICES = 60_000_000

# For each power, its modes as (a, b) in a * (classes - 1) + b.
_MODES = {
    1: [(1, 0)],
    2: [(1, 0), (4, 8)],
    4: [(1, 0), (2, 2), (4, 8), (8, 32)],
    16: [(1, 0), (2, 2), (4, 8)],
    64: [(1, 0), (2, 2), (4, 8)],
}
_NOISES_OF_CLASSES = (0.01, 0.1, 1.0, 10.0)
_NOISES_OF_VALUES = (1e-4, 3e-3, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_VARIANCE_OF_MEAN = 100.0
_DRAWS, _MOST_VARIANCE = 16, 4

# For one kernel, with a row for each noise: the held-out labels, the evidence, and the multiple of
# the kernel that each label adds to the answer.
Fits = tuple[Table, Table, Table]


class KernelTrials:
    """The kernels are 1 / (1 + (lambda / lambda_modes)^power) of the normalised Laplacian.

    Counting the cut-off in eigenvectors makes the same candidates fit any graph.
    """

    def __init__(self, diffusions: list[Diffusion], sparsest: list[int], for_classes: bool) -> None:
        self._diffusions, self._for_classes = diffusions, for_classes
        self._sparsest = sparsest
        self._subspaces: dict[int, Subspace] = {}

    @staticmethod
    def is_affordable(k: int, n: int) -> bool:
        return k <= _MOST_LABELS and k * n <= _MOST_LABELS_TIMES_VERTICES

    def candidates(
        self, vertices: NDArray[np.intp], columns: int, report: Report
    ) -> list[Candidate]:
        needed = self._needed(columns)
        noises = _NOISES_OF_CLASSES if self._for_classes else _NOISES_OF_VALUES
        found = []
        for graph, diffusion in enumerate(self._diffusions):
            report(graph / len(self._diffusions))
            subspace = self._subspace(graph, vertices)
            low = subspace.eigenvalue(needed)
            # A wider graph that raises the low eigenvalues has blurred real clusters.
            blurring = max(
                np.log(low / self._subspaces[self._sparsest[graph]].eigenvalue(needed)), 0
            )
            # High powers are for spectra so crowded that low ones cannot tell the modes apart.
            spread = np.log(subspace.eigenvalue(4 * needed + 8) / low)
            for power, modes in _MODES.items():
                log_prior = -2 * blurring - spread * (0 if power <= 2 else 0.5 if power == 4 else 1)
                found += [
                    Candidate(graph, power, a * needed + b, noise, log_prior)
                    for a, b in modes
                    for noise in noises
                ]
            # Only a plain power can let components differ far more than the vertices within them.
            if not self._for_classes and diffusion.graph.n_components > 1:
                found.append(Candidate.harmonic(graph))
        return found

    def unseen(self, graph: int, vertices: NDArray[np.intp], columns: int) -> NDArray[np.bool_]:
        """Where a typical kernel varies far more than at the labels, judged by a few draws.

        A low eigenvector that lives there, as on a whisker, has only a faint tail at the labels.
        Fitting them with that tail would give it any size.
        """
        subspace = self._subspace(graph, vertices)
        deviations = _kernel(subspace, 2, self._needed(columns))[:, None] ** 0.5
        deviations[0] = 0
        signs = np.random.default_rng(0).choice([-1, 1], (len(deviations), _DRAWS))
        draws = subspace.combined(deviations * signs) / subspace.diffusion.root_degrees[:, None]
        variances = np.einsum("ij,ij->i", draws, draws)
        return variances > _MOST_VARIANCE * variances[vertices].mean()

    def keep(self, candidates: list[Candidate]) -> None:
        """Let go of the graphs that these do not need."""
        self._subspaces = {c.graph: self._subspaces[c.graph] for c in candidates}

    def run(
        self,
        candidates: list[Candidate],
        vertices: NDArray[np.intp],
        targets: Table,
        report: Report,
    ) -> Trial:
        by_graph = groupby(candidates, lambda c: c.graph)
        return Trial.joined(
            [
                self._fit(self._subspace(g, vertices), [*own], vertices, targets)
                for g, own in by_graph
            ]
        )

    def _fit(
        self, subspace: Subspace, candidates: list[Candidate], vertices: Any, targets: Table
    ) -> Trial:
        diffusion, modes = subspace.diffusion, subspace.vectors_at(vertices)
        # The harmonic solution, which classes try alone, leaves the mean free as regression does.
        if self._for_classes and candidates[0].modes:
            roots: Any = 1.0
            fit = partial(_fit_classes, modes, targets, diffusion.graph.n_vertices)
        else:
            roots = diffusion.root_degrees[:, None]
            modes /= roots[vertices]
            fit = partial(_fit_values, modes, targets)
        kernels = [
            (_kernel(subspace, *shape), np.array([c.noise for c in group]))
            for shape, group in groupby(candidates, lambda c: (c.power, c.modes))
        ]
        work = len(kernels) * 20 * len(vertices) ** 3
        fits = map_in_threads(lambda kernel: fit(*kernel), kernels, diffusion.threads, work)
        held_out = np.empty((len(candidates), *targets.shape))
        evidence, duals = np.empty(held_out.shape[::2]), np.empty_like(held_out)
        groups = np.split(
            np.arange(len(candidates)), np.cumsum([len(n) for _, n in kernels[:-1]], dtype=int)
        )
        for rows, fitted in zip(groups, fits, strict=True):
            held_out[rows], evidence[rows], duals[rows] = fitted

        def blend(weights: Table) -> Table:
            coefficients = sum(
                kernel[:, None] * (modes.T @ np.einsum("mkc,mc->kc", duals[rows], weights[rows]))
                for (kernel, _), rows in zip(kernels, groups, strict=True)
                if weights[rows].any()
            )
            return subspace.combined(np.asarray(coefficients)) / roots

        return Trial(held_out, evidence, blend)

    def _needed(self, columns: int) -> int:
        """How many eigenvectors it takes to tell the answers apart."""
        return columns - 1 if self._for_classes else 1

    def _subspace(self, graph: int, vertices: NDArray[np.intp]) -> Subspace:
        if graph not in self._subspaces:
            self._subspaces[graph] = Subspace(self._diffusions[graph], vertices)
        self._subspaces[graph].include(vertices)
        return self._subspaces[graph]


def _solve(gram: Table, noises: Table, targets: Table) -> tuple[Table, Table, Table, Table]:
    """For each noise: K^-1 y, the held-out residuals, y'K^-1 y and log det K^-1."""
    values, axes = np.linalg.eigh(gram)
    inverses = 1 / (values.clip(0) + noises[:, None])
    duals = axes @ (inverses[:, :, None] * (axes.T @ targets))
    of_ones, diagonals = (inverses * axes.sum(axis=0)) @ axes.T, inverses @ (axes**2).T
    # Leaving a label out moves the labels' mean too, by -target / (k - 1).
    residuals = (duals + of_ones[:, :, None] * targets / (len(targets) - 1)) / diagonals[:, :, None]
    return duals, residuals, (targets * duals).sum(axis=1) + 1e-100, np.log(inverses).sum(axis=1)


def _fit_classes(modes: Table, targets: Table, n: int, kernel: Table, noises: Table) -> Fits:
    """Like `_fit_values`, this adjusts `kernel` in place."""
    k, classes = targets.shape
    # A mean of zero is what keeps few labels from giving flat scores. Many need no such help, and
    # can show that the classes differ in size.
    kernel[0] = (3 * k / n) ** 4 + np.clip(0.02 * (k / classes - 10), 0, 0.3)
    gram = _gram(modes, kernel)
    # Evening out the variances keeps a class whose labels are outliers from dominating.
    scales = (gram.diagonal() + 0.3 * np.median(gram.diagonal()) + 1e-100)[:, None] ** -0.5
    duals, residuals, misfits, log_dets = _solve(gram * scales * scales.T, noises, targets)
    weights = kernel[:, None] * (modes.T @ (scales * duals))
    sizes = np.sqrt((weights**2).sum(axis=(1, 2), keepdims=True) / n) + 1e-100
    scores = (targets * k / (k - 1) - residuals) / scales
    evidence = (log_dets - k * np.log(misfits.sum(axis=1))) / 2
    return (
        scores / sizes,
        np.repeat(evidence[:, None], targets.shape[1], axis=1),
        scales * duals / sizes,
    )


def _fit_values(modes: Table, targets: Table, kernel: Table, noises: Table) -> Fits:
    """The first mode is a constant, which is left almost free."""
    kernel /= np.mean(modes[:, 1:] ** 2 @ kernel[1:]) + 1e-100
    kernel[0] = _VARIANCE_OF_MEAN / modes[0, 0] ** 2
    duals, residuals, misfits, log_dets = _solve(_gram(modes, kernel), noises, targets)
    evidence = (log_dets[:, None] - len(targets) * np.log(misfits)) / 2
    return targets - residuals, evidence, duals


def _gram(modes: Table, kernel: Table) -> Table:
    # NumPy halves the work for a matrix times its own transpose.
    weighted = modes * np.sqrt(kernel)
    return weighted @ weighted.T


def _kernel(subspace: Subspace, power: int, modes: int) -> Table:
    if not modes:
        return 1 / (subspace.values + subspace.resolution) ** power
    ratios = subspace.values / subspace.eigenvalue(modes) * (3 if power == 1 else 1)
    return 1 / (1 + np.minimum(ratios, 1e200 ** (1 / power)) ** power)
