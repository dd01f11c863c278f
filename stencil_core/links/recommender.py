"""A fitted recommender, asked by ids."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from stencil_core.analysis.paths import Adjacency
from stencil_core.archive import File
from stencil_core.errors import StencilError, listing, quote
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.graph.attributes import values_at
from stencil_core.graph.filters import matching
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import name_of
from stencil_core.graph.values import as_column, as_list, as_text
from stencil_core.linalg.blocks import row_blocks
from stencil_core.links.interactions import NO_NODE, Links, Queries, Rows, is_within_type
from stencil_core.links.item_models import ItemModels
from stencil_core.links.ranker import Ranker
from stencil_core.links.ranking import Basis, Filters, Ranking
from stencil_core.links.reasons import Explainer, Reason
from stencil_core.links.signal_spec import SignalSpec
from stencil_core.links.storage import read_recommender, write_recommender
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


class Recommendations(NamedTuple):
    items: list[Recommendation]
    """Best first."""
    basis: Basis
    """What they rest on."""


class Recommender:
    """Get one from `fitting.fit_recommender` or `load`. Safe to share between threads."""

    def __init__(self, spec: SignalSpec, models: ItemModels, ranker: Ranker | None, report: Report) -> None:
        self.graph, self.report, self._spec, self._models = spec.graph, report, spec, models
        self.predict = name_of(self.graph, [spec.hop])
        self.source_type, self.item_type = spec.hop.step[:2]
        self._links = Links.of(spec.hop)
        candidates = spec.candidates(self._links, models.brought_up_to(self._links))
        self._ranking = Ranking(candidates, ranker or Ranker.prior(candidates), is_within_type(spec.hop))
        self._explainer = Explainer(Adjacency(self.graph), spec.hop, self._ranking)

    def recommend(self, nodes: Ids, k: int = 10, **options: Any) -> list[Recommendations]:
        """For each source. The `options` are `exclude`, `ids`, `where`, `exclude_linked` and `explain`."""
        sources = self._require(self.source_type, nodes, "nodes")
        return list(self._lists(sources, self._links.of_sources(sources), k, **options))

    def complete(self, baskets: Sequence[Ids], k: int = 10, **options: Any) -> list[Recommendations]:
        """As `recommend`, for visitors of whom only some items are known. Unknown items are passed over."""
        rows = [self._known(basket, f"baskets[{n}]").tolist() for n, basket in enumerate(as_list(baskets, "baskets"))]
        links = Links.of_baskets(rows, self._links.matrix.shape[1])
        return list(self._lists(np.full(len(rows), NO_NODE), links, k, **options))

    def score(self, pairs: Sequence[tuple[str | int, str | int]]) -> list[float]:
        """For pairs of a source and an item, from 0 to 1: the scores of `recommend`."""
        asked = self._require(self.source_type, [source for source, _ in pairs], "The pairs' sources")
        items = self._require(self.item_type, [item for _, item in pairs], "The pairs' targets")
        order, scores = np.argsort(asked, kind="stable"), np.empty(len(asked))
        sources, firsts = np.unique(asked[order], return_index=True)
        groups = np.split(order, firsts[1:]) if len(order) else []
        for block in _batches(len(sources), max(map(len, groups), default=0)):
            found = self._ranking.score(Queries.of(self._links, sources[block]), [items[g] for g in groups[block]])
            scores[np.concatenate(groups[block])] = np.concatenate(found)
        return list(scores.tolist())

    def attributes_of(self, items: Sequence[str]) -> list[dict[str, Any]]:
        return values_at(self.graph.nodes[self.item_type].attributes, self._require(self.item_type, items, "items"))

    def has(self, node_type: str, node: str) -> bool:
        return node in self._rows[node_type]

    def save(self, file: File) -> None:
        """Write it, without the graph."""
        write_recommender(file, self._spec, self._models, self._ranking.ranker, asdict(self.report))

    @classmethod
    def load(cls, file: File, graph: Graph, kept: Mapping[str, Rows] | None = None) -> Self:
        """For the graph that it was fitted on, or one extended or updated from that, whose changes then count.

        Where items were removed, `kept` has the fitted rows of those that stay, by type, as in a `Change`.
        """
        spec, models, ranker, report = read_recommender(file, graph.without_labels(), kept or {})
        report["evaluation"] = report["evaluation"] and Evaluation(**report["evaluation"])
        return cls(spec, models, ranker, Report(**report))

    def _lists(
        self,
        sources: Rows,
        links: Links,
        k: int,
        *,
        exclude: Ids = (),
        ids: Ids | None = None,
        where: Mapping[str, Any] | None = None,
        exclude_linked: bool = True,
        explain: bool = False,
    ) -> Iterator[Recommendations]:
        if not (isinstance(k, Integral) and k >= 1):
            raise StencilError(f"k is {quote(k)}. Give a whole number from 1 up.")
        items, allowed = self.graph.nodes[self.item_type], None if ids is None else self._known(ids, "ids")
        if ids is not None and len(ids) and allowed is not None and not len(allowed):
            raise StencilError(
                f"The graph has no {quote(self.item_type)} with any of the ids {listing(list(map(str, ids)))}."
            )
        never = None
        if (passes := None if where is None else matching(items.attributes, where, self.item_type)) is not None:
            if allowed is None and np.count_nonzero(passes) > tuned.MOST_SCORED:
                never = np.flatnonzero(~passes)
            else:
                allowed = np.flatnonzero(passes) if allowed is None else allowed[passes[allowed]]
        filters, k = Filters(exclude_linked, self._known(exclude, "exclude"), allowed, never), min(int(k), len(items))
        for block in _batches(len(sources), len(allowed) if allowed is not None else filters.candidates(k)):
            queries = Queries(
                sources[block], links.of_sources(np.arange(block.start, block.stop)), self._links.matrix.shape[0]
            )
            for row, ranked in enumerate(self._ranking.best(queries, k, filters)):
                found = [
                    Recommendation(
                        items.ids[item],
                        items.names[item] if items.names else None,
                        score,
                        self._explainer.reasons(queries, row, item, inputs) if explain else None,
                    )
                    for item, score, inputs in zip(
                        ranked.items.tolist(), ranked.scores.tolist(), ranked.inputs, strict=True
                    )
                ]
                yield Recommendations(found, ranked.basis)

    def _require(self, node_type: str, nodes: Ids, place: str) -> Rows:
        asked, rows = as_column(nodes, place, as_text), self._rows[node_type]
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
