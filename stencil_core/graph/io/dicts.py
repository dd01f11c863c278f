"""Reads the `graph` object of a job: nodes by type, and edges by id."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import GraphError, quote
from stencil_core.graph.columns import rows_of
from stencil_core.graph.nodes import Nodes, read_nodes
from stencil_core.graph.relations import UNNAMED, EdgeList, EdgeType
from stencil_core.graph.times import read_times
from stencil_core.graph.values import as_column, as_list, as_numbers, as_object, as_text, require_length


class _NodeIndex:
    """Row numbers by id. A type that listed its ids takes only `earlier` nodes besides; any other takes all."""

    def __init__(self, listed: dict[str, Nodes], earlier: Mapping[str, Nodes]) -> None:
        self._listed, self._earlier = listed, earlier
        self._rows = {kind: {node: row for row, node in enumerate(nodes.ids)} for kind, nodes in listed.items()}

    def rows(self, node_type: str, ids: list[str], place: str) -> NDArray[np.int64]:
        rows = self._rows.setdefault(node_type, {})
        admitted: Iterable[str] = ()
        if node_type not in self._listed:
            admitted = dict.fromkeys(ids)
        elif node_type in self._earlier:
            admitted = rows_of(self._earlier[node_type].ids, set(ids).difference(rows))
        for node in admitted:
            rows.setdefault(node, len(rows))
        try:
            return np.fromiter(map(rows.__getitem__, ids), dtype=np.int64, count=len(ids))
        except KeyError as error:
            (node,) = error.args
            raise GraphError(
                f"{place}[{ids.index(node)}] is {quote(node)}, which is not among the ids of {quote(node_type)}. "
                "Add it to that type's ids, or remove the edge."
            ) from None

    def nodes(self) -> dict[str, Nodes]:
        def whole(listed: Nodes | None, ids: list[str]) -> Nodes:
            if not listed:
                return Nodes(ids)
            return listed if len(listed) == len(ids) else Nodes.joined([listed, Nodes(ids[len(listed) :])])

        return {kind: whole(self._listed.get(kind), list(rows)) for kind, rows in self._rows.items()}


def read_graph(
    value: Any, earlier: Mapping[str, Nodes] | None = None
) -> tuple[dict[str, Nodes], dict[EdgeType, list[EdgeList]]]:
    fields = as_object(value, "graph", required=(), optional=("nodes", "edges"))
    index = _NodeIndex(_read_node_types(fields.get("nodes", {})), earlier or {})
    edges: dict[EdgeType, list[EdgeList]] = defaultdict(list)
    for number, block in enumerate(as_list(fields.get("edges", []), "graph.edges")):
        edge_type, edge_list = _read_edges(block, f"graph.edges[{number}]", index)
        edges[edge_type].append(edge_list)
    return index.nodes(), edges


def read_weights(value: Any, place: str, count: int) -> NDArray[np.float64]:
    weights = as_numbers(value, place)
    require_length(len(weights), place, count, "source")
    if (negative := weights < 0).any():
        index = negative.argmax()
        raise GraphError(f"{place}[{index}] is negative ({weights[index]}). Give a weight of 0 or more.")
    return weights


def read_edge_type(fields: Mapping[str, Any], place: str) -> EdgeType:
    return EdgeType(
        as_text(fields["source_type"], f"{place}.source_type"),
        as_text(fields.get("relation", UNNAMED), f"{place}.relation"),
        as_text(fields["target_type"], f"{place}.target_type"),
    )


def _read_node_types(value: Any) -> dict[str, Nodes]:
    if not isinstance(value, Mapping):
        raise GraphError(f"graph.nodes must be an object with a key for each node type, not {quote(value)}.")
    listed = {}
    for key, fields in value.items():
        node_type = as_text(key, "A node type in graph.nodes")
        nodes = read_nodes({} if fields is None else fields, f"graph.nodes.{node_type[:100]}")
        if nodes is not None:
            listed[node_type] = nodes
    return listed


def _read_edges(value: Any, place: str, index: _NodeIndex) -> tuple[EdgeType, EdgeList]:
    required = "source_type", "target_type", "source", "target"
    fields = as_object(value, place, required, optional=("relation", "weights", "times"))
    edge_type = read_edge_type(fields, place)
    source = as_column(fields["source"], f"{place}.source", as_text)
    target = as_column(fields["target"], f"{place}.target", as_text)
    require_length(len(target), f"{place}.target", len(source), "source")
    return edge_type, EdgeList(
        index.rows(edge_type.source_type, source, f"{place}.source"),
        index.rows(edge_type.target_type, target, f"{place}.target"),
        read_weights(fields["weights"], f"{place}.weights", len(source)) if "weights" in fields else None,
        read_times(fields["times"], f"{place}.times", len(source)) if "times" in fields else None,
    )
