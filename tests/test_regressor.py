import gallery
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import graphreg as gr

RNG = np.random.default_rng(0)
X = RNG.random((3000, 2))
SMOOTH = np.sin(5 * X[:, 0]) + np.cos(4 * X[:, 1])
NOISY = SMOOTH + 0.3 * RNG.normal(size=3000)


def hide(truth, count):
    y = truth.copy()
    y[count:] = np.nan
    return y


def error(values, truth):
    return np.sqrt(np.mean((values - truth) ** 2))


def test_minus_one_is_a_value():
    model = gr.GraphRegressor("harmonic", affinity="precomputed")
    for y in ([-2, None, None, None, 2], pd.array([-2, -1, None, None, 2], "Int64")):
        assert_allclose(model.fit(gallery.path(5), y).transduction_, [-2, -1, 0, 1, 2], atol=1e-9)
    model.set_params(unlabeled=9).fit(gallery.path(5), [-2, 9, 9, 9, 2])
    assert model.transduction_.dtype == np.float64
    assert model.transduction_[1] == pytest.approx(-1)


def test_a_named_method_is_its_function():
    options = {"gamma": 1e-4, "smoothness": gr.Laplacian(2)}
    model = gr.GraphRegressor("tikhonov", **options).fit(X, hide(NOISY, 50))
    certificate = gr.bounds.certify(model.graph_, range(50), NOISY[:50], **options)
    assert_allclose(model.transduction_, certificate.solution.values)
    assert model.certify().bound == pytest.approx(certificate.bound)
    with pytest.raises(ValueError, match="tikhonov"):
        gr.GraphRegressor().fit(X, hide(NOISY, 50)).certify()


@pytest.mark.parametrize("truth", [SMOOTH, NOISY])
@pytest.mark.parametrize("count", [30, 300, 1000])
def test_auto_beats_harmonic_and_knows_its_error(count, truth):
    model = gr.GraphRegressor().fit(X, hide(truth, count))
    harmonic = gr.GraphRegressor("harmonic").fit(X, hide(truth, count))
    measured = error(model.transduction_[count:], truth[count:])
    assert measured < error(harmonic.transduction_[count:], truth[count:])
    assert model.estimated_error_ == pytest.approx(measured, rel=0.5)
    if count >= 300:
        low, high = model.predict_interval()
        assert np.mean(((low <= truth) & (truth <= high))[count:]) == pytest.approx(0.9, abs=0.04)


def test_outputs_are_fitted_apart_and_in_their_own_units():
    outputs = np.column_stack([SMOOTH * 1e-6, NOISY + 1e6, np.zeros(3000)])
    model = gr.GraphRegressor().fit(X, hide(outputs, 100))
    alone = gr.GraphRegressor().fit(X, hide(SMOOTH, 100)).transduction_
    assert_allclose(model.transduction_[:, 0] * 1e6, alone, atol=1e-3)
    assert_array_equal(model.transduction_[:, 2], 0)
    assert model.predict(X[:4] + 0.01).shape == model.predict_interval(X[:4])[0].shape == (4, 3)
    outputs[5, 1] = np.nan
    with pytest.raises(ValueError, match=r"y\[5\]"):
        model.fit(X, outputs)


def test_too_few_labels_promise_no_interval():
    assert np.isinf(gr.GraphRegressor().fit(X, hide(NOISY, 5)).predict_interval()).all()


def test_the_labelling_loop():
    y = hide(NOISY, 200)
    y[7] += 5
    model = gr.GraphRegressor().fit(X, y)
    assert model.suspicious_labels().tolist() == [7]
    model.add_labels([7], [NOISY[7]])
    asked = model.suggest(4)
    assert asked.min() >= 200
    assert_array_equal(model.add_labels(asked, NOISY[asked]).transduction_[asked], NOISY[asked])
    assert model.score(X[200:], NOISY[200:]) > 0.85
    with pytest.raises(ValueError, match="sample_weight"):
        model.score(X, y, sample_weight=np.ones(200))


def test_two_labels_are_joined_by_a_line():
    model = gr.GraphRegressor().fit(gr.Graph(gallery.path(5)), [-2e200, None, None, None, 2e200])
    assert_allclose(model.transduction_ / 1e200, [-2, -1, 0, 1, 2], atol=1e-4)
    assert model.estimated_error_ == pytest.approx(4e200, rel=1e-3)


@pytest.mark.parametrize("method", ["auto", "harmonic"])
def test_the_largest_targets(method):
    plain, model = gr.GraphRegressor(method).fit(X, hide(SMOOTH, 30)), gr.GraphRegressor(method)
    model.fit(X, hide(SMOOTH * 4e299, 30))
    assert model.score(X, SMOOTH * 4e299) == pytest.approx(plain.score(X, SMOOTH), abs=1e-4)
    with pytest.raises(ValueError, match=r"y\[0\] is .* larger unit"):
        model.fit(X, hide(SMOOTH * 8e307, 30))


