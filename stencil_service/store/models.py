"""The tables. A change here needs a migration in `migrations/versions`."""

import uuid
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    false,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class JobKind(StrEnum):
    TRAINING = "training"
    EXTENSION = "extension"
    UPDATE = "update"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


def new_id() -> str:
    return uuid.uuid4().hex


def utc_now() -> datetime:
    return datetime.now(UTC)


class _UtcDateTime(TypeDecorator[datetime]):
    """SQLite drops the time zone, so it is put back."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: Text,
        float: Double,
        datetime: _UtcDateTime,
        dict[str, Any]: JSON,
        list[Any]: JSON,
        list[str]: JSON,
    }


class Installation(Base):
    """One row, whose id tells this database from every other."""

    __tablename__ = "installation"

    id: Mapped[str] = mapped_column(primary_key=True)


class Task(Base):
    """Work that a worker claims, and holds under a lease."""

    __abstract__ = True
    noun: ClassVar[str]
    """Names it in logs and cleanups; in the plural, it is the folder of its artifacts."""

    id: Mapped[str]
    status: Mapped[str] = mapped_column(default=Status.QUEUED)
    progress: Mapped[dict[str, Any]] = mapped_column(default=dict)
    error: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    attempt: Mapped[int] = mapped_column(default=0)
    """Rises with every claim. A worker's writes count only while it holds the latest."""
    failed_attempts: Mapped[int] = mapped_column(default=0)
    worker_id: Mapped[str | None]
    lease_ends: Mapped[float | None]
    not_before: Mapped[float] = mapped_column(server_default="0")
    """Puts off the next attempt, so that a short outage cannot use up all of them."""


class StoredGraph(Task):
    """A graph sent as JSON has succeeded from the start. Tables, or a graph's file, are read by a worker."""

    __tablename__ = "graphs"
    __table_args__ = (Index(None, "status"), Index(None, "idempotency_key", unique=True))
    noun = "graph"

    id: Mapped[str] = mapped_column(primary_key=True)
    standalone: Mapped[bool]
    """Uploaded by itself, so it outlives its jobs."""
    summary: Mapped[dict[str, Any]]
    mapping: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """Set if it came as tables."""
    parent_id: Mapped[str | None] = mapped_column(index=True)
    """Set if its file holds only what it adds to that graph, or changes in it."""
    origin_id: Mapped[str | None]
    """The first upload that it descends from, which may be itself, and may have been deleted."""
    listed: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """Of a layer: for each type, how many of its first nodes it lists. The others are only named by its edges."""
    is_update: Mapped[bool] = mapped_column(server_default=false())
    removes_nodes: Mapped[bool] = mapped_column(server_default=false())
    is_compacted: Mapped[bool] = mapped_column(server_default=false())
    """Whether a compaction has written it anew, whole."""
    upload_id: Mapped[str | None]
    """Once compacted, the standalone graph that it came from."""
    forgotten: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """By type, the ids that it has removed, for as long as that graph still holds them.

    An erasure also sets it on an upload or a layer whose own file has the ids, which a compaction then rewrites.
    """
    sync_name: Mapped[str | None]
    """Set if it came as the whole source of that name, to be compared with the name's graph."""
    sync: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """Whether that is with `force`; and afterwards, what was `found`."""
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str] = mapped_column(default="")


class Job(Task):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "status", "number"), Index(None, "name", "number"))
    noun = "job"

    number: Mapped[int] = mapped_column(primary_key=True)
    """The order of submission, which no clock can be trusted to give."""
    id: Mapped[str] = mapped_column(unique=True, default=new_id)
    name: Mapped[str | None]
    kind: Mapped[str] = mapped_column(default=JobKind.TRAINING, server_default="training")
    is_waiting: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Until its turn in its name's log has come, no worker takes it."""
    graph_id: Mapped[str] = mapped_column(ForeignKey("graphs.id"), index=True)
    target_type: Mapped[str]
    metapaths: Mapped[list[str]]
    """Empty, as `target_type` may be, while it is left to the worker to check or choose them."""
    metapath_specs: Mapped[list[Any]]
    """The metapaths as the user wrote them, or as they were chosen."""
    predict: Mapped[str | None]
    """The hop whose links it predicts."""
    config: Mapped[dict[str, Any]]
    needs_gpu: Mapped[bool]
    workers: Mapped[int] = mapped_column(server_default="1")
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_digest: Mapped[str]

    warnings: Mapped[list[str]]
    device: Mapped[str | None]
    metrics: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)
    checkpoint: Mapped[str | None]
    extends: Mapped[str | None]
    depth: Mapped[int] = mapped_column(server_default="0")
    """How many extensions and updates lead from training to this job."""
    retired: Mapped[bytes | None] = mapped_column(deferred=True)
    """The rows of the shared model that no longer stand for their nodes, as little-endian 64-bit integers."""
    trained_size: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    start_from: Mapped[str | None]
    align: Mapped[bool] = mapped_column(server_default=false())
    """Whether its vectors are rotated onto those of `start_from`, or else those that its name serves."""


