"""Takes an erasure one step further, and says how far it is.

Nothing is kept about the erasure itself: each request looks at what is stored, so one that was interrupted goes on
when it is sent again. No job is deleted until all that hold the nodes can be, since they are what leads to the uploads.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from stencil_core.errors import listing, quote
from stencil_service.erasure.holders import Holdings, Subject, find_holdings
from stencil_service.labels.named import drop_labels, labels_in, named_sets
from stencil_service.names.forgotten import forgotten_of
from stencil_service.names.log import PENDING, Kind
from stencil_service.names.queue import advancing
from stencil_service.names.removal import remove_job
from stencil_service.names.stored_log import read_log
from stencil_service.scheduler import backlog
from stencil_service.scheduler.compactions import add_compaction
from stencil_service.store.jobs import answering_job, require_results
from stencil_service.store.models import UNFINISHED, Job, LogEntry, StoredGraph, StoredName, utc_now
from stencil_service.store.store import Store

_IN_PLACE_OF_AN_ID = "(erased)"
_TIME_TO_MEND = timedelta(seconds=10)


class Stage(StrEnum):
    LISTED = "listed"
    NOT_FOUND = "not_found"
    BLOCKED = "blocked"
    ERASING = "erasing"
    ERASED = "erased"


@dataclass(frozen=True)
class HoldingJob:
    id: str
    name: str | None
    status: str
    obstacle: str | None


@dataclass
class Erasure:
    """The route's answer, whose schema describes the fields."""

    job: str
    type: str
    served: list[str]
    unknown: list[str]
    jobs: list[HoldingJob]
    graphs: list[str]
    deleted: list[str] = field(default_factory=list)
    status: Stage = Stage.LISTED
    detail: str = "This was a dry run, so nothing has changed."


def erase(store: Store, reference: str, node_type: str | None, ids: list[str], *, is_dry_run: bool) -> Erasure:
    with store.database.read() as session:
        staying = _staying_job(session, reference)
    subject = Subject(staying.name, staying.id, node_type or staying.target_type, frozenset(ids))
    holdings = find_holdings(store, subject)
    with store.database.read() as session:
        erasure = _listed(session, subject, holdings)
    if not is_dry_run:
        erasure.status, erasure.detail = _advance(store, subject, holdings, erasure)
    if erasure.unknown and erasure.status in (Stage.LISTED, Stage.ERASED):
        erasure.status = Stage.NOT_FOUND
        erasure.detail = (
            f"No job or graph of this data holds a {quote(subject.node_type)} with these ids, so there is nothing of "
            f"theirs to erase: {listing(erasure.unknown)}. Check the ids and the type, or leave them out."
        )
    return erasure


def _staying_job(session: Session, reference: str) -> Job:
    """The head of the name that is meant, whatever its pin; or else the job that has no name."""
    asked = session.scalar(select(Job).where(Job.id == reference))
    if asked is None:
        # A name with no jobs of its own may be pinned to another's.
        asked = answering_job(session, read_log(session, reference).head_job or reference)
    if asked.name is None:
        return require_results(asked)
    return answering_job(session, read_log(session, asked.name).head_job or asked.name)


def _listed(session: Session, subject: Subject, holdings: Holdings) -> Erasure:
    served: set[str] = set()
    for job in holdings.jobs:
        if job.id == subject.job_id:
            served |= holdings.held_by_job(job)
    for job in holdings.jobs:
        if subject.name and job.name == subject.name and job.status in UNFINISHED:
            served -= holdings.traces[job.graph_id].removed
    unknown = subject.ids - holdings.found - _remembered(session, subject)
    return Erasure(
        job=subject.job_id,
        type=subject.node_type,
        served=sorted(served),
        unknown=sorted(unknown),
        jobs=[HoldingJob(job.id, job.name, job.status, _obstacle(session, subject, job)) for job in holdings.holders],
        graphs=[upload.id for upload in holdings.uploads],
    )


def _remembered(session: Session, subject: Subject) -> set[str]:
    """The ids that the name has forgotten, or still has labels of."""
    forgotten = forgotten_of(session, subject.name)
    remembered = {node for node in subject.ids if forgotten.has(subject.node_type, node)}
    for (node_type, _), named in named_sets(session, subject.name).items():
        if node_type == subject.node_type:
            remembered |= subject.ids.intersection(labels_in(named))
    return remembered


