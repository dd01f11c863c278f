"""A job as its user sees it."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from app.jobs.schemas import JobAnswer
from app.store.models import Job, Status, Worker
from app.store.store import Store
from app.store.workers import online_workers


def describe_jobs(store: Store, session: Session, jobs: Sequence[Job]) -> list[JobAnswer]:
    workers = online_workers(store, session) if any(job.status == Status.QUEUED for job in jobs) else []
    return [JobAnswer.of(job, _waiting_for(job, workers) if job.status == Status.QUEUED else None) for job in jobs]


def _waiting_for(job: Job, workers: list[Worker]) -> str:
    able = sum(worker.device.startswith("cuda") or not job.needs_gpu for worker in workers)
    return f"a {'GPU (cuda) ' if job.needs_gpu else ''}worker to be free; {able or 'none'} online"
