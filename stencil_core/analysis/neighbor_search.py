"""The neighbours that the service gives, from vectors in memory."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from stencil_core.analysis.neighbors import NeighborRanker, excluded_rows
from stencil_core.analysis.paths import Adjacency, Node
from stencil_core.analysis.search import ExactIndex, Match, Rows, Vectors
from stencil_core.errors import StencilError, choices, listing, quote
from stencil_core.graph.filters import matching
from stencil_core.graph.graph import Graph
from stencil_core.graph.labels import all_classes, classes_in
from stencil_core.graph.values import as_column, as_text
from stencil_core.linalg.rows import normalise_rows, row_norms


class Neighbor(NamedTuple):
    node: str
    score: float
    """The cosine."""


class NeighborSearch:
    """Exact search among a graph's nodes, by the cosine of their vectors.

    Args:
        graph: The graph that the vectors are for. Its ids, labels, attributes and edges serve the filters.
        vectors: `[nodes, d]` for each node type to search, with the default type first.

    Raises:
        StencilError: The vectors do not fit the graph, differ in width, or are not finite.
    """

    def __init__(self, graph: Graph, vectors: Mapping[str, Vectors]) -> None:
        if not isinstance(vectors, Mapping) or not vectors:
            raise StencilError("Give the vectors by node type, such as {'paper': model.embed()}.")
        self._graph = graph
        self._adjacency = Adjacency(graph)
        self._vectors = {node_type: _unit_vectors(graph, node_type, given) for node_type, given in vectors.items()}
        widths = {unit_vectors.shape[1] for unit_vectors in self._vectors.values()}
        if len(widths) > 1:
            raise StencilError("The types' vectors differ in width. Take the other types' from `spread`.")
        self._rows = {
            node_type: {node: row for row, node in enumerate(graph.nodes[node_type].ids)} for node_type in vectors
        }

    def neighbors(
        self,
        nodes: Sequence[str | int],
        k: int = 10,
        *,
        type: str | None = None,  # noqa: A002, as in the API and the client
        among: str | None = None,
        exclude_linked: bool = False,
        popularity: float = 0,
        label: str | int | None = None,
        ids: Sequence[str | int] | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> list[list[Neighbor]]:
        """Find the nearest neighbours of some nodes. A node is never its own neighbour.

        Args:
            nodes: The ids of the nodes to ask about.
            k: The most neighbours to give for each.
            type: The node type of `nodes`. By default it is the first that has vectors.
            among: The node type of the neighbours. By default it is `type`.
            exclude_linked: Whether to leave out the nodes that an edge joins to the one asked about.
            popularity: Neighbours are ranked by `cosine + popularity · ln(1 + their edges to nodes of type)`.
            label: Keeps only the neighbours that have this label.
            ids: Keeps only the neighbours with these ids.
            where: Keeps only the neighbours whose attributes pass this filter, such as `{"year": {"gte": 2017}}`.

        Returns:
            For each of `nodes`, its neighbours' ids and cosines, best first. A node of which nothing is known has none.

        Raises:
            StencilError: A node, type, label or attribute is unknown, or `k` or `popularity` is out of range.
        """
        node_type = self._known_type(type or next(iter(self._vectors)))
        among = self._known_type(among or node_type)
        if not (isinstance(k, Integral) and k >= 1):
            raise StencilError(f"k is {quote(k)}. Give a whole number from 1 up.")
        if not 0 <= popularity < np.inf:
            raise StencilError(f"popularity is {quote(popularity)}. Give a number from 0 up, such as 0.05.")
        rows = self._asked_rows(node_type, nodes)

        index = ExactIndex(self._vectors[among], self._allowed_rows(among, label, where))
        ranker = NeighborRanker(
            index,
            candidates=None if ids is None else index.passing(self._listed_rows(among, ids)),
            popularity=self._adjacency.popularity(among, node_type) if popularity else None,
            popularity_weight=popularity,
        )
        links = self._adjacency if exclude_linked else None
        excluded = [excluded_rows(Node(node_type, row), among, links) for row in rows]
        found = ranker.rank(self._vectors[node_type][rows], int(k), excluded)
        return [[self._neighbor(among, match) for match in matches] for matches in found]

    def _known_type(self, node_type: str) -> str:
        if node_type not in self._vectors:
            raise StencilError(
                f"There are no vectors of the type {quote(node_type)}. {choices(node_type, self._vectors)}"
            )
        return node_type

    def _asked_rows(self, node_type: str, nodes: Sequence[str | int]) -> list[int]:
        asked = as_column(nodes, "nodes", as_text)
        if unknown := [node for node in asked if node not in self._rows[node_type]]:
            raise StencilError(f"The graph has no {quote(node_type)} with these ids: {listing(unknown)}.")
        return [self._rows[node_type][node] for node in asked]

    def _allowed_rows(self, node_type: str, label: str | int | None, where: Mapping[str, Any] | None) -> Rows | None:
        """None, where all are."""
        labelled = None if label is None else self._rows_with_label(node_type, label)
        passes = None if where is None else matching(self._graph.nodes[node_type].attributes, where, node_type)
        if passes is None:
            return labelled
        return np.flatnonzero(passes) if labelled is None else labelled[passes[labelled]]

    def _rows_with_label(self, node_type: str, label: str | int) -> Rows:
        name = as_text(label, "label")
        labels = self._graph.nodes[node_type].labels or []
        rows = np.flatnonzero([name in classes_in(known) for known in labels])
        if not len(rows):
            raise StencilError(
                f"No {quote(node_type)} has the label {quote(name)}. {choices(name, all_classes(labels))}"
            )
        return rows

    def _listed_rows(self, node_type: str, ids: Sequence[str | int]) -> Rows:
        given = as_column(ids, "ids", as_text)
        rows = {self._rows[node_type][node] for node in given if node in self._rows[node_type]}
        if given and not rows:
            raise StencilError(f"The graph has no {quote(node_type)} with any of the ids {listing(given)}.")
        return np.array(sorted(rows), dtype=np.intp)

    def _neighbor(self, node_type: str, match: Match) -> Neighbor:
        cosine = max(-1.0, min(match.score, 1.0))  # rounding may take it just beyond
        return Neighbor(self._graph.nodes[node_type].ids[match.position], cosine)


def _unit_vectors(graph: Graph, node_type: str, given: Vectors) -> Vectors:
    """Copied only if they must be scaled."""
    if node_type not in graph.nodes:
        raise StencilError(f"The graph has no node type {quote(node_type)}. {choices(node_type, graph.nodes)}")
    vectors = np.asarray(given, dtype=np.float32)
    count = len(graph.nodes[node_type])
    if vectors.ndim != 2 or len(vectors) != count:
        raise StencilError(f"The vectors of {quote(node_type)} have the shape {vectors.shape}. Give {count} rows.")
    norms = row_norms(vectors)
    if not np.isfinite(norms).all():
        raise StencilError(f"The vectors of {quote(node_type)} hold NaN, infinity or huge values. Give finite ones.")
    return vectors if np.allclose(norms, 1, atol=1e-5) else normalise_rows(vectors.copy(), shortest=0)