def _obstacle(session: Session, subject: Subject, job: Job) -> str | None:
    pinned = session.scalars(select(StoredName.name).where(StoredName.is_pinned, StoredName.job_id == job.id)).all()
    if pinned:
        return (
            f"Job {job.id} holds the nodes, and is pinned to {listing(pinned)}. Free the pin with "
            "DELETE /names/{name}, or move it to a job without them."
        )
    if job.name and job.name != subject.name and read_log(session, job.name).head_job == job.id:
        return (
            f"Job {job.id} holds the nodes, and serves the name {quote(job.name)}. Forget them under that name too, "
            "or delete its jobs."
        )
    return None


def _advance(store: Store, subject: Subject, holdings: Holdings, erasure: Erasure) -> tuple[Stage, str]:
    if erasure.served:
        return Stage.BLOCKED, f"Job {erasure.job} still has {listing(erasure.served)}. Remove them by an update first."
    if obstacles := [job.obstacle for job in erasure.jobs if job.obstacle]:
        return Stage.BLOCKED, " ".join(["The nodes are not erased, and no job was deleted.", *obstacles, "Then retry."])
    if holdings.awaited:
        return Stage.ERASING, f"Waiting for job {holdings.awaited[0].id}, which may hold the nodes, to end."
    if holdings.unread_syncs:
        return Stage.ERASING, f"Waiting for sync {holdings.unread_syncs[0].id}, whose rows may hold the nodes, to end."

    with store.database.write(exclusive=True) as session:
        holders = session.scalars(select(Job).where(Job.id.in_([job.id for job in erasure.jobs]))).all()
        if any(_is_needed(session, subject, job) for job in holders):
            return Stage.ERASING, "A name has changed meanwhile."
        if _awaits_catch_up(session, holdings):
            return Stage.ERASING, "Waiting for a new model to catch up with the name's changes."
        known_ids = subject.ids.difference(erasure.unknown)
        _clear_rows(session, subject, holdings, known_ids)
        _forget_under_names(store, session, subject, holders, known_ids)
        _mark_graphs(session, subject, holdings)
        for job in holders:
            remove_job(store, session, job)
            erasure.deleted.append(job.id)
        if holders:
            add_compaction(session)  # with the deletions, so that the work goes on though no other request comes
    return _await_workers(store, is_in_files=bool(holdings.found))


def _await_workers(store: Store, *, is_in_files: bool) -> tuple[Stage, str]:
    with store.database.write(exclusive=True) as session:
        if failed := backlog.failed_compaction(session):
            add_compaction(session)
            if failed.finished_at and failed.finished_at < utc_now() - _TIME_TO_MEND:
                return Stage.ERASING, f"Trying again, since a compaction failed earlier. {failed.error}"
            return Stage.BLOCKED, f"The nodes are not erased, since a compaction failed. {failed.error} Then retry."
        is_compacting = backlog.is_compacting(session)
        if is_in_files and not is_compacting:
            add_compaction(session)
        if is_in_files or is_compacting:
            return Stage.ERASING, "Waiting for a worker to rewrite what is left."
        if backlog.pending_cleanups(store, session):
            return Stage.ERASING, "Waiting for a worker to clear away deleted files."
    if not store.database.wipe():
        return Stage.ERASING, "Waiting for a long read of the database to end."
    if store.database.is_postgres:
        return Stage.ERASED, "The nodes are in no table or artifact of this data. Postgres recycles dead rows later."
    return Stage.ERASED, "The nodes are in no stored file or table of this data."


def _is_needed(session: Session, subject: Subject, job: Job) -> bool:
    """Whether a name or an unfinished job has come to depend on it, since the files were read."""
    builds_on_it = (Job.extends == job.id) | (Job.start_from == job.id)
    is_built_on = session.scalar(select(Job.id).where(builds_on_it, Job.status.in_(UNFINISHED)).limit(1))
    is_staying = job.id == _staying_job(session, subject.name or subject.job_id).id
    return bool(is_built_on or is_staying or _obstacle(session, subject, job))


def _awaits_catch_up(session: Session, holdings: Holdings) -> bool:
    """Whether a training that holds the nodes has yet to take over, or a layer that has them is kept for one."""
    is_pending = LogEntry.state.in_(PENDING) & LogEntry.job_id.in_([job.id for job in holdings.holders])
    is_kept = LogEntry.layer_id.in_([graph_id for graph_id, traces in holdings.traces.items() if traces.ids])
    return bool(session.scalar(select(exists().where(is_pending | is_kept))))


