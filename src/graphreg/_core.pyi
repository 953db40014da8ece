from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_ITER: int
MAX_ITER_OF_POWERS: int

def usable_cores() -> int: ...
def instruction_set() -> str: ...
def load_blas(addresses: dict[str, int], /) -> None: ...

class BackgroundWork:
    @staticmethod
    def exists() -> bool: ...

class Execution:
    def __init__(
        self, threads: int, progress: Callable[[str, float], object] | None, /
    ) -> None: ...

class InvalidEdge(ValueError): ...

class MatrixRules:
    def __init__(self, symmetrize: str | None, repeats: str, rounding: float, /) -> None: ...

class Features:
    @staticmethod
    def dense(X: NDArray[Any], /) -> Features: ...
    @staticmethod
    def sparse(
        dimension: int, indptr: NDArray[Any], indices: NDArray[Any], data: NDArray[Any], /
    ) -> Features: ...

_Neighbors = tuple[NDArray[np.int32], NDArray[np.float64], float | None]

class NeighborIndex:
    def __init__(
        self, X: Features, metric: str, search: str, k: int, seed: int, execution: Execution, /
    ) -> None: ...
    def nearest(self, queries: Features | None, k: int, execution: Execution, /) -> _Neighbors: ...
    def places(self) -> NDArray[np.int32]: ...

class Weighting:
    def __init__(self, kernel: str, bandwidth: float | None, /) -> None: ...

class KnnRules:
    def __init__(self, weighting: Weighting, symmetrize: str, connect: bool, /) -> None: ...

def nearest_in_matrix(X: Features, k: int, execution: Execution, /) -> _Neighbors: ...
def knn_graphs(
    index: NeighborIndex, keep_index: bool, ks: list[int], rules: KnnRules, execution: Execution, /
) -> tuple[list[Graph], float | None]: ...
def graph_of_lists(
    indices: NDArray[Any], distances: NDArray[Any], rules: KnnRules, execution: Execution, /
) -> Graph: ...
def radius_graph(
    index: NeighborIndex,
    radius: float,
    weighting: Weighting,
    connect: bool,
    execution: Execution,
    /,
) -> Graph: ...
def complete_graph(
    X: Features, metric: str, bandwidth: float | None, execution: Execution, /
) -> Graph: ...
def grid_graph(
    pixels: Features,
    shape: tuple[int, ...],
    spacing: tuple[float, ...],
    bandwidth: float | None,
    min_weight: float,
    execution: Execution,
    /,
) -> Graph: ...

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
    def from_dense(matrix: NDArray[Any], rules: MatrixRules, execution: Execution) -> Graph: ...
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
    def diameter(self, execution: Execution, /) -> int: ...
    def laplacian_power(
        self, power: int, normalized: bool, execution: Execution, /
    ) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64]]: ...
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
    @property
    def error(self) -> float: ...
    @property
    def refused_seconds(self) -> float: ...
    @property
    def iterations_to_allow(self) -> float: ...

class Smoothness:
    def __init__(self, power: int, time: float, normalized: bool, /) -> None: ...

_Filled = tuple[NDArray[np.float64], NDArray[np.bool_], Report]

class KernelForms:
    max_labels: int
    def __init__(self, options: SolveOptions, /) -> None: ...
    def solve(
        self,
        solver: GraphSolver,
        vertices: NDArray[np.int32],
        values: NDArray[np.float64],
        gamma: float,
        smoothness: Smoothness,
        mean_zero: bool,
        execution: Execution,
        /,
    ) -> _Filled: ...
    leave_one_out = solve

def regularize(
    solver: GraphSolver,
    vertices: NDArray[np.int32],
    values: NDArray[np.float64],
    gamma: float,
    smoothness: Smoothness,
    mean_zero: bool,
    options: SolveOptions,
    execution: Execution,
    /,
) -> tuple[NDArray[np.float64], NDArray[np.bool_], Report]: ...
def solve_voltages(
    solver: GraphSolver,
    vertices: NDArray[np.int32],
    values: NDArray[np.float64],
    m: float,
    weight_power: float,
    start: NDArray[np.float64] | None,
    start_m: float,
    wants_currents: bool,
    options: SolveOptions,
    execution: Execution,
    /,
) -> tuple[
    tuple[NDArray[np.float64], NDArray[np.bool_], Report],
    int,
    NDArray[np.float64],
    NDArray[np.float64],
    tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]] | None,
]: ...
def regularize_with_matrix(
    solver: GraphSolver,
    vertices: NDArray[np.int32],
    values: NDArray[np.float64],
    gamma: float,
    indptr: NDArray[Any],
    indices: NDArray[Any],
    data: NDArray[Any],
    mean_zero: bool,
    options: SolveOptions,
    execution: Execution,
    /,
) -> _Filled: ...
def iterated_laplacian(
    solver: GraphSolver,
    vertices: NDArray[np.int32],
    values: NDArray[np.float64],
    power: int,
    mu: float,
    options: SolveOptions,
    execution: Execution,
    /,
) -> _Filled: ...
def poisson(
    solver: GraphSolver,
    vertices: NDArray[np.int32],
    values: NDArray[np.float64],
    options: SolveOptions,
    execution: Execution,
    /,
) -> _Filled: ...
def loose_pieces(
    solver: GraphSolver,
    vertices: NDArray[np.int32],
    values: NDArray[np.float64],
    execution: Execution,
    /,
) -> _Filled: ...
def resolve(
    solver: GraphSolver,
    signals: NDArray[Any],
    shift: float,
    options: SolveOptions,
    execution: Execution,
    /,
) -> NDArray[np.float32]: ...
def filter(
    solver: GraphSolver,
    signals: NDArray[Any],
    coefficients: NDArray[np.float64],
    execution: Execution,
    /,
) -> NDArray[np.float32]: ...
def low_eigenpairs(
    solver: GraphSolver,
    count: int,
    normalized: bool,
    options: SolveOptions,
    execution: Execution,
    /,
) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None: ...
