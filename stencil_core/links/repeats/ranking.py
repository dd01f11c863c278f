"""Ranks a source's own items together with those that it has yet to try."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from stencil_core.analysis.boosting import Trees
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import largest_in_rows, row_of, scaled
from stencil_core.links.interactions import Queries, Rows
from stencil_core.links.ranking import Basis, Filters, Ranking
from stencil_core.links.signals import Values, WalkStep, walked
from stencil_core.tuning import links as tuned


@dataclass(frozen=True)
class RepeatRanker:
    """Gives the log-odds that a source buys an item within the horizon."""

    trees: Trees
    horizon: float
    """In the unit of the links' times."""
    new_item_share: float = 0
    """Of the places in all lists, for the items that nobody has bought."""

    def __call__(self, inputs: Values) -> Values:
        flat = inputs.reshape(-1, inputs.shape[-1])
        log_odds = self.trees.predict(flat, raw_score=True) if len(flat) else np.empty(0)
        return log_odds.reshape(inputs.shape[:-1]).astype(np.float32)


@dataclass(frozen=True)
class RepeatRanking(Ranking):
    to_new_items: Sequence[tuple[WalkStep, WalkStep]] = ()
    new_item_boosts: tuple[float, float] = (0, 0)
    """Added to the log-odds of an item that nobody has bought, or it would never be shown, and so never be bought.

    The first is for lists with repeats. The second is for lists without, whose other items are far less likely.
    """

    def with_places_for_new_items(self, share: float) -> Self:
        """With the boosts that give them that share of the places."""
        links = self.candidates.links
        active = np.flatnonzero(links.source_degrees)
        sources = active[sample_rows(len(active), tuned.SOURCES_FOR_BOOSTS)]
        most_a_list = tuned.MOST_AUDIENCE * np.count_nonzero(links.item_degrees == 0)
        places = round(min(share * tuned.CUTOFF, most_a_list) * len(sources))
        if not (places and self.to_new_items):
            return self
        queries = Queries.of(links, sources)
        of_new_items = [np.sort(scores)[::-1] for scores in self.score(queries, self.new_items(queries))]

        def boost_for(filters: Filters) -> float:
            """A new item gets a place once the boost covers its gap to the item that it would push out."""
            gaps: list[float] = []
            for ranked, new_scores in zip(self.best(queries, tuned.CUTOFF, filters), of_new_items, strict=True):
                count = min(len(ranked.scores), len(new_scores))
                gaps += list(logit(ranked.scores[::-1][:count]) - logit(new_scores[:count]))
            return max(0.0, float(np.sort(gaps)[min(places, len(gaps)) - 1])) if gaps else 0.0

        return replace(self, new_item_boosts=(boost_for(Filters(exclude_linked=False)), boost_for(Filters())))

    def own_items(self, queries: Queries) -> list[Rows]:
        strongest = largest_in_rows(queries.links.matrix, tuned.OWN_CANDIDATES)
        return [row_of(strongest, row)[0] for row in range(len(queries))]

    def new_items(self, queries: Queries) -> list[Rows]:
        """Those that are most like the source's own, over all kinds of attribute."""
        if not self.to_new_items:
            return super().new_items(queries)
        likenesses = [walked(queries, "weighted", steps) for steps in self.to_new_items]
        total = reduce(add, (scaled(one, 1 / one.max(axis=1).toarray().ravel().clip(min=1e-12)) for one in likenesses))
        best = largest_in_rows(total, tuned.NEW_CANDIDATES)
        return [row_of(best, row)[0] for row in range(len(queries))]

    def _scores(
        self, queries: Queries, items: Rows, inputs: Values, bases: list[Basis], filters: Filters
    ) -> NDArray[np.float64]:
        is_item = items >= 0
        log_odds = np.full(items.shape, -np.inf)
        log_odds[is_item] = self.ranker(inputs[is_item])
        boost = self.new_item_boosts[filters.exclude_linked]
        return np.asarray(expit(log_odds + boost * (self.candidates.item_degrees[items] == 0)))
