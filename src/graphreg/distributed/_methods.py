"""`tikhonov`, `interpolate` and `poisson` on a distributed graph."""

from __future__ import annotations

import time
import warnings
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import graphreg
from graphreg._checks import (
    check_choice,
    check_flag,
    check_integer,
    check_positive,
    check_tolerance,
)
from graphreg._labels import Labels
from graphreg._smoothness import FIRST_POWER, Laplacian
from graphreg._solution import ConvergenceError, Report, UnreachedWarning
from graphreg._solving import MAX_ITER, Solver
from graphreg.distributed._collective import Array, agreed, raising_everywhere
from graphreg.distributed._components import ratio
from graphreg.distributed._graph import Graph
from graphreg.distributed._labels import centred_columns, deliver, without_repeats
from graphreg.distributed._system import Equations, Outcome, System

# Anchors beyond this factor of the weights give the same answer, and their squares would overflow.
_ANCHOR_RANGE = 1e100


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution(graphreg.Solution):
    """This rank's part of the answer. The report is the same on every rank.

    Attributes
    ----------
    vertices : ndarray
        The vertex of each row of `values` and `reached`; it is ``graph.vertices``.
    """

    vertices: Array


def tikhonov(
    graph: Graph,
    vertices: Any,
    values: Any,
    gamma: float,
    *,
    smoothness: Laplacian = FIRST_POWER,
    mean_zero: bool = True,
    tol: float = 1e-8,
    max_iter: int | None = None,
    solver: Solver = "auto",
) -> Solution:
    """Fit a smooth function to labels that may be noisy, as `graphreg.tikhonov` does.

    Parameters
    ----------
    graph : graphreg.distributed.Graph
    vertices, values : array_like
        Any share of the labels, for vertices on any rank. Empty or None if this rank has none.
    gamma, mean_zero, tol
        As on one machine. Like the arguments below, they must be the same on every rank.
    smoothness : Laplacian
        ``Laplacian()`` or ``Laplacian(power=2)``.
    max_iter : int, optional
        The most conjugate-gradient iterations for one column; 1000 by default.
    solver : {"auto", "cg", "cholesky"}
        "auto" is "cg", with multigrid where that pays. "cholesky" factorises with MUMPS.

    Returns
    -------
    graphreg.distributed.Solution
    """
    call = _Call("tikhonov", graph, tol, max_iter, solver, smoothness, mean_zero, gamma)
    return call.run(deliver(graph, vertices, values))


def interpolate(
    graph: Graph,
    vertices: Any,
    values: Any,
    *,
    smoothness: Laplacian = FIRST_POWER,
    mean_zero: bool = True,
    tol: float = 1e-8,
    max_iter: int | None = None,
    solver: Solver = "auto",
) -> Solution:
    """Find the smoothest function through the labels, as `graphreg.interpolate` does.

    The arguments are those of `graphreg.distributed.tikhonov`.
    """
    call = _Call("interpolate", graph, tol, max_iter, solver, smoothness, mean_zero)
    return call.run(without_repeats(graph, deliver(graph, vertices, values)))


def poisson(
    graph: Graph,
    vertices: Any,
    values: Any,
    *,
    tol: float = 1e-8,
    max_iter: int | None = None,
    solver: Solver = "auto",
) -> Solution:
    """Treat the labels as sources and sinks, as `graphreg.poisson` does.

    The arguments are those of `graphreg.distributed.tikhonov`.
    """
    call = _Call("poisson", graph, tol, max_iter, solver)
    return call.run(deliver(graph, vertices, values))


