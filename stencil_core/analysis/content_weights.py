"""A node's words, tags and numbers as one row, so that the product of two rows says how alike their content is."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.features.kinds import ColumnKind, Columns, FeatureMatrix, dense_columns
from stencil_core.features.phrases import is_placeholder
from stencil_core.features.scaling import QuantileScaler
from stencil_core.features.tfidf import inverse_document_frequency
from stencil_core.features.weights import FeatureWeights, WeightedFeatures
from stencil_core.linalg import scratch
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import Sparse, column_lengths, compact, scaled, with_values
from stencil_core.tuning import features as tuned

_ROWS_AT_ONCE = 2**15


class ContentWeights:
    """Words and tags get TF-IDF weights, and the coordinates of an embedding are standardised. They make a unit row.

    A quantity, such as a price, is a unit arrow that turns by half a circle from its lowest rank to its highest. So
    each has the same small share of the whole, however extreme it is. An empty cell adds nothing.

    Args:
        features: `[nodes, columns]`, which may have no columns.
        kinds: Those of the columns, or None for a bare matrix.
        tags: `[nodes, tags]` of ones.
        names: Those of the columns, which show the categories that are placeholders.

    Attributes:
        scaler: Of all the numeric columns.
        idf: For each feature column, and then each tag. It is 0 for those that are not compared as words.
        quantities: The numeric columns that are not coordinates of an embedding.
    """

    def __init__(
        self, features: FeatureMatrix, kinds: NDArray[np.int8] | None, tags: Sparse, names: Sequence[str] | None
    ) -> None:
        count, self.width = features.shape
        weights = FeatureWeights.fit(features, kinds)
        self.scaler = weights.scaler
        self._kinds = kinds
        self._is_quantity = _are_quantities(self.scaler.columns, kinds)
        self.quantities = self.scaler.columns[self._is_quantity]
        sample = features[sample_rows(count, tuned.CONTENT_SAMPLE)]
        self._ranks = QuantileScaler.fit(sample, self.quantities, tuned.RANK_STEPS)

        word_idf = weights.idf
        word_idf[_ignored_columns(features, kinds, tags, names)] = 0
        self.idf = np.append(word_idf, inverse_document_frequency(column_lengths(tags), count)).astype(np.float32)
        # A row with less than one rare word's weight stays short, so that one common value makes no two nodes the same.
        self._least_length = np.log(2) * float(inverse_document_frequency(np.array(2), count))

        other_columns = int(np.count_nonzero(self.idf)) + self.embedding_width
        others = min(other_columns, tuned.QUANTITIES_LIKE_THE_REST)
        self._quantity_share = len(self.quantities) / max(1, len(self.quantities) + others)

    @property
    def embedding_width(self) -> int:
        return len(self.scaler.columns) - len(self.quantities)

    def transform(
        self, features: FeatureMatrix, tags: Sparse, is_known: NDArray[np.bool_] | None = None
    ) -> WeightedFeatures:
        """Rows of length up to 1. Their `numbers` are the embedding's coordinates, and then two for each quantity.

        `is_known` marks the columns that a query has a value for.
        """
        width = self.embedding_width + 2 * len(self.quantities)
        numbers = scratch.empty((features.shape[0], width), np.float32)
        word_blocks = []
        for block in row_blocks(len(numbers), _ROWS_AT_ONCE):
            words, embedding = self._words_and_embedding(features[block], tags[block], is_known)
            word_blocks.append(words)
            numbers[block] = np.hstack([embedding, self._arrows(features[block], is_known)])
        return WeightedFeatures(compact(sparse.vstack(word_blocks, format="csr")), numbers)

    def are_filled(self, features: FeatureMatrix) -> NDArray[np.bool_]:
        """`[nodes, quantities]`: False where a cell was empty, and the column's median stands in for it."""
        is_filled = np.ones((features.shape[0], len(self.quantities)), dtype=bool)
        if self._kinds is not None:
            has_gaps = np.isin(self.quantities + 1, np.flatnonzero(self._kinds == ColumnKind.GAP))
            is_filled[:, has_gaps] = dense_columns(features, self.quantities[has_gaps] + 1) == 0
        return is_filled

    def _words_and_embedding(
        self, features: FeatureMatrix, tags: Sparse, is_known: NDArray[np.bool_] | None
    ) -> WeightedFeatures:
        is_word = self.idf[: self.width] > 0
        own_words = features * is_word if isinstance(features, np.ndarray) else features
        counts = sparse.hstack([sparse.csr_array(own_words), tags], format="csr")
        words = with_values(counts, np.copysign(np.log1p(np.abs(counts.data)), counts.data) * self.idf[counts.indices])
        words.eliminate_zeros()
        word_lengths = np.sqrt(words.power(2).sum(axis=1))
        words = scaled(words, rows=1 / np.maximum(word_lengths, self._least_length))

        numbers = self.scaler.transform(features, limit=tuned.FARTHEST_NUMBER)
        if is_known is not None:
            numbers[:, ~is_known[self.scaler.columns]] = 0
        embedding = numbers[:, ~self._is_quantity] / np.sqrt(max(self.embedding_width, tuned.NUMBERS_LIKE_A_TEXT))

        factors = np.full(len(embedding), np.sqrt(1 - self._quantity_share))
        if self.embedding_width:
            factors /= np.sqrt(np.square(embedding).sum(axis=1) + words.power(2).sum(axis=1)).clip(min=1e-12)
        return WeightedFeatures(compact(scaled(words, rows=factors)), embedding * factors[:, None])

    def _arrows(self, features: FeatureMatrix, is_known: NDArray[np.bool_] | None) -> NDArray[np.float32]:
        angles = self._ranks.transform(features) * (np.pi / 2)
        lengths = self.are_filled(features) * np.sqrt(self._quantity_share / max(1, len(self.quantities)))
        if is_known is not None:
            lengths *= is_known[self.quantities]
        return np.hstack([lengths * np.cos(angles), lengths * np.sin(angles)], dtype=np.float32)


def _are_quantities(numeric: Columns, kinds: NDArray[np.int8] | None) -> NDArray[np.bool_]:
    """Many numbers in a bare matrix are taken for an embedding, and so are more than a table would have."""
    if kinds is None:
        return np.full(len(numeric), len(numeric) <= tuned.NUMBERS_LIKE_A_TEXT)
    is_declared = kinds[numeric] == ColumnKind.NUMBER
    return np.asarray(is_declared & (np.count_nonzero(is_declared) <= tuned.WIDEST_TABLE))


def _ignored_columns(
    features: FeatureMatrix, kinds: NDArray[np.int8] | None, tags: Sparse, names: Sequence[str] | None
) -> NDArray[np.bool_]:
    """The marks of empty cells, the categories that are placeholders, and those that a tag repeats."""
    if kinds is None:
        return np.zeros(features.shape[1], dtype=bool)
    is_ignored = kinds == ColumnKind.GAP
    categories = np.flatnonzero(kinds == ColumnKind.CATEGORY)
    if names:
        is_ignored[categories] = [is_placeholder(names[column].partition(": ")[2]) for column in categories.tolist()]
    # Two columns with the same nodes have the same sum of those nodes' random numbers, and hardly any others do.
    draws = np.random.default_rng(0).integers(2**40, size=features.shape[0])
    category_sums = draws @ sparse.csr_array(features[:, categories]).astype(np.int64)
    is_ignored[categories] |= np.isin(category_sums, draws @ tags.astype(np.int64))
    return np.asarray(is_ignored)
