"""What the two estimators have in common."""

import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gallery
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import graphreg as gr

X = np.arange(12.0)[:, None] ** 2
Y = np.array([0, *[np.nan] * 10, 1])

each_estimator = pytest.mark.parametrize("kind", [gr.GraphClassifier, gr.GraphRegressor])


@pytest.mark.filterwarnings("ignore:y holds only -1 and")
@pytest.mark.filterwarnings("default::sklearn.exceptions.DataConversionWarning")
@parametrize_with_checks([gr.GraphClassifier(), gr.GraphRegressor()])
def test_scikit_learn_accepts_them(estimator, check):
    check(estimator)


@each_estimator
def test_solver_options_reach_a_named_method(kind):
    graph, labels = gr.Graph(gallery.grid(20, 20)), {0: 0, 399: 1}
    with pytest.raises(gr.ConvergenceError, match="after 1 iterations"):
        kind("harmonic", solver_options={"solver": "cg", "max_iter": 1}).fit(graph, labels)
    with pytest.raises(ValueError, match="solver_options"):
        kind("harmonic", solver_options={"gamma": 1}).fit(graph, labels)


def test_scikit_learn_is_imported_only_when_needed():
    code = "import sys, graphreg; sys.exit('sklearn' in sys.modules or 'matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@each_estimator
def test_a_stored_pickle_opens_whole(kind):
    stored = Path(__file__).parent / "stored" / f"{kind.__name__}-format-1.pickle"
    model = pickle.loads(stored.read_bytes())
    assert_allclose(model.predict([[0], [121]]), [0, 1])
    fresh = kind().fit(X, Y)
    assert model.get_params() == fresh.get_params()
    assert_array_equal(model.suggest(2), fresh.suggest(2))
    assert_array_equal(model.suspicious_labels(), fresh.suspicious_labels())
    if kind is gr.GraphRegressor:
        assert_allclose(model.predict_interval(X, 0.5), fresh.predict_interval(X, 0.5), atol=0.01)
    assert model.add_labels([5], [1]).transduction_[5] == 1


