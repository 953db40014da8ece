"""Semi-supervised learning on large sparse graphs: give it a few labels, get the rest."""

from graphreg._graph import Graph

__all__ = [
    "Graph",
]
