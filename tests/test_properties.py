"""The first problems of the campaign: oracles, invariances and optimality, for every method."""

import contextlib

import campaign
import numpy as np
import pytest
from methods import METHODS
from numpy.testing import assert_allclose

import graphreg as gr


@pytest.mark.parametrize("name", METHODS)
def test_generated_problems(name):
    seeds = [seed for seed in range(40 * len(METHODS)) if campaign.method_of(seed) == name]
    outcomes = [campaign.check(seed) for seed in seeds]
    assert outcomes.count("right") >= 30


def test_a_stuck_column_does_not_pass_for_converged():
    assert campaign.check(102188) in ("right", "refused")


@pytest.mark.parametrize("seed", [11608, 23420, 71296, 83876])
@pytest.mark.parametrize("solver", ["auto", "cg"])
def test_powers_on_faint_clusters_are_right_or_refused(seed, solver):
    problem = campaign.generate(campaign.method_of(seed), np.random.default_rng(seed))
    expected = problem.method.oracle(problem.adjacency, problem.vertices, problem.values)
    with contextlib.suppress(gr.ConvergenceError):
        assert_allclose(problem.solve(solver=solver), expected, atol=1e-5, rtol=0)
