import gallery
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import graphreg as gr

PATH = gallery.path(5)
NAMED = gr.Graph.from_networkx(nx.path_graph("abcde"))
RAMP = [-2, -1, 0, 1, 2]
ENDS = [True, False, False, False, True]


def harmonic(graph, vertices, values):
    return gr.interpolate(graph, vertices, values, mean_zero=False)


@pytest.mark.parametrize(
    "vertices",
    [(0, 4), range(0, 5, 4), np.uint8([0, 4]), [0.0, 4.0], pd.Index([0, 4]), ENDS, np.array(ENDS),
     pd.Series(ENDS, dtype="boolean"), pd.Series([0, 4], dtype="Int64"), {0: 1, 4: 1}.keys()],
)  # fmt: skip
def test_forms_of_vertices(vertices):
    assert_allclose(harmonic(PATH, vertices, [-2, 2]).values, RAMP, atol=1e-12)


@pytest.mark.parametrize(
    "values",
    [(-2, 2), np.int8([-2, 2]), np.float16([-2, 2]), np.array([-2, 9, 2])[::2],
     np.array([-2, 2], object), pd.Series([-2, 2], [7, 3], "Int64"), {0: -2, 4: 2}.values()],
)  # fmt: skip
def test_forms_of_values(values):
    result = harmonic(PATH, [0, 4], values).values
    assert result.dtype == np.float64
    assert_allclose(result, RAMP, atol=1e-12)


def test_a_column_stays_a_column():
    assert harmonic(PATH, [0, 4], [[0], [1]]).values.shape == (5, 1)


def test_a_series_is_aligned_by_name():
    result = harmonic(NAMED, ["a", "e"], pd.Series({"e": 2, "c": 9, "a": -2}, name="heat"))
    expected = pd.Series(RAMP, list("abcde"), float, "heat")
    pd.testing.assert_series_equal(result.to_pandas(), expected, atol=1e-12)


def test_columns_of_one_table_are_in_step():
    table = pd.DataFrame({"who": ["e", "a"], "x": [2, -2], "y": [1, 1]})
    result = harmonic(NAMED, table["who"], table[["x", "y"]]).to_pandas()
    assert_allclose(result["x"], RAMP, atol=1e-12)
    assert_allclose(result["y"], 1)


def test_integer_names_are_never_positions():
    graph = gr.Graph.from_pandas(pd.DataFrame({"a": [10, 1], "b": [1, 0]}), "a", "b")
    result = harmonic(graph, [10, 0], [4, 0]).to_pandas()
    assert result.round(9).to_dict() == {0: 0, 1: 2, 10: 4}


@pytest.mark.parametrize(
    ("graph", "vertices", "values", "error", "text"),
    [
        (PATH, [0, -1], [0, 1], ValueError, r"vertices\[1\] is -1"),
        (PATH, [0, 5], [0, 1], ValueError, r"vertices\[1\] is 5"),
        (PATH, [0, 2**40], [0, 1], ValueError, r"vertices\[1\]"),
        (PATH, [0, 1.5], [0, 1], ValueError, r"vertices\[1\] is 1.5"),
        (PATH, ["a"], [0], TypeError, "vertices are positions"),
        (PATH, [], [], ValueError, "at least one"),
        (PATH, 3, [0], TypeError, "sequence"),
        (PATH, {0, 4}, [0, 1], TypeError, "no order"),
        (PATH, [[0, 4]], [0, 1], ValueError, "one-dimensional"),
        (PATH, [True, False], [0], ValueError, "mask of length 2"),
        (PATH, ENDS, RAMP, ValueError, r"values\[vertices\]"),
        (PATH, [0, 4], [0, np.nan], ValueError, r"values\[1\] is nan"),
        (PATH, [0, 4], [[0, 1], [np.inf, 1]], ValueError, r"values\[1, 0\] is inf"),
        (PATH, [0, 4], [0, None], ValueError, r"values\[1\]"),
        (PATH, [0, 4], np.ma.array([0, 1], mask=[1, 0]), ValueError, r"values\[0\]"),
        (PATH, [0, 4], ["cat", "dog"], TypeError, "real numbers"),
        (PATH, [0, 0, 4], [0, 1, 1], ValueError, "repeats 0.*tikhonov"),
        (NAMED, [0, 4], [0, 1], ValueError, "names such as 'a'"),
        (NAMED, ["a", "e"], pd.Series([0, 1]), ValueError, "no row for the vertex 'a'"),
    ],
)
def test_bad_labels(graph, vertices, values, error, text):
    with pytest.raises(error, match=text):
        harmonic(graph, vertices, values)
