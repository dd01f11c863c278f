"""Applies to a new model's graph, as one change, all that its name accepted while the model was being trained."""

from dataclasses import replace
from io import BytesIO
from typing import IO

from stencil_core import Graph, StencilError
from stencil_core.errors import quote
from stencil_core.graph.updating import Change, in_memory
from stencil_service.errors import ConflictError
from stencil_service.names.forgotten import forgotten_of
from stencil_service.scheduler import leases
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import TRANSFORMS_FILE, attempt_key, upload_key
from stencil_service.store.graphs import (
    adding_graph,
    file_key,
    get_graph,
    layers_of,
    load_graph,
    load_layer,
    new_graph,
    release_graph,
)
from stencil_service.store.models import Job, LogEntry, StoredGraph
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_tables import Transforms
from worker.tasks.compact.graphs import forgotten_in_upload
from worker.tasks.extend.layers import Applied, change_by, without_forgotten
from worker.tasks.shared.uploads import read_layer


def catch_up(store: Store, lease: Lease[Job], job: Job, entry: LogEntry) -> Applied:
    """The job gets the resulting graph, stored whole."""
    assert entry.layer_id is not None
    trained_layers = layers_of(store, entry.layer_id)
    earlier = load_graph(store, entry.layer_id, access="lazy")
    transforms = load_transforms(store, entry.layer_id)
    change = Change.of_growth(earlier, earlier)
    replayed = []
    for number in entry.replays:
        with store.database.read() as session:
            missed = session.get_one(LogEntry, (entry.name, number))
            assert missed.layer_id is not None
            stored = get_graph(session, missed.layer_id)
        try:
            is_encoded_alike = stored.origin_id == trained_layers[0].origin_id
            later = _replay(
                store, missed, stored, entry.layer_id, change.graph, None if is_encoded_alike else transforms
            )
        except StencilError as error:
            raise ConflictError(
                f"Job {missed.job_id} changed {quote(entry.name)} while job {job.extends} was being trained, and does "
                f"not fit the new graph. {error} The name keeps its earlier model, which has that change. To serve "
                f"the new one without it, pin job {job.extends}."
            ) from None
        change = change.followed_by(later)
        replayed.append(stored)

    graph = replace(change.graph, warnings=[])
    _store_graph(store, lease, job, graph, [*trained_layers, *replayed], transforms)
    return Applied(earlier, replace(change, graph=graph))


def _replay(
    store: Store,
    missed: LogEntry,
    stored: StoredGraph,
    trained_id: str,
    graph: Graph,
    new_transforms: Transforms | None,
) -> Change:
    """Tables are read again for a graph from another upload, whose features have other columns."""
    if new_transforms is None or not store.artifacts.exists(upload_key(stored.id, 0)):
        return change_by(graph, load_layer(store, stored))
    layer, reading = read_layer(store, stored, trained_id, graph, new_transforms)
    with store.database.read() as session:
        forgotten = forgotten_of(session, missed.name, up_to=missed.number - 1)
    return change_by(graph, without_forgotten(layer, reading.listed, forgotten, graph))


def _store_graph(
    store: Store, lease: Lease[Job], job: Job, graph: Graph, layers: list[StoredGraph], transforms: Transforms
) -> None:
    first = layers[0]
    upload_id, forgotten = forgotten_in_upload(store, layers, graph)
    stored = new_graph(graph, standalone=False, attempt=0, mapping=first.mapping, origin_id=first.origin_id)
    stored.upload_id = upload_id
    stored.forgotten = forgotten or None
    files: dict[str, Graph | IO[bytes]] = {file_key(stored): in_memory(graph)}
    if stored.mapping:
        file = BytesIO()
        transforms.without_unused(graph).save(file)
        file.seek(0)
        files[attempt_key("graph", stored.id, stored.attempt, TRANSFORMS_FILE)] = file
    with adding_graph(store, stored, files) as session:
        session.flush()
        held = leases.held(session, lease)
        earlier_graph_id = held.graph_id
        held.graph_id = stored.id
        release_graph(store, session, earlier_graph_id)
    job.graph_id = stored.id
