"""Belkin, Matveeva and Niyogi's two algorithms."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphreg import _core
from graphreg._blas import single_threaded_blas
from graphreg._checks import check_flag, check_positive
from graphreg._execution import Progress, interruptibly
from graphreg._labels import Labels, read_labels, without_repeats
from graphreg._smoothness import (
    FIRST_POWER,
    Heat,
    Laplacian,
    Smoothness,
    graph_of_laplacian,
    is_normalized_laplacian,
    own_matrix,
)
from graphreg._solution import Solution
from graphreg._solving import MAX_ITER, MAX_ITER_OF_POWERS, Solve, Solver

# Checking an own matrix of more entries would keep Ctrl-C waiting.
_MOST_QUICK_ENTRIES = 2_000_000


def tikhonov(
    graph: Any,
    vertices: Any,
    values: Any,
    gamma: float,
    *,
    smoothness: Smoothness = FIRST_POWER,
    mean_zero: bool = True,
    tol: float = 1e-8,
    max_iter: int | None = None,
    solver: Solver = "auto",
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Solution:
    """Fit a smooth function to labels that may be noisy.

    On each component, with its k labels y and their mean m, this returns f + m, where f minimises
    ``sum((f[vertices] - (y - m))**2) / k + gamma * f @ S @ f``.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
    vertices : array_like of shape (k,), or a boolean mask
        The labelled vertices, by name if the graph has names. Repeats are allowed.
    values : array_like of shape (k,) or (k, c)
        Their labels; each column is a problem of its own. On a graph with names, a Series or
        DataFrame is aligned by its index.
    gamma : float
        How much smoothness counts against fit. Positive.
    smoothness : Laplacian, Heat or matrix
        The matrix S. Your own must be symmetric and positive semidefinite.
    mean_zero : bool
        Constrain f to sum to zero on each component, as the generalization bounds require.
    tol : float
        The true relative residual to reach in each column. The solver also goes on until its
        estimate of the largest error is below ``10 * tol`` of the labels' range. With an S other
        than L, rounding may prevent that, and ``100 * tol`` is accepted.
    max_iter : int, optional
        The most conjugate-gradient iterations for one system; by default 1000 with S = L, and
        20,000 otherwise. With a `Laplacian` other than L, or `Heat`, it also buys time. A fit that
        is predicted to take over five minutes is refused, and each further 4,000 allows a minute
        more. The slow methods for ill-conditioned fits get a second for each 1,000.
    solver : {"auto", "cholesky", "cg"}
        "auto" takes whichever is cheaper for each component.
    n_jobs : int, optional
        Threads; all usable cores by default.
    progress : bool or callable, optional
        True draws a bar. A callable gets ``(stage, fraction)`` about ten times a second.

    Returns
    -------
    Solution

    Raises
    ------
    ConvergenceError
        If `tol` is not reached, the problem is too ill-conditioned for float64, or the fit would
        take longer than `max_iter` allows.

    Examples
    --------
    >>> import graphreg as gr
    >>> path = gr.Graph.from_edges([(0, 1), (1, 2)])
    >>> gr.tikhonov(path, [0, 2], [0, 10], gamma=0.5).values.round(6)
    array([2.5, 5. , 7.5])
    """
    gamma = check_positive("gamma", gamma, "; for gamma = 0 use interpolate")
    solve = Solve(graph, tol, max_iter, solver, n_jobs, progress, _default_max_iter(smoothness))
    labels = read_labels(solve.graph, vertices, values)
    answer = _regularize(solve, labels, gamma, smoothness, mean_zero)
    return solve.finish(labels, *answer)


def interpolate(
    graph: Any,
    vertices: Any,
    values: Any,
    *,
    smoothness: Smoothness = FIRST_POWER,
    mean_zero: bool = True,
    tol: float = 1e-8,
    max_iter: int | None = None,
    solver: Solver = "auto",
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Solution:
    """Find the smoothest function that passes through the labels.

    This is the limit of `tikhonov` as gamma goes to 0, and takes the same arguments. A vertex
    repeated with one value counts once; with different values it is an error. With
    ``mean_zero=False`` and the default `smoothness`, the answer is the harmonic solution.

    Examples
    --------
    >>> import graphreg as gr
    >>> path = gr.Graph.from_edges([(0, 1), (1, 2), (2, 3), (3, 4)])
    >>> gr.interpolate(path, [0, 4], [0, 1], mean_zero=False).values.round(6)
    array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    """
    solve = Solve(graph, tol, max_iter, solver, n_jobs, progress, _default_max_iter(smoothness))
    labels = without_repeats(solve.graph, read_labels(solve.graph, vertices, values))
    answer = _regularize(solve, labels, 0.0, smoothness, mean_zero)
    return solve.finish(labels, *answer)


def _regularize(
    solve: Solve, labels: Labels, gamma: float, smoothness: Smoothness, mean_zero: bool
) -> tuple[NDArray[np.float64], NDArray[np.bool_], _core.Report]:
    mean_zero = check_flag("mean_zero", mean_zero)
    solver, problem = solve.graph._solver, (labels.vertices, labels.values, gamma)
    with solve.execution() as run, single_threaded_blas():
        rest = mean_zero, solve.options, run
        if isinstance(smoothness, Laplacian | Heat):
            return _core.regularize(solver, *problem, smoothness._for_core(), *rest)
        check = partial(own_matrix, smoothness, solve.graph.n_vertices)
        s = (
            interruptibly(check)
            if getattr(smoothness, "size", 0) > _MOST_QUICK_ENTRIES
            else check()
        )
        # A Laplacian gets the multilevel solver, which a general matrix cannot use.
        own = graph_of_laplacian(s, run)
        if own is not None and np.array_equal(own.component_ids(), solve.graph.components):
            return _core.regularize(
                _core.GraphSolver(own), *problem, FIRST_POWER._for_core(), *rest
            )
        # Its rounding would hide faint ties. With `mean_zero`, the two have different constraints.
        if not mean_zero and is_normalized_laplacian(s, solve.graph, solve.n_jobs):
            return _core.regularize(solver, *problem, Laplacian(normalized=True)._for_core(), *rest)
        return _core.regularize_with_matrix(solver, *problem, s.indptr, s.indices, s.data, *rest)


def _default_max_iter(smoothness: Smoothness) -> int:
    is_first_power = isinstance(smoothness, Laplacian) and smoothness == FIRST_POWER
    return MAX_ITER if is_first_power else MAX_ITER_OF_POWERS
