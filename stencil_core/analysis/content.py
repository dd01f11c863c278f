"""How alike nodes are in what describes them: their features, their tags and their names."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.analysis.content_weights import ContentWeights
from stencil_core.analysis.fields import Field, linked_tags, tag_matrix, text_attributes
from stencil_core.analysis.search import Match, Rows, top_k
from stencil_core.features.grams import GramWeights
from stencil_core.features.kinds import FeatureMatrix
from stencil_core.features.phrases import is_placeholder
from stencil_core.graph.graph import Graph
from stencil_core.graph.nodes import Nodes
from stencil_core.linalg.sparse import Sparse, column_lengths, compact
from stencil_core.tuning.analysis import LEAST_NAME_SHARE, NAME_SHARE
from stencil_core.tuning.features import NUMBERS_LIKE_A_TEXT

EncodedTexts: TypeAlias = tuple[FeatureMatrix, NDArray[np.bool_]]
"""Texts as features, and which columns those are for."""

_BYTES_AN_ENTRY = 16
"""A value and an index, held both by row and by column."""
_BYTES_A_NAME = 80


class ContentRows(NamedTuple):
    """`[words ‖ numbers]` has rows of length up to 1, and so has `grams`. The words end with the tags."""

    words: Sparse
    numbers: NDArray[np.float32]
    grams: Sparse

    def take(self, rows: Rows) -> "ContentRows":
        return ContentRows(self.words[rows], self.numbers[rows], self.grams[rows])


class Content:
    """Exact search among the nodes of one type, by their features, their tags and their names.

    The likeness of two nodes is `(1 − s) · features + s · cos(names)²`. Squared, two names count only where they are
    much alike. Tags count among the features: they are the values of text attributes, and with `of` the linked nodes
    that are only a name. A type with neither features nor names is named by its ids.

    Args:
        nodes: The nodes to search, such as `graph.nodes["paper"]`.
        has_text: Whether some features were made from text, beside which a name tells most.
        names: Those of the feature columns.
        linked: More tags.

    Attributes:
        rows: Every node's weighted features and name. `rows.take([row])` makes a query of one node.
        names: The nodes' names, with None for a placeholder. It is empty where they have none.
        own_width: How many columns of `rows.words` come before the tags that are linked nodes.
        name_share: `s`, which is 0 where there are no names.
        weights: What the feature columns and the tags are weighted by.
    """

    def __init__(
        self, nodes: Nodes, *, has_text: bool = False, names: Sequence[str] | None = None, linked: Sequence[Field] = ()
    ) -> None:
        features: FeatureMatrix = nodes.features
        node_names: Sequence[str | None] = nodes.names or []
        if features is None:
            features = np.empty((len(nodes), 0), dtype=np.float32)
            node_names = nodes.names or nodes.ids
        own_tags = _tags(text_attributes(nodes), len(nodes))
        tags = compact(sparse.hstack([own_tags, _tags(linked, len(nodes))], format="csr"))
        self.own_width = features.shape[1] + own_tags.shape[1]
        self.weights = ContentWeights(features, nodes.column_kinds, tags, names)
        words, numbers = self.weights.transform(features, tags)

        self.names = [None if not name or is_placeholder(name) else name for name in node_names]
        self.name_share = _name_share(words.shape[1], has_text) if self.names else 0.0
        self._gram_weights, grams = GramWeights.fit_transform(self.names or [None] * len(nodes))
        self.rows = ContentRows(words, numbers, grams)
        self._nodes_by_word = compact(words.T)
        self._nodes_by_gram = compact(grams.T)

    @classmethod
    def of(cls, graph: Graph, node_type: str, *, has_text: bool = False, names: Sequence[str] | None = None) -> Self:
        """With the keywords, genres, directors and the like that the graph keeps as linked nodes."""
        return cls(graph.nodes[node_type], has_text=has_text, names=names, linked=linked_tags(graph, node_type))

    @property
    def nbytes(self) -> int:
        """About how much memory it holds."""
        entries = self.rows.words.nnz + self.rows.grams.nnz + len(self._gram_weights.hashes)
        return int(self.rows.numbers.nbytes + _BYTES_AN_ENTRY * entries + _BYTES_A_NAME * len(self.names))

    def of_texts(self, texts: Sequence[str], encoded: EncodedTexts | None) -> ContentRows:
        """Make a query of each text. `TextSearch` adds a search by words to it.

        Args:
            texts: What to compare with the nodes' names.
            encoded: The texts as features. With None, only names are compared.
        """
        width = self.weights.width
        grams = self._gram_weights.transform(texts)
        if encoded is None:
            no_words = sparse.csr_array((len(texts), len(self.weights.idf)), dtype=np.float32)
            return ContentRows(no_words, np.zeros((len(texts), self.rows.numbers.shape[1]), np.float32), grams)
        features, is_known = encoded
        no_tags = sparse.csr_array((len(texts), len(self.weights.idf) - width), dtype=np.float32)
        words, numbers = self.weights.transform(features, no_tags, is_known)
        return ContentRows(words, numbers, grams)

    def parts(self, query: ContentRows) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """For every node and one query, the likeness of their features, and the cosine of their names.

        Words and grams are read only for the nodes that share one.
        """
        by_words = (query.words @ self._nodes_by_word).toarray()[0]
        by_numbers = self.rows.numbers @ query.numbers[0] if query.numbers.any() else 0  # a text mostly has none
        by_name = (query.grams @ self._nodes_by_gram).toarray()[0]
        return by_words + by_numbers, by_name

    def scores(self, query: ContentRows) -> NDArray[np.float32]:
        """The likeness of every node to one query."""
        by_features, by_name = self.parts(query)
        likeness = (1 - self.name_share) * by_features + self.name_share * by_name**2
        return np.asarray(likeness.clip(-1, 1), dtype=np.float32)

    def nearest(
        self, query: ContentRows, k: int, allowed: NDArray[np.bool_] | None = None, excluded: Collection[int] = ()
    ) -> list[Match]:
        """Find the nodes that are most like one query.

        Args:
            query: One row, from `rows.take` or `of_texts`.
            k: The most matches to give.
            allowed: For each node, whether it may be a match. With None, all may.
            excluded: Rows to leave out, such as the query's own.

        Returns:
            Pairs of row and likeness, best first. There are none if the query has nothing in common with any node.
        """
        scores = self.scores(query)
        return best_matches(scores, k, allowed, excluded) if scores.any() else []


def best_matches(
    scores: NDArray[np.float32], k: int, allowed: NDArray[np.bool_] | None, excluded: Collection[int] = ()
) -> list[Match]:
    is_candidate = np.ones(len(scores), dtype=bool)
    if allowed is not None:
        is_candidate &= allowed
    is_candidate[list(excluded)] = False
    candidates = np.flatnonzero(is_candidate)
    best = candidates[top_k(scores[candidates], k)]
    return list(map(Match, best.tolist(), scores[best].tolist()))


def _tags(fields: Iterable[Field], count: int) -> Sparse:
    """`[nodes, tags]`. A field in which no two nodes agree, such as a key or a web address, is left out."""
    matrices = [matrix for matrix in map(tag_matrix, fields) if (column_lengths(matrix) > 1).any()]
    return compact(sparse.hstack([sparse.csr_array((count, 0)), *matrices], format="csr"))


def _name_share(feature_columns: int, has_text: bool) -> float:
    """Without text, a name makes up for what the features lack of a text's worth of columns."""
    if has_text:
        return NAME_SHARE
    return max(LEAST_NAME_SHARE, 1 - feature_columns / NUMBERS_LIKE_A_TEXT)
