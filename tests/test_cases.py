"""Inputs on which graph libraries tend to go wrong, through every method and both solvers."""

import functools

import gallery
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from methods import ESTIMATOR_METHODS, METHODS, ROUTES, assert_close_by_rows, imbalance
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone
from sklearn.datasets import load_wine, make_blobs, make_moons
from sklearn.preprocessing import scale

import graphreg as gr

each_method = pytest.mark.parametrize("name", ROUTES)
each_solver = pytest.mark.parametrize("solver", ["auto", "cg"])
# The larger is past every dense method, and has several levels.
each_size = pytest.mark.parametrize("n", [30, 3000])

VERTICES = np.arange(6)
VALUES = np.array([0, 1, 0.25, 0.5, 1, 0.125])


@functools.cache
def network(n):
    """Its weights are whole numbers, which every type holds exactly."""
    rng = np.random.default_rng(n)
    upper = sp.triu(gallery.shuffled(gallery.expander(n, rng, extra=1), rng)).tocoo()
    return gallery.from_pairs(n, upper.row, upper.col, rng.integers(1, 4, upper.nnz))


@functools.cache
def plain(name, n, solver):
    return ROUTES[name](network(n), VERTICES, VALUES, solver=solver).values


@each_method
@each_size
@each_solver
class TestAgainstThePlainProblem:
    def test_other_components_spoil_nothing(self, name, n, solver):
        graph = gallery.beside(network(n), gallery.path(3), gallery.path(1), gallery.path(1))
        solution = ROUTES[name](graph, [*VERTICES, n + 4], [*VALUES, 7], solver=solver)
        assert_allclose(solution.values, [*plain(name, n, solver), *[np.nan] * 4, 7], atol=1e-5)
        assert_array_equal(solution.reached, ~np.isnan(solution.values))

    def test_loops_and_storage_change_nothing(self, name, n, solver):
        entries = (network(n) + 100 * sp.eye_array(n)).tocoo()
        rows, columns = (np.tile(i[::-1], 2).astype(np.int64) for i in (entries.row, entries.col))
        halves = np.tile(entries.data[::-1], 2).astype(np.float32) / 2
        graph = sp.coo_matrix((halves, (rows, columns)))
        for array in (graph.data, graph.row, graph.col):
            array.setflags(write=False)
        result = ROUTES[name](graph, VERTICES, VALUES, solver=solver).values
        assert_allclose(result, plain(name, n, solver), atol=1e-5)

    @pytest.mark.parametrize("factor", [1e-10, 1e10])
    def test_units_of_weight(self, name, n, solver, factor):
        # Poisson learning's labels are currents, which scale with the weights.
        current = factor if name == "poisson" else 1
        values = (VALUES - VALUES.mean()) * current
        result = ROUTES[name](network(n) * factor, VERTICES, values, factor, solver=solver).values
        expected = plain(name, n, solver) - VALUES.mean() + values.mean()
        assert_allclose(result, expected, atol=1e-5)

    def test_units_of_labels_and_a_column_of_zeros(self, name, n, solver):
        values = np.column_stack([VALUES * 1e-6, 0 * VALUES, VALUES + 1e6])
        small, zero, shifted = ROUTES[name](network(n), VERTICES, values, solver=solver).values.T
        assert_allclose(small * 1e6, plain(name, n, solver), atol=1e-5)
        assert_allclose(shifted - 1e6, plain(name, n, solver), atol=1e-5)
        assert not zero.any()

    def test_a_series_of_integers_on_named_vertices(self, name, n, solver):
        edges = sp.triu(network(n)).tocoo()
        table = pd.DataFrame({"source": edges.row, "target": edges.col}).astype(str)
        graph = gr.Graph.from_pandas(
            table.assign(weight=edges.data), "source", "target", weight="weight"
        )
        labels = pd.Series((8 * VALUES - 4).astype(int), VERTICES.astype(str))
        solution = ROUTES[name](graph, labels.index, labels[::-1], solver=solver)
        expected = 8 * plain(name, n, solver) - 4
        assert_allclose(solution.values, expected[np.asarray(graph.names, int)], atol=1e-4)

    def test_labels_that_agree_or_are_everywhere(self, name, n, solver):
        method, everywhere = ROUTES[name], np.arange(n) % 3
        assert_array_equal(method(network(n), VERTICES, [7] * 6, solver=solver).values, 7)
        result = method(network(n), np.arange(n), everywhere, solver=solver).values
        assert np.corrcoef(result, everywhere)[0, 1] > 0.1
        if method.keeps_labels:
            assert_array_equal(result, everywhere)


