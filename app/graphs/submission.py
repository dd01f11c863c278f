"""Checks an uploaded graph and stores it."""

from typing import Any

from app.errors import TooLargeError
from app.graphs.schemas import GraphAnswer
from app.http.parsing import parse_json
from app.limits import require_within
from app.settings import Settings
from app.store.graphs import adding_graph
from app.store.store import Store
from app.uploads.isolation import Upload
from stencil_core import Graph
from stencil_core.errors import quote


def submit_graph(store: Store, upload: Upload) -> GraphAnswer:
    graph = read_graph(parse_json(upload.read(), store.settings), store.settings)
    with adding_graph(store, graph, standalone=True) as (_, stored):
        return GraphAnswer.of(stored)


def read_graph(value: Any, settings: Settings) -> Graph:
    if isinstance(value, dict) and isinstance(edge_lists := value.get("edges"), list):
        require_within(settings, "max_edge_lists", len(edge_lists), "The length of graph.edges", TooLargeError)
    graph = Graph.from_dict(value)
    require_within(settings, "max_nodes", graph.node_count, "The number of nodes", TooLargeError)
    require_within(settings, "max_edges", graph.edge_count, "The number of edges", TooLargeError)
    for node_type, nodes in graph.nodes.items():
        if nodes.features is not None:
            what = f"The feature width of {quote(node_type)}"
            require_within(settings, "max_feature_width", nodes.features.shape[1], what, TooLargeError)
    return graph
