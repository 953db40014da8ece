"""Slow, dense solutions of the optimisation problems, which share no code with graphreg."""

import numpy as np
from scipy.sparse.csgraph import connected_components


def laplacian(adjacency):
    weights = adjacency.toarray()
    return np.diag(weights.sum(axis=1)) - weights


def minimise(hessian, gradient, constraints, targets):
    """Minimise f'Hf/2 - g'f subject to Cf = t, from the KKT system."""
    m = len(constraints)
    system = np.block([[hessian, constraints.T], [constraints, np.zeros((m, m))]])
    return np.linalg.solve(system, np.concatenate([gradient, targets]))[: len(hessian)]


def by_component(solve, adjacency, vertices, values):
    """Call solve(adjacency, vertices, centred values) on each labelled component alone."""
    vertices, values = np.asarray(vertices), np.asarray(values, float)
    columns = values.reshape(len(values), -1)
    component = connected_components(adjacency)[1]
    result = np.full((len(component), columns.shape[1]), np.nan)
    for c in np.unique(component[vertices]):
        members, own = np.flatnonzero(component == c), component[vertices] == c
        mean = columns[own].mean(axis=0)
        rows = np.searchsorted(members, vertices[own])
        result[members] = mean + solve(adjacency[members][:, members], rows, columns[own] - mean)
    return result.reshape(-1, *values.shape[1:])


def with_matrix(s, rows, y, gamma, mean_zero):
    """Tikhonov on one component with centred labels, or interpolation if gamma is 0."""
    n, (k, c) = len(s), y.shape
    place = np.eye(n)[rows]
    sums = int(mean_zero and (gamma > 0 or k < n))
    ones, zeros = np.ones((sums, n)), np.zeros((sums, c))
    if gamma > 0:
        return minimise(place.T @ place / k + gamma * s, place.T @ y / k, ones, zeros)
    return minimise(s, np.zeros((n, c)), np.vstack([place, ones]), np.vstack([y, zeros]))


def kkt(adjacency, vertices, values, gamma, mean_zero):
    """Tikhonov, or interpolation of distinct vertices if gamma is 0."""

    def solve(graph, rows, y):
        return with_matrix(laplacian(graph), rows, y, gamma, mean_zero)

    return by_component(solve, adjacency, vertices, values)


def eliminate(weights, anchors, right_side):
    """Solve (L + diag(anchors)) x = b without a subtraction, so that any weights will do."""
    w, anchors, b = (np.array(a, np.longdouble) for a in (weights, anchors, right_side))
    n = len(w)
    pivots = np.empty(n, np.longdouble)
    for i in range(n):
        pivots[i] = w[i, i + 1 :].sum() + anchors[i]
        rest = i + 1 + np.flatnonzero(w[i, i + 1 :])
        share = w[i, rest] / pivots[i]
        w[np.ix_(rest, rest)] += np.outer(share, w[i, rest])
        anchors[rest] += share * anchors[i]
        b[rest] += np.outer(share, b[i])
    for i in reversed(range(n)):
        b[i] = (b[i] + w[i, i + 1 :] @ b[i + 1 :]) / pivots[i]
    return b


def subtraction_free(adjacency, vertices, values, gamma, mean_zero):
    """The same problems as `kkt`, for distinct vertices and weights of any range."""

    def solve(graph, rows, y):
        w, n = graph.toarray(), graph.shape[0]
        f = np.zeros((n, y.shape[1] + 1), np.longdouble)
        if gamma > 0:
            anchors = np.isin(np.arange(n), rows) / (len(rows) * gamma)
            f[rows, :-1], f[:, -1] = y / (len(rows) * gamma), 1
            f = eliminate(w, anchors, f)
        else:
            free = np.setdiff1d(np.arange(n), rows)
            pulls = w[np.ix_(free, rows)]
            sides = np.column_stack([pulls @ y, np.ones(len(free))])
            f[rows, :-1], f[free] = y, eliminate(w[np.ix_(free, free)], pulls.sum(axis=1), sides)
        f, response = f[:, :-1], f[:, -1:]
        if mean_zero and response.any():
            f = f - response * f.sum(axis=0) / response.sum()
        return f.astype(float)

    return by_component(solve, adjacency, vertices, values)