@each_estimator
@pytest.mark.parametrize(
    "option", [{"method": "best"}, {"affinity": "rbf"}, {"metric": "l1"}, {"n_neighbors": 0}]
)
def test_a_bad_parameter_is_named(kind, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        kind(**option).fit(X, Y)


@each_estimator
def test_progress_rises_to_one(kind):
    seen = []
    model = kind(progress=lambda stage, fraction: seen.append(fraction)).fit(X, Y)
    assert seen == sorted(seen)
    assert seen[-1] == 1
    assert sum(row["weight"] for row in model.selection_) == pytest.approx(1)


@each_estimator
@pytest.mark.parametrize(("fitted", "later"), [("auto", "poisson"), ("harmonic", "tikhonov")])
def test_parameters_wait_for_the_next_fit(kind, fitted, later):
    y = np.where(np.arange(12) % 2, np.nan, np.arange(12) // 6)
    changed, plain = kind(fitted).fit(X, y).set_params(method=later), kind(fitted).fit(X, y)
    assert changed.estimated_error_ == plain.estimated_error_
    with pytest.raises(ValueError, match="tikhonov"):
        changed.certify()
    assert_allclose(*(model.add_labels([5], [1]).transduction_ for model in (changed, plain)))


@each_estimator
def test_added_labels_are_read_as_fit_reads_them(kind):
    graph = gr.Graph.from_networkx(nx.path_graph("abcdef"))
    model = kind(unlabeled=9).fit(graph, [0, 9, 9, 9, 9, 1])
    model.add_labels(["b", "e"], pd.Series({"e": 1, "b": 0})).add_labels([], [])
    assert_allclose(model.transduction_[[1, 4]], [0, 1])
    for vertices, labels, message in [
        (["c", "d"], [0, 9], "1 are marked as unlabelled"),
        (["c", "c"], [0, 0], "repeats 'c'"),
        (["c"], pd.Series({"d": 0}), "not indexed by these"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.add_labels(vertices, labels)


@each_estimator
def test_added_columns_of_one_table_are_in_step(kind):
    table = pd.DataFrame({"id": [2, 0, 1], "y": [20, 0, 10]})
    model = kind().fit(gr.Graph.from_networkx(nx.path_graph(9)), {7: 1, 8: 2})
    assert model.add_labels(table["id"], table["y"]).transduction_[:3].tolist() == [0, 10, 20]


@each_estimator
def test_a_zero_row_has_no_cosine(kind):
    with pytest.raises(ValueError, match="row 0"):
        kind(metric="cosine").fit(X, Y)


@each_estimator
def test_any_missing_value_can_be_named_as_the_marker(kind):
    expected = kind().fit(X, Y).transduction_
    for marker in (pd.NA, np.nan, None):
        assert_allclose(kind(unlabeled=marker).fit(X, Y).transduction_, expected)
    with pytest.raises(TypeError, match="unlabeled"):
        kind(unlabeled=[8, 9]).fit(X, Y)


@each_estimator
def test_an_interrupted_call_leaves_no_trace(kind):
    def interrupt(stage, fraction):
        raise KeyboardInterrupt

    y = np.where(np.arange(12) % 4, np.arange(12) // 6, np.nan)
    model, plain = kind().fit(X, y).set_params(progress=interrupt), kind().fit(X, y)
    for call in (lambda: model.fit(X[:6], y[:6]), lambda: model.add_labels([1], [1])):
        with pytest.raises(KeyboardInterrupt):
            call()
    model.set_params(progress=None).add_labels([4], [0])
    assert_array_equal(model.transduction_, plain.add_labels([4], [0]).transduction_)


@each_estimator
def test_a_dict_labels_vertices_by_name(kind):
    graph = gr.Graph.from_networkx(nx.path_graph("abcd"))
    model = kind().fit(graph, {"d": 1, "a": 0, "b": None}).add_labels(["b", "c"], {"c": 1, "b": 0})
    assert_allclose(model.transduction_, [0, 0, 1, 1])
    with pytest.raises(ValueError, match=r"by its keys.*'z'"):
        model.fit(graph, {"z": 1})


@each_estimator
def test_a_graph_is_not_silently_read_as_features(kind):
    path = nx.path_graph(12)
    with pytest.raises(TypeError, match="from_networkx"):
        kind().fit(path, Y)
    with pytest.warns(UserWarning, match="precomputed") as caught:
        kind().fit(nx.to_scipy_sparse_array(path), Y)
    assert caught[0].filename == __file__


@each_estimator
def test_a_bad_column_is_named(kind):
    frame = pd.DataFrame({"size": X[:, 0], "age": Y})
    with pytest.raises(ValueError, match="row 1, column age"):
        kind().fit(frame, Y)
    with pytest.raises(TypeError, match=r"X\['age'\]\[0\] is 'old'; encode"):
        kind().fit(frame.assign(age="old"), Y)


@each_estimator
def test_fits_in_threads_leave_the_filters_of_warnings_alone(kind):
    before = list(warnings.filters)
    graph = gr.knn_graph(np.random.default_rng(0).random((2000, 2)), connect=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: kind("harmonic").fit(graph, {0: 0, 1: 1}), range(40)))
    assert warnings.filters == before


@each_estimator
@pytest.mark.parametrize(("method", "count"), [("auto", 6), ("auto", 650), ("poisson", 6)])
@pytest.mark.filterwarnings("ignore::graphreg.UnreachedWarning")
def test_components_without_a_label_change_nothing(kind, method, count):
    points = np.random.default_rng(0).normal(size=(900, 2))
    alone, truth = gr.knn_graph(points, connect=True).adjacency, 1 * (points[:, 0] > 0.5)
    others = gallery.beside(1e5 * alone, *[gallery.path(2)] * 100, gallery.path(1))

    def answers(adjacency, first):
        labels = dict(enumerate(truth[:count], first))
        model = kind(method).fit(gr.Graph(adjacency), labels)
        model.add_labels([first + 899], truth[899:])
        return getattr(model, "label_distributions_", model.transduction_)[first:]

    assert_allclose(answers(gallery.beside(others, alone), others.shape[0]), answers(alone, 0))


# The regressor's blend leaves out a component with one label.
@pytest.mark.parametrize(
    ("kind", "earlier"),
    [(gr.GraphClassifier, {}), (gr.GraphRegressor, {}), (gr.GraphRegressor, {0: 5})],
)
@pytest.mark.filterwarnings("ignore::graphreg.UnreachedWarning")
def test_an_added_label_may_bring_in_a_component(kind, earlier):
    graph = gr.Graph(gallery.beside(gallery.path(10), gallery.path(50)))
    labels = earlier | {vertex: 5 + vertex // 30 for vertex in range(10, 60, 5)}
    model = kind().fit(graph, labels).add_labels([9], [6])
    refitted = kind().fit(graph, labels | {9: 6})
    assert_allclose(model.transduction_, refitted.transduction_, atol=1e-3)
    assert model.reached_.all()
