"""The background work that is still to be done, for those who must wait until it is."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_service.names.log import Kind
from stencil_service.scheduler.cleanup import PAUSE
from stencil_service.store.models import UNFINISHED, Cleanup, Compaction, Job, LogEntry, Status
from stencil_service.store.store import Store

_SOON_SECONDS = 10


def pending_cleanups(store: Store, session: Session) -> set[str]:
    """The ids of those that are due, or about to be. A later one only stands by for an upload that is under way."""
    is_near = Cleanup.due <= store.database.now + _SOON_SECONDS
    return set(session.scalars(select(Cleanup.id).where(is_near, Cleanup.kind != PAUSE)))


def is_compacting(session: Session) -> bool:
    return bool(session.scalar(select(Compaction.id).where(Compaction.status.in_(UNFINISHED)).limit(1)))


def has_tasks(session: Session) -> bool:
    """Whether a worker is needed, for a task that the service has queued by itself and that must not be put off."""
    is_catch_up = (LogEntry.job_id == Job.id) & (LogEntry.kind == Kind.CATCH_UP)
    catch_ups = select(Job.id).join(LogEntry, is_catch_up).where(Job.status.in_(UNFINISHED))
    return is_compacting(session) or bool(session.scalar(catch_ups.limit(1)))


def failed_compaction(session: Session) -> Compaction | None:
    """The latest, if it has failed."""
    latest = session.scalar(select(Compaction).order_by(Compaction.created_at.desc()).limit(1))
    return latest if latest and latest.status == Status.FAILED else None
