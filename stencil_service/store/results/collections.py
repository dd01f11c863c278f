"""All that a succeeded job holds of one node type: its own segment, and those that it shares with earlier jobs."""

from collections.abc import Callable, Iterator, Sequence
from collections.abc import Collection as Values
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Text, bindparam, func, select
from sqlalchemy.orm import Session

from stencil_core.analysis.search import Match
from stencil_core.errors import listing, quote
from stencil_core.graph.labels import Label
from stencil_core.linalg import scratch
from stencil_service.errors import NotFoundError
from stencil_service.store.jobs import answering_id, answering_job, get_job, require_results
from stencil_service.store.models import Ancestor, Job, Segment, Status
from stencil_service.store.results.layouts import NO_ROW, SegmentLayout
from stencil_service.store.results.node_search import Rank, search_nodes
from stencil_service.store.results.nodes import NodeRow, ids_at, nodes_by_id, nodes_by_position
from stencil_service.store.results.segments import get_classes
from stencil_service.store.results.vectors.base import Vectors
from stencil_service.store.results.vectors.filtering import nearest_passing
from stencil_service.store.store import Store

Positions = Sequence[int] | NDArray[np.intp]

_NODES_READ_AT_ONCE = 5000
_NUMBERS_READ_AT_ONCE = 2**19
_BYTES_A_NUMBER = 40
_SEGMENT_COLUMNS = "id", "job_id", "attempt", "node_type", "count", "dimensions", "is_patch", "erased"


