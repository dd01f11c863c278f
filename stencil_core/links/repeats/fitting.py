"""Finds out whether people buy things again, and if so fits a ranker on what they bought after past cutoffs."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stencil_core.analysis.boosting import Trees
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.evaluation.link_splits import last_tenth
from stencil_core.evaluation.links import Links, same_hop_in
from stencil_core.evaluation.purchases import Purchases
from stencil_core.evaluation.repeat_metrics import evaluate_repeats
from stencil_core.evaluation.restatements import find_restatements
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.linalg.blocks import Mapper, row_blocks
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import Sparse, row_lengths, values_at
from stencil_core.links.interactions import Queries, Rows
from stencil_core.links.lists import NO_ITEM
from stencil_core.links.ranking import Filters
from stencil_core.links.repeats.ranking import RepeatRanker, RepeatRanking
from stencil_core.links.signal_spec import SignalSpec, choose_signals
from stencil_core.links.signals import Signal
from stencil_core.tuning import links as tuned

_EVERYTHING = Filters(exclude_linked=False)


class Window(NamedTuple):
    """The last tenth of the purchases' time, which is the test. Its length is the horizon."""

    start: float
    horizon: float


class RepeatFit(NamedTuple):
    spec: SignalSpec
    ranker: RepeatRanker
    evaluation: Evaluation
    owners: list[Signal]
    """For each of the ranker's inputs, its signal."""
    warnings: list[str]


def window_of_repeats(purchases: Purchases) -> Window | None:
    """None unless many of the links in the window before the test had been made before."""
    start = last_tenth(purchases.times)
    if start is None or purchases.is_first.all():
        return None
    horizon = float(np.quantile(purchases.times, 1 - tuned.STRAY_SHARE, method="higher")) - start
    if horizon <= 0:
        return None
    for end in start, start + horizon:
        later = purchases.between(end - horizon, end)
        known_sources = purchases.between(-np.inf, end - horizon).sources
        if (
            len(np.intersect1d(later.sources, known_sources)) < tuned.FEWEST_SOURCES
            or len(later) < tuned.FEWEST_HELD_OUT
        ):
            return None
    earlier = purchases.between(-np.inf, start - horizon).matrix()
    later_links = purchases.between(start - horizon, start).matrix()
    is_repeated = Links(later_links).are_among(Links(earlier))
    return Window(start, horizon) if is_repeated.mean() >= tuned.REPEAT_SHARE else None


def fit_repeats(
    graph: Graph,
    hop: Hop,
    purchases: Purchases,
    window: Window,
    rng: np.random.Generator,
    mapper: Mapper,
    on_step: Callable[[], None],
) -> RepeatFit:
    """The ranker sees only the graph before the window, and is then scored on the window.

    `on_step` is called after each cutoff, after the trees and after the test.
    """
    past = graph.as_of(window.start, keep_nodes=True)
    past_hop = same_hop_in(past, hop)
    links = Links.of(past_hop)
    spec, warnings = choose_signals(past, past_hop, links, find_restatements(past, past_hop, links), for_repeats=True)

    parts = []
    for number in range(1, tuned.REPEAT_CUTOFFS + 1):
        cutoff = window.start - number * window.horizon
        parts += _examples_after(spec.on(past.as_of(cutoff, keep_nodes=True)), purchases, cutoff, window, rng, mapper)
        on_step()
    inputs, are_bought, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    known = purchases.between(-np.inf, window.start)
    ranking = spec.repeat_ranking(known, RepeatRanker(Trees(""), window.horizon))
    # More of a likeness never speaks against an item, which keeps the trees from fitting noise.
    rising = ranking.candidates.is_relative.astype(int).tolist()
    leaf_size = int(np.clip(len(weights) // 400, 5, tuned.LARGEST_LEAF))
    settings = {"objective": "binary", "monotone_constraints": rising, "min_data_in_leaf": leaf_size}
    trees = Trees.fit(inputs, are_bought, weights, tuned.REPEAT_TREES | settings)
    ranker = RepeatRanker(trees, window.horizon, _new_item_share(known, window))
    on_step()

    ranking = replace(ranking, ranker=ranker).with_places_for_new_items(ranker.new_item_share)

    def recommend(sources: Rows) -> list[Rows]:
        queries = Queries.of(ranking.candidates.links, sources)
        return [ranked.items for ranked in ranking.best(queries, tuned.CUTOFF, _EVERYTHING)]

    later = purchases.between(window.start, np.inf)
    evaluation = evaluate_repeats(recommend, past_hop, known, later, window.horizon, rng, mapper)
    on_step()
    return RepeatFit(spec, ranker, evaluation, ranking.candidates.owners, warnings)


def _examples_after(
    spec: SignalSpec, purchases: Purchases, cutoff: float, window: Window, rng: np.random.Generator, mapper: Mapper
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """In batches: the inputs of some sources' candidates, whether each was then bought, and its weight."""
    known = _with_newcomers(purchases.between(-np.inf, cutoff), rng)
    wanted = purchases.between(cutoff, cutoff + window.horizon).matrix()
    active = np.flatnonzero(row_lengths(wanted) > 0)
    if not len(known) or not len(active):
        return []
    sources = active[sample_rows(len(active), tuned.SOURCES_A_CUTOFF, rng)]
    ranking = spec.repeat_ranking(known, RepeatRanker(Trees(""), window.horizon))
    batches = [(sources[block], int(rng.integers(2**63))) for block in row_blocks(len(sources), tuned.SOURCES_AT_ONCE)]
    return list(mapper(lambda batch: _examples_of(ranking, wanted, *batch), batches))


def _examples_of(
    ranking: RepeatRanking, wanted: Sparse, sources: Rows, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Most items that were not bought are left out, and the rest weigh more."""
    queries = Queries.of(ranking.candidates.links, sources)
    items = ranking.items_to_score(queries, tuned.CUTOFF, _EVERYTHING)
    is_bought = values_at(wanted[sources], items.clip(min=0)) > 0
    is_drawn = np.random.default_rng(seed).random(items.shape) < tuned.KEPT_NEGATIVES
    is_kept = (items != NO_ITEM) & (is_bought | is_drawn)
    weights = np.where(is_bought, 1, 1 / tuned.KEPT_NEGATIVES)
    inputs = ranking.candidates.inputs(queries, items)
    return inputs[is_kept], is_bought[is_kept].astype(np.float64), weights[is_kept]


def _with_newcomers(purchases: Purchases, rng: np.random.Generator) -> Purchases:
    """Some sources keep only their latest basket, and some items nothing, or the ranker would hardly meet new ones."""
    is_new_item = rng.random(purchases.shape[1]) < tuned.COLD_ITEM_SHARE
    purchases = purchases.where(~is_new_item[purchases.items])
    is_newcomer = rng.random(purchases.shape[0]) < tuned.NEWCOMER_SHARE
    latest = np.full(purchases.shape[0], -np.inf)
    np.maximum.at(latest, purchases.sources, purchases.times)
    return purchases.where(~is_newcomer[purchases.sources] | (purchases.times == latest[purchases.sources]))


def _new_item_share(known: Purchases, window: Window) -> float:
    """It follows the share of the recent purchases that were of items which nobody had bought before."""
    earlier = known.between(-np.inf, window.start - window.horizon)
    recent = known.between(window.start - window.horizon, window.start)
    share = np.mean(~np.isin(recent.items, earlier.items))
    return float(np.clip(share, tuned.FEWEST_NEW_PLACES, tuned.MOST_NEW_PLACES))
