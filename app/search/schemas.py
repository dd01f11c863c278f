"""Requests and answers of `/embeddings`, `/neighbors`, `/classify`, `/regress` and `/nodes`."""

from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, Field, FiniteFloat, Strict, model_validator

from app.http.fields import Closed, Moment, Name, Page, SearchText, Text, Where
from stencil_core.graph.labels import Label
from stencil_service.errors import InvalidError
from stencil_service.labels.classes import Prediction
from stencil_service.labels.numbers import Estimate
from stencil_service.labels.served_sets import AsOf, ModelName
from stencil_service.search import neighbors
from stencil_service.search.type_index import LabelledNode, QueryVectors, TypeIndex
from stencil_service.store.results.nodes import NodeRow

Result = TypeVar("Result")

NodeIds = Annotated[list[Text], Field(fail_fast=True)]
RawVector = Annotated[list[Annotated[FiniteFloat, Strict()]], Field(fail_fast=True)]
LabelList = Annotated[
    list[str] | None,
    Field(default=None, exclude_if=lambda labels: labels is None, description="Only where labels are lists."),
]
Attributes = Annotated[
    dict[str, Any] | None,
    Field(default=None, exclude_if=lambda values: values is None, description="Where the node's type has any."),
]
ShowsAttributes = Annotated[bool, Field(default=True, description="Gives each node's attributes, if it has any.")]


class JobScope(Closed):
    job: Text | None = Field(
        None, description="An id or a name. By default, the job pinned to `default`, else the last to succeed."
    )


Body = TypeVar("Body", bound=JobScope)


def with_query(body: Body, query: JobScope) -> Body:
    """Options may stand in the query string, as they do for one node, or in the body."""
    given = query.model_dump(exclude_defaults=True)
    for key, value in given.items():
        if key in body.model_fields_set and getattr(body, key) not in (None, value):
            raise InvalidError(f"{key} differs between the query string and the body. Give it once.")
    return body.model_copy(update=given)


class Scope(JobScope):
    type: Text | None = Field(None, description="A node type. By default, the job's target.")


class ClassOptions(Scope):
    label_set: Name | None = Field(None, description="By default, the graph's own labels, or else the newest set.")


class PredictionOptions(ClassOptions):
    explain: bool = Field(False, description="Adds the labelled nodes and the columns that most support the answer.")
    as_of: Moment = None


class NeighborOptions(ClassOptions):
    k: int = Field(10, ge=1)
    among: Text | None = Field(None, description="The type of the neighbours. By default, the node's own.")
    label: Text | None = Field(None, description="Keeps only neighbours with this label.")
    ids: NodeIds | None = Field(None, description="Keeps only these nodes. Unknown ones are ignored.")
    exclude_linked: bool = Field(False, description="Leaves out those that an edge already joins to the node.")
    popularity: float = Field(
        0,
        ge=0,
        le=10,
        description="Ranks by the cosine plus this times ln(1 + a neighbour's edges to the node's type).",
    )
    explain: bool = Field(False, description="Gives each neighbour the path that best explains it.")
    where: Where = None
    by: Literal["vector", "features"] | None = Field(None, description="By default `vector`, or for texts `features`.")
    attributes: ShowsAttributes

    def query(self) -> neighbors.NeighborQuery:
        return neighbors.NeighborQuery(*(getattr(self, name) for name in neighbors.NeighborQuery._fields))


class NodeSearch(Scope, Page):
    q: SearchText = Field("", description="Part of an id or a name, whatever its case, accents and hyphens.")
    attributes: ShowsAttributes
    label_set: Name | None = Field(None, description="Whose labels to show. By default, the graph's own.")


class ValueSearch(Scope):
    attribute: Text = Field(description="One that holds text, or lists of text.")
    q: SearchText = Field("", description="Part of a value, whatever its case and spacing.")
    limit: int = Field(20, ge=1, le=1000)


class EmbeddingsRequest(Scope):
    nodes: NodeIds


class NodesOrVectors(Scope):
    nodes: NodeIds | None = None
    vectors: Annotated[list[RawVector], Field(fail_fast=True)] | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.nodes is None) == (self.vectors is None):
            raise ValueError("Give exactly one of nodes and vectors.")
        return self

    def queries_in(self, index: TypeIndex) -> QueryVectors:
        return index.nodes(self.nodes or []) if self.vectors is None else index.raw(self.vectors)


class NeighborsRequest(NodesOrVectors, NeighborOptions):
    texts: Annotated[list[Annotated[Text, Field(max_length=10_000)]], Field(fail_fast=True)] | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if sum(given is not None for given in (self.nodes, self.vectors, self.texts)) != 1:
            raise ValueError("Give exactly one of nodes, vectors and texts.")
        return self

    def queries_in(self, index: TypeIndex) -> QueryVectors:
        if self.texts is None:
            return super().queries_in(index)
        return neighbors.queries_of_texts(index, self.texts, self.query())


class PredictionsRequest(NodesOrVectors, PredictionOptions):
    pass


def subject_fields(index: TypeIndex, node: NodeRow | None) -> dict[str, Any]:
    return {"job": index.job_id, "type": index.type, "node": node and node.id, "name": node and node.name}


