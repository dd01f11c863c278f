"""A score beside its baselines, all from the same held-out data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from stencil_core.errors import quote
from stencil_core.tuning.analysis import CLEAR_LEAD

_FEW_CASES = 30


@dataclass(frozen=True)
class Evaluation:
    held_out: str
    metric: str
    score: float
    baselines: dict[str, float]
    not_ahead_of: list[str]
    """The baselines that the score does not clearly beat, the best first."""
    cases: int
    """How many sources or nodes were scored."""
    other_metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    """By metric: `score`, and each baseline's."""

    @classmethod
    def of(
        cls,
        held_out: str,
        metric: str,
        scores: NDArray[Any],
        baselines: Mapping[str, NDArray[Any]],
        other_metrics: dict[str, dict[str, float]] | None = None,
    ) -> Self:
        """From each case's score. A lead is clear if it passes a one-sided paired t-test."""
        means = {name: float(np.mean(values)) for name, values in baselines.items()}
        leads = {name: scores.astype(np.float64) - baselines[name] for name in sorted(means, key=lambda n: -means[n])}
        close = [name for name, lead in leads.items() if not _is_clear(lead)]
        return cls(held_out, metric, float(np.mean(scores)), means, close, len(scores), other_metrics or {})

    def warnings(self, subject: str, mend: str) -> list[str]:
        """`subject` is plural, such as "The vectors"."""
        if not self.not_ahead_of:
            return []
        named = " or ".join(f"{quote(name)} ({self.baselines[name]:.1%})" for name in self.not_ahead_of)
        if self.cases < _FEW_CASES and self.score > max(self.baselines.values()):
            mend = f"With only {self.cases} cases, the lead may be luck."
        return [f"{subject} score {self.score:.1%} in {self.metric}, which is not clearly ahead of {named}. {mend}"]


def _is_clear(leads: NDArray[np.float64]) -> bool:
    """By `CLEAR_LEAD` standard errors, or with few cases by as many as Student's t asks for the same confidence."""
    freedom = len(leads) - 1
    return freedom > 0 and bool(leads.mean() > stdtrit(freedom, ndtr(CLEAR_LEAD)) * leads.std() / freedom**0.5)
