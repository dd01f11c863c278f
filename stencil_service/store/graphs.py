"""Stored graphs: a file each, and a row that summarises it.

The graph of an extension or an update is a chain of layers: one graph that is stored whole, and then for each step a
file with only what it added or changed.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import IO, Any, NamedTuple, TypeVar
from zipfile import BadZipFile, ZipFile

import numpy as np
from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from stencil_core import Graph
from stencil_core.archive import Access
from stencil_core.errors import listing, quote
from stencil_core.graph.events import EventTable
from stencil_core.graph.nodes import labelled
from stencil_core.graph.updating import in_memory, with_layers
from stencil_core.graph.updating.update import Update
from stencil_service.errors import ConflictError, NotFoundError
from stencil_service.idempotency import Fingerprint
from stencil_service.scheduler.cleanup import is_held, schedule_cleanup
from stencil_service.scheduler.compactions import queue_compaction
from stencil_service.store.artifacts import GRAPH_FILE, attempt_key, graph_key
from stencil_service.store.models import UNFINISHED, Cleanup, Job, Status, StoredGraph, new_id, utc_now
from stencil_service.store.store import Store

LONGEST_CHAIN = 16
"""Of updates, each of which takes a pass over the edges to load. A compaction then writes the graph whole."""
_UPDATES_A_SYNC = 8
"""A sync has read the whole source anyway, so writing the graph whole costs less than loading a long chain each day."""

_EVENT_ARRAYS = "events"  # how their keys start in a graph's file
_LONGEST_UPLOAD_SECONDS = 3600
_PATIENCE = timedelta(days=1)

T = TypeVar("T")


class NewGraph(NamedTuple):
    """A graph or a layer that is still to be stored."""

    stored: StoredGraph
    files: Mapping[str, Graph | Update | IO[bytes]]
    """By their keys."""


def new_graph(graph: Graph | None, **columns: Any) -> StoredGraph:
    """A row for a graph that is at hand, or for one that a worker is to read."""
    status = Status.QUEUED if graph is None else Status.SUCCEEDED
    graph_id = new_id()
    columns.setdefault("origin_id", graph_id)
    return StoredGraph(id=graph_id, status=status, summary=summarise(graph or Graph({}, [])), **columns)


@contextmanager
def adding_graph(
    store: Store, stored: StoredGraph, files: Mapping[str, Graph | Update | IO[bytes]]
) -> Iterator[Session]:
    """Write the files, by their keys, then open the transaction that adds the row. If that fails, the files go."""
    store.mark_artifacts()
    with store.database.write() as session:  # in case this process dies before the row is added
        schedule_cleanup(store, session, "graph", stored.id, delay=_LONGEST_UPLOAD_SECONDS)
    withdraw_cleanup = delete(Cleanup).where(Cleanup.owner_id == stored.id)
    try:
        for key, content in files.items():
            if isinstance(content, Graph | Update):
                with store.artifacts.create(key) as file:
                    content.save(file)
            else:
                store.artifacts.copy_in(key, content)
        with store.database.write(exclusive=True) as session:
            session.execute(withdraw_cleanup)
            # Another request with the same key may have overtaken this one.
            Fingerprint(stored.idempotency_key, stored.request_digest).require_new(session, StoredGraph)
            session.add(stored)
            yield session
    except Exception:
        with store.database.write() as session:
            session.execute(withdraw_cleanup)
            schedule_cleanup(store, session, "graph", stored.id, delay=0)
        raise


def get_graph(session: Session, graph_id: str) -> StoredGraph:
    if (stored := session.get(StoredGraph, graph_id)) is None:
        raise NotFoundError(f"There is no graph {quote(graph_id)}. GET /graphs lists those that exist.")
    return stored


def require_read(stored: StoredGraph) -> StoredGraph:
    if stored.status in UNFINISHED:
        raise ConflictError(f"Graph {stored.id} is still being read. Wait until its status is succeeded.")
    if stored.status != Status.SUCCEEDED:
        raise ConflictError(f"Graph {stored.id} could not be read. {stored.error}")
    return stored


def layers_in(session: Session, graph_id: str) -> list[StoredGraph]:
    """The graph that is stored whole, and then each addition or update up to this one."""
    layers = [require_read(get_graph(session, graph_id))]
    while layers[0].parent_id:
        layers.insert(0, get_graph(session, layers[0].parent_id))
    return layers


def chain_length(layers: Iterable[Any]) -> int:
    """Of some layers or their rows, to be compared with `LONGEST_CHAIN`."""
    return sum(_UPDATES_A_SYNC if layer.sync_name else 1 for layer in layers if layer.is_update)


def layers_of(store: Store, graph_id: str) -> list[StoredGraph]:
    with store.database.snapshot() as session:
        return layers_in(session, graph_id)


def from_layers(store: Store, graph_id: str, read: Callable[[list[StoredGraph]], T]) -> T:
    """The result of `read(layers)`. It starts over if a compaction takes their files away meanwhile."""
    while True:
        layers = layers_of(store, graph_id)
        try:
            return read(layers)
        except ConflictError:  # a file is missing
            keys_before = [file_key(layer) for layer in layers]
            keys_now = [file_key(layer) for layer in layers_of(store, graph_id)]
            if keys_now == keys_before:
                raise


def file_key(stored: StoredGraph) -> str:
    if stored.mapping or stored.is_compacted:  # a worker wrote it
        return attempt_key("graph", stored.id, stored.attempt, GRAPH_FILE)
    return graph_key(stored.id)


def bytes_without_events(store: Store, graph_id: str) -> int:
    """What the graph's nodes and relations take in its files."""

    def size_of(layer: StoredGraph) -> int:
        with store.artifacts.open(file_key(layer), read_ahead=False) as file:
            size = file.seek(0, os.SEEK_END)
            with suppress(BadZipFile), ZipFile(file) as archive:  # damage is reported when the file is loaded
                size -= sum(array.file_size for array in archive.infolist() if array.filename.startswith(_EVENT_ARRAYS))
        return size

    return from_layers(store, graph_id, lambda layers: sum(map(size_of, layers)))


