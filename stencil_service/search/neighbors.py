"""Nearest neighbours: a question's filters, turned into a `NeighborRanker` over the store."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.neighbors import NeighborRanker, excluded_rows
from stencil_core.analysis.paths import Node
from stencil_core.analysis.search import Match, Rows, Vectors, are_blank
from stencil_core.errors import choices, listing, quote
from stencil_core.graph.columns import Coded
from stencil_core.graph.filters import matching
from stencil_core.graph.labels import Label, all_classes, classes_in
from stencil_core.graph.suggestions import note_on_unknown_value
from stencil_service.errors import InvalidError, NotFoundError, TooLargeError
from stencil_service.explanations.pairs import BLANK_NOTE, NamedPath, NeighborExplainer
from stencil_service.graphs.loaded import loaded_graph_of
from stencil_service.limits import require_within
from stencil_service.search.content import ContentSearch
from stencil_service.search.type_index import LabelledNode, QueryVectors, TypeIndex
from stencil_service.store.label_sets import GRAPH_LABELS, find_label_set, load_classes
from stencil_service.store.results.nodes import NodeRow

_NO_MATCH = "No node has any of its words, or none that the filters leave."


class NeighborQuery(NamedTuple):
    k: int = 10
    among: str | None = None
    label: str | None = None
    label_set: str | None = None
    ids: list[str] | None = None
    exclude_linked: bool = False
    popularity: float = 0
    explain: bool = False
    where: dict[str, Any] | None = None
    by: Literal["vector", "features"] | None = None
    attributes: bool = True


class Neighbor(NamedTuple):
    node: LabelledNode
    score: float
    reason: NamedPath | None = None
    shared_features: list[str] | None = None


@dataclass(frozen=True)
class FilteredIndex:
    """A type's vectors as an `Index`, whose filters are a test of the graph's own labels, and a mask."""

    index: TypeIndex
    is_wanted: Callable[[Label], bool] | None = None
    allowed: NDArray[np.bool_] | None = None

    def nearest(self, queries: Vectors, k: int) -> list[list[Match]]:
        return self.index.collection.nearest(self.index.session, queries, k, self.is_wanted, self.allowed)

    def passing(self, rows: Rows) -> Rows:
        if self.is_wanted is None:
            return rows if self.allowed is None else rows[self.allowed[rows]]
        return self.passing_nodes(self.index.collection.by_position(self.index.session, rows).values())

    def passing_nodes(self, nodes: Iterable[NodeRow]) -> Rows:
        kept = (node for node in nodes if self.is_wanted is None or self.is_wanted(node.label))
        rows = np.array(sorted(node.position for node in kept), dtype=np.intp)
        return rows if self.allowed is None else rows[self.allowed[rows]]

    def read(self, rows: Rows) -> Vectors:
        return self.index.collection.vectors(self.index.session, rows)


def find_neighbors(
    index: TypeIndex, queries: QueryVectors, query: NeighborQuery, texts: list[str] | None = None
) -> list[list[Neighbor]]:
    """With `texts`, the `queries` are theirs."""
    among = index.of_type(query.among)
    _require_answerable(among, queries, query)
    label_set = _later_labels(among, query)
    sources = [Node(index.type, position) for position in queries.positions.tolist()]
    adjacency = loaded_graph_of(index.store, index.session, index.job_id).adjacency if query.exclude_linked else None
    excluded = [excluded_rows(source, among.type, adjacency) - {-1} for source in sources]
    ranker = _ranker(index, among, query, label_set)
    if query.by == "features" or (texts is not None and query.by is None):
        found = _by_content(index, among, queries, texts, query, ranker, excluded)
    else:
        found = ranker.rank(queries.vectors, query.k, excluded)
    rows = among.collection.by_position(among.session, [match.position for matches in found for match in matches])
    nodes = dict(zip(rows, among.described(list(rows.values()), label_set, attributes=query.attributes), strict=True))
    explainer = NeighborExplainer(index) if query.explain else None

    def as_neighbor(source: Node, row: int, score: float) -> Neighbor:
        cosine = max(-1.0, min(score, 1.0))  # rounding may take it just past either end
        if explainer is None:
            return Neighbor(nodes[row], cosine)
        reason, shared_features = explainer(source, Node(among.type, row))
        return Neighbor(nodes[row], cosine, reason, shared_features)

    return [
        [as_neighbor(source, row, score) for row, score in matches]
        for source, matches in zip(sources, found, strict=True)
    ]


def queries_of_texts(index: TypeIndex, texts: list[str], query: NeighborQuery) -> QueryVectors:
    if query.by == "vector":
        return ContentSearch(index).query_vectors(texts)
    return QueryVectors(np.zeros((len(texts), index.collection.dimensions), np.float32), [None] * len(texts), [])


def notes_on(
    index: TypeIndex, queries: QueryVectors, query: NeighborQuery, found: list[list[Neighbor]]
) -> list[str | None]:
    """For each query that has no neighbours, why not, where that is known."""
    filter_note = None
    if query.where and not any(found):
        among = index.of_type(query.among)
        filter_note = note_on_unknown_value(among.attributes, query.where, among.type)
    notes: list[str | None] = []
    for vector, is_blank, neighbors in zip(queries.vectors, are_blank(queries.vectors), found, strict=True):
        if neighbors:
            notes.append(None)
        elif filter_note:
            notes.append(filter_note)
        elif is_blank:
            notes.append(BLANK_NOTE)
        elif vector.any():
            notes.append(None)
        else:  # a text, which has no vector
            notes.append(_NO_MATCH)
    return notes


def _by_content(
    index: TypeIndex,
    among: TypeIndex,
    queries: QueryVectors,
    texts: list[str] | None,
    query: NeighborQuery,
    ranker: NeighborRanker,
    excluded: list[set[int]],
) -> list[list[Match]]:
    if query.popularity or (texts is None and (None in queries.nodes or among.type != index.type)):
        raise InvalidError("by=features compares nodes of one type, or texts. Leave out vectors, among and popularity.")
    search = ContentSearch(among)
    filtered = ranker.index
    assert isinstance(filtered, FilteredIndex)
    allowed = np.ones(among.collection.count, dtype=bool) if filtered.allowed is None else filtered.allowed.copy()
    if ranker.candidates is not None:
        allowed &= np.isin(np.arange(len(allowed)), ranker.candidates)
    if filtered.is_wanted:
        labels = Coded.of(search.content_index.labels or [None] * len(allowed))
        allowed &= labels.spread(list(map(filtered.is_wanted, labels.distinct)), bool)
    if texts is None:
        return search.nearest_to_nodes(queries.positions, query.k, allowed, excluded)
    return search.nearest_to_texts(texts, query.k, allowed)


def _require_answerable(among: TypeIndex, queries: QueryVectors, query: NeighborQuery) -> None:
    settings = among.store.settings
    require_within(settings, "max_k", query.k, "k", InvalidError)
    total = len(queries.nodes) * min(query.k, among.collection.count)
    limit = "max_explained_neighbors" if query.explain else "max_request_neighbors"
    require_within(settings, limit, total, "Nodes times k", TooLargeError)
    require_within(settings, "max_request_neighbors", len(query.ids or ()), "The number of ids", TooLargeError)
    if (query.explain or query.exclude_linked) and None in queries.nodes:
        raise InvalidError(
            "A raw vector or a text has no edges, so explain and exclude_linked need nodes. Leave them out."
        )


def _later_labels(among: TypeIndex, query: NeighborQuery) -> LabelSet | None:
    """None for the graph's own, which the vector store holds."""
    if query.label is None and query.label_set is None:
        return None
    stored = find_label_set(among.session, among.collection, query.label_set)
    return load_classes(among.store, among.session, stored) if stored and stored.name != GRAPH_LABELS else None