class Ancestor(Base):
    """An extension shares the results of the jobs before it. They are kept for it, even once those jobs are deleted."""

    __tablename__ = "ancestors"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    depth: Mapped[int] = mapped_column(primary_key=True)
    """0 for the job that was trained."""
    ancestor_id: Mapped[str] = mapped_column(index=True)
    attempt: Mapped[int]


class StoredLabelSet(Base):
    __tablename__ = "label_sets"
    __table_args__ = (Index(None, "job_id", "node_type", "name", unique=True),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    """New whenever the set is replaced, so that it can key a cache."""
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    node_type: Mapped[str]
    name: Mapped[str]
    kind: Mapped[str] = mapped_column(server_default="class")
    content: Mapped[bytes] = mapped_column(deferred=True)
    earlier: Mapped[bytes | None] = mapped_column(deferred=True)
    """Its `EarlierLabels`. None where all are of the job's present."""
    version: Mapped[str | None]
    """That of the `NamedLabels` which it was fitted to."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class StoredPredictor(Task):
    """What answers for a label set in place of its linear model, once a worker has fitted it."""

    __tablename__ = "predictors"
    __table_args__ = (Index(None, "status"), Index(None, "label_set_id", unique=True))
    noun = "predictor"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    label_set_id: Mapped[str] = mapped_column(ForeignKey("label_sets.id", ondelete="CASCADE"))
    previous_id: Mapped[str | None]
    """In an extension, the one that answered for the extended job. No foreign key: that job may be deleted."""
    result: Mapped[dict[str, Any]] = mapped_column(default=dict)
    explainer: Mapped[bytes | None] = mapped_column(deferred=True)
    """A `Forecaster`, which names the aggregates that mattered."""


class StoredForecast(Task):
    """A label set that answers a question about the future. Its task is its latest fit."""

    __tablename__ = "forecasts"
    __table_args__ = (Index(None, "status"),)
    noun = "forecast"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str | None] = mapped_column(ForeignKey("names.name", ondelete="CASCADE"), index=True)
    owner_job_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    """Its owner is a name, or else a job that has none."""
    node_type: Mapped[str]
    set_name: Mapped[str]
    kind: Mapped[str]
    job_id: Mapped[str]
    """The job that it is to be fitted on."""
    question: Mapped[dict[str, Any]]
    """`within`, in seconds, and any `outcome`; or `label_time`, if its examples come with the graph."""
    examples: Mapped[bytes | None] = mapped_column(deferred=True)
    model: Mapped[bytes | None] = mapped_column(deferred=True)
    result: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """What describes the model, and what it was fitted on. Empty while there is none."""


class PredictionBlock(Base):
    __tablename__ = "predictions"

    predictor_id: Mapped[str] = mapped_column(ForeignKey("predictors.id", ondelete="CASCADE"), primary_key=True)
    block: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class Analysis(Task):
    """The clusters, map, duplicates or outliers of one node type of a job."""

    __tablename__ = "analyses"
    __table_args__ = (Index(None, "status"), Index(None, "job_id", "node_type", "method", "size", unique=True))
    noun = "analysis"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    node_type: Mapped[str]
    method: Mapped[str]
    size: Mapped[int]
    """The number of clusters, or the most points, pairs or nodes."""
    result: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)


class IndexBuild(Task):
    """The building of a segment's approximate index."""

    __tablename__ = "indexes"
    __table_args__ = (Index(None, "status"), Index(None, "segment_id", unique=True))
    noun = "index"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    segment_id: Mapped[int] = mapped_column(ForeignKey("segments.id", ondelete="CASCADE"))


class IndexBlock(Base):
    """On Postgres, a piece of the file of a segment's `IvfIndex`, which may be too large for one value."""

    __tablename__ = "index_blocks"

    segment_id: Mapped[int] = mapped_column(ForeignKey("segments.id", ondelete="CASCADE"), primary_key=True)
    block: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class Compaction(Task):
    """One pass over all that is stored, which erases what no job serves."""

    __tablename__ = "compactions"
    noun = "compaction"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)


TASKS: tuple[type[Task], ...] = (Job, StoredGraph, Analysis, StoredPredictor, StoredForecast, IndexBuild, Compaction)


