"""Scores ranked lists of items on held-out links, beside the simplest strong baselines."""

from collections.abc import Callable, Iterable, Mapping
from operator import matmul
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.evaluation.comparison import Evaluation
from stencil_core.evaluation.link_splits import EvaluationSplit
from stencil_core.evaluation.links import Links
from stencil_core.linalg.blocks import Mapper, row_blocks
from stencil_core.linalg.sparse import (
    Sparse,
    compact,
    product_by_columns,
    row_lengths,
    row_of,
    scaled,
    suits_product_by_columns,
)
from stencil_core.tuning import links as tuned

Rows: TypeAlias = NDArray[np.intp]
Recommend: TypeAlias = Callable[[Rows], list[Rows]]
"""From some sources to the first items of each, best first."""

_GAINS = 1 / np.log2(np.arange(2, tuned.CUTOFF + 2))
_BASELINE_SOURCES_AT_ONCE = 16


class RankingBaselines:
    """Ways to recommend that need no fit. None gives a source itself, a barred item, or by default its own."""

    def __init__(
        self, links: Links, *, is_within_type: bool, barred_items: Rows | None = None, with_own_items: bool = False
    ) -> None:
        self._links = links
        self._with_own_items = with_own_items
        self._is_within_type = is_within_type
        is_ranked = np.ones(links.matrix.shape[1], dtype=bool)
        if barred_items is not None:
            is_ranked[barred_items] = False
        self._is_ranked = is_ranked
        by_degree = np.argsort(-links.item_degrees, kind="stable")
        self._popular = by_degree[is_ranked[by_degree]]
        self._unit = scaled(links.binary, columns=np.maximum(links.item_degrees, 1).astype(np.float32) ** -0.5)
        self._unit_by_item = compact(self._unit.T)
        # Two steps reach much of a small graph.
        self._product = product_by_columns if suits_product_by_columns(self._unit) else matmul

    def popular(self, sources: Rows) -> list[Rows]:
        """The most linked items."""
        return [self._first_allowed(source, self._popular) for source in sources]

    def buy_again(self, sources: Rows) -> list[Rows]:
        """Each source's heaviest links, and then the popular items. It needs `with_own_items`."""
        lists = []
        for source in sources:
            items, weights = row_of(self._links.matrix, source)
            own = items[np.lexsort((-self._links.item_degrees[items], -weights))]
            popular = self._popular[: self._depth(source)]
            lists.append(self._first_allowed(source, np.concatenate([own, popular[~_are_among(popular, own)]])))
        return lists

    def item_cosine(self, sources: Rows) -> list[Rows]:
        """By `x R̂ᵀR̂`, with unit columns in `R̂` and no neighbour left out. Popular items fill a short list."""
        lists = []
        for block in row_blocks(len(sources), _BASELINE_SOURCES_AT_ONCE):
            scores = self._product(self._links.binary[sources[block]] @ self._unit_by_item, self._unit)
            for row, source in enumerate(sources[block]):
                items, values = row_of(scores, row)
                is_ranked = self._is_ranked[items]
                best = _best_first(items[is_ranked], values[is_ranked], self._depth(source))
                popular = self._popular[: self._depth(source)]
                rest = popular[~_are_among(popular, best)]
                lists.append(self._first_allowed(source, np.concatenate([best, rest])))
        return lists

    def recall_by_chance(self, sources: Rows) -> NDArray[np.float64]:
        """For each source, the recall that a random list of the allowed items has on average."""
        allowed_counts = np.full(len(sources), float(len(self._popular)))
        if not self._with_own_items:
            allowed_counts -= self._links.binary[sources] @ self._is_ranked.astype(np.float64)
        if self._is_within_type:
            allowed_counts[self._is_ranked[sources]] -= 1
        return np.asarray(tuned.CUTOFF / np.maximum(allowed_counts, tuned.CUTOFF))

    def _depth(self, source: int) -> int:
        """So many items are sure to hold a full list of allowed ones."""
        return tuned.CUTOFF + int(self._links.source_degrees[source]) + 1

    def _first_allowed(self, source: int, items: Rows) -> Rows:
        items = items[: self._depth(source)]
        own_items, _ = row_of(self._links.matrix, source)
        is_allowed = ~_are_among(items, own_items) | self._with_own_items
        if self._is_within_type:
            is_allowed &= items != source
        return np.asarray(items[is_allowed][: tuned.CUTOFF])


def evaluate_ranking(
    recommend: Recommend, split: EvaluationSplit, *, is_within_type: bool, mapper: Mapper = map
) -> Evaluation:
    """By recall, with NDCG and the share of the catalogue that is in someone's list.

    Args:
        recommend: What is scored. It must have seen only `split.graph`.
        split: The sources to ask about, and the links to find.
        is_within_type: Whether sources are items too.
        mapper: Runs the batches, as `map` or a pool's does.
    """
    baselines = RankingBaselines(split.known, is_within_type=is_within_type, barred_items=split.barred_items)
    methods = {"score": recommend, "popular": baselines.popular, "item_cosine": baselines.item_cosine}
    lists = lists_by_method(methods, split.sources, mapper)
    return compare_lists(split.held_out, lists, split.wanted[split.sources], baselines.recall_by_chance(split.sources))


def lists_by_method(methods: Mapping[str, Recommend], sources: Rows, mapper: Mapper) -> dict[str, list[Rows]]:
    batches = [sources[block] for block in row_blocks(len(sources), tuned.SOURCES_AT_ONCE)]
    return {name: [items for batch in mapper(method, batches) for items in batch] for name, method in methods.items()}


def compare_lists(
    held_out: str, lists_of: Mapping[str, list[Rows]], wanted: Sparse, by_chance: NDArray[np.float64]
) -> Evaluation:
    """`lists_of` has `score`, and each baseline's: a list for each row of `wanted`."""
    recalls = {}
    ndcgs = {}
    coverages = {}
    for name, lists in lists_of.items():
        recalls[name], ndcg = recall_and_ndcg(lists, wanted)
        ndcgs[name] = float(ndcg.mean())
        coverages[name] = len(np.unique(np.concatenate(lists))) / wanted.shape[1]
    recalls["random"] = by_chance
    others = {f"ndcg@{tuned.CUTOFF}": ndcgs, f"coverage@{tuned.CUTOFF}": coverages}
    return Evaluation.of(held_out, f"recall@{tuned.CUTOFF}", recalls.pop("score"), recalls, others)


def recall_and_ndcg(lists: Iterable[Rows], wanted: Sparse) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each list, against its row of `wanted`."""
    hits = np.zeros((wanted.shape[0], tuned.CUTOFF))
    for row, items in enumerate(lists):
        wanted_items, _ = row_of(wanted, row)
        hits[row, : len(items)] = _are_among(items, wanted_items)
    counts = row_lengths(wanted)
    best_gains = _GAINS.cumsum()[np.minimum(counts, tuned.CUTOFF) - 1]
    return hits.sum(axis=1) / counts, hits @ _GAINS / best_gains


def _best_first(items: Rows, scores: NDArray[np.float32], count: int) -> Rows:
    if len(items) > count:
        is_among_best = scores >= np.partition(scores, -count)[-count]
        items = items[is_among_best]
        scores = scores[is_among_best]
    return items[np.argsort(-scores, kind="stable")[:count]]


def _are_among(items: Rows, others: Rows) -> NDArray[np.bool_]:
    """As `np.isin`, whose fixed cost is most of the time for such short lists."""
    known = set(others.tolist())
    return np.array([item in known for item in items.tolist()], dtype=bool)
