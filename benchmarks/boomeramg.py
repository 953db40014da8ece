"""hypre's BoomerAMG inside PETSc's conjugate gradients, in one process, as a peer of the solver."""

from functools import partial
from importlib.util import find_spec

# The settings of graphreg.distributed. Which coarsening is faster depends on the graph.
SETTINGS = {
    "coarsen_type": "HMIS",
    "interp_type": "ext+i",
    "P_max": 4,
    "no_CF": True,
    "relax_type_down": "l1-Gauss-Seidel",
    "relax_type_up": "backward-l1-Gauss-Seidel",
}


def peers(tol):
    """Entries for `solver_peers.PEERS`; none where petsc4py is absent."""
    if not find_spec("petsc4py"):
        return {}
    from petsc4py import PETSc  # starts MPI, which is then not timed

    def with_boomeramg(A, **settings):
        options = PETSc.Options("pc_hypre_boomeramg_")
        for name, value in (SETTINGS | settings).items():
            options[name] = value
        matrix = PETSc.Mat().createAIJ(A.shape, csr=(A.indptr, A.indices, A.data))
        ksp = PETSc.KSP().create()
        ksp.setOperators(matrix)
        ksp.setType("cg")
        ksp.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
        ksp.setTolerances(rtol=tol)
        ksp.getPC().setType("hypre")
        ksp.setFromOptions()

        def solve(b):
            x = matrix.createVecRight()
            ksp.solve(PETSc.Vec().createWithArray(b), x)
            return x.array.copy()

        return solve

    return {
        "boomeramg-aggressive": partial(with_boomeramg, agg_nl=1),
        "boomeramg-standard": partial(with_boomeramg, agg_nl=0),
    }
