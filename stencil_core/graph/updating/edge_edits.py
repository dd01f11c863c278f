"""The part of an update that changes a graph's structure, with a record of whose edges it changed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.columns import rows_of, take
from stencil_core.graph.derivation import derived_again
from stencil_core.graph.event_log import EventLog
from stencil_core.graph.events import EventTable, fed_edge_types
from stencil_core.graph.graph import Graph
from stencil_core.graph.growth import grown, tables_in_whole
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import EdgeType, Relation, match_relation
from stencil_core.graph.selection import entries_of_removed, new_rows_of, without_edges
from stencil_core.graph.subgraph import Rows
from stencil_core.graph.updating.update import RemovedEvents, Update
from stencil_core.linalg.sets import sorted_unique
from stencil_core.linalg.sparse import row_lengths

Indices = NDArray[np.intp]

_NONE = np.empty(0, dtype=np.intp)
_ROUNDING_ERROR = 1e-12  # as a share of a weight, whose events may be summed in another order


class EdgeCounts(NamedTuple):
    added: int = 0
    changed: int = 0
    """Those that were given another weight."""
    removed: int = 0


class EdgeEdits:
    """Call its first three methods in order. `graph` is then the result."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.kept: Rows = {}
        """For each node that stays, its row in the earlier graph."""
        # By type, the row of a node for each of its edges that was lost, gained or given another weight.
        self._lost: dict[str, list[Indices]] = defaultdict(lambda: [_NONE])
        self._gained: dict[str, list[Indices]] = defaultdict(lambda: [_NONE])
        self._reweighted: dict[str, list[Indices]] = defaultdict(lambda: [_NONE])

    def remove_nodes(self, removed: Rows) -> None:
        """With their edges. An event that still joins other nodes stays, but its columns are emptied."""
        new_rows: dict[str, NDArray[Any]] = {}
        for kind, nodes in self.graph.nodes.items():
            self.kept[kind] = np.delete(np.arange(len(nodes)), removed.get(kind, _NONE))
            if len(self.kept[kind]) < len(nodes):
                new_rows[kind] = new_rows_of(self.kept[kind], len(nodes))
        if not new_rows:
            return
        for relation in self.graph.relations:
            ends = relation.ends(entries_of_removed(relation, new_rows))
            for kind, rows in zip((relation.source_type, relation.target_type), ends, strict=True):
                self._lost[kind].append(new_rows[kind][rows] if kind in new_rows else rows)
        tables = [table.without_values(self._concerns_removed(table, removed)) for table in self.graph.events]
        self.graph = replace(self.graph, events=tables).subgraph(self.kept)

    def add_nodes(self, nodes: Mapping[str, Nodes]) -> None:
        self.graph = grown(self.graph, Graph(dict(nodes), []))

    def replace_edges(self, update: Update) -> int:
        """An edge or event that is given again replaces the old. Gives how many edges to remove were not there."""
        before = self.graph
        addition = update.graph
        self._restate_events(update.removal.events, addition if update.is_exact else Graph({}, []))
        if update.is_exact:
            fed = fed_edge_types(addition.events)
            plain = [relation for relation in addition.relations if relation.edge_type not in fed]
            addition = replace(addition, relations=[relation for relation in plain if relation.matrix.nnz], events=[])

        absent = 0
        for edge_type, source_ids, target_ids in update.removal.edges:
            sources = self._rows(edge_type.source_type, source_ids)
            targets = None if target_ids is None else self._rows(edge_type.target_type, target_ids)
            if target_ids:
                absent += len(set(zip(source_ids, target_ids, strict=True)))
                absent -= _count_edges(before, edge_type, sources, targets)
            self._remove_edges(edge_type, sources, targets)

        # Edges with no more to them replace their pairs. `grown` does the like for events.
        fed = fed_edge_types(addition.events)
        for given in addition.relations:
            if given.edge_type not in fed:
                edges = given.edges()
                sources = self._rows(given.source_type, addition.nodes[given.source_type].ids)
                targets = self._rows(given.target_type, addition.nodes[given.target_type].ids)
                self._remove_edges(given.edge_type, sources[edges.source], targets[edges.target])
        bare_nodes = {kind: Nodes(nodes.ids) for kind, nodes in addition.nodes.items()}
        self.graph = grown(self.graph, replace(addition, nodes=bare_nodes), replace_known=True)

        for old, new in zip(before.relations, self.graph.relations, strict=True):
            self._record_differences(old, new)
        return absent

    @property
    def counts(self) -> EdgeCounts:
        def count(record: dict[str, list[Indices]]) -> int:
            return sum(len(rows) for parts in record.values() for rows in parts) // 2  # an edge has two ends

        return EdgeCounts(count(self._gained), count(self._reweighted), count(self._lost))

    def touched(self, kind: str) -> Indices:
        """The nodes that stay, and whose edges have changed."""
        rows = sorted_unique(np.concatenate([*self._lost[kind], *self._gained[kind], *self._reweighted[kind]]))
        return rows[(rows >= 0) & (rows < len(self.kept[kind]))].astype(np.intp)

    def stale(self, kind: str) -> Indices:
        """The nodes that have lost more than half of their edges."""
        rows, lost = np.unique(np.concatenate(self._lost[kind]), return_counts=True)
        lost = lost[rows >= 0]
        rows = rows[rows >= 0]
        if not len(rows):
            return _NONE
        count = len(self.graph.nodes[kind])
        degrees = np.zeros(len(rows), dtype=np.intp)
        for relation in self.graph.relations:
            if relation.source_type == kind:
                degrees += row_lengths(relation.matrix)[rows]
            if relation.target_type == kind:
                degrees += np.bincount(relation.matrix.indices, minlength=count)[rows]
        gained = np.bincount(np.concatenate(self._gained[kind]), minlength=count)[rows]
        return rows[lost > degrees - gained].astype(np.intp)

    def _restate_events(self, removals: Sequence[RemovedEvents], exact: Graph) -> None:
        """Remove events, and put in those of an exact update, before any relation is derived again."""
        log = EventLog(self.graph.events)
        for removal in removals:
            log.remove(removal.table, removal.keys)
        if exact.events:
            rows = {kind: self._rows(kind, nodes.ids) for kind, nodes in exact.nodes.items()}
            for table in tables_in_whole(self.graph, exact, rows):
                log.put(table)
        relations = derived_again(self.graph.relations, log.tables, log.changed)
        self.graph = replace(self.graph, relations=relations, events=log.tables)

    def _concerns_removed(self, table: EventTable, removed: Rows) -> NDArray[np.bool_]:
        """For each event, whether it has an edge of a removed node, or names one in a column in place of an edge."""
        concerns_one = np.zeros(table.count, dtype=bool)
        for kind, rows in removed.items():
            has_edge_of_type = np.zeros(table.count, dtype=bool)
            for links in table.links:
                ends = (links.edge_type.source_type, links.source), (links.edge_type.target_type, links.target)
                for end_type, end_rows in ends:
                    if end_type == kind:
                        has_edge_of_type[links.events] = True
                        concerns_one[links.events[np.isin(end_rows, rows)]] = True
            # A row gives no edge if its weight is 0, if it fails a filter, or once that edge is removed.
            if has_edge_of_type.any() and not has_edge_of_type.all():
                ids = take(self.graph.nodes[kind].ids, rows)
                concerns_one |= ~has_edge_of_type & _holds_text(table, ids)
        return concerns_one

    def _rows(self, kind: str, ids: Sequence[str]) -> Indices:
        """-1 for an id that is no node's."""
        known = rows_of(self.graph.nodes[kind].ids, ids) if kind in self.graph.nodes else {}
        return np.array([known.get(node, -1) for node in ids], dtype=np.intp)

    def _remove_edges(self, given: EdgeType, sources: Indices, targets: Indices | None) -> None:
        relation, is_reversed = match_relation(self.graph.relations, given)
        ends = (targets, sources) if is_reversed else (sources, targets)
        relations, tables = without_edges((self.graph.relations, self.graph.events), relation.edge_type, *ends)
        self.graph = replace(self.graph, relations=relations, events=tables)

    def _record_differences(self, old: Relation, new: Relation) -> None:
        if np.may_share_memory(old.matrix.data, new.matrix.data):  # as an untouched relation does
            return
        differences: Any = old.matrix != new.matrix
        sources, targets = differences.nonzero()
        if not len(sources):
            return
        old_weights = old.matrix[sources, targets]
        new_weights = new.matrix[sources, targets]
        is_lost = new_weights == 0
        is_gained = old_weights == 0
        is_reweighted = ~np.isclose(old_weights, new_weights, rtol=_ROUNDING_ERROR, atol=0) & ~is_lost & ~is_gained
        for record, is_of_it in (self._lost, is_lost), (self._gained, is_gained), (self._reweighted, is_reweighted):
            record[old.source_type].append(sources[is_of_it])
            record[old.target_type].append(targets[is_of_it])


def _count_edges(graph: Graph, given: EdgeType, sources: Indices, targets: Indices | None) -> int:
    relation, is_reversed = match_relation(graph.relations, given)
    return len(relation.entries(targets, sources) if is_reversed else relation.entries(sources, targets))


def _holds_text(table: EventTable, texts: Sequence[str]) -> NDArray[np.bool_]:
    """For each event, whether any of its cells is one of the texts."""
    holds_one = np.zeros(table.count, dtype=bool)
    for column in table.columns.values():
        if column.kind in ("text", "list"):
            codes = [code for text in texts for code in column.codes_by_term.get(text, [])]
            holds_one |= np.isin(column.values.codes, codes)
    return holds_one