class StoredName(Base):
    """With its entries, it holds a `names.log.Log`. It exists while it has a job or a pin."""

    __tablename__ = "names"

    name: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[str | None]
    """The job that it serves."""
    is_pinned: Mapped[bool]
    last_number: Mapped[int]
    head: Mapped[int | None]
    head_before_pin: Mapped[int | None]
    salt: Mapped[str]
    """For the hashes of the ids that it has forgotten."""


class LogEntry(Base):
    """Its first columns are those of `names.log.Entry`."""

    __tablename__ = "log_entries"

    name: Mapped[str] = mapped_column(ForeignKey("names.name", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    state: Mapped[str] = mapped_column(index=True)
    job_id: Mapped[str | None] = mapped_column(index=True)
    has_own_graph: Mapped[bool]
    parent: Mapped[int | None]
    replays: Mapped[list[Any]]
    passed_over: Mapped[list[Any]]
    is_deleted: Mapped[bool]

    source_id: Mapped[str | None]
    """The job from outside the name that a change builds on."""
    layer_id: Mapped[str | None] = mapped_column(index=True)
    """A graph that is kept for a catch-up, as it is and with its uploaded tables, even if its job is deleted."""
    forgets: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True), deferred=True)
    relists: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True), deferred=True)
    """By type, the hashes of the ids that it has forgotten, and of those that it has brought back."""
    counts: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """Of what it has added, changed and removed."""
    label_set: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class NamedLabels(Base):
    """The labels of one set of a name."""

    __tablename__ = "named_labels"

    name: Mapped[str] = mapped_column(ForeignKey("names.name", ondelete="CASCADE"), primary_key=True)
    node_type: Mapped[str] = mapped_column(primary_key=True)
    set_name: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    version: Mapped[str]
    """New whenever they change."""
    count: Mapped[int]
    content: Mapped[bytes | None] = mapped_column(deferred=True)
    """JSON: each node's label, by id. None once the set is deleted."""
    moments: Mapped[bytes | None] = mapped_column(deferred=True)
    """JSON: when labels were given, by id. Any other has the moment that it has in the name's jobs."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    device: Mapped[str]
    memory_bytes: Mapped[int] = mapped_column(BigInteger)
    device_memory_bytes: Mapped[int | None] = mapped_column(BigInteger)
    """Of its GPU."""
    gpu_fault: Mapped[str | None]
    """Why it trains on the CPU, though it has a GPU."""
    seen: Mapped[float]


class Helper(Base):
    """A worker's part in an attempt that another leads. It counts only while that attempt runs."""

    __tablename__ = "helpers"

    worker_id: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    attempt: Mapped[int]
    rank: Mapped[int]
    size: Mapped[int]
    rendezvous: Mapped[str | None]
    """The leader's `host:port`, once it listens."""


class Segment(Base):
    """The vectors of one node type, served once their attempt has succeeded. Only erasing changes them."""

    __tablename__ = "segments"
    # A number is never used again, since it also names the segment's vectors.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = mapped_column(index=True)
    """No foreign key: a segment outlives its job until it is cleared away in short batches."""
    attempt: Mapped[int]
    node_type: Mapped[str]
    count: Mapped[int]
    dimensions: Mapped[int]
    classes: Mapped[list[Any]] = mapped_column(deferred=True)
    """The distinct labels, sorted; each is a class or a list. The vector store knows one by its place here,
    so one that is erased leaves a null."""
    is_patch: Mapped[bool] = mapped_column(default=False, server_default=false())
    dropped: Mapped[bytes | None] = mapped_column(deferred=True)
    positions: Mapped[bytes | None] = mapped_column(deferred=True)
    """As in `layouts.Patch`, and packed like `Job.retired`."""
    erased: Mapped[int] = mapped_column(default=0, server_default="0")
    """How many rows have been blanked, with those of its model."""


class NodeBlock(Base):
    """Each node of a segment is in two: that of its position, and that of its id's hash."""

    __tablename__ = "node_blocks"

    segment_id: Mapped[int] = mapped_column(ForeignKey("segments.id"), primary_key=True)
    block: Mapped[int] = mapped_column(primary_key=True)
    by_position: Mapped[str]
    """JSON: `[ids, names, labels]`, of which the last two may be null."""
    by_hash: Mapped[str]
    """Likewise `[positions, ids, names, labels]`, for the ids whose CRC-32, modulo the blocks, is this number."""
    search_text: Mapped[str]
    """The folded ids and names of `by_position`."""


class Cleanup(Base):
    """A note to clear away what a job or graph no longer needs, made in the transaction that frees it."""

    __tablename__ = "cleanups"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    kind: Mapped[str]
    owner_id: Mapped[str]
    due: Mapped[float]
