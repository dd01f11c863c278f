"""Scores vectors against labels, by the protocol of Wang et al. (HAN, WWW 2019)."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, f1_score, normalized_mutual_info_score

from stencil_core.analysis.classifier import memberships
from stencil_core.analysis.sampling import stratified_sample
from stencil_core.errors import StencilError
from stencil_core.evaluation.folds import train_test_split
from stencil_core.evaluation.label_metrics import predicted_classes
from stencil_core.graph.columns import Coded
from stencil_core.graph.labels import Label, all_classes, classes_in, rows_with_labels
from stencil_core.linalg.blocks import row_blocks
from stencil_core.tuning.analysis import SCORED_NODES

_RUNS = 10
_TRAINED_ONE_IN = 5
_RESTARTS = 10
_POOLED_STARTS = 20
_MOST_RESTARTED_CLASSES = 20  # with more, the restarts would cost more than training, and differ little
_NEIGHBOURS = 5
_QUERIES_AT_ONCE = 128
_FEWEST_LABELLED = 10
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Scores:
    micro_f1: float
    macro_f1: float
    nmi: float | None
    ari: float | None
    """None, as is `nmi`, where a node has several classes, since a cluster cannot."""
    scored_nodes: int


def score(vectors: NDArray[np.float32], labels: Sequence[Label], sample: int = SCORED_NODES) -> Scores:
    """Scores how well vectors separate the classes of their nodes.

    Each score is a mean over ten runs: F1 of 5-nearest-neighbour classification that is trained on 20% of the labelled
    nodes, and NMI and ARI of k-means with a cluster for each class.

    Args:
        vectors: `[nodes, dimensions]`, as from `Stencil.embed`.
        labels: For each node its class, a list of classes, or None. Only labelled nodes count.
        sample: The most nodes to score. They are drawn from each class in proportion to its size.

    Returns:
        The scores, and how many nodes they are of.

    Raises:
        StencilError: If vectors and labels differ in number, fewer than 10 nodes are labelled, there are not 2 to
            1,000 classes, or a class has fewer than two nodes on average.
    """
    if len(vectors) != len(labels):
        raise StencilError(f"There are {len(vectors)} vectors but {len(labels)} labels. Give one label, or None, each.")
    rows, class_lists = _sample_labelled(labels, sample)
    classes = all_classes(class_lists)
    if len(rows) < _FEWEST_LABELLED or not 2 <= len(classes) <= min(_MOST_CLASSES, len(rows) // 2):
        raise StencilError(
            f"Scoring needs at least {_FEWEST_LABELLED} labelled nodes in 2 to {_MOST_CLASSES} classes, and two "
            f"nodes a class on average; there are {len(rows)} in {len(classes)}. Label more nodes, with shared labels."
        )
    with config_context(skip_parameter_validation=True):  # which takes longer than a small job's arithmetic
        return _score(vectors[rows], class_lists, classes)


def _sample_labelled(labels: Sequence[Label], size: int) -> tuple[NDArray[np.intp], list[list[str]]]:
    """The rows of up to `size` labelled nodes, and the classes of each."""
    coded = Coded.of(labels)
    rows = rows_with_labels(coded)
    as_text: list[Label] = [label if isinstance(label, list) else str(label) for label in coded.distinct]
    labelled = Coded(coded.codes[rows], as_text)
    chosen, _ = stratified_sample(labelled, size)
    return rows[chosen], [classes_in(label) for label in labelled.take(chosen)]


def _score(vectors: NDArray[np.float32], class_lists: list[list[str]], classes: list[str]) -> Scores:
    members = memberships(class_lists, classes)
    nmi = ari = None
    if any(len(label) > 1 for label in class_lists):
        runs = [_classify_multilabel(vectors, members, seed) for seed in range(_RUNS)]
    else:
        y = members.argmax(axis=1)
        runs = [_classify(vectors, y, seed) for seed in range(_RUNS)]
        nmi, ari = _cluster(vectors, y)
    micro_f1, macro_f1 = np.mean(runs, axis=0).tolist()
    return Scores(micro_f1, macro_f1, nmi, ari, scored_nodes=len(vectors))


def _classify(vectors: NDArray[np.float32], y: NDArray[np.intp], seed: int) -> tuple[float, float]:
    train, test = train_test_split(len(y), len(y) // _TRAINED_ONE_IN, seed)
    neighbour_classes = y[train][_nearest(vectors[test], vectors[train])]
    votes = np.zeros((len(test), y.max() + 1), dtype=np.int8)
    for classes in neighbour_classes.T:
        votes[np.arange(len(test)), classes] += 1
    return _f1(y[test], votes.argmax(axis=1))


def _classify_multilabel(vectors: NDArray[np.float32], members: NDArray[np.bool_], seed: int) -> tuple[float, float]:
    """A node gets each class that most of its neighbours have, and at least their commonest."""
    train, test = train_test_split(len(members), len(members) // _TRAINED_ONE_IN, seed)
    shares = members[train][_nearest(vectors[test], vectors[train])].mean(axis=1)
    return _f1(members[test], predicted_classes(shares, are_independent=True))


def _f1(truth: NDArray[Any], predicted: NDArray[Any]) -> tuple[float, float]:
    micro = f1_score(truth, predicted, average="micro", zero_division=0)
    macro = f1_score(truth, predicted, average="macro", zero_division=0)
    return micro, macro


def _nearest(queries: NDArray[np.float32], known: NDArray[np.float32]) -> NDArray[np.intp]:
    """`[queries, 5]`, by Euclidean distance. scikit-learn's search works in 64 bits, and takes three times as long."""
    centre = known.mean(axis=0)  # or a large common offset would take all 32 bits
    queries = queries - centre
    known = known - centre
    half_squares = np.square(known).sum(axis=1) / 2
    nearest = np.empty((len(queries), min(_NEIGHBOURS, len(known))), dtype=np.intp)
    for rows in row_blocks(len(queries), _QUERIES_AT_ONCE):
        closeness = queries[rows] @ known.T
        closeness -= half_squares
        for rank in range(nearest.shape[1]):
            nearest[rows, rank] = closeness.argmax(axis=1)
            closeness[np.arange(len(closeness)), nearest[rows, rank]] = -np.inf
    return nearest


