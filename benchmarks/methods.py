"""The methods under test: a peer, or Stencil with some settings."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from benchmarks.datasets import Dataset
from benchmarks.peers.base import Budget, Vectors
from stencil_core import Stencil


@dataclass(frozen=True)
class Peer:
    name: str
    embed: Callable[[Dataset, int, Budget], Vectors | None]
    capped: bool = False

    def identity(self, budget: Budget) -> dict[str, Any]:
        return {"peer": self.name, "cap": float(budget.cap) if self.capped else None}


@dataclass(frozen=True)
class Ours:
    options: dict[str, Any] = field(default_factory=dict)

    def model(self, metapaths: list[str], seed: int) -> Stencil:
        return Stencil(metapaths, seed=seed, device="cpu", **self.options)

    def identity(self, budget: Budget) -> dict[str, Any]:
        """Every setting in full, so that two ways to ask for one run match, and a changed preset is run again."""
        return {"config": asdict(self.model([], seed=0).config)}
