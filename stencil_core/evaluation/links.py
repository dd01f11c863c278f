"""The links along one hop, as a matrix `R` of sources by items."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.graph.relations import times_in
from stencil_core.graph.times import Times
from stencil_core.linalg.sparse import (
    Sparse,
    column_lengths,
    compact,
    entry_keys,
    entry_rows,
    kept_entries,
    row_lengths,
    with_values,
)


@dataclass(frozen=True)
class Links:
    matrix: Sparse
    """The weights, with sorted indices."""
    times: Times | None = None
    """One for each entry of the matrix."""

    @classmethod
    def of(cls, hop: Hop) -> Self:
        """The hop's edges, but for those from a node to itself."""
        matrix = hop.matrix()
        matrix.sort_indices()
        weights = np.log1p(matrix.data).clip(min=1e-12)  # through the log, since a weight may lie beyond 32 bits
        links = cls(compact(with_values(matrix, weights)), _times_along(hop))
        return links.where(entry_rows(matrix) != matrix.indices) if is_within_type(hop) else links

    @classmethod
    def of_baskets(cls, baskets: Sequence[Sequence[int]], item_count: int) -> Self:
        """A row for each basket, which lists the rows of its items."""
        distinct = [sorted(set(basket)) for basket in baskets]
        indices = np.array([item for basket in distinct for item in basket], dtype=int)
        indptr = np.cumsum([0, *map(len, distinct)])
        matrix = sparse.csr_array((np.ones(len(indices)), indices, indptr), shape=(len(baskets), item_count))
        return cls(compact(matrix))

    def where(self, is_kept: NDArray[np.bool_]) -> Self:
        return type(self)(kept_entries(self.matrix, is_kept), None if self.times is None else self.times[is_kept])

    def of_sources(self, rows: NDArray[np.intp]) -> Self:
        matrix = self.matrix[rows]
        if self.times is None:
            return type(self)(matrix)
        shifts = np.repeat(self.matrix.indptr[rows] - matrix.indptr[:-1], row_lengths(matrix))
        return type(self)(matrix, self.times[np.arange(matrix.nnz) + shifts])

    def are_among(self, others: "Links") -> NDArray[np.bool_]:
        """For each link, whether the others have it too."""
        return are_in(entry_keys(self.matrix), entry_keys(others.matrix))

    @cached_property
    def binary(self) -> Sparse:
        """`R`"""
        return with_values(self.matrix, np.ones(self.matrix.nnz, dtype=np.float32))

    @cached_property
    def source_degrees(self) -> NDArray[Any]:
        return row_lengths(self.matrix)

    @cached_property
    def item_degrees(self) -> NDArray[np.intp]:
        return column_lengths(self.matrix)

    @cached_property
    def known_times(self) -> Times:
        """A link with no time counts as older than all that have one."""
        return np.zeros(self.matrix.nnz) if self.times is None else np.nan_to_num(self.times, nan=-np.inf)

    @cached_property
    def ages(self) -> NDArray[np.float64]:
        """For each link, how many of its source's are later. Those of one time share the mean of their ranks."""
        rows = entry_rows(self.matrix)
        latest_first = np.lexsort((-self.known_times, rows))
        times = self.known_times[latest_first]
        starts_tie = np.ones(len(rows), dtype=bool)
        starts_tie[1:] = (rows[1:] != rows[:-1]) | (times[1:] != times[:-1])
        tie_starts = np.flatnonzero(starts_tie)
        tie_sizes = np.diff(tie_starts, append=len(rows))
        ages = np.empty(len(rows))
        ages[latest_first] = np.repeat(tie_starts + (tie_sizes - 1) / 2, tie_sizes) - self.matrix.indptr[rows]
        return ages


def is_within_type(hop: Hop) -> bool:
    return hop.relation.source_type == hop.relation.target_type


def same_hop_in(graph: Graph, hop: Hop) -> Hop:
    """The hop of another graph, where one of the two is a part of the other."""
    relation = next(relation for relation in graph.relations if relation.edge_type == hop.relation.edge_type)
    return Hop(relation, hop.direction)


def are_in(keys: NDArray[np.int64], rising_keys: NDArray[np.int64]) -> NDArray[np.bool_]:
    """As `np.isin`, without sorting again."""
    if not len(rising_keys):
        return np.zeros(len(keys), dtype=bool)
    nearest = np.searchsorted(rising_keys, keys).clip(max=len(rising_keys) - 1)
    return np.asarray(rising_keys[nearest] == keys)


def _times_along(hop: Hop) -> Times | None:
    times = hop.relation.times
    if times is None or np.isnan(times).all():
        return None
    if hop.direction == "forward":
        return times
    edges = hop.relation.edges()
    ways = [edges, edges.reverse] if hop.direction == "both" else [edges.reverse]
    return times_in(hop.matrix(), ways)