def _forget_under_names(
    store: Store, session: Session, subject: Subject, holders: Sequence[Job], ids: frozenset[str]
) -> None:
    """A node that a sync or a training left out was never forgotten, so its labels were kept and it could return."""
    ids_by_type = {subject.node_type: sorted(ids)}
    for name in {subject.name, *(job.name for job in holders)}:
        if name:
            drop_labels(session, name, ids_by_type)
    if subject.name is None:
        return
    with advancing(store, session, subject.name) as opened:
        forgotten = forgotten_of(session, subject.name)
        hashes = {forgotten.hash_of(node) for node in ids if not forgotten.has(subject.node_type, node)}
        if hashes and opened.log.head is not None:  # whose job is without them, as if it had forgotten them
            head = opened.row(opened.log.entries[opened.log.head])
            forgets = head.forgets or {}
            head.forgets = forgets | {subject.node_type: sorted(hashes.union(forgets.get(subject.node_type, ())))}


def _clear_rows(session: Session, subject: Subject, holdings: Holdings, ids: frozenset[str]) -> None:
    """Take the ids out of warnings and errors, and drop the fingerprints of the requests that had them."""
    quoted_ids = [quote(node) for node in ids]
    forgetting_jobs = _forgetting_jobs(session, subject)

    def without_ids(message: str) -> str:
        for quoted in quoted_ids:
            message = message.replace(quoted, _IN_PLACE_OF_AN_ID)
        return message

    def clear(row: Job | StoredGraph, graph_id: str) -> None:
        row.error = row.error and without_ids(row.error)
        # A digest tells whether a request had a guessed id, and a key is often made from one.
        had_ids = holdings.traces[graph_id].ids or row.id in forgetting_jobs
        if had_ids or _has_any(row.idempotency_key or "", ids):
            row.idempotency_key = None
            row.request_digest = ""

    for job in session.scalars(select(Job).where(Job.id.in_([job.id for job in holdings.jobs]))):
        if job.graph_id in holdings.traces:
            clear(job, job.graph_id)
        job.warnings = [without_ids(warning) for warning in job.warnings]
    for graph in session.scalars(select(StoredGraph).where(StoredGraph.id.in_(holdings.graphs))):
        clear(graph, graph.id)
        graph.summary = graph.summary | {"warnings": [without_ids(warning) for warning in graph.summary["warnings"]]}


def _forgetting_jobs(session: Session, subject: Subject) -> set[str | None]:
    """The ids of the updates that removed the nodes. Only the log tells, once their layers have been compacted."""
    hashes = set(map(forgotten_of(session, subject.name).hash_of, subject.ids))
    updates = select(LogEntry.job_id, LogEntry.forgets).filter_by(name=subject.name, kind=Kind.UPDATE)
    job_ids = set()
    for job_id, forgets in session.execute(updates.where(LogEntry.forgets.is_not(None))):
        if hashes.intersection((forgets or {}).get(subject.node_type, ())):
            job_ids.add(job_id)
    return job_ids


def _has_any(key: str, ids: frozenset[str]) -> bool:
    """Whether one stands in it with no letter or digit beside it, since a random key has many short ids by chance."""
    return any(re.search(rf"(?<![^\W_]){re.escape(node)}(?![^\W_])", key) for node in ids if node in key)


def _mark_graphs(session: Session, subject: Subject, holdings: Holdings) -> None:
    """Have the next compaction rewrite the files that have the ids, and that will not go with a deleted job."""
    for graph in session.scalars(select(StoredGraph).where(StoredGraph.id.in_(holdings.graphs))):
        forgotten = dict(graph.forgotten or {})
        ids = set(forgotten.pop(subject.node_type, ())) - subject.ids
        is_layer_that_stays = graph.parent_id and not holdings.held_by_graph(graph.id)
        if graph.standalone or is_layer_that_stays:
            ids |= holdings.traces[graph.id].ids
        if ids:
            forgotten[subject.node_type] = sorted(ids)
        graph.forgotten = forgotten or None
        if graph.standalone and forgotten:
            graph.upload_id = graph.id
