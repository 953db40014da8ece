import pickle
from pathlib import Path

import gallery
import numpy as np
import oracles
import pandas as pd
import precise
import pytest
from methods import assert_close_by_rows, regularize
from numpy.testing import assert_allclose

import graphreg as gr

SMOOTHNESS = [gr.Laplacian(), gr.Laplacian(2), gr.Laplacian(8, normalized=True), gr.Heat(10)]
RNG = np.random.default_rng(0)
GRAPH = gr.knn_graph(RNG.random((400, 4)))
VERTICES, VALUES = RNG.choice(400, 14, replace=False), RNG.random((14, 2))

each_solver = pytest.mark.parametrize("solver", ["auto", "cg"])


def fit(vertices, values, gamma, **options):
    return regularize(GRAPH, vertices, values, gamma, **options).values


@each_solver
def test_one_set_up_serves_all_fits_and_added_labels(solver):
    form = gr.KernelForm(GRAPH, VERTICES[:10], VALUES[:10], solver=solver)
    for k in (10, 11, 14):
        if k > 10:
            new = slice(10, 11) if k == 11 else slice(11, 14)
            form.add(VERTICES[new], VALUES[new])
        for smoothness in SMOOTHNESS:
            for gamma in (0, 1e-3, 1):
                expected = fit(VERTICES[:k], VALUES[:k], gamma, smoothness=smoothness)
                assert_allclose(
                    form.solve(gamma, smoothness=smoothness).values, expected, atol=1e-5
                )


@each_solver
@pytest.mark.parametrize("mean_zero", [True, False])
@pytest.mark.parametrize("gamma", [0, 1e-2])
@pytest.mark.parametrize("smoothness", SMOOTHNESS, ids=repr)
def test_leave_one_out_equals_refitting(smoothness, gamma, mean_zero, solver):
    options = {"smoothness": smoothness, "mean_zero": mean_zero}
    residuals = gr.KernelForm(GRAPH, VERTICES, VALUES, solver=solver).leave_one_out(
        gamma, **options
    )
    for i in (0, 7, 13):
        others = np.delete(VERTICES, i), np.delete(VALUES, i, axis=0)
        predicted = fit(*others, gamma * 14 / 13, **options)[VERTICES[i]]
        assert_allclose(residuals[i], VALUES[i] - predicted, atol=1e-5)


@pytest.mark.parametrize("mean_zero", [True, False])
@pytest.mark.parametrize("smoothness", SMOOTHNESS, ids=repr)
def test_weights_over_30_decades(smoothness, mean_zero):
    graph = gallery.irregular(30, np.random.default_rng(1), 30)
    vertices, values = np.arange(5), VALUES[:5]
    form = gr.KernelForm(graph, vertices, values)
    options = {"smoothness": smoothness, "mean_zero": mean_zero}
    expected = precise.regularize(graph, vertices, values, 0.1, **options)
    assert_close_by_rows(form.solve(0.1, **options).values, expected)
    predicted = precise.regularize(graph, vertices[1:], values[1:], 0.1 * 5 / 4, **options)
    assert_close_by_rows(form.leave_one_out(0.1, **options)[:1], values[:1] - predicted[:1])


@each_solver
@pytest.mark.parametrize("mean_zero", [True, False])
def test_leave_one_out_with_outliers_where_wide_numbers_are_too_slow(mean_zero, solver):
    rng = np.random.default_rng(0)
    graph = gallery.expander(60, rng)
    for faint in (1e-9, 1e-20):
        graph = gallery.joined(graph, gallery.path(2), rng, 3, faint)
    vertices, values = np.array([0, 1, 2, 3, 60]), VALUES[:5, :1]
    options = {"smoothness": gr.Laplacian(2), "mean_zero": mean_zero}
    many = np.tile(values, 5000)
    form = gr.KernelForm(graph, vertices, many, tol=1e-7, max_iter=100, solver=solver)
    residuals = form.leave_one_out(1e-3, **options)[:, 0]
    for i, vertex in enumerate(vertices):
        others = np.delete(vertices, i), np.delete(values, i, axis=0)
        predicted = precise.regularize(graph, *others, 1e-3 * 5 / 4, **options)[vertex]
        assert_close_by_rows(residuals[[i]], values[i] - predicted)


def test_gamma_may_be_a_zero_from_an_npz_file():
    form = gr.KernelForm(gallery.path(3), [0, 2], [0, 1])
    assert_allclose(form.solve(np.array(0.0)).values, [0, 0.5, 1], atol=1e-9)


def test_a_pickle_keeps_max_iter():
    form = gr.KernelForm(gallery.grid(100, 100), [0, 800], [0, 1], max_iter=1, solver="cg")
    with pytest.raises(gr.ConvergenceError, match="Raise max_iter"):
        pickle.loads(pickle.dumps(form)).solve(0, smoothness=gr.Laplacian(2))


def test_leave_one_out_by_component():
    graph = gallery.beside(*[gallery.path(3)] * 3)
    form = gr.KernelForm(graph, [6, 0, 3, 2, 8], [5, 1, 9, 4, 5])
    assert_allclose(form.leave_one_out(0), [0, -3, np.nan, 3, 0], atol=1e-9)


def test_a_bad_update_changes_nothing_and_pickles_are_whole():
    form = gr.KernelForm(GRAPH, VERTICES, VALUES)
    before = form.solve(0.1).values
    with pytest.raises(ValueError, match="labelled twice"):
        form.add(VERTICES[:1], VALUES[:1])
    with pytest.raises(ValueError, match="columns"):
        form.add([0], [1.0])
    assert_allclose(pickle.loads(pickle.dumps(form)).solve(0.1).values, before)


def test_too_many_labels_are_refused():
    with pytest.raises(ValueError, match="8192"):
        gr.KernelForm(gallery.path(9000), range(9000), np.ones(9000))


def test_a_stored_pickle_opens():
    stored = Path(__file__).parent / "stored" / "kernel-form-format-1.pickle"
    form = pickle.loads(stored.read_bytes())
    assert_allclose(form.solve(0, mean_zero=False).values, [0, 1, 2, 5, 8])


def test_it_keeps_labels_of_its_own():
    vertices, values = np.array([0, 2], np.int32), np.array([0.0, 1])
    form = gr.KernelForm(gallery.path(3), vertices, values)
    vertices[1], values[1] = 1, np.nan
    assert_allclose(form.solve(0).values, [0, 0.5, 1], atol=1e-9)


def test_added_columns_are_matched_by_name():
    form = gr.KernelForm(gallery.path(3), [0, 2], pd.DataFrame({"price": [1, 2], "age": [3, 4]}))
    form.add([1], pd.DataFrame({"age": [5], "price": [6]}))
    assert form.solve(0).values[1].tolist() == [6, 5]


@pytest.mark.parametrize("gamma", [0, 1e-2])
def test_the_first_power_on_faint_ties(gamma):
    graph = gallery.faint_clusters(60, np.random.default_rng(0), 200)
    k, values = 6, VALUES[:6]
    form = gr.KernelForm(graph, range(k), values)
    expected = oracles.subtraction_free(graph, range(k), values, gamma, True)
    assert_allclose(form.solve(gamma).values, expected, atol=1e-6)
    for j, residual in enumerate(form.leave_one_out(gamma)):
        rest = np.delete(range(k), j)
        others = oracles.subtraction_free(graph, rest, values[rest], gamma * k / (k - 1), True)
        assert_allclose(residual, values[j] - others[j], atol=1e-6)
