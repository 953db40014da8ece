"""Generalization bounds for Tikhonov regularization with ``mean_zero=True``.

The functions broadcast over their arguments, and return a float if all are scalars. Throughout, `k`
is the number of labels, drawn independently from one distribution on a connected graph; `gamma` is
that of `tikhonov`; `lambda1` is ``graph.spectral_gap(smoothness)``; `label_bound` is M, a bound on
the labels' absolute values; and `multiplicity` is t, the most labels on one vertex. A bound that
says nothing is inf.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from graphreg._checks import entry_name, real_array
from graphreg._graph import as_graph
from graphreg._labels import read_labels
from graphreg._regularize import tikhonov
from graphreg._smoothness import FIRST_POWER, Smoothness
from graphreg._solution import Solution

__all__ = [
    "Certificate",
    "certify",
    "generalization",
    "max_sample_size",
    "multiplicity_probability",
    "published_generalization",
    "solution_norm",
    "solution_norm_by_diameter",
    "stability",
]

_Array = NDArray[np.float64]
_Rule = tuple[Callable[[_Array], Any], str]

_COUNT: _Rule = (lambda x: (x >= 1) & (x < np.inf) & (np.floor(x) == x), "a whole number from 1")
_POSITIVE: _Rule = (lambda x: (x > 0) & (x < np.inf), "positive and finite")
_NOT_NEGATIVE: _Rule = (lambda x: x >= 0, "0 or more")
_PROBABILITY: _Rule = (lambda x: (x > 0) & (x < 1), "between 0 and 1")
_RULES: dict[str, _Rule] = {
    **dict.fromkeys(["k", "n", "multiplicity"], _COUNT),
    **dict.fromkeys(["gamma", "label_bound", "min_weight"], _POSITIVE),
    **dict.fromkeys(["lambda1", "diameter"], _NOT_NEGATIVE),
    **dict.fromkeys(["delta", "epsilon"], _PROBABILITY),
}

# Dividing by a gap of 0, or overflowing, rightly gives inf.
_infinities_allowed = np.errstate(divide="ignore", over="ignore", under="ignore")


def _checked(**arguments: ArrayLike) -> list[_Array]:
    arrays = [real_array(name, value).astype(np.float64) for name, value in arguments.items()]
    for name, array in zip(arguments, arrays, strict=True):
        is_valid, wanted = _RULES[name]
        if not (valid := is_valid(array)).all():
            first = np.argmin(valid)
            where = entry_name(name, first, array.shape)
            raise ValueError(f"{where} must be {wanted}; got {array.flat[first]:g}")
    try:
        np.broadcast_shapes(*(array.shape for array in arrays))
    except ValueError:
        shapes = ", ".join(
            f"{n} {a.shape}" for n, a in zip(arguments, arrays, strict=True) if a.ndim
        )
        raise ValueError(f"these do not broadcast: {shapes}; for a table pass k[:, None]") from None
    return arrays


def _result(array: Any) -> Any:
    return array.item() if np.ndim(array) == 0 else array


@_infinities_allowed
def generalization(
    k: ArrayLike,
    gamma: ArrayLike,
    lambda1: ArrayLike,
    *,
    delta: ArrayLike = 0.1,
    label_bound: ArrayLike = 1.0,
) -> Any:
    """Bound the gap between the true and the training mean squared error, with chance 1 - delta.

    Unlike the published theorem, this holds for any M, gamma and multiplicity.

    Examples
    --------
    >>> import graphreg as gr
    >>> gr.bounds.generalization([1000, 100_000], gamma=1, lambda1=2).round(2)
    array([1.54, 0.15])
    """
    k, gamma, lambda1, delta, m = _checked(
        k=k, gamma=gamma, lambda1=lambda1, delta=delta, label_bound=label_bound
    )
    norm = m / (2 * np.sqrt(gamma * lambda1))
    beta = (2 * np.sqrt(2) * m + norm) / (k * gamma * lambda1)
    largest_error = norm + 2 * m
    beta_of_loss = 2 * largest_error * (beta + 2 * m / k)
    spread = 2 * k * beta_of_loss + largest_error**2
    return _result(beta_of_loss + spread * np.sqrt(np.log(2 / delta) / (2 * k)))


@_infinities_allowed
def published_generalization(
    k: ArrayLike,
    gamma: ArrayLike,
    lambda1: ArrayLike,
    *,
    delta: ArrayLike = 0.1,
    label_bound: ArrayLike = 1.0,
    multiplicity: ArrayLike = 1,
) -> Any:
    """Theorem 1 as printed, for comparing with the paper. It is not a valid bound for large M.

    Examples
    --------
    >>> import graphreg as gr
    >>> gr.bounds.published_generalization([10, 100], 0.001, 34.990727).round(2)
    array([   inf, 173.02])
    """
    k, gamma, lambda1, delta, m, t = _checked(
        k=k,
        gamma=gamma,
        lambda1=lambda1,
        delta=delta,
        label_bound=label_bound,
        multiplicity=multiplicity,
    )
    beta = stability(k, gamma, lambda1, label_bound=m, multiplicity=t)
    norm = solution_norm(gamma, lambda1, label_bound=m)
    return _result(beta + np.sqrt(2 * np.log(2 / delta) / k) * (k * beta + (norm + m) ** 2))


@_infinities_allowed
def stability(
    k: ArrayLike,
    gamma: ArrayLike,
    lambda1: ArrayLike,
    *,
    label_bound: ArrayLike = 1.0,
    multiplicity: ArrayLike = 1,
) -> Any:
    """Theorem 5: the most that replacing one label moves f anywhere.

    It needs k >= 4 and k gamma lambda1 > t, and is inf otherwise.
    """
    k, gamma, lambda1, m, t = _checked(
        k=k, gamma=gamma, lambda1=lambda1, label_bound=label_bound, multiplicity=multiplicity
    )
    margin = np.where(k >= 4, np.maximum(k * gamma * lambda1 - t, 0), 0)
    return _result(3 * m * np.sqrt(t * k) / margin**2 + 4 * m / margin)


@_infinities_allowed
def solution_norm(gamma: ArrayLike, lambda1: ArrayLike, *, label_bound: ArrayLike = 1.0) -> Any:
    """Proposition 1: abs(f) is at most M / sqrt(gamma lambda1)."""
    gamma, lambda1, m = _checked(gamma=gamma, lambda1=lambda1, label_bound=label_bound)
    return _result(m / np.sqrt(gamma * lambda1))


@_infinities_allowed
def solution_norm_by_diameter(
    gamma: ArrayLike,
    diameter: ArrayLike,
    min_weight: ArrayLike = 1.0,
    *,
    label_bound: ArrayLike = 1.0,
) -> Any:
    """Proposition 2: with S = L, abs(f) is at most M sqrt(diameter / (gamma min_weight))."""
    gamma, hops, weight, m = _checked(
        gamma=gamma, diameter=diameter, min_weight=min_weight, label_bound=label_bound
    )
    return _result(m * np.sqrt(hops / gamma / weight))


@_infinities_allowed
def multiplicity_probability(k: ArrayLike, n: ArrayLike, multiplicity: ArrayLike = 1) -> Any:
    """Proposition 3: bound the chance that k uniform draws hit one of n vertices over t times.

    It needs k <= n / 2. Where it says nothing, it is 1.
    """
    from scipy.special import gammaln

    k, n, t = _checked(k=k, n=n, multiplicity=multiplicity)
    bound = np.exp(np.log(2 * n) - gammaln(t + 2) + (t + 1) * np.log(k / n))
    return _result(np.where(2 * k <= n, np.minimum(bound, 1), 1.0))


def max_sample_size(n: ArrayLike, multiplicity: ArrayLike = 1, epsilon: ArrayLike = 0.1) -> Any:
    """Corollary 6, corrected: the largest k whose `multiplicity_probability` is at most epsilon.

    Examples
    --------
    >>> import graphreg as gr
    >>> gr.bounds.max_sample_size(1000, multiplicity=2, epsilon=0.1)
    66
    """
    from scipy.special import gammaln

    n, t, epsilon = _checked(n=n, multiplicity=multiplicity, epsilon=epsilon)
    largest = np.exp((np.log(epsilon / 2) + gammaln(t + 2) + t * np.log(n)) / (t + 1))
    # A whole number must not be lost to rounding.
    return _result(np.minimum(largest * (1 + 1e-13), n / 2).astype(np.int64))


@dataclass(frozen=True, eq=False)
class Certificate:
    """What `certify` found. With several columns of values, some fields have an entry for each.

    Attributes
    ----------
    bound : float or ndarray
        With chance 1 - `delta`, the true mean squared error is within this of `empirical_risk`.
    vacuous : bool or ndarray
        Whether that allows an error of M^2, which predicting 0 everywhere never exceeds.
    empirical_risk : float or ndarray
        The mean squared error on the labels.
    lambda1, label_bound, multiplicity, k, gamma, delta
        What the bound was worked out from.
    solution : Solution
        The fit that it is about.
    """

    bound: Any
    vacuous: Any
    empirical_risk: Any
    lambda1: float
    label_bound: Any
    multiplicity: int
    k: int
    gamma: float
    delta: float
    solution: Solution


def certify(
    graph: Any,
    vertices: Any,
    values: Any,
    gamma: float,
    *,
    smoothness: Smoothness = FIRST_POWER,
    delta: float = 0.1,
    label_bound: float | None = None,
    **options: Any,
) -> Certificate:
    """Fit by `tikhonov`, and work out the sound bound for that fit.

    Parameters
    ----------
    graph, vertices, values, gamma, smoothness
        As in `tikhonov`. On a disconnected graph, the bound is inf.
    delta : float
        The chance that the bound may fail.
    label_bound : float, optional
        A bound on any label that could be drawn; by default the largest that was.
    **options
        The solver's: `tol`, `max_iter`, `solver`, `n_jobs` and `progress`.

    Examples
    --------
    >>> import numpy as np, graphreg as gr
    >>> complete = gr.Graph(np.ones((50, 50)))
    >>> drawn = np.random.default_rng(0).integers(50, size=10_000)
    >>> found = gr.bounds.certify(complete, drawn, drawn < 10, gamma=1)
    >>> round(found.empirical_risk, 2), round(found.bound, 2), found.vacuous
    (0.16, 0.26, False)
    """
    _checked(delta=delta)
    graph = as_graph(graph, options.get("n_jobs"))
    labels = read_labels(graph, vertices, values)
    y = labels.values[:, 0] if labels.is_vector else labels.values
    m = np.abs(y).max(axis=0)
    if label_bound is not None:
        if (m > _checked(label_bound=label_bound)[0]).any():
            raise ValueError(f"label_bound is {label_bound}, but a label has the size {m.max()}")
        m = np.full_like(m, label_bound)
    given = graph._as_given(labels.vertices)
    solution = tikhonov(graph, given, y, gamma, smoothness=smoothness, mean_zero=True, **options)
    risk = np.mean((solution.values[labels.vertices] - y) ** 2, axis=0)
    lambda1 = graph.spectral_gap(smoothness) if graph.n_components == 1 else 0.0
    k = len(y)
    bound = np.asarray(
        generalization(k, gamma, lambda1, delta=delta, label_bound=np.maximum(m, 1e-150))
    )
    multiplicity = int(np.bincount(labels.vertices).max())
    vacuous = _result(risk + bound >= m**2)
    return Certificate(
        _result(bound),
        vacuous,
        _result(risk),
        lambda1,
        _result(m),
        multiplicity,
        k,
        gamma,
        delta,
        solution,
    )
