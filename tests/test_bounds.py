import tomllib
from pathlib import Path

import gallery
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import graphreg as gr
from graphreg import bounds

PRINTED = tomllib.loads(
    (Path(__file__).parent.parent / "benchmarks/tables/printed.toml").read_text()
)


@pytest.mark.parametrize(("name", "void"), [("Ionosphere", 2), ("MNIST", 1)])
def test_tables_4_and_8(name, void):
    table = PRINTED["paper"][name]
    k, gamma = np.c_[table["labels"]], np.array(PRINTED["gammas"])
    ours = bounds.published_generalization(k, gamma, table["lambda1"])
    valid = k * gamma * table["lambda1"] > 1
    assert ours[~valid].tolist() == [np.inf] * void
    assert_allclose(ours[valid], np.array(table["bound"])[valid], rtol=0, atol=0.01)


def test_the_sound_bound_by_hand():
    # K = 1/2, beta = (4 sqrt 2 + 1/2) / 400, B = 9/2, and ln(2 / delta) = 2.
    beta_of_loss = 9 * ((4 * np.sqrt(2) + 0.5) / 400 + 0.04)
    found = bounds.generalization(100, 2, 2, delta=2 / np.e**2, label_bound=2)
    assert found == pytest.approx(beta_of_loss + (200 * beta_of_loss + 20.25) / 10)


def trial(seed):
    """A graph, S, gamma, M, and a table of equally likely labels with a row for each vertex."""
    rng = np.random.default_rng(seed)
    graph = gr.Graph(gallery.irregular(int(rng.integers(8, 40)), rng, 1))
    smoothness = [gr.Laplacian(), gr.Laplacian(2), gr.Laplacian(1, True), gr.Heat(0.1)][seed % 4]
    gap = graph.spectral_gap(smoothness)
    size = 10.0 ** rng.integers(-2, 4)
    labels = size * np.sign(graph.fiedler()[1][:, None] + 0.1 * rng.normal(size=4))
    return rng, graph, smoothness, gap, 10 ** rng.uniform(-1.5, 1) / gap, size, labels


@pytest.mark.parametrize("seed", range(24))
def test_measured_stability_and_norms_stay_under_their_bounds(seed):
    rng, graph, smoothness, gap, gamma, size, labels = trial(seed)
    k = int(rng.choice([30, 300, 3000]))
    vertices = rng.integers(len(labels), size=k)
    y = labels[vertices, 0]

    def fit():
        return gr.tikhonov(graph, vertices, y, gamma, smoothness=smoothness).values - y.mean()

    before, most = fit(), np.bincount(vertices).max()
    assert np.linalg.norm(before) <= bounds.solution_norm(gamma, gap, label_bound=size) / 2
    if smoothness == gr.Laplacian():
        geometry = graph.diameter(), graph.adjacency.data.min()
        assert abs(before).max() <= bounds.solution_norm_by_diameter(
            gamma, *geometry, label_bound=size
        )
    vertices[0], y[0] = rng.integers(len(labels)), -y[0]
    moved = np.linalg.norm(fit() - before)
    assert 0 < moved <= size * (2 * np.sqrt(2) + 0.5 / np.sqrt(gamma * gap)) / (k * gamma * gap)
    assert moved <= bounds.stability(k, gamma, gap, label_bound=size, multiplicity=most + 1)


@pytest.mark.parametrize("seed", range(24))
def test_measured_generalization_gaps_stay_under_the_sound_bound(seed):
    rng, graph, smoothness, _, gamma, size, labels = trial(seed)
    for k in (10, 300, 30_000):
        vertices = rng.integers(len(labels), size=k)
        y = labels[vertices, rng.integers(4, size=k)]
        found = bounds.certify(graph, vertices, y, gamma, smoothness=smoothness, label_bound=size)
        risk = np.mean((found.solution.values[:, None] - labels) ** 2)
        assert abs(risk - found.empirical_risk) <= found.bound < np.inf


