"""Keeps the nodes that a name has forgotten out of a training, whatever graph it brings."""

from contextlib import suppress

import numpy as np
from sqlalchemy import select

from stencil_core import Graph
from stencil_core.errors import quote
from stencil_core.graph.subgraph import Rows
from stencil_core.graph.updating import change_of
from stencil_core.graph.updating.update import Removal, Update
from stencil_service.names.forgotten import forgotten_of, ids_at, warnings_without
from stencil_service.names.queue import entry_row
from stencil_service.scheduler import leases
from stencil_service.scheduler.compactions import add_compaction
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import graph_key
from stencil_service.store.graphs import adding_graph, get_graph, load_graph, new_graph
from stencil_service.store.models import Job
from stencil_service.store.store import Store


class _AlreadyDoneError(Exception):
    """Another worker of the same attempt was quicker."""


def graph_to_train_on(store: Store, lease: Lease[Job]) -> Graph:
    """If the job's graph holds forgotten nodes, the job gets a layer that removes them."""
    while True:
        with leases.holding(store, lease) as job:
            pass
        graph = load_graph(store, job.graph_id)
        rows = _forgotten_rows(store, job, graph)
        if not rows:
            return graph
        with suppress(_AlreadyDoneError):
            _remove(store, lease, job, graph, rows)


def _forgotten_rows(store: Store, job: Job, graph: Graph) -> Rows:
    """Those that were forgotten before it was accepted. Its catch-up removes the later ones."""
    with store.database.read() as session:
        entry = entry_row(session, job.id)
        if entry is None or (entry.parent and not entry.has_own_graph):  # the head's graph has none
            return {}
        source = session.scalar(select(Job.name).where(Job.id == job.start_from))
        by_name = [forgotten_of(session, job.name, up_to=entry.number)]
        if source not in (None, job.name):
            by_name.append(forgotten_of(session, source))
    rows: Rows = {}
    for forgotten in by_name:
        for node_type, found in forgotten.rows_in(graph).items():
            rows[node_type] = np.union1d(rows.get(node_type, found), found)
    return rows


def _remove(store: Store, lease: Lease[Job], job: Job, graph: Graph, rows: Rows) -> None:
    warnings = warnings_without(graph, rows)
    for node_type, found in rows.items():
        warnings.append(
            f"{len(found):,} of the {quote(node_type)} nodes have been forgotten, and are left out. "
            "To bring one back, list it in an update."
        )
    update = Update(Graph({}, [], warnings), [], Removal(ids_at(graph, rows)))
    layer = new_graph(change_of(graph, update).graph, standalone=False, is_update=True, removes_nodes=True)
    with adding_graph(store, layer, {graph_key(layer.id): update}) as session:
        session.flush()
        held = leases.held(session, lease)
        if held.graph_id != job.graph_id:
            raise _AlreadyDoneError
        layer.parent_id = job.graph_id
        layer.origin_id = get_graph(session, job.graph_id).origin_id
        held.graph_id = layer.id
        add_compaction(session)  # which erases them from the upload
