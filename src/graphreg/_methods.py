"""The methods that the papers' authors, and those after them, compare with."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from graphreg import _core
from graphreg._blas import single_threaded_blas
from graphreg._checks import check_positive, entry_name, is_pandas, real_array
from graphreg._execution import Progress
from graphreg._labels import read_labels
from graphreg._smoothness import check_power
from graphreg._solution import Solution
from graphreg._solving import MAX_ITER_OF_POWERS, Solve, Solver


def iterated_laplacian(
    graph: Any,
    vertices: Any,
    values: Any,
    *,
    power: int,
    mu: float = 1e-3,
    tol: float = 1e-8,
    max_iter: int | None = None,
    solver: Solver = "auto",
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Solution:
    """Regularize with a power of the density-free Laplacian: Zhou and Belkin's IterLap.

    This returns ``(J + mu L_g**power)^-1 J y``, where J counts each vertex's labels,
    ``W_g = D^-1 W D^-1`` and ``L_g = I - D_g^-1 W_g``.

    Parameters
    ----------
    graph, vertices, values, tol, max_iter, solver, n_jobs, progress
        As in `tikhonov`.
    power : int
        From 1 to 64.
    mu : float
        How much smoothness counts against fit. Positive.

    Examples
    --------
    >>> import graphreg as gr
    >>> path = gr.Graph.from_edges([(0, 1), (1, 2), (2, 3), (3, 4)])
    >>> gr.iterated_laplacian(path, [0, 4], [0, 1], power=2).values.round(2)
    array([0. , 0.1, 0.5, 0.9, 1. ])
    """
    power, mu = check_power(power), check_positive("mu", mu)
    solve = Solve(graph, tol, max_iter, solver, n_jobs, progress, MAX_ITER_OF_POWERS)
    labels = read_labels(solve.graph, vertices, values)
    with solve.execution() as run, single_threaded_blas():
        answer = _core.iterated_laplacian(
            solve.graph._solver, labels.vertices, labels.values, power, mu, solve.options, run
        )
    return solve.finish(labels, *answer)


def poisson(
    graph: Any,
    vertices: Any,
    values: Any,
    *,
    tol: float = 1e-8,
    max_iter: int | None = None,
    solver: Solver = "auto",
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Solution:
    """Treat the labels as sources and sinks: Calder, Cook, Thorpe and Slepcev's Poisson learning.

    On each component, with its labels' mean m, this returns f + m, where ``L @ f`` is the sum of
    ``y - m`` at each labelled vertex and 0 elsewhere, and f has a degree-weighted mean of zero.
    It classifies well from very few labels. It does not pass through them, and f is inversely
    proportional to the weights. The arguments are those of `tikhonov`.

    Examples
    --------
    >>> import graphreg as gr
    >>> path = gr.Graph.from_edges([(0, 1), (1, 2), (2, 3)])
    >>> gr.poisson(path, [0, 3], [-1, 1]).values.round(6)
    array([-1.5, -0.5,  0.5,  1.5])
    """
    solve = Solve(graph, tol, max_iter, solver, n_jobs, progress)
    labels = read_labels(solve.graph, vertices, values)
    with solve.execution() as run:
        answer = _core.poisson(
            solve.graph._solver, labels.vertices, labels.values, solve.options, run
        )
    return solve.finish(labels, *answer)


def class_mass_normalize(scores: ArrayLike, prior: ArrayLike) -> NDArray[np.float64]:
    """Scale each class's scores so that they sum to its prior share.

    Parameters
    ----------
    scores : array_like of shape (n, c)
        A column for each class; pass the unlabelled vertices' rows. Rows of NaN, as for unreached
        vertices, stay so. Negative scores are scaled too, but add no mass.
    prior : array_like of shape (c,)
        The classes' shares or sizes. A Series is aligned with the columns of a DataFrame.

    Examples
    --------
    >>> import graphreg as gr
    >>> gr.class_mass_normalize([[0.9, 0.1], [0.6, 0.4]], [0.5, 0.5])
    array([[0.3, 0.1],
           [0.2, 0.4]])
    """
    table = real_array("scores", scores).astype(np.float64)
    if table.ndim != 2 or not table.size:
        raise ValueError(
            f"scores must have shape (n, c), a column for each class; got {table.shape}. For two "
            "classes pass np.column_stack([1 - f, f])"
        )
    if is_pandas(scores, "DataFrame") and is_pandas(prior, "Series"):
        prior = prior.reindex(scores.columns)  # type: ignore[union-attr]
    shares = check_prior("prior", prior, table.shape[1])
    valid = np.isfinite(table) | np.isnan(table).all(axis=1, keepdims=True)
    if not valid.all():
        first = np.argmin(valid)
        raise ValueError(f"{entry_name('scores', first, table.shape)} is {table.flat[first]}")
    masses = np.nansum(np.maximum(table, 0), axis=0)
    result: NDArray[np.float64] = table * shares / np.where(masses > 0, masses, 1)
    return result


def check_prior(name: str, prior: Any, classes: int) -> NDArray[np.float64]:
    """Return the classes' shares, which sum to 1."""
    sizes = real_array(name, prior).astype(np.float64)
    if sizes.shape != (classes,):
        raise ValueError(f"{name} needs an entry for each of {classes} classes; got {sizes.shape}")
    valid = np.isfinite(sizes) & (sizes >= 0)
    if not valid.all() or not sizes.any():
        first = np.argmin(valid)
        raise ValueError(f"{name}[{first}] is {sizes[first]}; pass the classes' shares or sizes")
    shares: NDArray[np.float64] = sizes / sizes.sum()
    return shares
