from datetime import date

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_moons

import graphreg as gr
from graphreg import plots

X, SIDES = make_moons(300, noise=0.1, random_state=0)
GRAPH = gr.knn_graph(X, connect=True)


@pytest.fixture(autouse=True)
def without_a_screen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_values_and_classes_are_drawn_where_they_belong():
    solution = gr.interpolate(GRAPH, range(6), SIDES[:6])
    _, dots, rings = plots.plot_solution(GRAPH, solution, X, labelled=range(6)).collections
    assert_array_equal(dots.get_array(), solution.values)
    assert_array_equal(rings.get_offsets(), X[:6])
    ax = plots.plot_solution(GRAPH, np.array(["a", "b"])[SIDES])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b"]
    with pytest.raises(ValueError, match="shapes"):
        plots.plot_solution(GRAPH, SIDES[1:], X)


def test_a_series_is_aligned_by_name():
    graph = gr.Graph.from_pandas(pd.DataFrame({"a": ["x", "y"], "b": ["y", "z"]}), "a", "b")
    dots = plots.plot_solution(graph, pd.Series({"z": 2.0, "x": 0.0, "y": 1.0})).collections[1]
    assert_array_equal(dots.get_array(), [0, 1, 2])


def test_the_selection_has_a_line_for_each_graph():
    model = gr.GraphClassifier().fit(X, np.where(np.arange(300) < 20, SIDES, -1))
    assert [line.get_label() for line in plots.plot_selection(model).lines] == ["10-NN", "50-NN"]
    with pytest.raises(ValueError, match="auto"):
        plots.plot_selection(gr.GraphClassifier())


def test_the_bound_lies_above_the_gaps():
    ax = plots.plot_bound(GRAPH, SIDES, [10, 100], 1, trials=3)
    assert ax.collections[0].get_offsets()[:, 1].max() < ax.lines[0].get_ydata().min()


@pytest.mark.parametrize(
    "classes",
    ["ab", [(0, 1), (1, 0)], pd.interval_range(0, 2), [date(2020, 1, 1), date(2021, 1, 1)]],
)
def test_only_vertices_with_a_class_get_a_dot(classes):
    scores, names = np.eye(2)[SIDES], np.fromiter(classes, object)[SIDES]
    scores[:10], names[:10] = np.nan, None
    for values in (scores, names):
        dots = plots.plot_solution(GRAPH, values, X).collections[1:]
        assert [len(d.get_offsets()) for d in dots] == np.bincount(SIDES[10:]).tolist()
