"""How alike nodes are in their own features and names, whatever their edges."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.analysis.search import Match, Rows, top_k
from stencil_core.features.grams import GramWeights
from stencil_core.features.kinds import FeatureMatrix
from stencil_core.features.weights import FeatureWeights
from stencil_core.graph.features import Features
from stencil_core.graph.nodes import Nodes
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sparse import Sparse, compact
from stencil_core.tuning.analysis import NAME_SHARE
from stencil_core.tuning.features import NUMBERS_LIKE_A_TEXT

_PAIRS_AT_ONCE = 2**15
_BYTES_AN_ENTRY = 16
"""A value and an index, held both by row and by column."""


class ContentRows(NamedTuple):
    """`[words ‖ numbers]` has unit rows, and so has `grams`; or rows of zeros."""

    words: Sparse
    numbers: NDArray[np.float32]
    grams: Sparse

    def take(self, rows: Rows) -> "ContentRows":
        return ContentRows(self.words[rows], self.numbers[rows], self.grams[rows])


class Content:
    """Exact search among the nodes of one type, by their own features and names.

    The likeness of two nodes is `(1 − s) · cos(features) + s · cos(names)²`. Squared, two names count only where they
    are much alike. A type with neither features nor names is compared by its ids.

    Args:
        nodes: The nodes to search, such as `graph.nodes["paper"]`.
        has_text: Whether some features were made from text, beside which a name tells most.

    Attributes:
        rows: Every node's weighted features and name. `rows.take([row])` makes a query of one node.
        name_share: `s`, which is 0 where there are no names.
        weights: What the feature columns are weighted by.
    """

    def __init__(self, nodes: Nodes, *, has_text: bool = False) -> None:
        features: Features
        if nodes.features is None:
            features = np.empty((len(nodes), 0), dtype=np.float32)
            names = nodes.names or nodes.ids
            self.weights = FeatureWeights.fit(features, kinds=None)
        else:
            features = nodes.features
            names = nodes.names or []
            self.weights = FeatureWeights.fit(features, nodes.column_kinds)
        words, numbers = self.weights.transform(features)

        self.name_share = _name_share(features.shape[1], has_text) if names else 0.0
        self._gram_weights, grams = GramWeights.fit_transform(names if self.name_share else [None] * len(nodes))
        self.rows = ContentRows(words, numbers, grams)
        self._nodes_by_word = compact(words.T)
        self._nodes_by_gram = compact(grams.T)

    @property
    def nbytes(self) -> int:
        """About how much memory it holds."""
        entries = self.rows.words.nnz + self.rows.grams.nnz + len(self._gram_weights.hashes)
        return int(self.rows.numbers.nbytes + _BYTES_AN_ENTRY * entries)

    def of_texts(self, texts: Sequence[str], encoded: "tuple[Features, NDArray[np.bool_]] | None") -> ContentRows:
        """Make a query of each text.

        Args:
            texts: What to compare with the nodes' names.
            encoded: The texts as features, and which columns those are for. With None, only names are compared.
        """
        features: FeatureMatrix
        if encoded is None:
            features = sparse.csr_array((len(texts), self.weights.width), dtype=np.float32)
            is_known = np.zeros(self.weights.width, dtype=bool)
        else:
            features, is_known = encoded
        words, numbers = self.weights.transform(features, is_known)
        return ContentRows(words, numbers, self._gram_weights.transform(texts))

    def scores(self, query: ContentRows) -> NDArray[np.float32]:
        """The likeness of every node to one query. Words and grams are read only for the nodes that share one."""
        by_words = (query.words @ self._nodes_by_word).toarray()[0]
        by_numbers = self.rows.numbers @ query.numbers[0]
        by_name = (query.grams @ self._nodes_by_gram).toarray()[0]
        return self._likeness(by_words + by_numbers, by_name)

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
        if not scores.any():
            return []
        is_candidate = np.ones(len(scores), dtype=bool)
        if allowed is not None:
            is_candidate &= allowed
        is_candidate[list(excluded)] = False
        candidates = np.flatnonzero(is_candidate)
        best = candidates[top_k(scores[candidates], k)]
        return list(map(Match, best.tolist(), scores[best].tolist()))

    def cosines(self, first: Rows, second: Rows) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """For each pair of rows, the cosine of its features, and that of its names."""
        left = self.rows.take(first)
        right = self.rows.take(second)
        by_words = left.words.multiply(right.words).sum(axis=1)
        by_numbers = np.einsum("nd,nd->n", left.numbers, right.numbers)
        by_name = left.grams.multiply(right.grams).sum(axis=1)
        return by_words + by_numbers, by_name

    def pair_scores(self, first: Rows, second: Rows) -> NDArray[np.float32]:
        """The likeness of each pair of rows."""
        scores = np.empty(len(first), dtype=np.float32)
        for block in row_blocks(len(first), _PAIRS_AT_ONCE):
            by_features, by_name = self.cosines(first[block], second[block])
            scores[block] = self._likeness(by_features, by_name)
        return scores

    def _likeness(self, by_features: NDArray[Any], by_name: NDArray[Any]) -> NDArray[np.float32]:
        likeness = (1 - self.name_share) * by_features + self.name_share * by_name**2
        return np.asarray(likeness.clip(-1, 1), dtype=np.float32)


def _name_share(feature_columns: int, has_text: bool) -> float:
    """Without text, a name makes up for what the features lack of a text's worth of columns."""
    if has_text:
        return NAME_SHARE
    return max(0.0, 1 - feature_columns / NUMBERS_LIKE_A_TEXT)
