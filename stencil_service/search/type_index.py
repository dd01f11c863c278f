"""The nodes and vectors of one job and node type, as questions name them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from stencil_core.analysis.label_sets import LabelSet
from stencil_core.errors import quote
from stencil_core.graph.attributes import Attributes, values_at
from stencil_core.graph.labels import Label
from stencil_service.errors import ConflictError, InvalidError, NotFoundError
from stencil_service.graphs.loaded import attributes_of
from stencil_service.store.label_sets import get_label_set, load_classes
from stencil_service.store.results.collections import Collection, answering_collection, get_collection
from stencil_service.store.results.nodes import NodeRow
from stencil_service.store.results.vectors.base import Vectors
from stencil_service.store.store import Store


class LabelledNode(NamedTuple):
    type: str
    id: str
    name: str | None
    label: Label
    attributes: dict[str, Any] | None = None


@dataclass(frozen=True)
class QueryVectors:
    """Unit vectors to ask about, each with its node unless it was sent raw."""

    vectors: Vectors
    nodes: list[NodeRow | None]
    missing: list[str]

    @property
    def positions(self) -> NDArray[np.intp]:
        return np.array([node.position if node else -1 for node in self.nodes], dtype=np.intp)


@contextmanager
def open_index(store: Store, job: str | None, node_type: str | None) -> Iterator["TypeIndex"]:
    """`job` is an id or a name, or None for the default."""
    with store.database.ask() as session:
        yield TypeIndex(session, answering_collection(store, session, job, node_type))


@contextmanager
def open_job(store: Store, job_id: str, node_type: str | None) -> Iterator["TypeIndex"]:
    with store.database.ask() as session:
        yield TypeIndex(session, get_collection(store, session, job_id, node_type))


class TypeIndex:
    def __init__(self, session: Session, collection: Collection) -> None:
        self.session = session
        self.collection = collection
        self.store = collection.store
        self.job_id = collection.job_id
        self.type = collection.node_type

    def of_type(self, node_type: str | None) -> "TypeIndex":
        """In the same job, even if its name has moved on meanwhile."""
        if node_type in (None, self.type):
            return self
        return TypeIndex(self.session, answering_collection(self.store, self.session, self.job_id, node_type))

    def node(self, node_id: str) -> QueryVectors:
        queries = self.nodes([node_id])
        if queries.missing:
            raise NotFoundError(
                f"Job {self.job_id} has no {quote(self.type)} with the id {quote(node_id)}. "
                "GET /nodes?q= finds nodes by part of an id or name."
            )
        return queries

    def nodes(self, ids: list[str]) -> QueryVectors:
        found = self.collection.by_id(self.session, ids)
        rows = [found[node] for node in ids if node in found]
        vectors = self.collection.vectors(self.session, [row.position for row in rows])
        return QueryVectors(vectors, list(rows), [node for node in ids if node not in found])

    def raw(self, given: list[list[float]]) -> QueryVectors:
        count = len(given)
        width = self.collection.dimensions
        for number, vector in enumerate(given):
            if len(vector) != width:
                raise InvalidError(
                    f"vectors[{number}] has {len(vector)} dimensions, but job {self.job_id} has {width}. "
                    "Send vectors of that width."
                )
            if not any(vector):
                raise InvalidError(f"vectors[{number}] is all zeros, so it has no cosine. Send a direction.")
        vectors = np.array(given).reshape(count, width)
        vectors /= np.abs(vectors).max(axis=1, keepdims=True)  # so that the norm neither overflows nor vanishes
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return QueryVectors(vectors.astype(np.float32), [None] * count, [])

    def search(
        self, text: str, limit: int, offset: int, set_name: str | None, *, attributes: bool
    ) -> tuple[list[LabelledNode], int]:
        """A page of the nodes whose id or name holds the text, and their total."""
        rows, total = self.collection.search(self.session, text, limit, offset)
        label_set = self.label_set(set_name) if set_name else None
        return self.described(rows, label_set, attributes=attributes), total

    def at(self, positions: list[int]) -> dict[int, LabelledNode]:
        rows = self.collection.by_position(self.session, positions)
        return dict(zip(rows, self.described(list(rows.values())), strict=True))

    @cached_property
    def attributes(self) -> Attributes:
        return attributes_of(self.store, self.session, self.job_id, self.type)

    def described(
        self, rows: Sequence[NodeRow], label_set: LabelSet | None = None, *, attributes: bool = True
    ) -> list[LabelledNode]:
        """As `labelled`, with the attributes where the type has any."""
        nodes = [self.labelled(row, label_set) for row in rows]
        if not (attributes and rows and self.attributes):
            return nodes
        values = values_at(self.attributes, np.array([row.position for row in rows], dtype=np.intp))
        return [node._replace(attributes=own) for node, own in zip(nodes, values, strict=True)]

    def labelled(self, node: NodeRow, label_set: LabelSet | None = None) -> LabelledNode:
        """With its label in the set, or else in the graph."""
        label = label_set.known(np.array([node.position]))[0] if label_set else node.label
        return LabelledNode(self.type, node.id, node.name, label)

    def label_set(self, name: str) -> LabelSet:
        return load_classes(self.store, self.session, get_label_set(self.session, self.collection, name))

    def graph_labels(self) -> list[Label]:
        """Each once."""
        if not (labels := self.collection.labels(self.session)):
            raise ConflictError(
                f"Job {self.job_id} has no labels on {quote(self.type)}. "
                "Give some by `stencil labels` or PUT /jobs/{id}/labels/{name}, or submit the graph with labels. "
                "Labels that are numbers are asked by /regress."
            )
        return labels
