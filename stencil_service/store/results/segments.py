"""Writes the nodes and vectors of an attempt."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from stencil_core.analysis.search import Rows
from stencil_core.graph.columns import Coded
from stencil_core.graph.labels import Label
from stencil_core.graph.nodes import Nodes
from stencil_service.scheduler.cleanup import drop_segment
from stencil_service.scheduler.leases import Lease, held, renew
from stencil_service.store.models import Job, NodeBlock, Segment
from stencil_service.store.results.layouts import Patch
from stencil_service.store.results.nodes import table_batches
from stencil_service.store.results.vectors.base import NO_CLASS, Vectors
from stencil_service.store.store import Store


def write_segment(
    store: Store, lease: Lease[Job], node_type: str, nodes: Nodes, vectors: Vectors, patch: Patch | None = None
) -> Segment:
    """Load a segment under the attempt's number. Nothing serves it until the attempt succeeds. Safe to repeat."""
    unfilled = write_nodes(store, lease, node_type, nodes, vectors.shape[1], patch)
    store.vectors.fill(unfilled.segment, vectors, unfilled.class_numbers)
    return unfilled.segment


class UnfilledSegment(NamedTuple):
    segment: Segment
    class_numbers: NDArray[np.int32]


def write_nodes(
    store: Store, lease: Lease[Job], node_type: str, nodes: Nodes, dimensions: int, patch: Patch | None = None
) -> UnfilledSegment:
    """All of `write_segment` that needs no vectors."""
    with store.database.read() as session:
        same = select(Segment).filter_by(job_id=lease.task_id, attempt=lease.attempt, node_type=node_type)
        cut_short = session.scalars(same).all()  # by an outage, earlier in this attempt
    for earlier in cut_short:
        renew(store, lease)  # which refuses, if that segment has been published
        drop_segment(store, earlier)
    classes, class_numbers = _number_classes(nodes)
    segment = Segment(
        job_id=lease.task_id,
        attempt=lease.attempt,
        node_type=node_type,
        count=len(nodes),
        dimensions=dimensions,
        classes=classes,
        **(patch.columns() if patch else {}),
    )
    with store.database.write() as session:
        held(session, lease)
        session.add(segment)
        session.flush()
        store.vectors.create(session, segment)
    for columns in table_batches(segment, nodes):  # one long SQLite write would hold up submissions and lease renewals
        with store.database.write() as session:
            held(session, lease)
            store.database.insert_columns(session, NodeBlock.__tablename__, columns)
    return UnfilledSegment(segment, class_numbers)


def get_classes(session: Session, segment: Segment) -> list[Label]:
    return session.scalar(select(Segment.classes).where(Segment.id == segment.id)) or []


def erase_classes(store: Store, segment: Segment, rows: Rows) -> None:
    """Blank the labels that only these rows have."""
    with store.database.read() as session:
        labels = get_classes(session, segment)
        in_use = set(store.vectors.classes_in_use(session, segment, without=rows)) if labels else set()
    if len(in_use) < len(labels):
        kept = [label if number in in_use else None for number, label in enumerate(labels)]
        with store.database.write() as session:
            session.execute(update(Segment).where(Segment.id == segment.id).values(classes=kept))


def _number_classes(nodes: Nodes) -> tuple[list[Any], NDArray[np.int32]]:
    """The distinct labels, sorted; and each node's place among them, by which the vector store filters."""
    if not nodes.labels:
        return [], np.full(len(nodes), NO_CLASS, dtype=np.int32)

    def hashable(label: Label) -> Any:
        return tuple(sorted(label)) if isinstance(label, list) else label

    labels = Coded.of(nodes.labels)
    classes = sorted({hashable(label) for label in labels.used if label is not None})
    number_of = {label: number for number, label in enumerate(classes)}
    numbers_of_distinct = [number_of.get(hashable(label), NO_CLASS) for label in labels.distinct]
    return classes, labels.spread(numbers_of_distinct, np.int32)