def node_fields(node: LabelledNode) -> dict[str, Any]:
    label, labels = _first_and_list(node.label)
    return {
        "node": node.id,
        "type": node.type,
        "name": node.name,
        "label": label,
        "labels": labels,
        "attributes": node.attributes,
    }


def _first_and_list(label: Label) -> tuple[str | None, list[str] | None]:
    return (next(iter(label), None), label) if isinstance(label, list) else (label, None)


class Subject(BaseModel):
    """What an answer is about. For a raw vector, `node` is null."""

    job: str
    type: str
    node: str | None
    name: str | None


class Embedding(Subject):
    vector: list[float]


class NodeAnswer(BaseModel):
    node: str
    type: str
    name: str | None
    label: str | None
    labels: LabelList
    attributes: Attributes


class Stop(BaseModel):
    type: str
    node: str
    name: str | None


class PathAnswer(BaseModel):
    metapath: str
    nodes: list[Stop]
    strength: float = Field(description="How likely a walk is to take it, times its metapath's weight.")


class Neighbor(NodeAnswer):
    score: float = Field(description="The cosine; or by features, their likeness.")
    reason: PathAnswer | None = Field(
        None, exclude_if=lambda path: path is None, description="With `explain`, where a path joins the two."
    )
    shared_features: list[str] | None = Field(
        None, exclude_if=lambda names: names is None, description="With `explain`: those that weighed most."
    )

    @classmethod
    def of(cls, found: neighbors.Neighbor) -> Self:
        reason = PathAnswer.model_validate(found.reason, from_attributes=True) if found.reason else None
        return cls(**node_fields(found.node), score=found.score, reason=reason, shared_features=found.shared_features)


class Neighbors(Subject):
    attributes: Attributes
    neighbors: list[Neighbor]
    note: str | None = Field(None, exclude_if=lambda note: note is None, description="Why there are none.")


class LabelledNeighbor(BaseModel):
    node: str
    name: str | None
    label: str | list[str] | float
    path: PathAnswer


class AggregateReason(BaseModel):
    text: str = Field(description="Such as: no order for 214 days.")
    input: str = Field(description="What was measured.")
    value: float | None = Field(description="A length of time is in seconds.")
    weight: float = Field(description="Its share of all that moved the model, either way.")


class Reasons(BaseModel):
    labelled_nodes: list[LabelledNeighbor] = Field(description="Those nearby that agree with the answer.")
    columns: list[str] = Field(description="The node's features that most support it.")
    aggregates: list[AggregateReason] = Field(
        exclude_if=lambda reasons: not reasons, description="What in the node's past does, the strongest first."
    )


OptionalReasons = Annotated[
    Reasons | None, Field(default=None, exclude_if=lambda reasons: reasons is None, description="With `explain`.")
]


class Dated(Subject):
    """Only a set about the future gives these."""

    as_of: str | None = Field(
        default=None, exclude_if=lambda moment: moment is None, description="The answer's moment."
    )
    fitted_on_later_outcomes: bool | None = Field(
        default=None, exclude_if=lambda flag: flag is None, description="If so, the answer is no test of the model."
    )


def _dated_fields(as_of: AsOf | None) -> dict[str, Any]:
    return {"as_of": as_of.moment, "fitted_on_later_outcomes": as_of.is_before_fit} if as_of else {}


class Regression(Dated):
    value: float
    low: float = Field(description="With `high`, a 90% interval.")
    high: float
    known_value: float | None
    label_set: str
    model: ModelName
    reasons: OptionalReasons

    @classmethod
    def of(cls, index: TypeIndex, found: Estimate) -> Self:
        same = {name: getattr(found, name) for name in ("value", "low", "high", "label_set", "model")}
        reasons = Reasons.model_validate(found.reasons, from_attributes=True) if found.reasons else None
        return cls(
            **subject_fields(index, found.node),
            **same,
            **_dated_fields(found.as_of),
            known_value=found.known,
            reasons=reasons,
        )


class Classification(Dated):
    label: str
    labels: LabelList
    probabilities: dict[str, float] = Field(description="They add up to 1, or are independent where labels are lists.")
    known_label: str | None
    known_labels: LabelList
    label_set: str | None = Field(None, description="Null for a vote among the closest labelled nodes.")
    model: ModelName | Literal["vote"] = Field(
        description="`graph` once a worker has fitted it; raw vectors stay `linear`."
    )
    reasons: OptionalReasons

    @classmethod
    def of(cls, index: TypeIndex, found: Prediction) -> Self:
        _, labels = _first_and_list(found.label)
        known_label, known_labels = _first_and_list(found.known)
        return cls(
            **subject_fields(index, found.node),
            **_dated_fields(found.as_of),
            label=next(iter(found.probabilities)),
            labels=labels,
            known_label=known_label,
            known_labels=known_labels,
            probabilities=found.probabilities,
            label_set=found.label_set,
            model=found.model,
            reasons=Reasons.model_validate(found.reasons, from_attributes=True) if found.reasons else None,
        )


class Batch(BaseModel, Generic[Result]):
    job: str
    results: list[Result] = Field(description="In the request's order.")
    missing: list[str] = Field(description="The nodes that the job does not have.")


class Value(BaseModel):
    value: str
    count: int = Field(description="The nodes that have it.")


class ValueList(BaseModel):
    job: str
    values: list[Value]


class NodeList(BaseModel):
    job: str
    nodes: list[NodeAnswer]
    total: int
