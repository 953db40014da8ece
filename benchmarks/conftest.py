"""Options and fixtures that all benchmarks share. README.md in this folder has the conventions."""

from pathlib import Path

import pytest
import ratios
import workloads


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, metavar="FOLDER", help="a folder that holds mnist.npz")


def pytest_terminal_summary(terminalreporter, config):
    timed = {timing.group for timing in config._benchmarksession.benchmarks}
    for line in ratios.report(ratios.saved_timings(), timed):
        terminalreporter.write_line(line)


@pytest.fixture(scope="session")
def data_folder(request):
    return request.config.getoption("--data")


@pytest.fixture(scope="session")
def mnist(data_folder):
    """The 70,000 x 784 pixels, as uint8, and their digits."""
    return workloads.load_mnist(data_folder)


@pytest.fixture
def measure(benchmark):
    """measure(workload, contender, call, ...) times call() and returns its result."""

    def timed(workload, contender, call, *, rounds=1, **expectations):
        benchmark.group = workload
        benchmark.extra_info.update(contender=contender, **expectations)
        return benchmark.pedantic(call, rounds=rounds)

    return timed
