"""The nodes that are least like their own neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.analysis.content import FeatureWeights, Indices
from stencil_core.analysis.explanations import column_names
from stencil_core.analysis.search import Vectors, top_k
from stencil_core.errors import StencilError, quote
from stencil_core.graph.features import dense
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, undirected_hops
from stencil_core.linalg.rows import normalise_rows, row_stochastic
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import Sparse, entry_rows, kept_entries
from stencil_core.linalg.svd import truncated_svd
from stencil_core.propagation.products import propagate
from stencil_core.tuning import analysis as tuned

_REASONS, _COMPARED, _RARE, _LEAST_DEVIATIONS = 3, 200, 0.25, 0.5


@dataclass(frozen=True)
class Outlier:
    row: int
    score: float
    """From 0, for a node that is just like its neighbours, to 1 for their opposite."""
    neighbors: list[int]
    """The nearest in the graph of those that it was compared with."""
    unusual_features: list[str]
    """What it has and few of them do; for a number, as in "higher price"."""
    missing_features: list[str]


class _Walk:
    """Out along a relation and back to another node; within one type, two steps."""

    def __init__(self, hop: Hop) -> None:
        out: Sparse = hop.matrix()
        self.is_within = hop.direction == "both"
        out = kept_entries(out, entry_rows(out) != out.indices) if self.is_within else out
        self.out, self.back = row_stochastic(out), row_stochastic(out if self.is_within else hop.reverse.matrix())
        self.returning = self.out.multiply(self.back.T).sum(axis=1)

    def mean(self, z: Vectors) -> NDArray[Any]:
        leaving = (1 - self.returning)[:, None]
        others = propagate([self.out, self.back], z, np.float32) - self.returning[:, None].astype(np.float32) * z
        others *= np.where(leaving > 1e-3, 1 / leaving.clip(min=1e-3), 0)
        return np.asarray(others + propagate([self.out], z, np.float32) if self.is_within else others)

    def chances(self, row: int) -> Sparse:
        first = self.out[[row]]
        return first @ self.back + first if self.is_within else first @ self.back


class Outliers:
    """`scores` is `(1 − cos(z_i, m_i)) / 2`, or NaN for a node with no neighbour or with nothing known of it.

    `z` is the latent semantic analysis of the features, centred; for a type with none, it is the `vectors`. `m_i` sums,
    over the relations, the mean `z` of the other nodes within two hops.
    """

    def __init__(self, graph: Graph, node_type: str, vectors: Vectors | None = None) -> None:
        hops = (hop for hop in undirected_hops(graph) if hop.step.source_type == node_type)
        self._walks, self._rows = [_Walk(hop) for hop in hops if hop.relation.matrix.nnz], None
        if (features := graph.nodes[node_type].features) is not None:
            self._weights = FeatureWeights.fit(features)
            words, numbers = self._rows = self._weights(features)
            some = sample_rows(len(numbers), tuned.CONTENT_SAMPLE)
            sample = sparse.hstack([words[some], sparse.csr_array(numbers[some])], format="csr")
            axes = truncated_svd(sample, tuned.OUTLIER_RANK, centre=True).axes.astype(np.float32)
            vectors = words @ axes[: words.shape[1]] + numbers @ axes[words.shape[1] :]
        if vectors is None:
            raise StencilError(f"{quote(node_type)} has no features. Give its vectors.")
        is_known = np.asarray(vectors.any(axis=1))
        z = normalise_rows((vectors - vectors.mean(axis=0)) * is_known[:, None])
        means = normalise_rows(sum((walk.mean(z) for walk in self._walks), np.zeros_like(z)), shortest=1e-4)
        cosines = np.einsum("nd,nd->n", z, means).clip(-1, 1)
        self.scores = np.where(z.any(axis=1) & means.any(axis=1), (1 - cosines) / 2, np.nan)

    def worst(self, limit: int = 100, names: Sequence[str] | None = None) -> list[Outlier]:
        """`names` are those of the feature columns."""
        scored = np.flatnonzero(~np.isnan(self.scores))
        return [self._explained(row, names) for row in scored[top_k(self.scores[scored], limit)].tolist()]

    def _explained(self, row: int, names: Sequence[str] | None) -> Outlier:
        reached: Sparse = sum((walk.chances(row) for walk in self._walks[1:]), self._walks[0].chances(row))
        others, chances = reached.indices[reached.indices != row], reached.data[reached.indices != row]
        others, chances = (one[top_k(chances, _COMPARED)] for one in (others, chances))
        unusual, missing = self._differences(row, others, chances / chances.sum())
        named = self._named(names, unusual), self._named(names, missing)
        return Outlier(row, float(self.scores[row]), others[:_REASONS].tolist(), *named)

    def _named(self, names: Sequence[str] | None, columns: list[int]) -> list[str]:
        marks = ["higher " * (column in self._weights.numeric) for column in columns]
        return list(dict.fromkeys(mark + column_names(names, [n])[0] for mark, n in zip(marks, columns, strict=True)))

    def _differences(self, row: int, others: Indices, weights: NDArray[Any]) -> tuple[list[int], list[int]]:
        if self._rows is None:
            return [], []
        words, numbers = self._rows
        gaps = (own := dense(words[[row]])[0]) - (theirs := weights @ words[others])
        gaps[(own > 0) & (theirs > _RARE * own)] = 0
        apart = numbers[row] - weights @ numbers[others]
        gaps[self._weights.numeric] = apart * (np.abs(apart) >= _LEAST_DEVIATIONS)
        unusual, missing = ([n for n in top_k(way, _REASONS).tolist() if way[n] > 0] for way in (gaps, -gaps))
        return unusual, missing
