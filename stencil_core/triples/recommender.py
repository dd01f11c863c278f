"""One relation of a completer, in one direction, asked by ids."""

import numpy as np
from numpy.typing import NDArray

from stencil_core.links.asking import HopRecommender, NodeRows, Recommendation, Recommendations
from stencil_core.links.interactions import Rows
from stencil_core.links.ranking import Basis, Filters
from stencil_core.triples.candidates import Scores
from stencil_core.triples.questions import source_blocks
from stencil_core.triples.reasons import reasons_for
from stencil_core.triples.storage import Model
from stencil_core.tuning import triples as tuned


class RelationRecommender(HopRecommender):
    """Get one from `Completer.along`."""

    def __init__(self, model: Model, hop: int, rows: NodeRows) -> None:
        self._evidence = model.evidence
        self._ranker = model.ranker
        self._index = model.evidence.index
        self._hop = hop
        self._first_source = self._index.possible_sources(hop).start
        self._first_item = self._index.possible_targets(hop).start
        super().__init__(self._index.graph, self._index.hops[hop], rows, has_repeats=False)

    def _recommend(self, sources: Rows, k: int, filters: Filters, *, explain: bool) -> list[Recommendations]:
        if not k:
            return [Recommendations([], "popular") for _ in sources]
        entities = sources + self._first_source
        is_barred = self._barred_items(filters)
        lists = []
        for block in source_blocks(self._index, self._hop, len(sources), max(k, tuned.CANDIDATES)):
            scores = Scores(self._evidence, self._hop, entities[block])
            is_closed = is_barred | scores.is_self | (scores.is_linked & filters.exclude_linked)
            candidates = scores.best(max(k, tuned.CANDIDATES), is_closed)
            chances = self._ranker(scores, candidates)
            for row, source in enumerate(entities[block].tolist()):
                best = np.argsort(-chances[row], kind="stable")[:k]
                best = best[candidates.is_open[row, best]]
                items = candidates.targets[row, best] - self._first_item
                lists.append(
                    self._list(source, items, chances[row, best], scores.is_linked[row, items], explain=explain)
                )
        return lists

    def _score(self, sources: Rows, items: list[Rows]) -> list[NDArray[np.float64]]:
        found: list[NDArray[np.float64]] = []
        for block in source_blocks(self._index, self._hop, len(sources), max(map(len, items))):
            lengths = np.array([len(own) for own in items[block]])
            is_asked = np.arange(lengths.max()) < lengths[:, None]
            columns = np.zeros(is_asked.shape, dtype=np.int64)
            columns[is_asked] = np.concatenate(items[block])
            scores = Scores(self._evidence, self._hop, sources[block] + self._first_source)
            chances = self._ranker(scores, scores.at(columns)._replace(is_open=is_asked))
            found += [row[:length] for row, length in zip(chances, lengths, strict=True)]
        return found

    def _barred_items(self, filters: Filters) -> NDArray[np.bool_]:
        is_barred = np.full(len(self.graph.nodes[self.item_type]), filters.allowed is not None)
        if filters.allowed is not None:
            is_barred[filters.allowed] = False
        if filters.never is not None:
            is_barred[filters.never] = True
        is_barred[filters.excluded] = True
        return is_barred

    def _list(
        self, source: int, items: Rows, chances: NDArray[np.float64], are_linked: NDArray[np.bool_], *, explain: bool
    ) -> Recommendations:
        nodes = self.graph.nodes[self.item_type]
        reasons = reasons_for(self._evidence, self._hop, source, items + self._first_item) if explain else None
        found = []
        for place, (item, chance) in enumerate(zip(items.tolist(), chances.tolist(), strict=True)):
            name = nodes.names[item] if nodes.names else None
            own_reasons = reasons[place] if reasons else None
            found.append(Recommendation(nodes.ids[item], name, chance, own_reasons, bool(are_linked[place])))
        return Recommendations(found, self._basis(source))

    def _basis(self, source: int) -> Basis:
        if self._index.total_degrees[source]:
            return "links"
        has_features = (
            self.graph.nodes[self.source_type].feature_width and self._evidence.factors.entities[source].any()
        )
        return "side_relations" if has_features else "popular"
