"""From class scores of size 1 to classes and probabilities."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from graphreg._estimators.candidates import Table
from graphreg._estimators.diffusion import Diffusion
from graphreg._graph import Graph

Codes = NDArray[np.intp]

_SHARPNESSES = np.geomspace(0.3, 100, 16)
_SHARPNESS_LOG_PRIOR = -0.5 * (np.log(_SHARPNESSES / 6) / 0.7) ** 2
_WRONG_LABELS = 0.02

_WALK_TIME = 8
_WEIGHT_OF_SCORES = 0.15
_SETTLED = 0.002
_ROUNDS, _ROUNDS_WITH_SIZES = 6, 15


def smoothed_shares(codes: Codes) -> Table:
    """The classes' shares as the labels suggest them; few labels say little."""
    counts = np.bincount(codes) + 5.0
    return counts / counts.sum()


def informative_share(codes: Codes) -> float:
    """A class's first label cannot be predicted from the others, so it tests no model."""
    return 1 - (int(codes.max()) + 1) / len(codes)


def testable(codes: Codes) -> NDArray[np.bool_]:
    """The labels whose class has another."""
    return np.bincount(codes)[codes] > 1


def mistakes(held_out: Table, codes: Codes) -> int:
    return int(np.count_nonzero((held_out.argmax(axis=1) != codes) & testable(codes)))


def log_likelihoods(held_out: Table, codes: Codes, shares: Table) -> Table:
    """Of the labels under softmax(sharpness * scores) * shares, for each sharpness on the grid."""
    step = 1 + held_out.size // 200_000
    scores, own = held_out[::step].T.astype(np.float32), codes[::step]
    odds = np.exp(_SHARPNESSES[:, None, None].astype(np.float32) * (scores - scores.max(axis=0)))
    right = odds[:, own, np.arange(len(own))] * shares[own] / (shares.astype(np.float32) @ odds)
    result: Table = np.log((1 - _WRONG_LABELS) * right + _WRONG_LABELS / len(shares)).sum(axis=1)
    return result * step


def fit_sharpness(held_out: Table, codes: Codes, shares: Table) -> float:
    posterior = informative_share(codes) * log_likelihoods(held_out, codes, shares)
    return float(np.exp(softmax(posterior + _SHARPNESS_LOG_PRIOR) @ np.log(_SHARPNESSES)))


def from_poisson(scores: Table, components: NDArray[Any], vertices: Codes, values: Table) -> Table:
    """Probabilities in the order of each score's lead over the mean of its component's labels.

    The size of those leads depends on the weights' unit, so only their order counts.
    """
    shares = np.zeros((components.max() + 1, scores.shape[1]))
    np.add.at(shares, components[vertices], values)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    leads = scores - shares[components]
    sizes = np.abs(leads).max(axis=1, keepdims=True)
    unit = np.maximum(np.median(sizes), sizes / 100) + 1e-300
    return softmax(3 * (leads / unit), axis=1) * (shares > 0)[components]


def refine(
    diffusion: Diffusion,
    logits: Table,
    scale: float,
    vertices: Codes,
    codes: Codes,
    free: NDArray[np.bool_],
    known_shares: Table | None,
) -> Table:
    """Move the classes' borders to where the graph is thin, and return new logits.

    Each round, a vertex takes the class in which a short random walk from it ends, with the first
    logits, of size `scale`, as a tie-breaker. That counts for as much as walks really stay in a
    class. The classes' sizes are held near their first ones, or at `known_shares`.
    """
    n, c = logits.shape
    first = (logits.T * (_WEIGHT_OF_SCORES / (scale * c**0.5))).astype(np.float32, order="C")
    wanted = None
    if known_shares is not None:
        wanted = np.maximum(known_shares * (free.sum() + len(codes)) - np.bincount(codes), 1e-9)
        first += _biases_for(first[:, free], wanted)
    classes, total = first.argmax(axis=0), first
    for round_ in range(_ROUNDS if wanted is None else _ROUNDS_WITH_SIZES):
        classes[vertices] = codes
        shares = np.bincount(classes, minlength=c) / n
        total = diffusion.walk(classes == np.arange(c)[:, None], _WALK_TIME)
        if round_ == 0:
            chance, staying = shares @ shares, total[classes, np.arange(n)].mean()
            trust = np.float32(max((staying - chance) / (1 - chance + 1e-9), 0) ** 2)
            target = (shares + smoothed_shares(codes)) / 2
        if wanted is None:
            total -= 0.3 * np.log((shares + 0.3 / c) / (target + 0.3 / c)).astype("f4")[:, None]
        total *= trust
        total += first
        if wanted is not None:
            total += _biases_for(total[:, free], wanted)
        before, classes = classes, total.argmax(axis=0)
        if np.count_nonzero((classes != before) & free) <= _SETTLED * n:
            break
    return np.ascontiguousarray(total.T, np.float64)


