"""What the methods return, raise and warn of."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Report:
    """How a solve went. With several columns or components, each figure is the worst one.

    Attributes
    ----------
    solver : str
        "cg" if any component used it, and otherwise "cholesky".
    iterations : int
        Conjugate-gradient iterations; 0 for Cholesky.
    residual : float
        The true relative residual of the answer.
    seconds : float
        The time of the whole call.
    """

    solver: str
    iterations: int
    residual: float
    seconds: float


@dataclass(frozen=True, eq=False)
class Solution:
    """A value for every vertex.

    Attributes
    ----------
    values : ndarray of shape (n,) or (n, c)
        In the labels' units and the graph's vertex order. NaN where not `reached`.
    reached : ndarray of bool
        False where a vertex's component has no label.
    report : Report
    """

    values: NDArray[np.float64]
    reached: NDArray[np.bool_]
    report: Report
    _vertex_names: NDArray[Any] | None = field(default=None, repr=False)
    _column_names: list[Hashable] | None = field(default=None, repr=False)

    def to_pandas(self) -> Any:
        """Return the values as a Series or DataFrame, indexed by vertex name if there are names."""
        import pandas as pd

        index = None if self._vertex_names is None else pd.Index(self._vertex_names, copy=True)
        if self.values.ndim == 2:
            return pd.DataFrame(self.values, index=index, columns=self._column_names, copy=True)
        name = self._column_names[0] if self._column_names else None
        return pd.Series(self.values, index=index, name=name, copy=True)


class UnreachedWarning(UserWarning):
    """Some vertices are in components without a label, so their values are NaN."""


class ConvergenceError(RuntimeError):
    """The solver did not reach the tolerance, or float64 cannot.

    Attributes
    ----------
    solution : Solution or None
        The last iterate, with its report, if the call returns a `Solution`.
    """

    def __init__(self, message: str, solution: Solution | None) -> None:
        super().__init__(message)
        self.solution = solution

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.solution)
