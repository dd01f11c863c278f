"""Finds the edges that say again what the links along a hop say, where no event records that they belong together.

A graph that was read from tables knows which edges came from one row. One from JSON or from an earlier release does
not, and no graph knows that two tables say the same. Both show in the edges themselves.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.evaluation.links import Links, are_in, is_within_type
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, all_hops, undirected_hops
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import Sparse, compact, entry_keys, entry_rows, product_work, row_lengths
from stencil_core.tuning import links as tuned

_LOOKUPS_AT_ONCE = 2**22


class Edges(NamedTuple):
    """Some edges along a hop, by the rows of their ends."""

    hop: Hop
    starts: NDArray[Any]
    ends: NDArray[Any]


@dataclass(frozen=True)
class Copy:
    """A path of one or two hops that joins hardly any pair but the links: an inverse, or `user-order-item`."""

    hops: tuple[Hop, ...]
    recall: float
    """The share of the links that it joins."""

    def edges_telling_of(self, hidden: Sparse) -> Edges:
        """The last edge of each path between the ends of a hidden link."""
        sources = entry_rows(hidden)
        items = hidden.indices
        last = self.hops[-1]
        if len(self.hops) == 1:
            return Edges(last, sources, items)
        pairs, middles = _common_columns(self.hops[0].matrix(), sources, last.reverse.matrix(), items)
        return Edges(last, middles, items[pairs])


@dataclass(frozen=True)
class DerivedHop:
    """A hop from one end of the links to a third party, nearly every edge of which has a link behind it.

    A customer has an edge to a seller only for having bought one of the seller's products. So an edge with no known
    link behind it tells of a hidden one.
    """

    hop: Hop
    to_far_end: Sparse
    """From the third parties to the other end of the links."""
    starts_at_items: bool

    def edges_telling_of(self, hidden: Sparse, known: Sparse) -> Edges:
        """Those with a hidden link behind them, and no known one."""
        if self.starts_at_items:
            hidden = compact(hidden.T)
            known = compact(known.T)
        losers = np.flatnonzero(row_lengths(hidden))
        of_losers = self.hop.matrix()[losers]
        starts = losers[entry_rows(of_losers)]
        ends = of_losers.indices
        is_telling = _do_meet(hidden, starts, self.to_far_end, ends) & ~_do_meet(known, starts, self.to_far_end, ends)
        return Edges(self.hop, starts[is_telling], ends[is_telling])


@dataclass(frozen=True)
class Restatements:
    copies: list[Copy]
    derived_hops: list[DerivedHop]

    def edges_telling_of(self, hidden: Sparse, known: Sparse) -> list[Edges]:
        """What must be hidden along with some links. Both matrices are of sources by items."""
        of_copies = [copy.edges_telling_of(hidden) for copy in self.copies]
        return of_copies + [derived.edges_telling_of(hidden, known) for derived in self.derived_hops]

    def is_doubly_derived(self, path: tuple[Hop, ...]) -> bool:
        """Whether both hops of a path from source to item come from the links, as with a seller for each purchase.

        Which of their edges came from one row can then only be guessed, so some of a hidden row's may be left.
        """
        derived = [one.hop for one in self.derived_hops]
        return len(path) == 2 and path[0] in derived and path[1].reverse in derived


def find_restatements(graph: Graph, hop: Hop, links: Links) -> Restatements:
    """Of the `links` along the hop, judged on samples."""
    if not links.matrix.nnz:
        return Restatements([], [])
    paths = list(islice(_paths_through_third_parties(graph, hop), tuned.MOST_CHECKED_PATHS))
    short_paths = [*_parallel_hops(graph, hop), *(path for path in paths if len(path) == 2)]
    copies = [_as_copy(path, links) for path in short_paths]
    derived_hops = []
    for path in paths:
        way_back = tuple(step.reverse for step in reversed(path))
        derived_hops.append(_as_derived_hop(graph, hop, path, links, starts_at_items=False))
        if hop.direction != "both":  # or the way back is among the paths itself
            derived_hops.append(_as_derived_hop(graph, hop, way_back, links, starts_at_items=True))
    return Restatements([one for one in copies if one], [one for one in derived_hops if one])


def _parallel_hops(graph: Graph, hop: Hop) -> Iterator[tuple[Hop]]:
    """The other hops between the same two types. A directed hop's own reverse is one of them."""
    for other in all_hops(graph):
        is_alike = other.step[:2] == hop.step[:2] and (other.direction == "both") == (hop.direction == "both")
        if is_alike and other != hop and other.relation.matrix.nnz:
            yield (other,)


def _paths_through_third_parties(graph: Graph, hop: Hop) -> Iterator[tuple[Hop, ...]]:
    """From the sources to the items in two hops, and then in three, through nodes of other types."""
    source_type, item_type = hop.step[:2]
    hops = [one for one in undirected_hops(graph) if one.relation.matrix.nnz and not is_within_type(one)]
    outward = [one for one in hops if one.step.target_type not in (source_type, item_type)]
    inward = [one for one in hops if one.step.target_type == item_type and one.step.source_type != source_type]

    def extended(paths: list[tuple[Hop, ...]], choices: list[Hop]) -> list[tuple[Hop, ...]]:
        return [(*path, one) for path in paths for one in choices if one.step.source_type == path[-1].step.target_type]

    firsts: list[tuple[Hop, ...]] = [(one,) for one in outward if one.step.source_type == source_type]
    yield from extended(firsts, inward)
    yield from extended(extended(firsts, outward), inward)