@each_method
@each_size
def test_the_solvers_agree(name, n):
    assert_allclose(plain(name, n, "cg"), plain(name, n, "auto"), atol=1e-5)


@each_method
@each_solver
@pytest.mark.parametrize("leaves", [200, 5000])
def test_a_star_treats_its_leaves_alike(name, solver, leaves):
    result = ROUTES[name](gallery.star(leaves + 1), [1, 2], [0, 1], solver=solver).values
    assert_allclose(result[[0, *range(3, leaves + 1)]], 0.5, atol=1e-5)
    assert result[1] < 0.5 < result[2]


@pytest.mark.parametrize(
    "name", [*(name for name in METHODS if not METHODS[name].keeps_labels), "own matrix"]
)
@pytest.mark.parametrize("n", [1, 5])
def test_labels_on_one_vertex_give_their_mean(name, n):
    assert_allclose(ROUTES[name](gallery.path(n), [0, 0, 0], [1, 2, 6]).values, 3)


@each_method
@each_solver
@pytest.mark.parametrize("count", [3, 5000])
def test_many_components(name, solver, count):
    graph = sp.kron(sp.eye_array(count), gallery.path(3, [1, 100]))
    ends = np.flatnonzero(np.arange(3 * count) % 3 != 1)
    result = ROUTES[name](graph, ends, np.tile([0, 1], count), solver=solver).values
    alone = ROUTES[name](gallery.path(3, [1, 100]), [0, 2], [0, 1], solver=solver).values
    assert_allclose(result, np.tile(alone, count), atol=1e-6)


@each_method
@each_solver
@pytest.mark.parametrize("n", [200, 40_000])
def test_a_path_is_antisymmetric(name, solver, n):
    result = ROUTES[name](gallery.path(n), [0, n - 1], [-1, 1], solver=solver).values
    assert_allclose(result, -result[::-1], atol=1e-5 * np.abs(result).max())
    if ROUTES[name].keeps_labels and ROUTES[name].stays_in_range:
        assert_allclose(result, np.linspace(-1, 1, n), atol=1e-6)


def between_faint_labels(n, faint):
    ties = gallery.from_pairs(n + 2, [n, n + 1], [0, n - 1], [faint, 3 * faint])
    return gallery.beside(network(n), gallery.path(2)) + ties


@each_solver
@each_size
@pytest.mark.parametrize("faint", [1e-12, 1e-30])
@pytest.mark.parametrize(
    ("name", "level"),
    [("harmonic", 0.75), ("p_voltages", 0.75), ("p_laplace", 1 / (1 + 3 ** (-4 / 3)))],
)
def test_a_faintly_tied_cluster_finds_its_level(name, level, faint, n, solver):
    result = ROUTES[name](between_faint_labels(n, faint), [n, n + 1], [0, 1], solver=solver).values
    assert_allclose(result[:n], level, atol=1e-6)


def hanging_cluster(faint):
    ties = gallery.from_pairs(20, [0, 7], [10, 19], [faint, 3 * faint])
    return gallery.beside(network(10), network(10)) + ties


UNEVEN = {
    "1 and 100": (gallery.path(3, [1, 100]), [0, 2]),
    "faint labels": (gallery.path(5, [1e-30, 1, 1, 3e-30]), [0, 4]),
    "a cluster between faint labels": (between_faint_labels(10, 1e-30), [10, 11]),
    "an unlabelled cluster": (hanging_cluster(1e-12), [1, 2]),
    "a labelled cluster": (hanging_cluster(1e-12), [1, 12]),
    "30 decades": (gallery.reweighted(network(20), np.random.default_rng(0), 30), [1, 2]),
}


