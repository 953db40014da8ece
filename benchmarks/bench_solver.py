"""From a SciPy matrix to the solution, cold, against peers whose system is assembled for free."""

from contextlib import closing

import pytest
import ratios
from solver_cases import CASES, Problem
from solver_peers import PEERS, TOL, PeerProcess, relative_residual

LONGEST_SECONDS = 60


class Workload:
    def __init__(self, name, data_folder):
        self.name = f"solve/{name}"
        self.problem = Problem(CASES[name], data_folder)
        self.A, self.B, self.rows = self.problem.system()
        fastest = ratios.fastest_peer(ratios.saved_timings()[self.name])
        self.fastest = fastest if fastest and "stopped" not in fastest else None


@pytest.fixture(scope="module", params=CASES)
def workload(request, data_folder):
    return Workload(request.param, data_folder)


def test_graphreg(workload, measure):
    solution = measure(workload.name, "graphreg", workload.problem.solve, rounds=5, target=2)
    assert relative_residual(workload.A, solution.values[workload.rows], workload.B) <= TOL


@pytest.mark.parametrize("peer", [name + order for name in PEERS for order in ("+rcm", "")])
def test_peer(workload, peer, measure, benchmark):
    # Only the fastest peer counts, so the others are stopped once they have fallen behind it.
    is_rival = workload.fastest and workload.fastest["contender"] != peer
    limit = workload.fastest["seconds"] if is_rival else LONGEST_SECONDS
    with closing(PeerProcess(peer, workload.A, workload.B)) as process:
        if not measure(workload.name, peer, lambda: process.solve_within(limit)):
            benchmark.extra_info["stopped"] = True
            return
        benchmark.extra_info["residual"] = residual = process.residual()
    # Peers stop on their own estimates, which may be somewhat off.
    if residual <= 10 * TOL:
        workload.fastest = {"contender": peer, "seconds": benchmark.stats["min"]}
    else:
        benchmark.extra_info["failed"] = True
