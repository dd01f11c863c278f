"""Applies an update to a graph, and finds what it really changed. Removals come first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from stencil_core.errors import GraphError, choices, listing, quote
from stencil_core.graph.columns import rows_of, take
from stencil_core.graph.features import LazyRows
from stencil_core.graph.graph import Graph
from stencil_core.graph.growth import grown
from stencil_core.graph.selection import new_rows_of
from stencil_core.graph.subgraph import Rows
from stencil_core.graph.updating.edge_edits import EdgeCounts, EdgeEdits
from stencil_core.graph.updating.node_edits import Edited, edited
from stencil_core.graph.updating.update import Update
from stencil_core.linalg.sets import sorted_unique

_NO_ROWS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class Change:
    """The nodes that stay keep their order, and the new ones follow them."""

    graph: Graph
    kept: Rows
    """For each node that stays, its row in the earlier graph."""
    reembedded: Rows = field(default_factory=dict)
    """Those of them whose features or edges have changed."""
    metadata_changed: Rows = field(default_factory=dict)
    """Those whose name or label has."""
    retired: dict[str, list[str]] = field(default_factory=dict)
    """The ids of the nodes that are removed, or have lost most of their edges: what a model knew of them is wrong."""
    edges: EdgeCounts = field(default_factory=EdgeCounts)
    attributes_changed: Rows = field(default_factory=dict)
    features_changed: Rows = field(default_factory=dict)

    @classmethod
    def of_growth(cls, earlier: Graph, graph: Graph) -> Self:
        """For an extension, which keeps every node as it is, in its row."""
        kept = {kind: np.arange(len(nodes)) for kind, nodes in earlier.nodes.items()}
        return cls(graph, kept, edges=EdgeCounts(added=graph.edge_count - earlier.edge_count))

    def followed_by(self, later: "Change") -> "Change":
        """Both as one change. `later` is a change to this one's graph."""
        # A node that this change added is new in the whole, whatever the later one does to it.
        kept = {kind: self.kept[kind][rows[rows < len(self.kept[kind])]] for kind, rows in later.kept.items()}
        new_rows = {kind: new_rows_of(rows, len(self.graph.nodes[kind])) for kind, rows in later.kept.items()}

        def united(first: Rows, second: Rows) -> Rows:
            whole = {}
            for kind in kept:
                rows = np.union1d(new_rows[kind][first.get(kind, _NO_ROWS)], second.get(kind, _NO_ROWS))
                whole[kind] = rows[(rows >= 0) & (rows < len(kept[kind]))].astype(np.intp)
            return whole

        return Change(
            graph=later.graph,
            kept=kept,
            reembedded=united(self.reembedded, later.reembedded),
            metadata_changed=united(self.metadata_changed, later.metadata_changed),
            retired={kind: [*self.retired.get(kind, []), *later.retired.get(kind, [])] for kind in kept},
            edges=EdgeCounts(*(first + second for first, second in zip(self.edges, later.edges, strict=True))),
            attributes_changed=united(self.attributes_changed, later.attributes_changed),
            features_changed=united(self.features_changed, later.features_changed),
        )

    def changed(self, kind: str) -> np.ndarray:
        """The nodes that stay, and differ in anything."""
        parts = self.reembedded, self.metadata_changed, self.attributes_changed
        return sorted_unique(np.concatenate([part.get(kind, _NO_ROWS) for part in parts]))

    def new(self, kind: str) -> np.ndarray:
        return np.arange(len(self.kept[kind]), len(self.graph.nodes[kind]))

    def to_embed(self, kind: str) -> np.ndarray:
        return np.concatenate([self.reembedded.get(kind, _NO_ROWS), self.new(kind)])


def update_graph(graph: Graph, update: Mapping[str, Any] | Update) -> Change:
    """Change, add or remove nodes and edges. `graph` itself stays as it is.

    Args:
        graph: The graph so far.
        update: An object with `graph`, `remove` or both, as the service takes it; `Reading.as_update()` of tables;
            or a `difference`.

    Returns:
        The new graph, whose `warnings` are about the update alone, with the nodes that have changed.
    """
    change = checked_change(graph, update if isinstance(update, Update) else Update.read(graph, update))
    return replace(change, graph=in_memory(change.graph))


