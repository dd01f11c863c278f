"""Checks a job as far as its graph is at hand, and only then stores the graph and queues the job."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from stencil_core import Graph
from stencil_core.graph.ranking.candidates import candidate_metapaths
from stencil_service.errors import BusyError
from stencil_service.forecasts.stored import copy_forecasts
from stencil_service.idempotency import Fingerprint
from stencil_service.jobs.plans import plan_job, target_of
from stencil_service.jobs.specs import JobSpec
from stencil_service.names.log import Kind
from stencil_service.names.queue import accept
from stencil_service.names.stored_log import read_log
from stencil_service.store.artifacts import graph_key
from stencil_service.store.graphs import adding_graph, get_graph, load_graph, new_graph
from stencil_service.store.models import UNFINISHED, Job, Status, StoredGraph, new_id
from stencil_service.store.store import Store


def queue_job(store: Store, spec: JobSpec, fingerprint: Fingerprint) -> str:
    job = Job(
        id=new_id(),
        name=spec.name,
        config=asdict(spec.config),
        predict=spec.predict,
        start_from=spec.start_from,
        align=spec.align,
        workers=spec.config.workers,
        needs_gpu=spec.config.device.startswith("cuda"),
        **asdict(fingerprint),
        **_planned(store, spec),
    )
    if isinstance(spec.graph, Graph):
        stored = new_graph(spec.graph, standalone=False)
        transaction = adding_graph(store, stored, {graph_key(stored.id): spec.graph})
    else:
        stored = spec.graph
        transaction = store.database.write(exclusive=True)
    with transaction as session:
        admit(store, session, fingerprint)  # again, since other requests may have overtaken this one
        job.graph_id = get_graph(session, stored.id).id  # which refuses, if it was deleted meanwhile
        session.flush()
        session.add(job)
        accept(store, session, job, Kind.TRAINING, has_own_graph=not _takes_names_graph(session, spec))
        if previous := session.scalar(select(Job).where(Job.id == spec.start_from)):
            copy_forecasts(session, previous, job)
    return job.id


def _takes_names_graph(session: Session, spec: JobSpec) -> bool:
    """A training on the graph of a job in its name's line is one on the head's, or it would lose later changes.

    A kept upload is no job's own: to name it is to start from it anew.
    """
    if not spec.name or isinstance(spec.graph, Graph) or (spec.graph.standalone and not spec.inherits_graph):
        return False
    log = read_log(session, spec.name)
    with_graph = select(Job.id).where(
        Job.name == spec.name, Job.graph_id == spec.graph.id, Job.status == Status.SUCCEEDED
    )
    previous_id = spec.start_from if spec.inherits_graph else session.scalar(with_graph.order_by(Job.number.desc()))
    previous = log.entry_of(previous_id) if previous_id else None
    line = log.line(log.head)
    if previous is None or previous.number not in line:
        return False
    return not any(number > previous.number and log.entries[number].has_own_graph for number in line)


def _planned(store: Store, spec: JobSpec) -> dict[str, Any]:
    left_to_worker = {"target_type": spec.target, "metapaths": [], "metapath_specs": spec.metapaths, "warnings": []}
    if isinstance(spec.graph, Graph):
        graph = spec.graph
    elif spec.graph.status in UNFINISHED:
        return left_to_worker
    else:
        graph = load_graph(store, spec.graph.id, features=False)
    if spec.metapaths:
        return plan_job(graph, spec.target, spec.metapaths, spec.predict, store.settings).columns
    target = target_of(graph, spec.target, spec.metapaths, spec.predict)
    if not _has_stored_features(spec.graph, target):
        candidate_metapaths(graph, target)  # which refuses a target with nothing to go by; choosing takes longer
    return left_to_worker | {"target_type": target}


def _has_stored_features(graph: Graph | StoredGraph, node_type: str) -> bool:
    """They are not loaded to check a job, so only the summary tells."""
    return isinstance(graph, StoredGraph) and bool(graph.summary["nodes"].get(node_type, {}).get("feature_width"))


def admit(store: Store, session: Session, fingerprint: Fingerprint) -> None:
    """Refuse a request that was sent before, or for which the queue has no room."""
    fingerprint.require_new(session, Job)
    queued = session.execute(select(func.count()).where(Job.status == Status.QUEUED)).scalar_one()
    if queued >= store.settings.max_queued_jobs:
        raise BusyError(
            f"{queued} jobs are queued already. Try again later, add workers, or raise STENCIL_MAX_QUEUED_JOBS."
        )
