"""Holds requests to the limits in the settings."""

from app.errors import ServiceError, TooLargeError
from app.settings import Settings
from stencil_core import Graph
from stencil_core.errors import quote


def require_within(settings: Settings, limit: str, amount: int, what: str, error: type[ServiceError]) -> None:
    if amount > (allowed := getattr(settings, limit)):
        raise error(f"{what} is {amount:,}, past the limit of {allowed:,}. Lower it, or raise STENCIL_{limit.upper()}.")


def require_graph_within(settings: Settings, graph: Graph) -> None:
    require_within(settings, "max_nodes", graph.node_count, "The number of nodes", TooLargeError)
    require_within(settings, "max_edges", graph.edge_count, "The number of edges", TooLargeError)
    require_within(settings, "max_edge_lists", len(graph.relations), "The number of relations", TooLargeError)
    for node_type, nodes in graph.nodes.items():
        if nodes.features is not None:
            what = f"The feature width of {quote(node_type)}"
            require_within(settings, "max_feature_width", nodes.features.shape[1], what, TooLargeError)
