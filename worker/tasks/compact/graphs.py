"""Rewrites a chain of a graph's layers as one file, so that the layers which hold a removed node can go."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_core import Graph
from stencil_core.graph.columns import rows_of
from stencil_core.graph.updating.edge_edits import Rewiring
from stencil_service.errors import ConflictError, NotFoundError
from stencil_service.scheduler import leases
from stencil_service.scheduler.cleanup import schedule_cleanup
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import GRAPH_FILE, TRANSFORMS_FILE, attempt_key
from stencil_service.store.graphs import (
    LONGEST_CHAIN,
    is_used,
    layers_of,
    load_graph,
    load_update,
    release_graph,
    summarise,
)
from stencil_service.store.models import Compaction, Job, Status, StoredGraph
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms

NodeIds = dict[str, list[str]]


def flatten_graphs(store: Store, lease: Lease[Compaction]) -> None:
    while True:
        with store.database.snapshot() as session:
            if (graph_id := next(_due(session), None)) is None:
                return
        try:
            _flatten(store, lease, graph_id)
        except (NotFoundError, ConflictError):
            with store.database.read() as session:
                if session.get(StoredGraph, graph_id):  # and so was not just deleted
                    raise


def forget_in_uploads(store: Store, lease: Lease[Compaction]) -> None:
    """A graph that was uploaded to be kept loses the removed nodes too, once no job uses it."""
    with store.database.read() as session:
        layers = session.scalars(select(StoredGraph).where(StoredGraph.forgotten.is_not(None))).all()
    for layer in layers:
        with store.database.read() as session:
            if (upload := session.get(StoredGraph, layer.upload_id)) and is_used(session, upload.id):
                continue
        if upload:
            rewiring = Rewiring(graph := load_graph(store, upload.id))
            removed = {kind: rows_of(graph.nodes[kind].ids, ids) for kind, ids in (layer.forgotten or {}).items()}
            rewiring.remove_nodes({kind: np.array(sorted(rows.values()), np.intp) for kind, rows in removed.items()})
            _write(store, lease, upload, rewiring.graph)
        with store.database.write(exclusive=True) as session:
            leases.held(session, lease)
            if upload and (stored := session.get(StoredGraph, upload.id)):
                if is_used(session, upload.id):
                    continue
                _publish(store, session, stored, rewiring.graph)
            if stored := session.get(StoredGraph, layer.id):
                stored.forgotten, stored.upload_id = None, layer.upload_id if upload else None


def _due(session: Session) -> Iterator[str]:
    """The first layer that is needed, from each removal whose earlier graph has no job; and the ends of long chains."""
    columns = StoredGraph.id, StoredGraph.parent_id, StoredGraph.is_update, StoredGraph.removes_nodes
    layers = {row.id: row for row in session.execute(select(*columns).where(StoredGraph.parent_id.is_not(None)))}
    used = set(session.scalars(select(Job.graph_id)))
    unsettled = set(
        session.scalars(select(Job.graph_id).where(Job.extends.is_not(None), Job.status != Status.SUCCEEDED))
    )
    children = defaultdict(list)
    for layer in layers.values():
        children[layer.parent_id].append(layer.id)
    for graph_id, layer in layers.items():
        updates, above = 0, graph_id
        while above in layers:
            updates, above = updates + layers[above].is_update, layers[above].parent_id
        if graph_id not in unsettled and (
            updates >= LONGEST_CHAIN or (layer.removes_nodes and layer.parent_id not in used)
        ):
            needed = graph_id
            while needed not in used and len(later := children[needed]) == 1 and later[0] not in unsettled:
                needed = later[0]
            yield needed


def _flatten(store: Store, lease: Lease[Compaction], graph_id: str) -> None:
    layers, graph = layers_of(store, graph_id), load_graph(store, graph_id)
    upload_id = layers[0].id if layers[0].standalone else layers[0].upload_id
    forgotten = _forgotten(store, layers, graph, upload_id) if upload_id else {}
    _write(store, lease, layers[-1], graph)
    with store.database.write(exclusive=True) as session:
        leases.held(session, lease)
        if (stored := session.get(StoredGraph, graph_id)) is None:
            return schedule_cleanup(store, session, "graph", graph_id)
        parent_id, stored.parent_id, stored.mapping = stored.parent_id, None, layers[0].mapping
        stored.is_update = stored.removes_nodes = False
        stored.upload_id, stored.forgotten = upload_id, forgotten or None
        _publish(store, session, stored, graph)
        return release_graph(store, session, parent_id)


def _forgotten(store: Store, layers: list[StoredGraph], graph: Graph, upload_id: str) -> NodeIds:
    """The nodes that the layers removed for good, and that the upload still has."""
    removed = defaultdict(list, {kind: list(ids) for kind, ids in (layers[0].forgotten or {}).items()})
    for layer in layers:
        for kind, ids in load_update(store, layer).removal.nodes.items() if layer.removes_nodes else ():
            removed[kind] += ids
    with store.database.read() as session:
        if not removed or session.get(StoredGraph, upload_id) is None:
            return {}
    upload = load_graph(store, upload_id, features=False, access="lazy")
    held = {kind: rows_of(upload.nodes[kind].ids, ids) for kind, ids in removed.items()}
    gone = {kind: set(ids).difference(rows_of(graph.nodes[kind].ids, ids)) for kind, ids in held.items()}
    return {kind: sorted(ids) for kind, ids in gone.items() if ids}


def _write(store: Store, lease: Lease[Compaction], stored: StoredGraph, graph: Graph) -> None:
    """Under the graph's next attempt. Warnings are left out, since they may quote a node."""
    parts = {GRAPH_FILE: replace(graph, warnings=[]).save}
    parts[TRANSFORMS_FILE] = load_transforms(store, stored.id).without_unused(graph).save
    for name, save in parts.items():
        with store.artifacts.replacing(
            attempt_key("graph", stored.id, stored.attempt + 1, name), lease.key(name)
        ) as file:
            save(file)


def _publish(store: Store, session: Session, stored: StoredGraph, graph: Graph) -> None:
    stored.attempt, stored.is_compacted = stored.attempt + 1, True
    stored.summary = summarise(replace(graph, warnings=[]))
    schedule_cleanup(store, session, "graph", stored.id)
