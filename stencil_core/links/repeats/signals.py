"""The kinds of signal that only a shop has. `shop` fills them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.graph.events import pair_codes
from stencil_core.linalg.sparse import (
    Sparse,
    values_at,
)
from stencil_core.links.interactions import NO_NODE, Queries, Rows, Start
from stencil_core.links.signals import ItemValues, Signal, Values, WalkStep, walked

HABIT = "buy_again"


@dataclass(frozen=True, kw_only=True)
class Habit(Signal):
    """How often and how lately the source has bought the item, against its usual gap and the source's own pace.

    The first columns are the count, the time since the latest and the mean gap. Times are in horizons.
    """

    pairs: NDArray[np.int64]
    of_pairs: Values
    """A row for each pair; then one for an item of a basket, and one for an item that was never bought."""
    of_sources: Values
    """A row for each source, and then one for a basket."""
    is_relative: bool = False

    def values(self, queries: Queries, items: Rows) -> Values:
        asked = pair_codes(np.broadcast_to(queries.sources[:, None], items.shape), items)
        rows = np.searchsorted(self.pairs, asked)
        rows[np.append(self.pairs, -1)[rows] != asked] = -1
        is_basket = queries.sources == NO_NODE
        if is_basket.any():
            rows[is_basket] = np.where(values_at(queries.links.binary, items)[is_basket] > 0, -2, -1)
        of_sources = np.column_stack([self.of_sources[queries.sources], queries.links.source_degrees])
        of_sources = np.broadcast_to(of_sources[:, None], (*items.shape, of_sources.shape[1]))
        return np.concatenate([self.of_pairs[rows], of_sources], axis=2, dtype=np.float32)


@dataclass(frozen=True, kw_only=True)
class Demand(ItemValues):
    """It also proposes the items that sell best lately."""

    best_sellers: Sparse
    """One row."""

    def proposals(self, queries: Queries) -> Sparse:
        return self.best_sellers[np.zeros(len(queries), dtype=np.intp)]


@dataclass(frozen=True, kw_only=True)
class TasteRegression(Signal):
    """A kernel ridge regression of who has bought each item lately, on how alike the sources' tastes are.

    It is EASE (Steck, 2019) in its dual form. It takes the most active sources and the best sellers, to bound its cost.
    """

    to_sources: WalkStep
    """From a history to its likeness with each of those sources."""
    inverse_kernel: Values
    purchases: Sparse
    """`[best sellers, those sources]`"""
    best_sellers: Rows
    item_count: int
    start: Start = "weighted"

    def values(self, queries: Queries, items: Rows) -> Values:
        return values_at(self.proposals(queries), items)[..., None]

    def proposals(self, queries: Queries) -> Sparse:
        key = (self.name, self.to_sources)
        if key not in queries.walked:
            weights = walked(queries, self.start, (self.to_sources,)) @ self.inverse_kernel
            scores = (self.purchases @ weights.T).T.clip(min=0)
            starts = np.arange(len(queries) + 1) * scores.shape[1]
            entries = scores.ravel(), np.tile(self.best_sellers, len(queries)), starts
            queries.walked[key] = sparse.csr_array(entries, shape=(len(queries), self.item_count))
        return queries.walked[key]
