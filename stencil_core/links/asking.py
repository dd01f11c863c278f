"""What every recommender does with the ids that it is asked about."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.explanations import shared_names
from stencil_core.errors import StencilError, listing, quote
from stencil_core.graph.attributes import values_at
from stencil_core.graph.filters import matching
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.graph.values import as_column, as_text
from stencil_core.links.interactions import Rows
from stencil_core.links.ranking import Basis, Filters
from stencil_core.links.reasons import Reason
from stencil_core.tuning import links as tuned

Ids: TypeAlias = Sequence[str | int]


class Recommendation(NamedTuple):
    node: str
    name: str | None
    score: float
    reasons: list[Reason] | None
    repeat: bool = False
    """Whether the source has the item already."""


class Recommendations(NamedTuple):
    items: list[Recommendation]
    """Best first."""
    basis: Basis
    """What they rest on."""


class NodeRows(dict[str, dict[str, int]]):
    """By type, each id's row. A type's are worked out when they are first asked for."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def __missing__(self, node_type: str) -> dict[str, int]:
        self[node_type] = {node: row for row, node in enumerate(self._graph.nodes[node_type].ids)}
        return self[node_type]


class HopRecommender(ABC):
    """Ranks the items that one hop may lead to.

    Attributes:
        graph: What its answers rest on.
        relation: The name of the hop's relation.
        source_type: The node type that items are recommended to.
        item_type: The node type that is recommended.
        has_repeats: Whether people come back to the same items, so that a list includes those by default.
    """

    def __init__(self, graph: Graph, hop: Hop, rows: NodeRows, *, has_repeats: bool) -> None:
        self.graph = graph
        self.relation = hop.relation.name
        self.source_type = hop.step.source_type
        self.item_type = hop.step.target_type
        self.has_repeats = has_repeats
        self._rows = rows

    def recommend(
        self,
        nodes: Ids,
        k: int = 10,
        *,
        exclude: Ids = (),
        ids: Ids | None = None,
        where: Mapping[str, Any] | None = None,
        exclude_linked: bool | None = None,
        explain: bool = False,
    ) -> list[Recommendations]:
        """Rank the items for each of some sources. A node is never recommended to itself.

        Args:
            nodes: The ids of the sources.
            k: The most items in a list.
            exclude: The ids of items to leave out.
            ids: The ids of the only items to rank. Unknown ones are ignored.
            where: A filter that the items' attributes must pass, such as `{"price": {"lt": 20}}`.
            exclude_linked: Whether to leave out the items that a source already has. By default, unless `has_repeats`.
            explain: Whether to give each item its reasons.

        Returns:
            A list for each source, in the order of `nodes`.

        Raises:
            StencilError: If a source is unknown, none of `ids` is known, or `k` or `where` is not valid.
        """
        sources = self._require(self.source_type, nodes, "nodes")
        filters = self._filters(exclude, ids, where, exclude_linked=exclude_linked)
        return self._recommend(sources, self._list_length(k), filters, explain=explain)

    def score(self, pairs: Sequence[tuple[str | int, str | int]]) -> list[float]:
        """Score any pairs as `recommend` would.

        Args:
            pairs: Each has the id of a source, and that of an item.

        Returns:
            For each pair a score from 0 to 1, which compares across sources but is not a calibrated probability.

        Raises:
            StencilError: If an id is unknown.
        """
        asked = self._require(self.source_type, [source for source, _ in pairs], "The pairs' sources")
        items = self._require(self.item_type, [item for _, item in pairs], "The pairs' targets")
        if not len(asked):
            return []
        by_source = np.argsort(asked, kind="stable")
        sources, firsts = np.unique(asked[by_source], return_index=True)
        scores = np.empty(len(asked))
        scores[by_source] = np.concatenate(self._score(sources, np.split(items[by_source], firsts[1:])))
        return list(scores.tolist())

    def attributes_of(self, items: Sequence[str]) -> list[dict[str, Any]]:
        """The attributes of each of these items, by name. An unknown id raises a `StencilError`."""
        rows = self._require(self.item_type, items, "items")
        return values_at(self.graph.nodes[self.item_type].attributes, rows)

    def shared_features(self, item: str, reason: Reason, names: Sequence[str] | None) -> list[str]:
        """The `feature_columns` of a reason for an item, in words. `names` are those of the items' feature columns."""
        row = self._rows[self.item_type][item]
        return shared_names(self.graph.nodes[self.item_type], row, reason.feature_columns, names)

    def has(self, node_type: str, node: str) -> bool:
        """Whether the graph has a node with this id. `node_type` is `source_type` or `item_type`."""
        return node in self._rows[node_type]

    @abstractmethod
    def _recommend(self, sources: Rows, k: int, filters: Filters, *, explain: bool) -> list[Recommendations]: ...

    @abstractmethod
    def _score(self, sources: Rows, items: list[Rows]) -> list[NDArray[np.float64]]:
        """For each of some different sources, the scores of its own items."""

    def _list_length(self, k: int) -> int:
        if not (isinstance(k, Integral) and k >= 1):
            raise StencilError(f"k is {quote(k)}. Give a whole number from 1 up.")
        return min(int(k), len(self.graph.nodes[self.item_type]))

    def _filters(
        self, exclude: Ids, ids: Ids | None, where: Mapping[str, Any] | None, *, exclude_linked: bool | None
    ) -> Filters:
        allowed = None
        if ids is not None:
            allowed = self._known(ids, "ids")
            if len(ids) and not len(allowed):
                unknown = listing(list(map(str, ids)))
                raise StencilError(f"The graph has no {quote(self.item_type)} with any of the ids {unknown}.")
        never = None
        passes = None if where is None else matching(self.graph.nodes[self.item_type].attributes, where, self.item_type)
        if passes is not None:
            if allowed is not None:
                allowed = allowed[passes[allowed]]
            elif np.count_nonzero(passes) <= tuned.MOST_SCORED:
                allowed = np.flatnonzero(passes)
            else:
                never = np.flatnonzero(~passes)
        if exclude_linked is None:
            exclude_linked = not self.has_repeats
        return Filters(exclude_linked, self._known(exclude, "exclude"), allowed, never)

    def _require(self, node_type: str, nodes: Ids, place: str) -> Rows:
        asked = as_column(nodes, place, as_text)
        rows = self._rows[node_type]
        if unknown := [node for node in asked if node not in rows]:
            raise StencilError(f"The graph has no {quote(node_type)} with these ids: {listing(unknown)}.")
        return np.array([rows[node] for node in asked], dtype=np.intp)

    def _known(self, items: Ids, place: str) -> Rows:
        rows = self._rows[self.item_type]
        return np.array(
            sorted({rows[item] for item in as_column(items, place, as_text) if item in rows}), dtype=np.intp
        )
