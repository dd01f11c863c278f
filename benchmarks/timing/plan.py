"""What the command line asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from benchmarks.datasets import Dataset

Loader: TypeAlias = Callable[[], Dataset]
"""Sent to a child process in place of the graph itself, so it must pickle."""


@dataclass(frozen=True)
class Plan:
    graphs: Mapping[str, Loader]
    """The public graphs."""
    sizes: Sequence[int]
    """Of the generated graphs, in target nodes, smallest first."""
    nodes: int
    """The size of the one large graph."""
    threads: int
    device: str = "cpu"
    database_url: str | None = None
    earlier: Path | None = None
    """A checkout of an earlier commit, as a peer."""
    tenfold: bool = False
    data: Path = Path()
    """The folder of the public data."""
    products: int = 1000
    """In the smaller of the generated shops."""

    def among(self, *names: str) -> dict[str, Loader]:
        return {name: self.graphs[name] for name in names if name in self.graphs}
