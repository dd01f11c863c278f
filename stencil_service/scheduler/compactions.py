"""When a compaction is due. It erases removed nodes from the files that jobs share, and shortens long chains."""

from datetime import timedelta

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from stencil_service.store.models import Compaction, Segment, Status, StoredGraph, utc_now
from stencil_service.store.store import Store

_PATIENCE = timedelta(minutes=5)


def queue_compaction(session: Session) -> None:
    """In a transaction that may leave a removed node with no job that holds it. It does nothing if none was removed."""
    in_graphs = exists().where(StoredGraph.removes_nodes | StoredGraph.is_compacted)
    in_segments = exists().where(Segment.dropped.is_not(None))
    if session.scalar(select(in_graphs | in_segments)):
        add_compaction(session)


def add_compaction(session: Session) -> None:
    # Locked, so that one that is waiting cannot start before this transaction's changes show.
    if not session.scalar(select(Compaction.id).where(Compaction.status == Status.QUEUED).with_for_update().limit(1)):
        session.add(Compaction())


def retry_compactions(store: Store) -> None:
    """Forgetting must not end with a full disk. This also clears away those that have ended."""
    is_over = (Compaction.status == Status.SUCCEEDED) | (Compaction.finished_at < utc_now() - _PATIENCE)
    with store.database.read() as session:
        if not (ended := session.execute(select(Compaction.id, Compaction.status).where(is_over)).all()):
            return
    with store.database.write() as session:
        session.execute(delete(Compaction).where(Compaction.id.in_([task_id for task_id, _ in ended])))
        if any(status == Status.FAILED for _, status in ended):
            add_compaction(session)
