"""Requests and answers of `/graphs`. The request models only document; `Graph.from_dict` does the checking."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from app.http.fields import Closed
from app.store.models import StoredGraph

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
    labels: list[str | int | bool | None] | None = Field(None, description="For scoring and classification only.")


class EdgesRequest(Closed):
    source_type: str
    relation: str | None = None
    target_type: str
    source: list[str | int]
    target: list[str | int]
    weights: list[NonNegativeFloat] | None = None


class GraphRequest(Closed):
    nodes: dict[str, NodesRequest] | None = None
    edges: list[EdgesRequest]


class NodeTypeSummary(BaseModel):
    count: int
    feature_width: int | None
    labelled: int


class RelationSummary(BaseModel):
    source_type: str
    relation: str
    target_type: str
    reverse_relation: str | None
    edges: int


class GraphAnswer(BaseModel):
    id: str
    nodes: dict[str, NodeTypeSummary]
    relations: list[RelationSummary]
    warnings: list[str]
    created_at: datetime

    @classmethod
    def of(cls, stored: StoredGraph) -> Self:
        return cls(id=stored.id, created_at=stored.created_at, **stored.summary)


class GraphList(BaseModel):
    graphs: list[GraphAnswer]
    total: int
