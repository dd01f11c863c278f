"""Ranks items for a batch of sources, by rows. The library, the service and the evaluation all do it here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.linalg.sparse import row_lengths, row_of
from stencil_core.links.candidates import Candidates
from stencil_core.links.interactions import NO_NODE, Queries, Rows
from stencil_core.links.lists import NO_ITEM, ItemSets, are_repeated
from stencil_core.links.signals import Values
from stencil_core.tuning import links as tuned

Basis: TypeAlias = Literal["links", "side_relations", "popular"]

_NOTHING = np.empty(0, dtype=np.intp)


class Ranked(NamedTuple):
    items: Rows
    scores: NDArray[np.float64]
    inputs: Values
    basis: Basis


class Filters(NamedTuple):
    exclude_linked: bool = True
    excluded: Rows = _NOTHING
    allowed: Rows | None = None
    """All of these are scored, and no others."""
    never: Rows | None = None
    """In place of that, where too many are allowed: the others."""

    def candidates(self, k: int) -> int:
        return 2 * k if self.never is None else max(2 * k, tuned.FILTERED_CANDIDATES)


@dataclass(frozen=True)
class Ranking:
    candidates: Candidates
    ranker: Callable[[Values], Values]
    is_within_type: bool
    barred_items: Rows = field(default_factory=_NOTHING.copy)
    """Those that count as linked to every source."""

    def best(self, queries: Queries, k: int, filters: Filters) -> list[Ranked]:
        """Each source's best `k` that pass the filters. It is never recommended to itself."""
        items = self.items_to_score(queries, k, filters)
        scores, inputs, bases = self._scored(queries, items, filters)
        if filters.allowed is not None:  # the usual candidates were only there to measure against
            allowed = slice(tuned.CANDIDATES, None)
            items, scores, inputs = items[:, allowed], scores[:, allowed], inputs[:, allowed]
        is_open = (items != NO_ITEM) & ~are_repeated(items) & ~ItemSets(self._barred(queries, filters)).contain(items)
        orders = np.lexsort((items, np.where(is_open, -scores, np.inf)))[:, :k]
        rows = np.arange(len(queries))[:, None]
        lists = zip(items[rows, orders], scores[rows, orders], inputs[rows, orders], strict=True)
        return [
            Ranked(best_items[:length], best_scores[:length], best_inputs[:length], basis)
            for (best_items, best_scores, best_inputs), length, basis in zip(lists, is_open.sum(1), bases, strict=True)
        ]

    def score(self, queries: Queries, items: Sequence[Rows]) -> list[NDArray[np.float64]]:
        """For any items of each source, the scores that `best` would give them."""
        proposed = self.candidates.propose(queries, self._linked(queries))
        scores, _, _ = self._scored(queries, _beside(proposed, items), Filters(exclude_linked=False))
        return [row[tuned.CANDIDATES :][: len(asked)] for row, asked in zip(scores, items, strict=True)]

    def items_to_score(self, queries: Queries, k: int, filters: Filters) -> Rows:
        """`[queries, items]`: the usual candidates, and then any more that these filters call for."""
        proposed = self.candidates.propose(queries, self._linked(queries))
        if filters.allowed is not None:
            return _beside(proposed, [filters.allowed] * len(queries))
        extras = [self.new_items(queries)]
        if k > tuned.CANDIDATES // 2 or len(filters.excluded) or filters.never is not None:
            barred = self._barred(queries, filters)
            extras.append(list(self.candidates.propose(queries, barred, max(tuned.CANDIDATES, filters.candidates(k)))))
            if filters.never is not None:
                extras.append(self.candidates.most_alike(queries, barred))
        if not filters.exclude_linked:
            extras.append(self.own_items(queries))
        if len(extras) == 1:
            return _beside(proposed, extras[0])
        return _beside(proposed, [np.unique(np.concatenate(parts)) for parts in zip(*extras, strict=True)])

    def own_items(self, queries: Queries) -> list[Rows]:
        return [row_of(queries.start("links"), row)[0] for row in range(len(queries))]

    def new_items(self, queries: Queries) -> list[Rows]:
        """Items with no links that are to be scored beside the usual candidates."""
        return [_NOTHING] * len(queries)

    def _scored(
        self, queries: Queries, items: Rows, filters: Filters
    ) -> tuple[NDArray[np.float64], Values, list[Basis]]:
        inputs = self.candidates.inputs(queries, items)
        bases = self._bases(queries)
        return self._scores(queries, items, inputs, bases, filters), inputs, bases

    def _scores(
        self, queries: Queries, items: Rows, inputs: Values, bases: list[Basis], filters: Filters
    ) -> NDArray[np.float64]:
        """The score is `e / (1 + e)`, with `e` the ranker's softmax times the links that the source is due to gain."""
        logits = self.ranker(inputs).astype(np.float64)
        # In training, an item with no links is one whose links were hidden, so the ranker favours it for that alone.
        has_signal = inputs[..., self.candidates.is_relative].any(axis=2)
        is_unreached = (self.candidates.item_degrees[items] == 0) & ~has_signal
        below_all = logits[:, : tuned.CANDIDATES].min(axis=1, keepdims=True) - 1
        logits = np.where(is_unreached, below_all, logits)
        is_popular = np.array(bases) == "popular"
        logits[is_popular] = np.log1p(self.candidates.item_degrees[items[is_popular]])
        # A source that is linked to every item has no candidates to measure against.
        proposed = items[:, : tuned.CANDIDATES]
        counted = np.where((proposed != NO_ITEM) | (proposed[:, :1] == NO_ITEM), logits[:, : tuned.CANDIDATES], -np.inf)
        due = np.log(np.maximum(1, tuned.HELD_OUT_SHARE * queries.links.source_degrees))
        log_odds = logits + (due - np.logaddexp.reduce(counted, axis=1))[:, None]
        return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))

    def _barred(self, queries: Queries, filters: Filters) -> list[Rows]:
        own = self._linked(queries) if filters.exclude_linked else list(map(self._itself, queries.sources))
        never = _NOTHING if filters.never is None else filters.never
        return [np.concatenate([rows, filters.excluded, never]) for rows in own]

    def _bases(self, queries: Queries) -> list[Basis]:
        from_source = (signal.proposals(queries) for signal in self.candidates.signals if signal.start == "source")
        reached = sum((row_lengths(scores) for scores in from_source if scores is not None), np.zeros(len(queries)))
        pairs = zip(queries.links.source_degrees, reached, strict=True)
        return ["links" if links else "side_relations" if others else "popular" for links, others in pairs]

    def _linked(self, queries: Queries) -> list[Rows]:
        linked = []
        for row, source in enumerate(queries.sources):
            own_items, _ = row_of(queries.links.matrix, row)
            linked.append(np.concatenate([own_items, self._itself(source), self.barred_items]))
        return linked

    def _itself(self, source: int) -> Rows:
        return np.array([source]) if self.is_within_type and source != NO_NODE else _NOTHING


def _beside(proposed: Rows, extra: Sequence[Rows]) -> Rows:
    items = np.pad(proposed, ((0, 0), (0, max(map(len, extra)))), constant_values=NO_ITEM)
    for row, more in enumerate(extra):
        items[row, tuned.CANDIDATES :][: len(more)] = more
    return items
