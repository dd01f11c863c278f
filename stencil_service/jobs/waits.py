"""What jobs wait for."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_service.scheduler.workers import online_workers
from stencil_service.store.models import UNFINISHED, Job, Status, StoredGraph, Worker
from stencil_service.store.store import Store


def waiting_for(store: Store, session: Session, jobs: Sequence[Job]) -> list[str | None]:
    """For each job, in words; None unless it waits."""
    if not any(job.status == Status.QUEUED or _awaits_gpu(job) for job in jobs):
        return [None] * len(jobs)
    if not store.database.has_room:
        return ["room on the disk" if job.status == Status.QUEUED else None for job in jobs]
    workers = online_workers(store, session)
    unread = set(session.scalars(select(StoredGraph.id).where(StoredGraph.status.in_(UNFINISHED))))
    return [_need(job, workers, unread) for job in jobs]


def _awaits_gpu(job: Job) -> bool:
    return job.status == Status.RUNNING and job.progress.get("phase") == "waiting"


def _need(job: Job, workers: list[Worker], unread: set[str]) -> str | None:
    if _awaits_gpu(job):
        return "memory on its GPU"
    if job.status != Status.QUEUED:
        return None
    if job.is_waiting and workers:
        return "what was sent before it under its name"
    if job.graph_id in unread and workers:
        return "its graph to be read"
    able = [worker for worker in workers if worker.device.startswith("cuda") or not job.needs_gpu]
    kind = "GPU (cuda) worker" if job.needs_gpu else "worker"
    online = f"{len(able) or 'none'} online"
    if job.workers == 1:
        return f"a {kind} to be free; {online}"
    need = f"{job.workers} {kind}s to be free; {online}"
    if len(able) < job.workers and not job.attempt:  # one that has started goes on with fewer
        return f"{need}. Start more, or submit it with a lower config.workers"
    return need
