"""Fits a recommender to a graph, and evaluates it on links that played no part in that."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray

from stencil_core.errors import GraphError, quote
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.evaluation.link_splits import EvaluationSplit, LinkSplit, LinkSplitter
from stencil_core.evaluation.links import Links, is_within_type
from stencil_core.evaluation.purchases import Purchases
from stencil_core.evaluation.ranking_metrics import evaluate_ranking
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import MetapathSpec
from stencil_core.graph.metapaths import Hop, name_of, resolve_hop
from stencil_core.linalg.blocks import Mapper, row_blocks
from stencil_core.linalg.tensors.decompositions import leading_subspace
from stencil_core.linalg.tensors.sparse import SparseRows
from stencil_core.linalg.tensors.threads import blas_threads, divided_threads
from stencil_core.links.candidates import Candidates
from stencil_core.links.interactions import Queries, Rows
from stencil_core.links.item_models import ItemModels, item_neighbours, next_items, normalised
from stencil_core.links.ranker import Ranker
from stencil_core.links.ranking import Filters, Ranking
from stencil_core.links.ranking_groups import RankingGroups, ranking_groups
from stencil_core.links.recommender import Recommender, Report
from stencil_core.links.repeats.fitting import RepeatFit, fit_repeats, window_of_repeats
from stencil_core.links.signal_spec import SignalSpec, choose_signals
from stencil_core.links.storage import DiscoveryModel
from stencil_core.links.training import relation_shares, signal_shares, train_ranker
from stencil_core.tuning import links as tuned

_DISCOVERY_STEPS = 5
_CPU = torch.device("cpu")
_MORE_SIGNAL = "These links hold little that a simpler method misses. Add more of them, their times, or side relations."


def fit_recommender(
    graph: Graph, predict: MetapathSpec, *, seed: int = 0, on_progress: Callable[[int, int], None] | None = None
) -> Recommender:
    """Learn which links come next along one hop.

    1. Some events are set aside as the test. Steps 2 and 3 see only the graph without them.
    2. The signals are chosen: cheap scores of an item for a source, such as its similarity to the source's items.
    3. More events are hidden, and a ranker learns to find their links from the signals of what is left.
    4. The ranker is scored on the test.
    5. The same ranker is given the signals of the whole graph.

    Where the links' times show that people come back to the same items, the ranker instead learns all that was linked
    after some past cutoffs, repeats included.

    Args:
        graph: The links, and any side relations and features. Its labels are never read.
        predict: One hop, from the sources to the items, such as "user-item" or "user-[bought]->item".
        seed: Draws the splits and the ranker's first weights.
        on_progress: Is told the number of steps that are done, and of all.

    Returns:
        The recommender. Its `report` has the evaluation and any warnings.

    Raises:
        MetapathError: If `predict` is not one hop of the graph.
        GraphError: If that hop has no links.
    """
    graph = graph.without_labels()
    hop = resolve_hop(graph, predict)
    if not Links.of(hop).matrix.nnz:
        raise GraphError(f"predict ({quote(name_of(graph, [hop]))}) has no links to learn from. Add some edges.")
    rng = np.random.default_rng(seed)
    purchases = None if hop.relation.times is None else Purchases.of(graph, hop)
    window = window_of_repeats(purchases) if purchases else None
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        if purchases and window:
            step = _counter(tuned.REPEAT_CUTOFFS + 2, on_progress)
            return _for_repeats(graph, fit_repeats(graph, hop, purchases, window, rng, pool.map, step))
        del purchases
        with blas_threads(1):
            return _for_discovery(graph, hop, seed, pool.map, _counter(_DISCOVERY_STEPS, on_progress))


def _counter(steps: int, on_progress: Callable[[int, int], None] | None) -> Callable[[], None]:
    """Each call reports one more step as done."""
    done = count()

    def step() -> None:
        if on_progress:
            on_progress(next(done), steps)

    step()
    return step


def _for_repeats(graph: Graph, fit: RepeatFit) -> Recommender:
    gains = fit.ranker.trees.gains
    report = Report(
        evaluation=fit.evaluation,
        signal_shares=_shares_of(gains, [[signal.name] for signal in fit.owners]),
        relation_shares=_shares_of(gains, [signal.relations for signal in fit.owners]),
        warnings=[*fit.warnings, *fit.evaluation.warnings("The recommendations", _MORE_SIGNAL)],
    )
    return Recommender(fit.spec.on(graph), fit.ranker, report)


def _shares_of(gains: NDArray[np.float64], names: Sequence[Sequence[str]]) -> dict[str, float]:
    """Each name's part in the trees' gain, the largest first. `names` has those of each input."""
    totals: dict[str, float] = defaultdict(float)
    for gain, of_input in zip(gains.tolist(), names, strict=True):
        for name in of_input:
            totals[name] += gain
    whole = sum(totals.values()) or 1
    return {name: totals[name] / whole for name in sorted(totals, key=lambda name: -totals[name])}


def _for_discovery(graph: Graph, hop: Hop, seed: int, mapper: Mapper, step: Callable[[], None]) -> Recommender:
    rng = np.random.default_rng(seed)
    whole = LinkSplitter(graph, hop)
    test = whole.evaluation_split(rng)
    known = LinkSplitter(test.graph, hop) if test.is_large_enough else whole
    spec, warnings = choose_signals(known.graph, known.hop, known.links, known.restatements)
    step()

    fit = _Fit(spec, seed, mapper)
    if test.is_large_enough:
        ranker, report = fit.train_and_test(known, test, rng, step)
    else:
        ranker = None
        report = Report(warnings=[_too_few_links(hop, test)])
    report.warnings = [*warnings, *report.warnings]
    model = DiscoveryModel(fit.item_models(whole.links), ranker)
    step()
    return Recommender(spec.on(graph), model, report)


class _Fit:
    """The steps that share the chosen signals, the seed and the threads."""

    def __init__(self, spec: SignalSpec, seed: int, mapper: Mapper) -> None:
        self._spec = spec
        self._seed = seed
        self._mapper = mapper
        self._is_within_type = is_within_type(spec.hop)

    def train_and_test(
        self, known: LinkSplitter, test: EvaluationSplit, rng: np.random.Generator, step: Callable[[], None]
    ) -> tuple[Ranker, Report]:
        """`known` splits the graph that the test has left."""
        groups = RankingGroups.joined(list(self._training_groups(known, rng)))
        step()
        candidates = self._candidates(test)
        ranker = Ranker.prior(candidates)
        report = Report()
        if groups is not None and len(np.unique(groups.sources)) >= tuned.FEWEST_SOURCES:
            with divided_threads(tuned.RANKERS) as mapper:
                trained = list(mapper(partial(train_ranker, ranker, groups), rng.spawn(tuned.RANKERS)))
            first, validation = trained[0]
            report.signal_shares = signal_shares(first, validation, candidates.owners, self._mapper)
            report.relation_shares = relation_shares(first, validation, candidates.owners, self._mapper)
            ranker = Ranker.mean([member for member, _ in trained])
        del groups  # the largest thing here
        step()

        report.evaluation = self._evaluate(candidates, ranker, test)
        report.warnings = report.evaluation.warnings("The recommendations", _MORE_SIGNAL)
        step()
        return ranker, report

    def item_models(self, links: Links) -> ItemModels:
        vectors, singular_values = _truncated_svd(links, self._seed)
        every_item = np.arange(links.matrix.shape[1])
        return ItemModels(
            neighbours=item_neighbours(links, every_item, mapper=self._mapper),
            vectors=vectors,
            singular_values=singular_values,
            sequence=next_items(links) if self._spec.uses_times else None,
            degrees=links.item_degrees,
        )

    def _training_groups(self, known: LinkSplitter, rng: np.random.Generator) -> Iterator[RankingGroups]:
        """For each training split, its sources' candidates, in batches."""
        splits = known.training_splits(rng, with_new_items=self._spec.side_features.describe_items)
        for number, split in enumerate(splits):
            if not len(split.sources) or not split.known.matrix.nnz:
                continue
            candidates = self._candidates(split)
            groups_of = partial(ranking_groups, candidates, split, is_within_type=self._is_within_type, seed=number)
            batches = [split.sources[block] for block in row_blocks(len(split.sources), tuned.SOURCES_AT_ONCE)]
            yield from self._mapper(groups_of, batches)

    def _candidates(self, split: LinkSplit) -> Candidates:
        """With every signal worked out from what the split leaves."""
        return self._spec.on(split.graph).candidates(split.known, self.item_models(split.known))

    def _evaluate(self, candidates: Candidates, ranker: Ranker, test: EvaluationSplit) -> Evaluation:
        ranking = Ranking(candidates, ranker, self._is_within_type, test.barred_items)

        def recommend(sources: Rows) -> list[Rows]:
            queries = Queries.of(test.known, sources)
            return [ranked.items for ranked in ranking.best(queries, tuned.CUTOFF, Filters())]

        return evaluate_ranking(recommend, test, is_within_type=self._is_within_type, mapper=self._mapper)


