"""Puts a graph together from what a reader found."""

from collections.abc import Sequence

from stencil_core.graph.derivation import Source, derive_relations
from stencil_core.graph.graph import Graph
from stencil_core.graph.nodes import Nodes


def assemble(nodes: dict[str, Nodes], sources: Sequence[Source], warnings: Sequence[str] = ()) -> Graph:
    """The graph of these nodes and edges, which may have none, as an addition or an update may.

    Args:
        nodes: By type.
        sources: Tables of events, and plain lists of edges, in the order that the relations are to have.
        warnings: The reader's own. Those of repeated edges follow them.
    """
    derived = derive_relations(sources, {node_type: len(group) for node_type, group in nodes.items()})
    return Graph(nodes, derived.relations, [*warnings, *derived.warnings], derived.tables)
