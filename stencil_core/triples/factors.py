"""A fitted ComplEx (Trouillon et al., 2016), with a vector of its own for each direction of a relation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.linalg.rows import normalise_rows, row_norms
from stencil_core.triples.index import Integers, TripleIndex, reverse_of

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Factors:
    """`score(s, h, t) = Re Σ e_s w_h conj(e_t)`. A row holds each number's real and imaginary part in turn."""

    entities: Floats
    hops: Floats

    def queries(self, sources: Integers, hops: Integers | int) -> Floats:
        """`e_s w_h`, whose dot product with a target's row is the score."""
        products: Any = self.entities[sources].view(np.complex64) * self.hops[hops].view(np.complex64)
        return np.asarray(products.view(np.float32))

    def scores(self, sources: Integers, hop: int, targets: slice) -> Floats:
        """`[sources, targets]`"""
        return self.queries(sources, hop) @ self.entities[targets].T

    def reverse_scores(self, sources: Integers, hop: int, targets: Integers) -> Floats:
        """`score(t, reverse of h, s)`, for each source's row of `targets`."""
        reverse = self.hops[reverse_of(hop)].view(np.complex64)
        queries: Any = self.entities[sources].view(np.complex64) * reverse.conj()
        return np.asarray(np.einsum("sd,std->st", queries.view(np.float32), self.entities[targets]))

    def folded_in(self, index: TripleIndex, newcomers: Integers) -> "Factors":
        """With vectors for entities that came after the fit. Each points where its triples expect it."""
        owners, edges = index.edges_from(newcomers)
        expected = normalise_rows(self.queries(edges.targets, reverse_of(edges.hops)))
        by_owner = sparse.csr_array(
            (np.ones(edges.size, dtype=np.float32), (owners, np.arange(edges.size))), shape=(len(newcomers), edges.size)
        )
        norms = row_norms(self.entities)
        usual_norm = np.median(norms[norms > 0]) if norms.any() else 0
        entities = self.entities.copy()
        entities[newcomers] = usual_norm * normalise_rows(by_owner @ expected)
        return Factors(entities, self.hops)
