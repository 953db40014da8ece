"""The problems on which the Laplacian solver is timed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import workloads

import graphreg as gr


@dataclass(frozen=True)
class Case:
    build: Callable
    arguments: tuple
    columns: int = 1
    labels: int = 100
    gamma: float = 0  # 0 interpolates
    one_hot: bool = True  # otherwise the columns are independent normal values
    from_labels: bool = False  # whether peers start at the labels, and measure from there


CASES = {
    "mnist": Case(workloads.mnist_graph, (), columns=10),
    "points-2d-1m": Case(workloads.point_cloud, (1_000_000, 2)),
    "points-3d-1m": Case(workloads.point_cloud, (1_000_000, 3)),
    "points-8d-200k": Case(workloads.point_cloud, (200_000, 8), columns=10),
    "power-law-1m": Case(workloads.power_law, (1_000_000, 6), columns=10),
    "contrast-2d-1m": Case(workloads.contrast_grid, (1000, 2, 6)),
    "mnist-one-column": Case(workloads.mnist_graph, (), labels=1000, gamma=1e-3),
    "points-2d-100k": Case(workloads.point_cloud, (100_000, 2), columns=3, labels=50_000),
    "points-3d-50k": Case(workloads.point_cloud, (50_000, 3), columns=100, labels=1000),
    "points-8d-100k": Case(workloads.point_cloud, (100_000, 8), labels=10, gamma=1e-8),
    "points-8d-100k-from-labels": Case(
        workloads.point_cloud, (100_000, 8), labels=10, gamma=1e-8, from_labels=True
    ),
    "contrast-3d-216k": Case(workloads.contrast_grid, (60, 3, 6), columns=2),
    "grid-2d-250k": Case(workloads.contrast_grid, (500, 2, 0), labels=10),
    "mesh-250k": Case(workloads.mesh, (250_000,), columns=3, gamma=100),
    "roads-250k": Case(workloads.roads, (250_000,), columns=2, labels=1000),
    "roads-250k-independent": Case(
        workloads.roads, (250_000,), columns=3, labels=1000, one_hot=False
    ),
    "power-law-200k": Case(workloads.power_law, (200_000, 3), labels=2000, gamma=1e-3),
    "path-1m": Case(workloads.weighted_path, (1_000_000,), labels=10),
    "tree-500k": Case(workloads.weighted_tree, (500_000,), columns=3),
    "chimera-1": Case(workloads.chimera, (200_000, 1)),
    "chimera-2": Case(workloads.chimera, (200_000, 2), columns=2, gamma=1),
    "chimera-3": Case(workloads.chimera, (200_000, 3), columns=3, labels=10_000),
    "gaussian-3k": Case(workloads.gaussian, (3000,), columns=2),
    # These were kept out of all tuning. To tune on one, replace it here with something new.
    "unseen-photograph": Case(workloads.photograph, (), columns=3),
    "unseen-anisotropic-250k": Case(workloads.anisotropic_grid, (500,)),
    "unseen-small-world-200k": Case(workloads.small_world, (200_000,), columns=2, gamma=1e-2),
    "unseen-communities-100k": Case(workloads.communities, (100_000,), columns=10, labels=1000),
    "unseen-blobs-60k": Case(workloads.blobs, (60_000,), columns=10),
    "unseen-chimera-101": Case(workloads.chimera, (200_000, 101)),
    "unseen-chimera-102": Case(workloads.chimera, (200_000, 102), columns=3, gamma=1e-4),
}


class Problem:
    """A case's graph and labels. The labels have mean zero, so all contenders solve one system."""

    def __init__(self, case, data_folder=None):
        is_mnist = case.build is workloads.mnist_graph
        self.matrix = case.build(*case.arguments, **({"folder": data_folder} if is_mnist else {}))
        self.gamma = case.gamma
        rng = np.random.default_rng(0)
        self.vertices = rng.choice(self.matrix.shape[0], case.labels, replace=False)
        classes = np.arange(case.labels) % max(case.columns, 2)
        if is_mnist and case.columns == 10:
            classes = workloads.load_mnist(data_folder)[1][self.vertices]
        one_hot = (classes[:, None] == np.arange(case.columns)).astype(float)
        values = one_hot if case.one_hot else rng.normal(size=one_hot.shape)
        self.values = values - values.mean(axis=0)
        self.start = np.zeros((self.matrix.shape[0], case.columns))
        self.start[self.vertices] = case.from_labels * self.values

    def solve(self, graph=None, **options):
        """graphreg's solution; from the SciPy matrix unless a `Graph` is given."""
        labelled = (graph or self.matrix, self.vertices, self.values)
        if self.gamma:
            return gr.tikhonov(*labelled, self.gamma, mean_zero=False, **options)
        return gr.interpolate(*labelled, mean_zero=False, **options)

    def system(self):
        """(A, B, rows): the solution's `rows` satisfy A X = B."""
        n = self.matrix.shape[0]
        laplacian = sp.csr_matrix(sp.diags_array(self.matrix.sum(axis=1)) - self.matrix)
        placed = np.zeros((n, self.values.shape[1]))
        placed[self.vertices] = self.values
        is_labelled = np.zeros(n, bool)
        is_labelled[self.vertices] = True
        if self.gamma:
            anchor = 1 / (len(self.vertices) * self.gamma)
            return laplacian + sp.diags(anchor * is_labelled), anchor * placed, np.arange(n)
        rows = np.flatnonzero(~is_labelled)
        return laplacian[rows][:, rows], (self.matrix @ placed)[rows], rows
