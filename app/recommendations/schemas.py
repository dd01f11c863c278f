"""Requests and answers of `/recommend` and `/links/score`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from app.exports.rows import CsvOptions
from app.http.fields import Closed, Text, Where
from app.search.schemas import Attributes, JobScope, NodeIds, ShowsAttributes, Stop
from stencil_core.links.ranking import Basis
from stencil_core.triples.completer import MOST_MISSING
from stencil_service.recommendations.answers import RecommendQuery, RelationQuery

ExcludeLinked = Annotated[
    bool | None,
    Field(description="Leaves out the items that the node has. By default, unless people often repeat their links."),
]


class RelationOptions(Closed):
    relation: Text | None = Field(None, description="For a job with `predict: *`: the relation to ask about, by name.")
    reverse: bool = Field(False, description="With `relation`: the node is the tail, and heads are ranked.")

    def relation_query(self) -> RelationQuery:
        return RelationQuery(self.relation, self.reverse)


class LinkOptions(JobScope, RelationOptions):
    pass


class RecommendOptions(LinkOptions):
    k: int = Field(10, ge=1)
    exclude: NodeIds | None = Field(None, description="Leaves out these items. Unknown ones are ignored.")
    ids: NodeIds | None = Field(None, description="Keeps only these items. Unknown ones are ignored.")
    exclude_linked: ExcludeLinked = None
    explain: bool = Field(False, description="Gives each item the paths that most support it.")
    where: Where = None
    attributes: ShowsAttributes

    def query(self) -> RecommendQuery:
        return RecommendQuery(*(getattr(self, name) for name in RecommendQuery._fields))


class RecommendRequest(RecommendOptions):
    nodes: NodeIds | None = None
    baskets: list[NodeIds] | None = Field(
        None, fail_fast=True, description="Each is the items of a visitor whom the graph does not hold."
    )

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.nodes is None) == (self.baskets is None):
            raise ValueError("Give exactly one of nodes and baskets.")
        return self


class NamedPair(Closed):
    source: Text
    target: Text


def _as_pair(value: Any) -> Any:
    return (
        (value["source"], value["target"]) if isinstance(value, dict) and set(value) == {"source", "target"} else value
    )


Pair = Annotated[tuple[Text, Text], BeforeValidator(_as_pair, json_schema_input_type=tuple[Text, Text] | NamedPair)]


class LinksRequest(LinkOptions):
    pairs: list[Pair] = Field(fail_fast=True, description="Each is the id of a source, and that of an item.")


class ExportOptions(CsvOptions, RelationOptions):
    format: Literal["jsonl", "csv", "parquet"] = "jsonl"
    k: int = Field(10, ge=1)
    exclude_linked: ExcludeLinked = None


class MissingOptions(Closed):
    relation: Text | None = Field(None, description="Searches only this relation. By default, all.")
    limit: int = Field(100, ge=1, le=MOST_MISSING)
    explain: bool = Field(False, description="Gives each link the rules that most support it.")


def _is_none(value: object) -> bool:
    return value is None


class Reason(BaseModel):
    signal: str
    text: str
    metapath: str | None
    nodes: list[Stop] = Field(description="A path of the graph. It ends at the item, unless features join the two.")
    shared_features: list[str]
    cases: int | None = Field(None, exclude_if=_is_none, description="For a rule: the pairs that its path joined.")
    true_cases: int | None = Field(None, exclude_if=_is_none, description="How many of those have the relation.")


Reasons = Annotated[list[Reason] | None, Field(exclude_if=_is_none, description="With `explain`.")]


class Recommendation(BaseModel):
    node: str
    type: str
    name: str | None
    score: float = Field(description="From 0 to 1. It compares across sources, but is not a calibrated probability.")
    repeat: bool = Field(description="Whether the node has the item already.")
    attributes: Attributes
    reasons: Reasons = None


class Recommendations(BaseModel):
    job: str
    type: str
    node: str | None = Field(description="Null for a basket.")
    basis: Basis = Field(description="What the list rests on.")
    recommendations: list[Recommendation]


class ScoredLink(BaseModel):
    source: str
    target: str
    score: float


class MissingLink(BaseModel):
    head: Stop
    relation: str
    tail: Stop
    score: float = Field(description="From 0 to 1. It orders the links, but is not a calibrated probability.")
    reasons: Reasons = None


class MissingLinks(BaseModel):
    job: str
    links: list[MissingLink] = Field(description="The likeliest first.")
