"""The request and the answer of `/explain`."""

from pydantic import BaseModel, Field

from app.http.fields import Text
from app.search.schemas import PathAnswer, Scope, Stop


class Question(Scope):
    source: Text
    target: Text
    source_type: Text | None = Field(None, description="By default, `type`.")
    target_type: Text | None = Field(None, description="By default, `type`.")
    limit: int = Field(10, ge=1, le=100, description="The most paths, shared neighbours and shared features.")


class Explanation(BaseModel):
    job: str
    source: Stop
    target: Stop
    score: float = Field(description="The cosine.")
    shares: dict[str, float] | None = Field(
        description="By metapath, `relations` and `features`. They add up to `score`, and may be negative."
    )
    paths: list[PathAnswer] = Field(description="Most telling first.")
    shared_neighbors: list[Stop] = Field(default=[], description="Only where no metapath joins the two.")
    shared_features: list[str] = Field(default=[], description="Those that weighed most.")
    note: str | None
