"""Finds which rows lead to a node type, and by which keys. Only the rows up to one moment have a say in that."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.features.windows import Floats, Indices
from stencil_core.outcomes.history import NO_NODE, DatedTable, History, Key, Route
from stencil_core.tuning import outcomes as tuned

_NEARLY_ALL = 0.99


class Partner(NamedTuple):
    """The node that a node's latest row also names, such as the team that a driver last raced for."""

    route: Route
    key: Key


class Source(NamedTuple):
    """The rows of a table that are aggregated for a node: its own, or by one of the last three, another node's."""

    route: Route
    parents: tuple[Key, ...] = ()
    partner: Partner | None = None
    neighbours: Key | None = None
    """The aggregates are then averaged over them."""

    @property
    def is_own(self) -> bool:
        return bool(self.route.keys) and not (self.parents or self.partner or self.neighbours)

    @property
    def key_count(self) -> int:
        return len(self.route.keys) + len(self.parents) + bool(self.partner) + bool(self.neighbours)


class Owners(NamedTuple):
    """Whose rows answer some questions."""

    questions: Indices
    nodes: Indices


class KnownEntries(NamedTuple):
    """Of a timeline, in its order."""

    owners: Indices
    ranks: Indices


def owners_of(history: History, source: Source, node_type: str, rows: Indices, moments: Floats) -> Owners:
    """One for each question, which may be `NO_NODE`; or for neighbours, any number."""
    questions = np.arange(len(rows))
    if not source.route.keys:
        return Owners(questions, np.zeros(len(rows), dtype=np.intp))
    nodes = ancestors(history, node_type, source.parents, rows, moments)
    if source.partner:
        timeline = history.timeline(source.partner.route)
        stops = timeline.until(nodes, moments)
        has_rows = stops > timeline.first(nodes)
        latest_rows = timeline.rows[timeline.ranks_at(stops[has_rows] - 1)]
        nodes = np.full(len(rows), NO_NODE)
        nodes[has_rows] = history.node_of_rows(history.table(source.partner.route.table), source.partner.key)[
            latest_rows
        ]
        return Owners(questions, history.existing(source.partner.key.end_type, nodes, moments))
    if source.neighbours:
        matrix = history.neighbours(source.neighbours)
        counts = np.where(nodes == NO_NODE, 0, matrix.indptr[nodes + 1] - matrix.indptr[nodes])
        counts = counts.clip(max=tuned.MOST_NEIGHBOURS)
        questions = np.repeat(questions, counts)
        offsets = np.arange(len(questions)) - np.repeat(np.cumsum(counts) - counts, counts)
        neighbours = matrix.indices[matrix.indptr[nodes[questions]] + offsets]
        exists = history.existing(source.neighbours.end_type, neighbours, moments[questions]) != NO_NODE
        return Owners(questions[exists], neighbours[exists])
    return Owners(questions, nodes)


def ancestors(history: History, node_type: str, parents: tuple[Key, ...], rows: Indices, moments: Floats) -> Indices:
    """`NO_NODE` where one on the way did not exist yet."""
    nodes = history.existing(node_type, rows, moments)
    for key in parents:
        nodes = history.existing(key.end_type, history.parents(key, nodes), moments)
    return nodes


