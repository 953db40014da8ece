"""The first problems of the campaign: oracles, invariances and optimality, for every method."""

import campaign
import pytest
from methods import METHODS


@pytest.mark.parametrize("name", METHODS)
def test_generated_problems(name):
    seeds = [seed for seed in range(40 * len(METHODS)) if campaign.method_of(seed) == name]
    outcomes = [campaign.check(seed) for seed in seeds]
    assert outcomes.count("right") >= 30
