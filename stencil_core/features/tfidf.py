"""TF-IDF weights for words, and for whatever is counted like them: tags, categories and linked nodes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.features.kinds import Columns, FeatureMatrix
from stencil_core.linalg.sparse import Sparse, column_lengths, entry_rows, row_lengths, scaled, with_values

_SHORTEST_ROW = 1e-15
_RECOMMENDER_LEAST_IDF = 0.1


@dataclass(frozen=True)
class TfIdf:
    """`sign(x) · log(1 + |x| / mean_count) · idf`, in unit rows, for some columns.

    Stored models are evaluated with this formula, so changing it needs a new model format.
    """

    columns: Columns
    mean_count: NDArray[np.float64]
    """The unit in which each column is counted."""
    idf: NDArray[np.float64]

    @classmethod
    def fit(cls, features: FeatureMatrix, columns: Columns) -> Self:
        """For learning. Each column is counted in its mean among the nodes that have it, so its units do not matter.

        A word that one node has, or that all have, makes no two of them more alike, and is left out.
        """
        counts = abs(_sparse_columns(features, columns))
        nodes = features.shape[0]
        frequency = column_lengths(counts)
        is_kept = (frequency > 1) & (frequency < nodes)
        mean_count = counts.sum(axis=0)[is_kept] / frequency[is_kept]
        return cls(columns[is_kept], mean_count, inverse_document_frequency(frequency[is_kept], nodes))

    @classmethod
    def fit_for_search(cls, features: FeatureMatrix, columns: Columns) -> Self:
        """Every column is kept, since a query may have a word that only one node has, and counts are as given."""
        frequency = column_lengths(sparse.csr_array(features))[columns]
        return cls(columns, np.ones(len(columns)), inverse_document_frequency(frequency, features.shape[0]))

    def transform(self, features: FeatureMatrix) -> Sparse:
        """`[nodes, columns]`, in 64 bits."""
        rows = _sparse_columns(features, self.columns)
        term_frequency = np.log1p(np.abs(rows.data) / self.mean_count[rows.indices])
        rows.data = np.copysign(term_frequency * self.idf[rows.indices], rows.data)
        norms = np.sqrt(_squared_norms(rows)).clip(min=_SHORTEST_ROW)
        rows.data /= np.repeat(norms, row_lengths(rows))
        return rows


def sqrt_tfidf(counts: Sparse) -> Sparse:
    """`√x · idf` in unit rows, in which a word that all nodes have counts for next to nothing.

    Stored recommenders are evaluated with this formula, so changing it needs a new recommender format.
    """
    idf = inverse_document_frequency(column_lengths(counts), counts.shape[0], least=_RECOMMENDER_LEAST_IDF)
    return unit_rows(scaled(with_values(counts, np.sqrt(counts.data)), columns=idf))


def inverse_document_frequency(frequency: NDArray[Any], nodes: int, least: float = 1) -> NDArray[np.float64]:
    """`log((1 + nodes) / (1 + frequency)) + least`, for words that `frequency` nodes have. 1 is scikit-learn's."""
    return np.asarray(np.log((1 + nodes) / (1 + frequency)) + least)


def unit_rows(matrix: Sparse) -> Sparse:
    """`x_i / ‖x_i‖₂` in 32 bits, so that `X Xᵀ` holds cosines. Empty rows stay so."""
    return scaled(matrix, rows=_squared_norms(matrix).clip(min=_SHORTEST_ROW**2) ** -0.5)


def _squared_norms(matrix: Sparse) -> NDArray[Any]:
    squares = np.square(matrix.data, dtype=np.float64)
    return np.bincount(entry_rows(matrix), squares, minlength=matrix.shape[0])


def _sparse_columns(features: FeatureMatrix, columns: Columns) -> Sparse:
    """A copy, in 64 bits."""
    return sparse.csr_array(features[:, columns]).astype(np.float64)
