"""What users do with jobs. What workers do with them is in `leases`."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.errors import ConflictError, NotFoundError
from app.store.cleanup import schedule_cleanup
from app.store.graphs import release_graph
from app.store.models import UNFINISHED, Job, Pin, Status, utc_now
from app.store.store import Store
from stencil_core.errors import listing, quote

_DEFAULT_NAME = "default"


def get_job(session: Session, job_id: str, *, lock: bool = False) -> Job:
    query = select(Job).where(Job.id == job_id)
    if (job := session.scalar(query.with_for_update() if lock else query)) is None:
        raise NotFoundError(f"There is no job {quote(job_id)}. GET /jobs lists those that exist.")
    return job


def list_jobs(
    session: Session, limit: int, offset: int, name: str | None, status: Status | None
) -> tuple[list[Job], int]:
    filters = [column == value for column, value in ((Job.name, name), (Job.status, status)) if value is not None]
    total = session.execute(select(func.count()).select_from(Job).where(*filters)).scalar_one()
    page = select(Job).where(*filters).order_by(Job.number.desc()).limit(limit).offset(offset)
    return list(session.scalars(page)), total


def require_results(job: Job) -> Job:
    if job.status in UNFINISHED:
        raise ConflictError(f"Job {job.id} is {job.status} and has no results yet. Wait until it has succeeded.")
    if job.status != Status.SUCCEEDED:
        raise ConflictError(f"Job {job.id} has no results: its status is {job.status}. Submit it again.")
    return job


def answering_job(session: Session, reference: str | None) -> Job:
    """The job that answers for an id, for a name, or by default."""
    if reference is not None and (job := session.scalar(select(Job).where(Job.id == reference))):
        return require_results(job)
    if job := session.scalar(select(Job).join(Pin).where(Pin.name == (reference or _DEFAULT_NAME))):
        return job
    latest = select(Job).order_by(Job.number.desc()).limit(1)
    if reference is not None:
        latest = latest.where(Job.name == reference)
    if job := session.scalar(latest.where(Job.status == Status.SUCCEEDED)) or session.scalar(latest):
        return require_results(job)
    if reference is None:
        raise NotFoundError("There are no jobs yet. Submit one with POST /jobs.")
    raise NotFoundError(f"No job has the id or name {quote(reference)}. GET /jobs lists those that exist.")


def end_job(store: Store, session: Session, job: Job, status: Status, error: str | None = None) -> None:
    job.status, job.error, job.finished_at = status, error, utc_now()
    job.lease_ends = job.checkpoint = None
    schedule_cleanup(store, session, "job", job.id)


def cancel_job(store: Store, job_id: str) -> Job:
    with store.database.write() as session:
        job = get_job(session, job_id, lock=True)
        if job.status in UNFINISHED:
            end_job(store, session, job, Status.CANCELLED)
        elif job.status != Status.CANCELLED:
            raise ConflictError(f"Job {job.id} has already {job.status}. To remove it, use DELETE /jobs/{job.id}.")
        return job


def delete_job(store: Store, job_id: str) -> None:
    with store.database.write(exclusive=True) as session:
        job = get_job(session, job_id, lock=True)
        if names := session.scalars(select(Pin.name).where(Pin.job_id == job.id)).all():
            raise ConflictError(f"Job {job.id} is pinned to {listing(names)}. Free or move each at /names first.")
        remove_job(store, session, job)


def remove_job(store: Store, session: Session, job: Job) -> None:
    session.delete(job)
    schedule_cleanup(store, session, "job", job.id)
    release_graph(store, session, job.graph_id)