@each_method
@each_solver
@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize("case", UNEVEN)
def test_uneven_weights(name, solver, copies, case):
    method, (small, ends) = ROUTES[name], UNEVEN[case]
    graph = gallery.cover(small, copies, np.random.default_rng(0))
    vertices = np.flatnonzero(np.isin(np.arange(graph.shape[0]) // copies, ends))
    # The loss is a mean over the labels, and the penalty a sum over the copies.
    sheets = copies / connected_components(graph)[0]
    options = {key: value / sheets for key, value in method.keywords(1).items() if key == "gamma"}
    result = method(graph, vertices, np.repeat([0, 1], copies), solver=solver, **options).values
    if method.oracle:
        expected = np.repeat(method.oracle(small, ends, [0, 1]), copies)
        # Poisson learning's answer is in units of 1 / weight.
        unit = np.abs(expected).max() if name == "poisson" else 1
        assert_close_by_rows(result / unit, expected / unit)
    else:
        assert not len(imbalance(method, graph, vertices, result, 1e-5))


@pytest.mark.parametrize("name", [name for name in ROUTES if not ROUTES[name].is_spectral])
def test_the_solvers_agree_on_weights_over_30_decades(name):
    graph = gallery.reweighted(gallery.grid(20, 20), np.random.default_rng(0), 30)
    vertices = VERTICES * 71
    by_cg, direct = (ROUTES[name](graph, vertices, VALUES, solver=s) for s in ("cg", "cholesky"))
    assert_allclose(by_cg.values, direct.values, atol=1e-5 * np.ptp(direct.values))
    if ROUTES[name].exponents:
        assert not len(imbalance(ROUTES[name], graph, vertices, by_cg.values, 1e-5))


ESTIMATORS = {
    f"{kind.__name__}-{method}": kind(method, affinity="precomputed")
    for kind in (gr.GraphClassifier, gr.GraphRegressor)
    for method in ESTIMATOR_METHODS
}
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS.values(), ids=ESTIMATORS)


def two_communities(n):
    """Five labels of 0 in the first half, and five of 1 in the second."""
    graph = gallery.joined(network(n), network(n), np.random.default_rng(0))
    y = np.full(2 * n, np.nan)
    y[:5], y[n : n + 5] = 0, 1
    return graph, y


@each_estimator
@pytest.mark.parametrize("n", [30, 1500])
@pytest.mark.filterwarnings("ignore::graphreg.UnreachedWarning")
def test_estimators_see_past_units_loops_and_other_components(estimator, n):
    graph, y = two_communities(n)
    for factor in (1e-10, 1e10):
        untidy = gallery.beside(graph + 100 * sp.eye_array(2 * n), gallery.path(3), gallery.path(1))
        estimator.fit(untidy * factor, [*y, np.nan, np.nan, np.nan, 1])
        assert_array_equal(np.flatnonzero(~estimator.reached_), 2 * n + np.arange(3))
        assert estimator.transduction_[-1] == pytest.approx(1)
        sides = estimator.transduction_[: 2 * n].astype(float) > 0.5
        assert np.mean(sides == (np.arange(2 * n) >= n)) > 0.9


@each_estimator
@pytest.mark.parametrize("decades", [12, 30])
def test_estimators_answer_on_very_uneven_weights(estimator, decades):
    graph, y = two_communities(100)
    estimator.fit(gallery.reweighted(graph, np.random.default_rng(0), decades), y)
    assert np.isfinite(estimator.transduction_).all()
    if isinstance(estimator, gr.GraphClassifier):
        assert estimator.label_distributions_.min() >= 0
        assert_allclose(estimator.label_distributions_.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("kind", [gr.GraphClassifier, gr.GraphRegressor])
@pytest.mark.parametrize("labels", [5, 400])
@pytest.mark.parametrize(
    ("size", "unit", "tie"), [(10, 1, 1e-2), (10, 1, 1e-12), (300, 1e8, 1e-4), (4000, 1, 1e-30)]
)
@pytest.mark.parametrize("side", [0, 1])
def test_a_hanging_cluster_follows_what_it_hangs_from(kind, labels, size, unit, tie, side):
    graph, hooks = two_communities(1500)[0], 1500 * side + np.array([1000, 1001])
    ties = gallery.from_pairs(3000 + size, hooks, [3000, 3003], tie)
    y = {1500 * half + vertex: half for half in (0, 1) for vertex in range(labels)}
    model = kind().fit(gr.Graph(gallery.beside(graph, unit * network(size)) + ties), y)
    assert_allclose(as_numbers(model)[3000:], side, atol=0.1)
    if tie < 1e-2:
        assert_allclose(as_numbers(model)[:3000], as_numbers(kind().fit(gr.Graph(graph), y)))
    assert as_numbers(model.add_labels([3001], [1 - side]))[3000:].round().mean() == 1 - side


@pytest.mark.parametrize("kind", [gr.GraphClassifier, gr.GraphRegressor])
@pytest.mark.parametrize("build", [np.asarray, lambda X: gr.complete_graph(X, 0.5)])
@pytest.mark.parametrize("size", [30, 300])
def test_a_far_blob_without_a_label_follows_the_nearest(kind, build, size):
    centres, labels = [[0, 0], [5, 0], [13, 0]], {row: row // 300 for row in range(0, 600, 60)}
    for seed in range(3):
        X, _ = make_blobs(
            [300, 300, size],
            centers=centres,
            cluster_std=[1, 1, 0.3],
            shuffle=False,
            random_state=seed,
        )
        assert_allclose(as_numbers(kind().fit(build(X), labels))[600:], 1, atol=0.31)


@pytest.mark.parametrize("method", ESTIMATOR_METHODS[1:])
@pytest.mark.parametrize("kind", [gr.GraphClassifier, gr.GraphRegressor])
def test_an_estimators_solvers_agree(kind, method):
    graph, y = two_communities(1500)
    models = (kind(method, solver_options={"solver": solver}) for solver in ("cg", "cholesky"))
    assert_allclose(*(as_numbers(model.fit(gr.Graph(graph), y)) for model in models), atol=1e-5)


def of_features(estimator, X, labels):
    return clone(estimator).set_params(affinity="knn").fit(X, labels)


def as_numbers(model):
    """The value, or the probability of the last class."""
    is_classifier = isinstance(model, gr.GraphClassifier)
    return model.label_distributions_[:, -1] if is_classifier else model.transduction_


@each_estimator
def test_estimators_see_past_units_and_copies_of_features(estimator):
    X, sides = make_moons(200, noise=0.06, random_state=0)
    labels = dict(enumerate(sides[:10]))
    model = of_features(estimator, X, labels)
    for moved in (X * 1000, X + 1e6):
        result = as_numbers(of_features(estimator, moved, labels))
        assert_allclose(result, as_numbers(model), atol=0.01)
    assert np.isfinite(model.predict([[1e6, -1e9]])).all()
    copied = np.array([*range(200), *[50] * 15])
    right = (as_numbers(of_features(estimator, X[copied], labels)) > 0.5) == sides[copied]
    assert right[200:].all()
    assert right.mean() >= np.mean((as_numbers(model) > 0.5) == sides) - 0.01


@each_estimator
def test_estimators_join_up_a_blob_without_a_label(estimator):
    X, blob = make_blobs(
        [100] * 3, centers=[[0, 0], [30, 0], [45, 0]], shuffle=False, random_state=0
    )
    model = of_features(estimator, X, {0: 0, 1: 0, 100: 1, 101: 1})
    assert model.reached_.all()
    assert_array_equal(as_numbers(model)[blob != 1] > 0.5, blob[blob != 1] > 0)


def test_the_regressor_sees_past_unscaled_columns():
    X, truth = load_wine(return_X_y=True)
    labels = {row: truth[row] for row in range(0, len(X), 9)}
    raw, scaled = (gr.GraphRegressor().fit(x, labels).score(x, truth) for x in (X, scale(X)))
    assert raw > scaled - 0.02


def with_weight(weight):
    graph = gallery.path(6)
    graph[2, 3] = graph[3, 2] = weight
    return graph


def with_index(index):
    graph = gallery.path(6)
    graph.indices[3] = index
    return graph


def with_falling_offsets():
    graph = gallery.path(6)
    graph.indptr[3] = 0
    return graph


BAD_INPUT = {
    "NaN weight": (with_weight(np.nan), [0, 5], [0, 1], r"2.*3"),
    "infinite weight": (with_weight(np.inf), [0, 5], [0, 1], r"2.*3"),
    "negative weight": (with_weight(-1), [0, 5], [0, 1], r"2.*3"),
    "one triangle": (sp.triu(gallery.path(6)), [0, 5], [0, 1], "symmetrize="),
    "corrupt indices": (with_index(10**6), [0, 5], [0, 1], "1000000"),
    "corrupt indptr": (with_falling_offsets(), [0, 5], [0, 1], "indptr"),
    "negative vertex": (gallery.path(6), [0, -1], [0, 1], r"vertices\[1\]"),
    "vertex out of range": (gallery.path(6), [0, 6], [0, 1], r"vertices\[1\]"),
    "NaN label": (gallery.path(6), [0, 5], [0, np.nan], r"values\[1\]"),
    "no label": (gallery.path(6), [], [], "label"),
}


@each_method
@pytest.mark.parametrize("case", BAD_INPUT)
def test_bad_input_is_named(name, case):
    *problem, complaint = BAD_INPUT[case]
    with pytest.raises(ValueError, match=complaint):
        ROUTES[name](*problem)


@each_estimator
@pytest.mark.parametrize("case", list(BAD_INPUT)[:6])
def test_estimators_name_a_bad_graph(estimator, case):
    graph, _, _, complaint = BAD_INPUT[case]
    with pytest.raises(ValueError, match=complaint):
        estimator.fit(graph, [0, *[np.nan] * 4, 1])


@pytest.mark.parametrize("name", METHODS)
def test_unreached_vertices_get_one_warning_at_the_callers_line(name):
    method = ROUTES[name]
    graph = gallery.beside(gallery.path(6), gallery.path(3), gallery.path(1))
    with pytest.warns(gr.UnreachedWarning) as caught:
        method.function(graph, [0, 5], [0, 1], **method.keywords(1))
    assert [warning.filename for warning in caught] == [__file__]
