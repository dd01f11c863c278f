"""A signal scores items for a batch of sources. None ever holds a matrix of all sources by all items."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.metapaths import Hop
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sparse import (
    Sparse,
    entry_rows,
    largest_in_rows,
    product_by_columns,
    row_of,
    suits_product_by_columns,
    values_at,
    with_values,
)
from stencil_core.links.interactions import Queries, Rows, Start
from stencil_core.tuning import links as tuned

Values: TypeAlias = NDArray[np.float32]

_GATHERED_AT_ONCE = 512  # vectors, so that they are still in the cache when they are multiplied


@dataclass(frozen=True, kw_only=True)
class Signal(ABC):
    name: str
    """Signals of one name are reported together."""
    relations: tuple[str, ...]
    """The relations, or the features, that it is credited to."""
    start: Start = "links"
    hops: tuple[Hop, ...] = ()
    """From its start to the item: where a reason for it is looked for."""
    width: int = 1
    is_relative: bool = True
    """Whether its values mean something only against those of the source's other candidates."""
    shows_scale: bool = False
    """Whether the ranker also sees how large those are, which tells how sure the signal is."""

    @abstractmethod
    def values(self, queries: Queries, items: Rows) -> Values:
        """From `[queries, items]` to `[queries, items, width]`."""

    def proposals(self, queries: Queries) -> "Sparse | None":
        """Scores by which it puts items forward as candidates, if it does."""
        return None


@dataclass(frozen=True, eq=False)
class WalkStep:
    """`x ← top(x)^power M`: only the `keep` largest entries of a row go on, which bounds the work."""

    matrix: Sparse
    keep: int | None = None
    power: float = 1

    @cached_property
    def is_broad(self) -> bool:
        """Whether a walk reaches so much of a small matrix that it is quicker to read all of it.

        The batch plays no part in this, since the two ways break ties differently.
        """
        return suits_product_by_columns(self.matrix) and (self.keep or 0) >= tuned.BROAD_SHARE * self.matrix.shape[0]


@dataclass(frozen=True, kw_only=True)
class Walk(Signal):
    """`x M₁ M₂ ⋯ M_k`: the weighted paths from the start `x` to each item."""

    steps: tuple[WalkStep, ...]

    def values(self, queries: Queries, items: Rows) -> Values:
        return values_at(self.proposals(queries), items)[..., None]

    def proposals(self, queries: Queries) -> Sparse:
        return walked(queries, self.start, self.steps)


@dataclass(frozen=True, kw_only=True)
class SharedAttributes(Signal):
    """`x A Aᵀ`: the mean cosine between an item's attributes and those of the source's items.

    It is taken for the candidates alone, so an attribute that half the catalogue has costs no more than another.
    """

    attributes: WalkStep
    best_items: WalkStep
    """`Aᵀ`, cut to each attribute's best items."""

    def values(self, queries: Queries, items: Rows) -> Values:
        profiles = walked(queries, self.start, (self.attributes,))
        of_items = self.attributes.matrix[items.ravel()]
        # For each attribute of each candidate, its weight in the source's profile, which is made dense in turn.
        weights = np.empty(of_items.nnz, dtype=np.float32)
        profile = np.zeros(profiles.shape[1], dtype=np.float32)
        bounds = of_items.indptr[np.arange(len(queries) + 1) * items.shape[1]]
        for row in range(len(queries)):
            columns, values = row_of(profiles, row)
            span = slice(bounds[row], bounds[row + 1])
            profile[columns] = values
            weights[span] = profile[of_items.indices[span]]
            profile[columns] = 0
        sums = np.bincount(entry_rows(of_items), weights * of_items.data, items.size)
        return sums.astype(np.float32).reshape(*items.shape, 1)

    def proposals(self, queries: Queries) -> Sparse:
        return walked(queries, self.start, (self.attributes, self.best_items))

    def of_all_items(self, queries: Queries, row: int) -> Values:
        profile = np.zeros(self.attributes.matrix.shape[1], dtype=np.float32)
        columns, values = row_of(walked(queries, self.start, (self.attributes,)), row)
        profile[columns] = values
        cosines: Values = self.attributes.matrix @ profile
        return cosines


@dataclass(frozen=True, kw_only=True)
class LowRank(Signal):
    """`x diag(inner) V diag(f) Vᵀ diag(outer)` for each column `f` of `filters`, where `V` is `[items, rank]`."""

    vectors: Values
    filters: Values
    inner: Values
    outer: Values

    def values(self, queries: Queries, items: Rows) -> Values:
        start = queries.start(self.start)
        profiles = with_values(start, start.data * self.inner[start.indices]) @ self.vectors
        filtered = profiles[..., None] * self.filters
        scores = np.empty((*items.shape, self.width), dtype=np.float32)
        for rows in row_blocks(len(items), _GATHERED_AT_ONCE // items.shape[1]):
            scores[rows] = self.vectors.take(items[rows], axis=0) @ filtered[rows]
        scores *= self.outer[items][..., None]
        return scores


@dataclass(frozen=True, kw_only=True)
class ItemValues(Signal):
    """What is known of an item whoever asks, such as its popularity."""

    table: Values
    """`[items, width]`"""
    is_relative: bool = False

    def values(self, queries: Queries, items: Rows) -> Values:
        return self.table[items]


@dataclass(frozen=True, kw_only=True)
class Activity(Signal):
    """`ln(1 + the source's links)`, and whether it has none. It tells the ranker which other signals to trust."""

    width: int = 2
    is_relative: bool = False

    def values(self, queries: Queries, items: Rows) -> Values:
        degrees: Any = np.minimum(queries.links.source_degrees, tuned.LONGEST_HISTORY)
        by_source = np.column_stack([np.log1p(degrees) / 2, degrees == 0]).astype(np.float32)
        return np.broadcast_to(by_source[:, None], (*items.shape, self.width))


def walked(queries: Queries, start: Start, steps: tuple[WalkStep, ...]) -> Sparse:
    """Where the steps lead from a start. The queries remember it, and every walk on the way."""
    if not steps:
        return queries.start(start)
    key = (start, *steps)
    if key not in queries.walked:
        reached = walked(queries, start, steps[:-1])
        last = steps[-1]
        if last.keep:
            reached = largest_in_rows(reached, last.keep)
        if last.power != 1:
            reached = with_values(reached, reached.data**last.power)
        queries.walked[key] = product_by_columns(reached, last.matrix) if last.is_broad else reached @ last.matrix
    return queries.walked[key]