def _cluster(vectors: NDArray[np.float32], classes: NDArray[np.intp]) -> tuple[float, float]:
    """The mean NMI and ARI of k-means."""
    count = int(classes.max()) + 1
    points = vectors.astype(np.float64)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if count <= _MOST_RESTARTED_CLASSES and len(points) >= SCORED_NODES:
            fits, weights = _pooled_runs(points, count)
        else:
            restarts = _RESTARTS if count <= _MOST_RESTARTED_CLASSES else 1
            fits = [KMeans(count, n_init=restarts, random_state=seed).fit(points) for seed in range(_RUNS)]
            weights = [1] * _RUNS
    nmis = [normalized_mutual_info_score(classes, fit.labels_) for fit in fits]
    aris = [adjusted_rand_score(classes, fit.labels_) for fit in fits]
    return float(np.average(nmis, weights=weights)), float(np.average(aris, weights=weights))


def _pooled_runs(points: NDArray[np.float64], count: int) -> tuple[list[KMeans], list[int]]:
    """Runs of ten restarts, for every ten that can be drawn from a pool of starts: the winners, and how often each won.

    Their mean estimates the same as ten separate runs do, from a fifth of the starts.
    """
    starts = [KMeans(count, n_init=1, random_state=seed).fit(points) for seed in range(_POOLED_STARTS)]
    starts.sort(key=lambda start: start.inertia_)
    # A start wins the draws in which all the others are worse than it.
    wins = [math.comb(worse, _RESTARTS - 1) for worse in reversed(range(_RESTARTS - 1, _POOLED_STARTS))]
    return starts[: len(wins)], wins
