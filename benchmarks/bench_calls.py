"""Print the milliseconds that every public call takes on 500 points and on 100,000.

The points lie on a noisy rolled sheet in 12 dimensions, with 4 classes and 40 labels. Each call on
their 10-NN graph is cold: it gets a `Graph` that has not been solved on.
"""

import argparse
import pickle
import re
import subprocess
import sys
import time
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

import graphreg as gr

SIZES = (500, 100_000)


class Task:
    def __init__(self, n):
        self.n, self.rng = n, np.random.default_rng(n)
        angle, height = self.rng.uniform(5, 14, n), self.rng.uniform(0, 20, n)
        sheet = np.column_stack([angle * np.cos(angle), height, angle * np.sin(angle)])
        self.X = sheet @ self.rng.normal(size=(3, 12)) + 0.2 * self.rng.normal(size=(n, 12))
        self.classes, self.values = 2 * (angle > 9) + (height > 12), np.sin(angle) + height / 10
        self.labelled = np.arange(40)
        self.graph = gr.knn_graph(self.X, connect=True)

    def hidden(self, truth, count=40):
        return np.where(np.arange(self.n) < count, truth, np.nan)

    def cold(self, function, *arguments, **options):
        return lambda: function(gr.Graph(self.graph), *arguments, **options)

    def documents(self):
        """Forty words each, drawn by Zipf's law from 30,000."""
        words = (30_000 ** self.rng.random((self.n, 40))).astype(np.int32)
        rows = np.repeat(np.arange(self.n), 40)
        return sp.csr_array((np.log1p(words.ravel()), (rows, words.ravel())))


# Each of these yields a name, and a function that makes the input and returns the call to time.


def graphs(task):
    matrix = task.graph.adjacency
    upper = sp.triu(matrix, format="coo")
    edges = np.column_stack([upper.row, upper.col])

    def from_pandas():
        frame = pd.DataFrame(edges).astype(str).assign(weight=upper.data)
        return partial(gr.Graph.from_pandas, frame, 0, 1, "weight")

    yield "Graph", lambda: partial(gr.Graph, matrix)
    yield "Graph.from_edges", lambda: partial(gr.Graph.from_edges, edges, upper.data)
    yield "Graph.from_pandas, strings", from_pandas
    yield "Graph.from_networkx", lambda: partial(gr.Graph.from_networkx, nx.Graph(upper))
    yield "adjacency", lambda: lambda: task.graph.adjacency
    yield "Graph: pickle and open", lambda: lambda: pickle.loads(pickle.dumps(task.graph))


def builders(task):
    X, side = task.X, int(task.n**0.5)
    found = gr.nearest_neighbors(X, 10)
    yield "nearest_neighbors", lambda: partial(gr.nearest_neighbors, X, 10)
    yield "NeighborIndex.query, 100", lambda: partial(gr.NeighborIndex(X).query, X[:100] + 0.1)
    yield "knn_graph", lambda: partial(gr.knn_graph, X)
    yield "knn_graph, connect", lambda: partial(gr.knn_graph, X, connect=True)
    yield "knn_graph, documents", lambda: partial(gr.knn_graph, task.documents(), metric="cosine")
    yield "neighbors_graph", lambda: partial(gr.neighbors_graph, *found)
    yield "radius_graph", lambda: partial(gr.radius_graph, X, np.median(found.distances[:, -1]))
    yield "complete_graph, n <= 3,000", lambda: partial(gr.complete_graph, X[:3000])
    yield "grid_graph", lambda: partial(gr.grid_graph, task.rng.random((side, side)))


