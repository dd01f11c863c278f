"""What an update's tables take out of a graph: rows that no longer belong in it, and rows that a database has lost."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import quote
from stencil_core.graph.columns import rows_of, take
from stencil_core.graph.events import NO_KEY, EventTable, fed_edge_types, pair_codes
from stencil_core.graph.graph import Graph
from stencil_core.graph.relations import EdgeList, EdgeType, Relation
from stencil_core.graph.updating.update import Removal, RemovedEdges, RemovedEvents
from stencil_tables.cells.keys import key_column
from stencil_tables.counts import Tally
from stencil_tables.coverage import Coverage, Entry
from stencil_tables.edges import Edges, Gatherers, read_edges
from stencil_tables.errors import TableError
from stencil_tables.features.transforms import Transforms
from stencil_tables.mapping import EdgeTable, NodeTable, parts_of
from stencil_tables.nodes import NodeGatherer, are_described
from stencil_tables.sources.rows import Upload, joined, with_ids

_SIGNS_OF_WITHDRAWAL = {"rows_filtered_out", "zero_weights", "negative_weights", "rows_without_weight"}
_USE_SYNC = "To make the graph hold just what the source does, use `stencil sync`."


class Withdrawals:
    """`given` is the update's own graph, whose first `listed` nodes of each type are from node tables."""

    def __init__(
        self,
        coverage: Coverage,
        upload: Upload,
        transforms: Transforms,
        earlier: Graph,
        given: Graph,
        listed: dict[str, int],
    ) -> None:
        self._coverage = coverage
        self._upload = upload
        self._transforms = transforms
        self._earlier = earlier
        self._given = given
        self._listed = listed
        self._removal = Removal()
        self._withdrawn_entries: dict[EdgeType, list[NDArray[np.intp]]] = defaultdict(list)
        self.warnings: list[str] = []

    def find(self, tallies: Sequence[Tally]) -> Removal:
        """`tallies` say what became of each entry's rows. Only a table that left some out is read again."""
        edge_entries: dict[str, list[EdgeTable]] = defaultdict(list)
        doubtful_tables = []
        for entry, tally in zip(self._coverage.update.tables, tallies, strict=True):
            left_out_rows = bool(_SIGNS_OF_WITHDRAWAL & tally.counts.keys())
            if isinstance(entry, EdgeTable):
                edge_entries[entry.layout.name].append(entry)
                doubtful_tables += [entry.layout.name] if left_out_rows else []
            elif left_out_rows and entry.type in self._earlier.nodes:
                self._withdraw_nodes(entry)
        for name in dict.fromkeys(doubtful_tables):
            if not any(entry.id for entry in edge_entries[name]):  # a row with a key replaces its earlier self
                self._withdraw_edges(edge_entries[name])

        for node_type in self._earlier.nodes:
            self._drop_deleted_nodes(node_type)
        for table in self._earlier.events:
            self._drop_deleted_events(table)
        for relation in self._earlier.relations:
            self._drop_deleted_edges(relation)
        return self._removal

    def _withdraw_nodes(self, entry: NodeTable) -> None:
        """Those whose rows fail the graph's own `where`."""
        assert entry.id is not None
        tally = Tally(entry.layout.title)
        slabs = self._upload.slabs(self._coverage.picking_layout(entry), parts_of(entry.id), tally)
        ids = NodeGatherer(entry.type, self._earlier.nodes[entry.type]).ids
        ids.number(key_column(with_ids(joined(slabs), parts_of(entry.id), tally), entry.id), is_listing=True)
        rows = self._unlisted_rows(entry.type, ids.texts.to_pylist())
        if not len(rows):
            return
        rows_that_fail = f"{quote(entry.layout.title)}: {len(rows):,} of the graph's nodes now fail its 'where'"
        others = [first for first in self._node_tables(entry.type) if not self._coverage.continuing(first)]
        if others:
            self.warnings.append(f"{rows_that_fail}. They stay, since {quote(others[0].layout.name)} may list them.")
        else:
            self._drop_nodes(entry.type, rows)
            self.warnings.append(f"{rows_that_fail}, and were removed.")

    def _withdraw_edges(self, entries: list[EdgeTable]) -> None:
        """A row with no key that gives no edge takes the place of those with its nodes and its time."""
        title = quote(entries[0].layout.title)
        try:
            gatherers = self._new_gatherers(entries)
            belonging = [self._read_edges(entry, gatherers) for entry in entries]
            picked = [
                self._read_edges(replace(entry, layout=self._coverage.picking_layout(entry)), gatherers)
                for entry in entries
            ]
        except TableError as error:
            self.warnings.append(f"{title}: its rows that fail 'where' remove nothing, as one cannot be read. {error}")
            return
        rows_with_edges = np.concatenate([_rows_that_count(edges) for edges in belonging])
        earlier_rows = {
            node_type: self._earlier_rows(node_type, gatherer.ids.texts.to_pylist())
            for node_type, gatherer in gatherers.items()
        }
        count = 0
        for edges in picked:
            for edge_type, chosen in edges.by_type(only_kept=False):
                places = np.arange(len(edges.source))[chosen]
                places = places[~np.isin(edges.file_rows[places], rows_with_edges)]
                source = earlier_rows[edge_type.source_type][edges.source[places]]
                target = earlier_rows[edge_type.target_type][edges.target[places]]
                times = None if edges.times is None else edges.times[places]
                count = max(count, self._remove_like(edges.entry, edge_type, EdgeList(source, target, None, times)))
        if count:
            self.warnings.append(f"{title}: {count:,} earlier rows now fail its 'where' or weigh 0, and were removed.")

    def _remove_like(self, entry: EdgeTable, edge_type: EdgeType, withdrawn: EdgeList) -> int:
        """Gives how many earlier rows or edges go."""
        relation = next((one for one in self._earlier.relations if edge_type in _directions(one)), None)
        if relation is None:
            return 0
        if relation.edge_type != edge_type:
            withdrawn = withdrawn.reverse
        first = self._coverage.first_entry(entry) or entry
        tables = [table for table in self._earlier.events if table.name == first.layout.name and table.keys is not None]
        if tables:
            keys = np.setdiff1d(_keys_like(tables[0], relation.edge_type, withdrawn), self._given_keys([entry]))
            if len(keys):
                self._removal.events.append(RemovedEvents(tables[0].name, keys.tolist()))
            return len(keys)
        if entry.time:  # an edge that an earlier release stored stands for other rows too
            return 0
        entries = np.setdiff1d(relation.entries(withdrawn.source, withdrawn.target), self._given_entries(relation))
        self._remove_entries(relation, entries)
        self._withdrawn_entries[relation.edge_type].append(entries)
        return len(entries)

    def _drop_deleted_nodes(self, node_type: str) -> None:
        tables = self._node_tables(node_type)
        if not self._may_be_whole(tables):
            return
        nodes = self._earlier.nodes[node_type]
        rows = self._unlisted_rows(node_type, nodes.ids)
        naming = [first for first in self._coverage.first_entries if node_type in first.types]
        if not all(map(self._coverage.is_whole, naming)):
            # A node of which nothing is known may never have had a row, and be there for another table's edges.
            is_doubtful = ~self._are_described(node_type, rows) & np.isin(rows, _linked_rows(self._earlier, node_type))
            self._warn_of_kept(tables, int(is_doubtful.sum()), "other tables' edges may be all that names them")
            rows = rows[~is_doubtful]
        rows = np.setdiff1d(rows, self._earlier_rows(node_type, self._removal.dropped_nodes.get(node_type, [])))
        if self._are_deleted(tables, len(rows), len(nodes)):
            self._drop_nodes(node_type, rows)

    def _drop_deleted_events(self, table: EventTable) -> None:
        entries = [first for first in self._coverage.first_entries if isinstance(first, EdgeTable)]
        entries = [first for first in entries if first.layout.name == table.name]
        if table.keys is None or not self._may_be_whole(entries):
            return
        continuing = [entry for first in entries for entry in self._coverage.continuing(first)]
        is_lacking = ~np.isin(table.keys, self._given_keys(continuing)) & (table.keys != NO_KEY)
        for withdrawn in self._removal.events:
            if withdrawn.table == table.name:
                is_lacking &= ~np.isin(table.keys, np.array(withdrawn.keys, dtype=np.uint64))
        if self._are_deleted(entries, int(is_lacking.sum()), table.count):
            self._removal.events.append(RemovedEvents(table.name, np.unique(table.keys[is_lacking]).tolist()))

    def _drop_deleted_edges(self, relation: Relation) -> None:
        """Those of a relation that keeps no events, and so cannot tell which table gave an edge."""
        feeders = [first for first in self._coverage.first_entries if _may_feed(first, relation)]
        edge_tables = [first for first in feeders if isinstance(first, EdgeTable)]
        is_fed = relation.edge_type in fed_edge_types(self._earlier.events)
        if is_fed or not any(map(self._coverage.may_be_whole, edge_tables)):
            return
        accounted_for = np.concatenate([self._given_entries(relation), *self._withdrawn_entries[relation.edge_type]])
        entries = np.delete(np.arange(relation.matrix.nnz), accounted_for)
        if not self._may_be_whole(feeders):
            self._warn_of_kept(edge_tables, len(entries), "other tables may give them")
        elif self._are_deleted(feeders, len(entries), relation.matrix.nnz):
            self._remove_entries(relation, entries)

    def _may_be_whole(self, entries: Sequence[Entry]) -> bool:
        return bool(entries) and all(map(self._coverage.may_be_whole, entries))

    def _are_deleted(self, entries: Sequence[Entry], lacking: int, total: int) -> bool:
        """Whether the rows that these tables lack are to go. A warning tells either way."""
        if not lacking:
            return False
        if not all(map(self._coverage.is_whole, entries)):
            self._warn_of_kept(entries, lacking, "it is a query, or is not known to be the table that they came from")
            return False
        if lacking > total / 2:
            self._warn_of_kept(entries, lacking, "they are most of its rows")
            return False
        self.warnings.append(f"{quote(entries[0].layout.name)} has lost {lacking:,} of its rows, which were removed.")
        return True

    def _warn_of_kept(self, entries: Sequence[Entry], count: int, reason: str) -> None:
        if count:
            name = quote(entries[0].layout.name)
            self.warnings.append(f"{name} lacks {count:,} of the graph's rows. They stay, since {reason}. {_USE_SYNC}")

    def _node_tables(self, node_type: str) -> list[NodeTable]:
        return [one for one in self._coverage.first_entries if isinstance(one, NodeTable) and one.type == node_type]

    def _unlisted_rows(self, node_type: str, ids: Sequence[str]) -> NDArray[np.intp]:
        """The earlier rows of those that the update does not list, but for those that were and are only named."""
        given_ids = self._given.nodes[node_type].ids
        unlisted = set(ids) - set(given_ids[: self._listed[node_type]])
        earlier_ids = self._earlier.nodes[node_type].ids
        rows = np.array(list(rows_of(earlier_ids, unlisted).values()), dtype=np.intp)
        is_named = np.isin(rows, list(rows_of(earlier_ids, unlisted.intersection(given_ids)).values()))
        return rows[~is_named | self._are_described(node_type, rows)]

    def _are_described(self, node_type: str, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether a row of a node table has ever given them anything."""
        nodes = self._earlier.nodes[node_type].take(rows)
        is_described = are_described(nodes, self._transforms.encoders.get(node_type, []))
        links = [link for table in self._node_tables(node_type) for link in table.links]
        for relation in self._earlier.relations:
            if any(relation.edge_type == EdgeType(node_type, link.relation, link.type) for link in links):
                is_described |= np.diff(relation.matrix.indptr)[rows] > 0
        return is_described

    def _drop_nodes(self, node_type: str, rows: NDArray[np.intp]) -> None:
        ids = [*self._removal.dropped_nodes.get(node_type, []), *take(self._earlier.nodes[node_type].ids, rows)]
        self._removal.dropped_nodes[node_type] = list(dict.fromkeys(ids))

    def _remove_entries(self, relation: Relation, entries: NDArray[np.intp]) -> None:
        """Those of dropped nodes go with them."""
        source_rows, target_rows = relation.ends(entries)
        sources = take(self._earlier.nodes[relation.source_type].ids, source_rows)
        targets = take(self._earlier.nodes[relation.target_type].ids, target_rows)
        dropped_sources = set(self._removal.dropped_nodes.get(relation.source_type, []))
        dropped_targets = set(self._removal.dropped_nodes.get(relation.target_type, []))
        pairs = [
            (source, target)
            for source, target in zip(sources, targets, strict=True)
            if source not in dropped_sources and target not in dropped_targets
        ]
        if pairs:
            self._removal.edges.append(RemovedEdges(relation.edge_type, *map(list, zip(*pairs, strict=True))))

    def _given_keys(self, entries: Sequence[Entry]) -> NDArray[np.uint64]:
        names = {entry.layout.name for entry in entries}
        keys = [table.keys for table in self._given.events if table.name in names and table.keys is not None]
        return np.concatenate([np.empty(0, dtype=np.uint64), *keys])

    def _given_entries(self, relation: Relation) -> NDArray[np.intp]:
        """The places in an earlier relation's matrix of the edges that the update gives again."""
        entries = [np.empty(0, dtype=np.intp)]
        for given in self._given.relations:
            if given.edge_type in _directions(relation):
                edges = given.edges()
                source = self._earlier_rows(given.source_type, self._given.nodes[given.source_type].ids)[edges.source]
                target = self._earlier_rows(given.target_type, self._given.nodes[given.target_type].ids)[edges.target]
                ends = (source, target) if given.edge_type == relation.edge_type else (target, source)
                entries.append(relation.entries(*ends))
        return np.concatenate(entries)

    def _earlier_rows(self, node_type: str, ids: Sequence[str]) -> NDArray[np.intp]:
        """-1 for an id that is no node's."""
        row_of = rows_of(self._earlier.nodes[node_type].ids, ids) if node_type in self._earlier.nodes else {}
        return np.array([row_of.get(node, -1) for node in ids], dtype=np.intp)

    def _new_gatherers(self, entries: list[EdgeTable]) -> Gatherers:
        """Apart from the update's own, since a row that is left out must add no node."""
        node_types = {node_type for entry in entries for node_type in entry.types}
        return {one: NodeGatherer(one, self._earlier.nodes.get(one, self._given.nodes[one])) for one in node_types}

    def _read_edges(self, entry: EdgeTable, gatherers: Gatherers) -> Edges:
        tally = Tally(entry.layout.title)
        slabs = self._upload.slabs(entry.layout, entry.edge_columns, tally)
        return read_edges(entry, slabs, gatherers, tally, with_rows=True)


def _rows_that_count(edges: Edges) -> NDArray[Any]:
    """Among events, a negative weight is an event of its own, such as a return, and withdraws nothing."""
    if edges.weights is None or edges.entry.repeats != "sum":
        return np.asarray(edges.file_rows[edges.is_kept])
    has_events = edges.entry.time or edges.entry.attributes
    return np.asarray(edges.file_rows[edges.weights != 0 if has_events else edges.weights > 0])


def _keys_like(table: EventTable, edge_type: EdgeType, withdrawn: EdgeList) -> NDArray[np.uint64]:
    """Of the events that have one of these edges; at its time, if the edges have times."""
    assert table.keys is not None
    pairs, numbers = np.unique(pair_codes(withdrawn.source, withdrawn.target), return_inverse=True)
    keys = [np.empty(0, dtype=np.uint64)]
    for links in table.links:
        if links.edge_type != edge_type:
            continue
        links = links.where(np.isin(pair_codes(links.source, links.target), pairs))
        if withdrawn.times is not None:
            own_numbers = np.searchsorted(pairs, pair_codes(links.source, links.target))
            own_moments = _moments(own_numbers, table.times_of(links))
            links = links.where(np.isin(own_moments, _moments(numbers, withdrawn.times)))
        keys.append(table.keys[links.events])
    return np.setdiff1d(np.concatenate(keys), np.array([NO_KEY], dtype=np.uint64))


def _moments(pair_numbers: NDArray[np.intp], times: NDArray[np.float64]) -> NDArray[np.complex128]:
    """A complex number holds a pair's number and a time, so that `isin` compares both."""
    return np.asarray(pair_numbers + 1j * np.nan_to_num(times))


def _directions(relation: Relation) -> Collection[EdgeType]:
    """The edge types under which a table may give its edges."""
    if relation.reverse_name is None:
        return [relation.edge_type]
    return [relation.edge_type, EdgeType(relation.target_type, relation.reverse_name, relation.source_type)]


def _may_feed(entry: Entry, relation: Relation) -> bool:
    return any(edge_type in _directions(relation) for edge_type in _edge_types(entry, relation))


def _edge_types(entry: Entry, relation: Relation) -> Iterator[EdgeType]:
    """Those that it can give. A column of relations may hold either name of this one."""
    if isinstance(entry, NodeTable):
        yield from (EdgeType(entry.type, link.relation, link.type) for link in entry.links)
        return
    names = [one.name for one in _directions(relation)] if entry.relation_column else [entry.relation]
    for source_type in entry.source_types:
        for target_type in entry.target_types:
            yield from (EdgeType(source_type, name, target_type) for name in names)


def _linked_rows(graph: Graph, node_type: str) -> NDArray[Any]:
    """Those of the nodes that have an edge."""
    rows: list[NDArray[Any]] = [np.empty(0, dtype=np.intp)]
    for relation in graph.relations:
        if relation.source_type == node_type:
            rows.append(np.flatnonzero(np.diff(relation.matrix.indptr)))
        if relation.target_type == node_type:
            rows.append(relation.matrix.indices)
    return np.concatenate(rows)
