"""A fitted recommender, asked by ids."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from stencil_core.analysis.paths import Adjacency
from stencil_core.archive import File
from stencil_core.errors import StencilError, listing, quote
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.evaluation.links import Links, is_within_type
from stencil_core.evaluation.purchases import Purchases
from stencil_core.graph.attributes import values_at
from stencil_core.graph.filters import matching
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import name_of
from stencil_core.graph.values import as_column, as_list, as_text
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sparse import row_of
from stencil_core.links.interactions import NO_NODE, Queries, Rows
from stencil_core.links.ranker import Ranker
from stencil_core.links.ranking import Basis, Filters, Ranking
from stencil_core.links.reasons import Explainer, Reason
from stencil_core.links.repeats.ranking import RepeatRanker
from stencil_core.links.signal_spec import SignalSpec
from stencil_core.links.storage import Model, read_recommender, write_recommender
from stencil_core.tuning import links as tuned

Ids: TypeAlias = Sequence[str | int]

_ITEMS_AT_ONCE = 2**17


@dataclass
class Report:
    evaluation: Evaluation | None = None
    signal_shares: dict[str, float] = field(default_factory=dict)
    relation_shares: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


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


class Recommender:
    """Ranks items for the sources of a graph. Get one from `fit_recommender` or `load`. Threads may share it.

    Attributes:
        graph: What its answers rest on.
        predict: The hop that it predicts, as text.
        source_type: The node type that items are recommended to.
        item_type: The node type that is recommended.
        report: Its evaluation, what it relies on, and any warnings.
        has_repeats: Whether people come back to the same items, so that a list includes those by default.
    """

    def __init__(self, spec: SignalSpec, model: Model, report: Report, with_events: Graph | None = None) -> None:
        self.graph = spec.graph
        self.predict = name_of(self.graph, [spec.hop])
        self.source_type = spec.hop.step.source_type
        self.item_type = spec.hop.step.target_type
        self.report = report
        self._spec = spec
        self.has_repeats = isinstance(model, RepeatRanker)
        self._ranking: Ranking
        if isinstance(model, RepeatRanker):
            self._ranking = spec.repeat_ranking(Purchases.of(with_events or self.graph, spec.hop), model)
        else:
            links = Links.of(spec.hop)
            candidates = spec.candidates(links, model.items.brought_up_to(links))
            ranker = model.ranker or Ranker.prior(candidates)
            model = model._replace(ranker=ranker)
            self._ranking = Ranking(candidates, ranker, is_within_type(spec.hop))
        self._model = model
        self._links = self._ranking.candidates.links
        self._explainer = Explainer(Adjacency(self.graph), spec.hop, self._ranking, spec.wording)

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
            ids: The ids of the only items to rank. Unknown ones are passed over.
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
        return list(self._lists(sources, self._links.of_sources(sources), k, filters, explain=explain))

    def complete(
        self,
        baskets: Sequence[Ids],
        k: int = 10,
        *,
        exclude: Ids = (),
        ids: Ids | None = None,
        where: Mapping[str, Any] | None = None,
        exclude_linked: bool | None = None,
        explain: bool = False,
    ) -> list[Recommendations]:
        """Rank the items for visitors whom the graph does not hold, and of whom only some items are known.

        Args:
            baskets: For each visitor, the ids of its items. Unknown ones are passed over.
            k: The most items in a list.
            exclude: The ids of items to leave out.
            ids: The ids of the only items to rank. Unknown ones are passed over.
            where: A filter that the items' attributes must pass.
            exclude_linked: Whether to leave out the basket's own items. By default, unless `has_repeats`.
            explain: Whether to give each item its reasons.

        Returns:
            A list for each basket, in order. One with no known item gets the most linked items.

        Raises:
            StencilError: If none of `ids` is known, or `k` or `where` is not valid.
        """
        listed = as_list(baskets, "baskets")
        rows = [self._known(basket, f"baskets[{number}]").tolist() for number, basket in enumerate(listed)]
        links = Links.of_baskets(rows, self._links.matrix.shape[1])
        filters = self._filters(exclude, ids, where, exclude_linked=exclude_linked)
        return list(self._lists(np.full(len(rows), NO_NODE), links, k, filters, explain=explain))

    def score(self, pairs: Sequence[tuple[str | int, str | int]]) -> list[float]:
        """Score any pairs as `recommend` would.

        Args:
            pairs: Each has the id of a source, and that of an item.

        Returns:
            For each pair a score from 0 to 1, which compares across sources but is no calibrated probability.

        Raises:
            StencilError: If an id is unknown.
        """
        asked = self._require(self.source_type, [source for source, _ in pairs], "The pairs' sources")
        items = self._require(self.item_type, [item for _, item in pairs], "The pairs' targets")
        if not len(asked):
            return []
        by_source = np.argsort(asked, kind="stable")
        sources, firsts = np.unique(asked[by_source], return_index=True)
        pairs_of_sources = np.split(by_source, firsts[1:])
        scores = np.empty(len(asked))
        for block in _batches(len(sources), max(map(len, pairs_of_sources))):
            queries = Queries.of(self._links, sources[block])
            found = self._ranking.score(queries, [items[own_pairs] for own_pairs in pairs_of_sources[block]])
            scores[np.concatenate(pairs_of_sources[block])] = np.concatenate(found)
        return list(scores.tolist())

    def attributes_of(self, items: Sequence[str]) -> list[dict[str, Any]]:
        """The attributes of each of these items, by name. An unknown id raises a `StencilError`."""
        rows = self._require(self.item_type, items, "items")
        return values_at(self.graph.nodes[self.item_type].attributes, rows)

    def has(self, node_type: str, node: str) -> bool:
        """Whether the graph has a node with this id. `node_type` is `source_type` or `item_type`."""
        return node in self._rows[node_type]

    def save(self, file: File) -> None:
        """Write the recommender, without its graph, as one npz file with no pickle.

        Args:
            file: A path, or a binary file that is open for writing.
        """
        write_recommender(file, self._spec, self._model, asdict(self.report))

    @classmethod
    def load(
        cls, file: File, graph: Graph, kept: Mapping[str, Rows] | None = None, *, keep_events: bool = True
    ) -> Self:
        """Read what `save` wrote. This needs no torch.

        Args:
            file: A path, or a binary file that is open for reading.
            graph: The one that it was fitted on, or one extended or updated from that, whose changes then count.
            kept: Where items were removed, the fitted rows of those that stay, by type, as in a `Change`.
            keep_events: Whether its `graph` keeps the events. Answers do without them, and they may be large.

        Raises:
            GraphError: If the graph's items are not those of the fit.
        """
        served = graph.without_labels() if keep_events else replace(graph.without_labels(), events=[])
        spec, model, report = read_recommender(file, served, kept or {})
        if report["evaluation"]:
            report["evaluation"] = Evaluation(**report["evaluation"])
        return cls(spec, model, Report(**report), graph)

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

    def _lists(
        self, sources: Rows, links: Links, k: int, filters: Filters, *, explain: bool
    ) -> Iterator[Recommendations]:
        """`links` has a row for each of the sources."""
        if not (isinstance(k, Integral) and k >= 1):
            raise StencilError(f"k is {quote(k)}. Give a whole number from 1 up.")
        items = self.graph.nodes[self.item_type]
        k = min(int(k), len(items))
        further_items = filters.candidates(k) if filters.allowed is None else len(filters.allowed)
        for block in _batches(len(sources), further_items):
            histories = links.of_sources(np.arange(block.start, block.stop))
            queries = Queries(sources[block], histories, self._links.matrix.shape[0])
            for row, ranked in enumerate(self._ranking.best(queries, k, filters)):
                own_items = set(row_of(histories.matrix, row)[0].tolist())
                found = []
                for item, score, inputs in zip(
                    ranked.items.tolist(), ranked.scores.tolist(), ranked.inputs, strict=True
                ):
                    name = items.names[item] if items.names else None
                    reasons = self._explainer.reasons(queries, row, item, inputs) if explain else None
                    found.append(Recommendation(items.ids[item], name, score, reasons, item in own_items))
                yield Recommendations(found, ranked.basis)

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

    @cached_property
    def _rows(self) -> dict[str, dict[str, int]]:
        kinds = {self.source_type, self.item_type}
        return {kind: {node: row for row, node in enumerate(self.graph.nodes[kind].ids)} for kind in kinds}


def _batches(count: int, items: int) -> list[slice]:
    """For sources that each have so many `items` scored beyond their candidates."""
    return row_blocks(count, min(tuned.SOURCES_AT_ONCE, _ITEMS_AT_ONCE // (tuned.CANDIDATES + items))) if count else []
