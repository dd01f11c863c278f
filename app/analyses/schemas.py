"""Requests and answers of a job's clusters, map, duplicates and outliers."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.exports.rows import RowOptions
from app.http.fields import Name
from app.labels.schemas import OfType
from app.search.schemas import LabelList, Neighbor, NodeAnswer, NodeIds, Stop
from stencil_service.analyses.clusters import DEFAULT_POINTS
from stencil_service.analyses.inspections import DEFAULT_LIMIT
from stencil_service.store.models import Status

ClusterCount = Annotated[int, Field(ge=2, le=1000)]


class ClusterOptions(OfType):
    k: ClusterCount | None = Field(None, description="By default it is chosen, or for GET the latest.")


class ClusterExport(ClusterOptions, RowOptions):
    pass


class MapOptions(OfType):
    size: int | None = Field(
        None, ge=10, le=20_000, description=f"The most points. By default {DEFAULT_POINTS}, or for GET the latest."
    )
    clusters: ClusterCount | None = Field(None, description="Gives each point its cluster, for this `k`.")
    label_set: Name | None = Field(None, description="Gives each point its label in this set, not in the graph.")
    nodes: Annotated[NodeIds, Field(max_length=100)] | None = Field(
        None, description="Gives only these. One that the sample lacks is placed beside its nearest there."
    )


class ListOptions(OfType):
    limit: int | None = Field(None, ge=1, le=10_000, description=f"By default {DEFAULT_LIMIT}, or for GET the latest.")


class AnalysisAnswer(BaseModel):
    job: str
    type: str
    status: Status
    error: str | None


class Trait(BaseModel):
    kind: Literal["feature", "attribute", "linked"]
    source: str = Field(description="The column, the attribute, or the linked node's type.")
    value: str | None = Field(description="The word, the category, the range or the node's name.")
    share: float = Field(description="Of the cluster's nodes that have it.")
    lift: float = Field(description="That, over its share of all nodes.")


class Cluster(BaseModel):
    cluster: int
    title: str | None
    traits: list[Trait] = Field(description="What sets it apart, the most telling first.")
    size: int
    members: list[Neighbor] = Field(description="The most typical, by their cosine to the centre.")


class Clusters(AnalysisAnswer):
    k: int
    clusters: list[Cluster] = Field(description="Largest first. Empty until it has succeeded.")


class Point(BaseModel):
    node: str
    name: str | None
    label: str | None
    labels: LabelList
    cluster: int | None
    x: float
    y: float


class Map(AnalysisAnswer):
    size: int
    total: int = Field(description="The nodes that the points are a sample of.")
    points: list[Point] = Field(description="Within ±1. Empty until it has succeeded.")


class Duplicate(BaseModel):
    first: NodeAnswer
    second: NodeAnswer
    score: float = Field(description="As `/neighbors` gives it by features.")
    name_likeness: float | None
    feature_likeness: float | None
    shared_features: list[str]
    shared_neighbors: list[Stop]


class Duplicates(AnalysisAnswer):
    limit: int
    pairs: list[Duplicate] = Field(description="Likeliest first. Empty until it has succeeded.")


class Outlier(NodeAnswer):
    score: float = Field(
        description="0 for a node that is just like its neighbours, and 0.5 for one that is unrelated."
    )
    neighbors: list[NodeAnswer] = Field(description="The nearest in the graph of those that it was compared with.")
    unusual_features: list[str] = Field(description="What it has, or has more of, and few of them do.")
    missing_features: list[str]


class Outliers(AnalysisAnswer):
    limit: int
    nodes: list[Outlier] = Field(description="The least like its neighbours first. Empty until it has succeeded.")
