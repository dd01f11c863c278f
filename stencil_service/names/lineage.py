"""Ties an extension or an update to the job that it builds on.

Jobs are numbered in the order of submission. A job's ancestors are those whose model and segments it shares, from the
trained one down to its parent.
"""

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
    """Add `job`, with a hold on all the results that it shares with `parent`, and a copy of its label sets."""
    job.extends = parent.id
    job.depth = parent.depth + 1
    job.retired = parent.retired
    job.trained_size = trained_size(session, parent)
    evaluation_key = "trained_evaluation" if parent.extends else "evaluation"
    job.metrics = {"trained_evaluation": parent.metrics.get(evaluation_key)}
    # Each row is written before those whose foreign keys name it: the graph, the job, and then its ancestors.
    session.flush()
    session.add(job)
    session.flush()
    for shared in ancestors_of(session, parent.id):
        session.add(Ancestor(job_id=job.id, depth=shared.depth, ancestor_id=shared.ancestor_id, attempt=shared.attempt))
    session.add(Ancestor(job_id=job.id, depth=parent.depth, ancestor_id=parent.id, attempt=parent.attempt))
    for label_set in list_label_sets(session, parent.id):
        _copy_label_set(session, label_set, job)


def _copy_label_set(session: Session, original: StoredLabelSet, job: Job) -> None:
    """If the original has a predictor, the copy's is queued. The earlier one answers until that is fitted."""
    copy = StoredLabelSet(
        id=new_id(),
        job_id=job.id,
        node_type=original.node_type,
        name=original.name,
        kind=original.kind,
        content=original.content,
        created_at=original.created_at,
    )
    session.add(copy)
    if predictor := predictor_of(session, original.id):
        session.flush()
        answering = answering_predictor(session, predictor)
        session.add(StoredPredictor(label_set_id=copy.id, previous_id=answering.id if answering else None))


def trained_size(session: Session, job: Job) -> list[int]:
    """The numbers of target nodes and of edges that the job's model was trained on."""
    if job.trained_size:
        return job.trained_size
    layers = layers_in(session, job.graph_id)
    summary = layers[-1 - job.depth].summary  # each job since the training has added one layer
    node_count = summary["nodes"][job.target_type]["count"]
    edge_count = sum(relation["edges"] for relation in summary["relations"])
    return [node_count, edge_count]


def is_next_of_its_name() -> ColumnElement[bool]:
    """A condition on jobs. An update waits for the extensions and updates of its name that came before it."""
    other = aliased(Job)
    has_to_wait = exists().where(
        other.name == Job.name,
        other.number < Job.number,
        other.extends.is_not(None),
        other.status.in_(UNFINISHED),
    )
    return ~Job.is_update | ~has_to_wait


def job_to_update(session: Session, asked: Job, name: str | None) -> Job:
    """The job that was asked for; or, so that no change is lost, the last that has built on it under the name."""
    if name is None:
        return asked
    # A name that is pinned to the asked job has been rolled back to it, so the jobs before the pin are passed over.
    rolled_back_up_to = session.scalar(select(Pin.follows).where(Pin.name == name, Pin.job_id == asked.id)) or 0
    is_later = Job.number > max(asked.number, rolled_back_up_to)
    latest = _latest_of_same_training(session, asked.id, name, is_later)
    if latest is None:
        return asked
    if asked.name == name or _descends_from(session, latest, asked):
        return latest
    return asked


def _descends_from(session: Session, job: Job, ancestor: Job) -> bool:
    step: Job | None = job
    while step is not None and step.id != ancestor.id:
        step = session.scalar(select(Job).where(Job.id == step.extends))
    return step is not None


def last_number(session: Session, name: str | None) -> int:
    """Of the name's succeeded jobs, in the order of submission; 0 if it has none."""
    return session.scalar(select(func.max(Job.number)).where(Job.name == name, Job.status == Status.SUCCEEDED)) or 0


def _latest_of_same_training(
    session: Session, job_id: str, name: str | None, condition: ColumnElement[bool]
) -> Job | None:
    """The name's last succeeded extension or update that meets the condition, and shares this job's model."""
    ancestors = ancestors_of(session, job_id)
    trained_id = ancestors[0].ancestor_id if ancestors else job_id
    shares_model = exists().where(Ancestor.job_id == Job.id, Ancestor.ancestor_id == trained_id)
    candidates = select(Job).where(
        Job.name == name,
        Job.name.is_not(None),
        Job.status == Status.SUCCEEDED,
        shares_model,
        condition,
    )
    return session.scalar(candidates.order_by(Job.number.desc()).limit(1))


def rebase(store: Store, session: Session, job: Job) -> None:
    """Move an update onto what has succeeded under its name while it waited. In an exclusive transaction."""
    succeeded_meanwhile = Job.number.between(job.follows + 1, job.number)
    parent = _latest_of_same_training(session, job.id, job.name, succeeded_meanwhile)
    if parent is None:
        return
    job.follows = parent.number
    job.warnings = [APPLIED_TO_LATER.format(parent.id)]

    # Undo what `build_on` did for the earlier parent.
    for ancestor in ancestors_of(session, job.id):
        schedule_cleanup(store, session, "job", ancestor.ancestor_id)
    session.execute(delete(Ancestor).where(Ancestor.job_id == job.id))
    session.execute(delete(StoredLabelSet).where(StoredLabelSet.job_id == job.id))

    layer = get_graph(session, job.graph_id)
    earlier_graph_id = layer.parent_id
    layer.parent_id = parent.graph_id
    build_on(session, job, parent)
    release_graph(store, session, earlier_graph_id)
