"""Blanks the rows that no job serves, in the results that deleted jobs have left to later ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from stencil_core.analysis.search import Rows
from stencil_service.errors import ConflictError, NotFoundError
from stencil_service.scheduler import leases
from stencil_service.scheduler.cleanup import schedule_cleanup, wait_until_unpaused
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import MODEL_FILE, attempt_key
from stencil_service.store.models import Ancestor, Compaction, IndexBuild, Job, Segment
from stencil_service.store.results.collections import collections_of
from stencil_service.store.results.layouts import unpacked
from stencil_service.store.results.nodes import erase_nodes
from stencil_service.store.results.parts import erase_parts
from stencil_service.store.results.segments import erase_classes
from stencil_service.store.store import Store
from worker.tasks.compact.statistics import erase_statistics
from worker.tasks.shared.model_files import load_model

_ROWS_A_TRANSACTION = 2000
_NO_ROWS = np.empty(0, dtype=np.intp)


@dataclass
class _Uses:
    """What the jobs that share a segment need of it."""

    is_served: NDArray[np.bool_]
    is_target: bool
    retired: list[Rows] = field(default_factory=list)
    """Each job's retired rows of the model, if the segment is the trained target's."""

    @property
    def unserved(self) -> Rows:
        return np.flatnonzero(~self.is_served)

    @property
    def unfitted(self) -> Rows:
        return reduce(np.intersect1d, self.retired) if self.retired else _NO_ROWS


def erase_results(store: Store, lease: Lease[Compaction]) -> None:
    with store.database.snapshot() as session:
        due = [pair for trained_id in _trainings_with_removals(session) for pair in _due(store, session, trained_id)]
    # First, since a segment that has been erased is not due again.
    for job_id in {segment.job_id for segment, _ in due}:
        with _while_shared(store, job_id):
            erase_statistics(store, lease, job_id)
    for segment, uses in due:
        wait_until_unpaused(store)  # a backup may hold a job that has been deleted since
        with _while_shared(store, segment.job_id):
            _erase(store, lease, segment, uses)


@contextmanager
def _while_shared(store: Store, job_id: str) -> Iterator[None]:
    """It is no fault if a job's results vanish in the block because the last job that shared them was deleted."""
    try:
        yield
    except (NotFoundError, ConflictError):
        with store.database.read() as session:
            if session.scalar(select(Ancestor.job_id).where(Ancestor.ancestor_id == job_id).limit(1)):
                raise


def _trainings_with_removals(session: Session) -> list[str]:
    removing = select(Segment.job_id).where(Segment.dropped.is_not(None))
    affected = removing.union(select(Ancestor.job_id).where(Ancestor.ancestor_id.in_(removing)))
    return list(
        session.scalars(
            select(Ancestor.ancestor_id).where(Ancestor.depth == 0, Ancestor.job_id.in_(affected)).distinct()
        )
    )


def _due(store: Store, session: Session, trained_id: str) -> Iterator[tuple[Segment, _Uses]]:
    """The segments of one training's deleted jobs that hold rows which no job needs, and which are not yet blank."""
    heirs = select(Ancestor.job_id).where(Ancestor.ancestor_id == trained_id)
    jobs = session.scalars(select(Job).where(Job.id.in_(heirs) | (Job.id == trained_id))).all()
    living_ids = {job.id for job in jobs}
    uses_by_segment: dict[Segment, _Uses] = {}
    for job in jobs:
        for node_type, collection in collections_of(store, session, job).items():
            for number, segment in enumerate(collection.segments):
                if segment.job_id in living_ids:
                    continue
                unused = _Uses(is_served=np.zeros(segment.count, dtype=bool), is_target=node_type == job.target_type)
                uses = uses_by_segment.setdefault(segment, unused)
                is_served = collection.layout.served(number)
                if is_served is None:
                    uses.is_served[:] = True
                else:
                    uses.is_served |= is_served
                if uses.is_target and segment.job_id == trained_id:
                    uses.retired.append(unpacked(job.retired))
    for segment, uses in uses_by_segment.items():
        if len(uses.unserved) + len(uses.unfitted) > segment.erased:
            yield segment, uses


def _erase(store: Store, lease: Lease[Compaction], segment: Segment, uses: _Uses) -> None:
    rows = uses.unserved
    for start in range(0, len(rows), _ROWS_A_TRANSACTION):
        with store.database.write() as session:
            leases.held(session, lease)
            erase_nodes(session, segment, rows[start : start + _ROWS_A_TRANSACTION].tolist())
    with store.database.write() as session:  # which stops a build that has read the vectors
        session.execute(delete(IndexBuild).where(IndexBuild.segment_id == segment.id))
    store.vectors.erase(segment, rows)
    erase_classes(store, segment, rows)
    if uses.is_target:
        erase_parts(store, lease, segment, rows)
    if uses.retired:
        key = attempt_key("job", segment.job_id, segment.attempt, MODEL_FILE)
        model = load_model(store, key)
        model.network.erase(uses.unfitted)
        model.warnings = []  # which may quote a node
        with store.artifacts.replacing(key, lease.key(MODEL_FILE)) as file:
            model.save(file)
    with store.database.write() as session:
        leases.held(session, lease)
        session.execute(delete(IndexBuild).where(IndexBuild.segment_id == segment.id))
        session.execute(update(Segment).where(Segment.id == segment.id).values(erased=len(rows) + len(uses.unfitted)))
        schedule_cleanup(store, session, "job", segment.job_id)  # in case its files were cleared away meanwhile
