"""Blends the factorisation, the rules and the degrees, by boosted trees that are fitted on held-out triples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from stencil_core.analysis.boosting import Trees
from stencil_core.triples.candidates import SIGNALS, Candidates, Evidence, Scores
from stencil_core.triples.index import TripleIndex
from stencil_core.triples.questions import Question
from stencil_core.tuning import triples as tuned


@dataclass(frozen=True)
class Ranker:
    trees: Trees | None = None
    """They correct the fixed blend. None where too few triples could be held out."""

    @classmethod
    def fit(cls, examples: list[tuple[Candidates, NDArray[np.bool_]]]) -> Self:
        """From what `ranking_examples` gives."""
        are_true = np.concatenate([is_true[found.is_open] for found, is_true in examples])
        if np.count_nonzero(are_true) < tuned.FEWEST_RANKED_ANSWERS:
            return cls()
        inputs = np.concatenate([found.inputs[found.is_open] for found, _ in examples])
        priors = np.concatenate([found.priors[found.is_open] for found, _ in examples])
        return cls(Trees.fit(inputs, are_true, np.ones(len(inputs)), tuned.RANKER, offsets=priors))

    def __call__(self, scores: Scores, candidates: Candidates) -> NDArray[np.float64]:
        """`[sources, candidates]`: the chance that each is a missing target, given that the source lacks one."""
        if not self.trees:
            return np.where(candidates.is_open, scores.mixed_chances(candidates.targets), -1.0)
        log_odds = candidates.priors.astype(np.float64)
        if candidates.is_open.any():
            log_odds[candidates.is_open] += self.trees.predict(candidates.inputs[candidates.is_open], raw_score=True)
        return np.where(candidates.is_open, expit(log_odds), -1.0)

    @property
    def signal_shares(self) -> dict[str, float]:
        """Each signal's part in the trees' corrections."""
        if not (self.trees and self.trees.gains.any()):
            return {}
        ends = np.cumsum(list(SIGNALS.values()))
        gains = np.split(self.trees.gains / self.trees.gains.sum(), ends[:-1])
        return {name: float(part.sum()) for name, part in zip(SIGNALS, gains, strict=True)}


def ranking_examples(
    evidence: Evidence, whole: TripleIndex, question: Question
) -> tuple[Candidates, NDArray[np.bool_]]:
    """The candidates, and which are held-out targets. Those held out for the evaluation count neither way."""
    scores = Scores(evidence, question.hop, question.sources)
    are_answers = question.answer_mask(scores.is_linked.shape)
    are_true = whole.target_mask(question.sources, question.hop)
    candidates = scores.best(tuned.CANDIDATES, (are_true | scores.is_self) & ~are_answers)
    columns = candidates.targets - evidence.index.possible_targets(question.hop).start
    return candidates, np.take_along_axis(are_answers, columns, axis=1)
