"""Requests and answers of `/jobs`."""

from dataclasses import fields
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, PlainValidator, SkipValidation, StrictBool, create_model

from app.graphs.schemas import EXAMPLE_GRAPH, GraphRequest, RemovalRequest, ViewSize
from app.http.fields import Closed, Name, Page, Text
from stencil_core import Config
from stencil_core.config import overrides_in
from stencil_core.errors import quote
from stencil_core.graph.metapath_syntax import FORM_MEND, has_form
from stencil_service.errors import InvalidError
from stencil_service.store.models import Job, JobKind, Status

EXAMPLE_JOB = {"name": "library", "graph": EXAMPLE_GRAPH, "metapaths": ["paper-author-paper"], "config": {"seed": 0}}
EXAMPLE_EXTENSION = {
    "graph": {
        "nodes": {"paper": {"ids": ["p4"], "features": [[1, 0.5]]}},
        "edges": [{"source_type": "paper", "target_type": "author", "source": ["p4"], "target": ["ann"]}],
    }
}
EXAMPLE_UPDATE = {
    "graph": {"nodes": {"paper": {"ids": ["p1"], "features": [[0, 1]]}}},
    "remove": {"nodes": {"paper": ["p3"]}},
}

Phase = Literal[
    "queued",
    "reading",
    "choosing",
    "waiting",
    "preparing",
    "training",
    "embedding",
    "scoring",
    "factorising",
    "ranking",
    "storing",
    "done",
]

_overrides: dict[str, Any] = {field.name: (field.type, None) for field in fields(Config)}
ConfigRequest = create_model("ConfigRequest", __base__=Closed, __doc__="A preset, and what overrides it.", **_overrides)


def _metapath(spec: Any) -> Any:
    if not has_form(spec):
        raise ValueError(FORM_MEND)
    return spec