def _as_copy(path: tuple[Hop, ...], links: Links) -> Copy | None:
    linked = np.flatnonzero(links.source_degrees)
    sources = linked[sample_rows(len(linked), tuned.COPY_SAMPLE)]
    own = links.binary[sources]
    reached = compact(path[0].matrix()[sources])
    for hop in path[1:]:
        if product_work(reached, hop.matrix()).sum() > tuned.COPY_SAMPLE * own.nnz:
            return None  # it fans out far beyond the links
        reached = reached @ compact(hop.matrix())
    reached_count = reached.nnz
    if path[0].step.source_type == path[-1].step.target_type:  # a path back to the source itself is no pair
        reached_count -= np.count_nonzero(reached.indices == sources[entry_rows(reached)])
    shared_count = own.multiply(reached).nnz
    recall = shared_count / own.nnz
    is_more_than_luck = shared_count >= tuned.FEWEST_HELD_OUT or recall >= tuned.COPY_RECALL
    if is_more_than_luck and shared_count >= tuned.COPY_PRECISION * reached_count:
        return Copy(path, recall)
    return None


def _as_derived_hop(
    graph: Graph, linking: Hop, path: tuple[Hop, ...], links: Links, *, starts_at_items: bool
) -> DerivedHop | None:
    """The path's first hop, if it is one."""
    hop = path[0]
    matrix = hop.matrix()
    # With one third party for each node, such as a product's seller, the hop describes the node and not its links.
    if row_lengths(matrix).max() == 1 or _share_events(graph, hop, linking):
        return None
    to_far_end = path[1].matrix()
    if len(path) == 3:
        last = path[2].matrix()
        if product_work(to_far_end, last).sum() > tuned.LARGEST_PRODUCT * (to_far_end.nnz + last.nnz):
            return None
        to_far_end = to_far_end @ last

    from_starts = compact(links.binary.T) if starts_at_items else links.binary
    rng = np.random.default_rng(0)
    entries = rng.integers(matrix.nnz, size=tuned.DERIVED_SAMPLE)
    starts = np.searchsorted(matrix.indptr, entries, side="right") - 1
    ends = matrix.indices[entries]
    unexplained = 1 - _do_meet(from_starts, starts, to_far_end, ends).mean()
    unexplained_by_chance = 1 - _do_meet(from_starts, rng.permutation(starts), to_far_end, ends).mean()
    if unexplained_by_chance < tuned.LEAST_UNEXPLAINED_BY_CHANCE:
        return None
    if unexplained > tuned.MOST_UNEXPLAINED * unexplained_by_chance:
        return None
    return DerivedHop(hop, to_far_end, starts_at_items)


def _share_events(graph: Graph, first: Hop, second: Hop) -> bool:
    """Whether every table that gives the first's edges gives the second's too, so that they are hidden together."""
    fed = [{links.edge_type for links in table.links} for table in graph.events]
    feeding_first = [edge_types for edge_types in fed if first.relation.edge_type in edge_types]
    return bool(feeding_first) and all(second.relation.edge_type in edge_types for edge_types in feeding_first)


def _do_meet(left: Sparse, left_rows: NDArray[Any], right: Sparse, right_rows: NDArray[Any]) -> NDArray[np.bool_]:
    """For each pair of rows, whether they have a column in common."""
    pairs, _ = _common_columns(left, left_rows, right, right_rows)
    return np.bincount(pairs, minlength=len(left_rows)) > 0


def _common_columns(
    left: Sparse, left_rows: NDArray[Any], right: Sparse, right_rows: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each column that a pair of rows has in common: the pair's index, and the column.

    The shorter row of a pair is looked up in the longer, so that a hub costs little.
    """
    is_left_shorter = row_lengths(left)[left_rows] <= row_lengths(right)[right_rows]
    ways = [
        (np.flatnonzero(is_left_shorter), left, left_rows, right, right_rows),
        (np.flatnonzero(~is_left_shorter), right, right_rows, left, left_rows),
    ]
    found_pairs = []
    found_columns = []
    for pairs, shorter, shorter_rows, longer, longer_rows in ways:
        keys = np.sort(entry_keys(longer), kind="stable")
        lookups = row_lengths(shorter)[shorter_rows[pairs]].sum()
        for some_pairs in np.array_split(pairs, 1 + lookups // _LOOKUPS_AT_ONCE):
            listed = shorter[shorter_rows[some_pairs]]
            pair_of_entry = some_pairs[entry_rows(listed)]
            wanted_keys = longer_rows[pair_of_entry].astype(np.int64) * longer.shape[1] + listed.indices
            is_common = are_in(wanted_keys, keys)
            found_pairs.append(pair_of_entry[is_common])
            found_columns.append(listed.indices[is_common])
    return np.concatenate(found_pairs), np.concatenate(found_columns).astype(np.intp)
