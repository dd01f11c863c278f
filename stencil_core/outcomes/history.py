"""A graph's dated rows, and the keys that lead from them to nodes.

A dated row is an event with a time, or a node with one, such as an order. An edge with no time exists from the moment
at which both its nodes do. Whatever has no time counts as older than all else.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.errors import StencilError, quote
from stencil_core.features.windows import Floats, Indices, Timeline
from stencil_core.graph.attributes import Attribute, Attributes
from stencil_core.graph.dated_labels import DatedLabels, dated_labels, without_dated_labels
from stencil_core.graph.events import EventTable, fed_edge_types
from stencil_core.graph.graph import Graph
from stencil_core.graph.relations import EdgeType
from stencil_core.linalg.sets import sorted_unique
from stencil_core.linalg.sparse import entry_rows

NO_NODE = -1


class Key(NamedTuple):
    """A relation, followed in one direction. For an event, it is the node at that end of the event's edge."""

    edge_type: EdgeType
    is_reversed: bool

    @property
    def start_type(self) -> str:
        return self.edge_type.target_type if self.is_reversed else self.edge_type.source_type

    @property
    def end_type(self) -> str:
        return self.edge_type.source_type if self.is_reversed else self.edge_type.target_type

    @property
    def reverse(self) -> "Key":
        return Key(self.edge_type, not self.is_reversed)


class TableId(NamedTuple):
    name: str
    """Of the events, or of the node type."""
    holds_nodes: bool


class Route(NamedTuple):
    """From a table's rows to their owners: one of its own keys, and then from each node to its parent."""

    table: TableId
    keys: tuple[Key, ...]
    """With none, all rows have the one owner 0."""


class Pairs(NamedTuple):
    starts: NDArray[Any]
    ends: NDArray[Any]


@dataclass(frozen=True, eq=False)
class DatedTable:
    id: TableId
    times: Floats
    columns: Attributes
    events: EventTable | None


