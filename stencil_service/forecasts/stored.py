"""The rows of forecasts: whose they are, and when each is fitted again."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import orjson
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from stencil_core.graph.moments import read_duration
from stencil_service.store.graphs import get_graph, layers_in
from stencil_service.store.label_sets import GRAPH_LABELS
from stencil_service.store.models import UNFINISHED, Job, Status, StoredForecast, new_id

_REFITS_A_HORIZON = 30


class StoredExamples(NamedTuple):
    """By node id, so that they outlast any job's rows."""

    nodes: list[str]
    times: list[float]
    labels: list[Any]

    @classmethod
    def of(cls, forecast: StoredForecast) -> Self:
        return cls(*orjson.loads(forecast.examples or b"[[], [], []]"))

    def take(self, numbers: list[int]) -> Self:
        columns: list[Any] = list(self)
        return type(self)(*([column[number] for number in numbers] for column in columns))

    def packed(self) -> bytes:
        return orjson.dumps(list(self))


def owner_columns(job: Job) -> dict[str, str]:
    """A forecast belongs to its job's name, or with none to the job."""
    return {"name": job.name} if job.name else {"owner_job_id": job.id}


def forecasts_of(session: Session, job: Job) -> list[StoredForecast]:
    """Newest first."""
    query = select(StoredForecast).filter_by(**owner_columns(job)).order_by(StoredForecast.created_at.desc())
    return list(session.scalars(query))


def delete_forecast(session: Session, job: Job, node_type: str, set_name: str) -> bool:
    """Gives whether there was one. A worker that is fitting it loses its lease."""
    same = delete(StoredForecast).filter_by(**owner_columns(job), node_type=node_type, set_name=set_name)
    return bool(session.connection().execute(same).rowcount)


def copy_forecasts(session: Session, source: Job, job: Job) -> None:
    """To a job that starts from another, and has another owner. That keeps any sets of the same names."""
    if owner_columns(source) == owner_columns(job):
        return
    own = {(forecast.node_type, forecast.set_name) for forecast in forecasts_of(session, job)}
    copied = "node_type", "set_name", "kind", "question", "examples", "model", "result", "created_at"
    for forecast in forecasts_of(session, source):
        if (forecast.node_type, forecast.set_name) not in own:
            columns = {column: getattr(forecast, column) for column in copied}
            # One with no model yet is fitted once the job has succeeded.
            status = Status.SUCCEEDED if forecast.model else Status.QUEUED
            session.add(StoredForecast(id=new_id(), job_id=job.id, status=status, **owner_columns(job), **columns))


def follow_job(session: Session, job: Job) -> None:
    """Its owner now serves this job. The forecasts answer from its rows at once, and are fitted again if due."""
    _follow_mapping(session, job)
    for forecast in forecasts_of(session, job):
        forecast.job_id = job.id
        if forecast.status not in UNFINISHED and is_outdated(session, forecast, job):
            queue_fit(forecast)


def _follow_mapping(session: Session, job: Job) -> None:
    """Each type whose labels the job's mapping dates has the set `graph`, and no other type keeps one."""
    wanted = _dated_label_sets(layers_in(session, job.graph_id)[0].mapping or {})
    for forecast in forecasts_of(session, job):
        if forecast.set_name != GRAPH_LABELS:
            continue
        if wanted.get(forecast.node_type) == {"kind": forecast.kind, "question": forecast.question}:
            del wanted[forecast.node_type]
        else:
            delete_forecast(session, job, forecast.node_type, GRAPH_LABELS)
    for node_type, columns in wanted.items():
        owned = owner_columns(job) | columns
        session.add(StoredForecast(id=new_id(), node_type=node_type, set_name=GRAPH_LABELS, job_id=job.id, **owned))
    session.flush()


def _dated_label_sets(mapping: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Their columns, by node type. The stored mapping is not parsed, since a worker's own process loads no PyArrow."""
    sets = {}
    for table in mapping.get("tables", []):
        if "label_time" in table:
            (kind,) = table["label"].values() if isinstance(table["label"], dict) else ["class"]
            within = read_duration(table["label_within"], "label_within") if "label_within" in table else 0
            sets[table["type"]] = {"kind": kind, "question": {"label_time": table["label_time"], "within": within}}
    return sets


def is_outdated(session: Session, forecast: StoredForecast, job: Job) -> bool:
    """Whether the job has another upload than the model was fitted on, has lost nodes, or has closed new windows."""
    fitted = forecast.result
    if fitted.get("job") == job.id:
        return False
    if "label_time" in forecast.question:  # its examples are in the graph, so any change may have touched them
        return True
    graph = get_graph(session, job.graph_id)
    now = graph.summary.get("now")
    if now is None or fitted.get("origin") != graph.origin_id or graph.removes_nodes:
        return True
    within = forecast.question["within"]
    # Dated examples gain nothing from later rows, unless the graph has only now reached their moments.
    gains_examples = "outcome" in forecast.question
    has_advanced = now - fitted["now"] > within / _REFITS_A_HORIZON or (not within and now > fitted["now"])
    return bool(now < fitted["now"] or (has_advanced and (gains_examples or fitted["now"] < fitted["fitted_until"])))


def queue_fit(forecast: StoredForecast) -> None:
    """Any model that it has goes on answering meanwhile."""
    forecast.status = Status.QUEUED
    forecast.failed_attempts = 0
    forecast.error = None
    forecast.lease_ends = None


def drop_examples(session: Session, owner: ColumnElement[bool], ids_by_type: Mapping[str, Iterable[str]]) -> None:
    """Of nodes that are forgotten."""
    of_types = StoredForecast.node_type.in_(ids_by_type), StoredForecast.examples.is_not(None)
    for forecast in session.scalars(select(StoredForecast).where(owner, *of_types)):
        forgotten = set(ids_by_type[forecast.node_type])
        examples = StoredExamples.of(forecast)
        kept = [number for number, node in enumerate(examples.nodes) if node not in forgotten]
        if len(kept) < len(examples.nodes):
            forecast.examples = examples.take(kept).packed()
            queue_fit(forecast)
