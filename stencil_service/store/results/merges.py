"""An extension takes its latest ancestors' segments into its own, so that a query searches few, however long the chain.

As in a log-structured merge tree, a segment is taken in only by one of a like size, so a row is copied few times.
"""

from typing import NamedTuple

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from stencil_core.analysis.search import Rows
from stencil_service.scheduler.cleanup import schedule_cleanup
from stencil_service.store.jobs import ancestors_of
from stencil_service.store.models import Ancestor, Segment
from stencil_service.store.results.collections import Collection
from stencil_service.store.results.layouts import Patch
from stencil_service.store.store import Store

_ALWAYS_MERGED_ROWS = 5000  # copying so many takes a fraction of a second


class Merge(NamedTuple):
    job_id: str
    ancestor_ids: list[str]
    """The latest ancestors, whose segments the job takes in."""

    def own_rows(self, earlier: Collection, kept: Rows, changed: Rows) -> tuple[Rows, Patch | None]:
        """The rows that the job's own segment of a type must hold; and its patch, unless it only appends them.

        `earlier` is what the parent job has of the type. `kept` has the row in `earlier` of each node that stays, and
        `changed` the rows in the new graph of the nodes that are new or changed.
        """
        # The segments that are not taken in are the first ones. They are the base that the new segment patches.
        base_segments = len([segment for segment in earlier.segments if segment.job_id not in self.ancestor_ids])
        rows = changed
        if base_segments < len(earlier.segments):
            segment_numbers, _ = earlier.layout.locate(kept)
            taken_in = np.flatnonzero(segment_numbers >= base_segments)
            rows = np.union1d(changed, taken_in)

        # The patch drops each node of the base that this job, or an ancestor that is taken in, has removed.
        base_count = earlier.layout.count_after(base_segments)
        base_row_of = earlier.layout.kept_since(base_segments)  # by row in `earlier`, whose first nodes are the base's
        kept_from_base = kept[kept < len(base_row_of)]
        is_dropped = np.ones(base_count, dtype=bool)
        is_dropped[base_row_of[kept_from_base]] = False
        dropped = np.flatnonzero(is_dropped)

        only_appends = len(dropped) == 0 and (rows >= base_count).all()
        if only_appends:
            return rows, None
        return rows, Patch(dropped, rows)

    def release(self, store: Store, session: Session) -> None:
        """Let go of the ancestors that were taken in, in the transaction that publishes the job's segments."""
        session.execute(
            delete(Ancestor).where(Ancestor.job_id == self.job_id, Ancestor.ancestor_id.in_(self.ancestor_ids))
        )
        for ancestor_id in self.ancestor_ids:
            schedule_cleanup(store, session, "job", ancestor_id)


def plan_merge(session: Session, job_id: str, new_rows: int) -> Merge:
    """Take in the latest ancestors, for as long as each is small, or at most twice what the job has so far."""
    ancestors = ancestors_of(session, job_id)[1:]  # never the trained job, since it also holds the model
    merged_ids: list[str] = []
    rows_so_far = new_rows
    for ancestor in reversed(ancestors):
        counts = select(Segment.count).where(
            Segment.job_id == ancestor.ancestor_id, Segment.attempt == ancestor.attempt
        )
        ancestor_rows = sum(session.scalars(counts))
        if ancestor_rows > max(2 * rows_so_far, _ALWAYS_MERGED_ROWS):
            break
        merged_ids.insert(0, ancestor.ancestor_id)
        rows_so_far += ancestor_rows
    return Merge(job_id, merged_ids)