@pytest.mark.parametrize(("k", "n", "t"), [(10, 1000, 1), (66, 1000, 2), (100, 400, 3)])
def test_multiplicities_are_rarer_than_their_bound(k, n, t):
    counts = np.random.default_rng(0).multinomial(k, np.full(n, 1 / n), size=2000)
    assert 0 < np.mean(counts.max(axis=1) > t) <= bounds.multiplicity_probability(k, n, t) < 1


def test_max_sample_size_inverts_the_multiplicity_bound():
    n, t = np.c_[[1000, 12_345, 10**9]], [1, 2, 3]
    k = bounds.max_sample_size(n, t, 0.1)
    assert k[0].tolist()[:2] == [10, 66]
    assert (bounds.multiplicity_probability(k, n, t) <= 0.1 + 1e-12).all()
    assert (bounds.multiplicity_probability(k + 1, n, t) > 0.1).all()


BOUNDS_OF_K = [bounds.generalization, bounds.published_generalization, bounds.stability]


@pytest.mark.parametrize("bound", BOUNDS_OF_K)
def test_broadcasting_equals_a_loop(bound):
    counts, gammas = [4, 50, 1000], [1e-3, 0.1, 2, 30]
    expected = [[bound(k, gamma, 3.5) for gamma in gammas] for k in counts]
    assert isinstance(expected[0][0], float)
    assert_allclose(bound(np.c_[counts], pd.Series(gammas), 3.5), expected, rtol=1e-14)


@pytest.mark.parametrize("bound", BOUNDS_OF_K)
def test_extreme_gaps(bound):
    found = bound(100, 1, [0, 1e-300, np.inf])
    assert found[0] == found[1] == np.inf
    assert 0 <= found[2] < np.inf


@pytest.mark.parametrize(
    ("changed", "text"),
    [
        ({"k": [10, 0]}, r"k\[1\] must be a whole number"),
        ({"k": 2.5}, "k must be a whole number"),
        ({"gamma": 0}, "gamma must be positive"),
        ({"lambda1": np.nan}, "lambda1 must be 0 or more"),
        ({"delta": 1}, "delta must be between 0 and 1"),
        ({"label_bound": np.inf}, "label_bound must be positive and finite"),
        ({"k": [10, 20], "gamma": [1, 2, 3]}, "do not broadcast"),
    ],
)
def test_bad_arguments(changed, text):
    with pytest.raises(ValueError, match=text):
        bounds.generalization(**{"k": 10, "gamma": 1, "lambda1": 1} | changed)


def test_certify_works_out_its_inputs():
    graph = gr.Graph.from_networkx(nx.complete_graph("abcde"))
    vertices, y = list("aaabce"), np.array([[1, 2, 1, -3, 0, 1], [0, 0, 0, 0, 0, 0]]).T
    found = bounds.certify(graph, vertices, y, 0.5, smoothness=gr.Laplacian(2), delta=0.05)
    assert (found.k, found.multiplicity, found.label_bound.tolist()) == (6, 3, [3, 0])
    assert found.lambda1 == pytest.approx(25)
    fitted = gr.tikhonov(graph, vertices, y, 0.5, smoothness=gr.Laplacian(2)).values
    assert_allclose(found.empirical_risk, np.mean((fitted[[0, 0, 0, 1, 2, 4]] - y) ** 2, axis=0))
    assert_allclose(found.bound[0], bounds.generalization(6, 0.5, 25, delta=0.05, label_bound=3))
    assert found.vacuous[0]


def test_a_disconnected_graph_has_no_certificate():
    found = bounds.certify(gallery.beside(gallery.path(3), gallery.path(2)), [0, 4], [1, -1], 1)
    assert (found.lambda1, found.bound, found.vacuous) == (0, np.inf, True)


def test_certify_refuses_a_label_bound_that_the_labels_break():
    with pytest.raises(ValueError, match="label_bound is 1"):
        bounds.certify(gallery.path(3), [0, 2], [1, -2], 1, label_bound=1)
