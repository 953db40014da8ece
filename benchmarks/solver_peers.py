"""Other libraries' ways to solve A X = B, each to a relative residual of TOL in every column.

A peer takes A and returns a function of one column, or of all columns if it is in BLOCK_PEERS.
"""

import multiprocessing
from contextlib import suppress

import approx_chol
import apxchol
import boomeramg
import numpy as np
import pyamg
import scipy.sparse as sp
from graphlearning.utils import conjgrad
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import cg, splu

TOL = 1e-8


def with_apxchol(A):
    factor = apxchol.factorize(A)
    return lambda b: factor.solve(b, rtol=TOL).x


def with_approx_chol(A):
    factor = approx_chol.factorize(A)
    return lambda b: cg(A, b, rtol=TOL, M=factor)[0]


def with_pyamg(A):
    hierarchy = pyamg.smoothed_aggregation_solver(A)
    return lambda b: hierarchy.solve(b, tol=TOL, accel="cg", maxiter=1000)


def with_jacobi_cg(A):
    inverse_diagonal = sp.diags_array(1 / A.diagonal())
    return lambda b: cg(A, b, rtol=TOL, M=inverse_diagonal)[0]


def with_graphlearning(A):
    """What `ssl.laplace` runs. Its tolerance is absolute, and on the scaled system."""
    M = sp.diags(1 / np.sqrt(A.diagonal()))
    scaled = M @ A @ M
    return lambda B: M @ conjgrad(scaled, M @ B, tol=TOL * np.linalg.norm(M @ B, axis=0).min())


def with_superlu(A):
    options = {"SymmetricMode": True}
    return splu(A.T, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).solve


PEERS = {
    "apxchol": with_apxchol,
    "approx-chol": with_approx_chol,
    "jacobi-cg": with_jacobi_cg,
    "graphlearning": with_graphlearning,
    "pyamg": with_pyamg,
    "superlu": with_superlu,
    **boomeramg.peers(TOL),
}
BLOCK_PEERS = {"graphlearning", "superlu"}


def solve(peer, A, B):
    """`peer` is a key of PEERS, with "+rcm" appended to reorder the system first."""
    if peer.endswith("+rcm"):
        order = reverse_cuthill_mckee(A, symmetric_mode=True)
        reordered = A[order][:, order]
        reordered.sort_indices()
        X = np.empty_like(B)
        X[order] = solve(peer.removesuffix("+rcm"), reordered, B[order])
        return X
    solver = PEERS[peer](A)
    if peer in BLOCK_PEERS:
        return solver(B)
    return np.column_stack([solver(b) for b in np.ascontiguousarray(B.T)])


def relative_residual(A, X, B):
    return float(np.max(np.linalg.norm(B - A @ X, axis=0) / np.linalg.norm(B, axis=0)))


class PeerProcess:
    """A peer in a process of its own, which can be stopped. Starting it is not timed."""

    def __init__(self, peer, A, B):
        self._pipe, far_end = multiprocessing.Pipe()
        context = multiprocessing.get_context("fork")
        self._process = context.Process(target=self._serve, args=(far_end, peer, A, B))
        self._process.start()
        far_end.close()

    @staticmethod
    def _serve(pipe, peer, A, B):
        X = np.zeros_like(B)  # a peer that refuses the system is one that does not solve it
        while pipe.recv() == "solve":
            with suppress(ValueError, RuntimeError, MemoryError):
                X = solve(peer, A, B)
            pipe.send(True)
        pipe.send(X)

    def solve_within(self, seconds):
        self._pipe.send("solve")
        return self._pipe.poll(seconds) and self._pipe.recv()

    def solution(self):
        self._pipe.send("report")
        return self._pipe.recv()

    def close(self):
        self._process.kill()
        self._process.join()
