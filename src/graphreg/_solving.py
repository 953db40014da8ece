"""The steps around the core that all methods share: options in, a `Solution` out."""

from __future__ import annotations

import time
import warnings
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from graphreg import _core
from graphreg._checks import check_choice, check_integer, check_tolerance
from graphreg._execution import Progress, execution
from graphreg._graph import as_graph
from graphreg._labels import Labels
from graphreg._solution import ConvergenceError, Report, Solution, UnreachedWarning

Solver = Literal["auto", "cholesky", "cg"]

MAX_ITER, MAX_ITER_OF_POWERS = _core.MAX_ITER, _core.MAX_ITER_OF_POWERS

# The estimators turn this off. A filter of warnings would be shared with other threads.
warns_of_unreached = ContextVar("warns_of_unreached", default=True)


class Solve:
    """One call of a method, from checking its options to wrapping its answer."""

    def __init__(
        self,
        graph: Any,
        tol: float,
        max_iter: int | None,
        solver: Solver,
        n_jobs: int | None,
        progress: Progress,
        default_max_iter: int = MAX_ITER,
    ) -> None:
        self._started = time.perf_counter()
        self.tol = check_tolerance(tol)
        self._max_iter = (
            default_max_iter if max_iter is None else check_integer("max_iter", max_iter, 1)
        )
        check_choice("solver", solver, ("auto", "cholesky", "cg"))
        self._solver = solver
        self.options = _core.SolveOptions(self.tol, min(self._max_iter, 2**30), solver)
        self.graph, self.n_jobs, self._progress = as_graph(graph, n_jobs), n_jobs, progress

    def execution(self) -> AbstractContextManager[_core.Execution]:
        return execution(self.n_jobs, self._progress)

    def finish(
        self,
        labels: Labels,
        values: NDArray[np.float64],
        reached: NDArray[np.bool_],
        outcome: _core.Report,
    ) -> Solution:
        """Call this from the public function, so that a warning points at the user's line."""
        solution = self.wrap(labels, values, reached, outcome)
        self.require_converged(solution, outcome)
        warn_of_unreached(reached, stacklevel=3)
        return solution

    def wrap(
        self,
        labels: Labels,
        values: NDArray[np.float64],
        reached: NDArray[np.bool_],
        outcome: _core.Report,
    ) -> Solution:
        solver = "cg" if outcome.used_cg or self._solver == "cg" else "cholesky"
        seconds = time.perf_counter() - self._started
        return Solution(
            values.reshape(-1) if labels.is_vector else values,
            reached,
            Report(solver, outcome.iterations, outcome.residual, seconds),
            self.graph.names,
            labels.column_names,
        )

    def require_converged(self, solution: Solution | None, outcome: _core.Report) -> None:
        if outcome.refused_seconds:
            # With room to spare, since the prediction may be a little different next time.
            enough = float(f"{1.5 * outcome.iterations_to_allow:.1g}")
            raise ConvergenceError(
                f"this fit was refused because it is predicted to take about "
                f"{outcome.refused_seconds / 60:,.0f} minutes. Pass max_iter={enough:_.0f} to run "
                "it, or use fewer labels, a lower power, a shorter time or more regularization",
                solution,
            )
        # An inner solve that ran out leaves no estimate of the error, and no count.
        ran_out = outcome.iterations >= self._max_iter or (
            outcome.error == np.inf and self._max_iter < MAX_ITER
        )
        if not outcome.converged and outcome.error > 0 and not ran_out:
            size = f"about {outcome.error:.1g} of" if outcome.error < 1 else "as large as"
            raise ConvergenceError(
                f"this problem is too ill-conditioned to solve to tol={self.tol:g} in float64: the "
                f"error may be {size} the labels' range. Use a lower power or a shorter time, "
                "normalized=True, more regularization, or a larger tol. A larger max_iter lets "
                "slower methods run",
                solution,
            )
        if not outcome.converged:
            raise ConvergenceError(
                f"the solver did not converge to tol={self.tol:g}: it "
                f"{'stopped' if ran_out else 'stalled'} after {outcome.iterations} iterations, at "
                f"a relative residual of {outcome.residual:.2g}. Raise "
                f"{'max_iter or tol' if ran_out else 'tol'}; the last iterate is in .solution",
                solution,
            )


def warn_of_unreached(reached: NDArray[np.bool_], stacklevel: int) -> None:
    if warns_of_unreached.get() and not reached.all():
        warnings.warn(
            f"{np.count_nonzero(~reached)} of {len(reached)} vertices are in components "
            "without a label, so their values are NaN; see Solution.reached",
            UnreachedWarning,
            stacklevel=stacklevel + 1,
        )
