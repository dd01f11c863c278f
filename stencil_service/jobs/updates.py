"""Stores what is to change in a job's graph, for the job that applies it."""

from io import BytesIO
from typing import IO, Any

from stencil_core import Graph
from stencil_core.graph.updating import checked_change
from stencil_core.graph.updating.update import Removal, Update
from stencil_service.idempotency import Fingerprint
from stencil_service.jobs.extensions import Addition
from stencil_service.jobs.submission import admit
from stencil_service.limits import require_edge_lists_within, require_graph_within
from stencil_service.names.lineage import job_to_update
from stencil_service.store.artifacts import graph_key
from stencil_service.store.graphs import load_graph, new_graph
from stencil_service.store.jobs import answering_job
from stencil_service.store.models import Job
from stencil_service.store.store import Store


def updatable_job(store: Store, reference: str, fingerprint: Fingerprint) -> Job:
    """By its id or name. These are the quick refusals, for before the update is read."""
    with store.database.read() as session:
        admit(store, session, fingerprint)
        return answering_job(session, reference)


def update_of(store: Store, parent: Job, name: str | None, graph: Any, remove: Any) -> Addition:
    """From a `graph` and a `remove` object, of which either may be None."""
    for value in graph, remove:
        require_edge_lists_within(store.settings, value)
    with store.database.read() as session:
        graph_id = job_to_update(session, parent, name or parent.name).graph_id
    earlier = load_graph(store, graph_id, access="lazy")
    update = Update.read(earlier, {"graph": graph, "remove": remove})
    require_graph_within(store.settings, whole := checked_change(earlier, update).graph)
    stored = new_graph(whole, standalone=False, is_update=True, removes_nodes=bool(update.removal.nodes))
    return Addition(stored, {graph_key(stored.id): update})


def removal_file(removal: Removal) -> IO[bytes]:
    """It goes with an update's tables, as one more upload."""
    Update(Graph({}, []), [], removal).save(file := BytesIO())
    file.seek(0)
    return file
