"""graphreg's methods for graphs that are spread over the ranks of an MPI job, on PETSc.

Every call is collective: all ranks of the graph's communicator make it, in the same order.
"""

from importlib.util import find_spec

if not (find_spec("mpi4py") and find_spec("petsc4py")):
    raise ModuleNotFoundError(
        "graphreg.distributed needs petsc4py and mpi4py; install them, for example with "
        "`conda install -c conda-forge petsc4py mpi4py`"
    )

from graphreg.distributed._graph import Graph
from graphreg.distributed._methods import Solution, interpolate, poisson, tikhonov

__all__ = ["Graph", "Solution", "interpolate", "poisson", "tikhonov"]
