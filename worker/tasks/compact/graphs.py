"""Rewrites a chain of a graph's layers as one file, so that the layers which hold a removed node can go."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import IO

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_core import Graph
from stencil_core.graph.columns import rows_of
from stencil_core.graph.updating import without_nodes
from stencil_service.errors import ConflictError, NotFoundError
from stencil_service.scheduler import leases
from stencil_service.scheduler.cleanup import schedule_cleanup
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import GRAPH_FILE, TRANSFORMS_FILE, attempt_key
from stencil_service.store.graphs import (
    LONGEST_CHAIN,
    chain_length,
    is_used,
    layers_of,
    load_graph,
    load_update,
    release_graph,
    summarise,
)
from stencil_service.store.models import Compaction, Job, LogEntry, Status, StoredGraph
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms

NodeIds = dict[str, list[str]]


def flatten_graphs(store: Store, lease: Lease[Compaction]) -> None:
    while True:
        with store.database.snapshot() as session:
            graph_id = next(_due(session), None)
        if graph_id is None:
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
        has_forgotten = StoredGraph.forgotten.is_not(None) & StoredGraph.parent_id.is_(None)
        compacted_graphs = session.scalars(select(StoredGraph).where(has_forgotten)).all()
    for compacted in compacted_graphs:
        _forget_in_upload(store, lease, compacted)


def _forget_in_upload(store: Store, lease: Lease[Compaction], compacted: StoredGraph) -> None:
    with store.database.read() as session:
        upload = session.get(StoredGraph, compacted.upload_id)  # None, if it has been deleted
        if upload and is_used(session, upload.id):
            return
    graph = None
    if upload:
        graph = _without_nodes(load_graph(store, upload.id), compacted.forgotten or {})
        _write(store, lease, upload, graph)

    # Both rows are read again, since either may have been deleted or put to use meanwhile.
    with store.database.write(exclusive=True) as session:
        leases.held(session, lease)
        upload_now = session.get(StoredGraph, compacted.upload_id)
        if upload_now and graph:
            if is_used(session, upload_now.id):
                return
            _publish(store, session, upload_now, graph)
        compacted_now = session.get(StoredGraph, compacted.id)
        if compacted_now and compacted_now.forgotten == compacted.forgotten:  # or else an erasure has added to them
            compacted_now.forgotten = None
            compacted_now.upload_id = upload.id if upload else None


def _without_nodes(graph: Graph, removed_ids: NodeIds) -> Graph:
    removed_rows = {}
    for node_type, ids in removed_ids.items():
        row_of_id = rows_of(graph.nodes[node_type].ids, ids)
        removed_rows[node_type] = np.array(sorted(row_of_id.values()), dtype=np.intp)
    return without_nodes(graph, removed_rows)


def _due(session: Session) -> Iterator[str]:
    """The graphs to write whole: after each removal whose earlier graph has no job, and at the ends of long chains."""
    columns = (
        StoredGraph.id,
        StoredGraph.parent_id,
        StoredGraph.is_update,
        StoredGraph.removes_nodes,
        StoredGraph.sync_name,
    )
    layers = {row.id: row for row in session.execute(select(*columns).where(StoredGraph.parent_id.is_not(None)))}
    used = set(session.scalars(select(Job.graph_id)))
    marked_by_erasure = set(session.scalars(select(StoredGraph.id).where(StoredGraph.forgotten.is_not(None))))
    # Until its job has succeeded, a layer is still to be applied, and may move onto another parent.
    # One that a log holds is still to be applied to a new model.
    unapplied: set[str | None] = set(
        session.scalars(select(Job.graph_id).where(Job.extends.is_not(None), Job.status != Status.SUCCEEDED))
    )
    unapplied.update(session.scalars(select(LogEntry.layer_id).where(LogEntry.layer_id.is_not(None))))
    children = defaultdict(list)
    for layer in layers.values():
        children[layer.parent_id].append(layer.id)

    def count_updates(graph_id: str) -> int:
        chain = []
        while graph_id in layers:
            chain.append(layers[graph_id])
            graph_id = layers[graph_id].parent_id
        return chain_length(chain)

    def first_needed(graph_id: str) -> str:
        """A layer that has no job and only one child is passed over, since it goes once the child stands alone."""
        while graph_id not in used and len(children[graph_id]) == 1 and children[graph_id][0] not in unapplied:
            graph_id = children[graph_id][0]
        return graph_id

    for graph_id, layer in layers.items():
        if graph_id in unapplied:
            continue
        can_forget = layer.removes_nodes and layer.parent_id not in used
        if can_forget or graph_id in marked_by_erasure or count_updates(graph_id) >= LONGEST_CHAIN:
            yield first_needed(graph_id)


def _flatten(store: Store, lease: Lease[Compaction], graph_id: str) -> None:
    layers = layers_of(store, graph_id)
    graph = load_graph(store, graph_id)
    first = layers[0]
    upload_id, forgotten = forgotten_in_upload(store, layers, graph)
    _write(store, lease, layers[-1], graph)

    with store.database.write(exclusive=True) as session:
        leases.held(session, lease)
        stored = session.get(StoredGraph, graph_id)
        if stored is None:  # deleted meanwhile, so what was just written must go too
            schedule_cleanup(store, session, "graph", graph_id)
            return
        parent_id = stored.parent_id
        stored.parent_id = None
        stored.mapping = first.mapping
        stored.is_update = False
        stored.removes_nodes = False
        stored.upload_id = upload_id
        stored.forgotten = forgotten or None
        _publish(store, session, stored, graph)
        release_graph(store, session, parent_id)


def forgotten_in_upload(store: Store, layers: list[StoredGraph], graph: Graph) -> tuple[str | None, NodeIds]:
    """The kept upload that the layers start from, if any; and its nodes that they have removed for good."""
    upload_id = layers[0].id if layers[0].standalone else layers[0].upload_id
    if upload_id is None:
        return None, {}
    removals = [layers[0].forgotten or {}]
    removals += [load_update(store, layer).removal.nodes for layer in layers if layer.removes_nodes]
    removed: NodeIds = defaultdict(list)
    for removal in removals:
        for node_type, ids in removal.items():
            removed[node_type] += ids
    with store.database.read() as session:
        if not removed or session.get(StoredGraph, upload_id) is None:
            return upload_id, {}

    upload = load_graph(store, upload_id, features=False, access="lazy")
    forgotten = {}
    for node_type in removed.keys() & upload.nodes.keys():
        ids = removed[node_type]
        in_upload = rows_of(upload.nodes[node_type].ids, ids)
        added_again = rows_of(graph.nodes[node_type].ids, in_upload)
        if gone := in_upload.keys() - added_again.keys():
            forgotten[node_type] = sorted(gone)
    return upload_id, forgotten


def _write(store: Store, lease: Lease[Compaction], stored: StoredGraph, graph: Graph) -> None:
    """Under the graph's next attempt. Warnings are left out, since they may quote a node."""

    def new_file(name: str) -> AbstractContextManager[IO[bytes]]:
        key = attempt_key("graph", stored.id, stored.attempt + 1, name)
        return store.artifacts.replacing(key, temporary=lease.key(name))

    transforms = load_transforms(store, stored.id).without_unused(graph)
    with new_file(GRAPH_FILE) as file:
        replace(graph, warnings=[]).save(file)
    with new_file(TRANSFORMS_FILE) as file:
        transforms.save(file)


def _publish(store: Store, session: Session, stored: StoredGraph, graph: Graph) -> None:
    stored.attempt += 1
    stored.is_compacted = True
    stored.summary = summarise(replace(graph, warnings=[]))
    schedule_cleanup(store, session, "graph", stored.id)
