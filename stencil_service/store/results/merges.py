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

    def own_rows(self, earlier: Collection, kept: Rows, changed: Rows) -> tuple[Rows, Patch | None]:
        """The positions that a type's new segment must hold, and its patch, unless they only follow the others.

        `kept` has the position in `earlier` of each node that stays, and `changed` the new positions of the rest.
        """
        staying = sum(segment.job_id not in self.ancestor_ids for segment in earlier.segments)
        if staying < len(earlier.segments):
            changed = np.union1d(changed, np.flatnonzero(earlier.layout.locate(kept)[0] >= staying))
        origins, count = earlier.layout.kept_from(staying)
        is_dropped = np.ones(count, dtype=bool)
        is_dropped[origins[kept[kept < len(origins)]]] = False
        patch = Patch(np.flatnonzero(is_dropped), changed)
        return changed, patch if len(patch.dropped) or (changed < count).any() else None

    def release(self, store: Store, session: Session) -> None:
        """In the transaction that publishes the merged segments."""
        session.execute(
            delete(Ancestor).where(Ancestor.job_id == self.job_id, Ancestor.ancestor_id.in_(self.ancestor_ids))
        )
        for ancestor_id in self.ancestor_ids:
            schedule_cleanup(store, session, "job", ancestor_id)


def plan_merge(session: Session, job_id: str, new_rows: int) -> Merge:
    """The trained job is never merged, since it also holds the model."""
    merge, rows = Merge(job_id, []), new_rows
    for ancestor in reversed(ancestors_of(session, job_id)[1:]):
        own = Segment.job_id == ancestor.ancestor_id, Segment.attempt == ancestor.attempt
        segments = session.scalars(select(Segment).where(*own)).all()
        if (count := sum(segment.count for segment in segments)) > max(2 * rows, _ALWAYS_MERGED_ROWS):
            break
        merge, rows = Merge(job_id, [ancestor.ancestor_id, *merge.ancestor_ids]), rows + count
    return merge
