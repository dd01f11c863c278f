"""The heterogeneous graph."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.archive import Access, File
from stencil_core.errors import GraphError, quote
from stencil_core.graph import selection
from stencil_core.graph.derivation import as_sources, derive_relations
from stencil_core.graph.events import EventTable, fed_edge_types
from stencil_core.graph.io.dicts import read_graph
from stencil_core.graph.io.files import load_graph, save_graph
from stencil_core.graph.io.pyg.reading import read_pyg
from stencil_core.graph.io.pyg.writing import write_pyg
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import EdgeList, EdgeType, Relation
from stencil_core.graph.times import TIME_MEND, seconds_of

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData


@dataclass(frozen=True, eq=False)
class Graph:
    """Typed nodes, the events that join them, and the sparse, weighted relations that are derived from those.

    Make one with `from_dict`, `from_pyg` or `load`, or from tables with `stencil_tables.read_tables`.
    """

    nodes: dict[str, Nodes]
    relations: list[Relation]
    warnings: list[str] = field(default_factory=list, repr=False)
    events: list[EventTable] = field(default_factory=list, repr=False)
    """The rows that have more to them than an edge. `event_tables` adds the others."""

    @classmethod
    def from_dict(cls, value: Mapping[str, Any]) -> Self:
        """Read the `graph` object of a job. Arrays and SciPy matrices may stand in for its lists."""
        return cls._assemble(*read_graph(value))

    @classmethod
    def from_pyg(cls, data: Any) -> Self:
        """Read a `HeteroData`, or a `Data` as the one type `node`. Ids are row numbers, unless `to_pyg` gave others.

        Features come from `x`, labels from `y`, and edges from `edge_index` and `edge_weight`, or `adj_t` or `adj`.
        """
        nodes, edges, warnings = read_pyg(data)
        graph = cls._assemble(nodes, edges)
        return replace(graph, warnings=[*warnings, *graph.warnings])

    def to_pyg(self) -> "HeteroData":
        """A copy as a `HeteroData`, which `from_pyg` reads back, with weights as 32-bit floats.

        Each type's ids, names and classes are in its arrays `stencil_ids`, `stencil_names` and `stencil_classes`.
        """
        return write_pyg(self.nodes, self.relations)

    @classmethod
    def load(cls, file: File, *, features: bool = True, access: Access = "copy") -> Self:
        """Read a file from `save`. Without `features`, only the structure is read, which is much less.

        With the `access` "map", large arrays stay in the file. A "lazy" graph serves only to be extended.
        """
        return cls(*load_graph(file, features=features, access=access))

    def save(self, file: File) -> None:
        """Write the whole graph as one npz file, with no pickle."""
        save_graph(file, self.nodes, self.relations, self.warnings, self.events)

    def event_tables(self) -> list[EventTable]:
        """All the events. A relation that has only edges gives a table with one event for each."""
        fed = fed_edge_types(self.events)
        unfed = [relation for relation in self.relations if relation.edge_type not in fed]
        return [*self.events, *map(EventTable.of_relation, unfed)]

    def as_of(self, moment: float | str | date, *, keep_nodes: bool = False) -> Self:
        """The graph of the events and the nodes at or before a moment. What has no time counts as older than all else.

        Args:
            moment: Seconds since 1970, ISO 8601 text or a date. A date alone is its 00:00 UTC.
            keep_nodes: Whether later nodes stay, with no edges, so that every node keeps its row.
        """
        seconds = seconds_of(moment)
        if seconds is None or math.isnan(seconds):
            raise GraphError(f"{quote(moment)} is not a date or a time. {TIME_MEND}")
        edges = selection.until((self.relations, self.events), seconds)
        are_later = {kind: nodes.times > seconds for kind, nodes in self.nodes.items() if nodes.times is not None}
        later_rows = {kind: np.flatnonzero(is_later) for kind, is_later in are_later.items() if is_later.any()}
        if not keep_nodes:
            return self._with_edges(edges).subgraph({kind: np.flatnonzero(~are_later[kind]) for kind in later_rows})
        for edge_type in [relation.edge_type for relation in self.relations]:
            if edge_type.source_type in later_rows:
                edges = selection.without_edges(edges, edge_type, later_rows[edge_type.source_type], None)
            if edge_type.target_type in later_rows:
                edges = selection.without_edges(edges, edge_type, None, later_rows[edge_type.target_type])
        return self._with_edges(edges)

    def without_events(self, relation: Relation, source_rows: NDArray[Any], target_rows: NDArray[Any]) -> Self:
        """The graph without every event that gives one of these edges, whose edges in other relations go too.

        Args:
            relation: One of `relations`.
            source_rows: For each edge, the row of its source.
            target_rows: Likewise of its target.
        """
        edges = self.relations, self.events
        return self._with_edges(selection.without_events(edges, relation.edge_type, source_rows, target_rows))

    def subgraph(self, rows: Mapping[str, NDArray[np.intp]]) -> Self:
        """Some of the nodes, with the edges and events among them.

        Args:
            rows: By type, the rows to keep, in rising order. A type that is left out is kept whole.
        """
        nodes, new_rows = dict(self.nodes), {}
        for kind, kept in rows.items():
            if len(kept) < len(nodes[kind]):
                new_rows[kind] = selection.new_rows_of(kept, len(nodes[kind]))
                nodes[kind] = nodes[kind].take(kept, is_lazy=True)
        node_counts = {kind: len(group) for kind, group in nodes.items()}
        relations, events = selection.among((self.relations, self.events), new_rows, node_counts)
        return replace(self, nodes=nodes, relations=relations, events=events)

    def without_labels(self) -> Self:
        bare = {kind: replace(nodes, labels=None, numbers=None) for kind, nodes in self.nodes.items()}
        return replace(self, nodes=bare)

    @property
    def node_count(self) -> int:
        return sum(map(len, self.nodes.values()))

    @property
    def edge_count(self) -> int:
        return sum(relation.matrix.nnz for relation in self.relations)

    def _with_edges(self, edges: selection.Edges) -> Self:
        relations, events = edges
        return replace(self, relations=relations, events=events)

    @classmethod
    def _assemble(cls, nodes: dict[str, Nodes], edges: dict[EdgeType, list[EdgeList]]) -> Self:
        node_counts = {kind: len(group) for kind, group in nodes.items()}
        graph = cls(nodes, *derive_relations(as_sources(edges), node_counts))
        if not graph.edge_count:
            raise GraphError("The graph is empty: it has no edges. Add at least one, with a weight above 0.")
        return graph
