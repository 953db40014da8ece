"""A small stand-in for a graph's spectrum, which is accurate as seen from the labels."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphreg._estimators.candidates import Table
from graphreg._estimators.diffusion import Diffusion, Signals

_DIMENSION = 128
_MOST_SOLVES = 8
_LEAST_SHIFT = 1e-9
# Products take this many vertices at a time, because Ctrl-C cannot stop one call of BLAS.
_SLAB = 8192


class Subspace:
    """Ritz pairs of the normalised Laplacian N, from block Lanczos on its inverse.

    Starting from the labelled vertices gives both the lowest eigenvectors and the bump that a
    kernel has at each label. So one subspace serves every function of N.
    The null vector comes first.
    """

    def __init__(self, diffusion: Diffusion, vertices: Any) -> None:
        self.diffusion = diffusion
        self._solves = int(np.clip(_DIMENSION // len(vertices), 2, _MOST_SOLVES))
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
        self.values, self._size = np.zeros(1), 1
        self._known: set[int] = set()
        self.include(vertices)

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

    @property
    def vectors(self) -> Signals:
        return self._rows[: self._size]

    def include(self, vertices: Any) -> None:
        """Grow by the Ritz pairs that new labels bring. The old ones stay as they are."""
        new = [vertex for vertex in vertices.tolist() if vertex not in self._known]
        if not new:
            return
        graph, start = self.diffusion.graph, self._size
        room = start + len(new) * (self._solves + 2)
        if room > len(self._rows):
            grown = np.empty((room + room // 4, graph.n_vertices), np.float32)
            grown[:start] = self._rows[:start]
            self._rows = grown
        size = start
        if graph.n_components > 1:
            inside = graph.components == np.unique(graph.components[new])[:, None]
            size = self._append(inside * self.diffusion.root_degrees, size)
        block = self.diffusion.units(new)
        for step in range(self._solves + 1):
            first, size = size, self._append(block, size)
            if step < self._solves:
                block = self.diffusion.resolve(self._rows[first:size], self._shift)
        added = self._rows[start:size]
        values, rotation = np.linalg.eigh(_products(added, self.diffusion.laplacian(added)))
        _mix(rotation.T, added, out=added)
        self.values, self._size = np.concatenate([self.values, values.clip(0)]), size
        self._known.update(new)

    def _append(self, block: Signals, size: int) -> int:
        """Add what is new in `block` to the first `size` rows, and return their number then."""
        basis = self._rows[:size]
        block /= np.sqrt(np.einsum("ij,ij->i", block, block)).clip(1e-30)[:, None]
        for least in (1e-6, 0.1):
            block -= _mix(_products(block, basis), basis, out=np.empty_like(block))
            squares, axes = np.linalg.eigh(_products(block, block))
            kept = squares > least * max(squares.max(initial=0), 1e-2 if least < 0.1 else 1)
            block = _mix((axes[:, kept] / np.sqrt(squares[kept])).T, block, out=block[: kept.sum()])
        self._rows[size : size + len(block)] = block
        return size + len(block)


def _slabs(signals: Signals) -> list[Signals]:
    return [signals[:, first : first + _SLAB] for first in range(0, signals.shape[1], _SLAB)]


def _products(left: Signals, right: Signals) -> Table:
    """left @ right.T"""
    total = np.zeros((len(left), len(right)))
    for a, b in zip(_slabs(left), _slabs(right), strict=True):
        total += a @ b.T
    return total


def _mix(weights: Table, signals: Signals, out: Signals) -> Signals:
    """weights @ signals, where `out` may overlap `signals`."""
    single = weights.astype(np.float32)
    for slab, result in zip(_slabs(signals), _slabs(out), strict=True):
        result[:] = single @ slab
    return out
