"""Ties an extension or an update to the job that it builds on."""

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session, aliased

from stencil_service.scheduler.cleanup import schedule_cleanup
from stencil_service.store.graphs import get_graph, layers_in, release_graph
from stencil_service.store.jobs import ancestors_of
from stencil_service.store.label_sets import list_label_sets
from stencil_service.store.models import (
    UNFINISHED,
    Ancestor,
    Job,
    Pin,
    Status,
    StoredLabelSet,
    StoredPredictor,
    new_id,
)
from stencil_service.store.predictors import answering_predictor, predictor_of
from stencil_service.store.store import Store

APPLIED_TO_LATER = "It was applied to job {}, which had come later under its name, so that it has the changes of both."


def build_on(session: Session, job: Job, parent: Job) -> None:
    """With a hold on all the results that it shares, and a copy of the label sets, to be fitted again."""
    job.extends, job.depth, job.retired = parent.id, parent.depth + 1, parent.retired
    job.trained_size = trained_size(session, parent)
    job.metrics = {"trained_evaluation": parent.metrics.get("trained_evaluation" if parent.extends else "evaluation")}
    session.flush()
    session.add(job)
    session.flush()
    shared = [(one.depth, one.ancestor_id, one.attempt) for one in ancestors_of(session, parent.id)]
    for depth, ancestor_id, attempt in [*shared, (parent.depth, parent.id, parent.attempt)]:
        session.add(Ancestor(job_id=job.id, depth=depth, ancestor_id=ancestor_id, attempt=attempt))
    for one in list_label_sets(session, parent.id):
        same = {column: getattr(one, column) for column in ("node_type", "name", "kind", "content", "created_at")}
        session.add(copy := StoredLabelSet(id=new_id(), job_id=job.id, **same))
        if earlier := predictor_of(session, one.id):
            session.flush()
            previous = answering_predictor(session, earlier)
            session.add(StoredPredictor(label_set_id=copy.id, previous_id=previous and previous.id))


def trained_size(session: Session, job: Job) -> list[int]:
    """The target nodes and the edges that its model was trained on."""
    if job.trained_size:
        return job.trained_size
    summary = layers_in(session, job.graph_id)[-1 - job.depth].summary
    return [summary["nodes"][job.target_type]["count"], sum(relation["edges"] for relation in summary["relations"])]


def is_next_of_its_name() -> ColumnElement[bool]:
    """An update waits for the extensions and updates of its name that came before it."""
    other = aliased(Job)
    is_earlier = other.name == Job.name, other.number < Job.number, other.extends.is_not(None)
    return ~Job.is_update | ~exists().where(*is_earlier, other.status.in_(UNFINISHED))


def job_to_update(session: Session, asked: Job, name: str | None) -> Job:
    """The one that was asked for; or, so that none is lost, the last that has built on it under the name.

    A name that is pinned to the asked job has been rolled back to it, so those from before the pin are passed over.
    """
    if name is None:
        return asked
    pinned_after = session.scalar(select(Pin.follows).where(Pin.name == name, Pin.job_id == asked.id)) or 0
    latest = step = _latest_kin(session, asked.id, name, Job.number > max(asked.number, pinned_after))
    while asked.name != name and step and step.id != asked.id:
        step = session.scalar(select(Job).where(Job.id == step.extends))
    return latest if latest and step else asked


def last_number(session: Session, name: str | None) -> int:
    return session.scalar(select(func.max(Job.number)).where(Job.name == name, Job.status == Status.SUCCEEDED)) or 0


def _latest_kin(session: Session, job_id: str, name: str | None, condition: ColumnElement[bool]) -> Job | None:
    """Among the name's succeeded extensions and updates of the same training."""
    trained = next((one.ancestor_id for one in ancestors_of(session, job_id)), job_id)
    is_kin = exists().where(Ancestor.job_id == Job.id, Ancestor.ancestor_id == trained)
    query = select(Job).where(
        Job.name == name, Job.name.is_not(None), Job.status == Status.SUCCEEDED, is_kin, condition
    )
    return session.scalar(query.order_by(Job.number.desc()).limit(1))


def rebase(store: Store, session: Session, job: Job) -> None:
    """Move an update onto what has succeeded under its name while it waited. In an exclusive transaction."""
    if (parent := _latest_kin(session, job.id, job.name, Job.number.between(job.follows + 1, job.number))) is None:
        return
    job.follows, job.warnings = parent.number, [APPLIED_TO_LATER.format(parent.id)]
    for ancestor in ancestors_of(session, job.id):
        schedule_cleanup(store, session, "job", ancestor.ancestor_id)
    session.execute(delete(Ancestor).where(Ancestor.job_id == job.id))
    session.execute(delete(StoredLabelSet).where(StoredLabelSet.job_id == job.id))
    layer = get_graph(session, job.graph_id)
    earlier, layer.parent_id = layer.parent_id, parent.graph_id
    build_on(session, job, parent)
    release_graph(store, session, earlier)
