"""Checks a job's body in full, and only then stores its graph and queues it."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import InvalidError
from app.store.graphs import adding_graph, get_graph, load_graph
from app.store.models import Job
from app.store.store import Store
from app.uploads.isolation import Upload
from app.uploads.parsing import read_json
from stencil_core import Config, Graph
from stencil_core.errors import quote
from stencil_core.graph.values import as_list, as_object, as_text
from stencil_core.graph.views import select_views

_LONGEST_NAME = 200


class _RepeatedRequestError(Exception):
    """The same request has already made a job."""

    def __init__(self, job_id: str) -> None:
        self.job_id = job_id


def submit_job(store: Store, upload: Upload, idempotency_key: str | None) -> str:
    """The id of the job that this request made, now or when it was first sent."""
    job = Job(idempotency_key=idempotency_key, request_digest=upload.digest)
    try:
        with store.database.read() as session:
            _admit(session, job)
        _submit(store, upload, job)
    except _RepeatedRequestError as repeat:
        return repeat.job_id
    return job.id


def _submit(store: Store, upload: Upload, job: Job) -> None:
    body = as_object(read_json(upload), "The body", ("metapaths",), ("name", "graph", "graph_id", "config"))
    if ("graph" in body) == ("graph_id" in body):
        raise InvalidError("The body must have exactly one of graph and graph_id.")
    config = _read_config(body.get("config", {}))
    job.name = _read_name(body["name"]) if "name" in body else None
    job.config, job.needs_gpu = asdict(config), config.device.startswith("cuda")
    job.metapath_specs = as_list(body["metapaths"], "metapaths")
    graph_id = as_text(body["graph_id"], "graph_id") if "graph_id" in body else None
    graph = load_graph(store, graph_id) if graph_id else Graph.from_dict(body.pop("graph"))
    views, warnings = select_views(graph, job.metapath_specs)
    job.metapaths, job.warnings = [view.name for view in views.values()], [*graph.warnings, *warnings]
    job.target_type = next(iter(views.values())).metapath.target_type
    if graph_id:
        with store.database.write() as session:
            _queue(session, job, get_graph(session, graph_id).id)
    else:
        with adding_graph(store, graph, standalone=False) as (session, stored):
            _queue(session, job, stored.id)


def _queue(session: Session, job: Job, graph_id: str) -> None:
    _admit(session, job)  # again, since a twin request may have overtaken this one
    job.graph_id = graph_id
    session.add(job)


def _admit(session: Session, job: Job) -> None:
    if job.idempotency_key is None:
        return
    earlier = session.scalar(select(Job).where(Job.idempotency_key == job.idempotency_key))
    if earlier and earlier.request_digest != job.request_digest:
        raise InvalidError(f"This Idempotency-Key made job {earlier.id}, from another body. Use a new key.")
    if earlier:
        raise _RepeatedRequestError(earlier.id)


def _read_config(value: Any) -> Config:
    if not isinstance(value, dict):
        raise InvalidError(f"config must be an object, not {quote(value)}.")
    return Config.create(**value)


def _read_name(value: Any) -> str:
    name = as_text(value, "name")
    if len(name) > _LONGEST_NAME:
        raise InvalidError(f"name has {len(name)} characters. Shorten it to {_LONGEST_NAME}.")
    return name