def borders(graph: Graph, scores: Table, vertices: Codes, codes: Codes) -> tuple[Table, Table]:
    """For each class, the weight of the edges that leave where it wins, and of all edges there.

    Both are in units of the heaviest degree, and never zero.
    """
    classes, c = scores.argmax(axis=1), scores.shape[1]
    classes[vertices] = codes
    adjacency, unit = graph.adjacency, graph.degrees.max() or 1.0
    sources = np.repeat(classes, np.diff(adjacency.indptr))
    leaving = sources != classes[adjacency.indices]
    cuts = np.bincount(sources[leaving], adjacency.data[leaving], c)
    volumes = np.bincount(classes, graph.degrees, c)
    return cuts / unit + 1e-200, volumes / unit + 1e-100


def _biases_for(scores: Any, wanted: Table) -> Any:
    """What to add to each class's row of scores so that it wins in proportion to `wanted`."""
    scores = scores[:, :: 1 + scores.size // 100_000].astype(float)
    wanted, biases = wanted / wanted.sum(), np.zeros((len(scores), 1))
    # Sinkhorn's iteration, as the softmax hardens into a maximum.
    for temperature in np.geomspace(0.5, 0.003, 12) * (scores.std() + 1e-30):
        odds = softmax((scores + biases) / temperature, axis=0) + 1e-100
        factors = np.ones(len(scores))
        for _ in range(15):
            factors = wanted / (odds @ (1 / (factors @ odds)) / odds.shape[1])
            factors = np.maximum(factors / factors.max(), 1e-100)
        biases += temperature * np.log(factors)[:, None]
    return (biases - biases.mean()).astype(np.float32)


def probabilities(
    first: Table, refined: Table, confidence: float, among: NDArray[np.bool_]
) -> Table:
    """Blend two sets of logits. The refined ones name the winners, but overstate their leads."""
    result = _with_confidence(first, confidence, among) * 0.75
    result += _with_confidence(refined, confidence, among) * 0.25
    return with_winners(result, refined.argmax(axis=1))


def with_winners(table: Table, winners: Codes) -> Table:
    """Give each row's largest probability to its winner, in place."""
    rows, leaders = np.arange(len(table)), table.argmax(axis=1)
    table[rows, winners], table[rows, leaders] = table[rows, leaders], table[rows, winners]
    return table


def _with_confidence(logits: Table, confidence: float, among: NDArray[np.bool_]) -> Table:
    """Probabilities with the same winners, whose largest has this mean `among` those rows."""
    sample = logits[among][:: 1 + int(among.sum()) * logits.shape[1] // 10_000].T.copy()
    sample -= sample.max(axis=0)
    unit = -sample.mean() + 1e-100
    low, high = np.log(1e-2), np.log(3e2)
    for _ in range(12):
        middle = (low + high) / 2
        reached = np.mean(1 / np.exp(sample * (np.exp(middle) / unit)).sum(axis=0))
        low, high = (middle, high) if reached < confidence else (low, middle)
    return softmax(logits * (np.exp(low) / unit), axis=1)
