"""From a SciPy matrix to the solution, cold, against peers whose system is assembled for free."""

from contextlib import closing

import pytest
import ratios
from solver_cases import CASES, Problem
from solver_peers import PEERS, TOL, PeerProcess, relative_residual

LONGEST_SECONDS = 60
ROUNDS = 3


class Workload:
    def __init__(self, name, data_folder):
        self.name = f"solve/{name}"
        self.problem = Problem(CASES[name], data_folder)
        self.A, self.B, self.rows = self.problem.system()
        self.start = self.problem.start[self.rows]
        self.reference = self.problem.solve().values[self.rows]
        fastest = ratios.fastest_peer(ratios.saved_timings()[self.name])
        self.fastest = fastest if fastest and "stopped" not in fastest else None


@pytest.fixture(scope="module", params=CASES)
def workload(request, data_folder):
    return Workload(request.param, data_folder)


def test_graphreg(workload, measure):
    solution = measure(workload.name, "graphreg", workload.problem.solve, rounds=ROUNDS, target=2)
    assert relative_residual(workload.A, solution.values[workload.rows], workload.B) <= TOL


@pytest.mark.parametrize("peer", [name + order for name in PEERS for order in ("+rcm", "")])
def test_peer(workload, peer, measure, benchmark):
    # Only the fastest peer counts. The others are stopped once they have fallen behind it, and
    # the one that led in the saved runs gets as many rounds as graphreg.
    leads = workload.fastest and workload.fastest["contender"] == peer
    limit = workload.fastest["seconds"] if workload.fastest and not leads else LONGEST_SECONDS
    B = workload.B - workload.A @ workload.start
    with closing(PeerProcess(peer, workload.A, B)) as process:
        rounds = ROUNDS if leads else 1
        if not measure(workload.name, peer, lambda: process.solve_within(limit), rounds=rounds):
            benchmark.extra_info["stopped"] = True
            return
        X = process.solution()
    residual = relative_residual(workload.A, X, B)
    error = float(abs(workload.start + X - workload.reference).max())
    benchmark.extra_info.update(residual=residual, error=error)
    # Peers stop on their own estimates, which may be somewhat off.
    if residual <= 10 * TOL:
        workload.fastest = {"contender": peer, "seconds": benchmark.stats["min"]}
    else:
        benchmark.extra_info["failed"] = True
