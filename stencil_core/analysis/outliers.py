"""The nodes that are least like their own neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.explanations import column_name
from stencil_core.analysis.search import Rows, Vectors, top_k
from stencil_core.errors import StencilError, quote
from stencil_core.features.lsa import lsa_vectors
from stencil_core.features.weights import FeatureWeights, WeightedFeatures
from stencil_core.graph.features import dense
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, undirected_hops
from stencil_core.linalg.rows import normalise_rows, row_stochastic
from stencil_core.linalg.sparse import Sparse, entry_rows, kept_entries
from stencil_core.propagation.products import propagate
from stencil_core.tuning import analysis as tuned

_LEAST_LEAVING = 1e-3
"""A node whose walks end elsewhere less often than this has no neighbour, but for rounding."""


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
    """What they have and it lacks."""


class Outliers:
    """Scores each node of one type by how unlike its neighbours it is: `(1 − cos(z_i, m_i)) / 2`.

    `z` is the latent semantic analysis of the features, centred. `m_i` sums, over the relations, the mean `z` of the
    other nodes within two hops.

    Args:
        graph: The graph that holds the nodes.
        node_type: The type to score.
        vectors: `[nodes, d]`, which stand in for `z` if the type has no features.

    Attributes:
        scores: Each node's, from 0 to 1; or NaN for a node with no neighbour, or with nothing known of it.

    Raises:
        StencilError: The type has no features, and no `vectors` are given.
    """

    def __init__(self, graph: Graph, node_type: str, vectors: Vectors | None = None) -> None:
        nodes = graph.nodes[node_type]
        self._features: WeightedFeatures | None = None
        self._numeric_columns = np.empty(0, dtype=np.intp)
        if nodes.features is not None:
            weights = FeatureWeights.fit(nodes.features, nodes.column_kinds)
            self._features = weights.transform(nodes.features)
            self._numeric_columns = weights.scaler.columns
            vectors = lsa_vectors(self._features, tuned.OUTLIER_RANK)
        if vectors is None:
            raise StencilError(f"{quote(node_type)} has no features. Give its vectors.")

        hops = [hop for hop in undirected_hops(graph) if hop.step.source_type == node_type]
        self._neighbourhoods = [_Neighbourhood(hop) for hop in hops if hop.relation.matrix.nnz]
        self.scores = self._score(vectors)

    def worst(self, limit: int = 100, names: Sequence[str] | None = None) -> list[Outlier]:
        """List the nodes with the highest scores, each with what sets it apart.

        Args:
            limit: The most nodes to give.
            names: Those of the feature columns. Without them, a column is named by its number.

        Returns:
            The nodes, the least like its neighbours first.
        """
        scored = np.flatnonzero(~np.isnan(self.scores))
        worst = scored[top_k(self.scores[scored], limit)]
        return [self._explain(row, names) for row in worst.tolist()]

    def _score(self, vectors: Vectors) -> NDArray[Any]:
        z = vectors - vectors.mean(axis=0)
        z[~vectors.any(axis=1)] = 0
        normalise_rows(z)
        means = np.zeros_like(z)
        for neighbourhood in self._neighbourhoods:
            means += neighbourhood.mean(z)
        normalise_rows(means, shortest=1e-4)
        cosines = np.einsum("nd,nd->n", z, means).clip(-1, 1)
        return np.where(z.any(axis=1) & means.any(axis=1), (1 - cosines) / 2, np.nan)

    def _explain(self, row: int, names: Sequence[str] | None) -> Outlier:
        neighbours, weights = self._nearest_neighbours(row)
        excess = self._excess(row, neighbours, weights)
        return Outlier(
            row=row,
            score=float(self.scores[row]),
            neighbors=neighbours[: tuned.MOST_REASONS].tolist(),
            unusual_features=self._name_largest(excess, names),
            missing_features=self._name_largest(-excess, names),
        )

    def _nearest_neighbours(self, row: int) -> tuple[Rows, NDArray[Any]]:
        """The likeliest ends of its walks, and their shares of those walks."""
        first, *others = (neighbourhood.probabilities(row) for neighbourhood in self._neighbourhoods)
        reached: Sparse = sum(others, first)
        is_other = reached.indices != row
        neighbours = reached.indices[is_other]
        probabilities = reached.data[is_other]
        nearest = top_k(probabilities, tuned.COMPARED_NEIGHBOURS)
        return neighbours[nearest], probabilities[nearest] / probabilities[nearest].sum()

    def _excess(self, row: int, neighbours: Rows, weights: NDArray[Any]) -> NDArray[Any]:
        """For each feature column, the node's weighted value less its neighbours' mean; or 0 if that is slight."""
        if self._features is None:
            return np.empty(0)
        words, numbers = self._features
        own = dense(words[[row]])[0]
        theirs = weights @ words[neighbours]
        is_shared = (own > 0) & (theirs > tuned.UNUSUAL_WORD * own)
        excess = np.where(is_shared, 0, own - theirs)
        gaps = numbers[row] - weights @ numbers[neighbours]
        excess[self._numeric_columns] = np.where(np.abs(gaps) >= tuned.UNUSUAL_NUMBER, gaps, 0)
        return excess

    def _name_largest(self, excess: NDArray[Any], names: Sequence[str] | None) -> list[str]:
        found = []
        for column in top_k(excess, tuned.MOST_REASONS).tolist():
            if excess[column] > 0:
                name = column_name(names, column)
                found.append(f"higher {name}" if column in self._numeric_columns else name)
        return list(dict.fromkeys(found))


class _Neighbourhood:
    """Through one relation: out along it, and back to another node. Within one type, the first step counts too."""

    def __init__(self, hop: Hop) -> None:
        adjacency: Sparse = hop.matrix()
        self._is_within_type = hop.direction == "both"
        if self._is_within_type:
            without_self_loops = kept_entries(adjacency, entry_rows(adjacency) != adjacency.indices)
            self._out: Sparse = row_stochastic(without_self_loops)
            self._back: Sparse = self._out
        else:
            self._out = row_stochastic(adjacency)
            self._back = row_stochastic(hop.reverse.matrix())

    def mean(self, z: Vectors) -> Vectors:
        """`(P z − diag(P) z) / (1 − diag(P))`, where `P` is the two steps: a node's own `z` has no part in its mean."""
        returning = self._out.multiply(self._back.T).sum(axis=1)[:, None]
        leaving = 1 - returning
        means: Vectors = propagate([self._out, self._back], z, np.float32)
        means -= returning.astype(np.float32) * z
        means /= np.where(leaving > _LEAST_LEAVING, leaving, np.inf)
        if self._is_within_type:
            means += propagate([self._out], z, np.float32)
        return means

    def probabilities(self, row: int) -> Sparse:
        """`[1, nodes]`: how much each node counts in one node's neighbourhood."""
        one_step = self._out[[row]]
        two_steps = one_step @ self._back
        return two_steps + one_step if self._is_within_type else two_steps