def _config(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidError(f"config must be an object, not {quote(value)}.")
    return value


def _at_least_one(specs: list[Any]) -> list[Any]:
    if not specs:
        raise ValueError("Give at least one metapath; or leave metapaths out, and give a target to have them chosen.")
    return specs


Metapath = Annotated[
    Any, PlainValidator(_metapath, json_schema_input_type=str | list[str] | list[tuple[str, str, str]])
]
Metapaths = Annotated[
    list[Metapath], Field(fail_fast=True, json_schema_extra={"minItems": 1}), AfterValidator(_at_least_one)
]
# The library checks what these two hold, as it does for its own users; and a graph's millions of values in bulk.
GraphObject = SkipValidation[GraphRequest]
ConfigObject = Annotated[dict[str, Any], PlainValidator(_config, json_schema_input_type=ConfigRequest)]


class JobRequest(Closed):
    """Give `graph` or `graph_id`; and `metapaths`, or a `target` or `predict` to have them chosen."""

    name: Name | None = None
    graph: GraphObject | None = None
    graph_id: Text | None = None
    target: Text | None = Field(None, description="The node type that gets vectors. By default, the mapping's.")
    metapaths: Metapaths | None = None
    predict: Literal[False] | Text | None = Field(
        None,
        description="One hop whose links are to be recommended, such as `user-item`; `*` for every relation, as in a "
        "knowledge graph; or false, to inherit none.",
    )
    config: ConfigObject | None = None
    start_from: Text | None = Field(
        None, description="A job's id or name, to start from and to align to. It supplies whatever else is left out."
    )
    align: StrictBool = Field(True, description="Rotates the vectors onto those that the job's name serves.")


class ExtensionRequest(Closed):
    name: Name | None = Field(None, description="By default, that of the job that is extended.")
    graph: GraphObject = Field(description="New nodes and edges. Edges may name earlier nodes.")


class ExtensionForm(Closed):
    mapping: str | bytes | None = None
    name: Name | None = None


class UpdateRequest(Closed):
    name: Name | None = Field(None, description="By default, that of the job that is updated.")
    graph: GraphObject | None = Field(None, description="A node that is there gets what is given, and keeps the rest.")
    remove: SkipValidation[RemovalRequest] | None = Field(None, description="Removals come first.")


class UpdateForm(ExtensionForm):
    remove: str | bytes | None = None


class JobFilter(Page):
    name: Name | None = None
    status: Status | None = None
    id: Text | None = Field(None, description="Lists only this job, or none if it has been deleted.")


class Progress(BaseModel):
    phase: Phase = "queued"
    step: int = 0
    steps: int
    loss: float | None = None
    seconds_left: float | None = Field(None, description="Until `steps` at the pace so far; training may stop sooner.")
    waiting_for: str | None = Field(None, description="What a queued or waiting job needs.")


class Evaluation(BaseModel):
    """A score beside simple baselines, on data that played no part in fitting. It is at most 1; R² may be negative."""

    held_out: str
    metric: str
    score: float
    baselines: dict[str, float]
    not_ahead_of: list[str] = Field(description="The baselines that the score does not clearly beat.")
    cases: int = Field(description="How many sources or nodes were scored.")
    other_metrics: dict[str, dict[str, float]] = Field(description="By metric: `score`, and each baseline's.")


class JobAnswer(BaseModel):
    id: str
    name: str | None
    graph_id: str
    kind: JobKind
    extends: str | None = Field(description="The id of the job that it extends or updates.")
    trained_as: str = Field(description="The id of the job that trained its model, which may be its own.")
    start_from: str | None = Field(description="The id of the job that it started from.")
    catch_up: str | None = Field(
        description="The id of the job that gives its model the changes that came during its training, if any did."
    )
    target: str | None
    metapaths: list[str] = Field(description="Empty until a worker has chosen them, or has read the graph.")
    predict: str | None
    status: Status
    progress: Progress
    error: str | None
    warnings: list[str]
    config: dict[str, Any]
    overrides: dict[str, Any] = Field(description="The least `config` that gives the same.")
    evaluation: Evaluation | None = Field(None, exclude_if=lambda one: one is None, description="Only in the list.")
    device: str | None
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(
        cls, job: Job, waiting_for: str | None, trained_as: str, catch_up: str | None, evaluation: Any = None
    ) -> Self:
        planned_steps = 0 if job.extends else job.config["steps"]
        progress = {"steps": planned_steps, **job.progress}
        return cls(
            id=job.id,
            name=job.name,
            graph_id=job.graph_id,
            kind=JobKind(job.kind),
            extends=job.extends,
            trained_as=trained_as,
            start_from=job.start_from,
            catch_up=catch_up,
            target=job.target_type or None,
            metapaths=job.metapaths,
            predict=job.predict,
            status=Status(job.status),
            progress=Progress(**progress, waiting_for=waiting_for),
            error=job.error,
            warnings=job.warnings,
            config=job.config,
            overrides=overrides_in(job.config),
            evaluation=evaluation,
            device=job.device,
            attempts=job.attempt,
            created_at=job.created_at,
            started_at=job.started_at,
            finished_at=job.finished_at,
        )


class JobList(BaseModel):
    jobs: list[JobAnswer]
    total: int


class LossCurve(BaseModel):
    steps: list[int] = Field(description="Up to 500, evenly spaced.")
    losses: list[float]


class Estimate(BaseModel):
    target: str
    views: list[ViewSize]
    memory_bytes: int
    disk_bytes: int = Field(description="Of scratch space, for what does not fit in the memory budget.")
    device: Literal["cpu", "cuda"] = Field(description="What it is forecast for: a GPU, if it would get one.")
    device_memory_bytes: int | None = Field(description="On a GPU.")
    seconds: float = Field(description="On 2 CPU cores, or on a GPU beside them.")
    warnings: list[str]


class Drift(BaseModel):
    """How far the vectors are from those of the earlier `job`, once aligned."""

    job: str
    shared_nodes: int
    mean_cosine: float
    lowest_cosine: float = Field(description="The 5th percentile.")
    neighbors_kept: float = Field(description="The share of a node's ten nearest that still are.")


class Metrics(BaseModel):
    """The four scores run from 0 to 1, and are there only if the target type has enough labels."""

    loss: list[float] = Field(description="One value a step.")
    metapath_weights: dict[str, float]
    seconds: float = Field(description="The time that the last attempt took.")
    phase_seconds: dict[str, float]
    phase_memory_bytes: dict[str, int]
    peak_memory_bytes: int = Field(description="Private memory, without the pages of mapped files.")
    scratch_disk_bytes: int = 0
    workers: int = Field(1, description="How many shared the last attempt.")
    peak_device_memory_bytes: int | None = None
    resumed_from_step: int | None = None
    micro_f1: float | None = None
    macro_f1: float | None = None
    nmi: float | None = None
    ari: float | None = None
    scored_nodes: int | None = None
    labels_digest: str | None = Field(
        None, description="Of the nodes and labels in the `evaluation`. Two scores compare only if it is the same."
    )
    evaluation: Evaluation | None = None
    trained_evaluation: Evaluation | None = Field(
        None, description="For an extension or an update: the evaluation of its training, before any change."
    )
    signal_shares: dict[str, float] | None = Field(
        None, description="With `predict`: each signal's part in the ranking."
    )
    relation_shares: dict[str, float] | None = None
    evaluation_by_relation: dict[str, dict[str, float]] | None = Field(
        None, description="With `predict: *`: each relation's cases, MRR and Hits@10, and its commonest answers'."
    )
    penalty: float | None = Field(None, description="With `predict: *`: the one that held-out triples chose.")
    drift: Drift | None = None
    index_recall: dict[str, float] | None = Field(None, description="By type, once an index is built, after the job.")
    new_nodes: dict[str, int] | None = Field(None, description="By type, for an extension or an update.")
    changed_nodes: dict[str, int] | None = Field(None, description="By type, those that an update embedded again.")
    removed_nodes: dict[str, int] | None = None