class _Call:
    """One call of a method, from checking its options to wrapping its answer."""

    def __init__(
        self,
        method: Literal["tikhonov", "interpolate", "poisson"],
        graph: Graph,
        tol: float,
        max_iter: int | None,
        solver: Solver,
        smoothness: Laplacian = FIRST_POWER,
        mean_zero: bool = False,
        gamma: float = 1.0,
    ) -> None:
        self._started = time.perf_counter()
        if not isinstance(graph, Graph):
            raise TypeError(
                f"graph must come from graphreg.distributed.Graph.from_edges; got {graph!r:.80}"
            )
        self.method, self.graph = method, graph
        with raising_everywhere(graph.comm):
            self.gamma = check_positive("gamma", gamma, "; for gamma = 0 use interpolate")
            self.power = _power_of(smoothness)
            self.mean_zero = check_flag("mean_zero", mean_zero)
            self.tol = check_tolerance(tol)
            limit = MAX_ITER if max_iter is None else check_integer("max_iter", max_iter, 1)
            self.max_iter = min(limit, 2**30)
            check_choice("solver", solver, ("auto", "cholesky", "cg"))
            self.solver = "cg" if solver == "auto" else solver
        for name in ("method", "gamma", "power", "mean_zero", "tol", "max_iter", "solver"):
            agreed(graph.comm, name, getattr(self, name))

    def run(self, labels: Labels) -> Solution:
        """Call this from the public function, so that a warning points at the user's line."""
        graph, order = self.graph, self.graph._row_of_vertex
        counts = np.bincount(labels.vertices, minlength=len(order)).astype(float)
        n_labels = graph._components.sum(counts)
        reached = n_labels[order] > 0
        values = np.empty((len(order), labels.values.shape[1]))
        outcomes = []
        with ExitStack() as stack:
            equations = self._equations(counts, n_labels)
            system = System(stack, graph, equations, self.solver, self.tol, self.max_iter)
            for j, column in enumerate(centred_columns(graph, labels, counts)):
                f, outcome = system.solve(column.targets)
                f = f / graph._unit if self.method == "poisson" else f
                f = column.mean + column.spread * f
                if self.method == "interpolate":
                    f[labels.vertices] = labels.values[:, j]
                values[:, j] = np.where(reached, f[order], np.nan)
                outcomes.append(outcome)
            worst = Outcome(
                all(outcome.converged for outcome in outcomes) and system.resolves_faint_edges(),
                max(outcome.iterations for outcome in outcomes),
                max(outcome.residual for outcome in outcomes),
            )
        seconds = max(graph.comm.allgather(time.perf_counter() - self._started))
        solution = Solution(
            values.reshape(-1) if labels.is_vector else values,
            reached,
            Report(self.solver, worst.iterations * (self.solver == "cg"), worst.residual, seconds),
            graph.vertices,
            labels.column_names,
            vertices=graph.vertices,
        )
        if not worst.converged:
            raise ConvergenceError(self._failure(worst), solution)
        if unreached := graph.comm.allreduce(np.count_nonzero(~reached)):
            message = (
                f"{unreached} of {graph.n_vertices} vertices are in components without a label, "
                "so their values are NaN; see Solution.reached"
            )
            warnings.warn(message, UnreachedWarning, stacklevel=3)
        return solution

    def _equations(self, counts: Array, n_labels: Array) -> Equations:
        rows, reached = self.graph._rows, n_labels > 0
        none, ones = np.zeros(len(counts)), np.ones(len(counts))
        if self.method == "poisson":
            return Equations(1, reached, none, counts, rows.reduce(np.add, rows.matrix.data), False)
        if self.method == "interpolate":
            return Equations(self.power, reached & (counts == 0), none, none, ones, self.mean_zero)
        # Tikhonov's equations divided by k gamma, in logarithms since the factors may be extreme.
        exponent = -np.log(self.gamma) - self.power * np.log(self.graph._unit)
        strength = np.exp(np.clip(exponent, -np.log(_ANCHOR_RANGE), np.log(_ANCHOR_RANGE)))
        anchors = strength * ratio(counts, n_labels)
        balance = ones if self.mean_zero else counts
        return Equations(self.power, reached, anchors, none, balance, self.mean_zero)

    def _failure(self, outcome: Outcome) -> str:
        if outcome.iterations >= self.max_iter:
            return (
                f"the solver did not converge to tol={self.tol:g}: it stopped after "
                f"{outcome.iterations} iterations, at a relative residual of "
                f"{outcome.residual:.2g}. Raise max_iter or tol; the last iterate is in .solution"
            )
        return (
            f"this problem is too ill-conditioned for PETSc to solve to tol={self.tol:g}. Drop the "
            'faintest edges, use a lower power or a larger tol, or try solver="cholesky"; the '
            "last iterate is in .solution"
        )


def _power_of(smoothness: object) -> int:
    if not isinstance(smoothness, Laplacian) or smoothness.normalized or smoothness.power > 2:
        kind = ValueError if isinstance(smoothness, Laplacian) else TypeError
        raise kind(
            "on a distributed graph, smoothness must be Laplacian() or Laplacian(power=2); "
            f"got {smoothness!r:.80}"
        )
    return smoothness.power
