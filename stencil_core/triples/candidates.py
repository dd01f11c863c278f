"""Proposes the targets of a hop from some sources, and describes each to the ranker."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.triples.factors import Factors, Floats
from stencil_core.triples.index import Integers, TripleIndex, reverse_of
from stencil_core.triples.rules import LONGEST_BODY, Conclusions, Rules
from stencil_core.tuning import triples as tuned

_LEAST_PROBABILITY = 1e-12
_PRIOR_COUNT = 1e-3

SIGNALS = {"factorisation": 6, "rules": 6 + LONGEST_BODY, "degrees": 10}
"""How many of the ranker's inputs each has, in their order."""


class Candidates(NamedTuple):
    targets: Integers
    """`[sources, candidates]`"""
    is_open: NDArray[np.bool_]
    """False for one that only fills its row, since too few targets may be given."""
    inputs: Floats
    """`[sources, candidates, inputs]`"""
    priors: Floats
    """The log-odds by a fixed blend of the factorisation and the best rule, which the ranker corrects."""


@dataclass(frozen=True)
class Evidence:
    """All that is known of a graph, from which a hop's targets are ranked."""

    index: TripleIndex
    factors: Factors
    rules: list[Rules]
    """By hop."""


class Scores:
    """What the factorisation and the rules say of every target, for one batch of sources. A column is a target's row.

    Attributes:
        is_linked: Whether the graph has that triple.
        is_self: Whether it would join the source to itself, by a hop that never does.
        blend: The factorisation's probability, plus a part of the best rule's confidence.
    """

    def __init__(self, evidence: Evidence, hop: int, sources: Integers) -> None:
        self._index = evidence.index
        self._factors = evidence.factors
        self._rules = evidence.rules[hop]
        self._hop = hop
        self._sources = sources
        targets = self._index.possible_targets(hop)
        self._first_target = targets.start

        self._scores = self._factors.scores(sources, hop, targets)
        is_unknown = ~self._factors.entities[sources].any(axis=1)
        if is_unknown.any():  # a new node with no triple, for which the commonest answers are the best guess
            counts = self._index.degrees(np.arange(targets.start, targets.stop), reverse_of(hop))
            self._scores[is_unknown] = np.log(counts + _PRIOR_COUNT)
        self.is_linked = self._index.target_mask(sources, hop)
        self.is_self = np.zeros(self._scores.shape, dtype=bool)
        if self._index.possible_sources(hop) == targets and not self._index.has_loops[hop]:
            self.is_self[np.arange(len(sources)), sources - targets.start] = True

        # The softmax is over the targets that could still be missing.
        new_scores = np.where(self.is_linked | self.is_self, np.float32(-1e4), self._scores)
        self._best_scores = new_scores.max(axis=1, keepdims=True)
        new_scores -= self._best_scores
        self._log_sums = np.log(np.exp(new_scores, out=new_scores).sum(axis=1, keepdims=True))

        found = self._rules.conclusions(self._index, sources)
        self._conclusions = found._replace(targets=found.targets - targets.start)
        self.blend = np.exp((self._scores - self._best_scores - self._log_sums).clip(max=0))
        self._best_confidences = np.zeros_like(self._scores)
        places = found.queries * self._scores.shape[1] + self._conclusions.targets
        np.maximum.at(self._best_confidences.reshape(-1), places, self._rules.confidences[found.rules])
        self.blend += tuned.RULE_PRIORITY * self._best_confidences

    def best(self, count: int, is_closed: NDArray[np.bool_]) -> Candidates:
        """Each source's `count` likeliest targets by the fixed blend, of those that are not closed to it."""
        count = min(count, self.blend.shape[1])
        priorities = np.where(is_closed, np.float32(-1), self.blend)
        columns = np.argpartition(priorities, -count, axis=1)[:, -count:]
        return self.at(columns)._replace(is_open=~np.take_along_axis(is_closed, columns, axis=1))

    def at(self, columns: Integers) -> Candidates:
        """`columns` is `[sources, candidates]`."""
        targets = columns + self._first_target
        parts = [*self._factor_inputs(columns), *self._rule_inputs(columns), *self._degree_inputs(targets)]
        inputs = np.stack(np.broadcast_arrays(*parts), axis=-1, dtype=np.float32)
        chances = (np.take_along_axis(self.blend, columns, axis=1) / 2).clip(min=_LEAST_PROBABILITY)
        return Candidates(targets, np.ones(columns.shape, dtype=bool), inputs, np.log(chances / (1 - chances)))

    def mixed_chances(self, targets: Integers) -> NDArray[np.float64]:
        """With no trees: the rules share out their best confidence, and the factorisation shares out the rest."""
        columns = targets - self._first_target
        new_confidences = np.where(self.is_linked | self.is_self, np.float32(0), self._best_confidences)
        trust = new_confidences.max(axis=1, keepdims=True)
        total = (new_confidences**tuned.RULE_POWER).sum(axis=1, keepdims=True).clip(min=_LEAST_PROBABILITY)
        by_rules = np.take_along_axis(self._best_confidences, columns, axis=1) ** tuned.RULE_POWER / total
        log_chances = np.take_along_axis(self._scores, columns, axis=1) - self._best_scores - self._log_sums
        by_factors = np.exp(log_chances.clip(max=0), dtype=np.float64)
        return np.asarray(trust * by_rules.clip(max=1) + (1 - trust) * by_factors)

    def _factor_inputs(self, columns: Integers) -> list[NDArray[np.floating]]:
        scores = np.take_along_axis(self._scores, columns, axis=1)
        reverse_scores = self._factors.reverse_scores(self._sources, self._hop, columns + self._first_target)
        lead = scores - self._best_scores
        return [lead - self._log_sums, lead, scores, reverse_scores, scores + reverse_scores, self._log_sums]

    def _rule_inputs(self, columns: Integers) -> list[NDArray[np.floating]]:
        shape = self._scores.shape
        # A target may be asked about twice, so the sums are gathered for distinct ones.
        cells, cell_of_column = np.unique(np.arange(shape[0])[:, None] * shape[1] + columns, return_inverse=True)
        places, found = self._conclusions_in(cells)
        confidences = self._rules.confidences[found.rules]

        def summed(values: NDArray[np.floating] | None) -> NDArray[np.floating]:
            return np.bincount(places, values, minlength=len(cells))[cell_of_column].astype(np.float32)

        best_by_length = np.zeros((LONGEST_BODY, len(cells)), dtype=np.float32)
        np.maximum.at(best_by_length, (self._rules.lengths[found.rules] - 1, places), confidences)
        best = np.take_along_axis(self._best_confidences, columns, axis=1)
        best_of_new = np.where(self.is_linked, np.float32(0), self._best_confidences).max(axis=1, keepdims=True)
        return [
            best,
            best - best_of_new,
            summed(-np.log1p(-confidences)),
            summed(confidences**2),
            summed(confidences * np.log(found.path_counts)),
            summed(None),
            *best_by_length[:, cell_of_column],
        ]

    def _conclusions_in(self, cells: Integers) -> tuple[Integers, Conclusions]:
        """Those whose source and target make one of the cells, each with that cell's place."""
        is_wanted = np.zeros(self._scores.size, dtype=bool)
        is_wanted[cells] = True
        own_cells = self._conclusions.queries * self._scores.shape[1] + self._conclusions.targets
        wanted = np.flatnonzero(is_wanted[own_cells])
        return np.searchsorted(cells, own_cells[wanted]), Conclusions(*(part[wanted] for part in self._conclusions))

    def _degree_inputs(self, targets: Integers) -> list[NDArray[np.number]]:
        index = self._index
        hop = self._hop
        sources = self._sources[:, None]
        pairs, hops = index.hops_between(np.broadcast_to(sources, targets.shape).ravel(), targets.ravel())
        other_links = np.bincount(pairs[hops != hop], minlength=targets.size).reshape(targets.shape)
        size = index.hop_sizes[hop]
        return [
            index.degrees(sources, hop),
            index.total_degrees[sources],
            index.degrees(targets, reverse_of(hop)),
            index.degrees(targets, hop),
            index.total_degrees[targets],
            other_links,
            targets == sources,
            size / max(1, index.hop_source_counts[hop]),
            size / max(1, index.hop_source_counts[reverse_of(hop)]),
            size / max(1, index.edges.size),
        ]
