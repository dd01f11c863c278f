"""Removes jobs from their names: one that the user deletes, and those that later ones have superseded."""

import logging

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from stencil_service.names.forgotten import forgotten_of
from stencil_service.names.log import Entry, State
from stencil_service.names.queue import advancing
from stencil_service.scheduler.cleanup import schedule_cleanup
from stencil_service.scheduler.compactions import add_compaction, queue_compaction
from stencil_service.store.graphs import release_graph
from stencil_service.store.jobs import ancestors_of, get_job
from stencil_service.store.models import UNFINISHED, Job, LogEntry, Status, StoredName
from stencil_service.store.store import Store

logger = logging.getLogger(__name__)


def remove_job(store: Store, session: Session, job: Job) -> None:
    """In an exclusive transaction. The name never falls back to a job that holds a node which it has forgotten."""
    if job.name is None:
        return _remove(store, session, job)
    with advancing(store, session, job.name) as opened:
        forgotten = forgotten_of(session, job.name)

        def may_serve(entry: Entry) -> bool:
            assert entry.job_id is not None
            return not forgotten.held_by(store, get_job(session, entry.job_id))

        entry = opened.log.entry_of(job.id)
        if entry:
            opened.log.delete(entry, may_serve)
        if forgotten:
            add_compaction(session)  # which also clears the job's rows out of the database's own files
        return _remove(store, session, job)


def remove_superseded(store: Store) -> None:
    """Delete each ended job that enough later jobs of its name have succeeded, unless it is still needed."""
    keep = store.settings.keep_jobs_per_name
    if keep is None:
        return
    rank = func.row_number().over(partition_by=Job.name, order_by=Job.number.desc()).label("rank")
    succeeded = select(Job.name, Job.number, rank).where(Job.status == Status.SUCCEEDED).subquery()
    is_head = (StoredName.head == LogEntry.number) | (StoredName.head_before_pin == LogEntry.number)
    needed = [
        select(StoredName.job_id).where(StoredName.job_id.is_not(None)),
        select(LogEntry.job_id).join(StoredName, (StoredName.name == LogEntry.name) & is_head),
        select(LogEntry.job_id).where(LogEntry.state == State.TRAINED),
        select(Job.start_from).where(Job.status.in_(UNFINISHED), Job.start_from.is_not(None)).correlate(None),
    ]
    superseded = (
        select(Job)
        .join(succeeded, (succeeded.c.name == Job.name) & (succeeded.c.rank == keep))
        .where(Job.number < succeeded.c.number, Job.status.not_in(UNFINISHED), *map(Job.id.not_in, needed))
        .limit(100)
    )
    with store.database.read() as session:
        if session.scalars(superseded).first() is None:
            return
    with store.database.write(exclusive=True) as session:
        for job in session.scalars(superseded).all():
            logger.info("job=%s deleted, since %d later jobs of its name have succeeded", job.id, keep)
            remove_job(store, session, job)


def _remove(store: Store, session: Session, job: Job) -> None:
    schedule_cleanup(store, session, "job", job.id)
    for ancestor in ancestors_of(session, job.id):  # it may have been the last to share their results
        schedule_cleanup(store, session, "job", ancestor.ancestor_id)
    session.delete(job)
    queue_compaction(session)
    release_graph(store, session, job.graph_id)
