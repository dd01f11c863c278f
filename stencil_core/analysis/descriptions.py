"""What sets each cluster apart: the words, categories, attributes and linked nodes that are common in it alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import rel_entr

from stencil_core.analysis.explanations import column_name
from stencil_core.analysis.search import Rows, top_k
from stencil_core.features.kinds import dense_columns
from stencil_core.features.weights import FeatureWeights
from stencil_core.graph.attributes import Attribute
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import undirected_hops
from stencil_core.graph.nodes import Nodes
from stencil_core.linalg.sparse import Sparse, row_of
from stencil_core.tuning import analysis as tuned

TraitKind: TypeAlias = Literal["feature", "attribute", "linked"]

_MOST_OF_ONE_SOURCE = 4
_MOST_IN_TITLE = 3
_LONGEST_IN_TITLE = 40
_VAGUE_VALUES = "true", "false", "high", "low"


@dataclass(frozen=True)
class Trait:
    kind: TraitKind
    source: str
    """The column, the attribute, or the linked node's type."""
    value: str | None
    """The word, the category, the range or the node's name. None for a column that has no name."""
    share: float
    """Of the cluster's nodes that have it."""
    lift: float
    """That, over its share of all nodes."""


@dataclass(frozen=True)
class Description:
    title: str
    traits: list[Trait]
    """The most telling first."""


class _Terms(NamedTuple):
    """Things of one origin that a node either has or lacks."""

    kind: TraitKind
    matrix: Sparse
    """`[nodes, terms]`, which is not 0 where a node has a term."""
    name: Callable[[int], tuple[str, str | None]]
    """A term's source and value."""


class _ScoredTrait(NamedTuple):
    divergence: float
    trait: Trait


def describe_clusters(
    graph: Graph,
    node_type: str,
    clusters: NDArray[np.intp],
    rows: Rows | None = None,
    names: Sequence[str] | None = None,
    k: int = 0,
) -> list[Description]:
    """Give each cluster a title, and the traits that are common in it alone. Labels have no part.

    A trait counts by the Kullback-Leibler divergence of its share in the cluster from its share in all.

    Args:
        graph: The graph that holds the nodes.
        node_type: The type that was clustered.
        clusters: The cluster of each node, or of each of `rows`, counted from 0.
        rows: The nodes that `clusters` is for, if they are only a sample.
        names: Those of the feature columns. Without them, a column is named by its number.
        k: The number of clusters, where the last ones may have no node in the sample.

    Returns:
        A description for each cluster, in their order.
    """
    if rows is None:
        rows = np.arange(len(clusters))
    sizes = np.bincount(clusters, minlength=k)
    members = sparse.csr_array((np.ones(len(rows)), (clusters, np.arange(len(rows)))), shape=(len(sizes), len(rows)))
    found: list[list[_ScoredTrait]] = [[] for _ in sizes]
    for terms in _all_terms(graph, node_type, rows, names):
        has_term = abs(sparse.csr_array(terms.matrix, dtype=np.float64).sign())
        counts = members @ has_term
        overall_shares = counts.sum(axis=0) / len(rows)
        for cluster, size in enumerate(sizes.tolist()):
            present, present_counts = row_of(counts, cluster)
            shares = present_counts / max(1, size)
            found[cluster] += _telling_traits(terms, present, shares, overall_shares[present], size)
    return [_description(traits) for traits in found]


def _telling_traits(
    terms: _Terms, present: NDArray[np.intp], shares: NDArray[Any], overall_shares: NDArray[Any], size: int
) -> Iterator[_ScoredTrait]:
    """Among the terms that are `present` in a cluster of `size` nodes."""
    lifts = shares / overall_shares
    divergence = rel_entr(shares, overall_shares) + rel_entr(1 - shares, (1 - overall_shares).clip(min=1e-12))
    telling = np.flatnonzero((lifts >= tuned.LEAST_LIFT) & (size * divergence >= tuned.LEAST_EVIDENCE))
    for index in telling[top_k(divergence[telling], _MOST_OF_ONE_SOURCE)]:
        source, value = terms.name(int(present[index]))
        trait = Trait(terms.kind, source, value, float(shares[index]), float(lifts[index]))
        yield _ScoredTrait(float(divergence[index]), trait)


def _description(found: list[_ScoredTrait]) -> Description:
    # One column may be an attribute, a feature and a link at once.
    distinct: dict[tuple[str, str | None], _ScoredTrait] = {}
    for scored in found:
        value = scored.trait.value
        distinct.setdefault((scored.trait.source, None if value is None else value.casefold()), scored)
    traits = [scored.trait for scored in sorted(distinct.values(), key=lambda scored: -scored.divergence)]
    return Description(_title(traits), traits[: tuned.MOST_TRAITS])


