"""Distance-weighted k-nearest-neighbour classification."""

from collections import defaultdict
from collections.abc import Sequence
from math import exp

from stencil_core.graph.labels import Label, classes_in
from stencil_core.tuning import analysis as tuned


def vote(labels: Sequence[Label], cosines: Sequence[float]) -> dict[str, float]:
    """`p(c) = Σ_i softmax(cosines / τ)_i · [voter i has the class c]`, largest first."""
    weights = [exp(cosine / tuned.VOTE_TEMPERATURE) for cosine in cosines]
    totals: dict[str, float] = defaultdict(float)
    for label, weight in zip(labels, weights, strict=True):
        for name in classes_in(label):
            totals[name] += weight
    whole = sum(weights)
    return {name: total / whole for name, total in sorted(totals.items(), key=lambda item: -item[1])}


def winners(probabilities: dict[str, float]) -> list[str]:
    """Among independent probabilities, largest first: the classes that are likelier than not, and at least one."""
    likely = [name for name, probability in probabilities.items() if probability >= 0.5]
    return likely or list(probabilities)[:1]
