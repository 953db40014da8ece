import gallery
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from methods import ESTIMATOR_METHODS
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_wine, make_blobs, make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graphreg as gr

MOONS, SIDES = make_moons(200, noise=0.06, random_state=0)
FIRST = np.arange(200) < 10
DIGITS, NUMERALS = load_digits(return_X_y=True)


def hide(truth, per_class, seed=0):
    rng, y = np.random.default_rng(seed), np.full(len(truth), -1)
    for value in np.unique(truth):
        y[rng.choice(np.flatnonzero(truth == value), per_class, replace=False)] = value
    return y


def accuracy(X, y, truth, **options):
    return np.mean(gr.GraphClassifier(**options).fit(X, y).transduction_ == truth)


@pytest.mark.parametrize("prior", [None, {0: 1, 1: 1}])
@pytest.mark.parametrize("method", ESTIMATOR_METHODS)
def test_every_method_labels_the_moons(method, prior):
    y = np.where(FIRST, SIDES, -1)
    model = gr.GraphClassifier(method, prior).fit(MOONS, y)
    assert np.mean(model.transduction_ == SIDES) > 0.97
    assert_array_equal(model.transduction_[FIRST], SIDES[FIRST])
    assert_array_equal(model.predict(MOONS), model.transduction_)
    assert model.score(*make_moons(100, noise=0.06, random_state=1)) > 0.95
    assert 0 <= model.estimated_error_ <= 0.3
    for table in (model.label_distributions_, model.predict_proba([[1e6, -1e9]])):
        assert table.min() >= 0
        assert_allclose(table.sum(axis=1), 1)


@pytest.mark.parametrize(("per_class", "least"), [(1, 0.85), (5, 0.95), (80, 0.985)])
def test_digits_need_no_tuning(per_class, least):
    scores = [accuracy(DIGITS, hide(NUMERALS, per_class, seed), NUMERALS) for seed in range(3)]
    assert np.mean(scores) > least


@pytest.mark.parametrize("per_class", [10, 80])
def test_probabilities_and_the_error_estimate_are_calibrated(per_class):
    X, truth = make_blobs(3000, 4, centers=8, cluster_std=3, random_state=0)
    gaps = []
    for seed in range(4):
        y = hide(truth, per_class, seed)
        model = gr.GraphClassifier().fit(X, y)
        right = (model.transduction_ == truth)[y < 0]
        confidence = model.label_distributions_.max(axis=1)[y < 0]
        thirds = np.array_split(np.argsort(confidence), 3)
        gaps.append(
            [
                1 - model.estimated_error_ - right.mean(),
                *(np.mean((confidence - right)[t]) for t in thirds),
            ]
        )
    assert_allclose(np.mean(gaps, axis=0), 0, atol=0.07)


@pytest.mark.parametrize("method", ESTIMATOR_METHODS)
def test_one_class_all_labels_and_none(method):
    assert accuracy(MOONS, np.where(FIRST, 7, -1), 7, method=method) == 1
    scrambled = np.arange(200) % 3
    assert accuracy(MOONS, scrambled, scrambled, method=method) == 1
    with pytest.raises(ValueError, match="no labelled row"):
        gr.GraphClassifier(method).fit(MOONS, np.full(200, -1))


def test_the_hub_of_a_star():
    model = gr.GraphClassifier("harmonic", affinity="precomputed")
    model.fit(gallery.star(9), [-1] + [0] * 6 + [1] * 2)
    assert_allclose(model.label_distributions_[0], [0.75, 0.25])
    assert_allclose(model.predict_proba(gallery.star(9)[[0]]), [[0.75, 0.25]])


def test_a_series_is_aligned_by_name():
    graph = gr.Graph.from_networkx(nx.relabel_nodes(nx.barbell_graph(6, 0), lambda i: f"v{i}"))
    model = gr.GraphClassifier().fit(graph, pd.Series({"v11": "right", "v0": "left"}))
    assert model.predict(graph).tolist() == ["left"] * 6 + ["right"] * 6
    assert set(model.suggest(3)) < set(graph.names) - {"v0", "v11"}
    with pytest.raises(ValueError, match="aligned by its index"):
        model.fit(graph, pd.Series(["left"] * 6 + ["right"] * 6))


