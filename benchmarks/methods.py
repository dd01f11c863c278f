"""The methods under test: a peer, or Stencil with some settings."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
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
    recipe: dict[str, Any] = field(default_factory=dict)
    """Fields of the model's recipe to override."""
    stretch: int = 1
    """How many times as many steps to take as the same run would by itself."""

    def model(self, metapaths: list[str], seed: int) -> Stencil:
        model = Stencil(metapaths, seed=seed, device="cpu", **self.options)
        model.recipe = replace(model.recipe, **self.recipe)
        return model

    def identity(self, budget: Budget) -> dict[str, Any]:
        """Every setting in full, so that two ways to ask for one run match, and a changed preset is run again."""
        model = self.model([], seed=0)
        return {"config": asdict(model.config), "recipe": asdict(model.recipe), "stretch": self.stretch}