def methods(task):
    one_hot = task.labelled, np.eye(4)[task.classes[task.labelled]]
    column = task.labelled, task.values[task.labelled]
    yield "interpolate", lambda: task.cold(gr.interpolate, *one_hot)
    for name, smoothness in {
        "L": gr.Laplacian(),
        "normalized L": gr.Laplacian(normalized=True),
        "L^2": gr.Laplacian(2),
        "L^8": gr.Laplacian(8),
        "Heat(30)": gr.Heat(30),
        "own matrix L": gr.Laplacian().matrix(task.graph),
        "own matrix L^2": gr.Laplacian(2).matrix(task.graph),
    }.items():
        call = partial(task.cold, gr.tikhonov, *one_hot, 1e-3, smoothness=smoothness)
        yield f"tikhonov, {name}", call
    yield "Laplacian(2).matrix", lambda: task.cold(gr.Laplacian(2).matrix)
    yield "poisson", lambda: task.cold(gr.poisson, *one_hot)
    yield "iterated_laplacian, 2", lambda: task.cold(gr.iterated_laplacian, *one_hot, power=2)
    yield "p_voltages, 1.4, one column", lambda: task.cold(gr.p_voltages, *column, 1.4)
    yield "p_laplace, 3, one column", lambda: task.cold(gr.p_laplace, *column, 3)
    yield "p_resistance, 1.4", lambda: task.cold(gr.p_resistance, 0, 1, 1.4)
    scores = task.rng.random((task.n, 4))
    yield "class_mass_normalize", lambda: partial(gr.class_mass_normalize, scores, [1, 2, 3, 4])

    def first_fit(graph):
        form = gr.KernelForm(graph, *one_hot)
        form.solve(1e-3, smoothness=gr.Laplacian(2))
        return form

    def later(method):
        form = first_fit(task.graph)
        return partial(getattr(form, method), 1e-4, smoothness=gr.Laplacian(2))

    yield "KernelForm, L^2", lambda: task.cold(first_fit)
    yield "KernelForm.solve again", partial(later, "solve")
    yield "KernelForm.leave_one_out", partial(later, "leave_one_out")
    yield "spectral_gap", lambda: task.cold(gr.Graph.spectral_gap)
    yield "eigenpairs(20)", lambda: task.cold(gr.Graph.eigenpairs, 20)
    yield "diameter", lambda: task.cold(gr.Graph.diameter)
    yield "split", lambda: task.cold(gr.Graph.split)
    yield "bounds.certify", lambda: task.cold(gr.bounds.certify, *column, 1e-3)
    yield "bounds.generalization", lambda: partial(gr.bounds.generalization, task.n, 1, 2)


def estimators(task):
    for kind, truth in [(gr.GraphClassifier, task.classes), (gr.GraphRegressor, task.values)]:
        for name, prepare in estimator_calls(task, kind, truth):
            yield f"{kind.__name__}{name}", prepare


def estimator_calls(task, kind, truth):
    def fitted():
        return kind().fit(task.X, task.hidden(truth))

    def add_labels():
        # Fewer than a quarter more labels, so that no run includes a new selection.
        model, new = fitted(), iter(range(40, 49))
        return lambda: model.add_labels([vertex := next(new)], [truth[vertex]])

    def round_trip(model):
        return pickle.loads(pickle.dumps(model))

    yield ".fit", lambda: fitted
    yield ".fit, 400 labels", lambda: partial(kind().fit, task.X, task.hidden(truth, 400))
    yield ".fit, half labelled", lambda: partial(kind().fit, task.X, task.hidden(truth, task.n / 2))
    yield ".predict, n points", lambda: partial(fitted().predict, task.X + 0.1)
    yield ".predict, 1 point", lambda: partial(fitted().predict, task.X[:1] + 0.1)
    yield ".add_labels, 1", add_labels
    yield ".suggest(10)", lambda: partial(fitted().suggest, 10)
    yield ": pickle and open", lambda: partial(round_trip, fitted())


def milliseconds(call):
    """The least of up to seven runs, which stop after half a second."""
    times = []
    while len(times) < 7 and sum(times) < 0.5:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return 1000 * min(times)


def show(name, *times):
    cells = [f"{t:,.0f}" if t >= 10 else f"{t:.2g}" for t in times]
    print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="time only the names that match")
    pattern = parser.parse_args().pattern
    tasks = [Task(n) for n in SIZES]
    print("| Call |", " | ".join(f"n = {n:,}" for n in SIZES), "|\n| --- | ---: | ---: |")
    for group in (graphs, builders, methods, estimators):
        for (name, small), (_, large) in zip(*map(group, tasks), strict=True):
            if re.search(pattern, name):
                show(name, milliseconds(small()), milliseconds(large()))
    for code in ("import scipy.sparse", "import graphreg", "from graphreg import GraphClassifier"):
        if re.search(pattern, code):
            taken = milliseconds(partial(subprocess.run, [sys.executable, "-c", code], check=True))
            show(f"python -c '{code}'", taken, taken)
