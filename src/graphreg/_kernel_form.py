"""Many fits at the same labelled vertices, from one set-up."""

from __future__ import annotations

import threading
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphreg import _core
from graphreg._blas import single_threaded_blas
from graphreg._checks import check_flag, check_pickle_format, check_positive
from graphreg._execution import Progress, execution
from graphreg._labels import Labels, read_labels, with_columns
from graphreg._smoothness import FIRST_POWER, Heat, Laplacian
from graphreg._solution import Solution
from graphreg._solving import MAX_ITER_OF_POWERS, Solve, Solver

_PICKLE_FORMAT = 1

_Answer = tuple[NDArray[np.float64], NDArray[np.bool_], _core.Report]


class KernelForm:
    """Labels on a graph, ready for fits with many values of gamma and many smoothness matrices.

    Both algorithms are ``f = G E (E'GE + k gamma I)^-1 y``, where G is the pseudo-inverse of S and
    E places the k labels. This keeps the low eigenvectors, which all powers share, and E'GE for
    each S. So another gamma or another label costs far less than the first fit, unless part of the
    graph hangs by ties under a millionth of the heaviest weight. Then each fit starts afresh.

    Parameters
    ----------
    graph, vertices, values, tol, max_iter, solver, n_jobs, progress
        As in `tikhonov`, but no vertex may repeat. A component may have up to 8192 labels.

    Examples
    --------
    >>> import graphreg as gr
    >>> path = gr.Graph.from_edges([(i, i + 1) for i in range(8)])
    >>> form = gr.KernelForm(path, [0, 4, 8], [0, 5, 8])
    >>> form.leave_one_out(0, mean_zero=False).round(6)
    array([-5.,  1.,  3.])
    >>> form.add([2], [4])
    >>> form.solve(0, mean_zero=False).values[:5].round(6)
    array([0. , 2. , 4. , 4.5, 5. ])
    """

    def __init__(
        self,
        graph: Any,
        vertices: Any,
        values: Any,
        *,
        tol: float = 1e-8,
        max_iter: int | None = None,
        solver: Solver = "auto",
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> None:
        self._tol, self._solver, self._n_jobs, self._progress = tol, solver, n_jobs, progress
        self._max_iter = max_iter
        self.graph = self._start(graph).graph
        self._labels = self._checked(deepcopy(read_labels(self.graph, vertices, values)))
        self._forget()

    def solve(
        self, gamma: float, *, smoothness: Laplacian | Heat = FIRST_POWER, mean_zero: bool = True
    ) -> Solution:
        """Return what `tikhonov` would, or `interpolate` if gamma is 0."""
        solve, labels = self._start(self.graph), self._labels
        return solve.finish(
            labels, *self._run(self._forms.solve, labels, gamma, smoothness, mean_zero)
        )

    def leave_one_out(
        self, gamma: float, *, smoothness: Laplacian | Heat = FIRST_POWER, mean_zero: bool = True
    ) -> NDArray[np.float64]:
        """Return each label less its prediction from the others, with k gamma held fixed.

        The result has the shape of `values`. It is NaN for the only label of a component.
        """
        solve, labels = self._start(self.graph), self._labels
        values, _, outcome = self._run(
            self._forms.leave_one_out, labels, gamma, smoothness, mean_zero
        )
        solve.require_converged(None, outcome)
        residuals = values[labels.vertices]
        return residuals[:, 0] if labels.is_vector else residuals

    def add(self, vertices: Any, values: Any) -> None:
        """Label more vertices. Only their own columns of the kernel will be computed."""
        old = self._labels
        new = read_labels(self.graph, vertices, with_columns(values, old.column_names))
        if new.values.shape[1] != old.values.shape[1]:
            raise ValueError(
                f"values has {new.values.shape[1]} columns, but the earlier labels have "
                f"{old.values.shape[1]}"
            )
        joined = np.concatenate([old.vertices, new.vertices]), np.vstack([old.values, new.values])
        self._labels = self._checked(Labels(*joined, old.is_vector, old.column_names))

    def _start(self, graph: Any) -> Solve:
        options = self._tol, self._max_iter, self._solver, self._n_jobs, self._progress
        return Solve(graph, *options, MAX_ITER_OF_POWERS)

    def _forget(self) -> None:
        self._forms = _core.KernelForms(self._start(self.graph).options)
        self._lock = threading.Lock()

    def _checked(self, labels: Labels) -> Labels:
        counts = np.bincount(labels.vertices)
        if counts.max() > 1:
            name = self.graph._as_given([counts.argmax()]).item()
            raise ValueError(f"the vertex {name!r} is labelled twice; tikhonov allows that")
        most = np.bincount(self.graph.components[labels.vertices]).max()
        if most > _core.KernelForms.max_labels:
            raise ValueError(
                f"a component has {most} labels, and the kernel form takes up to "
                f"{_core.KernelForms.max_labels}; use tikhonov or interpolate"
            )
        return labels

    def _run(
        self,
        call: Callable[..., _Answer],
        labels: Labels,
        gamma: float,
        smoothness: object,
        mean_zero: bool,
    ) -> _Answer:
        if not isinstance(smoothness, Laplacian | Heat):
            raise TypeError(f"smoothness must be Laplacian(...) or Heat(t); got {smoothness!r:.80}")
        is_zero = (np.isscalar(gamma) or getattr(gamma, "shape", None) == ()) and gamma == 0
        gamma = 0.0 if is_zero else check_positive("gamma", gamma, ", or 0 to interpolate")
        problem = gamma, smoothness._for_core(), check_flag("mean_zero", mean_zero)
        with self._lock, execution(self._n_jobs, self._progress) as run, single_threaded_blas():
            return call(self.graph._solver, labels.vertices, labels.values, *problem, run)

    def __getstate__(self) -> dict[str, Any]:
        options = {"tol": self._tol, "solver": self._solver, "n_jobs": self._n_jobs}
        options["max_iter"] = self._max_iter
        return {"format": _PICKLE_FORMAT, "graph": self.graph, **vars(self._labels), **options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_format("kernel form", state["format"], _PICKLE_FORMAT)
        self.graph, self._progress = state["graph"], None
        self._tol, self._solver, self._n_jobs = state["tol"], state["solver"], state["n_jobs"]
        self._max_iter = state.get("max_iter")  # the first release had none
        self._labels = Labels(
            state["vertices"], state["values"], state["is_vector"], state["column_names"]
        )
        self._forget()
