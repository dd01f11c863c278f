"""Likely duplicates among a type's nodes. Only pairs that share a rare term, or hash alike, are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.content import Content
from stencil_core.analysis.explanations import shared_features
from stencil_core.analysis.paths import Adjacency, Node
from stencil_core.analysis.record_matching import RecordMatcher
from stencil_core.analysis.search import Rows, top_k
from stencil_core.graph.graph import Graph
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sets import sorted_unique
from stencil_core.linalg.sparse import (
    Sparse,
    column_lengths,
    compact,
    entry_rows,
    kept_entries,
    largest_in_rows,
    product_blocks,
)
from stencil_core.tuning import analysis as tuned

_HASH_BITS = 32
_PAIRS_AT_ONCE = 2**15


@dataclass(frozen=True)
class Duplicate:
    first: int
    second: int
    """Rows, of which the first is the earlier."""
    score: float
    """How far they agree, from 0 to 1, in all that both have a value for."""
    name_likeness: float | None
    """The cosine of their names; None unless both have one."""
    feature_likeness: float | None
    """The agreement of their features and tags; None where there are none to compare."""
    shared_features: list[str]
    shared_neighbors: list[Node]


def find_duplicates(
    graph: Graph, node_type: str, limit: int = 100, *, names: Sequence[str] | None = None
) -> list[Duplicate]:
    """Find the pairs of nodes that are likeliest to be one thing, in time that grows with the nodes, not the pairs.

    Args:
        graph: The graph that holds the nodes. Of its edges, only those to tags have a part in a score.
        node_type: The type to search.
        limit: The most pairs to give.
        names: Those of the feature columns. Without them, a column is named by its number.

    Returns:
        The pairs that agree more than chance explains, the likeliest first. There may be none.
    """
    nodes = graph.nodes[node_type]
    content = Content.of(graph, node_type, names=names)
    matcher = RecordMatcher(nodes, content)
    firsts, seconds = candidate_pairs(content)
    scores = np.zeros(len(firsts))
    for block in row_blocks(len(firsts), _PAIRS_AT_ONCE):
        scores[block] = matcher.scores(firsts[block], seconds[block])
    scores[_are_outdone(firsts, seconds, scores, len(nodes))] = 0
    best = top_k(scores, limit)
    best = best[scores[best] > 0]
    agreement = matcher.compare(firsts[best], seconds[best])

    adjacency = Adjacency(graph)
    column_weights = content.weights.idf[: nodes.feature_width] + 1  # a number's IDF is 0, and it must count too
    duplicates = []
    for rank, pair in enumerate(best):
        first = int(firsts[pair])
        second = int(seconds[pair])
        duplicates.append(
            Duplicate(
                first=first,
                second=second,
                score=float(scores[pair]),
                name_likeness=_unless_nan(agreement.names[rank]),
                feature_likeness=_unless_nan(agreement.features[rank]),
                shared_features=shared_features(nodes, first, second, tuned.MOST_REASONS, names, column_weights),
                shared_neighbors=_linked_to_both(adjacency, Node(node_type, first), Node(node_type, second)),
            )
        )
    return duplicates


def _are_outdone(firsts: Rows, seconds: Rows, scores: NDArray[np.float64], count: int) -> NDArray[np.bool_]:
    """The pairs that are not clear, and of which one node has a better match. Most are variants of one product."""
    best_scores = np.zeros(count)
    np.maximum.at(best_scores, firsts, scores)
    np.maximum.at(best_scores, seconds, scores)
    has_better = scores < np.maximum(best_scores[firsts], best_scores[seconds])
    return np.asarray(has_better & (scores < tuned.CLEAR_DUPLICATE_SCORE))


def _unless_nan(likeness: float) -> float | None:
    return None if np.isnan(likeness) else float(likeness)


def candidate_pairs(content: Content) -> tuple[Rows, Rows]:
    """Each once, with the earlier row first. A node is in a bounded number of them."""
    words, numbers, grams = content.rows
    count = len(numbers)
    rng = np.random.default_rng(0)
    batches = [
        *_sharing_rare_terms(words),
        *_sharing_rare_terms(grams),
        *_hashing_alike([words[:, : content.own_width], numbers], rng),
        *_hashing_alike([grams], rng),
    ]
    # As one number each, pairs are quick to sort.
    keys = []
    for first, second in batches:
        earlier = np.minimum(first, second).astype(np.intp)
        later = np.maximum(first, second)
        keys.append(sorted_unique((earlier * count + later)[earlier != later]))
    return np.divmod(sorted_unique(np.concatenate(keys)), count)


def _sharing_rare_terms(terms: Sparse) -> Iterator[tuple[Rows, Rows]]:
    """Blocking, by each node's heaviest terms among those that few others have."""
    frequency = column_lengths(terms)[terms.indices]
    rare_terms = kept_entries(terms, (frequency > 1) & (frequency <= tuned.LARGEST_BLOCK))
    blocking_terms = largest_in_rows(rare_terms, tuned.BLOCKING_TERMS)
    nodes_by_term = compact(terms.T)
    for block in product_blocks(blocking_terms, nodes_by_term):
        # One more is kept, since a node finds itself.
        nearest = largest_in_rows(blocking_terms[block] @ nodes_by_term, tuned.BLOCKED_CANDIDATES + 1)
        yield entry_rows(nearest) + block.start, nearest.indices


def _hashing_alike(parts: list[Any], rng: np.random.Generator) -> Iterator[tuple[Rows, Rows]]:
    """The nodes that lie side by side when sorted by the SimHash (Charikar, 2002) of their rows in `parts`."""
    if not any(part.size for part in parts):
        return
    for _ in range(tuned.HASH_TABLES):
        projections = sum(part @ rng.standard_normal((part.shape[1], _HASH_BITS), dtype=np.float32) for part in parts)
        bits = np.asarray(projections) > 0
        hashes = np.packbits(bits, axis=1).view(">u4")[:, 0]
        order = np.argsort(hashes, kind="stable")
        for gap in range(1, tuned.HASH_WINDOW + 1):
            yield order[:-gap], order[gap:]


def _linked_to_both(adjacency: Adjacency, first: Node, second: Node) -> list[Node]:
    shared = []
    for node_type in adjacency.graph.nodes:
        rows = np.intersect1d(adjacency.linked(first, node_type), adjacency.linked(second, node_type))
        shared += [Node(node_type, row) for row in rows[: tuned.MOST_REASONS].tolist()]
    return shared[: tuned.MOST_REASONS]
