"""The links along one hop as dated events, in which a pair may come many times."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.evaluation.links import is_within_type
from stencil_core.graph.events import EventTable, fed_edge_types, pair_codes
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.graph.times import Times
from stencil_core.linalg.sparse import Sparse, compact


@dataclass(frozen=True, eq=False)
class Purchases:
    """Sorted by source, item and time. A pair counts once at each time, and one with no time is the oldest."""

    sources: NDArray[Any]
    items: NDArray[Any]
    times: Times
    shape: tuple[int, int]

    @classmethod
    def of(cls, graph: Graph, hop: Hop) -> Self:
        relation = hop.relation
        is_fed = relation.edge_type in fed_edge_types(graph.events)
        parts = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))]
        for table in graph.events if is_fed else [EventTable.of_relation(relation)]:
            for links in table.links:
                if links.edge_type == relation.edge_type:
                    counted = links if links.weights is None else links.where(links.weights > 0)
                    if links.repeats != "sum":  # a return or a later dislike may have undone the link
                        linked_pairs = pair_codes(*relation.edges()[:2])
                        counted = counted.where(np.isin(pair_codes(counted.source, counted.target), linked_pairs))
                    if hop.direction != "backward":
                        parts.append((counted.source, counted.target, table.times_of(counted)))
                    if hop.direction != "forward":
                        parts.append((counted.target, counted.source, table.times_of(counted)))
        sources, items, times = (np.concatenate(column) for column in zip(*parts, strict=True))
        is_dated = ~np.isnan(times)
        times = np.where(is_dated, times, times[is_dated].min() if is_dated.any() else 0)

        pairs = pair_codes(sources, items)
        order = np.lexsort((times, pairs))
        is_kept = np.ones(len(order), dtype=bool)
        is_kept[1:] = (np.diff(pairs[order]) != 0) | (np.diff(times[order]) != 0)
        if is_within_type(hop):
            is_kept &= (sources != items)[order]
        order = order[is_kept]
        return cls(sources[order], items[order], times[order], hop.matrix().shape)

    def __len__(self) -> int:
        return len(self.times)

    def where(self, is_kept: NDArray[np.bool_]) -> Self:
        return type(self)(self.sources[is_kept], self.items[is_kept], self.times[is_kept], self.shape)

    def between(self, start: float, end: float) -> Self:
        """After `start`, and up to `end`."""
        return self.where((self.times > start) & (self.times <= end))

    @cached_property
    def is_first(self) -> NDArray[np.bool_]:
        """For each, whether it is its pair's first."""
        is_first = np.ones(len(self), dtype=bool)
        is_first[1:] = (np.diff(self.sources) != 0) | (np.diff(self.items) != 0)
        return is_first

    @cached_property
    def firsts(self) -> NDArray[np.intp]:
        """Where each pair starts. The pairs are in the order of `matrix`'s entries."""
        return np.flatnonzero(self.is_first)

    def by_pair(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """The sum of each pair's."""
        return np.add.reduceat(values.astype(np.float64), self.firsts) if len(self) else np.empty(0)

    def matrix(self, weights: NDArray[Any] | None = None) -> Sparse:
        """`[sources, items]`: the sum of each pair's weights, or else how often it came."""
        sums = self.by_pair(np.ones(len(self)) if weights is None else weights)
        starts = np.searchsorted(self.sources[self.firsts], np.arange(self.shape[0] + 1))
        return compact(sparse.csr_array((sums, self.items[self.firsts], starts), shape=self.shape))
