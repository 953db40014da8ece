"""Damped Newton in as many decimal digits as the currents span. It shares no code with graphreg."""

from decimal import Decimal, localcontext

import numpy as np
import scipy.sparse as sp

# Drops are read as sqrt(d^2 + this^2), so that the Hessian exists. It moves values by as little.
SMOOTHING = Decimal("1e-11")


def power(base, exponent):
    """For exponents that are multiples of 1/64. Decimal's own fractional power is far slower."""
    while exponent != int(exponent):
        base, exponent = base.sqrt(), 2 * exponent
    return base ** int(exponent)


def solve_symmetric(rows, right_side):
    """Eliminate in a system given as {row: {column: entry}}, sparsest rows first."""
    eliminated = []
    while rows:
        i = min(rows, key=lambda k: len(rows[k]))
        row = rows.pop(i)
        pivot = row.pop(i)
        for j, entry in row.items():
            share = entry / pivot
            del rows[j][i]
            right_side[j] -= share * right_side[i]
            for k, other in row.items():
                rows[j][k] = rows[j].get(k, 0) - share * other
        eliminated.append((i, pivot, row))
    x = {}
    for i, pivot, row in reversed(eliminated):
        x[i] = (right_side[i] - sum(entry * x[j] for j, entry in row.items())) / pivot
    return x


def minimise(adjacency, vertices, start, q, weight_power):
    """Minimise the sum of w^weight_power |dv|^q on a connected graph, with `vertices` held.

    The labels should span about 1. The minimum is unique, so `start` affects only the time taken.
    """
    assert (32 * q).is_integer()
    upper = sp.triu(adjacency).tocoo()
    free = sorted(set(range(len(start))) - set(np.asarray(vertices).tolist()))
    decades = weight_power * np.ptp(np.log10(upper.data)) + 12 * abs(q - 2)
    with localcontext(prec=int(40 + decades)):
        ends = zip(upper.row.tolist(), upper.col.tolist(), upper.data.tolist(), strict=True)
        edges = [(a, b, power(Decimal(w), weight_power)) for a, b, w in ends]
        x = [Decimal(float(value)) for value in start]

        def derivatives(x):
            gradient, curvatures = [0] * len(x), []
            for a, b, weight in edges:
                drop = x[a] - x[b]
                square = drop * drop + SMOOTHING**2
                conductance = weight * power(square, q / 2 - 1)
                gradient[a] += conductance * drop
                gradient[b] -= conductance * drop
                curvatures.append(conductance * (1 + Decimal(q - 2) * drop * drop / square))
            return gradient, curvatures

        gradient, curvatures = derivatives(x)
        for _ in range(5000):
            hessian = {i: {i: 0} for i in free}
            for (a, b, _), curvature in zip(edges, curvatures, strict=True):
                for i, j in (a, b), (b, a):
                    if i in hessian:
                        hessian[i][i] += curvature
                        if j in hessian:
                            hessian[i][j] = -curvature
            step = solve_symmetric(hessian, {i: -gradient[i] for i in free})
            # Where a drop tends to 0, a step covers only 1 / (q - 1) of the way.
            if max(map(abs, step.values()), default=0) * Decimal(q) < 2e-7 and (
                q >= 2
                or all(10**6 * abs(gradient[i]) < throughput(i, x, edges, curvatures) for i in free)
            ):
                return np.array(x, float)
            descent = sum(gradient[i] * step[i] for i in free)
            length = min(Decimal(1), 1 / max(map(abs, step.values())))
            while True:
                moved = [value + length * step.get(i, 0) for i, value in enumerate(x)]
                gradient, curvatures = derivatives(moved)
                if sum(gradient[i] * step[i] for i in free) <= -descent / 4:
                    break
                length /= 2
            x = moved
    raise AssertionError("the oracle did not converge")


def throughput(i, x, edges, curvatures):
    """About the total current at vertex i."""
    pairs = zip(edges, curvatures, strict=True)
    return sum(c * (abs(x[a] - x[b]) + SMOOTHING) for (a, b, _), c in pairs if i in (a, b))
