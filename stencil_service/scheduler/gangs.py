"""Gang scheduling: a job for several workers takes them all in one transaction, or none, so two cannot deadlock.

The one that claims it leads, and holds the lease. The others help, and write under the same lease.
"""

from dataclasses import replace

from sqlalchemy import ColumnElement, ScalarSelect, Select, delete, exists, func, select, true, update
from sqlalchemy.orm import Session, aliased

from stencil_service.scheduler import leases
from stencil_service.scheduler.leases import Lease
from stencil_service.scheduler.workers import is_online
from stencil_service.store.models import Helper, Job, JobKind, Status, Task, Worker
from stencil_service.store.store import Store

LOST_WORKER = "One of the workers that shared it died, or could not be reached. Check their logs."

_HAS_GPU = Worker.device.startswith("cuda")


def has_workers_enough(store: Store) -> ColumnElement[bool]:
    """Of a job. One that lacks them must not hold up the queue, and one that has started goes on with fewer."""
    able = select(func.count()).select_from(Worker).where(is_online(store), _HAS_GPU | ~Job.needs_gpu).correlate(Job)
    return (Job.workers == 1) | (Job.attempt > 0) | (Job.workers <= able.scalar_subquery())


def claim_job(store: Store, job_id: str, worker_id: str, *conditions: ColumnElement[bool]) -> Lease[Job] | None:
    """As `leases.claim`; but None if this worker is to help another, or if too few others are free."""
    with store.database.write(exclusive=True) as session:
        if session.scalar(_helping().where(Helper.worker_id == worker_id)):
            return None
        if (job := leases.claimable(store, session, Job, job_id, *conditions)) is None:
            return None
        helpers = _helpers_for(store, session, job, worker_id) if job.workers > 1 else []
        if helpers is None:
            return None
        lease = replace(leases.take(store, job, worker_id), size=1 + len(helpers))
        for rank, helper in enumerate(helpers, 1):
            columns = {"job_id": job.id, "attempt": job.attempt, "rank": rank, "size": lease.size, "rendezvous": None}
            session.merge(Helper(worker_id=helper, **columns))
        return lease


def job_to_help(worker_id: str) -> ScalarSelect[str]:
    return _helping().with_only_columns(Helper.job_id).where(Helper.worker_id == worker_id).scalar_subquery()


def lease_to_help(store: Store, worker_id: str) -> Lease[Job] | None:
    with store.database.read() as session:
        helper = session.scalar(_helping().with_only_columns(Helper).where(Helper.worker_id == worker_id))
    return None if helper is None else Lease(Job, helper.job_id, helper.attempt, helper.rank, helper.size)


def stop_helping(store: Store, lease: Lease[Task]) -> None:
    with store.database.write() as session:
        session.execute(delete(Helper).where(*_of(lease), Helper.rank == lease.rank))


def announce_rendezvous(store: Store, lease: Lease[Task], address: str) -> None:
    with store.database.write() as session:
        session.execute(update(Helper).where(*_of(lease)).values(rendezvous=address))


def rendezvous_of(store: Store, lease: Lease[Task]) -> str | None:
    with store.database.read() as session:
        return session.scalar(select(Helper.rendezvous).where(*_of(lease), Helper.rank == lease.rank))


def lacks_a_helper(store: Store, lease: Lease[Task]) -> bool:
    """Whether one has gone silent. A host that vanishes closes no connection, so the group would wait for it."""
    is_silent = ~exists().where(Worker.id == Helper.worker_id, is_online(store))
    with store.database.read() as session:
        return session.scalar(select(Helper.rank).where(*_of(lease), is_silent).limit(1)) is not None


def _helpers_for(store: Store, session: Session, job: Job, worker_id: str) -> list[str] | None:
    others = select(Worker).where(is_online(store), _HAS_GPU if job.needs_gpu else true(), Worker.id != worker_id)
    online = session.scalars(others.order_by(Worker.device.desc(), Worker.id)).all()
    training = select(Job.worker_id).where(Job.status == Status.RUNNING, Job.kind == JobKind.TRAINING)
    busy = {*session.scalars(training), *session.scalars(_helping())}
    # One that has not been heard from since the last attempt was lost may be the one that died.
    free = [worker.id for worker in online if worker.id not in busy and worker.seen >= job.not_before]
    wanted = min(job.workers - 1, len(online)) if job.attempt else job.workers - 1
    return free[:wanted] if len(free) >= wanted else None


def _helping() -> Select[str]:
    job = aliased(Job)
    is_current = job.id == Helper.job_id, job.attempt == Helper.attempt, job.status == Status.RUNNING
    return select(Helper.worker_id).where(exists().where(*is_current))


def _of(lease: Lease[Task]) -> tuple[ColumnElement[bool], ...]:
    return Helper.job_id == lease.task_id, Helper.attempt == lease.attempt