class History:
    """A graph, indexed for questions as of any moment. Each index is built when it is first needed.

    Args:
        graph: The graph, with its events.
        table_names: For node types that came from tables, the type by the table's name, such as `{"orders": "order"}`.
    """

    def __init__(self, graph: Graph, table_names: Mapping[str, str] | None = None) -> None:
        self._labelled_nodes = graph.nodes
        graph = without_dated_labels(graph)
        self.graph = graph
        self.table_names = dict(table_names or {})
        self.tables = {table.id: table for table in _dated_tables(graph)}
        self._undated = {relation.edge_type: relation for relation in graph.relations if relation.times is None}
        self._timelines: dict[Route, Timeline] = {}
        self._neighbours: dict[Key, Any] = {}
        self._nodes_of_rows: dict[tuple[TableId, Key], Indices] = {}

    @cached_property
    def now(self) -> float:
        """The moment of the latest dated row."""
        latest = max((float(table.times.max(initial=-np.inf)) for table in self.tables.values()), default=-np.inf)
        if np.isinf(latest):
            raise StencilError(
                "No table has a time, so there is no past to learn from. In the mapping, give the table of events "
                "its 'time' column; or give the edges 'times'."
            )
        return latest

    def dated_labels(self, node_type: str, kind: str = "class") -> DatedLabels:
        """The examples that came with the graph. They are no part of `graph`, so that no input can read them."""
        return dated_labels(self._labelled_nodes[node_type], kind)

    @cached_property
    def start(self) -> float:
        """The moment of the first dated row; infinite if there is none."""
        firsts = (table.times.min(initial=np.inf, where=np.isfinite(table.times)) for table in self.tables.values())
        return float(min(firsts, default=np.inf))

    @property
    def has_times(self) -> bool:
        return bool(np.isfinite(self.start))

    def table(self, table_id: TableId) -> DatedTable:
        if table_id not in self.tables:
            raise StencilError(f"The graph has no table {quote(table_id.name)} with a time.")
        return self.tables[table_id]

    def node_times(self, node_type: str, rows: NDArray[Any]) -> Floats:
        """When each came to exist. `NO_NODE` never does."""
        table = self.tables.get(TableId(node_type, holds_nodes=True))
        times = np.full(len(rows), -np.inf) if table is None else table.times[rows]
        return np.where(rows == NO_NODE, np.inf, times)

    def existing(self, node_type: str, rows: Indices, moments: Floats | float) -> Indices:
        """The rows, with `NO_NODE` for those that did not exist yet."""
        return np.where(self.node_times(node_type, rows) <= moments, rows, NO_NODE)

    def keys_from(self, node_type: str) -> list[Key]:
        """Along the relations that have no times."""
        both_ways = [Key(edge_type, is_reversed) for edge_type in self._undated for is_reversed in (False, True)]
        return [key for key in both_ways if key.start_type == node_type]

    def keys_of(self, table: DatedTable) -> list[Key]:
        if table.events is None:
            return self.keys_from(table.id.name)
        edge_types = dict.fromkeys(links.edge_type for links in table.events.links)
        return [Key(edge_type, is_reversed) for edge_type in edge_types for is_reversed in (True, False)]

    def edges(self, key: Key) -> Pairs:
        """Of a relation with no times, in no order."""
        matrix = self._matrix(key.edge_type)
        sources, targets = entry_rows(matrix), matrix.indices
        return Pairs(targets, sources) if key.is_reversed else Pairs(sources, targets)

    def neighbours(self, key: Key) -> Any:
        """A CSR matrix whose rows list the oldest first, so that a later node never displaces an earlier one."""
        if key not in self._neighbours:
            matrix = self._matrix(key.edge_type)
            matrix = sparse.csr_array(matrix.T) if key.is_reversed else matrix
            ends = matrix.indices
            if len(ends) and np.diff(matrix.indptr).max() > 1:
                ends = ends[np.lexsort((ends, self.node_times(key.end_type, ends), entry_rows(matrix)))]
            self._neighbours[key] = sparse.csr_array((matrix.data, ends, matrix.indptr), shape=matrix.shape)
        return self._neighbours[key]

    def parents(self, key: Key, rows: NDArray[Any]) -> Indices:
        """Each node's first neighbour, or `NO_NODE`."""
        matrix = self.neighbours(key)
        has_one = (rows != NO_NODE) & (matrix.indptr[rows + 1] > matrix.indptr[rows])
        parents = np.full(len(rows), NO_NODE)
        parents[has_one] = matrix.indices[matrix.indptr[rows[has_one]]]
        return parents

    def pairs(self, table: DatedTable, key: Key) -> Pairs:
        """The table's rows, each with every node that it has under the key."""
        if table.events is None:
            matrix = self.neighbours(key)
            return Pairs(entry_rows(matrix), matrix.indices)
        parts = [links for links in table.events.links if links.edge_type == key.edge_type]
        forward = [links for links in parts if not links.is_mirror] or parts
        rows = _joined([links.events for links in forward])
        nodes = _joined([links.source if key.is_reversed else links.target for links in forward])
        if np.all(rows[1:] > rows[:-1]):
            return Pairs(rows, nodes)
        distinct = sorted_unique(rows.astype(np.int64) << 32 | nodes)  # a cell with a list repeats the row's other end
        return Pairs(distinct >> 32, distinct & (2**32 - 1))

    def node_of_rows(self, table: DatedTable, key: Key) -> Indices:
        """For each of the table's rows, its first node under the key, or `NO_NODE`."""
        if (table.id, key) not in self._nodes_of_rows:
            rows, nodes = self.pairs(table, key)
            found = np.full(len(table.times), NO_NODE, dtype=np.intp)
            found[rows[::-1]] = nodes[::-1]
            self._nodes_of_rows[table.id, key] = found
        return self._nodes_of_rows[table.id, key]

    def timeline(self, route: Route) -> Timeline:
        """A row counts from the moment at which it exists, and so does every node on the way to its owner."""
        if route not in self._timelines:
            table = self.table(route.table)
            if route.keys:
                rows, owners = self.pairs(table, route.keys[0])
            else:
                rows, owners = np.arange(len(table.times)), np.zeros(len(table.times), dtype=np.intp)
            times = table.times[rows]
            for key in route.keys[1:]:
                times = np.maximum(times, self.node_times(key.start_type, owners))
                owners = self.parents(key, owners)
            has_owner = owners != NO_NODE
            if not has_owner.all():
                rows, owners, times = rows[has_owner], owners[has_owner], times[has_owner]
            self._timelines[route] = Timeline(rows, owners, times)
        return self._timelines[route]

    def _matrix(self, edge_type: EdgeType) -> Any:
        if edge_type not in self._undated:
            raise StencilError(f"The graph has no relation {edge_type} without times.")
        return self._undated[edge_type].matrix


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """One part alone is not copied."""
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.intp), *parts])


def _dated_tables(graph: Graph) -> Iterator[DatedTable]:
    for node_type, nodes in graph.nodes.items():
        if nodes.times is not None:
            yield DatedTable(
                TableId(node_type, holds_nodes=True), _oldest_if_unknown(nodes.times), nodes.attributes, None
            )

    fed = fed_edge_types(graph.events)
    unfed = [relation for relation in graph.relations if relation.times is not None and relation.edge_type not in fed]
    by_name: dict[str, EventTable] = {}
    for table in [*graph.events, *map(EventTable.of_relation, unfed)]:
        if table.times is not None:
            by_name[table.name] = by_name[table.name].followed_by(table) if table.name in by_name else table
    for name, table in by_name.items():
        assert table.times is not None
        yield DatedTable(TableId(name, holds_nodes=False), _oldest_if_unknown(table.times), _columns(table), table)


def _columns(table: EventTable) -> Attributes:
    """Edges that have no more than a weight have that as a column."""
    weighted = [links for links in table.links if links.weights is not None]
    if table.columns or not weighted:
        return table.columns
    weights = np.full(table.count, np.nan)
    for links in weighted:
        if links.edge_type == weighted[0].edge_type:
            weights[links.events] = links.weights
    return {"weight": Attribute("number", weights)}


def _oldest_if_unknown(times: Floats) -> Floats:
    is_unknown = np.isnan(times)
    return np.where(is_unknown, -np.inf, times) if is_unknown.any() else times
