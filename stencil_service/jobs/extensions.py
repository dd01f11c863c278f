"""Stores what is to be added to a job's graph, and queues the job that embeds it."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import IO, Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_core import Graph
from stencil_core.errors import quote
from stencil_core.graph.extension import add_to
from stencil_core.graph.growth import read_addition
from stencil_core.graph.updating.update import Update
from stencil_service.idempotency import Fingerprint
from stencil_service.jobs.submission import admit
from stencil_service.limits import require_edge_lists_within, require_graph_within
from stencil_service.names.lineage import APPLIED_TO_LATER, build_on, job_to_update, last_number
from stencil_service.store.artifacts import graph_key
from stencil_service.store.graphs import adding_graph, load_graph, new_graph
from stencil_service.store.jobs import get_job, require_results
from stencil_service.store.models import (
    UNFINISHED,
    Job,
    Pin,
    Status,
    StoredGraph,
    new_id,
)
from stencil_service.store.store import Store

_INHERITED = ("target_type", "metapaths", "metapath_specs", "predict", "config")


class Addition(NamedTuple):
    stored: StoredGraph
    files: Mapping[str, Graph | Update | IO[bytes]]
    """By their keys."""


def extendable_job(store: Store, job_id: str, fingerprint: Fingerprint) -> Job:
    """The quick refusals, for before the addition is read."""
    with store.database.read() as session:
        admit(store, session, fingerprint)
        return require_results(get_job(session, job_id))


def addition_of(store: Store, parent: Job, value: Any) -> Addition:
    """From a `graph` object."""
    require_edge_lists_within(store.settings, value)
    earlier = load_graph(store, parent.graph_id, access="lazy")
    whole = add_to(earlier, added := read_addition(earlier, value))
    require_graph_within(store.settings, whole)
    stored = new_graph(whole, standalone=False)
    return Addition(stored, {graph_key(stored.id): added})


def queue_extension(store: Store, parent: Job, name: str | None, addition: Addition, fingerprint: Fingerprint) -> str:
    """Or an update, if that is what is stored."""
    job = Job(
        id=new_id(),
        name=name or parent.name,
        graph_id=addition.stored.id,
        is_update=addition.stored.is_update,
        needs_gpu=False,
        warnings=[],
        **{column: getattr(parent, column) for column in _INHERITED},
        **asdict(fingerprint),
    )
    with adding_graph(store, *addition) as session:
        admit(store, session, fingerprint)  # again, since other requests may have overtaken this one
        base = asked = get_job(session, parent.id)
        if job.is_update:
            base, job.follows = job_to_update(session, asked, job.name), last_number(session, job.name)
        job.warnings = [APPLIED_TO_LATER.format(base.id)] * (base is not asked) + list(
            _warn_of_fork(session, job, base)
        )
        addition.stored.parent_id = base.graph_id
        build_on(session, job, base)
    return job.id


def _warn_of_fork(session: Session, job: Job, parent: Job) -> Iterator[str]:
    if job.is_update and (pinned := session.scalar(select(Pin.job_id).where(Pin.name == job.name))):
        yield (
            f"When this was sent, the name {quote(job.name)} was pinned to job {pinned}. While that pin stays, "
            "the name goes on answering without this change."
        )
        return
    live = Job.name == job.name, Job.status.in_([Status.SUCCEEDED, *(() if job.is_update else UNFINISHED)])
    latest = session.scalar(select(Job.id).where(*live).order_by(Job.number.desc()).limit(1))
    if job.name and latest not in (None, parent.id):
        yield (
            f"This job takes over the name {quote(job.name)} from job {latest}, but extends another, so it lacks what "
            "that one added. To keep both, extend that job."
        )
