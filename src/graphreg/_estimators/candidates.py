"""What the ways of trying models share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]
Report = Callable[[float], object]  # is told the fraction done


@dataclass(frozen=True)
class Candidate:
    """One linear smoother of the centred labels."""

    graph: int  # a position among the neighbourhoods
    power: int
    modes: int  # how many eigenvectors count as equally smooth; 0 for a plain power
    noise: float
    log_prior: float

    @staticmethod
    def harmonic(graph: int) -> Candidate:
        return Candidate(graph, 1, 0, 1e-6, 0.0)


@dataclass(frozen=True)
class Trial:
    """How m candidates did on k labels of c columns. Class scores are scaled to a size of 1."""

    held_out: Table  # (m, k, c): each label as predicted without it
    evidence: Table  # (m, c): the log marginal likelihood, or NaN
    blend: Callable[[Table], Table]  # from weights (m, c) to predictions (n, c)
    rejects_some: bool = False  # Their held-out errors are vast, and they must get no weight.

    @staticmethod
    def joined(trials: list[Trial]) -> Trial:
        if len(trials) == 1:
            return trials[0]
        ends = np.cumsum([len(trial.evidence) for trial in trials])

        def blend(weights: Table) -> Table:
            pairs = zip(trials, np.split(weights, ends[:-1]), strict=True)
            return np.asarray(sum(trial.blend(own) for trial, own in pairs if own.any()))

        held_out, evidence = [t.held_out for t in trials], [t.evidence for t in trials]
        rejects_some = any(trial.rejects_some for trial in trials)
        return Trial(np.concatenate(held_out), np.concatenate(evidence), blend, rejects_some)
