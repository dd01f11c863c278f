"""The answer of a sync."""

from typing import Any

from pydantic import BaseModel, Field

from stencil_service.store.models import Status
from stencil_service.syncs.requests import Outcome


class SyncCounts(BaseModel):
    nodes: dict[str, int] = Field({}, description="By type.")
    edges: int = 0


class SyncAnswer(BaseModel):
    id: str
    name: str
    status: Status
    error: str | None
    outcome: Outcome | None = Field(description="Null until the tables have been compared with the name's graph.")
    job: str | None = Field(description="The update that applies the difference.")
    added: SyncCounts
    changed: SyncCounts
    removed: SyncCounts
    reason: str | None = Field(description="Why it needs a training.")
    training: dict[str, Any] | None = Field(description="The keys of `POST /jobs` that keep the name's settings in it.")
    head: str | None = Field(description="Once it has succeeded, the name's job with all that has been applied.")
    is_pinned: bool = Field(description="Whether the name is pinned, and so may serve another job than that.")
    drift: float | None = Field(
        description="The share of the trained graph that has changed since. Null while a training is under way."
    )
    warnings: list[str] = Field(description="Of reading the tables.")
