"""Requests and answers of `/names`."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field, StrictBool

from app.http.fields import Closed, Text
from stencil_service.names.history import EntryStatus, History
from stencil_service.names.log import Kind
from stencil_service.store.models import LogEntry


class PinRequest(Closed):
    job: Text = Field(description="The id of a succeeded job, or a name, for the job that answers for it now.")
    restore_forgotten: StrictBool = Field(False, description="Allows a job that holds nodes which the name forgot.")


class PinAnswer(BaseModel):
    name: str
    job: str


class PinList(BaseModel):
    names: list[PinAnswer]
    total: int


class Counts(BaseModel):
    nodes: dict[str, int] = Field(default={}, description="By type.")
    edges: int = 0
    labels: int = 0


class EntryAnswer(BaseModel):
    number: int
    kind: Kind
    status: EntryStatus
    job: str | None = Field(description="The job that it made, pinned or deleted.")
    job_deleted: bool
    created_at: datetime
    added: Counts = Counts()
    changed: Counts = Counts()
    removed: Counts = Counts()
    label_set: str | None
    replays: list[int] = Field(description="Of a catch-up: the entries that it applied to the new model.")
    passed_over: list[int] = Field(description="Of a pin or a deletion: the entries that it rolled back.")

    @classmethod
    def of(cls, entry: LogEntry, status: EntryStatus) -> Self:
        return cls(
            number=entry.number,
            kind=Kind(entry.kind),
            status=status,
            job=entry.job_id,
            job_deleted=entry.is_deleted or entry.kind == Kind.DELETION,
            created_at=entry.created_at,
            label_set=entry.label_set,
            replays=entry.replays if entry.kind == Kind.CATCH_UP else [],
            passed_over=entry.passed_over,
            **entry.counts,
        )


class HistoryAnswer(BaseModel):
    name: str
    serves: str | None = Field(description="The job that answers for the name.")
    head: str | None = Field(description="The job that the next change builds on.")
    pinned: bool
    entries: list[EntryAnswer]
    total: int

    @classmethod
    def of(cls, name: str, history: History) -> Self:
        log = history.log
        return cls(
            name=name,
            serves=log.served_job,
            head=log.head_job,
            pinned=log.pinned_job is not None,
            entries=[EntryAnswer.of(entry, status) for entry, status in history.entries],
            total=history.total,
        )
