"""A sync is a graph's row, with the whole source as its upload.

If a worker finds a difference, the row becomes the layer of an update. Otherwise it makes no graph: its upload goes at
once, and the row only tells the outcome, until it is deleted or a day has passed.
"""

from enum import StrEnum

from sqlalchemy import ColumnElement, exists
from sqlalchemy.orm import Session, aliased

from stencil_core.errors import quote
from stencil_service.errors import NotFoundError
from stencil_service.names.queue import is_settled
from stencil_service.store.models import UNFINISHED, StoredGraph


class Outcome(StrEnum):
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    NEEDS_TRAINING = "needs_training"


def is_due_sync() -> ColumnElement[bool]:
    """A name's syncs take turns, or an older upload could undo a newer."""
    other = aliased(StoredGraph)
    is_behind = exists().where(
        other.sync_name == StoredGraph.sync_name,
        other.status.in_(UNFINISHED),
        other.created_at < StoredGraph.created_at,
    )
    return StoredGraph.sync_name.is_not(None) & ~is_behind & is_settled(StoredGraph.sync_name)


def get_sync(session: Session, sync_id: str) -> StoredGraph:
    stored = session.get(StoredGraph, sync_id)
    if stored is None or stored.sync_name is None:
        raise NotFoundError(f"There is no sync {quote(sync_id)}. One that made no job is kept for a day at most.")
    return stored
