"""Judges how likely each node is to lack a link of some relation. Only the likeliest have their targets ranked."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from stencil_core.analysis.boosting import Trees
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.rows import reduce_rows
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import row_lengths
from stencil_core.triples.candidates import Evidence
from stencil_core.triples.factors import Floats
from stencil_core.triples.index import Integers, Triples, reverse_of
from stencil_core.tuning import triples as tuned

_SOURCES_AT_ONCE = 2048
_LEAST_CHANCE = 1e-4


class Profiles:
    """Which hops each entity has. One whose other hops usually come with some hop may well lack that."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        index = evidence.index
        ones = np.ones(index.edges.size, dtype=bool)
        shape = index.entity_count, len(index.hops)
        self._has_hop = sparse.csr_array((ones, (index.edges.sources, index.edges.hops)), shape=shape).astype(
            np.float32
        )
        self._together = (self._has_hop.T @ self._has_hop).tocsr()

    def likely_sources(self, hop: int) -> Integers:
        """Those that have the hop, or any that comes with it; of very many, those where it comes most often."""
        entities = self._evidence.index.possible_sources(hop)
        affinities = self._has_hop[entities] @ self._shares(hop)
        likely = np.flatnonzero(affinities)
        best = np.argsort(-affinities[likely], kind="stable")[: tuned.MOST_SEARCHED_SOURCES]
        return np.sort(likely[best]) + int(entities.start)

    def inputs(self, hop: int, sources: Integers) -> tuple[Floats, Floats]:
        """The trees' inputs, and the log-odds by a fixed guess, which they correct."""
        index = self._evidence.index
        shares = self._shares(hop)
        shares[hop] = 0
        profiles = self._has_hop[sources]
        mean_share = profiles @ shares / row_lengths(profiles).clip(min=1)
        degrees = index.degrees(sources, hop)
        reverse_degrees = index.degrees(sources, reverse_of(hop))
        confidences = self._best_new_confidences(hop, sources)
        parts = [
            confidences,
            mean_share,
            reduce_rows(np.maximum, profiles, shares, empty=0),
            degrees,
            reverse_degrees - degrees,
            index.total_degrees[sources],
            np.full(len(sources), index.hop_sizes[hop] / max(1, index.hop_source_counts[hop])),
        ]
        guesses = tuned.HELD_OUT_SHARE * (confidences + mean_share / (1 + degrees))
        return np.stack(parts, axis=1, dtype=np.float32), logit(guesses + _LEAST_CHANCE).astype(np.float32)

    def _shares(self, hop: int) -> Floats:
        """For each hop, the share of its sources that also have this one."""
        counts = self._evidence.index.hop_source_counts.clip(min=1)
        return np.asarray(self._together[[hop]].toarray()[0] / counts, dtype=np.float32)

    def _best_new_confidences(self, hop: int, sources: Integers) -> Floats:
        """Of the strong rules that lead from each source to a target which it lacks."""
        index = self._evidence.index
        rules = self._evidence.rules[hop]
        strong = rules.take(np.flatnonzero(rules.confidences >= tuned.STRONG_RULE)[: tuned.MOST_STRONG_RULES])
        best = np.zeros(len(sources), dtype=np.float32)
        for block in row_blocks(len(sources), _SOURCES_AT_ONCE):
            found = strong.conclusions(index, sources[block])
            is_new = ~index.has(Triples(sources[block][found.queries], np.full(len(found.queries), hop), found.targets))
            np.maximum.at(best[block], found.queries[is_new], strong.confidences[found.rules[is_new]])
        return best


@dataclass(frozen=True)
class GapModel:
    trees: Trees | None = None

    @classmethod
    def fit(cls, evidence: Evidence, held_out: Triples, seed: int) -> Self:
        """From the sources that lack a held-out triple, and a weighted sample of the others."""
        if held_out.size < tuned.FEWEST_RANKED_ANSWERS:
            return cls()
        profiles = Profiles(evidence)
        parts = []
        for hop in range(0, len(evidence.index.hops), 2):
            sources = profiles.likely_sources(hop)
            has_gap = np.isin(sources, held_out.sources[held_out.hops == hop])
            whole = sources[~has_gap]
            sample = whole[sample_rows(len(whole), tuned.SAMPLED_SOURCES, seed)]
            chosen = np.concatenate([sources[has_gap], sample])
            are_gaps = np.arange(len(chosen)) < np.count_nonzero(has_gap)
            weights = np.where(are_gaps, 1, len(whole) / max(1, len(sample)))
            parts.append((*profiles.inputs(hop, chosen), are_gaps, weights))
        inputs, guesses, are_gaps, weights = map(np.concatenate, zip(*parts, strict=True))
        return cls(Trees.fit(inputs, are_gaps, weights, tuned.GAP_TREES, offsets=guesses))

    def chances(self, profiles: Profiles, hop: int, sources: Integers) -> NDArray[np.float64]:
        inputs, guesses = profiles.inputs(hop, sources)
        corrections = self.trees.predict(inputs, raw_score=True) if self.trees and len(sources) else 0
        return np.asarray(expit(guesses.astype(np.float64) + corrections))
