from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

def usable_cores() -> int: ...
def uses_avx2() -> bool: ...
def load_blas(addresses: dict[str, int], /) -> None: ...

class Execution:
    def __init__(
        self, threads: int, progress: Callable[[str, float], object] | None, /
    ) -> None: ...

class InvalidEdge(ValueError): ...

class MatrixRules:
    def __init__(self, symmetrize: str | None, repeats: str, rounding: float, /) -> None: ...

class Graph:
    @staticmethod
    def from_rows(
        n: int,
        indptr: NDArray[Any],
        indices: NDArray[Any],
        data: NDArray[Any],
        rules: MatrixRules,
        execution: Execution,
        /,
    ) -> Graph: ...
    @staticmethod
    def from_entries(
        n: int,
        rows: NDArray[Any],
        columns: NDArray[Any],
        data: NDArray[Any] | None,
        rules: MatrixRules,
        execution: Execution,
        /,
    ) -> Graph: ...
    @staticmethod
    def from_edges(
        n: int,
        sources: NDArray[Any],
        targets: NDArray[Any],
        weights: NDArray[Any] | None,
        duplicates: str | None,
        execution: Execution,
        /,
    ) -> Graph: ...
    @property
    def n_vertices(self) -> int: ...
    @property
    def n_edges(self) -> int: ...
    @property
    def n_components(self) -> int: ...
    def component_ids(self) -> NDArray[np.int32]: ...
    def degrees(self, execution: Execution, /) -> NDArray[np.float64]: ...
    def adjacency(
        self, execution: Execution, /
    ) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64]]: ...

class GraphSolver:
    def __init__(self, graph: Graph) -> None: ...

class SolveOptions:
    def __init__(self, tol: float, max_iterations: int, solver: str, /) -> None: ...

class Report:
    @property
    def converged(self) -> bool: ...
    @property
    def used_cg(self) -> bool: ...
    @property
    def iterations(self) -> int: ...
    @property
    def residual(self) -> float: ...

def regularize(
    solver: GraphSolver,
    vertices: NDArray[np.int32],
    values: NDArray[np.float64],
    gamma: float,
    mean_zero: bool,
    options: SolveOptions,
    execution: Execution,
    /,
) -> tuple[NDArray[np.float64], NDArray[np.bool_], Report]: ...
