"""How long Ctrl-C would have to wait, at worst, in each public call on a large input.

A timer signals fifty times a second. Python runs the handler only where it would also raise
KeyboardInterrupt, so the longest time between two runs is the longest wait. A call that outlasts
--seconds is really interrupted, and the time that it takes to return counts too.
"""

import argparse
import contextlib
import pickle
import re
import signal
import time
import warnings
from functools import cached_property

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

import graphreg as gr


class Inputs:
    def __init__(self, n):
        self.n, self.random = n, np.random.default_rng(0).random
        self.cloud = self.random((n, 3))
        self.labels = np.arange(100), self.random((100, 10))
        self.column = self.labels[0], self.labels[1][:, 0]

    @cached_property
    def matrix(self):
        return gr.knn_graph(self.cloud).adjacency

    @property
    def edges(self):
        return np.column_stack(self.matrix.nonzero())

    def graph(self, n=None):
        """A new one, which has no set-up yet."""
        return gr.knn_graph(self.cloud[:n]) if n else gr.Graph(self.matrix)

    def wide(self, n, columns):
        return self.random((n, columns), np.float32)

    def documents(self):
        shape = self.n // 5, 20_000
        return sp.random(*shape, density=0.002, format="csr", random_state=np.random.default_rng(0))

    def targets(self, classes, n=None):
        y = np.full(n or self.n, np.nan)
        y[:300] = np.floor(self.cloud[:300, 0] * classes) if classes else self.cloud[:300, 0]
        return y

    def many_labels(self, count):
        return np.arange(count), self.random(count)

    def uneven(self, n=None):
        return gr.Graph(self.graph(n).adjacency.power(12))

    def with_outlier(self):
        tie = sp.csr_array(([1e-12], ([0], [0])), (self.n, 1))
        return gr.Graph(sp.block_array([[self.matrix, tie], [tie.T, None]]))

    @cached_property
    def classifier(self):
        return gr.GraphClassifier().fit(self.cloud[: self.n // 4], self.targets(5, self.n // 4))

    @cached_property
    def regressor(self):
        return gr.GraphRegressor().fit(self.cloud[: self.n // 4], self.targets(0, self.n // 4))


def smooth(smoothness):
    return lambda *problem: gr.tikhonov(*problem, 1e-3, smoothness=smoothness)


def with_options(function, **options):
    return lambda *arguments: function(*arguments, **options)


cholesky = with_options(gr.interpolate, solver="cholesky")

# Each gives a function and its arguments, which are made before the clock starts.
CALLS = {
    "Graph": lambda x: (gr.Graph, x.matrix),
    "Graph, COO": lambda x: (with_options(gr.Graph, symmetrize="max"), x.matrix.tocoo()),
    "Graph, dense": lambda x: (gr.Graph, np.ones((x.n // 150,) * 2)),
    "from_edges": lambda x: (gr.Graph.from_edges, x.edges),
    "from_pandas": lambda x: (gr.Graph.from_pandas, pd.DataFrame(x.edges * 1000), 0, 1),
    "from_networkx": lambda x: (gr.Graph.from_networkx, nx.path_graph(x.n // 2)),
    "from_pandas, strings": lambda x: (
        gr.Graph.from_pandas,
        pd.DataFrame(x.edges[: 5 * x.n].astype(str)),
        0,
        1,
    ),
    "pickle": lambda x: (lambda graph: pickle.loads(pickle.dumps(graph)), x.graph()),
    "properties": lambda x: (lambda g: (g.adjacency, g.degrees, g.components), x.graph()),
    "split": lambda x: (gr.Graph.split, x.uneven()),
    "diameter": lambda x: (gr.Graph.diameter, x.graph()),
    "fiedler": lambda x: (gr.Graph.fiedler, x.graph()),
    "spectral_gap": lambda x: (gr.Graph.spectral_gap, x.graph(), gr.Laplacian(2, True)),
    "spectral_gap, own matrix": lambda x: (
        (g := x.graph(x.n // 20)).spectral_gap,
        gr.Laplacian().matrix(g),
    ),
    "eigenpairs": lambda x: (gr.Graph.eigenpairs, x.graph(), 30),
    "eigenpairs, dense": lambda x: (gr.Graph.eigenpairs, x.graph(4000), 3000),
    "Laplacian.matrix": lambda x: (gr.Laplacian(2).matrix, x.graph()),
    "knn_graph": lambda x: (gr.knn_graph, x.cloud),
    "knn_graph, exact": lambda x: (with_options(gr.knn_graph, search="exact"), x.wide(x.n, 64)),
    "knn_graph, approximate": lambda x: (gr.knn_graph, x.wide(x.n, 128)),
    "knn_graph, wide": lambda x: (gr.knn_graph, x.wide(x.n // 100, 10_000)),
    "knn_graph, sparse": lambda x: (with_options(gr.knn_graph, metric="cosine"), x.documents()),
    "knn_graph, connected": lambda x: (with_options(gr.knn_graph, connect=True), x.cloud, 1),
    "knn_graphs": lambda x: (gr.knn_graphs, gr.NeighborIndex(x.cloud), [5, 10, 20]),
    "nearest_neighbors": lambda x: (gr.nearest_neighbors, x.cloud[: x.n // 50], 2000),
    "query": lambda x: (gr.NeighborIndex(x.wide(x.n // 4, 32)).query, x.wide(x.n, 32)),
    "neighbors_graph": lambda x: (gr.neighbors_graph, *gr.nearest_neighbors(x.cloud, 10)),
    "radius_graph": lambda x: (gr.radius_graph, x.cloud, (5 / x.n) ** (1 / 3)),
    "complete_graph": lambda x: (gr.complete_graph, x.wide(x.n // 150, 500)),
    "grid_graph": lambda x: (gr.grid_graph, x.wide(x.n // 250, 1000)),
    "interpolate": lambda x: (gr.interpolate, x.graph(), *x.labels),
    "interpolate, half labelled": lambda x: (gr.interpolate, x.graph(), *x.many_labels(x.n // 2)),
    "interpolate, uneven": lambda x: (gr.interpolate, x.uneven(), *x.column),
    "interpolate, cholesky": lambda x: (cholesky, x.graph(x.n // 10), *x.labels),
    "interpolate, cholesky in 2-D": lambda x: (cholesky, gr.knn_graph(x.cloud[:, :2]), *x.labels),
    "tikhonov": lambda x: (gr.tikhonov, x.graph(), *x.labels, 1e-3),
    "tikhonov, L^2": lambda x: (smooth(gr.Laplacian(2)), x.graph(), *x.column),
    "tikhonov, L^8": lambda x: (smooth(gr.Laplacian(8, True)), x.graph(), *x.column),
    "tikhonov, L^8 dense": lambda x: (smooth(gr.Laplacian(8)), x.graph(4000), *x.many_labels(3000)),
    "tikhonov, L^2 uneven": lambda x: (smooth(gr.Laplacian(2)), x.uneven(x.n // 20), *x.column),
    "tikhonov, L^8 uneven": lambda x: (smooth(gr.Laplacian(8)), x.uneven(1000), *x.column),
    "tikhonov, L^2 outlier": lambda x: (smooth(gr.Laplacian(2)), x.with_outlier(), *x.column),
    "tikhonov, Heat": lambda x: (smooth(gr.Heat(5)), x.graph(), *x.column),
    "tikhonov, own matrix": lambda x: (
        smooth(gr.Laplacian(normalized=True).matrix(x.matrix)),
        x.graph(),
        *x.column,
    ),
    "iterated_laplacian": lambda x: (
        with_options(gr.iterated_laplacian, power=4),
        x.graph(),
        *x.column,
    ),
    "poisson": lambda x: (gr.poisson, x.graph(), *x.labels),
    "p_voltages": lambda x: (gr.p_voltages, x.graph(), *x.labels, 1.4),
    "p_laplace": lambda x: (gr.p_laplace, x.graph(), *x.column, 1.5),
    "p_resistance": lambda x: (gr.p_resistance, x.graph(), 0, 1, 1.5),
    "KernelForm": lambda x: (gr.KernelForm(x.graph(), *x.column).solve, 1e-3),
    "leave_one_out": lambda x: (
        gr.KernelForm(x.graph(8000), *x.many_labels(4000)).leave_one_out,
        1e-3,
    ),
    "certify": lambda x: (gr.bounds.certify, x.graph(), *x.column, 1e-3),
    "class_mass_normalize": lambda x: (gr.class_mass_normalize, x.wide(x.n, 10), np.full(10, 0.1)),
    "classifier": lambda x: (gr.GraphClassifier().fit, x.cloud, x.targets(5)),
    "classifier, prior": lambda x: (
        gr.GraphClassifier(class_prior=[0.2] * 5).fit,
        x.cloud,
        x.targets(5),
    ),
    "classifier, wide": lambda x: (
        gr.GraphClassifier().fit,
        x.wide(x.n // 20, 2000),
        x.targets(5, x.n // 20),
    ),
    "classifier, all labelled": lambda x: (
        gr.GraphClassifier().fit,
        x.cloud,
        np.where(x.cloud[:, 0] < 0.5, "low", "high"),
    ),
    "regressor": lambda x: (gr.GraphRegressor().fit, x.cloud, x.targets(0)),
    "predict_proba": lambda x: (x.classifier.predict_proba, x.cloud),
    "suggest": lambda x: (x.classifier.suggest, 20),
    "suspicious_labels": lambda x: (x.classifier.suspicious_labels,),
    "add_labels": lambda x: (x.classifier.add_labels, [1000], [1.0]),
    "predict_interval": lambda x: (x.regressor.predict_interval, x.cloud),
}


def longest_wait(function, arguments, seconds):
    times = [time.perf_counter()]

    def note(*_):
        times.append(time.perf_counter())
        if times[-1] - times[0] > seconds:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, note)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    with contextlib.suppress(KeyboardInterrupt, gr.ConvergenceError):
        function(*arguments)
        signal.setitimer(signal.ITIMER_REAL, 0)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return np.diff([*times, time.perf_counter()]).max()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the calls' names")
    parser.add_argument("--points", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore", gr.UnreachedWarning)
    inputs = Inputs(options.points)
    for name in filter(re.compile(options.pattern).search, CALLS):
        function, *arguments = CALLS[name](inputs)
        print(f"{longest_wait(function, arguments, options.seconds):5.2f} s  {name}", flush=True)