@pytest.mark.parametrize("method", ESTIMATOR_METHODS)
def test_unreached_vertices_of_a_given_graph(method):
    graph = gr.Graph(gallery.beside(gallery.path(6), gallery.path(3), sp.csr_array((2, 2))))
    with pytest.warns(gr.UnreachedWarning, match="4 of 11") as caught:
        model = gr.GraphClassifier(method).fit(graph, [0, -1, -1, -1, -1, 1, -1, -1, -1, -1, 1])
    assert len(caught) == 1
    assert model.reached_.tolist() == [True] * 6 + [False] * 4 + [True]
    assert model.transduction_[[1, 4, 10]].tolist() == [0, 1, 1]
    assert_allclose(model.label_distributions_.sum(axis=1), 1)


@pytest.mark.parametrize("method", ["auto", "harmonic"])
def test_the_order_of_repeated_rows_does_not_matter(method):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (2500, 3))
    truth = 1 * (rng.random(2500) < 0.2 + 0.6 * X[:, 0])
    by_class = np.r_[np.argsort(truth[:500]), 500:2500]
    model = gr.GraphClassifier(method).fit(X[by_class], dict(enumerate(truth[by_class[:500]])))
    assert np.mean(model.transduction_[500:] == X[500:, 0]) > 0.9
    assert_array_equal(model.predict(X), X[:, 0])


def test_copies_units_and_forms_of_features():
    y = np.where(FIRST, SIDES, -1)
    expected = gr.GraphClassifier().fit(MOONS, y).transduction_
    for X in (
        MOONS * 1000,
        MOONS + 1e6,
        pd.DataFrame(MOONS, columns=["a", "b"]),
        pd.DataFrame(MOONS).astype(pd.SparseDtype(float)),
        pd.DataFrame(MOONS).astype({0: "Float64", 1: pd.SparseDtype(float, 0)}),
        pd.DataFrame(MOONS).assign(flag=True, code=pd.Categorical([3] * 200)).rename(columns=str),
        sp.coo_array(MOONS),
        MOONS.tolist(),
    ):
        assert accuracy(X, y, expected) == 1
    copied = np.concatenate([np.arange(200), [50] * 15])
    assert accuracy(MOONS[copied], y[copied], expected[copied]) == 1
    assert accuracy([[0], [1], [9]], [0, -1, 1], [0, 0, 1], n_neighbors=50) == 1
    with pytest.raises(ValueError, match="row 7"):
        gr.GraphClassifier().fit(np.where(np.arange(200)[:, None] == 7, np.nan, MOONS), y)


def test_unscaled_columns():
    X, truth = load_wine(return_X_y=True)
    for seed in range(3):
        y = hide(truth, 3, seed)
        assert accuracy(X, y, truth) >= accuracy(StandardScaler().fit_transform(X), y, truth) - 0.01


def test_a_small_column_beside_two_large_ones():
    rng = np.random.default_rng(0)
    age, income = rng.normal(40, 12, 1000), rng.lognormal(10, 0.5, 1000)
    X, truth = np.c_[age, income, income * rng.lognormal(0, 0.5, 1000)], 1 * (age > 42)
    assert accuracy(X, hide(truth, 20), truth) > 0.85


def test_sparse_columns_are_scaled_as_dense_ones():
    X, truth = load_wine(return_X_y=True)
    X, y = np.hstack([X, np.zeros((len(X), 100))]), hide(truth, 3)
    dense, sparse = (gr.GraphClassifier().fit(form, y) for form in (X, sp.csr_array(X)))
    assert_array_equal(sparse.transduction_, dense.transduction_)
    assert_array_equal(sparse.predict(sp.csr_array(X * 1.01)), dense.predict(X * 1.01))


@pytest.mark.parametrize(("columns", "size"), [(8, 1e-3), (1, 1e3)])
def test_columns_of_noise_are_told_from_columns_in_small_units(columns, size):
    X, truth = make_moons(600, noise=0.06, random_state=0)
    noise = size * np.random.default_rng(0).normal(size=(600, columns))
    for seed in range(3):
        assert accuracy(np.hstack([X, noise]), hide(truth, 1, seed), truth) > 0.97


def test_sparse_text():
    rng = np.random.default_rng(0)
    topics, truth = rng.dirichlet(np.full(3000, 0.05), 4), np.arange(600) % 4
    counts = [rng.multinomial(rng.integers(10, 300), topics[topic]) for topic in truth]
    assert accuracy(sp.csr_array(np.array(counts)), hide(truth, 2), truth) > 0.97
    empty = np.zeros((1, 3000), int)
    model = gr.GraphClassifier().fit(sp.csr_array(np.array(counts)), hide(truth, 2))
    assert_allclose(model.predict_proba(empty), 0.25)
    model.fit(sp.csr_array(np.vstack([counts, empty])), [*hide(truth, 2), -1])
    assert np.mean(model.transduction_[:-1] == truth) > 0.97
    assert_allclose(model.label_distributions_[-1], 0.25)


