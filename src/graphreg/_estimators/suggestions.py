"""Chooses the vertices to label next."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from graphreg._estimators.candidates import Table
from graphreg._estimators.diffusion import Diffusion

_WALK_TIME = 4


def most_worth_labelling(
    diffusion: Diffusion, doubt: Table, labelled: NDArray[np.intp], count: int
) -> NDArray[np.intp]:
    """Greedily take the vertex with the most doubt around it for the labels already near it."""
    graph, roots = diffusion.graph, diffusion.root_degrees
    n = graph.n_vertices
    # A label's influence then reaches about as many vertices as there are for each label.
    shift = (len(labelled) + count) / n

    def influence(vertices: NDArray[np.intp]) -> Table:
        sources = np.zeros((1, n), np.float32)
        sources[0, vertices] = 1 / roots[vertices]
        return np.maximum(diffusion.resolve(sources, shift)[0] / roots, 0).astype(float)

    sizes = np.bincount(graph.components)[graph.components]
    worth = diffusion.walk(doubt[None].astype(np.float32), _WALK_TIME)[0].clip(1e-9).astype(float)
    # A label helps no more vertices than its component has, and an outlier's helps few.
    worth *= np.minimum(sizes * shift, 1) * np.minimum(roots, 2)
    worth[labelled] = -1
    covered, chosen = influence(labelled) + 0.3, []
    for _ in range(min(count, n - len(labelled))):
        chosen.append(int(np.argmax(worth / covered)))
        worth[chosen[-1]] = -1
        covered += 3 * influence(np.array(chosen[-1:]))
    return np.array(chosen, np.intp)
