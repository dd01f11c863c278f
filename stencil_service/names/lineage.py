"""Ties an extension or an update to the job that it builds on.

A job's ancestors are those whose model and segments it shares, from the trained one down to its parent.
"""

from sqlalchemy import delete
from sqlalchemy.orm import Session

from stencil_service.scheduler.cleanup import schedule_cleanup
from stencil_service.store.graphs import get_graph, layers_in, release_graph
from stencil_service.store.jobs import ancestors_of
from stencil_service.store.label_sets import list_label_sets
from stencil_service.store.models import Ancestor, Job, StoredLabelSet, StoredPredictor, new_id
from stencil_service.store.predictors import answering_predictor, predictor_of
from stencil_service.store.store import Store

APPLIED_TO_LATER = "It was applied to job {}, which had come later under its name, so that it has the changes of both."


def build_on(session: Session, job: Job, parent: Job) -> None:
    """Add `job`, with a hold on all the results that it shares with `parent`, and a copy of its label sets."""
    job.extends = parent.id
    job.depth = parent.depth + 1
    job.target_type = parent.target_type
    job.metapaths = parent.metapaths
    job.metapath_specs = parent.metapath_specs
    job.predict = parent.predict
    job.config = parent.config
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


def put_layer_on(session: Session, job: Job, parent: Job) -> None:
    """Make the job's graph a layer on its parent's."""
    layer = get_graph(session, job.graph_id)
    layer.parent_id = parent.graph_id
    layer.origin_id = get_graph(session, parent.graph_id).origin_id


def rebase(store: Store, session: Session, job: Job, parent: Job) -> None:
    """Move a change that has yet to be applied onto another job. In an exclusive transaction."""
    moved_before = APPLIED_TO_LATER.format(job.extends)
    others = [warning for warning in job.warnings if warning != moved_before]
    job.warnings = [APPLIED_TO_LATER.format(parent.id), *others]

    # Undo what `build_on` did for the earlier parent.
    for ancestor in ancestors_of(session, job.id):
        schedule_cleanup(store, session, "job", ancestor.ancestor_id)
    session.execute(delete(Ancestor).where(Ancestor.job_id == job.id))
    session.execute(delete(StoredLabelSet).where(StoredLabelSet.job_id == job.id))

    earlier_graph_id = get_graph(session, job.graph_id).parent_id
    put_layer_on(session, job, parent)
    build_on(session, job, parent)
    release_graph(store, session, earlier_graph_id)


def trained_size(session: Session, job: Job) -> list[int]:
    """The numbers of target nodes and of edges that the job's model was trained on."""
    if job.trained_size:
        return job.trained_size
    layers = layers_in(session, job.graph_id)
    summary = layers[-1 - job.depth].summary  # each job since the training has added one layer
    node_count = summary["nodes"][job.target_type]["count"]
    edge_count = sum(relation["edges"] for relation in summary["relations"])
    return [node_count, edge_count]


def _copy_label_set(session: Session, original: StoredLabelSet, job: Job) -> None:
    """If the original has a predictor, the copy's is queued. The earlier one answers until that is fitted."""
    copy = StoredLabelSet(
        id=new_id(),
        job_id=job.id,
        node_type=original.node_type,
        name=original.name,
        kind=original.kind,
        content=original.content,
        earlier=original.earlier,
        version=original.version,
        created_at=original.created_at,
    )
    session.add(copy)
    if predictor := predictor_of(session, original.id):
        session.flush()
        answering = answering_predictor(session, predictor)
        session.add(StoredPredictor(label_set_id=copy.id, previous_id=answering.id if answering else None))
