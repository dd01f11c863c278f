"""Requests and answers of `/graphs`. The request models only document; `Graph.from_dict` does the checking."""

from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from app.http.fields import Closed
from stencil_core.graph.ranking import Ranked
from stencil_service.store.models import Status, StoredGraph

EXAMPLE_GRAPH: dict[str, Any] = {
    "nodes": {
        "paper": {"ids": ["p1", "p2", "p3"], "features": [[1, 0], [0.5, 1], [0, 1]], "labels": ["db", None, "ml"]}
    },
    "edges": [
        {
            "source_type": "paper",
            "relation": "written_by",
            "target_type": "author",
            "source": ["p1", "p2", "p3"],
            "target": ["ann", "ann", "bo"],
        }
    ],
}


class SparseFeatures(Closed):
    """A matrix in compressed sparse row form."""

    indptr: list[NonNegativeInt]
    indices: list[NonNegativeInt]
    values: list[float]
    width: PositiveInt


class NodesRequest(Closed):
    ids: list[str | int] | None = Field(None, description="Left out, the nodes are those that the edges name.")
    names: list[str | None] | None = None
    features: list[list[float]] | SparseFeatures | None = None
    label_kind: Literal["class", "number"] = "class"
    labels: list[str | int | float | bool | list[str | int] | None] | None = Field(
        None, description="For scoring and prediction only."
    )
    attributes: dict[str, list[float | bool | str | list[str] | None]] | None = Field(
        None, description="To filter by and to return. They never reach training."
    )


class EdgesRequest(Closed):
    source_type: str
    relation: str | None = None
    target_type: str
    source: list[str | int]
    target: list[str | int]
    weights: list[NonNegativeFloat] | None = None
    times: list[float | str | None] | None = Field(None, description="Seconds, or ISO 8601 text.")


class GraphRequest(Closed):
    nodes: dict[str, NodesRequest] | None = None
    edges: list[EdgesRequest] | None = None


class RemovedEdges(Closed):
    source_type: str
    relation: str | None = None
    target_type: str
    source: list[str | int]
    target: list[str | int] = Field([], description="Left out, all that leave the sources are removed.")


class RemovalRequest(Closed):
    nodes: dict[str, list[str | int]] | None = None
    edges: list[RemovedEdges] | None = None


class NodeTypeSummary(BaseModel):
    count: int
    feature_width: int | None
    labelled: int
    attributes: dict[str, str] = Field({}, description="Each one's kind.")


class RelationSummary(BaseModel):
    source_type: str
    relation: str
    target_type: str
    reverse_relation: str | None
    edges: int


class EventTableSummary(BaseModel):
    name: str
    count: int
    columns: dict[str, str] = Field(description="Each one's kind.")
    first_time: float | None = Field(description="In seconds since 1970. Null if no event has a time.")
    last_time: float | None


class GraphAnswer(BaseModel):
    """`nodes`, `relations` and `events` are empty until it has succeeded."""

    id: str
    status: Status
    error: str | None
    nodes: dict[str, NodeTypeSummary]
    relations: list[RelationSummary]
    events: list[EventTableSummary] = Field([], description="The tables whose rows have more to them than an edge.")
    now: float | None = Field(None, description="The time of its latest row, in seconds since 1970.")
    warnings: list[str]
    mapping: dict[str, Any] | None = Field(description="If it came as tables.")
    tables: list[dict[str, Any]] = Field([], description="For each table, what was read, merged and skipped.")
    created_at: datetime

    @classmethod
    def of(cls, stored: StoredGraph) -> Self:
        state: dict[str, Any] = {"status": stored.status, "error": stored.error, "mapping": stored.mapping}
        return cls(id=stored.id, created_at=stored.created_at, **state, **stored.summary)


class Draft(BaseModel):
    mapping: dict[str, Any]
    yaml: str = Field(description="The same mapping, to edit.")
    reasons: list[str] = Field(description="For the mapping as a whole.")
    table_reasons: list[list[str]] = Field(description="For each of its tables.")


class ViewSize(BaseModel):
    metapath: str
    coverage: float = Field(description="The share of the target nodes that reach another.")
    edges: int = Field(description="Summed over the hops. Time and memory follow this.")
    neighbours: float = Field(description="How many others a node reaches, on average; an estimate.")
    pairs: int = Field(description="The pairs of nodes that it joins; an estimate.")


class Candidate(ViewSize):
    score: float
    chosen: bool = Field(description="Whether a job that gives no metapaths uses it.")
    reason: str

    @classmethod
    def of(cls, ranked: Ranked) -> Self:
        verdict: dict[str, Any] = {"score": ranked.score, "chosen": ranked.chosen, "reason": ranked.reason}
        return cls(metapath=ranked.metapath, **verdict, **asdict(ranked.extent))


class Candidates(BaseModel):
    target: str
    metapaths: list[Candidate] = Field(description="Best first.")


class NamedHop(BaseModel):
    hop: str = Field(description="As `predict` takes it, and as a job gives it back.")
    source_type: str
    target_type: str


class Hops(BaseModel):
    hops: list[NamedHop]


class GraphList(BaseModel):
    graphs: list[GraphAnswer]
    total: int
