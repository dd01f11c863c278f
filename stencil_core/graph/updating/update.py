"""An update: nodes and edges that are given anew, and those that are removed. It names all by id."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from stencil_core.archive import File, read_archive
from stencil_core.errors import GraphError, quote
from stencil_core.graph.assembly import assemble
from stencil_core.graph.derivation import as_sources
from stencil_core.graph.graph import Graph
from stencil_core.graph.io.dicts import read_edge_type, read_graph
from stencil_core.graph.io.files import FORMAT_VERSION, save_graph
from stencil_core.graph.relations import EdgeType
from stencil_core.graph.values import as_column, as_list, as_object, as_text, require_length

# The file is a graph's, with this key in its header. Under it, each tuple below is a list of its fields in order.
_UPDATE, _GIVEN, _NODES, _EDGES = "update", "given", "removed_nodes", "removed_edges"
_EVENTS, _DROPPED, _IS_EXACT = "removed_events", "dropped_nodes", "is_exact"  # which format 4 added


class Given(NamedTuple):
    """What some listed nodes are given. Nodes that were there keep all else."""

    node_type: str
    rows: list[int]
    """In the update's own graph."""
    field: str
    """`names`, `labels`, `times`, `attributes` or `features`."""
    part: Any = None
    """An attribute's name; or the first feature column and the one after the last, where None is all."""


class RemovedEdges(NamedTuple):
    edge_type: EdgeType
    source: list[str]
    target: list[str] | None
    """None for all that leave the sources."""


class RemovedEvents(NamedTuple):
    table: str
    keys: list[int] | None
    """None for the whole table."""


@dataclass(frozen=True)
class Removal:
    nodes: dict[str, list[str]] = field(default_factory=dict)
    edges: list[RemovedEdges] = field(default_factory=list)
    events: list[RemovedEvents] = field(default_factory=list)
    dropped_nodes: dict[str, list[str]] = field(default_factory=dict)
    """Those whose rows have left their table. They go as `nodes` do, but nobody has asked that they be forgotten."""

    @property
    def all_nodes(self) -> dict[str, list[str]]:
        node_types = self.nodes | self.dropped_nodes
        return {one: [*self.nodes.get(one, []), *self.dropped_nodes.get(one, [])] for one in node_types}

    @classmethod
    def read(cls, value: Any) -> Self:
        """From a `remove` object."""
        fields = as_object(value, "remove", required=(), optional=("nodes", "edges"))
        by_type = fields.get("nodes", {})
        if not isinstance(by_type, Mapping):
            raise GraphError(f"remove.nodes must be an object with a list of ids for each type, not {quote(by_type)}.")
        nodes = {}
        for key, listed in by_type.items():
            kind = as_text(key, "A node type in remove.nodes")
            if ids := as_column(listed, f"remove.nodes.{kind[:100]}", as_text):
                nodes[kind] = ids
        blocks = as_list(fields.get("edges", []), "remove.edges")
        edges = [_read_edges(block, f"remove.edges[{number}]") for number, block in enumerate(blocks)]
        return cls(nodes, [block for block in edges if block.source])


@dataclass(frozen=True)
class Update:
    graph: Graph
    given: list[Given]
    removal: Removal
    is_exact: bool = False
    """Whether its events stay as they are given: in the tables of their names, and with no time if they have none."""

    @property
    def is_empty(self) -> bool:
        has_events = any(table.count for table in self.graph.events)
        return not (self.graph.node_count or has_events) and self.removal == Removal()

    @classmethod
    def read(cls, earlier: Graph, value: Any) -> Self:
        """From an object with `graph`, `remove` or both."""
        fields = as_object(value, "The update", required=(), optional=("graph", "remove"))
        given = fields.get("graph", {})
        nodes, edges = read_graph(given, earlier=earlier.nodes)
        graph = assemble(nodes, as_sources(edges))
        return cls(graph, list(_given_in(given.get("nodes") or {})), Removal.read(fields.get("remove", {})))

    def save(self, file: File) -> None:
        stored = {
            _GIVEN: self.given,
            _NODES: self.removal.nodes,
            _EDGES: self.removal.edges,
            _EVENTS: self.removal.events,
            _DROPPED: self.removal.dropped_nodes,
            _IS_EXACT: self.is_exact,
        }
        graph = self.graph
        save_graph(file, graph.nodes, graph.relations, graph.warnings, graph.events, {_UPDATE: stored})

    @classmethod
    def load(cls, file: File, *, features: bool = True) -> Self:
        header, _ = read_archive(file, "graph", FORMAT_VERSION, is_wanted=lambda _: False)
        stored = header[_UPDATE]
        given = [Given(*one) for one in stored[_GIVEN]]
        edges = [RemovedEdges(EdgeType(*edge_type), *ends) for edge_type, *ends in stored[_EDGES]]
        wanted = [one for one in given if features or one.field != "features"]
        events = [RemovedEvents(*one) for one in stored.get(_EVENTS, [])]
        removal = Removal(stored[_NODES], edges, events, stored.get(_DROPPED, {}))
        return cls(Graph.load(file, features=features), wanted, removal, stored.get(_IS_EXACT, False))


def _given_in(nodes: Mapping[Any, Any]) -> Iterator[Given]:
    for kind, fields in nodes.items():
        if not fields or fields.get("ids") is None or not len(fields["ids"]):
            continue
        rows = list(range(len(fields["ids"])))
        for key in "names", "labels", "features":
            if fields.get(key) is not None:
                yield Given(str(kind), rows, key)
        for name in fields.get("attributes") or ():
            yield Given(str(kind), rows, "attributes", str(name))


def _read_edges(value: Any, place: str) -> RemovedEdges:
    fields = as_object(value, place, ("source_type", "target_type", "source"), optional=("relation", "target"))
    source = as_column(fields["source"], f"{place}.source", as_text)
    target = None
    if "target" in fields:
        target = as_column(fields["target"], f"{place}.target", as_text)
        require_length(len(target), f"{place}.target", len(source), "source")
    elif "target" in value:
        raise GraphError(f"{place}.target is null. List the targets, or leave the key out to remove all their edges.")
    return RemovedEdges(read_edge_type(fields, place), source, target)
