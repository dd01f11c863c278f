"""Pins, which hold a name to one job, and so roll it back."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from stencil_core.errors import quote
from stencil_service.errors import ConflictError, NotFoundError
from stencil_service.labels.named import adopt_labels, refresh_labels, refresh_name
from stencil_service.names.forgotten import end_undone_restorations, forgotten_of
from stencil_service.names.queue import advancing, restart
from stencil_service.store.jobs import answering_job, get_job
from stencil_service.store.models import StoredName
from stencil_service.store.store import Store


def pin_name(store: Store, name: str, job_reference: str, *, restore_forgotten: bool = False) -> str:
    """Gives the job's id. The name's labels stay, so one of its own jobs first gets them."""
    with store.database.read() as session:
        job = answering_job(session, job_reference)
    if job.name == name:
        adopt_labels(store, name)
        refresh_labels(store, name, job.id)

    with store.database.write(exclusive=True) as session, advancing(store, session, name) as opened:
        log = opened.log
        if log.pinned_job == job.id:
            return job.id
        forgotten = forgotten_of(session, name)
        restored = forgotten.held_by(store, get_job(session, job.id))
        if restored and not restore_forgotten:
            counts = ", ".join(f"{len(ids):,} of the type {quote(node_type)}" for node_type, ids in restored.items())
            raise ConflictError(
                f"Job {job.id} holds nodes that {quote(name)} has forgotten: {counts}. Pinning it would serve them "
                'again. Pin a later job; or to bring them back, add "restore_forgotten": true.'
            )
        restart(store, session, log.pin(job.id))
        entry = opened.row(log.entries[log.last_number])
        # The rollback may also have undone the listing of a node that the job holds.
        forgotten = forgotten_of(session, name)
        entry.relists = forgotten.hashes_of(forgotten.held_by(store, get_job(session, job.id))) or None
    refresh_name(store, name)  # for labels that were given meanwhile
    return job.id


def free_name(store: Store, name: str) -> None:
    with store.database.write(exclusive=True) as session, advancing(store, session, name) as opened:
        if opened.log.pinned_job is None:
            raise NotFoundError(f"The name {quote(name)} is not pinned. GET /names lists those that are.")
        restart(store, session, opened.log.unpin())
        opened.save()
        end_undone_restorations(session, name)
    refresh_name(store, name)


def list_pins(session: Session, limit: int, offset: int) -> tuple[list[StoredName], int]:
    total = session.execute(select(func.count()).where(StoredName.is_pinned)).scalar_one()
    page = select(StoredName).where(StoredName.is_pinned).order_by(StoredName.name).limit(limit).offset(offset)
    return list(session.scalars(page)), total
