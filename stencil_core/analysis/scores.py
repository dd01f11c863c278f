"""Scores vectors against labels, by the protocol of Wang et al. (HAN, WWW 2019)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, f1_score, normalized_mutual_info_score
from sklearn.neighbors import KNeighborsClassifier

from stencil_core.errors import StencilError

_RUNS = 10
_NEIGHBOURS = 5
_FEWEST_LABELLED = 10
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Scores:
    micro_f1: float
    macro_f1: float
    nmi: float
    ari: float
    scored_nodes: int


def score(vectors: NDArray[np.float32], labels: Sequence[str | None], sample: int = 10_000) -> Scores:
    """Means over ten runs of 5-nearest-neighbour classification, trained on 20%, and of k-means.

    Only labelled nodes count, and at most `sample` of them.
    """
    if len(vectors) != len(labels):
        raise StencilError(f"There are {len(vectors)} vectors but {len(labels)} labels. Give one label, or None, each.")
    rows = np.flatnonzero([label is not None for label in labels])
    if len(rows) > sample:
        rows = np.sort(np.random.default_rng(0).choice(rows, sample, replace=False))
    chosen = [str(labels[row]) for row in rows.tolist()]
    names = {name: number for number, name in enumerate(sorted(set(chosen)))}
    classes = np.array([names[label] for label in chosen])
    if len(rows) < _FEWEST_LABELLED or not 2 <= len(names) <= min(_MOST_CLASSES, len(rows) // 2):
        raise StencilError(
            f"Scoring needs at least {_FEWEST_LABELLED} labelled nodes in 2 to {_MOST_CLASSES} classes, and two "
            f"nodes a class on average; there are {len(rows)} in {len(names)}. Label more nodes, with shared labels."
        )
    labelled = vectors[rows]
    runs = [(*_classify(labelled, classes, seed), *_cluster(labelled, classes, seed)) for seed in range(_RUNS)]
    micro_f1, macro_f1, nmi, ari = np.mean(runs, axis=0).tolist()
    return Scores(micro_f1, macro_f1, nmi, ari, scored_nodes=len(rows))


def _classify(vectors: NDArray[np.float32], classes: NDArray[np.intp], seed: int) -> tuple[float, float]:
    known, hidden = np.split(np.random.default_rng(seed).permutation(len(classes)), [len(classes) // 5])
    classifier = KNeighborsClassifier(min(_NEIGHBOURS, len(known))).fit(vectors[known], classes[known])
    guesses = classifier.predict(vectors[hidden])
    return f1_score(classes[hidden], guesses, average="micro"), f1_score(classes[hidden], guesses, average="macro")


def _cluster(vectors: NDArray[np.float32], classes: NDArray[np.intp], seed: int) -> tuple[float, float]:
    count = int(classes.max()) + 1
    # With many classes the restarts would cost more than training, and differ little.
    restarts = 10 if count <= 20 else 1
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = KMeans(count, n_init=restarts, random_state=seed).fit_predict(vectors)
    return normalized_mutual_info_score(classes, clusters), adjusted_rand_score(classes, clusters)
