"""Puts jobs into their name's log, and does to the jobs what the log decides. All of it runs in exclusive transactions.

A job with no name has no log. It builds on the job that it was sent to, and waits for nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, Executable, SQLColumnExpression, exists, select, union
from sqlalchemy.orm import Session

from stencil_service.forecasts.stored import follow_job
from stencil_service.names.forgotten import record_earlier_forgets
from stencil_service.names.lineage import build_on, rebase
from stencil_service.names.log import CHANGES, PENDING, CatchUp, Entry, Kind, Start, State
from stencil_service.names.stored_log import OpenLog, open_log
from stencil_service.scheduler import leases
from stencil_service.scheduler.cleanup import end_task, schedule_cleanup
from stencil_service.scheduler.compactions import queue_compaction
from stencil_service.scheduler.leases import Lease
from stencil_service.store.graphs import release_graph
from stencil_service.store.jobs import get_job
from stencil_service.store.models import UNFINISHED, Job, JobKind, LogEntry, Status, StoredForecast, new_id
from stencil_service.store.store import Store

_GIVEN_UP = (Status.FAILED, Status.CANCELLED)


@contextmanager
def advancing(store: Store, session: Session, name: str) -> Iterator[OpenLog]:
    """The name's log, to be changed. Whatever is then due is started when the block ends."""
    record_earlier_forgets(store, session, name)
    with open_log(session, name) as opened:
        served_before = opened.log.served_job
        _note_failures(opened)
        yield opened
        while step := opened.log.advance():
            if isinstance(step, CatchUp):
                _queue_catch_up(opened, step)
            else:
                _start(store, opened, step)
        _release_layers(store, opened)
        _move_forecasts(opened, served_before)


def accept(
    store: Store, session: Session, job: Job, kind: Kind, *, has_own_graph: bool = False, source: Job | None = None
) -> None:
    """Enter a job that has just been added. `source` is the job from outside the name that a change builds on."""
    if job.name is None:
        return
    job.is_waiting = True
    with advancing(store, session, job.name) as opened:
        may_be_replayed = kind in CHANGES and opened.log.is_training
        row = opened.row(opened.log.accept(kind, job.id, has_own_graph=has_own_graph or source is not None))
        row.source_id = source.id if source else None
        row.layer_id = job.graph_id if may_be_replayed else None


@contextmanager
def publishing(store: Store, lease: Lease[Job], **results: Any) -> Iterator[tuple[Session, LogEntry | None]]:
    """As `leases.succeeding`, and the same transaction moves the name on. Gives the job's entry, if it has one."""
    with store.database.write(exclusive=True) as session:
        job = leases.held(session, lease)
        row = entry_row(session, job.id)
        yield session, row
        leases.mark_succeeded(store, session, job, results)
        if row:
            with advancing(store, session, row.name) as opened:
                opened.log.succeed(opened.log.entries[row.number])
        else:
            follow_job(session, job)


def entry_row(session: Session, job_id: str) -> LogEntry | None:
    """The entry that made a job. Pins and deletions that name the job come after it."""
    makes_a_job = LogEntry.kind.in_([Kind.TRAINING, Kind.CATCH_UP, *CHANGES])
    return session.scalar(select(LogEntry).where(LogEntry.job_id == job_id, makes_a_job))


def restart(store: Store, session: Session, entries: list[Entry]) -> None:
    """Stop the jobs of entries whose parent is no longer the head. A worker that has one loses its lease."""
    for entry in entries:
        job = _job_of(session, entry)
        if job.status not in UNFINISHED:  # it has just failed, which the log will note
            continue
        if entry.state == State.CANCELLED:
            end_task(store, session, job, Status.CANCELLED)
            continue
        job.is_waiting = True
        job.status = Status.QUEUED
        job.lease_ends = None
        job.progress = {}
        schedule_cleanup(store, session, job.noun, job.id)


def is_settled(name: SQLColumnExpression[Any] | str) -> ColumnElement[bool]:
    """Whether the name's graph will stay as its head has it, until more is accepted. A plain retrain keeps it."""
    changes_graph = LogEntry.has_own_graph | (LogEntry.kind != Kind.TRAINING)
    return ~exists().where(LogEntry.name == name, LogEntry.state.in_(PENDING), changes_graph)