def _truncated_svd(links: Links, seed: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The top right singular vectors of the normalised links `N`, and their singular values, by subspace iteration."""
    matrix = normalised(links)
    by_source = SparseRows.from_scipy(matrix, _CPU)
    by_item = SparseRows.from_scipy(matrix.T, _CPU)
    # Near the full rank a low-pass filter lets everything pass, and says nothing of the items that are not linked.
    rank = max(1, min(max(tuned.LOW_PASS_RANKS), min(matrix.shape) // 2))
    generator = torch.Generator().manual_seed(seed)
    basis = leading_subspace(by_source, by_item, rank, generator, iterations=2, power=3)

    # Within that subspace, the eigenvectors of NᵀN are the singular vectors. `eigh` gives the smallest first.
    gram = basis.T @ (by_item @ (by_source @ basis))
    eigenvalues, rotation = torch.linalg.eigh(gram.double())
    vectors = basis @ rotation.flip(1)[:, :rank].float()
    singular_values = eigenvalues.flip(0)[:rank].clamp(min=0).sqrt()
    as_stored = vectors.half().float()  # so that a loaded recommender gives the same answers
    return as_stored.numpy(), singular_values.float().numpy()


def _too_few_links(hop: Hop, test: EvaluationSplit) -> str:
    return (
        f"There are too few links to hold any out. A test needs {tuned.FEWEST_HELD_OUT} links from "
        f"{tuned.FEWEST_SOURCES} {quote(hop.step.source_type)} nodes, and could take only {test.wanted.nnz} from "
        f"{len(test.sources)}. So the signals are blended evenly, and there is no evaluation. "
        "Add sources that have several links each."
    )