@pytest.mark.parametrize("per_class", [1, 4])
def test_hundreds_of_classes(per_class):
    X, truth = make_blobs(4000, 10, centers=200, random_state=0)
    assert accuracy(X, hide(truth, per_class), truth) > 0.97


def test_unbalanced_classes_and_known_sizes():
    X, truth = make_blobs([1800, 200], centers=[[0, 0], [4, 0]], random_state=0)
    drawn = np.where(np.random.default_rng(0).random(2000) < 0.04, truth, -1)
    assert accuracy(X, drawn, truth) > 0.96
    model = gr.GraphClassifier(class_prior=[0.9, 0.1]).fit(X, hide(truth, 2))
    assert np.mean(model.transduction_) == pytest.approx(0.1, abs=0.01)
    with pytest.raises(ValueError, match="class_prior"):
        model.set_params(class_prior=[1, 1, 1]).fit(X, drawn)
    assert np.mean(model.transduction_) == pytest.approx(0.1, abs=0.01)


def test_a_grid_search_scores_labelled_rows_only():
    pipeline = make_pipeline(StandardScaler(), gr.GraphClassifier("tikhonov"))
    search = GridSearchCV(pipeline, {"graphclassifier__gamma": [1e-4, 1e-3]}, cv=3)
    assert search.fit(MOONS, hide(SIDES, 20)).best_score_ > 0.95


def test_suggested_labels_beat_random_ones():
    gains = []
    for seed in range(3):
        y = hide(NUMERALS, 1, seed)
        model = gr.GraphClassifier().fit(DIGITS, y)
        for _ in range(4):
            asked = model.suggest(5)
            model.add_labels(asked, NUMERALS[asked])
        drawn = np.random.default_rng(seed).choice(np.flatnonzero(y < 0), 20, replace=False)
        y[drawn] = NUMERALS[drawn]
        gains.append(np.mean(model.transduction_ == NUMERALS) - accuracy(DIGITS, y, NUMERALS))
    assert np.mean(gains) > 0.01


@pytest.mark.parametrize("per_class", [5, 70])
def test_adding_labels_is_like_refitting(per_class):
    y = hide(NUMERALS, per_class)
    model = gr.GraphClassifier().fit(DIGITS, y)
    wrong = np.flatnonzero(model.transduction_ != NUMERALS)[:3]
    for vertex in wrong:
        model.add_labels([vertex], [NUMERALS[vertex]])
    y[wrong] = NUMERALS[wrong]
    assert accuracy(DIGITS, y, model.transduction_) > 0.985
    assert model.add_labels([0], [1.0]).classes_.dtype == y.dtype
    with pytest.raises(ValueError, match="unlabelled"):
        model.add_labels([0, 1], [0, -1])
    assert model.add_labels([0], [77]).classes_.tolist() == [*range(10), 77]


def test_wrong_labels_are_listed():
    y = hide(NUMERALS, 15)
    spoilt = np.flatnonzero(y >= 0)[[3, 60, 99]]
    y[spoilt] = (y[spoilt] + 5) % 10
    listed = gr.GraphClassifier().fit(DIGITS, y).suspicious_labels()
    assert set(spoilt) <= set(listed[:6])
    assert len(listed) <= 10


@pytest.mark.parametrize("seed", range(3))
def test_a_large_cluster_is_not_split_for_the_sake_of_small_ones(seed):
    X, truth = make_blobs([1800, 100, 30], centers=[[0, 0], [16, 0], [0, 16]], random_state=0)
    y = hide(truth, 1, seed)
    assert accuracy(X, y, truth) > 0.995
    model = gr.GraphClassifier().fit(X, hide(truth, 2, seed))
    asked = model.suggest(1)
    assert np.mean(model.add_labels(asked, truth[asked]).transduction_ == truth) > 0.995


def test_many_labels_of_a_small_class_do_not_hand_it_the_large_one():
    X, truth = make_blobs([8000, 700], centers=[[0, 0], [6, 0]], shuffle=False, random_state=0)
    assert (
        accuracy(
            gr.knn_graph(X, connect=True), {row: truth[row] for row in range(7990, 8640)}, truth
        )
        > 0.95
    )


@pytest.mark.parametrize("seed", range(4))
def test_many_labels_on_a_gaussian_graph_with_outliers(seed):
    X = np.random.default_rng(seed).standard_t(3, size=(3000, 2))
    graph, truth = gr.knn_graph(X, kernel="gaussian", connect=True), 1 * (X[:, 0] > 0)
    assert accuracy(graph, dict(enumerate(truth[:700])), truth) > 0.95


