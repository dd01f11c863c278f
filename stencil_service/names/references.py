"""The job that a request means by a reference, which is an id or a name. An id comes first."""

from collections.abc import Sequence

from sqlalchemy import select, union
from sqlalchemy.orm import Session

from stencil_core.errors import listing, quote
from stencil_service.errors import ConflictError
from stencil_service.store.jobs import answering_job
from stencil_service.store.models import UNFINISHED, Job, Status, StoredName
from stencil_service.store.store import Store


def first_known(store: Store, references: Sequence[str]) -> str | None:
    """The first that is a job's id or a name."""
    ids = select(Job.id).where(Job.id.in_(references))
    names = select(StoredName.name).where(StoredName.name.in_(references))
    with store.database.ask() as session:
        known = set(session.scalars(union(ids, names)))
    return next((reference for reference in references if reference in known), None)


def job_meant(store: Store, reference: str) -> str:
    """The id of the job that a name serves; or, until one of its jobs has succeeded, of its newest."""
    with store.database.read() as session:
        return reference if _is_id(session, reference) else _job_of_name(session, reference)


def job_to_cancel(store: Store, reference: str) -> str:
    """What a name serves has ended, so here it means its unfinished job."""
    with store.database.read() as session:
        if _is_id(session, reference):
            return reference
        unfinished = _jobs_named(session, reference, UNFINISHED)
        if len(unfinished) > 1:
            raise ConflictError(
                f"The name {quote(reference)} has several unfinished jobs: {listing(unfinished)}. Cancel each by id."
            )
        return unfinished[0] if unfinished else _job_of_name(session, reference)


def job_to_delete(store: Store, reference: str) -> str:
    """As `job_meant`, but a name is refused while it could as well mean another job that is unfinished."""
    with store.database.read() as session:
        if _is_id(session, reference):
            return reference
        job_id = _job_of_name(session, reference)
        others = [other for other in _jobs_named(session, reference, UNFINISHED) if other != job_id]
    if others:
        raise ConflictError(
            f"The name {quote(reference)} could mean job {job_id}, or one that is unfinished: {listing(others)}. "
            "Delete a job by its id."
        )
    return job_id


def _is_id(session: Session, reference: str) -> bool:
    return session.scalar(select(Job.id).where(Job.id == reference)) is not None


def _job_of_name(session: Session, name: str) -> str:
    try:
        return answering_job(session, name).id
    except ConflictError:
        without_results = _jobs_named(session, name, [*UNFINISHED, Status.FAILED, Status.CANCELLED])
        if not without_results or _jobs_named(session, name, [Status.SUCCEEDED]):
            raise
        return without_results[0]


def _jobs_named(session: Session, name: str, statuses: Sequence[Status]) -> list[str]:
    """Their ids, newest first."""
    query = select(Job.id).where(Job.name == name, Job.status.in_(statuses)).order_by(Job.number.desc())
    return list(session.scalars(query))
