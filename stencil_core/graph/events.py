"""Events: the rows that a graph was read from, each with the nodes that it joins, its time and its other columns.

Relations are derived from them. One that no table feeds stands for one event for each of its edges, which costs
nothing more than the relation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.attributes import Attribute, Attributes
from stencil_core.graph.relations import EdgeType, Relation
from stencil_core.graph.times import Times

NO_KEY = 0
"""The key of an event that stands for all the rows of a pair, as an edge of an earlier release does."""
DAMPINGS = ("log1p",)
REPEATS = ("sum", "net", "latest")
"""How a pair's weights become one. With `net` and `latest` they may be negative, and may leave the pair no edge."""


@dataclass(frozen=True, eq=False)
class EventLinks:
    """The edges that a table's events give in one relation, with repeats. An event may give several, or none."""

    edge_type: EdgeType
    events: NDArray[Any]
    """Each edge's row in the table."""
    source: NDArray[Any]
    target: NDArray[Any]
    weights: NDArray[np.float64] | None = None
    """As they were given. None where a pair counts once, however often it occurs."""
    damp: str | None = None
    """What is applied to a pair's summed weights."""
    is_mirror: bool = False
    """Whether these edges only repeat others from the far end, so that a pair has the larger weight and not the sum."""
    repeats: str = "sum"
    """One of `REPEATS`."""

    def __len__(self) -> int:
        return len(self.events)

    @property
    def merge_rule(self) -> tuple[str, str | None]:
        return self.repeats, self.damp

    def where(self, is_kept: NDArray[np.bool_]) -> Self:
        if is_kept.all():
            return self
        weights = None if self.weights is None else self.weights[is_kept]
        return replace(
            self, events=self.events[is_kept], source=self.source[is_kept], target=self.target[is_kept], weights=weights
        )

    def along(self, relation: Relation, *, is_reversed: bool) -> Self:
        """Under the relation's own name, and in its direction."""
        if is_reversed:
            return replace(self, edge_type=relation.edge_type, source=self.target, target=self.source)
        return replace(self, edge_type=relation.edge_type)

    def is_like(self, other: "EventLinks") -> bool:
        """Whether the weights of both are summed and damped together."""
        are_weighted_alike = (self.weights is None) == (other.weights is None)
        are_merged_alike = self.merge_rule == other.merge_rule and self.is_mirror == other.is_mirror
        return self.edge_type == other.edge_type and are_weighted_alike and are_merged_alike


@dataclass(frozen=True, eq=False)
class EventTable:
    """Entry `i` of `times`, of `keys` and of each column describes event `i`."""

    name: str
    count: int
    links: list[EventLinks]
    times: Times | None = None
    keys: NDArray[np.uint64] | None = None
    """By which an update knows an event. Without them, it is known by its two nodes and its time."""
    columns: Attributes = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"EventTable({self.name!r}, {self.count} events)"

    @classmethod
    def of_relation(cls, relation: Relation) -> Self:
        """One event for each edge."""
        edges = relation.edges()
        weights = edges.weights if relation.has_weights else None
        links = EventLinks(relation.edge_type, np.arange(len(edges.source)), edges.source, edges.target, weights)
        return cls(str(relation.edge_type), len(links), [links], relation.times)

    def times_of(self, links: EventLinks) -> Times:
        """Each edge's time, or NaN."""
        return np.full(len(links), np.nan) if self.times is None else self.times[links.events]

    def where(self, is_kept: NDArray[np.bool_]) -> Self:
        """Only some of the events, with all their edges."""
        if is_kept.all():
            return self
        kept = np.flatnonzero(is_kept)
        new_rows = np.cumsum(is_kept) - 1
        kept_links = [links.where(is_kept[links.events]) for links in self.links]
        return replace(
            self,
            count=len(kept),
            links=[replace(links, events=new_rows[links.events]) for links in kept_links],
            times=None if self.times is None else self.times[kept],
            keys=None if self.keys is None else self.keys[kept],
            columns={name: column.take(kept) for name, column in self.columns.items()},
        )

    def with_links_where(self, are_kept: Sequence[NDArray[np.bool_]]) -> Self:
        """Only some edges of each of `links`. An event that loses its last edge goes with it."""
        if all(is_kept.all() for is_kept in are_kept):
            return self
        kept_links = [links.where(is_kept) for links, is_kept in zip(self.links, are_kept, strict=True)]
        has_edges = np.zeros(self.count, dtype=bool)
        for links in kept_links:
            has_edges[links.events] = True
        return replace(self, links=kept_links).where(has_edges)

    def renumbered(self, new_rows: Mapping[str, NDArray[Any]]) -> Self:
        """For a graph whose nodes of some types have these rows. An edge of a node whose row is -1 is left out."""
        moved = []
        for links in self.links:
            source_rows = new_rows.get(links.edge_type.source_type)
            target_rows = new_rows.get(links.edge_type.target_type)
            source = links.source if source_rows is None else source_rows[links.source]
            target = links.target if target_rows is None else target_rows[links.target]
            moved.append(replace(links, source=source, target=target))
        are_kept = [(links.source >= 0) & (links.target >= 0) for links in moved]
        return replace(self, links=moved).with_links_where(are_kept)

    def without_values(self, is_cleared: NDArray[np.bool_]) -> Self:
        """With empty cells in every column of some events."""
        if not is_cleared.any():
            return self
        rows = np.where(is_cleared, self.count, np.arange(self.count))
        columns = {name: Attribute.joined(name, [column, 1]).take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns)

    def followed_by(self, later: "EventTable") -> Self:
        """With more rows of the same table. What only one of the two has is left empty in the other."""
        joined_links = list(self.links)
        unmatched = list(range(len(joined_links)))
        for links in later.links:
            shifted = replace(links, events=links.events.astype(np.int64) + self.count)
            number = next((number for number in unmatched if joined_links[number].is_like(links)), None)
            if number is None:
                joined_links.append(shifted)
            else:
                joined_links[number] = _joined_links(joined_links[number], shifted)
                unmatched.remove(number)
        tables = self, later
        counts = self.count, later.count
        columns = {
            name: Attribute.joined(name, [table.columns.get(name, table.count) for table in tables])
            for name in self.columns | later.columns
        }
        return replace(
            self,
            count=sum(counts),
            links=joined_links,
            times=_joined_values([self.times, later.times], counts, gap=np.float64(np.nan)),
            keys=_joined_values([self.keys, later.keys], counts, gap=np.uint64(NO_KEY)),
            columns=columns,
        )


def fed_edge_types(tables: Sequence[EventTable]) -> set[EdgeType]:
    """Those of the relations that are derived from the tables."""
    return {links.edge_type for table in tables for links in table.links}


def pair_codes(source: NDArray[Any], target: NDArray[Any]) -> NDArray[np.int64]:
    """One number for each pair of rows."""
    return np.asarray(source.astype(np.int64) << 32 | target.astype(np.int64))


def _joined_links(first: EventLinks, second: EventLinks) -> EventLinks:
    return replace(
        first,
        events=np.concatenate([first.events, second.events]),
        source=np.concatenate([first.source, second.source]),
        target=np.concatenate([first.target, second.target]),
        weights=_joined_values([first.weights, second.weights], (len(first), len(second)), gap=np.float64(1)),
    )


def _joined_values(parts: list[Any], counts: Sequence[int], gap: np.generic) -> Any:
    if all(part is None for part in parts):
        return None
    filled = [np.full(count, gap) if part is None else part for part, count in zip(parts, counts, strict=True)]
    return np.concatenate(filled)
