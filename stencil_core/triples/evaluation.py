"""Filtered MRR and Hits@10 in both directions, beside each relation's commonest answers and beside chance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from stencil_core.evaluation.comparison import Evaluation
from stencil_core.triples.candidates import Evidence, Scores
from stencil_core.triples.factors import Factors
from stencil_core.triples.holdout import HeldOut
from stencil_core.triples.index import TripleIndex, Triples, reverse_of
from stencil_core.triples.naming import relation_names
from stencil_core.triples.questions import Question, questions_of
from stencil_core.triples.ranker import Ranker
from stencil_core.tuning import triples as tuned

HITS = 10

Figures = dict[str, float]


class _Ranks(NamedTuple):
    """For each held-out triple, its target's place among those that the whole graph does not give the source."""

    score: NDArray[np.float64]
    commonest: NDArray[np.float64]
    last: NDArray[np.float64]
    """The worst that it could be."""

    def take(self, chosen: NDArray[np.bool_]) -> "_Ranks":
        return _Ranks(*(ranks[chosen] for ranks in self))

    def reciprocals(self) -> dict[str, NDArray[np.float64]]:
        harmonic_numbers = digamma(self.last + 1) + np.euler_gamma
        return {"score": 1 / self.score, "commonest": 1 / self.commonest, "chance": harmonic_numbers / self.last}

    def mrr(self) -> Figures:
        return {name: float(values.mean()) for name, values in self.reciprocals().items()}

    def hits(self) -> Figures:
        return {
            "score": float(np.mean(self.score <= HITS)),
            "commonest": float(np.mean(self.commonest <= HITS)),
            "chance": float(np.mean((HITS / self.last).clip(max=1))),
        }


def evaluate(
    evidence: Evidence, ranker: Ranker, whole: TripleIndex, held_out: HeldOut
) -> tuple[Evaluation | None, dict[str, Figures]]:
    """Overall, and by relation. A triple that a known one restates is no test, and is counted apart."""
    triples = held_out.evaluated.both_ways()
    is_restated = np.tile(held_out.is_restated, 2)
    if is_restated.all():
        return None, {}
    ranks = _Ranks(*np.empty((3, triples.size)))
    for question in questions_of(evidence.index, triples):
        for column, found in zip(ranks, _ranks_of(evidence, ranker, whole, question), strict=True):
            column[question.places] = found

    new = ranks.take(~is_restated)
    other_metrics = {f"hits@{HITS}": new.hits()}
    if is_restated.any():
        other_metrics["mrr_of_restated"] = ranks.take(is_restated).mrr()
    baselines = new.reciprocals()
    held = f"{np.count_nonzero(~held_out.is_restated):,} random triples, each asked in both directions"
    evaluation = Evaluation.of(held, "mrr", baselines.pop("score"), baselines, other_metrics)

    relations = triples.hops[~is_restated] // 2
    names = relation_names(whole.graph)
    return evaluation, {names[one]: _figures(new.take(relations == one)) for one in np.unique(relations).tolist()}


def factorisation_mrr(factors: Factors, whole: TripleIndex, triples: Triples) -> float:
    """Of the factorisation alone, by which its settings are chosen."""
    reciprocals = []
    for question in questions_of(whole, triples.both_ways()):
        scores = factors.scores(question.sources, question.hop, whole.possible_targets(question.hop))
        reciprocals.append(1 / _filtered_ranks(scores, whole.target_mask(question.sources, question.hop), question))
    return float(np.concatenate(reciprocals).mean())


def _figures(ranks: _Ranks) -> Figures:
    mrr = ranks.mrr()
    hits = ranks.hits()
    return {
        "cases": len(ranks.score),
        "mrr": mrr["score"],
        f"hits@{HITS}": hits["score"],
        "commonest_mrr": mrr["commonest"],
        f"commonest_hits@{HITS}": hits["commonest"],
    }


def _ranks_of(evidence: Evidence, ranker: Ranker, whole: TripleIndex, question: Question) -> _Ranks:
    index = evidence.index
    scores = Scores(evidence, question.hop, question.sources)
    is_filtered = whole.target_mask(question.sources, question.hop) | scores.is_self
    targets = index.possible_targets(question.hop)

    # As when it is served: the ranker orders the candidates, and the fixed blend orders the rest, after them.
    candidates = scores.best(tuned.CANDIDATES, is_filtered & ~question.answer_mask(is_filtered.shape))
    order = scores.blend.astype(np.float64) - 2
    owners, places = np.nonzero(candidates.is_open)
    order[owners, candidates.targets[owners, places] - targets.start] = ranker(scores, candidates)[owners, places]

    counts = index.degrees(np.arange(targets.start, targets.stop), reverse_of(question.hop))
    return _Ranks(
        _filtered_ranks(order, is_filtered, question),
        _filtered_ranks(np.broadcast_to(counts, order.shape), is_filtered, question),
        1.0 + np.count_nonzero(~is_filtered, axis=1)[question.askers],
    )


def _filtered_ranks(
    scores: NDArray[np.number], is_filtered: NDArray[np.bool_], question: Question
) -> NDArray[np.float64]:
    """A tie gets its middle place."""
    ranks = np.empty(len(question.askers))
    for place, (asker, answer) in enumerate(zip(question.askers.tolist(), question.answers.tolist(), strict=True)):
        rivals = scores[asker][~is_filtered[asker]]
        own = scores[asker, answer]
        ranks[place] = 1 + np.count_nonzero(rivals > own) + np.count_nonzero(rivals == own) / 2
    return ranks
