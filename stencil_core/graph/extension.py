"""Extends a graph for `embed_new`, with the checks that the service makes of an extension."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stencil_core.errors import GraphError, quote
from stencil_core.graph.graph import Graph
from stencil_core.graph.growth import grown, read_addition
from stencil_core.tuning.analysis import MUCH_GROWTH


def extend_graph(graph: Graph, addition: Mapping[str, Any]) -> Graph:
    """A new graph with the nodes and edges of a `graph` object, whose edges may name earlier nodes.

    Args:
        graph: The graph so far, whose nodes keep their rows.
        addition: The new nodes and edges, in the form that `Graph.from_dict` takes.

    Returns:
        The grown graph. Its `warnings` are about the addition alone.
    """
    return add_to(graph, read_addition(graph, addition))


def add_to(graph: Graph, addition: Graph) -> Graph:
    """As `extend_graph`, for an addition that has been read. That gets the warnings too, to be stored with them."""
    if not (addition.node_count or addition.edge_count):
        raise GraphError("There is nothing to add: no nodes and no edges. Give at least one.")
    whole = grown(graph, addition)
    repeats = graph.edge_count + addition.edge_count - whole.edge_count
    if repeats > 0:
        addition.warnings.append(
            f"{repeats:,} of the edges were there already, or are given both ways. One that was there counts once, "
            "or has the new weight added."
        )
    return replace(whole, warnings=addition.warnings)


def warn_of_growth(
    graph: Graph, target_type: str, trained_nodes: int, trained_edges: int, mend: str = "Retraining is due."
) -> list[str]:
    """A warning if the graph has outgrown a model that was trained on so many target nodes and edges."""
    growth = {
        f"{quote(target_type)} nodes": len(graph.nodes[target_type]) / trained_nodes - 1,
        "edges": graph.edge_count / trained_edges - 1,
    }
    what, most = max(growth.items(), key=lambda item: item[1])
    if most <= MUCH_GROWTH:
        return []
    return [f"The graph has {most:.0%} more {what} than the model was trained on. {mend}"]
