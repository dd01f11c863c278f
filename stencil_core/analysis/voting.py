"""Classification by a vote among the closest labelled nodes."""

from collections import defaultdict
from collections.abc import Sequence
from math import exp

from stencil_core.graph.labels import Label, classes_in

VOTERS = 15
_TEMPERATURE = 0.1


def vote(labels: Sequence[Label], cosines: Sequence[float]) -> dict[str, float]:
    """The share of the vote that has each class, largest first. A voter that is 0.1 closer counts e times as much."""
    weights = [exp(cosine / _TEMPERATURE) for cosine in cosines]
    totals: dict[str, float] = defaultdict(float)
    for label, weight in zip(labels, weights, strict=True):
        for name in classes_in(label):
            totals[name] += weight
    whole = sum(weights)
    return {name: total / whole for name, total in sorted(totals.items(), key=lambda item: -item[1])}


def winners(probabilities: dict[str, float]) -> list[str]:
    """Among independent probabilities, largest first: the classes that are likelier than not, and at least one."""
    return [name for place, (name, share) in enumerate(probabilities.items()) if share >= 0.5 or not place]
