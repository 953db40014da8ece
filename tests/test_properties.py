"""The first problems of the campaign: oracles, invariances and optimality, for every method."""

import campaign
import numpy as np
import pytest
from methods import METHODS, assert_close_by_rows


@pytest.mark.parametrize("name", METHODS)
def test_generated_problems(name):
    for seed in range(40 * len(METHODS)):
        if campaign.method_of(seed) == name:
            campaign.check(name, seed)


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("tikhonov-free", 207591),
        ("harmonic", 211884),
        ("harmonic", 239628),
        ("tikhonov-free", 275763),
    ],
)
def test_errors_do_not_take_harmonic_values_out_of_the_labels_range(name, seed):
    campaign.check(name, seed)


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("squared", 11608),
        ("iterated", 23420),
        ("squared", 71296),
        ("iterated", 83876),
        ("iterated", 102188),
        ("iterated", 108188),
        ("cubed", 426221),
    ],
)
@pytest.mark.parametrize("solver", ["auto", "cg"])
def test_faint_clusters_that_hide_a_powers_error_from_its_estimates(name, seed, solver):
    problem = campaign.generate(name, np.random.default_rng(seed))
    expected = problem.method.oracle(problem.adjacency, problem.vertices, problem.values)
    assert_close_by_rows(problem.solve(solver=solver), expected)
