"""Holds requests to the limits in the settings."""

from collections.abc import Iterable
from typing import Any

from stencil_core import Graph
from stencil_core.errors import quote
from stencil_core.graph.events import fed_edge_types
from stencil_service.errors import ServiceError, TooLargeError
from stencil_service.settings import Settings
from stencil_tables.sources.files import unpacked_size
from stencil_tables.sources.handles import File


def require_within(settings: Settings, limit: str, amount: int, what: str, error: type[ServiceError]) -> None:
    allowed = getattr(settings, limit)
    if amount > allowed:
        raise error(f"{what} is {amount:,}, past the limit of {allowed:,}. Lower it, or raise STENCIL_{limit.upper()}.")


def require_edge_lists_within(settings: Settings, value: Any) -> None:
    """For a `graph` object, before it is read."""
    edge_lists = value.get("edges") if isinstance(value, dict) else None
    if isinstance(edge_lists, list):
        require_within(settings, "max_edge_lists", len(edge_lists), "The length of graph.edges", TooLargeError)


def require_graph_within(settings: Settings, graph: Graph) -> None:
    require_within(settings, "max_nodes", graph.node_count, "The number of nodes", TooLargeError)
    require_within(settings, "max_edges", _stored_edge_count(graph), "The number of edges", TooLargeError)
    require_within(settings, "max_edge_lists", len(graph.relations), "The number of relations", TooLargeError)
    for node_type, nodes in graph.nodes.items():
        if nodes.features is not None:
            what = f"The feature width of {quote(node_type)}"
            require_within(settings, "max_feature_width", nodes.features.shape[1], what, TooLargeError)


def _stored_edge_count(graph: Graph) -> int:
    """An edge counts once for each event that gives it, and an event that gives none counts as one."""
    fed = fed_edge_types(graph.events)
    plain_edges = sum(relation.matrix.nnz for relation in graph.relations if relation.edge_type not in fed)
    event_edges = 0
    for table in graph.events:
        event_edges += max(table.count, sum(len(links) for links in table.links))
    return max(graph.edge_count, plain_edges + event_edges)


def read_graph_within(settings: Settings, value: Any) -> Graph:
    require_edge_lists_within(settings, value)
    graph = Graph.from_dict(value)
    require_graph_within(settings, graph)
    return graph


def require_unpacked_within(settings: Settings, files: Iterable[File]) -> None:
    """A gzipped table, a zip or a workbook may unpack to a thousand times its size."""
    size = 0
    for path in files:
        size += unpacked_size(path, settings.max_body_bytes - size)
        require_within(settings, "max_body_bytes", size, "The tables' unpacked size so far", TooLargeError)
