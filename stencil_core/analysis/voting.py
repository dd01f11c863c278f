"""Classification by a vote among the closest labelled nodes."""

from collections import defaultdict
from collections.abc import Sequence
from math import exp

VOTERS = 15
_TEMPERATURE = 0.1


def vote(labels: Sequence[str], cosines: Sequence[float]) -> dict[str, float]:
    """Each label's share of the vote, largest first. A voter that is 0.1 closer counts e times as much."""
    totals: dict[str, float] = defaultdict(float)
    for label, cosine in zip(labels, cosines, strict=True):
        totals[label] += exp(cosine / _TEMPERATURE)
    whole = sum(totals.values())
    return {label: total / whole for label, total in sorted(totals.items(), key=lambda item: -item[1])}
