"""Finds each hop's rules: the paths that often join the ends of its triples, and how often each is right."""

import numpy as np

from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sets import sorted_unique
from stencil_core.linalg.sparse import concatenated_ranges
from stencil_core.triples.index import Integers, TripleIndex, Triples, reverse_of
from stencil_core.triples.rules import LONGEST_BODY, NO_HOP, Rules
from stencil_core.tuning import triples as tuned

_SOURCES_AT_ONCE = 64


def mine_rules(index: TripleIndex, relation: int, seed: int) -> tuple[Rules, Rules]:
    """The rules of a relation's two hops, the forward one first."""
    rng = np.random.default_rng([seed, relation])
    forward = 2 * relation
    triples = index.triples_of(forward)
    sample = triples.take(sample_rows(triples.size, tuned.MINED_TRIPLES, rng))
    sample = sample.take(sample.sources != sample.targets)
    bodies = np.concatenate([_commonest(*found) for found in _bodies_joining(index, sample, rng)])
    return (
        _best(index, forward, bodies, rng),
        _best(index, reverse_of(forward), _walked_backwards(bodies), rng),
    )


def _bodies_joining(index: TripleIndex, sample: Triples, rng: np.random.Generator) -> list[tuple[Integers, Integers]]:
    """For each length: the triple whose ends a path joins, and that path's hops. The search meets in the middle."""
    joined, hops = index.hops_between(sample.sources, sample.targets)
    is_other = hops != sample.hops[joined]
    of_one_hop = joined[is_other], hops[is_other, None]

    near_owners, near = _some_edges(index, sample.sources, sample.targets, rng)
    steps, last_hops = index.hops_between(near.targets, sample.targets[near_owners])
    of_two_hops = near_owners[steps], np.column_stack([near.hops[steps], last_hops])

    far_owners, far = _some_edges(index, sample.targets, sample.sources, rng)
    far_counts = np.bincount(far_owners, minlength=sample.size)
    far_starts = far_counts.cumsum() - far_counts
    firsts = np.repeat(np.arange(near.size), far_counts[near_owners])
    lasts = concatenated_ranges(far_starts[near_owners], far_counts[near_owners])
    steps, middle_hops = index.hops_between(near.targets[firsts], far.targets[lasts])
    firsts = firsts[steps]
    lasts = lasts[steps]
    of_three_hops = near_owners[firsts], np.column_stack([near.hops[firsts], middle_hops, reverse_of(far.hops[lasts])])
    return [of_one_hop, of_two_hops, of_three_hops]


def _some_edges(
    index: TripleIndex, sources: Integers, avoided: Integers, rng: np.random.Generator
) -> tuple[Integers, Triples]:
    """A sample of each source's edges, with none to the entity that it is to avoid."""
    owners, edges = index.sample_edges(sources, tuned.MINED_EDGES, rng)
    is_kept = (edges.targets != avoided[owners]) & (edges.targets != edges.sources)
    return owners[is_kept], edges.take(is_kept)


def _commonest(triples: Integers, hops: Integers) -> Integers:
    """The bodies that join the ends of the most triples, padded to the longest length."""
    shape = (int(hops.max(initial=0)) + 1,) * hops.shape[1]
    codes = np.ravel_multi_index(tuple(hops.T), shape)
    codes = sorted_unique(codes * tuned.MINED_TRIPLES + triples) // tuned.MINED_TRIPLES  # a triple counts once
    distinct, supports = np.unique(codes, return_counts=True)
    best = np.argsort(-supports, kind="stable")[: tuned.TRIED_BODIES]
    bodies = np.column_stack(np.unravel_index(distinct[best], shape))
    return np.pad(bodies, ((0, 0), (0, LONGEST_BODY - len(shape))), constant_values=NO_HOP)


def _walked_backwards(bodies: Integers) -> Integers:
    backwards = np.full_like(bodies, NO_HOP)
    for row, body in enumerate(bodies):
        hops = body[body != NO_HOP]
        backwards[row, : len(hops)] = reverse_of(hops[::-1])
    return backwards


def _best(index: TripleIndex, head: int, bodies: Integers, rng: np.random.Generator) -> Rules:
    rules = _with_record(index, head, Rules.untried(bodies), rng)
    is_useful = (rules.true_cases >= tuned.FEWEST_TRUE_CASES) & (rules.confidences >= tuned.LEAST_CONFIDENCE)
    useful = rules.take(np.flatnonzero(is_useful))
    merit = useful.confidences * np.sqrt(useful.true_cases)
    return useful.take(np.argsort(-merit, kind="stable")[: tuned.KEPT_RULES])


def _with_record(index: TripleIndex, head: int, rules: Rules, rng: np.random.Generator) -> Rules:
    """Counts only sources that have the head, since one with none may just be undescribed (AMIE's PCA confidence)."""
    sources = rng.permutation(sorted_unique(index.triples_of(head).sources))[: tuned.MOST_COUNTED_SOURCES]
    cases = np.zeros(len(rules), dtype=np.int64)
    true_cases = np.zeros(len(rules), dtype=np.int64)
    paths_left = tuned.COUNTED_PATHS // max(len(index.hops), tuned.FEWEST_SHARES)
    for block in row_blocks(len(sources), _SOURCES_AT_ONCE):
        found = rules.conclusions(index, sources[block])
        owners, answers = index.follow(sources[block], head)
        is_true = np.isin(found.queries * index.entity_count + found.targets, owners * index.entity_count + answers)
        cases += np.bincount(found.rules, minlength=len(rules))
        true_cases += np.bincount(found.rules[is_true], minlength=len(rules))
        paths_left -= int(found.path_counts.sum())
        if paths_left < 0:
            break
    return Rules(rules.bodies, cases, true_cases)
