"""Checks the methods on small generated problems, each of which its seed determines.

The tests run the first seeds. To run more: python tests/campaign.py FIRST LAST
"""

import argparse
from collections import Counter
from dataclasses import dataclass

import gallery
import numpy as np
import oracles
import scipy.sparse as sp
from methods import METHODS, Method, assert_close_by_rows, imbalance
from numpy.testing import assert_allclose, assert_array_equal

import graphreg as gr


@dataclass
class Problem:
    method: Method
    solver: str
    decades: float
    adjacency: sp.csr_array
    vertices: np.ndarray
    values: np.ndarray

    def solve(self, adjacency=None, vertices=None, values=None, **options):
        return self.method(
            self.adjacency if adjacency is None else adjacency,
            self.vertices if vertices is None else vertices,
            self.values if values is None else values,
            **{"solver": self.solver, "n_jobs": 1} | options,
        ).values


def generate(name, rng):
    method = METHODS[name]
    decades = rng.choice([0, 1, 2, 4, 12] if method.is_spectral else [0, 2, 6, 12, 30])
    largest = 120 if not method.is_spectral and rng.random() < 0.1 else 24
    n = int(rng.integers(2, largest))
    match rng.integers(4):
        case 0:
            adjacency = gallery.faint_clusters(n, rng, decades)
        case 1:  # often in several components
            pairs = rng.integers(0, n, (2, rng.integers(1, 2 * n)))
            adjacency = gallery.from_pairs(
                n, *pairs, 10 ** rng.uniform(-decades, 0, pairs.shape[1])
            )
        case _:
            adjacency = gallery.reweighted(gallery.chimera(n, rng), rng, decades)
    if method.is_spectral and decades == 12 and rng.spawn(1)[0].random() < 0.3:
        adjacency, decades = adjacency.power(2.5), 30
    n = adjacency.shape[0]
    k = min(n, rng.choice([1, 2, 3, 5, 1 + n // 2, n], p=[0.04, 0.3, 0.3, 0.2, 0.13, 0.03]))
    values = rng.random((k, rng.choice([1, 1, 2, 5])))
    values = values.round() if rng.random() < 0.3 else values
    solver = str(rng.choice(["auto", "cg"]))
    return Problem(method, solver, decades, adjacency, rng.choice(n, k, replace=False), values)


# Each of these poses the problem in another way, and returns the answer in the original terms.


def renumbered(problem, rng):
    order = rng.permutation(problem.adjacency.shape[0])
    place = np.argsort(order)
    return problem.solve(problem.adjacency[order][:, order], place[problem.vertices])[place]


def with_other_weights(problem, rng):
    factor = 10 ** rng.uniform(-10, 10)
    if problem.method.function is gr.poisson:  # whose labels are currents
        factor, both = factor**0.5, (problem.vertices, problem.values)
        means = oracles.by_component(lambda *_: 0, problem.adjacency, *both)
        scaled = problem.solve(problem.adjacency * factor, values=problem.values * factor)
        return scaled + means * (1 - factor)
    return problem.solve(problem.adjacency * factor, factor=factor)


def with_other_labels(problem, rng):
    # Exact in floating point, so that the problem is the same however ill-conditioned it is.
    scale = rng.choice([-1, 1]) * 2.0 ** rng.integers(-60, 60)
    return problem.solve(values=problem.values * scale) / scale


def beside_other_components(problem, rng):
    n, other = problem.adjacency.shape[0], gallery.path(4, 10 ** rng.uniform(-9, 0))
    adjacency = gallery.beside(problem.adjacency, other, other)
    values = np.vstack([problem.values, 1e6 * rng.random((2, problem.values.shape[1]))])
    return problem.solve(adjacency, [*problem.vertices, n, n + 3], values)[:n]


def as_a_sum(problem, rng):
    if problem.method.exponents:
        return problem.solve(values=problem.values + 3) - 3
    part = rng.random(problem.values.shape)
    return problem.solve(values=part) + problem.solve(values=problem.values - part)


def by_the_other_solver(problem, rng):
    return problem.solve(solver="cholesky" if problem.solver == "cg" else "cg")


RESTATEMENTS = [
    renumbered,
    with_other_weights,
    with_other_labels,
    beside_other_components,
    as_a_sum,
    by_the_other_solver,
]


def check_answer(problem, rng):
    method, vertices, values = problem.method, problem.vertices, problem.values
    answer = problem.solve()
    # Powers overshoot, and Poisson learning has units of its own.
    size = max(1, np.nanmax(np.abs(answer)))
    slack = size * (1e-6 if method.oracle and not method.is_spectral else 1e-5)
    if method.oracle:
        expected = method.oracle(problem.adjacency, vertices, values)
        assert_allclose(answer, expected, atol=slack, rtol=0, err_msg="oracle")
        if method.is_spectral and problem.decades > 4:
            assert_close_by_rows(answer, expected)
    else:
        for column in answer.T:
            assert not len(imbalance(method, problem.adjacency, vertices, column, slack))
    if method.keeps_labels:
        assert_array_equal(answer[vertices], values)
    if method.stays_in_range:
        assert not (answer < values.min(axis=0)).any()
        assert not (answer > values.max(axis=0)).any()
    restate = RESTATEMENTS[rng.integers(len(RESTATEMENTS))]
    if restate is as_a_sum and not method.stays_in_range and problem.decades > 2:
        restate = renumbered  # the parts' answers may be far larger than their sum
    assert_allclose(restate(problem, rng), answer, atol=3 * slack, rtol=0, err_msg=restate.__name__)


def method_of(seed):
    return list(METHODS)[seed % len(METHODS)]


def check(name, seed):
    rng = np.random.default_rng(seed)
    check_answer(generate(name, rng), rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    seeds, counts = parser.parse_args(), Counter()
    for seed in range(seeds.first, seeds.last + 1):
        try:
            check(method_of(seed), seed)
            counts["right"] += 1
        except (AssertionError, gr.ConvergenceError) as error:
            counts["wrong" if isinstance(error, AssertionError) else "refused"] += 1
            print(seed, method_of(seed), " ".join(repr(error).split())[:400], flush=True)
    print(dict(counts))
    return counts["right"] < counts.total()


if __name__ == "__main__":
    raise SystemExit(main())