class Collection:
    """Its `positions` are rows of the job's graph. `layout` turns them into offsets in the segments, and back."""

    def __init__(self, store: Store, session: Session, job_id: str, segments: Sequence[Segment]) -> None:
        self.store = store
        self.job_id = job_id
        self.segments = segments
        self.node_type = segments[0].node_type
        self.dimensions = segments[0].dimensions
        self.layout = SegmentLayout.of(store, session, segments)
        self.count = self.layout.count

    def by_id(self, session: Session, ids: Values[str]) -> dict[str, NodeRow]:
        """Those of the nodes that exist."""
        found: dict[str, NodeRow] = {}
        for number, segment in enumerate(self.segments):
            missing = [node for node in ids if node not in found]
            nodes = nodes_by_id(session, segment, missing, self.store.cache).values()
            rows = self.layout.rows_at(number, [node.position for node in nodes])
            for node, row in zip(nodes, rows.tolist(), strict=True):
                if row != NO_ROW:
                    found[node.id] = node._replace(position=row)
        return found

    def by_position(self, session: Session, positions: Positions) -> dict[int, NodeRow]:
        found = {}
        for segment, places, offsets in self.split(positions):
            by_offset = nodes_by_position(session, segment, set(offsets), self.store.cache)
            for place, offset in zip(places.tolist(), offsets, strict=True):
                row = int(positions[place])
                found[row] = by_offset[offset]._replace(position=row)
        return found

    def search(self, session: Session, text: str, limit: int, offset: int) -> tuple[list[NodeRow], int]:
        """A page of the nodes whose id or name holds the text, best first; and their total."""
        ranked: list[tuple[Rank, int]] = []
        total = 0
        for number, segment in enumerate(self.segments):
            best, count = search_nodes(session, segment, text, offset + limit, self.layout.served(number))
            ranks = [rank for rank, _ in best]
            rows = self.layout.rows_at(number, [in_segment for _, in_segment in best])
            ranked.extend(zip(ranks, rows.tolist(), strict=True))
            total += count
        page = [row for _, row in sorted(ranked)[offset : offset + limit]]
        nodes = self.by_position(session, page)
        return [nodes[row] for row in page], total

    def vectors(self, session: Session, positions: Positions) -> Vectors:
        vectors = np.empty((len(positions), self.dimensions), dtype=np.float32)
        for segment, places, offsets in self.split(positions):
            vectors[places] = self.store.vectors.read(session, segment, offsets)
        return vectors

    def labels(self, session: Session) -> list[Label]:
        """The graph's distinct labels, without those of nodes that were removed or relabelled."""
        return [label for number in range(len(self.segments)) for label in self._labels_in(session, number)]

    def _labels_in(self, session: Session, segment_number: int) -> list[Label]:
        segment = self.segments[segment_number]
        labels = get_classes(session, segment)
        is_served = self.layout.served(segment_number)
        if not labels or is_served is None:
            return labels

        def load() -> tuple[list[int], int]:
            numbers = self.store.vectors.classes_in_use(session, segment, without=np.flatnonzero(~is_served))
            return numbers, _BYTES_A_NUMBER * (1 + len(numbers))

        key = "classes", tuple(one.id for one in self.segments), segment_number
        return [labels[number] for number in self.store.cache.get(key, load)]

    def nearest(
        self,
        session: Session,
        queries: Vectors,
        k: int,
        is_wanted: Callable[[Label], bool] | None = None,
        allowed: NDArray[np.bool_] | None = None,
    ) -> list[list[Match]]:
        """For each query, the `k` closest, best first.

        `is_wanted` keeps only labelled nodes whose label passes it, and `allowed` only the positions that it marks.
        """
        merged: list[list[Match]] = [[] for _ in queries]
        for number, segment in enumerate(self.segments):
            classes: Sequence[int] | None = None
            if is_wanted:
                labels = get_classes(session, segment)
                wanted = [place for place, label in enumerate(labels) if label is not None and is_wanted(label)]
                classes = range(len(labels)) if len(wanted) == len(labels) else wanted
            if not segment.count or (classes is not None and not classes):
                continue
            passes = self.layout.served(number, allowed)
            nearest = nearest_passing(self.store.vectors, session, segment, queries, k, classes, passes)
            for matches, found in zip(merged, nearest, strict=True):
                rows = self.layout.rows_at(number, [offset for offset, _ in found])
                scores = [score for _, score in found]
                matches.extend(map(Match, rows.tolist(), scores))
        return [sorted(matches, key=lambda match: -match.score)[:k] for matches in merged]

    def spans(self) -> Iterator[range]:
        """All positions, in runs that are small enough to hold in memory."""
        size = min(_NODES_READ_AT_ONCE, _NUMBERS_READ_AT_ONCE // self.dimensions)
        return (range(start, min(start + size, self.count)) for start in range(0, self.count, size))

    def stream_ids(self, span: range) -> list[str]:
        """This and the next open a session of their own, so a slow download holds no connection."""
        ids = np.empty(len(span), dtype=object)
        with self.store.database.read() as session:
            for segment, places, offsets in self.split(span):
                ids[places] = ids_at(session, segment, offsets)
        return list(ids)

    def stream_vectors(self, positions: Positions) -> Vectors:
        with self.store.database.read() as session:
            return self.vectors(session, positions)

    def stream_all_vectors(self) -> Vectors:
        vectors = scratch.empty((self.count, self.dimensions), np.float32)
        for span in self.spans():
            vectors[span.start : span.stop] = self.stream_vectors(span)
        return vectors

    def split(self, positions: Positions) -> Iterator[tuple[Segment, NDArray[np.intp], list[int]]]:
        """For each segment that holds some of the nodes: their places in `positions`, and their offsets in it."""
        segment_numbers, offsets = self.layout.locate(np.asarray(positions, dtype=np.intp))
        for number, segment in enumerate(self.segments):
            places = np.flatnonzero(segment_numbers == number)
            if len(places):
                yield segment, places, offsets[places].tolist()


def collections_of(store: Store, session: Session, job: Job) -> dict[str, Collection]:
    """By node type. An unfinished extension has only the segments that it shares, which are its parent's."""
    segments: list[Segment] = []
    if job.extends:
        is_ancestors = (Ancestor.ancestor_id == Segment.job_id) & (Ancestor.attempt == Segment.attempt)
        shared = select(Segment).join(Ancestor, is_ancestors).where(Ancestor.job_id == job.id)
        segments += session.scalars(shared.order_by(Ancestor.depth, Segment.id))
    if job.status == Status.SUCCEEDED:
        own = select(Segment).where(Segment.job_id == job.id, Segment.attempt == job.attempt)
        segments += session.scalars(own.order_by(Segment.id))
    by_type: dict[str, list[Segment]] = {}
    for segment in segments:
        by_type.setdefault(segment.node_type, []).append(segment)
    return {node_type: Collection(store, session, job.id, group) for node_type, group in by_type.items()}


def get_collection(store: Store, session: Session, job_id: str, node_type: str | None) -> Collection:
    job = require_results(get_job(session, job_id))
    collections = collections_of(store, session, job)
    if (collection := collections.get(node_type or job.target_type)) is None:
        raise NotFoundError(
            f"Job {job.id} has no vectors of the type {quote(node_type)}. It has them for: {listing(collections)}. "
            "For another type, train again, with edges that lead to it."
        )
    return collection


def answering_collection(store: Store, session: Session, reference: str | None, node_type: str | None) -> Collection:
    """In one statement, since every query starts here. The longer way is there to say why none answers."""
    query = _BY_DEFAULT if reference is None else _BY_REFERENCE
    if found := session.connection().execute(query, {"reference": reference, "type": node_type}).all():
        segments = [Segment(**dict(zip(_SEGMENT_COLUMNS, row, strict=False))) for row in found]
        return Collection(store, session, found[0].answering, segments)
    return get_collection(store, session, answering_job(session, reference).id, node_type)


def _answering(*, is_named: bool) -> Any:
    node_type = func.coalesce(bindparam("type", type_=Text), Job.target_type).label("node_type")
    is_answering = Job.id == answering_id(is_named=is_named), Job.status == Status.SUCCEEDED
    job = select(Job.id, Job.attempt, node_type).where(*is_answering).cte()
    own = select(job.c.id.label("answering"), job.c.node_type, job.c.id.label("job_id"), job.c.attempt)
    shared = select(job.c.id, job.c.node_type, Ancestor.ancestor_id, Ancestor.attempt).where(
        Ancestor.job_id == job.c.id
    )
    owners = own.union_all(shared).subquery()
    is_owned = (getattr(Segment, column) == owners.c[column] for column in ("job_id", "attempt", "node_type"))
    return (
        select(*(getattr(Segment, column) for column in _SEGMENT_COLUMNS), owners.c.answering)
        .where(*is_owned)
        .order_by(Segment.id)
    )


# Built once, since building one takes longer than running it.
_BY_DEFAULT = _answering(is_named=False)
_BY_REFERENCE = _answering(is_named=True)
