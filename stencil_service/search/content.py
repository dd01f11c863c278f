"""Neighbours by content: by a node's features, tags and name, or by a text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.content import Content
from stencil_core.analysis.search import Match, Rows
from stencil_core.analysis.text_search import TextSearch
from stencil_core.errors import quote
from stencil_core.features.kinds import FeatureMatrix
from stencil_core.graph.labels import Label
from stencil_core.linalg.rows import normalise_rows
from stencil_core.tuning.analysis import TEXT_MATCHES
from stencil_service.errors import ConflictError
from stencil_service.isolation import loaded_apart
from stencil_service.search.type_index import QueryVectors, TypeIndex
from stencil_service.store.graphs import load_graph
from stencil_service.store.jobs import get_job
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_tables import Transforms


@dataclass(frozen=True)
class ContentIndex:
    """One type's features and names, weighted for search. The API keeps this, and not the graph that it came from."""

    search: TextSearch
    labels: Sequence[Label] | None
    transforms: Transforms


def _build_index(store: Store, job_id: str, node_type: str) -> tuple[ContentIndex, int]:
    """With its size in bytes."""
    with store.database.read() as session:
        graph_id = get_job(session, job_id).graph_id
    graph = load_graph(store, graph_id)
    transforms = load_transforms(store, graph_id)
    names = transforms.column_names(node_type)
    content = Content.of(graph, node_type, has_text=transforms.has_text(node_type), names=names)
    search = TextSearch(graph, node_type, names=names, content=content)
    return ContentIndex(search, graph.nodes[node_type].labels, transforms), search.nbytes


class ContentSearch:
    def __init__(self, index: TypeIndex) -> None:
        self._index = index
        index.session.close()  # no connection is held while the index is built, or is waited for
        self.content_index = index.store.cache.get(
            ("content", index.job_id, index.type),
            lambda: loaded_apart(index.store, _build_index, index.job_id, index.type),
        )

    def nearest_to_nodes(
        self, positions: Rows, k: int, allowed: NDArray[np.bool_] | None, excluded: Sequence[set[int]]
    ) -> list[list[Match]]:
        content = self.content_index.search.content
        return [
            content.nearest(content.rows.take(np.array([position])), k, allowed, rows)
            for position, rows in zip(positions.tolist(), excluded, strict=True)
        ]

    def nearest_to_texts(self, texts: list[str], k: int, allowed: NDArray[np.bool_] | None) -> list[list[Match]]:
        search = self.content_index.search
        kind = self._index.type
        encoded = self.content_index.transforms.encode_texts(kind, texts)
        if encoded is None:
            if not search.has_words:
                raise ConflictError(
                    f"The nodes of {quote(kind)} in job {self._index.job_id} have no names, and their features were "
                    "not made from text, so no text can be compared with them. Send the graph as tables, with a name "
                    "or a feature of text; or find ids by GET /nodes."
                )
            return [search.nearest(text, k, allowed) for text in texts]
        features: FeatureMatrix = encoded[0]
        return [search.nearest(text, k, allowed, (features[[row]], encoded[1])) for row, text in enumerate(texts)]

    def query_vectors(self, texts: list[str]) -> QueryVectors:
        """A vector for each text: the mean of its best matches', by their scores. Zeros, where nothing matches."""
        index = self._index
        vectors = np.zeros((len(texts), self._index.collection.dimensions), dtype=np.float32)
        for row, matches in enumerate(self.nearest_to_texts(texts, TEXT_MATCHES, None)):
            weights = np.array([score for _, score in matches]) ** 2
            vectors[row] = weights @ index.collection.vectors(index.session, [position for position, _ in matches])
        return QueryVectors(normalise_rows(vectors, shortest=0), [None] * len(texts), [])
