"""Print how accurate the default estimators are, beside their peers.

FOLDER holds mnist.npz, california_housing.npz, and cora, citeseer, pubmed, lastfm and
wiki_chameleon as .npz files with `edges`, `n_nodes` and `labels` or `target`.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import workloads
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsRegressor
from tables import poster

import graphreg as gr

PEERS = {
    "Laplace": ("laplace", {}),
    "WNLL": ("laplace", {"reweighting": "wnll"}),
    "Poisson-weighted": ("laplace", {"reweighting": "poisson"}),
    "Poisson": ("poisson", {}),
    "random walk": ("randomwalk", {}),
}


def per_class(truth, count, seed):
    rng = np.random.default_rng(seed)
    return np.concatenate(
        [rng.choice(np.flatnonzero(truth == c), count, False) for c in range(truth.max() + 1)]
    )


def hide(truth, labelled, marker=-1):
    return np.where(np.isin(np.arange(len(truth)), labelled), truth, marker)


def accuracy(predicted, truth, labelled):
    return 100 * np.mean(np.delete(predicted == truth, labelled)[np.delete(truth, labelled) >= 0])


def stored_graph(path):
    stored = np.load(path)
    return gr.Graph.from_edges(stored["edges"], n_vertices=int(stored["n_nodes"])), stored


def peer_predictions(graph, truth, labelled, method, options):
    """GraphLearning gets the components that it can handle, and the rest its commonest answer."""
    import graphlearning

    largest = graph.components == np.bincount(graph.components).argmax()
    kept = (
        largest
        if method == "poisson" or options.get("reweighting") == "poisson"
        else np.isin(graph.components, graph.components[labelled]) & (graph.degrees > 0)
    )
    given = labelled[kept[labelled]]
    model = getattr(graphlearning.ssl, method)(
        sp.csr_matrix(graph.adjacency[kept][:, kept]), **options
    )
    found = model.fit_predict(np.cumsum(kept)[given] - 1, truth[given])
    predicted = np.full(len(truth), np.bincount(found).argmax())
    for vertex in labelled:
        predicted[graph.components == graph.components[vertex]] = truth[vertex]
    predicted[kept] = found
    return predicted


def compare(name, X, truth, count, trials):
    graph = X if isinstance(X, gr.Graph) else gr.knn_graph(X, 10)
    ours, theirs = [], {peer: [] for peer in PEERS}
    for seed in range(trials):
        labelled = per_class(truth, count, seed)
        model = gr.GraphClassifier().fit(X, hide(truth, labelled))
        ours.append(accuracy(model.transduction_, truth, labelled))
        for peer, method in PEERS.items():
            theirs[peer].append(
                accuracy(peer_predictions(graph, truth, labelled, *method), truth, labelled)
            )
    best = max(theirs, key=lambda peer: np.mean(theirs[peer]))
    print(
        f"| {name} | {count} | {np.mean(ours):.1f} | {np.mean(theirs[best]):.1f} | {best} |",
        flush=True,
    )


def chapelle(folder):
    for count in (10, 100):
        errors = {}
        for name, (number, *_) in poster.SETS.items():
            X, truth, splits = poster.load(number, count)
            fits = [
                (gr.GraphClassifier().fit(X, hide(truth, s)).transduction_, truth, s)
                for s in splits
            ]
            errors[name] = 100 - np.mean([accuracy(*fit) for fit in fits])
        errors["mean"] = np.mean(list(errors.values()))
        print(
            f"{count} labels:", ", ".join(f"{name} {error:.1f}" for name, error in errors.items())
        )


def digits(folder):
    for count in (1, 5, 10):
        compare("digits", *load_digits(return_X_y=True), count, 20)


def mnist(folder):
    for count in (1, 5, 10):
        compare("MNIST", *workloads.load_mnist(folder), count, 3)


def networks(folder):
    for name, count in {"cora": 20, "citeseer": 20, "pubmed": 20, "lastfm": 5}.items():
        graph, stored = stored_graph(folder / f"{name}.npz")
        compare(name, graph, stored["labels"].astype(int), count, 10)


def regression(folder):
    houses = np.load(folder / "california_housing.npz")
    pages, stored = stored_graph(folder / "wiki_chameleon.npz")
    for name, X, truth in [
        ("California", houses["coords"], houses["target"]),
        ("Chameleon", pages, np.log(stored["target"])),
    ]:
        graphs = [X] if X is pages else [gr.knn_graph(X, k, connect=True) for k in (5, 10, 30)]
        for share in (0.01, 0.1):
            errors, covered = [], []
            for seed in range(10):
                labelled = np.random.default_rng(seed).choice(
                    len(truth), int(share * len(truth)), False
                )
                y = truth[labelled]
                model = gr.GraphRegressor().fit(X, hide(truth, labelled, np.nan))
                fits = [
                    model.transduction_,
                    *(gr.interpolate(g, labelled, y, mean_zero=False).values for g in graphs),
                ]
                if X is pages:
                    nearest = sp.csgraph.dijkstra(
                        pages.adjacency, indices=labelled, min_only=True, return_predecessors=True
                    )
                    fits.append(truth[nearest[2]])
                else:
                    fits += [
                        KNeighborsRegressor(k, weights="distance").fit(X[labelled], y).predict(X)
                        for k in (1, 5, 10, 20)
                    ]
                errors.append(
                    np.sqrt(np.mean(np.delete(fits - truth, labelled, axis=1) ** 2, axis=1))
                )
                low, high = model.predict_interval()
                covered.append(np.delete((low <= truth) & (truth <= high), labelled).mean())
            ours, *others = np.mean(errors, axis=0) / truth.std()
            harmonic, nearest = min(others[: len(graphs)]), min(others[len(graphs) :])
            figures = f"{ours:.3f} | {harmonic:.3f} | {nearest:.3f} | {np.mean(covered):.1%}"
            print(f"| {name} | {share:.0%} | {figures} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (chapelle, digits, mnist, networks, regression)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.data is None and arguments.part in ("networks", "regression"):
        parser.error(f"{arguments.part} needs --data")
    warnings.simplefilter("ignore")
    parts[arguments.part](arguments.data)
