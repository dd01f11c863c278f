"""Neighbours by content: by a node's own features and name, or by a text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.content import ContentRows
from stencil_core.analysis.search import Match, Rows
from stencil_core.errors import quote
from stencil_core.linalg.rows import normalise_rows
from stencil_core.tuning.analysis import TEXT_MATCHES
from stencil_service.errors import ConflictError
from stencil_service.search.content_indexes import content_index_of
from stencil_service.search.type_index import QueryVectors, TypeIndex


class ContentSearch:
    def __init__(self, index: TypeIndex) -> None:
        self._index = index
        self.content_index = content_index_of(index.store, index.session, index.job_id, index.type)

    def of_nodes(self, positions: Rows) -> ContentRows:
        return self.content_index.content.rows.take(positions)

    def of_texts(self, texts: list[str]) -> ContentRows:
        content, kind = self.content_index.content, self._index.type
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
        index, vectors = self._index, np.zeros((len(texts), self._index.collection.dimensions), dtype=np.float32)
        for row, matches in enumerate(self.nearest(self.of_texts(texts), TEXT_MATCHES, None, [set()] * len(texts))):
            weights = np.array([max(score, 0) for _, score in matches]) ** 2
            vectors[row] = weights @ index.collection.vectors(index.session, [position for position, _ in matches])
        return QueryVectors(normalise_rows(vectors, shortest=0), [None] * len(texts), [])
