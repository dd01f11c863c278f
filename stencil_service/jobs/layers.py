"""Queues an extension or an update.

Either is stored as a layer: a graph's row and file that hold only what is added to its parent, or changed in it.
A job then embeds the nodes that the layer touches.
"""

from contextlib import suppress
from io import BytesIO
from typing import IO, Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_core import Graph, GraphError
from stencil_core.errors import quote
from stencil_core.graph.extension import add_to
from stencil_core.graph.growth import listed_in, read_addition
from stencil_core.graph.updating import checked_change, with_layers
from stencil_core.graph.updating.update import Removal, Update
from stencil_service.errors import ConflictError, NotFoundError
from stencil_service.forecasts.stored import copy_forecasts
from stencil_service.idempotency import Fingerprint
from stencil_service.jobs.submission import admit
from stencil_service.limits import require_edge_lists_within, require_graph_within
from stencil_service.names.forgotten import forgotten_of
from stencil_service.names.lineage import APPLIED_TO_LATER, build_on, put_layer_on
from stencil_service.names.log import CHANGES, Kind, State
from stencil_service.names.queue import accept
from stencil_service.names.stored_log import read_log
from stencil_service.store.artifacts import graph_key
from stencil_service.store.graphs import NewGraph, adding_graph, load_graph, load_layer, new_graph
from stencil_service.store.jobs import get_job, require_results
from stencil_service.store.models import UNFINISHED, Job, JobKind, LogEntry, Status, StoredGraph, new_id
from stencil_service.store.store import Store


def changeable_job(store: Store, job_id: str, fingerprint: Fingerprint) -> Job:
    """The job to extend or update. These are the quick refusals, for before the body is read."""
    with store.database.read() as session:
        admit(store, session, fingerprint)
        return require_results(get_job(session, job_id))


def extension_layer(store: Store, asked: Job, name: str | None, graph: Any) -> NewGraph:
    """Check a request's `graph` object against the graph that it will be added to."""
    require_edge_lists_within(store.settings, graph)
    earlier = _graph_in_its_turn(store, asked, name or asked.name)
    addition = read_addition(earlier, graph)
    extended = add_to(earlier, addition)
    require_graph_within(store.settings, extended)
    # The row summarises the whole graph, though the file holds only the addition.
    stored = new_graph(extended, standalone=False, listed=listed_in(graph))
    return NewGraph(stored, {graph_key(stored.id): addition})


def update_layer(store: Store, asked: Job, name: str | None, graph: Any, remove: Any) -> NewGraph:
    """Check a request's `graph` and `remove` objects, of which either may be None, by applying them."""
    require_edge_lists_within(store.settings, graph)
    require_edge_lists_within(store.settings, remove)
    earlier = _graph_in_its_turn(store, asked, name or asked.name)
    update = Update.read(earlier, {"graph": graph, "remove": remove})
    updated = checked_change(earlier, update).graph
    require_graph_within(store.settings, updated)
    stored = new_graph(updated, standalone=False, is_update=True, listed=listed_in(graph or {}))
    stored.removes_nodes = bool(update.removal.nodes)
    return NewGraph(stored, {graph_key(stored.id): update})


def removal_file(removal: Removal) -> IO[bytes]:
    """An update that only removes. It is stored beside an update's tables, as one more upload."""
    file = BytesIO()
    Update(Graph({}, []), [], removal).save(file)
    file.seek(0)
    return file


def queue_layer(store: Store, asked: Job, name: str | None, layer: NewGraph, fingerprint: Fingerprint) -> str:
    """Store the layer, and queue the job that applies it. Gives that job's id."""
    job = Job(
        id=new_id(),
        name=name or asked.name,
        kind=JobKind.UPDATE if layer.stored.is_update else JobKind.EXTENSION,
        graph_id=layer.stored.id,
        needs_gpu=False,
        idempotency_key=fingerprint.idempotency_key,
        request_digest=fingerprint.request_digest,
    )
    with adding_graph(store, layer.stored, layer.files) as session:
        admit(store, session, fingerprint)  # again, since other requests may have overtaken this one
        base = _base_of(session, asked, job.name)
        if base.is_outside_name:
            _require_none_forgotten(store, session, base.job, job.name)
        job.warnings = _warnings(session, job, asked, base)
        put_layer_on(session, job, base.job)
        build_on(session, job, base.job)
        accept(store, session, job, Kind(job.kind), source=base.job if base.is_outside_name else None)
        copy_forecasts(session, base.job, job)
    return job.id