def advance_names(store: Store) -> None:
    """A worker's chore. A job may fail in many places, none of which has to know of its name."""
    with store.database.read() as session:
        names = session.scalars(_NAMES_TO_ADVANCE).all()
    for name in names:
        with store.database.write(exclusive=True) as session, advancing(store, session, name):
            pass


def _names_to_advance() -> Executable:
    pending_names = select(LogEntry.name).where(LogEntry.state.in_(PENDING))
    started_names = select(LogEntry.name).where(LogEntry.state == State.STARTED)
    has_ended = exists().where(Job.id == LogEntry.job_id, Job.status.in_(_GIVEN_UP))
    # The last two are left by a migration.
    is_stalled = (LogEntry.state == State.WAITING) & LogEntry.name.not_in(started_names)
    holds_needlessly = LogEntry.layer_id.is_not(None) & LogEntry.name.not_in(pending_names)
    return union(pending_names.where(has_ended), *map(select(LogEntry.name).where, (is_stalled, holds_needlessly)))


_NAMES_TO_ADVANCE = _names_to_advance()  # built once, since every worker asks every second


def _note_failures(opened: OpenLog) -> None:
    pending = {entry.job_id: entry for entry in opened.log.pending}
    given_up = select(Job.id, Job.status).where(Job.id.in_(pending), Job.status.in_(_GIVEN_UP))
    for job_id, status in opened.session.execute(given_up):
        opened.log.fail(pending[job_id], State(status))


def _start(store: Store, opened: OpenLog, step: Start) -> None:
    session = opened.session
    job = _job_of(session, step.entry)
    job.is_waiting = False
    if step.parent is None or step.entry.has_own_graph:
        return
    head = _job_of(session, step.parent)
    if step.entry.kind == Kind.TRAINING:
        _retrain_on(store, session, job, head)
    elif job.extends != head.id:
        rebase(store, session, job, head)


def _retrain_on(store: Store, session: Session, job: Job, head: Job) -> None:
    """A retrain takes the graph that the name has when its turn comes."""
    earlier = session.scalar(select(Job).where(Job.id == job.start_from))
    has_followed_head = job.start_from and (earlier is None or earlier.graph_id == job.graph_id)
    if has_followed_head and head.config["dimensions"] == job.config["dimensions"]:
        job.start_from = head.id
    earlier_graph_id = job.graph_id
    job.graph_id = head.graph_id
    session.flush()
    release_graph(store, session, earlier_graph_id)


def _queue_catch_up(opened: OpenLog, step: CatchUp) -> None:
    """It has the trained job's graph until it has written its own."""
    trained = _job_of(opened.session, step.training)
    job = Job(
        id=new_id(),
        name=opened.name,
        kind=JobKind.UPDATE,
        graph_id=trained.graph_id,
        needs_gpu=False,
        request_digest="",
        warnings=[],
    )
    build_on(opened.session, job, trained)
    opened.row(opened.log.add_catch_up(step, job.id)).layer_id = trained.graph_id


def _release_layers(store: Store, opened: OpenLog) -> None:
    """Let go of the layers that no new model can need any more."""
    log = opened.log
    if log.is_training or any(entry.kind == Kind.CATCH_UP for entry in log.pending):
        return
    session = opened.session
    holding = select(LogEntry).where(LogEntry.name == opened.name, LogEntry.layer_id.is_not(None))
    for row in session.scalars(holding.order_by(LogEntry.number)).all():
        layer_id = row.layer_id
        assert layer_id is not None
        row.layer_id = None
        session.flush()
        schedule_cleanup(store, session, "graph", layer_id)  # for its uploaded tables
        queue_compaction(session)
        release_graph(store, session, layer_id)


def _move_forecasts(opened: OpenLog, served_before: str | None) -> None:
    """They are fitted on the job that the name serves; or on its head, if that job is another name's."""
    log = opened.log
    job_id = log.served_job if log.served_job and log.entry_of(log.served_job) else log.head_job
    on_deleted_job = exists().where(StoredForecast.name == opened.name, StoredForecast.job_id.not_in(select(Job.id)))
    if job_id and (job_id != served_before or opened.session.scalar(select(on_deleted_job))):
        follow_job(opened.session, get_job(opened.session, job_id))


def _job_of(session: Session, entry: Entry) -> Job:
    assert entry.job_id is not None
    return get_job(session, entry.job_id, lock=True)
