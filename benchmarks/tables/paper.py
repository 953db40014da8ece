"""Belkin, Matveeva and Niyogi's experiments, by the protocol that came nearest to their tables."""

import numpy as np
import workloads

import graphreg as gr

SPLITS = 10
SMOOTHNESS = gr.Laplacian(power=2)


def neighbour_graph(X, metric):
    return gr.knn_graph(X, 6, kernel="binary", symmetrize="max", metric=metric, search="exact")


def ionosphere(folder):
    if folder is not None:
        with np.load(folder / "ionosphere.npz") as stored:
            X, classes = stored["X"], stored["labels"]
    else:
        from sklearn.datasets import fetch_openml

        X, classes = fetch_openml("ionosphere", version=1, return_X_y=True, as_frame=False)
    return neighbour_graph(X, "cosine"), np.where(classes == classes[0], 1.0, -1.0)


def mnist(folder):
    pixels, digits = (array[:60_000] for array in workloads.load_mnist(folder))
    kept = digits >= 8
    return neighbour_graph(pixels[kept], "euclidean"), np.where(digits[kept] == 8, 1.0, -1.0)


DATA_SETS = {"Ionosphere": ionosphere, "MNIST": mnist}


def tables(graph, y, label_counts, gammas, printed_lambda1):
    """One data set's four tables, with a row for each count and a column for each gamma."""
    rng = np.random.default_rng(0)
    test, training = np.zeros((2, len(label_counts), len(gammas)))
    for row, count in enumerate(label_counts):
        for _ in range(SPLITS):
            labelled = rng.choice(len(y), count, replace=False)
            for column, gamma in enumerate(gammas):
                fit = gr.tikhonov(graph, labelled, y[labelled], gamma, smoothness=SMOOTHNESS)
                is_wrong = (fit.values > 0) != (y > 0)
                test[row, column] += np.delete(is_wrong, labelled).mean() / SPLITS
                training[row, column] += is_wrong[labelled].mean() / SPLITS
    bound = gr.bounds.published_generalization(np.c_[label_counts], gammas, printed_lambda1)
    return {"test": test, "training": training, "gap": np.abs(test - training), "bound": bound}
