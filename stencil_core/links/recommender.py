"""A fitted recommender, asked by ids."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.paths import Adjacency
from stencil_core.archive import File
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.evaluation.links import Links, is_within_type
from stencil_core.evaluation.purchases import Purchases
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import name_of
from stencil_core.graph.values import as_list
from stencil_core.linalg.blocks import map_in_threads, row_blocks
from stencil_core.linalg.sparse import row_of
from stencil_core.links.asking import HopRecommender, Ids, NodeRows, Recommendation, Recommendations
from stencil_core.links.interactions import NO_NODE, Queries, Rows
from stencil_core.links.ranker import Ranker
from stencil_core.links.ranking import Filters, Ranked, Ranking
from stencil_core.links.reasons import Explainer
from stencil_core.links.repeats.ranking import RepeatRanker
from stencil_core.links.signal_spec import SignalSpec
from stencil_core.links.storage import Model, read_recommender, write_recommender
from stencil_core.tuning import links as tuned

_ITEMS_AT_ONCE = 2**17


@dataclass
class Report:
    evaluation: Evaluation | None = None
    signal_shares: dict[str, float] = field(default_factory=dict)
    relation_shares: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class Recommender(HopRecommender):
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
        super().__init__(spec.graph, spec.hop, NodeRows(spec.graph), has_repeats=isinstance(model, RepeatRanker))
        self.predict = name_of(self.graph, [spec.hop])
        self.report = report
        self._spec = spec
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
            baskets: For each visitor, the ids of its items. Unknown ones are ignored.
            k: The most items in a list.
            exclude: The ids of items to leave out.
            ids: The ids of the only items to rank. Unknown ones are ignored.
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
        return self._lists(np.full(len(rows), NO_NODE), links, self._list_length(k), filters, explain=explain)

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

    def _recommend(self, sources: Rows, k: int, filters: Filters, *, explain: bool) -> list[Recommendations]:
        return self._lists(sources, self._links.of_sources(sources), k, filters, explain=explain)

    def _score(self, sources: Rows, items: list[Rows]) -> list[NDArray[np.float64]]:
        def scores_of(block: slice) -> list[NDArray[np.float64]]:
            return self._ranking.score(Queries.of(self._links, sources[block]), items[block])

        batches = map_in_threads(scores_of, _batches(len(sources), max(map(len, items))))
        return [scores for batch in batches for scores in batch]

    def _lists(self, sources: Rows, links: Links, k: int, filters: Filters, *, explain: bool) -> list[Recommendations]:
        """`links` has a row for each of the sources."""

        def lists_of(block: slice) -> list[Recommendations]:
            histories = links.of_sources(np.arange(block.start, block.stop))
            queries = Queries(sources[block], histories, self._links.matrix.shape[0])
            best = self._ranking.best(queries, k, filters)
            return [self._by_id(queries, row, ranked, explain=explain) for row, ranked in enumerate(best)]

        further_items = filters.candidates(k) if filters.allowed is None else len(filters.allowed)
        batches = map_in_threads(lists_of, _batches(len(sources), further_items))
        return [found for batch in batches for found in batch]

    def _by_id(self, queries: Queries, row: int, ranked: Ranked, *, explain: bool) -> Recommendations:
        items = self.graph.nodes[self.item_type]
        own_items = set(row_of(queries.links.matrix, row)[0].tolist())
        found = []
        for place, (item, score) in enumerate(zip(ranked.items.tolist(), ranked.scores.tolist(), strict=True)):
            name = items.names[item] if items.names else None
            reasons = self._explainer.reasons(queries, row, item, ranked.inputs[place]) if explain else None
            found.append(Recommendation(items.ids[item], name, score, reasons, item in own_items))
        return Recommendations(found, ranked.basis)


def _batches(count: int, items: int) -> list[slice]:
    """For sources that each have so many `items` scored beyond their candidates."""
    return row_blocks(count, min(tuned.SOURCES_AT_ONCE, _ITEMS_AT_ONCE // (tuned.CANDIDATES + items))) if count else []