def load_graph(store: Store, graph_id: str, *, features: bool = True, access: Access = "again") -> Graph:
    """The whole graph, with every layer applied. `features` and `access` are as in `Graph.load`."""

    def apply_layers(layers: list[StoredGraph]) -> Graph:
        changes = [load_layer(store, layer, features=features, access=access) for layer in layers[1:]]
        return with_layers(_load_file(store, layers[0], features, access), changes)

    graph = from_layers(store, graph_id, apply_layers)
    return graph if access == "lazy" else in_memory(graph)


def load_layer(store: Store, stored: StoredGraph, *, features: bool = True, access: Access = "again") -> Graph | Update:
    """Only what it adds to its parent, or changes in it."""
    if stored.is_update:
        return load_update(store, stored, features=features)
    return _load_file(store, stored, features, access)


def _load_file(store: Store, stored: StoredGraph, features: bool, access: Access) -> Graph:
    with store.artifacts.open(file_key(stored), is_mapped=features) as file:
        return Graph.load(file, features=features, access=access)


def load_update(store: Store, stored: StoredGraph, *, features: bool = True) -> Update:
    with store.artifacts.open(file_key(stored)) as file:
        return Update.load(file, features=features)


def list_graphs(session: Session, limit: int, offset: int) -> tuple[list[StoredGraph], int]:
    is_graph = StoredGraph.sync_name.is_(None) | (StoredGraph.status == Status.SUCCEEDED)  # a sync may make none
    newest_first = select(StoredGraph).where(is_graph).order_by(StoredGraph.created_at.desc(), StoredGraph.id)
    total = session.execute(select(func.count()).select_from(StoredGraph).where(is_graph)).scalar_one()
    return list(session.scalars(newest_first.limit(limit).offset(offset))), total


