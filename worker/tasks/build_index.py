"""One attempt at a segment's index."""

from sqlalchemy import select

from stencil_core.errors import quote
from stencil_service.scheduler import leases
from stencil_service.scheduler.leases import Lease
from stencil_service.store.models import IndexBuild, Job, Segment
from stencil_service.store.results.vectors.base import IndexReport
from stencil_service.store.store import Store
from worker.runner.outages import through_outages


def run(store: Store, lease: Lease[IndexBuild]) -> None:
    with store.database.write() as session:
        segment = session.get_one(Segment, leases.held(session, lease).segment_id)
    report = through_outages(store, lambda: store.vectors.index(segment))
    through_outages(store, lambda: _report(store, lease, segment, report))


def _report(store: Store, lease: Lease[IndexBuild], segment: Segment, report: IndexReport) -> None:
    with leases.succeeding(store, lease) as session:
        if (job := session.scalar(select(Job).where(Job.id == segment.job_id).with_for_update())) is None:
            return  # only extensions of it are left
        recalls = (job.metrics.get("index_recall") or {}) | {segment.node_type: report.recall}
        job.metrics = job.metrics | {"index_recall": recalls}
        warning = (
            f"An index of the {quote(segment.node_type)} vectors found too few of the nearest, so they are searched "
            "exactly, which is slower. That happens where many nodes have nearly the same vector."
        )
        if not report.is_served and warning not in job.warnings:
            job.warnings = [*job.warnings, warning]
