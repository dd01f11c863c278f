"""Fits a recommender to a graph, and evaluates it on links that played no part in that."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from stencil_core.errors import GraphError, quote
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import MetapathSpec
from stencil_core.graph.metapaths import Hop, name_of, resolve_hop
from stencil_core.linalg.blocks import Mapper, row_blocks
from stencil_core.linalg.tensors.decompositions import leading_subspace
from stencil_core.linalg.tensors.sparse import SparseRows
from stencil_core.links.candidates import Candidates
from stencil_core.links.collaborative import starts_for
from stencil_core.links.evaluation import evaluate
from stencil_core.links.features import FeatureCoding
from stencil_core.links.holdout import evaluation_split, training_split
from stencil_core.links.interactions import Links, is_within_type
from stencil_core.links.item_models import ItemModels, item_neighbours, next_items, normalised
from stencil_core.links.ranker import Ranker
from stencil_core.links.ranking import Ranking
from stencil_core.links.ranking_groups import RankingGroups, training_lists
from stencil_core.links.recommender import Recommender, Report
from stencil_core.links.side_paths import choose_side_paths
from stencil_core.links.signal_spec import SignalSpec
from stencil_core.links.training import shares, train_ranker
from stencil_core.tuning import links as tuned

_CPU = torch.device("cpu")


def fit_recommender(graph: Graph, predict: MetapathSpec, *, seed: int = 0) -> Recommender:
    """`predict` is one hop, such as "user-item". Labels are never read.

    1. Some sources' links are set aside as the test.
    2. Of the rest, some are hidden, and a ranker learns to find them from the signals of the others.
    3. The ranker is scored on the test, and then given the signals of all links.
    """
    graph, rng = graph.without_labels(), np.random.default_rng(seed)
    hop = resolve_hop(graph, predict)
    links = Links.of(hop)
    if not links.matrix.nnz:
        raise GraphError(f"predict ({quote(name_of(graph, [hop]))}) has no links to learn from. Add some edges.")
    paths, warnings = choose_side_paths(graph, hop, links)
    ends = {kind: graph.nodes[kind] for kind in hop.step[:2]}
    codings = {
        kind: FeatureCoding.fit(nodes.features, nodes.column_kinds)
        for kind, nodes in ends.items()
        if nodes.features is not None
    }
    spec = SignalSpec(graph, hop, starts_for(links), paths, codings)

    test = evaluation_split(links, hop.direction == "both", rng)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        fit_models = partial(_fit_item_models, seed=seed, mapper=pool.map)
        ranker, report = None, Report(warnings=warnings)
        if len(test.sources) >= tuned.FEWEST_SOURCES and test.wanted.nnz >= tuned.FEWEST_HELD_OUT:
            lists = list(_training_lists(spec, test.known, fit_models, rng, pool.map))
            candidates = spec.candidates(test.known, fit_models(test.known))
            ranker, report = _train(candidates, lists, warnings, rng)
            ranking = Ranking(candidates, ranker, is_within_type(hop))
            report.evaluation = evaluate(ranking, test, _held_out(hop, links, len(test.sources)), pool.map)
            report.warnings += report.evaluation.warnings("The recommendations", _MORE_SIGNAL)
            del candidates, ranking
        else:
            report.warnings.append(_too_few(hop, len(test.sources), test.wanted.nnz))
        return Recommender(spec, fit_models(links), ranker, report)


def _fit_item_models(links: Links, seed: int, mapper: Mapper) -> ItemModels:
    matrix = normalised(links)
    both_ways = SparseRows.from_scipy(matrix, _CPU), SparseRows.from_scipy(matrix.T, _CPU)
    # Near the full rank the filter lets everything pass, and says nothing of the items that are not linked.
    rank = max(1, min(max(tuned.LOW_PASS_RANKS), min(matrix.shape) // 2))
    basis = leading_subspace(*both_ways, rank, torch.Generator().manual_seed(seed))
    squares, rotation = torch.linalg.eigh((basis.T @ (both_ways[1] @ (both_ways[0] @ basis))).double())
    vectors = (basis @ rotation.flip(1)[:, :rank].float()).half().float().numpy()  # as they are stored
    values = squares.flip(0)[:rank].clamp(min=0).sqrt().float().numpy()
    sequence = None if links.times is None else next_items(links)
    neighbours = item_neighbours(links, np.arange(matrix.shape[1]), mapper=mapper)
    return ItemModels(neighbours, vectors, values, sequence, links.item_degrees)


def _training_lists(
    spec: SignalSpec, links: Links, fit_models: Callable[[Links], ItemModels], rng: np.random.Generator, mapper: Mapper
) -> Iterator[RankingGroups]:
    """A graph with few sources is split several times."""
    wanted, hop = tuned.TRAINING_LISTS, spec.hop
    for number in range(tuned.MOST_ROUNDS):
        split = training_split(links, wanted, hop.direction == "both", spec.side.describes_items, not number, rng)
        if len(split.sources) and split.known.matrix.nnz:
            candidates = spec.candidates(split.known, fit_models(split.known))
            make = partial(training_lists, candidates, split, is_within_type=is_within_type(hop), seed=number)
            yield from mapper(make, [split.sources[b] for b in row_blocks(len(split.sources), tuned.SOURCES_AT_ONCE)])
        if (wanted := wanted - len(split.sources)) < tuned.TRAINING_LISTS / 5:
            return


def _train(
    candidates: Candidates, parts: list[RankingGroups], warnings: list[str], rng: np.random.Generator
) -> tuple[Ranker, Report]:
    prior = Ranker.prior(candidates)
    if not parts or len(np.unique((lists := RankingGroups.joined(parts)).sources)) < tuned.FEWEST_SOURCES:
        return prior, Report(warnings=warnings)
    parts.clear()
    ranker, validation = train_ranker(prior, lists, rng)
    signals = candidates.owners
    by_name = {one.name: np.array([other.name == one.name for other in signals]) for one in signals if one.relations}
    relations = dict.fromkeys(name for signal in signals for name in signal.relations)
    by_relation = {name: np.array([name in signal.relations for signal in signals]) for name in relations}
    return ranker, Report(None, shares(ranker, validation, by_name), shares(ranker, validation, by_relation), warnings)


def _held_out(hop: Hop, links: Links, sources: int) -> str:
    share = f"{'a random' if links.times is None else 'the latest'} {tuned.HELD_OUT_SHARE:.0%}"
    return f"{share} of the links of {sources:,} {quote(hop.step.source_type)} nodes"


_MORE_SIGNAL = "These links hold little that a simpler method misses. Add more of them, their times, or side relations."


def _too_few(hop: Hop, sources: int, links: int) -> str:
    return (
        f"There are too few links to hold any out: {sources} {quote(hop.step.source_type)} nodes could spare {links}, "
        f"where {tuned.FEWEST_SOURCES} must spare {tuned.FEWEST_HELD_OUT}. So the signals are blended evenly, and "
        "there is no evaluation. Add sources that have several links each."
    )
