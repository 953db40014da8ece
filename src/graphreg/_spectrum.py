"""The low end of a graph's spectrum. `Graph` has the public face of these."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from graphreg import _core
from graphreg._blas import single_threaded_blas
from graphreg._checks import check_flag, check_integer, check_positive, check_tolerance
from graphreg._execution import Progress, execution
from graphreg._graph_input import from_matrix
from graphreg._solution import ConvergenceError

_MAX_STEPS = 20_000
_LARGEST_DENSE = 2000


def low_eigenpairs(
    solver: _core.GraphSolver,
    n: int,
    count: int,
    normalized: bool = False,
    tol: float = 1e-8,
    n_jobs: int | None = None,
    progress: Progress = None,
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


def without_cuts(adjacency: Any, components: NDArray[np.int32], min_gap: float | None) -> Any:
    """Zero the entries of `adjacency` that `Graph.split` cuts, and return it."""
    wanted = math.inf if min_gap is None else check_positive("min_gap", min_gap)
    sides, pending = components.astype(np.int64), _members(components)
    position, first_new_side = np.empty_like(sides), len(pending)
    if min_gap is None:
        pending = [max(pending, key=len)]
    else:
        # A connected graph's gap is at least 8 lightest / size^2, as a path's is.
        lightest = adjacency.data.min(initial=math.inf)
        pending = [members for members in pending if 8 * lightest / len(members) ** 2 < wanted]
    while pending:
        members = pending.pop()
        size = len(members)
        if size == 1:
            continue
        # SciPy's column indexing would cost n for each piece.
        position[members] = np.arange(size)
        rows = adjacency[members].tocoo()
        inside = sides[rows.col] == sides[members[0]]
        edges = rows.row[inside], position[rows.col[inside]]
        parts = _parts(scipy.sparse.coo_array((rows.data[inside], edges), (size, size)), wanted)
        for part in parts:
            sides[members[part]] = first_new_side + members[part[0]]
            if min_gap is not None:
                pending.append(members[part])
    adjacency.data *= np.repeat(sides, np.diff(adjacency.indptr)) == sides[adjacency.indices]
    return adjacency


def _parts(adjacency: Any, min_gap: float) -> list[NDArray[np.intp]]:
    """A piece's components, or else its two sides, or nothing if its gap is wide enough."""
    with execution() as run:
        piece = from_matrix(adjacency, None, run)
    if piece.n_components > 1:
        return _members(piece.component_ids())
    values, vectors = low_eigenpairs(_core.GraphSolver(piece), piece.n_vertices, 2)
    return [] if values[1] >= min_gap else _members(vectors[:, 1] > 0)


def _members(groups: NDArray[Any]) -> list[NDArray[np.intp]]:
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])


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
