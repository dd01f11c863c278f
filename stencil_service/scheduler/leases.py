"""A worker's hold on a task. Every write checks the attempt's number, so a late worker changes nothing."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, ScalarSelect, exists, func, select
from sqlalchemy.orm import Session

from stencil_service.scheduler.cleanup import end_task, schedule_cleanup
from stencil_service.store.artifacts import attempt_key
from stencil_service.store.models import TASKS, UNFINISHED, Job, Status, StoredGraph, Task, utc_now
from stencil_service.store.store import Store

logger = logging.getLogger(__name__)

T = TypeVar("T", bound=Task, covariant=True)
U = TypeVar("U", bound=Task)


class LeaseLostError(Exception):
    """The task has ended, was deleted, or was given to another worker."""


@dataclass(frozen=True)
class Lease(Generic[T]):
    table: type[T]
    task_id: str
    attempt: int
    rank: int = 0
    size: int = 1
    """Of the workers that share the attempt, of which rank 0 leads."""

    def __str__(self) -> str:
        return f"{self.table.noun}={self.task_id} attempt={self.attempt}"

    def key(self, name: str) -> str:
        """Where the attempt writes an artifact."""
        return attempt_key(self.table.noun, self.task_id, self.attempt, name)


def _is_claimable(store: Store, table: type[Task]) -> ColumnElement[bool]:
    is_due = (table.status == Status.QUEUED) & (table.not_before <= store.database.now)
    if table is not Job:
        return is_due
    return (
        is_due & ~Job.is_waiting & ~exists().where(StoredGraph.id == Job.graph_id, StoredGraph.status.in_(UNFINISHED))
    )


def next_queued(store: Store, table: type[Task], condition: ColumnElement[bool]) -> ScalarSelect[str]:
    """The id of the oldest task that meets the condition, and could be claimed."""
    order = Job.number if table is Job else table.created_at
    return select(table.id).where(_is_claimable(store, table), condition).order_by(order).limit(1).scalar_subquery()


def claim(
    store: Store, table: type[T], task_id: str, worker_id: str, *conditions: ColumnElement[bool]
) -> Lease[T] | None:
    """Take a task, unless it is no longer queued."""
    with store.database.write() as session:
        task = claimable(store, session, table, task_id, *conditions)
        return None if task is None else take(store, task, worker_id)


def claimable(
    store: Store, session: Session, table: type[T], task_id: str, *conditions: ColumnElement[bool]
) -> T | None:
    """Locked until the transaction ends."""
    wanted = select(table).where(table.id == task_id, _is_claimable(store, table), *conditions)
    return session.scalar(wanted.with_for_update())


def take(store: Store, task: U, worker_id: str) -> Lease[U]:
    task.status = Status.RUNNING
    task.worker_id = worker_id
    task.started_at = task.started_at or utc_now()
    task.attempt += 1
    task.progress = {"phase": "reading"}
    task.lease_ends = store.database.now + store.settings.lease_seconds
    return Lease(type(task), task.id, task.attempt)


def held(session: Session, lease: Lease[T]) -> T:
    """The leased task, locked until the transaction ends."""
    table = lease.table
    query = select(table).where(
        table.id == lease.task_id, table.attempt == lease.attempt, table.status == Status.RUNNING
    )
    task = session.scalar(query.with_for_update())
    if task is None:
        raise LeaseLostError
    return task


@contextmanager
def holding(store: Store, lease: Lease[T]) -> Iterator[T]:
    """The leased task, whose changes are saved when the block ends."""
    with store.database.write() as session:
        yield held(session, lease)


def renew(store: Store, lease: Lease[Task]) -> None:
    """A helper only finds out whether it still holds, or it would keep a dead leader's alive."""
    with holding(store, lease) as task:
        if not lease.rank:
            task.lease_ends = store.database.now + store.settings.lease_seconds


