"""A name's log, as users read it."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from stencil_core import Graph
from stencil_core.errors import quote
from stencil_core.graph.updating import Change
from stencil_service.errors import NotFoundError
from stencil_service.names.log import PENDING, Kind, Log, State
from stencil_service.names.stored_log import read_log
from stencil_service.store.models import Job, LogEntry, Status, StoredName

EntryStatus: TypeAlias = Literal["waiting", "running", "applied", "passed_over", "failed", "cancelled"]
Counts: TypeAlias = dict[str, dict[str, Any]]
"""Under `added`, `changed` and `removed`: the `nodes` by type, the `edges` and the `labels`."""

_STATUS_OF_JOB: dict[str, EntryStatus] = {
    Status.QUEUED: "waiting",
    Status.RUNNING: "running",
    Status.SUCCEEDED: "waiting",  # a new model, for its catch-up
    Status.FAILED: "failed",
    Status.CANCELLED: "cancelled",
}
_STATUS_OF_ENTRY: dict[str, EntryStatus] = {
    State.APPLIED: "applied",
    State.SUPERSEDED: "passed_over",
    State.FAILED: "failed",
    State.CANCELLED: "cancelled",
}


@dataclass(frozen=True)
class History:
    log: Log
    entries: list[tuple[LogEntry, EntryStatus]]
    """A page of them, newest first."""
    total: int


def read_history(session: Session, name: str, limit: int, offset: int) -> History:
    if session.get(StoredName, name) is None:
        raise NotFoundError(f"There is no name {quote(name)}. GET /jobs shows each job's name.")
    log = read_log(session, name)
    rolled_back = log.rolled_back()
    in_line = log.line(log.head)

    def status_of(entry: LogEntry, job_status: str) -> EntryStatus:
        if entry.number in in_line:
            return "applied"
        if entry.state in PENDING:
            return _STATUS_OF_JOB[job_status]
        if entry.number in rolled_back:
            return "passed_over"
        return _STATUS_OF_ENTRY[entry.state]

    newest_first = (
        select(LogEntry, Job.status)
        .outerjoin(Job, Job.id == LogEntry.job_id)
        .where(LogEntry.name == name)
        .order_by(LogEntry.number.desc())
    )
    page = session.execute(newest_first.limit(limit).offset(offset))
    total = session.execute(select(func.count()).where(LogEntry.name == name)).scalar_one()
    return History(log, [(entry, status_of(entry, job_status)) for entry, job_status in page], total)


def catch_ups_of(session: Session, jobs: list[Job]) -> dict[str, str]:
    """By the id of a training, that of its latest catch-up."""
    trained_ids = [job.id for job in jobs if job.name and not job.extends and job.status == Status.SUCCEEDED]
    if not trained_ids:
        return {}
    catch_ups = (
        select(Job.extends, Job.id)
        .join(LogEntry, (LogEntry.job_id == Job.id) & (LogEntry.kind == Kind.CATCH_UP))
        .where(Job.extends.in_(trained_ids))
    )
    return {trained_id: job_id for trained_id, job_id in session.execute(catch_ups.order_by(Job.number)) if trained_id}


def counts_of_graph(graph: Graph) -> Counts:
    nodes = {node_type: len(group) for node_type, group in graph.nodes.items()}
    return {"added": {"nodes": nodes, "edges": graph.edge_count}}


def counts_of_change(earlier: Graph, change: Change) -> Counts:
    """A node counts as changed if its own data is, or its edges are."""
    added, changed, removed = {}, {}, {}
    for node_type, kept in change.kept.items():
        added[node_type] = len(change.new(node_type))
        changed[node_type] = len(change.changed(node_type))
        removed[node_type] = len(earlier.nodes[node_type]) - len(kept)
    return {
        "added": {"nodes": _without_zeros(added), "edges": change.edges.added},
        "changed": {"nodes": _without_zeros(changed), "edges": change.edges.changed},
        "removed": {"nodes": _without_zeros(removed), "edges": change.edges.removed},
        # For the drift, and not shown.
        "feature_changes": {node_type: len(rows) for node_type, rows in change.features_changed.items()},
    }


def counts_of_labels(earlier: dict[str, Any], labels: dict[str, Any]) -> Counts:
    changed = [node for node, label in labels.items() if earlier.get(node, label) != label]
    return {
        "added": {"labels": len(labels.keys() - earlier.keys())},
        "changed": {"labels": len(changed)},
        "removed": {"labels": len(earlier.keys() - labels.keys())},
    }


def _without_zeros(counts: dict[str, int]) -> dict[str, int]:
    return {node_type: count for node_type, count in counts.items() if count}