class Schema:
    """How a graph's keys behave as of a moment."""

    def __init__(self, history: History, moment: float) -> None:
        self.history = history
        self.moment = moment
        self.degrees = cache(self._degrees)
        self.keys_of = cache(self._keys_of)

    def sources(self, node_type: str) -> list[Source]:
        """The nearest first."""
        own = self.routes_to(node_type, tuned.MOST_KEYS)
        sources = [Source(route) for route in own]
        for parents in self.parent_paths(node_type):
            routes = self.routes_to(parents[-1].end_type, tuned.MOST_KEYS - len(parents))
            # An only child's siblings are itself.
            only_itself = (parents[0],) if len(parents) == 1 and self.is_to_one(parents[0].reverse) else None
            sources += [Source(route, parents=parents) for route in routes if route.keys != only_itself]
        for partner in self._partners(own):
            sources += [Source(route, partner=partner) for route in self.routes_to(partner.key.end_type, 1)]
        # The rows of a node's children are its own already.
        to_children = {
            route.keys[0].reverse for route in own if route.table.holds_nodes and self.is_to_one(route.keys[0])
        }
        for key in self.history.keys_from(node_type):
            if len(self.degrees(key)) and not self.is_to_one(key) and key not in to_children:
                sources += [Source(route, neighbours=key) for route in self.routes_to(key.end_type, 1)]
        # The contacts of another node say little, and would crowd out its events.
        sources = [source for source in sources if source.is_own or not self._is_among_peers(source.route)]
        sources.sort(key=lambda source: (not source.is_own, source.key_count))
        return sources[: tuned.MOST_SOURCES]

    def routes_to(self, node_type: str, most_keys: int) -> list[Route]:
        """For each table, the shortest."""
        routes = []
        for table in self.history.tables.values():
            paths: list[tuple[Key, ...]] = [(key,) for key in self.keys_of(table)]
            while paths and len(paths[0]) <= most_keys:
                arrived = [path for path in paths if path[-1].end_type == node_type]
                if arrived:
                    routes += [Route(table.id, path) for path in arrived]
                    break
                paths = [(*path, key) for path in paths for key in self._parent_keys(path)]
        return routes

    def parent_paths(self, node_type: str) -> list[tuple[Key, ...]]:
        """To its parents, and to theirs."""
        first = [(key,) for key in self.history.keys_from(node_type) if self.is_to_one(key)]
        return [*first, *((*path, key) for path in first for key in self._parent_keys(path))]

    def is_to_one(self, key: Key) -> bool:
        degrees = self.degrees(key)
        return len(degrees) > 0 and bool((degrees == 1).mean() >= _NEARLY_ALL)

    def known_rows(self, table: DatedTable) -> Indices:
        return np.flatnonzero(table.times <= self.moment)

    def known_entries(self, route: Route) -> KnownEntries:
        """An old row may have an edge to a later owner, which is left out too."""
        timeline = self.history.timeline(route)
        ranks, owners = timeline.ranks_at(slice(None)), timeline.owners_at(slice(None))
        is_known = ranks < np.searchsorted(timeline.times, self.moment, side="right")
        is_known &= self._exists(route.keys[-1].end_type)[owners]
        return KnownEntries(owners[is_known], ranks[is_known])

    def _exists(self, node_type: str) -> NDArray[np.bool_]:
        rows = np.arange(len(self.history.graph.nodes[node_type]))
        return self.history.node_times(node_type, rows) <= self.moment

    def _degrees(self, key: Key) -> Indices:
        """Of the nodes that have any edge."""
        starts, ends = self.history.edges(key)
        degrees = np.bincount(starts[self._exists(key.start_type)[starts] & self._exists(key.end_type)[ends]])
        return degrees[degrees > 0]

    def _parent_keys(self, path: tuple[Key, ...]) -> list[Key]:
        keys = self.history.keys_from(path[-1].end_type)
        # Where a relation is one to one, the parent is the end that its key refers to.
        upwards = [key for key in keys if not (key.is_reversed and self.is_to_one(key.reverse))]
        return [key for key in upwards if key != path[-1].reverse and self.is_to_one(key)]

    def _keys_of(self, table: DatedTable) -> list[Key]:
        keys = self.history.keys_of(table)
        if table.events is None:  # a parent is no row of its children
            return [key for key in keys if self.is_to_one(key) or not self._leads_to_children(key)]

        if len({key.end_type for key in keys}) == len(keys):
            return [key for key in keys if self._is_used(table, key)]

        # A row that joins three nodes has each at an end of two relations.
        rows = self.known_rows(table)
        nodes = {key: self.history.node_of_rows(table, key)[rows] for key in keys}
        distinct: list[Key] = []
        for key in sorted(keys, key=lambda key: np.count_nonzero(nodes[key] == NO_NODE)):
            has_node = nodes[key] != NO_NODE
            alike = [other for other in distinct if other.end_type == key.end_type]
            if has_node.any() and not any((nodes[key] == nodes[other])[has_node].all() for other in alike):
                distinct.append(key)
        return distinct

    def _is_used(self, table: DatedTable, key: Key) -> bool:
        return bool((table.times <= self.moment)[self.history.pairs(table, key).starts].any())

    def _is_among_peers(self, route: Route) -> bool:
        return route.table.holds_nodes and route.keys[0].start_type == route.keys[0].end_type

    def _leads_to_children(self, key: Key) -> bool:
        return not len(self.degrees(key)) or self.is_to_one(key.reverse)

    def _partners(self, routes: list[Route]) -> Iterator[Partner]:
        """For each type, the one that nodes are most loyal to."""
        best: dict[str, tuple[float, Partner]] = {}
        for route in routes:
            table = self.history.table(route.table)
            # A row that names several nodes under a key has no one partner.
            keys = [
                key for key in self.keys_of(table) if key != route.keys[0] and (table.events or self.is_to_one(key))
            ]
            if not keys:
                continue
            timeline = self.history.timeline(route)
            owners, ranks = self.known_entries(route)
            times, rows = timeline.times[ranks], timeline.rows[ranks]
            # Rows of one moment, such as the lines of an order, say nothing of loyalty.
            is_next = (owners[1:] == owners[:-1]) & (times[1:] > times[:-1])
            for key in keys if is_next.any() else ():
                partners = self.history.node_of_rows(table, key)[rows]
                partners = self.history.existing(key.end_type, partners, self.moment)
                stays = (partners[1:] == partners[:-1]) & (partners[1:] != NO_NODE)
                loyal_rows = float(stays[is_next].sum())
                if loyal_rows >= tuned.LOYALTY * is_next.sum() and loyal_rows > best.get(key.end_type, (0, None))[0]:
                    best[key.end_type] = loyal_rows, Partner(route, key)
        return (partner for _, partner in best.values())
