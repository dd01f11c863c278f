"""Likely duplicates among a type's nodes. Only pairs that share a rare term, or hash alike, are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stencil_core.analysis.content import Content
from stencil_core.analysis.explanations import column_names, shared_columns
from stencil_core.analysis.paths import Adjacency, Node
from stencil_core.analysis.search import Rows, top_k
from stencil_core.graph.graph import Graph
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


@dataclass(frozen=True)
class Duplicate:
    first: int
    second: int
    """Rows, of which the first is the earlier."""
    score: float
    """Their likeness, as `Content` gives it."""
    name_likeness: float | None
    """The cosine of their names; None where names have no part in the score."""
    feature_likeness: float | None
    """The cosine of their features; None where the type has none."""
    shared_features: list[str]
    shared_neighbors: list[Node]


def find_duplicates(
    graph: Graph, node_type: str, limit: int = 100, *, names: Sequence[str] | None = None, has_text: bool = False
) -> list[Duplicate]:
    """Find the pairs of nodes that are likeliest to be one thing, in time that grows with the nodes, not the pairs.

    Args:
        graph: The graph that holds the nodes. Its edges only explain a pair, and have no part in its score.
        node_type: The type to search.
        limit: The most pairs to give.
        names: Those of the feature columns. Without them, a column is named by its number.
        has_text: Whether some features were made from text, as for `Content`.

    Returns:
        The pairs that have anything in common, the likeliest first.
    """
    nodes = graph.nodes[node_type]
    content = Content(nodes, has_text=has_text)
    firsts, seconds = candidate_pairs(content)
    scores = content.pair_scores(firsts, seconds)
    best = top_k(scores, limit)
    best = best[scores[best] > 0]
    by_features, by_name = content.cosines(firsts[best], seconds[best])

    adjacency = Adjacency(graph)
    column_weights = content.weights.idf + 1  # a number's IDF is 0, and it must count too
    duplicates = []
    for rank, pair in enumerate(best):
        first = int(firsts[pair])
        second = int(seconds[pair])
        feature_likeness = None
        columns = []
        if nodes.features is not None:
            feature_likeness = min(float(by_features[rank]), 1.0)
            columns = shared_columns(nodes.features, first, second, tuned.MOST_REASONS, column_weights)
        duplicates.append(
            Duplicate(
                first=first,
                second=second,
                score=float(scores[pair]),
                name_likeness=min(float(by_name[rank]), 1.0) if content.name_share else None,
                feature_likeness=feature_likeness,
                shared_features=column_names(names, columns),
                shared_neighbors=_linked_to_both(adjacency, Node(node_type, first), Node(node_type, second)),
            )
        )
    return duplicates


def candidate_pairs(content: Content) -> tuple[Rows, Rows]:
    """Each once, with the earlier row first. A node is in a bounded number of them."""
    words, numbers, grams = content.rows
    count = len(numbers)
    rng = np.random.default_rng(0)
    batches = [
        *_sharing_rare_terms(words),
        *_sharing_rare_terms(grams),
        *_hashing_alike([words, numbers], rng),
        *_hashing_alike([grams], rng),
    ]
    # As one number each, pairs are quick to sort.
    keys = []
    for first, second in batches:
        earlier = np.minimum(first, second).astype(np.intp)
        later = np.maximum(first, second)
        keys.append(np.unique((earlier * count + later)[earlier != later]))
    return np.divmod(np.unique(np.concatenate(keys)), count)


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
