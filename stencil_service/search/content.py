"""Neighbours by content: by a node's own features and name, or by a text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.content import Content, ContentRows
from stencil_core.analysis.search import Match, Rows
from stencil_core.errors import quote
from stencil_core.graph.labels import Label
from stencil_core.linalg.rows import normalise_rows
from stencil_core.tuning.analysis import TEXT_MATCHES
from stencil_service.errors import ConflictError
from stencil_service.isolation import isolated
from stencil_service.search.type_index import QueryVectors, TypeIndex
from stencil_service.store.graphs import load_graph
from stencil_service.store.jobs import get_job
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_tables import Transforms


@dataclass(frozen=True)
class ContentIndex:
    """One type's features and names, weighted for search. The API keeps this, and not the graph that it came from."""

    content: Content
    labels: Sequence[Label] | None
    transforms: Transforms


def _build_index(store: Store, job_id: str, node_type: str) -> tuple[ContentIndex, int]:
    """With its size in bytes."""
    with store.database.read() as session:
        graph_id = get_job(session, job_id).graph_id
    nodes = load_graph(store, graph_id).nodes[node_type]
    transforms = load_transforms(store, graph_id)
    content = Content(nodes, has_text=transforms.has_text(node_type))
    return ContentIndex(content, nodes.labels, transforms), content.nbytes


class ContentSearch:
    def __init__(self, index: TypeIndex) -> None:
        self._index = index
        index.session.close()  # no connection is held while the index is built, or is waited for
        self.content_index = index.store.cache.get(
            ("content", index.job_id, index.type),
            lambda: isolated(index.store.settings, _build_index, index.job_id, index.type),
        )

    def of_nodes(self, positions: Rows) -> ContentRows:
        return self.content_index.content.rows.take(positions)

    def of_texts(self, texts: list[str]) -> ContentRows:
        content = self.content_index.content
        kind = self._index.type
        if (encoded := self.content_index.transforms.encode_texts(kind, texts)) is None and not content.name_share:
            raise ConflictError(
                f"The features of {quote(kind)} in job {self._index.job_id} were not made from text, so no text can be "
                "compared with them. Send the graph as tables, with a feature of text; or find names by GET /nodes."
            )
        return content.of_texts(texts, encoded)

    def nearest(
        self, queries: ContentRows, k: int, allowed: NDArray[np.bool_] | None, excluded: Sequence[set[int]]
    ) -> list[list[Match]]:
        content = self.content_index.content
        return [content.nearest(queries.take(np.array([n])), k, allowed, rows) for n, rows in enumerate(excluded)]

    def query_vectors(self, texts: list[str]) -> QueryVectors:
        """A vector for each text: the mean of its best matches', by their scores. Zeros, where nothing matches."""
        index = self._index
        vectors = np.zeros((len(texts), self._index.collection.dimensions), dtype=np.float32)
        for row, matches in enumerate(self.nearest(self.of_texts(texts), TEXT_MATCHES, None, [set()] * len(texts))):
            weights = np.array([max(score, 0) for _, score in matches]) ** 2
            vectors[row] = weights @ index.collection.vectors(index.session, [position for position, _ in matches])
        return QueryVectors(normalise_rows(vectors, shortest=0), [None] * len(texts), [])
