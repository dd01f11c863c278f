"""Clears away what jobs and graphs no longer need.

Only what a `Cleanup` row names is looked at, so a service that is pointed at the wrong database deletes nothing.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from stencil_service.errors import DatabaseDownError, UnavailableError
from stencil_service.store.artifacts import attempt_key, graph_key, task_folder, upload_prefix
from stencil_service.store.models import (
    UNFINISHED,
    Ancestor,
    Cleanup,
    Compaction,
    IndexBuild,
    Job,
    LogEntry,
    NodeBlock,
    Segment,
    Status,
    StoredGraph,
    Task,
    utc_now,
)
from stencil_service.store.results.nodes import BLOCKS_AT_ONCE, block_count
from stencil_service.store.store import Store

logger = logging.getLogger(__name__)

WIPE = "wipe"
"""The kind of cleanup that clears deleted rows out of the database's own files."""
PAUSE = "pause"
"""The kind of cleanup that holds all the others back until it is due."""

_GRACE_SECONDS = 1.0
_LEASES_A_PAUSE = 4


class _PausedError(Exception):
    pass


def schedule_cleanup(store: Store, session: Session, kind: str, owner_id: str, delay: float = _GRACE_SECONDS) -> None:
    """The default delay lets queries that are under way finish."""
    session.add(Cleanup(kind=kind, owner_id=owner_id, due=store.database.now + delay))


def end_task(store: Store, session: Session, task: Task, status: Status, error: str | None = None) -> None:
    task.status = status
    task.error = error
    task.finished_at = utc_now()
    task.lease_ends = None
    if isinstance(task, Job):
        task.checkpoint = None
    schedule_cleanup(store, session, task.noun, task.id)


def is_held(session: Session, graph_id: str) -> bool:
    """Whether a name keeps the graph as it was sent, since a new model may have to catch up with it."""
    return session.scalar(select(LogEntry.number).where(LogEntry.layer_id == graph_id).limit(1)) is not None


@contextmanager
def cleanups_paused(store: Store) -> Iterator[None]:
    """No file or vector is removed during the block. The pause is renewed, so it soon ends if this process dies."""
    database = store.database
    lease = store.settings.lease_seconds
    ended = threading.Event()
    pause = Cleanup(kind=PAUSE, owner_id="", due=database.now + _LEASES_A_PAUSE * lease)
    with database.write() as session:
        session.add(pause)

    def extend(seconds: float) -> bool:
        unbroken = update(Cleanup).where(Cleanup.id == pause.id, Cleanup.due > database.now)
        with database.write() as session:
            return bool(session.connection().execute(unbroken.values(due=database.now + seconds)).rowcount)

    def renew() -> None:
        while not ended.wait(lease / 2):
            with suppress(DatabaseDownError):
                extend(_LEASES_A_PAUSE * lease)

    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        ended.set()
        renewing.join()
        was_unbroken = extend(0)
    if not was_unbroken:
        raise UnavailableError("The database was out of reach for so long that files may have been removed. Try again.")


def _require_unpaused(store: Store, session: Session) -> None:
    """Call it after reading what is dead. A pause that starts later then finds those things dead too."""
    if session.scalar(select(Cleanup.id).where(Cleanup.kind == PAUSE, Cleanup.due > store.database.now).limit(1)):
        raise _PausedError


def wait_until_unpaused(store: Store) -> None:
    while True:
        with suppress(_PausedError), store.database.read() as session:
            return _require_unpaused(store, session)
        time.sleep(_GRACE_SECONDS)


def run_cleanups(store: Store) -> None:
    """Do the cleanups that are due. Any number of processes may do so at once."""
    with store.database.read() as session:
        due = session.scalars(select(Cleanup).where(Cleanup.due <= store.database.now).limit(100)).all()
    if due:
        store.require_marked_artifacts()
    has_only_wipes = all(cleanup.kind == WIPE for cleanup in due)
    for cleanup in due:
        try:
            if cleanup.kind == WIPE:
                # It comes last, since the other cleanups delete rows too.
                is_wiped = has_only_wipes and store.database.wipe()
                if not is_wiped:
                    continue
            else:
                _clean(store, cleanup)
        except _PausedError:
            return
        except UnavailableError as error:
            logger.warning("The cleanup of %s %s will be tried again. %s", cleanup.kind, cleanup.owner_id, error)
            continue
        with store.database.write() as session:
            session.execute(delete(Cleanup).where(Cleanup.id == cleanup.id))


