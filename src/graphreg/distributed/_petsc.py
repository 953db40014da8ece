"""All that is asked of PETSc: its limits, a partition, and Krylov solves with multigrid."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import scipy.sparse
from mpi4py import MPI
from petsc4py import PETSc

from graphreg.distributed._collective import Array, check_share
from graphreg.distributed._rows import Rows

PREFIX = "graphreg_"

_has = PETSc.Sys.hasExternalPackage

_BOOMERAMG = {
    "pc_type": "hypre",
    "pc_hypre_boomeramg_coarsen_type": "HMIS",
    "pc_hypre_boomeramg_interp_type": "ext+i",
    "pc_hypre_boomeramg_P_max": 4,
    "pc_hypre_boomeramg_no_CF": True,
    # Forward sweeps down and backward sweeps up keep the cycle symmetric, at half the cost.
    "pc_hypre_boomeramg_relax_type_down": "l1-Gauss-Seidel",
    "pc_hypre_boomeramg_relax_type_up": "backward-l1-Gauss-Seidel",
}
_AGGRESSIVE = {"pc_hypre_boomeramg_agg_nl": 1}
_JACOBI = {"pc_type": "jacobi"}
_GAMG = {"pc_type": "gamg", "pc_gamg_threshold": 0.02}
_MUMPS = {"pc_type": "cholesky", "pc_factor_mat_solver_type": "mumps"}

# How exactly the solves inside the preconditioner of L^2 are done.
_INNER_TOL = 1e-6
# Up to this many iterations, Jacobi costs less than multigrid's set-up and cycles.
_CHEAP_ITERATIONS = 200


def check_build(n_vertices: int) -> None:
    if np.dtype(PETSc.ScalarType) != np.float64:
        raise RuntimeError(
            f"this PETSc computes in {np.dtype(PETSc.ScalarType)}; install a real float64 build"
        )
    index = np.iinfo(PETSc.IntType)
    if n_vertices >= index.max:
        raise ValueError(
            f"n_vertices is {n_vertices}, and this PETSc's {index.bits}-bit indices allow at most "
            f"{index.max - 1}; use a PETSc that was configured --with-64-bit-indices"
        )


def _preconditioners(rows: Rows, solver: str) -> list[dict[str, Any]]:
    """The options of those worth trying, cheapest first."""
    if solver == "cholesky":
        if not _has("mumps"):
            raise ValueError('solver="cholesky" needs a PETSc with MUMPS; pass solver="cg"')
        return [_MUMPS]
    if not _expands_quickly(rows):
        return [_BOOMERAMG if _has("hypre") else _GAMG]
    multigrid = _BOOMERAMG | _AGGRESSIVE if _has("hypre") else _GAMG
    # Jacobi is blind to an error in a part that hangs by faint edges.
    return [_JACOBI, multigrid] if rows.least_weight() > 1e-3 else [multigrid]


def _expands_quickly(rows: Rows) -> bool:
    """Whether the graph is like a social network, whose coarse levels would fill in, or a mesh.

    In breadth-first order, a mesh has all of a vertex's neighbours close behind it.
    """
    n, comm = rows.layout.n_local, rows.layout.comm
    reach = np.clip(rows.reduce(np.maximum, rows.matrix.indices) - np.arange(n), 0, n)
    share = comm.allreduce(reach.sum() / max(n, 1)) / rows.layout.n
    return rows.layout.n > 10_000 and bool(share > 0.08)


def partition(rows: Rows) -> Array | None:
    """A rank for each vertex such that few edges are cut, or None if PETSc cannot tell."""
    comm = rows.layout.comm
    # PT-Scotch fails in some builds of PETSc, so it is used only on request.
    available = _has("parmetis") or "mat_partitioning_type" in PETSc.Options(PREFIX)
    # The partitioners reject a rank without edges.
    if comm.size == 1 or not available or comm.allreduce(rows.matrix.nnz, MPI.MIN) == 0:
        return None
    with ExitStack() as stack:
        partitioner = _owned(stack, PETSc.MatPartitioning().create(comm))
        with ExitStack() as briefly:
            matrix = _owned(briefly, _to_petsc(rows, rows.matrix))
            partitioner.setAdjacency(_owned(stack, matrix.convert("mpiadj", PETSc.Mat())))
        partitioner.setOptionsPrefix(PREFIX)
        with _defaults({"mat_partitioning_type": "parmetis"}):
            partitioner.setFromOptions()
        ranks = _owned(stack, PETSc.IS())
        partitioner.apply(ranks)
        return np.array(ranks.getIndices(), np.min_scalar_type(comm.size))


class Krylov:
    """Solves (L^power + diag(anchors)) x = b on the free vertices. b and x are 0 on the others.

    L^2 is never formed. Its preconditioner is two solves with L + diag(sqrt(anchors)), which
    leaves one large eigenvalue or two for each label. `stack` frees PETSc's objects.
    """

    def __init__(
        self,
        stack: ExitStack,
        rows: Rows,
        anchors: Array,
        free: Array,
        power: int,
        solver: str,
    ) -> None:
        *cheap, sure = _preconditioners(rows, solver)
        matrix = _owned(stack, _anchored_laplacian(rows, anchors ** (1 / power), free))
        self._x, self._b = (_owned(stack, vector) for vector in matrix.createVecs())
        for options in [*cheap, sure]:
            self._ksp = _owned(stack, _conjugate_gradients(matrix, options))
            if options is sure or self._solves_quickly(free):
                break
        if power == 2:
            self._ksp = self._squared(stack, rows, anchors, free)

    def solve(self, b: Array, tol: float, max_iter: int) -> tuple[Array, int, bool]:
        """Return x, the iterations, and whether the preconditioned residual fell by `tol`."""
        self._b.array_w[:] = b
        self._ksp.setTolerances(rtol=tol, atol=0, divtol=1e30, max_it=max_iter)
        self._ksp.solve(self._b, self._x)
        converged = self._ksp.getConvergedReason() > 0
        return self._x.array_r.copy(), self._ksp.getIterationNumber(), converged

    def _solves_quickly(self, free: Array) -> bool:
        # A positive right side brings out the slowest modes.
        b = free * np.random.default_rng(self._b.comm.rank).random(len(free))
        return self.solve(b, 1e-8, _CHEAP_ITERATIONS)[2]

    def _squared(self, stack: ExitStack, rows: Rows, anchors: Array, free: Array) -> Any:
        first = self._ksp
        first.setTolerances(rtol=_INNER_TOL, atol=0, max_it=_CHEAP_ITERATIONS)
        halfway = _owned(stack, self._x.duplicate())

        def multiply(x: Any, y: Any) -> None:
            y.array_w[:] = free * (rows.laplacian(rows.laplacian(x.array_r)) + anchors * x.array_r)

        def precondition(x: Any, y: Any) -> None:
            first.solve(x, halfway)
            first.solve(halfway, y)

        square = PETSc.Mat().createPython((self._x.sizes,) * 2, _Shell(multiply), first.comm)
        _owned(stack, square).setUp()
        ksp = _owned(stack, PETSc.KSP().create(first.comm))
        ksp.setOperators(square)
        ksp.setType("fcg")
        ksp.getPC().setType("python")
        ksp.getPC().setPythonContext(_Shell(precondition))
        return ksp


class _Shell:
    """A function of (input, output) as a PETSc matrix or preconditioner."""

    def __init__(self, function: Callable[[Any, Any], None]) -> None:
        self._function = function

    def apply(self, _: Any, x: Any, y: Any) -> None:
        self._function(x, y)

    mult = apply


def _conjugate_gradients(matrix: Any, options: dict[str, Any]) -> Any:
    ksp = PETSc.KSP().create(matrix.comm)
    ksp.setOperators(matrix)
    ksp.setOptionsPrefix(PREFIX)
    with _defaults({"ksp_type": "cg", **options}):
        ksp.setFromOptions()
        ksp.setUp()
    return ksp


def _anchored_laplacian(rows: Rows, anchors: Array, free: Array) -> Any:
    """L + diag(anchors), with the identity's rows and columns for the vertices that are held."""
    adjacency = rows.matrix
    check_share(rows.layout.comm, adjacency.nnz + len(free))
    # Rounding up keeps the matrix from being singular where faint edges vanish in the sum.
    diagonal = np.where(
        free, np.nextafter(rows.reduce(np.add, adjacency.data) + anchors, np.inf), 1
    )
    kept = adjacency.data * (rows.at_columns(free) & np.repeat(free, rows.lengths))
    couplings = scipy.sparse.csr_array((kept, adjacency.indices, adjacency.indptr), adjacency.shape)
    system = scipy.sparse.diags_array(diagonal, shape=adjacency.shape, format="csr") - couplings
    del kept, couplings
    return _to_petsc(rows, system)


def _to_petsc(rows: Rows, local: scipy.sparse.csr_array) -> Any:
    layout = rows.layout
    columns = rows.with_ghosts(layout.owned).astype(PETSc.IntType)[local.indices]
    csr = (local.indptr.astype(PETSc.IntType), columns, local.data)
    return PETSc.Mat().createAIJ(((layout.n_local, layout.n),) * 2, csr=csr, comm=layout.comm)


def _owned(stack: ExitStack, thing: Any) -> Any:
    """Destroying is collective, so it cannot be left to each rank's garbage collector."""
    stack.callback(thing.destroy)
    return thing


@contextmanager
def _defaults(options: dict[str, Any]) -> Iterator[None]:
    """Set those options that the user has not, for a while."""
    database = PETSc.Options(PREFIX)
    missing = [name for name in options if name not in database]
    for name in missing:
        database[name] = options[name]
    try:
        yield
    finally:
        for name in missing:
            del database[name]
