"""Scores vectors against labels, by the protocol of Wang et al. (HAN, WWW 2019)."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, f1_score, normalized_mutual_info_score

from stencil_core.analysis.classifier import memberships
from stencil_core.analysis.sampling import stratified_sample
from stencil_core.errors import StencilError
from stencil_core.graph.columns import Coded
from stencil_core.graph.labels import Label, classes_in, rows_with_labels
from stencil_core.linalg.blocks import row_blocks
from stencil_core.tuning.analysis import SCORED_NODES

_RUNS = 10
_RESTARTS, _POOLED_STARTS = 10, 20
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
    """Means over ten runs of 5-nearest-neighbour classification, trained on 20%, and of k-means.

    Only labelled nodes count, and at most `sample` of them, drawn from each class in proportion to its size.
    """
    if len(vectors) != len(labels):
        raise StencilError(f"There are {len(vectors)} vectors but {len(labels)} labels. Give one label, or None, each.")
    rows = rows_with_labels(coded := Coded.of(labels))
    texts: list[Label] = [label if isinstance(label, list) else str(label) for label in coded.distinct]
    given = Coded(coded.codes[rows], texts)
    places, _ = stratified_sample(given, sample)
    rows, chosen = rows[places], list(map(classes_in, given.take(places)))
    names = {name: number for number, name in enumerate(sorted({name for label in chosen for name in label}))}
    if len(rows) < _FEWEST_LABELLED or not 2 <= len(names) <= min(_MOST_CLASSES, len(rows) // 2):
        raise StencilError(
            f"Scoring needs at least {_FEWEST_LABELLED} labelled nodes in 2 to {_MOST_CLASSES} classes, and two "
            f"nodes a class on average; there are {len(rows)} in {len(names)}. Label more nodes, with shared labels."
        )
    with config_context(skip_parameter_validation=True):  # which takes longer than a small job's arithmetic
        return _score(vectors[rows], chosen, names)


def _score(labelled: NDArray[np.float32], chosen: list[list[str]], names: dict[str, int]) -> Scores:
    if any(len(label) > 1 for label in chosen):
        members = memberships(chosen, list(names))
        f1 = [_classify_multilabel(labelled, members, seed) for seed in range(_RUNS)]
        micro_f1, macro_f1 = np.mean(f1, axis=0).tolist()
        return Scores(micro_f1, macro_f1, None, None, scored_nodes=len(chosen))
    classes = np.array([names[name] for (name,) in chosen])
    micro_f1, macro_f1 = np.mean([_classify(labelled, classes, seed) for seed in range(_RUNS)], axis=0).tolist()
    nmi, ari = _cluster(labelled, classes)
    return Scores(micro_f1, macro_f1, nmi, ari, scored_nodes=len(chosen))


def _classify(vectors: NDArray[np.float32], classes: NDArray[np.intp], seed: int) -> tuple[float, float]:
    known, hidden = _split(len(classes), seed)
    voters = classes[known][_nearest(vectors[hidden], vectors[known])]
    votes = np.zeros((len(hidden), classes.max() + 1), dtype=np.int8)
    for voter in voters.T:
        votes[np.arange(len(hidden)), voter] += 1
    predicted = votes.argmax(axis=1)
    return f1_score(classes[hidden], predicted, average="micro"), f1_score(classes[hidden], predicted, average="macro")


def _classify_multilabel(vectors: NDArray[np.float32], members: NDArray[np.bool_], seed: int) -> tuple[float, float]:
    """A node gets each class that most of its neighbours have, and at least their commonest."""
    known, hidden = _split(len(members), seed)
    shares = members[known][_nearest(vectors[hidden], vectors[known])].mean(axis=1)
    predicted = shares >= 0.5
    predicted[np.arange(len(hidden)), shares.argmax(axis=1)] = True
    micro, macro = (f1_score(members[hidden], predicted, average=mean, zero_division=0) for mean in ("micro", "macro"))
    return micro, macro


def _nearest(queries: NDArray[np.float32], known: NDArray[np.float32]) -> NDArray[np.intp]:
    """`[queries, 5]`, by Euclidean distance. scikit-learn's search works in 64 bits, and takes three times as long."""
    centre = known.mean(axis=0)  # or a large common offset would take all 32 bits
    queries, known = queries - centre, known - centre
    half_squares = np.square(known).sum(axis=1) / 2
    nearest = np.empty((len(queries), min(_NEIGHBOURS, len(known))), dtype=np.intp)
    for rows in row_blocks(len(queries), _QUERIES_AT_ONCE):
        closeness = queries[rows] @ known.T
        closeness -= half_squares
        for rank in range(nearest.shape[1]):
            nearest[rows, rank] = closeness.argmax(axis=1)
            closeness[np.arange(len(closeness)), nearest[rows, rank]] = -np.inf
    return nearest


def _split(count: int, seed: int) -> list[NDArray[np.int64]]:
    return np.split(np.random.default_rng(seed).permutation(count), [count // 5])


def _cluster(vectors: NDArray[np.float32], classes: NDArray[np.intp]) -> tuple[float, float]:
    """The mean NMI and ARI of k-means."""
    count, points = int(classes.max()) + 1, vectors.astype(np.float64)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if count <= _MOST_RESTARTED_CLASSES and len(points) >= SCORED_NODES:
            fits, weights = _pooled_runs(points, count)
        else:
            restarts = _RESTARTS if count <= _MOST_RESTARTED_CLASSES else 1
            fits = [KMeans(count, n_init=restarts, random_state=seed).fit(points) for seed in range(_RUNS)]
            weights = [1] * _RUNS
    found = [
        (normalized_mutual_info_score(classes, fit.labels_), adjusted_rand_score(classes, fit.labels_)) for fit in fits
    ]
    nmi, ari = np.average(found, axis=0, weights=weights).tolist()
    return nmi, ari


def _pooled_runs(points: NDArray[np.float64], count: int) -> tuple[list[KMeans], list[int]]:
    """Runs of ten restarts, for every ten that can be drawn from a pool of starts: the winners, and how often each won.

    Their mean estimates the same as ten separate runs do, from a fifth of the starts.
    """
    starts = [KMeans(count, n_init=1, random_state=seed).fit(points) for seed in range(_POOLED_STARTS)]
    starts.sort(key=lambda start: start.inertia_)
    # A start wins the draws in which all the others are worse than it.
    wins = [math.comb(worse, _RESTARTS - 1) for worse in reversed(range(_RESTARTS - 1, _POOLED_STARTS))]
    return starts[: len(wins)], wins