@pytest.mark.parametrize(("n", "count"), [(2000, 50), (30_000, 20)])
def test_a_line_on_a_long_path(n, count):
    y, truth = np.full(n, np.nan), np.linspace(0, 1, n)
    drawn = [0, n - 1, *np.random.default_rng(0).choice(n, count)]
    y[drawn] = truth[drawn]
    assert error(gr.GraphRegressor().fit(gr.Graph(gallery.path(n)), y).transduction_, truth) < 3e-3


@pytest.mark.parametrize("count", [4, 50])
def test_faintly_tied_vertices_get_no_wild_values(count):
    points = np.random.default_rng(0).normal(size=(600, 2))
    graph, truth = gr.knn_graph(points, kernel="gaussian", bandwidth=0.08), points[:, 0]
    y = hide(truth, count)
    auto, harmonic = (gr.GraphRegressor(m).fit(graph, y) for m in ("auto", "harmonic"))
    assert error(auto.transduction_, truth) < 1.25 * error(harmonic.transduction_, truth)


def test_a_label_that_hangs_by_a_thread_spoils_no_value():
    graph = gr.Graph(gallery.path(12, [1] * 10 + [1e-160]))
    model = gr.GraphRegressor().fit(graph, {0: 0, 3: 1, 6: 2, 11: 3})
    assert np.abs(model.transduction_).max() < 4
    assert np.isfinite(model.estimated_error_)


def test_a_whisker_gets_no_wild_value():
    rng = np.random.default_rng(1)
    graph = gallery.joined(gallery.expander(1500, rng), gallery.expander(1500, rng), rng, 300)
    labels = {vertex: vertex // 1500 for vertex in [*range(5), *range(1500, 1505)]}
    graph = gallery.beside(graph, gallery.complete(8)) + gallery.from_pairs(3008, [20], [3000])
    values = gr.GraphRegressor().fit(gr.Graph(graph), labels).transduction_
    assert_allclose(values[3000:], values[20], atol=1e-6)


def test_a_wide_one_hot_table_is_not_taken_for_text():
    rng = np.random.default_rng(0)
    truth, categories = rng.normal(size=2000), sp.eye_array(1100, format="csr")
    table = sp.hstack([truth[:, None], categories[rng.integers(1100, size=2000)]])
    assert gr.GraphRegressor().fit(table, hide(truth, 200)).score(table, truth) > 0.95


@pytest.mark.parametrize(("low", "high"), [("low", "high"), (False, True)])
def test_outputs_are_matched_by_name(low, high):
    outputs = pd.DataFrame(hide(np.c_[SMOOTH, SMOOTH + 100], 50), columns=[low, high])
    model = gr.GraphRegressor().fit(X, outputs)
    assert model.score(X, outputs.iloc[:, ::-1]) == pytest.approx(1)
    model.add_labels([99], pd.DataFrame({high: [101], low: [1]}))
    assert model.transduction_[99].tolist() == [1, 101]


def test_components_can_each_have_their_own_level():
    graph = gr.Graph(gallery.beside(*[gallery.path(10)] * 30))
    truth = np.repeat(NOISY[:30], 10)
    y = np.where(np.isin(np.arange(300) % 20, [0, 12, 17]), truth, np.nan)
    assert error(gr.GraphRegressor().fit(graph, y).transduction_, truth) < 1e-3


def test_the_only_label_of_a_component_is_its_answer_and_spoils_no_other():
    graph = gr.Graph(gallery.beside(gallery.path(6), gallery.path(1), gallery.path(2)))
    model = gr.GraphRegressor().fit(graph, {0: 0, 5: 1, 6: 7, 8: -3})
    assert_allclose(model.transduction_, [0, 0.2, 0.4, 0.6, 0.8, 1, 7, -3, -3], atol=0.01)
    assert_allclose(model.fit(graph, {0: 2, 6: 7, 8: -3}).transduction_, [2] * 6 + [7, -3, -3])
    assert model.add_labels([5], [3]).transduction_[1] == pytest.approx(2.2, abs=0.01)


def test_threads_do_not_change_the_answer():
    alone, shared = (gr.GraphRegressor(n_jobs=jobs).fit(X, hide(NOISY, 120)) for jobs in (1, 3))
    assert_allclose(alone.transduction_, shared.transduction_, atol=1e-3)


def test_a_square_that_added_labels_drive_wild_is_dropped():
    # The last vertex hangs by a thread, which does no harm while its component's labels agree.
    graph = gr.Graph(gallery.beside(gallery.path(200), gallery.path(6, [1, 1, 1, 1, 1e-9])))
    labels = {vertex: np.sin(vertex / 20) for vertex in range(0, 200, 5)} | {200: 0, 201: 0}
    model = gr.GraphRegressor().fit(graph, labels)
    assert any(row["power"] == 2 and row["weight"] > 0 for row in model.selection_)
    assert np.abs(model.add_labels([203], [1]).transduction_).max() < 1.1
