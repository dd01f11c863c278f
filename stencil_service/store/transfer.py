"""Copies what one store holds at one moment into an empty one, of either kind. Both may be in use."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Row, insert, select
from sqlalchemy.orm import Session

from stencil_service.errors import ConflictError
from stencil_service.scheduler.cleanup import cleanups_paused, drop_segment, is_held, schedule_cleanup
from stencil_service.store.artifacts import attempt_key, graph_key, task_folder, upload_prefix
from stencil_service.store.models import (
    UNFINISHED,
    Ancestor,
    Base,
    Cleanup,
    Helper,
    IndexBlock,
    IndexBuild,
    Installation,
    Job,
    NodeBlock,
    Segment,
    Status,
    StoredGraph,
    Worker,
)
from stencil_service.store.results.nodes import BLOCKS_AT_ONCE
from stencil_service.store.store import Store

_ROWS_AT_ONCE = 16  # one may hold megabytes
_COPIED_APART = {table.__tablename__ for table in (Segment, NodeBlock)}
_LEFT_BEHIND = {table.__tablename__ for table in (Installation, Worker, Helper, Cleanup, IndexBuild, IndexBlock)}

Attempts = set[tuple[str, int]]


def copy_store(source: Store, target: Store) -> int:
    """The jobs, whose number this gives, appear all at once at the end. Unfinished tasks will start over."""
    with target.database.read() as session:
        _require_empty(session)
    target.mark_artifacts()
    with cleanups_paused(source), cleanups_paused(target), source.database.snapshot() as snapshot:
        graphs = snapshot.scalars(select(StoredGraph)).all()
        attempts = _attempts_with_results(snapshot)
        with target.database.write() as session:  # which clear away a copy that is cut short, and leave a whole one
            for kind, owner_id in [*(("graph", graph.id) for graph in graphs), *(("job", job) for job, _ in attempts)]:
                schedule_cleanup(target, session, kind, owner_id)
        graph_keys = [key for graph in graphs for key in _graph_keys(source, snapshot, graph)]
        for key in [*graph_keys, *_job_keys(source, attempts)]:
            with source.artifacts.open(key) as file:
                target.artifacts.copy_in(key, file)
        for segment in snapshot.scalars(select(Segment).order_by(Segment.id)).all():
            if (segment.job_id, segment.attempt) in attempts:
                _copy_segment(source, snapshot, target, segment)
        _copy_rows(snapshot, target)
        return len(snapshot.scalars(select(Job.id)).all())


def _require_empty(session: Session) -> None:
    if session.scalar(select(StoredGraph.id).limit(1)):  # every job has one
        raise ConflictError("The service already holds graphs or jobs. Restore into an empty database or data folder.")


def _attempts_with_results(snapshot: Session) -> Attempts:
    succeeded = select(Job.id, Job.attempt).where(Job.status == Status.SUCCEEDED)
    shared = select(Ancestor.ancestor_id, Ancestor.attempt)
    return {(job_id, attempt) for job_id, attempt in snapshot.execute(succeeded.union(shared))}


def _graph_keys(source: Store, snapshot: Session, graph: StoredGraph) -> list[str]:
    if graph.status == Status.FAILED:
        return []
    folder = task_folder("graph", graph.id)
    wanted = [] if graph.status in UNFINISHED else [attempt_key("graph", graph.id, graph.attempt, "")]
    if graph.status in UNFINISHED or is_held(snapshot, graph.id):
        wanted.append(upload_prefix(graph.id))
    keys = [key for key in source.artifacts.keys(folder) if key.startswith(tuple(wanted))]
    if not graph.is_compacted and source.artifacts.exists(graph_key(graph.id)):
        keys.append(graph_key(graph.id))
    return keys


def _job_keys(source: Store, attempts: Attempts) -> Iterator[str]:
    for job_id, attempt in attempts:
        for key in source.artifacts.keys(task_folder("job", job_id)):
            if key.startswith(attempt_key("job", job_id, attempt, "")) and "checkpoint" not in key:
                yield key


def _copy_segment(source: Store, snapshot: Session, target: Store, segment: Segment) -> None:
    """Under a new number, since the target may have used this one."""
    same = {column: getattr(segment, column) for column in ("job_id", "attempt", "node_type")}
    with target.database.read() as session:
        cut_short = session.scalars(select(Segment).filter_by(**same)).all()
    for earlier in cut_short:
        drop_segment(target, earlier)
    others = "count", "dimensions", "classes", "is_patch", "dropped", "positions", "erased"
    copy = Segment(**same, **{column: getattr(segment, column) for column in others})
    with target.database.write() as session:
        session.add(copy)
        session.flush()
        target.vectors.create(session, copy)
    nodes = (
        select(NodeBlock.__table__)
        .where(NodeBlock.segment_id == segment.id)
        .execution_options(yield_per=BLOCKS_AT_ONCE)
    )
    for batch in snapshot.execute(nodes).partitions():
        columns = dict(zip(batch[0]._fields, zip(*batch, strict=True), strict=True))
        with target.database.write() as session:
            target.database.insert_columns(
                session, NodeBlock.__tablename__, columns | {"segment_id": (copy.id,) * len(batch)}
            )
    target.vectors.fill(copy, *source.vectors.read_all(snapshot, segment))


def _copy_rows(snapshot: Session, target: Store) -> None:
    with target.database.write(exclusive=True) as session:
        _require_empty(session)
        for table in Base.metadata.sorted_tables:
            if table.name not in _COPIED_APART | _LEFT_BEHIND:
                rows = select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
                for batch in snapshot.execute(rows).partitions():
                    session.execute(insert(table), [_at_rest(row, table.name) for row in batch])


def _at_rest(row: Row[Any], table_name: str) -> dict[str, Any]:
    values = row._asdict()
    if table_name == Job.__tablename__:
        del values["number"]  # the target numbers the jobs itself, in the same order
        values["checkpoint"] = None
    if values.get("status") == Status.RUNNING:
        values |= {"status": Status.QUEUED, "lease_ends": None, "progress": {}}
    return values
