"""Cancels and deletes jobs, at the user's request."""

from sqlalchemy import select

from stencil_core.errors import listing
from stencil_service.errors import ConflictError
from stencil_service.labels.named import adopt_labels, refresh_name
from stencil_service.names.queue import advancing
from stencil_service.names.removal import remove_job
from stencil_service.scheduler.cleanup import end_task
from stencil_service.store.jobs import get_job
from stencil_service.store.models import UNFINISHED, Job, Status, StoredName
from stencil_service.store.store import Store


def cancel_job(store: Store, job_id: str) -> Job:
    with store.database.write(exclusive=True) as session:
        job = get_job(session, job_id, lock=True)
        if job.status in UNFINISHED:
            end_task(store, session, job, Status.CANCELLED)
        elif job.status != Status.CANCELLED:
            raise ConflictError(f"Job {job.id} has already {job.status}. To remove it, use DELETE /jobs/{job.id}.")
        if job.name:
            with advancing(store, session, job.name):  # so that what waited for it starts
                pass
        return job


def delete_job(store: Store, job_id: str) -> None:
    """Its name keeps its labels, which the job that it falls back to then gets."""
    with store.database.read() as session:
        name = get_job(session, job_id).name
    if name:
        adopt_labels(store, name)
    with store.database.write(exclusive=True) as session:
        job = get_job(session, job_id, lock=True)
        pinned_names = session.scalars(select(StoredName.name).where(StoredName.is_pinned, StoredName.job_id == job.id))
        if names := pinned_names.all():
            raise ConflictError(f"Job {job.id} is pinned to {listing(names)}. Free or move each at /names first.")
        remove_job(store, session, job)
    if name:
        refresh_name(store, name)
