"""Where a sync stands: from its own row, and once it has made a job, from that."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_service.names.queue import entry_row
from stencil_service.names.stored_log import read_log
from stencil_service.store.models import Job, Status
from stencil_service.syncs.drift import drift_of
from stencil_service.syncs.requests import Outcome, get_sync


@dataclass
class Progress:
    id: str
    name: str
    status: str
    error: str | None = None
    outcome: Outcome | None = None
    job: str | None = None
    added: dict[str, Any] = field(default_factory=dict)
    changed: dict[str, Any] = field(default_factory=dict)
    removed: dict[str, Any] = field(default_factory=dict)
    reason: str | None = None
    training: dict[str, Any] | None = None
    head: str | None = None
    is_pinned: bool = False
    drift: float | None = None
    warnings: list[str] = field(default_factory=list)


def read_progress(session: Session, sync_id: str) -> Progress:
    stored = get_sync(session, sync_id)
    assert stored.sync_name is not None
    found = (stored.sync or {}).get("found")
    if found is None:
        return Progress(stored.id, stored.sync_name, stored.status, stored.error)

    progress = Progress(stored.id, stored.sync_name, Status.SUCCEEDED, **found)
    if progress.job:
        _follow_job(session, progress, progress.job)
    if progress.status == Status.SUCCEEDED:
        log = read_log(session, progress.name)
        progress.head = log.head_job
        progress.is_pinned = log.pinned_job is not None
        progress.drift = drift_of(session, progress.name, log)
    return progress


def _follow_job(session: Session, progress: Progress, job_id: str) -> None:
    job = session.scalar(select(Job).where(Job.id == job_id))
    if job:  # it may have been deleted, once a later one was built on it
        progress.status = Status.RUNNING if job.status == Status.QUEUED else job.status
        progress.error = job.error
    entry = entry_row(session, job_id)
    if entry and entry.counts:
        progress.added = entry.counts.get("added", {})
        progress.changed = entry.counts.get("changed", {})
        progress.removed = entry.counts.get("removed", {})
