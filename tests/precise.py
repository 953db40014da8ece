"""The optimisation problems for any S, solved in as many digits as their conditioning needs."""

import numpy as np
import oracles
import scipy.sparse as sp
from flint import arb, arb_mat, ctx
from scipy.sparse.csgraph import minimum_spanning_tree

import graphreg as gr


def diagonal(entries):
    matrix = arb_mat(len(entries), len(entries))
    for i, entry in enumerate(entries):
        matrix[i, i] = entry
    return matrix


def row_sums(matrix):
    return (matrix * arb_mat([[1]] * matrix.ncols())).entries()


def to_numpy(matrix):
    return np.array(matrix.tolist(), float)


def penalty(adjacency, smoothness):
    """S and its constraint vector."""
    w = arb_mat(adjacency.toarray().tolist())
    degrees = row_sums(w)
    laplacian, null = diagonal(degrees) - w, [arb(1)] * len(degrees)
    if smoothness.normalized:
        null = [degree.sqrt() for degree in degrees]
        scale = diagonal([1 / root for root in null])
        laplacian = scale * laplacian * scale
    if isinstance(smoothness, gr.Heat):
        return (laplacian * smoothness.t).exp(), null
    return laplacian**smoothness.power, null


def bits_for(adjacency, power):
    """Each power may cost twice the spread of the weights that hold the graph together."""
    if not adjacency.nnz:
        return 200
    lightness = sp.csr_array(adjacency, dtype=float, copy=True)
    lightness.data = 1 + np.log2(lightness.data.max()) - np.log2(lightness.data)
    return int(200 + power * (30 + 2 * minimum_spanning_tree(lightness.toarray()).max()))


def regularize(adjacency, vertices, values, gamma, smoothness, mean_zero):
    """Tikhonov, or interpolation if gamma is 0, from the KKT system."""

    def solve(graph, rows, y):
        n, k = graph.shape[0], len(rows)
        if n == 1:
            return np.zeros((1, y.shape[1]))
        s, null = penalty(graph, smoothness)
        system = s.tolist()
        sides = [[arb(0)] * y.shape[1] for _ in range(n)]
        pull = list(null)
        for row, label in zip(rows, y.tolist(), strict=True):
            if gamma == 0:
                system[row], sides[row], pull[row] = np.eye(n)[row].tolist(), label, 0
            else:
                weight = 1 / (k * arb(gamma))
                system[row][row] += weight
                sides[row] = [a + weight * b for a, b in zip(sides[row], label, strict=True)]
        if mean_zero and (gamma > 0 or k < n):
            system = [[*row, p] for row, p in zip(system, pull, strict=True)] + [[*null, 0]]
            sides.append([0] * y.shape[1])
        return to_numpy(arb_mat(system).solve(arb_mat(sides), algorithm="approx"))[:n]

    is_heat = isinstance(smoothness, gr.Heat)
    with ctx.workprec(1100 if is_heat else bits_for(adjacency, smoothness.power)):
        return oracles.by_component(solve, adjacency, vertices, values)


def iterated_laplacian(adjacency, vertices, values, power, mu):
    """Straight from its definition, on a connected graph."""
    n = adjacency.shape[0]
    place = np.eye(n)[vertices]
    with ctx.workprec(bits_for(adjacency, power + 1)):
        w = arb_mat(adjacency.toarray().tolist())
        inverse_degrees = diagonal([1 / degree for degree in row_sums(w)])
        w = inverse_degrees * w * inverse_degrees
        walk = diagonal([1] * n) - diagonal([1 / degree for degree in row_sums(w)]) * w
        system = diagonal(place.sum(axis=0).tolist()) + walk**power * mu
        return to_numpy(system.solve(arb_mat((place.T @ values).tolist()), algorithm="approx"))


def poisson(adjacency, vertices, values):
    """L f = the centred labels, with a degree-weighted mean of zero."""

    def solve(graph, rows, y):
        n = graph.shape[0]
        if n == 1:
            return np.zeros((1, y.shape[1]))
        w = arb_mat(graph.toarray().tolist())
        degrees = row_sums(w)
        system = [*(diagonal(degrees) - w).tolist()[:-1], degrees]
        # Centred again: across a faint edge, the rounding in their sum would count as a source.
        k = len(rows)
        centred = (diagonal([1] * k) - arb_mat(k, k, [1] * k * k) / k) * arb_mat(y.tolist())
        sources = arb_mat(np.eye(n)[rows].T.tolist()) * centred
        sides = [*sources.tolist()[:-1], [0] * y.shape[1]]
        return to_numpy(arb_mat(system).solve(arb_mat(sides), algorithm="approx"))

    with ctx.workprec(1000):
        return oracles.by_component(solve, adjacency, vertices, values)
