"""Indexes are built behind a job, whose vectors are searched exactly until then."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from stencil_service.store.models import Ancestor, IndexBuild, Job, Segment, Status
from stencil_service.store.store import Store


def queue_indexes(store: Store) -> None:
    """For each served segment that needs one, be it new, restored, or from a release that measured no recall."""
    with store.database.read() as session:
        if not _lacking(store, session):
            return
    with store.database.write(exclusive=True) as session:
        session.add_all(IndexBuild(segment_id=segment.id) for segment in _lacking(store, session))


def _lacking(store: Store, session: Session) -> list[Segment]:
    is_own = exists().where(Job.id == Segment.job_id, Job.attempt == Segment.attempt, Job.status == Status.SUCCEEDED)
    is_shared = exists().where(Ancestor.ancestor_id == Segment.job_id, Ancestor.attempt == Segment.attempt)
    has_task = exists().where(IndexBuild.segment_id == Segment.id)
    large = select(Segment).where(Segment.count >= store.vectors.fewest_indexed, is_own | is_shared, ~has_task)
    return list(filter(store.vectors.is_indexed, session.scalars(large.order_by(Segment.id))))
