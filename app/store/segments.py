"""Writes the nodes and vectors of an attempt, and reads those of a succeeded job."""

import unicodedata
import zlib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from sqlalchemy import ColumnElement, case, func, insert, select
from sqlalchemy.orm import Session

from app.errors import NotFoundError
from app.store.cleanup import drop_segment
from app.store.leases import Lease, held_job, renew
from app.store.models import Job, Node, Segment
from app.store.store import Store
from app.store.vectors.base import NO_CLASS, Vectors, deleted
from stencil_core.errors import listing, quote
from stencil_core.graph.nodes import Nodes

T = TypeVar("T")

_NODES_AT_ONCE = 5000
_NUMBERS_AT_ONCE = 2**19
_EDGE = "\x1f"


class NodeRow(NamedTuple):
    position: int
    id: str
    name: str | None
    label: str | None


_NODE_ROWS = select(Node.position, Node.id, Node.name, Node.label)


def write_segment(store: Store, lease: Lease, node_type: str, nodes: Nodes, vectors: Vectors) -> None:
    """Load a segment under the attempt's number. Nothing serves it until the attempt succeeds. Safe to repeat."""
    with store.database.read() as session:
        same = Segment.job_id == lease.job_id, Segment.attempt == lease.attempt, Segment.node_type == node_type
        cut_short = session.scalars(select(Segment).where(*same)).all()
    for earlier in cut_short:
        renew(store, lease)  # which refuses, if that segment has been published
        drop_segment(store, earlier)
    blank: list[str | None] = [None] * len(nodes)
    names, labels = nodes.names or blank, nodes.labels or blank
    classes = sorted({label for label in labels if label is not None})
    segment = Segment(
        job_id=lease.job_id,
        attempt=lease.attempt,
        node_type=node_type,
        count=len(nodes),
        dimensions=vectors.shape[1],
        classes=classes,
    )
    with store.database.write() as session:
        held_job(session, lease)
        session.add(segment)
        session.flush()
        store.vectors.create(session, segment)
    # Short transactions: one long SQLite write would hold up submissions and lease renewals.
    for start in range(0, len(nodes), _NODES_AT_ONCE):
        rows = [
            {
                "segment_id": segment.id,
                "position": position,
                "id": node,
                "id_hash": _hash(node),
                "name": names[position],
                "label": labels[position],
                "search_text": _fold(_EDGE.join(["", node, names[position] or "", ""])),
            }
            for position, node in enumerate(nodes.ids[start : start + _NODES_AT_ONCE], start)
        ]
        with store.database.write() as session:
            held_job(session, lease)
            # RETURNING makes it one statement. Postgres could not time out a writer that pauses in an executemany.
            session.connection().execute(insert(Node).returning(Node.position), rows)
    numbers = {None: NO_CLASS} | {label: number for number, label in enumerate(classes)}
    store.vectors.fill(segment, vectors, np.array([numbers[label] for label in labels], dtype=np.int32))


def get_segment(session: Session, job: Job, node_type: str | None) -> Segment:
    published = select(Segment).where(Segment.job_id == job.id, Segment.attempt == job.attempt)
    segments = {segment.node_type: segment for segment in session.scalars(published)}
    if (segment := segments.get(node_type or job.target_type)) is None:
        raise NotFoundError(
            f"Job {job.id} has no vectors of the type {quote(node_type)}. It has them for: {listing(segments)}. "
            "For another type, train with metapaths that start and end there."
        )
    return segment


def get_classes(session: Session, segment: Segment) -> list[str]:
    return session.scalar(select(Segment.classes).where(Segment.id == segment.id)) or []


def nodes_by_id(session: Session, segment: Segment, ids: Collection[str]) -> dict[str, NodeRow]:
    """Those of the nodes that exist."""
    found: dict[str, NodeRow] = {}
    for batch in _batches(list(ids)):
        candidates = _rows(session, segment, Node.id_hash.in_(map(_hash, batch)))
        found |= {row.id: row for row in candidates}
    return {node: found[node] for node in ids if node in found}


def nodes_by_position(session: Session, segment: Segment, positions: Collection[int]) -> dict[int, NodeRow]:
    batches = _batches(list(set(positions)))
    found = {row.position: row for batch in batches for row in _rows(session, segment, Node.position.in_(batch))}
    if len(found) < len(set(positions)):
        raise deleted(segment)
    return found


def search_nodes(session: Session, segment: Segment, text: str, limit: int, offset: int) -> tuple[list[NodeRow], int]:
    """Nodes whose id or name holds the text: whole matches first, then those that start with it."""

    def holds(part: str) -> ColumnElement[bool]:
        return Node.search_text.contains(_fold(part), autoescape=True)

    matching = Node.segment_id == segment.id, holds(text)
    rank = case((holds(_EDGE + text + _EDGE), 0), (holds(_EDGE + text), 1), else_=2)
    page = session.execute(_NODE_ROWS.where(*matching).order_by(rank, Node.position).limit(limit).offset(offset))
    nodes = [NodeRow(*row) for row in page]
    return nodes, session.execute(select(func.count()).where(*matching)).scalar_one()


def spans(segment: Segment) -> Iterator[range]:
    """All positions, in runs that are small enough to hold in memory."""
    size = min(_NODES_AT_ONCE, _NUMBERS_AT_ONCE // segment.dimensions)
    return (range(start, min(start + size, segment.count)) for start in range(0, segment.count, size))


def ids_in(store: Store, segment: Segment, span: range) -> list[str]:
    within = Node.segment_id == segment.id, Node.position.between(span[0], span[-1])
    with store.database.read() as session:
        ids = list(session.scalars(select(Node.id).where(*within).order_by(Node.position)))
    if len(ids) < len(span):
        raise deleted(segment)
    return ids


def _rows(session: Session, segment: Segment, condition: ColumnElement[bool]) -> list[NodeRow]:
    return [NodeRow(*row) for row in session.execute(_NODE_ROWS.where(Node.segment_id == segment.id, condition))]


def _batches(values: list[T]) -> Iterator[Sequence[T]]:
    return (values[start : start + _NODES_AT_ONCE] for start in range(0, len(values), _NODES_AT_ONCE))


def _hash(node: str) -> int:
    return zlib.crc32(node.encode())


def _fold(text: str) -> str:
    # Done here, since SQLite folds the case of ASCII alone.
    return unicodedata.normalize("NFKC", text).casefold()
