"""The low end of a graph's spectrum. `Graph` has the public face of these."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from graphreg import _core
from graphreg._blas import single_threaded_blas
from graphreg._checks import check_flag, check_integer, check_tolerance
from graphreg._execution import Progress, execution
from graphreg._solution import ConvergenceError

_MAX_STEPS = 20_000
_LARGEST_DENSE = 2000


def low_eigenpairs(
    solver: _core.GraphSolver,
    n: int,
    count: int,
    normalized: bool,
    tol: float,
    n_jobs: int | None,
    progress: Progress,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    if check_integer("count", count, 1) > n:
        raise ValueError(f"count is {count}, but the graph has only {n} vertices")
    options = _core.SolveOptions(check_tolerance(tol), _MAX_STEPS, "auto")
    normalized = check_flag("normalized", normalized)
    with execution(n_jobs, progress) as run, single_threaded_blas():
        found = _core.low_eigenpairs(solver, int(count), normalized, options, run)
    if found is None:
        raise ConvergenceError(f"the eigenvectors did not converge to tol={tol:g}; raise tol", None)
    return found


def gap_of_matrix(matrix: Any) -> float:
    """The least eigenvalue of a semidefinite matrix on the vectors that sum to zero."""
    from scipy.linalg import eigvalsh
    from scipy.sparse.linalg import LinearOperator, eigsh, splu

    n, top = matrix.shape[0], abs(matrix).sum(axis=1).max()
    if n <= _LARGEST_DENSE or top == 0:
        centred = matrix.toarray() - matrix.mean(axis=0)
        centred -= centred.mean(axis=1, keepdims=True)
        # The constant vector is moved to the top of the spectrum.
        least = eigvalsh(centred + top / n, subset_by_index=(0, 0))[0]
    else:
        shift = 1e-12 * top
        shifted = scipy.sparse.csc_array(matrix + shift * scipy.sparse.eye_array(n))
        solve = splu(shifted, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve
        response = solve(np.ones(n))

        def constrained(b: NDArray[np.float64]) -> Any:
            x = solve(b - b.mean())
            return x - response * (x.sum() / response.sum())

        start = np.random.default_rng(0).normal(size=n)
        inverse = LinearOperator((n, n), constrained, dtype=float)
        least = 1 / eigsh(inverse, 1, v0=start, tol=1e-10, return_eigenvectors=False)[0] - shift
    if least < -1e-10 * top:
        raise ValueError(f"smoothness has the eigenvalue {least:.3g}, so it is not semidefinite")
    return max(float(least), 0.0)