def delete_graph(store: Store, graph_id: str) -> None:
    with store.database.write(exclusive=True) as session:
        stored = get_graph(session, graph_id)
        if users := _users(session, graph_id):
            raise ConflictError(f"Graph {graph_id} is used by the jobs {listing(users)}. Delete those first.")
        if _leads_to_removal(session, graph_id):
            stored.standalone = False  # so it goes once a compaction has made the later graphs stand alone
        elif is_used(session, graph_id):
            raise ConflictError(f"Graph {graph_id} is part of the graphs of extensions. Delete those jobs first.")
        else:
            _remove(store, session, stored)
        queue_compaction(session)


def release_graph(store: Store, session: Session, graph_id: str | None) -> None:
    """Remove a graph that came with a job, once nothing uses it; and likewise those that it adds to."""
    while graph_id:
        stored = get_graph(session, graph_id)
        if stored.standalone or is_used(session, graph_id):
            return
        graph_id = stored.parent_id
        _remove(store, session, stored)


def remove_abandoned(store: Store) -> None:
    """Remove the graphs that were sent only for a job, and have waited a day for it."""
    unused = ~exists().where(Job.graph_id == StoredGraph.id)
    old = select(StoredGraph.id).where(~StoredGraph.standalone, StoredGraph.created_at < utc_now() - _PATIENCE)
    with store.database.write(exclusive=True) as session:
        for graph_id in session.scalars(old.where(unused, StoredGraph.parent_id.is_(None))).all():
            release_graph(store, session, graph_id)


def is_used(session: Session, graph_id: str) -> bool:
    return bool(_users(session, graph_id)) or _is_extended(session, graph_id) or is_held(session, graph_id)


def _leads_to_removal(session: Session, graph_id: str) -> bool:
    """Whether an update removes nodes from it, with no job in between."""
    children = _layers_on(session, graph_id)
    while len(children) == 1:
        (child,) = children
        if child.removes_nodes or _users(session, child.id):
            break
        children = _layers_on(session, child.id)
    return bool(children) and all(child.removes_nodes for child in children)


def _layers_on(session: Session, graph_id: str) -> list[StoredGraph]:
    return list(session.scalars(select(StoredGraph).where(StoredGraph.parent_id == graph_id)))


def _users(session: Session, graph_id: str) -> list[str]:
    return list(session.scalars(select(Job.id).where(Job.graph_id == graph_id).order_by(Job.number)))


def _is_extended(session: Session, graph_id: str) -> bool:
    return bool(session.scalar(select(StoredGraph.id).where(StoredGraph.parent_id == graph_id).limit(1)))


def _remove(store: Store, session: Session, stored: StoredGraph) -> None:
    session.delete(stored)
    schedule_cleanup(store, session, "graph", stored.id)


def summarise(graph: Graph) -> dict[str, Any]:
    return {
        "nodes": {
            node_type: {
                "count": len(nodes),
                "feature_width": None if nodes.features is None else nodes.features.shape[1],
                "labelled": len(labelled(nodes)[0]),
                "attributes": {name: attribute.kind for name, attribute in nodes.attributes.items()},
            }
            for node_type, nodes in graph.nodes.items()
        },
        "relations": [
            {
                "source_type": relation.source_type,
                "relation": relation.name,
                "target_type": relation.target_type,
                "reverse_relation": relation.reverse_name,
                "edges": relation.matrix.nnz,
            }
            for relation in graph.relations
        ],
        "events": [_summarise_events(table) for table in graph.events],
        "now": latest_time(graph),
        "warnings": graph.warnings,
    }


def latest_time(graph: Graph) -> float | None:
    """Of its events and nodes."""
    parts: list[Any] = [*graph.events, *graph.relations, *graph.nodes.values()]
    latest = max(
        (np.fmax.reduce(part.times, initial=-np.inf) for part in parts if part.times is not None), default=-np.inf
    )
    return float(latest) if np.isfinite(latest) else None


def _summarise_events(table: EventTable) -> dict[str, Any]:
    first_time = last_time = None
    if table.times is not None and not np.isnan(table.times).all():
        first_time = float(np.nanmin(table.times))
        last_time = float(np.nanmax(table.times))
    return {
        "name": table.name,
        "count": table.count,
        "columns": {name: column.kind for name, column in table.columns.items()},
        "first_time": first_time,
        "last_time": last_time,
    }