def _title(traits: list[Trait]) -> str:
    unnamed_last = sorted(traits, key=lambda trait: trait.source.startswith("column "))
    distinct = {text.casefold(): text[:_LONGEST_IN_TITLE] for text in map(_in_title, unnamed_last)}
    return ", ".join(list(distinct.values())[:_MOST_IN_TITLE]) or "Nothing sets it apart"


def _in_title(trait: Trait) -> str:
    if trait.value is None:
        return trait.source
    is_clear_alone = trait.value[0].isalpha() and trait.value not in _VAGUE_VALUES
    return trait.value if is_clear_alone else f"{trait.source} {trait.value}"


def _all_terms(graph: Graph, node_type: str, rows: Rows, names: Sequence[str] | None) -> Iterator[_Terms]:
    nodes = graph.nodes[node_type].take(rows)
    for name, attribute in nodes.attributes.items():
        if attribute.kind in ("number", "date"):
            yield _ranges_of_attribute(name, attribute)
        else:
            yield _values_of_attribute(name, attribute)
    yield from _terms_of_features(nodes, names)
    for hop in undirected_hops(graph):
        if hop.step.source_type == node_type:
            yield _linked_nodes(graph, hop.step.target_type, hop.matrix()[rows])


def _terms_of_features(nodes: Nodes, names: Sequence[str] | None) -> Iterator[_Terms]:
    if nodes.features is None:
        return
    weights = FeatureWeights.fit(nodes.features, nodes.column_kinds)
    words = weights.tfidf.columns
    numbers = weights.scaler.columns
    if names:
        # An attribute says as much as a number of the same name, and in its own units.
        numbers = numbers[[names[column] not in nodes.attributes for column in numbers.tolist()]]

    def name_word(term: int) -> tuple[str, str | None]:
        source, _, value = column_name(names, words[term]).partition(": ")
        return source, value or None

    def name_quarter(term: int) -> tuple[str, str | None]:
        index, end = divmod(term, 2)
        return column_name(names, numbers[index]), ("low", "high")[end]

    yield _Terms("feature", nodes.features[:, words], name_word)
    if len(numbers):
        is_in_quarter, _ = _outer_quarters(dense_columns(nodes.features, numbers))
        yield _Terms("feature", is_in_quarter, name_quarter)


def _linked_nodes(graph: Graph, node_type: str, adjacency: Sparse) -> _Terms:
    nodes = graph.nodes[node_type]

    def name_node(row: int) -> tuple[str, str | None]:
        name = nodes.names[row] if nodes.names else None
        return node_type, name or nodes.ids[row]

    return _Terms("linked", adjacency, name_node)


def _ranges_of_attribute(name: str, attribute: Attribute) -> _Terms:
    is_in_quarter, quartiles = _outer_quarters(attribute.numbers[:, None])
    lower, upper = (_bound_as_text(bound, attribute.kind) for bound in quartiles[:, 0])
    ranges = f"≤ {lower}", f"≥ {upper}"
    return _Terms("attribute", is_in_quarter, lambda term: (name, ranges[term]))


def _bound_as_text(bound: float, kind: str) -> str:
    if kind == "date" and not np.isnan(bound):
        return str(np.datetime64(int(bound), "s"))[: len("YYYY-MM-DD")]
    return f"{bound:,.10g}" if abs(bound) >= 1e4 else f"{bound:.4g}"


def _values_of_attribute(name: str, attribute: Attribute) -> _Terms:
    """A node's value is held as a code, and a value that is a list has several terms."""
    codes_by_term = attribute.codes_by_term
    pairs = [(code, term) for term, codes in enumerate(codes_by_term.values()) for code in codes]
    codes, terms = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    shape = len(attribute.values.distinct), len(codes_by_term)
    terms_by_code = sparse.csr_array((np.ones(len(pairs)), (codes, terms)), shape)
    texts = [str(term).lower() if isinstance(term, bool) else term for term in codes_by_term]
    return _Terms("attribute", terms_by_code[attribute.values.codes], lambda term: (name, texts[term]))


def _outer_quarters(values: NDArray[Any]) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    """Two terms for each column: whether a node is in its lowest quarter, and in its highest. Also both quartiles."""
    known = values[~np.isnan(values).any(axis=1)]
    quartiles = np.quantile(known, [0.25, 0.75], axis=0, method="nearest") if len(known) else np.full((2, 1), np.nan)
    is_in_quarter = np.stack([values <= quartiles[0], values >= quartiles[1]], axis=2)
    return is_in_quarter.reshape(len(values), -1), quartiles
