"""The classifier of `/classify` against scikit-learn's logistic regression, on the same vectors and labels."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from benchmarks.datasets import Dataset
from benchmarks.peers.base import Vectors
from benchmarks.timing import report
from stencil_core import Stencil
from stencil_core.analysis.label_sets import LabelSet

_A_CLASS = 20
_DRAWS = 20


def run(load: Callable[[str], Dataset], graphs: list[str], seeds: int) -> str:
    rows = []
    for name in graphs:
        dataset, runs = load(name), []
        for seed in range(seeds):
            vectors = Stencil(dataset.metapaths, seed=seed, device="cpu").fit(dataset.graph).embed()
            runs += [_compare(vectors, np.array(dataset.targets.labels), seed * _DRAWS + n) for n in range(_DRAWS)]
        rows.append([name, *(f"{100 * mean:.1f}" for mean in np.mean(runs, axis=0))])
    return report.section(
        f"{_A_CLASS} labels a class",
        f"Accuracy on the other labelled nodes, and the mean probability given to the guess, which should match it. "
        f"Means over {seeds} seeds and {_DRAWS} draws of the labels for each.",
        report.table(["", "`/classify`", "Its confidence", "Logistic regression", "Its confidence"], rows),
    )


def _compare(vectors: Vectors, labels: NDArray[np.object_], seed: int) -> list[float]:
    rng, classes = np.random.default_rng(seed), sorted(set(labels) - {None})
    known = np.sort(np.concatenate([rng.permutation(np.flatnonzero(labels == name))[:_A_CLASS] for name in classes]))
    hidden = np.setdiff1d(np.flatnonzero([label is not None for label in labels]), known)
    ours = LabelSet.fit(known, labels[known].tolist(), vectors.__getitem__).probabilities(vectors[hidden], hidden)
    theirs = LogisticRegression().fit(vectors[known], labels[known]).predict_proba(vectors[hidden])
    return [
        float(figure.mean())
        for shares in (ours, theirs)
        for figure in (np.array(classes)[shares.argmax(axis=1)] == labels[hidden], shares.max(axis=1))
    ]
