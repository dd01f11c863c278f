"""How far a name's graph has moved from the one that its model was trained on."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from stencil_service.names.lineage import trained_size
from stencil_service.names.log import CHANGES, Kind, Log
from stencil_service.store.jobs import get_job
from stencil_service.store.models import LogEntry


def drift_of(session: Session, name: str, log: Log) -> float | None:
    """The share of the edges, or if that is more of the target nodes, that were added, changed or removed since.

    A node counts as changed if its features are. Unlike growth, it also sees a graph that loses as much as it gains.
    None if a new model is on its way.
    """
    if log.head_job is None or log.is_training:
        return None
    head = get_job(session, log.head_job)
    trained_nodes, trained_edges = trained_size(session, head)
    nodes = edges = 0
    counted = select(LogEntry.counts).where(LogEntry.name == name, LogEntry.number.in_(_changes_since_training(log)))
    for counts in filter(None, session.scalars(counted)):
        edges += sum(counts[verb]["edges"] for verb in ("added", "changed", "removed"))
        by_type = counts["added"]["nodes"], counts["removed"]["nodes"], counts.get("feature_changes", {})
        nodes += sum(part.get(head.target_type, 0) for part in by_type)
    return max(nodes / trained_nodes, edges / trained_edges)


def _changes_since_training(log: Log) -> list[int]:
    numbers = []
    number = log.head
    while number is not None and log.entries[number].kind in (*CHANGES, Kind.CATCH_UP):
        numbers.append(number)
        number = log.entries[number].parent
    return numbers
