"""Runs the public methods for an estimator, on all its labels or fold by fold."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import copy_context
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphreg._estimators.candidates import Table
from graphreg._graph import Graph
from graphreg._solving import warns_of_unreached

MOST_VERTICES_FOR_DETAIL = 15_000

Predict = Callable[[NDArray[np.intp]], Table]


def cross_validate(predict: Predict, vertices: NDArray[np.intp], targets: Table, n: int) -> Table:
    """Predict each label without its fold. predict(rows) fits to those rows of the labels."""
    k = len(vertices)
    folds = min(k, 10 if n <= MOST_VERTICES_FOR_DETAIL else 5)
    # Dealing the labels out in the order of their values gives each fold its share of each class.
    shuffled = np.random.default_rng(0).permutation(k)
    order = shuffled[np.lexsort(targets[shuffled].T)]
    held_out = np.zeros_like(targets)
    for fold in range(folds if k > 1 else 0):
        rows = order[fold::folds]
        held_out[rows] = predict(np.sort(np.delete(order, np.s_[fold::folds])))[vertices[rows]]
    return held_out


def quietly(method: Any, graph: Graph, vertices: Any, values: Table, **options: Any) -> Table:
    """Call a public method by position, and give unreached vertices the labels' mean."""
    context = copy_context()
    context.run(warns_of_unreached.set, False)
    solution = context.run(method, graph._unnamed(), vertices, values, **options)
    solution.values[~solution.reached] = values.mean(axis=0)
    result: Table = solution.values
    return result
