"""Semi-supervised learning on large sparse graphs: give it a few labels, get the rest."""

from typing import TYPE_CHECKING, Any

from graphreg import bounds
from graphreg._builders import complete_graph, knn_graph, knn_graphs, neighbors_graph, radius_graph
from graphreg._graph import Graph
from graphreg._grid import grid_graph
from graphreg._kernel_form import KernelForm
from graphreg._methods import class_mass_normalize, iterated_laplacian, poisson
from graphreg._neighbors import NeighborIndex, Neighbors, nearest_neighbors
from graphreg._regularize import interpolate, tikhonov
from graphreg._smoothness import Heat, Laplacian
from graphreg._solution import ConvergenceError, Report, Solution, UnreachedWarning
from graphreg._voltages import VoltageReport, VoltageSolution, p_laplace, p_resistance, p_voltages

if TYPE_CHECKING:
    from graphreg._estimators.classifier import GraphClassifier
    from graphreg._estimators.regressor import GraphRegressor

__all__ = [
    "ConvergenceError",
    "Graph",
    "GraphClassifier",
    "GraphRegressor",
    "Heat",
    "KernelForm",
    "Laplacian",
    "NeighborIndex",
    "Neighbors",
    "Report",
    "Solution",
    "UnreachedWarning",
    "VoltageReport",
    "VoltageSolution",
    "bounds",
    "class_mass_normalize",
    "complete_graph",
    "grid_graph",
    "interpolate",
    "iterated_laplacian",
    "knn_graph",
    "knn_graphs",
    "nearest_neighbors",
    "neighbors_graph",
    "p_laplace",
    "p_resistance",
    "p_voltages",
    "poisson",
    "radius_graph",
    "tikhonov",
]


def __getattr__(name: str) -> Any:
    # Importing scikit-learn takes a second, so it waits until an estimator is wanted.
    if name not in ("GraphClassifier", "GraphRegressor"):
        raise AttributeError(f"module 'graphreg' has no attribute {name!r}")
    from graphreg._estimators import classifier, regressor

    return classifier.GraphClassifier if name == "GraphClassifier" else regressor.GraphRegressor


def __dir__() -> list[str]:
    return __all__