def queue_sync(store: Store, session: Session, layer: StoredGraph, head: Job) -> str:
    """Queue the job that applies a sync's difference to its name's head. Gives that job's id."""
    job = Job(
        id=new_id(), name=layer.sync_name, kind=JobKind.UPDATE, graph_id=layer.id, needs_gpu=False, request_digest=""
    )
    job.warnings = _warnings(session, job, head, _Base(head, is_outside_name=False, waiting_ids=[]))
    put_layer_on(session, job, head)
    build_on(session, job, head)
    accept(store, session, job, Kind.SYNC)
    return job.id


def job_to_change(store: Store, asked: Job, name: str | None) -> Job:
    """The job that a change to `asked` builds on, if nothing else comes first."""
    with store.database.read() as session:
        return _base_of(session, asked, name or asked.name).job


class _Base(NamedTuple):
    job: Job
    is_outside_name: bool
    """Whether the change starts the name anew from that job."""
    waiting_ids: list[str]
    """The jobs of the changes that come before it."""


def _base_of(session: Session, asked: Job, name: str | None) -> _Base:
    """A change to any job of a name goes to its head; and so does one to the job that the name was started from."""
    if name is None:
        return _Base(get_job(session, asked.id), is_outside_name=False, waiting_ids=[])
    log = read_log(session, name)
    waiting_ids = [entry.job_id for entry in log.pending if entry.kind in CHANGES and entry.job_id]
    if asked.name == name and log.head_job:
        return _Base(get_job(session, log.head_job), False, waiting_ids)

    in_force = log.line(log.head) | {entry.number for entry in log.pending}
    last_start = max((number for number in in_force if log.entries[number].has_own_graph), default=None)
    if last_start is None or session.get_one(LogEntry, (name, last_start)).source_id != asked.id:
        return _Base(get_job(session, asked.id), is_outside_name=True, waiting_ids=[])
    has_started = log.entries[last_start].state == State.APPLIED
    return _Base(get_job(session, log.head_job if log.head_job and has_started else asked.id), False, waiting_ids)


def _graph_in_its_turn(store: Store, asked: Job, name: str | None) -> Graph:
    """The graph that a change will meet, as far as that is known: the tables of those that wait may be unread."""
    while True:
        with store.database.snapshot() as session:
            base = _base_of(session, asked, name)
            waiting_layers = (
                select(StoredGraph)
                .join(Job, Job.graph_id == StoredGraph.id)
                .where(Job.id.in_(base.waiting_ids), Job.status.in_(UNFINISHED), StoredGraph.status == Status.SUCCEEDED)
            )
            layers = session.scalars(waiting_layers.order_by(Job.number)).all()
        try:
            graph = load_graph(store, base.job.graph_id, access="lazy")
            changes = [load_layer(store, layer) for layer in layers]
        except (NotFoundError, ConflictError):
            with store.database.snapshot() as session:
                now = _base_of(session, asked, name)
            if (now.job.id, now.waiting_ids) == (base.job.id, base.waiting_ids):
                raise
            continue  # the name has moved on meanwhile, and the earlier files are gone
        for change in changes:
            with suppress(GraphError):  # its own job will fail, and say why
                graph = with_layers(graph, [change])
        return graph


def _require_none_forgotten(store: Store, session: Session, source: Job, name: str | None) -> None:
    if forgotten_of(session, name).held_by(store, source):
        raise ConflictError(
            f"Job {source.id} holds nodes that {quote(name)} has forgotten, so this would serve them again. "
            "Change the job that the name serves, or give another name."
        )


def _warnings(session: Session, job: Job, asked: Job, base: _Base) -> list[str]:
    """Of each way in which the name will not serve what the sender may expect."""
    warnings = []
    if base.job.id != asked.id:
        warnings.append(APPLIED_TO_LATER.format(base.job.id))
    if not job.name:
        return warnings
    log = read_log(session, job.name)
    if log.pinned_job:
        warnings.append(
            f"When this was sent, the name {quote(job.name)} was pinned to job {log.pinned_job}. While that pin stays, "
            "the name goes on answering without this change."
        )
    if base.is_outside_name and log.head_job:
        warnings.append(
            f"This job takes over the name {quote(job.name)} from job {log.head_job}, but extends another, so it lacks "
            "what that one added. To keep both, extend that job."
        )
    return warnings
