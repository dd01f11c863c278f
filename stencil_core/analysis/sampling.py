"""Samples of labelled nodes that lose no class."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.columns import Coded
from stencil_core.graph.labels import Label, classes_in


def stratified_sample(
    labels: Sequence[Label], size: int, even_share: float = 0
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """At most `size` indices into `labels`, in rising order, and their sampling weights.

    `even_share` of the sample is split evenly among the classes, each of which gets at least one node, and the rest
    in proportion to their sizes. The weights are inverse sampling rates, so a weighted mean over the sample estimates
    the mean over all. A node with several classes is drawn with its rarest.
    """
    if len(labels) <= size:
        return np.arange(len(labels)), np.ones(len(labels))
    strata = _strata(Coded.of(labels))
    sizes = np.bincount(strata)
    reserved = max(1, int(even_share * size / len(sizes)))

    # Each class lines its nodes up at random. Only the head of a line can be drawn: its share, and what is reserved.
    shuffled = np.random.default_rng(0).permutation(len(labels))
    lines = np.argsort(strata[shuffled], kind="stable")
    shares = sizes * (size + len(sizes)) // len(labels)
    head_sizes = np.minimum(sizes, reserved + 1 + shares)
    ranks = np.arange(head_sizes.sum()) - np.repeat(_starts(head_sizes), head_sizes)
    candidates = lines[np.repeat(_starts(sizes), head_sizes) + ranks]

    # The reserved nodes go first. Then the classes take turns, each as often as its size says.
    turns = np.maximum(ranks + 1 - reserved, 0) / np.repeat(sizes, head_sizes)
    drawn = candidates[np.lexsort((candidates, turns))[:size]]
    chosen = np.sort(shuffled[drawn])

    chosen_strata = strata[chosen]
    drawn_sizes = np.bincount(chosen_strata)
    return chosen, sizes[chosen_strata] / drawn_sizes[chosen_strata]


def count_classes(labels: Coded[Label]) -> Counter[str]:
    """How many nodes have each class."""
    class_sizes: Counter[str] = Counter()
    for label, count in zip(labels.distinct, labels.counts.tolist(), strict=True):
        class_sizes.update(dict.fromkeys(classes_in(label), count))
    return class_sizes


def _starts(sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.cumsum(sizes) - sizes


def _strata(labels: Coded[Label]) -> NDArray[Any]:
    """Each node's stratum, which is its rarest class. They are numbered from 0, and none is empty."""
    class_sizes = count_classes(labels)
    stratum_of_class: dict[str, int] = {}
    strata = [0] * len(labels.distinct)
    for code in np.flatnonzero(labels.counts).tolist():
        rarest = min(classes_in(labels.distinct[code]), key=class_sizes.__getitem__, default="")
        strata[code] = stratum_of_class.setdefault(rarest, len(stratum_of_class))
    dtype = np.int16 if len(stratum_of_class) < 2**15 else np.int32  # NumPy sorts int16 in linear time
    return labels.spread(strata, dtype)
