"""Functions of a graph's normalised Laplacian N, applied to signals that are rows of an array."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebinterpolate
from numpy.typing import NDArray

from graphreg import _core
from graphreg._execution import thread_count
from graphreg._graph import Graph

Signals = NDArray[np.float32]


def are_faint(degrees: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Vertices tied so weakly that the normalised Laplacian's smooth vectors are noise there."""
    return (degrees < 1e-3 * degrees.mean()) & (degrees > 0)


class Diffusion:
    def __init__(self, graph: Graph, n_jobs: int | None, precise: bool = False) -> None:
        self.graph, self.threads = graph, thread_count(n_jobs)
        # Rough solves will do to tell classes apart.
        self._options = _core.SolveOptions(1e-5 if precise else 1e-2, 30, "auto")
        self._run = _core.Execution(self.threads, None)
        relative = graph.degrees / max(graph.degrees.mean(), 1e-300)
        self.faint = are_faint(graph.degrees)
        # N's null vector. Outliers are held within the reach of single precision.
        self.root_degrees = np.sqrt(np.where(relative > 0, relative, 1).clip(1e-12)).astype("f4")

    def laplacian(self, signals: Signals) -> Signals:
        return _core.filter(self.graph._solver, signals, np.ones(2), self._run)

    def resolve(self, signals: Signals, shift: float) -> Signals:
        """(N + shift)^-1 x."""
        return _core.resolve(self.graph._solver, signals, shift, self._options, self._run)

    def walk(self, signals: Any, time: float) -> Signals:
        """The mean of each signal where a random walk of about `time` steps ends."""
        spread = _core.filter(
            self.graph._solver, signals * self.root_degrees, _heat(time), self._run
        )
        spread /= self.root_degrees
        return spread

    def units(self, vertices: Any) -> Signals:
        signals = np.zeros((len(vertices), self.graph.n_vertices), np.float32)
        signals[np.arange(len(vertices)), vertices] = 1
        return signals


@cache
def _heat(time: float) -> Any:
    return chebinterpolate(lambda x: np.exp(-time * (x + 1)), int(3 * time**0.5) + 3)