def _clean(store: Store, cleanup: Cleanup) -> None:
    """The other kinds of task leave nothing behind."""
    if cleanup.kind == Job.noun:
        _clean_job(store, cleanup.owner_id)
    elif cleanup.kind == StoredGraph.noun:
        _clean_graph(store, cleanup.owner_id)
    elif cleanup.kind == Compaction.noun:
        _clean_compaction(store, cleanup.owner_id)


def _clean_compaction(store: Store, task_id: str) -> None:
    with store.database.read() as session:
        task = session.get(Compaction, task_id)
    if task is None or task.status not in UNFINISHED:
        store.artifacts.delete(task_folder(Compaction.noun, task_id))


def _clean_graph(store: Store, graph_id: str) -> None:
    folder = task_folder("graph", graph_id)
    with store.database.read() as session:
        graph = session.get(StoredGraph, graph_id)
        keeps_uploads = is_held(session, graph_id)
        _require_unpaused(store, session)
    if graph is None or graph.status in (Status.FAILED, Status.CANCELLED):
        store.artifacts.delete(graph_key(graph_id))
        store.artifacts.delete(folder)
    elif graph.status == Status.SUCCEEDED:
        # A compaction may be writing the next attempt's.
        kept = tuple(attempt_key("graph", graph_id, graph.attempt + later, "") for later in (0, 1))
        if keeps_uploads and not graph.sync_name:  # a sync's may hold forgotten nodes, and are never read again
            kept += (upload_prefix(graph_id),)
        keys = store.artifacts.keys(folder)
        if graph.is_compacted:
            keys.append(graph_key(graph_id))
        for key in keys:
            if not key.startswith(kept):
                store.artifacts.delete(key)


def _clean_job(store: Store, job_id: str) -> None:
    # Listed before the job is read, so that nothing from an attempt that starts meanwhile is seen.
    keys = store.artifacts.keys(task_folder("job", job_id))
    with store.database.read() as session:
        segments = session.scalars(select(Segment).where(Segment.job_id == job_id)).all()
        job = session.scalar(select(Job).where(Job.id == job_id))
        shared_attempt = session.scalar(select(Ancestor.attempt).where(Ancestor.ancestor_id == job_id).limit(1))
        _require_unpaused(store, session)
    if job is None and shared_attempt:
        return  # deleting the last extension brings this job's turn again
    live_attempt = job.attempt if job and job.status in (Status.RUNNING, Status.SUCCEEDED) else 0
    if job is None or job.status in (Status.FAILED, Status.CANCELLED):
        store.artifacts.delete(task_folder("job", job_id))
    else:
        for key in keys:
            is_live = key.startswith(attempt_key("job", job_id, live_attempt, "")) or key == job.checkpoint
            if not is_live or ("checkpoint" in key and job.status not in UNFINISHED):
                store.artifacts.delete(key)
    for segment in segments:
        if segment.attempt != live_attempt:
            drop_segment(store, segment)


def drop_segment(store: Store, segment: Segment) -> None:
    with store.database.write() as session:  # which stops a build that would hold the vectors
        session.execute(delete(IndexBuild).where(IndexBuild.segment_id == segment.id))
    store.vectors.drop(segment)
    # Short transactions: one long SQLite write would hold up submissions and lease renewals.
    for start in range(0, block_count(segment), BLOCKS_AT_ONCE):
        with store.database.write() as session:
            batch = NodeBlock.block.between(start, start + BLOCKS_AT_ONCE - 1)
            session.execute(delete(NodeBlock).where(NodeBlock.segment_id == segment.id, batch))
    with store.database.write() as session:
        session.execute(delete(Segment).where(Segment.id == segment.id))
