"""The first problems of the campaign: oracles, invariances and optimality, for every method."""

import campaign
import numpy as np
import pytest
from methods import METHODS, assert_close_by_rows


@pytest.mark.parametrize("name", METHODS)
def test_generated_problems(name):
    for seed in range(40 * len(METHODS)):
        if campaign.method_of(seed) == name:
            campaign.check(seed)


@pytest.mark.parametrize("seed", [207591, 211884, 239628, 275763])
def test_errors_do_not_take_harmonic_values_out_of_the_labels_range(seed):
    campaign.check(seed)


@pytest.mark.parametrize("seed", [11608, 23420, 71296, 83876, 102188, 108188, 426221])
@pytest.mark.parametrize("solver", ["auto", "cg"])
def test_faint_clusters_that_hide_a_powers_error_from_its_estimates(seed, solver):
    problem = campaign.generate(campaign.method_of(seed), np.random.default_rng(seed))
    expected = problem.method.oracle(problem.adjacency, problem.vertices, problem.values)
    assert_close_by_rows(problem.solve(solver=solver), expected)
