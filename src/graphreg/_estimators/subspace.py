"""A small stand-in for a graph's spectrum, which is accurate as seen from the labels."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphreg._estimators.candidates import Table
from graphreg._estimators.diffusion import Diffusion, Signals
from graphreg._estimators.slabs import Slabs

_DIMENSION = 128
_FEWEST_SOLVES, _MOST_SOLVES = 2, 8
_LEAST_SHIFT = 1e-9
# N is applied to this many rows at a time, which bounds the memory.
_BAND = 192


class Subspace:
    """Ritz pairs of the normalised Laplacian N, from block Lanczos on its inverse.

    Starting from the labelled vertices gives both the lowest eigenvectors and the bump that a
    kernel has at each label. So one subspace serves every function of N. The null vector comes
    first. The vectors are never formed: they are `_rotation` times the orthonormal `_rows`.
    Each component needs a label: in any other, rounding errors would grow into spurious low pairs.
    """

    def __init__(self, diffusion: Diffusion, vertices: Any) -> None:
        self.diffusion, self._slabs = diffusion, Slabs(diffusion.threads)
        self._shift = min(3e-3, 1 / diffusion.graph.n_vertices)
        self._start(vertices)
        # On a long thin graph, such as a path, those solves reach from no label to the next.
        while self._shift > _LEAST_SHIFT:
            between_labels = self.eigenvalue(len(vertices) // 8 + 3)
            if between_labels >= self._shift:
                break
            self._shift = max(between_labels / 30, _LEAST_SHIFT)
            self._start(vertices)

    def _start(self, vertices: Any) -> None:
        roots = self.diffusion.root_degrees
        self._rows: Signals = (roots / np.linalg.norm(roots.astype(float)))[None].astype(np.float32)
        self.values, self._rotation = np.zeros(1), np.ones((1, 1))
        self._known: set[int] = set()
        solves = np.clip(_DIMENSION // len(vertices), _FEWEST_SOLVES, _MOST_SOLVES)
        self.include(vertices, int(solves))

    @property
    def resolution(self) -> float:
        """Smaller values cannot be told from zero."""
        return min(1e-6, self._shift / 10)

    def eigenvalue(self, rank: int) -> float:
        """The Ritz value of this rank among those that are not null, counting from 1."""
        ordered = np.sort(self.values[1:])
        if self.diffusion.graph.n_components > 1:
            ordered = ordered[ordered > max(self.resolution, 1e-7)]
        return max(ordered[:rank][-1], self.resolution) if len(ordered) else 1.0

    def vectors_at(self, vertices: Any) -> Table:
        """A row for each vertex, and a column for each Ritz vector."""
        return self._rows[: len(self.values), vertices].T @ self._rotation.T

    def combined(self, coefficients: Table) -> Table:
        """The Ritz vectors, as columns, times `coefficients`."""
        mixed = self._slabs.mix(coefficients.T @ self._rotation, self._rows[: len(self.values)])
        return np.ascontiguousarray(mixed.T, np.float64)

    def include(self, vertices: Any, solves: int = _FEWEST_SOLVES) -> None:
        """Grow by the Ritz pairs that new labels bring. The old ones stay as they are.

        Those hold the lowest eigenvectors already, so a later label needs few solves.
        """
        new = [vertex for vertex in vertices.tolist() if vertex not in self._known]
        if not new:
            return
        graph, start = self.diffusion.graph, len(self.values)
        room = start + len(new) * (solves + 2)
        if room > len(self._rows):
            grown = np.empty((room + room // 4, graph.n_vertices), np.float32)
            grown[:start] = self._rows[:start]
            self._rows = grown
        size = start
        if graph.n_components > 1:
            inside = graph.components == np.unique(graph.components[new])[:, None]
            size = self._append(inside * self.diffusion.root_degrees, size)
        block = self.diffusion.units(new)
        for step in range(solves + 1):
            first, size = size, self._append(block, size)
            if step < solves:
                block = self.diffusion.resolve(self._rows[first:size], self._shift)
        values, axes = np.linalg.eigh(self._projected_laplacian(self._rows[start:size]), UPLO="L")
        rotation = np.zeros((size, size))
        rotation[:start, :start], rotation[start:, start:] = self._rotation, axes.T
        self.values, self._rotation = np.concatenate([self.values, values.clip(0)]), rotation
        self._known.update(new)

    def _projected_laplacian(self, rows: Signals) -> Table:
        """The lower triangle of rows N rows'."""
        matrix = np.zeros((len(rows), len(rows)))
        for first in range(0, len(rows), _BAND):
            end = first + _BAND
            images = self.diffusion.laplacian(rows[first:end])
            matrix[first:end, :end] = self._slabs.products(images, rows[:end])
        return matrix

    def _append(self, block: Signals, size: int) -> int:
        """Add what is new in `block` to the first `size` rows, and return their number then."""
        basis, slabs = self._rows[:size], self._slabs
        block /= np.sqrt(np.einsum("ij,ij->i", block, block)).clip(1e-30)[:, None]
        for least, floor in ((1e-6, 1e-8), (0.1, 0.1)):
            block -= slabs.mix(slabs.products(block, basis), basis)
            squares, axes = np.linalg.eigh(slabs.products(block, block))
            kept = squares > max(least * squares.max(initial=0), floor)
            whitening = (axes[:, kept] / np.sqrt(squares[kept])).T
            block = slabs.mix(whitening, block, out=block[: len(whitening)])
            # A second pass removes the rounding errors that the first has magnified.
            if (squares > 0.1).all():
                break
        self._rows[size : size + len(block)] = block
        return size + len(block)
