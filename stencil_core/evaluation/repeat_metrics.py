"""Scores lists on all that was bought after a moment, be it again or for the first time."""

from dataclasses import replace

import numpy as np

from stencil_core.errors import quote
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.evaluation.link_splits import period_text
from stencil_core.evaluation.links import Links, is_within_type
from stencil_core.evaluation.purchases import Purchases
from stencil_core.evaluation.ranking_metrics import (
    RankingBaselines,
    Recommend,
    compare_lists,
    lists_by_method,
    recall_and_ndcg,
)
from stencil_core.graph.metapaths import Hop
from stencil_core.linalg.blocks import Mapper
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import kept_entries, row_lengths
from stencil_core.tuning import links as tuned


def evaluate_repeats(
    recommend: Recommend,
    hop: Hop,
    known: Purchases,
    later: Purchases,
    horizon: float,
    rng: np.random.Generator,
    mapper: Mapper = map,
) -> Evaluation:
    """Beside `buy_again` and the usual baselines, all of which may give a source its own items."""
    links = Links(known.matrix())
    all_wanted = later.matrix()
    able = np.flatnonzero((row_lengths(all_wanted) > 0) & (links.source_degrees > 0))
    sources = able[sample_rows(len(able), tuned.TEST_SOURCES, rng)]
    baselines = RankingBaselines(links, is_within_type=is_within_type(hop), with_own_items=True)

    methods = {"score": recommend, "buy_again": baselines.buy_again, "popular": baselines.popular}
    lists = lists_by_method(methods | {"item_cosine": baselines.item_cosine}, sources, mapper)
    asked = f"{len(sources):,} {quote(hop.step.source_type)} nodes"
    held_out = f"{period_text(horizon, known.times)}, cut at one moment and with repeats, for {asked}"
    wanted = all_wanted[sources]
    evaluation = compare_lists(held_out, lists, wanted, baselines.recall_by_chance(sources))

    is_repeated = Links(wanted).are_among(links.of_sources(sources))
    others = dict(evaluation.other_metrics)
    for kind, is_of_kind in ("repeat", is_repeated), ("discovery", ~is_repeated):
        of_kind = kept_entries(wanted, is_of_kind)
        rows = np.flatnonzero(row_lengths(of_kind))
        if len(rows):
            others[f"{kind}_recall@{tuned.CUTOFF}"] = {
                name: float(recall_and_ndcg([listed[row] for row in rows], of_kind[rows])[0].mean())
                for name, listed in lists.items()
            }
    return replace(evaluation, other_metrics=others)
