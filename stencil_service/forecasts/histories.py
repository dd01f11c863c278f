"""A job's graph as a `History`, which forecasts are fitted on and answer from."""

from dataclasses import replace

from sqlalchemy.orm import Session

from stencil_core.outcomes import History
from stencil_service.isolation import loaded_apart
from stencil_service.store.graphs import layers_of, load_graph
from stencil_service.store.jobs import get_job
from stencil_service.store.store import Store
from stencil_tables import parse_mapping
from stencil_tables.mapping import NodeTable

_ROW_BYTES = 100  # its time, its nodes, and its places in the timelines
_CELL_BYTES = 8
_EDGE_BYTES = 24


def load_history(store: Store, job_id: str) -> History:
    with store.database.read() as session:
        graph_id = get_job(session, job_id).graph_id
    mapping = layers_of(store, graph_id)[0].mapping
    # Features that came from tables are no inputs, since they were scaled on all rows.
    graph = load_graph(store, graph_id, features=mapping is None).without_labels()
    nodes = {node_type: replace(group, names=None) for node_type, group in graph.nodes.items()}
    return History(replace(graph, nodes=nodes), table_names_of(store, graph_id))


def table_names_of(store: Store, graph_id: str) -> dict[str, str]:
    """As `History` takes them."""
    mapping = layers_of(store, graph_id)[0].mapping
    tables = parse_mapping(mapping).tables if mapping else []
    return {table.layout.name: table.type for table in tables if isinstance(table, NodeTable)}


def history_of(store: Store, session: Session, job_id: str) -> History:
    """From the API's memory. It closes the session, so that no connection is held while a graph loads."""
    session.close()
    return store.cache.get(("history", job_id), lambda: loaded_apart(store, _with_size, job_id))


def _with_size(store: Store, job_id: str) -> tuple[History, int]:
    history = load_history(store, job_id)
    tables = history.tables.values()
    size = sum(len(table.times) * (_ROW_BYTES + _CELL_BYTES * len(table.columns)) for table in tables)
    return history, size + _EDGE_BYTES * history.graph.edge_count
