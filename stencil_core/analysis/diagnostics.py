"""Warnings about a trained model, in plain words and with the mend."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import listing, quote
from stencil_core.graph.columns import Coded
from stencil_core.graph.features import dense
from stencil_core.graph.labels import Label
from stencil_core.graph.views import View
from stencil_core.linalg import scratch
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import column_lengths, row_lengths
from stencil_core.propagation.products import Product, scipy_product
from stencil_core.tuning import analysis as tuned
from stencil_core.tuning.analysis import FEWEST_NODES

_UNLABELLED = -1


def warn_of_views(views: Sequence[View], weights: Sequence[float], product: Product = scipy_product) -> list[str]:
    if len(views[0].linked) < FEWEST_NODES or views[0].metapath.is_alone:
        return []
    warnings = []
    for view, weight in zip(views, weights, strict=True):
        metapath = f"The metapath {quote(view.name)}"
        if view.coverage < tuned.LOW_COVERAGE:
            warnings.append(
                f"{metapath} reaches few nodes: {view.coverage:.1%} have a neighbour in it. "
                "Check its edges, or add a metapath that covers the rest."
            )
            continue
        reach = _reach(view, product)
        if reach > tuned.HIGH_REACH:
            warnings.append(
                f"{metapath} joins nearly all nodes: each reaches about {reach:.0%} of the others, so it tells little. "
                "Remove the hubs that it passes through, or choose a shorter metapath."
            )
        elif weight < tuned.SLIGHT_WEIGHT / len(views):
            warnings.append(
                f"{metapath} hardly agrees with the features or the other metapaths, so it has only {weight:.1%} of "
                "the weight. Check its edges, or leave it out."
            )
    return warnings


def warn_of_collapse(vectors: NDArray[np.float32]) -> list[str]:
    if len(vectors) < FEWEST_NODES:
        return []
    sample = vectors[sample_rows(len(vectors), tuned.COLLAPSE_SAMPLE)]
    probes = sample[sample_rows(len(sample), tuned.COLLAPSE_PROBES)]
    shares = (probes @ sample.T > tuned.SAME_COSINE).mean(axis=1)  # of the nodes that have each probe's vector
    crowded = float((shares > max(tuned.CROWD_SHARE, 2 / len(sample))).mean())
    if crowded < tuned.COLLAPSED_SHARE:
        return []
    return [
        f"The vectors have collapsed: about {crowded:.0%} of the nodes share theirs with a tenth of the graph or more. "
        "Add features, or a metapath that tells those nodes apart."
    ]


def warn_of_giveaways(views: Sequence[View], labels: Sequence[Label], product: Product = scipy_product) -> list[str]:
    """Names each view along which one step of label propagation, `argmax P Y`, gets nearly every label right.

    `Y` is one-hot for half of the labelled nodes, and the other half is judged. A list of classes counts as one class.
    """
    classes, common_classes = _class_numbers(labels)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(classes != _UNLABELLED))
    voters, judged = np.array_split(shuffled, 2)
    judged = judged[classes[judged] < common_classes][: tuned.GIVEAWAY_SAMPLE]
    if len(judged) < FEWEST_NODES or views[0].metapath.is_alone:
        return []
    one_hot = scratch.zeros((len(labels), common_classes + 1), np.float32)
    one_hot[voters, classes[voters]] = 1

    warnings = []
    for view in views:
        first_hop, *later_hops = view.transitions
        votes = one_hot
        for transition in reversed([first_hop[judged], *later_hops]):
            votes = product(transition, votes)
        is_reached = votes.any(axis=1)
        if is_reached.mean() < 0.5:
            continue
        truth = classes[judged[is_reached]]
        accuracy = float(np.mean(votes[is_reached].argmax(axis=1) == truth))
        if accuracy >= tuned.GIVEAWAY_ACCURACY and _beats_majority(accuracy, truth):
            relations = listing(dict.fromkeys(hop.relation.name for hop in view.metapath.hops))
            warnings.append(
                f"The metapath {quote(view.name)} gives the labels away: through {relations} alone, {accuracy:.0%} of "
                "them can be read off, so the scores are too good. If that relation is the label by another name, "
                "leave it out for honest scores."
            )
    return warnings


def _class_numbers(labels: Sequence[Label]) -> tuple[NDArray[Any], int]:
    """Each node's class, counted from the commonest; and how many classes have a number of their own.

    The rarer ones share the next number. Left out, they would make a relation that lumps them in look exact.
    """
    coded = Coded.of(labels)
    keys = [frozenset(label) if isinstance(label, list) else label for label in coded.distinct]
    counts = Counter[object]()
    for key, count in zip(keys, coded.counts.tolist(), strict=True):
        if key and count:
            counts[key] += count
    numbers = {key: number for number, (key, _) in enumerate(counts.most_common(tuned.GIVEAWAY_CLASSES))}
    classes = coded.spread([numbers.get(key, len(numbers)) if key else _UNLABELLED for key in keys], np.int8)
    return classes, len(numbers)


def _beats_majority(accuracy: float, truth: NDArray[Any]) -> bool:
    """Where one class dominates, always guessing it is accurate too, so a vote must also get the others right."""
    others = len(truth) - int(np.bincount(truth).max())
    mistakes = (1 - accuracy) * len(truth)
    return others >= tuned.GIVEAWAY_FEWEST_OTHERS and mistakes <= others / 10


def _reach(view: View, product: Product) -> float:
    """The share of the nodes that reach one, by the participation ratio `(Σ p)² / Σ p²` of a few columns of `P`.

    Faint paths count for little in it.
    """
    count = len(view.linked)
    columns: Any = view.transitions[-1][:, sample_rows(count, tuned.REACH_PROBES)]
    for transition in reversed(view.transitions[:-1]):
        # They stay sparse for as long as a product takes fewer multiplications than it has rows.
        is_sparse = not isinstance(columns, np.ndarray)
        if is_sparse and column_lengths(transition) @ row_lengths(columns) < transition.shape[0]:
            columns = transition @ columns
        else:
            columns = product(transition, dense(columns.astype(np.float32, copy=False)))
    sums = columns.sum(axis=0, dtype=np.float64)
    if isinstance(columns, np.ndarray):
        squares = np.einsum("np,np->p", columns, columns, dtype=float)
    else:
        squares = columns.power(2).sum(axis=0)
    return float(np.mean(sums**2 / np.maximum(squares, 1e-300)) / count)
