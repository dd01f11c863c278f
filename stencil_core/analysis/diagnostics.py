"""Warnings about a trained model, in plain words and with the mend."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.errors import listing, quote
from stencil_core.graph.labels import Label
from stencil_core.graph.relations import Matrix
from stencil_core.graph.views import View

FEWEST_NODES = 20  # in a smaller graph, shares say little
_SAMPLE = 5000
_FEW, _NEARLY_ALL = 0.2, 0.9
_PROBES = 16
_SLIGHT_SHARE = 0.25
_SAME_COSINE = 0.9999
_GIVEAWAY_ACCURACY = 0.98
_FEWEST_OTHERS = 4
_MOST_CLASSES = 32
_MOST_JUDGED = 20_000


def warn_of_views(views: Sequence[View], weights: Sequence[float]) -> list[str]:
    if len(views[0].linked) < FEWEST_NODES:
        return []
    warnings = []
    for view, weight in zip(views, weights, strict=True):
        metapath = f"The metapath {quote(view.name)}"
        if view.coverage < _FEW:
            warnings.append(
                f"{metapath} reaches few nodes: {view.coverage:.1%} have a neighbour in it. "
                "Check its edges, or add a metapath that covers the rest."
            )
        elif (reach := _reach(view)) > _NEARLY_ALL:
            warnings.append(
                f"{metapath} joins nearly all nodes: each reaches about {reach:.0%} of the others, so it tells little. "
                "Remove the hubs that it passes through, or choose a shorter metapath."
            )
        elif weight < _SLIGHT_SHARE / len(views):
            warnings.append(
                f"{metapath} hardly agrees with the features or the other metapaths, so it has only {weight:.1%} of "
                "the weight. Check its edges, or leave it out."
            )
    return warnings


def warn_of_collapse(vectors: NDArray[np.float32]) -> list[str]:
    if len(vectors) < FEWEST_NODES:
        return []
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(vectors))[:_SAMPLE]
    chosen = vectors[rows]
    # The share of all nodes that have the same vector as each of a few.
    shares = (chosen[:200] @ chosen.T > _SAME_COSINE).mean(axis=1)
    crowded = float((shares > max(0.1, 2 / len(chosen))).mean())
    if crowded < 0.3:
        return []
    return [
        f"The vectors have collapsed: about {crowded:.0%} of the nodes share theirs with a tenth of the graph or more. "
        "Add features, or a metapath that tells those nodes apart."
    ]


def warn_of_giveaways(views: Sequence[View], labels: Sequence[Label]) -> list[str]:
    """Half of the labelled nodes vote through each view; the other half checks the vote. A list votes as a whole."""
    keys = [frozenset(label) if isinstance(label, list) else label for label in labels]
    commonest = Counter(filter(None, keys)).most_common(_MOST_CLASSES)
    numbers: dict[object, int] = {key: number for number, (key, _) in enumerate(commonest)}
    classes = np.array([numbers.get(key, -1) for key in keys])
    voters, judged = np.array_split(np.random.default_rng(0).permutation(np.flatnonzero(classes >= 0)), 2)
    if len(judged) < FEWEST_NODES:
        return []
    judged = judged[:_MOST_JUDGED]
    ballots = np.zeros((len(labels), len(numbers)), dtype=np.float32)
    ballots[voters, classes[voters]] = 1
    warnings = []
    for view in views:
        votes = _spread([view.transitions[0][judged], *view.transitions[1:]], ballots)
        heard = votes.any(axis=1)
        truth = classes[judged[heard]]
        if heard.mean() < 0.5:
            continue
        accuracy = np.mean(votes[heard].argmax(axis=1) == truth)
        # Where one class dominates, always guessing it is accurate too, so the vote must also get the others right.
        others = len(truth) - np.bincount(truth).max()
        if accuracy >= _GIVEAWAY_ACCURACY and others >= _FEWEST_OTHERS and (1 - accuracy) * len(truth) <= others / 10:
            relations = listing(dict.fromkeys(hop.relation.name for hop in view.metapath.hops))
            warnings.append(
                f"The metapath {quote(view.name)} gives the labels away: through {relations} alone, {accuracy:.0%} of "
                "them can be read off, so the scores are too good. If that relation is the label by another name, "
                "leave it out for honest scores."
            )
    return warnings


def _reach(view: View) -> float:
    """The mean share of the nodes that a node reaches, estimated from a few. Faint paths count for little."""
    count = len(view.linked)
    probes = np.zeros((count, _PROBES), dtype=np.float32)
    probes[np.random.default_rng(0).choice(count, _PROBES, replace=False), np.arange(_PROBES)] = 1
    chances = _spread(view.transitions, probes)
    sums, squares = chances.sum(axis=0, dtype=np.float64), np.einsum("np,np->p", chances, chances, dtype=np.float64)
    return float(np.mean(sums**2 / np.maximum(squares, 1e-300)) / count)


def _spread(hops: list[Matrix], values: NDArray[Any]) -> NDArray[Any]:
    for hop in reversed(hops):
        values = sparse.csr_array((hop.data.astype(np.float32), hop.indices, hop.indptr), shape=hop.shape) @ values
    return values
