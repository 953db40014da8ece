"""Every method behind one signature, with what is true of it, for the tests that cover them all."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import oracles
import precise
import scipy.sparse as sp
from numpy.testing import assert_allclose

import graphreg as gr

FIRST_POWER = gr.Laplacian()


@dataclass(frozen=True)
class Method:
    function: Callable
    # The keywords that pose the same problem once the weights have been multiplied by a factor.
    keywords: Callable[[float], dict]
    # (adjacency, vertices, values) -> values. The nonlinear methods have `exponents` instead.
    oracle: Callable | None = None
    exponents: tuple[float, float] | None = None  # of the weight and of the drop, in the energy
    keeps_labels: bool = False
    stays_in_range: bool = False
    # Whether S is a power above the first, or the heat kernel. Their oracles are slow.
    is_spectral: bool = False

    def __call__(self, graph, vertices, values, factor=1.0, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", gr.UnreachedWarning)
            return self.function(graph, vertices, values, **self.keywords(factor) | options)


def regularize(graph, vertices, values, gamma, smoothness=FIRST_POWER, mean_zero=True, **options):
    options |= {"smoothness": smoothness, "mean_zero": mean_zero}
    if gamma == 0:
        return gr.interpolate(graph, vertices, values, **options)
    return gr.tikhonov(graph, vertices, values, gamma, **options)


def first_power(gamma, mean_zero):
    return Method(
        gr.tikhonov if gamma else gr.interpolate,
        lambda factor: {"mean_zero": mean_zero} | ({"gamma": gamma / factor} if gamma else {}),
        lambda *problem: oracles.subtraction_free(*problem, gamma, mean_zero),
        keeps_labels=not gamma,
        stays_in_range=not mean_zero,
    )


def smooth(gamma, smoothness, mean_zero=True):
    def keywords(factor):
        factor = 1.0 if smoothness.normalized else factor
        if isinstance(smoothness, gr.Heat):
            scaled, strength = replace(smoothness, t=smoothness.t / factor), gamma
        else:
            scaled, strength = smoothness, gamma / factor**smoothness.power
        return {"smoothness": scaled, "mean_zero": mean_zero} | (
            {"gamma": strength} if gamma else {}
        )

    return Method(
        gr.tikhonov if gamma else gr.interpolate,
        keywords,
        lambda *problem: precise.regularize(*problem, gamma, smoothness, mean_zero),
        keeps_labels=not gamma,
        is_spectral=True,
    )


def voltages(function, keywords, exponents):
    return Method(function, lambda _: keywords, None, exponents, True, True)


def iterated_laplacian_oracle(*problem):
    def solve(graph, rows, y):
        return precise.iterated_laplacian(graph, rows, y, 2, 1e-3) if graph.nnz else 0 * y[:1]

    return oracles.by_component(solve, *problem)


METHODS = {
    "harmonic": first_power(0, False),
    "interpolate": first_power(0, True),
    "tikhonov": first_power(1e-2, True),
    "tikhonov-free": first_power(1e-4, False),
    "squared": smooth(0, gr.Laplacian(2), mean_zero=False),
    "cubed": smooth(1e-2, gr.Laplacian(3)),
    "normalized": smooth(1e-2, gr.Laplacian(2, normalized=True)),
    "heat": smooth(1e-2, gr.Heat(0.5)),
    "iterated": Method(
        gr.iterated_laplacian,
        lambda _: {"power": 2},
        iterated_laplacian_oracle,
        is_spectral=True,
    ),
    "poisson": Method(gr.poisson, lambda _: {}, precise.poisson),
    "p_voltages": voltages(gr.p_voltages, {"p": 1.5}, (2, 3)),
    "p_laplace": voltages(gr.p_laplace, {"exponent": 1.75}, (1, 1.75)),
}


def by_kernel_form(graph, vertices, values, gamma, mean_zero, **options):
    return gr.KernelForm(graph, vertices, values, **options).solve(gamma, mean_zero=mean_zero)


def by_own_matrix(graph, vertices, values, signed=False, **options):
    """S = L + D / 10. A plain Laplacian would be recognised, and take the usual route.

    `signed` makes the entries off the diagonal positive, which rules out the multilevel solver.
    """
    laplacian = gr.Laplacian().matrix(graph)
    own = laplacian + sp.diags_array(laplacian.diagonal() / 10)
    return gr.tikhonov(graph, vertices, values, smoothness=abs(own) if signed else own, **options)


def own_matrix_oracle(*problem, signed=False):
    def solve(graph, rows, y):
        pulls = np.eye(graph.shape[0])[:, rows] / (len(rows) * 1e-4)
        anchors = pulls.sum(axis=1) + graph.sum(axis=1) / 10
        if signed:  # D + W is 2 D plus the Laplacian of -W.
            graph, anchors = -graph, anchors + 2 * graph.sum(axis=1)
        return oracles.eliminate(graph.toarray(), anchors, pulls @ y)

    return oracles.by_component(solve, *problem)


# With the other routes to Tikhonov's answer.
ROUTES = METHODS | {
    "kernel form": replace(METHODS["tikhonov"], function=by_kernel_form),
    "own matrix": replace(
        METHODS["tikhonov-free"], function=by_own_matrix, oracle=own_matrix_oracle
    ),
    "signed matrix": replace(
        METHODS["tikhonov-free"],
        function=partial(by_own_matrix, signed=True),
        oracle=partial(own_matrix_oracle, signed=True),
    ),
}

ESTIMATOR_METHODS = (
    "auto",
    "tikhonov",
    "interpolate",
    "harmonic",
    "iterated_laplacian",
    "poisson",
    "p_voltages",
    "p_laplace",
)


def assert_close_by_rows(values, expected):
    """An outlier's value may be vast, and that is no excuse for an error in another row."""
    values, expected = (np.reshape(x, (len(expected), -1)) for x in (values, expected))
    sizes = np.maximum(1, np.abs(expected).max(axis=1, keepdims=True))
    assert_allclose(values / sizes, expected / sizes, atol=1e-5, rtol=0, err_msg="by rows")


def imbalance(method, adjacency, vertices, values, slack):
    """The unlabelled vertices that are further than `slack` from where their currents cancel."""
    edges, (of_weight, of_drop) = sp.coo_array(adjacency), method.exponents
    strongest = adjacency.max(axis=1).toarray().ravel()
    conductance = (edges.data / strongest[edges.row]) ** of_weight

    def outflow(shift):
        drops = values[edges.row] + shift - values[edges.col]
        currents = conductance * np.sign(drops) * np.abs(drops) ** (of_drop - 1)
        return np.bincount(edges.row, currents, len(values))

    return np.setdiff1d(np.flatnonzero((outflow(slack) < 0) | (outflow(-slack) > 0)), vertices)
