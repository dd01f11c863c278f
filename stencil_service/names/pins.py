"""Pins, which hold a name to one job, and the clearing out of a name's older jobs."""

import logging

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from stencil_core.errors import quote
from stencil_service.errors import NotFoundError
from stencil_service.names.lineage import last_number
from stencil_service.store.jobs import answering_job, remove_job
from stencil_service.store.models import UNFINISHED, Job, Pin, Status
from stencil_service.store.store import Store

logger = logging.getLogger(__name__)


def pin_name(store: Store, name: str, job_reference: str) -> Pin:
    with store.database.write(exclusive=True) as session:
        job_id = answering_job(session, job_reference).id
        if (pin := session.get(Pin, name)) and pin.job_id == job_id:
            return pin
        return session.merge(Pin(name=name, job_id=job_id, follows=last_number(session, name)))


def free_name(store: Store, name: str) -> None:
    with store.database.write(exclusive=True) as session:
        if (pin := session.get(Pin, name)) is None:
            raise NotFoundError(f"The name {quote(name)} is not pinned. GET /names lists those that are.")
        session.delete(pin)


def list_pins(session: Session, limit: int, offset: int) -> tuple[list[Pin], int]:
    total = session.execute(select(func.count()).select_from(Pin)).scalar_one()
    return list(session.scalars(select(Pin).order_by(Pin.name).limit(limit).offset(offset))), total


def remove_superseded(store: Store) -> None:
    """Delete each ended, unpinned job that enough later jobs of its name have succeeded."""
    if (keep := store.settings.keep_jobs_per_name) is None:
        return
    rank = func.row_number().over(partition_by=Job.name, order_by=Job.number.desc()).label("rank")
    succeeded = select(Job.name, Job.number, rank).where(Job.status == Status.SUCCEEDED).subquery()
    superseded = (
        select(Job)
        .join(succeeded, (succeeded.c.name == Job.name) & (succeeded.c.rank == keep))
        .where(Job.number < succeeded.c.number, Job.status.not_in(UNFINISHED), Job.id.not_in(select(Pin.job_id)))
        .limit(100)
    )
    with store.database.read() as session:
        if session.scalars(superseded).first() is None:
            return
    with store.database.write(exclusive=True) as session:
        for job in session.scalars(superseded).all():
            logger.info("job=%s deleted, since %d later jobs of its name have succeeded", job.id, keep)
            remove_job(store, session, job)
