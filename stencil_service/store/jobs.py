"""Finds jobs, and the one that answers for a name."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Text, bindparam, case, exists, func, select
from sqlalchemy.orm import Session, aliased

from stencil_core.errors import listing, quote
from stencil_service.errors import ConflictError, NotFoundError
from stencil_service.store.artifacts import attempt_key
from stencil_service.store.models import UNFINISHED, Ancestor, Job, Status, StoredName

TRIAL_NAME = "stencil-doctor"
"""Its jobs answer only when they are named, so that a check of the service changes no one's answers."""

_DEFAULT_NAME = "default"
_CURVE_POINTS = 500


def get_job(session: Session, job_id: str, *, lock: bool = False) -> Job:
    query = select(Job).where(Job.id == job_id)
    if lock:
        query = query.with_for_update()
    job = session.scalar(query)
    if job is None:
        raise NotFoundError(f"There is no job {quote(job_id)}. GET /jobs lists those that exist.")
    return job


def list_jobs(
    session: Session, limit: int, offset: int, name: str | None, status: Status | None, job_id: str | None
) -> tuple[list[Job], int]:
    filters = []
    if job_id is not None:
        filters.append(Job.id == job_id)
    if name is not None:
        filters.append(Job.name == name)
    if status is not None:
        filters.append(Job.status == status)
    total = session.execute(select(func.count()).select_from(Job).where(*filters)).scalar_one()
    page = select(Job).where(*filters).order_by(Job.number.desc()).limit(limit).offset(offset)
    return list(session.scalars(page)), total


def evaluations_of(session: Session, jobs: Sequence[Job]) -> dict[str, Any]:
    """By id, without the rest of their metrics."""
    query = select(Job.id, Job.metrics["evaluation"]).where(Job.id.in_([job.id for job in jobs]))
    return dict(session.execute(query).tuples().all())


def trained_ids(session: Session, jobs: Sequence[Job]) -> list[str]:
    """For each, the id of the job that trained its model."""
    later = [job.id for job in jobs if job.extends]
    query = select(Ancestor.job_id, Ancestor.ancestor_id).where(Ancestor.depth == 0, Ancestor.job_id.in_(later))
    found = dict(session.execute(query).tuples().all()) if later else {}
    return [found.get(job.id, job.id) for job in jobs]


def loss_curve(losses: Sequence[float]) -> dict[str, list[Any]]:
    """Evenly spaced steps, up to the last."""
    stride = 1 + len(losses) // _CURVE_POINTS
    steps = sorted(range(len(losses), 0, -stride))
    return {"steps": steps, "losses": [losses[step - 1] for step in steps]}


def require_results(job: Job) -> Job:
    if job.status in UNFINISHED:
        raise ConflictError(f"Job {job.id} is {job.status} and has no results yet. Wait until it has succeeded.")
    if job.status != Status.SUCCEEDED:
        raise ConflictError(f"Job {job.id} has no results: its status is {job.status}. Submit it again.")
    return job


def answering_id(*, is_named: bool) -> ColumnElement[str]:
    """SQL for the id of the job that answers: for the parameter `reference`, an id or a name; or else by default."""
    job = aliased(Job)
    served = select(StoredName.job_id)
    if is_named:
        reference = bindparam("reference", type_=Text)
        with_that_id = select(job.id).where(job.id == reference)
        of_name = served.where(StoredName.name == reference)
        return func.coalesce(with_that_id.scalar_subquery(), of_name.scalar_subquery())

    other = aliased(Job)
    has_other_names = exists().where(
        other.status == Status.SUCCEEDED, other.name.is_distinct_from(job.name), _is_no_trial(other)
    )
    of_its_name = case((job.name.is_(None), job.id), else_=served.where(StoredName.name == job.name).scalar_subquery())
    of_only_name = (
        select(of_its_name)
        .where(job.status == Status.SUCCEEDED, _is_no_trial(job), ~has_other_names)
        .order_by(job.number.desc())
        .limit(1)
    )
    pinned = served.where(StoredName.name == _DEFAULT_NAME, StoredName.is_pinned)
    return func.coalesce(pinned.scalar_subquery(), of_only_name.scalar_subquery())


def _is_no_trial(job: type[Job]) -> ColumnElement[bool]:
    return job.name.is_distinct_from(TRIAL_NAME)


def answering_job(session: Session, reference: str | None) -> Job:
    """The succeeded job that answers for an id or a name, or with None by default. Otherwise, an error says why not."""
    answering = select(Job).where(Job.id == answering_id(is_named=reference is not None))
    if job := session.scalar(answering, {"reference": reference}):
        return require_results(job)

    newest = select(Job).order_by(Job.number.desc()).limit(1)
    if reference is None:
        _require_one_name(session)
        job = session.scalar(newest.where(_is_no_trial(Job)))
        if job is None:
            raise NotFoundError("There are no jobs yet. Submit one with POST /jobs.")
    else:
        job = session.scalar(newest.where(Job.name == reference))
        if job is None:
            raise NotFoundError(f"No job has the id or name {quote(reference)}. GET /jobs lists those that exist.")
    require_results(job)
    raise ConflictError(
        f"The name {quote(job.name)} serves no job, since those that are left hold nodes that it has forgotten. "
        "Train it again, or pin one of them."
    )


def _require_one_name(session: Session) -> None:
    names = session.scalars(select(Job.name).where(Job.status == Status.SUCCEEDED, _is_no_trial(Job)).distinct()).all()
    if len(names) > 1:
        unnamed = ", and some with no name" if None in names else ""
        raise ConflictError(
            f"Jobs of several names could answer: {listing(sorted(filter(None, names)))}{unnamed}. "
            f"Give job=, or pin one at PUT /names/{_DEFAULT_NAME}."
        )


def ancestors_of(session: Session, job_id: str) -> list[Ancestor]:
    """The jobs whose results an extension shares, the trained one first."""
    return list(session.scalars(select(Ancestor).where(Ancestor.job_id == job_id).order_by(Ancestor.depth)))


def trained_key(session: Session, job: Job, name: str) -> str:
    """Of a file that training wrote, which for an extension was an earlier job's."""
    if ancestors := ancestors_of(session, job.id):
        trained = ancestors[0]
        return attempt_key("job", trained.ancestor_id, trained.attempt, name)
    return attempt_key("job", job.id, job.attempt, name)
