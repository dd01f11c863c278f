"""Queues an extension or an update.

Either is stored as a layer: a graph's row and file that hold only what is added to its parent, or changed in it.
A job then embeds the nodes that the layer touches.
"""

from io import BytesIO
from typing import IO, Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_core import Graph
from stencil_core.errors import quote
from stencil_core.graph.extension import add_to
from stencil_core.graph.growth import read_addition
from stencil_core.graph.updating import checked_change
from stencil_core.graph.updating.update import Removal, Update
from stencil_service.idempotency import Fingerprint
from stencil_service.jobs.submission import admit
from stencil_service.limits import require_edge_lists_within, require_graph_within
from stencil_service.names.lineage import APPLIED_TO_LATER, build_on, job_to_update, last_number
from stencil_service.store.artifacts import graph_key
from stencil_service.store.graphs import NewGraph, adding_graph, load_graph, new_graph
from stencil_service.store.jobs import answering_job, get_job, require_results
from stencil_service.store.models import UNFINISHED, Job, Pin, Status, new_id
from stencil_service.store.store import Store


def extendable_job(store: Store, job_id: str, fingerprint: Fingerprint) -> Job:
    """The job to extend. These are the quick refusals, for before the body is read."""
    with store.database.read() as session:
        admit(store, session, fingerprint)
        return require_results(get_job(session, job_id))


def updatable_job(store: Store, reference: str, fingerprint: Fingerprint) -> Job:
    """The job to update, by its id or name. These are the quick refusals, for before the body is read."""
    with store.database.read() as session:
        admit(store, session, fingerprint)
        return answering_job(session, reference)


def extension_layer(store: Store, parent: Job, graph: Any) -> NewGraph:
    """Check a request's `graph` object against the parent's graph."""
    require_edge_lists_within(store.settings, graph)
    earlier = load_graph(store, parent.graph_id, access="lazy")
    addition = read_addition(earlier, graph)
    extended = add_to(earlier, addition)
    require_graph_within(store.settings, extended)
    # The row summarises the whole graph, though the file holds only the addition.
    stored = new_graph(extended, standalone=False)
    return NewGraph(stored, {graph_key(stored.id): addition})


def update_layer(store: Store, parent: Job, name: str | None, graph: Any, remove: Any) -> NewGraph:
    """Check a request's `graph` and `remove` objects, of which either may be None, by applying them."""
    require_edge_lists_within(store.settings, graph)
    require_edge_lists_within(store.settings, remove)
    with store.database.read() as session:
        base = job_to_update(session, parent, name or parent.name)
    earlier = load_graph(store, base.graph_id, access="lazy")
    update = Update.read(earlier, {"graph": graph, "remove": remove})
    updated = checked_change(earlier, update).graph
    require_graph_within(store.settings, updated)
    stored = new_graph(updated, standalone=False, is_update=True, removes_nodes=bool(update.removal.nodes))
    return NewGraph(stored, {graph_key(stored.id): update})


def removal_file(removal: Removal) -> IO[bytes]:
    """An update that only removes. It is stored beside an update's tables, as one more upload."""
    file = BytesIO()
    Update(Graph({}, []), [], removal).save(file)
    file.seek(0)
    return file


def queue_layer(store: Store, parent: Job, name: str | None, layer: NewGraph, fingerprint: Fingerprint) -> str:
    """Store the layer, and queue the job that applies it. Gives that job's id."""
    job = Job(
        id=new_id(),
        name=name or parent.name,
        graph_id=layer.stored.id,
        is_update=layer.stored.is_update,
        needs_gpu=False,
        target_type=parent.target_type,
        metapaths=parent.metapaths,
        metapath_specs=parent.metapath_specs,
        predict=parent.predict,
        config=parent.config,
        idempotency_key=fingerprint.idempotency_key,
        request_digest=fingerprint.request_digest,
    )
    with adding_graph(store, layer.stored, layer.files) as session:
        admit(store, session, fingerprint)  # again, since other requests may have overtaken this one
        base = get_job(session, parent.id)
        if job.is_update:
            base = job_to_update(session, base, job.name)
            job.follows = last_number(session, job.name)
        job.warnings = _warnings(session, job, parent, base)
        layer.stored.parent_id = base.graph_id
        build_on(session, job, base)
    return job.id


def _warnings(session: Session, job: Job, asked: Job, base: Job) -> list[str]:
    """Of each way in which the name will not serve what the sender may expect."""
    warnings = []
    if base.id != asked.id:
        warnings.append(APPLIED_TO_LATER.format(base.id))
    if not job.name:
        return warnings

    pinned_id = session.scalar(select(Pin.job_id).where(Pin.name == job.name))
    if job.is_update and pinned_id:
        warnings.append(
            f"When this was sent, the name {quote(job.name)} was pinned to job {pinned_id}. While that pin stays, "
            "the name goes on answering without this change."
        )
        return warnings

    # An update waits for the unfinished jobs of its name, and so loses nothing of theirs.
    statuses = [Status.SUCCEEDED] if job.is_update else [Status.SUCCEEDED, *UNFINISHED]
    of_name = select(Job.id).where(Job.name == job.name, Job.status.in_(statuses))
    latest_id = session.scalar(of_name.order_by(Job.number.desc()).limit(1))
    if latest_id not in (None, base.id):
        warnings.append(
            f"This job takes over the name {quote(job.name)} from job {latest_id}, but extends another, so it lacks "
            "what that one added. To keep both, extend that job."
        )
    return warnings
