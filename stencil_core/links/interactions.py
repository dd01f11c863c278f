"""A batch of sources that is asked about, with their histories: the links that each has so far."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.evaluation.links import Links
from stencil_core.linalg.sparse import (
    Sparse,
    compact,
    entry_rows,
    kept_entries,
    largest_in_rows,
    scaled,
    with_values,
)
from stencil_core.tuning import links as tuned

Rows: TypeAlias = NDArray[np.intp]
Start: TypeAlias = Literal["source", "links", "recent", "latest", "weighted"]
"""Where a signal starts: at the source's own node, or at its links under one of four weightings."""

NO_NODE = -1


@dataclass(frozen=True)
class Queries:
    sources: Rows
    """`NO_NODE` for a basket."""
    links: Links
    """A row for each."""
    source_count: int
    walked: dict[tuple[Any, ...], Sparse] = field(default_factory=dict)
    """The products so far, since many signals begin alike."""

    @classmethod
    def of(cls, links: Links, sources: Rows) -> Self:
        return cls(sources, links.of_sources(sources), links.matrix.shape[0])

    def __len__(self) -> int:
        return len(self.sources)

    def start(self, start: Start) -> Sparse:
        if (start,) not in self.walked:
            self.walked[start,] = self._own_nodes() if start == "source" else self._history(start)
        return self.walked[start,]

    def _own_nodes(self) -> Sparse:
        rows = np.flatnonzero(self.sources != NO_NODE)
        entries = np.ones(len(rows)), (rows, self.sources[rows])
        return compact(sparse.coo_array(entries, shape=(len(self), self.source_count)))

    def _history(self, start: Start) -> Sparse:
        """`[queries, items]`, with rows that sum to 1."""
        links = self.links
        history = links.matrix if start == "weighted" else links.binary
        if start in ("recent", "latest"):
            decay = tuned.RECENT_DECAY if start == "recent" else tuned.LATEST_DECAY
            rows = entry_rows(history)
            youngest = np.full(len(self), np.inf)
            np.minimum.at(youngest, rows, links.ages)
            weights = decay ** (links.ages - youngest[rows])
            history = kept_entries(with_values(history, weights), weights > 1e-3)
        elif links.source_degrees.max(initial=0) > tuned.LONGEST_HISTORY:
            latest_first = scattered(history.indices) - links.ages
            history = largest_in_rows(history, tuned.LONGEST_HISTORY, latest_first)
        totals = np.bincount(entry_rows(history), history.data, len(self))
        return scaled(history, 1 / totals.clip(min=1e-30))


def scattered(rows: NDArray[Any]) -> NDArray[np.float64]:
    """A fixed number from 0 to 1 for each row, to break ties without favouring the top of a table."""
    fractions: NDArray[np.float64] = rows * ((5**0.5 - 1) / 2) % 1
    return fractions


def inverse_power(degrees: NDArray[Any], exponent: float) -> NDArray[np.float32]:
    powers: NDArray[np.float32] = np.maximum(degrees, 1).astype(np.float32) ** -exponent
    return powers
