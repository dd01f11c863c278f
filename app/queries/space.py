"""Answers questions from the vectors of one job and node type."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from app.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from app.limits import require_within
from app.queries.schemas import (
    Classification,
    Embedding,
    Neighbor,
    NeighborOptions,
    Neighbors,
    NodeAnswer,
    NodeList,
    NodeSearch,
    NodesOrVectors,
    Scope,
)
from app.store import segments
from app.store.models import Segment
from app.store.nodes import NodeRow, nodes_by_id, nodes_by_position, search_nodes
from app.store.store import Store
from app.store.vectors.base import Classes, Match, Vectors
from stencil_core.analysis.voting import VOTERS, vote, winners
from stencil_core.errors import choices, quote
from stencil_core.graph.labels import Label, classes_in

_MOST_CLASSES_LISTED = 100


@dataclass(frozen=True)
class Points:
    """Unit vectors to ask about, each with its node unless it was sent raw."""

    vectors: Vectors
    nodes: list[NodeRow | None]
    missing: list[str]


@contextmanager
def open_space(store: Store, scope: Scope) -> Iterator["Space"]:
    with store.database.read() as session:
        yield Space(store, session, segments.answering_segment(session, scope.job, scope.type))


class Space:
    def __init__(self, store: Store, session: Session, segment: Segment) -> None:
        self._store, self._session, self._segment = store, session, segment
        self.job_id = segment.job_id

    def node(self, node_id: str) -> Points:
        points = self.nodes([node_id])
        if points.missing:
            raise NotFoundError(
                f"Job {self.job_id} has no {quote(self._segment.node_type)} with the id {quote(node_id)}. "
                "GET /nodes?q= finds nodes by part of an id or name."
            )
        return points

    def nodes(self, ids: list[str]) -> Points:
        require_within(self._store.settings, "max_request_nodes", len(ids), "The number of nodes", TooLargeError)
        found = nodes_by_id(self._session, self._segment, ids)
        rows = [found[node] for node in ids if node in found]
        vectors = self._store.vectors.read(self._session, self._segment, [row.position for row in rows])
        return Points(vectors, list(rows), [node for node in ids if node not in found])

    def nodes_or_vectors(self, request: NodesOrVectors) -> Points:
        if request.vectors is None:
            return self.nodes(request.nodes or [])
        count, width = len(request.vectors), self._segment.dimensions
        require_within(self._store.settings, "max_request_nodes", count, "The number of vectors", TooLargeError)
        for index, vector in enumerate(request.vectors):
            if len(vector) != width:
                raise InvalidError(
                    f"vectors[{index}] has {len(vector)} dimensions, but job {self.job_id} has {width}. "
                    "Send vectors of that width."
                )
            if not any(vector):
                raise InvalidError(f"vectors[{index}] is all zeros, so it has no cosine. Send a direction.")
        vectors = np.array(request.vectors).reshape(count, width)
        vectors /= np.abs(vectors).max(axis=1, keepdims=True)  # so that the norm neither overflows nor vanishes
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return Points(vectors.astype(np.float32), [None] * count, [])

    def embeddings(self, points: Points) -> list[Embedding]:
        pairs = zip(points.nodes, points.vectors.tolist(), strict=True)
        return [Embedding(**self._subject(node), vector=vector) for node, vector in pairs]

    def neighbors(self, points: Points, options: NeighborOptions) -> list[Neighbors]:
        require_within(self._store.settings, "max_k", options.k, "k", InvalidError)
        total = len(points.nodes) * min(options.k, self._segment.count)
        require_within(self._store.settings, "max_request_neighbors", total, "Nodes times k", TooLargeError)
        matches = self._nearest_others(points, options.k, self._class_of(options.label))
        rows = nodes_by_position(self._session, self._segment, {m.position for row in matches for m in row})

        def neighbor(match: Match) -> Neighbor:
            return Neighbor(**self._describe(rows[match.position]), score=max(-1.0, min(match.score, 1.0)))

        pairs = zip(points.nodes, matches, strict=True)
        return [Neighbors(**self._subject(node), neighbors=list(map(neighbor, row))) for node, row in pairs]

    def classify(self, points: Points) -> list[Classification]:
        classes = self._classes()
        names, has_lists = _names_in(classes), isinstance(classes[0], list)
        unvoted = names if len(names) <= _MOST_CLASSES_LISTED else []
        answers = []
        for node, voters in zip(points.nodes, self._nearest_others(points, VOTERS, range(len(classes))), strict=True):
            if not voters:
                raise ConflictError(
                    f"{quote(node and node.id)} is the only labelled node of job {self.job_id}, and its own label "
                    "never decides its class. Label more nodes."
                )
            shares = vote([classes[voter.class_number] for voter in voters], [voter.score for voter in voters])
            answers.append(
                Classification(
                    **self._subject(node),
                    label=next(iter(shares)),
                    probabilities=shares | {label: 0.0 for label in unvoted if label not in shares},
                    labels=winners(shares) if has_lists else None,
                    known_label=node.label if node else None,
                    known_labels=node.labels if node else None,
                )
            )
        return answers

    def search(self, query: NodeSearch) -> NodeList:
        rows, total = search_nodes(self._session, self._segment, query.q, query.limit, query.offset)
        return NodeList(job=self.job_id, nodes=[NodeAnswer(**self._describe(row)) for row in rows], total=total)

    def _nearest_others(self, points: Points, k: int, classes: Classes) -> list[list[Match]]:
        matches = self._store.vectors.nearest(self._session, self._segment, points.vectors, k + 1, classes)
        return [
            [match for match in row if node is None or match.position != node.position][:k]
            for node, row in zip(points.nodes, matches, strict=True)
        ]

    def _classes(self) -> list[Label]:
        classes = segments.get_classes(self._session, self._segment)
        if not classes:
            raise ConflictError(
                f"Job {self.job_id} has no labels on {quote(self._segment.node_type)}. "
                "Submit the graph with labels for some of those nodes."
            )
        return classes

    def _class_of(self, label: str | None) -> Classes:
        if label is None:
            return None
        classes = self._classes()
        if numbers := [number for number, known in enumerate(classes) if label in classes_in(known)]:
            return numbers
        mend = choices(label, _names_in(classes)[:1000])
        raise NotFoundError(f"Job {self.job_id} has no label {quote(label)}. {mend}")

    def _subject(self, node: NodeRow | None) -> dict[str, Any]:
        return {
            "job": self.job_id,
            "type": self._segment.node_type,
            "node": node and node.id,
            "name": node and node.name,
        }

    def _describe(self, node: NodeRow) -> dict[str, Any]:
        labels = {"label": node.label, "labels": node.labels}
        return {"node": node.id, "type": self._segment.node_type, "name": node.name, **labels}


def _names_in(classes: list[Label]) -> list[str]:
    return sorted({name for label in classes for name in classes_in(label)})
