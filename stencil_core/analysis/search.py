"""Search among unit vectors by their cosine, which is their inner product."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.linalg.blocks import row_blocks

Vectors: TypeAlias = NDArray[np.float32]
Rows: TypeAlias = NDArray[np.intp]

_SCORES_AT_ONCE = 2**24
_STRIDE = 64


class Match(NamedTuple):
    position: int
    """The node's row among those of its type."""
    score: float


class Index(Protocol):
    """The vectors of one node type, wherever they are kept. It may have a filter, such as a label, of its own."""

    def nearest(self, queries: Vectors, k: int) -> list[list[Match]]:
        """For each of the `[q, d]` queries, the `k` closest that pass the filter, best first."""

    def passing(self, rows: Rows) -> Rows:
        """Those of `rows` that pass the filter."""

    def read(self, rows: Rows) -> Vectors: ...


@dataclass(frozen=True)
class ExactIndex:
    """Vectors in memory, all of which are scored for every query."""

    vectors: Vectors
    allowed: Rows | None = None

    def nearest(self, queries: Vectors, k: int) -> list[list[Match]]:
        matches = []
        for block in row_blocks(len(queries), _SCORES_AT_ONCE // len(self.vectors)):
            for scores in queries[block] @ self.vectors.T:
                best = top_k(scores, k) if self.allowed is None else self.allowed[top_k(scores[self.allowed], k)]
                matches.append(list(map(Match, best.tolist(), scores[best].tolist())))
        return matches

    def passing(self, rows: Rows) -> Rows:
        return rows if self.allowed is None else np.intersect1d(rows, self.allowed)

    def read(self, rows: Rows) -> Vectors:
        return self.vectors[rows]


def blank_value(dimensions: int) -> float:
    """Every entry of the one vector that stands for a node of which nothing is known."""
    return float(dimensions**-0.5)


def are_blank(vectors: Vectors) -> NDArray[np.bool_]:
    return np.asarray((np.abs(vectors - blank_value(vectors.shape[1])) < 1e-6).all(axis=1))


def top_k(scores: NDArray[np.floating[Any]], k: int) -> Rows:
    """The indices of the `k` highest scores, in order; the earlier wins a tie."""
    # The kth highest of any subset is a floor that few scores pass, and costs far less to find than that of all.
    subset = scores[::_STRIDE] if len(scores) > k * _STRIDE**2 // 8 else scores
    if k < len(scores):
        floor = np.partition(subset, -k)[-k]
        passing = np.flatnonzero(scores >= floor)
    else:
        passing = np.arange(len(scores))
    return passing[np.argsort(-scores[passing], kind="stable")[:k]]
