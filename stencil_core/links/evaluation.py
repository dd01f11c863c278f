"""Scores a ranking on held-out links, beside the simplest strong baselines."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.search import top_k
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.linalg.blocks import Mapper, row_blocks
from stencil_core.linalg.sparse import Sparse, compact, row_lengths, row_of, scaled
from stencil_core.links.holdout import Split
from stencil_core.links.interactions import Links, Queries, Rows, inverse_power
from stencil_core.links.ranking import Filters, Ranking
from stencil_core.tuning import links as tuned

_GAINS = 1 / np.log2(np.arange(2, tuned.CUTOFF + 2))
_BASELINE_SOURCES_AT_ONCE = 16


class Baselines:
    """The most linked items; and item cosine, `x R̂ᵀR̂` with unit columns in `R̂` and no neighbour left out."""

    def __init__(self, links: Links, is_within_type: bool) -> None:
        self._links, self._is_within_type = links, is_within_type
        self._unit = scaled(links.binary, columns=inverse_power(links.item_degrees, 0.5))
        self._unit_by_item, self._popular = compact(self._unit.T), np.argsort(-links.item_degrees, kind="stable")

    def popular(self, sources: Rows) -> list[Rows]:
        return [self._unlinked(source, self._popular) for source in sources]

    def item_cosine(self, sources: Rows) -> list[Rows]:
        lists = []
        for block in row_blocks(len(sources), _BASELINE_SOURCES_AT_ONCE):
            scores = self._links.binary[sources[block]] @ self._unit_by_item @ self._unit
            for row, source in enumerate(sources[block]):
                items, values = row_of(scores, row)
                best = items[top_k(values, self._reach(source))]
                rest = np.setdiff1d(self._popular[: self._reach(source)], best, assume_unique=True)
                lists.append(self._unlinked(source, np.concatenate([best, rest])))
        return lists

    def _reach(self, source: int) -> int:
        return tuned.CUTOFF + int(self._links.source_degrees[source]) + 1

    def _unlinked(self, source: int, items: Rows) -> Rows:
        items = items[: self._reach(source)]
        is_barred = np.isin(items, row_of(self._links.matrix, source)[0]) | (items == source) & self._is_within_type
        return np.asarray(items[~is_barred][: tuned.CUTOFF])


def evaluate(ranking: Ranking, split: Split, held_out: str, mapper: Mapper = map) -> Evaluation:
    known, sources = split.known, split.sources
    wanted, baselines, count = split.wanted[sources], Baselines(known, ranking.is_within_type), known.matrix.shape[1]

    def ours(some: Rows) -> list[Rows]:
        return [ranked.items for ranked in ranking.best(Queries.of(known, some), tuned.CUTOFF, Filters())]

    batches = [sources[block] for block in row_blocks(len(sources), tuned.SOURCES_AT_ONCE)]
    methods = {"score": ours, "popular": baselines.popular, "item_cosine": baselines.item_cosine}
    lists = {name: [one for part in mapper(method, batches) for one in part] for name, method in methods.items()}
    scores = {name: recall_and_ndcg(ranked, wanted) for name, ranked in lists.items()}
    recalls = {name: recall for name, (recall, _) in scores.items()}
    recalls["random"] = np.minimum(1, tuned.CUTOFF / (count - known.source_degrees[sources] - ranking.is_within_type))
    others = {
        f"ndcg@{tuned.CUTOFF}": {name: float(ndcg.mean()) for name, (_, ndcg) in scores.items()},
        f"coverage@{tuned.CUTOFF}": {name: len(np.unique(np.concatenate(one))) / count for name, one in lists.items()},
    }
    return Evaluation.of(held_out, f"recall@{tuned.CUTOFF}", recalls.pop("score"), recalls, others)


def recall_and_ndcg(lists: Iterable[Rows], wanted: Sparse) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each list, against its row of `wanted`."""
    hits, counts = np.zeros((wanted.shape[0], tuned.CUTOFF)), row_lengths(wanted)
    for row, items in enumerate(lists):
        hits[row, : len(items)] = np.isin(items, row_of(wanted, row)[0])
    return hits.sum(axis=1) / counts, hits @ _GAINS / _GAINS.cumsum()[np.minimum(counts, tuned.CUTOFF) - 1]
