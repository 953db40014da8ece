"""The smoothness matrices S in the penalty f'Sf."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse

from graphreg import _core
from graphreg._checks import check_flag, check_integer, check_positive, real_array
from graphreg._execution import Progress, execution
from graphreg._features import checked_csr
from graphreg._graph_input import core_graph, from_matrix, to_csr_array

MAX_POWER = 64


def check_power(power: object) -> int:
    whole = check_integer("power", power, 1)
    if whole > MAX_POWER:
        raise ValueError(f"power must be at most {MAX_POWER}; got {power}")
    return whole


@dataclass(frozen=True)
class Laplacian:
    """S = L^power, where L = D - W is the graph Laplacian.

    Higher powers give smoother functions, and are far more accurate with few labels. The methods
    do not need the power as a matrix.

    Parameters
    ----------
    power : int
        From 1 to 64.
    normalized : bool
        Use D^-1/2 L D^-1/2 for L. "Mean zero" then means orthogonal to the roots of the degrees.
    """

    power: int = 1
    normalized: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "power", check_power(self.power))
        object.__setattr__(self, "normalized", check_flag("normalized", self.normalized))

    def matrix(
        self, graph: Any, *, n_jobs: int | None = None, progress: Progress = None
    ) -> scipy.sparse.csr_array:
        """Assemble S, in the graph's vertex order.

        Raises
        ------
        MemoryError
            At once, if the fill-in cannot fit.

        Examples
        --------
        >>> import graphreg as gr
        >>> gr.Laplacian(power=2).matrix(gr.Graph.from_edges([(0, 1), (1, 2)])).toarray()
        array([[ 2., -3.,  1.],
               [-3.,  6., -3.],
               [ 1., -3.,  2.]])
        """
        with execution(n_jobs, progress) as run:
            core = core_graph(graph, run)
            return to_csr_array(*core.laplacian_power(self.power, self.normalized, run))

    def _for_core(self) -> _core.Smoothness:
        return _core.Smoothness(self.power, 0.0, self.normalized)

    def _of_eigenvalue(self, value: float) -> float:
        return float(np.float64(value) ** self.power)


@dataclass(frozen=True)
class Heat:
    """S = exp(t L), whose kernel is the heat kernel exp(-t L).

    Parameters
    ----------
    t : float
        Positive. The longer the time, the smoother the function.
    normalized : bool
        As in `Laplacian`.
    """

    t: float
    normalized: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "t", check_positive("t", self.t))
        object.__setattr__(self, "normalized", check_flag("normalized", self.normalized))

    def _for_core(self) -> _core.Smoothness:
        return _core.Smoothness(0, self.t, self.normalized)

    def _of_eigenvalue(self, value: float) -> float:
        return float(np.exp(self.t * value))


Smoothness: TypeAlias = Laplacian | Heat | scipy.sparse.sparray | scipy.sparse.spmatrix | np.ndarray

FIRST_POWER = Laplacian()


def graph_of_laplacian(matrix: Any, run: _core.Execution) -> _core.Graph | None:
    """The graph of which a checked S is the Laplacian, up to the rounding of its diagonal."""
    diagonal = matrix.diagonal()
    is_balanced = np.abs(matrix.sum(axis=1)) <= 1e-15 * np.sqrt(np.diff(matrix.indptr)) * diagonal
    if not is_balanced.all() or np.count_nonzero(matrix.data > 0) > np.count_nonzero(diagonal):
        return None
    return from_matrix(abs(matrix), None, run)


def is_normalized_laplacian(matrix: Any, graph: Any, n_jobs: int | None) -> bool:
    """Whether a checked S is this graph's, up to rounding."""
    if np.abs(matrix.diagonal() - (graph.degrees > 0)).max() > 1e-14:
        return False
    exact = Laplacian(normalized=True).matrix(graph, n_jobs=n_jobs)
    return np.array_equal(matrix.indices, exact.indices) and np.allclose(
        matrix.data, exact.data, 1e-14, 0
    )


def own_matrix(smoothness: Any, n: int) -> scipy.sparse.csr_array:
    """Return a checked copy of the user's S. Only a factorisation shows that it is semidefinite."""
    if not scipy.sparse.issparse(smoothness):
        if np.ndim(smoothness) != 2:
            raise TypeError(
                "smoothness must be Laplacian(...), Heat(t) or a symmetric matrix; "
                f"got {smoothness!r:.80}"
            )
        smoothness = scipy.sparse.csr_array(real_array("smoothness", smoothness))
    if smoothness.shape != (n, n):
        raise ValueError(f"smoothness must have the graph's shape {n, n}; got {smoothness.shape}")
    matrix = checked_csr("smoothness", smoothness).astype(np.float64)
    rounding = float(np.finfo(np.result_type(smoothness.dtype, np.float32)).eps) ** 0.6
    matrix.eliminate_zeros()

    def refuse(entries: Any, offending: Any, problem: str) -> None:
        if offending.any():
            first = np.argmax(offending)
            i, j = entries.row[first], entries.col[first]
            raise ValueError(f"smoothness[{i}, {j}] is {matrix[i, j]}, {problem}")

    entries = matrix.tocoo()
    refuse(entries, ~np.isfinite(entries.data), "but must be finite")
    roots = np.sqrt(np.maximum(matrix.diagonal(), 0))
    skew = (matrix - matrix.T).tocoo()
    refuse(
        skew,
        np.abs(skew.data) > rounding * roots[skew.row] * roots[skew.col],
        "unlike its mirror image; S must be symmetric",
    )
    refuse(
        entries,
        np.abs(entries.data) > (1 + rounding) * roots[entries.row] * roots[entries.col],
        "which the diagonal does not allow in a positive semidefinite matrix",
    )
    return matrix / 2 + matrix.T / 2 if skew.nnz else matrix
