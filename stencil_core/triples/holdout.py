"""Holds triples out of a graph, for the ranker to learn from and for the evaluation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.graph import Graph
from stencil_core.linalg.sampling import sample_rows
from stencil_core.triples.index import TripleIndex, Triples, reverse_of
from stencil_core.tuning import triples as tuned

_CHECKED_TRIPLES = 2000


@dataclass(frozen=True)
class HeldOut:
    known: TripleIndex
    """The graph without them."""
    fitted: Triples
    """Those that choose the penalty and train the ranker."""
    evaluated: Triples
    is_restated: NDArray[np.bool_]
    """For each evaluated triple, whether a known one says the same, as its inverse does."""


def hold_out(index: TripleIndex, seed: int) -> HeldOut | None:
    """None if the graph is too small. A triple goes with the whole event that gave it.

    Half of the triples also take along those that restate them. The ranker then learns both to fill in a missing
    inverse and to find what is really new, and the evaluation can tell the two apart.
    """
    rng = np.random.default_rng(seed)
    triples = index.triples
    count = min(int(tuned.HELD_OUT_SHARE * triples.size), tuned.MOST_HELD_OUT)
    if count < tuned.FEWEST_HELD_OUT:
        return None
    drawn = triples.take(sample_rows(triples.size, count, rng))
    restating = _restating_hops(index, rng)
    _, restatements = _restatements(index, restating, drawn.take(rng.random(count) < 1 / 2))
    known = TripleIndex(_without(index, _without(index, index.graph, drawn), restatements))

    hidden = triples.take(~known.has(triples))
    # Two entities' triples stay together, or the ranker would be scored on the twin of one that it has learned.
    pairs = np.minimum(hidden.sources, hidden.targets) * index.entity_count + np.maximum(hidden.sources, hidden.targets)
    distinct_pairs, pair_numbers = np.unique(pairs, return_inverse=True)
    is_evaluated = (rng.permutation(len(distinct_pairs)) < tuned.EVALUATED_SHARE * len(distinct_pairs))[pair_numbers]
    evaluated = hidden.take(is_evaluated)
    restated, _ = _restatements(known, restating, evaluated)
    return HeldOut(known, hidden.take(~is_evaluated), evaluated, np.isin(np.arange(evaluated.size), restated))


def _restating_hops(index: TripleIndex, rng: np.random.Generator) -> NDArray[np.bool_]:
    """`[body, head]`: whether the head joins nearly every pair that the body joins."""
    restating = np.zeros((len(index.hops), len(index.hops)), dtype=bool)
    for body in range(0, len(index.hops), 2):
        triples = index.triples_of(body)
        sample = triples.take(sample_rows(triples.size, _CHECKED_TRIPLES, rng))
        _, heads = index.hops_between(sample.sources, sample.targets)
        shares = np.bincount(heads, minlength=len(index.hops)) / (sample.size + 1)
        heads = np.flatnonzero(shares >= tuned.RESTATING)
        restating[body, heads] = True
        restating[reverse_of(body), reverse_of(heads)] = True
    np.fill_diagonal(restating, val=False)
    return restating


def _restatements(
    index: TripleIndex, restating: NDArray[np.bool_], triples: Triples
) -> tuple[NDArray[np.int64], Triples]:
    """The edges that restate the triples, each with the place of its triple."""
    owners, hops = index.hops_between(triples.sources, triples.targets)
    does_restate = restating[hops, triples.hops[owners]]
    owners = owners[does_restate]
    return owners, Triples(triples.sources[owners], hops[does_restate], triples.targets[owners])


def _without(index: TripleIndex, graph: Graph, edges: Triples) -> Graph:
    edges = edges.both_ways()
    for hop in np.unique(edges.hops[edges.hops % 2 == 0]).tolist():
        own = edges.take(edges.hops == hop)
        source_rows = own.sources - index.possible_sources(hop).start
        target_rows = own.targets - index.possible_targets(hop).start
        graph = graph.without_events(index.hops[hop].relation, source_rows, target_rows)
    return graph
