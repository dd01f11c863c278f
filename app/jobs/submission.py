"""Checks a job's body in full, and only then stores its graph and queues it."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.errors import BusyError, InvalidError
from app.graphs.submission import read_graph
from app.http.parsing import parse_json
from app.limits import require_within
from app.settings import Settings
from app.store.graphs import adding_graph, get_graph, load_graph
from app.store.models import Job, Status
from app.store.store import Store
from app.uploads.isolation import Upload
from stencil_core import Config
from stencil_core.errors import quote
from stencil_core.graph.metapaths import resolve_metapaths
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
            _admit(store, session, job)
        _submit(store, upload, job)
    except _RepeatedRequestError as repeat:
        return repeat.job_id
    return job.id


def _submit(store: Store, upload: Upload, job: Job) -> None:
    settings = store.settings
    body = as_object(
        parse_json(upload.read(), settings),
        "The body",
        ("metapaths",),
        ("name", "graph", "graph_id", "config"),
    )
    if ("graph" in body) == ("graph_id" in body):
        raise InvalidError("The body must have exactly one of graph and graph_id.")
    config = _read_config(body.get("config", {}), settings)
    job.name = _read_name(body["name"]) if "name" in body else None
    job.config, job.needs_gpu = asdict(config), config.device.startswith("cuda")
    job.metapath_specs = as_list(body["metapaths"], "metapaths")
    require_within(settings, "max_metapaths", len(job.metapath_specs), "The number of metapaths", InvalidError)
    graph_id = as_text(body["graph_id"], "graph_id") if "graph_id" in body else None
    graph = load_graph(store, graph_id) if graph_id else read_graph(body.pop("graph"), settings)
    for number, metapath in enumerate(resolve_metapaths(graph, job.metapath_specs)):
        what = f"The number of hops in metapaths[{number}]"
        require_within(settings, "max_metapath_hops", len(metapath.hops), what, InvalidError)
    views, warnings = select_views(graph, job.metapath_specs)
    job.metapaths, job.warnings = [view.name for view in views.values()], [*graph.warnings, *warnings]
    job.target_type = next(iter(views.values())).metapath.target_type
    if graph_id:
        with store.database.write(exclusive=True) as session:
            _queue(store, session, job, get_graph(session, graph_id).id)
    else:
        with adding_graph(store, graph, standalone=False) as (session, stored):
            _queue(store, session, job, stored.id)


def _queue(store: Store, session: Session, job: Job, graph_id: str) -> None:
    _admit(store, session, job)  # again, since other requests may have overtaken this one
    job.graph_id = graph_id
    session.add(job)


def _admit(store: Store, session: Session, job: Job) -> None:
    key = job.idempotency_key
    earlier = session.scalar(select(Job).where(Job.idempotency_key == key)) if key else None
    if earlier and earlier.request_digest != job.request_digest:
        raise InvalidError(f"This Idempotency-Key made job {earlier.id}, from another body. Use a new key.")
    if earlier:
        raise _RepeatedRequestError(earlier.id)
    queued = session.execute(select(func.count()).where(Job.status == Status.QUEUED)).scalar_one()
    if queued >= store.settings.max_queued_jobs:
        raise BusyError(
            f"{queued} jobs are queued already. Try again later, add workers, or raise STENCIL_MAX_QUEUED_JOBS."
        )


def _read_config(value: Any, settings: Settings) -> Config:
    if not isinstance(value, dict):
        raise InvalidError(f"config must be an object, not {quote(value)}.")
    config = Config.create(**value)
    require_within(settings, "max_dimensions", config.dimensions, "config.dimensions", InvalidError)
    require_within(settings, "max_steps", config.steps, "config.steps", InvalidError)
    return config


def _read_name(value: Any) -> str:
    name = as_text(value, "name")
    if len(name) > _LONGEST_NAME:
        raise InvalidError(f"name has {len(name)} characters. Shorten it to {_LONGEST_NAME}.")
    return name
