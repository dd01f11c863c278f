"""A worker's hold on a job. Every write checks the attempt's number, so a late worker changes nothing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.store.cleanup import schedule_cleanup
from app.store.jobs import end_job
from app.store.models import Job, Status, utc_now
from app.store.store import Store

logger = logging.getLogger(__name__)


class LeaseLostError(Exception):
    """The job has ended, was deleted, or was given to another worker."""


@dataclass(frozen=True)
class Lease:
    job_id: str
    attempt: int


def _is_claimable(store: Store) -> ColumnElement[bool]:
    return (Job.status == Status.QUEUED) & (Job.not_before <= store.database.now)


def next_queued(store: Store, *, has_gpu: bool) -> Job | None:
    """The oldest waiting job that such a worker can run."""
    query = select(Job).where(_is_claimable(store)).order_by(Job.number).limit(1)
    with store.database.read() as session:
        return session.scalar(query if has_gpu else query.where(~Job.needs_gpu))


def claim(store: Store, job_id: str, worker_id: str) -> Lease | None:
    """Take a job, unless it is no longer queued."""
    with store.database.write() as session:
        job = session.scalar(select(Job).where(Job.id == job_id, _is_claimable(store)).with_for_update())
        if job is None:
            return None
        job.status, job.worker_id, job.started_at = Status.RUNNING, worker_id, job.started_at or utc_now()
        job.attempt += 1
        job.progress = {"phase": "reading"}
        job.lease_ends = store.database.now + store.settings.lease_seconds
        return Lease(job.id, job.attempt)


def held_job(session: Session, lease: Lease) -> Job:
    """The leased job, locked until the transaction ends."""
    held = select(Job).where(Job.id == lease.job_id, Job.attempt == lease.attempt, Job.status == Status.RUNNING)
    if (job := session.scalar(held.with_for_update())) is None:
        raise LeaseLostError
    return job


@contextmanager
def holding(store: Store, lease: Lease) -> Iterator[Job]:
    """The leased job, whose changes are saved when the block ends."""
    with store.database.write() as session:
        yield held_job(session, lease)


def renew(store: Store, lease: Lease) -> None:
    with holding(store, lease) as job:
        job.lease_ends = store.database.now + store.settings.lease_seconds


def succeed(store: Store, lease: Lease, metrics: dict[str, Any], warnings: list[str]) -> None:
    """Publish all that the attempt has written, in one update."""
    with store.database.write() as session:
        job = held_job(session, lease)
        job.metrics, job.warnings = metrics, list(dict.fromkeys([*job.warnings, *warnings]))
        job.progress = {**job.progress, "phase": "done", "seconds_left": 0}
        end_job(store, session, job, Status.SUCCEEDED)


def fail(store: Store, lease: Lease, error: str) -> None:
    """End the job, for a cause that another attempt would meet again."""
    with store.database.write() as session:
        end_job(store, session, held_job(session, lease), Status.FAILED, error)


def let_go(store: Store, lease: Lease, cause: str | None) -> None:
    """Close an attempt whose process is gone, queuing the job again if it has not ended.

    An attempt with no `cause`, such as one stopped by a shutdown, does not count against the job.
    """
    with store.database.write() as session:
        schedule_cleanup(store, session, "job", lease.job_id, delay=0)
        with suppress(LeaseLostError):
            job = held_job(session, lease)
            _requeue(store, session, job, cause)
            if cause is not None:
                job.not_before = store.database.now + store.settings.lease_seconds * job.failed_attempts**2 / 6


def requeue_expired(store: Store) -> None:
    _requeue_abandoned(store, Job.lease_ends < store.database.now)


def requeue_held_by(store: Store, worker_id: str) -> None:
    """Take back the jobs of a worker that is known to be dead, without waiting for their leases."""
    _requeue_abandoned(store, Job.worker_id == worker_id)


def _requeue_abandoned(store: Store, condition: ColumnElement[bool]) -> None:
    abandoned = select(Job).where(Job.status == Status.RUNNING, condition)
    with store.database.read() as session:
        if session.scalar(abandoned.limit(1)) is None:
            return
    with store.database.write() as session:
        for job in session.scalars(abandoned.with_for_update(skip_locked=True)).all():
            schedule_cleanup(store, session, "job", job.id)
            _requeue(store, session, job, "Its worker died, or lost the database. Check the worker's log.")


def _requeue(store: Store, session: Session, job: Job, cause: str | None) -> None:
    if cause is not None:
        logger.warning("job=%s attempt=%d was lost. %s", job.id, job.attempt, cause)
        job.failed_attempts += 1
    if cause is not None and job.failed_attempts >= store.settings.max_attempts:
        end_job(store, session, job, Status.FAILED, f"Gave up after attempt {job.attempt}. {cause}")
    else:
        job.status, job.lease_ends, job.progress = Status.QUEUED, None, {}