def succeed(store: Store, lease: Lease[Task], **results: Any) -> None:
    """Publish all that the attempt has written, in one update, which also sets `results`."""
    with succeeding(store, lease, **results):
        pass


@contextmanager
def succeeding(store: Store, lease: Lease[Task], **results: Any) -> Iterator[Session]:
    """The transaction of `succeed`, for other changes that belong in it."""
    with store.database.write() as session:
        task = held(session, lease)
        yield session
        mark_succeeded(store, session, task, results)


def mark_succeeded(store: Store, session: Session, task: Task, results: dict[str, Any]) -> None:
    for column, value in results.items():
        setattr(task, column, value)
    task.progress = {**task.progress, "phase": "done", "seconds_left": 0}
    end_task(store, session, task, Status.SUCCEEDED)


def fail(store: Store, lease: Lease[Task], error: str) -> None:
    """End the task, for a cause that another attempt would meet again."""
    with store.database.write() as session:
        end_task(store, session, held(session, lease), Status.FAILED, error)


def let_go(store: Store, lease: Lease[Task], cause: str | None) -> None:
    """Close an attempt whose process is gone, queuing the task again if it has not ended.

    An attempt with no `cause`, such as one stopped by a shutdown, does not count against the task.
    """
    with store.database.write() as session:
        schedule_cleanup(store, session, lease.table.noun, lease.task_id, delay=0)
        with suppress(LeaseLostError):
            task = held(session, lease)
            _requeue(store, session, task, cause)
            if cause is not None:
                task.not_before = store.database.now + store.settings.lease_seconds * task.failed_attempts**2 / 6


class Reclaimer:
    """Requeues tasks whose leases ran out, when called every second.

    A long gap between two calls means that the database was down or frozen, so workers first get time to renew.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last_call = math.inf
        self._quiet_until = 0.0
        self._first_ends = select(
            *(
                select(func.min(table.lease_ends)).where(table.status == Status.RUNNING).scalar_subquery()
                for table in TASKS
            )
        )

    def __call__(self) -> None:
        store = self._store
        lease_seconds = self._store.settings.lease_seconds
        with store.database.ask() as session:
            now = session.execute(select(store.database.now)).scalar_one()
            first_ends = session.execute(self._first_ends).one()
        if now - self._last_call > lease_seconds * 2 / 3:
            self._quiet_until = now + lease_seconds / 2
        self._last_call = now
        if now >= self._quiet_until:
            for table, first_end in zip(TASKS, first_ends, strict=True):
                # By the time already read, since the database may freeze before it runs this.
                if first_end is not None and first_end < now:
                    _requeue_abandoned(store, table, table.lease_ends < now)


def requeue_held_by(store: Store, worker_id: str) -> None:
    """Take back the tasks of a worker that is known to be dead, without waiting for their leases."""
    for table in TASKS:
        _requeue_abandoned(store, table, table.worker_id == worker_id)


def _requeue_abandoned(store: Store, table: type[Task], condition: ColumnElement[bool]) -> None:
    abandoned = select(table).where(table.status == Status.RUNNING, condition)
    with store.database.read() as session:
        if session.scalar(abandoned.limit(1)) is None:
            return
    with store.database.write() as session:
        for task in session.scalars(abandoned.with_for_update(skip_locked=True)).all():
            schedule_cleanup(store, session, task.noun, task.id)
            task.not_before = store.database.now
            _requeue(store, session, task, "Its worker died, or lost the database. Check the worker's log.")


def _requeue(store: Store, session: Session, task: Task, cause: str | None) -> None:
    if cause is not None:
        logger.warning("%s=%s attempt=%d was lost. %s", task.noun, task.id, task.attempt, cause)
        task.failed_attempts += 1
    if cause is not None and task.failed_attempts >= store.settings.max_attempts:
        end_task(store, session, task, Status.FAILED, f"Gave up after attempt {task.attempt}. {cause}")
    else:
        task.status = Status.QUEUED
        task.lease_ends = None
        task.progress = {}
