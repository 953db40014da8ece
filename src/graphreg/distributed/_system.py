"""The methods' equations, around PETSc's solves: constraints, refinement and the verdict."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from graphreg.distributed._collective import Array, largest
from graphreg.distributed._components import ratio
from graphreg.distributed._graph import Graph
from graphreg.distributed._petsc import Krylov

# Anchors below this share of a component's degrees are lost when the matrix is assembled.
_WEAKEST_ANCHORS = 1e-14
# Weights within this ratio cannot hide a part of the graph from the preconditioner.
_SAFE_CONTRAST = 1e5
# How exactly each correction after the first is solved for.
_CORRECTION_TOL = 1e-3


@dataclass(frozen=True)
class Equations:
    """(L^power + diag(anchors)) f = anchors y + sources y + mu on the free rows; f = y on the rest.

    Each component has its own mu. With `mean_zero` it makes f sum to 0, and otherwise it is 0.
    Where these equations leave f's level open, or nearly so, `balance @ f = 0` sets it.
    """

    power: int
    free: Array
    anchors: Array
    sources: Array
    balance: Array
    mean_zero: bool


@dataclass(frozen=True)
class Outcome:
    converged: bool
    iterations: int
    residual: float


class System:
    """One set-up for any number of columns.

    PETSc sees an assembled matrix, whose diagonal is rounded. So its answers are only corrections,
    repeated until they are negligible, to a residual that is computed from the edges.
    """

    def __init__(
        self,
        stack: ExitStack,
        graph: Graph,
        equations: Equations,
        solver: str,
        tol: float,
        max_iter: int,
    ) -> None:
        self._rows, self._components, self._comm = graph._rows, graph._components, graph.comm
        self._equations, self._tol, self._max_iter = equations, tol, max_iter
        free, anchors, power = equations.free, equations.anchors, equations.power
        total = self._components.sum
        self._degrees = self._rows.reduce(np.add, self._rows.matrix.data)
        # A component that nothing holds firmly is singular. It is solved up to a constant, by
        # anchoring its root.
        is_weak = total(anchors ** (1 / power)) <= _WEAKEST_ANCHORS * total(self._degrees)
        self._floating = is_weak & (total(~free) == 0)
        grounded = anchors + (self._floating & self._components.is_root)
        self._krylov = Krylov(stack, self._rows, grounded, free, power, solver)
        self._constrained = free & ~self._floating & equations.mean_zero
        self._response = np.zeros(len(free))
        if equations.mean_zero:
            self._response = self._krylov.solve(1.0 * self._constrained, tol, max_iter)[0]
        self._response_sum = total(self._response)

    def solve(self, y: Array) -> tuple[Array, Outcome]:
        equations = self._equations
        pull = ratio(equations.anchors, equations.anchors + self._degrees**equations.power)
        return self._refine(np.where(equations.free, pull * y, y), y)

    def resolves_faint_edges(self) -> bool:
        """Whether an error in any part of the graph gets corrected.

        A part that hangs by faint edges can be wrong with no trace in the residual or the
        corrections. So noise is put in where the answer is known to be 0, and must die out.
        """
        if self._rows.least_weight() ** self._equations.power * _SAFE_CONTRAST >= 1:
            return True
        free = self._equations.free
        noise = free * np.random.default_rng(self._comm.rank).random(len(free))
        left, _ = self._refine(noise, np.zeros(len(free)))
        return largest(self._comm, left) <= 100 * self._tol

    def _refine(self, f: Array, y: Array) -> tuple[Array, Outcome]:
        mu = np.zeros(len(f))
        size = self._norms(self._residual(y * ~self._equations.free, y, mu))
        r = self._residual(f, y, mu)
        iterations, tol = 0, self._tol
        changes, residual = [np.inf, np.inf], np.inf
        while True:
            step, used, solved = self._krylov.solve(r, tol, self._max_iter - iterations)
            iterations, tol = iterations + used, _CORRECTION_TOL
            if largest(self._comm, step) == np.inf:
                return f, Outcome(False, iterations, residual)
            previous, (f, mu) = f, self._constrain(f + step, mu)
            change = largest(self._comm, (f - previous) / self._components.max(np.abs(f) + 1))
            r = self._residual(f, y, mu)
            before, residual = residual, largest(self._comm, ratio(self._norms(r), size))
            # Rounding f can leave a residual above the tolerance, which then stops falling.
            is_small = residual <= self._tol or residual > before / 2
            converged = solved and change <= 10 * self._tol and is_small
            stalled = change >= changes[-2] / 2
            changes.append(change)
            if converged or stalled or iterations >= self._max_iter:
                return f, Outcome(converged, iterations, residual)

    def _residual(self, f: Array, y: Array, mu: Array) -> Array:
        equations, penalty = self._equations, f
        for _ in range(equations.power):
            penalty = self._rows.laplacian(penalty)
        r = equations.free * (equations.anchors * (y - f) + equations.sources * y + mu - penalty)
        solvable: Array = r - self._components.mean(r, self._floating)
        return solvable

    def _constrain(self, f: Array, mu: Array) -> tuple[Array, Array]:
        if self._equations.mean_zero:
            shift = ratio(self._components.sum(f), self._response_sum)
            f, mu = f - shift * self._response, mu - shift
        return f - self._components.mean(f, self._floating * self._equations.balance), mu

    def _norms(self, r: Array) -> Array:
        return np.sqrt(self._components.sum(r * r))
