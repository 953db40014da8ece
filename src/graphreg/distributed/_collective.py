"""MPI's collectives, in the shapes that this package needs. Knows nothing of graphs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from graphreg._checks import position_type

Array = NDArray[Any]

# MPI's counts are C ints.
MAX_PER_RANK = 2**31 - 1


@contextmanager
def raising_everywhere(comm: MPI.Intracomm) -> Iterator[None]:
    """If the body fails on any rank, raise the first such rank's error on all of them.

    The body must not communicate: a rank that has failed would never answer.
    """
    error = None
    try:
        yield
    except Exception as caught:
        error = caught
    first = comm.allreduce(comm.size if error is None else comm.rank, MPI.MIN)
    if first < comm.size:
        # Built-in types only, since an arbitrary exception may not survive pickling.
        kinds = (k for k in (TypeError, ValueError, MemoryError) if isinstance(error, k))
        kind, message = comm.bcast((next(kinds, RuntimeError), str(error)), first)
        raise kind(f"{message} (on rank {first})") from error


def agreed(comm: MPI.Intracomm, name: str, value: Any, *, abstain: bool = False) -> Any:
    """Return the value that all ranks hold, or None if all abstain."""
    votes = comm.allgather([] if abstain else [(comm.rank, value)])
    held = [vote for cast in votes for vote in cast]
    for rank, other in held:
        if other != held[0][1]:
            raise ValueError(
                f"{name} must be the same on every rank; rank {held[0][0]} has {held[0][1]!r} "
                f"and rank {rank} has {other!r}"
            )
    return held[0][1] if held else None


def largest(comm: MPI.Intracomm, values: Array) -> float:
    """The largest magnitude on any rank; infinity if there is a NaN."""
    mine = float(np.abs(values).max(initial=0))
    return float(comm.allreduce(np.inf if np.isnan(mine) else mine, MPI.MAX))


class Route:
    """Takes row i of an array to the rank `destinations[i]`, and answers back the same way."""

    def __init__(self, comm: MPI.Intracomm, destinations: Array) -> None:
        self._comm = comm
        self._outgoing = np.bincount(destinations, minlength=comm.size).astype(np.int64)
        self._incoming = np.empty_like(self._outgoing)
        comm.Alltoall(self._outgoing, self._incoming)
        self.n_arrivals = int(self._incoming.sum())
        check_share(comm, max(self.n_arrivals, len(destinations)))
        self._order = np.argsort(destinations, kind="stable").astype(np.int32)

    def send(self, rows: Array) -> Array:
        """Return the rows sent here, by sender and then in each sender's order."""
        return self._exchange(rows[self._order], self._outgoing, self._incoming)

    def reply(self, rows: Array) -> Array:
        """Take a row for each arrival, and return one for each destination."""
        received = self._exchange(rows, self._incoming, self._outgoing)
        answers = np.empty_like(received)
        answers[self._order] = received
        return answers

    def _exchange(self, rows: Array, outgoing: Array, incoming: Array) -> Array:
        received = np.empty((incoming.sum(), *rows.shape[1:]), rows.dtype)
        row = MPI.BYTE.Create_contiguous(rows.itemsize * int(np.prod(rows.shape[1:]))).Commit()
        self._comm.Alltoallv([np.ascontiguousarray(rows), outgoing, row], [received, incoming, row])
        row.Free()
        return received


def check_share(comm: MPI.Intracomm, entries: int) -> None:
    if (most := comm.allreduce(entries, MPI.MAX)) > MAX_PER_RANK:
        raise ValueError(
            f"one rank would hold {most} entries, and at most {MAX_PER_RANK} fit; use more ranks"
        )


class Layout:
    """Numbers items from 0, so that each rank owns a consecutive range of them."""

    def __init__(self, comm: MPI.Intracomm, n_local: int) -> None:
        self.comm, self.n_local = comm, n_local
        self._ends = np.cumsum(comm.allgather(n_local))
        self.n = int(self._ends[-1])
        self.start = int(self._ends[comm.rank]) - n_local
        self.dtype = position_type(self.n)

    @property
    def owned(self) -> Array:
        return np.arange(self.start, self.start + self.n_local, dtype=self.dtype)

    def owners(self, numbers: Array) -> Array:
        # NumPy sorts narrow integers in linear time.
        narrow = np.min_scalar_type(self.comm.size)
        return np.searchsorted(self._ends, numbers, side="right").astype(narrow)


class Lookup(Route):
    """A route to the owners of some items. `places` has each arrival's index at its owner."""

    def __init__(self, layout: Layout, numbers: Array) -> None:
        super().__init__(layout.comm, layout.owners(numbers))
        self.places = self.send(numbers.astype(layout.dtype, copy=False)) - layout.start

    def fetch(self, owned: Array) -> Array:
        """Return the items' rows of an array that has a row for each item that a rank owns."""
        return self.reply(owned[self.places])
