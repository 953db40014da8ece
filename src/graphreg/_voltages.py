"""Bridle and Zhu's p-voltages, and the two other uses of their solver."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from graphreg import _core
from graphreg._checks import check_flag, check_positive, entry_name, real_array
from graphreg._execution import Progress
from graphreg._graph import Graph
from graphreg._labels import Labels, read_labels, read_vertices, without_repeats
from graphreg._solution import ConvergenceError, Report, Solution
from graphreg._solving import Solve, Solver, warn_of_unreached

# The same range twice, since q = p / (p - 1).
_P_RANGE, _Q_RANGE = (1.001, 101.0), (1.01, 1001.0)


@dataclass(frozen=True)
class VoltageReport(Report):
    """A `Report` of Newton's method, whose `iterations` are Newton steps.

    Its `residual` is the norm of the net currents at the unlabelled vertices, relative to that at
    the labelled ones. With several columns, the last three attributes have an entry for each.

    Attributes
    ----------
    linear_iterations : int
        Conjugate-gradient iterations in all steps together.
    energy : float or ndarray
        The objective at the answer. It can be too small or too large for a float.
    log_energy : float or ndarray
        Its natural logarithm, which cannot.
    gap : float or ndarray
        The relative duality gap: no values have an energy below ``energy * (1 - gap)``.
    """

    linear_iterations: int
    energy: Any
    log_energy: Any
    gap: Any


@dataclass(frozen=True, eq=False, kw_only=True)
class VoltageSolution(Solution):
    """A `Solution` with a certificate in its report.

    Attributes
    ----------
    currents : csr_array, a list of them with one for each column, or None
        Entry (a, b) is the current from a to b. None unless the call had ``currents=True``.
    """

    report: VoltageReport
    currents: Any


@overload
def p_voltages(
    graph: Any, vertices: Any, values: Any, p: float, **options: Any
) -> VoltageSolution: ...
@overload
def p_voltages(
    graph: Any, vertices: Any, values: Any, p: Iterable[float], **options: Any
) -> list[VoltageSolution]: ...
def p_voltages(  # type: ignore[misc]
    graph: Any,
    vertices: Any,
    values: Any,
    p: float | Iterable[float],
    *,
    initial: Any = None,
    currents: bool = False,
    tol: float = 1e-8,
    max_iter: int | None = None,
    solver: Solver = "auto",
    n_jobs: int | None = None,
    progress: Progress = None,
) -> VoltageSolution | list[VoltageSolution]:
    """Find the voltages in a p-electric network whose labelled vertices are held fixed.

    With q = p / (p - 1), they minimise the sum over edges of ``w**(q - 1) * abs(dv)**q``. p = 2
    gives the harmonic solution. Smaller p spreads the labels further: on data of dimension d, the
    answer has no spikes at the labels if p < d / (d - 1).

    Parameters
    ----------
    graph, vertices, values
        As for `interpolate`. Each column of `values` is a problem of its own.
    p : float, or a sequence of floats
        From 1.001 to 101. For a sequence, each answer is the start for its neighbour.
    initial : Solution or array_like of shape (n,) or (n, c), optional
        A guess at the answer, such as that for slightly different labels. NaN means no guess.
    currents : bool
        Also return the current along each edge.
    tol : float
        The relative residual of Kirchhoff's law to reach. The solver also goes on until no value
        changes by more than ``100 * tol`` of the labels' range, however flat its region.
    max_iter : int, optional
        The most Newton steps for one column; 1000 by default.
    solver, n_jobs, progress
        As for `tikhonov`. `solver` is for the linear system of each step.

    Returns
    -------
    VoltageSolution, or a list with one for each p

    Raises
    ------
    ConvergenceError
        If `tol` is not reached.

    Examples
    --------
    >>> import graphreg as gr
    >>> fork = gr.Graph.from_edges([(0, 1), (0, 2), (0, 3), (0, 4), (0, 5)])
    >>> for solution in gr.p_voltages(fork, [1, 2, 3, 4, 5], [0, 0, 0, 0, 1], p=[2, 1.5]):
    ...     print(solution.values[0].round(6))
    0.2
    0.333333
    """
    laws = [_Law(1 / (each - 1), 1.0) for each in _read_exponents("p", p, _P_RANGE)]
    solve = Solve(graph, tol, max_iter, solver, n_jobs, progress)
    solutions = _solve_path(solve, vertices, values, laws, initial, currents)
    return solutions if _is_sequence(p) else solutions[0]


@overload
def p_laplace(
    graph: Any, vertices: Any, values: Any, exponent: float, **options: Any
) -> VoltageSolution: ...
@overload
def p_laplace(
    graph: Any, vertices: Any, values: Any, exponent: Iterable[float], **options: Any
) -> list[VoltageSolution]: ...
def p_laplace(  # type: ignore[misc]
    graph: Any,
    vertices: Any,
    values: Any,
    exponent: float | Iterable[float],
    *,
    initial: Any = None,
    currents: bool = False,
    tol: float = 1e-8,
    max_iter: int | None = None,
    solver: Solver = "auto",
    n_jobs: int | None = None,
    progress: Progress = None,
) -> VoltageSolution | list[VoltageSolution]:
    """Minimise the sum over edges of ``w * abs(dv)**exponent``, with the labels held fixed.

    `exponent` is a number from 1.01 to 1001, or a sequence of them. The other arguments and the
    result are those of `p_voltages`, which solves the same problem when all weights are 1 and
    ``p = exponent / (exponent - 1)``.

    Examples
    --------
    >>> import graphreg as gr
    >>> path = gr.Graph.from_edges([(0, 1), (1, 2)], weights=[1, 9])
    >>> gr.p_laplace(path, [0, 2], [0, 1], exponent=3).values.round(6)
    array([0.  , 0.75, 1.  ])
    """
    laws = [_Law(q - 1, 1 / (q - 1)) for q in _read_exponents("exponent", exponent, _Q_RANGE)]
    solve = Solve(graph, tol, max_iter, solver, n_jobs, progress)
    solutions = _solve_path(solve, vertices, values, laws, initial, currents)
    return solutions if _is_sequence(exponent) else solutions[0]


def p_resistance(
    graph: Any,
    source: Hashable,
    sink: Hashable,
    p: float,
    *,
    tol: float = 1e-8,
    max_iter: int | None = None,
    solver: Solver = "auto",
    n_jobs: int | None = None,
    progress: Progress = None,
) -> float:
    """Return the least sum over edges of ``abs(current)**p / w`` for a unit flow.

    p = 2 gives the effective resistance. As p falls to 1, it tends to the length of the shortest
    path, with an edge's length 1 / w. It is 0 from a vertex to itself, and `inf` between
    components. `source` and `sink` are vertices; the other arguments are those of `p_voltages`.

    Examples
    --------
    >>> import graphreg as gr
    >>> triangle = gr.Graph.from_edges([(0, 1), (1, 2), (2, 0)])
    >>> round(gr.p_resistance(triangle, 0, 1, p=2), 6)
    0.666667
    """
    p = _check_exponent("p", p, _P_RANGE)
    solve = Solve(graph, tol, max_iter, solver, n_jobs, progress)
    graph = solve.graph
    ends = np.array([_read_vertex(graph, "source", source), _read_vertex(graph, "sink", sink)])
    if ends[0] == ends[1]:
        return 0.0
    if graph.components[ends[0]] != graph.components[ends[1]]:
        return math.inf
    labels = Labels(ends, np.array([[1.0], [0.0]]), True, None)
    solution = _solve_one(solve, labels, _Law(1 / (p - 1), 1.0))
    if solution.report.gap > max(100 * tol, 1e-6):
        raise ConvergenceError(
            f"the energy is known only to a relative gap of {solution.report.gap:.2g}, so the "
            "resistance is uncertain; raise tol, or choose p nearer to 2",
            solution,
        )
    with np.errstate(over="ignore", under="ignore"):
        return float(np.exp((1 - p) * solution.report.log_energy))


@dataclass(frozen=True)
class _Law:
    """An edge carries the current ``(w**weight_power * dv)**m``."""

    m: float
    weight_power: float


def _solve_path(
    solve: Solve, vertices: Any, values: Any, laws: list[_Law], initial: Any, currents: bool
) -> list[VoltageSolution]:
    labels = without_repeats(solve.graph, read_labels(solve.graph, vertices, values))
    currents = check_flag("currents", currents)
    guess = None if initial is None else _read_initial(solve.graph, labels, initial)
    found: dict[_Law, VoltageSolution] = {}
    for path in _paths_from_harmonic(laws):
        start, start_m = guess, 0.0
        for law in path:
            found[law] = _solve_one(solve, labels, law, start, start_m, currents)
            start, start_m = found[law].values, law.m
    warn_of_unreached(found[laws[0]].reached, stacklevel=3)
    return [found[law] for law in laws]


def _solve_one(
    solve: Solve,
    labels: Labels,
    law: _Law,
    start: NDArray[np.float64] | None = None,
    start_m: float = 0.0,
    currents: bool = False,
) -> VoltageSolution:
    with solve.execution() as run:
        filled, linear_iterations, log_energy, gap, flows = _core.solve_voltages(
            solve.graph._solver,
            labels.vertices,
            labels.values,
            law.m,
            law.weight_power,
            start,
            start_m,
            currents,
            solve.options,
            run,
        )
    with np.errstate(over="ignore", under="ignore"):
        figures = [np.exp(log_energy), log_energy, gap]
    matrices = None
    if flows is not None:
        shape = (solve.graph.n_vertices,) * 2
        matrices = [scipy.sparse.csr_array((flow, flows[:2]), shape) for flow in flows[2]]
    plain = solve.wrap(labels, *filled)
    energy, log_energy, gap = (f.item() if labels.is_vector else f for f in figures)
    report = VoltageReport(
        **vars(plain.report),
        linear_iterations=linear_iterations,
        energy=energy,
        log_energy=log_energy,
        gap=gap,
    )
    fields: dict[str, Any] = vars(plain) | {"report": report}
    solution = VoltageSolution(
        **fields, currents=matrices[0] if matrices and labels.is_vector else matrices
    )
    solve.require_converged(solution, filled[2])
    return solution


def _paths_from_harmonic(laws: list[_Law]) -> Iterator[list[_Law]]:
    """Order the laws outwards from m = 1, where the problem is easiest, on each side."""
    yield sorted({law for law in laws if law.m >= 1}, key=lambda law: law.m)
    yield sorted({law for law in laws if law.m < 1}, key=lambda law: -law.m)


def _is_sequence(exponents: Any) -> bool:
    is_iterable = isinstance(exponents, Iterable) and not isinstance(exponents, str | bytes)
    return is_iterable and getattr(exponents, "ndim", 1) > 0


def _read_exponents(name: str, given: Any, limits: tuple[float, float]) -> list[float]:
    if not _is_sequence(given):
        return [_check_exponent(name, given, limits)]
    exponents = [_check_exponent(f"{name}[{i}]", each, limits) for i, each in enumerate(given)]
    if not exponents:
        raise ValueError(f"{name} is empty; pass a number, or a sequence with at least one")
    return exponents


def _check_exponent(name: str, value: Any, limits: tuple[float, float]) -> float:
    remedy = f"; it must be greater than 1, from {limits[0]:g} to {limits[1]:g}"
    exponent = check_positive(name, value, remedy)
    if not limits[0] <= exponent <= limits[1]:
        raise ValueError(f"{name} is {value}{remedy}")
    return exponent


def _read_vertex(graph: Graph, name: str, vertex: Any) -> np.int32:
    try:
        (position,) = read_vertices(graph, [vertex])
    except (TypeError, ValueError):
        kind = (
            f"a position from 0 to {graph.n_vertices - 1}"
            if graph.names is None
            else "one of graph.names"
        )
        raise ValueError(f"{name} must be a vertex, {kind}; got {vertex!r:.80}") from None
    return np.int32(position)


def _read_initial(graph: Graph, labels: Labels, initial: Any) -> NDArray[np.float64]:
    guess = real_array("initial", initial.values if isinstance(initial, Solution) else initial)
    shape = (graph.n_vertices, *(() if labels.is_vector else labels.values.shape[1:]))
    if guess.shape != shape:
        raise ValueError(f"initial must have the answer's shape, {shape}; got {guess.shape}")
    if np.isinf(guess).any():
        first = np.argmax(np.isinf(guess))
        raise ValueError(
            f"{entry_name('initial', first, shape)} is {guess.flat[first]}; use NaN for no guess"
        )
    return guess.astype(np.float64, copy=False)