def _ranker(index: TypeIndex, among: TypeIndex, query: NeighborQuery, label_set: LabelSet | None) -> NeighborRanker:
    allowed = None if query.where is None else matching(among.attributes, query.where, among.type)
    filtered = FilteredIndex(among, None, allowed)
    candidates = None
    popularity = None
    label = query.label
    if label is not None:
        names = all_classes(label_set.distinct if label_set else among.graph_labels())
        if label not in names:
            raise NotFoundError(f"Job {among.job_id} has no label {quote(label)}. {choices(label, names[:1000])}")
        if label_set:
            candidates = filtered.passing(label_set.having(label))
        else:
            filtered = FilteredIndex(among, lambda known: label in classes_in(known), allowed)
    if query.ids is not None:
        listed = filtered.passing_nodes(_listed(among, query.ids))
        candidates = listed if candidates is None else listed[np.isin(listed, candidates)]
    if query.popularity:
        popularity = loaded_graph_of(index.store, index.session, index.job_id).adjacency.popularity(
            among.type, index.type
        )
    return NeighborRanker(filtered, candidates, popularity, query.popularity)


def _listed(among: TypeIndex, ids: list[str]) -> Iterable[NodeRow]:
    if not (found := among.collection.by_id(among.session, ids)) and ids:
        raise NotFoundError(
            f"Job {among.job_id} has no {quote(among.type)} with any of the ids {listing(ids)}. "
            "In a query string, repeat ids= for each."
        )
    return found.values()
