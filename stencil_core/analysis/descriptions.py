"""What sets each cluster apart: the words, categories, attributes and linked nodes that are common in it alone."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import rel_entr

from stencil_core.analysis.explanations import column_name
from stencil_core.analysis.fields import attribute_field
from stencil_core.analysis.search import Rows, top_k
from stencil_core.analysis.titles import MOST_IN_TITLE, distinct_titles
from stencil_core.features.kinds import dense_columns
from stencil_core.features.weights import FeatureWeights
from stencil_core.graph.attributes import Attribute
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import undirected_hops
from stencil_core.graph.nodes import Nodes
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import Sparse, column_lengths, row_lengths, row_of, scaled
from stencil_core.tuning import analysis as tuned

TraitKind: TypeAlias = Literal["feature", "attribute", "linked"]

_MOST_OF_ONE_SOURCE = 4
_UNNAMED_COLUMN = re.compile(r"\bcolumn \d+$")
_LONGEST_CODE = 2
_VAGUE_VALUES = "true", "false", "high", "low"


@dataclass(frozen=True)
class Trait:
    kind: TraitKind
    source: str
    """The column, the attribute, or the linked node's type. A trait of linked nodes reads `movie's genres`."""
    value: str | None
    """The word, the category, the range or the node's name. None for a column that has no name."""
    share: float
    """Of the cluster's nodes that have it; or, on average, of each one's linked nodes."""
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
    *,
    linked_names: Mapping[str, Sequence[str]] | None = None,
    typical: Rows | None = None,
) -> list[Description]:
    """Give each cluster a title of its own, and the traits that are common in it alone. Labels have no part.

    A trait counts by the Kullback-Leibler divergence of its share in the cluster from its share in all.

    Args:
        graph: The graph that holds the nodes.
        node_type: The type that was clustered.
        clusters: The cluster of each node, or of each of `rows`, counted from 0.
        rows: The nodes that `clusters` is for, if they are only a sample.
        names: Those of the feature columns. Without them, a column is named by its number.
        k: The number of clusters, where the last ones may have no node in the sample.
        linked_names: Those of the other types' feature columns, by type.
        typical: A node of each cluster, which names it where its traits do not. Without them, any member does.

    Returns:
        A description for each cluster, in their order.
    """
    if rows is None:
        rows = np.arange(len(clusters))
    sizes = np.bincount(clusters, minlength=k)
    members = sparse.csr_array((np.ones(len(rows)), (clusters, np.arange(len(rows)))), shape=(len(sizes), len(rows)))
    found = _traits_by_cluster(members, _all_terms(graph, node_type, rows, names))
    # A director has no traits of her own, and shares no film with another. But her films have traits.
    if any(len(traits) < MOST_IN_TITLE for traits in found):
        inherited = _traits_of_linked_nodes(graph, node_type, rows, members, linked_names or {})
        found = [own if len(own) >= MOST_IN_TITLE else own + more for own, more in zip(found, inherited, strict=True)]

    if typical is None:
        typical = np.zeros(len(sizes), dtype=np.intp)
        typical[clusters] = rows
    all_traits = [_distinct_traits(traits) for traits in found]
    examples = [_name_of(graph.nodes[node_type], row) for row in typical.tolist()]
    titles = distinct_titles(list(map(_title_phrases, all_traits)), examples)
    return [Description(title, traits[: tuned.MOST_TRAITS]) for title, traits in zip(titles, all_traits, strict=True)]


def _traits_by_cluster(members: Sparse, all_terms: Iterable[_Terms]) -> list[list[_ScoredTrait]]:
    """`members` is `[clusters, nodes]`: how much each node counts in each cluster."""
    sizes = members.sum(axis=1)
    found: list[list[_ScoredTrait]] = [[] for _ in sizes]
    for terms in all_terms:
        has_term = abs(sparse.csr_array(terms.matrix, dtype=np.float64).sign())
        counts = members @ has_term
        overall_shares = (counts.sum(axis=0) / sizes.sum()).clip(max=1)
        for cluster, size in enumerate(sizes.tolist()):
            present, present_counts = row_of(counts, cluster)
            shares = (present_counts / size).clip(max=1)
            found[cluster] += _telling_traits(terms, present, shares, overall_shares[present], size)
    return found


def _traits_of_linked_nodes(
    graph: Graph, node_type: str, rows: Rows, members: Sparse, names: Mapping[str, Sequence[str]]
) -> list[list[_ScoredTrait]]:
    """A member's linked nodes of one relation count as one together, or the best linked would have every trait."""
    found: list[list[_ScoredTrait]] = [[] for _ in range(members.shape[0])]
    for hop in undirected_hops(graph):
        linked_type = hop.step.target_type
        if hop.step.source_type != node_type or linked_type == node_type:
            continue
        links = hop.matrix()[rows].sign()
        linked_rows = np.flatnonzero(column_lengths(links))
        if not len(linked_rows):
            continue
        linked_rows = linked_rows[sample_rows(len(linked_rows), tuned.DESCRIBING_LINKED_NODES)]
        links = links[:, linked_rows]
        linked_members = members @ scaled(links, rows=1 / row_lengths(links).clip(min=1))
        terms = _all_terms(graph, linked_type, linked_rows, names.get(linked_type), skipped_type=node_type)
        for traits, of_linked in zip(found, _traits_by_cluster(linked_members, terms), strict=True):
            for divergence, trait in of_linked:
                source = f"{linked_type}'s {trait.source}"
                traits.append(_ScoredTrait(divergence, replace(trait, kind="linked", source=source)))
    return found


def _telling_traits(
    terms: _Terms, present: NDArray[np.intp], shares: NDArray[Any], overall_shares: NDArray[Any], size: float
) -> Iterator[_ScoredTrait]:
    """Among the terms that are `present` in a cluster of `size` nodes."""
    lifts = shares / overall_shares
    divergence = rel_entr(shares, overall_shares) + rel_entr(1 - shares, (1 - overall_shares).clip(min=1e-12))
    telling = np.flatnonzero((lifts >= tuned.LEAST_LIFT) & (size * divergence >= tuned.LEAST_EVIDENCE))
    for index in telling[top_k(divergence[telling], _MOST_OF_ONE_SOURCE)]:
        source, value = terms.name(int(present[index]))
        trait = Trait(terms.kind, source, value, float(shares[index]), float(lifts[index]))
        yield _ScoredTrait(float(divergence[index]), trait)


def _distinct_traits(found: list[_ScoredTrait]) -> list[Trait]:
    """The most telling first. One column may be an attribute, a feature and a link at once."""
    distinct: dict[tuple[str, str | None], _ScoredTrait] = {}
    for scored in found:
        value = scored.trait.value
        distinct.setdefault((scored.trait.source, None if value is None else value.casefold()), scored)
    return [scored.trait for scored in sorted(distinct.values(), key=lambda scored: -scored.divergence)]


def _title_phrases(traits: list[Trait]) -> list[str]:
    unnamed_last = sorted(traits, key=lambda trait: bool(_UNNAMED_COLUMN.search(trait.source)))
    return list(map(_in_title, unnamed_last))


def _in_title(trait: Trait) -> str:
    if trait.value is None:
        return trait.source
    is_clear_alone = len(trait.value) > _LONGEST_CODE and trait.value[0].isalpha() and trait.value not in _VAGUE_VALUES
    return trait.value if is_clear_alone else f"{trait.source} {trait.value}"


def _all_terms(
    graph: Graph, node_type: str, rows: Rows, names: Sequence[str] | None, skipped_type: str | None = None
) -> Iterator[_Terms]:
    nodes = graph.nodes[node_type].take(rows)
    for name, attribute in nodes.attributes.items():
        if attribute.kind in ("number", "date"):
            yield _ranges_of_attribute(name, attribute)
        else:
            yield _values_of_attribute(name, attribute)
    yield from _terms_of_features(nodes, names)
    for hop in undirected_hops(graph):
        if hop.step.source_type == node_type and hop.step.target_type != skipped_type:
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
    return _Terms("linked", adjacency, lambda row: (node_type, _name_of(graph.nodes[node_type], row)))


def _name_of(nodes: Nodes, row: int) -> str:
    name = nodes.names[row] if nodes.names else None
    return name or nodes.ids[row]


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
    field = attribute_field(name, attribute)
    texts = [str(term).lower() if isinstance(term, bool) else term for term in field.values]
    return _Terms("attribute", field.matrix, lambda term: (name, texts[term]))


def _outer_quarters(values: NDArray[Any]) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    """Two terms for each column: whether a node is in its lowest quarter, and in its highest. Also both quartiles."""
    known = values[~np.isnan(values).any(axis=1)]
    quartiles = np.quantile(known, [0.25, 0.75], axis=0, method="nearest") if len(known) else np.full((2, 1), np.nan)
    is_in_quarter = np.stack([values <= quartiles[0], values >= quartiles[1]], axis=2)
    return is_in_quarter.reshape(len(values), -1), quartiles
