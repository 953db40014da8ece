"""Semi-supervised learning on large sparse graphs: give it a few labels, get the rest."""

from graphreg._graph import Graph
from graphreg._regularize import interpolate, tikhonov
from graphreg._smoothness import Laplacian
from graphreg._solution import ConvergenceError, Report, Solution, UnreachedWarning

__all__ = [
    "ConvergenceError",
    "Graph",
    "Laplacian",
    "Report",
    "Solution",
    "UnreachedWarning",
    "interpolate",
    "tikhonov",
]
