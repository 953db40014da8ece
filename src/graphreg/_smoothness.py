"""The smoothness matrices S in the penalty f'Sf."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Laplacian:
    """S = L = D - W, the graph Laplacian."""
