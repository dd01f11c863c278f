"""Node features, as the recommender compares them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.features.kinds import ColumnKinds, Columns, numeric_columns
from stencil_core.features.scaling import QuantileScaler
from stencil_core.graph.features import Features
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.rows import normalise_rows
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import Sparse, compact
from stencil_core.linalg.svd import truncated_svd
from stencil_core.links.interactions import NO_NODE, Queries, Rows
from stencil_core.links.signals import Signal, Values
from stencil_core.tuning import links as tuned


@dataclass(frozen=True)
class FeatureCoding:
    """Numbers are compared by their ranks. The other columns, such as words and categories, are attributes."""

    numeric_columns: Columns
    quantiles: NDArray[np.float64]
    """`[numeric columns, quantiles]`"""
    components: NDArray[np.float32]
    """`[numeric columns, width]` if they are many, as an embedding's are; otherwise of no width."""

    @classmethod
    def fit(cls, features: Features, column_kinds: ColumnKinds | None = None) -> Self:
        sample = features[sample_rows(features.shape[0], tuned.FEATURE_SAMPLE)]
        columns = numeric_columns(sample, column_kinds)
        scaler = QuantileScaler.fit(sample, columns, tuned.QUANTILES)
        coding = cls(columns, scaler.quantiles, components=np.empty((len(columns), 0), dtype=np.float32))
        if len(columns) <= tuned.MOST_NUMBERS:
            return coding
        axes = truncated_svd(scaler.transform(sample), tuned.EMBEDDING_WIDTH, rounds=3).axes
        return replace(coding, components=axes.astype(np.float32))

    @property
    def is_embedding(self) -> bool:
        return bool(self.components.size)

    def ranks(self, features: Features) -> Values:
        """`[nodes, numeric columns]`, from −1 to 1. Equal values share the middle of their ranks."""
        return QuantileScaler(self.numeric_columns, self.quantiles).transform(features)

    def embedding(self, features: Features) -> Values:
        """The principal components of the ranks, in unit rows."""
        blocks = row_blocks(features.shape[0], tuned.FEATURE_SAMPLE)
        return normalise_rows(np.concatenate([self.ranks(features[rows]) @ self.components for rows in blocks]))

    def attributes(self, features: Features, *, with_bins: bool) -> Sparse:
        """The other columns, in their places. `with_bins` adds a column for each bin of each number."""
        words: Any = compact(sparse.csr_array(features, copy=True))
        words.data = np.abs(words.data)
        words.data[np.isin(words.indices, self.numeric_columns)] = 0
        words.eliminate_zeros()
        if with_bins and len(self.numeric_columns):
            return compact(sparse.hstack([words, self._one_hot_bins(features)]))
        return words

    def _one_hot_bins(self, features: Features) -> Sparse:
        """A number's bins are its quantiles. An embedding's are the signs of its first components."""
        if self.is_embedding:
            bins = np.where(self.embedding(features)[:, : tuned.MOST_NUMBERS] > 0, 1, 0)
        else:
            share_below = (self.ranks(features) + 1) / 2
            bins = (share_below * tuned.NUMBER_BINS).astype(int).clip(max=tuned.NUMBER_BINS - 1)
        count, width = bins.shape
        columns = bins + np.arange(width) * tuned.NUMBER_BINS
        row_starts = np.arange(count + 1) * width
        shape = count, width * tuned.NUMBER_BINS
        return sparse.csr_array((np.ones(bins.size), columns.ravel(), row_starts), shape=shape)


@dataclass(frozen=True, kw_only=True)
class NumberGaps(Signal):
    """For each number, such as a price or a latitude: the item's, its gap to the mean of the source's items, and their
    spread. Within one type, also its gap to the source's own."""

    ranks: Values
    is_within_type: bool
    is_relative: bool = False

    def values(self, queries: Queries, items: Rows) -> Values:
        item_ranks = self.ranks[items]
        mean, spread = self._of_history(queries)
        has_links = queries.links.source_degrees[:, None, None] > 0
        gap_to_mean = np.where(has_links, _gap(item_ranks, mean), 0)
        parts = [item_ranks, gap_to_mean, np.broadcast_to(spread[:, None], item_ranks.shape)]
        if self.is_within_type:
            # A basket has no numbers of its own, so its mean stands in.
            is_node = (queries.sources != NO_NODE)[:, None]
            parts.append(_gap(item_ranks, np.where(is_node, self.ranks[queries.sources], mean)))
        values: Values = 2 * np.concatenate(parts, axis=2)
        return values

    def _of_history(self, queries: Queries) -> tuple[Values, Values]:
        """The mean and the standard deviation of the ranks of each source's items, both `[sources, numbers]`."""
        history = queries.start("links")
        # Only the items that some source has are read, since all would take time that follows the catalogue.
        linked, columns = np.unique(history.indices, return_inverse=True)
        history = sparse.csr_array((history.data, columns, history.indptr), shape=(len(queries), len(linked)))
        mean = history @ self.ranks[linked]
        variance = history @ self.ranks[linked] ** 2 - mean**2
        return mean, np.sqrt(variance.clip(min=0))


def _gap(item_ranks: Values, source_ranks: Values) -> Values:
    """`√|item − source|`, from `[sources, items, numbers]` and `[sources, numbers]`. The root spreads small gaps."""
    gaps: Values = np.sqrt(np.abs(item_ranks - source_ranks[:, None]))
    return gaps