def checked_change(graph: Graph, update: Update) -> Change:
    """As `change_of`, with the checks of a request."""
    if update.is_empty:
        raise GraphError("There is nothing to change. Give nodes or edges under graph, or under remove.")
    for kind, ids in update.removal.nodes.items():
        if kind not in graph.nodes:
            raise GraphError(f"remove.nodes has the unknown node type {quote(kind)}. {choices(kind, graph.nodes)}")
        known = rows_of(graph.nodes[kind].ids, ids)
        if unknown := [node for node in ids if node not in known]:
            raise GraphError(f"There is no {quote(kind)} to remove with these ids: {listing(unknown)}. Leave them out.")
    for kind in update.graph.nodes.keys() & graph.nodes.keys():
        known_as = {name.casefold(): name for name in graph.nodes[kind].attributes}
        for name in update.graph.nodes[kind].attributes.keys() - graph.nodes[kind].attributes.keys():
            if alike := known_as.get(name.casefold()):
                raise GraphError(f"{quote(kind)} has the attribute {quote(alike)}, not {quote(name)}. Write it so.")
    return change_of(graph, update)


def change_of(graph: Graph, update: Update) -> Change:
    """Dense features come as `LazyRows`. A node to be removed that is not there is passed over."""
    edge_edits = EdgeEdits(_lazy(graph))
    removed = {kind: rows_of(graph.nodes[kind].ids, ids) for kind, ids in update.removal.all_nodes.items()}
    edge_edits.remove_nodes({kind: np.array(sorted(rows.values()), dtype=np.intp) for kind, rows in removed.items()})
    edge_edits.add_nodes(update.graph.nodes)
    absent = edge_edits.replace_edges(update)
    _require_schema(graph, edge_edits.graph)

    nodes = dict(edge_edits.graph.nodes)
    reembedded, metadata_changed, attributes_changed, features_changed, retired = {}, {}, {}, {}, {}
    for kind, kept in edge_edits.kept.items():
        given = [one for one in update.given if one.node_type == kind]
        edits = Edited(nodes[kind], features_changed=_NO_ROWS, metadata_changed=_NO_ROWS, attributes_changed=_NO_ROWS)
        if kind in update.graph.nodes and (given or update.graph.nodes[kind].times is not None):
            edits = edited(kind, nodes[kind], len(kept), update.graph.nodes[kind], given)
        nodes[kind] = edits.nodes
        metadata_changed[kind] = edits.metadata_changed
        features_changed[kind] = edits.features_changed
        attributes_changed[kind] = edits.attributes_changed
        reembedded[kind] = np.union1d(edits.features_changed, edge_edits.touched(kind))
        retired[kind] = [*removed.get(kind, ()), *take(nodes[kind].ids, edge_edits.stale(kind))]
    warnings = list(update.graph.warnings)
    if absent:
        warnings.append(f"{absent:,} of the edges to remove were not there.")
    changed_graph = replace(edge_edits.graph, nodes=nodes, warnings=warnings)
    return Change(
        changed_graph,
        edge_edits.kept,
        reembedded,
        metadata_changed,
        retired,
        edge_edits.counts,
        attributes_changed,
        features_changed,
    )


def without_nodes(graph: Graph, removed: Rows) -> Graph:
    """As an update removes them: with their edges, and their part in every event. The rows are in rising order."""
    edge_edits = EdgeEdits(graph)
    edge_edits.remove_nodes(removed)
    return edge_edits.graph


def with_layers(graph: Graph, layers: Sequence[Graph | Update]) -> Graph:
    """With each addition or update in turn. A run of additions is merged at once."""
    additions: list[Graph] = []
    for layer in layers:
        if isinstance(layer, Graph):
            additions.append(layer)
        else:
            graph = change_of(grown(graph, *additions), layer).graph
            additions = []
    return grown(graph, *additions) if additions else graph


def in_memory(graph: Graph) -> Graph:
    """With no `LazyRows`."""
    return _with_features(graph, lambda rows: rows.whole() if isinstance(rows, LazyRows) else rows)


def _lazy(graph: Graph) -> Graph:
    return _with_features(graph, lambda rows: LazyRows([rows]) if isinstance(rows, np.ndarray) else rows)


def _with_features(graph: Graph, convert: Any) -> Graph:
    return replace(
        graph, nodes={kind: replace(one, features=convert(one.features)) for kind, one in graph.nodes.items()}
    )


def _require_schema(earlier: Graph, graph: Graph) -> None:
    emptied = [f"no {quote(kind)} nodes" for kind, nodes in graph.nodes.items() if earlier.nodes[kind] and not nodes]
    for before, relation in zip(earlier.relations, graph.relations, strict=True):
        if before.matrix.nnz and not relation.matrix.nnz:
            emptied.append(f"no edges of {relation.edge_type}")
    if emptied:
        raise GraphError(f"The update would leave {emptied[0]}, which the model reads. Train a new job without them.")
