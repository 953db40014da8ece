"""What one would write without graphreg to find p-voltages: SciPy's L-BFGS-B, or Newton in NumPy.

Both start from the harmonic solution, and stop the moment that they are within ACCURACY of a known
answer. So neither pays for finding out that it has converged.
"""

import time

import numpy as np
import scipy.optimize
import scipy.sparse as sp
import solver_peers
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import cg

ACCURACY = 1e-4

PRECONDITIONERS = {
    "jacobi-cg": lambda A: sp.diags_array(1 / A.diagonal()),
    "approx-chol": solver_peers.approx_chol.factorize,
    "pyamg": lambda A: solver_peers.pyamg.smoothed_aggregation_solver(A).aspreconditioner(),
}
LINEAR_SOLVERS = ["apxchol", *PRECONDITIONERS]


def solve_loosely(name, A, b, tol):
    if name == "apxchol":
        return solver_peers.apxchol.factorize(A).solve(b, rtol=tol).x
    return cg(A, b, rtol=tol, M=PRECONDITIONERS[name](A))[0]


class Objective:
    """The energy over q, as a function of the unlabelled values in a cache-friendly order."""

    def __init__(self, matrix, vertices, values, p):
        self.q = p / (p - 1)
        order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
        self.free = order[~np.isin(order, vertices)]
        everything = np.concatenate([self.free, vertices])
        upper = sp.triu(matrix[everything][:, everything]).tocoo()
        ends = np.column_stack([upper.row, upper.col]).ravel()
        starts = np.arange(0, len(ends) + 1, 2, dtype=ends.dtype)
        incidence = sp.csr_array((np.tile([1.0, -1.0], upper.nnz), ends, starts))
        self.weights = upper.data
        self.incidence = incidence[:, : len(self.free)]
        self.transposed = self.incidence.T.tocsr()
        self.held_drops = incidence[:, len(self.free) :] @ values

    def __call__(self, x):
        """The value and the gradient. It leaves each edge's conductance behind for `hessian`."""
        drops = self.incidence @ x + self.held_drops
        self.conductances = self.weights * np.abs(self.weights * drops) ** (self.q - 2)
        currents = self.conductances * drops
        return currents @ drops / self.q, self.transposed @ currents

    def laplacian(self, weights):
        return sp.csr_matrix((self.transposed * weights) @ self.incidence)

    def hessian(self):
        floor = 1e-12 * self.conductances.max()
        return self.laplacian((self.q - 1) * np.maximum(self.conductances, floor))

    def harmonic(self, linear_solver):
        pull = -self.transposed @ (self.weights * self.held_drops)
        return solve_loosely(linear_solver, self.laplacian(self.weights), pull, 1e-3)


def lbfgs(objective, answer, seconds):
    """Return whether it got there in time."""
    deadline, answer = time.perf_counter() + seconds, answer[objective.free]

    def stop_when_there(x):
        if np.abs(x - answer).max() <= ACCURACY or time.perf_counter() > deadline:
            raise StopIteration

    start = objective.harmonic("jacobi-cg")
    never = {"ftol": 0, "gtol": 0, "maxiter": 10**6, "maxfun": 10**6}
    found = scipy.optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", callback=stop_when_there, options=never
    )
    return np.abs(found.x - answer).max() <= ACCURACY


def newton(objective, answer, seconds, linear_solver):
    """Inexact Newton with backtracking. Return whether it got there in time."""
    deadline, answer = time.perf_counter() + seconds, answer[objective.free]
    x = objective.harmonic(linear_solver)
    value, gradient = objective(x)
    while np.abs(x - answer).max() > ACCURACY:
        if time.perf_counter() > deadline:
            return False
        step = solve_loosely(linear_solver, objective.hessian(), -gradient, 1e-2)
        for length in 0.5 ** np.arange(40):
            trial = objective(x + length * step)
            if trial[0] <= value + 1e-4 * length * (gradient @ step):
                break
        x, (value, gradient) = x + length * step, trial
    return True