def test_known_sizes_count_a_far_blob():
    X, blob = make_blobs([200, 600, 400], centers=[[0, 0], [12, 0], [-40, 0]], random_state=0)
    graph, y = gr.knn_graph(X, connect=True), np.where(blob < 2, hide(blob, 5), -1)
    assert accuracy(graph, y, blob % 2, class_prior=[1, 1]) > 0.99


def test_labels_added_to_a_far_blob_count_as_in_a_fit():
    X = np.vstack([MOONS, MOONS + 30])
    model = gr.GraphClassifier().fit(X, dict(enumerate(SIDES[:40])))
    assert model._selection.remote[200:].all()
    model.add_labels(range(200, 208), SIDES[:8])
    assert not model._selection.remote[200:].any()
    assert np.mean(model.transduction_[200:] == SIDES) > 0.97


def test_a_community_on_one_edge_follows_it_in_any_numbering():
    rng = np.random.default_rng(0)
    first, second, third = (gallery.expander(300, rng, 4) for _ in range(3))
    graph = gallery.beside(gallery.joined(first, second, rng, 20), third)
    graph, truth = graph + gallery.from_pairs(900, [100], [700]), np.arange(900) // 300 % 2
    y = np.where((np.arange(900) < 600) & (np.arange(900) % 20 == 1), truth, -1)
    for order in (rng.permutation(900) for _ in range(10)):
        assert accuracy(gr.Graph(graph[order][:, order]), y[order], truth[order]) > 0.98


def test_small_flags_are_not_taken_for_small_units():
    flags = np.random.default_rng(0).integers(0, 2, (200, 3))
    assert accuracy(np.hstack([1000 * MOONS, flags]), hide(SIDES, 2), SIDES) > 0.97


def test_one_class_against_many():
    truths = [1 * (digit == NUMERALS) for digit in range(8)]
    scores = [accuracy(DIGITS, hide(truth, 10, seed), truth) for seed, truth in enumerate(truths)]
    assert np.mean(scores) > 0.94


@pytest.mark.parametrize("decades", [12, 30])
def test_wild_weights_are_cut_at_the_faintest(decades):
    n = 200
    weights = 10 ** (-decades * np.random.default_rng(0).random(n - 1))
    resistances = np.cumsum([0, *(1 / weights)])
    truth = resistances > resistances[-1] / 2
    assert accuracy(gr.Graph(gallery.path(n, weights)), {0: False, n - 1: True}, truth) == 1


def test_a_long_path_is_cut_between_its_labels():
    y = np.full(30_000, -1)
    y[[3000, 27_000]] = 0, 1
    assert accuracy(gr.Graph(gallery.path(30_000)), y, np.arange(30_000) >= 15_000) > 0.98


def test_faintly_tied_vertices_follow_their_neighbours():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    graph, truth = gr.knn_graph(X, kernel="gaussian", bandwidth=0.05), 1 * (X[:, 0] > 0)
    y = hide(truth, 25)
    assert accuracy(graph, y, truth) > accuracy(graph, y, truth, method="harmonic") - 0.04


def test_poisson_does_not_depend_on_the_unit_of_the_weights():
    tables = [
        gr.GraphClassifier("poisson", affinity="precomputed")
        .fit(gallery.beside(gallery.path(6) * unit, gallery.path(2)), [0, *[-1] * 4, 1, 0, 1])
        .transduction_
        for unit in (1, 1e-200)
    ]
    assert_array_equal(*tables)


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_poisson_knows_its_error_in_any_unit(unit):
    graph, y = gr.Graph(gr.knn_graph(DIGITS, connect=True).adjacency * unit), hide(NUMERALS, 10)
    y[np.argmax(y == 0)] = 7
    model = gr.GraphClassifier("poisson").fit(graph, y)
    assert model.estimated_error_ < 0.15
    assert np.argmax(hide(NUMERALS, 10) == 0) in model.suspicious_labels()


@pytest.mark.parametrize("length", [2, 300])
def test_many_small_components_follow_their_heavier_edges(length):
    small = sp.kron(sp.eye_array(400), gallery.path(3, [1, 100]))
    y = [0, -1, 1] * 400 + [0, *[-1] * (length - 2), 1]
    model = gr.GraphClassifier().fit(gr.Graph(gallery.beside(small, gallery.path(length))), y)
    assert_array_equal(model.transduction_[1:1200:3], 1)
    assert np.mean(model.transduction_[1200:] == (np.arange(length) >= length / 2)) > 0.95
