"""Label all 70,000 MNIST images from their pixels and 100 labels."""

import argparse
import time
from pathlib import Path

import numpy as np

import graphreg as gr

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, help="a folder with mnist.npz; by default use OpenML")
parser.add_argument("--compare", action="store_true", help="check against GraphLearning")
arguments = parser.parse_args()

if arguments.data:
    stored = np.load(arguments.data / "mnist.npz")
    X, digits = stored["X"], stored["labels"].astype(int)
else:
    from sklearn.datasets import fetch_openml

    X, digits = fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False)
    digits = digits.astype(int)

rng = np.random.default_rng(0)
labelled = np.concatenate([rng.choice(np.flatnonzero(digits == d), 10, False) for d in range(10)])
one_hot = np.eye(10)[digits[labelled]]

started = time.perf_counter()
graph = gr.knn_graph(X, k=10)
print(f"{graph} in {time.perf_counter() - started:.1f} s")

harmonic = gr.interpolate(graph, labelled, one_hot, mean_zero=False)
mean_zero = gr.interpolate(graph, labelled, one_hot)
for name, solution in {"harmonic": harmonic, "mean zero": mean_zero}.items():
    right = np.delete(solution.values.argmax(axis=1) == digits, labelled)
    print(f"{name}: {right.mean():.1%} right in {solution.report.seconds:.2f} s")

if arguments.compare:
    import graphlearning
    import scipy.sparse

    peer = graphlearning.ssl.laplace(scipy.sparse.csr_matrix(graph.adjacency), tol=1e-10)
    difference = np.abs(peer.fit(labelled, digits[labelled]) - harmonic.values).max()
    print(f"largest difference from GraphLearning's harmonic scores: {difference:.1e}")
    assert difference < 1e-6
