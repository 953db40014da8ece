"""Dense products of signals, a slab of vertices at a time.

Ctrl-C cannot stop one call of BLAS, which is also held to one thread during a fit. Slabs are short
calls that threads can share.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from graphreg._estimators.candidates import Table
from graphreg._estimators.diffusion import Signals

_WIDTH = 2048
# Fewer multiplications than this take about as long as starting the threads.
_LEAST_SHARED_WORK = 50_000_000


def map_in_threads(job: Callable[[Any], Any], items: list[Any], threads: int, work: int) -> Any:
    """Yield job(item) in order. `work` is about how many multiplications they take in all."""
    if min(threads, len(items)) == 1 or work < _LEAST_SHARED_WORK:
        yield from map(job, items)
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(job, items)


class Slabs:
    def __init__(self, threads: int) -> None:
        self._threads = threads

    def products(self, left: Signals, right: Signals) -> Table:
        """left @ right.T"""
        total = np.zeros((len(left), len(right)))
        for part in self._map(lambda slab: left[:, slab] @ right[:, slab].T, len(left), right):
            total += part
        return total

    def mix(self, weights: Table, signals: Signals, out: Signals | None = None) -> Signals:
        """weights @ signals, where `out` may overlap `signals`."""
        single = weights.astype(np.float32)
        result = np.empty((len(weights), signals.shape[1]), np.float32) if out is None else out

        def fill(slab: slice) -> None:
            result[:, slab] = single @ signals[:, slab]

        list(self._map(fill, len(weights), signals))
        return result

    def _map(self, job: Callable[[slice], Any], rows: int, signals: Signals) -> Any:
        slabs = [slice(first, first + _WIDTH) for first in range(0, signals.shape[1], _WIDTH)]
        return map_in_threads(job, slabs, self._threads, rows * signals.size)
