"""A node's words and numbers as one unit row, so that the product of two rows is the cosine of their features."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.features.kinds import ColumnKinds, FeatureMatrix, numeric_columns, word_columns
from stencil_core.features.scaling import RobustScaler
from stencil_core.features.tfidf import TfIdf
from stencil_core.linalg import scratch
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import Sparse, compact, scaled
from stencil_core.tuning import features as tuned

_ROWS_AT_ONCE = 2**15


class WeightedFeatures(NamedTuple):
    """`[words ‖ numbers]` has unit rows, or rows of zeros."""

    words: Sparse
    """`[nodes, width]`: each word is in its own column of the features, and the numeric columns are empty."""
    numbers: NDArray[np.float32]
    """`[nodes, numeric columns]`"""


@dataclass(frozen=True)
class FeatureWeights:
    """Numbers are standardised, and words get TF-IDF weights.

    This is fitted again whenever a stored job is searched by content, so a change here changes that job's answers.
    """

    scaler: RobustScaler
    tfidf: TfIdf

    @classmethod
    def fit(cls, features: FeatureMatrix, kinds: ColumnKinds | None) -> Self:
        sample = features[sample_rows(features.shape[0], tuned.CONTENT_SAMPLE)]
        # The graphs that 0.2.0 stored have no kinds, and their few words must stay words.
        numeric = numeric_columns(sample, kinds, narrow_is_table=False)
        words = word_columns(features.shape[1], numeric)
        # Rare words need every row, and a sparse matrix is cheap to count.
        counted = features if sparse.issparse(features) else sample
        return cls(RobustScaler.fit_by_quantiles(sample, numeric), TfIdf.fit_for_search(counted, words))

    @property
    def width(self) -> int:
        return len(self.scaler.columns) + len(self.tfidf.columns)

    @property
    def idf(self) -> NDArray[np.float32]:
        """For every column; 0 for a numeric one."""
        idf = np.zeros(self.width, dtype=np.float32)
        idf[self.tfidf.columns] = self.tfidf.idf
        return idf

    def transform(self, features: FeatureMatrix, is_known: NDArray[np.bool_] | None = None) -> WeightedFeatures:
        """`is_known` marks the columns that a query has a value for. Its other numbers count as the median."""
        numbers = scratch.empty((features.shape[0], len(self.scaler.columns)), np.float32)
        word_blocks = []
        for block in row_blocks(len(numbers), _ROWS_AT_ONCE):
            weighted = self._transform_block(features[block], is_known)
            word_blocks.append(weighted.words)
            numbers[block] = weighted.numbers
        return WeightedFeatures(compact(sparse.vstack(word_blocks, format="csr")), numbers)

    def _transform_block(self, features: FeatureMatrix, is_known: NDArray[np.bool_] | None) -> WeightedFeatures:
        words = self.tfidf.transform(features)
        columns = self.tfidf.columns[words.indices]
        words = sparse.csr_array((words.data, columns, words.indptr), shape=(words.shape[0], self.width))

        numbers = self.scaler.transform(features, limit=tuned.FARTHEST_NUMBER)
        numbers /= np.sqrt(max(numbers.shape[1], tuned.NUMBERS_LIKE_A_TEXT))
        if is_known is not None:
            numbers[:, ~is_known[self.scaler.columns]] = 0

        norms = np.sqrt(np.square(numbers).sum(axis=1) + words.power(2).sum(axis=1)).clip(min=1e-12)
        unit_numbers = (numbers / norms[:, None]).astype(np.float32)
        return WeightedFeatures(compact(scaled(words, rows=1 / norms)), unit_numbers)
